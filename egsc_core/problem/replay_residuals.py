"""How much the readings of stress-strain tests are worth, to judge by their residuals."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from egsc_core.arrays import Array
from egsc_core.formula import Formula, constant
from egsc_core.materials import driver
from egsc_core.problem.base import Fit
from egsc_core.problem.scatter import Scatter

if TYPE_CHECKING:
    from egsc_core.problem.replay_model import ReplayProblem

# However smooth, a curve says this much: its modulus, its peak and where that is, its residual ...
_FEATURES = 8


def _series(problem: ReplayProblem, residuals: Array) -> list[Array]:
    """Each specimen's residuals, rows × measured columns."""
    sizes = [len(s.loading.strains) * len(s.responses) for s in problem.specimens]
    return [
        part.reshape(len(s.loading.strains), -1)
        for s, part in zip(problem.specimens, np.split(residuals, np.cumsum(sizes)[:-1]), strict=True)
    ]


def ways_to_scatter(problem: ReplayProblem, fit: Fit) -> Array | None:
    """The readings' change per unit share of a specimen's strength, of its target's value, and of its stiffness."""
    laboratory = np.repeat(
        [s.spec.kind != "strain-path" for s in problem.specimens],
        [len(s.loading.strains) * len(s.responses) for s in problem.specimens],
    )
    if not laboratory.any():
        return None
    table, share = problem.table(fit), 1e-4
    scaled = problem.replayer(Formula("mul", (fit.program.formula, constant(1 + share))))(fit.theta)
    yielded = table[problem.owners, driver.PLASTIC : driver.PLASTIC + 4].sum(axis=1) > 0
    stresses = np.where(problem._is_stress, problem.observe(table), 0.0)
    own = (problem.observe(scaled) - problem.observe(table)) / share
    return np.nan_to_num([stresses * yielded, own, stresses * ~yielded]) * laboratory / problem.sd


def scatter(problem: ReplayProblem, fit: Fit) -> Scatter | None:
    if (ways := ways_to_scatter(problem, fit)) is None:
        return None
    return Scatter(
        np.array([part.ravel() for part in parts])
        for parts in zip(*(_series(problem, way) for way in ways), strict=True)
    )


def redundancy(problem: ReplayProblem, fit: Fit) -> float:
    """The integrated autocorrelation of the residuals along the curves, up to its first negative term."""
    series = _series(problem, np.nan_to_num(problem.residuals(fit)))
    total = sum(float(np.sum(part**2)) for part in series)
    if total < 1e-3 * len(problem.observed):  # far inside the noise, a pattern is only rounding
        return 1.0
    lagged = np.zeros(max(map(len, series)))
    for part in series:
        spectrum = np.abs(np.fft.rfft(part, 2 * len(part), axis=0)) ** 2
        lagged[: len(part)] += np.fft.irfft(spectrum.sum(axis=1))[: len(part)]
    found = 1 + 2 * float(lagged[1 : np.argmax(np.append(lagged, -1) < 0)].sum()) / total
    return min(found, max(1.0, len(problem.observed) / (_FEATURES * len(problem.specimens))))


def design_effect(problem: ReplayProblem, fit: Fit) -> float:
    """What whole tests share, beyond the redundancy along them."""
    series = _series(problem, np.nan_to_num(problem.residuals(fit)))
    total = max(sum(float(np.sum(part**2)) for part in series), 1e-300)
    return max(
        1.0, sum(float(np.sum(part.sum(axis=0) ** 2)) for part in series) / total / redundancy(problem, fit)
    )
