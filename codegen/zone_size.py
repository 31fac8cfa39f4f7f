"""Softening that knows the zone's size.

A law that was measured over a length L spends L ∫ (strength − residual) dκ on each area of band. A band in a model is
about one zone wide, so a zone of size h spends the same if, beyond the peak κp, it reads the law at

    κp + (κ − κp) h/L.

All the laws of one plastic strain share that mapping. It only stretches their common curve, so every peak keeps its
strength.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from codegen.law import Law
from egsc_core.arrays import Array
from egsc_core.errors import InputError
from egsc_core.materials import stress_update as su
from egsc_core.materials.material import SLOTS, STRENGTHS
from egsc_core.materials.softening import MEASURES

GROWTH = 1.035  # of h/L from one table to the next, which keeps each zone within 1.8% of its own
FRICTION = 35.0  # degrees: stands for one that is not known, until a zone's own corrects it


@dataclass(frozen=True)
class Softening:
    """Of one measure of plastic strain."""

    peak: float  # κp
    steepest: float  # the fall in strength for each unit of κ, in the law's unit
    friction: float | None  # that went into it, if the zone's own is to take its place


def strength(measure: int, values: Mapping[str, Array], stress: float | Array) -> Array:
    """σ1 at the confinement s3; τ at the normal stress sn; or the tensile strength."""
    if measure == su.MATRIX_SHEAR:
        root = np.tan(np.radians(45 + values["friction"] / 2))
        return root**2 * stress + 2 * root * values["cohesion"]
    if measure == su.JOINT_SHEAR:
        linear = values["joint-cohesion"] + stress * np.tan(np.radians(values["joint-friction"]))
        return values.get("joint-strength", linear)
    return values[STRENGTHS[2 * measure + 1]]


def properties_at(law: Law, kappa: Array, s3: float | Array, sn: float | Array) -> dict[str, Array]:
    """With those that the law does not know at neutral values."""
    known = {
        key: value for key, value in {**law.assumed, **law.fitted}.items() if isinstance(value, int | float)
    }
    given = {key: known.get(key, FRICTION * ("friction" in key)) + 0 * kappa for key in STRENGTHS}
    stresses = (np.clip(value, *ends) for value, ends in zip((s3, sn), law.limits.T, strict=True))
    s3, sn = stresses
    return given | {key: law.values(key, kappa, s3, sn) for key in law.formulas}


def softenings(law: Law, ends: Mapping[str, float], numbers: Mapping[str, float]) -> dict[int, Softening]:
    """The peak is the earliest at any confinement, so that no softening is left unscaled.

    `numbers` are the properties that are set with the laws.
    """
    found, law = {}, replace(law, fitted={**law.fitted, **numbers})
    for joint, stress in (("", "s3"), ("joint-", "sn")):
        known = {*law.formulas, *law.fitted, *law.assumed, *law.domain, *law.tested}
        if f"{joint}friction" in ends and not {f"{joint}cohesion", stress} <= known:
            raise InputError(
                f"--calibration-length: to scale a law of {joint}friction, give {stress} a domain too, "
                f"and state --properties {joint}cohesion=VALUE. Its peak and its snap-back depend on them."
            )
    ranges = [np.linspace(*(law.domain | law.tested).get(name, (0.0, 0.0)), 5) for name in ("s3", "sn")]
    for measure in {MEASURES[SLOTS[key]] for key in ends}:
        end = max(end for key, end in ends.items() if MEASURES[SLOTS[key]] == measure)
        kappa, peaks, slopes = end * np.linspace(0, 1, 2001) ** 2, [], []
        for s3, sn in set(product(*ranges)):
            curve = strength(
                measure, properties_at(law, kappa, s3, sn), sn if measure == su.JOINT_SHEAR else s3
            )
            if np.ptp(curve):
                peaks.append(kappa[np.argmax(curve >= curve.max() - 1e-12 * np.abs(curve).max())])
            slopes.append(np.max(-np.diff(curve) / np.diff(kappa), initial=0.0))
        own = measure == su.MATRIX_SHEAR and "friction" not in (*law.formulas, *law.fitted)
        friction = float(properties_at(law, kappa[:1], 0.0, 0.0)["friction"][0]) if own else None
        found[measure] = Softening(float(min(peaks, default=0.0)), float(max(slopes)), friction)
    return found


def stretched(kappa: Array, peak: float, ratio: float | Array) -> Array:
    """Where a zone of h/L = `ratio` reads the law."""
    return np.minimum(kappa, peak) + np.maximum(kappa - peak, 0.0) * ratio
