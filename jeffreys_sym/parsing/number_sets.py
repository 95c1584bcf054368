"""Sets of numbers as people write them: intervals, lists of integers and named sets."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING

from sympy import And, Expr, Le, Lt, S, Symbol, oo
from sympy.logic.boolalg import Boolean

from jeffreys_sym.errors import InputError
from jeffreys_sym.parsing.syntax import Node, items, kind, sole, start
from jeffreys_sym.parsing.writing import write_text

if TYPE_CHECKING:
    from jeffreys_sym.parsing.reader import Reader


@dataclass(frozen=True)
class Span:
    """A set of numbers. An integer span includes its finite ends."""

    low: Expr = -oo
    high: Expr = oo
    closed: tuple[bool, bool] = (False, False)
    integer: bool = False

    def contains(self, value: Expr) -> Boolean:
        """The condition that `value` lies between the ends."""
        above, below = (Le if closed or self.integer else Lt for closed in self.closed)
        return And(
            S.true if self.low == -oo else above(self.low, value),
            S.true if self.high == oo else below(value, self.high),
        )


SIGNS = {
    "positive": Span(S.Zero, oo),
    "negative": Span(-oo, S.Zero),
    "nonnegative": Span(S.Zero, oo, (True, False)),
    "nonpositive": Span(-oo, S.Zero, (False, True)),
}


def signed_span(sign: str | None, integer: bool) -> Span:
    """The set that words such as `positive integer` name."""
    span = SIGNS[sign] if sign else Span()
    if integer and sign in ("positive", "negative"):
        span = replace(span, low=span.low + 1, high=span.high - 1)
    return replace(span, integer=integer)


def consecutive(values: Sequence[Expr | None], written: str) -> Span:
    """The integers in a list such as 0, 1, ..., n, where None stands for the dots."""
    steps = [b - a for a, b in pairwise(values) if a is not None and b is not None]
    given = [value for value in values if value is not None]
    if len(given) + 1 < len(values) and not (len(given) + 2 == len(values) and values[0] is values[-1]):
        given = []
    if len(values) < 2 or not given or any(step != 1 for step in steps):
        advice = "Write the range as k in 0..n, rescaling if need be. Put a fixed value in the formula."
        if len(set(steps)) == 1 and steps[0] not in (0, 1) and values[0] is not None:
            last = "oo" if values[-1] is None else write_text((values[-1] - values[0]) / steps[0])
            value = write_text(values[0] + steps[0] * Symbol("j"))
            advice = f"Number the values: declare 'j in 0..{last}', and write ({value}) in the formula."
        raise InputError(
            f"'{written}' is not a list of two or more consecutive integers, in rising order. {advice}"
        )
    return Span(-oo if values[0] is None else given[0], oo if values[-1] is None else given[-1], integer=True)


def named_set(reader: Reader, tokens: list[Node], subject: Node) -> Span:
    """The set that words such as `positive integer` or `in R^+` name."""
    words = [re.sub(r"\\text[a-z]*|[{}\s]", "", token) for token in tokens]
    if all(word in (*SIGNS, "real", "integer") for word in words):
        signs = [word for word in words if word in SIGNS]
        if len(signs) > 1:
            raise reader.text.error(start(tokens[1]), "Two signs are given", "Keep one.")
        return signed_span(signs[0] if signs else None, "integer" in words)
    plain = unicodedata.normalize("NFKC", "".join(words))
    plain = re.sub(r"^(in|∈|\\in)|\\math(bb|bf|rm|cal)|S\.|[_^]", "", plain)
    found = re.fullmatch(r"(Positive|NonNegative)?([Rr]eals?|[Ii]ntegers|[Nn]aturals|[RNZ])(.*)", plain)
    marks = {"": None, "-": "negative", "−": "negative"}
    marks |= dict.fromkeys(["+", ">0", "+*", "*+", "Positive"], "positive")
    marks |= dict.fromkeys(["0", "0+", "+0", "≥0", ">=0", r"\ge0", r"\geq0", "NonNegative"], "nonnegative")
    letter, mark = (found[2][0].upper(), (found[1] or "") + found[3]) if found else ("", "?")
    if sole(subject, "group") is not None:
        mark = mark.rstrip("23456789")
    if letter == "N" and mark in ("*", "1"):
        mark = "+"
    if mark not in marks:
        raise reader.text.error(start(tokens[0]), "Cannot read this set", "Write it as an inequality.")
    if letter == "N" and not mark:
        name = reader.text.between(subject, subject)
        raise reader.text.ambiguous(subject, tokens[-1], f"'{name} in 0..oo'", f"'{name} in 1..oo'")
    return signed_span(marks[mark], letter != "R")


def listed_set(reader: Reader, node: Node, more: list[Node], written: str) -> Span:
    """An interval, a Python range, or a list of integers that starts at `node` and goes on in `more`."""
    group, listed = sole(node, "group"), [node, *more]
    if not more and (ends := _python_range(node)):
        first, stop, *step = [S.Zero] * (len(ends) == 1) + [reader.value(end) for end in ends]
        if step in ([], [1]):
            return Span(first, stop - 1, integer=True)
        advice = "Number the values from 0, and write the step in the formula."
        raise reader.text.error(start(ends[2]), "A range of integers must have a step of 1", advice)
    if group is not None and not more:
        opening, closing, listed = group.children[0], group.children[-1], items(group)
        plain = all(kind(item) not in ("span", "dots") for item in listed)
        if opening in ("(", "[") and closing in (")", "]") and len(listed) == 2 and plain:
            low, high = map(reader.value, listed)
            return Span(low, high, (opening == "[", closing == "]"))
    values: list[Expr | None] = []
    for item in listed:
        for part in item.children if kind(item) in ("span", "dots") else [item]:
            values.append(None if kind(part) == "DOTS" else reader.value(part))
    return consecutive(values, written)


def _python_range(node: Node) -> list[Node]:
    """The arguments of range(n) or np.arange(1, n), which leave out their upper end."""
    if kind(node) != "run" or [kind(child) for child in node.children] != ["NAME", "group"]:
        return []
    name, group = node.children
    return items(group) if name.rpartition(".")[2] in ("range", "arange") and len(items(group)) <= 3 else []
