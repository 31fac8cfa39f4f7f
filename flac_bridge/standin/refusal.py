"""The stand-in's one error."""

from collections.abc import Iterator
from contextlib import contextmanager

from egsc_core.errors import InputError


class Refusal(InputError):
    """Something that FLAC3D would refuse, or that the stand-in does not know. A ValueError, as FLAC3D's are."""

    placed = False

    def at(self, place: str) -> "Refusal":
        """With the innermost place at which it arose."""
        if not self.placed:
            self.args, self.placed = (f"{place}: {self}",), True
        return self


@contextmanager
def placed(place: str) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise refusal.at(place) from None
    except RecursionError:
        raise Refusal("this is nested too deeply.").at(place) from None
