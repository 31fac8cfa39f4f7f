"""Turning a finished selection into its record."""

import math
from collections.abc import Sequence
from importlib.metadata import version

import numpy as np

from egsc_core.evidence import record
from egsc_core.evidence.band import Rival
from egsc_core.evidence.candidate import Candidate
from egsc_core.evidence.fitting import covariance_root
from egsc_core.evidence.material_record import adjustments, material_record, on_confinement, remarks
from egsc_core.evidence.prover import overall, prove
from egsc_core.evidence.rule import Assessment
from egsc_core.evidence.verdict import give_verdict
from egsc_core.formula import to_text
from egsc_core.problem import Problem
from egsc_core.problem.replay_model import ReplayProblem


def record_of(
    problem: Problem,
    assessment: Assessment,
    withheld: record.Withheld,
    acquired: Sequence[record.Measurement],
    tests: Sequence[record.Forecast],
    settings: record.Settings,
    notes: Sequence[str],
    offers: Sequence[record.Offer],
    steps: Sequence[record.Step],
) -> record.Record:
    chosen, band, domain = assessment.chosen, assessment.band, problem.domain
    fit, baseline = chosen.fit, assessment.baseline.fit
    proofs = chosen.proofs or prove(
        fit.law, baseline.law, problem.conditions, domain, problem.scale, every_part=False
    )
    verdict = give_verdict(assessment, proofs, tests)
    rows, (plain, uncorrected) = problem.rows(fit), assessment.uncorrected
    root = covariance_root(
        baseline, max(1.0, baseline.misfit / len(problem.observed)), 10 * np.abs(baseline.theta)
    )
    others = sorted(
        (c for c in assessment.candidates if c is not chosen), key=lambda c: (-c.weight, -c.score)
    )
    ranges = dict(zip(domain.names, zip(domain.low, domain.high, strict=True), strict=True))
    material = None
    if isinstance(problem, ReplayProblem):
        variance = (
            max(1.0, fit.misfit / len(problem.observed))
            * problem.redundancy(fit)
            * problem.design_effect(fit)
        )
        material = material_record(
            problem, fit, assessment.uncorrected, covariance_root(fit, variance, 10 * np.abs(fit.theta))
        )
        notes = [
            *notes,
            *adjustments(problem),
            *remarks(material, problem.target, ranges),
            *on_confinement(problem, assessment),
        ]
    if trials := assessment.trials:
        errors = "; ".join(f"{trial.target}, {trial.rmse:.3g}" for trial in trials)
        notes = [
            f"Each property was tried alone. The best is {trials[0].target}. Their RMSE: {errors}.",
            *notes,
        ]
    return record.Record(
        material=material,
        trials=assessment.trials,
        offers=list(offers),
        steps=list(steps),
        format_version=record.FORMAT_VERSION,
        egsc_version=version("egsc"),
        status=verdict.status,
        ambiguity="unresolved" if assessment.ambiguous else "resolved",
        proof=overall(proofs),
        corrected=not chosen.is_baseline,
        formula=str(fit.law),
        verdict=verdict.words,
        doubts=verdict.doubts,
        advice=verdict.advice,
        notes=list(dict.fromkeys(notes)),
        target=problem.target,
        response=problem.response,
        domain=ranges,
        noise=problem.noise.value,
        noise_method=problem.noise.method,
        baseline=_law(
            Rival(baseline.program, baseline.coefficients, root[: len(baseline.coefficients)], 1.0), 1.0
        ),
        rivals=[
            _law(rival, weight, problem.other_names())
            for rival, weight in zip(band.rivals, band.weights, strict=True)
        ],
        allowance=record.Allowance(
            tested=band.tested.tolist(),
            spacing=band.spacing,
            least_size=band.least_size,
            bias=band.bias,
            drift=band.drift,
        ),
        proofs=proofs,
        gate=assessment.gate,
        withheld=withheld,
        acquired=list(acquired),
        next_tests=list(tests),
        candidates=[_tried(candidate, candidate is chosen, problem) for candidate in (chosen, *others)],
        observations=record.Observations(
            observed=problem.observed.tolist(),
            sd=problem.sd.tolist(),
            law=problem.predict(fit.program, fit.theta).tolist(),
            baseline=plain.predict(uncorrected.program, uncorrected.theta).tolist(),
            points=rows.points.tolist(),
            values=rows.values.tolist(),
            groups={column: labels.tolist() for column, labels in problem.groups.items()},
        ),
        settings=settings,
        problem=problem.spec.model_dump(mode="json", exclude_defaults=True),
        hashes=dict(problem.hashes),
    )


def _law(rival: Rival, weight: float, other_names: Sequence[str] = ()) -> record.Law:
    program = rival.program
    names = program.coefficient_names(program.inputs)
    coefficients = [
        record.Coefficient(name=name, value=value, sd=float(np.linalg.norm(row)), on_bound=value in bounds)
        for name, value, row, bounds in zip(names, rival.theta, rival.root, program.bounds, strict=True)
    ]
    text = to_text(program.with_values(rival.theta, names=names), symbolic=True)
    others = [
        record.Coefficient(name=name, value=value, sd=float(np.linalg.norm(row)))
        for name, value, row in zip(other_names, rival.others, rival.other_root, strict=False)
    ]
    return record.Law(
        formula=text,
        coefficients=coefficients,
        root=rival.root.tolist(),
        weight=weight,
        others=others,
        other_root=rival.other_root.tolist(),
    )


def _tried(candidate: Candidate, chosen: bool, problem: Problem) -> record.Tried:
    correction, fit = candidate.correction, candidate.fit
    operator = "none" if candidate.is_baseline else correction.frame.describe()
    expression = None if candidate.is_baseline else fit.program.with_values(fit.theta, correction.expression)
    return record.Tried(
        formula=to_text(fit.law, 6),
        operator=operator,
        expression=to_text(expression, 6) if expression else "",
        source=correction.source,
        citation=correction.citation,
        outcome="chosen" if chosen else "rejected" if candidate.rejection else "lost",
        reason=candidate.rejection or ("" if chosen else candidate.loss),
        rmse=math.sqrt(fit.misfit / len(problem.observed)) * problem.noise.value,
        score=candidate.score,
        weight=candidate.weight,
        constrained=candidate.constrained,
    )
