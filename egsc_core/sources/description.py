"""The description length of a formula, in nats: minus the log of its prior probability.

It favours what physical laws tend to be: products and sums of a few familiar shapes, each of one variable.
"""

import math
import re

from egsc_core.formula import Formula
from egsc_core.formula.tree import split_amplitude

_VARIABLE, _COEFFICIENT, _CONSTANT = 1.3, 0.8, 0.5
_FACTOR, _TERM = 0.5, 1.9  # each one beyond the first
_FUNCTIONS = {
    "exp": 1.9,
    "pow": 1.9,
    "log": 2.6,
    "log10": 2.6,
    "min": 3.2,
    "max": 3.2,
    "abs": 3.2,
    "sin": 4,
    "cos": 4,
}
_EXPONENTS = {-1.0: 1.0, 2.0: 1.3, 0.5: 2.4, 3.0: 3.2, -2.0: 3.5, -0.5: 3.8}
_RARE = 4.8  # any other function or exponent
_NESTED = 3.2  # a function inside a function
_MIXED = 1.6  # several variables inside one function or bracket
_COINCIDENCE = 4.8  # two terms of a sum with no coefficient between them
_HYPERBOLA = 2.9  # the rebate on x/(1 + c·x): one familiar shape, though x is written twice
_INHERITED = 2.4  # a part of the baseline, which is already known

_DENOMINATOR = re.compile(r"pow\(add\(1\.0,mul\(#,(.+)\)\),-1\.0\)")


class Description:
    def __init__(self, baseline: Formula, variables: int) -> None:
        self._variable = _VARIABLE + 1.6 * math.log(variables)
        self._baseline = baseline.key
        self._lengths: dict[str, float] = {}
        self._outlines: dict[str, str] = {}
        self._inherited = {self._outline(node) for node in baseline.walk() if node.args}

    def length(self, node: Formula) -> float:
        if (known := self._lengths.get(node.key)) is None:
            known = self._spelt_out(node)
            if node.key == self._baseline:
                known = min(known, 3.0)
            elif len(node.key) < 2 * len(self._baseline) and self._outline(node) in self._inherited:
                known = min(known, _INHERITED + _COEFFICIENT * node.key.count("#"))
            self._lengths[node.key] = known
        return known

    def _spelt_out(self, node: Formula) -> float:
        op, args = node.op, node.args
        if not args:
            return self._variable if op == "var" else _COEFFICIENT if op == "coef" else _CONSTANT
        if self._is_quantity(node):
            return self._variable + 0.5
        if op == "mul":  # a constant factor only sets a sign or a unit
            factors = [arg for arg in args if arg.op != "const"]
            own = _FACTOR * (len(factors) - 1) - _HYPERBOLA * _is_hyperbolic(factors)
            own += _MIXED * sum(factor.op == "add" and self._is_mixed(factor) for factor in factors)
            return sum(map(self.length, factors)) + own
        if op == "add":
            one_plus = len(args) == 2 and any(arg.op == "const" for arg in args)
            own = _TERM * (len(args) - 1 - one_plus) + _COINCIDENCE * _coincidences(node)
            return sum(map(self.length, args)) + own
        own = _MIXED * (op not in ("min", "max", "abs") and self._is_mixed(args[0]))
        own += _NESTED * (_is_function(node) and any(map(self._has_function, args)))
        if op == "pow" and args[1].op == "const":
            exponent = args[1].value
            return (
                self.length(args[0]) + own + _EXPONENTS.get(exponent, _RARE + 1.6 * max(abs(exponent) - 4, 0))
            )
        return sum(map(self.length, args)) + own + _FUNCTIONS.get(op, _RARE)

    def _is_quantity(self, node: Formula) -> bool:
        """What an engineer reads as one quantity: the baseline, a difference x − y, or the sine of an angle."""
        if node.key == self._baseline:
            return True
        if "#" in node.key or node.op not in ("add", "sin", "cos"):
            return False
        factors = [split_amplitude(arg)[1] for arg in node.args]
        return len(factors) <= 2 and all(len(rest) == 1 and rest[0].op == "var" for rest in factors)

    def _has_function(self, node: Formula) -> bool:
        if not node.args or self._is_quantity(node):
            return False
        return _is_function(node) or any(map(self._has_function, node.args))

    def _quantities(self, node: Formula) -> set[str]:
        if node.op == "var" or self._is_quantity(node):
            return set() if node.key == self._baseline else {node.key}
        return {key for arg in node.args for key in self._quantities(arg)}

    def _is_mixed(self, node: Formula) -> bool:
        return node.anonymous and len(self._quantities(node)) > 1

    def _outline(self, node: Formula) -> str:
        """The structure, blind to numbers other than exponents, and to whether they are fitted."""
        if not node.args:
            return node.name if node.op == "var" else ""
        if (outline := self._outlines.get(node.key)) is None:
            parts = sorted(self._outline(arg) for arg in node.args)
            if node.op == "pow" and node.args[1].op == "const":
                parts[0] = node.args[1].key
            elif node.op == "mul":
                parts = [part for part in parts if part]
            outline = (
                "".join(parts) if node.op == "mul" and len(parts) < 2 else f"{node.op}({','.join(parts)})"
            )
            self._outlines[node.key] = outline
        return outline


def _is_function(node: Formula) -> bool:
    """Anything but a sum, a product, a whole power or a leaf."""
    if node.op == "pow":
        return node.args[1].op != "const" or not node.args[1].value.is_integer()
    return bool(node.args) and node.op not in ("add", "mul")


def _is_hyperbolic(factors: list[Formula]) -> bool:
    """Whether x**n / (1 + c·x) is among them."""
    for factor in factors:
        if match := _DENOMINATOR.fullmatch(factor.key):
            return any(other.key in (match[1], f"pow({match[1]},2.0)") for other in factors)
    return False


def _coincidences(total: Formula) -> int:
    """How many terms beyond the first have no amplitude. 1 ± exp(u) and 1 + (c·x)**n are no coincidence."""
    bare = [term for term in total.args if all(factor.op != "coef" for factor in term.operands("mul"))]
    if len(bare) < 2 or not any(node.op == "coef" for node in total.walk()):
        return 0
    shapes = [factor for term in bare for factor in split_amplitude(term)[1]]
    natural = len(shapes) == 1 and shapes[0].op in ("exp", "pow") and _is_function(shapes[0])
    return len(bare) - 1 - natural
