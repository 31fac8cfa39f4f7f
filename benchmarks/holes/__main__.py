"""python -m benchmarks.holes --out DIR"""

from functools import partial
from pathlib import Path
from typing import Annotated

import pandas as pd
import typer

from benchmarks.holes.closed_forms import kirsch, lined, salencon
from benchmarks.running import publish

HOLES = {
    "Kirsch": kirsch,
    "Salençon": salencon,
    "Salençon, dilating": partial(salencon, dilation=30),
    "lined": lined,
}


def main(out: Annotated[Path, typer.Option(help="The folder for the table.")]) -> None:
    """The stand-in's errors: in the wall's displacement, and the RMS in stress over the far stress."""
    rows = {(name, sectors): hole(sectors) for name, hole in HOLES.items() for sectors in (12, 24, 48, 96)}
    publish(pd.DataFrame.from_dict(rows, orient="index").rename_axis(["hole", "sectors"]), out / "holes.csv")


if __name__ == "__main__":
    typer.run(main)
