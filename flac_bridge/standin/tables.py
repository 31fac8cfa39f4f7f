"""FLAC3D's tables: named lists of points."""

from bisect import bisect_left
from dataclasses import dataclass, field

import numpy as np

from egsc_core.arrays import Array, Indices
from flac_bridge.standin.refusal import Refusal

Points = list[tuple[float, float]]


@dataclass
class Tables:
    contents: dict[str, Points] = field(default_factory=dict)  # by name, in lower case
    names: list[str] = field(default_factory=lambda: [""])  # those that zones refer to, by number
    edited: bool = False  # since the last cycle

    def number(self, name: str) -> int:
        if name not in self.names:
            self.names.append(name)
        return self.names.index(name)

    def points(self, name: str) -> Points:
        if name.lower() not in self.contents:
            raise Refusal(f"there is no table {name!r}.")
        return self.contents[name.lower()]

    def edit(self, name: str) -> Points:
        """Its points, to be changed. A table that is missing is created."""
        self.edited = True
        return self.contents.setdefault(name.lower(), [])

    def insert(self, name: str, x: float, y: float) -> None:
        """In order, in place of a point with the same x."""
        points = self.edit(name)
        place = bisect_left(points, x, key=lambda point: point[0])
        points[place : place + (place < len(points) and points[place][0] == x)] = [(float(x), float(y))]

    def sorted(self, name: str) -> Array:
        points = np.array(self.points(name))
        if not len(points) or (np.diff(points[:, 0]) < 0).any():
            raise Refusal(f"the table {name!r} is empty or out of order, so its values are undefined.")
        return points

    def packed(self, used: Indices) -> tuple[Indices, Array]:
        """These tables end to end, and for each number the first row and one past the last."""
        parts = [
            self.sorted(name) if n and n in used else np.empty((0, 2)) for n, name in enumerate(self.names)
        ]
        return np.cumsum([0, *map(len, parts)], dtype=np.int64), np.vstack(parts)
