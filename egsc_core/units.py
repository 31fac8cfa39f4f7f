"""Units of stress. They are converted only where data come in and where a law goes out."""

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
