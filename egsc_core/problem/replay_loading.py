"""Building a problem on material-point tests from its declarations, and checking them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from egsc_core.errors import InputError, suggest
from egsc_core.formula import Formula, Program
from egsc_core.materials import Material
from egsc_core.materials.material import SLOTS, limits_of
from egsc_core.materials.softening import STATE_VARIABLES
from egsc_core.problem import schema
from egsc_core.problem.constraints import conditions
from egsc_core.problem.corrections import Vocabulary
from egsc_core.problem.domain import Domain
from egsc_core.problem.noise import Noise
from egsc_core.problem.replay_checks import curve_noise, with_defaults
from egsc_core.problem.replay_model import ReplayProblem, observations
from egsc_core.problem.replay_schema import Laboratory, ReplaySpec
from egsc_core.problem.specimens import Specimen, read_specimen
from egsc_core.problem.tables import read_table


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


def load_replay_problem(content: Mapping[str, Any], path: Path) -> ReplayProblem:
    spec, source = schema.validate(ReplaySpec, content, str(path), path.parent), str(path)
    target, place = spec.baseline.target, f"{source}, [baseline]"
    if target not in SLOTS:
        raise InputError(f"{place} target: {target!r} is not a strength property. {suggest(target, SLOTS)}")
    if spec.baseline.formula is None:
        raise InputError(f"{place}: a property's baseline must be a formula.")
    Material(spec.material.model, {}, place=f"{place} target").require(target)
    domain = Domain.declare(spec.variables, spec.constraints.where, source)
    vocabulary = Vocabulary(spec, domain, source)
    baseline = vocabulary.baseline(spec.baseline.formula)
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
    specimens = read_specimens(spec, source, {target: baseline})
    _check_variables(domain, specimens, source)

    candidates = vocabulary.candidates(baseline)
    noise = Noise(
        curve_noise(specimens, strains=False),
        "estimated from the scatter of successive readings along the curves",
    )
    declared = [value for test in spec.tests if (value := test.noise or spec.data.noise)]
    if spec.data.noise or len(declared) == len(specimens):
        noise = Noise(spec.data.noise or float(np.median(declared)), "declared", declared=True)
    strain_noise = curve_noise(specimens, strains=True)
    observed, sd = observations(specimens, noise.value, strain_noise)
    names = [specimen.name for specimen in specimens]
    labels = [
        name if names.count(name) == 1 else f"{name} ({number})" for number, name in enumerate(names, 1)
    ]
    scale = float(np.abs(values).max()) or 1.0
    return ReplayProblem(
        source=source,
        spec=spec,
        target=target,
        response=f"stress ({spec.units.stress})",
        domain=domain,
        baseline=baseline,
        frames=vocabulary.frames(baseline),
        candidates=candidates,
        conditions=conditions(
            with_defaults(spec.constraints, target, domain.names),
            domain,
            vocabulary.names,
            scale,
            1.0,
            source,
        ),
        scale=scale,
        noise=noise,
        observed=observed,
        sd=sd,
        groups={"test": np.repeat(labels, [len(s.loading.strains) * len(s.responses) for s in specimens])},
        hashes={label: specimen.digest for label, specimen in zip(labels, specimens, strict=True)},
        specimens=specimens,
        patterns=specimens,
        parameters=_parameters(spec, source),
        strain_noise=strain_noise,
        pool=_pool(spec),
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
    return offers
