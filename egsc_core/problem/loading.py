"""Reading a problem file."""

from os import PathLike
from pathlib import Path

from egsc_core.problem.base import Problem
from egsc_core.problem.laboratory_files import expanded
from egsc_core.problem.replay_loading import load_replay_problem
from egsc_core.problem.schema import read_toml
from egsc_core.problem.table_loading import load_table_problem


def load_problem(path: str | PathLike[str]) -> Problem:
    """Read a problem file and the data that it names. Raises `InputError` for anything wrong with them."""
    content = read_toml(Path(path))
    on_tests = {"material", "tests", "units"} & set(content)
    return (
        load_replay_problem(expanded(content, Path(path)), Path(path))
        if on_tests
        else load_table_problem(content, Path(path))
    )
