"""Identities, settled by SymPy on an expression built node by node from the tree."""

import math
from fractions import Fraction
from typing import Any

from egsc_core.formula.tree import Formula

_MAX_NODES = 400  # beyond this SymPy may take minutes


def to_sympy(formula: Formula) -> Any:
    """With numbers as exact fractions, to 14 digits."""
    import sympy

    if formula.op == "var":
        return sympy.Symbol(formula.name, real=True)
    if not formula.args:
        # A multiple of a degree, such as 2*pi/180, must be exact for a period to be seen.
        degrees = Fraction(formula.value * 180 / math.pi).limit_denominator(12)
        if abs(degrees) < 10_000 and math.isclose(degrees * math.pi / 180, formula.value, rel_tol=1e-14):
            return sympy.Rational(degrees.numerator, degrees.denominator * 180) * sympy.pi
        return sympy.Rational(f"{formula.value:.14g}")
    op, args = formula.op, [to_sympy(arg) for arg in formula.args]
    if op == "pow":
        # Any other power stays opaque: SymPy would try to take exact roots of numbers, or to expand it.
        simple = not args[1].is_Rational or (args[1].q <= 4 and abs(args[1]) <= 6)
        return args[0] ** args[1] if simple else sympy.Function("power")(*args)
    if op == "log10":
        return sympy.log(args[0], 10)
    function = getattr(sympy, op.capitalize() if op in ("add", "mul", "abs", "min", "max") else op)
    return function(*(args if op in ("add", "mul") else map(sympy.expand_mul, args)))


def is_identically_zero(formula: Formula) -> bool:
    """Whether algebra shows that the formula vanishes. False means only that it was not shown."""
    if formula.size > _MAX_NODES:
        return False
    try:
        return bool(to_sympy(formula).expand(multinomial=False, power_exp=False, log=False) == 0)
    except (ValueError, TypeError):  # SymPy refuses to compare values that are not real
        return False
