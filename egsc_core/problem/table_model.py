"""The forward model of a table: the law, evaluated on each row."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np

from egsc_core.arrays import Array, Indices, Mask
from egsc_core.errors import InputError
from egsc_core.formula import Formula, Program, kernels
from egsc_core.problem import schema
from egsc_core.problem.base import Fit, Problem, Query, Rows
from egsc_core.problem.folds import Fold, extrapolation_folds, group_folds
from egsc_core.problem.smoothing import squared_distances

MIN_ROWS, MIN_GROUPS = 10, 3
BASELINE = "baseline"  # the variable that holds a column of predictions


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class TableProblem(Problem):
    spec: schema.TableSpec
    points: Array
    set_aside: Mask
    acquired: Mask
    pool: Array | None  # None: points spread over the domain
    costs: Mapping[tuple[float, ...], float]  # of the pool's tests, where they are given
    slips: Mapping[int, str]  # gross outliers, by their rows in the file, which a selection leaves out

    def for_selection(self) -> Self:
        rows, place = len(self.observed), f"{self.source}, [data]"
        if rows < MIN_ROWS:
            raise InputError(
                f"{place}: {rows} rows are too few to select on. At least {MIN_ROWS} are needed."
            )
        counts = {column: len(set(labels)) for column, labels in self.groups.items()}
        if counts and (max(counts.values()) < MIN_GROUPS or min(counts.values()) < 2):
            column = min(counts, key=counts.__getitem__)
            raise InputError(
                f"{place} group: {column!r} makes {counts[column]} group(s), too few to withhold in turn. "
                f"At least {MIN_GROUPS} groups are needed."
            )
        if (settings := np.unique(self.points, axis=1).shape[1]) < MIN_GROUPS:
            raise InputError(
                f"{place}: the rows hold {settings} distinct setting(s) of the variables, too few to show a "
                f"trend. At least {MIN_GROUPS} are needed."
            )
        order = np.lexsort((self.sd, self.observed, *self.points[::-1]))
        return self.take(order[~np.isin(order, list(self.slips))])

    def further_doubts(self, fit: Fit) -> list[str]:
        listed = "; ".join(list(self.slips.values())[:5])
        return [
            f"Left out, as far from all its neighbours: {listed}. Mend or remove it. If it is real, the law is wrong."
        ] * bool(listed)

    def take(self, index: Indices) -> Self:
        return replace(
            self,
            points=np.ascontiguousarray(self.points[:, index]),
            observed=self.observed[index],
            sd=self.sd[index],
            groups={column: labels[index] for column, labels in self.groups.items()},
            set_aside=self.set_aside[index],
            acquired=self.acquired[index],
        )

    def validation(self) -> Mask | None:
        return self.set_aside if self.set_aside.any() else None

    def folds(self) -> list[Fold]:
        if self.set_aside.any():
            return [Fold({"validation rows": np.flatnonzero(self.set_aside)})]
        if self.groups:
            return [fold for column, labels in self.groups.items() for fold in group_folds(column, labels)]
        return extrapolation_folds(self.points, np.flatnonzero(~self.acquired))

    def design_effect(self, fit: Fit) -> float:
        """Kish's 1 + (m − 1) ρ, for groups of size m whose residuals correlate by ρ."""
        residuals, effect = self.residuals(fit)[~self.acquired], 1.0
        for labels in self.groups.values():
            sums = np.bincount(np.unique(labels[~self.acquired], return_inverse=True)[1], residuals)
            effect = max(effect, float(sums @ sums) / max(float(residuals @ residuals), 1e-300))
        return effect

    def described(self) -> list[str]:
        columns = zip([*self.domain.names, self.response], [*self.points, self.observed], strict=True)
        return [
            f"{len(self.observed)} rows",
            *(f"{name}: from {values.min():.4g} to {values.max():.4g}" for name, values in columns),
            *(f"{len(set(labels))} groups by {name}" for name, labels in self.groups.items()),
        ]

    def solve(self, program: Program, start: Array, evaluations: int) -> Fit:
        theta = start.copy()
        misfit, curvature = kernels.least_squares(
            program.code,
            program.constants,
            theta,
            program.bounds,
            self.points,
            self.observed,
            1 / self.sd,
            np.empty((0, len(self.sd))),
            evaluations,
            1e-9,
            np.inf,
        )
        return Fit(program, theta, misfit, curvature)

    def predict(self, program: Program, theta: Array) -> Array:
        return program.values(self.points, theta)

    def linearise(self, program: Program, theta: Array) -> tuple[Array, Array]:
        return program.linearise(self.points, theta)

    def predicted_by(self, laws: Mapping[str, Formula], parameters: Mapping[str, float]) -> Array:
        return Program(next(iter(laws.values())), self.domain.names).values(self.points)

    def latest_response(self) -> float:
        return float(self.observed[-1])

    def rows(self, fit: Fit) -> Rows:
        return Rows(self.points, self.observed, self.sd)

    def uses(self) -> Array:
        return self._with_baseline(super().uses())

    def _with_baseline(self, points: Array) -> Array:
        """A column of predictions is known only at the rows: elsewhere take that of the nearest row."""
        if self.spec.baseline.column is None:
            return points
        known = self.points[:, :: 1 + len(self.observed) // 2000]
        distances = squared_distances(self.domain.unit(points)[:-1], self.domain.unit(known)[:-1])
        return np.vstack([points[:-1], known[-1, distances.argmin(axis=1)]])

    def check_measurable(self) -> None:
        if self.spec.baseline.column is not None and self.pool is None:
            raise InputError(
                f"{self.source}, [acquisition] pool: to measure with a baseline that is a column, give a "
                f"pool of possible tests that has the column {self.spec.baseline.column!r}."
            )

    def queries(self, fit: Fit) -> list[Query]:
        pool = self.pool
        if pool is None:
            # Settings that a laboratory could be asked for: three digits of the domain's width.
            grain = 10.0 ** np.floor(np.log10(self.domain.width) - 2)[:, None]
            pool = np.round(np.hstack([self.domain.rim(32), self.domain.spread(224)]) / grain) * grain
            pool = np.vectorize(lambda value: float(f"{value:.12g}"))(pool)
            pool = np.clip(pool, self.domain.low[:, None], self.domain.high[:, None])
            pool = self._with_baseline(pool[:, self.domain.contains(pool, edge=0.0)])
        done = {tuple(point) for point in self.points[:, self.acquired].T}
        sd = np.array([self.noise.value])
        # A borrowed value of the baseline is no setting of a test.
        names = self.domain.names if self.pool is not None else tuple(self.spec.variables)
        return [
            Query(
                dict(zip(names, point, strict=False)),
                np.array(point)[:, None],
                sd,
                self.costs.get(point, 1.0),
            )
            for point in dict.fromkeys(map(tuple, pool.T.tolist()))
            if point not in done
        ]

    def query_at(self, settings: Mapping[str, float]) -> Query:
        if set(settings) != set(self.domain.names):
            raise InputError(
                f"{self.source}: an earlier measurement was at {dict(settings)}, which are not its variables."
            )
        return Query(
            settings, np.array([[settings[name]] for name in self.domain.names]), np.array([self.noise.value])
        )

    def outcome(self, query: Query, fit: Fit) -> dict[str, float]:
        return {self.response: float(fit.at(query.points)[0])}

    def measured(self, query: Query, response: Any) -> Self:
        value = response.item() if isinstance(response, np.ndarray) and response.size == 1 else response
        if not isinstance(value, Real) or not math.isfinite(value):
            raise InputError(f"measure returned {response!r}, which is not a finite number.")
        return replace(
            self,
            points=np.hstack([self.points, query.points]),
            observed=np.append(self.observed, float(value)),
            sd=np.append(self.sd, query.sd),
            groups={column: np.append(labels, "") for column, labels in self.groups.items()},
            set_aside=np.append(self.set_aside, False),
            acquired=np.append(self.acquired, True),
        )
