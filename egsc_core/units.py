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


def trailing_unit(name: str) -> str:
    """That which ends a name, and could be nothing else.

    >>> [trailing_unit(name) for name in ("Load_kN", "q / N/mm2", "strain%", "eps_1", "sigma_n", "F N", "kPa")]
    ['kN', 'N/mm2', '%', '', '', 'N', '']
    """
    sure = {*STRAINS, *STRESSES, *NEWTONS, *MILLIMETRES} - {"-", "1", "n", "m", "in", "mn"}
    tails = (name[gap.end() :] for gap in re.finditer(r"(?<=.)([\s_/,-]|(?=[%‰]))", name))
    return next((tail.strip() for tail in tails if tail in ("N", "MN") or unit_key(tail) in sure), "")


def unit_key(text: str) -> str:
    """As in the tables above.

    >>> unit_key("N/mm²"), unit_key("µε")
    ('n/mm2', 'με')
    """
    return unicodedata.normalize("NFKC", text).casefold().replace(" ", "").replace("^", "")
