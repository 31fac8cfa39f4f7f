"""A correction on its way through fitting and verification."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from egsc_core.evidence.prover import Proof, overall, prove
from egsc_core.formula import Program
from egsc_core.problem import Correction, Fit, Problem
from egsc_core.problem.probe import Probe


@dataclass(eq=False)
class Candidate:
    correction: Correction
    fit: Fit
    score: float = -math.inf  # higher is better; its meaning is the rule's
    weight: float = 0.0
    constrained: bool = False  # fitted within the constraints, which its free fit broke
    rejection: str = ""  # why it is inadmissible
    repairable: bool = False  # whether other coefficients might mend that
    loss: str = ""  # why it lost, if it was not rejected
    proofs: list[Proof] | None = None

    @property
    def is_baseline(self) -> bool:
        return self.correction.source == "baseline"


class Verifier:
    """Screens candidates at points, and proves the few that might be returned."""

    def __init__(self, problem: Problem, baseline: Fit, amplification: float) -> None:
        self.problem, self.baseline, domain = problem, baseline.law, problem.domain
        self.baseline_fit = baseline
        tested = problem.rows(baseline).points
        sites = np.hstack([domain.rim(64), domain.spread(96), tested[:, :: 1 + tested.shape[1] // 24]])
        self.probe = Probe(
            problem.conditions, domain, self.baseline, sites[:, domain.contains(sites)], problem.scale
        )
        reach = np.nan_to_num(np.abs(Program(self.baseline, domain.names).values(sites)), posinf=0.0).max()
        self.ceiling = amplification * max(problem.scale, reach)

    def screen(self, candidate: Candidate) -> bool:
        fit, candidate.repairable = candidate.fit, False
        if not math.isfinite(fit.misfit):
            candidate.rejection = "It is not finite on the data."
        elif violation := self.probe.violation(fit.program, fit.coefficients, self.ceiling):
            candidate.repairable = any(violation.label == c.label for c in self.problem.conditions)
            candidate.rejection = self._failure(
                violation.label, self.problem.domain.describe(violation.point)
            )
        else:
            candidate.rejection = self.problem.objection(fit, self.baseline_fit)
        return not candidate.rejection

    def prove(self, candidate: Candidate) -> bool:
        """False, with the reason on the candidate, if it is violated or may not be finite."""
        problem = self.problem
        fit, domain = candidate.fit, problem.domain
        conditions = [*problem.conditions, *problem.further_conditions(fit)]
        candidate.proofs = prove(
            fit.law, self.baseline, conditions, domain, problem.scale, self.probe.every_part
        )
        for proof in candidate.proofs:
            if proof.outcome == "violated":
                point = np.array(list(proof.point.values()))
                candidate.rejection = self._failure(proof.constraint, problem.domain.describe(point))
                self.probe = self.probe.including(point)  # its like will now fail sooner
        for name, law, wanted, scale in problem.other_laws(fit):
            for proof in prove(law, law, wanted, domain, scale) if law.args else []:
                candidate.proofs.append(replace(proof, constraint=f"of {name} {proof.constraint}"))
                if proof.outcome == "violated":
                    candidate.rejection = (
                        f"Fitted with it, the law of {name} fails the check that it {proof.constraint}."
                    )
        for label, holds in problem.further_checks(fit).items():
            candidate.proofs.append(Proof(label, "proved" if holds else "violated", "a replay of every test"))
            if not holds:
                candidate.rejection = f"It fails the check that the law {label}."
        if overall(candidate.proofs[:1]) == "undetermined":
            candidate.rejection = "It could not be shown to be finite over the whole domain."
        return not candidate.rejection

    @staticmethod
    def _failure(label: str, place: str) -> str:
        return f"It fails the check that the law {label}, at {place}."
