"""The baseline for replay: a plain NumPy loop over the steps of a softening joint, with an elastic matrix."""

import numpy as np

_SQUARE = [[0, 3, 5], [3, 1, 4], [5, 4, 2]]


def replay_in_numpy(strains: np.ndarray, pressure: float, normal: np.ndarray) -> np.ndarray:
    """The weak-plane benchmark's material. Returns the stress tensor after each row."""
    shear, lame = 20_000 / 2.48, 20_000 * 0.24 / (1.24 * 0.52)
    stress, kappa, friction = -pressure * np.eye(3), 0.0, np.tan(np.radians(20))
    stresses = np.empty((len(strains), 3, 3))
    for row, step in enumerate(np.diff(strains, axis=0, prepend=0)[:, _SQUARE]):
        stress = stress + lame * np.trace(step) * np.eye(3) + 2 * shear * step
        traction = stress @ normal
        across = traction @ normal
        along = traction - across * normal
        tau = np.linalg.norm(along)
        excess = tau + across * friction - (0.35 + 1.15 * np.exp(-kappa / 3.5e-4))
        if excess > 0:
            stress = stress - excess * (np.outer(along / tau, normal) + np.outer(normal, along / tau))
            kappa += excess / (2 * shear)
        stresses[row] = stress
    return stresses
