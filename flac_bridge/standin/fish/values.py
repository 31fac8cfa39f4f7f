"""FISH's values and operators.

Inside a loop that runs on all its passes at once, a value has a *lane* for each pass: a number or a string is
then an array, and a pointer or a tensor holds one.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from egsc_core.arrays import Array, Indices
from flac_bridge.standin.refusal import Refusal

MAX_ARRAY, MAX_STRING = 20_000_000, 10_000_000


@dataclass(frozen=True)
class Pointer:
    kind: str  # "zone" or "gridpoint"
    index: Any
    generation: int  # of the grid: deleting zones ends it


@dataclass(frozen=True)
class Members:
    """What `zone.list` and `gp.list` give."""

    pointers: Pointer


@dataclass(frozen=True, eq=False)
class Components:
    """A vector or, with six of them, a symmetric tensor."""

    values: Array


class FishArray:
    """One-dimensional, indexed from 1, and at first full of the integer 0."""

    def __init__(self, size: int) -> None:
        if not 0 < size <= MAX_ARRAY:
            raise Refusal(f"an array must have from 1 to {MAX_ARRAY} elements, not {size}.")
        self.numbers, self.is_float = np.zeros(size), np.zeros(size, dtype=bool)
        self.others: dict[int, Any] = {}

    def _places(self, index: Any) -> Any:
        if kind_of(index) != "i" or np.min(index) < 1 or np.max(index) > len(self.numbers):
            raise Refusal(f"an index of this array must be an integer from 1 to {len(self.numbers)}.")
        return index - 1

    def get(self, index: Any) -> Any:
        place = self._places(index)
        if not isinstance(place, np.ndarray) and place in self.others:
            return self.others[place]
        numbers = self.numbers[place]
        return plain(numbers if self.is_float[place].any() else numbers.astype(np.int64))

    def set(self, index: Any, value: Any) -> None:
        place, kind = self._places(index), kind_of(value)
        if isinstance(place, np.ndarray):
            if kind not in "if":
                for lane, each in enumerate(index.tolist()):
                    self.set(each, plain(take(value, lane)))
                return
        elif kind == "f" or (kind == "i" and abs(value) < 2**53):
            self.others.pop(place, None)
        else:
            self.others[place] = value
            return
        self.numbers[place], self.is_float[place] = value, kind == "f"


_KINDS = {int: "i", float: "f", bool: "b", str: "O"}


def kind_of(value: Any) -> str:
    """i, f, b or O for an integer, a float, a boolean or a string; else ?."""
    return value.dtype.kind if isinstance(value, np.ndarray) else _KINDS.get(type(value), "?")


def plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def take(value: Any, lanes: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value[lanes]
    if isinstance(value, Pointer) and isinstance(value.index, np.ndarray):
        return Pointer(value.kind, plain(value.index[lanes]), value.generation)
    if isinstance(value, Components) and value.values.ndim == 2:
        return Components(value.values[lanes])
    return value


def merged(old: Any, lanes: Indices, new: Any, count: int) -> Any:
    """`old` with `new` in these lanes. Where integers and floats meet, all become floats."""
    if isinstance(new, Components):
        values = np.zeros((count, new.values.shape[-1]))
        values[:] = old.values if isinstance(old, Components) else 0.0
        values[lanes] = new.values
        return Components(values)
    if isinstance(new, Pointer):
        index = merged(old.index if isinstance(old, Pointer) else 0, lanes, new.index, count)
        return Pointer(new.kind, index, new.generation)
    kinds = kind_of(old) + kind_of(new)
    dtype = (
        object
        if "O" in kinds or "?" in kinds
        else float
        if "f" in kinds
        else bool
        if kinds[1] == "b"
        else int
    )
    result = np.empty(count, dtype=dtype)
    result[:], result[lanes] = old, new
    return result


def number(value: Any) -> Any:
    if kind_of(value) not in "if":
        raise Refusal(f"a number is needed, but the value is {describe(value)}.")
    return value


def describe(value: Any) -> str:
    names = {"i": "an integer", "f": "a float", "b": "a boolean", "O": "a string"}
    return "null" if value is None else names.get(kind_of(value), f"of the type {type(value).__name__}")


def truth(value: Any) -> Any:
    return (
        value
        if kind_of(value) == "b"
        else isinstance(value, Pointer) or (value is not None and number(value) != 0)
    )


def text(value: Any, precision: int) -> Any:
    if isinstance(value, np.ndarray):
        return np.frompyfunc(lambda each: text(each, precision), 1, 1)(value)
    if isinstance(value, Components):
        return f"({','.join(text(each, precision) for each in value.values.tolist())})"
    if kind_of(value) == "?":
        raise Refusal(f"the stand-in cannot print a value that is {describe(value)}.")
    return (
        f"{value:.{precision}g}"
        if type(value) is float
        else str(value).lower()
        if type(value) is bool
        else str(value)
    )


def calculate(function: Callable[..., Any], *arguments: Any) -> Any:
    """A NumPy function, whose faults the interpreter has set to raise."""
    try:
        return plain(function(*map(number, arguments)))
    except FloatingPointError as error:
        raise Refusal(f"a number is undefined or too large: {error}.") from None


def _power(base: Any, exponent: Any) -> Any:
    value = np.power(base * 1.0, exponent)
    return np.trunc(value).astype(np.int64) if kind_of(base) + kind_of(exponent) == "ii" else value


def _floor_divide(left: Any, right: Any) -> Any:
    return np.floor_divide(left, right).astype(np.int64)


def _equal(left: Any, right: Any) -> Any:
    kinds = kind_of(left) + kind_of(right)
    if kinds.count("O") == 1 and left is not None and right is not None:
        raise Refusal(f"{describe(left)} cannot be compared with {describe(right)}.")
    return left == right


_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.true_divide,
    "//": _floor_divide,
    "%": np.fmod,
    "^": _power,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
}


def operate(sign: str, left: Any, right: Any, precision: int) -> Any:
    if sign == "+" and "O" in (kind_of(left), kind_of(right)):
        joined = text(left, precision) + text(right, precision)
        if len(joined) > MAX_STRING:
            raise Refusal(f"a string may have at most {MAX_STRING} characters.")
        return joined
    if sign in _ARITHMETIC:
        return calculate(_ARITHMETIC[sign], left, right)
    if sign in "&|":
        return truth(left) & truth(right) if sign == "&" else truth(left) | truth(right)
    return _equal(left, right) if sign == "==" else _equal(left, right) ^ True
