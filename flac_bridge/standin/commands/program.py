"""Calling and leaving files, and the settings of FISH and Python."""

from __future__ import annotations

from typing import TYPE_CHECKING

from flac_bridge.standin.commands.registry import command
from flac_bridge.standin.cycling import EVENTS
from flac_bridge.standin.model import Callback
from flac_bridge.standin.refusal import Refusal
from flac_bridge.standin.words import Words

if TYPE_CHECKING:
    from flac_bridge.standin.session import Session


class Return(BaseException):
    """Leaves the file."""


class Quit(BaseException):
    """Ends the run."""


@command("program call", "call")
def call(session: Session, words: Words) -> None:
    path = session.input_path(words.string(), ".dat", ".f3dat", ".py", ".fis")
    words.optional("suppress")
    words.finish()
    session.call(path)


@command("program return", "return")
def leave(_: Session, words: Words) -> None:
    words.finish()
    raise Return


@command("program quit", "program exit", "quit", "exit")
def close(_: Session, words: Words) -> None:
    words.finish()
    raise Quit


@command("python-reset-state")
def reset_state(session: Session, words: Words) -> None:
    session.python.resets = words.boolean()


@command("fish automatic-create")
def automatic_create(session: Session, words: Words) -> None:
    session.fish.automatic_create = words.boolean()


@command("fish callback")
def callback(session: Session, words: Words) -> None:
    adding, callbacks = words.keyword(("add", "remove")) == "add", session.model.callbacks
    name = (words.string() if words.has_string() else words.keyword(session.fish.functions)).lower()
    if name not in session.fish.functions:
        raise Refusal(f"there is no FISH function {name!r}.")
    point: float | str
    if not words.optional("event"):
        point = words.number()
    elif (point := words.string().lower() if words.has_string() else words.keyword(EVENTS)) not in EVENTS:
        raise Refusal(f"the stand-in has no event {point!r}. Known: {', '.join(EVENTS)}.")
    interval = words.integer(1) if adding and words.optional("interval") else 1
    words.finish()
    if adding:
        callbacks.append(Callback(name, point, interval))
    elif found := [each for each in callbacks if (each.name, each.point) == (name, point)]:
        callbacks.remove(found[0])
