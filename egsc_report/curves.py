"""Figures of stress-strain tests: measured, and replayed."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from egsc_core.evidence.record import Material
from egsc_core.materials import History
from egsc_core.materials.material import STRENGTHS
from egsc_core.materials.rig import PLASTIC_STRAINS
from egsc_report.page import BASELINE, DATA, LAW

_MAX_PANELS = 24
_SHOWN = ("deviator", "volumetric_strain", "shear_stress", "normal_strain")


def panels(figure: Figure, count: int) -> Iterator[Axes]:
    columns = 2 if count == 4 else min(count, 3 if count <= 9 else 4)
    rows = -(-count // columns)
    figure.set_size_inches(9.2, 0.5 + rows * (2.5 if columns < 4 else 1.8))
    return (figure.add_subplot(rows, columns, index + 1) for index in range(count))


def label(name: str, stress_unit: str, strain_unit: str) -> str:
    is_strain = "strain" in name or name.startswith("e")
    unit = ("%" if strain_unit == "%" else "") if is_strain else stress_unit
    return name.replace("_", " ") + (f" ({unit})" if unit else "")


def plot_curves(material: Material) -> Figure:
    """Each test's stress that varies most, and any strain that was measured."""
    shown = []
    for test in material.tests:
        stresses = [name for name in test.curves if "strain" not in name]
        widest = max(stresses, key=lambda name: np.ptp(test.curves[name].measured))
        shown += [(test, name) for name in test.curves if name == widest or name not in stresses]
    shown = shown[:_MAX_PANELS]
    figure, units = Figure(layout="constrained"), (material.stress_unit, material.strain_unit)
    for axes, (test, name) in zip(panels(figure, len(shown)), shown, strict=True):
        strain, curve = test.strains[test.driven], test.curves[name]
        step = 1 + len(strain) // 150
        axes.plot(
            strain[::step], curve.measured[::step], "o", ms=2.2, color=DATA, alpha=0.6, label="measured"
        )
        axes.plot(strain, curve.baseline, "--", lw=1.1, color=BASELINE, label="baseline")
        axes.plot(strain, curve.law, lw=1.4, color=LAW, label="law")
        axes.set_title(test.name[:40], fontsize=9, loc="left")
        axes.set(xlabel=label(test.driven, *units), ylabel=label(name, *units))
        axes.locator_params(nbins=3)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def plot_histories(histories: Sequence[History], names: Sequence[str], stress_unit: str = "") -> Figure:
    """The tests' own readings against what drove them, and each property that changed against its plastic strain."""
    lines: dict[tuple[str, str], list[tuple[int, History]]] = {}
    for number, history in enumerate(histories):
        readings = list(history.loading.readings)
        if history.loading.kind == "strain-path":
            component = max(readings[:6], key=lambda name, h=history: np.ptp(h[name]))[1:]  # type: ignore[misc]
            pairs = [(f"e{component}", f"s{component}")]
        else:
            pairs = [(readings[0], name) for name in readings if name in _SHOWN]
        for slot, name in enumerate(STRENGTHS):
            measure = PLASTIC_STRAINS[2 * (slot // 4) + (slot % 4 == 3)]
            if np.ptp(history[name]) > 0 and np.ptp(history[measure]) > 0:
                pairs.append((measure, name))
        for pair in pairs:
            lines.setdefault(pair, []).append((number, history))
    figure, legend = Figure(layout="constrained"), {}
    for axes, ((x, y), members) in zip(panels(figure, len(lines)), lines.items(), strict=True):
        for number, history in members:
            (legend[number],) = axes.plot(history[x], history[y], lw=1.3, color=f"C{number % 10}")
        axes.set(
            xlabel=label(x, "", ""),
            ylabel=label(y, "degrees" if y.endswith(("friction", "dilation")) else stress_unit, ""),
        )
        axes.locator_params(nbins=4)
    if len(legend) <= 10:
        figure.legend(
            list(legend.values()), [names[number] for number in legend], loc="outside lower center", ncols=5
        )
    return figure
