"""Proposing and assessing: one law, or each of a problem's targets in turn."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
from threadpoolctl import ThreadpoolController

from egsc_core.evidence.candidate import Verifier
from egsc_core.evidence.fitting import fit_law
from egsc_core.evidence.record import Measurement, Trial
from egsc_core.evidence.rule import Assessment, Rule
from egsc_core.formula import Program, to_text
from egsc_core.problem import Correction, Fit, Problem, Rows
from egsc_core.problem.smoothing import squared_distances
from egsc_core.sources import Brief, Source, SourceError
from egsc_core.sources.softening_forms import SofteningForms, plain_fall

_SEARCH_ROWS = 400  # sources see at most these many; every fit that is judged uses all
_CARRIED = 140  # candidates, from one round to the next
_FOLD_EFFORT = 0.03  # of the searches in folds that the user did not declare
_APART = 3.0  # nats by which one property must lead, for the tests to point to it


class Selector:
    """Proposes and assesses, keeping the proposals from one round to the next."""

    threads: ThreadpoolController | None = None

    def __init__(self, rule: Rule, sources: Sequence[Source], seed: int) -> None:
        self.rule, self.sources, self.seed = rule, list(sources), seed
        self.proposals: list[Correction] = []
        self.kept: dict[str, list[Correction]] = {}  # the proposals for each target
        self.leading: list[Correction] = []  # of the last search: more than are carried on
        self.notes: list[str] = []

    def assess(self, problem: Problem, acquired: Sequence[Measurement], effort: float) -> Assessment:
        if len(problem.targets) == 1:
            return self._assess(problem, acquired, effort)
        return (self._together if problem.spec.search.targets == "all" else self._each)(
            problem, acquired, effort
        )

    def _each(self, problem: Problem, acquired: Sequence[Measurement], effort: float) -> Assessment:
        """The one target whose correction explains most, by the Bayesian information criterion."""
        tried = [self._assess(problem.aimed_at(target), acquired, effort) for target in problem.targets]
        closest = min(tried, key=lambda each: each.chosen.fit.misfit)
        fit, aimed = closest.chosen.fit, closest.problem
        count = max(len(problem.observed) / (aimed.redundancy(fit) * aimed.design_effect(fit)), 3.0)

        def evidence(each: Assessment) -> float:
            own = each.chosen.fit
            return -0.5 * (count * math.log(own.misfit + 1e-6 * count) + len(own.theta) * math.log(count))

        best, second, *_ = tried = sorted(tried, key=evidence, reverse=True)
        best.trials = [
            Trial(
                target=each.problem.target,
                formula=to_text(each.chosen.fit.law, 4),
                rmse=each.problem.rmse(each.chosen.fit),
                behind=evidence(best) - evidence(each),
            )
            for each in tried
        ]
        if best.trials[1].behind < _APART and not best.chosen.is_baseline:
            best.doubts.append(
                f"The tests cannot tell a change in {best.problem.target} from one in {second.problem.target}."
            )
            best.ambiguous = True
        return best

    def _together(self, problem: Problem, acquired: Sequence[Measurement], effort: float) -> Assessment:
        """Each target in turn, with the coefficients of all refitted; and then the first that was corrected again."""
        found: dict[str, Assessment] = {}
        with self.arithmetic():
            uncorrected = problem, self._baseline(problem)
            problem = self._all_free(problem, uncorrected[1])
        for target in problem.targets:
            found[target] = last = self._assess(problem.aimed_at(target), acquired, effort)
            problem = last.problem.keeping(last.chosen.fit)
        corrected = [target for target, each in found.items() if not each.chosen.is_baseline]
        for target in corrected if len(corrected) > 1 or problem.target not in corrected else []:
            found[target] = last = self._assess(problem.aimed_at(target), acquired, 0.5 * effort)
            problem = last.problem.keeping(last.chosen.fit)
            if not last.chosen.is_baseline:
                break
        for target, each in found.items():
            if each is not last:
                last.doubts += [f"Of {target}: {doubt}" for doubt in each.doubts]
                last.ambiguous |= each.ambiguous
        last.uncorrected = uncorrected
        return last

    def _all_free(self, problem: Problem, baseline: Fit) -> Problem:
        """Every target as a plain fall or rise, all fitted at once. Else the first would stand in for the others."""
        problem = problem.keeping(baseline)
        if not any(isinstance(each, SofteningForms) for each in self.sources):
            return problem
        aims = [problem.aimed_at(target) for target in problem.targets]
        baselines, tried = [self._baseline(aimed, 1) for aimed in aims], []
        for reach in (0.3, 0.1):
            forms = {
                aimed.target: form
                for aimed, own in zip(aims, baselines, strict=True)
                if (form := plain_fall(aimed, own, reach))
            }
            if len(forms) < len(aims):
                return problem
            free = problem.with_laws({target: form.law for target, form in forms.items()})
            fit = fit_law(free, Program(forms[free.target].law, free.domain.names), 100, 1, self.seed)
            tried.append((free.solve(fit.program, fit.theta, 100), free))
        fit, free = min(tried, key=lambda each: each[0].misfit)
        problem = free.keeping(fit)
        fitted = {name: law for name, law, *_ in problem.other_laws(fit)} | {problem.target: fit.law}
        for target, form in forms.items():
            self.kept.setdefault(target, []).append(replace(form, expression=fitted[target]))
        return problem

    def _baseline(self, problem: Problem, starts: int = 8) -> Fit:
        return fit_law(
            self.rule.training(problem),
            Program(problem.baseline, problem.domain.names),
            200,
            starts,
            self.seed,
        )

    @contextmanager
    def arithmetic(self) -> Iterator[None]:
        # The matrices are small: threads only cost time, and make the rounding depend on the machine.
        # Candidates that overflow are expected, and are rejected by their values.
        Selector.threads = Selector.threads or ThreadpoolController()
        with Selector.threads.limit(limits=1), np.errstate(all="ignore"):
            yield

    def _assess(self, problem: Problem, acquired: Sequence[Measurement], effort: float) -> Assessment:
        """The search may be on fewer observations. Its leading candidates are then judged on all."""
        assessment = self._search(few := problem.abridged(), acquired, effort)
        if few is not problem:
            with self.arithmetic():
                starts = assessment.baseline.fit, assessment.chosen.fit
                baseline, leader = (
                    self.rule.training(problem).solve(fit.program, fit.theta, 100) for fit in starts
                )
                verifier = Verifier(problem, baseline, self.rule.amplification)
                assessment = self.rule.assess(
                    problem.starting_from(leader), self.leading or self.proposals, verifier, acquired
                )
        assessment.problem, assessment.uncorrected = problem, (problem, assessment.baseline.fit)
        return assessment

    def _search(self, problem: Problem, acquired: Sequence[Measurement], effort: float) -> Assessment:
        self.proposals = self.kept.get(problem.target, [])
        with self.arithmetic():
            training, baseline = self.rule.training(problem), self._baseline(problem)
            problem.check_baseline(baseline)
            verifier, leader = Verifier(problem, baseline, self.rule.amplification), baseline
            rng = np.random.default_rng([self.seed, len(acquired)])
            for _ in range(problem.passes if self.rule.searches_again else 1):
                if not self.proposals or not acquired or self.rule.searches_again:
                    brief = Brief(
                        target=problem.target,
                        rows=_sample(training.rows_to_search(leader), problem, rng),
                        domain=problem.domain,
                        baseline=baseline.law,
                        frames=[replace(frame, baseline=baseline.law) for frame in problem.frames],
                        probe=verifier.probe,
                        confidence=problem.noise.confidence,
                        controlled=problem.controlled,
                        known=self.proposals,
                        first=(not acquired or problem.target not in self.kept) and leader is baseline,
                        effort=effort,
                        capacity=problem.capacity,
                        rng=rng,
                        notes=self.notes,
                    )
                    self._propose(brief)
                assessment = self.rule.assess(
                    problem.starting_from(leader), self.proposals, verifier, acquired
                )
                if self.rule.searches_again:
                    self.leading = self._ranked(assessment)[: problem.capacity or _CARRIED]
                    self.proposals = self.leading[: problem.capacity and problem.capacity // 3]
                before, leader = leader.misfit, assessment.chosen.fit
                closest = min(candidate.fit.misfit for candidate in assessment.candidates)
                # A further pass is worth its cost after a gain of a fifth, or one far beyond chance.
                gain = max(0.8, 1 - 15 * problem.redundancy(leader) / len(problem.observed))
                settled = leader.misfit > gain * before and closest > gain * leader.misfit
                if settled or before < 1e-3 * len(problem.observed):
                    break
        self.kept[problem.target] = self.proposals
        return assessment

    def _ranked(self, assessment: Assessment) -> list[Correction]:
        """The leading candidates, as fitted, for the next search to build on."""
        ranked = sorted(assessment.candidates, key=lambda c: (c is not assessment.chosen, -c.score))
        kept = [c for c in ranked if not c.is_baseline and np.isfinite(c.score)][:_CARRIED]
        return [c.correction.updated(c.fit.program, c.fit.theta) for c in kept]

    def _propose(self, brief: Brief) -> None:
        """Ask each source in turn. A structure that is proposed again keeps its first source."""
        known = {proposal.law.key: proposal for proposal in self.proposals}
        for source in list(self.sources):
            try:
                proposals = source.propose(
                    replace(brief, known=list(known.values()) * self.rule.searches_again)
                )
            except SourceError as error:
                self.notes.append(f"The source {source.name!r} failed, and the others carried on: {error}.")
                self.sources.remove(source)
                continue
            for proposal in proposals:
                first = known.get(proposal.law.key, proposal)
                if first is proposal or proposal.fitted:
                    known[proposal.law.key] = (
                        proposal
                        if first.source == proposal.source
                        else replace(
                            proposal, source=first.source, citation=first.citation, length=first.length
                        )
                    )
        known.pop(brief.baseline.key, None)
        self.proposals = list(known.values())

    def select_in_fold(self, training: Problem, declared: bool) -> Assessment:
        """A selection from the start, which knows nothing of the proposals made on all the data."""
        return Selector(self.rule, [s for s in self.sources if s.repeatable], self.seed).assess(
            training, [], training.fold_effort if declared else _FOLD_EFFORT
        )


def _sample(rows: Rows, problem: Problem, rng: np.random.Generator) -> Rows:
    """At most `_SEARCH_ROWS` rows: the most isolated ones, and a random sample of the rest."""
    if len(rows.values) <= _SEARCH_ROWS:
        return rows
    unit, chosen = problem.domain.unit(rows.points), [len(rows.values) - 1]
    distances = np.full(len(rows.values), np.inf)
    for _ in range(_SEARCH_ROWS // 5):
        distances = np.minimum(distances, squared_distances(unit[:, chosen[-1:]], unit)[0])
        chosen.append(int(distances.argmax()))
    return rows.take(
        np.union1d(chosen, rng.choice(len(distances), _SEARCH_ROWS - len(chosen), replace=False))
    )
