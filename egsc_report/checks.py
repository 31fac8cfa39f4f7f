"""The plot of a single-zone check."""

from os import PathLike
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from egsc_report.page import RIVAL, house_style, write_png
from flac_bridge import Check


def _panel(name: str) -> int | None:
    if name == "state" or name.endswith("formula"):
        return None
    return (
        0
        if len(name) == 3 or name == "value"
        else 1
        if name.startswith("strain")
        else 3
        if name.endswith(("friction", "dilation"))
        else 2
    )


def plot_check(check: Check) -> Figure:
    """A row for each case. Lines are the standalone driver's, and dots the solver's."""
    figure = Figure(figsize=(13, 0.7 + 2.3 * len(check.cases)), layout="constrained")
    figure.suptitle(f"{'PASS' if check.passed else 'FAIL'}. Lines: expected. Dots: {check.solver}.")
    labels = (
        f"effective stress ({check.unit})",
        "plastic strain",
        f"strength ({check.unit})",
        "angle (degrees)",
    )
    rows = figure.subfigures(len(check.cases), squeeze=False)[:, 0]
    for row, (case, quantities) in zip(rows, check.cases.items(), strict=True):
        row.suptitle(case, x=0.01, ha="left", fontsize=10)
        shown = {name: each for name, each in quantities.items() if _panel(name) is not None}
        shown = {name: each for name, each in shown.items() if each.expected.any() or not each.passed}
        panels = sorted({_panel(name) or 0 for name in shown}) or [0]
        for panel, axes in zip(panels, row.subplots(1, len(panels), squeeze=False)[0], strict=True):
            own = {name: each for name, each in shown.items() if _panel(name) == panel}
            # A strength that merely keeps another kind of yield away would flatten the law's curve.
            if panel == 2 and (
                moving := {n: q for n, q in own.items() if np.ptp(q.expected) or not q.passed}
            ):
                own = moving
            for name, each in own.items():
                steps = np.arange(1, len(each.expected) + 1)
                (line,) = axes.plot(
                    steps, each.expected, linewidth=1, label=name + " DIFFERS" * (not each.passed)
                )
                every = 1 + len(steps) // 50
                axes.plot(steps[::every], each.observed[::every], ".", color=line.get_color(), markersize=4)
            axes.axhline(0, color=RIVAL, linewidth=0.5)
            axes.set(xlabel="step", ylabel=labels[panel])
            if "value" in own:
                axes.set(xlabel="point", ylabel="the function")
            elif own:
                axes.legend(fontsize=7.5, ncols=2 if panel == 0 else 1)
    return figure


def write_check_plot(check: Check, path: str | PathLike[str]) -> Path:
    with house_style():
        return write_png(plot_check(check), Path(path))
