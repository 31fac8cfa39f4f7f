"""How plausible a fitted correction is: its marginal likelihood, times a prior that favours short formulas.

    score = ln p(data | best coefficients) − ln(prior volume / posterior volume) − description length

All terms are in nats, and none depends on the units. Searches steer by this score, and the `evidence` rule
weighs by it.
"""

import math
import re
from typing import Any, TypeVar

import numpy as np

from egsc_core.arrays import Array
from egsc_core.formula import Formula, kernels
from egsc_core.formula.tree import split_amplitude
from egsc_core.problem import Correction, Fit

Misfit = TypeVar("Misfit", float, Array)

# Description lengths, in nats.
_FUNCTIONS = {
    "exp": 1.2,
    "log": 1.6,
    "log10": 1.6,
    "min": 2.0,
    "max": 2.0,
    "abs": 2.0,
    "sin": 2.5,
    "cos": 2.5,
}
_RARE_FUNCTION = 3.0
_EXPONENTS = {-1.0: 0.6, 2.0: 0.8, 0.5: 1.5, 3.0: 2.0, -2.0: 2.2, -0.5: 2.4}
_RARE_EXPONENT = 3.0
_NESTING = 2.0  # a function inside a function
_COINCIDENCE = 3.0  # two terms of a sum with no coefficient between them
_OPERATORS = {"add": 2.0, "multiply": 2.0 + 3.0, "replace": 2.0 + 1.5}

_HYPERBOLA = re.compile(r"pow\(add\(1\.0,mul\(#,(.+)\)\),-1\.0\)")

_PRIOR_WIDTH = 2.5  # a coefficient's prior deviation, as a multiple of its size
_LEAST_EFFECT = 0.3  # and at least enough to move the law by this share of the baseline's error


class Plausibility:
    """For `count` observations, of which the share `independence` count as independent.

    The noise is not taken as exact. Its variance has a scaled inverse χ² prior of `confidence` degrees of
    freedom, which makes the likelihood a multivariate Student t. `unexplained` is the baseline's misfit.
    """

    def __init__(
        self,
        baseline: Formula,
        variables: int,
        count: int,
        confidence: float,
        unexplained: float,
        independence: float = 1.0,
    ) -> None:
        self.count, self.confidence, self.independence = count, confidence, independence
        self._least_effect = _LEAST_EFFECT * math.sqrt(unexplained) if math.isfinite(unexplained) else 0.0
        self._variable = 0.8 + math.log(variables)
        self._lengths: dict[str, float] = {}
        self._longest = 2 * len(baseline.key)
        self._outlines: dict[str, str] = {}
        self._inherited = {self._outline(node) for node in baseline.walk() if node.args}

    def log_likelihood(self, misfit: Misfit) -> Misfit:
        weight = self.independence * self.count + self.confidence
        log1p: Any = math.log1p if isinstance(misfit, float) else np.log1p
        return -0.5 * weight * log1p(misfit * (self.independence / self.confidence))

    def variance(self, misfit: float) -> float:
        """The factor on the observations' variances that the residuals and their dependence call for."""
        weight = self.independence * self.count + self.confidence
        return (self.confidence + self.independence * misfit) / (weight * self.independence)

    def prior_sd(self, fit: Fit) -> Array:
        return kernels.prior_deviations(fit.curvature, fit.theta, _PRIOR_WIDTH, self._least_effect)

    def score(self, correction: Correction, fit: Fit) -> float:
        volume = kernels.log_volume_ratio(fit.curvature, self.prior_sd(fit), self.variance(fit.misfit))
        score = self.log_likelihood(fit.misfit) - volume - self.correction_length(correction)
        # Rounded, so that a tie between two forms of one law is not broken by the units' rounding errors.
        return round(score, 5) if math.isfinite(score) else -math.inf

    def correction_length(self, correction: Correction) -> float:
        if correction.law is correction.frame.baseline:
            return 0.0
        return _OPERATORS[correction.frame.operator] + 1.6 * self.length(correction.expression)

    def length(self, node: Formula) -> float:
        """The description length. What is taken over from the baseline is already known, and costs little."""
        if (known := self._lengths.get(node.key)) is None:
            known = self._spelt_out(node)
            if len(node.key) < self._longest and self._outline(node) in self._inherited:
                known = min(known, 1.5 + 0.5 * node.key.count("#"))
            self._lengths[node.key] = known
        return known

    def _spelt_out(self, node: Formula) -> float:
        op, args = node.op, node.args
        if not args:
            return self._variable if op == "var" else 0.5 if op == "coef" else 0.3
        if op == "mul":  # a constant factor only sets a sign or a unit
            factors = [arg for arg in args if arg.op != "const"]
            joints = 0.3 * (len(factors) - 1)
            joints += 1.0 * sum(f.op == "add" and f.anonymous and len(f.variables) > 1 for f in factors)
            return sum(map(self.length, factors)) + joints - 1.3 * _is_hyperbolic(factors)
        if op == "add":
            extra = 0.0 if len(args) == 2 and any(arg.op == "const" for arg in args) else 1.2
            return sum(map(self.length, args)) + extra * (len(args) - 1) + _COINCIDENCE * _coincidences(node)
        nesting = _NESTING * (
            _is_function(node) and any(_is_function(inner) for a in args for inner in a.walk())
        )
        if (
            op not in ("min", "max", "abs")
            and args[0].op != "var"
            and len(args[0].variables) > 1
            and args[0].anonymous
        ):
            nesting += 1.0  # most laws are products of one-variable effects
        if op == "pow" and args[1].op == "const":
            own = _EXPONENTS.get(args[1].value, _RARE_EXPONENT + max(abs(args[1].value) - 4, 0))
            return self.length(args[0]) + own + nesting
        own = 1.2 if op == "pow" else _FUNCTIONS.get(op, _RARE_FUNCTION)
        return sum(map(self.length, args)) + own + nesting

    def _outline(self, node: Formula) -> str:
        """The structure, blind to numbers and to whether they are fitted."""
        if not node.args:
            return node.name if node.op == "var" else ""
        if (outline := self._outlines.get(node.key)) is None:
            parts = [self._outline(arg) for arg in node.args]
            parts = [part for part in parts if part] if node.op == "mul" else parts
            outline = f"{node.op}({','.join(parts if node.op == 'pow' else sorted(parts))})"
            outline = self._outlines[node.key] = (
                "".join(parts) if node.op == "mul" and len(parts) < 2 else outline
            )
        return outline


def _is_function(node: Formula) -> bool:
    """Anything but a sum, a product, a whole power or a leaf."""
    if node.op == "pow":
        return node.args[1].op != "const" or not node.args[1].value.is_integer()
    return bool(node.args) and node.op not in ("add", "mul")


def _is_hyperbolic(factors: list[Formula]) -> bool:
    """Whether x**n / (1 + c·x) is among them: one familiar shape, though x is written twice."""
    for factor in factors:
        if match := _HYPERBOLA.fullmatch(factor.key):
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
