"""Our material point against the values that the paper's authors recorded from FLAC3D 7.0."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.weakplane.paths import COMPRESSION_SHEAR, ROCK, SHEAR, normal, path
from egsc_core.materials import History, Loading, Material, replay

_KNOTS = np.linspace(0, 0.003, 301)
_MATERIALS = {
    "ubiquitous": Material("ubiquitous-joint", ROCK | {"joint-cohesion": 1.2, "joint-friction": 28}),
    "softening": Material(
        "softening-ubiquitous",
        ROCK
        | {
            "joint-friction": 20,
            "table-joint-cohesion": np.c_[_KNOTS, 0.35 + 1.15 * np.exp(-_KNOTS / 3.5e-4)],
        },
    ),
}
_PATHS = {
    "ubiquitous": {
        "monotonic": ([16], SHEAR),
        "reverse": ([8, -16], SHEAR),
        "compression_shear": ([16], COMPRESSION_SHEAR),
    },
    "softening": {"monotonic": ([60], SHEAR), "reload": ([35, -10, 35], SHEAR)},
}
_BITS = {"state_bits": 511, "joint_shear_now": 16, "joint_shear_past": 64}
Columns = History | Mapping[str, np.ndarray]
_VALUES = {"plastic_shear_joint": "strain-shear-plastic-joint", "joint_cohesion_mpa": "joint-cohesion"}


def _ours(history: Columns, column: str) -> np.ndarray:
    if column in _BITS:
        bits = history["state"].astype(int) & _BITS[column]
        return bits if column == "state_bits" else np.sign(bits)
    return history[_VALUES.get(column) or "s" + column.split("_")[1]]


def recorded() -> Iterator[tuple[str, Material, Loading, pd.DataFrame]]:
    """Each case's name, its material, its path and its recorded rows."""
    for kind, material in _MATERIALS.items():
        table = pd.read_csv(Path(__file__).with_name(f"weakplane_{kind}_flac3d7.csv"), comment="#")
        for case, steps in table.groupby("case_id", sort=False):
            beta, pressure, name = case.removeprefix("subi_").split("_", 2)
            oriented = material.updated({"normal": normal(float(beta[1:]))})
            yield case, oriented, path(float(pressure[1:]), *_PATHS[kind][name]), steps


def compare(histories: Sequence[Columns] = ()) -> pd.DataFrame:
    """A row for each recorded value, beside that of `histories` (in MPa) or else of the driver.

    The recordings have six digits, and roundoff in place of zero.
    """
    rows = []
    for place, (_, material, loading, steps) in enumerate(recorded()):
        history = histories[place] if histories else replay(material, loading)
        for column in steps.columns[2:]:
            ours = _ours(history, column.removeprefix("flac3d_"))[steps.step - 1]
            rows.append(steps[["case_id", "step"]].assign(quantity=column, flac3d=steps[column], ours=ours))
    table = pd.concat(rows)
    return table.assign(agrees=np.abs(table.ours - table.flac3d) <= 5e-6 * table.flac3d.abs() + 1e-12)
