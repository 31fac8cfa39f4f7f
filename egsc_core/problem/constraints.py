"""Physical constraints, each reduced to one form from which both sampling and proof follow."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from egsc_core.errors import InputError, suggest
from egsc_core.formula import Formula, constant, parse, variable
from egsc_core.formula.calculus import derivative
from egsc_core.formula.tree import ZERO, add, call, freeze, substitute
from egsc_core.problem import schema
from egsc_core.problem.domain import Domain

# A constraint holds if it is missed by less than this share of the largest response.
TOLERANCE = 1e-9
# A law saturates if it changes by less than this share of the largest response between these many
# widths of the domain beyond its end.
_LEVEL, _FAR, _FARTHER = 0.01, 1e6, 1e12


@dataclass(frozen=True)
class Term:
    """`weight` times the law (or the baseline), with the variables in `at` replaced."""

    weight: float
    at: Mapping[str, Formula] = field(default_factory=dict)
    of_baseline: bool = False


@dataclass(frozen=True)
class Condition:
    """``Σ terms``, differentiated `order` times along a variable, plus `offset`, is ≥ 0, or = 0 if `equality`.

    Derivatives are taken per width of the domain, so every condition has the units of the law.
    """

    key: str  # the key of [constraints] that asked for it
    label: str
    terms: tuple[Term, ...]
    offset: Formula = ZERO
    along: str = ""
    order: int = 0
    equality: bool = False
    boundary: Mapping[str, Formula] = field(default_factory=dict)  # confines it to part of the domain

    def margin(self, law: Formula, baseline: Formula, domain: Domain) -> Formula:
        """The left-hand side, for frozen formulas."""
        parts = [
            term.weight * substitute(baseline if term.of_baseline else law, term.at) for term in self.terms
        ]
        margin = add(*parts)
        for _ in range(self.order):
            margin = derivative(margin, self.along)
        width = domain.width[domain.names.index(self.along)] if self.order else 1.0
        return add(margin * width**self.order if self.order else margin, self.offset)


@dataclass(frozen=True)
class OnePeak(Condition):
    """The law has no trough along a variable. This is not linear in the law, so the probe has its own test.

    It is proved if on each box the law is falling, or concave, or strictly rising: at a trough it is none.
    """

    scale: float = 0.0

    def slope(self, law: Formula, domain: Domain) -> Formula:
        return derivative(law, self.along) * domain.width[domain.names.index(self.along)]

    def margin(self, law: Formula, baseline: Formula, domain: Domain) -> Formula:
        slope = self.slope(law, domain)
        bend = self.slope(slope, domain)
        return call("max", call("max", -slope, -bend), slope - 3 * TOLERANCE * self.scale)


def conditions(
    spec: schema.Constraints,
    domain: Domain,
    names: Mapping[str, Formula],
    scale: float,
    sign: float,
    source: str,
) -> list[Condition]:
    """`scale` is the largest response, and `sign` that of the baseline; `names` are those in formulas."""
    fixed = {name: node for name, node in names.items() if node.op != "coef"}

    def formula(value: float | str, key: str) -> Formula:
        place = f"{source}, [constraints] {key}"
        return parse(value, fixed, place) if isinstance(value, str) else constant(value)

    def variables(key: str, listed: list[str] | Mapping[str, object] | None = None) -> Iterator[str]:
        for name in getattr(spec, key) if listed is None else listed:
            if name not in domain.names:
                raise InputError(
                    f"{source}, [constraints] {key}: {name!r} is not a variable. {suggest(name, domain.names)}"
                )
            yield name

    found = []
    for key, side, word in (("min", 1.0, "at least"), ("max", -1.0, "at most")):
        if (value := getattr(spec, key)) is not None:
            limit = formula(value, key)
            found.append(Condition(key, f"is {word} {limit}", (Term(side),), -side * limit))
    for side in (1.0, -1.0):
        if most := spec.max_correction:
            terms = Term(side), Term(-side, of_baseline=True)
            found.append(
                Condition("max_correction", f"is within {most:g} of the baseline", terms, constant(most))
            )
        if share := spec.max_relative_correction:
            terms = Term(side), Term(share * sign - side, of_baseline=True)
            found.append(
                Condition("max_relative_correction", f"is within {100 * share:g}% of the baseline", terms)
            )
    for key, phrase, side, order in (
        ("increasing", "never falls with", 1.0, 1),
        ("decreasing", "never rises with", -1.0, 1),
        ("convex", "is convex in", 1.0, 2),
        ("concave", "is concave in", -1.0, 2),
    ):
        found += [
            Condition(key, f"{phrase} {name}", (Term(side),), ZERO, name, order) for name in variables(key)
        ]
    for name in variables("one_peak", spec.one_peak or []):
        found.append(
            OnePeak(
                "one_peak", f"has one peak in {name}, and never rises after it", (), along=name, scale=scale
            )
        )
    for name in variables("saturates"):
        axis = domain.names.index(name)
        far, farther = (
            {name: constant(domain.high[axis] + n * domain.width[axis])} for n in (_FAR, _FARTHER)
        )
        for side in (1.0, -1.0):
            terms = Term(side, far), Term(-side, farther)
            found.append(
                Condition("saturates", f"levels off as {name} grows", terms, constant(_LEVEL * scale))
            )
    for name in variables("symmetric"):
        terms = Term(1.0), Term(-1.0, {name: 2 * spec.symmetric[name] - variable(name)})
        label = f"is symmetric about {name} = {spec.symmetric[name]:g}"
        found.append(Condition("symmetric", label, terms, equality=True))
    for name in variables("periodic"):
        terms = Term(1.0), Term(-1.0, {name: variable(name) + spec.periodic[name]})
        found.append(
            Condition("periodic", f"repeats every {spec.periodic[name]:g} in {name}", terms, equality=True)
        )
    for fixed_value in spec.values:
        at = {name: formula(fixed_value.at[name], "values") for name in variables("values", fixed_value.at)}
        place = " and ".join(f"{name} = {value}" for name, value in at.items())
        if fixed_value.equals == "baseline":
            label, pair, offset = "the baseline", (Term(1.0, at), Term(-1.0, at, of_baseline=True)), ZERO
            found.append(
                Condition("values", f"equals {label} where {place}", pair, equality=True, boundary=at)
            )
        else:
            target = formula(fixed_value.equals, "values")
            label, offset = f"equals {target} where {place}", -substitute(target, at)
            found.append(Condition("values", label, (Term(1.0, at),), offset, equality=True, boundary=at))
    return found


def matching_baseline(baseline: Formula, law: Formula) -> Formula:
    """The frozen baseline that a law corrects: parameters that they share take the law's values."""
    return freeze(substitute(baseline, {name: constant(value) for name, value in law.coefficients.items()}))
