"""What a domain implies about conditions, and the part of a domain in which conditions hold."""

from __future__ import annotations

from collections.abc import Iterable

import sympy
from sympy import Expr, S
from sympy.logic.boolalg import Boolean

from jeffreys_sym.algebra.attempts import ask
from jeffreys_sym.algebra.convert import Converter, field_over
from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.algebra.sign_proofs import DOUBTS, Contradiction
from jeffreys_sym.algebra.tidy import tidy

STRICT = sympy.Gt | sympy.Lt
INEQUALITY = STRICT | sympy.Ge | sympy.Le


def holds(condition: Boolean, domain: Domain) -> bool | None:
    """Whether a condition is true throughout the domain, or false throughout. `None` if neither is proved.

    For real symbols, throughout means at almost every point.
    """
    return ask(domain, lambda convert: convert.holds(condition))


def is_empty(domain: Domain) -> bool:
    """Whether it is proved that no point satisfies the ranges and the constraints."""
    try:
        field_over(domain)
    except DOUBTS as doubt:
        return isinstance(doubt, Contradiction)
    return False


def assuming(domain: Domain, *conditions: Boolean) -> Domain:
    """The domain, narrowed by those conditions that it can express without the loss of a point.

    They are the strict inequalities, and all inequalities between integers. The others are ignored.
    """
    gaps = []
    for condition in _conjuncts(conditions):
        if isinstance(condition, INEQUALITY):
            gap, strict = condition.gts - condition.lts, isinstance(condition, STRICT)
            if gap.is_integer:
                gaps.append(gap - S.Half if strict else gap + S.Half)
            elif strict:
                gaps.append(gap)
    return domain.where(gaps)


def interior(domain: Domain, *conditions: Boolean) -> Domain:
    """The domain, narrowed by all the inequalities among the conditions. A weak one between reals loses its edge."""
    gaps = (c.gts - c.lts for c in _conjuncts(conditions) if isinstance(c, sympy.Ge | sympy.Le))
    return assuming(domain, *conditions).where(gap for gap in gaps if not gap.is_integer)


def without_implied(conditions: Iterable[Boolean], domain: Domain) -> Boolean:
    """The conjunction of the conditions, less each inequality that the domain and the others imply.

    It is `false` if they are proved to contradict the domain.
    """
    simpler = [
        sympy.Or(*(without_implied([case], domain) for case in c.args)) if isinstance(c, sympy.Or) else c
        for c in _conjuncts(conditions)
    ]
    kept = _essential(simpler, domain)
    return S.false if kept is None else sympy.And(*kept)


def unproved(gaps: Iterable[Expr], domain: Domain) -> list[Expr]:
    """The same for expressions that must each be positive. Those left lose their factors of known sign."""
    # The last is tested first, since an earlier one may be what makes a later one real.
    conditions = [sympy.Gt(gap, 0, evaluate=False) for gap in dict.fromkeys(gaps)][::-1]
    essential = _essential(conditions, domain)
    kept: list[Expr] = []
    for condition in reversed(conditions if essential is None else essential):
        kept.append(without_known_factors(condition.lhs, domain.where(kept)))
    return kept


def without_known_factors(gap: Expr, domain: Domain) -> Expr:
    """An expression with the same sign on the domain, which has only the factors whose sign is unknown."""

    def question(convert: Converter) -> Expr:
        field, value = convert.field, convert(gap)
        return gap if field.sign(value) is not None else tidy(field, field.signs.doubtful(value))

    found = ask(domain, question)
    return gap if found is None else found


def _conjuncts(conditions: Iterable[Boolean]) -> list[Boolean]:
    return sorted(sympy.And.make_args(sympy.And(*conditions)), key=sympy.default_sort_key)


def _essential(conditions: list[Boolean], domain: Domain) -> list[Boolean] | None:
    """The conditions that the others do not imply, or `None` if one is false wherever the others hold."""
    kept = conditions
    for condition in (c for c in conditions if isinstance(c, INEQUALITY)):
        others = [c for c in kept if c != condition]
        truth = holds(condition, assuming(domain, *others))
        if truth:
            kept = others
        elif truth is False:
            # A ≥ that fails almost everywhere may still hold on an edge, as a ≥ b and b ≥ a do.
            return None if isinstance(condition, STRICT) or not others else kept
    return kept
