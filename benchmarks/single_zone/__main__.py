"""python -m benchmarks.single_zone --out DIR"""

from pathlib import Path
from typing import Annotated

import typer

from benchmarks.single_zone.suite import against_recordings, write_suite
from egsc_cli.app import reporting_bad_input
from egsc_core.files import write_text
from egsc_report import write_check_plot
from flac_bridge import check


def main(
    out: Annotated[Path, typer.Option(help="The folder for the deck and its results.")],
    console: Annotated[Path | None, typer.Option(help="FLAC3D's console program.")] = None,
    recorded: Annotated[
        bool, typer.Option("--recorded", help="Compare what FLAC3D wrote from check.dat.")
    ] = False,
) -> None:
    """Run the single-zone suite, on the stand-in or in FLAC3D."""
    with reporting_bad_input():
        if not recorded:
            write_suite(out)
        found = check(out, console, recorded)
    table = against_recordings(found)
    write_text(out / "recordings.csv", table.to_csv(index=False))
    write_check_plot(found, out / "suite.png")
    agreeing = sum(all(each.passed for each in case.values()) for case in found.cases.values())
    print(f"Solver: {found.solver}", *found.failures, sep="\n")
    print(f"{agreeing} of {len(found.cases)} cases agree with the standalone driver.")
    print(f"{table.agrees.sum()} of {len(table)} values recorded from FLAC3D 7.0 are reproduced to 5e-6.")
    raise typer.Exit(0 if found.passed and table.agrees.all() else 1)


if __name__ == "__main__":
    typer.run(main)
