"""Conditions as people print them: the two bounds of one quantity make a chain, such as −1 < ρ < 1."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from sympy import And, Basic, Expr, default_sort_key
from sympy.core.symbol import Str

_LOWER, _UPPER = {">": "<", ">=": "<="}, ("<", "<=")


class Between(Basic):
    """low < quantity < high. Its arguments are these five, with each sign as "<" or "<="."""

    def _sympystr(self, printer: Any) -> str:
        return " ".join(part.name if isinstance(part, Str) else printer.doprint(part) for part in self.args)

    def _latex(self, printer: Any) -> str:
        signs = {"<": "<", "<=": r"\leq"}
        return " ".join(
            signs[part.name] if isinstance(part, Str) else printer.tex(part) for part in self.args
        )


def _bound(clause: Basic) -> tuple[Expr, str, Expr] | None:
    """An inequality as the quantity, its sign and the bound. A number is never the quantity."""
    if not clause.is_Relational or clause.rel_op not in (*_LOWER, *_UPPER):
        return None
    if clause.lhs.is_number:
        return clause.rhs, clause.rel_op.translate(str.maketrans("<>", "><")), clause.lhs
    return clause.lhs, clause.rel_op, clause.rhs


def chained(clauses: Iterable[Basic]) -> list[Basic]:
    """The clauses in order, with a lower and an upper bound of the same quantity joined."""
    found: list[Basic] = []
    for clause in clauses:
        own = _bound(clause)
        for place, other in enumerate(map(_bound, found)):
            if own and other and own[0] == other[0] and (own[1] in _LOWER) != (other[1] in _LOWER):
                lower, upper = (own, other) if own[1] in _LOWER else (other, own)
                found[place] = Between(lower[2], Str(_LOWER[lower[1]]), own[0], Str(upper[1]), upper[2])
                break
        else:
            found.append(clause)
    return found


def clauses_of(condition: Basic) -> list[Basic]:
    """The parts of a condition that must all hold, chained and in the order of their symbols."""
    return chained(
        sorted(
            And.make_args(condition), key=lambda c: (sorted(map(str, c.free_symbols)), default_sort_key(c))
        )
    )
