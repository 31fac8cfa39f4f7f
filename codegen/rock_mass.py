"""From the tested material to a rock mass, by the reductions that the user states."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from codegen import hoek_brown
from codegen.law import Law, is_angle
from codegen.settings import Settings
from codegen.zone_size import properties_at, strength
from egsc_core.errors import InputError, suggest
from egsc_core.formula import Formula, constant
from egsc_core.formula.tree import call, substitute
from egsc_core.materials.material import SLOTS
from egsc_core.units import conversion

_DEGREE = math.pi / 180
_KEYS = (*SLOTS, "stiffness")


def uses_gsi(settings: Settings) -> bool:
    return bool({"gsi", "disturbance"} & set(settings.material or ()))


def _key(keyword: str) -> str:
    return "stiffness" if keyword in ("young", "bulk", "shear") else keyword


def _times(keyword: str, value: Formula, factor: float) -> Formula:
    """A factor on an angle multiplies its tangent."""
    if is_angle(keyword) and factor != 1:
        return call("atan", factor * call("tan", value * _DEGREE)) / _DEGREE
    return factor * value


def by_gsi(law: Law, settings: Settings) -> tuple[dict[str, float], Formula, str]:
    """The factors that bring the law's peak to the rock mass's; the share of that peak's cohesion that is left at each
    plastic strain; and how the factors came about."""
    stated = settings.material or {}
    if set(stated) - {"mi"} != {"gsi", "disturbance"} or not (
        5 <= stated["gsi"] <= 100 and stated["disturbance"] <= 1
    ):
        raise InputError(
            "--material: give gsi, from 5 to 100, and disturbance, from 0 to 1; and mi if you wish."
        )
    if settings.confinement is None:
        raise InputError(
            f"--material with gsi needs --confinement: the most that matters in the model, in {settings.unit}."
        )
    if not {"cohesion", "friction"} <= {*law.formulas, *law.fitted, *law.assumed} or any(
        "joint" in key for key in law.formulas
    ):
        raise InputError(
            "--material: GSI needs a result that gives the cohesion and friction of intact rock, and no joint's."
        )
    confinement = settings.confinement / conversion(law.unit, settings.unit)
    kappa = law.domain.get("kappa", (0.0, 0.0))[1] * np.linspace(0, 1, 2001) ** 2
    values = properties_at(law, kappa, confinement / 2, 0.0)
    peak = (intact := strength(0, values, confinement / 2)).argmax()
    if confinement < 1e-4 * intact[peak]:
        raise InputError(
            f"--confinement {settings.confinement:g} is next to nothing for this rock. Give it in {settings.unit}."
        )
    if confinement > 3 * strength(0, values, 0.0)[peak]:
        raise InputError(
            f"--confinement {settings.confinement:g} is far above this rock's strength. Give it in {settings.unit}."
        )
    found, working = hoek_brown.factors(
        values["cohesion"][peak],
        values["friction"][peak],
        stated["gsi"],
        stated["disturbance"],
        confinement,
        stated.get("mi"),
    )
    mass = {
        key: np.array(_times(key, constant(values[key][peak]), found[key]).value)
        for key in ("cohesion", "friction")
    }
    if strength(0, mass, confinement / 2) > 1.05 * intact[peak]:
        raise InputError(
            "--material: with that mi the rock mass would be stronger than the rock that was tested."
        )
    middle = {"s3": constant(float(np.clip(confinement / 2, *law.limits[:, 0])))}
    cohesion = substitute(law.formulas.get("cohesion", constant(values["cohesion"][peak])), middle)
    left = call("min", cohesion / values["cohesion"][peak], constant(1))
    origin = f"GSI {stated['gsi']:g} and D {stated['disturbance']:g}, to a confinement of {confinement:g} {law.unit}"
    return found, left, f" by the Hoek-Brown relations for {origin} ({working}),"


def reduced(law: Law, settings: Settings, applied: list[str]) -> Law:
    """`applied` are the properties that the export sets, each of which needs its factor."""
    factors, left, origin = settings.material, constant(1), ""
    if factors is None:
        return law.noting(
            "Material", "INTACT: the zones are the tested material. A rock mass may be ten times weaker."
        )
    if uses_gsi(settings):
        found, left, origin = by_gsi(law, settings)
        if law.model is None:
            listed = ", ".join(f"{key} {factor:.4g}" for key, factor in found.items())
            raise InputError(
                f"--material: GSI also reduces stiffness and tension, which this law does not set. "
                f"Its factors are: {listed}. "
                "State those of this law's properties in --material, and reduce the others in your model."
            )
        factors = {key: found.get(key, 1.0) for key in map(_key, applied) if key in _KEYS}
    for key, factor in factors.items():
        if key not in _KEYS:
            raise InputError(f"--material: unknown key {key!r}. {suggest(key, _KEYS)}")
        if not origin and (factor > 1 or (key == "stiffness" and not factor)):
            raise InputError(f"--material: {key}={factor:g} is not a reduction. Give a factor of at most 1.")
    needed = {_key(keyword) for keyword in applied} & set(_KEYS)
    if missing := needed - set(factors):
        raise InputError(
            f"--material: this export sets {min(missing)}, so state its factor too, if only {min(missing)}=1."
        )
    if idle := set(factors) - needed:
        option = "--elastic" if min(idle) == "stiffness" else "--assumed, if the problem declares it"
        raise InputError(
            f"--material: this export does not set {min(idle)}, so it cannot reduce it. Add {option}."
        )

    def numbers(given: Mapping[str, Any]) -> dict[str, Any]:
        return {
            keyword: _times(keyword, constant(value), factors[_key(keyword)]).value
            if _key(keyword) in factors and isinstance(value, int | float)
            else value
            for keyword, value in given.items()
        }

    formulas = {
        keyword: _times(keyword, formula, factors[keyword]) for keyword, formula in law.formulas.items()
    }
    if left.variables and factors["friction"] > 1.001:
        # Else, with its cohesion gone, the broken mass would be stronger than the broken specimen.
        own = law.formulas.get("friction") or constant({**law.assumed, **law.fitted}["friction"])
        formulas["friction"] = (
            call("atan", (1 + (factors["friction"] - 1) * left) * call("tan", own * _DEGREE)) / _DEGREE
        )
        origin += " with the gain in friction lost as cohesion is, and"
    stated = ", ".join(
        f"{'the tangent of ' * is_angle(key)}{key} times {factor:.4g}"
        for key, factor in factors.items()
        if factor != 1
    )
    law = replace(law, formulas=formulas, fitted=numbers(law.fitted), assumed=numbers(law.assumed))
    return law.noting(
        "Material",
        f"A ROCK MASS,{origin} with {stated or 'no reduction'}. This is an ASSUMPTION of the user, and not evidence.",
    )
