"""A smooth surface through the data that assumes no formula: a Gaussian process with a linear trend."""

import numpy as np

from egsc_core.arrays import Array

_MAX_ROWS = 300
_LENGTHS = (0.25, 0.5, 1.0, 2.0, 4.0, 8.0)  # in ranges of the data
_RATIOS = np.logspace(-2, 13, 46)  # variance of the surface over that of the noise


def squared_distances(a: Array, b: Array) -> Array:
    total = np.zeros((a.shape[1], b.shape[1]))
    for along_a, along_b in zip(a, b, strict=True):
        total += np.subtract.outer(along_a, along_b) ** 2
    return total


def matern(a: Array, b: Array, length: float) -> Array:
    """The Matérn 5/2 correlation, (1 + r + r²/3) exp(−r) with r = √5 distance / length."""
    r = np.sqrt(squared_distances(a, b)) * (np.sqrt(5) / length)
    return (1 + r + r * r / 3) * np.exp(-r)


class Smoother:
    """Fitted by restricted maximum likelihood. Row i has the deviation ``noise * spread[i]``."""

    def __init__(self, points: Array, values: Array, spread: Array) -> None:
        order = np.lexsort((values, *points))
        if len(order) > _MAX_ROWS:
            order = np.random.default_rng(0).permutation(order)[:_MAX_ROWS]
        points, values, weights = points[:, order], values[order], 1 / spread[order]
        self.origin = points.min(axis=1, keepdims=True)
        self.span = np.ptp(points, axis=1, keepdims=True)
        self.span[self.span == 0] = np.inf
        self.points = points
        trend = self._trend(points) * weights[:, None]
        basis, sizes, _ = np.linalg.svd(trend)
        free = basis[:, int((sizes > 1e-9 * sizes[0]).sum()) :] * weights[:, None]  # blind to the trend
        self.noise = 0.0
        self.length, self.ratio = _LENGTHS[-1], _RATIOS[0]
        best = np.inf
        for length in _LENGTHS if free.shape[1] else ():
            eigenvalues, vectors = np.linalg.eigh(free.T @ self._correlation(points, length) @ free)
            variances = 1 + np.outer(_RATIOS, np.maximum(eigenvalues, 0))
            noise = np.maximum(((vectors.T @ (free.T @ values)) ** 2 / variances).mean(axis=1), 1e-300)
            deviance = len(eigenvalues) * np.log(noise) + np.log(variances).sum(axis=1)
            # Of surfaces that fit alike, take the smoothest: a rough one would pass noise off as signal.
            pick = int(np.argmax(deviance < deviance.min() + 1))
            if deviance[pick] < best + 1:
                best = min(best, deviance[pick])
                self.noise, self.length, self.ratio = float(np.sqrt(noise[pick])), length, _RATIOS[pick]
        self.values = values
        covariance = self.ratio * self._correlation(points, self.length) + np.diag(weights**-2)
        trend = self._trend(points)
        self._system = np.block([[covariance, trend], [trend.T, -1e-12 * np.eye(trend.shape[1])]])

    def _unit(self, points: Array) -> Array:
        return (points - self.origin) / self.span

    def _trend(self, points: Array) -> Array:
        return np.vstack([np.ones(points.shape[1]), self._unit(points)]).T

    def _correlation(self, points: Array, length: float) -> Array:
        return matern(self._unit(self.points), self._unit(points), length)

    def influence(self, points: Array) -> Array:
        """The weights, one row per point, that turn `values` into the surface there."""
        right = np.vstack([self.ratio * self._correlation(points, self.length), self._trend(points).T])
        return np.linalg.solve(self._system, right)[: len(self.values)].T

    def gap(self, points: Array) -> Array:
        """The distance from each point to the nearest row, in ranges of the data."""
        return np.sqrt(squared_distances(self._unit(points), self._unit(self.points)).min(axis=1))
