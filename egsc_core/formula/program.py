"""A formula laid out for the compiled evaluator. Making one costs no compilation."""

from collections.abc import Mapping, Sequence
from itertools import count

import numpy as np

from egsc_core.arrays import Array
from egsc_core.formula import kernels
from egsc_core.formula.tree import Formula, coefficient, rewrite

_OPCODE = {name: code for code, name in enumerate(kernels.OPERATIONS)}
_SPECIAL_POWERS = {"2.0": kernels.SQUARE, "-1.0": kernels.INVERSE, "0.5": kernels.SQRT}
_BLOCK = 2048  # points evaluated at a time, so that the working rows stay in the cache


class Program:
    """Evaluates `formula` at points whose rows follow `inputs`, for any values of its coefficients."""

    def __init__(self, formula: Formula, inputs: Sequence[str]) -> None:
        self.formula, self.inputs = formula, inputs
        self.coefficients: list[Formula] = []
        self.row: dict[int, int] = {}  # id of a node -> the instruction that computes it
        # Coefficients are the same if they share a name or, being anonymous, are the same object.
        self._slots: dict[str | int, int] = {}
        code: list[int] = []
        constants: list[float] = []
        self._emit(formula, code, constants)
        self.code = np.array(code, dtype=np.int64).reshape(-1, 4)
        self.constants = np.array(constants)
        table = np.array([(node.value, *node.bounds) for node in self.coefficients], dtype=float).reshape(
            -1, 3
        )
        self.start, self.bounds = table[:, 0].copy(), table[:, 1:].copy()

    def _emit(self, node: Formula, code: list[int], constants: list[float]) -> int:
        """Append the node's instructions, and return the last one's index."""
        op, args = node.op, node.args
        if args:
            row = self._emit(args[0], code, constants)
            special = _SPECIAL_POWERS.get(args[1].key) if op == "pow" else None
            for arg in (None,) if special or len(args) == 1 else args[1:]:
                other = self._emit(arg, code, constants) if arg else row
                code += (special or _OPCODE[op], row, other, code[4 * row + 3] | code[4 * other + 3])
                row = len(constants)
                constants.append(0.0)
        else:
            if op == "coef":
                slot = self._slots.setdefault(node.name or id(node), len(self.coefficients))
                if slot == len(self.coefficients):
                    self.coefficients.append(node)
                code += (kernels.COEF, slot, 0, 1)
            elif op == "var":
                code += (kernels.VAR, self.inputs.index(node.name), 0, 0)
            else:
                code += (kernels.CONST, 0, 0, 0)
            row = len(constants)
            constants.append(node.value)
        self.row[id(node)] = row
        return row

    def __reduce__(self) -> tuple[type, tuple[Formula, Sequence[str]]]:
        return Program, (self.formula, self.inputs)  # the ids of nodes do not survive a copy

    def trace(self, points: Array, theta: Array) -> Array:
        """The values of every instruction; the last row is the formula's."""
        values = np.empty((len(self.code), points.shape[1]))
        kernels.forward(self.code, self.constants, theta, np.ascontiguousarray(points), values, True)
        return values

    def sensitivities(self, values: Array, seed: Array, everywhere: bool = False) -> tuple[Array, Array]:
        """`seed` times the derivatives with respect to each instruction and to each coefficient."""
        adjoints, gradient = np.empty_like(values), np.empty((len(self.start), len(seed)))
        kernels.backward(self.code, values, seed, adjoints, gradient, everywhere)
        return adjoints, gradient

    def values(self, points: Array, theta: Array | None = None) -> Array:
        theta = self.start if theta is None else theta
        result = np.empty(points.shape[1])
        for first in range(0, len(result), _BLOCK):
            result[first : first + _BLOCK] = self.trace(points[:, first : first + _BLOCK], theta)[-1]
        return result

    def linearise(self, points: Array, theta: Array) -> tuple[Array, Array]:
        """The values, and their derivatives with one row per coefficient."""
        result, gradient = np.empty(points.shape[1]), np.empty((len(self.start), points.shape[1]))
        for first in range(0, len(result), _BLOCK):
            block = slice(first, first + _BLOCK)
            values = self.trace(points[:, block], theta)
            result[block] = values[-1]
            gradient[:, block] = self.sensitivities(values, np.ones(values.shape[1]))[1]
        return result, gradient

    def slots(self, part: Formula) -> list[int]:
        """The places in theta of the coefficients in a subtree."""
        return [self._slots[node.name or id(node)] for node in part.walk() if node.op == "coef"]

    def with_values(self, theta: Array, part: Formula | None = None, names: Sequence[str] = ()) -> Formula:
        """The formula, or its subtree `part`, with these coefficients, optionally renamed."""
        fresh = [
            coefficient(theta[slot], names[slot] if names else node.name, node.bounds)
            for slot, node in enumerate(self.coefficients)
        ]
        return rewrite(
            part or self.formula,
            lambda node: fresh[self._slots[node.name or id(node)]] if node.op == "coef" else None,
            tidy=False,
        )

    def coefficient_names(self, taken: Sequence[str]) -> list[str]:
        """Each coefficient's name; anonymous ones become c1, c2, ..., avoiding those `taken`."""
        used = {*taken, *(node.name for node in self.coefficients)}
        fresh = (name for number in count(1) if (name := f"c{number}") not in used)
        return [node.name or next(fresh) for node in self.coefficients]


def evaluate(formula: Formula, inputs: Mapping[str, Array]) -> Array:
    """The formula's values for named arrays of one length."""
    return Program(formula, list(inputs)).values(np.array(list(inputs.values()), dtype=float))
