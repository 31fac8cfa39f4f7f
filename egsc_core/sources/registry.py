"""The sources that a problem asks for."""

from collections.abc import Sequence
from dataclasses import dataclass

from egsc_core.problem import Correction, Problem
from egsc_core.sources.brief import Brief, Source
from egsc_core.sources.operon import Operon
from egsc_core.sources.systematic import Systematic


@dataclass
class Listed:
    """The user's own candidates."""

    corrections: Sequence[Correction]
    name: str = "user"

    def propose(self, brief: Brief) -> list[Correction]:
        return list(self.corrections)


def sources_for(problem: Problem) -> list[Source]:
    """In the order in which they run. The systematic search comes last, to edit what the others found."""
    available: list[Source] = [Operon(), Systematic()]
    wanted = [source for source in available if source.name in problem.spec.search.sources]
    return [Listed(problem.candidates), *wanted] if problem.candidates else wanted
