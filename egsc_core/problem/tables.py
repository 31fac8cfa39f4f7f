"""A table of measurements: its columns, by name or by position, and their units."""

from __future__ import annotations

import hashlib
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from egsc_core.arrays import Array
from egsc_core.errors import InputError, suggest
from egsc_core.problem.cells import Cell, clean, evident_marks, is_number, to_number
from egsc_core.units import is_description, unit_in

if TYPE_CHECKING:
    import pandas as pd

MAX_ROWS = 200_000
HEAD = 200  # the header must be among this many first rows
_UNIT = re.compile(r"[\s_]*[(\[](.*)[)\]]$")
_SUMMARY = re.compile(
    r"(grand |sub)?(total|sum|summe|mean|mittelwert|average|avg|median|min|max|minimum|maximum|sd|st(d|dev|andard))"
    r"[.:]?( ?(values?|dev(iation)?)[.:]?)?",
    re.I,
)

Column = str | int  # a name, or a position from 1
Row = tuple[int, list[Cell]]  # the line's number, and its cells


@dataclass(frozen=True)
class Table:
    source: str
    header: list[str]
    rows: list[Row]
    digest: str
    separator: str = ""
    row_word: str = "line"
    units: Sequence[str] = ()  # the row under the header, if it holds no number
    sources: Mapping[int, str] = field(default_factory=dict)  # by the id of a row, where files were joined

    def __len__(self) -> int:
        return len(self.rows)

    def place(self, row: int) -> str:
        return f"{self.sources.get(id(self.rows[row]), self.source)}, {self.row_word} {self.rows[row][0]}"

    def repeated(self, times: int) -> Table:
        return replace(self, rows=self.rows * times)

    def has(self, column: Column) -> bool:
        return bool(matches(self.header, column))

    def index(self, column: Column) -> int:
        found = matches(self.header, column)
        if not found and (isinstance(column, int) or not any(self.header)):
            cause = (
                f"there is no column {column}"
                if isinstance(column, int)
                else f"no row names the columns, such as {column!r}"
            )
            raise InputError(f"{self.source}: {cause}. Give a position, from 1 to {len(self.header)}.")
        if not found:
            raise InputError(
                f"{self.source}: there is no column {column!r}. {suggest(str(column), self.header)}"
            )
        if len(found) > 1:
            names = " and ".join(f"{self.header[index]!r} (column {index + 1})" for index in found)
            raise InputError(f"{self.source}: {column!r} could mean {names}. Give its position.")
        return found[0]

    def unit(self, column: Column) -> str:
        """As the file states it: after the column's name, or under it."""
        index = self.index(column)
        name, below = self.header[index], self.units[index].strip("[]() ") if index < len(self.units) else ""
        unknown = [found[1].strip() if (found := _UNIT.search(name)) else "", below]
        return (
            unit_in(name)
            or unit_in(below, alone=True)
            or next((t for t in unknown if t and not is_description(t)), "")
        )

    def _raw(self, column: Column) -> list[Cell]:
        index = self.index(column)
        return [row[index] if index < len(row) else "" for _, row in self.rows]

    def keeping(self, wanted: Mapping[str, Sequence[Cell] | Mapping[Any, float]]) -> Table:
        """The rows whose cell in each column is one of those listed, or lies from a `min` to a `max`."""
        table = self
        for column, values in wanted.items():
            if isinstance(values, Mapping):
                numbers = table.numbers(column)
                kept = (
                    (numbers >= values.get("min", -math.inf)) & (numbers <= values.get("max", math.inf))
                ).tolist()
            else:
                labels = set(map(label_key, values))
                kept = [label_key(cell) in labels for cell in table._raw(column)]
            if not any(kept):
                raise InputError(f"{self.source}: no row has {column!r} as {values}.")
            table = replace(table, rows=list(compress(table.rows, kept)))
        return table

    def of_tests(self) -> Table:
        """Raises if a few of its rows only sum up the others."""
        found = [
            (index, cell)
            for index, (_, cells) in enumerate(self.rows)
            for cell in cells[:2]
            if _SUMMARY.fullmatch(str(cell))
        ]
        if found and (len(found) < 0.3 * len(self) or found[0][0] >= len(self) - len(found) > 0):
            raise InputError(
                f"{self.place(found[0][0])}: {found[0][1]!r} is a summary, not a test. Leave it out with lines or keep."
            )
        return self

    def filled(self, columns: Sequence[Column]) -> Table:
        """Without the last rows that are empty in these columns: beside longer tests, a short one ends early."""
        present = [any(cell != "" for cell in cells) for cells in zip(*map(self._raw, columns), strict=True)]
        return (
            replace(self, rows=self.rows[: len(present) - present[::-1].index(True)])
            if any(present)
            else self
        )

    def cells(self, column: Column) -> list[Cell]:
        cells = self._raw(column)
        if "" in cells:
            raise InputError(
                f"{self.place(cells.index(''))}, column {column!r}: the cell is empty. "
                "Fill it in, or leave the row out with keep or lines."
            )
        return cells

    def numbers(self, column: Column) -> Array:
        cells = self.cells(column)
        mark = next(evident_marks(cells), None)
        if mark is None and (unclear := self._ambiguous(cells)) is not None:
            marks = set(evident_marks(cell for _, row in self.rows for cell in row))
            if len(marks) != 1:
                raise InputError(
                    f"{self.place(unclear)}, column {column!r}: {cells[unclear]!r} could be a decimal or "
                    "thousands. Save the file without thousands separators, or with another number of decimals."
                )
            (mark,) = marks
        values = [to_number(cell, mark or ".") for cell in cells]
        for row, value in enumerate(values):
            if value is None or not math.isfinite(value):
                cause = "mixes decimal points and commas" if value is None and is_number(cells[row]) else ""
                raise InputError(
                    f"{self.place(row)}, column {column!r}: {cells[row]!r} "
                    + (f"is unclear, since the column {cause}." if cause else "is not a finite number.")
                    + " If the data start below it, say where with lines = [first, last]."
                    * (row < 5 and str(cells[row]).isalpha())
                )
        return np.array(values, dtype=float)

    def _ambiguous(self, cells: list[Cell]) -> int | None:
        """A cell such as 1,234; or such as 1.234, among whole numbers or decimal commas."""
        text = [cell if isinstance(cell, str) else "" for cell in cells]
        doubtful = self.separator != "," and (
            any(cell.isdigit() and len(cell) == 3 for cell in text)
            or "," in evident_marks(cell for _, row in self.rows[:HEAD] for cell in row)
        )
        return next((row for row, cell in enumerate(text) if "," in cell or (doubtful and "." in cell)), None)

    def labels(self, column: Column) -> list[str]:
        """The cells as names of groups. 25 and 25.0 are one group, and so are A and a."""
        cells = self.cells(column)
        if all(is_number(cell) for cell in cells):
            return [f"{value:.15g}" for value in self.numbers(column)]
        spelling: dict[str, str] = {}
        return [spelling.setdefault(str(cell).casefold(), str(cell)) for cell in cells]


def frame_table(frame: pd.DataFrame, source: str = "the DataFrame") -> Table:
    check_size(source, len(frame))
    values = frame.astype(object).where(frame.notna(), None).itertuples(index=False)
    rows = [(number, [to_cell(value) for value in row]) for number, row in enumerate(values)]
    header = [str(name) for name in frame.columns]
    return Table(source, header, rows, hashlib.sha256(repr((header, rows)).encode()).hexdigest(), ",", "row")


def check_size(source: str, rows: int) -> None:
    if rows == 0:
        raise InputError(f"{source}: there are no rows of data.")
    if rows > MAX_ROWS:
        raise InputError(f"{source}: there are more than {MAX_ROWS} rows, which is the limit.")


def to_cell(value: object) -> Cell:
    if isinstance(value, Real) and not isinstance(value, bool):
        return float(value)
    return "" if value is None else clean(str(value))


def label_key(cell: Cell) -> Cell:
    """25 and 25,0 are one label, and so are A and a."""
    numbers = (to_number(cell, mark) for mark in ".,")
    return next((number for number in numbers if number is not None), str(cell).casefold())


def spelling_key(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", name.casefold()).strip("# ")


def _without_unit(name: str) -> str:
    first, _, last = spelling_key(name).rpartition(" ")
    return (
        first
        if first and not _UNIT.search(name) and unit_in(name) and len(last) > 1
        else spelling_key(_UNIT.sub("", name))
    )


def matches(header: Sequence[Cell], column: Column) -> list[int]:
    """The columns so named: exactly; else in any case and spacing; else with a unit after the name."""
    if isinstance(column, int):
        return [column - 1] if 1 <= column <= len(header) else []
    for spelling in (str, spelling_key, _without_unit):
        target = column if spelling is str else spelling_key(column)
        if found := [index for index, name in enumerate(header) if spelling(str(name)) == target]:
            return found
    return []
