"""Formulas: one tree type, with its parser, printers, derivatives, bounds and compiled evaluator."""

from egsc_core.formula.algebra import to_sympy
from egsc_core.formula.parser import parse
from egsc_core.formula.printing import to_latex, to_text
from egsc_core.formula.program import Program, evaluate
from egsc_core.formula.tree import Formula, coefficient, constant, variable

__all__ = [
    "Formula",
    "Program",
    "coefficient",
    "constant",
    "evaluate",
    "parse",
    "to_latex",
    "to_sympy",
    "to_text",
    "variable",
]
