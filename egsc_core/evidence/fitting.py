"""Least squares from several starts, and within the constraints."""

import numpy as np
import scipy

from egsc_core.arrays import Array
from egsc_core.formula import Program
from egsc_core.problem import Fit, Problem
from egsc_core.problem.constraints import TOLERANCE
from egsc_core.problem.probe import Probe

_CLEARANCE = 0.02  # a constrained fit stays this many standard errors inside each limit


def fit_law(problem: Problem, program: Program, evaluations: int, starts: int, seed: int) -> Fit:
    """The best of `starts` fits: from the stated values, then from random multiples of them."""
    start, bounds = problem.start(program)
    best = problem.solve(program, start, evaluations)
    if starts > 1 and len(start):
        rng = np.random.default_rng(seed)
        for attempt in range(1, starts):
            factors = np.exp(rng.normal(0, 0.6 * attempt**0.5, len(start)))
            factors *= np.where(rng.random(len(start)) < 0.05 * (attempt - 1), -1, 1)
            trial = np.where(start == 0, rng.normal(size=len(start)), start) * factors
            fit = problem.solve(program, np.clip(trial, *bounds.T), evaluations)
            if fit.misfit < best.misfit * (1 - 1e-6):
                best = fit
    return best


def covariance_root(fit: Fit, variance: float, prior_sd: Array) -> Array:
    """R with R Rᵀ the covariance of the coefficients. The prior bounds what the data leave open."""
    with np.errstate(all="ignore"):
        precision = fit.curvature / variance + np.diag(np.where(prior_sd > 0, prior_sd**-2.0, 0.0))
        scale = np.nan_to_num(np.diag(precision) ** -0.5, posinf=0.0)
        eigenvalues, vectors = np.linalg.eigh(np.nan_to_num(precision * np.outer(scale, scale)))
    return scale[:, None] * vectors / np.sqrt(np.maximum(eigenvalues, 1e-14))


def fit_within(problem: Problem, fit: Fit, probe: Probe, variance: float) -> Fit | None:
    """The best nearby fit that meets the probe, or None: Gauss-Newton steps under linearised constraints."""
    program, theta = fit.program, fit.theta
    bounds, own = problem.start(program)[1], len(program.start)
    for _ in range(15 if own else 0):
        with np.errstate(all="ignore"):
            predicted, jacobian = problem.linearise(program, theta)
            residuals, jacobian = (problem.observed - predicted) / problem.sd, jacobian / problem.sd
            current = Fit(
                program, theta, float(residuals @ residuals), jacobian @ jacobian.T, residuals, jacobian
            )
            margins, slopes = probe.linearise(program, theta[:own])
        if not (
            np.isfinite(current.misfit)
            and np.isfinite(margins).all()
            and np.isfinite(current.curvature).all()
        ):
            return None
        if theta is not fit.theta and probe.violation(program, theta[:own]) is None:
            return current
        if (
            theta is fit.theta
            and (np.where(probe.equality, -np.abs(margins), margins) >= -TOLERANCE * probe.scale).all()
        ):
            return None  # what it breaks is not among the linear rows
        root = covariance_root(current, variance, 0.5 * np.abs(theta))
        free_step = root.T @ (jacobian @ residuals) / variance
        rows = slopes @ root[:own]
        slack = (
            np.where(probe.equality, 0.0, -_CLEARANCE * np.linalg.norm(rows, axis=1))
            + 0.3 * TOLERANCE * probe.scale
        )
        rows = np.vstack([rows, -rows[probe.equality], root, -root])
        room = np.concatenate(
            [margins + slack, (slack - margins)[probe.equality], theta - bounds[:, 0], bounds[:, 1] - theta]
        )
        step = _least_distance(rows, -(room + rows @ free_step))
        if step is None:
            return None
        theta = np.clip(theta + root @ (free_step + step), *bounds.T)
    return None


def _least_distance(rows: Array, floors: Array) -> Array | None:
    """The shortest z with rows @ z ≥ floors, by Lawson and Hanson's reduction to non-negative least squares."""
    norms = np.linalg.norm(rows, axis=1)
    movable = (norms > 1e-300) & np.isfinite(floors)
    if (floors[~movable] > 0).any():
        return None
    rows, floors = rows[movable] / norms[movable, None], floors[movable] / norms[movable]
    reach = floors.max(initial=0.0)
    if reach == 0:
        return np.zeros(rows.shape[1])
    near = floors > -1e3 * reach
    system = np.vstack([rows[near].T, floors[near] / reach])
    target = np.eye(len(system))[-1]
    try:
        gap = system @ scipy.optimize.nnls(system, target)[0] - target
    except RuntimeError:  # its iteration limit
        return None
    return -gap[:-1] / gap[-1] * reach if gap[-1] < -1e-10 else None
