"""Constraints sampled at points: a quick screen, and the rows of a constrained fit. It proves nothing."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from egsc_core.arrays import Array
from egsc_core.formula import Formula, Program, kernels
from egsc_core.problem.constraints import TOLERANCE, Condition, OnePeak
from egsc_core.problem.domain import Domain

_STENCILS = {0: (1.0,), 1: (-1.0, 1.0), 2: (1.0, -2.0, 1.0)}
_STEPS = {0: 1.0, 1: 1e-4, 2: 1e-2}  # shares of the domain's width
FINITE = "is finite"


@dataclass(frozen=True)
class Violation:
    label: str
    point: Array


class Probe:
    """Each row is one condition at one site: ``margin = on_law @ law + on_baseline @ baseline + offset``.

    The law and the baseline are evaluated at `points`, which begin with the sites themselves.
    """

    def __init__(
        self,
        conditions: Sequence[Condition],
        domain: Domain,
        baseline: Formula,
        sites: Array,
        scale: float,
        step: float | None = None,
    ) -> None:
        self.conditions, self.domain, self.sites, self.scale = conditions, domain, sites, scale
        self.baseline = Program(baseline, domain.names)
        # exp(-1/x) is 0 at x = 0 only by the grace of floating point, which FISH lacks. So every part of a law
        # must be finite, unless the user's own baseline relies on that grace.
        self.every_part = bool(np.isfinite(self.baseline.trace(sites, self.baseline.start)).all())
        points, entries = [sites], [np.empty((4, 0))]
        offsets, origins, owners = [np.empty(0)], [sites[:, :0]], [np.empty(0, dtype=int)]
        self.lines: list[tuple[str, Array]] = []  # variables × lines × points along each
        rows, columns = 0, sites.shape[1]
        for index, condition in enumerate(conditions):
            if isinstance(condition, OnePeak):
                self.lines.append((condition.label, self._lines(condition.along)))
                continue
            spacing = step if step and condition.order else _STEPS[condition.order]
            stencil = self._stencil(condition, spacing)
            count = stencil[0].shape[1]
            for weight, nodes in zip(_STENCILS[condition.order], stencil, strict=True):
                for term in condition.terms:
                    share = np.full(count, term.weight * weight / spacing**condition.order)
                    span = np.arange(count)
                    entries.append(
                        np.array([share, rows + span, columns + span, np.full(count, term.of_baseline)])
                    )
                    points.append(self._moved(nodes, term.at))
                    columns += count
            offsets.append(Program(condition.offset, domain.names).values(stencil[0]))
            origins.append(stencil[0])
            owners.append(np.full(count, index))
            rows += count
        self.points, self.offset = np.ascontiguousarray(np.hstack(points)), np.concatenate(offsets)
        self.origins, self.owners = np.hstack(origins), np.concatenate(owners)
        self.equality = np.array([condition.equality for condition in conditions], dtype=bool)[self.owners]
        weights, row, column, of_baseline = np.hstack(entries)
        self.on_law, self.on_baseline = (
            scipy.sparse.csr_array(
                (weights[kind], (row[kind].astype(int), column[kind].astype(int))), (rows, columns)
            )
            for kind in (of_baseline == 0, of_baseline == 1)
        )

    def _moved(self, points: Array, at: Mapping[str, Formula]) -> Array:
        moved = points.copy()
        for name, formula in at.items():
            moved[self.domain.names.index(name)] = Program(formula, self.domain.names).values(points)
        return moved

    def _stencil(self, condition: Condition, spacing: float) -> list[Array]:
        """The points of a finite difference at each site, turned round where it would leave the domain."""
        sites = self.sites
        if condition.boundary:
            sites = np.unique(self._moved(sites, condition.boundary), axis=1)
            return [sites[:, self.domain.contains(sites)]]
        if not condition.order:
            return [sites]
        step = (
            (np.array(self.domain.names) == condition.along)[:, None] * self.domain.width[:, None] * spacing
        )
        ahead = self.domain.contains(sites + condition.order * step, edge=0.0)
        stencil = [sites + np.where(ahead, i, i - condition.order) * step for i in range(condition.order + 1)]
        inside = np.logical_and.reduce([self.domain.contains(nodes, edge=0.0) for nodes in stencil])
        return [nodes[:, inside] for nodes in stencil]

    def _lines(self, along: str) -> Array:
        """Lines across the domain, through a few of the sites, with their points crowded towards the start."""
        axis = self.domain.names.index(along)
        through = (
            np.unique(np.delete(self.sites, axis, axis=0), axis=1)
            if len(self.sites) > 1
            else self.sites[:0, :1]
        )
        through = through[:, np.unique(np.linspace(0, through.shape[1] - 1, 7).astype(int))]
        steps = self.domain.low[axis] + self.domain.width[axis] * np.linspace(0, 1, 80) ** 2
        return np.insert(np.repeat(through[:, :, None], len(steps), axis=2), axis, steps, axis=0)

    def _trough(self, program: Program, theta: Array) -> Violation | None:
        for label, lines in self.lines:
            points = lines.reshape(len(lines), -1)
            values = program.values(points, theta).reshape(lines.shape[1:])
            before, after = (
                np.maximum.accumulate(values, axis=1),
                np.maximum.accumulate(values[:, ::-1], axis=1)[:, ::-1],
            )
            depth = np.nan_to_num(np.minimum(before, after) - values).ravel()
            if depth[worst := depth.argmax()] > TOLERANCE * self.scale:
                return Violation(label, points[:, worst])
        return None

    def including(self, point: Array) -> Probe:
        sites = np.column_stack([self.sites, point])
        return Probe(self.conditions, self.domain, self.baseline.formula, sites, self.scale)

    def _shared(self, program: Program, theta: Array) -> tuple[Array, Array]:
        """The baseline's coefficients under this law, and which of the law's they are."""
        same = np.array(
            [
                [own.name == other.name for other in program.coefficients]
                for own in self.baseline.coefficients
            ],
            dtype=float,
        ).reshape(len(self.baseline.start), len(theta))
        return np.where(same.any(axis=1), same @ theta, self.baseline.start), same

    def linearise(self, program: Program, theta: Array) -> tuple[Array, Array]:
        """The margins, and their derivatives with one column per coefficient."""
        values, gradient = program.linearise(self.points, theta)
        margins, slopes = self.on_law @ values + self.offset, self.on_law @ gradient.T
        if self.on_baseline.nnz:
            shared, same = self._shared(program, theta)
            values, gradient = self.baseline.linearise(self.points, shared)
            margins, slopes = (
                margins + self.on_baseline @ values,
                slopes + self.on_baseline @ gradient.T @ same,
            )
        return margins, slopes

    def violation(self, program: Program, theta: Array, ceiling: float = np.inf) -> Violation | None:
        """The worst failure at the sites, if any. `ceiling` bounds the law's magnitude."""
        trace = program.trace(self.points, theta)
        count = self.sites.shape[1]
        sizes = np.abs(trace[-1, :count])
        if not sizes[worst := sizes.argmax()] < ceiling:
            label = f"stays below {ceiling:.3g} in size" if np.isfinite(sizes[worst]) else FINITE
            return Violation(label, self.sites[:, worst])
        if self.every_part and not (finite := np.isfinite(trace[:, :count])).all():
            return Violation(FINITE, self.sites[:, finite.all(axis=0).argmin()])
        for row in program.code[program.code[:, 0] == kernels.INVERSE, 1]:
            divisor = trace[row, :count]
            if divisor.min() < 0 < divisor.max():
                return Violation(FINITE, self.sites[:, np.abs(divisor).argmin()])
        if (trough := self._trough(program, theta)) or not len(self.offset):
            return trough
        with np.errstate(all="ignore"):
            margins = self.on_law @ trace[-1] + self.offset
            if self.on_baseline.nnz:
                margins += self.on_baseline @ self.baseline.values(
                    self.points, self._shared(program, theta)[0]
                )
        margins = np.where(self.equality, -np.abs(margins), margins)
        if margins[worst := margins.argmin()] >= -TOLERANCE * self.scale:
            return None
        return Violation(self.conditions[self.owners[worst]].label, self.origins[:, worst])
