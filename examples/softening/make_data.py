"""Writes this example's synthetic triaxial tests, from a known law with 0.3 MPa of noise."""

from pathlib import Path

import numpy as np

from egsc_core.materials import Material, replay, triaxial

ROCK = {"young": 30_000, "poisson": 0.3, "friction": 38, "tension": 5}
COHESION = "4 + 9*exp(-kappa/(0.002 + 0.0002*s3))"

if __name__ == "__main__":
    rock, rng = Material("strain-softening", ROCK | {"cohesion": COHESION}), np.random.default_rng(0)
    strain = np.linspace(0, 0.03, 76)
    for confinement in (2, 6, 12, 20):
        deviator = replay(rock, triaxial(strain, confinement))["deviator"] + rng.normal(0, 0.3, len(strain))
        path = Path(__file__).with_name(f"pc{confinement}.csv")
        np.savetxt(
            path,
            np.c_[strain, deviator],
            ["%.4f", "%.2f"],
            ",",
            header="# Synthetic data\neps1,q",
            comments="",
        )
