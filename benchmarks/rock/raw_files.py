"""Each set of laboratory files, unedited, from its problem file to a verdict."""

import time
from pathlib import Path
from typing import Any

from egsc_core import InputError, Problem, load_problem, select
from egsc_core.files import write_text
from egsc_core.formula import to_text
from egsc_report import write_report

PROBLEMS = sorted(Path(__file__).with_name("problems").glob("*.toml"))


def located(path: Path, labdata: Path, out: Path) -> Problem:
    """The problem, with its files in `labdata`."""
    text = path.read_text(encoding="utf-8").replace(
        "../../../../shared/labdata", labdata.resolve().as_posix()
    )
    write_text(out / path.name, text)
    return load_problem(out / path.name)


def from_raw_files(path: Path, labdata: Path, out: Path) -> dict[str, Any]:
    began = time.perf_counter()
    try:
        result = select(located(path, labdata, out))
    except InputError as error:
        return {"set": path.stem, "status": "refused", "law": str(error).partition("): ")[2]}
    seconds, record = time.perf_counter() - began, result.record
    write_report(result, result.save(out / path.stem).parent)
    return {
        "set": path.stem,
        "status": record.status,
        "withheld": record.withheld.law,
        "baseline": record.withheld.baseline,
        "seconds": seconds,
        "law": f"{record.target} = {to_text(result.formula, 3)}",
    }
