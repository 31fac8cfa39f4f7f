"""python -m benchmarks.speed --out DIR"""

import timeit
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import pandas as pd
import typer

from benchmarks.running import publish
from benchmarks.speed.commands import command_times
from benchmarks.speed.plain_loop import replay_in_numpy
from benchmarks.speed.solver import cost_of_a_cycle, whole_cavern
from benchmarks.weakplane.paths import normal, path
from benchmarks.weakplane.recovery import COHESION
from egsc_core.materials import replay


def replay_speed(steps: int) -> dict[str, float]:
    """The whole public call, with its checks, on cycles of shear. The loop keeps only the stresses."""
    material = COHESION.truth.updated({"normal": normal(10)})
    loading = path(3, [50, -50] * (steps // 100))
    plain = partial(replay_in_numpy, loading.strains, 3, np.array(normal(10)))
    np.testing.assert_allclose(replay(material, loading)["sxz"], plain()[:, 0, 2], atol=1e-9)
    loop = min(timeit.repeat(plain, number=1, repeat=3))
    return {
        f"times as fast, {kept}": loop
        / min(timeit.repeat(partial(replay, material, loading, full=full), number=1, repeat=15))
        for kept, full in (("stresses and strains", False), ("full history", True))
    }


def main(
    out: Annotated[Path, typer.Option(help="The folder for the tables.")],
    largest: Annotated[int, typer.Option(help="1, 10 or 100 times the usual size.")] = 100,
    cold: bool = True,
) -> None:
    """Replay against a plain NumPy loop over steps, the stand-in as its mesh grows, and every command."""
    table = pd.DataFrame.from_dict(
        {steps: replay_speed(steps) for steps in (100, 2_000, 20_000, 200_000)}, orient="index"
    )
    publish(table.rename_axis("steps"), out / "replay_speed.csv")
    with TemporaryDirectory() as folder:
        publish(cost_of_a_cycle(Path(folder) / "cycle"), out / "solver_speed.csv")
        publish(pd.DataFrame([whole_cavern(Path(folder) / "whole")]), out / "cavern_speed.csv")
        scales = tuple(times for times in (1, 10, 100) if times <= largest)
        publish(command_times(Path(folder), scales, cold), out / "command_speed.csv")


if __name__ == "__main__":
    typer.run(main)
