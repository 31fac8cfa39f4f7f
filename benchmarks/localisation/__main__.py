"""python -m benchmarks.localisation --out DIR"""

from pathlib import Path
from typing import Annotated

import pandas as pd
import typer

from benchmarks.cavern.job import typed, write_job
from benchmarks.cavern.mesh import FINE, Mesh
from benchmarks.cavern.scores import responses
from benchmarks.localisation.layer import LENGTH, post_peak_energy
from benchmarks.running import publish
from flac_bridge import run_job

# The cavern's joints soften so steeply that, with any shorter length, its largest zones would snap back.
_CAVERN_LENGTH = 26.0


def main(
    out: Annotated[Path, typer.Option(help="The folder for the tables.")],
    cavern: Annotated[bool, typer.Option(help="Also the cavern's two meshes.")] = True,
) -> None:
    """The energy of a shear band after its peak, and the cavern's largest displacement, on the stand-in."""
    energies = {
        name: {zones: post_peak_energy(out / "law", zones, length) for zones in (4, 8, 16)}
        for name, length in (("scaled", LENGTH), ("unscaled", "none"))
    }
    publish(pd.DataFrame(energies).rename_axis("zones across"), out / "energy.csv")
    if cavern:
        laws = {"reference": typed("reference", calibration_length=["none", _CAVERN_LENGTH])}
        tables = {
            name: responses(run_job(write_job(out / name / "input", laws, mesh), out / name)).max_m
            for name, mesh in (("1392_zones", Mesh()), ("3132_zones", FINE))
        }
        publish(pd.DataFrame(tables), out / "cavern.csv")


if __name__ == "__main__":
    typer.run(main)
