"""The one formula type, and the constructors that keep it in a tidy form.

Sums and products take any number of operands. ``a - b`` is ``a + (-1)*b``, ``a/b`` is ``a*b**-1`` and
``sqrt(a)`` is ``a**0.5``. A coefficient is a leaf that carries its current value. Named coefficients are
shared by name. An anonymous one stands in one place only, and absorbs the numbers beside it.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping

import numpy as np

UNBOUNDED = (-math.inf, math.inf)

FUNCTIONS: dict[str, Callable[..., float]] = {
    "exp": np.exp,
    "log": np.log,
    "abs": np.abs,
    "tanh": np.tanh,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "sinh": np.sinh,
    "cosh": np.cosh,
    "log10": np.log10,
    "min": np.minimum,
    "max": np.maximum,
    # The slope of a kink, and the slope of that. They arise only in derivatives.
    "step": lambda u: np.heaviside(u, 0.5),
    "impulse": lambda u: 0.0 if u else math.inf,
}


class Formula:
    """An immutable expression tree. ``str()`` gives it in the input syntax, with its numbers."""

    __slots__ = ("anonymous", "args", "bounds", "key", "name", "op", "value")

    def __init__(
        self,
        op: str,
        args: tuple[Formula, ...] = (),
        value: float = 0.0,
        name: str = "",
        bounds: tuple[float, float] = UNBOUNDED,
    ) -> None:
        self.op = op
        self.args = args
        self.value = value
        self.name = name
        self.bounds = bounds
        self.key: str  # the structure: blind to the order of operands and to coefficients' values
        self.anonymous: bool  # whether an anonymous coefficient stands anywhere inside
        if args:
            keys = [arg.key for arg in args]
            if op != "pow":
                keys.sort()
            self.key = f"{op}({','.join(keys)})"
            self.anonymous = "#" in self.key
        else:
            self.anonymous = op == "coef" and not name
            self.key = repr(value) if op == "const" else name or "#"

    def __str__(self) -> str:
        from egsc_core.formula.printing import to_text

        return to_text(self)

    def __repr__(self) -> str:
        return f"Formula({str(self)!r})"

    def __add__(self, other: Formula | float) -> Formula:
        return add(self, _operand(other))

    def __radd__(self, other: float) -> Formula:
        return add(constant(other), self)

    def __sub__(self, other: Formula | float) -> Formula:
        return add(self, -_operand(other))

    def __rsub__(self, other: float) -> Formula:
        return add(constant(other), -self)

    def __mul__(self, other: Formula | float) -> Formula:
        return mul(self, _operand(other))

    def __rmul__(self, other: float) -> Formula:
        return mul(constant(other), self)

    def __truediv__(self, other: Formula | float) -> Formula:
        return mul(self, _operand(other) ** -1)

    def __rtruediv__(self, other: float) -> Formula:
        return mul(constant(other), self**-1)

    def __pow__(self, other: Formula | float) -> Formula:
        return power(self, _operand(other))

    def __neg__(self) -> Formula:
        return mul(MINUS_ONE, self)

    def walk(self) -> Iterator[Formula]:
        """Every node, operands before their operator."""
        for arg in self.args:
            yield from arg.walk()
        yield self

    def operands(self, op: str) -> tuple[Formula, ...]:
        """The terms (``"add"``) or factors (``"mul"``); anything else is its own only one."""
        return self.args if self.op == op else (self,)

    @property
    def variables(self) -> set[str]:
        return {node.name for node in self.walk() if node.op == "var"}

    @property
    def coefficients(self) -> dict[str, float]:
        """The values of the named coefficients."""
        return {node.name: node.value for node in self.walk() if node.op == "coef" and node.name}

    @property
    def size(self) -> int:
        return 1 + sum(arg.size for arg in self.args)

    @property
    def depth(self) -> int:
        return 1 + max((arg.depth for arg in self.args), default=0)

    def is_constant(self, value: float) -> bool:
        return self.op == "const" and self.value == value


def constant(value: float) -> Formula:
    return Formula("const", value=float(value) + 0.0)


def variable(name: str) -> Formula:
    return Formula("var", name=name)


def coefficient(value: float, name: str = "", bounds: tuple[float, float] = UNBOUNDED) -> Formula:
    return Formula("coef", value=float(value), name=name, bounds=bounds)


ZERO, ONE, MINUS_ONE = constant(0), constant(1), constant(-1)


def _operand(value: Formula | float) -> Formula:
    return value if isinstance(value, Formula) else constant(value)


def is_number(node: Formula) -> bool:
    """A constant or an anonymous coefficient: a leaf that may be merged with its like."""
    return not node.args and not node.name


def _number(value: float, free: bool) -> Formula:
    return coefficient(value) if free else constant(value)


def split_amplitude(term: Formula) -> tuple[Formula, tuple[Formula, ...]]:
    """A term as (leading number, other factors)."""
    factors = term.operands("mul")
    return (factors[0], factors[1:]) if is_number(factors[0]) else (ONE, factors)


def add(*operands: Formula) -> Formula:
    terms: dict[object, Formula] = {}
    for operand in operands:
        for term in operand.operands("add"):
            amplitude, rest = split_amplitude(term)
            kind = "*".join(sorted([factor.key for factor in rest]))
            if "#" in kind:
                terms[len(terms)] = term
            elif kind in terms:
                earlier = split_amplitude(terms[kind])[0]
                total = _number(earlier.value + amplitude.value, earlier.anonymous or amplitude.anonymous)
                terms[kind] = mul(total, *rest)
            else:
                terms[kind] = term
    kept = tuple([term for term in terms.values() if term.key != "0.0"])
    return Formula("add", kept) if len(kept) > 1 else kept[0] if kept else ZERO


def mul(*operands: Formula) -> Formula:
    number, free = 1.0, False
    factors: dict[object, Formula] = {}
    for operand in operands:
        for factor in operand.operands("mul"):
            if is_number(factor):
                if factor.key == "0.0":
                    return ZERO
                number *= factor.value
                free = free or factor.anonymous
            elif factor.anonymous:
                factors[len(factors)] = factor
            else:
                base, exponent = _split_exponent(factor)
                if base.key in factors:
                    exponent += _split_exponent(factors[base.key])[1]
                    factor = power(base, constant(exponent))
                factors[base.key] = factor
    kept = [factor for factor in factors.values() if factor.key != "1.0"]
    if free:
        for place, factor in enumerate(kept):
            if factor.anonymous:
                scale, kept[place] = _without_common_scale(factor)
                number *= scale
    if free or number != 1.0 or not kept:
        kept.insert(0, _number(number, free))
    return Formula("mul", tuple(kept)) if len(kept) > 1 else kept[0]


def _split_exponent(factor: Formula) -> tuple[Formula, float]:
    if factor.op == "pow" and factor.args[1].op == "const":
        return factor.args[0], factor.args[1].value
    return factor, 1.0


def _without_common_scale(factor: Formula) -> tuple[float, Formula]:
    """Beside a free amplitude, (a + b*x)**n has a coefficient too many: return a**n and (1 + (b/a)*x)**n."""
    base, exponent = _split_exponent(factor)
    if base.op != "add":
        return 1.0, factor
    terms = sorted((split_amplitude(term) for term in base.args), key=lambda term: len(term[1]))
    lead = terms[0][0].value
    if not all(amplitude.anonymous for amplitude, _ in terms) or not 1e-100 < abs(lead) < 1e100:
        return 1.0, factor
    scale = lead if exponent.is_integer() else abs(lead)
    rescaled = [mul(coefficient(amplitude.value / scale), *rest) for amplitude, rest in terms[1:]]
    return _raised(scale, exponent), add(mul(constant(lead / scale), *terms[0][1]), *rescaled) ** exponent


def _raised(base: float, exponent: float) -> float:
    try:
        return math.pow(base, exponent)
    except ValueError:
        return math.inf if base == 0 else math.nan
    except OverflowError:
        return math.inf


def power(base: Formula, exponent: Formula) -> Formula:
    if is_number(base) and is_number(exponent):
        return _number(_raised(base.value, exponent.value), base.anonymous or exponent.anonymous)
    if exponent.op == "const":
        n = exponent.value
        if n == 1.0:
            return base
        if n == 0.0:
            return ONE
        if n.is_integer():
            if base.op == "mul":
                return mul(*[power(factor, exponent) for factor in base.args])
            if base.op == "pow":
                return power(base.args[0], mul(base.args[1], exponent))
        elif base.op == "mul" and is_number(base.args[0]) and base.args[0].value > 0:
            return mul(power(base.args[0], exponent), power(mul(*base.args[1:]), exponent))
    return Formula("pow", (base, exponent))


def call(function: str, *args: Formula) -> Formula:
    if all(is_number(arg) for arg in args):
        with np.errstate(all="ignore"):
            value = FUNCTIONS[function](*(arg.value for arg in args))
        return _number(value, any(arg.anonymous for arg in args))
    return Formula(function, args)


def build(op: str, args: tuple[Formula, ...]) -> Formula:
    """A tidy node of any kind."""
    if op == "add":
        return add(*args)
    if op == "mul":
        return mul(*args)
    return power(*args) if op == "pow" else call(op, *args)


def rewrite(formula: Formula, change: Callable[[Formula], Formula | None], tidy: bool = True) -> Formula:
    """Replace each node for which `change` gives a formula. Untidied, the shape around it is kept."""
    if (replacement := change(formula)) is not None:
        return replacement
    args = tuple([rewrite(arg, change, tidy) for arg in formula.args])
    if args == formula.args:
        return formula
    return build(formula.op, args) if tidy else Formula(formula.op, args)


def substitute(formula: Formula, values: Mapping[str, Formula]) -> Formula:
    """Put formulas in place of variables or named coefficients."""
    return rewrite(formula, lambda node: values.get(node.name))


def freeze(formula: Formula) -> Formula:
    """Turn every coefficient into the constant that it now equals."""
    if not formula.args:
        return constant(formula.value) if formula.op == "coef" else formula
    return build(formula.op, tuple([freeze(arg) for arg in formula.args]))


def release(formula: Formula) -> Formula:
    """Turn constants into anonymous coefficients, but for exponents and ±1, which are structure."""
    if not formula.args:
        return coefficient(formula.value) if formula.op == "const" and abs(formula.value) != 1 else formula
    if formula.op == "pow" and formula.args[1].op == "const":
        return power(release(formula.args[0]), formula.args[1])
    return build(formula.op, tuple([release(arg) for arg in formula.args]))
