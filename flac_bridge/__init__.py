"""Running FLAC3D input, in FLAC3D or on the stand-in, and reading what comes back."""

from flac_bridge.checking import Check, check
from flac_bridge.console import SolverError
from flac_bridge.jobs.excavation import Excavation
from flac_bridge.jobs.measuring import job_measure
from flac_bridge.jobs.running import prepare_job, run_job
from flac_bridge.standin import Refusal, Session

__all__ = [
    "Check",
    "Excavation",
    "Refusal",
    "Session",
    "SolverError",
    "check",
    "job_measure",
    "prepare_job",
    "run_job",
]
