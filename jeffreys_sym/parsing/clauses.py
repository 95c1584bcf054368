"""Ranges, as text or as SymPy objects, to chains of inequalities."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import pairwise

from sympy import Expr, S, Symbol

from jeffreys_sym.errors import InputError
from jeffreys_sym.parsing import limits, names
from jeffreys_sym.parsing.functions import CONSTANTS
from jeffreys_sym.parsing.reader import RELATIONS, Reader
from jeffreys_sym.parsing.syntax import Node, Text, items, kind, sole, start
from jeffreys_sym.parsing.writing import write_text

oo = S.Infinity


class Claim(IntEnum):
    """How surely a clause declares a name."""

    FIRM = 0  # x in `x > 0`
    LIKELY = 1  # x in `x > mu`
    LOOSE = 2  # b in `0 < a < b`
    NONE = 3  # mu in `x > mu`, unless x is declared elsewhere


@dataclass(frozen=True)
class Clause:
    """terms[0] < terms[1] < ..., in stand-in symbols that are only real."""

    terms: tuple[Expr, ...]
    closed: tuple[bool, ...]
    claims: tuple[tuple[Symbol, Claim], ...]
    written: str
    integer: bool = False


@dataclass(frozen=True)
class Span:
    """A set of numbers. An integer span includes its finite ends."""

    low: Expr = -oo
    high: Expr = oo
    closed: tuple[bool, bool] = (False, False)
    integer: bool = False

    def holding(self, symbol: Symbol, written: str) -> Clause:
        closed = (True, True) if self.integer else self.closed
        if self.integer and any(
            end.is_number and end.is_integer is False and end.is_finite for end in (self.low, self.high)
        ):
            raise InputError(f"The ends of '{written}' are not integers. For an interval, write a < x < b.")
        return Clause((self.low, symbol, self.high), closed, ((symbol, Claim.FIRM),), written, self.integer)


SIGNS = {
    "positive": Span(S.Zero, oo),
    "negative": Span(-oo, S.Zero),
    "nonnegative": Span(S.Zero, oo, (True, False)),
    "nonpositive": Span(-oo, S.Zero, (False, True)),
}


def signed_span(sign: str | None, integer: bool) -> Span:
    span = SIGNS[sign] if sign else Span()
    if integer and sign in ("positive", "negative"):
        span = replace(span, low=span.low + 1, high=span.high - 1)
    return replace(span, integer=integer)


def stand_in(name: str) -> Symbol:
    return Symbol(name, real=True)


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


class TextRanges:
    """The ranges in one text. Its `subjects` are known first, since any bound may use them."""

    def __init__(self, text: Text) -> None:
        self.text = text
        self.nodes = text.statements()
        self.reader = Reader(text, {})
        self.subjects: list[str] = []
        for node, _ in self._statements():
            for token, claim in _claims(node):
                if len(token) > limits.MAX_NAME_LENGTH:
                    raise limits.past_limit("The length of a name", limits.MAX_NAME_LENGTH)
                if claim <= Claim.LIKELY:
                    self.subjects.append(Reader(text, {}, new_names="any").undeclared(token).name)

    def _statements(self) -> list[tuple[Node, list[Node]]]:
        """Each clause or lone name, with the further values of a list such as k = 0, 1, 2."""
        found: list[tuple[Node, list[Node]]] = []
        listing = False
        for node in self.nodes:
            is_value = kind(node) not in ("chain", "kinded")
            if listing and is_value:
                values = found[-1][1]
                after_dots = bool(values) and kind(values[-1]) == "dots"
                if after_dots or sole(node, "NAME") is None:
                    values.append(node)
                    continue
            found.append((node, []))
            listing = kind(node) == "chain" and RELATIONS.get(node.children[1]) in ("=", "in")
        return found

    def clauses(self, symbols: Mapping[str, Symbol]) -> list[Clause]:
        self.reader = Reader(self.text, symbols, new_names="in ranges")
        found: list[Clause] = []
        waiting: list[Node] = []
        with self.reader.guarded():
            statements = self._statements()
            self._refuse_shared_bounds([node for node, _ in statements])
            for node, more in statements:
                if sole(node, "NAME") is not None:
                    waiting.append(node)
                    continue
                clauses = self._statement(node, more)
                for name in waiting:
                    found += self._shared(name, node, clauses)
                found += clauses
                waiting = []
        if waiting:
            raise self._no_range(waiting[0])
        return found

    def _no_range(self, node: Node) -> InputError:
        name = self.text.between(node, node)
        advice = f"Write, say, '{name} real', '{name} > 0' or '{name} in 0..oo'."
        return self.text.error(start(node), f"'{name}' has no range", advice)

    def _refuse_shared_bounds(self, nodes: list[Node]) -> None:
        """`0 < a, b < 1` may bound each name on one side, or both on both."""
        for place, first in enumerate(nodes):
            last = next((node for node in nodes[place + 1 :] if sole(node, "NAME") is None), None)
            if last is None or not all(kind(n) == "chain" and len(n.children) == 3 for n in (first, last)):
                continue
            (low, rising, a), (b, still_rising, high) = first.children, last.children
            ends = [sole(a, "NAME"), sole(b, "NAME")]
            if (
                all(RELATIONS.get(relation) in ("<", "<=") for relation in (rising, still_rising))
                and not _has_names(low)
                and all(end and self.subjects.count(names.canonical(str(end))) == 1 for end in ends)
            ):
                low, a, b, high = (self.text.between(node, node) for node in (low, a, b, high))
                both = f"'{low} < {a} < {high}, {low} < {b} < {high}'"
                raise self.text.ambiguous(first, last, both, f"'{a} > {low}, {b} < {high}'")

    def _shared(self, name: Node, node: Node, clauses: list[Clause]) -> list[Clause]:
        """In `a, b > 0`, the range of b, for a."""
        first = next(iter(_claims(node)), (None,))[0]
        if first is None or start(first) != start(node):
            raise self._no_range(name)
        old, new = self.reader.value(first), self.reader.value(name)
        return [
            replace(
                clause,
                terms=tuple(term.xreplace({old: new}) for term in clause.terms),
                claims=((new, Claim.FIRM),),
            )
            for clause in clauses
        ]

    def _statement(self, node: Node, more: list[Node]) -> list[Clause]:
        written = self.text.between(node, more[-1] if more else node)
        if kind(node) not in ("chain", "kinded"):
            advice = "Write ranges such as 'x > 0', '0 < p < 1', 'mu real' or 'k in 0..n'."
            raise self.text.error(start(node), f"'{written[:60]}' is not a range", advice)
        parts = [child for child in node.children if kind(child) != "KIND"]
        # A bound that stands alone may still be a product, as in x > ab.
        claims = tuple((self.reader.value(_as_run(token)), claim) for token, claim in _claims(node))
        claims = tuple((symbol, claim) for symbol, claim in claims if symbol.is_Symbol)
        firm = [symbol for symbol, claim in claims if claim <= Claim.LIKELY]
        relations = [RELATIONS.get(token) for token in parts[1::2]]
        spans, clauses = [], []
        if kind(node) == "kinded":
            spans.append(self._named_set([c for c in node.children if kind(c) == "KIND"], parts[0]))
        if relations in (["in"], ["="]):
            spans.append(self._set(parts[2], more, written))
        elif relations == ["!="] and firm:
            # Leaving out one point changes no integral. Of integers it would, and Domain refuses that.
            other = self.reader.value(parts[2])
            clauses.append(Clause((firm[0], other), (), claims, written))
        elif relations:
            clauses.append(self._chain(parts, claims, written))
        if spans and not firm:
            raise self.text.error(start(node), f"'{written[:60]}' declares no name", "Put one name first.")
        return [span.holding(symbol, written) for symbol in firm for span in spans] + clauses

    def _chain(self, parts: list[Node], claims: tuple[tuple[Symbol, Claim], ...], written: str) -> Clause:
        relations = [RELATIONS.get(token, "") for token in parts[1::2]]
        if not (set(relations) <= {"<", "<="} or set(relations) <= {">", ">="}):
            advice = "Use inequalities that all point one way, as in 0 < p < 1."
            raise self.text.error(start(parts[1]), f"Cannot read '{written[:60]}' as a range", advice)
        step = 1 if relations[0][0] == "<" else -1
        terms = tuple(self.reader.value(part) for part in parts[::2])
        return Clause(terms[::step], tuple("=" in r for r in relations)[::step], claims, written)

    def _named_set(self, tokens: list[Node], subject: Node) -> Span:
        words = [re.sub(r"\\text[a-z]*|[{}\s]", "", token) for token in tokens]
        if all(word in (*SIGNS, "real", "integer") for word in words):
            signs = [word for word in words if word in SIGNS]
            if len(signs) > 1:
                raise self.text.error(start(tokens[1]), "Two signs are given", "Keep one.")
            return signed_span(signs[0] if signs else None, "integer" in words)
        plain = unicodedata.normalize("NFKC", "".join(words))
        plain = re.sub(r"^(in|∈|\\in)|\\math(bb|bf|rm|cal)|S\.|[_^]", "", plain)
        found = re.fullmatch(r"(Positive|NonNegative)?([Rr]eals?|[Ii]ntegers|[Nn]aturals|[RNZ])(.*)", plain)
        marks = {"": None, "-": "negative", "−": "negative"}
        marks |= dict.fromkeys(["+", ">0", "+*", "*+", "Positive"], "positive")
        marks |= dict.fromkeys(
            ["0", "0+", "+0", "≥0", ">=0", r"\ge0", r"\geq0", "NonNegative"], "nonnegative"
        )
        letter, mark = (found[2][0].upper(), (found[1] or "") + found[3]) if found else ("", "?")
        if sole(subject, "group") is not None:
            mark = mark.rstrip("23456789")
        if letter == "N" and mark in ("*", "1"):
            mark = "+"
        if mark not in marks:
            raise self.text.error(start(tokens[0]), "Cannot read this set", "Write it as an inequality.")
        if letter == "N" and not mark:
            name = self.text.between(subject, subject)
            raise self.text.ambiguous(subject, tokens[-1], f"'{name} in 0..oo'", f"'{name} in 1..oo'")
        return signed_span(marks[mark], letter != "R")

    def _set(self, node: Node, more: list[Node], written: str) -> Span:
        group, listed = sole(node, "group"), [node, *more]
        if not more and (ends := _python_range(node)):
            first, stop, *step = [S.Zero] * (len(ends) == 1) + [self.reader.value(end) for end in ends]
            if step in ([], [1]):
                return Span(first, stop - 1, integer=True)
            advice = "Number the values from 0, and write the step in the formula."
            raise self.text.error(start(ends[2]), "A range of integers must have a step of 1", advice)
        if group is not None and not more:
            opening, closing, listed = group.children[0], group.children[-1], items(group)
            plain = all(kind(item) not in ("span", "dots") for item in listed)
            if opening in ("(", "[") and closing in (")", "]") and len(listed) == 2 and plain:
                low, high = map(self.reader.value, listed)
                return Span(low, high, (opening == "[", closing == "]"))
        values: list[Expr | None] = []
        for item in listed:
            for part in item.children if kind(item) in ("span", "dots") else [item]:
                values.append(None if kind(part) == "DOTS" else self.reader.value(part))
        return consecutive(values, written)


def _python_range(node: Node) -> list[Node]:
    """The arguments of range(n) or np.arange(1, n), which leave out their upper end."""
    if kind(node) != "run" or [kind(child) for child in node.children] != ["NAME", "group"]:
        return []
    name, group = node.children
    return items(group) if name.rpartition(".")[2] in ("range", "arange") and len(items(group)) <= 3 else []


def _as_run(token: Node) -> Node:
    from lark import Tree

    return Tree("run", [token])


def _has_names(node: Node) -> bool:
    if kind(node) == "NAME":
        return names.canonical(str(node)).rpartition(".")[2] not in CONSTANTS
    return any(_has_names(child) for child in getattr(node, "children", ()))


def _name(node: Node) -> Node | None:
    token = sole(node, "NAME")
    if token is None or "." in token or CONSTANTS.get(names.canonical(str(token))) is oo:
        return None
    return token


def _claims(node: Node) -> list[tuple[Node, Claim]]:
    """The names that stand alone in a clause, in the order written."""
    if kind(node) not in ("chain", "kinded"):
        return [(token, Claim.FIRM)] if (token := _name(node)) else []
    parts = [child for child in node.children if kind(child) != "KIND"]
    if len(parts) == 1 or RELATIONS.get(parts[1]) in ("in", "=", "!="):
        group = sole(parts[0], "group")
        tokens = [_name(item) for item in (items(group) if group is not None else parts[:1])]
        return [(token, Claim.FIRM) for token in tokens] if all(tokens) else []
    sides = parts[::2]
    if len(sides) > 2:
        ranks = [Claim.LOOSE, *[Claim.FIRM] * (len(sides) - 2), Claim.LOOSE]
    elif _name(sides[0]):
        ranks = [Claim.LIKELY if _name(sides[1]) and _has_names(sides[1]) else Claim.FIRM, Claim.NONE]
    else:
        ranks = [Claim.NONE, Claim.LOOSE if _has_names(sides[0]) or _bars(sides[0]) else Claim.FIRM]
    found = [(token, rank) for side, rank in zip(sides, ranks, strict=True) if (token := _name(side))]
    if (inside := _bars(sides[0])) is not None and len(sides) == 2:
        return [(inside, Claim.FIRM)] + [(token, Claim.NONE) for token, _ in found]
    return found


def _bars(node: Node) -> Node | None:
    """The name in |rho| or abs(rho)."""
    if kind(node) != "run" or kind(group := node.children[-1]) != "group" or len(items(group)) != 1:
        return None
    before = [str(child).rpartition(".")[2].lower() for child in node.children[:-1]]
    barred = not before and group.children[0].endswith(("|", "∣", "vert"))
    return _name(items(group)[0]) if barred or before == ["abs"] else None
