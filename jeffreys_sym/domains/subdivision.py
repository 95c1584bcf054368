"""A proof that an expression is not negative, by cutting its domain into boxes and bounding it on each."""

from __future__ import annotations

import math

import sympy
from sympy import Expr, Symbol
from sympy.core.function import AppliedUndef

from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.numerics.balls.bounds_on_boxes import enclose

Box = dict[Symbol, tuple[float, float]]

# The number of boxes grows exponentially with the dimension, and without end where the expression touches 0.
MOST_BOXES, MOST_DIMENSIONS = 300, 4
# Horner's form nests once for each term, and SymPy recurses as deep.
MOST_NESTED_TERMS = 20
_UNBOUNDED = (sympy.Integral, sympy.Sum, sympy.Derivative, sympy.Indexed, AppliedUndef)
_JUMPS = (sympy.Piecewise, sympy.sign, sympy.Heaviside, sympy.floor, sympy.ceiling, sympy.Mod, sympy.atan2)


def proved_by_subdivision(expr: Expr, domain: Domain) -> bool:
    """Whether the expression is proved to be real and not negative. Integers are treated as reals."""
    has_jumps = expr.has(*_JUMPS)
    if (
        len(domain.ranges) > MOST_DIMENSIONS
        or not expr.free_symbols <= {*domain.symbols}
        or sympy.Tuple(expr, *domain.gaps()).has(*_UNBOUNDED)
        # The boxes are open, so they would miss a case that holds at one integer.
        or (has_jumps and any(span.integer for span in domain.ranges))
    ):
        return False
    whole, images = _as_box(domain)
    expr, *constraints = (sympy.S(e.xreplace(images)) for e in (expr, *domain.constraints))
    slopes = {} if has_jumps else {symbol: _in_horner_form(expr.diff(symbol)) for symbol in whole}
    slopes = {symbol: slope for symbol, slope in slopes.items() if not slope.has(sympy.meijerg, *_UNBOUNDED)}
    expr, waiting = _in_horner_form(expr), [whole]
    for _ in range(MOST_BOXES):
        box = waiting.pop()
        low, high = enclose(expr, box)
        if not (low >= 0 or any(enclose(constraint, box)[1] <= 0 for constraint in constraints)):
            if high < 0 or all(a == b for a, b in box.values()):
                return False
            # With a finite bound on one side, there is no pole at which the slope could hide a jump.
            face = _lowest_face(slopes, box) if math.isfinite(low) or math.isfinite(high) else box
            # A face may lie outside the constraints, which then no longer excuse it.
            waiting += _halves(box) if face == box or constraints else [face]
        if not waiting:
            return True
    return False


def _as_box(domain: Domain) -> tuple[Box, dict[Symbol, Expr]]:
    """A box of new symbols, and the domain's own in terms of them."""
    box: Box = {}
    images: dict[Symbol, Expr] = {}
    for span in domain.nested():
        low, high = (sympy.S(end.xreplace(images)) for end in (span.low, span.high))
        t = sympy.Dummy(real=True)
        if _is_float(low) and _is_float(high):
            box[t], images[span.symbol] = (float(low), float(high)), t
        elif low.is_infinite or high.is_infinite:
            box[t], images[span.symbol] = (0.0, math.inf), high - t if low.is_infinite else low + t
        else:
            box[t], images[span.symbol] = (0.0, 1.0), low + t * (high - low)
    return box, images


def _is_float(end: Expr) -> bool:
    return bool(end.is_infinite or (end.is_Rational and sympy.Rational(float(end)) == end))


def _in_horner_form(expr: Expr) -> Expr:
    """A polynomial's terms would give ∞ − ∞ on an unbounded box."""
    is_polynomial = len(expr.free_symbols) == 1 and expr.is_Add and expr.is_polynomial()
    return sympy.horner(expr) if is_polynomial and len(expr.args) <= MOST_NESTED_TERMS else expr


def _lowest_face(slopes: dict[Symbol, Expr], box: Box) -> Box:
    """Along each symbol in which the expression is monotonic on the box, only the lower end matters."""
    face = dict(box)
    for symbol, slope in slopes.items():
        if box[symbol][0] < box[symbol][1]:
            least, most = enclose(slope, box)
            end = box[symbol][0] if least >= 0 else box[symbol][1] if most <= 0 else math.nan
            face[symbol] = (end, end) if math.isfinite(end) else box[symbol]
    return face


def _halves(box: Box) -> list[Box]:
    """The box cut across its widest side, on a scale that makes an unbounded side finite."""
    symbol = max(box, key=lambda s: math.atan(box[s][1]) - math.atan(box[s][0]))
    low, high = box[symbol]
    if math.isfinite(low) and math.isfinite(high):
        middle = (low + high) / 2
    else:
        middle = 0.0 if low < 0 < high else 2 * low + 1 if math.isfinite(low) else 2 * high - 1
    return [box | {symbol: (low, middle)}, box | {symbol: (middle, high)}]
