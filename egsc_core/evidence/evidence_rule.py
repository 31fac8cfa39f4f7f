"""The default rule: weigh every candidate on all visible data, and accept only what the doubt allows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import chdtrc

from egsc_core.arrays import Array
from egsc_core.evidence.allowance import DRIFTS, drift_odds, neighbourhood
from egsc_core.evidence.band import Band, Rival, linearised
from egsc_core.evidence.candidate import Candidate, Verifier
from egsc_core.evidence.fitting import covariance_root, fit_law, fit_within
from egsc_core.evidence.prover import overall
from egsc_core.evidence.record import Gate, Measurement, Withheld
from egsc_core.evidence.rule import Assessment
from egsc_core.evidence.withholding import rmse
from egsc_core.formula import Program
from egsc_core.problem import Correction, Problem
from egsc_core.problem.corrections import unchanged
from egsc_core.sources.plausibility import Plausibility

_WINDOW = 10.0  # a candidate this many nats behind the best has no weight worth counting
_REFITS = 8  # fits within the constraints, per assessment
_PROOFS = 4  # laws tried in search of one that is proved
_CLEAR = 3.0  # the baseline stands unless a correction is this many nats ahead of it
_DECISIVE = 6.0  # nats ahead of the baseline, for independent observations
_GATE = 0.019  # measuring goes on while the likely error is over this share of the correction
_CONFIDENCE = 0.85  # that the error is within the tolerance


@dataclass(frozen=True)
class _Temper:
    temperature: float  # flattens the weights, since the search finds only some of the plausible laws
    rivals: int
    parsimony: float  # how far the choice follows a law's own weight, and not the consensus


# With a known noise and independent rows, the truth may well be among the candidates. Real specimens follow
# no short formula, and there a broad consensus predicts better than the most plausible law.
_CONTROLLED = _Temper(1.3, 32, 0.3)
_ROUGH = _Temper(3.0, 80, 0.02)


class EvidenceRule:
    policy = "variance"
    amplification = 100.0
    searches_again = True

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def training(self, problem: Problem) -> Problem:
        return problem

    def assess(
        self,
        problem: Problem,
        proposals: Sequence[Correction],
        verifier: Verifier,
        acquired: Sequence[Measurement],
    ) -> Assessment:
        candidates = []
        for correction in (unchanged(verifier.baseline), *proposals):
            program = Program(correction.law, problem.domain.names)
            starts = 1 if correction.fitted else 8
            candidates.append(Candidate(correction, fit_law(problem, program, 100, starts, self.seed)))
        weighing = _Weighing(problem, candidates, verifier)
        return _summarise(problem, candidates, weighing.choose(), weighing.judge, acquired)

    def conclude(
        self, problem: Problem, assessment: Assessment, withheld: Withheld, acquired: Sequence[Measurement]
    ) -> Assessment:
        baseline, chosen = assessment.baseline, assessment.chosen
        if chosen.is_baseline or withheld.law < withheld.baseline:
            return assessment
        doubt = (
            f"On withheld data, correcting did no better than the baseline: an error of {withheld.law:.3g} "
            f"against {withheld.baseline:.3g}."
        )
        # A fold may withhold the very rows that show the trend, so decisive evidence keeps the correction.
        if baseline.rejection or chosen.score - baseline.score > _DECISIVE * problem.design_effect(
            baseline.fit
        ):
            return replace(assessment, doubts=[doubt, *assessment.doubts])
        chosen.loss = doubt
        rivals = [baseline, *(rival for rival in assessment.rivals if not rival.is_baseline)]
        baseline.weight = 1.0
        fallback = _summarise(problem, assessment.candidates, rivals, _judge(problem, baseline), acquired)
        return replace(fallback, doubts=[doubt, *fallback.doubts])


def _judge(problem: Problem, baseline: Candidate) -> Plausibility:
    variables, count = len(problem.domain.names), len(problem.observed)
    return Plausibility(
        problem.baseline, variables, count, problem.noise.confidence, baseline.fit.misfit, problem.controlled
    )


class _Weighing:
    """Finds the admissible rivals, their weights, and the one to return."""

    def __init__(self, problem: Problem, candidates: list[Candidate], verifier: Verifier) -> None:
        self.problem, self.candidates, self.verifier = problem, candidates, verifier
        self.baseline, self.refits = candidates[0], 0
        self.judge = _judge(problem, self.baseline)
        self.temper = _CONTROLLED if problem.controlled else _ROUGH
        for candidate in candidates:
            candidate.score = self.judge.score(candidate.correction, candidate.fit)

    def _admit(self, candidate: Candidate) -> bool:
        """Screen a candidate; if its free fit fails, try the best fit that does not."""
        if self.verifier.screen(candidate):
            return True
        if self.refits >= _REFITS or not math.isfinite(candidate.score) or "finite" in candidate.rejection:
            return False
        self.refits += 1
        fit = fit_within(
            self.problem, candidate.fit, self.verifier.probe, self.judge.variance(candidate.fit.misfit)
        )
        if fit is None:
            return False
        candidate.fit, candidate.constrained, candidate.proofs = fit, True, None
        candidate.score = self.judge.score(candidate.correction, candidate.fit)
        return self.verifier.screen(candidate)

    def _rivals(self) -> list[Candidate]:
        """The admissible candidates that carry weight, best first. Two forms of one law count once."""
        rivals: list[Candidate] = []
        forms: list[Array] = []
        sites, best = self.verifier.probe.sites, -math.inf
        for candidate in sorted(self.candidates, key=lambda c: -c.score):
            if (
                rivals
                and not candidate.is_baseline
                and (
                    len(rivals) >= self.temper.rivals
                    or candidate.score < best - _WINDOW * self.temper.temperature
                )
            ):
                continue
            if candidate.rejection or not self._admit(candidate):
                continue
            values = candidate.fit.at(sites)
            size = np.abs(values - self.baseline.fit.at(sites)).max()
            if forms and np.abs(np.array(forms) - values).max(axis=1).min() <= 1e-5 * size:
                candidate.loss = "It is another form of a more compact candidate."
                continue
            rivals.append(candidate)
            forms.append(values)
            best = max(best, candidate.score)
        weights = np.exp(
            [
                (rival.score - best) / self.temper.temperature if rival.score < best else 0.0
                for rival in rivals
            ]
        )
        for candidate in self.candidates:
            candidate.weight = 0.0
        for rival, weight in zip(rivals, weights / weights.sum(), strict=True):
            rival.weight = float(weight)
        return rivals

    def _preference(self, rivals: list[Candidate]) -> list[Candidate]:
        """The baseline if it is plausible; else by expected error over the domain, among plausible laws."""
        sites = self.verifier.probe.sites
        band = [_rival(rival, self.judge, 1.0) for rival in rivals]
        values, effects = linearised(band, sites)
        weights = np.array([rival.weight for rival in rivals])
        squares = cdist(values, values, "sqeuclidean") / sites.shape[1]
        # A law with loose coefficients is a poor bet even if it now sits amid the others.
        looseness = np.array([[(effect**2).sum(axis=0).mean()] for effect in effects])
        expected = np.sqrt(squares + 1.0 * looseness + (0.2 * self.problem.noise.value) ** 2) @ weights
        loss = np.log(expected) - self.temper.parsimony * np.log(np.maximum(weights, 1e-300))
        ordered = [rivals[index] for index in np.argsort(loss, kind="stable")]
        best = max(rival.score for rival in rivals)
        return sorted(ordered, key=lambda c: not (c.is_baseline and c.score > best - _CLEAR))

    def choose(self) -> list[Candidate]:
        """The rivals, led by the law: the first in preference that the prover does not refute."""
        if self._admit(self.baseline):
            self.verifier.prove(self.baseline)
        while rivals := self._rivals():
            ordered = self._preference(rivals)
            tried = [c for c in ordered if c is ordered[0] or c.weight > 0.05 * ordered[0].weight][:_PROOFS]
            for candidate in tried:
                if candidate.proofs is None and not self.verifier.prove(candidate):
                    rejection = candidate.rejection
                    if not self._admit(candidate) or candidate.proofs is not None:
                        candidate.rejection = candidate.rejection or rejection
                    break  # the weights have changed
                if overall(candidate.proofs or []) == "proved" or candidate is tried[-1]:
                    law = candidate if overall(candidate.proofs or []) == "proved" else tried[0]
                    return self._explained([law, *(rival for rival in rivals if rival is not law)])
        self.baseline.weight = 1.0
        return [self.baseline]

    def _explained(self, rivals: list[Candidate]) -> list[Candidate]:
        for candidate in self.candidates:
            behind = (rivals[0].score - candidate.score) / math.log(10)
            if candidate.loss:
                continue
            if candidate.proofs and overall(candidate.proofs) != "proved":
                candidate.loss = "Its constraints could not be proved."
            elif behind > 1:
                cause = (
                    "it fits worse"
                    if candidate.fit.misfit > rivals[0].fit.misfit
                    else "its extra length buys too little"
                )
                candidate.loss = f"It is 10^{behind:.0f} times less plausible: {cause}."
            elif rivals[0].is_baseline:
                candidate.loss = "It is not clearly more plausible than the baseline."
            else:
                candidate.loss = "It is about as plausible, but further from the rivals' consensus."
        return rivals


def _summarise(
    problem: Problem,
    candidates: list[Candidate],
    rivals: list[Candidate],
    judge: Plausibility,
    acquired: Sequence[Measurement],
) -> Assessment:
    """The band about the first of `rivals`, the gate, and the doubts that are left."""
    law, baseline, domain, uses = rivals[0], candidates[0], problem.domain, problem.uses()
    rows = problem.rows(law.fit)
    noise = float(np.median(rows.sd))
    residuals = (rows.values - law.fit.at(rows.points)) / rows.sd
    spacing, shared, significance = neighbourhood(domain.unit(rows.points), residuals)
    values = law.fit.at(uses)
    correction = max(rmse(law.fit.at(places) - baseline.fit.at(places)) for places in (uses, rows.points))
    odds, effect = (
        drift_odds(acquired, judge.length(law.correction.expression)),
        problem.design_effect(law.fit),
    )
    band = Band(
        domain,
        [_rival(candidate, judge, effect) for candidate in rivals],
        Program(baseline.fit.law, domain.names),
        rows.points,
        spacing=min(spacing, 0.1),
        least_size=math.hypot(0.5 * correction, 0.1 * float(values.std())),
        bias=noise * math.sqrt(shared) * (significance > 2),
        drift=float(odds @ DRIFTS) * 1.0,
    )
    errors = _Errors(band, uses, odds)
    multiple = problem.spec.acquisition.gate
    threshold = min(max(_GATE * correction, 0.3 * noise), noise) if multiple is None else multiple * noise
    tolerance = problem.spec.search.tolerance or max(3 * noise, 0.03 * float(values.std()))
    likely, bound = errors.quantile(0.6), errors.quantile(_CONFIDENCE)

    doubts = []
    freedom = max(len(problem.observed) - len(law.fit.theta), 1)
    excess = math.sqrt(law.fit.misfit / freedom)
    if problem.noise.declared and excess > 1.3 and chdtrc(freedom, law.fit.misfit) < 1e-3:
        doubts.append(f"The law misses the data by {excess:.2g} times the declared noise: either is wrong.")
    elif significance > 4 and band.bias > 0.2 * tolerance:
        doubts.append(f"The residuals keep a pattern, of size {band.bias:.3g}, that no candidate explains.")
    # Rivals may agree where nothing was tested only because they were all drawn from the same kinds of form.
    gaps = band.gap(uses) * (not acquired)
    remote, unchecked = np.mean(gaps > 0.2) > 0.15, np.mean(gaps > 0.1) > 0.05
    if bound > tolerance:
        if _Errors(band, uses, np.eye(len(DRIFTS))[0]).quantile(_CONFIDENCE) > tolerance:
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
    return Assessment(candidates, baseline, law, rivals, band, gate, bound > tolerance or remote, doubts)


def _rival(candidate: Candidate, judge: Plausibility, design_effect: float) -> Rival:
    fit = candidate.fit
    root = covariance_root(fit, design_effect * judge.variance(fit.misfit), judge.prior_sd(fit))
    return Rival(fit.program, fit.coefficients, root[: len(fit.coefficients)], candidate.weight)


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
