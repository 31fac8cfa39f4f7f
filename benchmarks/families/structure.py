"""The algebraic test of whether a selected law has the true structure."""

import numpy as np
import sympy
from scipy.optimize import least_squares

from benchmarks.families.cases import Case
from egsc_core import Result
from egsc_core.formula import Program, constant, parse, to_sympy


def has_true_structure(result: Result, case: Case, coefficients: int) -> bool:
    """Whether some values of its coefficients, no more in number than the truth's, make it the truth.

    The values are found by a fit to exact data. The difference must then cancel symbolically.
    """
    program = Program(result.formula, list(case.law.ranges))
    if not 0 < len(program.start) <= coefficients or not isinstance(case.law.truth, str):
        return False

    def misfit(theta: np.ndarray) -> np.ndarray:
        return np.nan_to_num(program.values(case.locked, theta) - case.truth, nan=1e6, posinf=1e6, neginf=1e6)

    fit = least_squares(misfit, program.start, x_scale="jac", xtol=1e-15, ftol=1e-15, gtol=None)
    if np.abs(fit.fun).max() > 1e-9:
        return False
    names = result.domain.symbols
    values = {node.name: constant(value) for node, value in zip(program.coefficients, fit.x, strict=True)}
    law, truth = (
        to_sympy(parse(text, names | values)) for text in (result.record.rivals[0].formula, case.law.truth)
    )
    law = law.xreplace({number: number.limit_denominator(100_000) for number in law.atoms(sympy.Rational)})
    return bool(sympy.simplify(law - truth) == 0)
