"""Running a computation in the canonical form, which may decline to answer or may depend on a sign."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from sympy import Expr
from sympy.core.function import AppliedUndef

from jeffreys_sym.algebra.convert import Converter, field_over
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.generators import Unknown
from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.algebra.sign_proofs import DOUBTS, Contradiction, Undecided
from jeffreys_sym.algebra.tidy import tidy

T = TypeVar("T")
# Each sign that a computation depends on doubles its cost.
MOST_SIGNS = 4


def attempt(computation: Callable[[], T]) -> T | None:
    """The computation's result, or `None` if the algebra declines to answer. Any other exception passes."""
    try:
        return computation()
    except DOUBTS:
        return None


def ask(domain: Domain, question: Callable[[Converter], T]) -> T | None:
    """As `attempt`, for a question that is given a converter into a new field over the domain."""
    return attempt(lambda: question(Converter(field_over(domain))))


def by_signs(
    domain: Domain, computation: Callable[[Field], T], facts: tuple[Expr, ...] = ()
) -> list[tuple[tuple[Expr, ...], T]]:
    """The computation's result for each combination of the signs that it depends on.

    Each result comes with the expressions that are positive in its case. An arbitrary function is taken to be
    positive. The algebra's exceptions pass, so call this inside `attempt`.
    """
    try:
        field = field_over(domain.where(facts))
    except Contradiction:
        return []
    try:
        return [(facts, computation(field))]
    except Undecided as doubt:
        gap = tidy(field, doubt.value)
        if len(facts) >= MOST_SIGNS or gap in facts or not gap.free_symbols <= set(domain.symbols):
            raise Unknown from None
    sides = (1,) if gap.has(AppliedUndef) else (1, -1)
    return [case for side in sides for case in by_signs(domain, computation, (*facts, gap * side))]
