"""The noise of one measurement: declared, or estimated without any model of the law."""

from dataclasses import dataclass

import numpy as np

from egsc_core.arrays import Array
from egsc_core.problem.smoothing import Smoother

_MIN_REPEATS = 5  # degrees of freedom
_FLOOR = 1e-9  # of the largest response: exact data still need a scale


@dataclass(frozen=True)
class Noise:
    value: float  # the standard deviation of a typical measurement
    method: str
    declared: bool = False

    @property
    def confidence(self) -> float:
        """How many observations this value counts for, when the residuals suggest another."""
        return 10.0 if self.declared else 2.0


def estimate_noise(points: Array, values: Array, spread: Array) -> Noise:
    """`spread` is each row's deviation relative to the typical row's."""
    floor = _FLOOR * (float(np.abs(values).max()) or 1.0)
    # A row that is there twice, to the last digit, is a copy or rounding, and says nothing of the scatter.
    distinct = np.unique(np.vstack([points, values]), axis=1, return_index=True)[1]
    points, values, spread = points[:, distinct], values[distinct], spread[distinct]
    setting = np.unique(points, axis=1, return_inverse=True)[1].ravel()
    freedom = len(values) - int(setting.max()) - 1
    if freedom >= _MIN_REPEATS:
        weights = spread**-2
        means = np.bincount(setting, weights * values) / np.bincount(setting, weights)
        pooled = np.sqrt((weights * (values - means[setting]) ** 2).sum() / freedom)
        return Noise(
            max(float(pooled), floor), f"estimated from repeated tests ({freedom} degrees of freedom)"
        )
    return Noise(
        max(Smoother(points, values, spread).noise, floor),
        "estimated from the scatter about a smooth surface through the data (a Gaussian process)",
    )
