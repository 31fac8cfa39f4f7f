"""A systematic search of compact formulas: a best-first walk over local edits, from simple seeds."""

import heapq
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from egsc_core.formula import Formula, Program, coefficient, kernels
from egsc_core.formula.tree import add, call, mul, release, split_amplitude
from egsc_core.problem import Correction, Fit, Frame
from egsc_core.sources.brief import Brief
from egsc_core.sources.growth import Growth
from egsc_core.sources.plausibility import Plausibility
from egsc_core.sources.pruning import local_edits, without_a_term
from egsc_core.sources.shapes import Dictionary

_FITS = 1400  # a search of full effort ends after these many fits without a better law
_EDITS = 20  # new shapes tried in each expression that is expanded
_MARGIN = 6.0  # a structure that must end this many nats behind the best is not fitted
_PROPOSALS = 160
_MAX_COEFFICIENTS = 9  # in one correction
_INADMISSIBLE = 8.0  # the handicap of a law that breaks a constraint: it may still lead to one that does not


class Systematic:
    name = "systematic"
    repeatable = True

    def propose(self, brief: Brief) -> list[Correction]:
        with np.errstate(all="ignore"):
            return _Search(brief).run(int(_FITS * brief.effort))


@dataclass(eq=False, slots=True)
class _Trial:
    correction: Correction
    fit: Fit
    score: float
    admissible: bool | None = None  # None until it is needed

    @property
    def fitted(self) -> Correction:
        return self.correction.updated(self.fit.program, self.fit.theta)

    @property
    def standing(self) -> float:
        return self.score - _INADMISSIBLE * (self.admissible is False)


class _Search:
    def __init__(self, brief: Brief) -> None:
        self.brief, self.rows, self.inputs = brief, brief.rows, brief.domain.names
        self.weights = 1 / self.rows.sd
        self.sizes = brief.domain.sizes
        residuals = self.rows.whitened(brief.residuals * self.weights)
        self.judge = Plausibility(
            brief.baseline,
            len(self.inputs),
            len(residuals),
            brief.confidence,
            float(residuals @ residuals),
            brief.controlled,
            scatter=self.rows.scatter,
        )
        self.words = Dictionary(self.rows.points, brief.domain, brief.probe, brief.baseline)
        inherited = [mul(*split_amplitude(term)[1]) for term in brief.baseline.operands("add")]
        partners = {z.key: z for z in (*self.words.plain[:5], *inherited[:3], brief.baseline) if z.variables}
        self.growth = Growth(self.rows, self.inputs, self.words, self.judge, list(partners.values()))
        self.trials: dict[str, _Trial] = {}
        self.attempts: Counter[str] = Counter()
        # Unexpanded trials, best first, in niches of one operator and one number of coefficients.
        self.niches: dict[tuple[str, int], list[tuple[float, int, _Trial]]] = {}
        self.expanded: set[str] = set()
        self.visits: Counter[tuple[str, int]] = Counter()
        self.ticket = count()
        self.fits = self.improved = 0  # the fits so far, and when the best score last rose
        self.best: _Trial | None = None

    def run(self, budget: int) -> list[Correction]:
        for known in self.brief.known:
            self.attempt(known)
        self.fits = self.improved = 0
        for frame in self.brief.frames:
            root, *others = (Correction(frame, seed, Systematic.name) for seed in self.seeds(frame))
            if trial := self.attempt(root, again=True):
                self.expand(trial, int(5 * _EDITS * min(self.brief.effort, 1)))
            for seed in others:
                self.attempt(seed)
        for turn in count():
            if (
                self.fits >= min(self.improved + budget, 1.7 * budget)
                or (trial := self.next_parent(greedy=turn % 2 == 0)) is None
            ):
                break
            self.expand(trial, _EDITS)
        return self.proposals()

    def seeds(self, frame: Frame) -> Iterator[Formula]:
        """A constant; the replaced part with its numbers free; the simplest laws in all the variables."""
        part = frame.part or frame.baseline
        level = {"add": 0.0, "multiply": 1.0}.get(frame.operator)
        if level is None:
            level = float(np.median(Program(part, self.inputs).values(self.rows.points)))
        yield coefficient(level)
        if frame.operator == "replace":
            yield add(*(mul(coefficient(1.0), release(term)) for term in part.operands("add")))
            yield release(part)
        variables = self.words.plain[: len(self.inputs)]
        slopes = [mul(coefficient(0.0), z) for z in variables]
        yield add(coefficient(level), *slopes)
        if frame.operator == "multiply":
            yield add(*(1 + slope for slope in slopes[:1]), *slopes[1:])
        if len(variables) > 1:
            yield mul(coefficient(level), call("exp", add(*slopes)))
            powers = (
                (z / float(size)) ** coefficient(0.5) for z, size in zip(variables, self.sizes, strict=False)
            )
            yield mul(coefficient(level), *powers)

    def attempt(self, correction: Correction, again: bool = False) -> _Trial | None:
        """Fit a correction, and keep it if it is the best yet of its structure."""
        key = correction.frame.key + correction.expression.key
        self.fits += 1
        if not again and (self.attempts[key] >= 2 or key.count("#") > _MAX_COEFFICIENTS):
            return None
        self.attempts[key] += 1
        if self.best and not again:
            # Skip what could not win even if it fitted down to the noise.
            floor = min(0.9 * self.best.fit.misfit, 0.8 * len(self.weights))
            ceiling = (
                self.judge.log_likelihood(floor)
                - self.judge.correction_length(correction)
                - key.count("#") * 1.5
            )
            if ceiling < self.best.standing - _MARGIN:
                return None
        program = Program(correction.law, self.inputs)
        theta, rows = program.start.copy(), self.rows
        if 2 * len(theta) > len(rows.values):
            return None
        hopeless = 30 * self.best.fit.misfit if self.best else math.inf
        misfit, curvature = kernels.least_squares(
            program.code, program.constants, theta, program.bounds, rows.points, rows.values, self.weights,
            rows.slack, 40, 1e-4, hopeless,
        )  # fmt: skip
        misses = (rows.values - program.values(rows.points, theta)) * self.weights if rows.scatter else None
        fit = Fit(program, theta, misfit, curvature, None if misses is None else rows.whitened(misses))
        trial = _Trial(correction, fit, self.judge.score(correction, fit))
        earlier = self.trials.get(key)
        if trial.score == -math.inf or (earlier and earlier.fit.misfit <= misfit * 1.001):
            return earlier
        self.trials[key] = trial
        if self.best is None or trial.score > self.best.standing:
            self.check(trial)
            if self.best is None or trial.standing > self.best.standing + 1:
                self.improved = self.fits
            if self.best is None or trial.standing > self.best.standing:
                self.best = trial
        self.enqueue(trial)
        return trial

    def enqueue(self, trial: _Trial) -> None:
        niche = trial.correction.frame.key, len(trial.fit.theta)
        heapq.heappush(self.niches.setdefault(niche, []), (-trial.standing, next(self.ticket), trial))

    def check(self, trial: _Trial) -> bool:
        if trial.admissible is None:
            trial.admissible = self.brief.probe.violation(trial.fit.program, trial.fit.theta) is None
        return trial.admissible

    def next_parent(self, greedy: bool) -> _Trial | None:
        """The best unexpanded trial of all or, in turn, of each niche no larger than the best law's."""
        while self.best and (open_niches := [niche for niche, queue in self.niches.items() if queue]):
            simple = [niche for niche in open_niches if 2 <= niche[1] <= len(self.best.fit.theta)]
            if greedy or not simple:
                niche = min(open_niches, key=lambda niche: self.niches[niche][0][0])
            else:
                niche = min(simple, key=lambda niche: (self.visits[niche], self.niches[niche][0][0]))
            trial = heapq.heappop(self.niches[niche])[2]
            if trial.admissible is None and not self.check(trial):
                self.enqueue(trial)
            elif (behaviour := f"{niche[0]}{trial.fit.misfit:.5g}") not in self.expanded:
                self.expanded.add(behaviour)
                self.visits[niche] += 1
                return trial
        return None

    def expand(self, trial: _Trial, edits: int) -> None:
        parent = trial.fitted
        if parent.law is parent.frame.baseline:
            return
        for expression in (
            *self.growth.edits(parent, edits),
            *local_edits(
                parent.expression,
                self.rows.points,
                self.inputs,
                self.sizes,
                parent.frame.operator == "multiply",
            ),
        ):
            if expression.args or expression.op != "const":
                self.attempt(Correction(parent.frame, expression, Systematic.name))

    def proposals(self) -> list[Correction]:
        """The best trials, with room kept for each size of formula and for admissible ones."""
        chosen: list[_Trial] = []
        sizes: Counter[int] = Counter()
        inadmissible, quota = 0, int(_PROPOSALS * min(self.brief.effort, 1.0) ** 0.5)
        for trial in sorted(self.trials.values(), key=lambda trial: -trial.score):
            if len(chosen) >= quota and sizes[len(trial.fit.theta)] >= 3:
                continue
            if not self.check(trial):
                inadmissible += 1
                if inadmissible > quota // 4:
                    continue
            sizes[len(trial.fit.theta)] += 1
            chosen.append(trial)
        if self.brief.capacity:
            return self.few(chosen, self.brief.capacity)
        return [trial.fitted for trial in chosen]

    def few(self, trials: list[_Trial], count: int) -> list[Correction]:
        """Where fits are costly the rows are only approximate, so the best of every size gets its chance.

        So do the leaders less a term, since a term may only be making up for an error in the rows.
        """
        rank: Counter[int] = Counter()
        order = {}
        for trial in (trial for trial in trials if trial.admissible):
            size = len(trial.fit.theta)
            rank[size] += 1
            order[trial] = rank[size] + 0.4 * max(size - 4, 0) + (size < 2)
        # A term in fewer variables than the rest is the likeliest to be doing so.
        pruned: dict[str, Correction] = {}
        for leader in (*(trial.fitted for trial in list(order)[:2]), *self.brief.known[:3]):
            terms = leader.expression.operands("add")
            partial = [0 < len(term.variables) < len(leader.expression.variables) for term in terms]
            for expression, suspect in zip(without_a_term(leader.expression), partial, strict=False):
                if expression.variables and (suspect or not any(partial)) and len(terms) > 1:
                    pruned[expression.key] = Correction(
                        leader.frame, expression, Systematic.name, fitted=True
                    )
        first = list(pruned.values())[: count // 3]
        return first + [trial.fitted for trial in sorted(order, key=order.__getitem__)[: count - len(first)]]
