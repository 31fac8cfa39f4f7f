"""How plausible a fitted correction is: its marginal likelihood, times a prior that favours short formulas.

    score = ln p(data | best coefficients) − ln(prior volume / posterior volume) − description length

All terms are in nats, and none depends on the units. Searches steer by this score, and the `evidence` rule
weighs by it.
"""

import math
from typing import Any, TypeVar

import numpy as np

from egsc_core.arrays import Array
from egsc_core.formula import Formula, kernels
from egsc_core.problem import Correction, Fit
from egsc_core.problem.scatter import Scatter
from egsc_core.sources.description import Description

Misfit = TypeVar("Misfit", float, Array)

# Description lengths, in nats.
_OPERATORS = {"add": 0.0, "multiply": 4.0, "replace": 1.5}


# A coefficient that the data leave open is redundant, or is running off to hide a singular law.
_LEAST_SHRINKAGE = 1.8
# Where no short formula is likely to be the truth, shortness counts for less.
_ROUGH_STEEPNESS = 0.5
_PRIOR_WIDTH = 2.5  # a coefficient's prior deviation, as a multiple of its size
_LEAST_EFFECT = 0.3  # and at least enough to move the law by this share of the baseline's error


class Plausibility:
    """For `count` observations, each `redundancy` of which count as one.

    `unexplained` is the baseline's misfit.
    The noise is not taken as exact. Its variance has a scaled inverse χ² prior of `confidence` degrees of
    freedom, which makes the likelihood a multivariate Student t.
    """

    def __init__(
        self,
        baseline: Formula,
        variables: int,
        count: int,
        confidence: float,
        unexplained: float,
        controlled: bool,
        redundancy: float = 1.0,
        scatter: Scatter | None = None,
    ) -> None:
        self.scatter = scatter
        self.count, self.confidence, self.redundancy = count / redundancy, confidence, redundancy
        self._least_effect = _LEAST_EFFECT * math.sqrt(unexplained) if math.isfinite(unexplained) else 0.0
        self._description = Description(baseline, variables)
        self._steepness = 1.0 if controlled else _ROUGH_STEEPNESS

    def length(self, node: Formula) -> float:
        return self._steepness * self._description.length(node)

    def log_likelihood(self, misfit: Misfit) -> Misfit:
        log1p: Any = math.log1p if isinstance(misfit, float) else np.log1p
        return -0.5 * (self.count + self.confidence) * log1p(misfit / (self.confidence * self.redundancy))

    def variance(self, misfit: float) -> float:
        """The factor on the observations' variances that the residuals call for."""
        return (self.confidence * self.redundancy + misfit) / (self.confidence + self.count)

    def prior_sd(self, fit: Fit) -> Array:
        return kernels.prior_deviations(fit.curvature, fit.theta, _PRIOR_WIDTH, self._least_effect)

    @property
    def student(self) -> tuple[float, float]:
        """The likelihood's degrees of freedom, and the misfit that its prior stands for."""
        return self.count + self.confidence, self.confidence * self.redundancy

    def score(self, correction: Correction, fit: Fit) -> float:
        variance = self.variance(fit.misfit)
        volume = kernels.log_volume_ratio(fit.curvature, self.prior_sd(fit), variance, _LEAST_SHRINKAGE)
        misfit = fit.misfit
        if self.scatter and fit.residuals is not None and math.isfinite(misfit):
            misfit = self.scatter.misfit(fit.residuals, *self.student)
        score = self.log_likelihood(misfit) - volume - self.correction_length(correction)
        # Rounded, so that a tie between two forms of one law is not broken by the units' rounding errors.
        return round(score, 5) if math.isfinite(score) else -math.inf

    def correction_length(self, correction: Correction) -> float:
        if correction.law is correction.frame.baseline:
            return 0.0
        spelt = _OPERATORS[correction.frame.operator] + self.length(correction.expression)
        return min(spelt, correction.length or spelt)
