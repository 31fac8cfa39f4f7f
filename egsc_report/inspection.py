"""What was read from a problem's files, before anything is fitted."""

import numpy as np
from matplotlib.figure import Figure

from egsc_core import Problem
from egsc_core.problem import TableProblem
from egsc_core.problem.curve_checks import along_axis
from egsc_core.problem.curves import first_loading
from egsc_core.problem.replay_model import ReplayProblem
from egsc_core.problem.specimens import applied_stress
from egsc_report.curves import label, panels


def describe_data(problem: Problem) -> str:
    if isinstance(problem, TableProblem):
        columns = {
            **dict(zip(problem.domain.names, problem.points, strict=True)),
            problem.response: problem.observed,
        }
        lines = [f"{len(problem.observed)} rows"]
        lines += [
            f"{name}: from {values.min():.4g} to {values.max():.4g}" for name, values in columns.items()
        ]
        lines += [f"{len(set(labels))} groups by {name}" for name, labels in problem.groups.items()]
    else:
        assert isinstance(problem, ReplayProblem)
        units = problem.spec.units
        lines = [
            f"{len(problem.specimens)} tests. Stresses are in {units.stress}, and strains in {units.strain}."
        ]
        for each in problem.specimens:
            facts = [
                f"{each.spec.kind} at {applied_stress(each):.4g}",
                f"{len(each.loading.strains)} readings",
            ]
            if axis := along_axis(each.spec, each.columns):
                facts.append(f"peak {axis[1].max():.4g} at a strain of {axis[0][axis[1].argmax()]:.3g}")
                facts += (
                    [f"modulus {line[0] * units.per_fraction:.4g}"] if (line := first_loading(*axis)) else []
                )
            lines += [f"{each.name}: {', '.join(facts)}", *(f"    {note}" for note in each.notes)]
    return "\n".join([*lines, f"Noise: {problem.noise.value:.3g}, {problem.noise.method}"])


def plot_data_read(problem: Problem) -> Figure:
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
