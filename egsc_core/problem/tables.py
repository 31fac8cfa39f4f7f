"""A table of measurements, from delimited text, a workbook or a DataFrame."""

from __future__ import annotations

import csv
import hashlib
import io
import math
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from egsc_core.arrays import Array
from egsc_core.errors import InputError, suggest
from egsc_core.files import read_bytes, read_text
from egsc_core.problem.cells import Cell, clean, evident_marks, is_number, to_number

if TYPE_CHECKING:
    import pandas as pd

MAX_ROWS = 200_000
_HEAD = 200  # the header must be among this many first rows
_SEPARATORS = "\t;,| "
_UNIT = re.compile(r"[\s_]*[(\[].*[)\]]$")
_SUMMARY = re.compile(r"(grand |sub)?(total|sum|summe|mean|average|avg|median|std|stdev|sd)[.:]?", re.I)

Row = tuple[int, list[Cell]]  # the line's number, and its cells


@dataclass(frozen=True)
class Table:
    source: str
    header: list[str]
    rows: list[Row]
    digest: str
    separator: str = ""
    row_word: str = "line"

    def __len__(self) -> int:
        return len(self.rows)

    def place(self, row: int) -> str:
        return f"{self.source}, {self.row_word} {self.rows[row][0]}"

    def repeated(self, times: int) -> Table:
        return replace(self, rows=self.rows * times)

    def has(self, column: str) -> bool:
        return bool(_matches(self.header, column))

    def cells(self, column: str) -> list[Cell]:
        found = _matches(self.header, column)
        if not found:
            raise InputError(f"{self.source}: there is no column {column!r}. {suggest(column, self.header)}")
        if len(found) > 1:
            names = " and ".join(f"{self.header[index]!r} (column {index + 1})" for index in found)
            raise InputError(f"{self.source}: {column!r} could mean {names}. Rename one of them.")
        cells = [row[found[0]] if found[0] < len(row) else "" for _, row in self.rows]
        if "" in cells:
            raise InputError(
                f"{self.place(cells.index(''))}, column {column!r}: the cell is empty. "
                "Fill it in, or remove the row."
            )
        return cells

    def numbers(self, column: str) -> Array:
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
                )
        return np.array(values, dtype=float)

    def _ambiguous(self, cells: list[Cell]) -> int | None:
        """A cell such as 1,234; or such as 1.234, among whole numbers or decimal commas."""
        text = [cell if isinstance(cell, str) else "" for cell in cells]
        doubtful = self.separator != "," and (
            any(cell.isdigit() and len(cell) == 3 for cell in text)
            or "," in evident_marks(cell for _, row in self.rows[:_HEAD] for cell in row)
        )
        return next((row for row, cell in enumerate(text) if "," in cell or (doubtful and "." in cell)), None)

    def labels(self, column: str) -> list[str]:
        """The cells as names of groups. 25 and 25.0 are one group, and so are A and a."""
        cells = self.cells(column)
        if all(is_number(cell) for cell in cells):
            return [f"{value:.15g}" for value in self.numbers(column)]
        spelling: dict[str, str] = {}
        return [spelling.setdefault(str(cell).casefold(), str(cell)) for cell in cells]


def read_table(path: Path, columns: Sequence[str] = (), sheet: str | None = None) -> Table:
    """Read a file. The header is the row that names the most of `columns`, or that heads the numbers."""
    digest = hashlib.sha256(read_bytes(path)).hexdigest()
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        layouts = _sheets(path, sheet)
        ranks = {name: _find_header(rows[:_HEAD], columns)[0] for name, rows in layouts.items()}
        name = max(ranks, key=ranks.__getitem__)
        if columns and len(rivals := [s for s, rank in ranks.items() if rank[0] == len(set(columns))]) > 1:
            raise InputError(f"{path}: the sheets {rivals} all have these columns. Name one with sheet = ...")
        return _tabulate(f"{path}, sheet {name!r}", layouts[name], columns, digest, "", "row")
    if path.suffix.lower() in (".xls", ".ods"):
        raise InputError(f"{path}: this kind of workbook cannot be read. Save it as .xlsx or .csv.")
    text = read_text(path)
    separator = max(_SEPARATORS, key=lambda s: _find_header(_split(path, text, s, _HEAD), columns)[0])
    return _tabulate(str(path), _split(path, text, separator, MAX_ROWS + _HEAD), columns, digest, separator)


def frame_table(frame: pd.DataFrame, source: str = "the DataFrame") -> Table:
    _check_size(source, len(frame))
    values = frame.astype(object).where(frame.notna(), None).itertuples(index=False)
    rows = [(number, [_cell(value) for value in row]) for number, row in enumerate(values)]
    header = [str(name) for name in frame.columns]
    return Table(source, header, rows, hashlib.sha256(repr((header, rows)).encode()).hexdigest(), ",", "row")


def _check_size(source: str, rows: int) -> None:
    if rows == 0:
        raise InputError(f"{source}: there are no rows of data.")
    if rows > MAX_ROWS:
        raise InputError(f"{source}: there are more than {MAX_ROWS} rows, which is the limit.")


def _cell(value: object) -> Cell:
    if isinstance(value, Real) and not isinstance(value, bool):
        return float(value)
    return "" if value is None else clean(str(value))


def _split(path: Path, text: str, separator: str, limit: int) -> list[Row]:
    lines = io.StringIO(text, newline=None)
    source = (line.replace("\t", " ").strip() for line in lines) if separator == " " else lines
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
    rows: list[Row] = []
    try:
        for row in reader:
            if any(cells := [clean(cell) for cell in row]):
                rows.append((reader.line_num, list(cells)))
            if len(rows) >= limit:
                break
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: cannot be split into cells: {error}.") from None
    return rows


def _sheets(path: Path, sheet: str | None) -> dict[str, list[Row]]:
    from openpyxl import load_workbook

    try:
        with warnings.catch_warnings(action="ignore"):
            book = load_workbook(io.BytesIO(read_bytes(path)), read_only=True, data_only=True)
            sheets = {}
            for page in book.worksheets:
                if sheet is None or _key(page.title) == _key(sheet):
                    page.reset_dimensions()
                    rows = ([_cell(value) for value in row] for row in page.iter_rows(values_only=True))
                    filled = (row for row in enumerate(rows, 1) if any(cell != "" for cell in row[1]))
                    sheets[page.title] = list(islice(filled, MAX_ROWS + _HEAD))
    except Exception as error:  # openpyxl lets the errors of zip and XML readers through
        raise InputError(f"{path}: this is not a readable workbook: {error}.") from None
    if not sheets:
        raise InputError(f"{path}: there is no sheet {sheet!r}. {suggest(sheet or '', book.sheetnames)}")
    return sheets


def _key(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", name.casefold()).strip("# ")


def _matches(header: Sequence[Cell], column: str) -> list[int]:
    """The columns so named: exactly; else in any case and spacing; else with a unit in brackets."""
    for spelling in (str, _key, lambda name: _key(_UNIT.sub("", name))):
        target = column if spelling is str else _key(column)
        if found := [index for index, name in enumerate(header) if spelling(str(name)) == target]:
            return found
    return []


def _width(cells: list[Cell]) -> int:
    return max(index for index, cell in enumerate(cells, 1) if cell != "")


def _find_header(rows: list[Row], columns: Sequence[str]) -> tuple[tuple[float, ...], int]:
    """How well the best header fits (columns named, share of numbers below it, width), and its index."""
    best: tuple[tuple[float, ...], int] = ((-1.0,), 0)
    for index, (_, cells) in enumerate(rows):
        if sum(not is_number(cell) for cell in cells if cell != "") * 2 < sum(cell != "" for cell in cells):
            continue
        named = sum(bool(_matches(cells, column)) for column in set(columns))
        below = [row for _, row in rows[index + 1 : index + 12] if any(map(is_number, row))]
        shares = [
            sum(map(is_number, row)) / _width(cells) if _width(row) <= _width(cells) else 0.0 for row in below
        ]
        rank = (named, round(float(np.median(shares)), 6) if shares else 0.0, _width(cells))
        if rank > best[0]:
            best = rank, index
        if not columns and shares and min(shares) > 0 and _width(cells) > 1:
            break
    return best


def _tabulate(
    source: str, rows: list[Row], columns: Sequence[str], digest: str, separator: str, word: str = "line"
) -> Table:
    rank, start = _find_header(rows[:_HEAD], columns)
    if rows and rank[0] < 0:
        raise InputError(f"{source}: no row names the columns. Add a header above the numbers.")
    header = rows[start][1] if rows else []
    body = [row for row in rows[start + 1 :] if row[1] != header and not _is_comment(row[1], header)]
    # A unit row under the header, and notes at the foot, hold no number.
    if body and not any(map(is_number, body[0][1])):
        del body[0]
    while body and not any(map(is_number, body[-1][1])):
        del body[-1]
    _check_size(source, len(body))
    table = Table(source, [str(name) for name in header], body, digest, separator, word)
    for index, (_, cells) in enumerate(body):
        if separator and (_width(cells) > len(header) or (separator == " " and len(cells) != len(header))):
            raise InputError(
                f"{table.place(index)}: {_width(cells)} cells stand under {len(header)} column names: "
                f"{separator.join(map(str, cells))[:120]!r}."
            )
        if index >= len(body) - 4 and isinstance(cells[0], str) and _SUMMARY.fullmatch(cells[0]):
            raise InputError(f"{table.place(index)}: {cells[0]!r} is a summary, not a test. Remove the row.")
    return table


def _is_comment(cells: list[Cell], header: list[Cell]) -> bool:
    """A line that starts with #, unless that is a specimen's label, as in '#3'."""
    first = str(cells[0])
    return first.startswith("#") and (len(cells) != len(header) or first.startswith("# "))
