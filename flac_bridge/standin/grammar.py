"""The grammar of a command, and of one line of FISH. An expression becomes nested tuples of (kind, *parts)."""

from functools import cache
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput, v_args

from flac_bridge.standin.refusal import Refusal

Node = tuple[Any, ...]

# From the loosest to the tightest. FISH gives each a level of its own, so a*b/c is a*(b/c).
_LEVELS = ("|", "&", "<=", ">=", "#", "<", ">", "==", "+", "-", "%", "*", "//", "/")
_STRING = r"""STRING: /'[^']*'|"[^"]*"/"""

_COMMAND = rf"""
start: (WORD | STRING | INLINE)*
WORD: /[^\s(),='"\[\]]+/
INLINE.2: /\[([^\[\]'"]|'[^']*'|"[^"]*")*\]|@\w+(\([^()]*\))?/
{_STRING}
%ignore /[\s(),=]+/
"""

_FISH = rf"""
?line: "if"i e0 "then"i?                                 -> open_if
    | "else"i "if"i e0 "then"i?                          -> open_else_if
    | "else"i                                            -> open_else
    | "loop"i "foreach"i [LOCAL] NAME e0                 -> open_foreach
    | "loop"i "while"i e0                                -> open_while
    | "loop"i "for"i "(" simple "," e0 "," simple ")"    -> open_for
    | "loop"i [LOCAL] NAME "(" e0 "," e0 ["," e0] ")"    -> open_count
    | "exit"i "loop"i                                    -> leave
    | "continue"i                                        -> skip
    | ("return"i | "exit"i) [e0]                         -> give
    | simple
?simple: (LOCAL | GLOBAL) NAME ["=" e0]                  -> declare
    | atom ASSIGN e0                                     -> assign
    | e0                                                 -> evaluate
header: NAME ["(" [NAME ("," NAME)*] ")"]
{chr(10).join(f'!?e{i}: e{i + 1} | e{i} "{sign}" e{i + 1} -> binary' for i, sign in enumerate(_LEVELS))}
?e{len(_LEVELS)}: signed | atom "^" signed               -> power
?signed: atom | "-" signed -> minus | "+" signed | "~" signed -> negate
?atom: NUMBER -> number | STRING -> string | NAME -> name | "(" e0 ")"
    | NAME "(" [e0 ("," e0)*] ")"                        -> call
    | atom "->" NAME                                     -> member
LOCAL: "local"i
GLOBAL: "global"i
ASSIGN: /[-+*\/]?=(?!=)/
NAME: /[a-z_$][a-z0-9_$]*(\.[a-z_][a-z0-9_]*)*/i
NUMBER: /(\d+\.?\d*|\.\d+)(e[-+]?\d+)?/i
{_STRING}
%ignore /\s+/
"""


def _plain(part: Any) -> Any:
    return part.lower() if isinstance(part, Token) else part


@v_args(inline=True)
class _Tuples(Transformer[Token, Node]):
    def __default__(self, kind: str, parts: list[Any], _: object) -> Any:
        from lark import Tree

        return Tree(kind, parts) if kind.startswith("_") else (str(kind), *map(_plain, parts))

    def number(self, text: str) -> Node:
        if text.isdigit() and (len(text) > 19 or int(text) >= 2**63):
            raise Refusal(f"the integer {text} does not fit in 64 bits.")
        return "constant", int(text) if text.isdigit() else float(text)

    def string(self, text: str) -> Node:
        return "constant", text[1:-1]

    def binary(self, left: Node, sign: str, right: Node) -> Node:
        return "binary", str(sign), left, right

    def power(self, base: Node, exponent: Node) -> Node:
        return "binary", "^", base, exponent

    def call(self, name: str, *arguments: Node | None) -> Node:
        return "call", name.lower(), tuple(filter(None, arguments))

    def name(self, name: str) -> Node:
        truth = {"true": True, "false": False, "null": None}
        return ("constant", truth[name.lower()]) if name.lower() in truth else ("name", name.lower())

    def member(self, owner: Node, name: str) -> Node:
        return "call", f"comp.{name.lower()}", (owner,)


@cache
def _command_parser() -> Lark:
    return Lark(_COMMAND, parser="lalr")


@cache
def _fish_parser() -> Lark:
    return Lark(_FISH, parser="lalr", start=["line", "header"], transformer=_Tuples())


def command_tokens(text: str) -> list[Token]:
    try:
        return list(_command_parser().lex(text))
    except UnexpectedInput as error:
        raise Refusal(f"a quote or bracket at column {error.column} is not closed.") from None


def parse_fish(text: str, start: str = "line") -> Node:
    try:
        node: Any = _fish_parser().parse(text, start)
    except UnexpectedInput as error:
        rest = text[max(error.pos_in_stream or 0, 0) :]
        advice = " FISH leaves -a^b and a^b^c unspecified: use brackets." if rest.startswith("^") else ""
        raise Refusal(f"this is not FISH that the stand-in knows, from {rest[:30]!r}.{advice}") from None
    return node
