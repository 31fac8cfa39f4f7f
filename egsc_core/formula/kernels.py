"""The compiled evaluator: values and analytic derivatives of any formula, and least squares on them.

A program is a list of instructions ``(operation, a, b, varies)``. Instruction i fills row i of `values`,
from rows a and b, or for a leaf from row a of the points or entry a of the coefficients. `varies` marks
the rows that depend on a coefficient; the others are computed once per fit.

These kernels share one file, since Numba's cache does not see changes across files.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from egsc_core.arrays import Array

Code = NDArray[np.int64]

OPERATIONS = (
    *("const", "var", "coef", "add", "mul", "pow", "square", "inverse", "sqrt", "exp", "log", "log10"),
    *("abs", "tanh", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "min", "max"),
)
(CONST, VAR, COEF, ADD, MUL, POW, SQUARE, INVERSE, SQRT, EXP, LOG, LOG10) = range(12)
(ABS, TANH, SIN, COS, TAN, ASIN, ACOS, ATAN, SINH, COSH, MIN, MAX) = range(12, 24)

kernel = njit(cache=True, error_model="numpy", nogil=True)
# For kernels that allocate nothing. Counting references to their arrays would cost more than their work.
lean_kernel = njit(cache=True, error_model="numpy", nogil=True, _nrt=False)
# Sums may be reordered, so that they run in vector registers.
summing_kernel = njit(cache=True, error_model="numpy", nogil=True, fastmath={"reassoc", "contract"})


@kernel
def _function(op: int, u: float, v: float) -> float:
    if op == POW:
        return u**v
    if op == LOG:
        return np.log(u)
    if op == LOG10:
        return np.log10(u)
    if op == ABS:
        return abs(u)
    if op == TANH:
        return np.tanh(u)
    if op == SIN:
        return np.sin(u)
    if op == COS:
        return np.cos(u)
    if op == TAN:
        return np.tan(u)
    if op == ASIN:
        return np.arcsin(u)
    if op == ACOS:
        return np.arccos(u)
    if op == ATAN:
        return np.arctan(u)
    if op == SINH:
        return np.sinh(u)
    if op == COSH:
        return np.cosh(u)
    return np.minimum(u, v) if op == MIN else np.maximum(u, v)


@kernel
def _slope(op: int, u: float, v: float, value: float) -> float:
    """d value / d u."""
    if op == POW:
        return v * value / u
    if op == SQRT:
        return 0.5 / value
    if op == LOG:
        return 1.0 / u
    if op == LOG10:
        return 1.0 / (u * np.log(10.0))
    if op == ABS:
        return 1.0 if u >= 0 else -1.0
    if op == TANH:
        return 1.0 - value * value
    if op == SIN:
        return np.cos(u)
    if op == COS:
        return -np.sin(u)
    if op == TAN:
        return 1.0 + value * value
    if op in (ASIN, ACOS):
        return (1.0 if op == ASIN else -1.0) / np.sqrt(1.0 - u * u)
    if op == ATAN:
        return 1.0 / (1.0 + u * u)
    if op == SINH:
        return np.cosh(u)
    if op == COSH:
        return np.sinh(u)
    return 1.0 if value == u else 0.0


@lean_kernel
def value_at(
    code: Code, first: int, last: int, constants: Array, theta: Array, point: Array, values: Array
) -> float:
    """`forward` for one point, and for the program at rows `first` to `last` of a longer list."""
    value = 0.0
    for i in range(first, last):
        op, a = code[i, 0], code[i, 1]
        if op <= COEF:
            value = constants[i] if op == CONST else point[a, 0] if op == VAR else theta[a]
        else:
            u, v = values[a, 0], values[code[i, 2], 0]
            if op in (ADD, MUL, SQUARE):
                value = u + v if op == ADD else u * v
            elif op in (INVERSE, SQRT, EXP):
                value = np.exp(u) if op == EXP else 1.0 / u if op == INVERSE else np.sqrt(u)
            else:
                value = _function(op, u, v)
        values[i - first, 0] = value
    return value


@lean_kernel
def forward(code: Code, constants: Array, theta: Array, points: Array, values: Array, fresh: bool) -> None:
    """Fill `values`. Unless `fresh`, the rows that no coefficient touches are left as they are."""
    n = points.shape[1]
    for i in range(len(code)):
        op, a, b = code[i, 0], code[i, 1], code[i, 2]
        if not (fresh or code[i, 3]):
            continue
        if op in (CONST, COEF):
            number = constants[i] if op == CONST else theta[a]
            for r in range(n):
                values[i, r] = number
        elif op == VAR:
            for r in range(n):
                values[i, r] = points[a, r]
        elif op == ADD:  # the commonest operations get loops of their own, which run in vector registers
            for r in range(n):
                values[i, r] = values[a, r] + values[b, r]
        elif op in (MUL, SQUARE):
            for r in range(n):
                values[i, r] = values[a, r] * values[b, r]
        elif op == INVERSE:
            for r in range(n):
                values[i, r] = 1.0 / values[a, r]
        elif op == SQRT:
            for r in range(n):
                values[i, r] = np.sqrt(values[a, r])
        elif op == EXP:
            for r in range(n):
                values[i, r] = np.exp(values[a, r])
        else:
            for r in range(n):
                values[i, r] = _function(op, values[a, r], values[b, r])


@lean_kernel
def backward(
    code: Code, values: Array, seed: Array, adjoints: Array, gradient: Array, everywhere: bool
) -> None:
    """Reverse-mode derivatives: ``adjoints[i] = seed * d output / d row i``, and likewise per coefficient.

    A derivative that is not finite counts as 0. It arises as 0 * infinity at the origin of a power, where
    the value does not in fact depend on the coefficients.
    """
    n = len(seed)
    gradient[:] = 0.0
    for r in range(n):
        adjoints[len(code) - 1, r] = seed[r]
    for i in range(len(code) - 1, -1, -1):
        op, a, b = code[i, 0], code[i, 1], code[i, 2]
        if op in (CONST, VAR) or not (everywhere or code[i, 3]):
            continue
        if op == COEF:
            for r in range(n):
                gradient[a, r] += adjoints[i, r] if abs(adjoints[i, r]) < np.inf else 0.0
        elif op == ADD:
            for r in range(n):
                adjoints[a, r] = adjoints[i, r]
            for r in range(n):
                adjoints[b, r] = adjoints[i, r]
        elif op == MUL:
            for r in range(n):
                adjoints[a, r] = adjoints[i, r] * values[b, r]
            for r in range(n):
                adjoints[b, r] = adjoints[i, r] * values[a, r]
        elif op == SQUARE:
            for r in range(n):
                adjoints[a, r] = 2.0 * adjoints[i, r] * values[a, r]
        elif op == INVERSE:
            for r in range(n):
                adjoints[a, r] = -adjoints[i, r] * values[i, r] * values[i, r]
        elif op == EXP:
            for r in range(n):
                adjoints[a, r] = adjoints[i, r] * values[i, r]
        else:
            if everywhere or code[a, 3]:
                for r in range(n):
                    adjoints[a, r] = adjoints[i, r] * _slope(op, values[a, r], values[b, r], values[i, r])
            if b != a and (everywhere or code[b, 3]):
                for r in range(n):
                    if op == POW:
                        adjoints[b, r] = adjoints[i, r] * values[i, r] * np.log(values[a, r])
                    else:
                        adjoints[b, r] = 0.0 if values[i, r] == values[a, r] else adjoints[i, r]


@summing_kernel
def _whiten(residuals: Array, slack: Array) -> None:
    """Multiply by I − slackᵀ slack. The rows of `slack` are orthogonal."""
    for j in range(len(slack)):
        total = 0.0
        for r in range(len(residuals)):
            total += slack[j, r] * residuals[r]
        for r in range(len(residuals)):
            residuals[r] -= total * slack[j, r]


@summing_kernel
def _misfit(values: Array, observed: Array, weights: Array, slack: Array, residuals: Array) -> float:
    for r in range(len(observed)):
        residuals[r] = (observed[r] - values[len(values) - 1, r]) * weights[r]
    _whiten(residuals, slack)
    total = 0.0
    for r in range(len(observed)):
        total += residuals[r] * residuals[r]
    return total


@summing_kernel
def _normal_equations(gradient: Array, residuals: Array, curvature: Array, pull: Array) -> None:
    for p in range(len(gradient)):
        total = 0.0
        for r in range(len(residuals)):
            total += gradient[p, r] * residuals[r]
        pull[p] = total
        for q in range(p + 1):
            total = 0.0
            for r in range(len(residuals)):
                total += gradient[p, r] * gradient[q, r]
            curvature[p, q] = curvature[q, p] = total


@kernel
def _factorise(curvature: Array, scale: Array, ridge: float, factor: Array) -> None:
    """The Cholesky factor of ``S curvature S + ridge I``, with S = diag(scale)."""
    for p in range(len(scale)):
        for q in range(p + 1):
            total = curvature[p, q] * scale[p] * scale[q]
            for j in range(q):
                total -= factor[p, j] * factor[q, j]
            factor[p, q] = np.sqrt(max(total, 0.0) + ridge) if p == q else total / factor[q, q]


@kernel
def _damped_step(
    curvature: Array, pull: Array, scale: Array, damping: float, factor: Array, step: Array
) -> None:
    _factorise(curvature, scale, damping, factor)
    k = len(pull)
    for p in range(k):
        total = pull[p] * scale[p]
        for j in range(p):
            total -= factor[p, j] * step[j]
        step[p] = total / factor[p, p]
    for p in range(k - 1, -1, -1):
        for j in range(p + 1, k):
            step[p] -= factor[j, p] * step[j]
        step[p] /= factor[p, p]
    for p in range(k):
        step[p] *= scale[p]


@kernel
def prior_deviations(curvature: Array, theta: Array, width: float, least_effect: float) -> Array:
    """`width` times each coefficient or, if that is more, what changes the residuals by `least_effect`."""
    deviations = np.empty(len(theta))
    for p in range(len(theta)):
        floor = least_effect / np.sqrt(curvature[p, p]) if curvature[p, p] > 0 else 0.0
        deviations[p] = max(width * abs(theta[p]), floor)
    return deviations


@kernel
def log_volume_ratio(curvature: Array, prior_sd: Array, variance: float, least: float) -> float:
    """½ ln det(I + S curvature S / variance): how far the data shrink a Gaussian prior of deviations S.

    A direction that they shrink by less than `least` nats is charged for falling short, and not credited.
    """
    factor = np.empty_like(curvature)
    _factorise(curvature, prior_sd, variance, factor)
    total = 0.0
    for p in range(len(prior_sd)):
        shrinkage = np.log(factor[p, p] / np.sqrt(variance))
        total += max(shrinkage, least + 2 * (least - shrinkage))
    return total


@kernel
def least_squares(
    code: Code,
    constants: Array,
    theta: Array,
    bounds: Array,
    points: Array,
    observed: Array,
    weights: Array,
    slack: Array,
    evaluations: int,
    tolerance: float,
    hopeless: float,
) -> tuple[float, Array]:
    """Levenberg-Marquardt on ``Σ (weights (observed − formula))²``, whitened by `slack`, changing `theta` in place.

    Returns that sum and JᵀJ. Marquardt's scaling makes the steps independent of units. It stops when a step
    gains less than `tolerance` of the sum, or when the sum is plainly going to stay above `hopeless`.
    """
    k, n = len(theta), len(observed)
    values, adjoints = np.empty((len(code), n)), np.empty((len(code), n))
    gradient, curvature, factor = np.empty((k, n)), np.zeros((k, k)), np.empty((k, k))
    residuals, pull, scale, step, trial = np.empty(n), np.empty(k), np.empty(k), np.empty(k), np.empty(k)
    forward(code, constants, theta, points, values, np.bool_(True))
    misfit = _misfit(values, observed, weights, slack, residuals)
    if not misfit < np.inf:
        return np.inf, curvature
    damping, used, settled = 1e-4, 0, k == 0
    while True:
        backward(code, values, weights, adjoints, gradient, np.bool_(False))
        for p in range(k):
            _whiten(gradient[p], slack)
        _normal_equations(gradient, residuals, curvature, pull)
        if settled:
            return misfit, curvature
        for p in range(k):
            held = theta[p] <= bounds[p, 0] if pull[p] < 0 else theta[p] >= bounds[p, 1]
            scale[p] = 0.0 if held or not 0 < curvature[p, p] < np.inf else 1.0 / np.sqrt(curvature[p, p])
        while True:
            if used >= evaluations or damping > 1e8:
                return misfit, curvature
            used += 1
            _damped_step(curvature, pull, scale, damping, factor, step)
            for p in range(k):
                trial[p] = min(max(theta[p] + step[p], bounds[p, 0]), bounds[p, 1])
            forward(code, constants, trial, points, values, np.bool_(False))
            gain = misfit - _misfit(values, observed, weights, slack, residuals)
            if gain >= 0:
                break
            damping *= 10.0
        misfit = _misfit(values, observed, weights, slack, residuals)
        for p in range(k):
            theta[p] = trial[p]
        settled = gain <= tolerance * misfit or (used >= 5 and misfit - 20.0 * gain > hopeless)
        damping = max(damping / 8.0, 1e-14)
