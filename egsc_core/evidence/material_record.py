"""What a result records of a material and its tests, beyond the law."""

import numpy as np

from egsc_core.arrays import Array
from egsc_core.evidence import record
from egsc_core.problem import Fit, implied_law
from egsc_core.problem.replay_model import ReplayProblem


def material_record(problem: ReplayProblem, fit: Fit, baseline: Fit, root: Array) -> record.Material:
    """`root` is that of the covariance of all of `fit.theta`."""
    own = len(fit.coefficients)
    confounded = fit.confounded()
    parameters, undetermined = [], []
    for index, (name, (_, *bounds)) in enumerate(problem.parameters.items(), own):
        value, sd = fit.theta[index], float(np.linalg.norm(root[index]))
        on_bound = bool(np.isclose(value, bounds, rtol=1e-6, atol=1e-6).any())
        parameters.append(record.Coefficient(name=name, value=value, sd=sd, on_bound=on_bound))
        if confounded[index] or (sd > 0.3 * abs(value) and not on_bound):
            undetermined.append(name)
    tables = [np.split(problem.table(each), problem.rig.batch.first[1:-1]) for each in (fit, baseline)]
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
    )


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
