"""Symbolic derivatives with respect to a variable."""

import math
from collections.abc import Callable

from egsc_core.formula.tree import ONE, ZERO, Formula, add, call, constant, mul

_SLOPES: dict[str, Callable[[Formula], Formula]] = {
    "exp": lambda u: call("exp", u),
    "log": lambda u: 1 / u,
    "log10": lambda u: constant(1 / math.log(10)) / u,
    "abs": lambda u: 2 * call("step", u) - 1,
    "tanh": lambda u: call("cosh", u) ** -2,
    "sin": lambda u: call("cos", u),
    "cos": lambda u: -call("sin", u),
    "tan": lambda u: call("cos", u) ** -2,
    "asin": lambda u: (1 - u**2) ** -0.5,
    "acos": lambda u: -((1 - u**2) ** -0.5),
    "atan": lambda u: 1 / (1 + u**2),
    "sinh": lambda u: call("cosh", u),
    "cosh": lambda u: call("sinh", u),
    "step": lambda u: call("impulse", u),
}


def derivative(formula: Formula, name: str) -> Formula:
    """d formula / d name, for a frozen formula. Kinks may be differentiated twice, and no more."""
    op, args = formula.op, formula.args
    if not args:
        return ONE if formula.name == name else ZERO
    slopes = [derivative(arg, name) for arg in args]
    if all(slope.is_constant(0) for slope in slopes):
        return ZERO
    if op == "add":
        return add(*slopes)
    if op == "mul":
        return add(*(mul(*args[:i], slope, *args[i + 1 :]) for i, slope in enumerate(slopes)))
    if op == "pow":
        base, exponent = args
        through_base = exponent * base ** (exponent - 1) * slopes[0]
        return through_base + formula * call("log", base) * slopes[1]
    if op in ("min", "max"):
        lead = args[0] - args[1] if op == "max" else args[1] - args[0]
        first = call("step", lead)
        return first * slopes[0] + (1 - first) * slopes[1]
    return _SLOPES[op](args[0]) * slopes[0]
