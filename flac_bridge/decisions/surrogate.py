"""How an excavation responds to its law, learnt from a few runs.

A draw is described by how much stronger it is than the selected law at the plastic strains and confinements that the
excavation visits, by its stiffness, and by what it assumes. A response is a ridge regression on those.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from codegen.zone_size import properties_at, strength
from egsc_core.arrays import Array
from egsc_core.materials.material import SLOTS
from egsc_core.materials.softening import MEASURES
from egsc_core.units import conversion
from flac_bridge.decisions.plausible import Draw, Plausible
from flac_bridge.jobs.fields import Fields
from flac_bridge.jobs.laws import Part

LAW = "the law"
# The ridge on a leading term, and on one that is likely to be small: a square, or a lesser feature of the law.
_LEADING, _LESSER = 1e-3, 0.5


@dataclass(frozen=True)
class Features:
    values: Array  # a row for each draw, in standard deviations from the selected law
    causes: list[str]  # of each column
    rocks: int  # so many columns come first: the strength of each


def _of_rock(plausible: Plausible, number: int, fields: Fields | None, parts: Sequence[Part]) -> Array:
    """Without `fields`, or with nothing yielded in them, the whole domain stands for what is visited."""
    rock = plausible.rocks[number]
    nominal, measure = rock.law(rock.nominal), MEASURES[SLOTS[rock.result.record.target]]
    part = parts[rock.parts[0]]
    kappa = nominal.domain["kappa"][1] * np.linspace(0, 1, 30) ** 2
    volumes, s3, sn = np.ones(30), np.zeros(30), np.zeros(30)
    if (
        fields is not None
        and (
            yielded := fields.parts[rock.parts].any(axis=0) & fields.live & (fields.kappa[:, measure] > 0)
        ).any()
    ):
        zones = np.flatnonzero(yielded)[:: 1 + yielded.sum() // 300]
        unit = conversion(plausible.job.model.unit, nominal.unit)
        kappa, volumes = fields.strain_read(part, measure)[zones], fields.volumes[zones]
        s3, sn = (unit * fields.confinements[name][zones] for name in ("s3", "sn"))
    # A weaker law goes further, so strains about those that were reached count too.
    spread = np.concatenate([0.5 * kappa, kappa, 1.7 * kappa]).clip(0, nominal.domain["kappa"][1])
    weights = np.array([np.tile(volumes * kappa, 3), np.r_[volumes, np.zeros(2 * len(kappa))]])
    s3, sn = np.tile(s3, 3), np.tile(sn, 3)

    def described(draw: Draw) -> list[float]:
        law = rock.law(draw.drawn[number])
        values = properties_at(law, spread, s3, sn)
        found = (weights @ strength(measure, values, sn if measure else s3) / weights.sum(axis=1)).tolist()
        found.append(
            float(weights[0] @ values["joint-dilation" if measure else "dilation"] / weights[0].sum())
        )
        moduli = [law.fitted[key] for key in ("young", "shear") if key in law.fitted]
        return [*found, float(np.log(moduli).sum()) * part.summary["elastic"]]

    values = np.array([described(draw) for draw in plausible.draws]) - described(plausible.nominal)
    values[:, 1] -= values[:, 0] * (values[:, 0] @ values[:, 1]) / (values[:, 0] @ values[:, 0] or 1.0)
    return values


def features_of(plausible: Plausible, fields: Fields | None, parts: Sequence[Part]) -> Features:
    rocks = [_of_rock(plausible, number, fields, parts) for number in range(len(plausible.rocks))]
    values = np.column_stack([*(each[:, 0] for each in rocks), *(each[:, 1:] for each in rocks)])
    causes = [LAW] * values.shape[1]
    for name, (low, high) in plausible.decision.vary.items():
        values = np.column_stack(
            [values, [draw.assumed[name] - (low + high) / 2 for draw in plausible.draws]]
        )
        causes.append(name)
    scales = values.std(axis=0)
    kept = scales > 1e-9 * np.abs(values).max()
    kept[: len(rocks)] = True
    return Features(
        values[:, kept] / np.where(scales[kept], scales[kept], 1.0),
        [c for c, k in zip(causes, kept, strict=True) if k],
        len(rocks),
    )


def _terms(features: Features) -> tuple[Array, list[str], Array]:
    """The regression's columns, with the cause and the ridge of each. The first is the constant."""
    values = np.clip(features.values, -3, 3)  # beyond the runs, a parabola would turn back or run away
    leading = np.array(
        [place < features.rocks or cause != LAW for place, cause in enumerate(features.causes)]
    )
    causes = ["", *features.causes, *np.array(features.causes)[leading].tolist()]
    ridges = np.r_[0.0, np.where(leading, _LEADING, _LESSER), np.full(leading.sum(), 0.1 * _LESSER)]
    return np.column_stack([np.ones(len(values)), values, values[:, leading] ** 2]), causes, ridges


def chosen_draws(features: Features, count: int) -> list[int]:
    """The weak and the strong end of the 95% range, and then each draw within it that the runs so far say least of."""
    values = features.values
    order = np.argsort(values[:, : features.rocks].sum(axis=1), kind="stable")
    chosen = [int(order[round(share * (len(order) - 1))]) for share in (0.025, 0.975)]
    usual = np.ones(len(values), dtype=bool)
    for column, cause in zip(values.T, features.causes, strict=True):
        low, high = np.quantile(column, [0.025, 0.975] if cause == LAW else [0, 1])
        usual &= (column >= low) & (column <= high)
    basis, _, ridges = _terms(features)
    while len(chosen) < count:
        precision = basis[chosen].T @ basis[chosen] + np.diag(0.1 + 20 * ridges)
        variances = np.einsum("ij,ji->i", basis, np.linalg.solve(precision, basis.T)) * np.where(
            usual, 1.0, 1e-9
        )
        variances[chosen] = -1.0
        chosen.append(int(variances.argmax()))
    return chosen


@dataclass(frozen=True)
class Fitted:
    values: Array  # of each draw; infinite where it is at least as weak as a run that did not converge
    samples: Array  # the same, with the regression's own error
    shares: dict[str, float]  # of the variance, by cause


def fitted(features: Features, draws: list[int], responses: Array, nominal: float | None) -> Fitted:
    """`responses` are those of the `draws`, and are infinite for one that did not converge."""
    (everyone, causes, ridges), finite = _terms(features), np.isfinite(responses)
    rows, seen = everyone[draws][finite], responses[finite]
    if nominal is not None and np.isfinite(nominal):
        rows, seen = np.vstack([rows, np.eye(rows.shape[1])[0]]), np.append(seen, nominal)
    if not len(seen):
        return Fitted(np.full(len(everyone), np.inf), np.full(len(everyone), np.inf), {LAW: 1.0})
    logged = bool((seen > 0).all())
    target = np.log(seen) if logged else seen
    solver = np.linalg.solve(rows.T @ rows + np.diag(ridges), rows.T)
    weights = solver @ target
    error = np.sqrt(np.sum((target - rows @ weights) ** 2) / max(len(seen) - np.trace(rows @ solver), 1.0))
    values = everyone @ weights
    samples = values + error * np.random.default_rng(0).normal(size=len(values))
    effects = {cause: np.zeros(len(values)) for cause in features.causes}
    for column, cause in enumerate(causes[1:], 1):
        effects[cause] += everyone[:, column] * weights[column]
    failing = (
        values >= values[draws][~finite].min() if not finite.all() else np.zeros(len(values), dtype=bool)
    )
    values, samples = (
        np.where(failing, np.inf, np.exp(each) if logged else np.maximum(each, 0))
        for each in (values, samples)
    )
    total = sum(each.var() for each in effects.values()) or 1.0
    return Fitted(values, samples, {cause: float(each.var() / total) for cause, each in effects.items()})
