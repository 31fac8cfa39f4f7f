"""The sources that a problem asks for."""

from collections.abc import Sequence
from dataclasses import dataclass

from egsc_core.problem import Correction, Problem, schema
from egsc_core.sources.brief import Brief, Source
from egsc_core.sources.hall_of_fame import read_hall_of_fame
from egsc_core.sources.language_model import LanguageModel
from egsc_core.sources.operon import Operon
from egsc_core.sources.pysr_source import PySR
from egsc_core.sources.softening_forms import SofteningForms
from egsc_core.sources.systematic import Systematic
from egsc_core.sources.templates import Templates


@dataclass
class Listed:
    """Corrections that are known beforehand."""

    corrections: Sequence[Correction]
    name: str
    repeatable: bool
    target: str

    def propose(self, brief: Brief) -> list[Correction]:
        return list(self.corrections) if brief.target == self.target else []


def sources_for(problem: Problem) -> list[Source]:
    """In the order in which they run. The systematic search comes last, to edit what the others found."""
    search = problem.spec.search
    kinds = {name: declared.kind for name, declared in problem.spec.variables.items() if declared.kind}
    wanted = search.sources
    if wanted is None:
        wanted = ["systematic", "operon"]
        wanted += ["softening-forms"] if problem.passes > 1 else []
        wanted += ["templates"] if kinds else []
        wanted += ["pysr"] if search.pysr else []
        wanted += ["language-model"] if search.language_model else []
    available: list[Source] = [
        SofteningForms(),
        Templates(kinds),
        Operon(),
        PySR(search.pysr or schema.PySR()),
        Systematic(),
    ]
    if search.language_model:
        available.insert(-1, LanguageModel(search.language_model))
    sources: list[Source] = [Listed(problem.candidates, "user", True, problem.target)]
    if search.hall_of_fame:
        sources.append(
            Listed(read_hall_of_fame(search.hall_of_fame, problem), "hall-of-fame", False, problem.target)
        )
    return sources + [source for source in available if source.name in wanted]
