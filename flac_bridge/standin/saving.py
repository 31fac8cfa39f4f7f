"""The stand-in's own save file: NumPy arrays and JSON in a zip, with no pickle. FLAC3D cannot read it."""

from __future__ import annotations

import io
import json
import zipfile
from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from flac_bridge.standin.columns import Gridpoints, Lining, Zones
from flac_bridge.standin.fish.values import Components, FishArray, Members, Pointer
from flac_bridge.standin.grid import Grid
from flac_bridge.standin.lines import Line
from flac_bridge.standin.model import Callback, Model
from flac_bridge.standin.refusal import Refusal
from flac_bridge.standin.relaxation import Relaxation
from flac_bridge.standin.tables import Tables

if TYPE_CHECKING:
    from flac_bridge.standin.session import Session

FORMAT_VERSION = 1
_PARTS = ("grid", "lining", "tables", "callbacks", "relaxations")


def saved(session: Session) -> bytes:
    model, fish = session.model, session.fish
    parts = {"gridpoints": model.grid.gridpoints, "zones": model.grid.zones, "lining": model.lining}
    arrays = {
        f"{part}.{key}": values for part, columns in parts.items() for key, values in columns.arrays().items()
    }
    numbers: dict[int, int] = {}
    contents: list[Any] = []

    def encode(value: Any) -> Any:
        if isinstance(value, FishArray):
            if id(value) not in numbers:
                numbers[id(value)] = place = len(contents)
                arrays[f"fish.{place}"], arrays[f"fish.{place}.float"] = value.numbers, value.is_float
                contents.append(None)
                contents[place] = [(index, encode(each)) for index, each in value.others.items()]
            return ["array", numbers[id(value)]]
        if isinstance(value, Members):
            return ["members", value.pointers.kind, len(value.pointers.index), value.pointers.generation]
        if isinstance(value, Pointer):
            return ["pointer", value.kind, int(value.index), value.generation]
        return ["components", *value.values.tolist()] if isinstance(value, Components) else value

    state = {
        "format_version": FORMAT_VERSION,
        "settings": {
            each.name: getattr(model, each.name) for each in fields(model) if each.name not in _PARTS
        },
        "generation": model.grid.generation,
        "tables": asdict(model.tables),
        "callbacks": [asdict(each) for each in model.callbacks],
        "relaxations": [asdict(each) for each in model.relaxations],
        "globals": {name: encode(value) for name, value in fish.globals.items()},
        "arrays": contents,
        "functions": [function.lines for function in fish.functions.values()],
        "automatic_create": fish.automatic_create,
    }
    stream = io.BytesIO()
    np.savez_compressed(stream, state=np.frombuffer(json.dumps(state).encode(), dtype=np.uint8), **arrays)
    return stream.getvalue()


def restore(session: Session, path: Path) -> None:
    try:
        with np.load(path) as file:
            arrays = dict(file)
        state = json.loads(arrays["state"].tobytes())
    except (ValueError, KeyError, EOFError, TypeError, zipfile.BadZipFile):
        raise Refusal(
            f"{path.name} was not saved by the stand-in, which cannot read FLAC3D's save files."
        ) from None
    if state["format_version"] != FORMAT_VERSION:
        raise Refusal(f"{path.name} was saved by a later egsc. Upgrade to open it.")

    def part(name: str) -> dict[str, Any]:
        return {
            key.removeprefix(f"{name}."): values
            for key, values in arrays.items()
            if key.startswith(f"{name}.")
        }

    def decode(value: Any) -> Any:
        match value:
            case ["array", place]:
                return fish_arrays[place]
            case ["members", kind, count, generation]:
                return Members(Pointer(kind, np.arange(count), generation))
            case ["pointer", *rest]:
                return Pointer(*rest)
            case ["components", *rest]:
                return Components(np.array(rest))
        return value

    session.reset()
    session.model = Model(
        Grid(Gridpoints.of(part("gridpoints")), Zones.of(part("zones")), state["generation"]),
        Lining.of(part("lining")),
        Tables(**state["tables"]),
        [Callback(**each) for each in state["callbacks"]],
        [Relaxation(**each) for each in state["relaxations"]],
        **state["settings"],
    )
    fish_arrays = [FishArray(1) for _ in state["arrays"]]
    for place, (array, others) in enumerate(zip(fish_arrays, state["arrays"], strict=True)):
        array.numbers, array.is_float = arrays[f"fish.{place}"], arrays[f"fish.{place}.float"]
        array.others = {index: decode(each) for index, each in others}
    session.fish.globals |= {name: decode(value) for name, value in state["globals"].items()}
    for header, *body in state["functions"]:
        session.fish.define(Line(*header), (Line(*each) for each in body))
    session.fish.automatic_create = state["automatic_create"]


def is_ours(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return "state.npy" in archive.namelist()
