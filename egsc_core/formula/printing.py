"""A formula as text in the input syntax, or as LaTeX."""

import math
import re
from itertools import pairwise

from egsc_core.formula.tree import Formula, constant, power

_SUM, _PRODUCT, _POWER, _ATOM = range(4)
_GREEK = re.compile(
    "alpha|beta|gamma|delta|epsilon|zeta|eta|theta|kappa|lambda|mu|nu|xi|pi|rho|sigma|tau|phi|chi|psi|omega"
)


def to_text(formula: Formula, digits: int | None = None, symbolic: bool = False) -> str:
    """Numbers are exact unless `digits` is given. With `symbolic`, named coefficients show their names."""
    return _Printer(digits, symbolic).show(formula)


def to_latex(formula: Formula, digits: int = 4, symbolic: bool = False) -> str:
    return _LatexPrinter(digits, symbolic).show(formula)


class _Printer:
    def __init__(self, digits: int | None, symbolic: bool) -> None:
        self.digits, self.symbolic = digits, symbolic

    def show(self, node: Formula, context: int = _SUM) -> str:
        negative, text, strength = self.signed(node)
        if negative:
            text, strength = "-" + (self.bracket(text) if strength == _SUM else text), _SUM
        return self.bracket(text) if strength < context else text

    def is_numeral(self, node: Formula) -> bool:
        return node.op == "const" or (node.op == "coef" and not (self.symbolic and node.name))

    def signed(self, node: Formula) -> tuple[bool, str, int]:
        """(whether a minus sign goes in front, the rest, how tightly the rest binds)."""
        if self.is_numeral(node):
            return node.value < 0, *self.number(abs(node.value))
        if not node.args:
            return False, self.symbol(node.name), _ATOM
        if node.op == "add":
            return False, self.sum(node), _SUM
        if node.op == "mul" or _is_divisor(node):
            return self.product(node)
        if node.op == "pow":
            base, exponent = node.args
            if exponent.is_constant(0.5):
                return False, self.function("sqrt", [self.show(base)]), _ATOM
            return False, self.raised(base, exponent), _POWER
        return False, self.function(node.op, [self.show(arg) for arg in node.args]), _ATOM

    def sum(self, node: Formula) -> str:
        text = ""
        for term in (inner for arg in node.args for inner in arg.operands("add")):
            negative, body, strength = self.signed(term)
            body = self.bracket(body) if negative and strength == _SUM else body
            text += (" - " if negative else " + ") + body if text else "-" * negative + body
        return text

    def product(self, node: Formula) -> tuple[bool, str, int]:
        negative = False
        above: list[Formula] = []
        below: list[Formula] = []
        for factor in (inner for arg in node.operands("mul") for inner in arg.operands("mul")):
            if self.is_numeral(factor):
                negative ^= factor.value < 0
                over, under = _as_ratio(abs(factor.value), factor.op == "const")
                above += over
                below += under
            elif _is_divisor(factor):
                below.append(power(factor.args[0], constant(-factor.args[1].value)))
            else:
                above.append(factor)
        return negative, self.quotient(above or [constant(1)], below), _PRODUCT

    def quotient(self, above: list[Formula], below: list[Formula]) -> str:
        text = "*".join(self.show(factor, _PRODUCT) for factor in above)
        if len(below) > 1:
            return f"{text}/({'*'.join(self.show(factor, _PRODUCT) for factor in below)})"
        return f"{text}/{self.show(below[0], _POWER)}" if below else text

    def number(self, value: float) -> tuple[str, int]:
        rounded = float(f"{value:.{self.digits}g}") if self.digits else value
        return repr(rounded).removesuffix(".0"), _ATOM

    def symbol(self, name: str) -> str:
        return name

    def bracket(self, text: str) -> str:
        return f"({text})"

    def raised(self, base: Formula, exponent: Formula) -> str:
        return f"{self.show(base, _ATOM)}**{self.show(exponent, _ATOM)}"

    def function(self, name: str, args: list[str]) -> str:
        return f"{name}({', '.join(args)})"


class _LatexPrinter(_Printer):
    def quotient(self, above: list[Formula], below: list[Formula]) -> str:
        def side(factors: list[Formula]) -> str:
            context = _SUM if below and len(factors) == 1 else _PRODUCT
            parts = [self.show(factor, context) for factor in factors]
            text = parts[0]
            for before, part in pairwise(parts):  # a dot keeps numbers and long names apart
                spelt = part[0].isdigit() or part.startswith(r"\mathrm") or before.startswith(r"\mathrm")
                text += (r"\cdot " if spelt else r"\,") + part
            return text

        return rf"\frac{{{side(above)}}}{{{side(below)}}}" if below else side(above)

    def number(self, value: float) -> tuple[str, int]:
        mantissa, _, exponent = super().number(value)[0].partition("e")
        return (rf"{mantissa}\times 10^{{{int(exponent)}}}", _PRODUCT) if exponent else (mantissa, _ATOM)

    def symbol(self, name: str) -> str:
        match = re.fullmatch(r"([^\W\d_]+)_?(.*)", name)
        stem, index = match.groups() if match else (name, "")
        stem, index = (part.replace("_", r"\_") for part in (stem, index))
        head = f"\\{stem} " if _GREEK.fullmatch(stem) else stem if len(stem) == 1 else rf"\mathrm{{{stem}}}"
        return rf"{head}_{{\mathrm{{{index}}}}}" if index else head

    def bracket(self, text: str) -> str:
        return rf"\left({text}\right)"

    def raised(self, base: Formula, exponent: Formula) -> str:
        return f"{{{self.show(base, _ATOM)}}}^{{{self.show(exponent)}}}"

    def function(self, name: str, args: list[str]) -> str:
        if name == "sqrt":
            return rf"\sqrt{{{args[0]}}}"
        label = {"log": r"\ln", "log10": r"\log_{10}"}.get(name, rf"\operatorname{{{name}}}")
        return label + self.bracket(", ".join(args))


def _is_divisor(node: Formula) -> bool:
    return node.op == "pow" and node.args[1].op == "const" and node.args[1].value < 0


def _as_ratio(value: float, exact: bool) -> tuple[list[Formula], list[Formula]]:
    """A positive factor as people write it: 1/550 and 2*pi/180 in place of their decimals."""
    if value == 1:
        return [], []
    if exact and 1e-300 < value < 1e300:
        multiple = round(value * 180 / math.pi)
        if 0 < multiple <= 720 and math.isclose(value, multiple * math.pi / 180, rel_tol=1e-15):
            common = math.gcd(multiple, 180) if multiple % 30 == 0 else 1
            above = _as_ratio(multiple / common, False)[0]
            return [*above, Formula("var", name="pi")], _as_ratio(180 / common, False)[0]
        divisor = float(f"{1 / value:.12g}")
        if 1 / divisor == value and len(f"{divisor:.12g}") < len(f"{value:.12g}") - 1:
            return [], [constant(divisor)]
    return [constant(value)], []
