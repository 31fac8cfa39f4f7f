"""The `table` commands."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from egsc_core.files import read_bytes, read_text
from flac_bridge.standin.commands.registry import command
from flac_bridge.standin.refusal import Refusal
from flac_bridge.standin.tables import Points
from flac_bridge.standin.words import Words

if TYPE_CHECKING:
    from flac_bridge.standin.session import Session


@command("table")
def table(session: Session, words: Words) -> None:
    name, tables = words.name(), session.model.tables
    action = words.keyword(("add", "insert", "sort", "clear", "delete", "import", "export"))
    if action == "export":
        _export(session, words, name)
        return
    points: Points = []
    while action in ("add", "insert") and (words.has_number() or not points):
        points.append((words.number(), words.number()))
    if action == "import":
        points = _read(session.input_path(words.string(), ".tab"))
    words.finish()
    if action == "insert":
        for point in points:
            tables.insert(name, *point)
    elif action == "add":
        tables.edit(name).extend(points)
    elif action == "sort":
        tables.edit(name).sort(key=lambda point: point[0])
    else:
        tables.edit(name)[:] = points
    if action == "delete":
        del tables.contents[name.lower()]


def _read(path: Path) -> Points:
    """A name; then the count, and a spacing of x or 0; then a line for each point."""
    try:
        (count, spacing), *rows = (
            [float(word) for word in line.replace(",", " ").split()]
            for line in read_text(path).splitlines()[1:]
            if line.strip()
        )
        points = [
            (x, y) for x, y in ([place * spacing, *row] if spacing else row for place, row in enumerate(rows))
        ]
    except ValueError:
        count, points = -1, []
    if count != len(points) or not np.isfinite(points).all():
        raise Refusal(
            f"{path.name} is not a table: a name, a line with the count and a spacing, and that many points."
        )
    return points


def _export(session: Session, words: Words, name: str) -> None:
    file, options = words.string(), set()
    while words.next is not None:
        options.add(words.keyword(("truncate", "csv")))
    points, comma = session.model.tables.points(name), "csv" in options
    path = session.output_path(file, ".csv" if comma else ".tab")
    lines = [] if comma else [name, f"{len(points)} 0.0"]
    lines += [f"{x!r}{',' if comma else ' '}{y!r}" for x, y in points]
    kept = read_bytes(path) if path.exists() and "truncate" not in options else b""
    session.write(path, kept + "".join(f"{line}\n" for line in lines).encode())
