"""Strain paths that take one zone through a whole law: past its end, at several confinements, and back."""

from typing import Any

import numpy as np

from codegen.check_deck import Case, Phase, steady
from codegen.law import is_angle
from codegen.transfer import ELASTIC, Transfer, governed
from codegen.zone_size import GROWTH
from egsc_core.arrays import Array
from egsc_core.materials import Material
from egsc_core.materials import stress_update as su
from egsc_core.materials.material import KEYWORDS, SLOTS, STRENGTHS
from egsc_core.materials.softening import MEASURES

# Axes that are turned about y, so that no component of stress is idle.
_ALONG, _NORMAL = np.array([0.96, 0.0, -0.28]), np.array([0.28, 0.0, 0.96])
_ACROSS = np.array([0.05, 1.0, 0.03])  # a joint that the matrix's paths barely load
_NAMES = ("Shear", "Tension", "Slip on the joint", "Opening of the joint")
_ISOTROPIC = np.array([1.0, 1.0, 1.0, 0.0, 0.0, 0.0])


def _dyad(a: Array, b: Array) -> Array:
    return (np.outer(a, b) + np.outer(b, a))[[0, 1, 2, 0, 1, 0], [0, 1, 2, 1, 2, 2]] / 2


def _start(transfer: Transfer, keyword: str, stress: float) -> float:
    law = transfer.law
    return float(law.values(keyword, np.zeros(1), *np.clip(stress, *law.limits))[0])


def _background(transfer: Transfer, model: str) -> dict[str, Any]:
    """The zone's properties before the law: those assumed in the tests, and any that will serve for the rest."""
    law = transfer.law
    sizes = [
        abs(_start(transfer, key, np.nan_to_num(law.limits[1], posinf=0).max()))
        for key in law.formulas
        if not is_angle(key)
    ]
    size = max([*sizes, 0.0]) or max(np.nan_to_num(law.limits[1], posinf=0).max(), 1.0)
    on_joint = any(key.startswith("joint") for key in law.formulas)
    dilations = [transfer.span(key)[1] + 1 for key in (*law.formulas, *transfer.numbers) if "dilation" in key]
    friction = min(max([35.0, *dilations]), 89.0)
    given = {
        "cohesion": size * (100 if on_joint else 1),
        "friction": friction,
        "joint-cohesion": size,
        "joint-friction": friction,
    }
    given |= {
        "tension": given["cohesion"] / 5,
        "joint-tension": size / 5,
        "dilation": 0.0,
        "joint-dilation": 0.0,
    }
    known = {key: float(v) for key, v in {**law.assumed, **law.fitted}.items() if isinstance(v, int | float)}
    for joint in ("", "joint-"):  # the zone's own must suit what the export sets
        if (least := transfer.span(f"{joint}friction")[0]) < known.get(f"{joint}dilation", 0.0):
            known[f"{joint}dilation"] = 0.9 * least
    moduli = {key: known[key] for key in ELASTIC if key in known} or {"young": 2000 * size, "poisson": 0.25}
    if transfer.length:  # stiff enough for the zone not to snap back
        steepest = max(each.steepest for each in transfer.softenings.values())
        moduli = (
            moduli
            if set(ELASTIC) & set(transfer.numbers)
            else {"young": max(2000 * size, 20 * steepest), "poisson": 0.25}
        )
    return moduli | {key: known.get(key, given[key]) for key in STRENGTHS if key in KEYWORDS[model]}


def cases_for(transfer: Transfer, call: str) -> list[Case]:
    # The zone is smaller than the calibration length, by a whole number of steps of the tables.
    size, transfer = transfer.length and transfer.length / GROWTH**20, transfer.as_felt(GROWTH**-20)
    law, settings = transfer.law, transfer.settings
    model = law.model if law.model in transfer.models else transfer.models[0]
    background = _background(transfer, model)
    # What the export sets starts from other values, so that the check fails if it does not arrive.
    set_here = set(governed(*law.formulas, *transfer.numbers))
    before = {key: 0.7 * value if key in set_here else value for key, value in background.items()}
    after: dict[str, Any] = {key: value for key, value in background.items() if key not in set_here}
    after |= {**transfer.numbers, **transfer.callbacks}
    after |= {f"table-{keyword}": table.points for keyword, table in transfer.tables.items()}
    cases = []
    for measure in sorted({MEASURES[SLOTS[keyword]] for keyword in law.formulas}):
        on_stress = any(MEASURES[SLOTS[keyword]] == measure for keyword in transfer.callbacks)
        normal = (
            {"normal": _NORMAL if measure >= su.JOINT_SHEAR else _ACROSS} if "ubiquitous" in model else {}
        )
        material = Material(model, after | normal, heals=law.heals, place="The check's material")
        for number, stress in enumerate(_confinements(transfer, measure, background, on_stress)):
            start = {**background, **transfer.numbers}
            start |= {key: _start(transfer, key, stress) for key in law.formulas}
            end = max(
                (end for key, end in transfer.ends.items() if MEASURES[SLOTS[key]] == measure), default=0.0
            )
            pressure, phases = _path(measure, start, material.vector(), stress, end)
            wet = on_stress and number == 1
            name = f"{_NAMES[measure]}, from a pressure of {pressure * transfer.factor():.4g} {settings.unit}"
            cases.append(
                Case(
                    name + ", with pore pressure" * wet,
                    material,
                    pressure,
                    phases,
                    transfer.factor(),
                    0.4 * pressure * wet,
                    size or 1.0,
                    law.limits,
                    call,
                    before | normal,
                    settings.group,
                    settings.slot,
                    {
                        keyword: (law.formulas[keyword], table.error)
                        for keyword, table in transfer.tables.items()
                    },
                )
            )
    return [steady(case) for case in cases] if transfer.callbacks else cases


def _confinements(
    transfer: Transfer, measure: int, background: dict[str, Any], on_stress: bool
) -> list[float]:
    law = transfer.law
    size = background["joint-cohesion" if measure >= su.JOINT_SHEAR else "cohesion"] or 1.0
    names = [
        name for name in (("sn", "s3") if measure >= su.JOINT_SHEAR else ("s3", "sn")) if name in law.domain
    ]
    if not (on_stress and names and measure % 2 == 0):
        return [0.5 * size]
    low, high = law.domain[names[0]]
    return [max(low + share * (high - low), 0.03 * (high - low)) for share in (-0.1, 0.37, 1.2)]


def _path(
    measure: int, start: dict[str, float], vector: Array, stress: float, end: float
) -> tuple[float, list[Phase]]:
    """The first pressure, and the phases. The zone yields at about this confinement, and its κ passes `end`."""
    shear, bulk = vector[su.SHEAR], vector[su.BULK]
    if measure == su.MATRIX_SHEAR:
        phi, psi = np.radians([start["friction"], max(vector[su.DILATION], 0.0)])
        pressure = (stress + start["cohesion"] * np.cos(phi)) / (1 - np.sin(phi))
        elastic = _dyad(_ALONG, _ALONG) - _dyad(_NORMAL, _NORMAL)
        plastic = elastic + 2 * np.sin(psi) / (1 - np.sin(psi)) * _dyad(_ALONG, _ALONG)
        reach = (pressure - stress) / (2 * shear)
    elif measure == su.JOINT_SHEAR:
        linear = start["joint-cohesion"] + stress * np.tan(np.radians(start["joint-friction"]))
        pressure, elastic = stress, 2 * _dyad(_ALONG, _NORMAL)
        plastic = elastic + np.tan(np.radians(max(vector[su.JOINT_DILATION], 0.0))) * _dyad(_NORMAL, _NORMAL)
        reach = start.get("joint-strength", linear) / (2 * shear)
    else:
        pressure, elastic = 0.1 * stress, _dyad(_NORMAL, _NORMAL) - 0.1 * _dyad(_ALONG, _ALONG)
        plastic = _dyad(_NORMAL, _NORMAL)
        reach = (pressure + start[STRENGTHS[2 * measure + 1]]) / (bulk + 4 * shear / 3)
    reach = reach or 1e-4
    end = end or 10 * reach
    phases = [
        Phase(12, elastic * reach / 10.37),
        *(Phase(40, plastic * share * end / 40) for share in (0.05, 0.25, 0.9)),
    ]
    if measure % 2 == 0:  # unload and confine, and then shear again
        back = Phase(5, -0.01 * elastic * reach - _ISOTROPIC * pressure / (30 * bulk))
        phases[3:3] = [back, Phase(15, elastic * reach / 7.3)]
    return float(pressure), phases
