"""Taking a joint integrand apart into a sum of products over independent groups of variables."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import product
from math import prod

from sympy import Expr, Mul, Pow, Symbol, exp, log

from jeffreys_sym.algebra.ranges import Domain

_MOST_TERMS = 200
"""A product of sums is multiplied out only up to this many terms, since each is integrated by itself."""

Group = frozenset[Symbol]
Terms = list[list[Expr]]
"""A sum of products."""


def independent_parts(exprs: Sequence[Expr], over: Domain) -> list[Domain]:
    """The finest division of the domain such that each expression is a sum of products over its parts."""
    groups = [frozenset([symbol]) for symbol in over.symbols]
    links = [r.bound_symbols | {r.symbol} for r in over.ranges] + [c.free_symbols for c in over.constraints]
    links += [factor.free_symbols for expr in exprs for term in _expanded(expr, groups) for factor in term]
    for link in links:
        touched = [group for group in groups if group & link]
        if len(touched) > 1:
            groups = [group for group in groups if group not in touched] + [frozenset().union(*touched)]
    constraints = _by_group(over.constraints, groups)
    return [
        Domain(tuple(r for r in over.ranges if r.symbol in group), tuple(own))
        for group, own in zip(groups, constraints, strict=True)
    ]


def separated(expr: Expr, parts: Sequence[Domain]) -> Terms:
    """The expression as a sum of products, each with one factor for each part."""
    groups = [frozenset(part.symbols) for part in parts]
    return [
        [Mul(*own, evaluate=False) for own in _by_group(term, groups)] for term in _expanded(expr, groups)
    ]


def _by_group(exprs: Iterable[Expr], groups: Sequence[Group]) -> list[list[Expr]]:
    """Each expression under the group that it uses, or else under the first."""
    shares: list[list[Expr]] = [[] for _ in groups]
    for expr in exprs:
        used = expr.free_symbols
        shares[next((i for i, group in enumerate(groups) if group & used), 0)].append(expr)
    return shares


def _expanded(expr: Expr, groups: Sequence[Group]) -> Terms:
    """Multiply out only what mixes groups.

    A power or a log of a product is split without asking for signs: negative factors give NaN, not an error.
    """
    used = expr.free_symbols
    if sum(bool(group & used) for group in groups) < 2:
        return [[expr]]
    if expr.is_Add:
        return [term for arg in expr.args for term in _expanded(arg, groups)]
    if isinstance(expr, exp):
        return [[exp(Mul(*term), evaluate=False) for term in _expanded(expr.args[0], groups)]]
    if expr.is_Mul or (expr.is_Pow and expr.exp == 2):
        sums = [_expanded(arg, groups) for arg in (expr.args if expr.is_Mul else [expr.base] * 2)]
        if prod(map(len, sums)) <= _MOST_TERMS:
            return [[factor for term in terms for factor in term] for terms in product(*sums)]
    elif expr.is_Pow or isinstance(expr, log):
        first, *others = _expanded(expr.args[0], groups)
        if not others:
            bases = [Mul(*own) for own in _by_group(first, groups) if own] if _apart(first, groups) else first
            if not expr.is_Pow:
                return [[log(base, evaluate=False)] for base in bases]
            powers = [Mul(*term) for term in _expanded(expr.exp, groups)]
            return [[Pow(base, power, evaluate=False) for base in bases for power in powers]]
    return [[expr]]


def _apart(factors: Sequence[Expr], groups: Sequence[Group]) -> bool:
    return all(sum(bool(group & factor.free_symbols) for group in groups) < 2 for factor in factors)
