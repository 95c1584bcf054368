"""Bounds on a function that hold for all values of some bounded parameters at once.

This is interval arithmetic whose ends are formulas in the other symbols. An operation that is monotonic in each
argument takes its extremes where each argument does, so it is computed at those corners.
"""

from __future__ import annotations

from itertools import product

import sympy
from sympy import Expr, S

from jeffreys_sym.algebra.attempts import ask, attempt
from jeffreys_sym.algebra.convert import Converter
from jeffreys_sym.algebra.generators import Unknown
from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.domains.proving import proved_positive
from jeffreys_sym.domains.signs import sign

_MONOTONIC = (
    sympy.Add,
    sympy.Mul,
    sympy.exp,
    sympy.erf,
    sympy.erfc,
    sympy.atan,
    sympy.tanh,
    sympy.sinh,
    sympy.asinh,
)
_MONOTONIC_IF_POSITIVE = (sympy.log, sympy.polygamma, sympy.beta, sympy.besseli, sympy.besselk)
INCOMPLETE_GAMMAS = (sympy.lowergamma, sympy.uppergamma)
"""They are smooth and positive where their arguments are positive, though they are not monotonic in the shape."""
# Corners that cannot be put in order multiply with each operation.
MOST_CORNERS = 16
# A constant is bounded if it is proved to be less than this. Any number would do.
HUGE = sympy.Integer(10) ** 60


def envelope(exprs: list[Expr], params: Domain, known: Domain, over: Domain) -> list[list[Expr]] | None:
    """For each expression, positive functions of the variables in `over`, such that a multiple of their sum bounds it.

    The multiple may depend on the known constants, but not on the parameters, which must have finite ranges.
    """
    return ask(known + over, lambda convert: list(map(_Envelope(convert, params, known).terms, exprs)))


class _Envelope:
    """Each method raises `Unknown` if it finds no bound."""

    def __init__(self, convert: Converter, params: Domain, known: Domain) -> None:
        self._convert, self._params, self._ambient = convert, params, known + params
        self._found: dict[Expr, list[Expr]] = {}

    def terms(self, expr: Expr) -> list[Expr]:
        """Positive functions whose sum bounds the size of the expression, up to a constant factor."""
        if expr.is_Mul:
            return list(dict.fromkeys(sympy.Mul(*own) for own in product(*map(self.terms, expr.args))))
        if self._is_constant(expr) and self._is_bounded(expr):
            return [S.One]
        if expr.is_Pow and expr.exp.is_Rational and expr.exp > 0:
            return [term**expr.exp for term in self.terms(expr.base)]
        # A sum is bounded term by term, unless its terms cancel in a tail, as those of 1 + erf(u) do.
        if isinstance(expr, sympy.Abs) or (expr.is_Add and not expr.has(sympy.erf, sympy.erfc)):
            return list(dict.fromkeys(term for arg in expr.args for term in self.terms(arg)))
        sizes = [
            own * side if (side := self._sign(own)) is not None else 1 + own**2 for own in self._corners(expr)
        ]
        return [size.as_coeff_Mul()[1] for size in self._extreme(sizes, 1)]

    def _is_constant(self, expr: Expr) -> bool:
        return bool(expr.free_symbols <= {*self._ambient.symbols})

    def _is_bounded(self, constant: Expr) -> bool:
        base, power = constant.as_base_exp()
        if isinstance(base, INCOMPLETE_GAMMAS) and power.is_number:
            return all(self._is_bounded(arg) and self._is_bounded(1 / arg) for arg in base.args)
        has_corners = attempt(lambda: self._corners(constant)) is not None
        return has_corners or proved_positive(HUGE - constant**2, self._ambient)

    def _sign(self, expr: Expr) -> int | None:
        return attempt(lambda: self._convert.field.sign(self._convert.split(expr)[1]))

    def _extreme(self, values: list[Expr], side: int) -> list[Expr]:
        """Without the values that are proved to be below (1) or above (−1) another."""
        kept: list[Expr] = []
        for value in dict.fromkeys(values):
            signs = [self._sign(value - other) for other in kept]
            if -side not in signs and 0 not in signs:
                kept = [other for other, own in zip(kept, signs, strict=True) if own != side] + [value]
        return kept

    def _corners(self, expr: Expr) -> list[Expr]:
        """Formulas that are free of the parameters. The expression lies between the least and the greatest."""
        if not expr.has(*self._params.symbols):
            return [expr]
        if expr not in self._found:
            values = self._candidates(expr)
            values = self._at_monotonic_corners(expr) or values
            if len(values) > MOST_CORNERS or sympy.Tuple(*values).has(S.NaN, sympy.oo, -sympy.oo, sympy.zoo):
                raise Unknown
            self._found[expr] = list(dict.fromkeys(self._extreme(values, -1) + self._extreme(values, 1)))
        return self._found[expr]

    def _at_monotonic_corners(self, expr: Expr) -> list[Expr] | None:
        """The extremes of a monotonic ratio such as a/(a + b), which are closer than those found from its parts."""
        spans = [span for span in self._params.ranges if expr.has(span.symbol)]
        if not (expr.is_Mul and expr.is_rational_function() and self._is_constant(expr)) or any(
            span.bound_symbols for span in spans
        ):
            return None
        box = Domain(self._ambient.ranges)
        if not all(slopes := [sign(expr.diff(span.symbol), box) for span in spans]):
            return None
        ends = [(span.low, span.high)[::slope] for span, slope in zip(spans, slopes, strict=True)]
        symbols = [span.symbol for span in spans]
        return [expr.xreplace(dict(zip(symbols, corner, strict=True))) for corner in zip(*ends, strict=True)]

    def _candidates(self, expr: Expr) -> list[Expr]:
        if expr.is_Symbol:
            return self._corners(self._params[expr].low) + self._corners(self._params[expr].high)
        if isinstance(expr, sympy.sin | sympy.cos | sympy.sign):
            return [S.NegativeOne, S.One]
        if (expr.is_Add or expr.is_Mul) and len(expr.args) > 2:
            expr = expr.func(*expr.as_two_terms(), evaluate=False)
        if not (expr.is_Add or expr.is_Mul or expr.is_Pow or expr.is_Function) or expr.is_Piecewise:
            raise Unknown
        arguments = list(map(self._corners, expr.args))
        values = [expr.func(*corner) for corner in product(*arguments)]
        if isinstance(expr, _MONOTONIC):
            return values
        signs = [{self._sign(value) for value in own} for own in arguments]
        is_whole_power = expr.is_Pow and expr.exp.is_Integer
        if isinstance(expr, sympy.Abs | sympy.cosh) or (is_whole_power and expr.exp > 0):
            # It turns only where its argument is 0.
            return values if signs[0] in ({1}, {-1}) else [*values, expr.func(S.Zero, *expr.args[1:])]
        if expr.is_Pow and (signs[0] == {1} or (is_whole_power and signs[0] == {-1})):
            return values
        if isinstance(expr, _MONOTONIC_IF_POSITIVE) and signs[-1] == {1} and signs[0] in ({0}, {1}):
            return values
        if isinstance(expr, sympy.gamma) and signs[0] == {1}:
            # It is convex, it is never below 1/2, and it rises from 2 on.
            return values if {self._sign(value - 2) for value in arguments[0]} == {1} else [*values, S.Half]
        raise Unknown
