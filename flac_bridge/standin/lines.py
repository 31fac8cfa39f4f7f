"""Text as logical lines: comments are dropped, and continued lines joined."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_CODE = re.compile(r"""(?:[^;'"]+|'[^']*'|"[^"]*"|['"])*+""")
_CONTINUED = re.compile(r"(\.\.\.+|&)$")


class Line(NamedTuple):
    text: str
    source: str
    number: int

    @property
    def place(self) -> str:
        shown = self.text if len(self.text) <= 100 else f"{self.text[:100]} ..."
        return f"{self.source}, line {self.number}, {shown!r}"


def logical_lines(text: str, source: str) -> Iterator[Line]:
    parts: list[str] = []
    for number, raw in enumerate([*re.split(r"\r\n?|\n", text), ""], 1):
        code = _CODE.findall(raw)[0].strip()
        parts.append(_CONTINUED.sub("", code))
        if parts[-1] == code:
            if joined := " ".join(parts).strip():
                yield Line(joined, source, number + 1 - len(parts))
            parts = []
