"""What is left of a domain once some of its symbols have values."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.domains import Domain, Range, sample, without_implied
from jeffreys_sym.errors import InputError
from jeffreys_sym.parsing import write_ranges, write_text, write_values


def restricted(domain: Domain, values: Mapping[Symbol, Expr], *, strict: bool = False) -> Domain:
    """Raises `InputError` if nothing is left. A symbol that a value uses, as in σ → 2σ, keeps its range.

    If `strict`, the value of an integer must be known to be one.
    """
    olds = {symbol: sympy.Dummy(**symbol.assumptions0) for symbol in values}
    used = {s for value in values.values() for s in value.free_symbols}
    left = domain.xreplace(olds) + Domain(tuple(domain[s] for s in values if s in used))
    for symbol, value in values.items():
        span = left[olds[symbol]]
        if value.is_infinite:
            raise InputError(
                f"{symbol} cannot be infinite. Give a finite value, or declare the limit by itself."
            )
        if span.integer and (not value.is_integer if strict else value.is_integer is False):
            raise InputError(f"{symbol} is an integer, so it cannot be {write_text(value)}.")
        if (span.low_closed and value == span.low) or (span.high_closed and value == span.high):
            left = replace(left, ranges=tuple(Range(r.symbol) if r is span else r for r in left.ranges))
        left = left.eliminating(olds[symbol], value)
    ranges = sorted(left.ranges, key=lambda span: domain.symbols.index(span.symbol))
    free = Domain(tuple(r.xreplace({old: values[s] for s, old in olds.items()}) for r in ranges))
    needed = without_implied([sympy.Gt(gap, 0, evaluate=False) for gap in left.constraints], free)
    left = free.where(gap for gap in left.constraints if needed.has(sympy.Gt(gap, 0, evaluate=False)))
    if needed is S.false or sample(left, 1) is None:
        given = write_values(values)
        raise InputError(f"{given} is outside the ranges {write_ranges(domain)}. Choose a value inside them.")
    return left
