"""A material, by FLAC3D's model names and property keywords."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np

from egsc_core.arrays import Array
from egsc_core.errors import InputError, suggest
from egsc_core.formula import Formula, parse, variable
from egsc_core.materials import stress_update as su
from egsc_core.materials.softening import JOINT_STRENGTH, MAX_FRICTION, STATE_VARIABLES, Law

_MATRIX = ("cohesion", "friction", "dilation", "tension")
_JOINT = tuple(f"joint-{name}" for name in _MATRIX)
_ELASTIC = ("bulk", "shear", "young", "poisson", "density")
_ORIENTATION = ("dip", "dip-direction", "normal", "normal-x", "normal-y", "normal-z")
STRENGTHS = (*_MATRIX, *_JOINT)
SLOTS = {name: slot for slot, name in enumerate(STRENGTHS)} | {"joint-strength": JOINT_STRENGTH}

_MOHR = (*_ELASTIC, *_MATRIX, "flag-brittle")
_UBIQUITOUS = (*_MOHR, *_JOINT, *_ORIENTATION, "joint-strength")
KEYWORDS = {
    "elastic": _ELASTIC,
    "mohr-coulomb": _MOHR,
    "strain-softening": (*_MOHR, *(f"table-{name}" for name in _MATRIX)),
    "ubiquitous-joint": _UBIQUITOUS,
    "softening-ubiquitous": (*_UBIQUITOUS, *(f"table-{name}" for name in STRENGTHS)),
}
# The read-only keywords of the plastic strains: in shear and in tension, of the matrix and then of the joint.
COUNTERS = {
    "strain-softening": ("strain-shear-plastic", "strain-tension-plastic"),
    "softening-ubiquitous": (
        "strain-shear-plastic",
        "strain-tensile-plastic",
        "strain-shear-plastic-joint",
        "strain-tensile-plastic-joint",
    ),
}
SOFTENING_MODELS = tuple(COUNTERS)


def limits_of(keyword: str) -> tuple[float, float]:
    """The values that a scalar property may take."""
    kind = keyword.removeprefix("joint-")
    if kind in ("bulk", "shear", "young"):
        return 1e-300, math.inf
    if kind in ("friction", "dilation"):
        return (0.0 if kind == "friction" else -MAX_FRICTION), MAX_FRICTION
    if kind == "poisson":
        return -0.999, 0.4999
    return (-math.inf if kind in _ORIENTATION else 0.0), math.inf


@dataclass(frozen=True, eq=False)
class Material:
    """Stresses and moduli share one unit, and angles are in degrees.

    A strength property is a number, or a formula in `kappa`, `s3`, `sn` and the specimen's attributes. A
    ``table-...`` property is a list of (plastic strain, value). ``joint-strength`` is a formula for the joint's
    shear strength in `sn`. Dilation and tension default to 0, as in FLAC3D.

    >>> Material("mohr-coulomb", {"young": 2e4, "poisson": 0.25, "cohesion": 5, "friction": 30}).vector()[su.SHEAR]
    np.float64(8000.0)
    """

    model: str
    properties: Mapping[str, Any]
    attributes: Sequence[str] = ()  # of a specimen, that its formulas may use
    heals: bool = False  # whether a law in stress may give back lost strength when a point is confined again
    place: str = "Material"

    def __post_init__(self) -> None:
        if self.model not in KEYWORDS:
            raise InputError(
                f"{self.place}: there is no model {self.model!r}. {suggest(self.model, KEYWORDS)}"
            )
        checked = {keyword: self._checked(keyword, value) for keyword, value in self.properties.items()}
        object.__setattr__(self, "properties", checked)

    def _fail(self, cause: str) -> InputError:
        return InputError(f"{self.place}: {cause}")

    def require(self, keyword: str) -> None:
        if keyword not in KEYWORDS[self.model]:
            owners = [model for model, keywords in KEYWORDS.items() if keyword in keywords]
            advice = (
                f"It belongs to {' and '.join(owners)}." if owners else suggest(keyword, KEYWORDS[self.model])
            )
            raise self._fail(f"the model {self.model!r} has no property {keyword!r}. {advice}")

    def _checked(self, keyword: str, value: Any) -> Any:
        self.require(keyword)
        if keyword in SLOTS and isinstance(value, str | Formula):
            names = {name: variable(name) for name in (*STATE_VARIABLES, *self.attributes)}
            law = parse(value, names, f"{self.place}, {keyword}") if isinstance(value, str) else value
            if "kappa" in law.variables and self.model not in SOFTENING_MODELS:
                raise self._fail(
                    f"{self.model!r} counts no plastic strain. Use {' or '.join(SOFTENING_MODELS)}."
                )
            if "sn" in law.variables and not self.jointed:
                raise self._fail(f"{self.model!r} has no joint, so {keyword} cannot depend on sn.")
            return law
        if keyword == "flag-brittle" and isinstance(value, bool):
            return value
        if keyword == "normal" or keyword.startswith("table-"):
            return self._array(keyword, value)
        low, high = limits_of(keyword)
        if (
            not isinstance(value, Real)
            or isinstance(value, bool)
            or keyword in ("joint-strength", "flag-brittle")
        ):
            wanted = {"joint-strength": "a formula", "flag-brittle": "true or false"}.get(keyword, "a number")
            raise self._fail(f"{keyword} is {value!r}, but it must be {wanted}.")
        if not low <= float(value) <= high or math.isinf(value):
            span = (
                "positive"
                if low == 1e-300
                else f"at least {low:g}"
                if high == math.inf
                else f"from {low:g} to {high:g}"
            )
            raise self._fail(f"{keyword} = {value!r} is impossible: it must be finite and {span}.")
        return float(value)

    def _array(self, keyword: str, value: Any) -> Array:
        try:
            array = np.array(value, dtype=float)
        except (TypeError, ValueError):
            array = np.empty(0)
        if keyword == "normal":
            if array.shape != (3,) or not 0 < np.linalg.norm(array) < math.inf:
                raise self._fail(f"normal is {value!r}, but it must be three numbers, not all zero.")
            return array
        if array.shape[1:] != (2,) or not np.isfinite(array).all() or (np.diff(array[:, 0]) <= 0).any():
            raise self._fail(f"{keyword} must be a list of [plastic strain, value], with the strain rising.")
        for entry in array[:, 1].tolist():
            self._checked(keyword.removeprefix("table-"), entry)
        return array

    def updated(self, properties: Mapping[str, Any], place: str | None = None) -> Self:
        """With these properties too. One way of giving the joint's orientation displaces the others."""
        kept = dict(self.properties)
        for way in (_ORIENTATION[:2], _ORIENTATION[2:3], _ORIENTATION[3:]):
            if set(way) & set(properties):
                kept = {key: value for key, value in kept.items() if key in way or key not in _ORIENTATION}
        return replace(self, properties=kept | dict(properties), place=place or self.place)

    @property
    def jointed(self) -> bool:
        return "ubiquitous" in self.model

    @property
    def laws(self) -> dict[int, Law]:
        laws = {}
        for keyword, value in self.properties.items():
            if keyword.startswith("table-") or isinstance(value, Formula):
                if (slot := SLOTS[keyword.removeprefix("table-")]) in laws:
                    raise self._fail(f"{STRENGTHS[slot]} has both a table and a formula.")
                laws[slot] = value
        return laws

    @property
    def variables(self) -> set[str]:
        """Those that its formulas use."""
        return {name for law in self.laws.values() if isinstance(law, Formula) for name in law.variables}

    def check(self) -> None:
        """Raise unless the properties are complete and consistent."""
        given, laws = self.properties, self.laws
        moduli = sorted(set(given) & set(_ELASTIC[:4]))
        if moduli not in (["bulk", "shear"], ["poisson", "young"]):
            raise self._fail(f"give bulk and shear, or young and poisson; found {moduli or 'none of them'}.")
        needed = [] if self.model == "elastic" else list(_MATRIX[:2])
        if JOINT_STRENGTH not in laws:
            needed += _JOINT[:2] * self.jointed
        elif clash := [key for key in given if key.removeprefix("table-") in _JOINT[:2]]:
            raise self._fail(
                f"joint-strength sets the joint's cohesion and friction, so {clash[0]} cannot be given."
            )
        if missing := [name for name in needed if name not in given and SLOTS[name] not in laws]:
            raise self._fail(f"the model {self.model!r} needs {missing[0]}.")
        if given.get("flag-brittle") and su.TENSION in laws:
            raise self._fail("flag-brittle cannot be combined with a law for tension.")
        for friction in (su.FRICTION, su.JOINT_FRICTION):
            self._check_dilation(STRENGTHS[friction], STRENGTHS[friction + 1], laws)

    @cached_property
    def _numbers(self) -> dict[str, Any]:
        numbers = {key: value for key, value in self.properties.items() if not isinstance(value, Formula)}
        # A tensile strength only falls, so one that has a law starts from above it.
        return numbers | {
            STRENGTHS[slot]: math.inf for slot in (su.TENSION, su.JOINT_TENSION) if slot in self.laws
        }

    def vector(self, changes: Mapping[str, float] | None = None) -> Array:
        """The properties as the stress update holds them, with unchecked `changes`."""
        return _vector(self.model, {**self._numbers, **(changes or {})})

    def _check_dilation(self, friction: str, dilation: str, laws: Mapping[int, Law]) -> None:
        curves = [
            laws.get(SLOTS[name], np.array([[0, self.properties.get(name, 0)]]))
            for name in (friction, dilation)
        ]
        tables = [curve for curve in curves if not isinstance(curve, Formula)]
        if len(tables) == 2 and not (JOINT_STRENGTH in laws and friction == "joint-friction"):
            knots = np.concatenate([table[:, 0] for table in tables])
            phi, psi = (np.interp(knots, *table.T) for table in tables)
            if psi[worst := (psi - phi).argmax()] > phi[worst]:
                raise self._fail(
                    f"{dilation} {psi[worst]:g} exceeds {friction} {phi[worst]:g}, which is impossible."
                )


def pole(dip: float | Array, direction: float | Array) -> Array:
    """A plane's unit normal, in the last axis. The dip direction is clockwise from +y, with z up."""
    dip, direction = np.radians(dip), np.radians(direction)
    return np.array([np.sin(dip) * np.sin(direction), np.sin(dip) * np.cos(direction), np.cos(dip)]).T


def _vector(model: str, numbers: Mapping[str, Any]) -> Array:
    """In the order of the stress update's indices. A joint with no orientation is horizontal."""
    if "young" in numbers:
        young, poisson = numbers["young"], numbers["poisson"]
        moduli = young / (3 - 6 * poisson), young / (2 + 2 * poisson)
    else:
        moduli = numbers["bulk"], numbers["shear"]
    normal: Sequence[float] = numbers.get("normal", [numbers.get(key, 0.0) for key in _ORIENTATION[3:]])
    if not any(normal):
        normal = pole(numbers.get("dip", 0.0), numbers.get("dip-direction", 0.0)).tolist()
    length = math.hypot(*normal)
    flags = numbers.get("flag-brittle", False), model != "elastic", "ubiquitous" in model
    given = [*(numbers.get(name, 0.0) for name in STRENGTHS), *moduli, *(n / length for n in normal), *flags]
    return np.array(given + [0.0] * (su.PROPERTIES - len(given)))
