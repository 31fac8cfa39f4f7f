"""What is known of the true law: a weighted set of rivals, and an allowance for the truth being none of them.

At a point x the true law is a mixture, over the rivals i, of normal distributions with

    mean = rival_i(x),    variance = |gradient_i(x) · root_i|² + bias² + (drift · size(x) · gap(x))²

`bias` is the pattern that the law leaves in the residuals. The last term is for what no test has seen:
`gap` is the distance to the nearest test, with the domain as a unit cube, and `size` the local size of the
correction.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import scipy

from egsc_core.arrays import Array
from egsc_core.formula import Program
from egsc_core.problem import Domain

_BLOCK = 20_000


@dataclass(frozen=True, eq=False)
class Rival:
    program: Program
    theta: Array
    root: Array  # of the coefficients' covariance, a row per coefficient
    weight: float
    # Of whatever else was fitted with it. The rows of the two roots share their columns.
    others: Array = field(default_factory=lambda: np.empty(0))
    other_root: Array = field(default_factory=lambda: np.empty((0, 0)))


def linearised(rivals: Sequence[Rival], points: Array) -> tuple[Array, list[Array]]:
    """Each rival's values, and its response to a unit of each independent error in its coefficients."""
    pairs = [rival.program.linearise(points, rival.theta) for rival in rivals]
    effects = [rival.root.T @ gradient for rival, (_, gradient) in zip(rivals, pairs, strict=True)]
    means = np.array([values for values, _ in pairs])
    # A rival's pole or gap between the points at which it was screened must not poison the rest.
    return np.where(np.isfinite(means), means, means[0]), effects


@dataclass(frozen=True, eq=False)
class Band:
    domain: Domain
    rivals: Sequence[Rival]  # the first is the law itself
    baseline: Program
    tested: Array
    spacing: float = 0.0  # gaps up to this are interpolation
    least_size: float = 0.0
    bias: float = 0.0
    drift: float = 0.0

    @cached_property
    def weights(self) -> Array:
        weights = np.array([rival.weight for rival in self.rivals])
        return weights / weights.sum()

    @cached_property
    def _tree(self) -> scipy.spatial.KDTree:
        return scipy.spatial.KDTree(self.domain.unit(self.tested).T)

    def gap(self, points: Array) -> Array:
        distances = self._tree.query(self.domain.unit(points).T)[0]
        return np.maximum(distances - self.spacing, 0.0)

    def exposure(self, points: Array) -> Array:
        """size(x) · gap(x)."""
        law = self.rivals[0]
        correction = law.program.values(points, law.theta) - self.baseline.values(points)
        return np.hypot(correction, self.least_size) * self.gap(points)

    def components(self, points: Array) -> tuple[Array, Array]:
        """The means and variances of the mixture: rivals × points."""
        means, effects = linearised(self.rivals, points)
        variances = np.array([(effect**2).sum(axis=0) for effect in effects])
        return means, variances + self.bias**2 + (self.drift * self.exposure(points)) ** 2

    def interval(self, level: float, points: Array, noise: float = 0.0) -> tuple[Array, Array]:
        """The central interval of the mixture, widened if need be to hold the law itself."""
        ends = np.empty((2, points.shape[1]))
        tails = np.array([[(1 - level) / 2], [(1 + level) / 2]])
        for first in range(0, points.shape[1], _BLOCK):
            with np.errstate(all="ignore"):
                means, variances = self.components(points[:, first : first + _BLOCK])
                sd = np.sqrt(variances + noise**2) + 1e-300
                # Bisect in asinh of the distance from the law, so that a wild rival costs no precision.
                law, unit = means[0], sd[0] + 1e-12 * np.abs(means[0])
                low, high = np.full((2, len(law)), -40.0), np.full((2, len(law)), 40.0)
                for _ in range(20):
                    middle = (low + high) / 2
                    shares = scipy.special.ndtr(((law + unit * np.sinh(middle))[:, None] - means) / sd)
                    below = self.weights @ shares < tails
                    low, high = np.where(below, middle, low), np.where(below, high, middle)
                offsets = [np.minimum(low[0], 0.0), np.maximum(high[1], 0.0)]
                ends[:, first : first + _BLOCK] = law + unit * np.sinh(offsets)
        return ends[0], ends[1]
