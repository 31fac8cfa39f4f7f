"""A formula as a FISH expression.

FISH gives each operator a level of its own and leaves -a^b open, so every operation has its brackets. Its natural
logarithm is math.ln; math.log is to base 10.
"""

import re
from collections.abc import Mapping, Sequence

from codegen.text import number
from egsc_core.formula import Formula

_FUNCTIONS = {"log": "ln", "log10": "log"}


def parameter_names(variables: Sequence[str]) -> dict[str, str]:
    """FISH ignores case and reserves many words, so each name is numbered.

    >>> parameter_names(["E", "e", "σ3"])
    {'E': 'x1_E', 'e': 'x2_e', 'σ3': 'x3_3'}
    """
    return {
        name: f"x{place}_{re.sub(r'[^A-Za-z0-9_]', '', name)[:24]}" for place, name in enumerate(variables, 1)
    }


def to_fish(formula: Formula, names: Mapping[str, str]) -> str:
    """`names` gives each variable's name in FISH, where it must hold a float.

    >>> from egsc_core.formula import parse, variable
    >>> to_fish(parse("2 - log(x)/x**2", {"x": variable("x")}), {"x": "x1"})
    '(2.0 + ((-1.0) * math.ln(x1) * (1.0 / (x1 ^ 2.0))))'
    """
    if formula.op == "var":
        return names[formula.name]
    if not formula.args:
        return f"({number(formula.value)})" if formula.value < 0 else number(formula.value)
    parts = [to_fish(arg, names) for arg in formula.args]
    if formula.op in ("add", "mul"):
        return f"({(' + ' if formula.op == 'add' else ' * ').join(parts)})"
    if formula.op != "pow":
        return f"math.{_FUNCTIONS.get(formula.op, formula.op)}({', '.join(parts)})"
    if (exponent := formula.args[1]).op != "const":
        return f"({parts[0]} ^ {parts[1]})"
    size = abs(exponent.value)
    raised = (
        parts[0]
        if size == 1
        else f"math.sqrt({parts[0]})"
        if size == 0.5
        else f"({parts[0]} ^ {number(size)})"
    )
    return f"(1.0 / {raised})" if exponent.value < 0 else raised
