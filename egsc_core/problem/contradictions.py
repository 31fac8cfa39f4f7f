"""Refusing constraints that the data contradict beyond their noise.

A refusal must be sure, so only gross contradictions count. A milder one leaves a law that misfits, which
the verdict then reports.
"""

from collections.abc import Callable, Sequence

import numpy as np
import scipy

from egsc_core.errors import InputError
from egsc_core.formula import Program, constant
from egsc_core.problem.base import Rows
from egsc_core.problem.constraints import Condition
from egsc_core.problem.domain import Domain
from egsc_core.problem.probe import Probe
from egsc_core.problem.smoothing import Smoother

_FALSE_ALARM = 1e-5  # the chance that noise alone puts any row beyond a bound by so much


def check_consistent(
    conditions: Sequence[Condition], domain: Domain, rows: Rows, place: Callable[[int], str], source: str
) -> None:
    deviations = -scipy.special.ndtri(_FALSE_ALARM / len(rows.values))
    shapes = []
    for condition in conditions:
        if any(term.of_baseline for term in condition.terms) or condition.key in ("saturates", "one_peak"):
            continue
        if condition.order or len(condition.terms) > 1:
            shapes.append(condition)
            continue
        margins = condition.terms[0].weight * rows.values
        margins += Program(condition.offset, domain.names).values(rows.points)
        excess = (np.abs(margins) if condition.equality else -margins) / rows.sd
        for name, value in condition.boundary.items():
            axis = domain.names.index(name)
            distance = rows.points[axis] - Program(value, domain.names).values(rows.points)
            excess[np.abs(distance) > 1e-9 * domain.width[axis]] = 0
        if excess[worst := int(excess.argmax())] > deviations:
            raise InputError(
                f"{source}, [constraints] {condition.key}: the data contradict that the law {condition.label}. "
                f"At {place(worst)} the response is {rows.values[worst]:g}, which misses by "
                f"{excess[worst]:.3g} times the noise."
            )
    if shapes:
        _check_shapes(shapes, domain, rows, source)


def _check_shapes(conditions: Sequence[Condition], domain: Domain, rows: Rows, source: str) -> None:
    """Compare a smooth surface through the data with itself, over long steps between tested places."""
    typical = float(np.median(rows.sd))
    surface = Smoother(rows.points, rows.values, rows.sd / typical)
    noise, count = max(typical, surface.noise), len(surface.values)
    near = min(0.5 * count ** (-1 / len(domain.names)), 0.15)
    tested = np.ptp(rows.points, axis=1) / domain.width
    for condition in conditions:
        reach = tested[domain.names.index(condition.along)] / condition.order if condition.order else 0.0
        for step in (reach / 4, reach / 2, reach) if reach else (None,) * (not condition.order):
            probe = Probe([condition], domain, constant(0), surface.points[:, :: 1 + count // 60], 1.0, step)
            differences = probe.on_law * (step or 1.0) ** condition.order
            supported = abs(differences) @ (surface.gap(probe.points) > near) == 0
            weights = (differences @ surface.influence(probe.points))[supported]
            margins = weights @ surface.values
            miss = np.abs(margins) if condition.equality else -margins
            allowed = noise * (3 + 5 * np.linalg.norm(weights, axis=1)) + 0.1 * np.ptp(rows.values)
            if (miss > allowed).any():
                worst = int((miss - allowed).argmax())
                raise InputError(
                    f"{source}, [constraints] {condition.key}: the data contradict that the law "
                    f"{condition.label}. From {domain.describe(probe.origins[:, supported][:, worst])} they go "
                    f"the other way by {miss[worst]:.3g}, where the noise is {noise:.3g}."
                )
