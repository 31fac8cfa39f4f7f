"""How plausible a fitted correction is: its marginal likelihood, times a prior that favours short formulas.

    score = ln p(data | best coefficients) − ln(prior volume / posterior volume) − description length

All terms are in nats, and none depends on the units. Searches steer by this score, and the `evidence` rule
weighs by it.
"""

import math
from typing import TypeVar

import numpy as np

from egsc_core.arrays import Array
from egsc_core.formula import Formula, kernels
from egsc_core.problem import Correction, Fit

Misfit = TypeVar("Misfit", float, Array)

_FUNCTIONS = {
    "exp": 1.2,
    "log": 1.6,
    "log10": 1.6,
    "min": 2.0,
    "max": 2.0,
    "abs": 2.0,
    "sin": 2.5,
    "cos": 2.5,
    "tanh": 3.0,
}
_RARE_FUNCTION = 3.5
_EXPONENTS = {-1.0: 0.8, 2.0: 1.0, 0.5: 1.3, 3.0: 2.0, -2.0: 2.0, -0.5: 2.2}
_RARE_EXPONENT = 3.0
_NESTING = 1.0  # a function inside a function
_ANY_CORRECTION = 3.0  # the prior odds that the baseline is right
_PRIOR_WIDTH = 2.5  # a coefficient's prior deviation, as a multiple of its size


class Plausibility:
    """For `count` observations, of which the share `independence` count as independent.

    The noise is not taken as exact. Its variance has a scaled inverse χ² prior of `confidence` degrees of
    freedom, which makes the likelihood a multivariate Student t.
    """

    def __init__(
        self, baseline: Formula, variables: int, count: int, confidence: float, independence: float = 1.0
    ) -> None:
        self.count, self.confidence, self.independence = count, confidence, independence
        self._variable = 0.5 + math.log(variables)
        self._lengths: dict[str, float] = {}
        self._inherited = {_outline(node) for node in baseline.walk() if node.args}
        self._inherited_ops = {node.op for node in baseline.walk()}

    def log_likelihood(self, misfit: Misfit) -> Misfit:
        weight = self.independence * self.count + self.confidence
        return -0.5 * weight * np.log1p(misfit * (self.independence / self.confidence))

    def variance(self, misfit: float) -> float:
        """The factor on the observations' variances that the residuals and their dependence call for."""
        weight = self.independence * self.count + self.confidence
        return (self.confidence + self.independence * misfit) / (weight * self.independence)

    def prior_sd(self, fit: Fit) -> Array:
        return _PRIOR_WIDTH * np.abs(fit.theta)

    def score(self, correction: Correction, fit: Fit) -> float:
        volume = kernels.log_volume_ratio(
            fit.curvature, self.prior_sd(fit) / math.sqrt(self.variance(fit.misfit))
        )
        score = self.log_likelihood(fit.misfit) - volume - self.correction_length(correction)
        return float(score) if math.isfinite(score) else -math.inf

    def correction_length(self, correction: Correction) -> float:
        if correction.law is correction.frame.baseline:
            return 0.0
        return _ANY_CORRECTION + 1.0 * self.length(correction.expression)

    def length(self, node: Formula) -> float:
        """The description length. What is taken over from the baseline is already known, and costs little."""
        if (known := self._lengths.get(node.key)) is None:
            known = self._spelt_out(node)
            if node.op in self._inherited_ops and _outline(node) in self._inherited:
                known = min(known, 1.5 + 0.5 * node.key.count("#"))
            self._lengths[node.key] = known
        return known

    def _spelt_out(self, node: Formula) -> float:
        op, args = node.op, node.args
        if not args:
            return self._variable if op == "var" else 0.5 if op == "coef" else 0.3
        if op == "mul":  # a constant factor only sets a sign or a unit
            factors = [arg for arg in args if arg.op != "const"]
            return sum(map(self.length, factors)) + 0.3 * (len(factors) - 1)
        if op == "add":
            return sum(map(self.length, args)) + 1.0 * (len(args) - 1)
        if op == "pow" and args[1].op == "const":
            return self.length(args[0]) + _EXPONENTS.get(args[1].value, _RARE_EXPONENT)
        nested = any(inner.op in _FUNCTIONS for arg in args for inner in arg.walk())
        own = 1.0 if op == "pow" else _FUNCTIONS.get(op, _RARE_FUNCTION)
        return sum(map(self.length, args)) + own + _NESTING * nested


def _outline(node: Formula) -> str:
    """The structure, blind to numbers and to whether they are fitted."""
    if not node.args:
        return node.name if node.op == "var" else ""
    parts = [_outline(arg) for arg in node.args]
    if node.op == "mul":
        parts = [part for part in parts if part] or [""]
        if len(parts) == 1:
            return parts[0]
    return f"{node.op}({','.join(parts if node.op == 'pow' else sorted(parts))})"
