"""Replayed histories, as CSV and a plot."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from egsc_core.files import write_text
from egsc_core.materials import History
from egsc_report.curves import plot_histories
from egsc_report.page import house_style, write_png


def history_files(folder: str | PathLike[str], count: int) -> list[Path]:
    """A CSV for each test, by its number, and then the plot."""
    return [
        *(Path(folder) / f"history_{number}.csv" for number in range(1, count + 1)),
        Path(folder) / "histories.png",
    ]


def write_histories(
    histories: Sequence[History],
    folder: str | PathLike[str],
    names: Sequence[str] = (),
    stress_unit: str = "",
) -> list[Path]:
    """Strains are fractions, and stresses are effective."""
    paths = history_files(folder, len(histories))
    for history, path in zip(histories, paths, strict=False):
        write_text(path, history.frame().to_csv(index=False, lineterminator="\n"))
    with house_style():
        labels = names or [f"test {number}" for number in range(1, len(histories) + 1)]
        write_png(plot_histories(histories, labels, stress_unit), paths[-1])
    return paths
