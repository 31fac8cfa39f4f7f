"""The keys of a job file."""

import re
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from codegen.settings import Name, Unit
from egsc_core.errors import InputError, suggest
from egsc_core.files import read_text
from egsc_core.problem.schema import File, Positive, Ranges, Section, read_toml, validate

_PLACEHOLDER = re.compile(r"\$\{(\w+)\}")
_DEVICES = re.compile(r"con|prn|aux|nul|(com|lpt)\d|standin|flac3d", re.IGNORECASE)


def _label(name: str) -> str:
    """It names a folder or a column."""
    if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,59}", name, re.ASCII) or _DEVICES.fullmatch(name):
        raise ValueError(f"{name!r} cannot be a name here. Use up to 60 letters, digits, _ and -.")
    return name


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


Label = Annotated[str, AfterValidator(_label)]
Commands = Annotated[
    str, BeforeValidator(lambda value: "\n".join(map(str, value)) if isinstance(value, list) else value)
]


class Start(Section):
    file: File
    unit: Unit
    commands: Commands = ""
    files: list[File] = []  # that FISH or Python reads by name


class Solve(Section):
    ratio: Positive = 1e-5
    local: Positive | Literal[False] = 1e-3
    cycles: Annotated[int, Field(ge=1)] = 100_000
    removal: Literal["gradual", "instant"] = "gradual"


class Stage(Section):
    name: str = ""
    remove: Annotated[list[Name], BeforeValidator(_listed)] = []
    slot: Name | None = None
    release: Annotated[float, Field(ge=0, le=1)] | None = None
    support: Commands = ""
    commands: Commands = ""


class Decision(Section):
    law: Label  # one that names a result
    limits: Annotated[
        dict[str, Annotated[float, Field(ge=0)]], Field(min_length=1)
    ]  # the most that each response may be, in size
    vary: Ranges = {}  # what was assumed: gsi, disturbance, or a strength that has no law
    mesh: File | None = None  # the same model on another mesh
    runs: Annotated[int, Field(ge=6, le=1000)] = 12
    seed: Annotated[int, Field(ge=0)] = 0


class Job(Section):
    model: Start
    solve: Solve = Solve()
    stages: Annotated[list[Stage], Field(min_length=1, max_length=500)]
    monitor: dict[Label, tuple[float, float, float]] = {}
    convergence: dict[Label, tuple[str, str]] = {}
    decision: Decision | None = None
    export: dict[str, Any] = {}  # settings that every law shares
    laws: Annotated[
        dict[Label, Annotated[list[dict[str, Any]], BeforeValidator(_listed)]],
        Field(min_length=1, max_length=200),
    ] = {"model": []}

    @model_validator(mode="after")
    def _consistent(self) -> "Job":
        for name, points in self.convergence.items():
            if unknown := [point for point in points if point not in self.monitor]:
                raise ValueError(
                    f"[convergence] {name}: {unknown[0]!r} is not in [monitor]. {suggest(unknown[0], self.monitor)}"
                )
            if self.monitor[points[0]] == self.monitor[points[1]]:
                raise ValueError(f"[convergence] {name}: its two points are the same.")
        if len({name.lower() for name in self.laws}) < len(self.laws):
            raise ValueError("[laws]: two names differ only in the case of their letters.")
        if self.decision and self.decision.law not in self.laws:
            raise ValueError(f"[decision] law: there is no [laws.{self.decision.law}].")
        for number, stage in enumerate(self.stages, 1):
            gradual = self.solve.removal == "gradual" and bool(stage.remove)
            if gradual and stage.support and stage.release is None:
                raise ValueError(
                    f"[[stages]] {number}: state the share of the load that is shed before the support: release = 0.6."
                )
            if stage.release is not None and not (gradual and stage.support):
                raise ValueError(f"[[stages]] {number}: release applies to a gradual removal with support.")
        return self


def load_job(path: str | PathLike[str], values: Mapping[str, float] | None = None) -> Job:
    """With each placeholder ${NAME} in its text replaced by that one of `values`."""
    file = Path(path)
    text = read_text(file)
    if unknown := [name for name in _PLACEHOLDER.findall(text) if name not in (values or {})]:
        raise InputError(
            f"{file}: the placeholder {unknown[0]!r} has no value. {suggest(unknown[0], values or {})}"
        )

    def filled(given: Mapping[str, float]) -> dict[str, Any]:
        return read_toml(file, _PLACEHOLDER.sub(lambda match: repr(float(given[match[1]])), text))

    keys = filled(values := dict(values or {}))
    if idle := [
        name for name, value in values.items() if filled(values | {name: abs(value) * 2 + 1}) == keys
    ]:
        raise InputError(
            f"{file}: it has no placeholder ${{{idle[0]}}}, so that variable would change nothing."
        )
    return validate(Job, keys, str(file), file.parent)
