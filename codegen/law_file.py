"""`law.dat`, which puts a law on the zones of a model, or defines it as a FISH function."""

import hashlib
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from codegen.fish import parameter_names, to_fish
from codegen.law import is_angle
from codegen.text import number, quoted, render
from codegen.transfer import ELASTIC, Transfer, governed
from codegen.zone_size import GROWTH
from egsc_core import Result
from egsc_core.formula.tree import freeze
from egsc_core.materials import Material
from egsc_core.materials.material import COUNTERS, KEYWORDS, SLOTS, STRENGTHS
from egsc_core.materials.softening import MAX_FRICTION, MEASURES, STATE_VARIABLES
from egsc_core.materials.stress_update import BULK, JOINT_SHEAR, MATRIX_SHEAR, SHEAR

_NAME = "egsc_00000000"
_NO_LENGTH = "NONE: softening is not scaled with zone size, so results will depend on the mesh."


def _named(template: str, **content: Any) -> tuple[str, str]:
    """The name of everything in the file, which is a digest of the rest, and its text. So two laws never clash."""
    digest = hashlib.sha256(render(template, name=_NAME, tag=0, **content).encode()).hexdigest()[:8]
    return f"egsc_{digest}", render(template, name=f"egsc_{digest}", tag=1 + int(digest[:7], 16), **content)


def _counters(keyword: str, models: list[str]) -> dict[str, str]:
    """For each model, the keyword of the plastic strain that drives this law."""
    return {model: COUNTERS[model][MEASURES[SLOTS[keyword]]] for model in models}


def _on_length(transfer: Transfer) -> str:
    if not transfer.length:
        return _NO_LENGTH
    peaks = " or ".join(f"{each.peak:.3g}" for each in transfer.softenings.values())
    return (
        f"{transfer.length:g}{' m' * (transfer.settings.calibration_length == 'recorded')}. "
        "Beyond the peak, at a plastic strain "
        f"of {peaks}, a zone reads the law at its own strain times its size over this. "
        "That suits a band, not diffuse yield."
    )


def _snap_back_limits(transfer: Transfer) -> list[dict[str, Any]]:
    """A zone snaps back if σ1 or its tensile strength falls faster than E for each axial plastic strain, or τ than 2G."""
    numbers, limits = {key: value * transfer.factor(key) for key, value in transfer.numbers.items()}, []
    moduli = {"young": "zone.prop(z_, 'young')", "shear": "zone.prop(z_, 'shear')"}
    if "poisson" in numbers or "bulk" in numbers:
        bulk, shear = Material("elastic", {key: numbers[key] for key in ELASTIC if key in numbers}).vector()[
            [BULK, SHEAR]
        ]
        moduli = {"young": number(9 * bulk * shear / (3 * bulk + shear)), "shear": number(shear)}
    dilation = number(numbers["dilation"]) if "dilation" in numbers else "zone.prop(z_, 'dilation')"
    if "dilation" in transfer.law.formulas:
        dilation = number(transfer.span("dilation")[1])
    for measure, each in transfer.softenings.items():
        limits.append(
            {
                "fall": each.steepest * transfer.factor(),
                "friction": np.tan(np.radians(45 + each.friction / 2)) if each.friction is not None else None,
                "dilation": dilation if measure == MATRIX_SHEAR else "",
                "modulus": f"(2.0 * {moduli['shear']})" if measure == JOINT_SHEAR else moduli["young"],
            }
        )
    return [limit for limit in limits if limit["fall"]]


def _clashes(transfer: Transfer) -> list[tuple[str, str]]:
    """What FLAC3D would stop at later: a FISH test of a zone's own properties, and the fault in words."""
    found = []
    for joint in ("", "joint-"):
        friction, dilation = f"{joint}friction", f"{joint}dilation"
        (least, _), (_, most) = transfer.span(friction), transfer.span(dilation)
        if math.isfinite(least) and not math.isfinite(most):
            fault = f"a {dilation} above the least {friction} of this law, {least:.4g}"
            found.append((f"zone.prop(z_, '{dilation}') > {number(least + 1e-9)}", fault))
        if math.isfinite(most) and not math.isfinite(least) and dilation not in transfer.callbacks:
            fault = f"a {friction} below the greatest {dilation} of this law, {most:.4g}"
            found.append((f"zone.prop(z_, '{friction}') < ({number(most - 1e-9)})", fault))
    if "tension" in transfer.tables:
        found.append(
            ("zone.prop(z_, 'flag-brittle')", "flag-brittle on, which cannot go with a table of tension")
        )
    return found


def _unscaled(transfer: Transfer) -> list[str]:
    """The properties that would have to share the scaling of its laws, if a zone had tables for them."""
    ours = governed(*transfer.law.formulas, *transfer.numbers)
    return [key for key in STRENGTHS if MEASURES[SLOTS[key]] in transfer.softenings and key not in ours]


def header(transfer: Transfer) -> dict[str, str]:
    settings, law = transfer.settings, transfer.law
    zones = f"the group {settings.group}{f' in the slot {settings.slot}' if settings.slot else ''}"
    facts = dict(law.facts) | {
        "Unit": f"Stresses are in {settings.unit}, and angles in degrees.",
        "Calibration length": _on_length(transfer),
        "Zones": f"All that are not null in {zones if settings.group else 'the model'}. "
        f"They must be {' or '.join(transfer.models)}.",
    }
    tables = [
        f"{keyword} has {len(table.points)} knots, and is within {table.error * transfer.factor(keyword):.3g} "
        f"{'degrees' if is_angle(keyword) else settings.unit} of the law "
        f"({100 * table.error / (table.span or 1):.2g}% of its range)."
        for keyword, table in transfer.tables.items()
    ]
    facts |= {"Table": " ".join(tables)} if tables else {}
    if transfer.callbacks:
        facts["Callback"] = (
            f"After each step it sets {' and '.join(transfer.callbacks)} from the effective stress in each zone. Beyond the "
            "domain a property keeps its value at the limit, so the strength envelope goes on as a straight line."
            + " Confining a zone again gives back no lost strength."
            * (not law.heals)
        )
    return facts


def law_file(transfer: Transfer) -> tuple[str, str]:
    settings, law, models = transfer.settings, transfer.law, transfer.models
    group = f"group {quoted(settings.group)} " if settings.group else ""
    group += f"slot {quoted(settings.slot)} " if settings.slot else ""
    set_here = [name for name in governed(*transfer.callbacks, *transfer.numbers) if name in STRENGTHS]
    callbacks = [
        {
            "keyword": keyword,
            "sets": governed(keyword),
            "peak": transfer.peak(keyword),
            "code": to_fish(formula, {name: f"{name}_" for name in STATE_VARIABLES}),
            "factor": transfer.factor(keyword),
            "stresses": {name: law.domain[name] for name in STATE_VARIABLES[1:] if name in formula.variables},
            "counters": _counters(keyword, models) if "kappa" in formula.variables else {},
            "guarded": {"kappa"} < formula.variables and not law.heals and "dilation" not in keyword,
        }
        for keyword, formula in transfer.callbacks.items()
    ]
    tables = [
        {
            "keyword": keyword,
            "points": table.points * [1, transfer.factor(keyword)],
            "peak": transfer.peak(keyword),
            "counters": _counters(keyword, models),
        }
        for keyword, table in transfer.tables.items()
    ]
    same_rock, softening = settings.material is None, [model for model in models if model in COUNTERS]
    return _named(
        "law.dat",
        facts=header(transfer),
        settings=settings,
        range=f"range {group}cmodel 'null' not",
        models=models,
        softening=softening,
        overridden=set_here if softening else [],
        owned=[*set_here, *transfer.tables],
        numbers={keyword: value * transfer.factor(keyword) for keyword, value in transfer.numbers.items()},
        assumed={
            keyword: value * transfer.factor(keyword)
            for keyword, value in law.assumed.items()
            if same_rock
            and keyword.endswith(("cohesion", "friction", "dilation"))
            and isinstance(value, int | float)
            if any(("joint" in keyword) == ("joint" in each) for each in law.formulas)
            if keyword not in (*set_here, *law.formulas)
            and all(keyword in KEYWORDS[model] for model in models)
        },
        left_out=[key for key in law.known if key not in (*law.formulas, *set_here)],
        clashes=_clashes(transfer),
        unscaled=_unscaled(transfer),
        tables=tables,
        length=transfer.length,
        limits=_snap_back_limits(transfer),
        growth=GROWTH,
        callbacks=callbacks,
        stress_factor=transfer.factor(),
        max_friction=MAX_FRICTION,
    )


def function_file(result: Result, facts: Mapping[str, str], factors: Mapping[str, float]) -> tuple[str, str]:
    """`factors` take each variable, and under the empty name the law's value, from the law's unit to the model's."""
    names = parameter_names(result.domain.names)
    own = {variable: f"{name}_" for variable, name in names.items()}
    limits = [
        f"{to_fish(freeze(limit), own)} >= 0.0"
        for variable, (low, high) in result.record.domain.items()
        for limit in (result.domain.symbols[variable] - low, high - result.domain.symbols[variable])
    ]
    return _named(
        "function.dat",
        facts=facts,
        parameters={name: factors[variable] for variable, name in names.items()},
        factor=factors[""],
        code=to_fish(freeze(result.formula), own),
        limits=limits + [f"{to_fish(limit, own)} >= 0.0" for _, limit in result.domain.where],
    )
