"""A fit's table, for a terminal and for a notebook."""

from __future__ import annotations

from dataclasses import dataclass
from html import escape
from textwrap import fill

from jeffreys_sym.display.plain_text import in_ascii


@dataclass(frozen=True, repr=False)
class Summary:
    title: str
    rows: tuple[tuple[str, ...], ...]
    """The first is the heading."""
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        widths = [max(map(len, column)) for column in zip(*self.rows, strict=True)]
        table = [
            "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
            for name, *cells in self.rows
        ]
        return "\n".join([self.title, *table, *(fill(in_ascii(note), 88) for note in self.notes)])

    def _repr_html_(self) -> str:
        def row(cells: tuple[str, ...], tag: str) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        body = "".join(row(cells, "td") for cells in self.rows[1:])
        table = f"<table><thead>{row(self.rows[0], 'th')}</thead><tbody>{body}</tbody></table>"
        notes = "".join(f"<p>{escape(note)}</p>" for note in self.notes)
        return f"<div><p><b>{escape(self.title)}</b></p>{table}{notes}</div>"
