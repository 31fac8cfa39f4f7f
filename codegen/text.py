"""Numbers, names and comments in FLAC3D's files, and the templates that hold them."""

import re
import textwrap
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

_UNSAFE_NAME = re.compile(r"""[^ -~]|['";\[\]=@\\]|\.\.\.""")
_INERT = str.maketrans({"[": "(", "]": ")", ";": ",", "'": "", '"': "", "&": "+", "@": "a"})


def number(value: float) -> str:
    """Always a float to FISH, whose integers would stay integers.

    >>> number(2), number(1e-5)
    ('2.0', '1.0e-05')
    """
    mantissa, e, exponent = repr(float(value) + 0.0).partition("e")
    return f"{mantissa if '.' in mantissa else mantissa + '.0'}{e}{exponent}"


def checked_name(name: str) -> str:
    """FLAC3D has no way to escape a character in a string."""
    if not name.strip() or len(name) > 200 or _UNSAFE_NAME.search(name):
        raise ValueError(
            f"the name {name[:60]!r} cannot go into a FLAC3D command. Use plain ASCII, with none of ' \" ; [ ] = @ \\."
        )
    return name


def quoted(name: str) -> str:
    return f"'{checked_name(name)}'"


def comment(text: str, label: str = "") -> str:
    """Any text as comment lines, in ASCII, with nothing that could end or continue one."""
    inert = re.sub(r"\.{3,}", "..", " ".join(text.split()).translate(_INERT))
    lead = f"; {label:<20}" if label else "; "
    ascii_text = inert.encode("ascii", "backslashreplace").decode()
    printable = "".join(each if each.isprintable() else "?" for each in ascii_text)
    return textwrap.fill(
        printable, 118, initial_indent=lead, subsequent_indent=";".ljust(len(lead)), break_on_hyphens=False
    )


def continued(code: str) -> str:
    """A long expression, which holds no string, over several lines."""
    return " ...\n        ".join(textwrap.wrap(code, 100, break_long_words=False, break_on_hyphens=False))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("codegen"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"number": number, "quoted": quoted, "comment": comment, "continued": continued}
    return environment


def render(template: str, **content: Any) -> str:
    return _environment().get_template(template).render(**content)
