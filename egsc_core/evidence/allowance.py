"""How far the truth may lie outside all the candidates: the `bias` and `drift` of a band."""

from collections.abc import Sequence

import numpy as np
import scipy

from egsc_core.arrays import Array
from egsc_core.evidence.record import Measurement

_NEIGHBOURS = 5
# Rates of drift, and their prior probabilities.
DRIFTS = np.array([0.0, 0.01, 0.03, 0.1, 0.3, 1.0])
_PRIOR = np.array([0.4, 0.1, 0.15, 0.15, 0.13, 0.07])
_COMPACT = 14.0  # nats of description length
_MEMORY = 0.4  # the power of a measurement's evidence falls by this with each later one


def neighbourhood(unit_points: Array, residuals: Array) -> tuple[float, float, float]:
    """The typical spacing of the points; the variance that neighbours' residuals share; and its z-score."""
    count = len(residuals)
    k = min(_NEIGHBOURS, max(1, count // 6))
    distances, nearest = scipy.spatial.KDTree(unit_points.T).query(unit_points.T, k + 1)
    others = nearest != np.arange(count)[:, None]
    shared = float((residuals[:, None] * residuals[nearest])[others].mean())
    error = np.sqrt(1.8 * ((residuals[:, None] * residuals[nearest])[others] ** 2).mean() / others.sum())
    return float(np.median(distances[:, 1])), max(shared, 0.0), shared / (error or 1.0)


def drift_odds(acquired: Sequence[Measurement], length: float) -> Array:
    """The probability of each rate of drift, given how well each measurement was foreseen.

    A long correction is more likely an approximation than the truth, and so more likely to drift.
    The candidates change after a surprise, so older measurements say less of the present ones.
    """
    log_odds = np.zeros(len(DRIFTS))
    for measurement in acquired:
        log_odds = _MEMORY * log_odds + np.array(measurement.drift_evidence)
    prior = _PRIOR.copy()
    prior[0] *= np.exp(-max(length - _COMPACT, 0.0) / 4.0)
    odds = prior * np.exp(log_odds - log_odds.max())
    return odds / odds.sum()
