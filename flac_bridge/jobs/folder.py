"""The job folder: the runner, its plan, and copies of every input.

Each state of the model is stored under a digest of all that led to it. So a run resumes where it stopped, a changed
job reuses the stages that it still shares, and no stale result can be taken for a new one.
"""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from codegen.text import quoted
from egsc_core.errors import InputError
from egsc_core.files import read_text, write_text
from flac_bridge.jobs.inputs import Inputs
from flac_bridge.jobs.laws import Part
from flac_bridge.jobs.schema import Job

FORMAT_VERSION = 1
PLAN, RUNNER, SCRIPT = "job.json", "egsc_runner.py", "run.dat"
_SCRIPT = f"""; An egsc job. In FLAC3D, from this folder:  program call '{SCRIPT}'
; It starts a NEW model, and resumes if it was interrupted. Then read its results with egsc run --recorded.
python-reset-state false
program call '{RUNNER}'
python egsc_run()
"""
_CREATES = re.compile(r"^\s*stru\S*\s+\S+\s+cr", re.IGNORECASE | re.MULTILINE)
_APPLIES = re.compile(r"^\s*zone\s+face\s+app\w*\s+str", re.IGNORECASE | re.MULTILINE)


def _key(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:20]


def _clause(groups: Sequence[str], slot: str | None) -> str:
    return (
        f"group {' or '.join(map(quoted, groups))}{f' slot {quoted(slot)}' if slot else ''}" if groups else ""
    )


def write_folder(job: Job, path: Path, laws: Mapping[str, Sequence[Part]], out: Path) -> dict[str, Any]:
    """`path` is that of the job file. Returns the plan."""
    inputs, runner = Inputs(path.parent), read_text(Path(__file__).with_name("runner.py"))
    inputs.add_listed(job.model.files)
    load = f"{inputs.load_command(job.model.file)}\n{inputs.rewritten(job.model.commands, path.parent)}"
    stages: list[dict[str, Any]] = [
        {
            "name": stage.name or ", ".join(stage.remove),
            "groups": {group: _clause([group], stage.slot) for group in stage.remove},
            "range": _clause(stage.remove, stage.slot),
            "release": stage.release,
            "support": inputs.rewritten(stage.support, path.parent),
            "commands": inputs.rewritten(stage.commands, path.parent),
        }
        for stage in job.stages
    ]
    for number, stage in enumerate(stages, 1):
        support = [stage["support"], *inputs.read_by(stage["support"]).values()] * bool(stage["support"])
        commands = "\n".join(text for text in support if isinstance(text, str))
        stage["creates"] = bool(_CREATES.search(commands))
        if stage["release"] is not None and _APPLIES.search(commands):
            raise InputError(
                f"{path}, [[stages]] {number}: a pressure cannot be applied to a wall whose zones are still there. "
                'For a support pressure, set removal = "instant" in [solve].'
            )
        stage["files"] = inputs.digest(stage["support"], stage["commands"])
    # A stage that converged does not depend on the limit of cycles.
    start = _key(
        FORMAT_VERSION, inputs.digest(load), load, job.solve.ratio, job.solve.local, job.solve.removal
    )
    files = {RUNNER: runner, SCRIPT: _SCRIPT}
    planned = []
    for name, parts in laws.items():
        calls = {f"law_{_key(part.text)[:12]}.dat": part.text for part in parts}
        keys = [_key(start, list(calls))]
        for stage in stages:
            keys.append(_key(keys[-1], {**stage, "name": ""}))
        ranges = [
            _clause([group] if (group := part.summary["group"]) else [], part.summary["slot"])
            for part in parts
        ]
        callbacks = [part.summary["name"] for part in parts if "Callback" in part.summary["facts"]]
        planned.append(
            {"name": name, "calls": list(calls), "ranges": ranges, "callbacks": callbacks, "keys": keys}
        )
        files |= calls
    plan = {
        "format_version": FORMAT_VERSION,
        "start": start,
        "load": load,
        "solve": job.solve.model_dump(),
        "monitor": job.monitor,
        "stages": stages,
        "laws": planned,
    }
    if clash := set(inputs.files) & {PLAN, *files, "stages.csv", "report.html"}:
        raise InputError(
            f"{path}, [model] files: the job needs the name {min(clash)} for its own file. Rename yours."
        )
    _require_ours(out, [path, *inputs.names])
    for name, text in {PLAN: json.dumps(plan, indent=1) + "\n", **files}.items():
        write_text(out / name, text)
    inputs.copy_to(out)
    return plan


def _require_ours(out: Path, sources: Sequence[Path]) -> None:
    if inside := [path for path in sources if path.resolve().parent == out.resolve()]:
        raise InputError(f"{out}: it holds your file {inside[0].name}. Give the job a folder of its own.")
    if out.is_file() or (
        not (out / RUNNER).exists() and not (out / PLAN).exists() and any(map(Path.is_file, out.glob("*")))
    ):
        raise InputError(
            f"{out}: it holds files that are not from an egsc job, so they are kept. Use another folder."
        )
