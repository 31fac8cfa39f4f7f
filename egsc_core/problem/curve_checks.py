"""What a laboratory's curve must be like before it is believed. What is ambiguous is asked for by name."""

from collections.abc import Mapping

import numpy as np

from egsc_core.arrays import Array
from egsc_core.errors import InputError
from egsc_core.materials import Material
from egsc_core.problem import curves
from egsc_core.problem.replay_schema import TestSpec, Units
from egsc_core.units import PASCALS

_STIFFEST = 400e9  # Pa: above any rock
_ROCK = 20e6  # Pa: anything so strong fails before 7% of strain


def along_axis(spec: TestSpec, columns: Mapping[str, Array]) -> tuple[Array, Array] | None:
    """A laboratory test's strain and stress, positive in the direction in which it was loaded."""
    if spec.kind == "strain-path" or not (
        names := [n for n in ("deviator", "axial_stress", "shear_stress") if n in columns]
    ):
        return None
    strain, stress = (
        columns["shear_strain" if spec.kind == "direct-shear" else "axial_strain"],
        columns[names[0]],
    )
    held = spec.intermediate or spec.confinement or 0.0
    start = {"axial_stress": held, "deviator": held - (spec.confinement or 0.0)}.get(names[0], 0.0)
    sign = np.sign(strain[np.abs(strain).argmax()]) or 1.0
    return sign * strain, sign * (stress - start)


def check_curve(
    spec: TestSpec, columns: Mapping[str, Array], material: Material, units: Units, place: str
) -> None:
    if (axis := along_axis(spec, columns)) is None or len(axis[0]) < 5:
        return
    strain, stress = axis
    if not np.ptp(strain) or (len(strain) > 20 and np.abs(np.diff(strain)).mean() > 0.2 * np.ptp(strain)):
        raise InputError(
            f"{place}: the strain stands still, or leaps to and fro. Check its column, and the rows' order."
        )
    sizes = np.abs(stress)
    if (
        sizes[row := int(sizes.argmax())] > 8 * np.quantile(sizes, 0.9)
        and sizes[max(row - 4, 0)] < 0.1 * sizes[row]
    ):
        raise InputError(
            f"{place}: reading {row + 1} has a stress of {sizes[row]:.4g} in size. Leave it out with keep."
        )
    if -stress.min() > 3 * max(stress.max(), 0) + 2 * (spec.confinement or 0.0):
        raise InputError(
            f"{place}: the stress and the strain have opposite signs. Give one of them factor = -1."
        )
    line = curves.first_loading(strain, stress)
    _check_start(spec, "deviator" in columns, strain, stress, line[0] if line else 0.0, place)
    if line:
        _check_modulus(line[0] * units.per_fraction, float(stress.max()), material, units, place)
        _check_swelling(spec, columns, stress, place)
    if spec.snap_back == "refuse" and (turn := curves.snap_back(strain, stress)) is not None:
        raise InputError(
            f"{place}: from reading {turn + 1}, at a strain of {strain[turn]:.4g}, the strain runs backwards while the "
            "specimen goes on failing. No law that is driven by strain can follow such a snap-back, in egsc or in "
            'FLAC3D, and sorting the rows would destroy the curve. With snap_back = "drop", it is read as the sudden '
            "drop that a stiff machine under strain control would have recorded."
        )


def _check_start(
    spec: TestSpec, is_deviator: bool, strain: Array, stress: Array, modulus: float, place: str
) -> None:
    """σ1 starts at the confinement, and the deviator at zero. A logger may have started late."""
    held, noise, peak = spec.confinement or 0.0, curves.noise_of(strain, stress), stress.max()
    if not modulus and abs(strain[0]) > 1e-3 * strain.max():
        return
    starts = stress[0], stress[0] - modulus * strain[0]
    if min(map(abs, starts)) <= 3 * noise:
        return
    if held >= max(6 * noise, 0.01 * peak) and any(
        abs(start - (held if is_deviator else -held)) < 0.15 * held + 2 * noise for start in starts[1:]
    ):
        found, other = ("the confinement", "axial_stress") if is_deviator else ("zero", "deviator")
        raise InputError(
            f"{place}: the stress starts at {found}, as {other} does. If that is what it is, name it so in columns."
        )
    if spec.seating and modulus and min(starts) > max(0.15 * peak, 6 * noise):
        raise InputError(
            f"{place}: the stress is {starts[1]:.3g} at no strain. If the load cell was not zeroed, give its column the "
            "reading for no load, as { column = ..., zero = ... }. If the strain was zeroed under load, give that its zero."
        )


def _check_swelling(spec: TestSpec, columns: Mapping[str, Array], stress: Array, place: str) -> None:
    """While it is elastic, a specimen that shortens grows wider, and loses volume."""
    early = slice(np.argmax(stress > 0.4 * stress.max()) + 1)
    for name, sign in (("volumetric_strain", -1), ("lateral_strain", 1)):
        if name in columns and spec.kind in ("triaxial", "uniaxial"):
            axial, other = columns["axial_strain"], columns[name]
            shortening, change = (each[early][-1] - each[0] for each in (axial, other))
            if sign * change * np.sign(shortening) > 0.05 * abs(shortening) + 5 * curves.noise_of(
                axial, other
            ):
                raise InputError(
                    f"{place}: {name} has the wrong sign for an elastic specimen. If the laboratory counts it the "
                    "other way from the axial strain, give that column factor = -1."
                )


def _check_modulus(modulus: float, peak: float, material: Material, units: Units, place: str) -> None:
    pascals = PASCALS[units.stress]
    expected = material.properties.get("young") or 2.5 * material.properties.get("shear", modulus)
    too_soft = modulus < peak * (15 if peak * pascals > _ROCK else 2.5) or modulus < expected / 60
    if too_soft or modulus * pascals > _STIFFEST or modulus > 60 * expected:
        raise InputError(
            f"{place}: the curve has a modulus of {modulus:.3g} {units.stress} and a peak of {peak:.3g}, "
            f"where [material] has {expected:.3g}. That is absurd. "
            f"Is the strain {'in percent' if too_soft else 'a fraction'}, or the stress in "
            'another unit? State it in [units], or for one column as { column = ..., unit = "%" }.'
        )
