"""Figures of a selection."""

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure

from egsc_core import Result
from egsc_core.arrays import Array
from egsc_report.page import BASELINE, DATA, LAW, NEW, RIVAL

_WIDTH = 9.2
_MAX_MARKS = 2000


def _thinned(count: int) -> slice:
    """Every so many rows, counted from the last so that new measurements stay."""
    step = 1 + count // _MAX_MARKS
    return slice((count - 1) % step, None, step)


def _line(result: Result, axis: int, through: Array) -> Array:
    """Points across the domain along one variable."""
    domain = result.domain
    points = np.repeat(through[:, None], 241, axis=1)
    points[axis] = np.linspace(domain.low[axis], domain.high[axis], 241)
    return np.ascontiguousarray(points[:, domain.contains(points, edge=0.0)])


def _named(result: Result, points: Array) -> dict[str, Array]:
    return dict(zip(result.domain.names, points, strict=True))


def _slice(axes: Axes, result: Result, axis: int) -> None:
    seen, domain = result.record.observations, result.domain
    points, values = np.array(seen.points), np.array(seen.values)
    unit = domain.unit(points)
    centre = points[:, ((unit - np.median(unit, axis=1, keepdims=True)) ** 2).sum(axis=0).argmin()]
    line = _line(result, axis, centre)
    x, named = line[axis], _named(result, line)
    law, baseline = result.law(**named), result.baseline(**named)
    low, high = result.interval(0.9, **named)
    moved = np.repeat(centre[:, None], len(values), axis=1)
    moved[axis] = points[axis]
    inside = domain.contains(moved)
    shown = (
        values
        - result.law(**_named(result, points))
        + result.law(**_named(result, np.where(inside, moved, points)))
    )
    new = np.arange(len(values)) >= len(values) - (0 if result.record.material else len(result.acquired))
    tested = points[axis, ~new]
    for start, end in ((domain.low[axis], tested.min()), (tested.max(), domain.high[axis])):
        axes.axvspan(start, end, color="#f0f0ec", lw=0, label="beyond the tested range")
    axes.fill_between(x, low, high, color=LAW, alpha=0.16, lw=0, label="90% interval")
    for rival in result.band.rivals[1:13]:
        axes.plot(x, rival.program.values(line), color=RIVAL, lw=0.6, alpha=0.8, label="rivals")
    axes.plot(x, baseline, "--", color=BASELINE, lw=1.5, label="baseline")
    axes.plot(x, law, color=LAW, lw=2, label="law")
    old = np.flatnonzero(inside & ~new)[_thinned(len(values))]
    axes.plot(
        points[axis, old],
        shown[old],
        "o",
        ms=3,
        color=DATA,
        alpha=0.7,
        label="implied by the stresses" if result.record.material else "data",
    )
    if new.any():
        axes.plot(
            points[axis, inside & new], shown[inside & new], "D", ms=5, color=NEW, label="new measurements"
        )
    extent = np.concatenate([law, baseline, shown[inside]])
    margin = 0.15 * (np.ptp(extent) or abs(extent[0]) or 1.0)
    axes.set(
        xlabel=domain.names[axis],
        ylabel=result.record.target,
        ylim=(extent.min() - margin, extent.max() + margin),
    )
    axes.set_xlim(domain.low[axis], domain.high[axis])
    others = [
        f"{name} = {value:.4g}" for name, value in domain.named(centre).items() if name != domain.names[axis]
    ]
    axes.set_title("at " + ", ".join(others) if others else "", fontsize=9, loc="left", wrap=True)


def plot_law(result: Result) -> Figure:
    """The law along each variable, with its interval, its rivals, the baseline and the data."""
    count = len(result.domain.names)
    columns = min(count, 2)
    rows = -(-count // columns)
    figure = Figure(figsize=(_WIDTH, 0.6 + (3.2 if count > 1 else 4) * rows), layout="constrained")
    entries: dict[str, Artist] = {}
    for axis in range(count):
        axes = figure.add_subplot(rows, columns, axis + 1)
        _slice(axes, result, axis)
        handles, labels = axes.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    figure.legend(
        entries.values(), list(entries), loc="outside lower center", ncols=len(entries), fontsize=8.5
    )
    return figure


def plot_data(result: Result) -> Figure:
    """The data as measured: against the predictions and, for two variables, against the first of them."""
    seen, domain = result.record.observations, result.domain
    figure = Figure(figsize=(_WIDTH, 3.8), layout="constrained")
    left, right = figure.subplots(1, 2)
    shown = _thinned(len(seen.observed))
    observed, law, baseline = (np.array(values)[shown] for values in (seen.observed, seen.law, seen.baseline))
    left.axline((observed[0], observed[0]), slope=1, color=RIVAL, lw=0.8)
    left.plot(observed, baseline, "x", ms=4, color=BASELINE, label="baseline")
    left.plot(observed, law, "o", ms=3.5, color=LAW, label="law")
    left.set(xlabel=f"measured {result.record.response}", ylabel="predicted")
    left.legend()
    points = np.array(seen.points)
    if len(points) != 2:
        right.axhspan(
            -2 * result.record.noise, 2 * result.record.noise, color="#f0f0ec", label="twice the noise"
        )
        right.plot(law, observed - law, "o", ms=3.5, color=LAW)
        right.set(xlabel="law", ylabel="measured less law")
        right.legend()
        return figure
    along, across = sorted((0, 1), key=lambda axis: -len(np.unique(points[axis])))
    colours = ListedColormap(colormaps["viridis"](np.linspace(0, 0.88, 64)))
    scale = Normalize(points[across].min(), points[across].max())
    levels = np.unique(points[across])
    for level in levels if len(levels) <= 9 else np.linspace(levels[0], levels[-1], 5):
        line = _line(result, along, np.full(2, level))
        right.plot(line[along], result.law(**_named(result, line)), color=colours(scale(level)), lw=1)
    marks = right.scatter(
        *points[[along]][:, shown],
        np.array(seen.values)[shown],
        c=points[across, shown],
        s=14,
        cmap=colours,
        norm=scale,
    )
    figure.colorbar(marks, label=domain.names[across])
    right.set(xlabel=domain.names[along], ylabel=result.record.target)
    return figure


def plot_withheld(result: Result) -> Figure:
    """The withheld error of each group (of the 30 that the law predicts worst, if there are more)."""
    groups = result.record.withheld.groups
    worst = sorted(groups, key=lambda group: -group.law)[:30]
    groups = [group for group in groups if group in worst]
    figure = Figure(figsize=(_WIDTH, 0.9 + 0.32 * len(groups)), layout="constrained")
    axes, places = figure.subplots(), np.arange(len(groups))
    errors = np.nan_to_num([[group.baseline, group.law] for group in groups], posinf=0.0)
    axes.barh(places - 0.2, errors[:, 0], 0.38, color=BASELINE, label="baseline")
    axes.barh(places + 0.2, errors[:, 1], 0.38, color=LAW, label="selected without the group")
    axes.axvline(result.record.noise, color=DATA, lw=0.8, ls=":", label="noise")
    axes.set_yticks(places, [f"{group.group[:40]}  (n = {group.count})" for group in groups])
    axes.invert_yaxis()
    axes.set_xlabel(f"RMSE of {result.record.response}")
    figure.legend(loc="outside upper right", ncols=3)
    return figure
