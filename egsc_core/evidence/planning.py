"""A batch of tests: each is the one that most lessens the doubt for its cost, given those before it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from egsc_core.arrays import Array
from egsc_core.display import entry, html_table, listed
from egsc_core.errors import InputError, suggest
from egsc_core.evidence.band import Band
from egsc_core.evidence.envelope import on_the_envelope
from egsc_core.evidence.policies import covariance_of
from egsc_core.evidence.record import Material, Offer, Record
from egsc_core.formula import to_text
from egsc_core.problem import Query

SHOWN_RIVALS = 4
_TYPICAL = 1.38  # the doubt over the error's root mean square, if its square is exponential
_GENEROUS = 12  # tests: if so many would not settle the doubt, none will


@dataclass(frozen=True, repr=False)
class Plan:
    tests: list[Offer]
    rivals: list[tuple[float, str]]  # the weight and formula behind each of a test's outcomes
    doubt: float  # the error that the law may have now, as its verdict has it
    after: float  # and is expected to have after these tests
    at_best: float  # or after a dozen of the best
    tolerance: float
    offered: dict[str, tuple[float, float]]  # the range of each setting, over the tests that were weighed
    material: Material | None
    doubts: list[str]  # that keep the result from being accepted

    def __repr__(self) -> str:
        return "\n".join(entry(label, text) if text else "" for label, text in self.rows())

    def _repr_html_(self) -> str:
        return html_table(row for row in self.rows() if row[1])

    def rows(self) -> list[tuple[str, str]]:
        """In words, each with its label."""
        rows = [
            (f"Law {letter} ({share:.0%})", text)
            for letter, (share, text) in zip("ABCD", self.rivals, strict=False)
        ]
        for number, test in enumerate(self.tests, 1):
            cost = f", at a cost of {test.cost:g}" * (test.cost != 1)
            rows += [("", ""), (f"Test {number}", in_words(test.settings, self.material) + cost)]
            rows += [
                (f"  {letter} expects", listed(each))
                for letter, each in zip("ABCD", test.outcomes, strict=False)
            ]
        errors = f"{self.doubt:.3g} now, and about {self.after:.3g} after these. The tolerance is {self.tolerance:.3g}."
        return [*rows, ("", ""), ("Error of law A", errors), ("Advice", self.advice)]

    @property
    def advice(self) -> str:
        if self.doubt <= self.tolerance and self.doubts:
            return f"The rivals agree within the tolerance, but these tests may not settle the rest. {' '.join(self.doubts)}"
        if self.doubt <= self.tolerance:
            return "The doubt is already within the tolerance. More tests would only sharpen the law."
        if self.offered and not self.tests:
            ranges = ", ".join(
                f"{name} from {low:g} to {high:g}" for name, (low, high) in self.offered.items()
            )
            return (
                f"No feasible test: none is within the limits and the cost. Those that were weighed have {ranges}. "
                "For others, widen the domain or set the limits in [acquisition], and select again."
            )
        if self.at_best > self.tolerance:
            return (
                "No feasible test would settle the doubt. Narrow the domain to where the law will be used, lift the "
                "laboratory's limits, or carry the interval into the design."
            )
        return (
            "These should settle the doubt."
            if self.after <= self.tolerance
            else "These will not be enough alone."
        )


def in_words(settings: Mapping[str, float], material: Material | None) -> str:
    if material is None:
        return listed(settings, 6)
    like = int(settings["like_test"])
    strain = f"{settings['strain']:g}{'%' * (material.strain_unit == '%')}"
    stress = f"{settings['stress']:g} {material.stress_unit}"
    return f"like test {like} ({material.tests[like - 1].name}), at {stress}, to a strain of {strain}"


def within(queries: Sequence[Query], limits: Mapping[str, tuple[float, float]], place: str) -> list[Query]:
    if queries and (unknown := set(limits) - set(queries[0].settings)):
        raise InputError(
            f"{place}: {min(unknown)!r} is not a setting of a test. {suggest(min(unknown), queries[0].settings)}"
        )
    return [
        query
        for query in queries
        if all(low <= query.settings[name] <= high for name, (low, high) in limits.items())
    ]


def batch(
    band: Band,
    queries: Sequence[Query],
    uses: Array,
    count: int,
    spend: float = math.inf,
    thrifty: bool = True,
) -> tuple[list[int], float, float]:
    """The tests, and the law's mean variance over `uses` before and after them.

    `thrifty` takes each by its gain for its cost, and not by its gain alone.
    The true law is taken as Gaussian. The readings of one test share the pattern that the law leaves in its residuals.
    """
    points = np.hstack([*(query.points for query in queries), uses])
    with np.errstate(all="ignore"):
        covariance = np.nan_to_num(covariance_of(band, points, points[:, :0]), posinf=0.0, neginf=0.0)
    ends, used = np.cumsum([0, *(len(query.sd) for query in queries)]), slice(-uses.shape[1], None)
    before = np.diag(covariance)[used].mean() + band.bias**2
    chosen: list[int] = []

    def whitened(index: int, columns: slice) -> Array:
        own = slice(ends[index], ends[index + 1])
        values, vectors = np.linalg.eigh(
            covariance[own, own] + band.bias**2 + queries[index].shared ** 2 + np.diag(queries[index].sd ** 2)
        )
        return (
            vectors.T
            @ covariance[own, columns]
            / np.sqrt(np.maximum(values, queries[index].sd.min() ** 2))[:, None]
        )

    for _ in range(count):
        if not (
            left := [
                index for index, query in enumerate(queries) if index not in chosen and query.cost <= spend
            ]
        ):
            break
        chosen.append(
            best := max(
                left, key=lambda index: np.sum(whitened(index, used) ** 2) / queries[index].cost ** thrifty
            )
        )
        learnt, spend = whitened(best, slice(None)), spend - queries[best].cost
        covariance -= learnt.T @ learnt
    return chosen, float(before), float(max(np.diag(covariance)[used].mean(), 0.0) + band.bias**2)


def _settings(offers: Sequence[Offer]) -> dict[str, list[float]]:
    return {name: [offer.settings[name] for offer in offers] for each in offers[:1] for name in each.settings}


def plan_from(
    record: Record, laws: Band, count: int, limits: Mapping[str, tuple[float, float]], spend: float
) -> Plan:
    if not record.offers and record.next_tests:
        raise InputError(
            "This result is from an earlier egsc, and lists only its own next tests. Select again to plan."
        )
    band = on_the_envelope(laws, record.target, [each.name for each in record.rivals[0].others])
    offered = {
        id(query := Query(o.settings, np.array(o.points), np.array(o.sd), o.cost, o.shared)): (query, o)
        for o in record.offers
    }
    queries, uses = (
        within([query for query, _ in offered.values()], limits, "The limits"),
        band.domain.spread(256),
    )
    gate = record.gate
    doubt, tolerance = (
        (gate.bound, gate.tolerance) if gate.bound and gate.tolerance else (gate.disagreement, gate.threshold)
    )
    # Within a stated sum, one dear test may do more than all the cheap ones.
    ways = (True, False) if math.isfinite(spend) else (True,)
    chosen, before, left = min(
        (batch(band, queries, uses, count, spend, way) for way in ways), key=lambda each: each[2]
    )
    least = batch(band, queries, uses, max(count, _GENEROUS), thrifty=False)[2]
    # A few wild rivals may hold most of the variance, and to rule them out does little for the doubt.
    before = min(before, (doubt / _TYPICAL) ** 2) or 1.0
    after, at_best = (doubt * math.sqrt(min(each / before, 1.0)) for each in (left, min(least, left)))
    rivals = [laws.rivals[0], *sorted(laws.rivals[1:], key=lambda rival: -rival.weight)[: SHOWN_RIVALS - 1]]
    return Plan(
        [offered[id(queries[index])][1] for index in chosen],
        [(rival.weight, to_text(rival.program.formula, 4)) for rival in rivals],
        doubt,
        after,
        at_best,
        tolerance,
        {name: (min(values), max(values)) for name, values in _settings(record.offers).items()},
        record.material,
        [] if record.status == "accepted" else record.doubts or [record.verdict],
    )
