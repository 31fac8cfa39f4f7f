"""What the law foresees of a test, and how a measurement bears that out."""

import math
from dataclasses import replace

import numpy as np
import scipy

from egsc_core.evidence.allowance import DRIFTS
from egsc_core.evidence.band import Band
from egsc_core.evidence.planning import SHOWN_RIVALS, batch, within
from egsc_core.evidence.policies import spread_out, worth
from egsc_core.evidence.record import Forecast, Measurement, Offer, Settings
from egsc_core.evidence.rule import Assessment
from egsc_core.problem import Problem, Query

_OFFERS = 300  # that a record keeps


def _forecast(band: Band, query: Query) -> Forecast:
    law = band.rivals[0]
    low, high = band.interval(0.9, query.points, float(query.sd.mean()))
    predicted = law.program.values(query.points, law.theta).mean()
    return Forecast(settings=dict(query.settings), predicted=predicted, low=low.mean(), high=high.mean())


def score_measurement(before: Problem, after: Problem, assessment: Assessment, query: Query) -> Measurement:
    """A new test as a test of the prediction, before anything is fitted to it."""
    band = assessment.band
    rows = after.take(np.arange(len(before.observed), len(after.observed))).rows(assessment.chosen.fit)
    means, variances = replace(band, drift=0.0).components(rows.points)
    variances = variances + rows.sd**2 + (DRIFTS[:, None, None] * band.exposure(rows.points)) ** 2
    # The readings of one test are far from independent: together they count as one.
    log_densities = -0.5 * ((rows.values - means) ** 2 / variances + np.log(variances / rows.sd**2)).mean(
        axis=2
    )
    low, high = replace(band, drift=0.0).interval(0.99, rows.points, float(rows.sd.mean()))
    return Measurement(
        **_forecast(band, query).model_dump(),
        response=after.latest_response(),
        measured=rows.values.mean(),
        surprising=bool(np.mean((rows.values < low) | (rows.values > high)) > 0.25),
        drift_evidence=scipy.special.logsumexp(log_densities, b=band.weights, axis=1).tolist(),
    )


def feasible(problem: Problem, assessment: Assessment) -> list[Query]:
    place = f"{problem.source}, [acquisition] limits"
    queries = within(problem.queries(assessment.chosen.fit), problem.spec.acquisition.limits, place)
    if (
        not (queries and assessment.scatter)
        or (rows := problem.rows_to_search(assessment.chosen.fit)).ways is None
    ):
        return queries
    # One more specimen will say no more than each of the others did.
    rows_each = len(rows.values) / len(set(problem.groups["test"]))
    widening = math.sqrt(max(assessment.variance * len(queries[0].sd) / rows_each, 1.0))
    shared = assessment.scatter * float(np.median(np.abs(rows.ways[0])))
    return [replace(query, sd=widening * query.sd, shared=shared) for query in queries]


def best_query(
    problem: Problem, assessment: Assessment, queries: list[Query], policy: str, ahead: bool
) -> Query:
    band = assessment.query_band or assessment.band
    if policy == "variance" and len(queries[0].sd) > 1:
        return queries[batch(band, queries[:_OFFERS], problem.uses(), 1)[0][0]]
    costs = np.array([query.cost for query in queries])
    return queries[int((worth(policy, band, queries, problem.uses(), ahead) / costs).argmax())]


def outlook(
    problem: Problem, assessment: Assessment, settings: Settings
) -> tuple[list[Forecast], list[Offer]]:
    """The tests worth running next, if doubt is left; and all that could be run."""
    if not (queries := feasible(problem, assessment)):
        return [], []
    band, count = assessment.query_band or assessment.band, settings.budget or 3
    scores = worth(settings.policy, band, queries, problem.uses()) / [query.cost for query in queries]
    kept = np.sort(np.argsort(-scores, kind="stable")[:_OFFERS])
    queries, scores = [queries[index] for index in kept], scores[kept]
    chosen: list[int] = []
    if assessment.gate.open or assessment.doubts:
        by_variance = settings.policy == "variance"
        chosen = (
            batch(band, queries, problem.uses(), count)[0]
            if by_variance
            else spread_out(scores, queries, band, count)
        )
    leading = sorted(assessment.rivals[1:], key=lambda rival: -rival.weight)[: SHOWN_RIVALS - 1]
    with np.errstate(all="ignore"):
        offers = [
            Offer(
                settings=dict(query.settings),
                cost=query.cost,
                points=query.points.tolist(),
                sd=query.sd.tolist(),
                shared=query.shared,
                outcomes=[problem.outcome(query, rival.fit) for rival in (assessment.chosen, *leading)],
            )
            for query in queries
        ]
    return [_forecast(assessment.band, queries[index]) for index in chosen], offers
