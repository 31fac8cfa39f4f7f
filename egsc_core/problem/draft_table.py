"""A commented problem file, drafted from a table's columns."""

import json
import os
import re
from dataclasses import replace
from pathlib import Path

from egsc_core.errors import InputError, suggest
from egsc_core.formula.parser import RESERVED
from egsc_core.problem.cells import is_number
from egsc_core.problem.schema import MAX_VARIABLES
from egsc_core.problem.table_files import read_table

_COUNTER = re.compile(r"(specimen|sample|test|id|no|nr|number|sn|index)[\s_.]*(id|no)?\.?", re.I)


def quoted(text: str) -> str:
    """A TOML string: JSON's escapes are TOML's too."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "")


def relative(path: Path, folder: Path) -> Path:
    try:
        return Path(os.path.relpath(path, folder))
    except ValueError:  # another drive, on Windows
        return path.resolve()


def draft_from_table(data: Path, folder: Path, response: str | None = None, sheet: str | None = None) -> str:
    """The text of a problem file to be kept in `folder`. Without `response`, that key is left to fill in."""
    table, numeric = read_table(data, [response] if response else [], sheet), {}
    for index, name in enumerate(table.header):
        filled = [row for row in table.rows if index < len(row[1]) and row[1][index] != ""]
        numbers = 2 * len(filled) > len(table) and all(is_number(cells[index]) for _, cells in filled)
        if name and numbers and table.header.count(name) == 1:
            numeric[name] = replace(table, rows=filled).numbers(name)
    if len(numeric) < 2:
        raise InputError(f"{data}: fewer than two named columns hold numbers: {table.header}.")
    response = response and table.header[table.index(response)]
    if response and response not in numeric:
        raise InputError(f"{data}: {response!r} is not a column of numbers. {suggest(response, numeric)}")
    variables: list[str] = []
    names = set(RESERVED)
    for column, values in numeric.items():
        if column == response:
            continue
        name = re.sub(r"\W+", "_", column).strip("_")
        name = name if name.isidentifier() else "x"
        while name in names:
            name += "_"
        names.add(name)
        low, high = float(values.min()), float(values.max())
        useful = (
            len(values) >= len(numeric.get(response or "", table))
            and low < high
            and not _COUNTER.fullmatch(column)
            and len(variables) < MAX_VARIABLES
        )
        key = name if name.isascii() else quoted(name)
        variables.append(
            f"{'' if useful else '# '}{key} = {{ column = {quoted(column)}, domain = [{low}, {high}] }}"
        )
    level = numeric[response].mean() if response else 1.0
    choices = ", ".join(map(quoted, numeric))
    return "\n".join(
        [
            "# Fill in the response and the baseline, and check the domains. Then run egsc select.",
            "",
            "[data]",
            f"file = {quoted(relative(data, folder).as_posix())}",
            *([f"sheet = {quoted(sheet)}"] if sheet else []),
            f"response = {quoted(response)}"
            if response
            else f'# response = ""   # what was measured, one of {choices}; remove it from [variables]',
            '# group = ""      # a column whose rows are withheld together, such as the specimen',
            '# keep = { "Failed?" = ["Y"] }   # only these rows, if others have empty cells',
            "# noise = 1.0     # the standard deviation of one measurement; estimated if left out",
            "",
            "[variables]",
            "# Delete the columns that are not inputs of the law.",
            "# Each domain is now the tested range. Widen it to wherever you will use the law.",
            '# Add angle = "degrees" to an angle.',
            *variables,
            "",
            "[baseline]",
            "# Your present model, in the variables above. A constant is only a placeholder.",
            'formula = "a0"',
            f"parameters = {{ a0 = {level:.3g} }}   # fitted, from these starts",
            "# fixed = { g = 9.81 }",
            "",
            "[constraints]     # on the corrected law, over the whole domain",
            "# min = 0",
            "# increasing = []",
            "# decreasing = []",
            "",
        ]
    )
