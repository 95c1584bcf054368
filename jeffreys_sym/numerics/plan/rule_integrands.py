"""What a fixed rule must know of an integrand: where to cut its range, and which terms may peak apart."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations

import sympy as sp

from jeffreys_sym.numerics.plan.regrouping import subexpressions
from jeffreys_sym.numerics.plan.solving import linear_slope, solved

_STEPWISE = (sp.floor, sp.ceiling, sp.Mod, sp.frac, sp.KroneckerDelta, sp.DiracDelta)
_MOST_CUTS = 4
"""Each cut adds a piece, and so a run of the rule, to every call."""


class NoRule(Exception):
    """A fixed rule could miss something in this integrand without noticing."""


def switches(expr: sp.Basic) -> list[sp.Expr]:
    """Expressions at whose zeros a formula changes from one branch to another."""
    found = []
    for part in subexpressions(expr):
        if isinstance(part, sp.Abs | sp.sign | sp.Heaviside):
            found.append(part.args[0])
        elif isinstance(part, sp.Min | sp.Max) or part.is_Relational:
            found += [a - b for a, b in combinations(part.args, 2)]
    return list(dict.fromkeys(found))


def corners(bodies: Sequence[sp.Expr], x: sp.Symbol) -> list[sp.Expr]:
    """Every place at which an integrand is not smooth. Raises `NoRule` if they cannot all be named."""
    together = sp.Tuple(*bodies)
    if any(isinstance(part, _STEPWISE) and part.has(x) for part in subexpressions(together)):
        raise NoRule
    found = []
    for switch in switches(together):
        for factor in _factors(switch) if switch.free_symbols <= together.free_symbols else []:
            if factor.has(x) and not (factor.is_positive or factor.is_negative):
                # An even power has a second root, unless the variable keeps its sign.
                is_single = x.is_nonnegative or not any(p.exp.is_even for p in factor.atoms(sp.Pow))
                zero = solved(factor, x, sp.S.Zero)
                if zero is None or not (is_single or linear_slope(factor, x)):
                    raise NoRule
                found.append(zero)
    return list(dict.fromkeys(found))


def _factors(expr: sp.Expr) -> list[sp.Expr]:
    return [f.base if f.is_Pow and f.exp.is_number else f for f in sp.Mul.make_args(expr)]


def centres(bodies: Sequence[sp.Expr], x: sp.Symbol) -> list[sp.Expr]:
    """The zeros of differences such as x - m or log x - m inside a function, where narrow peaks lie.

    From a cut at such a place, a peak of any width is a broad bump in the log of the distance.
    """
    free, found = sp.Tuple(*bodies).free_symbols, []
    for argument in _arguments(bodies, x):
        for part in (part for term in sp.Add.make_args(argument) for part in (argument, *_factors(term))):
            if part.free_symbols <= free and (part.is_Add or part == x) and part.has(x):
                line = part.diff(x) if _is_parabola(part, x) else part
                found.append(solved(line, x, sp.S.Zero))
    places = [place for place in dict.fromkeys(found) if place is not None and place.is_real is not False]
    return places[:_MOST_CUTS]


def _is_parabola(expr: sp.Expr, x: sp.Symbol) -> bool:
    return bool(expr.is_polynomial(x)) and linear_slope(expr.diff(x), x) is not None


def _arguments(bodies: Sequence[sp.Expr], x: sp.Symbol) -> Iterator[sp.Expr]:
    for part in subexpressions(*bodies):
        if isinstance(part, sp.Function) and not isinstance(part, sp.Piecewise):
            yield from (arg for arg in part.args if isinstance(arg, sp.Expr) and arg.has(x))
        elif part.is_Pow and not (part.exp.is_Integer and part.exp > 0) and part.base.has(x):
            yield part.base


def mixed_terms(bodies: Sequence[sp.Expr], x: sp.Symbol) -> list[sp.Expr]:
    """The terms of every sum and the sides of every branch, any of which may be a component of a mixture."""
    free, terms = sp.Tuple(*bodies).free_symbols, []
    for part in subexpressions(*bodies):
        if isinstance(part, sp.Add | sp.Max | sp.Min):
            terms += part.args
        elif isinstance(part, sp.Piecewise):
            terms += [piece.expr for piece in part.args]
    return [term for term in dict.fromkeys(terms) if x in term.free_symbols and term.free_symbols <= free]


def may_peak(exponent: sp.Expr, x: sp.Symbol) -> bool:
    """Whether it can have a narrow peak anywhere but at 0. A multiple of one power or log of x cannot."""
    moving = exponent.as_independent(x, as_Add=False)[1]
    return bool(exponent != 0 and moving != sp.log(x) and moving.as_base_exp()[0] != x)


def _is_monotonic(exponent: sp.Expr, x: sp.Symbol) -> bool:
    """Whether it is plainly so on each piece: it does not oscillate, and has x in one place, where we cut."""
    waves = any(wave.has(x) for wave in exponent.atoms(sp.sin, sp.cos, sp.tan))
    return not waves and sum(part == x for part in sp.preorder_traversal(exponent)) <= 1


def has_one_peak(exponent: sp.Expr, x: sp.Symbol) -> bool:
    """Whether it plainly has at most one, as logs of x and two powers of x have by Descartes' rule of signs."""
    parts = {term.as_independent(x, as_Add=False)[1] for term in sp.Add.make_args(exponent)}
    powers = [part.as_base_exp() for part in parts - {sp.log(x)}]
    return _is_monotonic(exponent, x) or (
        len(powers) <= 2 and all(b == x and not e.has(x) for b, e in powers)
    )
