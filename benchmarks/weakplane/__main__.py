"""python -m benchmarks.weakplane --out DIR"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.running import publish, run_all
from benchmarks.weakplane.given_state import authors_setting
from benchmarks.weakplane.recordings import compare
from benchmarks.weakplane.recovery import COHESION, LINEAR, OTHER_LAWS, from_stresses, with_law
from egsc_core.files import write_text


def main(
    out: Annotated[Path, typer.Option(help="The folder for the tables. Finished runs in it are reused.")],
    workers: int = -1,
) -> None:
    """Our material point against FLAC3D 7.0's recordings, and the recovery of a joint's laws from synthetic data."""
    values = compare()
    write_text(out / "recorded_values.csv", values.to_csv(index=False))
    publish(
        values.groupby("case_id", sort=False).agrees.agg(values="size", agree="sum"), out / "recordings.csv"
    )
    publish(authors_setting(), out / "authors_setting.csv")
    runs = [(LINEAR, 0.0), (COHESION, 0.0)]
    runs += [(study, noise) for study in (COHESION, *map(with_law, OTHER_LAWS)) for noise in (0.005, 0.02)]
    jobs = {
        f"{s.name}-{noise}": partial(from_stresses, s, noise, out / "data" / f"{s.name}-{noise}")
        for s, noise in runs
    }
    publish(run_all(jobs, out, workers).set_index(["law", "noise"]), out / "from_stresses.csv")


if __name__ == "__main__":
    typer.run(main)
