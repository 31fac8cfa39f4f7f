"""The one page builder: a self-contained HTML file, with its figures inside."""

import base64
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from egsc_core.evidence.planning import in_words
from egsc_core.files import write_bytes
from egsc_core.formula import Formula, to_latex

LAW, BASELINE, RIVAL, DATA, NEW = "#0b63b6", "#c2571a", "#7f8c9a", "#20262c", "#b0208f"

_STYLE: Any = {
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,  # column names are text, whatever they hold
    "mathtext.fontset": "cm",
    "svg.hashsalt": "egsc",
}


@contextmanager
def house_style() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def image(figure: Figure) -> str:
    """A figure as the source of an <img>."""
    stream = io.BytesIO()
    figure.savefig(
        stream, format="svg", bbox_inches="tight", pad_inches=0.04, metadata={"Date": None}, dpi=130
    )
    return "data:image/svg+xml;base64," + base64.b64encode(stream.getvalue()).decode()


def write_png(figure: Figure, path: Path) -> Path:
    stream = io.BytesIO()
    figure.savefig(stream, format="png", dpi=130)
    write_bytes(path, stream.getvalue())
    return path


def typeset(formula: Formula, symbolic: bool = False) -> str:
    figure = Figure(figsize=(0.1, 0.1))
    latex = to_latex(formula, symbolic=symbolic).replace(r"\frac", r"\dfrac")
    figure.text(0, 0, f"${latex}$", fontsize=14, parse_math=True)
    return image(figure)


def number(value: float | None, digits: int = 4) -> str:
    if value is None or value != value or abs(value) == float("inf"):
        return "–"
    rounded = float(f"{value:.{digits}g}")
    return f"{rounded:.0f}" if 10**digits <= abs(rounded) < 1e6 else f"{value:.{digits}g}"


def render(template: str, **content: Any) -> str:
    environment = Environment(loader=PackageLoader("egsc_report"), autoescape=True, undefined=StrictUndefined)
    environment.filters |= {"number": number, "in_words": in_words}
    return environment.get_template(template).render(**content)
