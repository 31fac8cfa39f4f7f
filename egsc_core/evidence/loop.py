"""The one loop: propose, fit, verify, rank, gate, measure, repeat, and give a verdict."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from egsc_core.errors import InputError
from egsc_core.evidence.candidate import Verifier
from egsc_core.evidence.evidence_rule import EvidenceRule
from egsc_core.evidence.fitting import fit_law
from egsc_core.evidence.forecasts import next_tests, score_measurement
from egsc_core.evidence.paper_rule import PaperRule
from egsc_core.evidence.policies import worth
from egsc_core.evidence.record import Measurement, Settings
from egsc_core.evidence.recording import record_of
from egsc_core.evidence.result import Result
from egsc_core.evidence.rule import Assessment, Rule
from egsc_core.evidence.withholding import withheld_error
from egsc_core.formula import Program
from egsc_core.problem import Correction, Problem, Rows, schema
from egsc_core.problem.smoothing import squared_distances
from egsc_core.sources import Brief, Source, SourceError, sources_for

RULES: dict[str, Callable[[int], Rule]] = {"evidence": EvidenceRule, "paper": PaperRule}

_SEARCH_ROWS = 400  # sources see at most these many; every fit that is judged uses all
_CARRIED = 140  # candidates, from one round to the next
_FOLD_EFFORT = 0.03  # of the searches in folds that the user did not declare


class MeasurementError(RuntimeError):
    """`measure` failed. `result` is the selection on the measurements taken before that."""

    def __init__(self, message: str, result: Result) -> None:
        super().__init__(message)
        self.result = result


def select(
    problem: Problem,
    measure: Callable[[dict[str, float]], Any] | None = None,
    seed: int = 0,
    *,
    rule: str | None = None,
    policy: str | None = None,
    budget: int | None = None,
    progress: Callable[[str], None] = lambda stage: None,
) -> Result:
    """Select a correction to the problem's baseline, and give a verdict on it.

    `measure` runs one test, given its settings by name, and returns the response. Without it the result
    lists the tests worth running. `rule`, `policy` and `budget` override the problem's own.
    """
    settings = _settings(problem, seed, rule, policy, budget)
    if measure:
        problem.check_measurable()
    problem = problem.for_selection()
    selector = _Selector(RULES[settings.rule](seed), sources_for(problem), seed)
    acquired: list[Measurement] = []
    failure: BaseException | None = None

    progress("Searching for corrections")
    # An only search may be longer, unless the folds repeat it in full: their error must be that of this search.
    repeated = problem.groups and problem.fold_effort == 1
    assessment = selector.assess(problem, acquired, 1.0 if measure or repeated else 2.0)
    while measure and assessment.gate.open and len(acquired) < settings.budget:
        if not (queries := problem.queries(assessment.chosen.fit)):
            break
        band = assessment.query_band or assessment.band
        ahead = settings.budget - len(acquired) > 1
        query = queries[int(worth(settings.policy, band, queries, problem.uses(), ahead).argmax())]
        progress(f"Measurement {len(acquired) + 1} of at most {settings.budget}")
        try:
            response = measure(dict(query.settings))
            extended = problem.measured(query, response)
        except (Exception, KeyboardInterrupt) as error:
            failure = error
            selector.notes.append(f"The measurement at {dict(query.settings)} failed: {error!r}.")
            break
        acquired.append(score_measurement(problem, extended, assessment, query))
        problem = extended
        assessment = selector.assess(problem, acquired, 1.0 if acquired[-1].surprising else 0.7)

    withheld = withheld_error(problem, selector.select_in_fold, progress)
    assessment = selector.rule.conclude(problem, assessment, withheld, acquired)
    tests = next_tests(problem, assessment, settings)
    result = Result(record_of(problem, assessment, withheld, acquired, tests, settings, selector.notes))
    if isinstance(failure, KeyboardInterrupt):  # it must stay an interrupt, but costs no measurement
        vars(failure)["result"] = result
        raise failure
    if failure:
        raise MeasurementError(
            f"{selector.notes[-1]} The error's .result keeps what came before.", result
        ) from failure
    return result


def _settings(
    problem: Problem, seed: int, rule: str | None, policy: str | None, budget: int | None
) -> Settings:
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"seed: found {seed!r}, but it must be a whole number, zero or more.")
    given: dict[str, dict[str, object]] = {
        "search": {"rule": rule},
        "acquisition": {"policy": policy, "budget": budget},
    }
    declared = problem.spec.model_dump(include={"variables", "search", "acquisition"})
    for section, keys in given.items():
        declared[section] |= {key: value for key, value in keys.items() if value is not None}
    spec = schema.validate(schema.Common, declared | {"baseline": "0"}, "select")
    chosen = spec.acquisition.policy or RULES[spec.search.rule](seed).policy
    return Settings(rule=spec.search.rule, policy=chosen, budget=spec.acquisition.budget, seed=int(seed))


class _Selector:
    """Proposes and assesses, keeping the proposals from one round to the next."""

    threads: ThreadpoolController | None = None

    def __init__(self, rule: Rule, sources: Sequence[Source], seed: int) -> None:
        self.rule, self.sources, self.seed = rule, list(sources), seed
        self.proposals: list[Correction] = []
        self.notes: list[str] = []

    def assess(self, problem: Problem, acquired: Sequence[Measurement], effort: float) -> Assessment:
        # The matrices are small: threads only cost time, and make the rounding depend on the machine.
        # Candidates that overflow are expected, and are rejected by their values.
        _Selector.threads = _Selector.threads or ThreadpoolController()
        with _Selector.threads.limit(limits=1), np.errstate(all="ignore"):
            training = self.rule.training(problem)
            baseline = fit_law(training, Program(problem.baseline, problem.domain.names), 200, 8, self.seed)
            problem.check_baseline(baseline)
            verifier, leader = Verifier(problem, baseline, self.rule.amplification), baseline
            rng = np.random.default_rng([self.seed, len(acquired)])
            for _ in range(problem.passes if self.rule.searches_again else 1):
                if not acquired or self.rule.searches_again:
                    brief = Brief(
                        target=problem.target,
                        rows=_sample(training.rows(leader), problem, rng),
                        domain=problem.domain,
                        baseline=baseline.law,
                        frames=[replace(frame, baseline=baseline.law) for frame in problem.frames],
                        probe=verifier.probe,
                        confidence=problem.noise.confidence,
                        controlled=problem.controlled,
                        known=self.proposals,
                        first=not acquired and leader is baseline,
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
                    self._carry(assessment, problem.capacity // 3 if problem.capacity else _CARRIED)
                before, leader = leader.misfit, assessment.chosen.fit
                closest = min(candidate.fit.misfit for candidate in assessment.candidates)
                # A further pass is worth its cost after a gain of a fifth, or one far beyond chance.
                gain = max(0.8, 1 - 15 * problem.redundancy(leader) / len(problem.observed))
                settled = leader.misfit > gain * before and closest > gain * leader.misfit
                if settled or before < 1e-3 * len(problem.observed):
                    break
        return assessment

    def _carry(self, assessment: Assessment, count: int) -> None:
        """Keep the leading candidates, as fitted, for the next search to build on."""
        ranked = sorted(assessment.candidates, key=lambda c: (c is not assessment.chosen, -c.score))
        kept = [c for c in ranked if not c.is_baseline and np.isfinite(c.score)][:count]
        self.proposals = [c.correction.updated(c.fit.program, c.fit.theta) for c in kept]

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
                        else replace(proposal, source=first.source, citation=first.citation)
                    )
        known.pop(brief.baseline.key, None)
        self.proposals = list(known.values())

    def select_in_fold(self, training: Problem, declared: bool) -> Assessment:
        """A selection from the start, which knows nothing of the proposals made on all the data."""
        return _Selector(self.rule, [s for s in self.sources if s.repeatable], self.seed).assess(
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
