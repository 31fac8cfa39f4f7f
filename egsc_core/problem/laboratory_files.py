"""From a laboratory's files to a list of tests, and from a test's columns to the problem's units."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from egsc_core import units as known
from egsc_core.arrays import Array
from egsc_core.errors import InputError, suggest
from egsc_core.formula import evaluate, parse, variable
from egsc_core.problem import schema
from egsc_core.problem.replay_schema import Reading, TestSpec, Units
from egsc_core.problem.table_files import MAX_FILES, read_table
from egsc_core.problem.tables import Column, Table, label_key

_STRESSES = ("confinement", "intermediate", "normal_stress", "pore_pressure")
_FIELD = re.compile(r"\{(\w+)\}|\*")


def table_of(spec: TestSpec, names: tuple[str, ...]) -> Table:
    """`names` are the columns that such a test may have."""
    assert spec.file is not None
    wanted = tuple(spec.columns[name].column if name in spec.columns else name for name in names)
    stamp = spec.file.stat() if spec.file.is_file() else None
    version = stamp and (stamp.st_mtime_ns, stamp.st_size, stamp.st_ino)
    return _read(spec.file, (*wanted, *spec.keep), spec.sheet, spec.lines, version).keeping(spec.keep)


@lru_cache(maxsize=1)
def _read(path: Path, columns: tuple[Column, ...], sheet: str | None, lines: Any, version: object) -> Table:
    """One file may hold many tests."""
    return read_table(path, columns, sheet, lines)


def converted(
    table: Table, reading: Reading, is_strain: bool, spec: TestSpec, units: Units
) -> tuple[Array, str]:
    """In the problem's unit. Also the unit that it was in, if that was another."""
    values, stated = (
        table.numbers(reading.column) * reading.factor,
        reading.unit or table.unit(reading.column),
    )
    key, place = known.unit_key(stated), f"{table.source}, column {reading.column!r}"
    own, divided, size, needed = (
        (known.STRAINS, known.MILLIMETRES, spec.length_mm, "length_mm")
        if is_strain
        else (known.STRESSES, known.NEWTONS, spec.area_mm2 and spec.area_mm2 * 1e-6, "area_mm2")
    )
    target = 1 / units.per_fraction if is_strain else known.PASCALS[units.stress]
    if key in own:
        return values * (own[key] / target), stated * (own[key] != target)
    if key in divided:
        if not size:
            raise InputError(f"{place}: it is in {stated}, so the test needs {needed}.")
        return values * (divided[key] / size / target), stated
    if key:
        raise InputError(
            f"{place}: {stated!r} is not a unit of {'strain or length' if is_strain else 'stress or force'}. Check the "
            f'column, or state its unit: {{ column = ..., unit = "{units.strain if is_strain else units.stress}" }}.'
        )
    return values, ""


def expanded(content: Mapping[str, Any], path: Path) -> dict[str, Any]:
    """The file's content with one entry for each specimen, whose stresses are numbers."""
    content = dict(content)
    tests: list[dict[str, Any]] = []
    shared, entries = content.pop("all_tests", {}), content.get("tests")
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in (shared, *entries)):
        return content  # the schema says what is wrong
    for number, entry in enumerate(entries, 1):
        place = f"{path}, [[tests]] {number}"
        both = {
            key: shared[key] | value
            for key, value in entry.items()
            if isinstance(value, dict) and isinstance(shared.get(key), dict)
        }
        for file in _files(shared | entry | both, path.parent, place):
            tests += _specimens(file, content, path, place)
    return content | {"tests": tests}


def _files(entry: dict[str, Any], folder: Path, place: str) -> Iterator[dict[str, Any]]:
    """In a file's name, {confinement} stands for that number, and * for anything."""
    if not isinstance(entry.get("file"), str) or not _FIELD.search((pattern := Path(entry["file"])).name):
        yield entry
        return
    pieces = _FIELD.split(pattern.name)
    fields = [name for name in pieces[1::2] if name]
    if unknown := [name for name in fields if name not in _STRESSES or name in entry]:
        raise InputError(
            f"{place} file: {{{unknown[0]}}} is unknown, or given twice. {suggest(unknown[0], _STRESSES)}"
        )
    number = r"(?<![\d])(\d+(?:[.,p]\d+)?)"
    parts = (
        re.escape(piece) if index % 2 == 0 else number if piece else ".*?"
        for index, piece in enumerate(pieces)
    )
    matcher = re.compile("".join(parts), re.IGNORECASE)
    found = sorted(
        ([float(re.sub("[,pP]", ".", value)) for value in match.groups()], path.name)
        for path in (folder / pattern.parent).glob("*")
        if (match := matcher.fullmatch(path.name)) and not path.name.startswith(("~$", "."))
    )
    if not 0 < len(found) <= MAX_FILES:
        raise InputError(
            f"{place} file: {len(found)} files match {entry['file']!r}, where 1 to {MAX_FILES} are needed."
        )
    for values, name in found:
        yield entry | {"file": str(pattern.with_name(name))} | dict(zip(fields, values, strict=True))


def _specimens(
    entry: dict[str, Any], content: Mapping[str, Any], path: Path, place: str
) -> Iterator[dict[str, Any]]:
    """`each` names a column that tells the specimens of one table apart. A stress may be a column, or a formula of them."""
    each, read = entry.get("each"), {key: entry[key] for key in _STRESSES if isinstance(entry.get(key), str)}
    entry = {key: value for key, value in entry.items() if key != "each" and key not in read}
    if not (each or read):
        yield entry
        return
    spec = schema.validate(TestSpec, entry, place, path.parent)
    units = schema.validate(Units, content.get("units", {}), f"{path}, [units]")
    if spec.file is None:
        raise InputError(f"{place}: to read {each or next(iter(read))} from a column, give a file.")
    whole = table_of(spec, (*spec.columns, *([str(each)] if each else ())))
    labels = {label_key(cell): cell for cell in whole.cells(str(each))} if each else {"": ""}
    if len(labels) > MAX_FILES:
        raise InputError(
            f"{place} each: {each!r} makes {len(labels)} specimens, and the limit is {MAX_FILES}."
        )
    for key, label in labels.items():
        keep = {str(each): [label]} if each else {}
        named = (
            {
                "keep": entry.get("keep", {}) | keep,
                "name": f"{each} {key:g}" if isinstance(key, float) else label,
            }
            if each
            else {}
        )
        table = whole.keeping(keep)
        yield (
            entry
            | named
            | {name: _stress(table, text, spec, units, f"{place} {name}") for name, text in read.items()}
        )


def _stress(table: Table, text: str, spec: TestSpec, units: Units, place: str) -> float:
    formula = (
        variable(text)
        if table.has(text)
        else parse(text, {name: variable(name) for name in table.header}, place)
    )
    columns = {
        name: converted(table, Reading(column=name), False, spec, units)[0] for name in formula.variables
    }
    values = evaluate(formula, columns) if columns else np.array([formula.value])
    low, middle, high = np.quantile(values, [0.1, 0.5, 0.9])
    largest = max((np.abs(column).max() for column in columns.values()), default=0.0)
    if not high - low <= 0.2 * abs(middle) + 0.02 * largest:
        raise InputError(
            f"{place}: {text!r} runs from {low:.4g} to {high:.4g}, but a test must hold it. For several tests, add each."
        )
    return float(f"{middle * (-1 if spec.compression == 'negative' else 1):.6g}") + 0.0
