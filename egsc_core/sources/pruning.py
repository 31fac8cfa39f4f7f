"""Edits that simplify or loosen a fitted expression without bringing in a new shape."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from egsc_core.arrays import Array
from egsc_core.formula import Formula, Program, coefficient, constant
from egsc_core.formula.tree import ONE, add, call, is_number, mul, release, split_amplitude
from egsc_core.sources.growth import sums, swap

_PLAIN_EXPONENTS = (-2.0, -1.0, -0.5, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0)


def without_a_term(expression: Formula) -> Iterator[Formula]:
    for total in sums(expression):
        for place in range(len(total.args) if total.op == "add" else 0):
            yield swap(expression, total, add(*total.args[:place], *total.args[place + 1 :]))


def local_edits(
    expression: Formula, points: Array, inputs: Sequence[str], sizes: Array, factor_itself: bool
) -> Iterator[Formula]:
    """Neighbours of the expression, each starting as near to it as it can.

    `sizes` scale the variables. Only a pure number may be pinned at 1, and the expression's own terms are pure
    numbers only if it is the `factor_itself` of a multiplying correction.
    """
    program = Program(expression, inputs)
    values = program.trace(points, program.start)
    means, peaks = values.mean(axis=1), np.abs(values).max(axis=1)

    def mean(node: Formula) -> float:
        return float(means[program.row[id(node)]])

    def peak(node: Formula) -> float:
        return float(peaks[program.row[id(node)]]) or 1.0

    def raised(base: Formula, exponent: float) -> Formula:
        """base**exponent with the exponent free. The base is made a pure number, as units demand."""
        size = (
            float(sizes[inputs.index(base.name)])
            if base.op == "var"
            else 1.0
            if base.anonymous
            else peak(base)
        )
        return mul(coefficient(size**exponent), (base / size) ** coefficient(exponent))

    yield from without_a_term(expression)
    for total in sums(expression):
        terms = total.operands("add")
        if not any(map(is_number, terms)):
            yield swap(expression, total, add(total, coefficient(0.0)))
        for place, term in enumerate(terms):
            amplitude, factors = split_amplitude(term)
            others = terms[:place] + terms[place + 1 :]
            variants = list(_bent(term, peak(term))) if total is expression and factors else []
            if others:
                yield from (swap(expression, total, merged) for merged in _merged(term, others))
            if not amplitude.anonymous:
                variants.append(mul(coefficient(1.0), term))
            elif (
                0.7 < abs(amplitude.value) < 1.4
                and (factor_itself or total is not expression)
                and all(f.anonymous for f in factors)
            ):
                variants.append(mul(constant(math.copysign(1, amplitude.value)), *factors))
            for index, factor in enumerate(factors if amplitude.anonymous else ()):
                rest = mul(amplitude, *factors[:index], *factors[index + 1 :])
                variants.append(mul(rest, coefficient(mean(factor))))
                if factor.op != "pow":
                    variants.append(mul(rest, raised(factor, 1.0)))
                elif factor.args[1].op == "const":
                    variants.append(mul(rest, raised(factor.args[0], factor.args[1].value)))
            yield from (swap(expression, total, add(*others, variant)) for variant in variants)
        if total is expression and len(terms) > 1:
            yield from _bent(total, peak(total))
    for node in expression.walk():
        if node.op == "pow" and is_number(node.args[1]) and node.args[1].anonymous:
            base, exponent = node.args
            for plain in sorted(_PLAIN_EXPONENTS, key=lambda plain: abs(plain - exponent.value))[:2]:
                yield swap(expression, node, release(base) ** plain if base.op == "mul" else base**plain)


def _bent(part: Formula, peak: float) -> Iterator[Formula]:
    """`part` inside a function that is nearly linear at first, so that its growth may slow or quicken."""
    inner = add(*(mul(coefficient(0.3 / peak), term) for term in part.operands("add")))
    outer = coefficient(peak / 0.3)
    yield mul(outer, 1 - call("exp", add(*(-term for term in inner.operands("add")))))
    yield mul(outer, call("log", 1 + inner))
    if part.op == "add":
        yield mul(outer, (1 + inner) ** -1) * -1 + coefficient(peak / 0.3)
        yield mul(coefficient(peak), add(*(mul(coefficient(1 / peak), t) for t in part.args)) ** 0.5)


def _merged(term: Formula, others: Sequence[Formula]) -> Iterator[Formula]:
    """Two terms as one: a·u·v + b·u·w becomes a·u·(v + (b/a)·w), and a − a·v becomes a·(1 − v)."""
    amplitude, factors = split_amplitude(term)
    for place, other in enumerate(others):
        other_amplitude, other_factors = split_amplitude(other)
        if not (amplitude.anonymous and other_amplitude.anonymous and amplitude.value):
            continue
        keys = {factor.key for factor in factors}
        extra = [factor for factor in other_factors if factor.key not in keys]
        if extra and len(other_factors) - len(extra) == len(factors):
            rest, ratio = (*others[:place], *others[place + 1 :]), other_amplitude.value / amplitude.value
            if factors:
                yield add(*rest, mul(term, ONE + mul(coefficient(ratio), *extra)))
            if -1.5 < ratio < -0.6 and all(factor.anonymous for factor in extra):
                yield add(*rest, mul(term, ONE - mul(*extra)))
