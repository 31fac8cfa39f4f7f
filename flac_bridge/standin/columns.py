"""What is stored for each gridpoint, zone and lining face: arrays with a row for each."""

from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np

from egsc_core.arrays import Array, Indices, Mask
from egsc_core.materials import stress_update as su


@dataclass
class Groups:
    """In each slot a member has one group, or the empty name. Names and slots ignore the case of letters."""

    slots: dict[str, Any] = field(default_factory=dict)

    def assign(self, name: str, slot: str | None, members: Mask) -> None:
        if slot is None:
            slot, _, name = name.rpartition("=")
        key = (slot or "default").lower()
        self.slots[key] = np.where(members, name, self.slots.get(key, ""))

    def holds(self, name: str, slot: str | None, shape: Any) -> Mask:
        """In any slot, unless one is named."""
        if slot is None:
            slot, _, name = name.rpartition("=")
        found = np.zeros(shape, dtype=bool)
        for key, names in self.slots.items():
            if name and slot.lower() in ("", key):
                found |= np.strings.lower(names) == name.lower()
        return found


def _column(*shape: int, dtype: type = float) -> Any:
    return field(default_factory=lambda: np.zeros((0, *shape), dtype=dtype))


@dataclass
class Columns:
    ids: Indices = _column(dtype=np.int64)
    groups: Groups = field(default_factory=Groups)

    def __len__(self) -> int:
        return len(self.ids)

    def arrays(self) -> dict[str, Any]:
        """A group's slot is named FIELD/SLOT."""
        found: dict[str, Any] = {}
        for each in fields(self):
            value = getattr(self, each.name)
            if isinstance(value, Groups):
                found |= {f"{each.name}/{slot}": names for slot, names in value.slots.items()}
            else:
                found[each.name] = value
        return found

    @classmethod
    def of(cls, arrays: dict[str, Any]) -> Self:
        columns = cls()
        for key, values in arrays.items():
            name, _, slot = key.partition("/")
            if slot:
                getattr(columns, name).slots[slot] = values
            else:
                setattr(columns, name, values)
        return columns

    def kept(self, rows: Mask) -> Self:
        return self.of({key: values[rows] for key, values in self.arrays().items()})

    def extended(self, ids: Indices, **given: Any) -> Self:
        """With new rows, which are zero unless given."""
        given["ids"] = ids
        return self.of(
            {
                key: np.concatenate(
                    [old, given.get(key, np.zeros((len(ids), *old.shape[1:]), dtype=old.dtype))]
                )
                for key, old in self.arrays().items()
            }
        )

    def next_ids(self, count: int) -> Indices:
        return self.ids.max(initial=0) + 1 + np.arange(count)


@dataclass
class Gridpoints(Columns):
    position: Array = _column(3)
    displacement: Array = _column(3)
    velocity: Array = _column(3)
    fixed: Mask = _column(3, dtype=bool)


@dataclass
class Zones(Columns):
    corners: Indices = _column(8, dtype=np.int64)  # as xyz: 000, 100, 010, 001, 110, 011, 101, 111
    model: Indices = _column(dtype=np.int64)  # a place in MODELS
    properties: Array = _column(su.PROPERTIES)
    density: Array = _column()
    length: Array = _column()  # FLAC3D 9.7's length-calibration, which is kept but cannot be cycled
    normal: Array = _column(3)  # as given: `properties` holds it with a length of 1
    dip: Array = _column(2)  # and its direction
    tables: Indices = _column(8, dtype=np.int64)  # for each strength, a table's number, or 0
    stale: Mask = _column(8, dtype=bool)  # the strengths that were set since the last cycle
    kappa: Array = _column(4)
    pore_pressure: Array = _column()
    # For each stress point. There is one until the zone is first cycled.
    stress: Array = _column(1, 6)  # effective
    state: Indices = _column(1, dtype=np.int64)
    shares: Array = _column(1)  # of the zone's volume
    # For each side.
    traction: Array = _column(6, 7)  # six components of applied stress, and a normal stress
    face_groups: Groups = field(default_factory=Groups)
    relaxation: Indices = _column(dtype=np.int64)  # the number of the condition that is removing it, or 0


@dataclass
class Lining(Columns):
    """A row for each face, which FLAC3D covers with two shell elements. `ids` are not unique: they are sets."""

    corners: Indices = _column(4, dtype=np.int64)
    held: Mask = _column(4, 6, dtype=bool)  # at each corner: three velocities, and three rotations
    section: Array = _column(4)  # Young's modulus, Poisson's ratio, thickness and density
    forces: Array = _column(3)  # the thrust, tension positive, and the moment at each end
    spin: Array = _column(2)  # of each end
