"""Reading a problem file."""

from os import PathLike
from pathlib import Path

from egsc_core.problem.base import Problem
from egsc_core.problem.schema import read_toml
from egsc_core.problem.table_loading import load_table_problem


def load_problem(path: str | PathLike[str]) -> Problem:
    """Read a problem file and the data that it names. Raises `InputError` for anything wrong with them."""
    return load_table_problem(read_toml(Path(path)), Path(path))
