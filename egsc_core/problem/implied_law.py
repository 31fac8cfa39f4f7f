"""What stress-strain tests say of the law itself, and how far they reach."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from egsc_core.arrays import Array, Mask
from egsc_core.formula import Formula, constant
from egsc_core.materials import driver
from egsc_core.materials.material import SLOTS
from egsc_core.materials.softening import MEASURES
from egsc_core.problem import replay_residuals
from egsc_core.problem.base import Fit, Rows

if TYPE_CHECKING:
    from egsc_core.problem.replay_model import ReplayProblem


def law_points(problem: ReplayProblem, table: Array) -> tuple[Array, Mask]:
    """Where each row read the target's law, and the rows in which its own kind of yield went on."""
    measure, batch = MEASURES[SLOTS[problem.target]], problem.rig.batch
    inputs = np.repeat(batch.attributes, np.diff(batch.first), axis=0).T
    inputs[0] = table[:, driver.LAW_STRAINS + measure] * problem.spec.units.per_fraction
    inputs[1:3] = table[:, [driver.LAW_S3, driver.LAW_SN]].T
    strain = table[:, driver.PLASTIC + measure]
    before = np.roll(strain, 1)
    before[batch.first[:-1]] = 0.0
    return inputs[[problem.rig.inputs.index(name) for name in problem.domain.names]], strain > before


def rows(problem: ReplayProblem, fit: Fit, shifting: bool = False) -> Rows:
    """The property that the measurements imply, in each row where the replay is yielding.

    The law is shifted by a small constant, which shows how each reading and the plastic strain respond.
    Least squares then gives, for each row, the shift δ that would match it: there the law is f(x) + δ.
    With `shifting`, also how the rows would move with the other fitted properties, and with each specimen.
    """
    shift = 1e-5 * problem.scale
    table = problem.table(fit)
    shifted = problem.replayer(Formula("add", (fit.program.formula, constant(shift))), width=driver.COLUMNS)(
        fit.theta
    )
    (points, yielding), moved = law_points(problem, table), law_points(problem, shifted)[0]
    response = np.nan_to_num((problem.observe(shifted) - problem.observe(table)) / shift / problem.sd)
    information = np.bincount(problem.owners, response**2, len(table))
    pull = np.bincount(
        problem.owners,
        response * np.nan_to_num(problem.observed - problem.observe(table)) / problem.sd,
        len(table),
    )
    yielding &= information > 1e-4 * information.max()
    if not yielding.any():  # nothing is learnt
        corner = problem.domain.spread(1)
        return Rows(corner, fit.at(corner), np.array([1e6 * problem.scale]))
    offsets = pull[yielding] / information[yielding]
    points = points[:, yielding] + np.nan_to_num(moved - points)[:, yielding] / shift * offsets
    points = np.clip(points, problem.domain.low[:, None], problem.domain.high[:, None])
    found = Rows(points, fit.at(points) + offsets, (information[yielding] ** -0.5).astype(float))
    if not shifting:
        return found

    def in_law(changes: Array) -> Array:
        """The shift of the law, in each row, that comes nearest to each change in the scaled readings."""
        pulls = [np.bincount(problem.owners, response * change, len(table))[yielding] for change in changes]
        return np.array(pulls) / information[yielding]

    if len(fit.theta) > (own := len(fit.coefficients)):
        slopes = problem.linearise(fit.program, fit.theta)[1][own:] / problem.sd
        slopes /= np.linalg.norm(slopes, axis=1)[:, None] + 1e-300
        shifts = in_law(slopes)
        # What no change of the law could mimic holds them, as the elastic rows hold the modulus.
        values, vectors = np.linalg.eigh(slopes @ slopes.T - shifts * information[yielding] @ shifts.T)
        found = replace(found, shifts=(vectors / np.sqrt(np.maximum(values, 1e-6))).T @ shifts)
    if (ways := replay_residuals.ways_to_scatter(problem, fit)) is not None:
        specimens = np.searchsorted(problem.rig.batch.first, np.flatnonzero(yielding), side="right")
        found = replace(found, specimens=specimens, ways=in_law(ways[:2]))
    return found


def reached(problem: ReplayProblem, fit: Fit) -> float:
    """The largest plastic strain in any test, in the problem's unit."""
    measure = driver.PLASTIC + MEASURES[SLOTS[problem.target]]
    return float(np.nanmax(problem.table(fit)[:, measure], initial=0.0)) * problem.spec.units.per_fraction


def levelled(problem: ReplayProblem, fit: Fit) -> bool:
    """Whether the law has stopped changing where the tests end: by under 2% of its fall, over their last fifth.

    One that has only risen may be at its peak, so it must have been flat over their last two thirds.
    """
    if "kappa" not in problem.domain.names:
        return True
    axis, points = problem.domain.names.index("kappa"), problem.rows(fit).points
    line = np.repeat(points[:, [points[axis].argmax()]], 51, axis=1)
    line[axis] = np.linspace(problem.domain.low[axis], line[axis, 0], 51)
    values = fit.at(line)
    fall = values.max() - values[-1]  # a rise before the peak is no part of it
    if fall > 0.02 * np.abs(values).max():
        return bool(np.ptp(values[40:]) <= 0.02 * fall)
    return bool(np.ptp(values[17:]) <= 0.02 * np.ptp(values))


def unsettled(problem: ReplayProblem, fit: Fit) -> list[str]:
    """Real specimens follow no formula, so one that is still changing is trusted only where tests and domain agree."""
    if "kappa" not in problem.domain.names or problem.redundancy(fit) < 2 or levelled(problem, fit):
        return []
    last, end = reached(problem, fit), problem.spec.variables["kappa"].domain[1]
    if last > 1.1 * end:
        return [
            f"The {problem.target} is still changing where the domain ends, and the tests go on to kappa = {last:.3g}."
        ]
    doubt = (
        f"The {problem.target} is still changing at kappa = {last:.3g}, and the domain goes on to {end:g}."
    )
    return [doubt] * bool(end > 1.1 * last)


def tested(problem: ReplayProblem, fit: Fit) -> Array:
    """A residual strength that was observed counts as tested at any larger plastic strain."""
    points = problem.rows(fit).points
    if "kappa" not in problem.domain.names or not levelled(problem, fit):
        return points
    axis = problem.domain.names.index("kappa")
    ends = points[:, points[axis] > 0.6 * points[axis].max()]
    ends = ends[:, :: 1 + ends.shape[1] // 20]
    beyond = np.repeat(ends, 12, axis=1)
    beyond[axis] = np.tile(np.linspace(points[axis].max(), problem.domain.high[axis], 12), ends.shape[1])
    return np.hstack([points, beyond])
