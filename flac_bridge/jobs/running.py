"""A job from its file to its results."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

from egsc_core.files import sole_use
from flac_bridge.console import Console
from flac_bridge.decisions.gate import FILE_NAME, decide
from flac_bridge.decisions.plausible import Plausible
from flac_bridge.jobs.excavation import TABLE, Excavation, Solver
from flac_bridge.jobs.folder import RUNNER, SCRIPT, write_folder
from flac_bridge.jobs.laws import Part, laws_of
from flac_bridge.jobs.schema import Job, load_job
from flac_bridge.jobs.solving import Progress


def _laws(job: Job, path: Path) -> tuple[dict[str, list[Part]], Plausible | None]:
    if job.decision is None:
        return laws_of(job, path), None
    plausible = Plausible(job, path)
    return {job.decision.law: plausible.parts(plausible.nominal), **laws_of(job, path)}, plausible


def prepare_job(job: str | PathLike[str], out: str | PathLike[str]) -> Path:
    """Write the job folder, to be run elsewhere. Returns the file that FLAC3D is to call."""
    loaded = load_job(job)
    write_folder(loaded, Path(job), _laws(loaded, Path(job))[0], Path(out))
    return Path(out) / SCRIPT


def run_job(
    job: str | PathLike[str],
    out: str | PathLike[str],
    console: Console | None = None,
    recorded: bool = False,
    workers: int = -1,
    progress: Progress = lambda text: None,
) -> Excavation:
    """Run or resume a job file, and write `stages.csv` and each stage's fields."""
    loaded = load_job(job)
    (laws, plausible), solver = _laws(loaded, Path(job)), Solver(console, recorded, workers, progress)
    with sole_use(Path(out)):
        for summary in (FILE_NAME, TABLE, "report.html") if (Path(out) / RUNNER).exists() else ():
            (Path(out) / summary).unlink(missing_ok=True)  # it must not outlive a run that fails
        excavation = solver.run(loaded, Path(job), laws, Path(out))
        excavation.write(Path(out))
        return (
            replace(excavation, decision=decide(excavation, plausible, solver, Path(out)))
            if plausible
            else excavation
        )
