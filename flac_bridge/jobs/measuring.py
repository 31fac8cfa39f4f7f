"""A solver as the laboratory: a job with placeholders, as the `measure` of a selection."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path

from egsc_core.errors import InputError, suggest
from flac_bridge.console import Console
from flac_bridge.jobs.excavation import Solver, response_names
from flac_bridge.jobs.laws import laws_of
from flac_bridge.jobs.schema import load_job


def job_measure(
    job: str | PathLike[str], quantity: str, out: str | PathLike[str], console: Console | None = None
) -> Callable[[dict[str, float]], float]:
    """A function that runs the job with each ${NAME} as given, and returns a response after the last stage.

    Finished runs are kept in `out`, so none is repeated after an interruption.
    """

    def measure(settings: dict[str, float]) -> float:
        loaded = load_job(job, settings)
        if quantity not in response_names(loaded):
            raise InputError(
                f"{job}: it has no response {quantity!r}. {suggest(quantity, response_names(loaded))}"
            )
        if len(laws := laws_of(loaded, Path(job))) != 1:
            raise InputError(f"{job}: to measure with, a job must have one law, not {len(laws)}.")
        excavation = Solver(console).run(loaded, Path(job), laws, Path(out))
        if not excavation.converged:
            raise InputError(
                f"{job}: it did not converge at {settings}. Narrow the domain, or allow more cycles."
            )
        return excavation.responses(next(iter(laws)))[quantity]

    return measure
