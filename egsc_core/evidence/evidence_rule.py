"""The default rule: weigh every candidate on all visible data, and accept only what the doubt allows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from egsc_core.evidence.candidate import Candidate, Verifier
from egsc_core.evidence.doubt import summarise
from egsc_core.evidence.fitting import fit_law
from egsc_core.evidence.record import Measurement, Withheld
from egsc_core.evidence.rule import Assessment
from egsc_core.evidence.weighing import Weighing, judge_of
from egsc_core.formula import Program
from egsc_core.problem import Correction, Problem
from egsc_core.problem.corrections import unchanged

_DECISIVE = 6.0  # nats ahead of the baseline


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
        candidates[0].fit = min(candidates[0].fit, verifier.baseline_fit, key=lambda fit: fit.misfit)
        weighing = Weighing(problem, candidates, verifier)
        return summarise(problem, candidates, weighing.choose(), weighing.judge, acquired)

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
        # One fold may withhold the very rows that show the trend, and dominate the pooled error. So the
        # correction is kept, though not accepted, if it helps the typical group; or if its evidence is decisive
        # and cannot be a fit to what each declared group shares.
        typical = sum(np.log((group.law + 1e-300) / (group.baseline + 1e-300)) for group in withheld.groups)
        decisive = chosen.score - baseline.score > _DECISIVE
        if problem.groups and not acquired:
            decisive = _gain_within_groups(problem, chosen, baseline) > 2 * _DECISIVE
        # With other targets corrected too, this one's baseline is no fallback.
        if (
            baseline.rejection
            or decisive
            or typical < 0
            or assessment.uncorrected[0] is not assessment.problem
        ):
            return replace(assessment, doubts=[doubt, *assessment.doubts])
        chosen.loss = doubt
        rivals = [baseline, *(rival for rival in assessment.rivals if not rival.is_baseline)]
        baseline.weight = 1.0
        fallback = summarise(
            problem, assessment.candidates, rivals, judge_of(problem, baseline, chosen), acquired
        )
        kept = {name: getattr(assessment, name) for name in ("problem", "uncorrected", "trials")}
        return replace(fallback, doubts=[doubt, *fallback.doubts], **kept)


def _gain_within_groups(problem: Problem, law: Candidate, baseline: Candidate) -> float:
    """The gain in log likelihood that is left when every group may have an offset of its own."""
    groups = [rows for fold in problem.folds() for rows in fold.groups.values()]
    before, after = (
        sum(len(rows) * np.var(residuals[rows]) for rows in groups) + 1e-300
        for residuals in (problem.residuals(baseline.fit), problem.residuals(law.fit))
    )
    freedom = len(problem.observed) - len(groups) - len(law.fit.theta) + len(baseline.fit.theta)
    return float(0.5 * max(freedom, 0) / problem.redundancy(law.fit) * np.log(before / after))
