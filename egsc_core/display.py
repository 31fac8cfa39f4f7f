"""Labelled lines for a terminal, and small tables for a notebook."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from html import escape


def entry(label: str, text: str, width: int = 16) -> str:
    return textwrap.fill(
        text, 100, initial_indent=label.ljust(width), subsequent_indent=" " * width, break_on_hyphens=False
    )


def listed(values: Mapping[str, float], digits: int = 4) -> str:
    return ", ".join(f"{name} = {value:.{digits}g}" for name, value in values.items())


def html_table(rows: Iterable[Sequence[object]], heading: Sequence[str] = ()) -> str:
    def line(cells: Sequence[object], tag: str) -> str:
        texts = (f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in cells)
        return (
            "<tr>"
            + "".join(f'<{tag} style="text-align: left">{escape(text)}</{tag}>' for text in texts)
            + "</tr>"
        )

    return (
        f"<table>{line(heading, 'th') if heading else ''}{''.join(line(row, 'td') for row in rows)}</table>"
    )
