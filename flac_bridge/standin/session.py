"""One running stand-in: its model, its FISH, its Python, and the files that it is reading."""

import re
from collections.abc import Callable, Iterator
from os import PathLike
from pathlib import Path

from egsc_core.errors import InputError
from egsc_core.files import read_text, write_bytes
from flac_bridge.standin.commands import dispatch
from flac_bridge.standin.commands.program import Quit, Return
from flac_bridge.standin.cycling import Cycler
from flac_bridge.standin.fish.machine import Machine
from flac_bridge.standin.lines import Line, logical_lines
from flac_bridge.standin.model import Model
from flac_bridge.standin.refusal import Refusal, placed
from flac_bridge.standin.scripting import Python
from flac_bridge.standin.words import Words

MAX_NESTED_CALLS = 30
_DEFINE = re.compile(r"fish\s+def(?:i|in|ine)?\s+(.*)", re.IGNORECASE)
_PYTHON = re.compile(r"python\s+(.*)", re.IGNORECASE)


class Session:
    """`say` gets what a script prints through FISH, and `progress` a line now and then in a long solve.

    >>> session = Session()
    >>> session.command("[global a = 7 // 2]")
    >>> session.fish.globals["a"]
    3
    """

    def __init__(
        self,
        folder: str | PathLike[str] = ".",
        say: Callable[[str], None] = print,
        progress: Callable[[str], None] = lambda text: None,
    ) -> None:
        self.folder, self.say, self.progress = Path(folder).absolute(), say, progress
        self.calling: list[Path] = []
        self.inputs: set[Path] = set()
        self.python = Python(self)
        self.reset()

    def reset(self) -> None:
        self.model, self.fish, self.cycler = Model(), Machine(self), Cycler(self)

    def run(self, script: str | PathLike[str]) -> None:
        """A `.dat` or `.py` file, to its end or to `program quit`."""
        try:
            self.call(Path(script).absolute())
        except Quit:
            return

    def command(self, text: str) -> None:
        self._run_text(text, "the command")

    def call(self, path: Path) -> None:
        if len(self.calling) >= MAX_NESTED_CALLS:
            raise Refusal(f"files may call one another at most {MAX_NESTED_CALLS} deep.")
        text = read_text(path)
        self.inputs.add(path.resolve())
        self.calling.append(path)
        try:
            if path.suffix.lower() == ".py":
                self.python.run(text, path)
            else:
                self._run_text(text, path.name)
        finally:
            self.calling.pop()

    def _run_text(self, text: str, source: str) -> None:
        try:
            self.run_lines(logical_lines(text, source))
        except Return:
            return

    def run_lines(self, lines: Iterator[Line]) -> None:
        for line in lines:
            with placed(line.place):
                if self.cycler.running:
                    raise Refusal("the stand-in runs no command while it is cycling.")
                if definition := _DEFINE.fullmatch(line.text):
                    self.fish.define(line._replace(text=definition[1]), lines)
                elif statement := _PYTHON.fullmatch(line.text):
                    self.python.run(statement[1], Path(f"{line.source}, line {line.number}"))
                else:
                    self._run_command(line.text)

    def _run_command(self, text: str) -> None:
        words = Words(text, self.fish.inline)
        if not (text.startswith("@") or (text.startswith("[") and text.endswith("]"))):
            self.cycler.last = None
            try:
                dispatch(self, words)
            except InputError as error:
                raise error if isinstance(error, Refusal) else Refusal(str(error)) from None

    def input_path(self, name: str, *suffixes: str) -> Path:
        """Beside the calling file, or else in the working folder. With no suffix, the first of these that exists."""
        for folder in (*(path.parent for path in self.calling[-1:]), self.folder):
            for suffix in [""] if Path(name).suffix else [*suffixes, ""]:
                if (path := folder / (name + suffix)).is_file():
                    return path
        raise Refusal(f"there is no file {name!r}.")

    def output_path(self, name: str, suffix: str = "") -> Path:
        path = self.folder / (name if Path(name).suffix else name + suffix)
        if path.resolve() in self.inputs:
            raise Refusal(f"{name!r} is a script that this run has read, so it is not overwritten.")
        return path

    def write(self, path: Path, content: bytes) -> None:
        try:
            write_bytes(path, content)
        except InputError as error:
            raise Refusal(str(error)) from None
