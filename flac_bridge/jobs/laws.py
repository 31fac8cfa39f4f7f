"""The laws that a job compares. Each is a list of exports: one for each group of zones that takes one."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from codegen import Export, Settings, prepare
from codegen.exporting import FORMAT_VERSION, LAW, SUMMARY
from egsc_core import Result, load_result
from egsc_core.errors import InputError
from egsc_core.files import read_text
from egsc_core.problem.schema import validate
from flac_bridge.jobs.schema import Job


@dataclass(frozen=True)
class Part:
    text: str  # of its law.dat
    summary: Mapping[str, Any]  # its export.json

    @classmethod
    def of(cls, export: Export) -> "Part":
        return cls(export.files[LAW], json.loads(export.files[SUMMARY]))


def source_of(job: Job, keys: Mapping[str, Any], home: Path, place: str) -> tuple[Result | None, Settings]:
    """A result, or None for a typed formula, and how to export it."""
    stated = {"unit": job.model.unit, **job.export, **keys}
    result = stated.pop("result", None)
    return None if result is None else load_result(home / str(result)), validate(Settings, stated, place)


def part_of(job: Job, keys: Mapping[str, Any], home: Path, place: str) -> Part:
    if "export" in keys:
        if len(keys) > 1:
            raise InputError(f"{place}: an export is used as it stands, so it takes no other key.")
        part = _read(home / str(keys["export"]))
    else:
        source = source_of(job, keys, home, place)
        try:
            part = Part.of(prepare(*source, checked=False))
        except InputError as error:
            raise InputError(f"{place}: {error} (In a job, --some-option is the key some_option.)") from None
    if "function" in part.summary:
        raise InputError(f"{place}: this is a FISH function, which sets no property. Bind it to one.")
    if part.summary["unit"] != job.model.unit:
        raise InputError(
            f"{place}: the law is exported in {part.summary['unit']}, but the model is in {job.model.unit}."
        )
    return part


def laws_of(job: Job, path: Path) -> dict[str, list[Part]]:
    """A law with no keys is the model as it stands. One with a list of calibration lengths is run with each."""
    laws = {}
    for name, parts in job.laws.items():
        if job.decision and name == job.decision.law:
            continue
        stated = [
            (job.export | keys).get("calibration_length") for keys in parts if keys and "export" not in keys
        ]
        for length in next((each for each in stated if isinstance(each, list)), [None]):
            own = [
                keys if length is None or "export" in keys else keys | {"calibration_length": length}
                for keys in parts
                if keys
            ]
            suffix = "unscaled" if length == "none" else re.sub(r"\W", "_", f"length {length}")
            label = name if length is None else f"{name}_{suffix}"
            laws[label] = [part_of(job, keys, path.parent, f"{path}, [laws.{name}]") for keys in own]
    return laws


def _read(folder: Path) -> Part:
    try:
        summary = json.loads(read_text(folder / SUMMARY))
        if summary["format_version"] == FORMAT_VERSION:
            return Part(read_text(folder / LAW), summary)
    except (json.JSONDecodeError, KeyError, TypeError):
        pass
    raise InputError(f"{folder / SUMMARY}: this is damaged, or from a later egsc. Export the law again.")
