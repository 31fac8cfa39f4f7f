"""What was read from a problem's files, before anything is fitted."""

from os import PathLike
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from egsc_core import Problem
from egsc_core.problem import TableProblem
from egsc_core.problem.replay_model import ReplayProblem
from egsc_report.curves import label, panels
from egsc_report.page import house_style, write_png


def write_data_plot(problem: Problem, path: str | PathLike[str]) -> Path:
    """As a PNG."""
    with house_style():
        return write_png(_plot(problem), Path(path))


def _plot(problem: Problem) -> Figure:
    figure = Figure(layout="constrained")
    series: dict[tuple[str, str], list[tuple[str, np.ndarray, np.ndarray]]] = {}
    if isinstance(problem, TableProblem):
        labels = next(iter(problem.groups.values()), np.full(len(problem.observed), ""))
        for name, values in zip(problem.domain.names, problem.points, strict=True):
            series[name, problem.response] = [
                (g, values[labels == g], problem.observed[labels == g]) for g in dict.fromkeys(labels)
            ]
    else:
        assert isinstance(problem, ReplayProblem)
        units = problem.spec.units.stress, problem.spec.units.strain
        for each in problem.specimens:
            for name in each.responses:
                key = label(each.driven, *units), label(name, *units)
                series.setdefault(key, []).append(
                    (each.name[:30], each.columns[each.driven], each.columns[name])
                )
    for axes, ((x, y), members) in zip(panels(figure, len(series)), series.items(), strict=True):
        for name, *values in members:
            axes.plot(*values, "o" if isinstance(problem, TableProblem) else ".-", ms=3, lw=0.8, label=name)
        axes.set(xlabel=x, ylabel=y)
    figure.set_figheight(1.5 * figure.get_figheight())
    if 1 < len(members) <= 10:
        figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=5)
    return figure
