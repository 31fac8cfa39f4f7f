"""The command line's application. Each command imports what it needs when it runs, so that --help is quick."""

import atexit
import gc
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import typer

app = typer.Typer(
    help="Find an explicit correction to a model that is nearly right, and say whether the tests support it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8")
    # The libraries' many objects live to the end, and sweeping them again and again takes a third of a short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    app(prog_name="egsc")


@contextmanager
def reporting_bad_input() -> Iterator[None]:
    from egsc_core.errors import InputError

    try:
        yield
    except (InputError, OSError) as error:
        print(f"egsc: {error}", file=sys.stderr)
        raise typer.Exit(2) from None
