"""The doubt that is left about a chosen law: its band, the gate, and the requirements that it fails."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import scipy

from egsc_core.arrays import Array
from egsc_core.evidence.allowance import DRIFTS, drift_odds, neighbourhood
from egsc_core.evidence.band import Band
from egsc_core.evidence.candidate import Candidate
from egsc_core.evidence.envelope import on_the_envelope
from egsc_core.evidence.record import Gate, Measurement
from egsc_core.evidence.rule import Assessment
from egsc_core.evidence.weighing import as_rival
from egsc_core.evidence.withholding import rmse
from egsc_core.formula import Program
from egsc_core.problem import Fit, Problem
from egsc_core.sources.plausibility import Plausibility

_GATE = 0.019  # measuring goes on while the likely error is over this share of the correction
_CONFIDENCE = 0.85  # that the error is within the tolerance


def summarise(
    problem: Problem,
    candidates: list[Candidate],
    rivals: list[Candidate],
    judge: Plausibility,
    acquired: Sequence[Measurement],
) -> Assessment:
    """The band about the first of `rivals`, the gate, and the doubts that are left."""
    law, baseline, domain, uses = rivals[0], candidates[0], problem.domain, problem.uses()
    share, alike = _less_scatter(problem, law.fit, judge)
    rows = alike.rows(law.fit)
    noise = float(np.median(rows.sd))
    residuals = (rows.values - law.fit.at(rows.points)) / rows.sd
    spacing, shared, significance = neighbourhood(domain.unit(rows.points), residuals)
    values = law.fit.at(uses)
    correction = max(rmse(law.fit.at(places) - baseline.fit.at(places)) for places in (uses, rows.points))
    odds, effect = (
        drift_odds(acquired, judge.length(law.correction.expression)),
        alike.design_effect(law.fit),
    )
    band = Band(
        domain,
        [as_rival(candidate, judge, effect, share) for candidate in rivals],
        Program(baseline.fit.law, domain.names),
        problem.tested(law.fit),
        spacing=min(spacing, 0.1 * len(domain.names)),
        least_size=math.hypot(0.5 * correction, 0.1 * float(values.std())),
        bias=noise * math.sqrt(shared) * (significance > 2),
        drift=float(odds @ DRIFTS),
    )
    strengths = on_the_envelope(band, problem.target, problem.other_names())
    errors = _Errors(strengths, uses, odds)
    multiple = problem.spec.acquisition.gate
    threshold = min(max(_GATE * correction, 0.3 * noise), noise) if multiple is None else multiple * noise
    # A logger's noise says nothing of how specimens scatter, and the misfit does.
    scatter = (
        max(1.0, math.sqrt(law.fit.misfit / len(problem.observed)))
        if problem.passes > 1 and not problem.noise.declared
        else 1.0
    )
    usual = min(3 * noise * scatter, problem.loosest * (float(np.abs(values).max()) or noise))
    tolerance = problem.spec.search.tolerance or max(usual, 0.03 * float(values.std()))
    likely, bound = errors.quantile(0.6), errors.quantile(_CONFIDENCE)

    doubts = []
    freedom = max(len(problem.observed) - len(law.fit.theta), 1)
    misfit = float(np.sum(alike.residuals(law.fit) ** 2)) if share else law.fit.misfit
    excess = math.sqrt(misfit / freedom)
    if problem.noise.declared and excess > 1.3 and scipy.special.chdtrc(freedom, misfit) < 1e-3:
        doubts.append(f"The law misses the data by {excess:.2g} times the declared noise: either is wrong.")
    elif significance > 4 and band.bias > 0.2 * tolerance:
        doubts.append(f"The residuals keep a pattern, of size {band.bias:.3g}, that no candidate explains.")
    # Rivals may agree where nothing was tested only because they were all drawn from the same kinds of form.
    gaps = band.gap(uses) * (not acquired)
    remote, unchecked = np.mean(gaps > 0.2) > 0.15, bool(np.mean(gaps > 0.1) > 0.05)
    if (
        acquired
    ):  # a flexible formula can pass one test by luck, so each further coefficient calls for another
        unchecked = len(acquired) < len(law.fit.coefficients) - len(baseline.fit.coefficients) - 1
    if bound > tolerance:
        if _Errors(strengths, uses, np.eye(len(DRIFTS))[0]).quantile(_CONFIDENCE) > tolerance:
            cause = "Plausible laws, or their coefficients, still differ"
        elif acquired and acquired[-1].surprising:
            cause = "The last measurement was not foreseen"
        else:
            cause = "The domain reaches far beyond what was tested"
        doubts.append(
            f"{cause}: the error over the domain may be {bound:.3g}; the tolerance is {tolerance:.3g}."
        )
    elif remote:
        doubts.append(
            f"The domain reaches far beyond what was tested: {np.mean(gaps > 0.2):.0%} of it is remote."
        )
    gate = Gate(
        open=likely > threshold or bound > tolerance or unchecked,
        disagreement=likely,
        threshold=threshold,
        bound=bound,
        tolerance=tolerance,
    )
    return Assessment(
        candidates,
        baseline,
        law,
        rivals,
        band,
        gate,
        bound > tolerance or bool(remote),
        doubts,
        strengths,
        share,
        effect * judge.variance(law.fit.misfit),
    )


def _less_scatter(problem: Problem, fit: Fit, judge: Plausibility) -> tuple[float, Problem]:
    """The share by which specimens differ, and the problem as if they did not."""
    if not judge.scatter or fit.residuals is None or fit.slopes is None:
        return 0.0, problem
    share, offsets = judge.scatter.estimate(fit.residuals, fit.slopes, *judge.student)
    return share, replace(problem, observed=problem.observed - offsets * problem.sd)


class _Errors:
    """The distribution of the law's root-mean-square error over the domain.

    Under each rival and rate of drift, the squared error is a known offset plus a random part, which is
    taken as exponential: a χ² of two degrees of freedom, for the few modes that dominate extrapolation.
    """

    def __init__(self, band: Band, uses: Array, odds: Array) -> None:
        means, variances = replace(band, drift=0.0).components(uses)
        self.offsets = ((means - means[0]) ** 2).mean(axis=1)[:, None]
        self.random = variances.mean(axis=1)[:, None] + DRIFTS**2 * np.mean(band.exposure(uses) ** 2) + 1e-300
        self.weights = np.outer(band.weights, odds)

    def quantile(self, level: float) -> float:
        squares = np.geomspace(self.random.min() * 1e-2, (self.offsets + 10 * self.random).max(), 400)
        with np.errstate(over="ignore"):
            beyond = np.exp(-np.maximum(squares[:, None, None] - self.offsets, 0) / self.random)
        return float(np.sqrt(np.interp(level, 1 - (beyond * self.weights).sum(axis=(1, 2)), squares)))
