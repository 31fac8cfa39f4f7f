"""Lines of FISH gathered into a function's nested statements."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from flac_bridge.standin.grammar import Node, parse_fish
from flac_bridge.standin.lines import Line
from flac_bridge.standin.refusal import Refusal, placed

_CLOSES = re.compile(r"end(_?if|_?loop|_?command)?", re.IGNORECASE)


@dataclass
class Statement:
    line: Line
    node: Node
    body: list["Statement"] = field(default_factory=list)
    otherwise: list["Statement"] = field(default_factory=list)
    commands: list[Line] = field(default_factory=list)

    def walk(self) -> Iterator["Statement"]:
        yield self
        for inner in (*self.body, *self.otherwise):
            yield from inner.walk()


def _closing(line: Line) -> str:
    return line.text.lower().replace("_", "") if _CLOSES.fullmatch(line.text) else ""


def read_block(lines: Iterator[Line], closing: str, opener: Statement | None = None) -> list[Statement]:
    """Up to the line that closes it. An `else` goes to `opener`, the `if` whose body this is."""
    block: list[Statement] = []
    for line in lines:
        with placed(line.place):
            if found := _closing(line):
                if found != closing:
                    raise Refusal(f"{closing} was expected here.")
                return block
            statement = Statement(
                line, ("command",) if line.text.lower() == "command" else parse_fish(line.text)
            )
            match statement.node:
                case ("open_else" | "open_else_if", *_) if opener is None:
                    raise Refusal("this else belongs to no if.")
                case ("open_else",) if opener:
                    opener.otherwise = read_block(lines, "endif")
                    return block
                case ("open_else_if", condition) if opener:
                    opener.otherwise = [inner := Statement(line, ("open_if", condition))]
                    inner.body = read_block(lines, "endif", inner)
                    return block
                case ("open_if", _):
                    statement.body = read_block(lines, "endif", statement)
                case ("open_foreach" | "open_while" | "open_for" | "open_count", *_):
                    statement.body = read_block(lines, "endloop")
                case ("command",):
                    statement.commands = _commands(lines)
            block.append(statement)
    raise Refusal(f"the text ends before its {closing}. Send a whole definition in one piece.")


def _commands(lines: Iterator[Line]) -> list[Line]:
    commands: list[Line] = []
    for line in lines:
        if _closing(line) == "endcommand":
            return commands
        commands.append(line)
    raise Refusal("the text ends before its endcommand.")
