"""Gross outliers in a table, such as a slipped decimal point. One would swamp every fit and the noise."""

import numpy as np
import scipy

from egsc_core.arrays import Array, Mask
from egsc_core.problem.smoothing import Smoother

_NEIGHBOURS = 5
_MOST = 0.1  # of the rows: more are no slips, but a second population


def gross_outliers(points: Array, values: Array) -> Mask:
    """Rows amid the others that miss a smooth surface through them by a third of their range, and far beyond noise."""
    found, spans = np.zeros(len(values), dtype=bool), np.ptp(points, axis=1, keepdims=True)
    if len(values) < 3 * _NEIGHBOURS:
        return found
    unit = (points / np.where(spans, spans, 1.0)).T
    gaps = np.abs(values - np.median(values[scipy.spatial.KDTree(unit).query(unit, _NEIGHBOURS)[1]], axis=1))
    third = np.ptp(np.quantile(values, [0.1, 0.9])) / 2.4
    suspects = (gaps > third) & (gaps > 8 * np.quantile(gaps, 0.8))
    if not 0 < suspects.sum() <= _MOST * len(values):
        return found
    surface, at = (
        Smoother(points[:, ~suspects], values[~suspects], np.ones(np.sum(~suspects))),
        points[:, suspects],
    )
    misses = np.abs(values[suspects] - surface.influence(at) @ surface.values)
    found[suspects] = (misses > max(third, 12 * surface.noise)) & (surface.gap(at) < 0.15)
    return found
