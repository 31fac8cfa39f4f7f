"""The published rule: validation risk, a near-equivalent set, and a gate on its disagreement."""

import hashlib
import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from egsc_core.arrays import Array, Indices
from egsc_core.evidence.band import Band, Rival
from egsc_core.evidence.candidate import Candidate, Verifier
from egsc_core.evidence.fitting import covariance_root, fit_law
from egsc_core.evidence.record import Gate, Measurement, Withheld
from egsc_core.evidence.rule import Assessment
from egsc_core.evidence.withholding import rmse
from egsc_core.formula import Program
from egsc_core.problem import Correction, Fit, Problem
from egsc_core.problem.corrections import unchanged
from egsc_core.problem.folds import remoteness

_PER_SOURCE, _IN_ALL = 12, 24
_MAX_NODES, _MAX_DEPTH = 48, 8
_STAGES = ((20, 1), (80, 1), (220, 2), (500, 4))  # evaluations and starts
_GATE = 2.0  # standard deviations of the noise


class PaperRule:
    policy = "disagreement"
    amplification = 20.0
    searches_again = False

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def training(self, problem: Problem) -> Problem:
        set_aside = problem.validation()
        return problem if set_aside is None else problem.without(np.flatnonzero(set_aside))

    def assess(
        self,
        problem: Problem,
        proposals: Sequence[Correction],
        verifier: Verifier,
        acquired: Sequence[Measurement],
    ) -> Assessment:
        calibration, inputs = self.training(problem), problem.domain.names
        errors: dict[Candidate, Array] = {}  # of each candidate, in the environment that sets its risk

        def enter(correction: Correction) -> Candidate:
            program = Program(correction.law, inputs)
            return Candidate(correction, calibration.solve(program, problem.start(program)[0], 0))

        def run(candidate: Candidate, evaluations: int, starts: int) -> bool:
            candidate.fit = fit_law(calibration, candidate.fit.program, evaluations, starts, self.seed)
            errors[candidate] = _validation_errors(problem, calibration, candidate.fit, evaluations)
            candidate.score = -rmse(errors[candidate])
            if verifier.screen(candidate) and not math.isfinite(candidate.score):
                candidate.rejection = "It is not finite on the validation data."
            return not candidate.rejection

        candidates = [enter(correction) for correction in _admitted(proposals)]
        for candidate in candidates:
            expression = candidate.correction.expression
            if expression.size > _MAX_NODES or expression.depth > _MAX_DEPTH:
                candidate.rejection = f"It has more than {_MAX_NODES} nodes, or is deeper than {_MAX_DEPTH}."
        running, gate_set = [candidate for candidate in candidates if not candidate.rejection], []
        for stage, (evaluations, starts) in enumerate(_STAGES, 1):
            running = sorted((c for c in running if run(c, evaluations, starts)), key=lambda c: -c.score)
            if stage == 3:
                gate_set = _near_equivalent(running, errors)
            if stage < len(_STAGES):
                kept = max(3, math.ceil(len(running) / 2))
                for candidate in running[kept:]:
                    candidate.loss = (
                        f"Its risk, {-candidate.score:.4g}, was in the worse half at stage {stage}."
                    )
                running = running[:kept]
        baseline = enter(unchanged(verifier.baseline))
        run(baseline, *_STAGES[-1])
        finalists = [c for c in (*running, baseline) if not c.rejection and verifier.prove(c)]
        near = sorted(_near_equivalent(finalists, errors), key=lambda c: _simplicity(c, verifier)) or [
            baseline
        ]
        for candidate in finalists:
            candidate.loss = (
                "It is near-equivalent to the chosen law, and no simpler."
                if candidate in near
                else f"Its risk, {-candidate.score:.4g}, is over one standard error above the least."
            )
        queries = problem.queries(near[0].fit)
        pool = np.hstack([query.points for query in queries]) if queries else problem.uses()
        gate_set = [c for c in gate_set if not c.rejection]
        multiple = problem.spec.acquisition.gate
        threshold = (_GATE if multiple is None else multiple) * float(
            np.median(calibration.rows(near[0].fit).sd)
        )
        spread, final_spread = _disagreement(gate_set, pool), _disagreement(near, pool)
        query_band = _band(calibration, gate_set or near, verifier)
        doubts = []
        if near[0].score <= baseline.score and not near[0].is_baseline:
            doubts.append("The correction does not beat the baseline in validation.")
        if final_spread > threshold:
            doubts.append(
                f"{len(near)} laws fit the data equally well, yet differ by {final_spread:.3g} where no test "
                f"has been run; the gate allows {threshold:.3g}."
            )
        return Assessment(
            [baseline, *candidates],
            baseline,
            near[0],
            near,
            _band(calibration, near, verifier),
            Gate(open=spread > threshold or multiple == 0, disagreement=spread, threshold=threshold),
            final_spread > threshold,
            doubts,
            query_band,
        )

    def conclude(
        self, problem: Problem, assessment: Assessment, withheld: Withheld, acquired: Sequence[Measurement]
    ) -> Assessment:
        return assessment


def _admitted(proposals: Sequence[Correction]) -> list[Correction]:
    """Each source's best, taken in turns so that the limit in all favours none."""
    taken: Counter[str] = Counter()
    ranked = []
    for proposal in proposals:
        taken[proposal.source] += 1
        if taken[proposal.source] <= _PER_SOURCE:
            ranked.append((taken[proposal.source], proposal))
    return [proposal for _, proposal in sorted(ranked, key=lambda entry: entry[0])[:_IN_ALL]]


def environments(validation: Array, calibration: Array) -> list[Indices]:
    """The validation points in two or three groups, by their remoteness from the calibration points."""
    order = np.argsort((remoteness(validation, calibration) ** 2).mean(axis=0), kind="stable")
    return np.array_split(order, max(2, min(3, len(order) // 6)))


def _validation_errors(problem: Problem, calibration: Problem, fit: Fit, evaluations: int) -> Array:
    """With a fixed split, the errors in the worst environment; otherwise those pooled over the folds.

    Errors are weighted so that each counts as a typical measurement's.
    """
    if (set_aside := problem.validation()) is not None:
        held = problem.take(np.flatnonzero(set_aside))
        errors = held.residuals(fit) * problem.noise.value
        groups = environments(held.rows(fit).points, calibration.rows(fit).points)
        return max((errors[group] for group in groups), key=rmse)
    pooled = [
        problem.take(fold.rows).residuals(
            problem.without(fold.rows).solve(fit.program, fit.theta, evaluations)
        )
        for fold in problem.folds()
    ]
    return np.concatenate(pooled) * problem.noise.value


def standard_error(errors: Array) -> float:
    """Of an RMSE R from n errors e: sd(e²) / (2 R √n)."""
    risk = rmse(errors)
    return (
        float(np.std(errors**2, ddof=1) / (2 * risk * np.sqrt(len(errors))))
        if risk and len(errors) > 1
        else 0.0
    )


def _near_equivalent(candidates: Sequence[Candidate], errors: dict[Candidate, Array]) -> list[Candidate]:
    if not candidates:
        return []
    best = max(candidates, key=lambda candidate: candidate.score)
    return [c for c in candidates if c.score >= best.score - standard_error(errors[best])]


def _simplicity(candidate: Candidate, verifier: Verifier) -> tuple[int, int, float, float, str]:
    """Complexity, coefficients, risk, amplification, and a hash of the structure to break ties."""
    correction = candidate.correction
    return (
        0 if candidate.is_baseline else correction.expression.size,
        len(candidate.fit.theta),
        -candidate.score,
        float(np.abs(candidate.fit.at(verifier.probe.sites)).max()),
        hashlib.sha256(correction.law.key.encode()).hexdigest(),
    )


def _disagreement(candidates: Sequence[Candidate], pool: Array) -> float:
    """The largest RMSE between any two."""
    values = [candidate.fit.at(pool) for candidate in candidates]
    return max((rmse(a - b) for index, a in enumerate(values) for b in values[:index]), default=0.0)


def _band(calibration: Problem, candidates: Sequence[Candidate], verifier: Verifier) -> Band:
    """The candidates under weights ∝ exp(−BIC/2), with BIC = n ln(RSS/n) + k ln n."""
    n = len(calibration.observed)
    bic = np.array(
        [n * np.log(max(c.fit.misfit, 1e-300) / n) + len(c.fit.theta) * np.log(n) for c in candidates]
    )
    weights = np.exp((bic.min() - bic) / 2)
    rivals = []
    for candidate, weight in zip(candidates, weights / weights.sum(), strict=True):
        fit, candidate.weight = candidate.fit, float(weight)
        root = covariance_root(fit, max(1.0, fit.misfit / n), 16 / 12**0.5 * np.abs(fit.theta))
        rivals.append(Rival(fit.program, fit.coefficients, root[: len(fit.coefficients)], float(weight)))
    domain = calibration.domain
    return Band(
        domain, rivals, Program(verifier.baseline, domain.names), calibration.rows(candidates[0].fit).points
    )
