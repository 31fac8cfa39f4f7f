"""A problem with several properties to correct. It is aimed at one at a time, and all are fitted together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from egsc_core.formula import Formula, Program
from egsc_core.problem.base import Fit, Problem
from egsc_core.problem.constraints import Condition
from egsc_core.problem.corrections import Correction, Frame


class Aim(NamedTuple):
    """The fields of a problem that belong to one target."""

    baseline: Formula
    frames: Sequence[Frame]
    candidates: Sequence[Correction]
    conditions: Sequence[Condition]
    scale: float


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class MaterialProblem(Problem):
    """A fit's `theta` holds the coefficients of the target's law, those of the other targets, and the parameters."""

    parameters: Mapping[str, tuple[float, float, float]]  # of the material: start, least, most
    aims: Mapping[str, Aim]
    current: Mapping[str, Formula]  # each target's law so far

    @property
    def targets(self) -> list[str]:
        return list(self.aims)

    @cached_property
    def others(self) -> dict[str, Program]:
        return {
            name: Program(law, self.domain.names) for name, law in self.current.items() if name != self.target
        }

    def aimed_at(self, target: str) -> Self:
        return replace(self, target=target, **self.aims[target]._asdict())

    def aimed_as(self, other: Self) -> Self:
        return replace(self.aimed_at(other.target), current=other.current)

    def with_laws(self, laws: Mapping[str, Formula]) -> Self:
        return replace(self, current={**self.current, **laws})

    def keeping(self, fit: Fit) -> Self:
        values = fit.theta[len(fit.theta) - len(self.parameters) :].tolist()
        parameters = {
            name: (value, *ends[1:])
            for (name, ends), value in zip(self.parameters.items(), values, strict=True)
        }
        return replace(
            self,
            parameters=parameters,
            current={**self.current, **self.fitted_laws(fit), self.target: fit.law},
        )

    def fitted_laws(self, fit: Fit) -> dict[str, Formula]:
        """Those of the other targets."""
        ends = np.cumsum([len(fit.coefficients), *(len(each.start) for each in self.others.values())])
        return {
            name: each.with_values(fit.theta[first:])
            for (name, each), first in zip(self.others.items(), ends, strict=False)
        }

    def other_laws(self, fit: Fit) -> list[tuple[str, Formula, Sequence[Condition], float]]:
        return [
            (name, law, self.aims[name].conditions, self.aims[name].scale)
            for name, law in self.fitted_laws(fit).items()
        ]

    def other_names(self) -> list[str]:
        """A target that is a constant has its own name, and any other's coefficient is TARGET.NAME."""
        return [
            *(
                f"{target}.{name}" if each.formula.args else target
                for target, each in self.others.items()
                for name in each.coefficient_names(each.inputs)
            ),
            *self.parameters,
        ]
