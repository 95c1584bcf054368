"""Ranges, as text or as SymPy objects, to chains of inequalities."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import IntEnum

from sympy import Expr, S, Symbol

from jeffreys_sym.errors import InputError
from jeffreys_sym.parsing import names, size_limits
from jeffreys_sym.parsing.conditions import RELATIONS, with_listed_values
from jeffreys_sym.parsing.function_names import CONSTANTS
from jeffreys_sym.parsing.number_sets import Span, listed_set, named_set
from jeffreys_sym.parsing.reader import Reader
from jeffreys_sym.parsing.syntax import Node, Text, items, kind, sole, start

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

    @classmethod
    def of(cls, symbol: Symbol, span: Span, written: str) -> Clause:
        """The clause that declares `symbol` to lie in `span`."""
        closed = (True, True) if span.integer else span.closed
        if span.integer and any(
            end.is_number and end.is_integer is False and end.is_finite for end in (span.low, span.high)
        ):
            raise InputError(f"The ends of '{written}' are not integers. For an interval, write a < x < b.")
        return cls((span.low, symbol, span.high), closed, ((symbol, Claim.FIRM),), written, span.integer)


def stand_in(name: str) -> Symbol:
    """The symbol for a name until its range is known, and with that its assumptions."""
    return Symbol(name, real=True)


class TextRanges:
    """The ranges in one text. Its `subjects` are known first, since any bound may use them."""

    def __init__(self, text: Text) -> None:
        self.text = text
        self.nodes = text.statements()
        self.reader = Reader(text, {})
        self.subjects: list[str] = []
        for node, _ in with_listed_values(self.nodes):
            for token, claim in _claims(node):
                if len(token) > size_limits.MAX_NAME_LENGTH:
                    raise size_limits.past_limit("The length of a name", size_limits.MAX_NAME_LENGTH)
                if claim <= Claim.LIKELY:
                    self.subjects.append(Reader(text, {}, new_names="any").undeclared(token).name)

    def clauses(self, symbols: Mapping[str, Symbol]) -> list[Clause]:
        self.reader = Reader(self.text, symbols, new_names="in ranges")
        found: list[Clause] = []
        waiting: list[Node] = []
        with self.reader.guarded():
            statements = with_listed_values(self.nodes)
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
            spans.append(named_set(self.reader, [c for c in node.children if kind(c) == "KIND"], parts[0]))
        if relations in (["in"], ["="]):
            spans.append(listed_set(self.reader, parts[2], more, written))
        elif relations == ["!="] and firm:
            # Leaving out one point changes no integral. Of integers it would, and Domain refuses that.
            other = self.reader.value(parts[2])
            clauses.append(Clause((firm[0], other), (), claims, written))
        elif relations:
            clauses.append(self._chain(parts, claims, written))
        if spans and not firm:
            raise self.text.error(start(node), f"'{written[:60]}' declares no name", "Put one name first.")
        return [Clause.of(symbol, span, written) for symbol in firm for span in spans] + clauses

    def _chain(self, parts: list[Node], claims: tuple[tuple[Symbol, Claim], ...], written: str) -> Clause:
        relations = [RELATIONS.get(token, "") for token in parts[1::2]]
        if not (set(relations) <= {"<", "<="} or set(relations) <= {">", ">="}):
            advice = "Use inequalities that all point one way, as in 0 < p < 1."
            raise self.text.error(start(parts[1]), f"Cannot read '{written[:60]}' as a range", advice)
        step = 1 if relations[0][0] == "<" else -1
        terms = tuple(self.reader.value(part) for part in parts[::2])
        return Clause(terms[::step], tuple("=" in r for r in relations)[::step], claims, written)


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
