"""The laws by which rock and soil are usually seen to soften, for a property that is learnt from tests.

    value = (residual + (peak − residual) · shape(κ / length)) · (1 − hardening · exp(−κ / rise))

Confinement may lengthen the fall, and make it shallower. The sources that work on rows cannot find a hardening,
since the rows begin only where the leading law yields. So these forms go straight to the replay: a few at first,
and then the neighbours of the best.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from egsc_core.formula import coefficient, parse
from egsc_core.problem import Correction, Domain, Fit, Frame, Problem, Rows
from egsc_core.sources.brief import Brief

_SHAPES = ("exp(-U)", "exp(-U**2)", "1/(1 + U)", "1/(1 + U**2)", "max(1 - U, 0)")
# What it costs to name a form, in nats: one of the list, and then each of its options.
_LENGTH, _OPTION = 5.0, 1.5
_REACH = 0.3  # a fall's first length, as a share of the tested strain
_NAME = "softening-forms"
_BOUNDS = dict.fromkeys(("peak", "residual", "length", "rise", "slower", "shallower"), (0.0, np.inf)) | {
    "hardening": (0.0, 1.0)
}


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

    def placed(
        self, frame: Frame, target: str, domain: Domain, stress: str, starts: Mapping[str, float]
    ) -> Correction:
        bounds = _BOUNDS | dict.fromkeys(
            ("peak", "residual") if "dilation" in target else (), (-np.inf, np.inf)
        )
        symbols = {name: coefficient(starts[name], name, bounds[name]) for name in bounds} | domain.symbols
        length = _LENGTH + _OPTION * sum(self[1:])
        return Correction(frame, parse(self.text(stress), symbols), _NAME, self.citation(), True, length)

    def citation(self) -> str:
        options = ("hardening first", "slower under confinement", "shallower under confinement")
        return ", ".join(
            [f"softening as {self.shape}", *(text for text, on in zip(options, self[1:], strict=True) if on)]
        )


@dataclass
class SofteningForms:
    name: str = _NAME
    repeatable = True

    def propose(self, brief: Brief) -> list[Correction]:
        names = brief.domain.names
        if (frame := _whole(brief.frames, brief.target, brief.domain)) is None:
            return []
        stress = next(
            (name for name in ("sn", "s3") if name in names and brief.domain.low[names.index(name)] >= 0), ""
        )
        confined = (False, True) if stress else (False,)
        forms = {
            (form := _Form(*each)).citation(): form
            for each in product(_SHAPES, (False, True), confined, confined)
        }
        starts = _starts(brief.domain, brief.rows, stress)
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
        known = {each.citation for each in brief.known}
        return [
            form.placed(frame, brief.target, brief.domain, stress, starts)
            for form in wanted
            if form.citation() not in known
        ]


def plain_fall(problem: Problem, baseline: Fit, reach: float) -> Correction | None:
    """The simplest form, starting near the fitted baseline. Its length is this share of the tested strain."""
    if (frame := _whole(problem.frames, problem.target, problem.domain)) is None:
        return None
    rows = problem.rows(baseline)
    starts = _starts(problem.domain, replace(rows, values=baseline.at(rows.points)), "")
    starts["length"] *= reach / _REACH
    return _Form(_SHAPES[0], False, False, False).placed(frame, problem.target, problem.domain, "", starts)


def _whole(frames: Sequence[Frame], target: str, domain: Domain) -> Frame | None:
    """The frame that replaces the whole baseline, if these forms apply."""
    applies = (
        "kappa" in domain.names and target != "joint-strength" and _BOUNDS.keys().isdisjoint(domain.names)
    )
    return next(
        (each for each in frames if applies and each.operator == "replace" and each.part is None), None
    )


def _starts(domain: Domain, rows: Rows, stress: str) -> dict[str, float]:
    """From the property that the measurements imply."""
    names = domain.names
    kappa = rows.points[names.index("kappa")]
    reach = float(np.quantile(kappa, 0.9)) or float(domain.high[names.index("kappa")])
    late = float(np.median(rows.values[kappa >= np.quantile(kappa, 0.7)]))
    peak = float(np.quantile(rows.values[kappa <= np.quantile(kappa, 0.5)], 0.85))
    size = float(domain.sizes[names.index(stress)]) if stress else 1.0
    return {
        "peak": max(peak, 0.02 * abs(late), 1e-12),
        "residual": max(0.8 * late, 0.05 * abs(peak)),
        "length": _REACH * reach,
        "hardening": 0.4,
        "rise": 0.04 * reach,
        "slower": 1 / size,
        "shallower": 0.5 / size,
    }
