"""A small table, for a notebook to show."""

from collections.abc import Iterable, Sequence
from html import escape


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
