"""Building a problem on material-point tests from its declarations, and checking them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from egsc_core.errors import InputError, suggest
from egsc_core.formula import Formula, Program, coefficient
from egsc_core.materials import Material
from egsc_core.materials.material import SLOTS, limits_of
from egsc_core.materials.softening import MEASURES, STATE_VARIABLES
from egsc_core.problem import schema
from egsc_core.problem.constraints import conditions
from egsc_core.problem.corrections import Vocabulary
from egsc_core.problem.domain import Domain
from egsc_core.problem.observations import measurements
from egsc_core.problem.replay_checks import stronger_when_confined, with_defaults
from egsc_core.problem.replay_model import ReplayProblem
from egsc_core.problem.replay_schema import Laboratory, ReplaySpec
from egsc_core.problem.specimens import Specimen, read_specimen
from egsc_core.problem.table_files import read_table
from egsc_core.problem.table_loading import costs_in
from egsc_core.problem.targets import Aim


def read_specimens(
    spec: Laboratory, source: str, laws: Mapping[str, Formula] | None = None
) -> list[Specimen]:
    """With the material's parameters at their starts, and `laws` for further properties."""
    declared, place = spec.material, f"{source}, [material]"
    starts = {name: parameter.start for name, parameter in declared.parameters.items()}
    given = [*declared.properties, *starts, *(laws or {})]
    if twice := [name for name in given if given.count(name) > 1]:
        raise InputError(
            f"{place}: {twice[0]} must be one of known, fitted and the target, but it is given twice."
        )
    attributes = sorted({name for test in spec.tests for name in test.attributes})
    material = Material(
        declared.model, {**declared.properties, **starts, **(laws or {})}, attributes, declared.heals, place
    )
    specimens = [
        read_specimen(test, number, material, spec.units, source) for number, test in enumerate(spec.tests, 1)
    ]
    for specimen in specimens:
        specimen.material.check()
        if missing := specimen.material.variables - {*STATE_VARIABLES, *specimen.spec.attributes}:
            name = min(missing)
            raise InputError(
                f"{specimen.place}: a law uses {name!r}, so give it, as attributes = {{ {name} = ... }}."
            )
        if laws and any(
            key.startswith("table-")
            or SLOTS.get(key) in specimen.material.laws
            or SLOTS.get(key) in material.laws
            for key in specimen.spec.properties
        ):
            raise InputError(
                f"{specimen.place}, properties: a specimen's own properties must be numbers that no law governs."
            )
    return specimens


def _spelt_out(content: Mapping[str, Any], source: str) -> Mapping[str, Any]:
    """A list of targets with no formula: each is a constant, taken from the parameters, and one is to be corrected."""
    baseline, material = content.get("baseline"), content.get("material")
    if not (
        isinstance(baseline, dict) and isinstance(material, dict) and isinstance(baseline.get("target"), list)
    ):
        return content
    targets, starts = list(dict.fromkeys(map(str, baseline["target"]))), dict(material.get("parameters", {}))
    if len(baseline) > 1 or not targets or not set(targets) <= set(starts):
        raise InputError(
            f"{source}, [baseline]: a list of targets takes no formula. Give each a start in [material] parameters."
        )
    constants = {
        name: {"formula": "constant", "parameters": {"constant": starts.pop(name)}} for name in targets
    }
    return {
        **content,
        "material": material | {"parameters": starts},
        "baseline": {"target": targets[0], **constants.pop(targets[0])},
        "also": constants | content.get("also", {}),
        "search": {"targets": "one", **content.get("search", {})},
    }


def _aim(spec: ReplaySpec, target: str, domain: Domain, source: str, place: str) -> Aim:
    if target not in SLOTS:
        raise InputError(f"{place} target: {target!r} is not a strength property. {suggest(target, SLOTS)}")
    if spec.baseline.formula is None:
        raise InputError(f"{place}: a property's baseline must be a formula.")
    Material(spec.material.model, {}, place=f"{place} target").require(target)
    vocabulary = Vocabulary(spec, domain, source)
    baseline = vocabulary.baseline(spec.baseline.formula)
    if baseline.op == "coef":
        low, high = limits_of(target)
        bounds = max(low, baseline.bounds[0]), min(high, baseline.bounds[1])
        vocabulary.names[baseline.name] = baseline = coefficient(baseline.value, baseline.name, bounds)
    values = Program(baseline, domain.names).values(sites := np.hstack([domain.rim(64), domain.spread(256)]))
    if not np.isfinite(values).all():
        raise InputError(
            f"{place} formula: it is not finite at {domain.describe(sites[:, np.isfinite(values).argmin()])}."
        )
    # The model must supply every variable, whether or not the baseline uses it.
    Material(
        spec.material.model,
        {target: Formula("add", (baseline, *domain.symbols.values()))},
        place=f"{source}, [variables]",
    )
    scale = float(np.abs(values).max()) or 1.0
    wanted = conditions(
        with_defaults(spec.constraints, target, domain.names), domain, vocabulary.names, scale, 1.0, source
    )
    wanted += stronger_when_confined(target, domain)
    return Aim(baseline, vocabulary.frames(baseline), vocabulary.candidates(baseline), wanted, scale)


def load_replay_problem(content: Mapping[str, Any], path: Path) -> ReplayProblem:
    source = str(path)
    spec = schema.validate(ReplaySpec, _spelt_out(content, source), source, path.parent)
    domain, target = Domain.declare(spec.variables, spec.constraints.where, source), spec.baseline.target
    aims = {target: _aim(spec, target, domain, source, f"{source}, [baseline]")}
    for name, baseline in spec.also.items():
        if name == target or MEASURES[SLOTS.get(name, SLOTS[target])] != MEASURES[SLOTS[target]]:
            raise InputError(
                f"{source}, [also.{name}]: targets must differ, and follow the same plastic strain as {target}."
            )
        own = spec.model_copy(
            update={"baseline": baseline, "constraints": schema.Constraints(), "candidates": []}
        )
        aims[name] = _aim(own, name, domain, source, f"{source}, [also.{name}]")
    current = {name: aim.baseline for name, aim in aims.items()}
    specimens = read_specimens(spec, source, current)
    _check_variables(domain, specimens, source)
    return ReplayProblem(
        source=source,
        spec=spec,
        target=target,
        response=f"stress ({spec.units.stress})",
        domain=domain,
        aims=aims,
        current=current,
        patterns=specimens,
        parameters=_parameters(spec, source),
        pool=_pool(spec),
        **aims[target]._asdict(),
        **measurements(specimens, spec),
    )


def _check_variables(domain: Domain, specimens: Sequence[Specimen], source: str) -> None:
    if "kappa" in domain.names and domain.low[domain.names.index("kappa")] != 0:
        raise InputError(
            f"{source}, [variables] kappa: every point starts at no plastic strain, so the domain must too."
        )
    for specimen in specimens:
        initial, known = specimen.loading.initial_stress, dict(specimen.loading.attributes)
        if specimen.spec.kind not in ("strain-path", "direct-shear"):
            known["s3"] = -initial[0]
        elif specimen.spec.kind == "direct-shear" and not specimen.spec.properties:
            known["sn"] = -initial[2]
        if undeclared := specimen.material.variables - {*domain.names, *STATE_VARIABLES}:
            raise InputError(
                f"{source}, [variables]: a property's formula uses {min(undeclared)!r}, which is not declared."
            )
        for name, low, high in zip(domain.names, domain.low, domain.high, strict=True):
            if name not in (*STATE_VARIABLES, *known):
                raise InputError(
                    f"{specimen.place}: the variable {name!r} is not one of {STATE_VARIABLES}, so each test must give "
                    f"it, as attributes = {{ {name} = ... }}."
                )
            if not low <= known.get(name, low) <= high:
                raise InputError(
                    f"{specimen.place}: {name} = {known[name]:g} is outside its domain, {low:g} to {high:g}."
                )


def _parameters(spec: ReplaySpec, source: str) -> dict[str, tuple[float, float, float]]:
    found, known = {}, spec.material.properties
    for name, parameter in spec.material.parameters.items():
        low, high = limits_of(name)
        if name.endswith("friction") and isinstance(
            dilation := known.get(name.replace("friction", "dilation")), int | float
        ):
            low = max(low, dilation)
        if name.endswith("dilation") and isinstance(
            friction := known.get(name.replace("dilation", "friction")), int | float
        ):
            high = min(high, friction)
        found[name] = parameter.start, *parameter.bounds(name, f"{source}, [material] parameters", low, high)
    return found


def _pool(spec: ReplaySpec) -> np.ndarray | None:
    if spec.acquisition.pool is None:
        return None
    table = read_table(spec.acquisition.pool, keys := ["like_test", "stress", "strain"])
    offers = np.array([table.numbers(key) for key in keys]).T
    for row, (number, _, strain) in enumerate(offers):
        if number not in range(1, len(spec.tests) + 1) or strain <= 0:
            raise InputError(
                f"{table.place(row)}: like_test must be from 1 to {len(spec.tests)}, and strain positive."
            )
    return np.column_stack([offers, costs_in(table)])
