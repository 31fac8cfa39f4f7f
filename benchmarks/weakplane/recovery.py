"""Recovering a joint's law from synthetic stresses alone. The data come from our own material point."""

import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.weakplane.paths import COMPRESSION_SHEAR, ROCK, SHEAR, SOFTENING, normal, path
from egsc_core import load_problem, select
from egsc_core.files import write_text
from egsc_core.formula import evaluate, parse, variable
from egsc_core.materials import History, Material, replay


@dataclass(frozen=True)
class Partition:
    """Every combination of its angles, pressures and paths."""

    angles: Sequence[float]
    pressures: Sequence[float]
    paths: Sequence[tuple[Sequence[int], np.ndarray]]

    def replay(self, material: Material) -> list[tuple[list[float], History]]:
        """Each test's normal, and its history."""
        tests = []
        for beta, pressure, (phases, step) in product(self.angles, self.pressures, self.paths):
            oriented = material if material.model == "elastic" else material.updated({"normal": normal(beta)})
            tests.append((normal(beta), replay(oriented, path(pressure, phases, step))))
        return tests

    def stresses(self, material: Material) -> np.ndarray:
        return np.vstack([history.stress for _, history in self.replay(material)])


def joint(**properties: Any) -> Material:
    return Material(
        "softening-ubiquitous", ROCK | {f"joint-{key}": value for key, value in properties.items()}
    )


@dataclass(frozen=True)
class Study:
    name: str
    truth: Material
    comparator: Material
    calibration: Partition
    held_out: Partition
    declarations: str  # of its problem file


def _toml(values: Mapping[str, Any]) -> str:
    return "{ " + ", ".join(f"{key} = {json.dumps(value)}" for key, value in values.items()) + " }"


_MATERIAL = (
    f'[units]\nstress = "MPa"\n[material]\nmodel = "softening-ubiquitous"\nproperties = {_toml(ROCK)}\n'
)

LINEAR = Study(
    "linear strength",
    joint(cohesion=1.2, friction=28),
    Material("elastic", {"young": 20_000, "poisson": 0.24}),
    Partition(range(0, 91, 15), (5, 10, 15), [([24], SHEAR), ([24], COMPRESSION_SHEAR)]),
    Partition(np.arange(7.5, 90, 15), (7.5, 12.5), [([24, -12], SHEAR), ([18, -12, 18], SHEAR)]),
    _MATERIAL
    + '[baseline]\ntarget = "joint-strength"\nformula = "t0"\nparameters = { t0 = 6 }\n[variables]\nsn = [0, 25]\n',
)
COHESION = Study(
    "cohesion softening",
    joint(cohesion=SOFTENING, friction=20),
    joint(cohesion=1.5, friction=20),
    Partition((0, 10, 20, 70, 80, 90), (3, 6), [([60], SHEAR), ([35, -10, 35], SHEAR)]),
    Partition((5, 15, 75, 85), (4.5,), [([100], SHEAR), ([40, -15, 55], SHEAR)]),
    _MATERIAL + "parameters = { joint-friction = 30 }\n"
    '[baseline]\ntarget = "joint-cohesion"\nformula = "1.5"\n[variables]\nkappa = [0, 0.0055]\n',
)
OTHER_LAWS = {
    "hyperbolic": "0.3 + 1.2/(1 + kappa/3e-4)",
    "linear to a residual": "max(1.5 - 900*kappa, 0.4)",
    "Gaussian": "0.4 + 1.1*exp(-(kappa/9e-4)**2)",
    "hardening, then softening": "0.4 + (0.8 + 5000*kappa)*exp(-kappa/4e-4)",
    "two rates": "0.3 + 0.6*exp(-kappa/1.5e-4) + 0.6*exp(-kappa/1.2e-3)",
    "logistic": "0.45 + 1.1/(1 + exp((kappa - 1e-3)/2.5e-4))",
}


def with_law(name: str) -> Study:
    return replace(COHESION, name=name, truth=joint(cohesion=OTHER_LAWS[name], friction=20))


def rmse(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.sqrt(np.mean((a - b) ** 2)))


def write_problem(
    study: Study, partition: Partition, folder: Path, noise: float = 0.0, extra: str = ""
) -> Path:
    """`noise` is a share of the largest stress, and is added to all six components."""
    tests, rng = partition.replay(study.truth), np.random.default_rng(0)
    sd = noise * max(np.abs(history.stress).max() for _, history in tests)
    text = f"# Synthetic data.\n{study.declarations}{extra}"
    for number, (plane, history) in enumerate(tests, 1):
        table = history.frame().iloc[:, :12]
        table.iloc[:, 6:] += rng.normal(0, sd, history.stress.shape)
        write_text(folder / f"path{number}.csv", table.to_csv(index=False))
        text += f'[[tests]]\nkind = "strain-path"\nfile = "path{number}.csv"\n'
        text += f"initial_stress = {history.loading.initial_stress.tolist()}\nproperties = {_toml({'normal': plane})}\n"
    write_text(folder / "problem.toml", text)
    return folder / "problem.toml"


def from_stresses(study: Study, noise: float, folder: Path) -> dict[str, Any]:
    """Select with the friction unknown and no template, and replay the held-out paths."""
    problem = load_problem(write_problem(study, study.calibration, folder / "calibration", noise))
    start = time.perf_counter()
    result = select(problem)
    seconds = time.perf_counter() - start
    truth = study.held_out.stresses(study.truth)
    predicted = result.predict(load_problem(write_problem(study, study.held_out, folder / "held-out")))
    row = {
        "law": study.name,
        "noise": noise,
        "comparator RMSE": rmse(study.held_out.stresses(study.comparator), truth),
        "held-out RMSE": rmse(predicted, truth),
        "status": result.status,
        "seconds": seconds,
    }
    if result.record.material and "kappa" in result.domain.names:
        kappa = np.linspace(0, result.record.material.plastic_strain_reached, 400)
        cohesion = evaluate(
            parse(str(study.truth.properties["joint-cohesion"]), {"kappa": variable("kappa")}),
            {"kappa": kappa},
        )
        row["worst error, % of peak"] = (
            100 * np.abs(result.law(kappa=kappa) - cohesion).max() / cohesion.max()
        )
    return row | {"formula": result.record.candidates[0].formula}
