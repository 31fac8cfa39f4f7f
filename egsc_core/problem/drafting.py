"""A problem file, drafted from the data."""

from os import PathLike
from pathlib import Path

from egsc_core.errors import InputError
from egsc_core.files import write_text
from egsc_core.problem.draft_table import draft_from_table
from egsc_core.problem.draft_tests import draft_from_tests


def write_draft(
    data: str | PathLike[str], out: str | PathLike[str], response: str | None = None, sheet: str | None = None
) -> str:
    """From a table, or from a folder of triaxial tests. Returns the text that it wrote."""
    source, path = Path(data), Path(out)
    if path.exists():
        raise InputError(f"{path}: this file exists, and is kept. Name another.")
    if source.is_dir():
        text = draft_from_tests(source, path.parent, sheet)
    else:
        text = draft_from_table(source, path.parent, response, sheet)
    write_text(path, text)
    return text
