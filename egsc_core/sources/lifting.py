"""Carrying a regression engine's formulas back into the problem's units, with their numbers free."""

from collections.abc import Sequence

import numpy as np

from egsc_core.errors import InputError
from egsc_core.formula import coefficient, parse
from egsc_core.formula.tree import add, mul, release, substitute, variable
from egsc_core.problem import Correction, Frame
from egsc_core.sources.brief import Brief


class ScaledResidual:
    """The baseline's residual, scaled as engines like it: inputs by their largest size, itself by its spread.

    The values are rounded to single precision, so that an engine sees the same numbers in any units.
    """

    def __init__(self, brief: Brief) -> None:
        rows, self.brief = brief.rows, brief
        self.sizes = brief.domain.sizes
        residual = brief.residuals
        self.spread = float(residual.std()) or 1.0
        self.inputs = (rows.points.T / self.sizes).astype(np.float32).astype(float)
        self.values = (residual / self.spread).astype(np.float32).astype(float)
        self.sd = (rows.sd / self.spread).astype(np.float32).astype(float)

    def corrections(
        self, texts: Sequence[str], names: Sequence[str], source: str, citation: str = ""
    ) -> list[Correction]:
        """Additive corrections from formulas in the scaled inputs, which the engine calls `names`."""
        symbols = {name: variable(name) for name in names}
        scaled = {
            name: symbol / float(size)
            for name, symbol, size in zip(names, self.brief.domain.symbols.values(), self.sizes, strict=True)
        }
        found = []
        for text in texts:
            try:
                formula = substitute(release(parse(text, symbols)), scaled)
            except InputError:  # an engine may return a constant that is not finite
                continue
            expression = add(*(mul(coefficient(self.spread), term) for term in formula.operands("add")))
            found.append(
                Correction(Frame("add", self.brief.baseline), expression, source, citation, fitted=True)
            )
        return found[: self.brief.capacity and self.brief.capacity // 6]
