"""An integral, translated once and then computed at any points."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from sympy import Expr, Heaviside, Piecewise, S, Sum, Symbol, ceiling, floor, sign

from jeffreys_sym.algebra.ranges import Domain, Range
from jeffreys_sym.errors import InputError, UnsupportedError
from jeffreys_sym.numerics.quadrature.adaptive import Totals, no_totals
from jeffreys_sym.numerics.quadrature.axes import Axis, Budget, OutOfBudgetError, with_constraints_as_bounds
from jeffreys_sym.numerics.quadrature.derivatives import derivative
from jeffreys_sym.numerics.quadrature.graph import Node, call, where
from jeffreys_sym.numerics.quadrature.grid_values import GridValues
from jeffreys_sym.numerics.quadrature.integrands import Integrand
from jeffreys_sym.numerics.quadrature.iterated import integrate
from jeffreys_sym.numerics.quadrature.landmarks import cuts, find_landmarks
from jeffreys_sym.numerics.quadrature.shaking import SHAKE
from jeffreys_sym.numerics.quadrature.translation import Translator, free_symbols
from jeffreys_sym.numerics.wide import ZERO, Array, Wide, by_row, choose

TOLERANCE = 1e-10
JOINT_TOLERANCE = 1e-7
"""No more is asked of an integral over several variables."""
SLACK = 100
"""Where rounding stops the refinement short of the tolerance, an error this many times larger will do."""
_MOST_JOINT_VALUES = 8e6
_nested_left: ContextVar[int | None] = ContextVar("nested integrals left", default=None)


@contextmanager
def within_reason(most: int = 3_000) -> Iterator[None]:
    """Raise `UnsupportedError` once this many values of nested integrals and sums have been asked for."""
    token = _nested_left.set(most)
    try:
        yield
    finally:
        _nested_left.reset(token)


def root_scope(
    given: Mapping[Symbol, Node], values: Mapping[Symbol, Wide], rows: slice, count: int
) -> GridValues:
    scope = GridValues((len(range(count)[rows]), 1))
    for symbol, node in given.items():
        if symbol not in values:
            raise InputError(f"No value was given for {symbol}. Add it to the points.")
        scope.values[node] = values[symbol].map(lambda array: array[rows, None])
    if SHAKE in values:
        scope.shake = values[SHAKE].mantissa[rows, None].astype(int)
    return scope


class Problem:
    """The integrals of density * multiplier, or of the products of the scores for `params`, over a domain."""

    def __init__(
        self,
        density: Expr,
        over: Domain,
        multipliers: tuple[Expr, ...] = (),
        params: tuple[Symbol, ...] | None = None,
        breaks: tuple[Expr, ...] = (),
        *,
        signed: bool = False,
        slope: Symbol | None = None,
    ) -> None:
        sums_first = sorted(over.ranges, key=lambda r: not r.integer)
        over = with_constraints_as_bounds(replace(over, ranges=tuple(sums_first)))
        ranges = over.ranges
        translate = Translator([r.symbol for r in ranges], nested_integral)
        weight = translate.whole(density)
        factors = [translate.whole(multiplier) for multiplier in multipliers]
        if slope is not None:
            weight = derivative(weight, translate(slope))
        for constraint in over.constraints:
            weight = where(call("and", call("positive", translate.whole(constraint)), 1.0), weight, 0.0)
        watched = [weight, *factors]
        if params is not None:
            factors = [translate.graph.one, *(derivative(weight, translate(p), of_log=True) for p in params)]
        self.integrand = Integrand(weight, tuple(factors), pairs=params is not None)
        hints = [translate.whole(place) for place in breaks]
        bounds = [(translate.whole(r.low), translate.whole(r.high)) for r in ranges]
        watched += [bound for pair in bounds for bound in pair]
        self.axes = []
        for r, (low, high) in zip(ranges, bounds, strict=True):
            variable = translate(r.symbol)
            if max(low.level, high.level) >= variable.level:
                raise UnsupportedError(f"The bounds of {r.symbol} depend on each other. Give them in order.")
            marks = find_landmarks(watched, variable, hints, poles=len(ranges) == 1 and not r.integer)
            self.axes.append(Axis(variable, low, high, r.integer, marks, signed))
        self.given = translate.given

    def tolerance(self, asked: float) -> float:
        return max(asked, 1e-14) if len(self.axes) < 2 else max(asked, JOINT_TOLERANCE)

    def totals(self, values: Mapping[Symbol, Wide], count: int, tolerance: float) -> Totals:
        result = no_totals(self.integrand.columns, count)
        joint = len(self.axes) > 1
        step, failures = 1 if joint else 256, 0
        for start in range(0, count, step):
            rows = slice(start, start + step)
            scope = root_scope(self.given, values, rows, count)
            # After two points in a row have run out of time, the others get only enough for an easy case.
            allowance = _MOST_JOINT_VALUES / (1 if failures < 2 else 50) if joint else np.inf
            try:
                found, failures = self._totals(scope, tolerance, Budget(allowance)), 0
            except OutOfBudgetError:
                failures += 1
                found = Totals(np.nan, np.nan, np.inf, 0.0)
            for target, part in zip(result, found, strict=True):
                target[:, rows] = part
        return result

    def _totals(self, scope: GridValues, tolerance: float, budget: Budget) -> Totals:
        if self.axes:
            totals = integrate(self.integrand, self.axes, scope, self.tolerance(tolerance), budget)
            return self.integrand.with_rounding(totals, scope)
        values = by_row(self.integrand.sample(scope, np.zeros(scope.shape)).values).map(lambda a: a[..., 0])
        return Totals(values.mantissa, np.abs(values.mantissa), 0 * values.mantissa, values.scale)

    def converged(self, totals: Totals, tolerance: float) -> Array:
        slack = SLACK if len(self.axes) < 2 else 10
        return np.isfinite(totals.value) & (
            totals.error <= slack * self.tolerance(tolerance) * totals.magnitude
        )


problem = lru_cache(maxsize=128)(Problem)


@dataclass(frozen=True)
class NestedIntegral:
    """An `Integral` or `Sum` as a function of its free symbols, or its derivative by one of them."""

    expr: Expr
    slope: Symbol | None = None

    @cached_property
    def symbols(self) -> Sequence[Symbol]:
        return free_symbols(self.expr)

    @cached_property
    def _problem(self) -> Problem:
        body, limits = self.expr.function, self.expr.limits
        if any(len(limit) != 3 for limit in limits):
            raise UnsupportedError(f"{self.expr} has no value. Give it both of its limits.")
        # A bound may use the name of the variable, as in the integral over x from 0 to x.
        fresh = {x: x.as_dummy() for x, _, _ in limits if x in self.symbols}
        ranges = []
        for i, (x, low, high) in enumerate(limits):
            outer = {y: fresh[y] for y, _, _ in limits[i + 1 :] if y in fresh}
            ranges.append(
                Range(fresh.get(x, x), low.xreplace(outer), high.xreplace(outer), isinstance(self.expr, Sum))
            )
        over = Domain(tuple(reversed(ranges)))
        return Problem(body.xreplace(fresh), over, (S.One,), signed=True, slope=self.slope)

    def __call__(self, *args: Wide) -> Wide:
        return self._at(self.symbols, args)

    def shaken(self, pattern: Array, *args: Wide) -> Wide:
        return self._at((SHAKE, *self.symbols), (Wide(pattern), *args))

    def _at(self, symbols: Sequence[Symbol], args: Sequence[Wide]) -> Wide:
        shape = np.broadcast_shapes(
            *(a.shape for arg in args for a in (arg.mantissa, arg.scale) if a is not None)
        )
        if (left := _nested_left.get()) is not None:
            _nested_left.set(left := left - int(np.prod(shape)))
            if left < 0:
                raise UnsupportedError("The integrals inside the density are too many to compute.")
        flat = [arg.map(lambda array: np.broadcast_to(array, shape).reshape(-1)) for arg in args]
        totals = self._problem.totals(dict(zip(symbols, flat, strict=True)), int(np.prod(shape)), TOLERANCE)
        value = Wide(np.where(self._problem.converged(totals, TOLERANCE), totals.value, np.nan), totals.scale)
        return choose(value.mantissa == 0, ZERO, value).map(lambda array: array.reshape(shape)).narrowed()

    @np.errstate(all="ignore")
    def cuts(self, point: Sequence[float]) -> list[float]:
        """The landmarks inside the range of the outermost variable."""
        values = {symbol: Wide(np.array([x])) for symbol, x in zip(self.symbols, point, strict=True)}
        scope, axis = root_scope(self._problem.given, values, slice(1), 1), self._problem.axes[0]
        low, high = axis.bounds(scope)
        return [float(x) for x in cuts(axis.marks, scope, low, high, axis.integer)[0] if low[0] < x < high[0]]

    def partial(self, index: int) -> NestedIntegral | None:
        """The derivative under the integral sign, unless a bound or a jump may move."""
        symbol = self.symbols[index]
        moving = [*self.expr.limits, *self.expr.function.atoms(Heaviside, sign, floor, ceiling)]
        moving += [pair.cond for pieces in self.expr.function.atoms(Piecewise) for pair in pieces.args]
        if self.slope is not None or any(part.has(symbol) for part in moving):
            return None
        return NestedIntegral(self.expr, symbol)


nested_integral = lru_cache(maxsize=128)(NestedIntegral)
