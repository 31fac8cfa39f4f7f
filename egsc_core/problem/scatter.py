"""Specimens of one rock differ in strength and stiffness. A law need not explain that, and gains little if it does.

Each specimen's readings move together, in a few known ways, by a normal share of deviation τ. Along one such way, of
length a, a residual has the variance σ² + τ²a² in place of σ². τ is not known, and is averaged over.
"""

from collections.abc import Iterable

import numpy as np
import scipy

from egsc_core.arrays import Array

_DEVIATIONS = np.array([0, 0.0025, 0.005, 0.01, 0.02, 0.04])  # τ: equally likely


class Scatter:
    """Residuals are in the readings' standard deviations. Their likelihood is (prior + Σ r²)^(−freedom/2)."""

    def __init__(self, ways: Iterable[Array]) -> None:
        """For each specimen in turn, ways × readings: the change in its residuals for each unit of share."""
        parts = [np.linalg.svd(each, full_matrices=False)[1:] for each in ways]
        self._lengths = np.concatenate([lengths for lengths, _ in parts])
        self._directions = scipy.sparse.block_diag([directions for _, directions in parts], "csr")

    def _odds(self, residuals: Array, freedom: float, prior: float) -> tuple[Array, Array]:
        """For each τ: its log likelihood over that of none, and the share along each way that is put down to scatter."""
        squares, total = (self._directions @ residuals) ** 2, prior + float(residuals @ residuals)
        ratios = (
            np.outer(_DEVIATIONS, self._lengths) ** 2 * freedom / max(total - squares.sum(), 1e-12 * total)
        )
        shares = ratios / (1 + ratios)
        left = np.maximum(1 - shares @ squares / total, 1e-12)
        return -0.5 * (freedom * np.log(left) + np.log1p(ratios).sum(axis=1)), shares

    def misfit(self, residuals: Array, freedom: float, prior: float) -> float:
        """The sum of squares that would be as likely with no scatter."""
        odds = self._odds(residuals, freedom, prior)[0]
        gain = odds.max() + np.log(np.mean(np.exp(odds - odds.max())))
        return float((prior + residuals @ residuals) * np.exp(-2 * gain / freedom) - prior)

    def estimate(self, residuals: Array, slopes: Array, freedom: float, prior: float) -> tuple[float, Array]:
        """τ, and the part of the residuals that is scatter.

        What the fit, of these `slopes`, could have absorbed is no evidence against scatter: the likelihood is restricted.
        """
        odds, shares = self._odds(residuals, freedom, prior)
        _, sizes, basis = np.linalg.svd(slopes / (np.linalg.norm(slopes, axis=1)[:, None] + 1e-300), False)
        overlap = self._directions @ basis[sizes > 1e-6].T
        for index, share in enumerate(shares):
            kept = 1 - np.linalg.eigvalsh(overlap.T * share @ overlap)
            odds[index] -= 0.5 * np.log(np.maximum(kept, 1e-12)).sum()
        weights = scipy.special.softmax(odds)
        offsets = self._directions.T @ (weights @ shares * (self._directions @ residuals))
        return float(np.sqrt(weights @ _DEVIATIONS**2)), offsets

    def pulls(self, slopes: Array) -> Array:
        """On each coefficient, of a unit share in each way: coefficients × ways."""
        return (self._directions @ slopes.T).T * self._lengths
