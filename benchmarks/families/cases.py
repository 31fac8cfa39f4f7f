"""A law with a known truth, and the synthetic data drawn from it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from egsc_core import Problem, table_problem
from egsc_core.arrays import Array
from egsc_core.formula import evaluate, parse, variable

Range = tuple[float, float, float, float]  # domain low, observed low, observed high, domain high


@dataclass(frozen=True)
class Law:
    name: str
    baseline: str
    truth: str | Callable[..., Array]
    ranges: Mapping[str, Range]
    constraints: Mapping[str, Any] = field(default_factory=dict)
    noise: float | None = None  # if None, `share` of the baseline's RMSE over the domain
    share: float = 0.015
    index: int = 0  # offsets the seed

    def values(self, which: str | Callable[..., Array], points: Array) -> Array:
        named = dict(zip(self.ranges, points, strict=True))
        if isinstance(which, str):
            return evaluate(parse(which, {name: variable(name) for name in named}), named)
        return which(**named)

    @property
    def edges(self) -> Array:
        return np.array(list(self.ranges.values()), dtype=float).T

    def draw(self, rng: np.random.Generator, count: int, observed: bool = False) -> Array:
        low, high = self.edges[[1, 2] if observed else [0, 3]]
        return np.array([rng.uniform(a, b, count) for a, b in zip(low, high, strict=True)])

    def shell(self, rng: np.random.Generator, count: int) -> Array:
        """Points of the domain outside the observed box."""
        kept = np.empty((len(self.ranges), 0))
        while kept.shape[1] < count:
            batch = self.draw(rng, count)
            outside = ((batch < self.edges[1, :, None]) | (batch > self.edges[2, :, None])).any(axis=0)
            kept = np.hstack([kept, batch[:, outside]])
        return kept[:, :count]

    def residual(self, points: Array) -> Array:
        return self.values(self.truth, points) - self.values(self.baseline, points)

    @property
    def sigma(self) -> float:
        if self.noise is not None:
            return self.noise
        size = np.sqrt(np.mean(self.residual(self.draw(np.random.default_rng(0), 2000)) ** 2))
        return float(f"{self.share * size:.2g}")


class Case:
    """The paper's sampling, draw for draw. The pool, drawn last, is our own rule."""

    def __init__(self, law: Law, seed: int, whole_domain: bool = False) -> None:
        self.law, self.seed, self.sigma = law, seed, law.sigma
        rng = np.random.default_rng(seed + 1009 * law.index)
        self.visible = law.draw(rng, 112, observed=not whole_domain)
        self.validation = np.isin(np.arange(112), rng.permutation(112)[78:])
        self.locked = law.shell(rng, 180)
        law.draw(rng, 180, observed=True)  # the authors' audit points
        self.observed = law.values(law.truth, self.visible) + rng.normal(0, self.sigma, 112)
        self.pool = law.shell(rng, 256)
        self.pool_responses = law.values(law.truth, self.pool) + rng.normal(0, self.sigma, 256)
        self.truth = law.values(law.truth, self.locked)
        self.baseline_error = float(np.sqrt(np.mean(law.residual(self.locked) ** 2)))

    def named(self, points: Array) -> dict[str, Array]:
        return dict(zip(self.law.ranges, points, strict=True))

    def problem(self, split: bool = False, **sections: Any) -> Problem:
        roles = np.where(self.validation, "validation", "calibration")
        return table_problem(
            pd.DataFrame({**self.named(self.visible), "response": self.observed, "role": roles}),
            response="response",
            noise=self.sigma,
            split={"column": "role"} if split else None,
            variables={name: (ends[0], ends[3]) for name, ends in self.law.ranges.items()},
            baseline=self.law.baseline,
            constraints=dict(self.law.constraints),
            pool=pd.DataFrame(self.named(self.pool)),
            **sections,
        )

    def measure(self, settings: dict[str, float]) -> float:
        point = np.array([[settings[name]] for name in self.law.ranges])
        return float(self.pool_responses[np.flatnonzero((self.pool == point).all(axis=0))[0]])

    def score(self, predicted: Array) -> dict[str, Any]:
        """Error is the locked RMSE over the baseline's. Adequate is within max(3σ, 3% of the truth's spread)."""
        rmse = float(np.sqrt(np.mean((predicted - self.truth) ** 2)))
        return {
            "law": self.law.name,
            "seed": self.seed,
            "error": rmse / self.baseline_error if self.baseline_error else np.nan,
            "adequate": bool(rmse <= max(3 * self.sigma, 0.03 * self.truth.std())),
        }
