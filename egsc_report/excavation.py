"""The report of a staged excavation."""

from os import PathLike
from pathlib import Path

from egsc_core.files import write_text
from egsc_report.page import house_style, image, render
from egsc_report.sections import plot_decision, plot_fields, plot_responses
from flac_bridge import Excavation


def excavation_html(excavation: Excavation) -> str:
    last = {law: excavation.last_converged(law) for law in excavation.laws}
    with house_style():
        return render(
            "excavation.html",
            excavation=excavation,
            job=excavation.job,
            last=last,
            ranges=excavation.decision and image(plot_decision(excavation.decision)),
            curves=image(plot_responses(excavation)),
            pictures={
                law: image(plot_fields(excavation, law, stage)) for law, stage in last.items() if stage > 0
            },
        )


def write_excavation_report(excavation: Excavation, folder: str | PathLike[str]) -> Path:
    """Write `report.html`, which needs no other file and no network."""
    path = Path(folder) / "report.html"
    write_text(path, excavation_html(excavation))
    return path
