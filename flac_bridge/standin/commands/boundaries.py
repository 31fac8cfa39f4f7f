"""Conditions on gridpoints and faces."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from egsc_core.arrays import Array, Indices
from flac_bridge.standin import ranges
from flac_bridge.standin.commands.registry import command
from flac_bridge.standin.commands.zones import STRESSES
from flac_bridge.standin.model import NORMAL
from flac_bridge.standin.refusal import Refusal
from flac_bridge.standin.words import Words

if TYPE_CHECKING:
    from flac_bridge.standin.session import Session


def _components(name: str) -> dict[str, list[int]]:
    return {name: [0, 1, 2]} | {f"{name}-{letter}": [axis] for axis, letter in enumerate("xyz")}


_VELOCITIES = _components("velocity")
_MOTIONS = _VELOCITIES | _components("displacement")


def _values(words: Words, axes: list[int]) -> Array:
    return words.vector() if len(axes) == 3 else np.array([words.number()])


def _chosen(session: Session, words: Words) -> Indices:
    return np.flatnonzero(ranges.selected(words, session.model, ranges.of_gridpoints(session.model)))[:, None]


@command("zone gridpoint fix")
def fix(session: Session, words: Words) -> None:
    axes, gridpoints = _VELOCITIES[words.keyword(_VELOCITIES)], session.model.grid.gridpoints
    values = _values(words, axes) if words.has_number() else None
    index = _chosen(session, words)
    gridpoints.fixed[index, axes] = True
    if values is not None:
        gridpoints.velocity[index, axes] = values


@command("zone gridpoint free")
def free(session: Session, words: Words) -> None:
    axes = _VELOCITIES[words.keyword(_VELOCITIES)]
    session.model.grid.gridpoints.fixed[_chosen(session, words), axes] = False


@command("zone gridpoint initialize")
def initialize(session: Session, words: Words) -> None:
    model, key = session.model, words.keyword((*_MOTIONS, "pore-pressure"))
    gridpoints, zones = model.grid.gridpoints, model.grid.zones
    if key == "pore-pressure":  # the total stress stays as it is
        pressure = words.number()
        if len(_chosen(session, words)) != len(gridpoints):
            raise Refusal("the stand-in takes one pore pressure, for the whole model.")
        zones.stress += (pressure * model.live - zones.pore_pressure)[:, None, None] * NORMAL
        zones.pore_pressure[:] = pressure * model.live
        return
    axes = _MOTIONS[key]
    values = np.broadcast_to(_values(words, axes), (len(gridpoints), len(axes)))
    if len(axes) == 1 and words.optional("gradient"):
        values = values + (gridpoints.position @ words.vector())[:, None]
    index = _chosen(session, words)
    (gridpoints.velocity if key in _VELOCITIES else gridpoints.displacement)[index, axes] = values[
        index[:, 0]
    ]


@command("zone face apply")
def apply(session: Session, words: Words) -> None:
    model, grid = session.model, session.model.grid
    stresses = (*STRESSES, "stress-normal")
    key = words.keyword((*stresses, "velocity-normal", *list(_VELOCITIES)[1:]))
    value, faces = words.number(), ranges.of_faces(model)
    values = value + faces.positions @ (words.vector() if words.optional("gradient") else np.zeros(3))
    chosen = ranges.selected(words, model, faces).reshape(-1, 6) & model.surface
    values = values.reshape(-1, 6)[chosen]
    if key in stresses:
        grid.zones.traction[chosen, stresses.index(key)] = values
        return
    if (values != value).any():
        raise Refusal("the stand-in applies no gradient of velocity.")
    if key == "velocity-normal":
        normals = grid.face_areas[chosen] / np.linalg.norm(grid.face_areas[chosen], axis=1)[:, None]
        if (np.abs(normals).max(axis=1) < 1 - 1e-9).any():
            raise Refusal("the stand-in applies velocity-normal only to faces that are square to an axis.")
        axes, values = np.abs(normals).argmax(axis=1), values * np.sign(normals.sum(axis=1))
    else:
        axes = np.full(len(values), _VELOCITIES[key][0])
    grid.gridpoints.fixed[grid.faces[chosen], axes[:, None]] = True
    grid.gridpoints.velocity[grid.faces[chosen], axes[:, None]] = values[:, None]
