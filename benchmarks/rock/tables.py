"""The tidy laboratory tables, each with a baseline and its groups. docs/benchmarks.md credits their owners."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from egsc_core import Problem, table_problem


@dataclass(frozen=True)
class Measured:
    name: str
    frame: pd.DataFrame  # with the columns `y`, `group`, and one for each variable
    keys: Mapping[str, Any]

    def problem(self, rows: pd.DataFrame, **overrides: Any) -> Problem:
        return table_problem(rows, response="y", **{"group": "group", **self.keys, **overrides})


def _true_triaxial(name: str, frame: pd.DataFrame, s2: float, s3: float) -> Measured:
    frame = frame.set_axis(["y", "s2", "s3"], axis=1)
    keys = {
        "variables": {"s2": (0, s2), "s3": (0, s3)},
        "baseline": {"formula": "s3 + sqrt(mi*sc*s3 + sc**2)", "parameters": {"mi": 10, "sc": 200}},
        "constraints": {"where": ["s2 >= s3"], "min": 0},
    }
    return Measured(name, frame.assign(group=frame.s3), keys)


def _gneiss(name: str, frame: pd.DataFrame, angle: str, response: str) -> Measured:
    keys = {
        "variables": {"a": {"domain": (0, 90), "angle": "degrees"}},
        "baseline": {
            "formula": "t0*cos(radians(a))**2 + t90*sin(radians(a))**2",
            "parameters": {"t0": 10, "t90": 8},
        },
        "constraints": {"min": 0, "symmetric": {"a": 0}, "periodic": {"a": 180}},
    }
    return Measured(
        name, pd.DataFrame({"y": frame[response], "a": frame[angle], "group": frame[angle]}), keys
    )


def _fracture(folder: Path, kind: str) -> pd.DataFrame:
    """The loading branches of the three specimens."""
    files = {n: pd.read_csv(folder / f"vd{n}_{kind}.txt", skiprows=[1]).iloc[:13, 1:] for n in (1, 2, 3)}
    return pd.concat(frame.set_axis(["y", "sn"], axis=1).assign(group=n) for n, frame in files.items())


def load_tables(labdata: Path) -> list[Measured]:
    earlier, later = (
        pd.read_csv(labdata / "gneiss_brazilian" / f"{n}.csv") for n in ("earlier_export", "later_revision")
    )
    fracture = labdata / "granodiorite_fracture"
    return [
        _true_triaxial(
            "Dunham dolomite", pd.read_csv(labdata / "dunham_dolomite_true_triaxial.csv"), 550, 150
        ),
        _true_triaxial(
            "Zigong sandstone",
            pd.read_csv(labdata / "zigong_sandstone_true_triaxial.txt", sep=r"\s+"),
            400,
            80,
        ),
        _gneiss("gneiss, tension", later, "angle_deg", "tensile_strength_MPa"),
        _gneiss("gneiss, tension, earlier export", earlier, "Angle", "Tensile_strength_Mpa"),
        _gneiss("gneiss, compression", later, "angle_deg", "ucs_MPa"),
        Measured(
            "fracture closure",
            _fracture(fracture, "closure"),
            {
                "variables": {"sn": (0.25, 10.5)},
                "baseline": {
                    "formula": "(sn - 0.2566)*um/(kn*um + sn - 0.2566)",
                    "parameters": {"um": 0.1, "kn": 20},
                },
                "constraints": {"increasing": "sn", "concave": "sn"},
            },
        ),
        Measured(
            "fracture fluid pressure",
            _fracture(fracture, "fluid_pressure"),
            {
                "variables": {"sn": (0.25, 10.5)},
                "baseline": {"formula": "p0*exp(k*sn)", "parameters": {"p0": 100, "k": 0.2}},
                "constraints": {"min": 0, "increasing": "sn"},
            },
        ),
    ]
