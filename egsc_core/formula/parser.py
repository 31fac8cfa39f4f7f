"""Text to formula, through Python's `ast` and a list of allowed nodes. Nothing is ever evaluated."""

import ast
import keyword
import math
import re
import unicodedata
import warnings
from collections.abc import Callable, Mapping
from functools import partial, reduce

from egsc_core.errors import InputError, suggest
from egsc_core.formula.tree import FUNCTIONS, Formula, call, constant

MAX_CHARACTERS = 5_000
MAX_DEPTH = 100

_UNARY: dict[str, Callable[[Formula], Formula]] = {
    **{name: partial(call, name) for name in FUNCTIONS if name not in ("min", "max", "step", "impulse")},
    **{f"arc{name}": partial(call, f"a{name}") for name in ("sin", "cos", "tan")},
    "sqrt": lambda u: u**0.5,
    "radians": lambda u: u * (math.pi / 180),
    "degrees": lambda u: u * (180 / math.pi),
}
_BINARY: dict[type[ast.operator], Callable[[Formula, Formula], Formula]] = {
    ast.Add: Formula.__add__,
    ast.Sub: Formula.__sub__,
    ast.Mult: Formula.__mul__,
    ast.Div: Formula.__truediv__,
    ast.Pow: Formula.__pow__,
}
RESERVED = frozenset({*_UNARY, "min", "max", "pi"})

# Python reserves some of the field's words (lambda, yield), so they are disguised while it parses.
_DISGUISE = "_keyword_"
_KEYWORD = re.compile(rf"\b({'|'.join(keyword.kwlist)})\b")
_TYPOGRAPHY = str.maketrans({"^": "**", "−": "-", "×": "*", "·": "*", "²": "**2", "³": "**3"})


def parse(text: str, names: Mapping[str, Formula], place: str = "formula") -> Formula:
    """Parse arithmetic in which each name stands for the formula that `names` gives it.

    >>> from egsc_core.formula.tree import variable
    >>> str(parse("2*x^2 - x/4", {"x": variable("x")}))
    '2*x**2 - x/4'
    """
    reader = _Reader(text, names, place)
    return reader.finite(reader.formula(reader.root))


def parse_inequalities(text: str, names: Mapping[str, Formula], place: str) -> list[Formula]:
    """Parse ``a >= b`` or ``a <= b <= c`` into formulas that must not be negative."""
    reader = _Reader(text, names, place)
    root = reader.root
    if not isinstance(root, ast.Compare) or not all(
        isinstance(op, ast.Gt | ast.GtE | ast.Lt | ast.LtE) for op in root.ops
    ):
        raise reader.error("expected an inequality such as 'a >= b'")
    sides = [reader.finite(reader.formula(side)) for side in (root.left, *root.comparators)]
    return [
        left - right if isinstance(op, ast.Gt | ast.GtE) else right - left
        for left, op, right in zip(sides, root.ops, sides[1:], strict=False)
    ]


class _Reader:
    def __init__(self, text: str, names: Mapping[str, Formula], place: str) -> None:
        self.text, self.place = text, place
        self.names = {unicodedata.normalize("NFKC", name): formula for name, formula in names.items()}
        if len(text) > MAX_CHARACTERS:
            raise self.error(f"a formula may have at most {MAX_CHARACTERS} characters")
        if "#" in text:
            raise self.error("'#' is not allowed in a formula")
        source = _KEYWORD.sub(rf"{_DISGUISE}\1", " ".join(text.translate(_TYPOGRAPHY).split()))
        try:
            with warnings.catch_warnings(action="ignore"):
                self.root = ast.parse(source, mode="eval").body
        except (SyntaxError, ValueError):
            raise self.error("this is not arithmetic (check the brackets, and write 2*x, not 2x)") from None
        except (RecursionError, MemoryError):
            raise self.error(f"a formula may be nested at most {MAX_DEPTH} deep") from None

    def error(self, cause: str, advice: str = "") -> InputError:
        shown = self.text if len(self.text) <= 200 else self.text[:200] + "..."
        return InputError(f"{self.place}: in {shown!r}, {cause}. {advice}".strip())

    def finite(self, formula: Formula) -> Formula:
        if not all(math.isfinite(node.value) for node in formula.walk()):
            raise self.error("a constant part is not finite")
        return formula

    def formula(self, node: ast.expr, depth: int = 1) -> Formula:
        if depth > MAX_DEPTH:
            raise self.error(f"a formula may be nested at most {MAX_DEPTH} deep")
        inner = partial(self.formula, depth=depth + 1)
        match node:
            case ast.Constant(value=int() | float() as value):
                return constant(value if abs(value) < 1e308 else math.inf)
            case ast.Name(id=name):
                return self.name(name.removeprefix(_DISGUISE))
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return -inner(operand)
            case ast.UnaryOp(op=ast.UAdd(), operand=operand):
                return inner(operand)
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _BINARY:
                return _BINARY[type(op)](inner(left), inner(right))
            case ast.Call(func=ast.Name(id=name), args=args, keywords=[]):
                return self.function(name.removeprefix(_DISGUISE), lambda: [inner(arg) for arg in args])
        raise self.error("only numbers, names, + - * / ** ^ and the listed functions are allowed, not code")

    def name(self, name: str) -> Formula:
        if name in self.names:
            return self.names[name]
        if name == "pi":
            return constant(math.pi)
        raise self.error(f"the name {name!r} is not declared", suggest(name, self.names))

    def function(self, name: str, read_arguments: Callable[[], list[Formula]]) -> Formula:
        if name not in RESERVED or name == "pi":
            advice = "The natural logarithm is log." if name == "ln" else suggest(name, sorted(RESERVED))
            raise self.error(f"{name!r} is not a known function", advice)
        args = read_arguments()
        if name in _UNARY:
            if len(args) != 1:
                raise self.error(f"{name} takes one argument, not {len(args)}")
            return _UNARY[name](args[0])
        if not 2 <= len(args) <= 20:
            raise self.error(f"{name} takes 2 to 20 arguments, not {len(args)}")
        return reduce(partial(call, name), args)
