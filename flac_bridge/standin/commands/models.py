"""The `model` commands."""

from __future__ import annotations

from typing import TYPE_CHECKING

from egsc_core.materials import stress_update as su
from flac_bridge.standin import saving
from flac_bridge.standin.balance import RATIOS
from flac_bridge.standin.commands.registry import command
from flac_bridge.standin.refusal import Refusal
from flac_bridge.standin.words import Words

if TYPE_CHECKING:
    from flac_bridge.standin.session import Session


@command("model new")
def new(session: Session, words: Words) -> None:
    words.finish()
    session.reset()
    session.python.reset()


@command("model save")
def save(session: Session, words: Words) -> None:
    path = session.output_path(words.string(), ".sav")
    words.finish()
    if path.exists() and not saving.is_ours(path):
        raise Refusal(f"{path.name} was not saved by the stand-in, so it is not overwritten.")
    session.write(path, saving.saved(session))


@command("model restore")
def restore(session: Session, words: Words) -> None:
    path = session.input_path(words.string(), ".sav")
    words.finish()
    saving.restore(session, path)
    session.python.reset()


@command("model title")
def title(_: Session, words: Words) -> None:
    words.string()


@command("model deterministic")
def deterministic(_: Session, words: Words) -> None:
    words.boolean()  # the stand-in always is


@command("model precision")
def precision(session: Session, words: Words) -> None:
    session.model.precision = words.integer(1, 15)


@command("model large-strain")
def large_strain(session: Session, words: Words) -> None:
    if words.boolean():
        raise Refusal("the stand-in works in small strain only.")
    session.model.small_strain = True


@command("model configure dynamic")
def configure_dynamic(session: Session, _: Words) -> None:
    session.model.dynamic = True


@command("model dynamic timestep fix")
def timestep(session: Session, words: Words) -> None:
    if not session.model.dynamic:
        raise Refusal("model configure dynamic must come first.")
    session.model.timestep = words.number(1e-300)


@command("model gravity")
def gravity(session: Session, words: Words) -> None:
    first = words.number()
    session.model.gravity = (
        [first, words.number(), words.number()] if words.has_number() else [0.0, 0.0, -first]
    )


@command("model cycle", "model step")
def cycle(session: Session, words: Words) -> None:
    cycles = words.integer()
    words.finish()
    session.cycler.solve({"cycles": cycles})


@command("model solve")
def solve(session: Session, words: Words) -> None:
    limits: dict[str, float] = {}
    together, halt, elastic = False, "", ""
    while words.next is not None:
        key = words.keyword(
            ("ratio", *RATIOS, "cycles", "cycles-total", "clock", "fish-halt", "and", "or", "elastic")
        )
        if key in ("and", "or"):
            together = key == "and"
        elif key == "elastic":
            elastic = words.optional("only") or "first"
        elif key == "fish-halt":
            halt = words.string() if words.has_string() else words.keyword(session.fish.functions)
        else:
            limits["ratio-average" if key == "ratio" else key] = (
                words.integer() if "cycles" in key else words.number(0)
            )
    limits = limits or ({} if halt else {"ratio-average": 1e-5})
    if elastic:
        yields = session.model.grid.zones.properties[:, su.HAS_MATRIX : su.HAS_JOINT + 1]
        kept, yields[:] = yields.copy(), 0.0
        try:
            session.cycler.solve(limits, together, halt)
        finally:
            yields[:] = kept
    if elastic != "only":
        session.cycler.solve(limits, together, halt)
