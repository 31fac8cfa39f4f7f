"""Numbers as people type them: decimal commas, grouped thousands, typographic signs."""

import re
from collections.abc import Iterable, Iterator

_TYPOGRAPHY = str.maketrans(
    {"−": "-", "–": "-", "\u00a0": " ", "\u202f": " ", "\u2009": " ", "’": "'", "\uff08": "(", "\uff09": ")"}
)


def _pattern(mark: str, grouping: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{grouping} ']\d{{3}})+)"
    return re.compile(rf"[+-]?(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eEdD][+-]?\d+)?", re.ASCII)


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_PLAIN = {
    ".": str.maketrans({",": None, " ": None, "'": None, "d": "e", "D": "e"}),
    ",": str.maketrans({".": None, ",": ".", " ": None, "'": None, "d": "e", "D": "e"}),
}

Cell = str | float


def clean(text: str) -> str:
    return text.translate(_TYPOGRAPHY).strip(" \t\r\n\ufeff\u200b\x1a")


def to_number(cell: Cell, mark: str) -> float | None:
    """The cell's value when `mark` is the decimal mark, or None if it is then no number."""
    if isinstance(cell, float):
        return cell
    return float(cell.translate(_PLAIN[mark])) if _PATTERNS[mark].fullmatch(cell) else None


def is_number(cell: Cell) -> bool:
    return any(to_number(cell, mark) is not None for mark in _PATTERNS)


def evident_marks(cells: Iterable[Cell]) -> Iterator[str]:
    """The decimal mark of each cell that can be read in only one way (1.5, but not 1.234)."""
    for cell in cells:
        if isinstance(cell, str) and ("." in cell or "," in cell):
            marks = [mark for mark, pattern in _PATTERNS.items() if pattern.fullmatch(cell)]
            if len(marks) == 1:
                yield marks[0]
