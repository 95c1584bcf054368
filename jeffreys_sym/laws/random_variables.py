"""The law of a `sympy.stats` variable.

SymPy keeps no ranges for a family's arguments, and some of its supports are wrong. The ranges come from the
family's check and from its formula. Of the supports that the formula allows, we keep one whose total is 1.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial, reduce

import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.domains import (
    Domain,
    Range,
    holds,
    larger,
    monotonic_root,
    narrowed,
    sign,
    smaller,
)
from jeffreys_sym.errors import InputError
from jeffreys_sym.inputs import Names, Ranges
from jeffreys_sym.laws.constants import redeclared
from jeffreys_sym.laws.law import Law
from jeffreys_sym.laws.normalising import normalised
from jeffreys_sym.laws.stats_objects import Description, described
from jeffreys_sym.parsing import Scope, read_expression, read_names, read_ranges


def law_of_random_variable(X: sympy.Basic, params: Ranges | Names | None) -> Law:
    """The law that the arguments of `Model.from_random_variable` declare."""
    description = described(X)
    # A count, such as the χ² law's, may be real if the formula is then still a law.
    whole = [count for count in description.counts if count.is_Symbol and not count.is_integer]
    choices = [whole] if not whole or description.ranges[0].integer else [[], whole]
    errors: dict[Law, str] = {}
    for integers in choices:
        for law in _candidates(description, params, integers):
            if law not in errors:
                try:
                    return normalised(law, False)
                except InputError as error:
                    errors[law] = error.cause
    raise InputError(
        f"SymPy's density for {X} is not a law on any support that we tried. {next(iter(errors.values()))}",
        "Give ranges in params, or declare the law with Model().",
    )


def _candidates(
    description: Description, params: Ranges | Names | None, integers: list[Symbol]
) -> Iterator[Law]:
    variables = [span.symbol for span in description.ranges]
    scope = Scope()
    for symbol in (*variables, *description.symbols):
        _, scope = read_expression(symbol, scope, new_names=True)

    def own(expr: Expr) -> Expr:
        return expr if expr.is_infinite else read_expression(expr, scope)[0]

    support = Domain(
        tuple(Range(own(r.symbol), own(r.low), own(r.high), r.integer) for r in description.ranges)
    )
    ambient = Domain.assumed(map(own, description.symbols))
    chosen, given = _chosen(params, ambient, scope)
    counts = {*map(own, integers), *(r.symbol for r in given.ranges if r.integer)}
    counts |= {s for r in support.ranges if r.integer for s in r.bound_symbols}
    ambient = Domain(tuple(_as_integer(r) if r.symbol in counts else r for r in ambient.ranges))
    if chosen is None:
        chosen = [r.symbol for r in ambient.ranges if not r.integer] or list(ambient.symbols)
    # With the constants first, no parameter comes to bound one of them.
    ambient = Domain(
        (*(r for r in ambient.ranges if r.symbol not in chosen), *(ambient[symbol] for symbol in chosen))
    )
    gaps = [gap for span in given.ranges for gap in span.gaps()] + list(given.constraints)
    gaps += map(own, description.positive)
    gaps += [r.high - r.low + int(r.integer) for r in support.ranges if not (r.high - r.low).is_infinite]
    edges = [gap for gap in gaps if gap.has(*support.symbols)]
    ambient = narrowed(ambient, [gap for gap in gaps if gap not in edges and gap.free_symbols], Domain())
    ambient, scope, renamed = redeclared(ambient, scope)
    chosen, support = [renamed[symbol] for symbol in chosen], support.xreplace(renamed)
    edges = [S(edge.xreplace(renamed)) for edge in edges]
    for density, region in _supports(own(description.density), support, edges, ambient):
        region, named, renamed = redeclared(region, scope)
        whole = ambient + region
        own_params, known = ambient.parted(chosen)
        density = _unmasked(S(density.xreplace(renamed)), whole)
        outer = {symbol: user for symbol, user in named.outer.items() if symbol in whole.symbols}
        yield Law(density, region, own_params, known, Scope.of((region + own_params + known).symbols, outer))


def _as_integer(span: Range) -> Range:
    return (
        span
        if span.integer
        else replace(span, low=span.low + int(bool(span.symbol.is_positive)), integer=True)
    )


def _chosen(
    params: Ranges | Names | None, ambient: Domain, scope: Scope
) -> tuple[list[Symbol] | None, Domain]:
    """The parameters that the user named, and their ranges if those were given too."""
    if params is None:
        return None, Domain()
    given = Domain()
    items = params if isinstance(params, list | tuple | set | frozenset) else [params]
    if all(isinstance(i, Symbol) or (isinstance(i, str) and _only_names(i)) for i in items):
        chosen = list(read_names(params, scope))
    else:
        given, _ = read_ranges(params, Scope())
        chosen = list(read_names([symbol.name for symbol in given.symbols], scope))
        given = given.xreplace(dict(zip(given.symbols, chosen, strict=True)))
    if strangers := [symbol for symbol in chosen if symbol not in ambient.symbols]:
        raise InputError(
            f"{strangers[0]} is the variable itself, so it cannot be a parameter.", "Leave it out."
        )
    return chosen, given


def _only_names(text: str) -> bool:
    return all(item.strip().rstrip("'").isidentifier() for item in text.split(","))


def _supports(
    density: Expr, support: Domain, edges: list[Expr], ambient: Domain
) -> Iterator[tuple[Expr, Domain]]:
    """Each reading of the support, the likeliest first, with the density on it."""
    if len(support.ranges) == 1 and support.ranges[0].integer:
        yield density, Domain((_within(support.ranges[0], edges, ambient),))
    elif len(support.ranges) == 1:
        doubts = [edge for edge in edges if sign(edge, ambient + support) != 1]
        for chosen in (doubts, [], edges):
            yield density, Domain((_to_the_edges(support.ranges[0], chosen, ambient),))
    elif isinstance(density, sympy.Piecewise) and isinstance(tie := density.args[0][1], sympy.Eq):
        yield from _on_plane(density.args[0][0], support, tie.lhs - tie.rhs, ambient)
    yield density, support
    if len(support.ranges) > 1 and all((r.low, r.high) == (0, 1) for r in support.ranges):
        yield from _on_plane(density, support, sympy.Add(*support.symbols) - 1, ambient)


def _to_the_edges(span: Range, edges: list[Expr], ambient: Domain) -> Range:
    """With its ends moved, in or out, to where the formula stops being real."""
    lows: list[Expr] = []
    highs: list[Expr] = []
    for edge in edges:
        if found := monotonic_root(edge, span.symbol, ambient + Domain((span,))):
            direction, root = found
            (lows if direction > 0 else highs).append(root)
    low = reduce(partial(larger, domain=ambient), lows) if lows else span.low
    return replace(
        span, low=low, high=reduce(partial(smaller, domain=ambient), highs) if highs else span.high
    )


def _within(span: Range, edges: list[Expr], ambient: Domain) -> Range:
    """The integers at which each linear edge is positive."""
    for edge in edges:
        slope, start = edge.diff(span.symbol), S(edge.xreplace({span.symbol: S.Zero}))
        if slope == 1 and start.is_integer:
            span = replace(span, low=larger(span.low, 1 - start, ambient))
        elif slope == -1 and start.is_integer:
            span = replace(span, high=smaller(span.high, start - 1, ambient))
    return span


def _on_plane(density: Expr, support: Domain, zero: Expr, ambient: Domain) -> Iterator[tuple[Expr, Domain]]:
    """Without the last variable that the others determine."""
    for span in reversed(support.ranges):
        if (slope := zero.diff(span.symbol)) in (1, -1):
            value = {span.symbol: span.symbol - slope * zero}
            rest = Domain(tuple(r for r in support.ranges if r is not span))
            gaps = [S(gap.xreplace(value)) for gap in span.gaps()]
            yield S(density.xreplace(value)), narrowed(rest, gaps, ambient)
            return


def _unmasked(density: Expr, domain: Domain) -> Expr:
    """Without a condition that only repeats the support."""
    for value, condition in density.args if isinstance(density, sympy.Piecewise) else ():
        if (truth := holds(condition, domain)) is not False:
            return value if truth else density
    return density
