"""The status of a finished selection, and the plain words for it."""

from collections.abc import Sequence
from dataclasses import dataclass

from egsc_core.evidence.prover import Proof
from egsc_core.evidence.record import Forecast
from egsc_core.evidence.rule import Assessment, Status


@dataclass(frozen=True)
class Verdict:
    status: Status
    words: str
    doubts: list[str]
    advice: str


def give_verdict(assessment: Assessment, proofs: Sequence[Proof], tests: Sequence[Forecast]) -> Verdict:
    doubts = list(assessment.doubts)
    for proof in proofs:
        if proof.outcome == "undetermined":
            doubts.append(f"It could be neither proved nor refuted that the law {proof.constraint}.")
    more = (
        "Run the tests listed as worth running (egsc next says more), add them to the data and select again."
    )
    if not tests:
        more = "No listed test is left to run: add others to the pool, or narrow the domain."
    if not assessment.chosen.is_baseline:
        if not doubts:
            words = "The tests support this correction over the whole declared domain."
            return Verdict(
                "accepted",
                words,
                [],
                "Use the law within its domain, and carry its interval into the design.",
            )
        words = "A correction fits the tests, but the evidence does not yet support it over the whole domain."
        return Verdict("provisional", words, doubts, f"Do not design with it yet. {more}")
    if rejection := assessment.baseline.rejection:
        words = "No candidate meets the constraints, and neither does the baseline."
        advice = (
            "Do not use the baseline over this domain. Check the constraints, or add candidates of your own."
        )
        return Verdict("rejected", words, [f"The baseline is inadmissible. {rejection}"], advice)
    advice = f"Keep the baseline where it was tested. {more}" if doubts else "Keep the baseline."
    if all(candidate.rejection for candidate in assessment.candidates if not candidate.is_baseline):
        return Verdict(
            "rejected", "No admissible correction was found, so the law is the baseline.", doubts, advice
        )
    return Verdict(
        "provisional", "The tests support no correction, so the law is the baseline.", doubts, advice
    )
