"""The laws by which rock and soil are usually seen to soften, for a property that is learnt from tests.

    value = (residual + (peak − residual) · shape(κ / length)) · (1 − hardening · exp(−κ / rise))

Confinement may lengthen the fall, and make it shallower. The sources that work on rows cannot find a hardening,
since the rows begin only where the leading law yields. So these forms go straight to the replay: a few at first,
and then the neighbours of the best.
"""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from egsc_core.formula import Formula, coefficient, parse
from egsc_core.problem import Correction
from egsc_core.sources.brief import Brief

_SHAPES = ("exp(-U)", "exp(-U**2)", "1/(1 + U)", "1/(1 + U**2)", "max(1 - U, 0)")
# What it costs to name a form, in nats: one of the list, and then each of its options.
_LENGTH, _OPTION = 5.0, 1.5
_POSITIVE = (0.0, np.inf)


class _Form(NamedTuple):
    shape: str
    hardens: bool
    slower: bool  # under confinement
    shallower: bool

    def text(self, stress: str) -> str:
        shape = self.shape.replace(
            "U", f"(kappa/(length*(1 + slower*{stress})))" if self.slower else "(kappa/length)"
        )
        if self.shallower:
            text = f"peak - (peak - residual)*(1 - {shape})/(1 + shallower*{stress})"
        else:
            text = f"residual + (peak - residual)*{shape}"
        return f"({text})*(1 - hardening*exp(-kappa/rise))" if self.hardens else text

    def citation(self) -> str:
        options = ("hardening first", "slower under confinement", "shallower under confinement")
        return ", ".join(
            [f"softening as {self.shape}", *(text for text, on in zip(options, self[1:], strict=True) if on)]
        )


@dataclass
class SofteningForms:
    name: str = "softening-forms"
    repeatable = True

    def propose(self, brief: Brief) -> list[Correction]:
        names = brief.domain.names
        frame = next(
            (each for each in brief.frames if each.operator == "replace" and each.part is None), None
        )
        if frame is None or "kappa" not in names or brief.target == "joint-strength":
            return []
        stress = next(
            (name for name in ("sn", "s3") if name in names and brief.domain.low[names.index(name)] >= 0), ""
        )
        confined = (False, True) if stress else (False,)
        forms = {
            (form := _Form(*each)).citation(): form
            for each in product(_SHAPES, (False, True), confined, confined)
        }
        starts = _starts(brief, stress)
        if not set(starts).isdisjoint(names):
            return []
        if best := next(
            (each for each in brief.known if each.source == self.name and each.citation in forms), None
        ):
            starts |= best.expression.coefficients
            wanted = [
                form
                for form in forms.values()
                if sum(a != b for a, b in zip(form, forms[best.citation], strict=True)) == 1
            ]
        else:
            wanted = [
                form for form in forms.values() if form.shape in _SHAPES[:2] and form.slower == form.shallower
            ]
            wanted = [form for form in wanted if not form.hardens or form.shape == _SHAPES[0]]
        bounds = dict.fromkeys(("length", "rise", "slower", "shallower"), _POSITIVE) | {
            "hardening": (0.0, 1.0)
        }
        bounds |= {} if "dilation" in brief.target else dict.fromkeys(("peak", "residual"), _POSITIVE)
        symbols: dict[str, Formula] = {
            name: coefficient(v, name, bounds.get(name, (-np.inf, np.inf))) for name, v in starts.items()
        }
        known = {each.citation for each in brief.known}
        return [
            Correction(
                frame,
                parse(form.text(stress), symbols | brief.domain.symbols),
                self.name,
                form.citation(),
                True,
                _LENGTH + _OPTION * sum(form[1:]),
            )
            for form in wanted
            if form.citation() not in known
        ]


def _starts(brief: Brief, stress: str) -> dict[str, float]:
    """From the property that the measurements imply."""
    names, rows = brief.domain.names, brief.rows
    kappa = rows.points[names.index("kappa")]
    reach = float(np.quantile(kappa, 0.9)) or float(brief.domain.high[names.index("kappa")])
    late = float(np.median(rows.values[kappa >= np.quantile(kappa, 0.7)]))
    peak = float(np.quantile(rows.values[kappa <= np.quantile(kappa, 0.5)], 0.85))
    size = float(brief.domain.sizes[names.index(stress)]) if stress else 1.0
    return {
        "peak": max(peak, 0.02 * abs(late), 1e-12),
        "residual": max(0.8 * late, 0.05 * abs(peak)),
        "length": 0.3 * reach,
        "hardening": 0.4,
        "rise": 0.04 * reach,
        "slower": 1 / size,
        "shallower": 0.5 / size,
    }
