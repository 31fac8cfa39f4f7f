"""FISH's own functions, as far as the stand-in knows them. Each takes the session first."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import scipy

from egsc_core.materials.loadings import COMPONENTS
from flac_bridge.standin.fish.values import (
    Components,
    FishArray,
    Members,
    Pointer,
    calculate,
    describe,
    number,
    plain,
    text,
)
from flac_bridge.standin.properties import has_property
from flac_bridge.standin.refusal import Refusal

if TYPE_CHECKING:
    from flac_bridge.standin.session import Session

Action = Callable[..., Any]


@dataclass(frozen=True)
class Intrinsic:
    get: Action
    set: Action | None = None
    on_lanes: bool = False
    of_member: bool = False  # its first argument is a zone or a gridpoint

    def checked(self, name: str, count: int) -> Self:
        try:
            inspect.signature(self.get).bind(None, *range(count))
        except TypeError:
            raise Refusal(f"{name} does not take {count} argument(s).") from None
        return self


INTRINSICS: dict[str, Intrinsic] = {}


def _string(value: Any) -> str:
    if not isinstance(value, str):
        raise Refusal(f"a string is needed, but the value is {describe(value)}.")
    return value


def _integer(value: Any) -> int:
    if type(value) is not int:
        raise Refusal(f"an integer is needed, but the value is {describe(value)}.")
    return value


def _name(value: Any) -> str:
    return str(value) if type(value) is int else _string(value)


# Mathematics


def _unary(function: Action) -> Intrinsic:
    return Intrinsic(lambda _, value: calculate(function, value), on_lanes=True)


def _extreme(function: Action) -> Intrinsic:
    return Intrinsic(
        lambda _, a, b, *rest: reduce(lambda x, y: calculate(function, x, y), (b, *rest), a), None, True
    )


def _whole(function: Action) -> Action:
    return lambda value: function(value).astype(np.int64)


def _component(size: int, place: int) -> Intrinsic:
    def get(_: Session, value: Any) -> Any:
        if not isinstance(value, Components) or value.values.shape[-1] != size:
            raise Refusal(
                f"a {'vector' if size == 3 else 'tensor'} is needed, but the value is {describe(value)}."
            )
        return plain(value.values.T[place])

    return Intrinsic(get, on_lanes=True)


def _point(*given: Any) -> Any:
    if len(given) == 1 and isinstance(given[0], Components) and given[0].values.shape == (3,):
        return given[0].values
    if len(given) != 3:
        raise Refusal("a position is a vector, or three numbers.")
    return np.array([number(each) for each in given], dtype=float)


_FUNCTIONS: dict[str, Action] = {
    **{
        name: getattr(np, name)
        for name in ("exp", "sqrt", "abs", "sin", "cos", "tan", "sinh", "cosh", "tanh")
    },
    **{name: getattr(np, f"arc{name[1:]}") for name in ("asin", "acos", "atan")},
    **{
        name: lambda value, name=name: getattr(scipy.special, name)(value)
        for name in ("erf", "erfc", "gamma")
    },
    "ln": np.log,
    "log": np.log10,
    "sgn": lambda value: 1 - 2 * (value < 0),
    "floor": _whole(np.floor),
    "ceiling": _whole(np.ceil),
    "round": _whole(lambda value: np.trunc(value + np.copysign(0.5, value))),
}
INTRINSICS |= {f"math.{name}": _unary(function) for name, function in _FUNCTIONS.items()}
INTRINSICS |= {f"comp.{name}": _component(6, place) for place, name in enumerate(COMPONENTS)}
INTRINSICS |= {f"comp.{name}": _component(3, place) for place, name in enumerate("xyz")}
INTRINSICS |= {
    "math.max": _extreme(np.maximum),
    "math.min": _extreme(np.minimum),
    "math.atan2": Intrinsic(lambda _, y, x: calculate(np.arctan2, y, x), on_lanes=True),
    "math.pi": Intrinsic(lambda _: math.pi, on_lanes=True),
    "math.degrad": Intrinsic(lambda _: math.pi / 180, on_lanes=True),
    "float": _unary(lambda value: value * 1.0),
    "int": _unary(_whole(np.trunc)),
    "string": Intrinsic(lambda session, value: text(value, session.model.precision), on_lanes=True),
    "vector": Intrinsic(lambda _, x, y, z: Components(_point(x, y, z))),
}


# Zones and gridpoints


def _member(kind: str, get: Action, put: Action | None = None) -> Intrinsic:
    """`get` and `put` take the model and the member's index, in place of the session and its pointer."""

    def wrap(action: Action) -> Action:
        def run(session: Session, pointer: Any, *arguments: Any) -> Any:
            if not isinstance(pointer, Pointer) or pointer.kind != kind:
                raise Refusal(f"a pointer to a {kind} is needed, but the value is {describe(pointer)}.")
            return plain(action(session.model, session.model.grid.index(pointer), *arguments))

        inner = inspect.signature(action)
        run.__signature__ = inner  # type: ignore[attr-defined]
        return run

    return Intrinsic(wrap(get), wrap(put) if put else None, on_lanes=True, of_member=True)


def _vector(kind: str, name: str, column: Action, settable: bool = False) -> dict[str, Intrinsic]:
    def axis(place: int) -> Intrinsic:
        def put(model: Any, index: Any, value: Any) -> None:
            column(model)[index, place] = number(value)

        return _member(kind, lambda model, index: column(model)[index, place], put if settable else None)

    whole = _member(kind, lambda model, index: Components(column(model)[index].copy()))
    return {name: whole} | {f"{name}.{letter}": axis(place) for place, letter in enumerate("xyz")}


def _set_property(model: Any, index: Any, name: Any, value: Any) -> None:
    model.set_property(index, _string(name).lower(), value.values if isinstance(value, Components) else value)


def _get_property(model: Any, index: Any, name: Any) -> Any:
    value = model.get_property(index, _string(name).lower())
    return Components(value) if name.lower() == "normal" else value


def _finders(kind: str, prefix: str) -> dict[str, Intrinsic]:
    def pointer(session: Session, index: Any) -> Pointer | None:
        return None if index is None else Pointer(kind, index, session.model.grid.generation)

    def listed(session: Session) -> Members:
        grid = session.model.grid
        return Members(Pointer(kind, np.arange(len(grid.members(kind))), grid.generation))

    return {
        f"{prefix}.list": Intrinsic(listed),
        f"{prefix}.num": Intrinsic(lambda s: len(s.model.grid.members(kind)), on_lanes=True),
        f"{prefix}.near": Intrinsic(lambda s, *at: pointer(s, s.model.grid.nearest(kind, _point(*at)))),
        f"{prefix}.find": Intrinsic(lambda s, number: pointer(s, s.model.grid.find(kind, _integer(number)))),
        f"{prefix}.id": _member(kind, lambda model, index: model.grid.members(kind).ids[index]),
    }


def _in_group(model: Any, index: Any, name: Any, slot: Any = None) -> Any:
    return model.grid.zones.groups.holds(_string(name), slot and _string(slot), len(model.grid.zones))[index]


def _ratio(name: str) -> Intrinsic:
    return Intrinsic(lambda session: session.cycler.balance().ratios[name])


_OF_ZONE: dict[str, Action] = {
    "model": lambda model, index: model.model_names(index),
    "vol": lambda model, index: model.grid.volumes[index],
    "density": lambda model, index: model.get_property(index, "density"),
    "pp": lambda model, index: model.grid.zones.pore_pressure[index],
    "isgroup": _in_group,
    "prop.index": lambda model, index, name: 1 * has_property(model.grid.zones, index, _string(name).lower()),
    "state": lambda model, index, any_point=0: model.state(index, average=not any_point),
    "stress": lambda model, index: Components(model.stress(index)),
    "stress.min": lambda model, index: model.principal_stresses(index).T[0],
    "stress.max": lambda model, index: model.principal_stresses(index).T[2],
    "strain.inc": lambda model, index: Components(model.grid.strain(index)),
}
INTRINSICS |= {f"zone.{name}": _member("zone", get) for name, get in _OF_ZONE.items()}
INTRINSICS |= _finders("zone", "zone") | _finders("gridpoint", "gp")
INTRINSICS |= _vector("zone", "zone.pos", lambda model: model.grid.centroids)
INTRINSICS |= _vector("gridpoint", "gp.pos", lambda model: model.grid.gridpoints.position)
INTRINSICS |= _vector("gridpoint", "gp.disp", lambda model: model.grid.gridpoints.displacement, True)
INTRINSICS |= _vector("gridpoint", "gp.vel", lambda model: model.grid.gridpoints.velocity, True)
INTRINSICS |= {
    "zone.prop": _member("zone", _get_property, _set_property),
    "zone.mech.ratio.avg": _ratio("ratio-average"),
    "zone.mech.ratio.max": _ratio("ratio-maximum"),
    "zone.mech.ratio.local": _ratio("ratio-local"),
    "struct.num": Intrinsic(lambda session: 2 * len(session.model.lining)),
    "global.step": Intrinsic(lambda session: session.model.cycle, on_lanes=True),
}


# Tables, arrays, files and messages


def _table_entry(column: int) -> Intrinsic:
    def get(session: Session, name: Any, place: Any) -> float:
        points = session.model.tables.points(_name(name))
        if not 1 <= _integer(place) <= len(points):
            raise Refusal(f"the table {name!r} has {len(points)} point(s), and no point {place}.")
        return points[place - 1][column]

    return Intrinsic(get)


def _table_value(session: Session, name: Any, x: Any) -> Any:
    if isinstance(name, np.ndarray):
        names, x = name.astype(str), np.broadcast_to(number(x), name.shape)
        values = np.empty(len(names))
        for each in np.unique(names).tolist():
            values[names == each] = _table_value(session, each, x[names == each])
        return values
    return plain(np.interp(number(x), *session.model.tables.sorted(_name(name)).T))


def _open(session: Session, name: Any, mode: Any, kind: Any) -> int:
    if (mode, kind) not in ((1, 1), ("write", "text")):
        raise Refusal("the stand-in opens files only to write text: file.open(name, 1, 1).")
    session.fish.file = session.output_path(_string(name)), []
    return 0


def _write(session: Session, lines: Any, count: Any) -> int:
    if session.fish.file is None or not isinstance(lines, FishArray):
        raise Refusal("file.write needs an open file, and an array of strings.")
    session.fish.file[1].extend(_string(lines.get(place + 1)) for place in range(_integer(count)))
    return 0


def _close(session: Session) -> int:
    if session.fish.file is None:
        raise Refusal("no file is open.")
    (path, lines), session.fish.file = session.fish.file, None
    session.write(path, "".join(f"{line}\n" for line in lines).encode())
    return 0


def _say(session: Session, value: Any) -> int:
    session.say(text(value, session.model.precision))
    return 0


def _fail(_: Session, message: Any) -> None:
    raise Refusal(_string(message))


def _delete_array(_: Session, array: Any) -> int:
    if not isinstance(array, FishArray):
        raise Refusal(f"an array is needed, but the value is {describe(array)}.")
    array.numbers = array.numbers[:0]
    return 0


INTRINSICS |= {
    "table": Intrinsic(
        _table_value, lambda s, name, x, y: s.model.tables.insert(_name(name), number(x), number(y)), True
    ),
    "table.size": Intrinsic(lambda session, name: len(session.model.tables.points(_name(name)))),
    "table.x": _table_entry(0),
    "table.y": _table_entry(1),
    "array.create": Intrinsic(lambda _, size: FishArray(_integer(size))),
    "array.delete": Intrinsic(_delete_array),
    "file.open": Intrinsic(_open),
    "file.write": Intrinsic(_write),
    "file.close": Intrinsic(_close),
    "io.out": Intrinsic(_say),
    "system.error": Intrinsic(lambda _: "", _fail),
}
