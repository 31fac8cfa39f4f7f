"""The error raised for bad input."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Something the user supplied cannot be used. The message names the place and the cause."""


def suggest(word: str, known: Iterable[str]) -> str:
    """The sentence that follows an unknown name: the nearest known one, or else the list."""
    spelling = {name.casefold(): name for name in known}
    if nearest := get_close_matches(word.casefold(), spelling, n=1):
        return f"Did you mean {spelling[nearest[0]]!r}?"
    names = list(spelling.values())
    return f"Known: {', '.join(names[:30]) or 'none'}{', ...' if len(names) > 30 else ''}."
