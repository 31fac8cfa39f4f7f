"""The objects of FLAC3D's Python: vectors, tensors, zones and gridpoints."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from egsc_core.arrays import Array
from egsc_core.materials.loadings import COMPONENTS
from flac_bridge.standin import properties
from flac_bridge.standin.fish.values import Pointer, plain
from flac_bridge.standin.grid import COLUMNS, ROWS
from flac_bridge.standin.model import Model
from flac_bridge.standin.refusal import Refusal

if TYPE_CHECKING:
    from flac_bridge.standin.session import Session


def numbers(given: Any, *shape: int) -> Array:
    values = np.array(given, dtype=float)
    if values.shape != shape or not np.isfinite(values).all():
        raise Refusal(f"finite numbers of the shape {shape} are needed, but the shape is {values.shape}.")
    return values


class _Components(tuple[float, ...]):
    def __new__(cls, *given: Any) -> Any:
        return super().__new__(cls, map(float, given[0] if len(given) == 1 else given))

    def _with(self, operation: Callable[..., Array], other: Any) -> Any:
        return type(self)(operation(np.array(self), np.array(other)))

    def __add__(self, other: Any) -> Any:
        return self._with(operator.add, other)

    def __sub__(self, other: Any) -> Any:
        return self._with(operator.sub, other)

    def __mul__(self, other: Any) -> Any:
        return self._with(operator.mul, other)

    __rmul__ = __mul__

    def __truediv__(self, other: Any) -> Any:
        return self._with(operator.truediv, other)

    def __neg__(self) -> Any:
        return self * -1


class Vec(_Components):
    def mag(self) -> float:
        return float(np.linalg.norm(self))


class Stens3(_Components):
    """xx, yy, zz, xy, yz, xz."""


for _kind, _names in ((Vec, "xyz"), (Stens3, COMPONENTS)):
    for _place, _name in enumerate(_names):
        setattr(_kind, _name, lambda self, place=_place: self[place])


@dataclass(frozen=True)
class Member:
    _session: Session
    _pointer: Pointer

    @property
    def _model(self) -> Model:
        return self._session.model

    @property
    def _index(self) -> int:
        return self._model.grid.index(self._pointer)

    @property
    def _columns(self) -> Any:
        return self._model.grid.members(self._pointer.kind)

    def id(self) -> int:
        return int(self._columns.ids[self._index])

    def group(self, slot: str = "default") -> str:
        names = self._columns.groups.slots.get(str(slot).lower())
        return str(names[self._index] if names is not None else "") or "None"

    def set_group(self, name: str, slot: str = "default") -> None:
        self._columns.groups.assign(name, str(slot), np.arange(len(self._columns)) == self._index)

    def in_group(self, name: str, slot: str | None = None) -> bool:
        return any(
            self.group(each).lower() == name.lower()
            for each in ([slot] if slot else self._columns.groups.slots)
        )


class Zone(Member):
    def pos(self) -> Vec:
        return Vec(self._model.grid.centroids[self._index])

    def vol(self) -> float:
        return float(self._model.grid.volumes[self._index])

    def density(self) -> float:
        return float(self._columns.density[self._index])

    def gridpoints(self) -> tuple[Gridpoint, ...]:
        generation, corners = self._pointer.generation, self._columns.corners[self._index].tolist()
        return tuple(Gridpoint(self._session, Pointer("gridpoint", index, generation)) for index in corners)

    def model(self) -> str:
        return self._model.model_names(self._index)

    def set_model(self, name: str) -> None:
        properties.assign_model(self._columns, self._index, name)

    def prop(self, name: str) -> Any:
        value = self._model.get_property(self._index, name.lower())
        return Vec(value) if isinstance(value, np.ndarray) else plain(value)

    def set_prop(self, name: str, value: Any) -> None:
        self._model.set_property(
            self._index, name.lower(), numbers(value, 3) if np.ndim(value) else plain(value)
        )

    def has_prop(self, name: str) -> bool:
        return bool(properties.has_property(self._columns, self._index, name.lower()))

    def props(self) -> dict[str, Any]:
        return {name: self.prop(name) for name in properties.READABLE[self.model()]}

    def stress(self) -> Stens3:
        return Stens3(self._model.stress(self._index))

    def set_stress(self, stress: Any) -> None:
        flat = numbers(stress, 3, 3)[ROWS, COLUMNS] if np.ndim(stress) == 2 else numbers(stress, 6)
        self._model.set_stress(self._index, flat)

    def strain(self) -> Stens3:
        return Stens3(self._model.grid.strain(self._index))

    def stress_min(self) -> float:
        return float(self._model.principal_stresses(self._index)[0])

    def stress_max(self) -> float:
        return float(self._model.principal_stresses(self._index)[2])

    def state(self, average: bool) -> int:
        return int(self._model.state(self._index, average))


class Gridpoint(Member):
    def pos(self) -> Vec:
        return Vec(self._columns.position[self._index])

    def disp(self) -> Vec:
        return Vec(self._columns.displacement[self._index])

    def vel(self) -> Vec:
        return Vec(self._columns.velocity[self._index])

    def force_unbal(self) -> Vec:
        return Vec(self._session.cycler.balance().forces[self._index])

    def set_disp(self, value: Any) -> None:
        self._columns.displacement[self._index] = numbers(value, 3)

    def set_vel(self, value: Any) -> None:
        self._columns.velocity[self._index] = numbers(value, 3)

    def fix(self, component: int) -> bool:
        return bool(self._columns.fixed[self._index, _axis(component, first=1)])

    def set_fix(self, component: int, flag: bool) -> None:
        self._columns.fixed[self._index, _axis(component, first=0)] = flag


def _axis(component: int, first: int) -> int:
    if component not in range(first, first + 3):
        raise Refusal(f"the component must be from {first} to {first + 2}, not {component!r}.")
    return component - first
