"""A fit's table, for a terminal and for a notebook."""

from __future__ import annotations

from dataclasses import dataclass
from html import escape
from textwrap import fill
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from jeffreys_sym.display.plain_text import in_ascii
from jeffreys_sym.lines.data import Errors

if TYPE_CHECKING:
    from jeffreys_sym.lines.fit import LineFit

_TRUE_POINTS = {
    "gaussian": "The true points are taken as Gaussian along the line, with unknown centre and spread.",
    "flat": "The true points are taken as uniform along the line.",
}
_POOR_FIT = 0.01
"""The summary points out a χ² whose p-value is below this."""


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


def notes_on(fit: LineFit, stated_scatter: float | None) -> tuple[str, ...]:
    """What a fit assumed, and how well its errors explain the residuals."""
    return _about_errors(fit, stated_scatter), _TRUE_POINTS[fit.true_points]


def _about_known_errors(fit: LineFit, errors: Errors, stated_scatter: float | None) -> str:
    chance = special.chdtrc(fit.degrees_of_freedom, fit.chi_squared)
    text = (
        f"The errors are known{', point by point' if errors.sx.ndim else ''}. Their χ² is "
        f"{fit.chi_squared:.6g} on {fit.degrees_of_freedom} degrees of freedom (p = {chance:.2g})."
    )
    if stated_scatter is None:
        return f"{text} The scatter of the true points in y is inferred."
    if stated_scatter:
        return f"{text} The scatter of the true points in y is stated as {stated_scatter:g}."
    if chance < _POOR_FIT:
        return f"{text} They do not explain the residuals. Leave out scatter=0 to infer the scatter."
    return f"{text} The true points are taken to lie on the line."


def _about_errors(fit: LineFit, stated_scatter: float | None) -> str:
    if fit.errors is not None:
        return _about_known_errors(fit, fit.errors, stated_scatter)
    if fit.ratio is None:
        return (
            "The error ratio sy/sx is unknown, so the data do not identify the slope. This is the "
            "average over all ratios: however many the points, the interval spans the regressions of "
            "y on x and of x on y. Give ratio, or sx and sy, to narrow it."
        )
    if fit.ratio in (0, np.inf):
        return f"The errors are in {'y' if fit.ratio else 'x'} only, and their size is unknown."
    return f"The error ratio sy/sx is {fit.ratio:g}, and the errors' size is unknown."
