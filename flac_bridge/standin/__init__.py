"""The stand-in for FLAC3D: a strict reader of its commands, FISH and Python, over a solver of our own."""

from flac_bridge.standin.refusal import Refusal
from flac_bridge.standin.session import Session

__all__ = ["Refusal", "Session"]
