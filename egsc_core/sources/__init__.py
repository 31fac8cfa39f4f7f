"""Sources of candidate corrections. Each proposes, and has no other say."""

from egsc_core.sources.brief import Brief, Source, SourceError
from egsc_core.sources.registry import sources_for

__all__ = ["Brief", "Source", "SourceError", "sources_for"]
