"""Writing a value in differences such as μ − μ′, where it depends on two symbols only through those."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

import sympy

from jeffreys_sym.algebra.circular_functions import COS, SIN
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.generators import FAILURES, side_of
from jeffreys_sym.algebra.rational import ZERO, Rat
from jeffreys_sym.algebra.tidy import tidy


def with_differences(
    field: Field, value: Rat, pairs: Sequence[tuple[sympy.Symbol, sympy.Symbol]]
) -> sympy.Expr:
    """The value in SymPy, with a − b kept whole for each pair (a, b) of locations that enter only so."""
    names = {}
    for first, second in pairs:
        a, b = field.symbols[first], field.symbols[second]
        if a.lone is None or b.lone is None or a == b or not {a.lone, b.lone} <= field.uses(value):
            continue
        waves = (own for own in field.gens if own.head in (COS, SIN))
        if field.sign(a) and not any(a.lone in own.uses for own in waves):
            continue  # a scale or a shape
        with suppress(*FAILURES):
            name = sympy.Dummy(real=True)
            gap = field.variable(*side_of(ZERO, field.sign(a - b), (None, None)), symbol=name)
            shifted = field.reduce(field.substitute(value, {b.lone: a - gap}))
            if a.lone not in field.uses(shifted):
                value, names[name] = shifted, first - second
    return tidy(field, value).xreplace(names)
