"""Finding the table in a file of delimited text or a workbook, as people save them."""

import csv
import hashlib
import io
import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import dropwhile, islice, zip_longest
from pathlib import Path

import numpy as np

from egsc_core.errors import InputError, suggest
from egsc_core.files import read_bytes, read_text
from egsc_core.problem.cells import Cell, clean, is_number
from egsc_core.problem.tables import (
    HEAD,
    MAX_ROWS,
    Column,
    Row,
    Table,
    check_size,
    matches,
    spelling_key,
    to_cell,
)
from egsc_core.units import STRESSES, unit_key

MAX_FILES = 500
_RUN = 5  # so many rows of numbers, one after another, are a table
_ALIGNED = "  "  # numbers apart by any space, under names that are apart by several and may hold one
_SEPARATORS = (*"\t;,| ", _ALIGNED)
_SPOILT = re.compile(r"[-+]?(nan|inf\w*|n/?a|#\S+[!?]|#n/a|(\S+ )?[-+.,\d]+)", re.I)
_SUMMARY = re.compile(r"(grand |sub)?(total|sum|summe|mean|average|avg|median|std|stdev|sd)[.:]?", re.I)


def read_tables(
    pattern: Path,
    columns: Sequence[Column] = (),
    sheet: str | None = None,
    lines: tuple[int, int] | None = None,
) -> Table:
    """One file or, with * in its name, several one under another. These gain a column `file`."""
    if "*" not in pattern.name:
        return read_table(pattern, columns, sheet, lines)
    paths = sorted(pattern.parent.glob(pattern.name))
    if not 0 < len(paths) <= MAX_FILES:
        raise InputError(f"{pattern}: {len(paths)} files match this, where 1 to {MAX_FILES} are needed.")
    tables, rows, sources = [read_table(path, columns, sheet, lines) for path in paths], [], {}
    first = tables[0]
    for path, table in zip(paths, tables, strict=True):
        if any(
            list(map(spelling_key, a)) != list(map(spelling_key, b))
            for a, b in ((table.header, first.header), (table.units, first.units))
        ):
            raise InputError(f"{table.source}: its columns or units differ from those of {first.source}.")
        for number, cells in table.rows:
            rows.append(
                row := (number, [*[*cells, *[""] * len(first.header)][: len(first.header)], path.name])
            )
            sources[id(row)] = table.source
    check_size(str(pattern), len(rows))
    digest = hashlib.sha256("".join(table.digest for table in tables).encode()).hexdigest()
    return replace(
        first, source=str(pattern), header=[*first.header, "file"], rows=rows, digest=digest, sources=sources
    )


def read_table(
    path: Path, columns: Sequence[Column] = (), sheet: str | None = None, lines: tuple[int, int] | None = None
) -> Table:
    """The header is the row that names the most of `columns`, or that heads the numbers. There may be none.

    With `lines`, only the rows from the first to the last of those are data.
    """
    names = [column for column in columns if isinstance(column, str)]
    digest = hashlib.sha256(read_bytes(path)).hexdigest()
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        layouts = _sheets(path, sheet)
        ranks = {name: _find_header(rows[:HEAD], names)[0] for name, rows in layouts.items()}
        name = max(ranks, key=ranks.__getitem__)
        filled = [
            s for s, rows in layouts.items() if sum(_is_numbers(cells) for _, cells in rows[:HEAD]) >= _RUN
        ]
        if ranks[name][0] <= 0 and len(filled) > 1:
            raise InputError(f"{path}: the sheets {filled} all hold numbers. Name the sheet.")
        if len(rivals := [s for s, rank in ranks.items() if rank[0] == ranks[name][0] > 0]) > 1:
            raise InputError(f"{path}: the sheets {rivals} all have these columns. Name one with sheet = ...")
        return _tabulate(f"{path}, sheet {name!r}", layouts[name], names, digest, "", lines)
    if path.suffix.lower() in (".xls", ".ods"):
        raise InputError(f"{path}: this kind of workbook cannot be read. Save it as .xlsx or .csv.")
    text = read_text(path)
    separator = max(_SEPARATORS, key=lambda each: _fit(_split(path, text, each, HEAD), names))
    return _tabulate(
        str(path), _split(path, text, separator, MAX_ROWS + HEAD), names, digest, separator, lines
    )


def _fit(rows: list[Row], names: Sequence[str]) -> tuple[float, ...]:
    """How well a separator suits: by the columns that it finds, and by whether most rows then hold numbers."""
    named, *rest = _find_header(rows, names)[0]
    return named, sum(any(map(is_number, cells)) for _, cells in rows) > 0.25 * len(rows), *rest


def _split(path: Path, text: str, separator: str, limit: int) -> list[Row]:
    lines = io.StringIO(text, newline=None)
    source: Iterable[str] = (line.replace("\t", " ").strip() for line in lines) if separator == " " else lines
    if separator == _ALIGNED:
        source, separator = map(_tabbed, lines), "\t"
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


def _tabbed(line: str) -> str:
    words = line.split()
    return "\t".join(words if all(map(is_number, words)) else re.split(r"\s{2,}|\t", line.strip()))


def sheet_names(path: Path) -> list[str]:
    """Of those that hold anything."""
    return [name for name, rows in _sheets(path, None, 1).items() if rows]


def _sheets(path: Path, sheet: str | None, limit: int = MAX_ROWS + HEAD) -> dict[str, list[Row]]:
    from openpyxl import load_workbook

    try:
        with warnings.catch_warnings(action="ignore"):
            book = load_workbook(io.BytesIO(read_bytes(path)), read_only=True, data_only=True)
            sheets = {}
            for page in book.worksheets:
                if sheet is None or spelling_key(page.title) == spelling_key(sheet):
                    page.reset_dimensions()
                    rows = ([to_cell(value) for value in row] for row in page.iter_rows(values_only=True))
                    filled = (row for row in enumerate(rows, 1) if any(cell != "" for cell in row[1]))
                    sheets[page.title] = list(islice(filled, limit))
    except Exception as error:  # openpyxl lets the errors of zip and XML readers through
        raise InputError(f"{path}: this is not a readable workbook: {error}.") from None
    if not sheets:
        raise InputError(f"{path}: there is no sheet {sheet!r}. {suggest(sheet or '', book.sheetnames)}")
    return sheets


def _width(cells: list[Cell]) -> int:
    return max(index for index, cell in enumerate(cells, 1) if cell != "")


def _is_datum(cell: Cell) -> bool:
    return is_number(cell) or bool(_SPOILT.fullmatch(str(cell)))


def _is_numbers(cells: list[Cell]) -> bool:
    """Whether this is a row of data. A spoilt number in it must not make it pass for a header."""
    return any(map(is_number, cells)) and sum(map(_is_datum, cells)) * 2 > sum(cell != "" for cell in cells)


def _preamble(rows: list[list[Cell]]) -> int:
    """How many rows tell of the test, such as 'Diameter, 50', above the rows of words that head the numbers."""
    numbers = "".join("1" if _is_numbers(row) else "0" for row in rows)
    first = top = max(numbers.find("1" * _RUN), 0)
    while top and not any(map(is_number, rows[top - 1])):
        top -= 1
    heads = any(_width(row) >= _width(rows[first]) for row in rows[top:first])
    return top if heads and not any(is_number(row[0]) for row in rows[:top]) else 0


def _find_header(rows: list[Row], columns: Sequence[str]) -> tuple[tuple[float, ...], int]:
    """How well the best header fits (columns named, share of numbers below it, width), and its index.

    An index of −1 is no header: the numbers start at once, or under a title that is narrower than they are.
    """
    best: tuple[tuple[float, ...], int] = ((-1.0,), -1)
    numbers = [cells for _, cells in rows if _is_numbers(cells)][:12]
    if numbers and min(map(_width, numbers)) > 1:
        share = np.median([sum(map(is_number, cells)) / _width(cells) for cells in numbers])
        best = (0, round(float(share), 6) - 1e-7, -1), -1
    under_numbers, preamble = False, _preamble([cells for _, cells in rows])
    for index, (_, cells) in enumerate(rows):
        named = sum(bool(matches(cells, column)) for column in set(columns))
        over_names = not any(is_number(cell) for _, row in rows[index + 1 : index + 2] for cell in row)
        if not named and (index < preamble or (over_names and _is_units(cells, all))):
            continue
        # A wide table's columns may be headed by their stresses, after one word.
        heads_numbers = (
            cells[0] != ""
            and not _is_datum(cells[0])
            and _is_numbers([row[0] for _, row in rows[index + 1 : index + 5]])
        )
        if _is_numbers(cells) and (under_numbers or not heads_numbers):
            under_numbers = under_numbers or (
                index > 1 and all(_is_numbers(row) for _, row in rows[index - 2 : index])
            )
            continue
        below = [row for _, row in rows[index + 1 : index + 12] if any(map(is_number, row))]
        shares = [
            sum(map(is_number, row)) / _width(cells) if _width(row) <= _width(cells) else 0.0 for row in below
        ]
        rank = (named, round(float(np.median(shares)), 6) if shares else 0.0, _width(cells))
        if rank > best[0] and (named or not under_numbers):
            best = rank, index
        if not columns and shares and min(shares) > 0 and _width(cells) > 1:
            break
    return best


def _tabulate(
    source: str,
    rows: list[Row],
    columns: Sequence[str],
    digest: str,
    separator: str,
    lines: tuple[int, int] | None,
) -> Table:
    start = _find_header(rows[:HEAD], columns)[1]
    if start < 0:
        body = list(dropwhile(lambda row: not _is_numbers(row[1]), rows))
        header: list[Cell] = [""] * max(
            (_width(cells) for _, cells in body[:HEAD] if _is_numbers(cells)), default=0
        )
    else:
        header, body = rows[start][1], rows[start + 1 :]
    body = [row for row in body if row[1] != header and not _is_comment(row[1], header)]
    if len(body) > 1 and not any(map(is_number, [*body[0][1], *body[1][1]])) and _is_units(body[1][1]):
        header = [
            f"{a} {b}".strip() for a, b in zip_longest(header, body.pop(0)[1], fillvalue="")
        ]  # names on two rows
    # A unit row under the header, and notes at the foot, hold no number.
    units = body[0][1] if body and not any(map(is_number, body[0][1])) else []
    if (
        not units
        and start > 0
        and _is_units(above := rows[start - 1][1])
        and _width(above) == _width(header) > 1
    ):
        units = [] if any(map(is_number, above)) else above
    body = [row for row in body if row[1] != units and (lines is None or lines[0] <= row[0] <= lines[1])]
    while body and not any(map(is_number, body[-1][1])):
        del body[-1]
    check_size(source, len(body))
    names = [str(name) for name in header] + [""] * (len(units) - len(header)) * (not separator)
    for index, below in enumerate(units[: len(names)]):  # a merged cell names only the first of its columns
        if below != "" and not names[index] and any(header[:index]):
            names[index] = f"{next(name for name in header[index::-1] if name)} {below}"
    table = Table(
        source, names, body, digest, separator, "line" if separator else "row", list(map(str, units))
    )
    for index, (_, cells) in enumerate(body):
        if separator and (
            _width(cells) > len(header) or (separator in (" ", _ALIGNED) and len(cells) != len(header))
        ):
            raise InputError(
                f"{table.place(index)}: {_width(cells)} cells stand under {len(header)} column names: "
                f"{separator.join(map(str, cells))[:120]!r}."
            )
        if index >= len(body) - 4 and isinstance(cells[0], str) and _SUMMARY.fullmatch(cells[0]):
            raise InputError(
                f"{table.place(index)}: {cells[0]!r} is a summary, not a test. Leave it out with lines."
            )
    return table


def _is_units(cells: list[Cell], enough: Callable[[Iterable[bool]], bool] = any) -> bool:
    keys = [unit_key(str(cell).strip("[]() ")) for cell in cells if cell != ""]
    return enough(key in STRESSES or key in ("%", "mm", "kn") for key in keys)


def _is_comment(cells: list[Cell], header: list[Cell]) -> bool:
    """A line that starts with #, unless that is a specimen's label, as in '#3'."""
    first = str(cells[0])
    return first.startswith("#") and (len(cells) != len(header) or first.startswith("# "))
