"""The peer: pyoperon on the baseline's residual, at the settings that the docs state."""

from collections.abc import Callable

import numpy as np
from pyoperon.sklearn import SymbolicRegressor

from egsc_core.arrays import Array


def operon(points: Array, residuals: Array, noise: float, seed: int) -> Callable[[Array], Array]:
    """The model of least description length. Points have one row per variable."""
    sizes, spread = np.abs(points).max(axis=1), residuals.std()
    engine = SymbolicRegressor(
        allowed_symbols="add,sub,mul,div,constant,variable,exp,log,tanh,sqrt,square",
        objectives=["r2", "length"],
        max_length=15,
        population_size=500,
        generations=60,
        optimizer_iterations=10,
        max_evaluations=300_000,
        uncertainty=[noise / spread],
        n_threads=1,
        random_state=seed,
    ).fit(points.T / sizes, residuals / spread)

    def residual(at: Array) -> Array:
        # Where its formula is undefined, the peer is given the baseline.
        return np.nan_to_num(spread * engine.predict(at.T / sizes).astype(float), posinf=0.0, neginf=0.0)

    return residual
