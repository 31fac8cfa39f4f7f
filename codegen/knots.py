"""A law in plastic strain as a table: few knots, all on the curve, within a stated error.

The curve's kinks and turning points are knots. Between them it is monotonic, and so is the table.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from egsc_core.arrays import Array
from egsc_core.formula import Formula, Program

_SLACK = 0.02  # of the tolerance: how far the curve may stray between two samples
_MAX_SAMPLES = 400_000


@dataclass(frozen=True)
class Table:
    points: Array  # rows of plastic strain and value
    error: float  # the largest, in the law's unit
    span: float  # the law's range


def tabulate(formula: Formula, end: float, tolerance: float, count: int | None = None) -> Table:
    """From 0 to `end`. `tolerance` is a share of the law's range. With a `count`, the knots are evenly spaced."""
    law = Program(formula, ["kappa"])
    x = np.union1d(np.linspace(0, end, 1025), end * np.geomspace(1e-9, 1, 200))
    kinks = _kinks(formula, x)
    x, y = _refined(law, np.union1d(x, kinks), tolerance)
    if count:
        knots = np.linspace(0, end, count)
    else:
        steps = np.sign(np.diff(y) * (np.abs(np.diff(y)) > 1e-13 * np.abs(y).max()))
        moving = np.flatnonzero(steps)
        turns = moving[1:][np.diff(steps[moving]) != 0]
        fixed = np.unique([0, *np.searchsorted(x, kinks), *turns, len(x) - 1]).tolist()
        allowed = (1 - 2 * _SLACK) * tolerance * np.ptp(y) + 1e-13 * np.abs(y).max()
        knots = x[
            [0, *(each for first, last in pairwise(fixed) for each in _chords(x, y, first, last, allowed))]
        ]
        knots = knots[np.diff(knots, prepend=-end) > 1e-12 * end]
    points = np.column_stack([knots, law.values(knots[None])])
    x = np.union1d(x, (knots[1:] + knots[:-1]) / 2)
    return Table(points, float(np.abs(np.interp(x, *points.T) - law.values(x[None])).max()), float(np.ptp(y)))


def _kinks(formula: Formula, x: Array) -> Array:
    """Where a min, max or abs changes its branch, by bisection."""
    found = [np.empty(0)]
    for node in formula.walk():
        if node.op in ("min", "max", "abs"):
            switch = Program(node.args[0] - node.args[1] if node.args[1:] else node.args[0], ["kappa"])
            signs = switch.values(x[None]) > 0
            changes = np.flatnonzero(signs[1:] != signs[:-1])
            low, high = x[changes], x[changes + 1]
            for _ in range(60 * bool(len(changes))):
                middle = (low + high) / 2
                same = (switch.values(middle[None]) > 0) == signs[changes]
                low, high = np.where(same, middle, low), np.where(same, high, middle)
            found.append(high)
    kinks = np.unique(np.concatenate(found))
    return kinks[(kinks > 1e-12 * x[-1]) & (kinks < (1 - 1e-12) * x[-1])]


def _refined(law: Program, x: Array, tolerance: float) -> tuple[Array, Array]:
    """Samples so close that the curve is all but straight between them."""
    y = law.values(x[None])
    for _ in range(40):
        middle = (x[1:] + x[:-1]) / 2
        values = law.values(middle[None])
        allowed = _SLACK**2 * tolerance * np.ptp(y) + 1e-13 * np.abs(y).max()
        bent = np.flatnonzero(
            (np.abs(values - (y[1:] + y[:-1]) / 2) > allowed) & (middle > x[:-1]) & (middle < x[1:])
        )
        if not len(bent) or len(x) > _MAX_SAMPLES:
            break
        x, y = np.insert(x, bent + 1, middle[bent]), np.insert(y, bent + 1, values[bent])
    return x, y


def _chords(x: Array, y: Array, first: int, last: int, allowed: float) -> list[int]:
    """The ends of chords, each as long as it can be while it passes within `allowed` of every sample."""
    ends, window = [], 512
    while first < last:
        ahead = slice(first + 1, min(last, first + window) + 1)
        run, rise = x[ahead] - x[first], y[ahead] - y[first]
        least, most = (
            np.maximum.accumulate((rise - allowed) / run),
            np.minimum.accumulate((rise + allowed) / run),
        )
        if least[-1] <= most[-1] and first + window < last:
            window *= 2
            continue
        first += 1 + int(np.flatnonzero((least <= rise / run) & (rise / run <= most))[-1])
        ends.append(first)
    return ends
