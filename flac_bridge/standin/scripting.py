"""Running Python as FLAC3D does: in `__main__`, with an `itasca` module that exists only meanwhile."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from flac_bridge.standin.itasca_module import modules
from flac_bridge.standin.model import Callback
from flac_bridge.standin.refusal import Refusal

if TYPE_CHECKING:
    from flac_bridge.standin.session import Session

_ONE_AT_A_TIME = threading.RLock()  # a process has one `__main__`


class Python:
    def __init__(self, session: Session) -> None:
        self.session, self.main, self.resets = session, ModuleType("__main__"), True
        self.callbacks: list[Callback] = []
        self.modules = modules(session)

    def reset(self) -> None:
        """As `model new` and `model restore` do. Modules that were imported stay."""
        self.callbacks.clear()
        for name, value in list(vars(self.main).items()):
            if self.resets and not name.startswith("__") and not isinstance(value, ModuleType):
                delattr(self.main, name)

    @contextmanager
    def _embedded(self) -> Iterator[None]:
        ours = {"__main__": self.main, **self.modules}
        before = {name: sys.modules[name] for name in ours if name in sys.modules}
        sys.modules.update(ours)
        try:
            yield
        finally:
            for name in ours:
                del sys.modules[name]
            sys.modules.update(before)

    def run(self, text: str, path: Path) -> None:
        """The user's own script, which they have asked to be run."""
        self.main.__file__ = str(path)
        with _ONE_AT_A_TIME, self._embedded():
            try:
                exec(compile(text, str(path), "exec"), vars(self.main))
            except Exception as error:
                raise _located(error, path) from error

    def call(self, name: str) -> Any:
        if not callable(function := getattr(self.main, name, None)):
            raise Refusal(f"the Python callback {name!r} is not a function in __main__.")
        try:
            return function(self.session.model.cycle)
        except Exception as error:
            raise Refusal(f"the Python callback {name} raised {type(error).__name__}: {error}") from error


def _located(error: Exception, path: Path) -> Refusal:
    line, trace = getattr(error, "lineno", "?"), error.__traceback__
    while trace:
        line = trace.tb_lineno if trace.tb_frame.f_code.co_filename == str(path) else line
        trace = trace.tb_next
    cause = error if isinstance(error, Refusal) else f"{type(error).__name__}: {error}"
    return Refusal(str(cause)).at(f"{path.name}, line {line}")
