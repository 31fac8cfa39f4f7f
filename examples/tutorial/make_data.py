"""Writes this example's workbook. Its tests are SYNTHETIC, with the slack, noise and layout of real ones."""

import sys
from pathlib import Path

import numpy as np
from openpyxl import Workbook

from egsc_core.materials import Material, replay, triaxial

ROCK = {"young": 20_000, "poisson": 0.25, "friction": 35, "tension": 3}
COHESION = "3 + 7*exp(-kappa/0.004)"
AREA = np.pi * 25**2  # mm², of a specimen 100 mm long


def write(path: Path, tests: dict[str, tuple[float, float]], seed: int) -> None:
    """`tests` gives each specimen's confinement in MPa, and how far it was shortened in mm."""
    book, rng = Workbook(), np.random.default_rng(seed)
    sheet = book.worksheets[0]
    sheet.title = "Readings"
    sheet.append(["SYNTHETIC triaxial tests, made by make_data.py"])
    sheet.append([])
    sheet.append(["Specimen", "Cell pressure", "Shortening", "Load"])
    sheet.append(["", "kPa", "mm", "kN"])
    for name, (confinement, travel) in tests.items():
        shortening = np.linspace(0, travel, round(160 * travel))
        strain = np.logaddexp(0, (shortening - 0.03) / 0.003) * 0.003 / 100  # after 0.03 mm of slack
        deviator = replay(
            Material("strain-softening", ROCK | {"cohesion": COHESION}), triaxial(strain, confinement)
        )["deviator"]
        for row in zip(
            shortening.round(4),
            (deviator * AREA / 1000 + rng.normal(0, 0.8, len(strain))).round(2),
            strict=True,
        ):
            sheet.append([name, 1000 * confinement, *row])
    book.save(path)


if __name__ == "__main__":
    if sys.argv[1:]:  # one more test, into the working folder: make_data.py CONFINEMENT STRAIN
        write(Path("batch_3.xlsx"), {"C1": (float(sys.argv[1]), 100 * float(sys.argv[2]))}, 3)
    else:
        write(
            Path(__file__).with_name("batch_1.xlsx"), {"A1": (1, 0.55), "A2": (5, 0.6), "A3": (10, 0.65)}, 1
        )
        write(Path(__file__).with_name("later") / "batch_2.xlsx", {"B1": (1, 2.6)}, 2)
