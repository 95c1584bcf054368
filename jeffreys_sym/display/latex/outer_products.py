"""A regression's matrix as the literature writes it: one weighted sum of outer products, Σ w zᵀz."""

from __future__ import annotations

import itertools
from collections import Counter
from functools import lru_cache
from typing import Any

from sympy import Add, Expr, ImmutableMatrix, Mul, S, Sum

from jeffreys_sym.display.latex.caching import free_symbols

Product = tuple[Expr, Counter[Expr]]
"""A number, and the power of each other factor."""
_SMALLEST = 3


class Row(Expr):
    """A row vector."""

    is_commutative = True


class Outer(Expr):
    """A `Row`'s transpose times the row."""

    is_commutative = True


class Gradient(Expr):
    """The name of a gradient, from that of the function."""

    is_commutative = True


class Blocks(Expr):
    """A block-diagonal matrix."""

    is_commutative = True


def _factors(expr: Expr) -> Product:
    number, rest = expr.as_coeff_mul()
    powers: Any = Counter()
    for factor in rest:
        base, power = factor.args if factor.is_Pow and factor.exp.is_Integer else (factor, 1)
        powers[base] += int(power)
    return number, powers


def _joined(number: Expr, powers: Counter[Expr]) -> Expr:
    return Mul(number, *(base**power for base, power in powers.items() if power))


@lru_cache(maxsize=1024)
def _summand(entry: Expr, limits: Any) -> Product | None:
    """The f of an entry Σf, with the factors that all its terms share taken out."""
    number, powers = _factors(entry)
    if not limits:
        return number, powers
    sums = [base for base in powers if isinstance(base, Sum)]
    if not sums:
        powers[limits[0][2] - limits[0][1] + 1] -= 1
        return number, powers
    if len(sums) > 1 or sums[0].limits != limits or powers.pop(sums[0]) != 1:
        return None
    terms = [_factors(term) for term in Add.make_args(sums[0].function)]
    if len(terms) == 1:
        powers.update(terms[0][1])
        return number * terms[0][0], powers
    everywhere = set.intersection(*(set(term) for _, term in terms))
    shared = Counter({base: min(term[base] for _, term in terms) for base in everywhere})
    for _, term in terms:
        term.subtract(shared)
    powers.update(shared)
    powers[_sum_of(frozenset((c, frozenset(item for item in t.items() if item[1])) for c, t in terms))] += 1
    return number, powers


@lru_cache(maxsize=64)
def _sum_of(terms: frozenset[Any]) -> Expr:
    return Add(*(_joined(number, Counter(dict(powers))) for number, powers in terms))


def _quotient(above: Product, below: Product) -> Product:
    powers = above[1].copy()
    powers.subtract(below[1])
    return above[0] / below[0], Counter({base: power for base, power in powers.items() if power})


def _rank_one(rows: list[list[Expr]]) -> Expr | None:
    if len(rows) < _SMALLEST or any(entry is S.Zero for row in rows for entry in row):
        return None
    limits = next((f.limits for f in Mul.make_args(rows[-1][-1]) if isinstance(f, Sum)), ())
    top = [product for entry in rows[0] if (product := _summand(entry, limits))]
    if len(limits) > 1 or len(top) < len(rows):
        return None
    vector = [_quotient(product, top[0]) for product in top]
    for j, k in itertools.combinations_with_replacement(range(1, len(rows)), 2):
        product = _summand(rows[j][k], limits)
        if product is None or _quotient(product, top[j]) != vector[k]:
            return None
    # With no intercept, (1, y/x, z/x) is better as (x, y, z).
    lowest = Counter({b: min(z[b] for _, z in vector) for _, z in vector for b in z if b.is_Atom})
    row = Row(*(_joined(*_quotient(product, (S.One, lowest))) for product in vector))
    weight = Mul.make_args(_joined(*top[0]) * _joined(S.One, lowest) ** 2)
    if not limits:
        return Mul(*weight, Outer(row))
    inside = [factor for factor in weight if limits[0][0] in free_symbols(factor)]
    return Mul(*(factor for factor in weight if factor not in inside), Sum(Mul(*inside, Outer(row)), *limits))


@lru_cache(maxsize=64)
def outer_form(matrix: ImmutableMatrix) -> Expr | None:
    """None unless the matrix, or one of its diagonal blocks, has that form."""
    rows = matrix.tolist()
    if matrix.rows < _SMALLEST or rows != [list(column) for column in zip(*rows, strict=True)]:
        return None
    cuts = [k for k in range(len(rows) + 1) if all(e is S.Zero for row in rows[:k] for e in row[k:])]
    blocks = [[row[low:high] for row in rows[low:high]] for low, high in itertools.pairwise(cuts)]
    forms = [_rank_one(block) for block in blocks]
    if len(forms) == 1 or all(form is None for form in forms):
        return forms[0]
    return Blocks(*(ImmutableMatrix(b) if f is None else f for b, f in zip(blocks, forms, strict=True)))
