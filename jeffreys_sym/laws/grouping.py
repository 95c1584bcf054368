"""Interval censoring: the law of the index of the interval that an observation falls in."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

import sympy
from sympy import Expr, S

from jeffreys_sym.domains import Domain, Range, at_least, narrowed, simplified, symbol_for
from jeffreys_sym.errors import InputError, UnsupportedError
from jeffreys_sym.inputs import Expression
from jeffreys_sym.laws.bounds import clamped, fixed_ends, mass_if_at_least, read_bounds
from jeffreys_sym.laws.constants import redeclared
from jeffreys_sym.laws.law import Law
from jeffreys_sym.laws.probabilities import probability
from jeffreys_sym.parsing import Scope, write_text
from jeffreys_sym.steps import Step, Steps

# Each interval is a case of the density, and costs an integral.
MOST_EDGES = 64


def grouped(law: Law, sources: Expression | Iterable[Expression]) -> Law:
    """The index is 0 up to the first edge, and each interval holds its right end. It keeps the variable's name."""
    law.require_independent("group")
    span, *others = law.support.ranges
    if others:
        raise UnsupportedError(
            "Only a law of one variable can be grouped.", "Declare the other variables as known constants."
        )
    before = law
    law, edges = _read_edges(law, _listed(sources))
    masses = [_mass(law, low, high) for low, high in pairwise([-S.Infinity, *edges, S.Infinity])]
    possible = [index for index, mass in enumerate(masses) if mass != 0]
    if len(possible) < 2:
        raise InputError("Every observation falls in the same interval.", "Give an edge inside the support.")
    first, last = S(possible[0]), S(possible[-1])
    index = symbol_for(span.symbol.name, first, last, integer=True)
    cases = [(masses[k], index <= k) for k in range(first, last)]
    kept = [index if symbol == span.symbol else symbol for symbol in law.scope.symbols.values()]
    text = "The variable becomes the index of its interval, which is 0 up to the first edge."
    equations = tuple((sympy.Function("P")(k), masses[k]) for k in possible)
    return replace(
        law,
        density=sympy.Piecewise(*cases, (masses[last], True)),
        support=Domain((Range(index, first, last, integer=True),)),
        scope=Scope.of(kept, {own: user for own, user in law.scope.outer.items() if own != span.symbol}),
        atoms=(),
        total=S.One,
        history=Steps(before.statement(), Step("Grouping", text, equations)),
    )


def _listed(sources: Expression | Iterable[Expression]) -> list[Expression]:
    if isinstance(sources, str):
        sources = [item for item in re.split(r",(?![^()]*\))", sources.strip("[] ")) if item.strip()]
    edges = list(sources) if isinstance(sources, Iterable) else [sources]
    if not 0 < len(edges) <= MOST_EDGES or any(edge is None for edge in edges):
        raise InputError(f"Give from 1 to {MOST_EDGES} edges, each a number or a name, as in [1, 2, 'c'].")
    return edges


def _read_edges(law: Law, sources: Sequence[Expression]) -> tuple[Law, list[Expr]]:
    """The edges, and the law with their new names as known constants that are in order inside the support."""
    (span,) = law.support.ranges
    edges, new, scope = read_bounds(law, span, sources)
    first, last = fixed_ends(law, span)
    steps = [b - a for a, b in pairwise([first - int(span.integer), *edges, last]) if (b - a).is_finite]
    own = [gap for gap in steps if gap.has(*new.symbols) and not gap.has(*law.params.symbols)]
    new, scope, renamed = redeclared(narrowed(new, own, law.known), scope)
    edges = [S(edge.xreplace(renamed)) for edge in edges]
    law = replace(law, known=law.known + new, scope=scope)
    for low, high in pairwise(edges):
        if at_least(low, high, law.ambient):
            raise InputError(
                f"The edge {write_text(high)} is not above the edge {write_text(low)} before it.",
                "Give the edges in increasing order, each once.",
            )
        law = law.requiring([high - low] if (high - low).is_finite else [])
    return law, edges


def _mass(law: Law, low: Expr, high: Expr) -> Expr:
    """The probability that low < x ≤ high."""
    (span,), ambient = law.support.ranges, law.ambient
    atoms = sympy.Add(
        *(
            mass_if_at_least(a.mass, high, a.location, ambient)
            - mass_if_at_least(a.mass, low, a.location, ambient)
            for a in law.atoms
        )
    )
    if span.integer:
        low, high = sympy.floor(low) + 1, sympy.floor(high)
    slack = int(span.integer)
    ends = ((low, span.high), (span.low, high), (low, high))
    if any(at_least(start, end + slack, ambient) for start, end in ends):
        return atoms
    found = probability(law, law.support.with_range(clamped(span, low, high, ambient))).value
    return simplified(found + atoms, ambient) if law.atoms else found
