"""Least squares through the replay of tests."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy

from egsc_core.arrays import Array
from egsc_core.formula import Program
from egsc_core.problem.base import Fit

if TYPE_CHECKING:
    from egsc_core.problem.replay_model import ReplayProblem

_MAX_ITERATIONS = 16
_STEP = 1e-6  # of a finite difference, relative


def slopes_of(
    problem: ReplayProblem, program: Program, run: Callable[[Array], Array], theta: Array, centre: Array
) -> Array:
    """Finite differences. A coefficient's step moves the law by about a millionth of its size."""
    gradient = program.linearise(problem.sites, theta[: len(program.start)])[1]
    with np.errstate(all="ignore"):
        reach = np.nan_to_num(problem.scale / np.abs(gradient).max(axis=1), posinf=0.0)
    sizes = np.concatenate([reach, np.abs(theta[len(reach) :]) + 0.1])
    sizes = _STEP * np.where(sizes > 0, np.minimum(sizes, np.where(theta, 10 * np.abs(theta), np.inf)), 1.0)
    sizes[theta + sizes > problem.start(program)[1][:, 1]] *= -1
    slopes = [
        (problem.observe(run(theta + step)) - centre) / size
        for step, size in zip(np.diag(sizes), sizes, strict=True)
    ]
    found = np.nan_to_num(np.array(slopes).reshape(len(theta), len(centre)), posinf=0.0, neginf=0.0)
    # A parameter that the tests ignore would otherwise wander on the driver's rounding.
    idle = (
        np.abs(found * sizes[:, None] / problem.sd).max(axis=1, initial=0.0)
        < 1e-9 * np.abs(centre / problem.sd).max()
    )
    found[idle & (np.arange(len(theta)) >= len(theta) - len(problem.parameters))] = 0.0
    return found


def solve(problem: ReplayProblem, program: Program, start: Array, evaluations: int) -> Fit:
    run, bounds = problem.replayer(program.formula), problem.start(program)[1]
    latest: dict[bytes, Array] = {}

    def predicted(theta: Array) -> Array:
        if (key := theta.tobytes()) not in latest:
            latest.clear()
            latest[key] = problem.observe(run(theta))
        return latest[key]

    def residuals(theta: Array) -> Array:
        return (predicted(theta) - problem.observed) / problem.sd

    def jacobian(theta: Array) -> Array:
        return (slopes_of(problem, program, run, theta, predicted(theta)) / problem.sd).T

    misfits: list[float] = []

    def give_up(intermediate_result: Any) -> None:
        """On a law that, at its present rate, would need many more steps to come near the leader."""
        misfits.append(2 * intermediate_result.cost)
        if len(misfits) > 2 and misfits[-1] > 1.2 * problem.leading * (misfits[-3] / misfits[-1]) ** 3:
            raise StopIteration

    # The solver starts strictly inside the bounds, so that is where the start must be finite.
    theta = np.clip(start, *bounds.T)
    unit = np.where(theta, np.abs(theta), 1.0)
    scaled = np.clip(theta / unit, bounds[:, 0] / unit + 1e-7, bounds[:, 1] / unit - 1e-7)
    theta = scaled * unit
    if not np.isfinite(residuals(theta)).all():
        return Fit(program, theta, np.inf, np.zeros((len(theta), len(theta))))
    if evaluations and len(theta):
        with np.errstate(all="ignore"):
            found = scipy.optimize.least_squares(
                lambda x: residuals(x * unit),
                scaled,
                lambda x: jacobian(x * unit) * unit,
                bounds.T / unit,
                x_scale="jac",
                ftol=problem.grain,
                callback=give_up,
                xtol=1e-14,
                gtol=None,
                max_nfev=min(evaluations, _MAX_ITERATIONS),
            )
        theta, misses, slopes = np.clip(found.x * unit, *bounds.T), found.fun, found.jac / unit
    else:
        misses, slopes = residuals(theta), jacobian(theta)
    return Fit(program, theta, float(misses @ misses), slopes.T @ slopes, -misses, slopes.T)
