"""Independent runs in parallel, each kept on disk so that an interrupted benchmark resumes."""

import hashlib
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import Parallel, delayed
from rich.console import Console
from rich.progress import track

import codegen
import egsc_core
import flac_bridge
from egsc_core.files import write_text

Job = Callable[[], dict[str, Any]]


def _code_version() -> str:
    """A run is reused only if the code that made it is unchanged."""
    folders = [Path(each.__file__).parent for each in (egsc_core, codegen, flac_bridge)] + [
        Path(__file__).parent
    ]
    sources = sorted(path for folder in folders for path in folder.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


def _run(job: Job, path: Path) -> dict[str, Any]:
    if not path.exists():
        write_text(path, json.dumps(job()))
    return dict(json.loads(path.read_text(encoding="utf-8")))


def run_all(jobs: Mapping[str, Job], out: Path, workers: int) -> pd.DataFrame:
    """One row for each job. The keys name the files in which the rows are kept."""
    folder = out / "runs" / _code_version()
    calls = (delayed(_run)(job, folder / f"{name}.json") for name, job in jobs.items())
    rows = Parallel(workers, return_as="generator")(calls)
    return pd.DataFrame(list(track(rows, "Running", len(jobs), console=Console(stderr=True))))


def publish(table: pd.DataFrame, path: Path) -> None:
    write_text(path, table.to_csv())
    print(f"\n{path.stem}\n{table.to_string(float_format=lambda value: f'{value:.4g}')}")
