"""Rigorous bounds on a frozen formula over many boxes at once.

Every inexact result is rounded outwards. Exact zeros stay exact, so that the sign of a product is settled
without any bisection. Bounds are NaN where the formula may be undefined somewhere in the box.
"""

from collections.abc import Collection, Mapping
from functools import reduce

import numpy as np

from egsc_core.arrays import Array, Mask
from egsc_core.formula.tree import FUNCTIONS, Formula

Interval = tuple[Array, Array]

# Relative widening of each result: 16 units in the last place, where NumPy's functions are within 4.
_ROUNDING = 2.0**-48
_RISING = ("exp", "log", "log10", "tanh", "asin", "atan", "sinh", "min", "max")


class Enclosure:
    """Bounds over `boxes` (name -> lows, highs). Formulas whose key is in `non_negative` are taken as so."""

    def __init__(
        self, boxes: Mapping[str, Interval], non_negative: Collection[str] = (), rounding: float = _ROUNDING
    ) -> None:
        self.boxes, self.non_negative, self.rounding = boxes, non_negative, rounding
        self.shape = next(iter(boxes.values()))[0].shape
        self.known: dict[str, Interval] = {}

    def __call__(self, formula: Formula) -> Interval:
        if formula.key not in self.known:
            with np.errstate(all="ignore"):
                low, high = self._bound(formula)
                undefined = np.isnan(low) | np.isnan(high)
                if undefined.any():
                    low, high = np.where(undefined, np.nan, low), np.where(undefined, np.nan, high)
            if formula.key in self.non_negative:
                low, high = np.maximum(low, 0.0), np.maximum(high, 0.0)
            self.known[formula.key] = low, high
        return self.known[formula.key]

    def _bound(self, node: Formula) -> Interval:
        op = node.op
        if not node.args:
            return self.boxes[node.name] if op == "var" else (np.full(self.shape, node.value),) * 2
        if op == "pow":
            return self._power(*node.args)
        args = [self(arg) for arg in node.args]
        if op in ("add", "mul"):
            return reduce(self._sum if op == "add" else self._product, args)
        low, high = args[0]
        function: np.ufunc = FUNCTIONS[op]  # type: ignore[assignment]
        if op in ("min", "max", "step"):
            if op == "step":
                return np.heaviside(low, 0.0), np.heaviside(high, 1.0)
            return function(low, args[1][0]), function(high, args[1][1])
        if op == "impulse":
            return 0.0 * np.sign(low), np.where((low <= 0) & (high >= 0), np.inf, 0.0)
        if op in _RISING:
            bounds = self._widen(function(low), function(high))
            if op == "exp":  # exp(0) is exactly 1, which 1 - exp(-x) needs to keep its sign
                return np.maximum(bounds[0], low >= 0), np.where(
                    high <= 0, np.minimum(bounds[1], 1), bounds[1]
                )
            return bounds
        if op == "acos":
            return self._widen(function(high), function(low))
        if op in ("abs", "cosh"):
            least, most = _magnitudes(low, high)
            return (least, most) if op == "abs" else self._widen(function(least), function(most))
        if op == "tan":
            pole = _reaches(low, high, np.pi / 2, np.pi)
            return self._widen(np.where(pole, np.nan, function(low)), function(high))
        crest = np.pi / 2 if op == "sin" else 0.0
        ends = function(low), function(high)
        least, most = self._widen(np.minimum(*ends), np.maximum(*ends))
        return (
            np.where(_reaches(low, high, crest + np.pi, 2 * np.pi), -1.0, np.maximum(least, -1.0)),
            np.where(_reaches(low, high, crest, 2 * np.pi), 1.0, np.minimum(most, 1.0)),
        )

    def _widen(self, low: Array, high: Array) -> Interval:
        return low * (1 - np.copysign(self.rounding, low)), high * (1 + np.copysign(self.rounding, high))

    def _sum(self, a: Interval, b: Interval) -> Interval:
        low, high = self._widen(a[0] + b[0], a[1] + b[1])
        # Adding zero is exact.
        low = np.where(a[0] == 0, b[0], np.where(b[0] == 0, a[0], low))
        return low, np.where(a[1] == 0, b[1], np.where(b[1] == 0, a[1], high))

    def _product(self, a: Interval, b: Interval) -> Interval:
        corners = np.array([a[0] * b[0], a[0] * b[1], a[1] * b[0], a[1] * b[1]])
        if (lost := np.isnan(corners)).any():
            # An infinite bound is never attained, so 0 times it is 0.
            corners[lost & ~(np.isnan(a[0]) | np.isnan(b[0]))] = 0.0
        return self._widen(corners.min(axis=0), corners.max(axis=0))

    def _power(self, base: Formula, exponent: Formula) -> Interval:
        low, high = self(base)
        if exponent.op == "const" and exponent.value.is_integer():
            n = exponent.value
            if n % 2 == 0:
                low, high = _magnitudes(low, high)
            if n > 0:
                return self._widen(low**n, high**n)
            pole = (low < 0) & (high > 0)
            least = np.where(pole | (high == 0), -np.inf if n % 2 else 0.0, high**n)
            most = np.where(pole | (low == 0), np.inf, low**n)
            return self._widen(np.where(np.isnan(low), np.nan, least), most)
        if self.rounding and (low < 0).any():
            # As in sqrt(1 - x/3) at x = 3: only the widening made the base negative.
            unrounded = Enclosure(self.boxes, self.non_negative, rounding=0.0)(base)[0]
            low = np.where((low < 0) & (unrounded >= 0), 0.0, low)
        low = np.where(low >= 0, np.abs(low), np.nan)
        least, most = self(exponent)
        corners = np.array([low**least, low**most, high**least, high**most])
        undefined = np.isnan(low) | np.isnan(least)
        return self._widen(np.where(undefined, np.nan, corners.min(axis=0)), corners.max(axis=0))


def _magnitudes(low: Array, high: Array) -> Interval:
    return np.maximum(np.maximum(low, -high), 0.0), np.maximum(-low, high)


def _reaches(low: Array, high: Array, phase: float, period: float) -> Mask:
    """Whether the interval may hold ``phase + k period`` for a whole k."""
    slack = 1e-12 * (1 + np.maximum(np.abs(low), np.abs(high)))
    return np.ceil((low - phase) / period - slack) <= np.floor((high - phase) / period + slack)
