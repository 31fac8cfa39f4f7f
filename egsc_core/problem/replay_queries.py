"""The whole tests that could be run next."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from egsc_core.arrays import Array
from egsc_core.problem.base import Fit, Query
from egsc_core.problem.implied_law import law_points
from egsc_core.problem.specimens import Specimen, applied_stress, variation

if TYPE_CHECKING:
    from egsc_core.problem.replay_model import ReplayProblem

_QUERY_POINTS = 8  # that stand for what one test would show of the law


def offered(problem: ReplayProblem, settings: Mapping[str, float]) -> Specimen:
    return variation(
        problem.patterns[int(settings["like_test"]) - 1],
        settings["stress"],
        settings["strain"],
        problem.spec.units,
    )


def queries(problem: ReplayProblem, fit: Fit) -> list[Query]:
    offers = _default_pool(problem) if problem.pool is None else problem.pool
    done = {(s.name, applied_stress(s)) for s in problem.specimens if s not in problem.patterns}
    queries = []
    for number, stress, strain, cost in offers.tolist():
        settings = {"like_test": number, "stress": stress, "strain": strain}
        if (label(settings), stress) in done:
            continue
        alone = replace(problem, specimens=[offered(problem, settings)])
        points, yielding = law_points(alone, alone.table(fit))
        points = points[:, yielding & alone.domain.contains(np.nan_to_num(points, nan=np.inf))]
        if points.size:
            points = points[:, np.linspace(0, points.shape[1] - 1, _QUERY_POINTS).round().astype(int)]
            queries.append((settings, points, cost))
    sd = np.full(_QUERY_POINTS, np.median(problem.rows(fit).sd))
    return [Query(settings, points, sd, cost) for settings, points, cost in queries]


def outcome(problem: ReplayProblem, query: Query, fit: Fit) -> dict[str, float]:
    specimen = offered(problem, query.settings)
    # A brittle peak comes early, and would fall between the readings.
    strains = np.pad(specimen.loading.strains, ((1, 0), (0, 0)))
    travel = np.r_[0, np.abs(np.diff(strains, axis=0)).sum(axis=1).cumsum()]
    steps = np.union1d(travel, travel[-1] * np.linspace(0, 1, 500) ** 3)
    fine = np.column_stack([np.interp(steps, travel, each) for each in strains.T])
    specimen = replace(specimen, loading=replace(specimen.loading, strains=fine))
    table = replace(problem, specimens=[specimen]).table(fit)
    stresses = [name for name, reading in specimen.loading.readings.items() if not reading.is_strain]
    name = "s" + specimen.driven[1:] if specimen.spec.kind == "strain-path" else stresses[0]
    values = specimen.read(name, table, problem.spec.units)
    return {f"peak {name}": float(values[np.abs(values).argmax()]), f"last {name}": float(values[-1])}


def _default_pool(problem: ReplayProblem) -> Array:
    """The longest test of each kind, over the range of stress, taken 1, 2 and 4 times as far, or as the domain needs."""
    patterns, variables = problem.patterns, problem.spec.variables
    by_reach = sorted(enumerate(patterns, 1), key=lambda entry: np.abs(entry[1].loading.strains).max())
    effective = [applied_stress(specimen) - specimen.spec.pore_pressure for specimen in patterns]
    declared = [variables[name].domain for name in ("s3", "sn") if name in variables]
    low, high = declared[0] if declared else (min(effective), max(effective))
    if limit := problem.spec.acquisition.limits.get("stress"):
        low, high = max(low, limit[0]), min(high, limit[1])
    longest = problem.spec.acquisition.limits.get("strain", (0, np.inf))[1]
    needed, offers = variables["kappa"].domain[1] if "kappa" in variables else 0.0, []
    for number, pattern in {entry[1].spec.kind: entry for entry in by_reach}.values():
        reach = np.abs(pattern.columns[pattern.driven]).max()
        reaches = [
            min(reach * n, longest)
            for n in (1, 2, 4, 8, 16, 32)
            if n == 1
            or (reach * n <= 0.5 * problem.spec.units.per_fraction and (n <= 4 or reach * n < 1.6 * needed))
        ]
        stresses = np.unique(np.linspace(max(low, 0), high, 9)) + pattern.spec.pore_pressure
        offers += [(number, stress, strain, 1.0) for stress in stresses for strain in sorted(set(reaches))]
    return np.array([[float(f"{value:.4g}") for value in offer] for offer in offers])


def label(settings: Mapping[str, float]) -> str:
    return f"like test {settings['like_test']:g}, at {settings['stress']:g}, to {settings['strain']:g}"
