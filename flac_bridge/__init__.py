"""Running FLAC3D input, in FLAC3D or on the stand-in, and reading what comes back."""

from flac_bridge.checking import Check, check
from flac_bridge.console import SolverError
from flac_bridge.standin import Refusal, Session

__all__ = ["Check", "Refusal", "Session", "SolverError", "check"]
