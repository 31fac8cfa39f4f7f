"""Units. They are converted only where data come in and where a law goes out."""

import re
import unicodedata
from typing import Literal

StressUnit = Literal["Pa", "kPa", "MPa", "GPa", "bar", "psi", "ksi", "psf"]

_PSI = 0.45359237 * 9.80665 / 0.0254**2
PASCALS = {
    "Pa": 1.0,
    "kPa": 1e3,
    "MPa": 1e6,
    "GPa": 1e9,
    "bar": 1e5,
    "psi": _PSI,
    "ksi": 1e3 * _PSI,
    "psf": _PSI / 144,
}


def conversion(source: str, target: str) -> float:
    """What a stress in `source` is multiplied by to be in `target`.

    >>> conversion("MPa", "Pa")
    1000000.0
    """
    return PASCALS[source] / PASCALS[target]


STRAINS = {
    "fraction": 1.0,
    "-": 1.0,
    "1": 1.0,
    "mm/mm": 1.0,
    "m/m": 1.0,
    "in/in": 1.0,
    "%": 0.01,
    "percent": 0.01,
    "pct": 0.01,
}
STRAINS |= {
    "‰": 1e-3,
    "mm/m": 1e-3,
    "millistrain": 1e-3,
    "microstrain": 1e-6,
    "με": 1e-6,
    "ue": 1e-6,
    "μm/m": 1e-6,
}
STRESSES = {name.lower(): value for name, value in PASCALS.items()} | {
    "n/mm2": 1e6,
    "kn/m2": 1e3,
    "mn/m2": 1e6,
    "n/m2": 1.0,
}
NEWTONS = {"n": 1.0, "kn": 1e3, "mn": 1e6, "lbf": 0.45359237 * 9.80665, "kgf": 9.80665}
MILLIMETRES = {"mm": 1.0, "cm": 10.0, "m": 1e3, "μm": 1e-3, "um": 1e-3, "in": 25.4}
_OTHERS = ("s", "sec", "min", "h", "°c", "deg")  # that stand beside them in a row of units


def trailing_unit(name: str) -> str:
    """That which ends a name, and could be nothing else.

    >>> [trailing_unit(name) for name in ("Load_kN", "q / N/mm2", "strain%", "eps_1", "sigma_n", "F N", "kPa")]
    ['kN', 'N/mm2', '%', '', '', 'N', '']
    """
    sure = {*STRAINS, *STRESSES, *NEWTONS, *MILLIMETRES} - {"-", "1", "n", "m", "in", "mn"}
    name = re.sub(r"(?<=[_ ])(mm|m|in|um|kn|mn|n)_(per_)?(mm2?|m2?|in)$", r"\1/\3", name, flags=re.I)
    tails = (name[gap.end() :] for gap in re.finditer(r"(?<=.)([\s_/,-]|(?=[%‰]))", name))
    return next((tail.strip() for tail in tails if tail in ("N", "MN") or unit_key(tail) in sure), "")


def unit_in(text: str, alone: bool = False) -> str:
    """A known unit that stands in brackets in a name, or ends it; or, `alone`, that is all of it.

    >>> unit_in("q (bar) corrected"), unit_in("eps_mm_mm"), unit_in("eps (axial)"), unit_in("# kPa", alone=True)
    ('bar', 'mm/mm', '', 'kPa')
    """
    known = {*STRAINS, *STRESSES, *NEWTONS, *MILLIMETRES, *_OTHERS}
    parts = [*re.findall(r"[(\[]([^()\[\]]*)[)\]]", text)[::-1], *[text.strip("# ")] * alone]
    return next((part.strip() for part in parts if unit_key(part) in known), "") or trailing_unit(text)


def is_description(text: str) -> bool:
    """Whether words that stand where a unit might are surely none."""
    words = "axial|lateral|radial|local|global|mean|average|avg|total|effective|corrected|raw|strain|stress|load|force|disp"
    return bool(re.search(rf"\b({words})", text, re.I))


def unit_key(text: str) -> str:
    """As in the tables above.

    >>> unit_key("N/mm²"), unit_key("µε")
    ('n/mm2', 'με')
    """
    return unicodedata.normalize("NFKC", text).casefold().replace(" ", "").replace("^", "")
