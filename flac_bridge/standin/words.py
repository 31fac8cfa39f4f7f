"""Reading the words of a command, one at a time."""

import math
import re
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from egsc_core.arrays import Array
from egsc_core.errors import suggest
from flac_bridge.standin.fish.values import Components
from flac_bridge.standin.grammar import command_tokens
from flac_bridge.standin.refusal import Refusal

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE | re.ASCII)
_INTEGER = re.compile(r"[-+]?\d{1,18}", re.ASCII)
_TRUTH = {"on": True, "true": True, "yes": True, "off": False, "false": False, "no": False}


class Keyword(str):
    """A word with no quotes."""


def _abbreviates(word: str, keyword: str) -> bool:
    parts, whole = word.split("-"), keyword.split("-")
    return len(parts) == len(whole) and all(a and b.startswith(a) for a, b in zip(parts, whole, strict=True))


class Words:
    """`inline` gives the value of the FISH between square brackets, or after @."""

    def __init__(self, text: str, inline: Callable[[str], Any]) -> None:
        self.words: list[Any] = []
        for token in command_tokens(text):
            if token.type == "INLINE":
                value = inline(token[1:] if token[0] == "@" else token[1:-1])
                self.words += value.values.tolist() if isinstance(value, Components) else [value]
            elif token.type == "STRING":
                self.words.append(token[1:-1])
            elif _NUMBER.fullmatch(token):
                self.words.append(int(token) if _INTEGER.fullmatch(token) else float(token))
            else:
                self.words.append(Keyword(token.lower()))
        self.position = 0

    @property
    def next(self) -> Any:
        return self.words[self.position] if self.position < len(self.words) else None

    def _take(self, fits: bool, wanted: str) -> Any:
        if not fits:
            found = "the command ends" if self.next is None else f"found {self.next!r}"
            raise Refusal(f"bad conversion of parameter number {self.position + 1}: {found}. {wanted}")
        self.position += 1
        return self.words[self.position - 1]

    def optional(self, *keywords: str) -> str:
        """The next word's keyword if it is one of these, and else the empty string."""
        word = self.next
        if not isinstance(word, Keyword):
            return ""
        found = (
            [word] if word in keywords else [keyword for keyword in keywords if _abbreviates(word, keyword)]
        )
        if len(found) > 1:
            raise Refusal(f"{word!r} could be {' or '.join(found)}.")
        self.position += len(found)
        return str(found[0]) if found else ""

    def keyword(self, keywords: Collection[str]) -> str:
        if found := self.optional(*keywords):
            return found
        advice = suggest(str(self.next or ""), keywords)
        return self._take(False, f"The stand-in does not know that here. {advice}")

    def has_number(self) -> bool:
        return type(self.next) in (int, float)

    def has_string(self) -> bool:
        return type(self.next) is str

    def number(self, low: float = -math.inf, high: float = math.inf) -> float:
        fits = self.has_number() and math.isfinite(self.next) and low <= self.next <= high
        limits = f" from {low:g} to {high:g}" if low > -math.inf else ""
        return float(self._take(fits, f"A number{limits} is needed."))

    def integer(self, low: int = 0, high: int = 2**62) -> int:
        limits = f"from {low} to {high}" if high < 2**62 else f"of at least {low}"
        return self._take(
            type(self.next) is int and low <= self.next <= high, f"An integer {limits} is needed."
        )

    def vector(self) -> Array:
        return np.array([self.number() for _ in range(3)])

    def string(self) -> str:
        return self._take(self.has_string(), "A string in quotes is needed.")

    def name(self) -> str:
        """Of a table, which may be a number."""
        return str(self.integer()) if type(self.next) is int else self.string()

    def boolean(self) -> bool:
        return self._take(True, "") if type(self.next) is bool else _TRUTH[self.keyword(_TRUTH)]

    @property
    def at_range(self) -> bool:
        """Whether only a range, or nothing, is left."""
        word = self.next
        return word is None or (isinstance(word, Keyword) and len(word) > 2 and "range".startswith(word))

    def finish(self) -> None:
        if self.position < len(self.words):
            raise Refusal(f"unused extra parameter number {self.position + 1}: {self.next!r}.")
