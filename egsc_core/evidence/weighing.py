"""Weighing the candidates by their evidence, and choosing the law among them."""

import math
from dataclasses import dataclass

import numpy as np
import scipy

from egsc_core.arrays import Array
from egsc_core.evidence.band import Rival, linearised
from egsc_core.evidence.candidate import Candidate, Verifier
from egsc_core.evidence.fitting import covariance_root, fit_within
from egsc_core.evidence.prover import overall
from egsc_core.problem import Problem
from egsc_core.sources.plausibility import Plausibility

_WINDOW = 10.0  # a candidate this many nats behind the best has no weight worth counting
_REFITS = 8  # fits within the constraints, per assessment
_PROOFS = 4  # laws tried in search of one that is proved
_CLEAR = 3.0  # the baseline stands unless a correction is this many nats ahead of it


@dataclass(frozen=True)
class _Temper:
    temperature: float  # flattens the weights, since the search finds only some of the plausible laws
    rivals: int
    parsimony: float  # how far the choice follows a law's own weight, and not the consensus


# With a known noise and independent rows, the truth may well be among the candidates. Real specimens follow
# no short formula, and there a broad consensus predicts better than the most plausible law.
_CONTROLLED = _Temper(1.3, 32, 0.3)
_ROUGH = _Temper(3.0, 80, 0.02)


def judge_of(problem: Problem, baseline: Candidate, leader: Candidate) -> Plausibility:
    return Plausibility(
        problem.baseline,
        len(problem.domain.names),
        len(problem.observed),
        problem.noise.confidence,
        baseline.fit.misfit,
        problem.controlled,
        problem.redundancy(leader.fit),
        problem.scatter(leader.fit),
    )


def as_rival(candidate: Candidate, judge: Plausibility, design_effect: float, scatter: float = 0.0) -> Rival:
    """`scatter` is the share by which specimens differ."""
    fit, variance = candidate.fit, design_effect * judge.variance(candidate.fit.misfit)
    root = covariance_root(fit, variance, judge.prior_sd(fit))
    if scatter and judge.scatter and fit.slopes is not None and len(root):
        moved = scatter / variance * root.T @ judge.scatter.pulls(fit.slopes)
        root = root @ np.linalg.cholesky(np.eye(len(root)) + np.nan_to_num(moved @ moved.T))
    own = len(fit.coefficients)
    return Rival(fit.program, fit.coefficients, root[:own], candidate.weight, fit.theta[own:], root[own:])


class Weighing:
    """Finds the admissible rivals, their weights, and the one to return."""

    def __init__(self, problem: Problem, candidates: list[Candidate], verifier: Verifier) -> None:
        self.problem, self.candidates, self.verifier = problem, candidates, verifier
        self.baseline, self.refits = candidates[0], 0
        leader = min(candidates, key=lambda c: c.fit.misfit)
        informed = problem.starting_from(leader.fit)
        self.judge = judge_of(informed, self.baseline, leader)
        self.temper = _CONTROLLED if informed.controlled else _ROUGH
        for candidate in candidates:
            candidate.score = self.judge.score(candidate.correction, candidate.fit)

    def _admit(self, candidate: Candidate) -> bool:
        """Screen a candidate; if its free fit fails, try the best fit that does not."""
        if self.verifier.screen(candidate):
            return True
        if self.refits >= _REFITS or not math.isfinite(candidate.score) or not candidate.repairable:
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
        uncorrected = self.baseline.fit.at(sites)
        for candidate in sorted(self.candidates, key=lambda c: -c.score):
            behind = best - candidate.score > _WINDOW * self.temper.temperature
            if (behind or len(rivals) >= self.temper.rivals) and not candidate.is_baseline:
                continue
            if candidate.rejection or not self._admit(candidate):
                continue
            values = candidate.fit.at(sites)
            size = np.abs(values - uncorrected).max()
            if forms and np.abs(np.array(forms) - values).max(axis=1).min() <= self.problem.sameness * size:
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
        band = [as_rival(rival, self.judge, 1.0) for rival in rivals]
        values, effects = linearised(band, sites)
        weights = np.array([rival.weight for rival in rivals])
        squares = scipy.spatial.distance.cdist(values, values, "sqeuclidean") / sites.shape[1]
        # A law with loose coefficients is a poor bet even if it now sits amid the others.
        looseness = np.array([[(effect**2).sum(axis=0).mean()] for effect in effects])
        expected = np.sqrt(squares + looseness + (0.2 * self.problem.noise.value) ** 2) @ weights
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
            if candidate.loss or candidate.rejection or not self.verifier.screen(candidate):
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
