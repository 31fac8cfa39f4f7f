"""The report of a selection."""

from collections import Counter
from itertools import combinations
from os import PathLike
from pathlib import Path

import numpy as np

from egsc_core import Result
from egsc_core.evidence.record import Law
from egsc_core.files import write_text
from egsc_report import plots
from egsc_report.curves import plot_curves
from egsc_report.page import house_style, image, render, typeset

_SHOWN = 12  # candidates in each of the report's tables


def _entangled(law: Law) -> list[tuple[str, str, float]]:
    """The pairs of coefficients that the data hardly tell apart."""
    known = [
        (c.name, np.array(row) / c.sd) for c, row in zip(law.coefficients, law.root, strict=True) if c.sd
    ]
    pairs = [(a, b, float(u @ v)) for (a, u), (b, v) in combinations(known, 2)]
    return [pair for pair in pairs if abs(pair[2]) > 0.95]


def report_html(result: Result) -> str:
    record = result.record
    others = record.candidates[1:]
    lost = [candidate for candidate in others if candidate.outcome == "lost"]
    rejected = [candidate for candidate in others if candidate.outcome == "rejected"]
    own = [candidate for candidate in others if candidate.source in ("baseline", "user")]
    with house_style():
        return render(
            "selection.html",
            record=record,
            where=result.spec.constraints.where,
            typeset=typeset(result.formula, symbolic=True),
            baseline=str(result.band.baseline.formula),
            other_laws=list(result.formulas.items())[1:],
            entangled=_entangled(record.rivals[0]),
            law_plot=image(plots.plot_law(result)),
            data_plot=image(plot_curves(record.material) if record.material else plots.plot_data(result)),
            withheld_plot=image(plots.plot_withheld(result)),
            lost=[c for rank, c in enumerate(lost) if rank < _SHOWN or c in own],
            rejected=[c for rank, c in enumerate(rejected) if rank < _SHOWN // 2 or c in own],
            outcomes=Counter(candidate.outcome for candidate in others),
        )


def write_report(result: Result, folder: str | PathLike[str]) -> Path:
    """Write `report.html`, which needs no other file and no network."""
    path = Path(folder) / "report.html"
    write_text(path, report_html(result))
    return path
