"""What the law foresees of a test, and how a measurement bears that out."""

from dataclasses import replace

import numpy as np
import scipy

from egsc_core.evidence.allowance import DRIFTS
from egsc_core.evidence.band import Band
from egsc_core.evidence.policies import spread_out, worth
from egsc_core.evidence.record import Forecast, Measurement, Settings
from egsc_core.evidence.rule import Assessment
from egsc_core.problem import Problem, Query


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


def next_tests(problem: Problem, assessment: Assessment, settings: Settings) -> list[Forecast]:
    """The tests worth running next, if doubt is left."""
    queries = problem.queries(assessment.chosen.fit) if assessment.gate.open or assessment.doubts else []
    if not queries:
        return []
    band = assessment.query_band or assessment.band
    scores = worth(settings.policy, band, queries, problem.uses())
    chosen = spread_out(scores, queries, band, settings.budget or 3)
    return [_forecast(assessment.band, queries[index]) for index in chosen]
