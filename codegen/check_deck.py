"""A deck that drives one zone along strain paths, and the values that the standalone driver expects of it."""

import csv
import hashlib
import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from codegen.law import is_angle, is_stress
from codegen.text import render
from egsc_core.arrays import Array
from egsc_core.formula import Formula, Program
from egsc_core.materials import History, Material, replay, strain_path
from egsc_core.materials.loadings import COMPONENTS
from egsc_core.materials.material import COUNTERS, KEYWORDS, SLOTS, STRENGTHS
from egsc_core.materials.rig import ANY_STRESS, PLASTIC_STRAINS
from egsc_core.materials.softening import MEASURES

FORMAT_VERSION = 1
DECK, EXPECTED, MANIFEST = "check.dat", "check_expected.csv", "check.json"
AGAINST_FORMULA = " against its formula"
_TOLERANCE = 1e-5  # of a quantity's largest value. FLAC3D may print only six digits.
_STRESSES = [f"s{component}" for component in COMPONENTS]


class Phase(NamedTuple):
    steps: int
    strain: Array  # of each step: tensor components, tension positive


@dataclass(frozen=True)
class Case:
    """Stresses are in the material's unit. The deck multiplies them by `factor`."""

    name: str
    material: Material  # as the driver has it
    pressure: float  # effective and isotropic, at the start
    phases: Sequence[Phase]
    factor: float = 1.0
    pore_pressure: float = 0.0
    size: float = 1.0  # of the zone, which is a cube
    limits: Array = field(default_factory=lambda: ANY_STRESS)
    # For an export: its file, the zone's properties before it, and for each table its formula and error.
    call: str | None = None
    before: Mapping[str, Any] | None = None
    group: str | None = None
    slot: str | None = None
    formulas: Mapping[str, tuple[Formula, float]] = field(default_factory=dict)


@dataclass(frozen=True)
class FunctionCase:
    name: str
    call: str
    function: str
    points: Array  # a row for each call
    values: Array


def carried_tension(columns: Mapping[str, Array]) -> dict[str, Array]:
    """With each tensile strength cut to c/tan φ, which a solver may do a step sooner or later."""
    found = dict(columns)
    for joint in (joint for joint in ("", "joint-") if f"{joint}tension" in columns):
        tangent = np.maximum(np.tan(np.radians(columns[f"{joint}friction"])), 1e-30)
        found[f"{joint}tension"] = np.minimum(
            columns[f"{joint}tension"], columns[f"{joint}cohesion"] / tangent
        )
    return found


def _replayed(case: Case) -> History:
    steps = np.repeat([phase.strain for phase in case.phases], [phase.steps for phase in case.phases], axis=0)
    loading = strain_path(np.cumsum(steps, axis=0), [-case.pressure] * 3 + [0.0] * 3)
    return replay(case.material, loading, limits=case.limits)


def steady(case: Case) -> Case:
    """A strength that rises steeply with confinement overshoots from step to step, and roundoff grows. No two solvers
    agree for long then, so the case ends before that shows."""
    stress, nudged = (_replayed(replace(case, pressure=case.pressure * by)).stress for by in (1, 1 + 1e-13))
    apart = np.abs(nudged - stress).max(axis=1) > 0.01 * _TOLERANCE * np.abs(stress).max()
    if not apart.any():
        return case
    firsts = np.cumsum([0, *(phase.steps for phase in case.phases)])
    lefts = zip(case.phases, (apart.argmax() - firsts).tolist(), strict=False)
    phases = [Phase(min(phase.steps, left), phase.strain) for phase, left in lefts if left > 0]
    return replace(case, name=f"{case.name}, until roundoff would grow", phases=phases)


def _expected(case: Case) -> tuple[dict[str, Array], dict[str, float]]:
    """Each column, and its tolerance."""
    history, model = _replayed(case), case.material.model
    longest = max(np.abs(phase.strain).max() for phase in case.phases)
    columns = {"state": history["state"], **{name: history[name] * case.factor for name in _STRESSES}}
    level = np.abs(history.stress).max() * case.factor
    tolerances = {"state": 0.0, **dict.fromkeys(_STRESSES, _TOLERANCE * level)}
    for counter, name in zip(COUNTERS.get(model, ()), PLASTIC_STRAINS, strict=False):
        columns[counter], tolerances[counter] = (
            history[name],
            _TOLERANCE * max(history[name].max(), longest),
        )
    columns |= {
        name: history[name] * (1 if is_angle(name) else case.factor)
        for name in STRENGTHS
        if name in KEYWORDS[model]
    }
    columns = carried_tension(columns)
    for name in set(STRENGTHS) & set(columns):
        tolerances[name] = _TOLERANCE * max(
            np.abs(columns[name]).max(), 1.0 if is_angle(name) else 0.01 * level
        )
    for name, (formula, error) in case.formulas.items():
        factor, kappa = (
            case.factor if is_stress(name) else 1.0,
            history[PLASTIC_STRAINS[MEASURES[SLOTS[name]]]],
        )
        exact = carried_tension(columns | {name: Program(formula, ["kappa"]).values(kappa[None]) * factor})[
            name
        ]
        columns[name + AGAINST_FORMULA], tolerances[name + AGAINST_FORMULA] = (
            exact,
            1.05 * error * factor + tolerances[name],
        )
    return columns, tolerances


def _velocities(strain: Array, size: float) -> list[tuple[tuple[float, ...], list[float]]]:
    """Of a cube's corners, with a time step of 1. Its base stays in its plane."""
    xx, yy, zz, xy, yz, xz = strain
    gradient = np.array([[xx, 2 * xy, 2 * xz], [0, yy, 2 * yz], [0, 0, zz]])
    return [(corner, (gradient @ corner).tolist()) for corner in product((0.0, size), repeat=3)][1:]


def _content(case: Case | FunctionCase, columns: Mapping[str, Array]) -> dict[str, Any]:
    names = [name for name in columns if not name.endswith(AGAINST_FORMULA)]
    common = vars(case) | {"columns": names, "steps": len(columns[names[0]])}
    if isinstance(case, FunctionCase):
        return common | {"model": None}
    properties = dict(case.material.properties if case.before is None else case.before)
    for keyword, value in properties.items():
        scale = case.factor if is_stress(keyword) else 1.0
        properties[keyword] = np.multiply(
            value, [1, scale] if keyword.startswith("table-") else scale
        ).tolist()
    return common | {
        "model": case.material.model,
        "properties": dict(sorted(properties.items(), key=lambda item: item[0] != "young")),
        "pressure": case.pressure * case.factor,
        "pore_pressure": case.pore_pressure * case.factor,
        "phases": [(phase.steps, _velocities(phase.strain, case.size)) for phase in case.phases],
    }


def digest_of(text: str) -> str:
    return hashlib.sha256("\n".join(text.splitlines()).encode()).hexdigest()[:16]


def check_files(
    cases: Sequence[Case | FunctionCase], unit: str, called: Mapping[str, str] | None = None
) -> dict[str, str]:
    """The deck, the expected values and their tolerances, by file name. `called` are the files that it calls."""
    calls = {name: digest_of(text) for name, text in (called or {}).items()}
    expected = [
        _expected(case)
        if isinstance(case, Case)
        else ({"value": case.values}, {"value": _TOLERANCE * np.abs(case.values).max()})
        for case in cases
    ]
    contents = [_content(case, columns) for case, (columns, _) in zip(cases, expected, strict=True)]
    digest = digest_of("".join([render(DECK, cases=contents, digest=""), *calls.values()]))
    stream = io.StringIO()
    names = list({name: None for columns, _ in expected for name in columns})
    writer = csv.DictWriter(stream, ["case", "step", *names], lineterminator="\n")
    writer.writeheader()
    for number, (columns, _) in enumerate(expected, 1):
        for step, row in enumerate(np.array(list(columns.values())).T.tolist(), 1):
            writer.writerow(
                {"case": number, "step": step}
                | {n: f"{v + 0.0:.12g}" for n, v in zip(columns, row, strict=True)}
            )
    listed = [
        {"name": case.name, "tolerances": {name: float(tolerances[name]) for name in columns}}
        for case, (columns, tolerances) in zip(cases, expected, strict=True)
    ]
    manifest = {
        "format_version": FORMAT_VERSION,
        "digest": digest,
        "calls": calls,
        "unit": unit,
        "cases": listed,
    }
    return {
        DECK: render(DECK, cases=contents, digest=digest),
        EXPECTED: stream.getvalue(),
        MANIFEST: json.dumps(manifest, indent=1) + "\n",
    }
