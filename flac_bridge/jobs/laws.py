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
    def of(cls, export: Export, job: Job, place: str) -> "Part":
        return cls(export.files[LAW], json.loads(export.files[SUMMARY])).checked(job, place)

    def checked(self, job: Job, place: str) -> "Part":
        if "function" in self.summary:
            raise InputError(f"{place}: this is a FISH function, which sets no property. Bind it to one.")
        if (unit := self.summary["unit"]) != job.model.unit:
            raise InputError(f"{place}: the law is exported in {unit}, but the model is in {job.model.unit}.")
        return self


def source_of(job: Job, keys: Mapping[str, Any], home: Path, place: str) -> tuple[Result | None, Settings]:
    """A result, or None for a typed formula, and how to export it."""
    stated = {"unit": job.model.unit, **job.export, **keys}
    result = stated.pop("result", None)
    return None if result is None else load_result(home / str(result)), validate(Settings, stated, place)


def part_of(job: Job, keys: Mapping[str, Any], home: Path, place: str) -> Part:
    if "export" in keys:
        if len(keys) > 1:
            raise InputError(f"{place}: an export is used as it stands, so it takes no other key.")
        return _read(home / str(keys["export"])).checked(job, place)
    source = source_of(job, keys, home, place)
    try:
        export = prepare(*source, checked=False)
    except InputError as error:
        raise InputError(f"{place}: {error} (In a job, --some-option is the key some_option.)") from None
    return Part.of(export, job, place)


def laws_of(job: Job, path: Path) -> dict[str, list[Part]]:
    """A law with no keys is the model as it stands. One with a list of calibration lengths is run with each."""
    laws: dict[str, list[Part]] = {}
    for name, parts in job.laws.items():
        if job.decision and name == job.decision.law:
            continue
        place, parts = f"{path}, [laws.{name}]", [keys for keys in parts if keys]
        stated = [
            None if "export" in keys else (job.export | keys).get("calibration_length") for keys in parts
        ]
        lists = [each for each in stated if isinstance(each, list)]
        if any(len(each) != len(lists[0]) or not each for each in lists):
            raise InputError(
                f"{place}: the lists of calibration lengths must be equally long, and not empty."
            )
        for turn, length in enumerate(lists[0] if lists else [None]):
            suffix = "unscaled" if length == "none" else re.sub(r"\W", "_", f"length {length}")
            if (label := f"{name}_{suffix}" if lists else name) != name and label in (*job.laws, *laws):
                raise InputError(f"{place}: one of its runs is named {label}, and so is another law.")
            own = (
                keys | {"calibration_length": lengths[turn]} if isinstance(lengths, list) else keys
                for keys, lengths in zip(parts, stated, strict=True)
            )
            laws[label] = [part_of(job, keys, path.parent, place) for keys in own]
    return laws


def _read(folder: Path) -> Part:
    try:
        summary = json.loads(read_text(folder / SUMMARY))
        if summary["format_version"] == FORMAT_VERSION:
            return Part(read_text(folder / LAW), summary)
    except (json.JSONDecodeError, KeyError, TypeError):
        pass
    raise InputError(f"{folder / SUMMARY}: this is damaged, or from a later egsc. Export the law again.")
