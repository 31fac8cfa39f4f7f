"""The elastic shell lining."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from flac_bridge.standin import ranges
from flac_bridge.standin.commands.grids import group_name
from flac_bridge.standin.commands.registry import command
from flac_bridge.standin.words import Words

if TYPE_CHECKING:
    from flac_bridge.standin.session import Session

_SECTION = {"young": (0, np.inf), "poisson": (-0.99, 0.5), "thickness": (0, np.inf), "density": (0, np.inf)}
_FREEDOMS = [f"{kind}-{axis}" for kind in ("velocity", "rotation") for axis in "xyz"]


@command("structure shell create by-zone-face")
def create(session: Session, words: Words) -> None:
    model, grid, lining = session.model, session.model.grid, session.model.lining
    number, group, internal = int(lining.next_ids(1)[0]), None, False
    while not words.at_range:
        match words.keyword(("id", "group", "internal")):
            case "id":
                number = words.integer(1, 10**9)
            case "group":
                group = group_name(words)
            case _:
                internal = True
    once = model.live[:, None] & (grid.neighbours > np.arange(len(grid.zones))[:, None])
    chosen = ranges.selected(words, model, ranges.of_faces(model)).reshape(-1, 6) & (
        model.surface | (once & internal)
    )
    corners = grid.faces[chosen]
    model.lining = lining = lining.extended(np.full(len(corners), number), corners=corners)
    own = lining.ids == number  # the faces of one set share their nodes
    held = np.zeros((len(grid.gridpoints), 6), dtype=bool)
    np.logical_or.at(held, lining.corners[own], lining.held[own])
    lining.held[own] = held[lining.corners[own]]
    if group:
        lining.groups.assign(*group, np.arange(len(lining)) >= len(lining) - len(corners))


@command("structure shell cmodel assign elastic")
def assign(session: Session, words: Words) -> None:
    ranges.selected(words, session.model, ranges.of_lining(session.model))


@command("structure shell property")
def set_properties(session: Session, words: Words) -> None:
    given: dict[str, float] = {}
    while not (words.at_range and given):
        key = words.keyword(("isotropic", *_SECTION))
        given |= {
            name: words.number(*_SECTION[name]) for name in ([key] if key in _SECTION else list(_SECTION)[:2])
        }
    chosen = ranges.selected(words, session.model, ranges.of_lining(session.model))
    for name, value in given.items():
        session.model.lining.section[chosen, list(_SECTION).index(name)] = value


@command("structure node fix")
def fix(session: Session, words: Words) -> None:
    freedoms: list[int] = []
    while not (words.at_range and freedoms):
        freedoms.append(_FREEDOMS.index(words.keyword(_FREEDOMS)))
    chosen = ranges.selected(words, session.model, ranges.of_lining(session.model, nodes=True))
    for freedom in freedoms:
        session.model.lining.held[chosen.reshape(-1, 4), freedom] = True
