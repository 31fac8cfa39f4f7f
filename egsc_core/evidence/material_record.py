"""What a result records of a material and its tests, beyond the law."""

from typing import cast

import numpy as np

from egsc_core.arrays import Array
from egsc_core.evidence import record
from egsc_core.evidence.rule import Assessment
from egsc_core.formula import Program, constant, to_text
from egsc_core.formula.tree import rewrite
from egsc_core.problem import Fit, Problem, implied_law
from egsc_core.problem.replay_model import ReplayProblem


def material_record(
    problem: ReplayProblem, fit: Fit, uncorrected: tuple[Problem, Fit], root: Array
) -> record.Material:
    """`root` is that of the covariance of all of `fit.theta`."""
    confounded, limits = fit.confounded(), problem.start(fit.program)[1]
    parameters, undetermined = [], []
    for index, name in enumerate(problem.other_names(), len(fit.coefficients)):
        if "." in name:
            continue
        bounds = limits[index]
        value, sd = fit.theta[index], float(np.linalg.norm(root[index]))
        on_bound = bool(np.isclose(value, bounds, rtol=1e-6, atol=1e-6).any())
        parameters.append(record.Coefficient(name=name, value=value, sd=sd, on_bound=on_bound))
        if confounded[index] or (sd > 0.3 * abs(value) and not (on_bound and value < 1e-3)):
            undetermined.append(name)
    fits = (problem, fit), (problem.aimed_as(cast(ReplayProblem, uncorrected[0])), uncorrected[1])
    tables = [np.split(aimed.table(each), problem.rig.batch.first[1:-1]) for aimed, each in fits]
    tests = []
    for specimen, ours, theirs in zip(problem.specimens, *tables, strict=True):
        curves = {}
        for name in specimen.responses:
            law, plain = (specimen.read(name, table, problem.spec.units).tolist() for table in (ours, theirs))
            curves[name] = record.Curve(measured=specimen.columns[name].tolist(), law=law, baseline=plain)
        strains = {key: values.tolist() for key, values in specimen.columns.items() if key not in curves}
        tests.append(record.Test(name=specimen.name, driven=specimen.driven, strains=strains, curves=curves))
    return record.Material(
        model=problem.spec.material.model,
        stress_unit=problem.spec.units.stress,
        strain_unit=problem.spec.units.strain,
        parameters=parameters,
        undetermined=undetermined,
        plastic_strain_reached=implied_law.reached(problem, fit),
        residual_observed=implied_law.levelled(problem, fit),
        tests=tests,
        laws={
            name: to_text(
                each.with_values(each.start, names=each.coefficient_names(each.inputs)), symbolic=True
            )
            for name, each in problem.others.items()
            if each.formula.op != "coef"
        },
    )


def adjustments(problem: ReplayProblem) -> list[str]:
    """What was done to the curves that changes their meaning."""
    done = {
        "Seating was taken off the strains of": [s.name for s in problem.specimens if s.slack],
        "Single wild readings gave way to their neighbours, in": [
            s.name for s in problem.specimens if s.spiked
        ],
        "Any snap-back was read as a sudden drop, in": [
            s.name for s in problem.specimens if s.spec.snap_back == "drop"
        ],
    }
    return [
        f"{what} {'; '.join(names[:8])}{' and others' * (len(names) > 8)}."
        for what, names in done.items()
        if names
    ]


def on_confinement(problem: ReplayProblem, assessment: Assessment) -> list[str]:
    """What a plain table would lose, and the convention that fixes the split between cohesion and friction."""
    fit = assessment.chosen.fit
    stresses = fit.law.variables & {"s3", "sn"}
    if not {"s3", "sn"} & set(problem.domain.names) and any(
        "pattern" in doubt for doubt in assessment.doubts
    ):
        name = "sn" if problem.target.startswith("joint") else "s3"
        return [
            f"The law was not allowed to depend on confinement, as that of real rock does. Try {name} in [variables]."
        ]
    if not stresses or "kappa" not in fit.law.variables or problem.target == "joint-strength":
        return []
    middle = dict(
        zip(problem.domain.names, np.median(problem.rows(fit).points, axis=1).tolist(), strict=True)
    )
    held = rewrite(
        fit.law,
        lambda node: constant(middle[node.name]) if node.op == "var" and node.name in stresses else None,
        False,
    )
    with np.errstate(all="ignore"):
        fits = [problem.solve(Program(held, problem.domain.names), fit.theta, 100)]
    fits += [
        each.fit
        for each in assessment.candidates
        if not each.rejection and not each.fit.law.variables & stresses
    ]
    table = min(fits, key=lambda each: each.misfit)
    found = [
        f"A plain table, in plastic strain alone, would miss the tests by an RMSE of {problem.rmse(table):.3g}, where this "
        f"law misses them by {problem.rmse(fit):.3g}."
    ]
    if assessment.query_band not in (None, assessment.band) and problem.target.endswith("cohesion"):
        found.append(
            "Cohesion that rises in step with confinement is friction by another name. By convention that part is in the "
            "fitted friction, so use the two only together."
        )
    return found


def remarks(material: record.Material, target: str, domain: dict[str, tuple[float, float]]) -> list[str]:
    found = []
    if material.undetermined:
        found.append(
            f"The tests cannot determine {' or '.join(material.undetermined)}: do not rely on the fitted value."
        )
    reached = (
        f"a plastic strain of {material.plastic_strain_reached:.3g}{'%' * (material.strain_unit == '%')}"
    )
    if not material.residual_observed:
        found.append(
            f"No residual strength was observed: {target} is still changing where the tests end, at {reached}."
        )
    if "kappa" in domain and material.plastic_strain_reached > domain["kappa"][1]:
        found.append(f"The tests reach {reached}, but the law is verified only to {domain['kappa'][1]:g}.")
    return found
