"""Creating, grouping and deleting zones."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from flac_bridge.standin import ranges
from flac_bridge.standin.commands.registry import command
from flac_bridge.standin.grid import CORNERS, MAX_ZONES
from flac_bridge.standin.grid_file import with_file
from flac_bridge.standin.refusal import Refusal
from flac_bridge.standin.words import Words

if TYPE_CHECKING:
    from flac_bridge.standin.session import Session

_SKIN = (("West", "East"), ("South", "North"), ("Bottom", "Top"))


def group_name(words: Words) -> tuple[str, str | None]:
    return words.string(), words.string() if words.optional("slot") else None


@command("zone create brick")
def create_brick(session: Session, words: Words) -> None:
    size, ratio, given, group = [10, 10, 10], np.ones(3), {0: np.zeros(3)}, None
    while words.next is not None:
        match words.keyword(("size", "point", "ratio", "group")):
            case "size":
                size = [words.integer(1, MAX_ZONES) for _ in range(3)]
            case "ratio":
                ratio = np.array([words.number(1e-3, 1e3) for _ in range(3)])
            case "point":
                place = words.integer(0, 7)
                given[place] = words.vector()
            case _:
                group = group_name(words)
    if np.prod(size) > MAX_ZONES:
        raise Refusal(f"the stand-in takes at most {MAX_ZONES} zones.")
    edges = np.array(
        [given.get(axis + 1, given[0] + size[axis] * np.eye(3)[axis]) - given[0] for axis in range(3)]
    )
    corners = np.array([given.get(place, given[0] + corner @ edges) for place, corner in enumerate(CORNERS)])
    with np.errstate(all="ignore"):
        steps = [
            np.cumsum([0.0, *growth ** np.arange(count)]) for growth, count in zip(ratio, size, strict=True)
        ]
        unit = (
            np.array(np.meshgrid(*(each / each[-1] for each in steps), indexing="ij"))
            .reshape(3, -1, order="F")
            .T
        )
    positions = np.where(CORNERS, unit[:, None], 1 - unit[:, None]).prod(axis=2) @ corners
    cells = np.indices(size).reshape(3, -1, order="F").T
    strides = np.cumprod([1, size[0] + 1, size[1] + 1])
    before = len(session.model.grid.zones)
    session.model.grid = grid = session.model.grid.with_zones(positions, (cells[:, None] + CORNERS) @ strides)
    if group:
        grid.zones.groups.assign(*group, np.arange(len(grid.zones)) >= before)


@command("zone import")
def import_grid(session: Session, words: Words) -> None:
    path, given_ids = session.input_path(words.string(), ".f3grid"), bool(words.optional("use-given-ids"))
    words.finish()
    session.inputs.add(path.resolve())
    session.model.grid = with_file(session.model.grid, path, given_ids)


@command("zone validate")
def validate(session: Session, _: Words) -> None:
    session.model.grid.validated()


@command("zone delete")
def delete(session: Session, words: Words) -> None:
    model = session.model
    chosen = ranges.selected(words, model, ranges.of_zones(model))
    if len(model.lining):
        raise Refusal("the stand-in cannot delete zones once there is a lining. Make them null.")
    model.grid = model.grid.without(chosen)


@command("zone group")
def group_zones(session: Session, words: Words) -> None:
    model, group = session.model, group_name(words)
    model.grid.zones.groups.assign(*group, ranges.selected(words, model, ranges.of_zones(model)))


@command("zone gridpoint group")
def group_gridpoints(session: Session, words: Words) -> None:
    model, group = session.model, group_name(words)
    model.grid.gridpoints.groups.assign(*group, ranges.selected(words, model, ranges.of_gridpoints(model)))


@command("zone face group")
def group_faces(session: Session, words: Words) -> None:
    model, group, internal = session.model, group_name(words), words.optional("internal")
    chosen = ranges.selected(words, model, ranges.of_faces(model)).reshape(-1, 6)
    outside = model.surface | (model.grid.neighbours < 0)
    model.grid.zones.face_groups.assign(*group, chosen if internal else chosen & outside)


@command("zone face skin")
def skin(session: Session, words: Words) -> None:
    """Names each outer face by the axis that is nearest to its normal."""
    grid, slot = session.model.grid, words.string() if words.optional("slot-skin") else "skin"
    words.finish()
    nearest = np.abs(grid.face_areas).argmax(axis=2)
    for axis, names in enumerate(_SKIN):
        for positive, name in enumerate(names):
            facing = (nearest == axis) & ((grid.face_areas[..., axis] > 0) == positive)
            grid.zones.face_groups.assign(name, slot, facing & (grid.neighbours < 0))
