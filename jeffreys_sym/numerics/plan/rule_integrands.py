"""What a fixed rule must know of an integrand: where to cut its range, and which terms may peak apart."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations, product

import sympy as sp

from jeffreys_sym.functions.derivatives import derivative
from jeffreys_sym.numerics.plan.regrouping import is_transparent, subexpressions
from jeffreys_sym.numerics.plan.solving import linear_slope, solved

_STEPWISE = (sp.floor, sp.ceiling, sp.Mod, sp.frac, sp.KroneckerDelta, sp.DiracDelta)
_STEEP = (sp.exp, sp.cosh, sp.gamma, sp.factorial, sp.binomial, sp.beta, sp.besseli, sp.besselk, sp.erfc)
_MOST_CUTS = 4
"""Each cut adds a piece, and so a run of the rule, to every call."""


class NoRule(Exception):
    """A fixed rule could miss something in this integrand without noticing."""


def in_one_variable(exprs: Sequence[sp.Expr]) -> tuple[list[sp.Expr], sp.Symbol, sp.Expr, sp.Expr]:
    """For integrals or sums over one outermost range: their integrands, a variable that they share, and the bounds."""
    own, low, high = exprs[0].limits[-1]
    # SymPy's assumptions on the variable would otherwise differ from one integrand to the next.
    sign = {"positive": True} if low.is_positive or (low == 0 and own.is_positive) else {"real": True}
    x = sp.Dummy("x", **sign, **({"integer": True} if own.is_integer else {}))
    bodies = (e.func(e.function, *e.limits[:-1]) if e.limits[:-1] else e.function for e in exprs)
    renamed = (body.xreplace({e.limits[-1][0]: x}) for body, e in zip(bodies, exprs, strict=True))
    return [_with_common_factors_outside(body, x) for body in renamed], x, low, high


def _with_common_factors_outside(expr: sp.Expr, x: sp.Symbol) -> sp.Expr:
    """Where the terms of a sum cancel, they would magnify the rounding error of a factor that each computes."""
    if not expr.has(x) or not (expr.is_Add or expr.is_Mul or (expr.is_Pow and expr.exp.is_Integer)):
        return expr
    args = [_with_common_factors_outside(arg, x) for arg in expr.args]
    if expr.is_Add:
        factors = list(map(sp.Mul.make_args, args))
        if common := [f for f in factors[0] if f.has(x) and all(f in others for others in factors)]:
            return sp.Mul(*common, sp.Add(*(sp.Mul(*(f for f in own if f not in common)) for own in factors)))
    return expr if tuple(args) == expr.args else expr.func(*args)


def hidden_slopes(body: sp.Expr, x: sp.Symbol, ties: Sequence[tuple[sp.Symbol, sp.Expr]]) -> list[sp.Expr]:
    """The slope of each part of an integrand that vanishes for all x at a tie such as a = 0, and 0 elsewhere.

    A rule puts its nodes where the integrand has mass. At the tie, the gradient has mass where the integrand has none.
    """
    found = []
    for factor in (factor for factor in sp.Mul.make_args(body) if factor.has(x)):
        for part, (symbol, value) in product(dict.fromkeys([factor, *sp.Add.make_args(factor)]), ties):
            if part.has(symbol) and part.has(x) and _is_smooth(part) and part.xreplace({symbol: value}) == 0:
                slope, tie = derivative(part, symbol), sp.Eq(symbol, value, evaluate=False)
                found += [sp.Piecewise((body / factor * slope, tie), (0, True))] if _is_smooth(slope) else []
    return found


def _is_smooth(expr: sp.Expr) -> bool:
    return is_transparent(expr) and not expr.has(sp.Min, sp.Max, sp.Heaviside, *_STEPWISE)


def switches(expr: sp.Basic) -> list[sp.Expr]:
    """Expressions at whose zeros a formula changes from one branch to another."""
    found = []
    for part in subexpressions(expr):
        if isinstance(part, sp.Abs | sp.sign | sp.Heaviside):
            found.append(part.args[0])
        elif isinstance(part, sp.Min | sp.Max) or part.is_Relational:
            found += [a - b for a, b in combinations(part.args, 2)]
    return list(dict.fromkeys(found))


def has_steps(bodies: Sequence[sp.Expr], x: sp.Symbol) -> bool:
    """Whether an integrand jumps again and again, as floor(x) does."""
    return any(isinstance(part, _STEPWISE) and part.has(x) for part in subexpressions(*bodies))


def corners(bodies: Sequence[sp.Expr], x: sp.Symbol) -> list[sp.Expr]:
    """Every place at which an integrand changes its branch. Raises `NoRule` if they cannot all be named."""
    together, found = sp.Tuple(*bodies), []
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
                found.append(_centre(part, x))
    places = [place for place in dict.fromkeys(found) if place is not None and place.is_real is not False]
    # The edge −σ/ξ of (1 + ξx/σ)^(−1/ξ) is no peak, and runs off to infinity at a point where the integrand is fine.
    in_exponents = (_divisors(part.exp) for part in subexpressions(*bodies) if part.is_Pow)
    vanishing = {base for divisors in in_exponents for base in divisors if not base.is_nonzero}
    return [place for place in places if vanishing.isdisjoint(_divisors(place))][:_MOST_CUTS]


def _divisors(expr: sp.Expr) -> set[sp.Expr]:
    return {power.base for power in expr.atoms(sp.Pow) if power.exp.is_negative}


def _centre(part: sp.Expr, x: sp.Symbol) -> sp.Expr | None:
    """The zero or the vertex of a sum. One such as 1 + (x/s)^c has neither, but bends where its terms are equal."""
    zero = solved(part.diff(x) if _is_parabola(part, x) else part, x, sp.S.Zero)
    if zero is not None or not _shape_powers(part, x):
        return zero
    fixed, moving = part.as_independent(x, as_Add=True)
    return solved(moving, x, fixed) if fixed != 0 else None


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


def components(bodies: Sequence[sp.Expr], x: sp.Symbol) -> list[sp.Expr]:
    """The terms of a mixture that may have a narrow peak. Its metric divides by it, and its entropy has its log."""
    free = sp.Tuple(*bodies).free_symbols
    inside = [own for own in _arguments(bodies, x) if own.is_Add and own.free_symbols <= free]
    for sums in inside, bodies:
        terms = [term for term in mixed_terms(sums, x) if _may_be_narrow(term, x)]
        outer = [term for term in terms if term.has(*(other for other in terms if other != term))]
        if found := {_steep_factors(term, x): term for term in terms if term not in outer}:
            return list(found.values())[:_MOST_CUTS]
    return []


def _steep_factors(term: sp.Expr, x: sp.Symbol) -> sp.Expr:
    """The product of the factors in which an argument can make a change by many orders of magnitude."""
    factors = sp.Mul.make_args(term)
    return sp.Mul(*(f for f in factors if _shape_powers(f, x) or any(c.has(x) for c in f.atoms(*_STEEP))))


def _shape_powers(expr: sp.Expr, x: sp.Symbol) -> list[sp.Expr]:
    return [power for power in expr.atoms(sp.Pow) if power.has(x) and not power.exp.is_number]


def _may_be_narrow(term: sp.Expr, x: sp.Symbol) -> bool:
    """Whether its steep factors can rise and then fall: x is in two of them, in a wave, or in a square."""
    steep = _steep_factors(term, x)
    folds = [*steep.atoms(sp.Abs, sp.cosh), *(power for power in steep.atoms(sp.Pow) if power.exp.is_even)]
    is_folded = any(fold.has(x) and (fold.args[0] != x or not x.is_positive) for fold in folds)
    return not steep.has(sp.Integral, sp.Sum) and (is_folded or not _is_monotonic(steep, x))


def hides_its_peak(component: sp.Expr, x: sp.Symbol) -> bool:
    """Whether its peak must be searched for, as a gamma law's must. That of a location family is at a centre."""
    steep = _steep_factors(component, x)
    is_located = any(centres([steep], x)) and not _shape_powers(steep, x) and not steep.has(sp.sin, sp.cos)
    return not (is_located or _is_monotonic(steep, x))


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
