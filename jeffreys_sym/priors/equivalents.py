"""Closed forms that an open integral or sum stays within constant multiples of, for judging propriety."""

from __future__ import annotations

from contextlib import suppress

import sympy
from sympy import Expr, S

from jeffreys_sym.algebra.asymptotics import limit
from jeffreys_sym.algebra.convert import Converter, field_over
from jeffreys_sym.algebra.ranges import Domain, Range
from jeffreys_sym.algebra.rational import Rat
from jeffreys_sym.algebra.signs import DOUBTS
from jeffreys_sym.algebra.tidy import tidy
from jeffreys_sym.calculus.cells import Cell, split
from jeffreys_sym.calculus.continuity import require_continuous
from jeffreys_sym.calculus.ends import ends_of
from jeffreys_sym.priors.forms import constant_and_rest
from jeffreys_sym.priors.masks import open_parts, per_row


def equivalent(part: Expr, params: Domain, known: Domain, alone: bool) -> Expr:
    """A factor that is integrable against the same weights. `alone`: no other factor uses the design."""
    base, power = part.as_base_exp()
    with suppress(*DOUBTS):
        if isinstance(base, sympy.Integral) and power.is_number:
            return (_by_scaling(base, params, known) or base) ** power
        if isinstance(base, sympy.Sum) and base.has(sympy.Indexed) and power.is_positive and alone:
            # A sum of positive terms is between its largest term and n times that.
            term = per_row(base.function)
            convert = Converter(field_over(known + params))
            return term**power if convert.field.sign(convert(term)) == 1 else part
    return part


def _by_scaling(integral: sympy.Integral, params: Domain, known: Domain) -> Expr | None:
    """∫ uᵃ·A(u)·H(c·u) du is of the order 1/(1 + |c|ᵃ⁺¹).

    That holds if A and H are bounded, positive at 0 and integrable against uᵃ.
    For small c, H does not matter, and for large c, A does not.
    """
    (u, low, high), *others = integral.limits
    if others or any(open_parts(integral.function)) or not {low, high} <= {S.Zero, S.Infinity, -S.Infinity}:
        return None
    outside, inside = constant_and_rest(integral.function, [u])
    own, tied = constant_and_rest(inside, params.symbols)
    power = own.as_powers_dict().get(u, S.Zero)
    line, convert = Domain((Range(u),)), Converter(field_over(known + params + Domain((Range(u),))))
    slopes = {
        part.xreplace({u: 1}) for part in sympy.preorder_traversal(tied) if part.is_Mul and u in part.args
    }
    for slope in sorted(
        (constant_and_rest(s, params.symbols)[1] for s in slopes), key=sympy.default_sort_key
    ):
        shape = tidy(convert.field, Converter(convert.field, {u: convert(u / slope)})(tied))
        if not shape.has(*params.symbols) and (power.is_even or (power.is_number and low == 0)):
            ranges = Domain((Range(u, low, high),)), line
            if all(
                _is_bump(f, power, r, known) for f, r in zip((own / u**power, shape), ranges, strict=True)
            ):
                return outside / (1 + sympy.Abs(slope) ** (power + 1))
    return None


def _is_bump(function: Expr, power: Expr, line: Domain, known: Domain) -> bool:
    (u,) = line.symbols

    def bounded(cell: Cell, convert: Converter) -> bool:
        field, (interval,), value = cell.field, cell.intervals, convert(function)
        require_continuous(field, value, interval.var)
        ends = [(end, limit(field, value, interval.var, side, end)) for side, end in interval.ends]
        finite = all(isinstance(height, Rat) for _, height in ends)
        return finite and field.sign(value) == 1

    at_zero = Converter(field_over(known))
    return (
        at_zero.field.sign(at_zero(function.xreplace({u: S.Zero}))) == 1
        and all(split(field_over(known), line, bounded))
        and all(end.converges for end in ends_of(sympy.Abs(u) ** power * function, u, line, known))
    )
