"""The value of a formula at a removable singularity, as its numerical limit."""

from __future__ import annotations

import math
from collections.abc import Container

import sympy as sp
from flint import arb

from jeffreys_sym.errors import ConvergenceError
from jeffreys_sym.numerics.balls.ball_values import Ball
from jeffreys_sym.numerics.balls.precise_integrals import Integrator
from jeffreys_sym.numerics.balls.refining import Evaluator, Refinement, Values, bit_length, not_resolved
from jeffreys_sym.numerics.precision import NotReal, SingularPoint, precision


def limit(formula: Evaluator, expr: sp.Expr, values: Values, bits: int, zeros: Container[sp.Expr]) -> Ball:
    """The limit from two opposite sides, which must agree, or NaN. The parts in `zeros` are known to vanish.

    A side does not count if the formula is not real there, or if it alone lies on another piece of the formula.
    """
    if _has_no_mass(formula, expr, values, zeros):
        return -math.inf
    sides = [side for side in (1, -1) if _stays_on_piece(formula, expr, values, side)] or [1, -1]
    limits = [_approach(formula, expr, values, bits, side) for side in sides]
    first, *others = [x for x in limits if not (isinstance(x, float) and math.isnan(x))] or [math.nan]
    return first if all(_is_close(first, other, bits - 4) for other in others) else math.nan


def _has_no_mass(formula: Evaluator, expr: sp.Expr, values: Values, zeros: Container[sp.Expr]) -> bool:
    """Whether a log-prior has the log of a zero that sums or integrals make, as too few rows do."""
    terms = [term.as_coeff_Mul() for term in sp.Add.make_args(expr)]
    inner = [f.args[0] for c, f in terms if isinstance(f, sp.log) and c > 0 and f.has(sp.Sum, sp.Integral)]
    return any(part in zeros for part in inner) or 0 in Refinement(formula, values, 8)(inner).values()


def _stays_on_piece(formula: Evaluator, expr: sp.Expr, values: Values, side: int) -> bool:
    conditions = [pair.cond for pieces in expr.atoms(sp.Piecewise) for pair in pieces.args]
    depth = 64 + 2 * bit_length(values)
    with precision(4 * depth):
        places = values, formula.moved(values, expr, side, depth)
        here, beside = (formula.point(at, Integrator(64, at), last=True, anchor=None) for at in places)
        try:
            return all(here.holds(c) == beside.holds(c) for c in conditions if c.free_symbols <= set(values))
        except (NotReal, SingularPoint):
            return True


def _approach(formula: Evaluator, expr: sp.Expr, values: Values, bits: int, side: int) -> Ball:
    """The limit from one side, from values at distances of which each is the square of the last."""
    seen: list[arb] = []
    for depth in (1, 2, 4, 8):
        moved = formula.moved(values, expr, side, depth * (bits + 24) + 2 * bit_length(values))
        value = Refinement(formula, moved, bits + 8, anchor=values)([expr])[expr]
        if value is None:
            if expr.has(sp.Indexed):  # the inverse of a singular design
                return math.nan
            raise not_resolved()
        if isinstance(value, float) or (seen and _is_close(value, seen[-1], bits + 2)):
            return value
        seen.append(value)
        if len(seen) > 2:
            with precision(bits + 64):
                if abs(seen[-1]) * 2 ** (bits // 2) < abs(seen[-2]) < abs(seen[-3]):
                    return arb(0)
                if abs(seen[-1] - seen[-2]) > abs(seen[-2] - seen[-3]):
                    return math.inf if seen[-1] > seen[-2] else -math.inf
    raise ConvergenceError("The formula is singular, and nears its limit too slowly.")


def _is_close(a: Ball, b: Ball, bits: int) -> bool:
    if isinstance(a, float) or isinstance(b, float):
        return bool(a == b)
    with precision(bits + 64):
        return bool(abs(a.mid() - b.mid()) <= abs(a.mid()) * arb(2) ** -bits)
