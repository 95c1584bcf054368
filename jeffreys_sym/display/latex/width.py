"""How wide displayed math will be, in points of 10 pt Computer Modern. It errs a little on the wide side."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

TEXT_WIDTH = 345.0
"""The text width of a plain `article`."""

_TOKEN = re.compile(r"\\(?:begin|end)\{\w+\}|\\[A-Za-z]+|\\.|\S")
_WIDTHS = {
    **dict.fromkeys("0123456789/", 5.0),
    **dict.fromkeys("()[]ijlt|!'.", 3.9),
    **dict.fromkeys("mwMW", 9.5),
    **{",": 4.5, r"\,": 1.7, r"\;": 2.8, r"\ ": 3.4, r"\quad": 10.0, r"\qquad": 20.0, r"\!": 0.0},
    **{r"\int": 12.0, r"\sum": 17.0, r"\prod": 16.0, r"\infty": 10.0, r"\dots": 14.0, r"\psi": 6.9},
    **dict.fromkeys([r"\left", r"\right"], 4.6),
    **dict.fromkeys([r"\mathrm", r"\text", r"\mathbb", r"\mathbf", r"\limits", r"\displaystyle"], 0.0),
    **dict.fromkeys([r"\tilde", r"\bar", r"\hat"], 0.0),
    **dict.fromkeys([r"\bigl", r"\bigr", r"\biggl", r"\biggr"], 3.5),
    r"\operatorname": 2.0,
}
_SPACED = {
    "+",
    "-",
    "=",
    "<",
    ">",
    r"\le",
    r"\leq",
    r"\ge",
    r"\geq",
    r"\neq",
    r"\propto",
    r"\in",
    r"\cdot",
    r"\times",
}
_OPERATORS = re.compile(r"\\(log|exp|det|min|max|(arc)?(sin|cos|tan|cot)h?)")
# The size of display style, text style, scripts and scripts of scripts.
_SCALES = (1.0, 1.0, 0.82, 0.72)


@lru_cache(maxsize=4096)
def width(tex: str) -> float:
    """The width of some math in display style, in points."""
    return _row(iter(_TOKEN.findall(re.sub(r"\[[\d.]+ex\]", "", tex))), 0)[0]


def _row(tokens: Iterator[str], style: int) -> tuple[float, str]:
    """The width up to the end of the group or the cell, and the token that ended it."""
    total = 0.0
    for token in tokens:
        if token in ("}", "&", "\\\\") or token.startswith(r"\end"):
            return total, token
        if token == r"\displaystyle":
            style = 0
        total += _item(token, tokens, style)
    return total, ""


def _item(token: str, tokens: Iterator[str], style: int) -> float:
    def argument(style: int) -> float:
        return _item(next(tokens, ""), tokens, min(style, 3))

    if token == "{":
        return _row(tokens, style)[0]
    if token in ("^", "_"):
        return argument(max(style + 1, 2)) + 0.5
    if token in (r"\frac", r"\binom"):
        return max(argument(style + 1), argument(style + 1)) + (2.4 if token == r"\frac" else 15.0)
    if token == r"\sqrt":
        return argument(style) + 10.0
    if token.startswith(r"\begin"):
        return _table(tokens)
    if token in _SPACED:
        return 13.0 if style < 2 else 6.3
    if _OPERATORS.fullmatch(token):
        return (5.0 * len(token) - 2.0) * _SCALES[style]
    return _WIDTHS.get(token, 8.0 if token.lstrip("\\")[:1].isupper() else 5.8) * _SCALES[style]


def _table(tokens: Iterator[str]) -> float:
    columns: dict[int, float] = {}
    column, closing = 0, "&"
    while closing in ("&", "\\\\"):
        cell, closing = _row(tokens, 1)
        columns[column] = max(columns.get(column, 0.0), cell)
        column = column + 1 if closing == "&" else 0
    return sum(columns.values()) + 10.0 * len(columns) + 8.0
