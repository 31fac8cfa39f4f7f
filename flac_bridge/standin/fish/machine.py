"""FISH's symbols, and the running of its functions."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from egsc_core.errors import suggest
from flac_bridge.standin.fish.blocks import Statement, read_block
from flac_bridge.standin.fish.compiler import RESULT, Compiler, Frame
from flac_bridge.standin.fish.intrinsics import INTRINSICS
from flac_bridge.standin.grammar import parse_fish
from flac_bridge.standin.lines import Line
from flac_bridge.standin.refusal import Refusal

if TYPE_CHECKING:
    from flac_bridge.standin.session import Session

_RESERVED = frozenset(
    {"list", "comp", "array", "define", "end", "if", "then", "else", "endif", "loop", "endloop", "command"}
    | {"endcommand", "section", "caseof", "case", "local", "global", "return", "exit", "continue", "lock"}
    | {"map", "matrix", "tensor", "type", "index", "boolean"}
)


@dataclass
class Function:
    parameters: list[str]
    body: list[Statement]
    lines: list[Line]  # the header and the rest, as a save file keeps them
    locals: set[str] = field(default_factory=set)
    run: Callable[[Frame], Any] = lambda frame: None


class Machine:
    def __init__(self, session: Session) -> None:
        self.session = session
        # A deck that declares this global finds 1 here, and 0 in FLAC3D. So it can name its solver.
        self.globals: dict[str, Any] = {"egsc_standin": 1}
        self.functions: dict[str, Function] = {}
        self.automatic_create = True
        self.definitions = 0
        self.scope: tuple[set[str], Frame] = set(), Frame({})  # of the function whose commands are running
        self.file: Any = None  # the one that file.open opened

    def check_name(self, name: str) -> None:
        if name in INTRINSICS or name in _RESERVED:
            raise Refusal(f"{name!r} is one of FISH's own names.")
        if "." in name:
            raise Refusal(f"the stand-in does not know {name!r}. {suggest(name, INTRINSICS)}")

    def define(self, header: Line, lines: Iterator[Line]) -> None:
        """`header` holds the name and the parameters. Takes from `lines` up to the function's end."""
        _, name, *parameters = filter(None, parse_fish(header.text, "header"))
        for each in (name, *parameters):
            self.check_name(each)
        if len({name, *parameters}) <= len(parameters):
            raise Refusal("a name is used twice. FISH ignores the case of letters.")
        taken = [header]

        def recorded() -> Iterator[Line]:
            for line in lines:
                taken.append(line)
                yield line

        function = Function(parameters, read_block(recorded(), "end"), taken)
        self.globals.setdefault(name, 0)
        compiler = Compiler(self, name, set(parameters))
        function.run, function.locals = compiler.block(function.body), compiler.locals
        self.functions[name] = function
        self.definitions += 1

    def invoke(self, name: str, arguments: Sequence[Any], count: int = 0) -> Any:
        """With a `count`, on that many lanes."""
        function = self.functions[name]
        if len(arguments) != len(function.parameters):
            raise Refusal(f"{name} takes {len(function.parameters)} argument(s), not {len(arguments)}.")
        frame = Frame(dict(zip(function.parameters, arguments, strict=True)), count)
        frame.variables[RESULT] = self.globals[name]
        function.run(frame)
        if not count:
            self.globals[name] = frame.variables[RESULT]
        return frame.variables[RESULT]

    def call(self, name: str, *arguments: Any) -> Any:
        if name.lower() not in self.functions:
            raise Refusal(f"there is no FISH function {name!r}. {suggest(name, self.functions)}")
        with np.errstate(all="raise", under="ignore"):
            return self.invoke(name.lower(), arguments)

    def run_commands(self, lines: list[Line], names: set[str], frame: Frame) -> None:
        """Their inline FISH sees the function's local variables."""
        outer, self.scope = self.scope, (names, frame)
        try:
            with np.errstate(all="warn", under="ignore"):
                self.session.run_lines(iter(lines))
        finally:
            self.scope = outer

    def inline(self, text: str) -> Any:
        """The value of what stands between square brackets."""
        run = Compiler(self, "", set(self.scope[0])).simple(parse_fish(text))
        with np.errstate(all="raise", under="ignore"):
            return run(self.scope[1])
