"""The tree of commands, by their leading keywords."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from flac_bridge.standin.words import Words

if TYPE_CHECKING:
    from flac_bridge.standin.session import Session

    Handler = Callable[[Session, Words], None]

_TREE: dict[str, Any] = {}


def command(*spellings: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        for spelling in spellings:
            *path, last = spelling.split()
            branch = _TREE
            for keyword in path:
                branch = branch.setdefault(keyword, {})
            branch[last] = handler
        return handler

    return register


def dispatch(session: Session, words: Words) -> None:
    branch: Any = _TREE
    while isinstance(branch, dict):
        branch = branch[words.keyword(branch)]
    branch(session, words)
    words.finish()
