"""The zones' models, properties and stresses."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from egsc_core.arrays import Indices
from egsc_core.materials.loadings import COMPONENTS
from flac_bridge.standin import ranges
from flac_bridge.standin.commands.registry import command
from flac_bridge.standin.model import NORMAL
from flac_bridge.standin.properties import MODELS, READABLE, assign_model
from flac_bridge.standin.refusal import Refusal
from flac_bridge.standin.relaxation import Relaxation
from flac_bridge.standin.words import Words

if TYPE_CHECKING:
    from flac_bridge.standin.session import Session

_PROPERTIES = sorted({keyword for keywords in READABLE.values() for keyword in keywords})
STRESSES = tuple(f"stress-{component}" for component in COMPONENTS)


def _chosen(session: Session, words: Words, live: bool = True) -> Indices:
    model = session.model
    return np.flatnonzero(ranges.selected(words, model, ranges.of_zones(model)) & (model.live | (not live)))


@command("zone cmodel assign")
def assign(session: Session, words: Words) -> None:
    name = words.string() if words.has_string() else words.keyword(MODELS)
    assign_model(session.model.grid.zones, _chosen(session, words, live=False), name)


@command("zone null")
def make_null(session: Session, words: Words) -> None:
    assign_model(session.model.grid.zones, _chosen(session, words), "null")


@command("zone property")
def set_properties(session: Session, words: Words) -> None:
    readers = {"normal": words.vector, "flag-brittle": words.boolean}
    given: list[tuple[str, Any]] = []
    while not (words.at_range and given):
        keyword = words.keyword(_PROPERTIES)
        given.append(
            (keyword, readers.get(keyword, words.name if keyword.startswith("table-") else words.number)())
        )
    index = _chosen(session, words)
    if not len(index) and not session.model.live.any():
        raise Refusal("no zone has a model to take these properties.")
    for keyword, value in given:
        session.model.set_property(index, keyword, value)


@command("zone initialize")
def initialize(session: Session, words: Words) -> None:
    model, zones = session.model, session.model.grid.zones
    key = words.keyword(("stress", *STRESSES, "state", "density"))
    if key == "stress":  # the components that are left out become zero
        stress = np.zeros(6)
        while not words.at_range:
            component = COMPONENTS.index(words.keyword(COMPONENTS))
            stress[component] = words.number()
        model.set_stress(_chosen(session, words), stress)
    elif key == "state":
        words.integer(0, 0)
        zones.state[_chosen(session, words)] = 0
    else:
        value = words.number() + model.grid.centroids @ (
            words.vector() if words.optional("gradient") else np.zeros(3)
        )
        index = _chosen(session, words, live=key != "density")
        if key == "density":
            zones.density[index] = value[index]
        else:
            component = STRESSES.index(key)
            zones.stress[index, :, component] = (value + NORMAL[component] * zones.pore_pressure)[index, None]


@command("zone initialize-stresses")
def initialize_stresses(session: Session, words: Words) -> None:
    """σzz = overburden − ρ g (depth below the top), and the horizontal effective stresses in proportion."""
    model, ratios, overburden = session.model, [1.0, 1.0], 0.0
    while not words.at_range:
        if words.keyword(("ratio", "overburden")) == "overburden":
            overburden = words.number()
        else:
            ratios = [first := words.number(0), words.number(0) if words.has_number() else first]
    index, grid = _chosen(session, words), model.grid
    densities = np.unique(grid.zones.density[model.live])
    corners = grid.gridpoints.position[
        grid.faces[model.surface & (grid.face_areas[..., 2] > grid.tolerance**2)], 2
    ]
    if (
        len(densities) != 1
        or any(model.gravity[:2])
        or model.gravity[2] >= 0
        or np.ptp(corners) > grid.tolerance
    ):
        raise Refusal("here the stand-in needs gravity down z, one density, a level top and no opening.")
    vertical = overburden + densities[0] * model.gravity[2] * (corners.max() - grid.centroids[index, 2])
    grid.zones.stress[index] = np.outer(vertical + grid.zones.pore_pressure[index], [*ratios, 1, 0, 0, 0])[
        :, None
    ]


@command("zone mechanical damping local")
def damping(session: Session, words: Words) -> None:
    session.model.damping = words.number(0, 0.99) if words.has_number() else 0.8


@command("zone relax")
def relax(session: Session, words: Words) -> None:
    model, action = session.model, words.keyword(("excavate", "modify", "delete"))
    number = 1 + int(model.grid.zones.relaxation.max(initial=0))
    number += max((each.number for each in model.relaxations), default=0)
    condition = Relaxation(f"relax {number}", number)
    if action != "excavate":
        name = words.string()
        if not (found := [each for each in model.relaxations if each.name.lower() == name.lower()]):
            raise Refusal(f"there is no relaxation {name!r}.")
        condition = found[0]
    changes: dict[str, Any] = {}
    while action != "delete" and not words.at_range:
        match words.keyword(("name", "minimum", "step", "servo-increment", "servo-bound")):
            case "name":
                changes["name"] = words.string()
            case "step":
                changes["step"] = words.integer(1)
            case key:
                changes[key.removeprefix("servo-")] = words.number(0 if key == "minimum" else 1e-9, 1)
    if action == "excavate":
        condition.begin(model.grid.zones, _chosen(session, words))
        model.relaxations.append(condition)
    words.finish()
    vars(condition).update(changes)
    if action == "delete":
        model.relaxations.remove(condition)
