"""Where a law must hold: a box of variables, narrowed by inequalities."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product

import numpy as np

from egsc_core.arrays import Array, Mask
from egsc_core.errors import InputError
from egsc_core.formula import Formula, Program, variable
from egsc_core.formula.parser import RESERVED, parse_inequalities
from egsc_core.problem.schema import Variable

_EDGE = 1e-9  # how far outside a point may lie, as a share of the domain's size


@dataclass(frozen=True, eq=False)
class Domain:
    names: tuple[str, ...]
    low: Array
    high: Array
    where: Sequence[tuple[str, Formula]] = ()  # as written, and the formula that must not be negative
    half_turns: Mapping[str, float] = field(default_factory=dict)  # angles: 180 or π

    @classmethod
    def declare(cls, variables: Mapping[str, Variable], where: Sequence[str], source: str) -> Domain:
        for name in variables:
            check_name(name, f"{source}, [variables]")
        symbols = {name: variable(name) for name in variables}
        place = f"{source}, [constraints] where"
        low, high = np.array([spec.domain for spec in variables.values()], dtype=float).T
        domain = cls(
            tuple(variables),
            low,
            high,
            [(text, limit) for text in where for limit in parse_inequalities(text, symbols, place)],
            {name: 180.0 if v.angle == "degrees" else np.pi for name, v in variables.items() if v.angle},
        )
        if where and domain.contains(domain.box_points(20_000)).mean() < 0.001:
            raise InputError(f"{place}: {list(where)} leaves almost nothing of the variables' domains.")
        return domain

    @property
    def width(self) -> Array:
        return self.high - self.low

    @property
    def sizes(self) -> Array:
        """Each variable's largest magnitude."""
        return np.maximum(-self.low, self.high)

    @property
    def symbols(self) -> dict[str, Formula]:
        return {name: variable(name) for name in self.names}

    def unit(self, points: Array) -> Array:
        """The points, with the box scaled to the unit cube."""
        return (points - self.low[:, None]) / self.width[:, None]

    def named(self, point: Array) -> dict[str, float]:
        return dict(zip(self.names, point.tolist(), strict=True))

    def describe(self, point: Array) -> str:
        return ", ".join(f"{name} = {value:.6g}" for name, value in self.named(point).items())

    def box_points(self, count: int) -> Array:
        """An evenly spread sequence (Roberts' generalised golden ratio) that needs no seed."""
        ratio = 2.0
        for _ in range(40):
            ratio = (1 + ratio) ** (1 / (len(self.names) + 1))
        steps = ratio ** -np.arange(1.0, len(self.names) + 1)
        return self.low[:, None] + self.width[:, None] * ((0.5 + np.outer(steps, np.arange(count))) % 1)

    def spread(self, count: int) -> Array:
        """`count` points spread evenly over the domain."""
        drawn = count
        while (inside := self.contains(points := self.box_points(drawn))).sum() < count:
            drawn *= 4
        return np.ascontiguousarray(points[:, inside][:, :count])

    def rim(self, count: int) -> Array:
        """The corners, and about `count` points on the faces and on the `where` boundaries."""
        corners = np.array(list(product(*zip(self.low, self.high, strict=True)))).T
        inside = self.spread(count)
        faces = inside.copy()
        for column in range(count):
            axis, side = divmod(column % (2 * len(self.names)), 2)
            faces[axis, column] = (self.low, self.high)[side][axis]
        # A point that `where` excludes is drawn back to the boundary, along its face where possible.
        outer = np.hstack([corners, faces])
        kept = self.contains(outer, edge=0.0)
        if not kept.all():
            anchors = np.hstack([outer[:, kept], inside])
            distances = ((self.unit(outer)[:, :, None] - self.unit(anchors)[:, None, :]) ** 2).sum(axis=0)
            inner = anchors[:, distances.argmin(axis=1)]
            for _ in range(60):
                middle = (inner + outer) / 2
                holds = self.contains(middle, edge=0.0)
                inner, outer = np.where(holds, middle, inner), np.where(holds, outer, middle)
            outer = inner
        return np.unique(outer, axis=1)

    @cached_property
    def _limits(self) -> list[tuple[Program, float]]:
        programs = [Program(limit, self.names) for _, limit in self.where]
        sizes = [np.abs(np.nan_to_num(program.values(self.box_points(64)))) for program in programs]
        return [(program, float(np.median(size))) for program, size in zip(programs, sizes, strict=True)]

    def _tests(self, points: Array, edge: float) -> list[Mask]:
        unit = self.unit(points)
        in_box = (unit >= -edge) & (unit <= 1 + edge)
        return [*in_box, *(program.values(points) >= -edge * size for program, size in self._limits)]

    def contains(self, points: Array, edge: float = _EDGE) -> Mask:
        return np.logical_and.reduce(self._tests(points, edge))

    def require(self, points: Array, place: Callable[[int], str]) -> None:
        """Raise for the first point outside the domain; `place` names it by its index."""
        rules = [
            *(
                f"{n} runs from {a:g} to {b:g}"
                for n, a, b in zip(self.names, self.low, self.high, strict=True)
            ),
            *(text for text, _ in self.where),
        ]
        failed = ~np.array(self._tests(points, _EDGE))
        if failed.any():
            index = int(failed.any(axis=0).argmax())
            raise InputError(
                f"{place(index)}: {self.describe(points[:, index])} is outside the domain, "
                f"where {rules[int(failed[:, index].argmax())]}."
            )


def check_name(name: str, place: str) -> None:
    if not name.isidentifier() or name in RESERVED:
        cause = "is the name of a function or constant" if name in RESERVED else "cannot be used in a formula"
        raise InputError(f"{place}: {name!r} {cause}. Choose a name of letters, digits and underscores.")
