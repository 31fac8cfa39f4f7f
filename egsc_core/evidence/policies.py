"""Policies that choose the next test. Each scores every query, and the highest score is taken."""

from collections.abc import Callable, Sequence

import numpy as np
import scipy

from egsc_core.arrays import Array
from egsc_core.evidence.band import Band, linearised
from egsc_core.problem import Query
from egsc_core.problem.smoothing import matern

_DRIFT_LENGTH = 0.8  # over which an unseen error keeps its sign, in widths of the domain


def _disagreement(band: Band, points: Array, sd: Array, uses: Array, ahead: bool) -> Array:
    """The weighted standard deviation of the rivals' predictions."""
    means = linearised(band.rivals, points)[0]
    return np.sqrt(band.weights @ (means - band.weights @ means) ** 2)


def _space_filling(band: Band, points: Array, sd: Array, uses: Array, ahead: bool) -> Array:
    return band.gap(points)


def _information(band: Band, points: Array, sd: Array, uses: Array, ahead: bool) -> Array:
    """The expected information on which rival is right, plus that on its coefficients.

    With p_q = Normal(M_q, σ² + v_q): Σ w_q E_q[ln p_q − ln Σ w_r p_r] + Σ w_q ½ ln(1 + v_q/σ²).
    """
    means, effects = linearised(band.rivals, points)
    own = np.array([(effect**2).sum(axis=0) for effect in effects])
    variances, weights = sd**2 + own, np.maximum(band.weights, 1e-300)
    nodes, shares = np.polynomial.hermite_e.hermegauss(24)
    structure = np.zeros(points.shape[1])
    for rival, weight in enumerate(weights):
        outcomes = means[rival] + np.sqrt(variances[rival]) * nodes[:, None]
        log_densities = -0.5 * ((outcomes[:, None] - means) ** 2 / variances + np.log(variances))
        mixture = scipy.special.logsumexp(log_densities, b=weights[:, None], axis=1)
        structure += weight * (shares / shares.sum()) @ (log_densities[:, rival] - mixture)
    return np.clip(structure, 0, -weights @ np.log(weights)) + weights @ (0.5 * np.log1p(own / sd**2))


def covariance_of(band: Band, points: Array, further: Array) -> Array:
    """Of the true law: at `points`, with those and the `further` ones."""
    count, everywhere = points.shape[1], np.hstack([points, further])
    means, effects = linearised(band.rivals, everywhere)
    roots = np.sqrt(band.weights)
    spread = (means - band.weights @ means) * roots[:, None]
    modes = np.vstack([spread, *(root * effect for root, effect in zip(roots, effects, strict=True))])
    unseen = band.drift * band.exposure(everywhere)
    correlation = matern(band.domain.unit(points), band.domain.unit(everywhere), _DRIFT_LENGTH)
    return modes[:, :count].T @ modes + np.outer(unseen[:count], unseen) * correlation


def _variance(band: Band, points: Array, sd: Array, uses: Array, ahead: bool) -> Array:
    """How far one observation lowers the law's variance, averaged over where it is used.

    Looking `ahead`, the best second observation counts too. Alone, the best test is a compromise; two do
    better apart.
    """
    count, covariance = points.shape[1], covariance_of(band, points, uses)
    among, with_uses = covariance[:, :count], covariance[:, count:]
    variance = np.diag(among) + band.bias**2 + sd**2
    overlap = with_uses @ with_uses.T / uses.shape[1]
    alone = np.diag(overlap) / variance
    if not ahead:
        return alone
    slope = among / variance[:, None]  # of the second observation, by column, on the first, by row
    second = np.diag(overlap) - 2 * slope * overlap + slope**2 * np.diag(overlap)[:, None]
    second /= variance - slope * among
    np.fill_diagonal(second, 0.0)
    return alone * 1.001 + second.max(axis=1)  # of a pair, the better one goes first


POLICIES: dict[str, Callable[[Band, Array, Array, Array, bool], Array]] = {
    "variance": _variance,
    "disagreement": _disagreement,
    "space-filling": _space_filling,
    "information": _information,
}


def worth(policy: str, band: Band, queries: Sequence[Query], uses: Array, ahead: bool = False) -> Array:
    """Each query's score: the mean over the points at which it observes the law."""
    points = np.hstack([query.points for query in queries])
    sd = np.concatenate([query.sd for query in queries])
    blocks = [slice(first, first + 600) for first in range(0, len(sd), 600)]
    with np.errstate(all="ignore"):
        scores = np.concatenate([POLICIES[policy](band, points[:, b], sd[b], uses, ahead) for b in blocks])
    counts = np.array([len(query.sd) for query in queries])
    return np.add.reduceat(np.nan_to_num(scores, posinf=0.0), np.cumsum(counts) - counts) / counts


def spread_out(scores: Array, queries: Sequence[Query], band: Band, count: int) -> list[int]:
    """The best `count` queries to run as a batch: each choice discounts those near it."""
    places = band.domain.unit(np.array([query.points.mean(axis=1) for query in queries]).T)
    scores, chosen = scores + 1e-300, []
    for _ in range(min(count, len(queries))):
        chosen.append(int(scores.argmax()))
        scores = scores * (1 - matern(places[:, chosen[-1:]], places, 0.4)[0] ** 2)
        scores[chosen] = -1.0
    return chosen
