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
from egsc_core.problem.table_files import MAX_FILES, read_table, sheet_names
from egsc_core.problem.tables import Column, Table, label_key

_STRESSES = ("confinement", "intermediate", "normal_stress", "pore_pressure")
_STRESS_UNIT = re.compile(rf"[\s_-]*({'|'.join(known.PASCALS)})(?![a-z])", re.IGNORECASE)
_FIELD = re.compile(r"\{(\w+)\}|\*")


def table_of(spec: TestSpec, names: tuple[str, ...]) -> Table:
    """`names` are the columns that such a test may have."""
    assert spec.file is not None
    wanted = tuple(spec.columns[name].column if name in spec.columns else name for name in names)
    stamp = spec.file.stat() if spec.file.is_file() else None
    version = stamp and (stamp.st_mtime_ns, stamp.st_size, stamp.st_ino)
    return (
        _read(spec.file, (*wanted, *spec.keep), spec.sheet, spec.lines, version).keeping(spec.keep).of_tests()
    )


@lru_cache(maxsize=1)
def _read(path: Path, columns: tuple[Column, ...], sheet: str | None, lines: Any, version: object) -> Table:
    """One file may hold many tests."""
    return read_table(path, columns, sheet, lines)


def _divisor(name: str, spec: TestSpec) -> tuple[float | None, str]:
    """What makes this column a strain or a stress, in mm or m², and the key that gives it."""
    if name == "lateral_strain":
        return spec.diameter_mm, "diameter_mm"
    if name == "volumetric_strain":
        return None, "it as a strain"
    if _is_strain(name):
        return spec.length_mm, "length_mm"
    area = spec.area_mm2 or (spec.diameter_mm and np.pi * spec.diameter_mm**2 / 4)
    return (
        area and area * 1e-6,
        "area_mm2" if spec.area_mm2 else "diameter_mm" if area else "area_mm2 or diameter_mm",
    )


def _is_strain(name: str) -> bool:
    return name.endswith("strain") or name.startswith("e")


def converted(table: Table, reading: Reading, name: str, spec: TestSpec, units: Units) -> tuple[Array, str]:
    """The test's column `name`, in the problem's unit. Also the unit that it was in, if that was another."""
    values = (table.numbers(reading.column) - reading.zero) * reading.factor
    stated, is_strain = reading.unit or table.unit(reading.column), _is_strain(name)
    key, place = known.unit_key(stated), f"{table.source}, column {reading.column!r}"
    own, divided = (known.STRAINS, known.MILLIMETRES) if is_strain else (known.STRESSES, known.NEWTONS)
    size, needed = _divisor(name, spec)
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
    if size and name not in _STRESSES:
        raise InputError(
            f"{place}: the test has {needed}, but this column has no unit. State it: "
            f'{{ column = ..., unit = "{"mm" if is_strain else "kN"}" }}.'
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
        for file in _matching(shared | entry | both, "file", content, path, place):
            for sheet in _matching(file, "sheet", content, path, place):
                tests += _specimens(sheet, content, path, place)
    return content | {"tests": tests}


def _matching(
    entry: dict[str, Any], key: str, content: Mapping[str, Any], path: Path, place: str
) -> Iterator[dict[str, Any]]:
    """In the name of a file or a sheet, {confinement} stands for that number, and * for anything."""
    file = Path(str(entry.get("file")))
    pieces = _FIELD.split(file.name if key == "file" else str(entry.get(key)))
    if len(pieces) == 1 or not isinstance(entry.get("file"), str):
        yield entry
        return
    fields = [name for name in pieces[1::2] if name]
    if unknown := [name for name in fields if name not in _STRESSES or name in entry]:
        raise InputError(
            f"{place} {key}: {{{unknown[0]}}} is unknown, or given twice. {suggest(unknown[0], _STRESSES)}"
        )
    number = r"(?<![\d])(\d+(?:[.,p]\d+)?)"
    parts = (
        re.escape(piece) if index % 2 == 0 else number if piece else ".*?"
        for index, piece in enumerate(pieces)
    )
    matcher = re.compile("".join(parts), re.IGNORECASE)
    if key == "file":
        names = [
            each.name
            for each in (path.parent / file.parent).glob("*")
            if not each.name.startswith(("~$", "."))
        ]
    else:
        names = sheet_names(path.parent / file)

    def stress(match: re.Match[str], group: int) -> float:
        """In the problem's unit, if the name gives another after the number."""
        value = float(re.sub("[,pP]", ".", match[group]))
        if unit := _STRESS_UNIT.match(match.string, match.end(group)):
            own = schema.validate(Units, content.get("units", {}), f"{path}, [units]").stress
            return value * known.STRESSES[unit[1].lower()] / known.PASCALS[own]
        return value

    found = sorted(
        ([stress(match, group + 1) for group in range(len(fields))], name)
        for name in names
        if (match := matcher.fullmatch(name))
    )
    if not 0 < len(found) <= MAX_FILES:
        raise InputError(
            f"{place} {key}: {len(found)} {key}s match {entry[key]!r}, where 1 to {MAX_FILES} are needed."
        )
    for values, name in found:
        named = {"file": str(file.with_name(name))} if key == "file" else {"sheet": name, "name": name}
        yield entry | named | dict(zip(fields, values, strict=True))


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
        series = {name: _series(table, text, spec, units, f"{place} {name}") for name, text in read.items()}
        first = spec.consolidation or _reached(*series.get("confinement", (np.zeros(1), 0.0)))
        held = {
            name: _held(values[min(first, len(values) - 1) :], size, spec, f"{place} {name}: {read[name]!r}")
            for name, (values, size) in series.items()
        }
        yield entry | named | held | {"consolidation": first}


def _series(table: Table, text: str, spec: TestSpec, units: Units, place: str) -> tuple[Array, float]:
    """A stress in each row, and the largest of the columns that it comes from."""
    formula = (
        variable(text)
        if table.has(text)
        else parse(text, {name: variable(name) for name in table.header}, place)
    )
    columns = {
        name: converted(table, Reading(column=name), "confinement", spec, units)[0]
        for name in formula.variables
    }
    values = evaluate(formula, columns) if columns else np.array([formula.value])
    return values, max((float(np.abs(column).max()) for column in columns.values()), default=0.0)


def _reached(values: Array, size: float) -> int:
    """The row at which a confinement that was raised from a low start came to its level."""
    level = np.median(later := np.abs(values[len(values) // 2 :]))
    if abs(values[0]) > 0.5 * level or level <= 0.02 * size or level < 10 * later.std():
        return 0
    first = int(np.argmax(np.abs(values) >= 0.98 * level))
    return (
        first if len(set(values[:first].round(6))) > first / 2 else 0
    )  # a level that was held is another test


def _held(values: Array, size: float, spec: TestSpec, place: str) -> float:
    low, middle, high = np.quantile(values, [0.1, 0.5, 0.9])
    if not high - low <= 0.2 * abs(middle) + 0.02 * size:
        raise InputError(
            f"{place} runs from {low:.4g} to {high:.4g}, but a test must hold it. For several tests, add each."
        )
    # Loggers that count compression as negative may still give a pressure as positive.
    return float(f"{abs(middle) if spec.compression == 'negative' else middle:.6g}") + 0.0
