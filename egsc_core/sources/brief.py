"""What a source is told, and what it must offer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from egsc_core.arrays import Array
from egsc_core.formula import Formula, Program
from egsc_core.problem import Correction, Domain, Frame, Rows
from egsc_core.problem.probe import Probe


@dataclass(frozen=True, eq=False)
class Brief:
    target: str
    rows: Rows
    domain: Domain
    baseline: Formula  # with its parameters fitted
    frames: Sequence[Frame]
    probe: Probe
    confidence: float  # in the noise, as a number of observations
    controlled: bool  # see `Problem.controlled`
    known: Sequence[Correction]  # the proposals so far, which a source may build on
    first: bool  # whether this is the selection's first search
    effort: float  # 1 for a full search
    capacity: int | None  # how many proposals can be afforded, if that is few
    rng: np.random.Generator
    notes: list[str]  # for the user: a source adds what it had to reject

    @property
    def residuals(self) -> Array:
        """What the baseline leaves unexplained in each row."""
        return self.rows.values - Program(self.baseline, self.domain.names).values(self.rows.points)


class Source(Protocol):
    """Proposes typed corrections, best first, and has no other say."""

    name: str
    # Whether it runs again in each fold of the withheld error. One that is slow, sends data out, or has
    # already seen all the data does not.
    repeatable: bool

    def propose(self, brief: Brief) -> list[Correction]: ...


class SourceError(Exception):
    """A source could not do its work. The others carry on."""
