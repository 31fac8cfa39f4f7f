"""Reading the rows of a file of delimited text or a workbook, as people save them."""

import csv
import hashlib
import io
import re
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from egsc_core.errors import InputError, suggest
from egsc_core.files import read_bytes, read_text
from egsc_core.problem.cells import clean, is_number
from egsc_core.problem.layout import ALIGNED, fills, find_header, is_numbers, tabulate
from egsc_core.problem.tables import (
    HEAD,
    MAX_ROWS,
    Column,
    Row,
    Table,
    check_size,
    spelling_key,
    to_cell,
)

MAX_FILES = 500
_SEPARATORS = (*"\t;,| ", ALIGNED)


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
        ranks = {name: find_header(rows[:HEAD], names)[0] for name, rows in layouts.items()}
        name = max(ranks, key=ranks.__getitem__)
        if ranks[name][0] <= 0:
            holds = partial(fills, columns=columns) if len(names) < len(columns) else is_numbers
            filled = [s for s, rows in layouts.items() if sum(holds(cells) for _, cells in rows[:HEAD]) > 1]
            if len(filled) > 1:
                raise InputError(f"{path}: the sheets {filled} all hold numbers. Name the sheet.")
            name = filled[0] if filled else name
        if len(rivals := [s for s, rank in ranks.items() if rank[0] == ranks[name][0] > 0]) > 1:
            raise InputError(f"{path}: the sheets {rivals} all have these columns. Name one with sheet = ...")
        return tabulate(f"{path}, sheet {name!r}", layouts[name], columns, digest, "", lines)
    if path.suffix.lower() in (".xls", ".ods"):
        raise InputError(f"{path}: this kind of workbook cannot be read. Save it as .xlsx or .csv.")
    text = read_text(path)
    separator = max(_SEPARATORS, key=lambda each: _fit(_split(path, text, each, HEAD), names))
    rows = _split(path, text, separator, MAX_ROWS + HEAD, strict=True)
    return tabulate(str(path), rows, columns, digest, separator, lines)


def _fit(rows: list[Row], names: Sequence[str]) -> tuple[float, ...]:
    """How well a separator suits: by the columns that it finds, and by whether most rows then hold numbers."""
    named, *rest = find_header(rows, names)[0]
    return named, sum(any(map(is_number, cells)) for _, cells in rows) > 0.25 * len(rows), *rest


def _split(path: Path, text: str, separator: str, limit: int, strict: bool = False) -> list[Row]:
    lines = io.StringIO(text, newline=None)
    source: Iterable[str] = (line.replace("\t", " ").strip() for line in lines) if separator == " " else lines
    if separator == ALIGNED:
        source, separator = map(_tabbed, lines), "\t"
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
    rows: list[Row] = []
    try:
        for row in reader:
            if strict and any(
                "\n" in c and c.count(separator) >= max(len(row) - 1, 1) and re.search(r"\d", c) for c in row
            ):
                raise InputError(
                    f'{path}, before line {reader.line_num}: a stray " takes in whole lines of data. Remove it.'
                )
            if (
                row[:1] == ["#"]
                and separator == " "
                and not any(map(is_number, row))
                and reader.line_num == 1
            ):
                del row[0]  # a header as NumPy writes it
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
