"""Which observations are withheld together."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from egsc_core.arrays import Array, Indices

MAX_FOLDS = 10  # per grouping column; more groups than this share folds


@dataclass(frozen=True)
class Fold:
    """Named sets of observations that are withheld at once, and scored one by one."""

    groups: Mapping[str, Indices]
    declared: bool = True  # by the user, who knows what belongs together

    @property
    def rows(self) -> Indices:
        return np.concatenate(list(self.groups.values()))


def group_folds(column: str, labels: np.ndarray, most: int = MAX_FOLDS) -> list[Fold]:
    """One fold per group. The empty label marks rows that are never withheld."""
    names = [name for name in dict.fromkeys(labels.tolist()) if name]
    try:
        names.sort(key=float)
    except ValueError:
        names.sort()
    return [
        Fold({f"{column} = {name}": np.flatnonzero(labels == name) for name in names[first::most]})
        for first in range(min(len(names), most))
    ]


def remoteness(points: Array, reference: Array) -> Array:
    """Each point's offset from the median of `reference`, in interquartile ranges."""
    low, middle, high = np.percentile(reference, [25, 50, 75], axis=1, keepdims=True)
    scale = np.where(high > low, high - low, reference.std(axis=1, keepdims=True))
    return np.round((points - middle) / np.where(scale > 0, scale, 1.0), 9)


def extrapolation_folds(points: Array, rows: Indices) -> list[Fold]:
    """Without groups: the two outer edges of the data, which test extrapolation, and two halves of the rest.

    Repeats of one test stay together.
    """
    settings, setting_of = np.unique(points[:, rows], axis=1, return_inverse=True)
    offsets = remoteness(settings, settings)
    order = np.argsort((offsets**2).sum(axis=0), kind="stable")
    inner, outer = np.split(order, [len(order) - max(2, round(0.4 * len(order)))])
    high = offsets[:, outer].sum(axis=0) > 0
    parts = {
        "low edge": outer[~high],
        "high edge": outer[high],
        "interior, first half": inner[::2],
        "interior, second half": inner[1::2],
    }
    return [
        Fold({name: rows[np.isin(setting_of.ravel(), part)]}, False)
        for name, part in parts.items()
        if len(part)
    ]
