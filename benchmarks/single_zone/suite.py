"""The cases: the eleven paths recorded from FLAC3D 7.0, the returns that no recording covers, and exported laws."""

from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.weakplane import recordings
from codegen import Case, Phase, Settings, check_files, prepare
from egsc_core.files import write_text
from egsc_core.materials import Material
from flac_bridge import Check

_TO_PA = 1e6
_ROCK = {"young": 2e4, "poisson": 0.24, "cohesion": 5, "friction": 35, "dilation": 10, "tension": 2}
_JOINT = {
    "joint-cohesion": 1.5,
    "joint-friction": 25,
    "joint-dilation": 8,
    "joint-tension": 0.5,
    "dip": 20,
    "dip-direction": 70,
}
_JOINTED = _ROCK | {"cohesion": 50, "tension": 20} | _JOINT
# A name, a model, its properties, the first pressure, and the strain of each of 40 steps, in units of 1e-5.
_RETURNS = [
    ("matrix shear with dilation", "mohr-coulomb", _ROCK, 5, [4, 1, -5, 0.5, 0, 1]),
    ("matrix tension on one axis", "mohr-coulomb", _ROCK, 1, [-0.1, -0.2, 1, 0, 0, 0.1]),
    ("matrix tension on three axes", "mohr-coulomb", _ROCK, 1, [1, 0.8, 0.9, 0, 0, 0]),
    ("joint slip with dilation", "ubiquitous-joint", _JOINTED, 3, [0, 0, 0, 0, 1, 3]),
    ("joint opening", "ubiquitous-joint", _JOINTED, 1, [0, 0, 1, 0, 0, 0]),
    ("the joint's apex", "ubiquitous-joint", _JOINTED | {"joint-tension": 9}, 1, [1, 1, 2, 0, 0, 0]),
    (
        "matrix and joint together",
        "ubiquitous-joint",
        _ROCK | _JOINT | {"joint-cohesion": 4},
        5,
        [4, 1, -5, 0, 0, 3],
    ),
]
# A property, its formula in MPa, and the ranges of its stresses.
_LAWS = [
    ("cohesion", "4 + 9*exp(-kappa/0.002)", {}),
    ("friction", "30 + 12*tanh(kappa/0.003)", {}),
    ("dilation", "20*exp(-kappa/0.002)", {}),
    ("tension", "3*exp(-kappa/0.001)", {}),
    ("joint-cohesion", "0.35 + 1.15*exp(-kappa/0.0015)", {}),
    ("joint-friction", "max(35 - 2000*kappa, 25)", {}),
    ("joint-dilation", "12*exp(-kappa/0.002)", {}),
    ("joint-tension", "exp(-kappa/0.001)", {}),
    ("cohesion", "4 + 9*exp(-kappa/(0.001 + 0.0001*s3))", {"s3": (2, 20)}),
    ("friction", "45 - 5*log(1 + s3)", {"s3": (0, 20)}),
    ("dilation", "25*exp(-kappa/0.002)/(1 + s3/5)", {"s3": (0, 20)}),
    ("tension", "(2 + 0.1*s3)*exp(-kappa/0.001)", {"s3": (-3, 5)}),
    ("joint-strength", "0.3 + 1.2*(sn + 0.1)**0.8", {"sn": (0, 10)}),
    ("joint-strength", "0.5*sn + exp(-kappa/0.002)*sqrt(1 + sn)", {"sn": (0.5, 10)}),
]


def write_suite(folder: Path) -> None:
    cases = []
    for name, material, loading, _ in recordings.recorded():
        steps = np.diff(loading.strains, axis=0, prepend=0.0).round(12).tolist()
        phases = [Phase(len(list(same)), np.array(step)) for step, same in groupby(steps)]
        cases.append(Case(f"Recorded: {name}", material, -loading.initial_stress[0], phases, _TO_PA))
    for name, model, properties, pressure, step in _RETURNS:
        phases = [Phase(40, 1e-5 * np.array(step)), Phase(10, -1e-5 * np.array(step))]
        cases.append(Case(f"Not recorded: {name}", Material(model, properties), pressure, phases, _TO_PA))
    texts = {}
    for number, (keyword, formula, stresses) in enumerate(_LAWS, 1):
        stated = {"unit": "Pa", "material": "intact", "calibration_length": "none", "law_unit": "MPa"}
        made = prepare(
            None,
            Settings(**stated, property=keyword, formula=formula, domain={"kappa": (0, 0.02)} | stresses),
        )
        texts[call := f"law_{number}.dat"] = made.files["law.dat"]
        cases += [
            replace(each, name=f"Not recorded: {keyword} = {formula}. {each.name}", call=call)
            for each in made.cases
        ]
    for name, text in (texts | check_files(cases, "Pa", texts)).items():
        write_text(folder / name, text)


def against_recordings(check: Check) -> pd.DataFrame:
    def in_mpa(name: str) -> float:
        return _TO_PA if len(name) == 3 or name.endswith("cohesion") else 1.0

    cases = check.cases.values()
    return recordings.compare(
        [{name: each.observed / in_mpa(name) for name, each in case.items()} for case in cases]
    )
