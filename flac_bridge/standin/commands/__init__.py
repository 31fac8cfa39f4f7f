"""The commands that the stand-in knows. Each reads all its words before it changes anything."""

from flac_bridge.standin.commands import boundaries, grids, models, program, structures, tables, zones
from flac_bridge.standin.commands.registry import dispatch

__all__ = ["boundaries", "dispatch", "grids", "models", "program", "structures", "tables", "zones"]
