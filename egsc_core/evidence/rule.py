"""What the loop asks of a rule, and what it gets back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol, cast

from egsc_core.evidence.band import Band
from egsc_core.evidence.candidate import Candidate, Verifier
from egsc_core.evidence.record import Gate, Measurement, Trial, Withheld
from egsc_core.problem import Correction, Fit, Problem

Status = Literal["accepted", "provisional", "rejected"]


@dataclass(eq=False)
class Assessment:
    """A rule's view of the candidates on the data so far."""

    candidates: list[Candidate]
    baseline: Candidate
    chosen: Candidate
    rivals: list[Candidate]  # those of `band`, in its order
    band: Band
    gate: Gate
    ambiguous: bool  # whether material doubt is left
    doubts: list[str] = field(default_factory=list)  # the requirements of evidence that are unmet
    query_band: Band | None = None  # the rivals that choose the next test, if they are not `band`'s
    scatter: float = 0.0  # the share by which specimens differ
    variance: float = 1.0  # the factor on the observations' variances that the residuals call for
    # Set by the selector. A problem may have several targets, and then it matters at which it was aimed.
    problem: Problem = field(default=cast(Problem, None))
    uncorrected: tuple[Problem, Fit] = field(
        default=cast(tuple[Problem, Fit], None)
    )  # with every target at its baseline
    trials: list[Trial] = field(default_factory=list)


class Rule(Protocol):
    """Ranks candidates, and decides when to measure and when to accept."""

    policy: str  # its own way to choose a test
    amplification: float  # a law may be this many times the largest response or baseline
    searches_again: bool  # after each measurement

    def training(self, problem: Problem) -> Problem:
        """The observations that sources see, and to which coefficients are fitted."""

    def assess(
        self,
        problem: Problem,
        proposals: Sequence[Correction],
        verifier: Verifier,
        acquired: Sequence[Measurement],
    ) -> Assessment: ...

    def conclude(
        self, problem: Problem, assessment: Assessment, withheld: Withheld, acquired: Sequence[Measurement]
    ) -> Assessment:
        """The final assessment, once the withheld error is known."""
