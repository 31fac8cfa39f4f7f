"""Where the header, the units and the data are, among a file's rows."""

import re
from collections.abc import Sequence
from itertools import dropwhile, takewhile, zip_longest

import numpy as np

from egsc_core.errors import InputError
from egsc_core.problem.cells import Cell, is_number
from egsc_core.problem.tables import HEAD, Column, Row, Table, check_size, matches
from egsc_core.units import unit_in

ALIGNED = "  "  # numbers apart by any space, under names that are apart by several and may hold one
_RUN = 5  # so many rows of numbers, one after another, are a table
_SPOILT = re.compile(r"[-+]?(nan|inf\w*|n/?a|#\S+[!?]|#n/a|(\S+ )?[-+.,\d]+)", re.I)


def _width(cells: list[Cell]) -> int:
    return max(index for index, cell in enumerate(cells, 1) if cell != "")


def _is_datum(cell: Cell) -> bool:
    return is_number(cell) or bool(_SPOILT.fullmatch(str(cell)))


def is_numbers(cells: list[Cell]) -> bool:
    """Whether this is a row of data. A spoilt number in it must not make it pass for a header."""
    return any(map(is_number, cells)) and sum(map(_is_datum, cells)) * 2 > sum(cell != "" for cell in cells)


def _preamble(rows: list[list[Cell]]) -> int:
    """How many rows tell of the test, such as 'Diameter, 50', above the rows of words that head the numbers."""
    numbers = "".join("1" if is_numbers(row) else "0" for row in rows)
    first = top = max(numbers.find("1" * _RUN), 0)
    while top and not any(map(is_number, rows[top - 1])):
        top -= 1
    heads = any(_width(row) >= _width(rows[first]) for row in rows[top:first])
    return top if heads and not any(is_number(row[0]) for row in rows[:top]) else 0


def find_header(rows: list[Row], columns: Sequence[str]) -> tuple[tuple[float, ...], int]:
    """How well the best header fits (columns named, share of numbers below it, width), and its index.

    An index of −1 is no header: the numbers start at once, or under a title that is narrower than they are.
    """
    best: tuple[tuple[float, ...], int] = ((-1.0,), -1)
    numbers = [cells for _, cells in rows if is_numbers(cells)][:12]
    if numbers and min(map(_width, numbers)) > 1:
        share = np.median([sum(map(is_number, cells)) / _width(cells) for cells in numbers])
        best = (0, round(float(share), 6) - 1e-7, -1), -1
    under_numbers, preamble = False, _preamble([cells for _, cells in rows])
    for index, (_, cells) in enumerate(rows):
        named = sum(bool(matches(cells, column)) for column in set(columns))
        over_names = not any(is_number(cell) for _, row in rows[index + 1 : index + 2] for cell in row)
        if not named and (index < preamble or (over_names and _is_units(cells))):
            continue
        # A wide table's columns may be headed by their stresses, after one word.
        heads_numbers = (
            cells[0] != ""
            and not _is_datum(cells[0])
            and is_numbers([row[0] for _, row in rows[index + 1 : index + 5]])
        )
        if is_numbers(cells) and (under_numbers or not heads_numbers):
            under_numbers = under_numbers or (
                index > 1 and all(is_numbers(row) for _, row in rows[index - 2 : index])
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


def fills(cells: list[Cell], columns: Sequence[Column]) -> bool:
    """Whether it has numbers at two or more of the columns that are given by position, or at the only one."""
    places = {column for column in columns if isinstance(column, int)}
    found = sum(is_number(cell) for place in places for cell in cells[place - 1 : place])
    return bool(places) and found >= min(2, len(places))


def _is_units(cells: list[Cell]) -> bool:
    """Whether every cell of it that is filled gives a unit."""
    return all(unit_in(str(cell), alone=True) for cell in cells if cell != "")


def _header_index(rows: list[Row], columns: Sequence[Column], lines: tuple[int, int] | None) -> int:
    names = [column for column in columns if isinstance(column, str)]
    (named, *_), start = find_header(rows, names)
    if named > 0:
        return start
    if lines:
        first = sum(number < lines[0] for number, _ in rows)
    else:  # numbers in the very columns that are asked for are never passed over
        first = next((index for index, (_, cells) in enumerate(rows) if fills(cells, columns)), len(rows))
    if first >= len(rows) or (first > start >= 0 and not lines):
        return start
    top = first
    while top and not any(map(is_number, rows[top - 1][1])):
        top -= 1
    least = max(_width(rows[first][1]) - (start >= 0 or bool(lines)), 2)
    wide = [index for index in range(top, first) if _width(rows[index][1]) >= least]
    return start if start in wide else wide[0] if wide else start if start < first else -1


def _without_comments(body: list[Row], header: list[Cell]) -> list[Row]:
    """A line that starts with # is one, unless that is a specimen's label, as in '#3', or a spreadsheet's error."""
    labelled = any(
        re.fullmatch(r"#\d+\w?", str(cells[0])) and any(map(is_number, cells)) for _, cells in body
    )

    def is_comment(cells: list[Cell]) -> bool:
        if not (first := str(cells[0])).startswith("#"):
            return False
        if any(map(is_number, cells[1:])) and re.fullmatch(r"#\S+" + r"|# \d+\w?" * labelled, first):
            return False
        return len(cells) != len(header) or first.startswith("# ")

    return [row for row in body if not is_comment(row[1])]


def _units(about: list[list[Cell]], below: list[Cell]) -> list[str]:
    """For each column, the first unit in the rows about the header; or else whatever stands under its name."""
    columns = zip_longest(below, *about, fillvalue="")
    return [
        next(filter(None, (unit_in(str(cell), alone=True) for cell in cells)), str(cells[0]))
        for cells in columns
    ]


def tabulate(
    source: str,
    rows: list[Row],
    columns: Sequence[Column],
    digest: str,
    separator: str,
    lines: tuple[int, int] | None,
) -> Table:
    start = _header_index(rows[:HEAD], columns, lines)
    if start < 0:
        body = list(dropwhile(lambda row: not (is_numbers(row[1]) or fills(row[1], columns)), rows))
        header: list[Cell] = [""] * max(
            (_width(cells) for _, cells in body[:HEAD] if any(map(is_number, cells))), default=0
        )
    else:
        header, body = rows[start][1], rows[start + 1 :]
    wordy = [cells for _, cells in takewhile(lambda row: not any(map(is_number, row[1])), body[:3])]
    above = [
        cells
        for _, cells in rows[max(start - 1, 0) : max(start, 0)]
        if _is_units(cells) and _width(cells) > 1
    ]
    body = _without_comments([row for row in body if row[1] != header], header)
    # Under the header may come more of the names, and then the units. These, and notes at the foot, hold no number.
    heads = [cells for _, cells in takewhile(lambda row: not any(map(is_number, row[1])), body[:2])]
    if len(heads) < 2 or not any(unit_in(str(cell), alone=True) for cell in heads[1]):
        del heads[1:]
    else:
        merged: list[Cell] = [f"{a} {b}".strip() for a, b in zip_longest(header, heads[0], fillvalue="")]
        header = max(merged, header, key=lambda row: sum(bool(matches(row, name)) for name in columns))
    below = heads[-1] if heads else []
    body = [row for row in body if row[1] not in heads and (lines is None or lines[0] <= row[0] <= lines[1])]
    while body and not any(map(is_number, body[-1][1])):
        del body[-1]
    check_size(source, len(body))
    names = [str(name) for name in header] + [""] * (len(below) - len(header)) * (not separator)
    for index, word in enumerate(below[: len(names)]):  # a merged cell names only the first of its columns
        if word != "" and not names[index] and any(header[:index]):
            names[index] = f"{next(name for name in header[index::-1] if name)} {word}"
    units = _units([*wordy, *above], below)
    table = Table(source, names, body, digest, separator, "line" if separator else "row", units)
    for index, (_, cells) in enumerate(body if separator else ()):
        if _width(cells) > len(header) or (separator in (" ", ALIGNED) and len(cells) != len(header)):
            raise InputError(
                f"{table.place(index)}: {_width(cells)} cells stand under {len(header)} column names: "
                f"{separator.join(map(str, cells))[:120]!r}."
            )
    return table
