"""Writes this example's synthetic triaxial tests, from a known law with 0.2 MPa of noise."""

from pathlib import Path

import numpy as np

from egsc_core.materials import Material, replay, triaxial

ROCK = {"young": 20_000, "poisson": 0.25, "friction": 35, "tension": 3}
COHESION = "3 + 7*exp(-kappa/0.004)"

if __name__ == "__main__":
    rock, rng = Material("strain-softening", ROCK | {"cohesion": COHESION}), np.random.default_rng(0)
    strain = np.linspace(0, 0.025, 101)
    for confinement in (1, 5, 10, 20):
        deviator = replay(rock, triaxial(strain, confinement))["deviator"] + rng.normal(0, 0.2, len(strain))
        path = Path(__file__).with_name(f"pc{confinement}.csv")
        header = "# Synthetic data\naxial_strain,deviator"
        np.savetxt(path, np.c_[strain, deviator], ["%.5f", "%.2f"], ",", header=header, comments="")
