"""What is checked of stress-strain tests, and of a law replayed along them."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from egsc_core.arrays import Array, Indices
from egsc_core.errors import InputError
from egsc_core.formula import Formula, constant
from egsc_core.materials import Material, driver
from egsc_core.materials import stress_update as su
from egsc_core.materials.material import SLOTS
from egsc_core.materials.softening import MAX_FRICTION
from egsc_core.problem import schema
from egsc_core.problem.constraints import Condition, Term
from egsc_core.problem.curves import scatter
from egsc_core.problem.domain import Domain
from egsc_core.problem.specimens import Specimen


def curve_noise(specimens: Sequence[Specimen], strains: bool) -> float:
    """The scatter of each reading about the line through its two neighbours (Gasser's estimator).

    A quantile stands in for the mean square, so that peaks and turns do not count as noise.
    """
    gaps, largest = [np.zeros(1)], 0.0
    for specimen in specimens:
        travel = np.abs(np.diff(specimen.loading.strains, axis=0)).sum(axis=1)
        for name in specimen.responses:
            values = specimen.columns[name]
            if specimen.loading.readings[name].is_strain == strains and np.ptp(values) > 0:
                gaps.append(scatter(travel, values))
                largest = max(largest, float(np.abs(values).max()))
    return max(float(np.quantile(np.concatenate(gaps), 0.6827)), 1e-6 * (largest or 1.0))


def require_measured(specimens: Sequence[Specimen]) -> None:
    for specimen in specimens:
        if not specimen.responses or specimen.loading.readings[specimen.responses[0]].is_strain:
            stresses = [name for name, reading in specimen.loading.readings.items() if not reading.is_strain]
            raise InputError(f"{specimen.place}: no stress was measured. Name one of {stresses} in columns.")


def require_yield(specimens: Sequence[Specimen], noise: float, source: str) -> None:
    """Some stress must depart from a linear function of the strains by more than the noise."""
    require_measured(specimens)
    for specimen in specimens:
        basis = np.column_stack([specimen.loading.strains, np.ones(len(specimen.loading.strains))])
        for name in (name for name in specimen.responses if not specimen.loading.readings[name].is_strain):
            values = specimen.columns[name]
            departure = np.std(values - basis @ np.linalg.lstsq(basis, values)[0])
            if departure > (specimen.spec.noise or noise) * (1.2 + 3 / np.sqrt(len(values))):
                return
    raise InputError(
        f"{source}, [[tests]]: the tests never yield. Every stress is linear in the strain, to within the noise of "
        f"{noise:.3g}, so they say nothing of strength."
    )


def with_defaults(declared: schema.Constraints, target: str, variables: Sequence[str]) -> schema.Constraints:
    """The declared constraints, with FLAC3D's own limits and the shape that strength has by default."""
    kind = target.removeprefix("joint-")
    softens = ["kappa"] if "kappa" in variables else []
    extra: dict[str, Any] = {}
    if kind != "dilation" and not (isinstance(declared.min, float) and declared.min >= 0):
        if isinstance(declared.min, str):
            extra["min"] = f"max({declared.min}, 0)"
        else:
            extra["min"] = 0.0
    if kind == "friction" and declared.max is None:
        extra["max"] = MAX_FRICTION
    if kind == "tension":
        extra["decreasing"] = [*declared.decreasing, *softens]
    elif kind != "dilation" and declared.one_peak is None:
        extra["one_peak"] = softens
    if (
        kind == "strength" and "sn" in variables
    ):  # so that the tangent's friction and cohesion are not negative
        extra |= {"increasing": [*declared.increasing, "sn"], "concave": [*declared.concave, "sn"]}
    return declared.model_copy(update=extra)


def stronger_when_confined(target: str, domain: Domain) -> list[Condition]:
    """Else a law could be far too strong just below the lowest confinement tested, which is where a tunnel's wall is.

    σ1 = N σ3 + 2c√N falls with σ3 if dc/dσ3 < −√N/2, which is −1.2 at a friction of 45°. A joint's τ does so at −tan φ.
    """
    name = {"cohesion": "s3", "joint-cohesion": "sn"}.get(target, "")
    if name not in domain.names:
        return []
    allowed = constant(1.2 * domain.width[domain.names.index(name)])
    return [
        Condition(
            "confinement", f"falls by at most 1.2 times any rise in {name}", (Term(1.0),), allowed, name, 1
        )
    ]


def dilation_limits(target: str, properties: Array, material: Material) -> list[Condition]:
    """Dilation may not exceed friction. Where the other of the two follows a law, `physical` checks the replay."""
    slot = SLOTS[target]
    for friction in (su.FRICTION, su.JOINT_FRICTION):
        if slot in (friction, friction + 1) and (other := 2 * friction + 1 - slot) not in material.laws:
            side = 1.0 if slot == friction else -1.0
            limit: Formula = constant(-(side * properties[:, other]).max())
            return [Condition("dilation", "keeps dilation at or below friction", (Term(side),), limit)]
    return []


def physical(table: Array, first: Indices, moved: Array, noise: float) -> dict[str, bool]:
    """Checks on the replayed tests. `moved` is how the stresses change when the sub-steps are halved."""
    work = np.diff(table[:, driver.DISSIPATION], prepend=0.0)
    work[first[:-1]] = table[first[:-1], driver.DISSIPATION]
    size = np.abs(table[:, :6]).max()
    angles = table[:, driver.SOFTENING : driver.STATE]
    excess = angles[:, [su.DILATION, su.JOINT_DILATION]] - angles[:, [su.FRICTION, su.JOINT_FRICTION]]
    return {
        "dissipates no negative energy in the tests": bool(
            work.min() >= -1e-9 * size * np.abs(table[:, 6:12]).max()
        ),
        "evolves stably in the tests": bool(np.sqrt(np.mean(moved**2)) <= max(noise, 0.005 * size)),
        "keeps dilation at or below friction in the tests": bool(excess.max() <= 1e-9),
    }


def unlikely_friction(table: Array, fitted: Collection[str]) -> list[str]:
    """Of the replayed tests. It is what a confinement in the wrong unit leads to."""
    angles = {
        name: table[:, driver.SOFTENING + SLOTS[name]]
        for name in ("friction", "joint-friction")
        if name in fitted
    }
    return [
        f"A {name} of {np.median(values):.3g} degrees is hardly that of rock or soil. Check the unit of the confinement."
        for name, values in angles.items()
        if values.max() < 6 or values.min() > 70
    ]
