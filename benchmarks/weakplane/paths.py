"""The material and the strain paths of the paper's weak-plane studies, from its authors' repository."""

from collections.abc import Sequence

import numpy as np

from egsc_core.materials import Loading, strain_path

# Stresses in MPa. The matrix is too strong to yield.
ROCK = {"young": 20_000, "poisson": 0.24, "cohesion": 100, "friction": 40, "tension": 100, "joint-tension": 1}
SOFTENING = "0.35 + 1.15*exp(-kappa/3.5e-4)"

SHEAR = np.array([0, 0, 0, 0, 0, 5e-5])
COMPRESSION_SHEAR = np.array([0, 0, -4e-5, 0, 0, 4e-5])


def normal(beta: float) -> list[float]:
    """Of a plane at `beta` degrees. Positive shear strain presses an inclined plane shut."""
    return [-float(np.sin(np.radians(beta))), 0.0, float(np.cos(np.radians(beta)))]


def path(pressure: float, phases: Sequence[int], step: np.ndarray = SHEAR) -> Loading:
    """`phases` are signed counts of steps, from an isotropic pressure."""
    signs = np.repeat(np.sign(phases), np.abs(phases))
    return strain_path(np.outer(np.cumsum(signs), step), [-pressure] * 3 + [0] * 3)
