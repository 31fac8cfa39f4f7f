"""From the tested material to a rock mass, by the reductions that the user states."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from codegen.law import Law, is_angle
from egsc_core.errors import InputError, suggest
from egsc_core.formula import Formula, constant
from egsc_core.formula.tree import call
from egsc_core.materials.material import SLOTS

_DEGREE = math.pi / 180
_KEYS = (*SLOTS, "stiffness")


def _key(keyword: str) -> str:
    return "stiffness" if keyword in ("young", "bulk", "shear") else keyword


def _times(keyword: str, value: Formula, factor: float) -> Formula:
    """A factor on an angle multiplies its tangent."""
    if is_angle(keyword) and factor != 1:
        return call("atan", factor * call("tan", value * _DEGREE)) / _DEGREE
    return factor * value


def reduced(law: Law, factors: Mapping[str, float] | None, applied: list[str]) -> Law:
    """`applied` are the properties that the export sets, each of which needs its factor."""
    if factors is None:
        return law.noting(
            "Material", "INTACT: the zones are the tested material. A rock mass may be ten times weaker."
        )
    for key, factor in factors.items():
        if key not in _KEYS:
            raise InputError(f"--material: unknown key {key!r}. {suggest(key, _KEYS)}")
        if not 0 <= factor <= 1 or (key == "stiffness" and not factor):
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
            if _key(keyword) in factors
            else value
            for keyword, value in given.items()
        }

    formulas = {
        keyword: _times(keyword, formula, factors[keyword]) for keyword, formula in law.formulas.items()
    }
    stated = ", ".join(
        f"{'the tangent of ' * is_angle(key)}{key} times {factor:g}" for key, factor in factors.items()
    )
    law = replace(law, formulas=formulas, fitted=numbers(law.fitted), assumed=numbers(law.assumed))
    return law.noting(
        "Material", f"A ROCK MASS, with {stated}. This is an ASSUMPTION of the user, and not evidence."
    )
