"""Running a check deck, and comparing what it wrote with the standalone driver, step by step."""

import csv
import io
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from codegen.check_deck import (
    AGAINST_FORMULA,
    DECK,
    EXPECTED,
    FORMAT_VERSION,
    MANIFEST,
    carried_tension,
    digest_of,
)
from egsc_core.arrays import Array
from egsc_core.errors import InputError
from egsc_core.files import read_text
from flac_bridge.console import Console, run_in_console
from flac_bridge.standin import Session

SOLVERS = {"standin": "egsc's stand-in (not FLAC3D)", "flac3d": "FLAC3D"}


@dataclass(frozen=True)
class Quantity:
    expected: Array
    observed: Array
    tolerance: float

    @property
    def misses(self) -> Array:
        return np.nan_to_num(np.abs(self.observed - self.expected), nan=np.inf)

    @property
    def passed(self) -> bool:
        return bool(self.misses.max() <= self.tolerance)


@dataclass(frozen=True)
class Check:
    solver: str  # in words
    unit: str
    cases: Mapping[str, Mapping[str, Quantity]]

    def __repr__(self) -> str:
        return f"<Check on {self.solver}: {'PASS' if self.passed else 'FAIL. ' + self.failures[0]}>"

    @property
    def failures(self) -> list[str]:
        """For each quantity that differs, its first step that does."""
        found = []
        for case, quantities in self.cases.items():
            for name, each in quantities.items():
                if not each.passed:
                    step = int((each.misses > each.tolerance).argmax())
                    values = f"{each.observed[step]:.7g}, where {each.expected[step]:.7g} is expected"
                    found.append(f"{case}, step {step + 1}: {name} is {values}.")
        return found

    @property
    def passed(self) -> bool:
        return not self.failures


def check(
    folder: str | PathLike[str],
    console: Console | None = None,
    recorded: bool = False,
    timeout: float = 600,
    progress: Callable[[str], None] = lambda text: None,
) -> Check:
    """Run the deck on the stand-in, or in FLAC3D's `console`. If `recorded`, FLAC3D has run it already."""
    folder = Path(folder)
    manifest = _manifest(folder)
    if console and recorded:
        raise InputError(
            "Give a console to run the check, or --recorded to compare an earlier run, not both."
        )
    for name, digest in manifest.get("calls", {}).items() if recorded else ():
        if digest_of(read_text(folder / name)) != digest:
            raise InputError(
                f"{folder / name}: it has been changed, so the recording may be of another law. Export again."
            )
    solver = "flac3d" if console or recorded else "standin"
    outputs = [folder / f"check_{solver}_{number}.csv" for number in range(1, len(manifest["cases"]) + 1)]
    if console:
        _set_aside(outputs)
        run_in_console(console, folder / DECK, outputs[-1].exists, timeout, progress)
    elif not recorded:
        for path in outputs:
            path.unlink(missing_ok=True)
        Session(folder, say=progress).run(folder / DECK)
    expected = _columns(read_text(folder / EXPECTED), folder / EXPECTED)
    cases: dict[str, dict[str, Quantity]] = {}
    for number, (case, path) in enumerate(zip(manifest["cases"], outputs, strict=True), 1):
        rows, observed = expected["case"] == number, _observed(path, manifest["digest"])
        cases[f"{number}. {case['name']}"] = quantities = {}
        for name, tolerance in case["tolerances"].items():
            values = observed.get(name.removesuffix(AGAINST_FORMULA), np.empty(0))
            if len(values) != rows.sum():
                raise InputError(
                    f"{path}: it has {len(values)} values of {name}, where {rows.sum()} are expected."
                )
            quantities[name] = Quantity(expected[name][rows], values, tolerance)
    return Check(SOLVERS[solver], manifest["unit"], cases)


def _manifest(folder: Path) -> dict[str, Any]:
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder}: there is no {MANIFEST} here. Give the folder that egsc export wrote.")
    try:
        manifest = json.loads(read_text(folder / MANIFEST))
        known = manifest["format_version"] == FORMAT_VERSION and manifest["cases"]
    except (json.JSONDecodeError, KeyError, TypeError):
        known = False
    if not known:
        raise InputError(f"{folder / MANIFEST}: this is damaged, or from a later egsc. Export the law again.")
    return manifest


def _set_aside(outputs: list[Path]) -> None:
    """What FLAC3D recorded before is kept."""
    if earlier := [path for path in outputs if path.exists()]:
        archive = next(path for n in count(1) if not (path := earlier[0].with_name(f"earlier_{n}")).exists())
        archive.mkdir()
        for path in earlier:
            path.rename(archive / path.name)


def _observed(path: Path, digest: str) -> dict[str, Array]:
    if not path.exists():
        raise InputError(
            f"{path}: this file is missing. In FLAC3D, from that folder, run: program call '{DECK}'"
        )
    title, _, text = read_text(path).partition("\n")
    if title.split()[-1:] != [digest]:
        raise InputError(f"{path}: it was written by the deck of another export. Run {DECK} again.")
    columns = _columns(text, path)
    try:
        return carried_tension(columns)
    except KeyError as error:
        raise InputError(f"{path}: it has no column {error}.") from None


def _columns(text: str, path: Path) -> dict[str, Array]:
    try:
        names, *rows = filter(None, csv.reader(io.StringIO(text, newline=None)))
        values = np.array([[float(cell or "nan") for cell in row] for row in rows]).reshape(
            len(rows), len(names)
        )
    except ValueError:
        raise InputError(
            f"{path}: this is not the table of numbers that was written. It is cut short or changed."
        ) from None
    return dict(zip(names, values.T, strict=True))
