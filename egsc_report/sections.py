"""Figures of an excavation: its response stage by stage, and sections through its fields."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from egsc_core.arrays import Array, Mask
from egsc_report.page import LAW, RIVAL
from flac_bridge import Excavation
from flac_bridge.decisions.gate import Verdict
from flac_bridge.jobs.fields import Fields

_PLAIN = "#eef0f2"
# Later kinds are drawn over earlier ones.
_YIELD = (
    ("matrix shear", 5, "#d9731a"),
    ("joint slip", 80, "#0b63b6"),
    ("matrix tension", 10, "#b3261e"),
    ("joint opening", 160, "#6a3d9a"),
)
_BEYOND = (("confinement", "#f0c040"), ("plastic strain", "#b0208f"), ("both", "#20262c"))
_MARKERS = "os^Dv<>"


def plot_responses(excavation: Excavation) -> Figure:
    job = excavation.job
    panels: dict[str, Sequence[str]] = {"largest displacement of the wall": ["wall_displacement"]}
    panels |= {f"convergence: {name}": [f"convergence_{name}"] for name in job.convergence}
    panels |= {
        f"displacement: {name}": [f"{name}_u{axis}" for axis in "xyz"] for name in list(job.monitor)[:9]
    }
    panels |= {"yielded zones": ["yielded_zones"], "depth of yield": ["yield_depth"]}
    lines = -(-len(panels) // 3)
    figure = Figure(figsize=(9.2, 0.4 + 2.4 * lines), layout="constrained")
    for place, (title, columns) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(lines, 3, place)
        for number, law in enumerate(excavation.laws):
            rows = [row for row in excavation.rows if row["law"] == law and row["status"] == "converged"]
            values = [
                row[columns[0]] if len(columns) == 1 else np.linalg.norm([row[c] for c in columns])
                for row in rows
            ]
            label = law if len(rows) == len(job.stages) else f"{law} (not converged after stage {len(rows)})"
            axes.plot(
                np.array([0, *values]),
                marker=_MARKERS[number % 7],
                markersize=4,
                fillstyle="none",
                linewidth=1.2,
                label=label,
            )
        axes.set(xlabel="stage", xlim=(-0.1, len(job.stages) + 0.1))
        axes.set_title(title, fontsize=9.5)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return figure


def plot_decision(verdict: Verdict) -> Figure:
    """Each quantity's runs and range, against its limit."""
    figure = Figure(figsize=(9.2, 0.5 + 1.0 * len(verdict.quantities)), layout="constrained")
    for axes, each in zip(
        figure.subplots(len(verdict.quantities), squeeze=False)[:, 0], verdict.quantities, strict=True
    ):
        finite = [
            value
            for value in (*each.runs, each.limit, each.selected, each.low, each.high)
            if np.isfinite(value)
        ]
        edge = max(finite) + 0.15 * (np.ptp(finite) or 1.0)
        axes.axvspan(min(each.low, edge), min(each.high, edge), color=LAW, alpha=0.15, label="90% range")
        axes.plot(
            each.runs, [0] * len(each.runs), "o", color=RIVAL, fillstyle="none", label="a plausible law"
        )
        axes.plot(each.selected, 0, "D", color=LAW, label="the selected law")
        if not np.isfinite(each.runs).all():
            axes.plot(edge, 0, ">", color="#b3261e", label="not converged")
        axes.axvline(each.limit, color="#b3261e", label="limit")
        axes.set(xlabel=each.name.replace("_", " "), yticks=[])
        axes.spines["left"].set_visible(False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=5)
    return figure


def _cut(fields: Fields, y: float | None) -> tuple[Mask, Array]:
    """The live zones that the plane y crosses, and each one's outline in (x, z)."""
    points = fields.positions[np.where(fields.corners >= 0, fields.corners, fields.corners[:, :1])]
    low, high = points[..., 1].min(axis=1), points[..., 1].max(axis=1)
    margin = 1e-6 * (high.max() - low.min())
    y = np.clip((low.min() + high.max()) / 2 if y is None else y, low.min() + margin, high.max() - margin)
    zones = fields.live & (low <= y) & (y < high)
    outlines = points[zones][..., ::2]
    offsets = outlines - outlines.mean(axis=1, keepdims=True)
    return zones, np.take_along_axis(
        outlines, np.arctan2(offsets[..., 1], offsets[..., 0]).argsort(axis=1)[..., None], axis=1
    )


def _kinds(axes: Axes, outlines: Array, kinds: Sequence[tuple[str, Mask, str]], nothing: str) -> None:
    colours = np.full(len(outlines), _PLAIN)
    for _, zones, colour in kinds:
        colours[zones] = colour
    axes.add_collection(
        PolyCollection(
            list(outlines),
            facecolors=colours.tolist(),
            edgecolors="#ffffff",
            linewidths=0.15,
            rasterized=True,
        )
    )
    shown = [Patch(color=colour, label=label) for label, _, colour in kinds if (colours == colour).any()]
    axes.legend(
        handles=shown or [Patch(color=_PLAIN, label=nothing)],
        loc="upper center",
        bbox_to_anchor=(0.5, -0.1),
        ncols=2,
        fontsize=8.5,
    )


def plot_fields(excavation: Excavation, law: str, stage: int) -> Figure:
    """A section across y, through the first monitoring point, around the opening and all that has yielded."""
    fields, parts = excavation.fields(law, stage), excavation.laws[law]
    zones, outlines = _cut(fields, next((point[1] for point in excavation.job.monitor.values()), None))
    figure = Figure(figsize=(9.2, 4.0), layout="compressed")
    panels = figure.subplots(1, 3 if parts else 2, sharex=True, sharey=True)
    present = fields.corners[zones] >= 0
    sizes = (np.linalg.norm(fields.displacement, axis=1)[fields.corners[zones]] * present).sum(
        axis=1
    ) / present.sum(axis=1)
    moved = PolyCollection(
        list(outlines), array=sizes, cmap="viridis", edgecolors="face", linewidths=0.2, rasterized=True
    )
    panels[0].add_collection(moved)
    ends = sizes.min(), sizes.max()
    figure.colorbar(moved, ax=panels[0], location="bottom", shrink=0.85, pad=0.02, ticks=ends, format="%.2g")
    _kinds(
        panels[1],
        outlines,
        [(label, fields.state[zones] & bits > 0, colour) for label, bits, colour in _YIELD],
        "none",
    )
    if parts:
        strain, outside = fields.beyond(parts)
        masks = outside[zones], strain[zones] > 1, (outside & (strain > 1))[zones]
        _kinds(
            panels[2],
            outlines,
            [(label, mask, colour) for (label, colour), mask in zip(_BEYOND, masks, strict=True)],
            "none",
        )
    whole = outlines.reshape(-1, 2)
    near = fields.positions[fields.wall | fields.gridpoints_of(fields.yielded), ::2]
    low, high = (near.min(axis=0), near.max(axis=0)) if len(near) else (whole.min(axis=0), whole.max(axis=0))
    margin = 0.45 * (high - low).max()
    low, high = np.maximum(low - margin, whole.min(axis=0)), np.minimum(high + margin, whole.max(axis=0))
    for axes, title in zip(
        panels, ("displacement", "yield, now or earlier", "beyond the tests in"), strict=False
    ):
        axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
        axes.set_title(title, fontsize=9.5)
    panels[0].set_ylabel("z, against x")
    return figure
