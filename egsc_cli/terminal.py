"""Progress and summaries in the terminal."""

import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from numba.core import event
from rich.console import Console
from rich.text import Text

from egsc_core import Result
from egsc_core.formula import to_text


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """A function that shows the current stage on standard error: a spinner, or a line each in a log."""
    console = Console(stderr=True)
    with console.status("Reading") as status:

        def stage(text: str) -> None:
            (status.update if console.is_terminal else console.print)(Text(text))

        class Compiling(event.Listener):
            said = False

            def on_start(self, _: object) -> None:
                if not self.said:
                    console.print("Compiling the numerical kernels. This happens only once.")
                self.said = True

            def on_end(self, _: object) -> None:
                pass

        with event.install_listener("numba:compile", Compiling()):
            yield stage


def summarise(result: Result) -> str:
    record = result.record

    def entry(label: str, text: str) -> str:
        return textwrap.fill(text, 100, initial_indent=f"{label:<16}", subsequent_indent=" " * 16)

    withheld = record.withheld
    lines = [
        entry(record.status.upper(), record.verdict),
        entry("Law", f"{record.target} = {to_text(result.formula, 4)}"),
        entry(
            "Withheld RMSE",
            f"{withheld.law:.3g} with a correction, {withheld.baseline:.3g} with the baseline",
        ),
        entry("Noise", f"{record.noise:.3g}, {record.noise_method}"),
        entry("Constraints", record.proof),
        entry("Ambiguity", record.ambiguity),
    ]
    if result.parameters:
        fitted = ", ".join(f"{name} = {value:.4g}" for name, value in result.parameters.items())
        lines.insert(2, entry("Fitted with it", fitted))
    if locked := record.locked:
        lines.append(entry("Locked RMSE", f"{locked.law:.3g}, against the baseline's {locked.baseline:.3g}"))
    lines += [entry("Doubt", doubt) for doubt in record.doubts]
    lines += [entry("Note", note) for note in record.notes]
    lines.append(entry("Next", record.advice))
    for test in record.next_tests:
        settings = ", ".join(f"{name} = {value:.6g}" for name, value in test.settings.items())
        lines.append(entry("Worth running", f"{settings} (expect {test.low:.4g} to {test.high:.4g})"))
    return "\n".join(lines)
