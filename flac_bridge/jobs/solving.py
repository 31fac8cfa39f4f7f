"""Running a job folder, on the stand-in or in FLAC3D's console."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed

from egsc_core.errors import InputError
from egsc_core.files import read_text
from flac_bridge.console import Console, run_in_console
from flac_bridge.jobs.folder import RUNNER, SCRIPT
from flac_bridge.standin import Session

Progress = Callable[[str], None]


def read_record(folder: Path, key: str) -> dict[str, Any] | None:
    path = folder / f"{key}.json"
    try:
        return json.loads(read_text(path)) if path.exists() else None
    except json.JSONDecodeError:
        raise InputError(
            f"{path}: this record is damaged. Delete it, and that stage will be run again."
        ) from None


def require_no_error(folder: Path, source: Path, ending: str = "end") -> None:
    if error := (read_record(folder, ending) or {}).get("error"):
        raise InputError(f"{source}, {error}")


def _on_standin(out: Path, source: Path, laws: list[int], progress: Progress | None = None) -> None:
    """With no laws, only the start."""

    def say(text: str) -> None:
        if progress and (not text.startswith("egsc: the law is ") or laws):
            progress(text.removeprefix("egsc: "))

    session = Session(out, say, say)
    session.command(f"program call '{RUNNER}'\npython egsc_run({laws}, {not laws})")
    require_no_error(out / "standin", source, "".join(["end", *(f"_{number}" for number in laws)]))


def solve(
    plan: Mapping[str, Any],
    out: Path,
    source: Path,
    console: Console | None,
    workers: int,
    progress: Progress,
) -> None:
    """On the stand-in, laws run side by side through joblib, on whatever backend is in use."""
    out = out.absolute()
    if console:
        (end := out / "flac3d" / "end.json").unlink(missing_ok=True)
        run_in_console(console, out / SCRIPT, end.exists, None, progress)
        require_no_error(end.parent, source)
        return
    _on_standin(out, source, [], progress)
    distinct = {law["keys"][-1]: number for number, law in enumerate(plan["laws"])}
    pending = [
        number
        for number in distinct.values()
        if not all(
            (out / "standin" / f"{key}.npz").exists() and read_record(out / "standin", key)
            for key in plan["laws"][number]["keys"]
        )
    ]
    if len(pending) < 2 or workers == 1:
        for number in pending:
            _on_standin(out, source, [number], progress)
        return
    progress(f"Running {len(pending)} laws side by side")
    runs = Parallel(workers, return_as="generator")(
        delayed(_on_standin)(out, source, [number]) for number in pending
    )
    for done, _ in enumerate(runs, 1):
        progress(f"{done} of {len(pending)} laws are done")
