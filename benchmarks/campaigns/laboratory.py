"""A synthetic laboratory, whose rock follows a hidden law of cohesion. In MPa."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from egsc_core import Problem, Result, load_problem
from egsc_core.files import write_text
from egsc_core.formula import evaluate, parse, variable
from egsc_core.materials import Material, replay, triaxial

ROCK = {"young": 25_000, "poisson": 0.25, "friction": 35, "tension": 3}
_PROBLEM = """[units]
stress = "MPa"

[material]
model = "strain-softening"
properties = {{ young = 25000, poisson = 0.25, dilation = 0, tension = 3 }}
parameters = {{ friction = 35 }}

[baseline]
target = "cohesion"
formula = "max(c0 - h*kappa, cr)"
parameters = {{ c0 = 10, h = 1000, cr = 4 }}

[variables]
kappa = {{ domain = [0, {reach}] }}
{variables}

[acquisition]
limits = {{ stress = [0, {stress}], strain = [0, {longest}] }}

[[tests]]
kind = "triaxial"
file = "test_*_at_{{confinement}}.csv"
"""


@dataclass
class Laboratory:
    folder: Path
    cohesion: str
    seed: int
    noise: float = 0.5  # of a reading
    scatter: float = 0.01  # of a specimen's cohesion, as a share
    stress: float = 40.0  # the most that the cell can apply
    reach: float = 0.02  # of plastic strain, in the domain
    longest: float = 0.024  # of axial strain, in a test
    count: int = 0

    def test(self, confinement: float, strain: float) -> None:
        self.count += 1
        rng, strains = np.random.default_rng([self.seed, self.count]), np.linspace(0, strain, 41)
        law = f"{1 + self.scatter * rng.normal()}*({self.cohesion})"
        deviator = replay(
            Material("strain-softening", ROCK | {"cohesion": law}), triaxial(strains, confinement)
        )["deviator"]
        rows = zip(strains, deviator + rng.normal(0, self.noise, len(strains)), strict=True)
        text = "axial_strain,deviator\n" + "".join(f"{x:.6f},{y:.3f}\n" for x, y in rows)
        write_text(self.folder / f"test_{self.count}_at_{confinement:g}.csv", text)

    def problem(self) -> Problem:
        variables = f"s3 = {{ domain = [0, {self.stress}] }}" * ("s3" in self.cohesion)
        write_text(self.folder / "problem.toml", _PROBLEM.format(**vars(self), variables=variables))
        return load_problem(self.folder / "problem.toml")

    def error(self, result: Result) -> float:
        """The RMS error of the strength, σ1 at yield, over the domain."""
        kappa, s3 = (
            each.ravel()
            for each in np.meshgrid(np.linspace(0, self.reach, 41), np.linspace(0, self.stress, 21))
        )
        points = {"kappa": kappa, "s3": s3}
        laws = (
            (result.formula, result.parameters["friction"]),
            (parse(self.cohesion, {n: variable(n) for n in points}), 35),
        )
        roots = [np.tan(np.radians(45 + friction / 2)) for _, friction in laws]
        ours, true = (
            root**2 * s3 + 2 * root * evaluate(law, points)
            for (law, _), root in zip(laws, roots, strict=True)
        )
        return float(np.sqrt(np.mean((ours - true) ** 2)))
