"""The zones' models, and their properties by FLAC3D's keywords."""

from typing import Any

import numpy as np

from egsc_core.errors import suggest
from egsc_core.materials import material
from egsc_core.materials import stress_update as su
from egsc_core.materials.material import SLOTS, STRENGTHS, pole
from flac_bridge.standin.columns import Zones
from flac_bridge.standin.fish.values import describe, kind_of, number
from flac_bridge.standin.refusal import Refusal
from flac_bridge.standin.tables import Tables

WRITABLE = {"null": ("density",)} | {
    model: tuple(keyword for keyword in keywords if keyword != "joint-strength")
    for model, keywords in material.KEYWORDS.items()
}
WRITABLE |= {model: (*WRITABLE[model], "length-calibration") for model in material.SOFTENING_MODELS}
MODELS = tuple(WRITABLE)
NULL, ELASTIC = 0, MODELS.index("elastic")
READABLE = {model: (*WRITABLE[model], *material.COUNTERS.get(model, ())) for model in MODELS}
_COUNTERS = {name: place for names in material.COUNTERS.values() for place, name in enumerate(names)}
_PLAIN = {name: SLOTS[name] for name in STRENGTHS} | {"bulk": su.BULK, "shear": su.SHEAR}
_AXES, _DIPS = ("normal-x", "normal-y", "normal-z"), ("dip", "dip-direction")
_OWNERS = {
    keyword: np.array([keyword in READABLE[model] for model in MODELS])
    for keywords in READABLE.values()
    for keyword in keywords
}


def has_property(zones: Zones, index: Any, keyword: str) -> Any:
    return _OWNERS.get(keyword, np.zeros(len(MODELS), dtype=bool))[zones.model[index]]


def _require(zones: Zones, index: Any, keyword: str) -> None:
    if not (has := has_property(zones, index, keyword)).all():
        lacking = np.ravel(index)[has.argmin()]
        model = MODELS[zones.model[lacking]]
        raise Refusal(
            f"zone {zones.ids[lacking]} has the model {model!r}, which has no property {keyword!r}. "
            + suggest(keyword, READABLE[model])
        )


def assign_model(zones: Zones, index: Any, name: str) -> None:
    """This resets the properties. A null zone loses its stress too."""
    if name.lower() not in MODELS:
        raise Refusal(f"the stand-in has no model {name!r}. {suggest(name, MODELS)}")
    zones.model[index] = model = MODELS.index(name.lower())
    for column in (
        zones.properties,
        zones.normal,
        zones.dip,
        zones.tables,
        zones.kappa,
        zones.state,
        zones.length,
    ):
        column[index] = 0
    zones.properties[index, su.HAS_MATRIX] = model not in (NULL, ELASTIC)
    zones.properties[index, su.HAS_JOINT] = "ubiquitous" in MODELS[model]
    zones.normal[index, 2] = zones.properties[index, su.NORMAL_Z] = 1.0
    zones.stale[index], zones.relaxation[index] = True, 0
    if model == NULL:
        zones.stress[index] = zones.pore_pressure[index] = 0.0


def _young_and_poisson(zones: Zones, index: Any) -> tuple[Any, Any]:
    bulk, shear = zones.properties[index, su.BULK], zones.properties[index, su.SHEAR]
    total = np.maximum(3 * bulk + shear, 1e-300)
    return 9 * bulk * shear / total, (3 * bulk - 2 * shear) / (2 * total)


def get_property(zones: Zones, tables: Tables, index: Any, keyword: str) -> Any:
    _require(zones, index, keyword)
    if keyword in _PLAIN:
        return zones.properties[index, _PLAIN[keyword]]
    if keyword in _COUNTERS:
        return zones.kappa[index, _COUNTERS[keyword]]
    if keyword.startswith("table-"):
        return np.array(tables.names, dtype=object)[
            zones.tables[index, SLOTS[keyword.removeprefix("table-")]]
        ]
    if keyword in ("young", "poisson"):
        return _young_and_poisson(zones, index)[keyword == "poisson"]
    if keyword in _AXES:
        return zones.properties[index, su.NORMAL_X + _AXES.index(keyword)]
    if keyword in _DIPS:
        return zones.dip[index, _DIPS.index(keyword)]
    if keyword == "length-calibration":
        return zones.length[index]
    if keyword == "normal":
        return zones.properties[index, su.NORMAL_X : su.NORMAL_X + 3].copy()
    return zones.density[index] if keyword == "density" else zones.properties[index, su.BRITTLE] != 0


def set_property(zones: Zones, tables: Tables, index: Any, keyword: str, value: Any) -> None:
    _require(zones, index, keyword)
    if keyword in _COUNTERS:
        raise Refusal(f"the property {keyword!r} is read-only.")
    if keyword.startswith("table-"):
        if kind_of(value) not in "iO":
            raise Refusal(f"{keyword} takes the name of a table, but the value is {describe(value)}.")
        names, places = np.unique(np.asarray(value).astype(str), return_inverse=True)
        slot = SLOTS[keyword.removeprefix("table-")]
        zones.tables[index, slot] = np.array([tables.number(name) for name in names.tolist()])[places]
        zones.stale[index, slot] = True
    elif keyword == "flag-brittle":
        zones.properties[index, su.BRITTLE] = value if kind_of(value) == "b" else number(value) != 0
    elif not np.isfinite(number(value)).all():
        raise Refusal(f"{keyword} must be finite.")
    elif keyword in _PLAIN:
        zones.properties[index, _PLAIN[keyword]] = value
        if keyword in SLOTS:
            zones.stale[index, SLOTS[keyword]] = True
    elif keyword in ("young", "poisson"):
        young, poisson = _young_and_poisson(zones, index)
        young, poisson = (value, poisson) if keyword == "young" else (young, value)
        if np.any((young <= 0) | (poisson >= 0.5) | (poisson <= -1)):
            raise Refusal("young must be positive and given before poisson, which lies between -1 and 0.5.")
        zones.properties[index, su.BULK] = young / (3 - 6 * poisson)
        zones.properties[index, su.SHEAR] = young / (2 + 2 * poisson)
    elif keyword in ("density", "length-calibration"):
        (zones.density if keyword == "density" else zones.length)[index] = value
    else:
        _orient(zones, np.atleast_1d(index), keyword, value)


def _orient(zones: Zones, index: Any, keyword: str, value: Any) -> None:
    if keyword in _DIPS:
        zones.dip[index, _DIPS.index(keyword)] = value
        zones.normal[index] = pole(*zones.dip[index].T)
    elif keyword in _AXES:
        zones.normal[index, _AXES.index(keyword)] = value
    elif np.shape(value)[-1:] == (3,):
        zones.normal[index] = value
    else:
        raise Refusal("normal takes a vector.")
    normal = np.where(
        zones.normal[index].any(axis=1)[:, None], zones.normal[index], pole(*zones.dip[index].T)
    )
    normal /= np.linalg.norm(normal, axis=1)[:, None]
    normal[np.abs(normal) < 1e-15] = 0.0  # cos 90°
    zones.properties[index, su.NORMAL_X : su.NORMAL_X + 3] = normal
    if keyword not in _DIPS:
        x, y, z = (normal * np.where(normal[:, 2:] < 0, -1, 1)).T
        zones.dip[index] = np.degrees([np.arccos(np.minimum(z, 1)), np.arctan2(x, y) % (2 * np.pi)]).T
