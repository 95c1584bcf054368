"""An integral, translated once and then computed at any points."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import lru_cache, partial, reduce
from itertools import combinations_with_replacement
from operator import itemgetter

import numpy as np
from sympy import Expr, Heaviside, Integral, Piecewise, S, Sum, Symbol, ceiling, floor, sign

from jeffreys_sym.algebra.ranges import Domain, Range
from jeffreys_sym.budget import TooLarge, allowance, spent
from jeffreys_sym.errors import InputError, UnsupportedError
from jeffreys_sym.numerics.custom_operations import free_symbols
from jeffreys_sym.numerics.graph import Node
from jeffreys_sym.numerics.graph_derivatives import derivative
from jeffreys_sym.numerics.quadrature.adaptive import Totals, added, no_totals
from jeffreys_sym.numerics.quadrature.axes import Axis, with_constraints_as_bounds
from jeffreys_sym.numerics.quadrature.cutting import cuts
from jeffreys_sym.numerics.quadrature.grid_values import GridValues
from jeffreys_sym.numerics.quadrature.integrands import Integrand
from jeffreys_sym.numerics.quadrature.iterated import integrate
from jeffreys_sym.numerics.quadrature.landmarks import find_landmarks
from jeffreys_sym.numerics.quadrature.oscillating import Numerics, may_oscillate, with_waves_averaged
from jeffreys_sym.numerics.quadrature.panels import cover
from jeffreys_sym.numerics.quadrature.remote import remote_places
from jeffreys_sym.numerics.quadrature.shaking import SHAKE
from jeffreys_sym.numerics.translation import Translator
from jeffreys_sym.numerics.wide import ZERO, Array, Wide, by_row, choose

TOLERANCE = 1e-10
"""The error that is asked of an integral, as a share of the integral of its absolute value."""
_JOINT_TOLERANCE = 1e-7
"""No more is asked of an integral over several variables, which would take too long."""
_SLACK, _JOINT_SLACK = 100, 10
"""Where rounding stops the refinement short of the tolerance, an error this many times larger will do."""
_UNITS_PER_ELEMENT = 100_000
"""The budget of work for an integral at one point. It lets the hardest that we know finish, in a few seconds."""
_EVEN_PIECES = 12
"""The window over a tail holds some dozens of waves, and so each of these pieces a few."""
_BATCH = 256
"""The points at which an integral in one variable is computed together."""


def within_reason(most: int = 3_000) -> AbstractContextManager[None]:
    """Limit the work to about that of this many integrals in one variable."""
    return allowance(50 * most)


def root_scope(
    given: Mapping[Symbol, Node], values: Mapping[Symbol, Wide], rows: slice, count: int
) -> GridValues:
    """The outermost scope, in which the given symbols have these rows of their `count` values."""
    scope = GridValues((len(range(count)[rows]), 1))
    for symbol, node in given.items():
        if symbol not in values:
            raise InputError(f"No value was given for {symbol}.", "Add it to the points.")
        scope.values[node] = values[symbol].map(lambda array: array[rows, None])
    if SHAKE in values:
        scope.shake = values[SHAKE].mantissa[rows, None].astype(int)
    return scope


class Problem:
    """The integrals of density * multiplier, or of the products of the scores for `params`, over a domain.

    `breaks` are further places to cut, `signed` and `lean` are as for an `Axis`, and with `slope` the density is
    replaced by its derivative by that symbol.
    """

    def __init__(
        self,
        density: Expr,
        over: Domain,
        multipliers: tuple[Expr, ...] = (),
        params: tuple[Symbol, ...] | None = None,
        breaks: tuple[Expr, ...] = (),
        *,
        signed: bool = False,
        lean: bool = False,
        slope: Symbol | None = None,
    ) -> None:
        sums_first = sorted(over.ranges, key=lambda r: not r.integer)
        over = with_constraints_as_bounds(replace(over, ranges=tuple(sums_first)))
        translate = Translator(nested_integral, [r.symbol for r in over.ranges])
        graph, weight = translate.graph, translate(S(density))
        factors = [translate(S(multiplier)) for multiplier in multipliers]
        if slope is not None:
            weight = derivative(weight, translate(slope))
        if over.constraints:  # as one test, since a constraint need not be real where another fails
            tests = (translate(constraint).apply("positive") for constraint in over.constraints)
            weight = graph.where(reduce(lambda a, b: a.apply("and", b), tests), weight, 0)
        bounds = [(translate(r.low), translate(r.high)) for r in over.ranges]
        watched = [weight, *factors, *(bound for pair in bounds for bound in pair)]
        if params is not None:
            factors = [graph.one, *(derivative(weight, translate(p), of_log=True) for p in params)]
        self.integrand = Integrand(weight, tuple(factors), pairs=params is not None)
        hints = [translate(S(place)) for place in breaks]
        self.axes = []
        for r, (low, high) in zip(over.ranges, bounds, strict=True):
            variable = translate(r.symbol)
            if max(low.level, high.level) >= variable.level:
                raise UnsupportedError(
                    f"The bounds of {r.symbol} depend on each other.", "Give them in order."
                )
            marks = find_landmarks(watched, variable, hints, poles=len(bounds) == 1 and not r.integer)
            self.axes.append(Axis(variable, low, high, r.integer, marks, signed and not r.integer, lean))
        self._density, self._slope = S(density), slope
        self._over, self._multipliers, self._params = over, tuple(map(S, multipliers)), params
        self.given, self._is_joint = translate.given, len(self.axes) > 1

    def totals(self, values: Mapping[Symbol, Wide], count: int, tolerance: float) -> Totals:
        """The integrals at `count` points. Where the budget of work runs out, their errors are infinite."""
        result, tolerance = no_totals(self.integrand.columns, count), self._attainable(tolerance)
        result.value[:], result.magnitude[:], result.error[:] = np.nan, np.nan, np.inf

        def fill(rows: range, rule: Callable[[GridValues], Totals | None], units: int) -> bool:
            """False if these rows have used up their own allowance, rather than the caller's."""
            with allowance(units):
                limit, part = spent() + units, slice(rows.start, rows.stop)
                try:
                    scope = root_scope(self.given, values, part, count)
                    if (found := rule(scope)) is not None:
                        for target, field in zip(
                            result, self.integrand.with_rounding(found, scope), strict=True
                        ):
                            target[:, part] = field
                except TooLarge:
                    return spent() < limit
            return True

        step = 1 if self._is_joint or self.integrand.has_inner_integrals else _BATCH
        waiting, failures = _batches(range(count), step), 0
        while waiting:
            # After two failures in a row, the others get only enough for an easy case.
            rows, units = waiting.pop(), _UNITS_PER_ELEMENT // (1 if failures < 2 else 50)
            failures = (
                0 if fill(rows, partial(self._integrated, tolerance=tolerance), units) else failures + 1
            )
            if failures and len(rows) > 1:  # the budget is each element's, and not the batch's
                waiting += _batches(rows, math.isqrt(len(rows)) if len(rows) > 16 else 1)
        unconverged = np.flatnonzero(~self.converged(result, tolerance).all(axis=0))
        # Averaging takes a tenth of a second at each point, which is too much at each node of another integral.
        is_line = len(self.axes) == 1 and not self.axes[0].lean
        if len(unconverged) and is_line and may_oscillate(self._density, *self._multipliers):
            failures = 0
            for row in unconverged:
                point = {symbol: column.map(itemgetter([row])) for symbol, column in values.items()}
                fill(range(row, row + 1), partial(self._averaged, point, tolerance), _UNITS_PER_ELEMENT)
                failures = 0 if self.converged(result, tolerance)[:, row].all() else failures + 1
                if failures > 2:  # The waves are not what is wrong. An export tries each again, in balls.
                    break
        return result

    def converged(self, totals: Totals, tolerance: float) -> Array:
        allowed = (_JOINT_SLACK if self._is_joint else _SLACK) * self._attainable(tolerance)
        return np.isfinite(totals.value) & (totals.error <= allowed * totals.magnitude)

    def _attainable(self, tolerance: float) -> float:
        return max(tolerance, _JOINT_TOLERANCE if self._is_joint else 1e-14)

    def _integrated(self, scope: GridValues, tolerance: float) -> Totals:
        if self.axes:
            return integrate(self.integrand, self.axes, scope, tolerance)
        values = by_row(self.integrand.sample(scope, np.zeros(scope.shape)).values).map(lambda a: a[..., 0])
        return Totals(values.mantissa, np.abs(values.mantissa), 0 * values.mantissa, values.scale)

    def _averaged(self, point: Mapping[Symbol, Wide], tolerance: float, _: GridValues) -> Totals | None:
        """The integrals at one point with the waves in their tails averaged, or None if one has no such form."""
        (span,), axis, columns = self._over.ranges, self.axes[0], []
        if self._over.constraints or not (span.low.is_infinite or span.high.is_infinite):
            return None
        for body in self._columns():
            whole = (Sum if axis.integer else Integral)(body, (span.symbol, span.low, span.high))
            if (parts := with_waves_averaged(whole, at_point(point), 53, may_nest=True)) is None:
                return None
            tasks = (problem(*range_of(part), (S.One,), None, even_breaks(part)) for part in parts)
            found = np.array([task.totals(point, 1, tolerance) for task in tasks])
            columns.append(added(Totals(*found.swapaxes(0, 1))))
        return Totals(*np.concatenate(columns, axis=1))

    def _columns(self) -> list[Expr]:
        if self._params is None:
            density = self._density if self._slope is None else self._density.diff(self._slope)
            return [density * multiplier for multiplier in self._multipliers]
        scores = [S.One, *(self._density.diff(p) / self._density for p in self._params)]
        return [self._density * a * b for a, b in combinations_with_replacement(scores, 2)]


def at_point(values: Mapping[Symbol, Wide]) -> Numerics:
    """Values and cuts at one point."""
    given = {symbol: value for symbol, value in values.items() if symbol != SHAKE}

    def value(expr: Expr) -> float:
        translate = Translator(nested_integral)
        node = translate(S(expr))
        return float(root_scope(translate.given, given, slice(1), 1).flat(node)[0])

    return Numerics(np.errstate(all="ignore")(value), lambda expr: nested_integral(expr).cuts(given)[0])


def even_breaks(expr: Expr) -> tuple[Expr, ...]:
    """Places all along the finite range of an integral, so that no corner of its waves lies between two nodes."""
    _, low, high = expr.limits[0]
    is_long = isinstance(expr, Integral) and (high - low).is_finite is not False
    return tuple(low + (high - low) * k / _EVEN_PIECES for k in range(1, _EVEN_PIECES)) if is_long else ()


def _batches(rows: range, size: int) -> list[range]:
    """The rows in parts, with the first part last."""
    return [rows[start : start + size] for start in reversed(range(0, len(rows), size))]


problem = lru_cache(maxsize=128)(Problem)


@lru_cache(maxsize=128)
def range_of(expr: Expr) -> tuple[Expr, Domain]:
    """The integrand of an `Integral` or a `Sum`, and the ranges of its variables."""
    if any(len(limit) != 3 for limit in expr.limits):
        raise UnsupportedError(f"{expr} has no value.", "Give it both of its limits.")
    # A bound may use the name of the variable, as in the integral over x from 0 to x.
    fresh = {x: x.as_dummy() for x in expr.variables if x in free_symbols(expr)}
    ranges = []
    for i, (x, low, high) in enumerate(expr.limits):
        outer = {y: fresh[y] for y in expr.variables[i + 1 :] if y in fresh}
        ranges.append(
            Range(fresh.get(x, x), low.xreplace(outer), high.xreplace(outer), isinstance(expr, Sum))
        )
    return expr.function.xreplace(fresh), Domain(tuple(reversed(ranges)))


@dataclass(frozen=True)
class NestedIntegral:
    """An `Integral` or `Sum` as a function of its free symbols, or its derivative by one of them."""

    expr: Expr
    slope: Symbol | None = None

    def _problem(self, lean: bool = False) -> Problem:
        return problem(*range_of(self.expr), (S.One,), None, (), signed=True, lean=lean, slope=self.slope)

    def __call__(self, *args: Wide, shake: Array = None, lean: bool = False) -> Wide:
        """The values, which are NaN where the quadrature does not converge."""
        given = dict(zip(free_symbols(self.expr), args, strict=True))
        given |= {} if shake is None else {SHAKE: Wide(shake)}
        arrays = (a for arg in given.values() for a in (arg.mantissa, arg.scale) if a is not None)
        shape = np.broadcast_shapes(*(array.shape for array in arrays))
        flat = {
            s: arg.map(lambda array: np.broadcast_to(array, shape).reshape(-1)) for s, arg in given.items()
        }
        task = self._problem(lean)
        totals = task.totals(flat, int(np.prod(shape)), TOLERANCE)
        value = Wide(np.where(task.converged(totals, TOLERANCE), totals.value, np.nan), totals.scale)
        return choose(value.mantissa == 0, ZERO, value).map(lambda array: array.reshape(shape)).narrowed()

    @np.errstate(all="ignore")
    def cuts(self, values: Mapping[Symbol, Wide]) -> tuple[list[float], bool]:
        """The places to cut the outermost variable's range, and whether others are too remote to be floats."""
        scope, axis = root_scope(self._problem().given, values, slice(1), 1), self._problem().axes[0]
        low, high = np.sort(axis.bounds(scope), axis=0)
        places = cuts(axis.marks, scope, low, high, axis.integer)
        panels = cover(places, integer=False)
        remote = remote_places(
            panels.take(panels.open_high | (panels.open_low & (not axis.integer))), axis.marks, scope
        )
        return [float(x) for x in places[0] if low[0] < x < high[0]], next(remote, None) is not None

    def partial(self, index: int) -> NestedIntegral | None:
        """The derivative under the integral sign, unless a bound or a jump may move."""
        symbol = free_symbols(self.expr)[index]
        moving = [*self.expr.limits, *self.expr.function.atoms(Heaviside, sign, floor, ceiling)]
        moving += [pair.cond for pieces in self.expr.function.atoms(Piecewise) for pair in pieces.args]
        if self.slope is not None or any(part.has(symbol) for part in moving):
            return None
        return NestedIntegral(self.expr, symbol)


nested_integral = lru_cache(maxsize=128)(NestedIntegral)
