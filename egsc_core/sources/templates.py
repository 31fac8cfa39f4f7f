"""Forms from the literature. Each applies only to variables that are declared to be of its kinds."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import combinations, product

import numpy as np

from egsc_core.formula import Formula, Program, coefficient, constant, parse, variable
from egsc_core.formula.tree import add, mul, substitute
from egsc_core.problem import Correction
from egsc_core.problem.schema import Kind
from egsc_core.sources.brief import Brief, SourceError


@dataclass(frozen=True)
class Template:
    """A form in u (and v), each scaled to at most 1 unless it is an angle, and in its coefficients.

    `a` and `b` have the units of the law; the other coefficients are pure numbers.
    """

    scope: str
    kinds: tuple[Kind, ...]
    formula: str
    citation: str
    starts: Mapping[str, float] = field(default_factory=dict)


_STRAIN: tuple[Kind, ...] = ("plastic-strain",)
_BOTH: tuple[Kind, ...] = ("plastic-strain", "confinement")
_PAPER = "Evidence-Gated Symbolic Correction for Data-Limited Geomechanical Models"

# fmt: off
TEMPLATES = (
    Template("softening to a residual", _STRAIN, "b + a*exp(-k*u)", _PAPER, {"k": 5}),
    Template("softening to a residual", _STRAIN, "b + a/(1 + k*u)", _PAPER, {"k": 5}),
    Template("linear softening to a residual", _STRAIN, "b + a*max(1 - k*u, 0)", "Hajiabdolmajid, Kaiser and Martin (2002)", {"k": 3}),
    Template("statistical damage", _STRAIN, "b + a*exp(-(k*u)**n)", "Weibull (1951)", {"k": 3, "n": 1.5}),
    Template("dilation that decays", _STRAIN, "a*exp(-k*u)", "Detournay (1986)", {"k": 3}),
    Template("dilation that decays and falls with confinement", _BOTH, "a*exp(-k*u)/(1 + m*v)", "after Alejano and Alonso (2005)", {"k": 3, "m": 2}),
    Template("dilation that rises to a peak", _STRAIN, "a*(exp(-k*u) - exp(-m*u))", "Zhao and Cai (2010)", {"k": 1, "m": 15}),
    Template("strength envelope of rock", ("confinement",), "b*u + a*sqrt(1 + m*u)", "Hoek and Brown (1980)", {"m": 5}),
    Template("strength envelope of rock", ("confinement",), "b + a*u**n", "Bieniawski (1974)", {"n": 0.7}),
    Template("strength envelope, to the critical state", ("confinement",), "b + a*u*(1 - m*u)", "Singh, Raj and Singh (2011)", {"m": 0.3}),
    Template("shear strength of a rough joint", ("normal-stress",), "a*u*tan(n - m*log10(u))", "Barton (1973)", {"n": 0.6, "m": 0.15}),
    Template("shear strength of a rough joint", ("normal-stress",), "a*(1 - exp(-k*u)) + b*u", "Jaeger (1971)", {"k": 5}),
    Template("closure of a joint", ("normal-stress",), "a*u/(1 + k*u)", "Bandis, Lumsden and Barton (1983)", {"k": 4}),
    Template("closure of a joint", ("normal-stress",), "b + a*log(u)", "Goodman (1976)"),
    Template("strength against the angle of a fabric", ("orientation",), "b + a*cos(2*(u - n))", "Jaeger (1960); Donath (1961)", {"n": 0.5}),
    Template("primary and steady creep", ("time",), "a*(1 - exp(-k*u)) + b*u", "Burgers (1935)", {"k": 5}),
    Template("logarithmic creep", ("time",), "a*log(1 + k*u)", "Lomnitz (1956)", {"k": 20}),
    Template("power-law creep", ("time", "deviator"), "a*u**n*v**m", "Norton (1929); Bailey (1935)", {"n": 0.33, "m": 2}),
    Template("permeability under pressure", ("confinement",), "a*exp(-k*u)", "David, Wong, Zhu and Zhang (1994)", {"k": 2}),
    Template("permeability of a fracture", ("normal-stress",), "a*(1 - m*log(u))**3", "Walsh (1981)", {"m": 0.2}),
    Template("permeability against porosity", ("porosity",), "a*u**3/(1 - m*u)**2", "Kozeny (1927); Carman (1937)", {"m": 0.3}),
)
# The paper's angular features, with m = |sin α cos α|. A constant and up to two of them make a correction.
_ANGULAR = (
    "abs(sin(2*u))", "sin(2*u)**2", "sin(2*u)**4", "sin(2*u)**2/(4 + 3*sin(2*u)**2)",
    "sin(u)", "cos(u)", "sin(u)**2", "cos(u)**2", "sin(2*u)", "cos(2*u)",
)
_TWO_ANGLES = (
    "abs(sin(2*u)*sin(2*v))", "(sin(2*u)*sin(2*v))**2",
    *(f"{function}({k}*(u {sign} v))" for function in ("sin", "cos") for k in (2, 4, 6) for sign in "+-"),
)
# fmt: on
_SLOTS = {name: variable(name) for name in "uv"}


@dataclass
class Templates:
    kinds: Mapping[str, Kind]  # of the variables that declare one
    name: str = "templates"
    repeatable = True

    def propose(self, brief: Brief) -> list[Correction]:
        if not self.kinds:
            raise SourceError('no variable declares its kind, such as kind = "time"')
        if not brief.first:
            return []
        domain = brief.domain
        scaled = {}
        for name, size in zip(domain.names, domain.sizes, strict=True):
            turn = domain.half_turns.get(name)
            scaled[name] = variable(name) * (np.pi / turn if turn else 1 / float(size))
        found: list[Correction] = []
        for template in TEMPLATES:
            for names in product(*(self._of_kind(kind) for kind in template.kinds)):
                slots = {slot: scaled[name] for slot, name in zip("uv", names, strict=False)}
                found += self._placed(template, slots, brief)
        return found + list(self._angular([scaled[name] for name in self._of_kind("orientation")], brief))

    def _of_kind(self, kind: Kind) -> list[str]:
        return [name for name, declared in self.kinds.items() if declared == kind]

    def _placed(self, template: Template, slots: Mapping[str, Formula], brief: Brief) -> Iterator[Correction]:
        """The form as an added term, and in place of each part that may be replaced."""
        for frame in brief.frames:
            if frame.operator != "multiply":
                part = Program(frame.part or frame.baseline, brief.domain.names).values(brief.rows.points)
                level = float(np.abs(part).mean()) * (0.5 if frame.operator == "replace" else 0.05)
                starts = {"a": level, "b": level, **template.starts}
                names = _SLOTS | {name: coefficient(value) for name, value in starts.items()}
                expression = substitute(parse(template.formula, names), slots)
                yield Correction(frame, expression, self.name, f"{template.scope}: {template.citation}")

    def _angular(self, angles: list[Formula], brief: Brief) -> Iterator[Correction]:
        """The 32 sets of features that fit the baseline's residual best."""
        frame = next((frame for frame in brief.frames if frame.operator == "add"), None)
        if frame is None or not angles:
            return
        features = [substitute(parse(text, _SLOTS), {"u": angle}) for angle in angles for text in _ANGULAR]
        for u, v in combinations(angles[:2], 2):
            features += [substitute(parse(text, _SLOTS), {"u": u, "v": v}) for text in _TWO_ANGLES]
        features.append(constant(1))
        rows, inputs = brief.rows, brief.domain.names
        columns = (
            np.array([Program(feature, inputs).values(rows.points) for feature in features]).T
            / rows.sd[:, None]
        )
        target = brief.residuals / rows.sd
        fits = []
        for size in (1, 2):
            for subset in combinations(range(len(features) - 1), size):
                chosen = [-1, *subset]
                values = np.linalg.lstsq(columns[:, chosen], target)[0]
                misfit = np.sum((target - columns[:, chosen] @ values) ** 2)
                fits.append(
                    (len(target) * np.log(misfit + 1e-300) + size * np.log(len(target)), chosen, values)
                )
        for _, chosen, values in sorted(fits, key=lambda fit: fit[0])[:32]:
            terms = (
                mul(coefficient(value), features[index]) for index, value in zip(chosen, values, strict=True)
            )
            yield Correction(frame, add(*terms), self.name, f"anisotropy: {_PAPER}", fitted=True)
