"""An export: the files that carry a law into FLAC3D, made in memory and then written."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from codegen.check_deck import Case, FunctionCase, check_files
from codegen.check_paths import cases_for
from codegen.law import Drawn, law_of, provenance, typed_law
from codegen.law_file import function_file, header, law_file
from codegen.settings import Settings
from codegen.text import number
from codegen.transfer import Transfer, governed, transfer_of
from egsc_core import Result
from egsc_core.display import html_table
from egsc_core.errors import InputError
from egsc_core.files import read_bytes, write_text
from egsc_core.materials.material import SLOTS
from egsc_core.materials.softening import MEASURES
from egsc_core.problem import schema
from egsc_core.units import conversion

FORMAT_VERSION = 1
LAW, SUMMARY = "law.dat", "export.json"


@dataclass(frozen=True)
class Export:
    name: str  # which begins every FISH symbol and table in it
    files: Mapping[str, str]
    facts: Mapping[str, str]  # its header
    cases: Sequence[Case | FunctionCase] = ()  # of its check deck

    def __repr__(self) -> str:
        return f"<Export {self.name}: {self.facts['Law']}>"

    def _repr_html_(self) -> str:
        return html_table(self.facts.items())

    def write(self, folder: str | PathLike[str]) -> Path:
        """Replaces an earlier export there, and no other file. Returns the path of `law.dat`."""
        out = Path(folder)
        try:
            earlier = list(json.loads(read_bytes(out / SUMMARY))["files"])
        except (ValueError, KeyError, TypeError):
            earlier = []
        if foreign := [name for name in self.files if (out / name).exists() and name not in earlier]:
            raise InputError(
                f"{out / foreign[0]}: this file is not from an egsc export, so it is kept. Use another folder."
            )
        for name in sorted(self.files, key=lambda name: name != SUMMARY):
            write_text(out / name, self.files[name])
        for name in set(earlier) - set(self.files):
            if Path(name).suffix in (".tab", ".csv") and Path(name).stem in SLOTS:
                (out / Path(name).name).unlink(missing_ok=True)
        return out / LAW


def export(result: Result | None, out: str | PathLike[str], /, **settings: Any) -> Export:
    """Write a result's law, or with None a typed `formula`, as `law.dat` with its check deck."""
    made = prepare(result, schema.validate(Settings, settings, "The export's settings"))
    made.write(out)
    return made


def prepare(
    result: Result | None, settings: Settings, checked: bool = True, drawn: Drawn | None = None
) -> Export:
    """Unless `checked`, with no check deck."""
    if result and not result.record.material and not settings.property:
        return _function(result, settings)
    transfer = transfer_of(law_of(result, settings, drawn) if result else typed_law(settings), settings)
    name, text = law_file(transfer)
    files = {LAW: text, **_table_files(transfer, name)}
    law, factor = transfer.law, transfer.factor()
    summary = {
        "status": law.status,
        "group": settings.group,
        "slot": settings.slot,
        "laws": governed(*law.formulas),
        "elastic": transfer.settings.elastic,
        "length": transfer.length,
        "peaks": {measure: each.peak for measure, each in transfer.softenings.items()},
        # What the evidence covers, in the model's units.
        "plastic_strain": {
            MEASURES[SLOTS[key]]: law.reached if law.levelled else min(law.reached, law.domain["kappa"][1])
            for key in transfer.ends
        },
        "confinement": {
            key: [end * factor for end in ends]
            for key, ends in (law.domain | law.tested).items()
            if key != "kappa"
        },
    }
    return _finished(
        name, files, header(transfer), settings, summary, cases_for(transfer, LAW) if checked else []
    )


def _finished(
    name: str,
    files: dict[str, str],
    facts: dict[str, str],
    settings: Settings,
    summary: dict[str, Any],
    cases: Sequence[Case | FunctionCase],
) -> Export:
    files |= check_files(cases, settings.unit, {LAW: files[LAW]}) if cases else {}
    content = {
        "format_version": FORMAT_VERSION,
        "name": name,
        "unit": settings.unit,
        "files": [*files, SUMMARY],
    }
    return Export(
        name,
        files | {SUMMARY: json.dumps(content | summary | {"facts": facts}, indent=1) + "\n"},
        facts,
        cases,
    )


def _table_files(transfer: Transfer, name: str) -> dict[str, str]:
    files = {}
    for keyword, table in transfer.tables.items():
        rows = [(number(x), number(y * transfer.factor(keyword))) for x, y in table.points]
        if transfer.settings.tab:
            files[f"{keyword}.tab"] = "\n".join(
                [f"{name} {keyword}", f"{len(rows)} 0.0", *map(" ".join, rows), ""]
            )
        if transfer.settings.csv:
            files[f"{keyword}.csv"] = "\n".join([f"plastic_strain,{keyword}", *map(",".join, rows), ""])
    return files


def _function(result: Result, settings: Settings) -> Export:
    """The law of a problem on a table, which has no declared units, as a function that sets no property."""
    facts, names = provenance(result, settings), result.domain.names
    plain = Settings(unit=settings.unit, material=None, calibration_length="none")
    allowed = ("provisional", "law_unit", "stresses")
    if extra := [
        key
        for key in Settings.model_fields
        if key not in allowed and getattr(settings, key) != getattr(plain, key)
    ]:
        raise InputError(
            f"--{extra[0].replace('_', '-')} applies to a zone's property. Name it with --property."
        )
    if unknown := set(settings.stresses) - {*names, result.record.target}:
        raise InputError(f"--stresses: {min(unknown)!r} is not one of {[*names, result.record.target]}.")
    if bool(settings.law_unit) != bool(settings.stresses):
        raise InputError(
            "To convert a function, give both --law-unit and the --stresses among its variables and response."
        )
    factor = conversion(settings.law_unit or settings.unit, settings.unit)
    factors = {name: factor if name in settings.stresses else 1.0 for name in names}
    factors[""] = factor if result.record.target in settings.stresses else 1.0
    facts["Unit"] = (
        f"{', '.join(settings.stresses)}: in {settings.unit}, from {settings.law_unit}. The signs are the table's."
        if settings.stresses
        else f"NOT CONVERTED to {settings.unit}: the function has the table's own units and signs."
    )
    facts |= {"Material": "INTACT: the tested material.", "Calibration length": "NONE."}
    name, text = function_file(result, facts, factors)
    points = np.hstack([result.domain.rim(8), result.domain.spread(24)])
    values = result.law(**dict(zip(names, points, strict=True))) * factors[""]
    case = FunctionCase(
        "The function over its domain", LAW, name, points.T * [factors[each] for each in names], values
    )
    facts["Function"] = f"{name}({', '.join(names)})"
    return _finished(name, {LAW: text}, facts, settings, {"status": result.status, "function": name}, [case])
