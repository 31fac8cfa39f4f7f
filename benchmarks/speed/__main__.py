"""python -m benchmarks.speed --out DIR"""

import timeit
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer

from benchmarks.running import publish
from benchmarks.speed.plain_loop import replay_in_numpy
from benchmarks.weakplane.paths import normal, path
from benchmarks.weakplane.recovery import COHESION
from egsc_core.materials import replay


def replay_speed(steps: int) -> dict[str, float]:
    """The whole public call, with its checks and its full history, on cycles of shear."""
    material = COHESION.truth.updated({"normal": normal(10)})
    loading = path(3, [50, -50] * (steps // 100))
    ours, plain = (
        partial(replay, material, loading),
        partial(replay_in_numpy, loading.strains, 3, np.array(normal(10))),
    )
    difference = np.abs(ours()["sxz"] - plain()[:, 0, 2]).max()
    seconds = [min(timeit.repeat(run, number=1, repeat=repeat)) for run, repeat in ((ours, 15), (plain, 3))]
    return {
        "ns per step": 1e9 * seconds[0] / steps,
        "times as fast as NumPy": seconds[1] / seconds[0],
        "difference": difference,
    }


def main(out: Annotated[Path, typer.Option(help="The folder for the table.")]) -> None:
    """Replay against a plain NumPy loop over steps."""
    table = pd.DataFrame.from_dict(
        {steps: replay_speed(steps) for steps in (100, 2_000, 20_000, 200_000)}, orient="index"
    )
    publish(table.rename_axis("steps"), out / "replay_speed.csv")


if __name__ == "__main__":
    typer.run(main)
