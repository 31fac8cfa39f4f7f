"""What the selection loop needs of any problem: its declarations, and a forward model."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from egsc_core.arrays import Array, Indices, Mask
from egsc_core.formula import Formula, Program
from egsc_core.problem import schema
from egsc_core.problem.constraints import Condition
from egsc_core.problem.corrections import Correction, Frame
from egsc_core.problem.domain import Domain
from egsc_core.problem.folds import Fold
from egsc_core.problem.noise import Noise
from egsc_core.problem.scatter import Scatter


@dataclass(frozen=True, eq=False)
class Rows:
    """Observations of the law itself, with their standard deviations."""

    points: Array
    values: Array
    sd: Array
    # How the values may shift together, as whatever else is fitted moves by one standard deviation: a row for each way.
    shifts: Array | None = None
    specimens: Indices | None = None  # each row's, in order
    ways: Array | None = None  # in which a specimen's values scatter: see `Scatter`

    def take(self, index: Indices | Mask) -> Rows:
        parts = (getattr(self, each.name) for each in fields(self))
        taken: list[Any] = [
            each if each is None else np.ascontiguousarray(each[..., index]) for each in parts
        ]
        return Rows(*taken)

    @cached_property
    def scatter(self) -> Scatter | None:
        if self.ways is None or self.specimens is None:
            return None
        return Scatter(np.split(self.ways / self.sd, np.flatnonzero(np.diff(self.specimens)) + 1, axis=1))

    @cached_property
    def slack(self) -> Array:
        """B, such that residuals in standard deviations become independent when multiplied by I − BᵀB."""
        if self.shifts is None:
            return np.empty((0, len(self.sd)))
        _, sizes, directions = np.linalg.svd(self.shifts / self.sd, full_matrices=False)
        return (np.sqrt(1 - 1 / np.hypot(1, sizes))[:, None] * directions)[sizes > 0.3]

    def whitened(self, residuals: Array) -> Array:
        return residuals - residuals @ self.slack.T @ self.slack if len(self.slack) else residuals


@dataclass(frozen=True, eq=False)
class Fit:
    program: Program
    theta: Array  # the law's coefficients, then any parameters of the forward model
    misfit: float  # Σ (residual / standard deviation)²
    curvature: Array  # JᵀJ, for J the derivatives of those scaled residuals
    # Those residuals, and J with a row for each entry of `theta`, where specimens scatter.
    residuals: Array | None = None
    slopes: Array | None = None

    @property
    def coefficients(self) -> Array:
        return self.theta[: len(self.program.start)]

    @property
    def law(self) -> Formula:
        return self.program.with_values(self.theta)

    def confounded(self) -> Mask:
        """The entries of `theta` that the observations ignore, or for which others can stand in."""
        norms = np.sqrt(np.diag(self.curvature))
        scale = np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0)
        correlation = np.nan_to_num(self.curvature * np.outer(scale, scale))
        return np.diag(np.linalg.inv(correlation + 1e-9 * np.eye(len(scale)))) > 3e4

    def at(self, points: Array) -> Array:
        return self.program.values(points, self.coefficients)


@dataclass(frozen=True, eq=False)
class Query:
    """A test that could be run."""

    settings: Mapping[str, float]  # what `measure` is given
    points: Array  # where it would observe the law
    sd: Array
    cost: float = 1.0
    shared: float = 0.0  # the deviation of what all its points have in common, as of one specimen


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Problem(ABC):
    """A baseline to correct, where and how it must behave, and the observations to judge it by."""

    source: str
    spec: schema.Common
    target: str  # what the law gives
    response: str  # what is observed
    domain: Domain
    baseline: Formula
    frames: Sequence[Frame]
    candidates: Sequence[Correction]
    conditions: Sequence[Condition]
    scale: float  # the law's largest magnitude in the data
    noise: Noise
    observed: Array
    sd: Array
    groups: Mapping[str, np.ndarray]  # each observation's label in each grouping; "" if it is never withheld
    hashes: Mapping[str, str]
    locked: Path | None = None  # only its name: nothing that selects can reach the data

    # A forward model whose `rows` depend on the fit is searched again as the fit improves, up to `passes` times.
    passes: ClassVar[int] = 1
    capacity: ClassVar[int | None] = (
        None  # how many proposals of a source are worth its fits, if those are costly
    )
    loosest: ClassVar[float] = (
        np.inf
    )  # the default tolerance is at most this share of the law's largest value
    sameness: ClassVar[float] = (
        1e-5  # two laws are one if they differ by less than this share of the correction
    )
    fold_effort: ClassVar[float] = 1.0  # of the searches that leave out a declared group

    def __repr__(self) -> str:
        return "\n".join([*self.described(), f"Noise: {self.noise.value:.3g}, {self.noise.method}"])

    @abstractmethod
    def described(self) -> list[str]:
        """What was read, in lines."""

    @abstractmethod
    def for_selection(self) -> Self:
        """The problem in an order that does not depend on the file's. Raises if it is too small."""

    @abstractmethod
    def take(self, index: Indices) -> Self:
        """The problem with only these observations."""

    @abstractmethod
    def folds(self) -> list[Fold]: ...

    @abstractmethod
    def design_effect(self, fit: Fit) -> float:
        """The factor by which correlation among the fit's residuals widens its variances."""

    def start(self, program: Program) -> tuple[Array, Array]:
        """Starting values of everything that is fitted with this law, and their bounds."""
        return program.start, program.bounds

    @abstractmethod
    def solve(self, program: Program, start: Array, evaluations: int) -> Fit:
        """Least squares from one start."""

    @abstractmethod
    def predict(self, program: Program, theta: Array) -> Array:
        """The forward model: the response at each observation."""

    @abstractmethod
    def linearise(self, program: Program, theta: Array) -> tuple[Array, Array]:
        """The predictions, and their derivatives with one row per entry of `theta`."""

    @abstractmethod
    def predicted_by(self, laws: Mapping[str, Formula], parameters: Mapping[str, float]) -> Array:
        """The response under finished laws, by their targets, and the forward model's parameters, in file order."""

    @abstractmethod
    def latest_response(self) -> Any:
        """What the last test measured, as plain data."""

    @abstractmethod
    def rows(self, fit: Fit) -> Rows:
        """What the observations say of the law itself, if all else is as in `fit`."""

    def rows_to_search(self, fit: Fit) -> Rows:
        """The same, with the shifts that other values of all else would bring."""
        return self.rows(fit)

    @abstractmethod
    def queries(self, fit: Fit) -> list[Query]:
        """The tests that could still be run."""

    @abstractmethod
    def measured(self, query: Query, response: Any) -> Self:
        """The problem with one more test, whose observations come last."""

    @abstractmethod
    def query_at(self, settings: Mapping[str, float]) -> Query:
        """The test that `measure` was once given these settings for."""

    @abstractmethod
    def outcome(self, query: Query, fit: Fit) -> dict[str, float]:
        """What the laboratory would report of a test, by this fit."""

    @property
    def targets(self) -> list[str]:
        """All that may be corrected. `target` is the one at which the problem is now aimed."""
        return [self.target]

    def aimed_at(self, target: str) -> Self:
        return self

    def aimed_as(self, other: Self) -> Self:
        """These observations, with the other's target and its laws for the rest."""
        return self

    def with_laws(self, laws: Mapping[str, Formula]) -> Self:
        return self

    def keeping(self, fit: Fit) -> Self:
        """With this as the target's law, for when the problem is aimed at another."""
        return self

    def other_laws(self, fit: Fit) -> list[tuple[str, Formula, Sequence[Condition], float]]:
        """Each other target's name, law, conditions and scale, as fitted with this one."""
        return []

    def other_names(self) -> list[str]:
        """Of what is fitted besides the law's own coefficients."""
        return []

    def responses(self) -> Array:
        """What was measured of that which `predicted_by` gives. NaN where nothing was."""
        return self.observed

    def errors(self, fit: Fit) -> Array:
        """In the response's unit, weighted so that each counts as a typical measurement's."""
        return self.residuals(fit) * self.noise.value

    def rmse(self, fit: Fit) -> float:
        return float(np.sqrt(np.mean(self.errors(fit) ** 2)))

    @property
    def controlled(self) -> bool:
        """Whether the noise is known and the observations are independent, as real specimens seldom are."""
        return self.noise.declared and not self.groups

    def redundancy(self, fit: Fit) -> float:
        """How many neighbouring observations say no more than one, to judge by this fit's residuals."""
        return 1.0

    def scatter(self, fit: Fit) -> Scatter | None:
        """How the observations of one specimen move together, if there are specimens."""
        return None

    def tested(self, fit: Fit) -> Array:
        """The points at which the law counts as tested."""
        return self.rows(fit).points

    def starting_from(self, fit: Fit) -> Self:
        """The problem, with the forward model's own parameters starting where this fit left them."""
        return self

    def abridged(self) -> Self:
        """Enough of the observations to search on, where all would be too costly. The fits that are judged use all."""
        return self

    def check_baseline(self, fit: Fit) -> None:  # noqa: B027
        """Raise if the fitted baseline shows that the observations say nothing of the law."""

    def objection(self, fit: Fit, baseline: Fit) -> str:
        """Why the forward model cannot admit this fit, if it cannot. It must be quick."""
        return ""

    def further_conditions(self, fit: Fit) -> list[Condition]:
        """Constraints that depend on the forward model's fitted parameters."""
        return []

    def further_checks(self, fit: Fit) -> dict[str, bool]:
        """What the law must do in the forward model, and whether it does."""
        return {}

    def further_doubts(self, fit: Fit) -> list[str]:
        """Reasons of the forward model's own not to accept this law."""
        return []

    def validation(self) -> Mask | None:
        """The observations set aside by a fixed split, if there is one."""
        return None

    def uses(self) -> Array:
        """Points that stand for wherever the law may be used."""
        return self.domain.spread(256)

    def check_measurable(self) -> None:  # noqa: B027
        """Raise if the queries cannot be handed to `measure`."""

    def residuals(self, fit: Fit) -> Array:
        """Observed less predicted, in standard deviations."""
        return (self.observed - self.predict(fit.program, fit.theta)) / self.sd

    def without(self, index: Indices) -> Self:
        return self.take(np.setdiff1d(np.arange(len(self.observed)), index))
