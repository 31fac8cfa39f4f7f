"""The laws that one result finds plausible."""

from functools import cached_property

import numpy as np
import scipy

from codegen import Settings
from codegen.law import STATE, Drawn, Law, law_of
from egsc_core import Result
from egsc_core.arrays import Array
from egsc_core.evidence.prover import prove
from egsc_core.formula import Program, constant
from egsc_core.formula.tree import call, freeze
from egsc_core.materials.material import limits_of

SHARES = 67  # that a draw takes: its rival, two allowances, and more coefficients than any fit has


class Rock:
    def __init__(self, name: str, result: Result, settings: Settings) -> None:
        self.name, self.result, self.settings = name, result, settings
        self.nominal: Drawn = result.formulas, result.parameters
        self.parts: list[int] = []  # of the job's law, that are of this rock

    def law(self, drawn: Drawn) -> Law:
        """Of the intact rock."""
        return law_of(self.result, self.settings, drawn)

    @cached_property
    def _lines(self) -> np.ndarray:
        """Along plastic strain, at the ends and the middle of the other variables."""
        domain = self.result.domain
        points = np.repeat(
            np.column_stack([domain.low, (domain.low + domain.high) / 2, domain.high]), 60, axis=1
        )
        axis = domain.names.index("kappa")
        points[axis] = np.tile(np.linspace(0, 1, 60) ** 2, 3) * domain.high[axis]
        return points

    def is_physical(self, drawn: Drawn) -> bool:
        """A coefficient that is drawn far from its fit can make a law that the selection would have rejected."""
        for target, formula in drawn[0].items():
            values = Program(formula, self.result.domain.names).values(self._lines).reshape(3, -1)
            usual = np.abs(
                Program(self.nominal[0][target], self.result.domain.names).values(self._lines)
            ).max()
            above = np.minimum(
                np.maximum.accumulate(values, axis=1), np.maximum.accumulate(values[:, ::-1], axis=1)[:, ::-1]
            )
            one_peak = (
                "dilation" in target
                or self.result.spec.constraints.one_peak == []
                or (above - values).max() <= 0.02 * usual
            )
            if not (np.abs(values).max() <= min(3 * usual, limits_of(target)[1]) and one_peak):
                return False
            if (
                prove(formula, formula, [], self.result.domain, 1.0)[0].outcome != "proved"
            ):  # a pole between the samples
                return False
        return all(limits_of(name)[0] <= value <= limits_of(name)[1] for name, value in drawn[1].items())

    def drawn(self, shares: Array) -> Drawn:
        """A rival, its coefficients, and the result's allowance for the truth being no rival at all.

        `shares` are uniform from 0 to 1.
        """
        record, band = self.result.record, self.result.band
        rival = int(np.searchsorted(np.cumsum(band.weights)[:-1], shares[0]))
        bias, drift, *errors = scipy.special.ndtri(shares[1:]).tolist()
        formulas, parameters = self.result.drawn(rival, np.array(errors))
        tested = band.tested[band.domain.names.index("kappa")].max()
        gap = call("max", STATE["kappa"] - tested, constant(0)) / record.domain["kappa"][1]
        # An unseen change is drawn only downwards: strength that came back would break the law's one peak.
        law = (
            freeze(formulas[record.target])
            + band.bias * bias
            + min(drift, 0) * band.drift * band.least_size * gap
        )
        formulas[record.target] = law if "dilation" in record.target else call("max", law, constant(0))
        return formulas, {
            name: max(value, 0.0) if name.endswith(("cohesion", "tension")) else value
            for name, value in parameters.items()
        }
