"""The part of FLAC3D's `itasca` module that the stand-in offers. Arrays are copies."""

from __future__ import annotations

from collections.abc import Callable
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from flac_bridge.standin.cycling import EVENTS
from flac_bridge.standin.fish.values import Components, Pointer, kind_of, plain
from flac_bridge.standin.grid import COLUMNS, MATRIX, ROWS, Grid
from flac_bridge.standin.itasca_objects import Gridpoint, Member, Stens3, Vec, Zone, numbers
from flac_bridge.standin.model import NORMAL, Callback
from flac_bridge.standin.properties import has_property
from flac_bridge.standin.refusal import Refusal

if TYPE_CHECKING:
    from flac_bridge.standin.session import Session

Calls = dict[str, Any]


def modules(session: Session) -> dict[str, ModuleType]:
    contents = {
        "itasca": _top(session),
        "itasca.fish": _fish(session),
        "itasca.zone": _members(session, "zone") | _zone(session),
        "itasca.gridpoint": _members(session, "gridpoint") | {"Gridpoint": Gridpoint},
        "itasca.zonearray": _arrays(session, "zone") | _zonearray(session),
        "itasca.gridpointarray": _arrays(session, "gridpoint") | _gridpointarray(session),
        "vec": {"vec": Vec, "vec3": Vec, "stens3": Stens3},
    }
    made = {name: ModuleType(name) for name in contents}
    for name, calls in contents.items():
        vars(made[name]).update(calls)
        if "." in name:
            setattr(made["itasca"], name.partition(".")[2], made[name])
    return made


def _top(session: Session) -> Calls:
    def set_callback(name: str, point: float | str) -> None:
        if isinstance(point, str) and point not in EVENTS:
            raise Refusal(f"the stand-in has no event {point!r}. Known: {', '.join(EVENTS)}.")
        session.python.callbacks.append(Callback(name, point))

    def remove_callback(name: str, point: float | str) -> None:
        if Callback(name, point) in session.python.callbacks:
            session.python.callbacks.remove(Callback(name, point))

    return {
        "command": session.command,
        "cycle": lambda: session.model.cycle,
        "timestep": lambda: session.model.timestep if session.model.dynamic else 1.0,
        "dim": lambda: 3,
        "gravity": lambda: Vec(session.model.gravity),
        "set_callback": set_callback,
        "remove_callback": remove_callback,
    }


def _object(session: Session, pointer: Pointer) -> Member:
    return (Zone if pointer.kind == "zone" else Gridpoint)(session, pointer)


def _fish(session: Session) -> Calls:
    def inward(value: Any) -> Any:
        if isinstance(value, Member):
            return value._pointer
        if np.shape(value) in ((3,), (6,)):
            return Components(np.array(value, dtype=float))
        if np.ndim(value) or (kind_of(plain(value)) == "?" and value is not None):
            raise Refusal(f"FISH cannot hold a {type(value).__name__}.")
        return plain(value)

    def outward(value: Any) -> Any:
        if isinstance(value, Components):
            return (Vec if len(value.values) == 3 else Stens3)(value.values)
        return _object(session, value) if isinstance(value, Pointer) else value

    def get(name: str) -> Any:
        if name.lower() not in session.fish.globals:
            raise Refusal(f"there is no FISH symbol {name!r}.")
        return outward(session.fish.globals[name.lower()])

    def put(name: str, value: Any) -> None:
        session.fish.check_name(name.lower())
        session.fish.globals[name.lower()] = inward(value)

    return {
        "get": get,
        "set": put,
        "has": lambda name: name.lower() in session.fish.globals,
        "is_function": lambda name: name.lower() in session.fish.functions,
        "call_function": lambda name, arguments=(): outward(session.fish.call(name, *map(inward, arguments))),
    }


def _at(session: Session, kind: str, index: int | None) -> Member | None:
    return None if index is None else _object(session, Pointer(kind, index, session.model.grid.generation))


def _members(session: Session, kind: str) -> Calls:
    def count() -> int:
        return len(session.model.grid.members(kind))

    def find(number: int) -> Member:
        if (member := _at(session, kind, session.model.grid.find(kind, number))) is None:
            raise Refusal(f"there is no {kind} {number}.")
        return member

    return {
        "count": count,
        "maxid": lambda: int(session.model.grid.members(kind).ids.max(initial=0)),
        "list": lambda: (_at(session, kind, index) for index in range(count())),
        "find": find,
        "near": lambda point: _at(session, kind, session.model.grid.nearest(kind, numbers(point, 3))),
    }


def _zone(session: Session) -> Calls:
    ratios = {
        "mech_ratio": "ratio-average",
        "mech_ratio_avg": "ratio-average",
        "mech_ratio_local": "ratio-local",
        "mech_ratio_max": "ratio-maximum",
        "mech_convergence": "convergence",
        "unbal": "unbalanced-maximum",
    }
    return {
        "Zone": Zone,
        "containing": lambda point: _at(session, "zone", session.model.grid.containing(numbers(point, 3))),
        **{name: lambda key=key: session.cycler.balance().ratios[key] for name, key in ratios.items()},
    }


def _arrays(session: Session, kind: str) -> Calls:
    def in_group(name: str, slot: str | int = "default") -> Any:
        members = session.model.grid.members(kind)
        return members.groups.holds(name, "default" if slot == 1 else str(slot), len(members))

    def set_group(mask: Any, name: str, slot: str = "default") -> None:
        members = session.model.grid.members(kind)
        members.groups.assign(name, str(slot), numbers(mask, len(members)) != 0)

    return {
        "ids": lambda: session.model.grid.members(kind).ids.copy(),
        "in_group": in_group,
        "set_group": set_group,
    }


def _zonearray(session: Session) -> Calls:
    def grid() -> Grid:
        return session.model.grid

    def every() -> Any:
        return np.arange(len(grid().zones))

    def having(name: str) -> Any:
        return np.flatnonzero(has_property(grid().zones, every(), name.lower()))

    def prop_scalar(name: str, fill_value: float = 0.0) -> Any:
        values = np.full(len(every()), float(fill_value))
        if len(index := having(name)):
            values[index] = session.model.get_property(index, name.lower())
        return values

    def set_prop_scalar(name: str, values: Any) -> None:
        index = having(name) if len(having(name)) else every()
        session.model.set_property(index, name.lower(), numbers(values, len(every()))[index])

    def overlay_stresses() -> Any:
        zones = grid().zones
        total = zones.stress - zones.pore_pressure[:, None, None] * NORMAL
        return np.tile(total, (1, 10 // total.shape[1], 1)).reshape(-1, 2, 5, 6)

    return {
        "volume": lambda: grid().volumes.copy(),
        "density": lambda: grid().zones.density.copy(),
        "pp": lambda: grid().zones.pore_pressure.copy(),
        "live_mechanical": lambda: session.model.live,
        "state": lambda average: session.model.state(every(), average),
        "pos": lambda: grid().centroids.copy(),
        "stress": lambda: session.model.stress(every())[:, MATRIX],
        "stress_flat": lambda: session.model.stress(every()),
        "strain": lambda: grid().strain(every())[:, MATRIX],
        "strain_flat": lambda: grid().strain(every()),
        "set_stress": lambda a: session.model.set_stress(
            every(), numbers(a, len(every()), 3, 3)[:, ROWS, COLUMNS]
        ),
        "set_stress_flat": lambda a: session.model.set_stress(every(), numbers(a, len(every()), 6)),
        "overlay_stresses": overlay_stresses,
        "gridpoints": lambda: grid().zones.corners.copy(),
        "neighbors": lambda: grid().neighbours.copy(),
        "prop_scalar": prop_scalar,
        "set_prop_scalar": set_prop_scalar,
    }


def _gridpointarray(session: Session) -> Calls:
    def column(name: str) -> Any:
        return getattr(session.model.grid.gridpoints, name)

    def setter(name: str) -> Callable[[Any], None]:
        def put(values: Any) -> None:
            column(name)[:] = numbers(values, *column(name).shape)

        return put

    def set_pos(values: Any) -> None:
        old = session.model.grid
        if session.cycler.running:
            raise Refusal("the stand-in moves no gridpoint while it is cycling.")
        moved = old.gridpoints.of(
            old.gridpoints.arrays() | {"position": numbers(values, len(old.gridpoints), 3)}
        )
        session.model.grid = Grid(moved, old.zones, old.generation).validated()

    return {
        "pos": lambda: column("position").copy(),
        "disp": lambda: column("displacement").copy(),
        "vel": lambda: column("velocity").copy(),
        "fixity": lambda: column("fixed").astype(int),
        "force_unbal": lambda: session.cycler.balance().forces.copy(),
        "set_pos": set_pos,
        "set_disp": setter("displacement"),
        "set_vel": setter("velocity"),
        "set_fixity": setter("fixed"),
    }
