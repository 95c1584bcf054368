"""The places inside the ranges at which a formula divides by 0 and yet has a finite limit."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import sympy
from sympy import Basic, Expr, ImmutableMatrix, S, Symbol

from jeffreys_sym.budget import allowance
from jeffreys_sym.domains import Domain, equal, is_empty, limit, sign
from jeffreys_sym.steps import Step

REMOVABLE = "A removable singularity"
WORK_PER_PLACE = 40_000
"""What the limits at one place may spend. It keeps an explanation from stalling."""
MOST_PLACES = 6
"""Only so many zeros of the denominators are examined, for the same reason."""
LONGEST_SHOWN = 80
"""A limit with more operations is stated to exist, but is not written out."""


def _zeros(divisor: Expr, symbols: Sequence[Symbol]) -> Iterator[tuple[Symbol, Expr]]:
    """The zeros that are plain to see: that of a linear factor, or else 0 or 1."""
    for factor, _ in sympy.factor_list(divisor)[1] if divisor.is_polynomial() else [(divisor, 1)]:
        own = [symbol for symbol in symbols if factor.has(symbol)]
        if linear := [symbol for symbol in own if factor.diff(symbol).is_number]:
            yield linear[-1], sympy.expand(linear[-1] - factor / factor.diff(linear[-1]))
        else:
            yield from ((s, x) for s in own for x in (S.Zero, S.One) if factor.xreplace({s: x}) == 0)


def _is_inside(symbol: Symbol, place: Expr, domain: Domain) -> bool:
    return not any(is_empty(domain.where([side * (symbol - place)])) for side in (1, -1))


def _two_sided_limit(expr: Expr, symbol: Symbol, place: Expr, domain: Domain) -> Expr | None:
    roots = [factor for factor in sympy.Mul.make_args(expr) if factor.is_Pow and factor.exp == S.Half]
    if roots and sign(expr / sympy.Mul(*roots), domain) == 1:
        # The square of a root is far easier to expand.
        square = _two_sided_limit(expr**2, symbol, place, domain)
        return None if square is None else sympy.sqrt(square)
    below = limit(expr, symbol, place, 1, domain)
    above = None if below is None or below.is_infinite else limit(expr, symbol, place, -1, domain)
    return below if above is not None and (above == below or equal(above, below, domain)) else None


def removable_singularities(value: Basic, name: Basic | None, domain: Domain) -> Iterator[Step]:
    """A step for each such place whose limit can be proved to be the same from both sides."""
    if value.has(sympy.Integral, sympy.Sum, sympy.Piecewise, sympy.Indexed):
        return
    symbols = [span.symbol for span in domain.ranges if not span.integer]
    powers = sorted(value.atoms(sympy.Pow), key=sympy.default_sort_key)
    divisors = (power.base for power in powers if power.exp.is_negative and not power.base.is_positive)
    places = dict.fromkeys(zero for divisor in divisors for zero in _zeros(divisor, symbols))
    inside = [(symbol, place) for symbol, place in places if _is_inside(symbol, place, domain)]
    entries = list(value) if value.is_Matrix else [value]
    for symbol, place in inside[:MOST_PLACES]:
        limits = {}
        with allowance(WORK_PER_PLACE):
            for entry in dict.fromkeys(entries):
                if (found := _two_sided_limit(entry, symbol, place, domain)) is None:
                    break
                limits[entry] = found
        if limits.keys() == {*entries}:
            there = [limits[entry] for entry in entries]
            whole = ImmutableMatrix(*value.shape, there) if value.is_Matrix else there[0]
            text = "At {0} = {1} the formula divides by 0, but it has the same finite limit from both sides."
            shown = sympy.count_ops(there) <= LONGEST_SHOWN
            left = None if name is None or name.has(symbol) else name
            text += " That limit is its value" + (":" if shown else ".")
            yield Step(REMOVABLE, text, ((left, whole),) * shown, (symbol, place))
