"""The `range` that ends a command: which zones, gridpoints, faces or shells it applies to."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from egsc_core.arrays import Array, Indices, Mask
from flac_bridge.standin.model import STATE_NAMES, Model
from flac_bridge.standin.properties import MODELS
from flac_bridge.standin.refusal import Refusal
from flac_bridge.standin.words import Words

_POSITIONS = ("position-x", "position-y", "position-z")


@dataclass
class Candidates:
    positions: Array
    ids: Indices | None
    in_group: Callable[[str, str | None], Mask]
    beside: Callable[[Mask], Mask] | None = None  # those that belong to some zones


def of_zones(model: Model) -> Candidates:
    zones = model.grid.zones
    return Candidates(
        model.grid.centroids,
        zones.ids,
        lambda name, slot: zones.groups.holds(name, slot, len(zones)),
        lambda mask: mask,
    )


def of_faces(model: Model) -> Candidates:
    """Zones × 6 sides, in a row. A face is in its own groups, and in those of the zones on both its sides."""
    grid, zones = model.grid, model.grid.zones

    def beside(mask: Mask) -> Mask:
        return (mask[:, None] | np.append(mask, False)[grid.neighbours]).ravel()

    def in_group(name: str, slot: str | None) -> Mask:
        own = zones.face_groups.holds(name, slot, (len(zones), 6)).ravel()
        return own | beside(zones.groups.holds(name, slot, len(zones)))

    return Candidates(
        grid.gridpoints.position[grid.faces].mean(axis=2).reshape(-1, 3), None, in_group, beside
    )


def of_gridpoints(model: Model) -> Candidates:
    """A gridpoint is in its own groups, and in those of its faces and zones."""
    grid, zones, gridpoints = model.grid, model.grid.zones, model.grid.gridpoints

    def among(nodes: Indices) -> Mask:
        return np.bincount(nodes.ravel(), minlength=len(gridpoints)) > 0

    def in_group(name: str, slot: str | None) -> Mask:
        return (
            gridpoints.groups.holds(name, slot, len(gridpoints))
            | among(zones.corners[zones.groups.holds(name, slot, len(zones))])
            | among(grid.faces[zones.face_groups.holds(name, slot, (len(zones), 6))])
        )

    return Candidates(gridpoints.position, gridpoints.ids, in_group, lambda mask: among(zones.corners[mask]))


def of_lining(model: Model, nodes: bool = False) -> Candidates:
    """Its faces or, in a row, the four `nodes` of each."""
    lining = model.lining
    corners = model.grid.gridpoints.position[lining.corners]
    return Candidates(
        corners.reshape(-1, 3) if nodes else corners.mean(axis=1),
        None if nodes else lining.ids,
        lambda name, slot: np.repeat(lining.groups.holds(name, slot, len(lining)), 4 if nodes else 1),
    )


def selected(words: Words, model: Model, candidates: Candidates) -> Mask:
    """Reads the rest of the command. With no range, all are selected."""
    parts, union = [], False
    if words.optional("range"):
        while words.next is not None:
            if words.optional("union"):
                union = True
            else:
                part = _element(words, model, candidates)
                parts.append(~part if words.optional("not") else part)
    words.finish()
    if not parts:
        return np.ones(len(candidates.positions), dtype=bool)
    return (np.logical_or if union else np.logical_and).reduce(parts)


def _element(words: Words, model: Model, candidates: Candidates) -> Mask:
    kinds = ["group", *_POSITIONS, "sphere", "cylinder", "plane"]
    kinds += ["id"] * (candidates.ids is not None) + ["cmodel", "state"] * (candidates.beside is not None)
    kind, tolerance = words.keyword(kinds), model.grid.tolerance
    if kind == "group":
        names = [words.string()]
        while words.optional("or"):
            names.append(words.string())
        slot = words.string() if words.optional("slot") else None
        return np.logical_or.reduce([candidates.in_group(name, slot) for name in names])
    if kind in _POSITIONS:
        ends = [words.number(), *([words.number()] if words.has_number() else [])]
        tolerance = words.number(0) if words.optional("tolerance") else tolerance
        values = candidates.positions[:, _POSITIONS.index(kind)]
        return (values >= min(ends) - tolerance) & (values <= max(ends) + tolerance)
    if kind == "id" and candidates.ids is not None:
        low = words.integer()
        return (candidates.ids >= low) & (candidates.ids <= (words.integer() if words.has_number() else low))
    if kind in ("cmodel", "state") and candidates.beside:
        name, known = words.string().lower(), MODELS if kind == "cmodel" else tuple(STATE_NAMES)
        if name not in known:
            raise Refusal(f"the stand-in has no {kind} {name!r}. Known: {', '.join(known)}.")
        if kind == "cmodel":
            return candidates.beside(model.grid.zones.model == MODELS.index(name))
        return candidates.beside(model.state(slice(None), average=True) & STATE_NAMES[name] > 0)
    return _region(kind, words, candidates.positions, tolerance)


def _region(kind: str, words: Words, positions: Array, tolerance: float) -> Mask:
    needed = {
        "sphere": ["center", "radius"],
        "cylinder": ["end-1", "end-2", "radius"],
        "plane": ["origin", "normal"],
    }
    given: dict[str, Array] = {}
    while missing := [key for key in needed[kind] if key not in given]:
        key = words.keyword(missing)
        given[key] = np.array(words.number(0)) if key == "radius" else words.vector()
    offsets = positions - given[needed[kind][0]]
    if kind == "plane":
        return offsets @ given["normal"] * (1 if words.keyword(("above", "below")) == "above" else -1) >= 0
    along = np.zeros(len(positions))
    if kind == "cylinder":
        if not (axis := given["end-2"] - given["end-1"]).any():
            raise Refusal("a cylinder's two ends must differ.")
        along = offsets @ axis / (axis @ axis)
        offsets = offsets - np.outer(along, axis)
    return (np.linalg.norm(offsets, axis=1) <= given["radius"] + tolerance) & (
        np.abs(along - 0.5) <= 0.5 + 1e-9
    )
