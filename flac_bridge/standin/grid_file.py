"""Reading a `.f3grid` text file of brick zones."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from egsc_core.arrays import Indices
from egsc_core.files import read_text
from flac_bridge.standin.grid import Grid
from flac_bridge.standin.refusal import Refusal

_GROUP = re.compile(r"""([ZF])GROUP\s+(["'])(.*?)\2(?:\s+SLOT\s+(["']?)(.*?)\4)?""", re.IGNORECASE)
_WIDTHS = {"G": 4, "ZB8": 9, "FQ4": 5}


@dataclass
class _Contents:
    rows: dict[str, list[list[float]]] = field(default_factory=lambda: {kind: [] for kind in _WIDTHS})
    groups: list[tuple[str, str, str | None, list[int]]] = field(default_factory=list)

    def read(self, line: str) -> None:
        if group := _GROUP.fullmatch(line):
            self.groups.append((group[1].upper(), group[3], group[5], []))
            return
        words = line.upper().replace(",", " ").split() or [line]
        if words[0].isdigit() and self.groups:
            self.groups[-1][3].extend(map(_id, words))
            return
        kind = words.pop(0)
        kind += words.pop(0) if kind in ("Z", "F") and words else ""
        if len(words) != _WIDTHS.get(kind):
            raise ValueError("the stand-in reads G, Z B8 and F Q4 lines, and groups")
        numbers = [_id(words[0]), *map(float if kind == "G" else _id, words[1:])]
        if not np.isfinite(numbers).all():
            raise ValueError("a coordinate is not finite")
        self.rows[kind].append(numbers)


def _id(word: str) -> int:
    if not word.isdigit() or not 0 < int(word) < 2**53:
        raise ValueError(f"{word!r} is not a positive id")
    return int(word)


def _places(ids: Indices, wanted: Indices, what: str) -> Indices:
    if not (known := np.isin(wanted, ids)).all():
        raise Refusal(f"{what} {wanted[~known][0]} is used, but not defined.")
    order = np.argsort(ids)
    return order[np.searchsorted(ids, wanted, sorter=order)]


def _keys(faces: Indices) -> np.ndarray:
    """One comparable value for each face, whatever the order of its gridpoints."""
    return np.ascontiguousarray(np.sort(faces, axis=-1), dtype=np.int64).view("V32")[..., 0]


def with_file(grid: Grid, path: Path, given_ids: bool) -> Grid:
    contents = _Contents()
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if (line := line.strip()) and not line.startswith("*"):
            try:
                contents.read(line)
            except ValueError as error:
                raise Refusal(f"{path.name}, line {number}, {line[:60]!r}: {error}.") from None
    points = np.array(contents.rows["G"]).reshape(-1, 4)
    zones, faces = (
        np.array(contents.rows[kind], dtype=np.int64).reshape(-1, _WIDTHS[kind]) for kind in ("ZB8", "FQ4")
    )
    if not len(zones):
        raise Refusal(f"{path.name} has no zones.")
    ids, before = points[:, 0].astype(np.int64), (len(grid.gridpoints), len(grid.zones))
    if len(np.unique(ids)) < len(ids):
        raise Refusal(f"{path.name} defines a gridpoint twice.")
    fresh = grid.gridpoints.next_ids(len(ids)), grid.zones.next_ids(len(zones))
    corners = _places(ids, zones[:, 1:], f"{path.name}: gridpoint")
    grid = grid.with_zones(points[:, 1:], corners, (ids, zones[:, 0]) if given_ids else fresh)
    for kind, name, slot, listed in contents.groups:
        table = zones if kind == "Z" else faces
        places = _places(
            table[:, 0], np.array(listed, dtype=np.int64), f"{path.name}, group {name!r}: the id"
        )
        if kind == "Z":
            grid.zones.groups.assign(
                name, slot or "default", np.isin(np.arange(len(grid.zones)), places + before[1])
            )
        else:
            nodes = _places(ids, faces[places, 1:], f"{path.name}: gridpoint") + before[0]
            grid.zones.face_groups.assign(name, slot or "default", np.isin(_keys(grid.faces), _keys(nodes)))
    return grid
