"""A generator of random laws: sums of products of one-variable effects, in arbitrary units.

Some effects are random curves, which no short formula expresses.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import special

from benchmarks.families.cases import Law
from egsc_core.arrays import Array

# Of u from 0 to 1, with a and b uniform on (0, 1).
_EFFECTS: tuple[Callable[[Array, float, float], Array], ...] = (
    lambda u, a, b: u,
    lambda u, a, b: u**2,
    lambda u, a, b: u ** (0.3 + 2.2 * a),
    lambda u, a, b: np.exp((6 * a - 4) * u),
    lambda u, a, b: 1 - np.exp(-(2 + 6 * a) * u),
    lambda u, a, b: u / (0.1 + 0.6 * a + u),
    lambda u, a, b: 1 / (1 + (1 + 6 * a) * u),
    lambda u, a, b: np.log1p((3 + 30 * a) * u),
    lambda u, a, b: (0.1 + 0.4 * a + u) ** (3 * b - 1.5),
    lambda u, a, b: special.expit((8 + 10 * a) * (u - 0.2 - 0.3 * b)),
    lambda u, a, b: np.exp(-(((u - 0.2 - 0.25 * a) / (0.15 + 0.2 * b)) ** 2)),
    lambda u, a, b: u * np.exp(-(2.5 + 4 * a) * u),
    lambda u, a, b: np.maximum(u - 0.15 - 0.2 * a, 0),
    lambda u, a, b: np.sin((2 + 3 * a) * u + 2 * b),
    lambda u, a, b: np.arctan((2 + 6 * a) * u),
    lambda u, a, b: special.gammainc(0.6 + 2 * a, (3 + 5 * b) * u),
    lambda u, a, b: np.sqrt(u + 0.05) + 0.3 * a * special.j0((3 + 4 * b) * u),
)

Term = tuple[float, list[tuple[str, int, float, float]]]


def _truth(terms: list[Term], linear: Law, **values: Array) -> Array:
    total = linear.values(linear.baseline, np.array(list(values.values())))
    for amplitude, factors in terms:
        effects = (
            _EFFECTS[kind](values[name] / linear.ranges[name][3], a, b) for name, kind, a, b in factors
        )
        total = total + amplitude * np.prod(list(effects), axis=0)
    return total


def random_law(number: int) -> Law:
    rng = np.random.default_rng([2027, number])
    count = int(rng.choice([1, 2, 3, 4], p=[0.25, 0.45, 0.2, 0.1]))
    ranges = {}
    for name in "wxyz"[:count]:
        high, start = float(f"{10 ** rng.uniform(-2, 4):.1g}"), rng.choice([0.0, 0.0, 0.1, 0.2])
        first = start + rng.choice([0.0, 0.1])
        ranges[name] = (start * high, first * high, rng.uniform(0.5, 0.75) * high, high)
    scale = 10 ** rng.uniform(-3, 6)
    slopes = "".join(f" + {scale * rng.uniform(-1, 1) / ends[3]:.3g}*{name}" for name, ends in ranges.items())
    linear = Law(f"random {number}", f"{3 * scale:.3g}{slopes}", "0", ranges, index=1000 + number)
    names = [str(name) for name in rng.permutation(list(ranges))]
    if count < 3 and rng.random() < 0.3:
        names.append(str(rng.choice(names)))
    cut = len(names) if len(set(names)) == len(names) < 3 and rng.random() < 0.7 else (len(names) + 1) // 2
    terms: list[Term] = []
    for part in filter(None, (names[:cut], names[cut:])):
        factors = [(name, int(rng.integers(len(_EFFECTS))), rng.random(), rng.random()) for name in part]
        alone = replace(linear, truth=partial(_truth, [(1.0, factors)], linear))
        size = np.abs(alone.residual(alone.draw(rng, 200))).max()
        terms.append((scale * rng.choice([-1, 1]) * rng.uniform(0.4, 1) / size, factors))
    return replace(
        linear, truth=partial(_truth, terms, linear), share=float(rng.choice([0.008, 0.015, 0.025]))
    )


def already_right(law: Law) -> Law:
    """The same setting, with a baseline that needs no correction."""
    return replace(
        law, name=f"{law.name}, already right", truth=law.baseline, noise=law.sigma, constraints={}
    )
