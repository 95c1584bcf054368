"""Integrals and sums beyond float64: double-exponential quadrature between the corners and peaks."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from itertools import count, pairwise
from typing import Any

import numpy as np
import sympy as sp
from flint import arb, ctx, fmpq

from jeffreys_sym.errors import ConvergenceError
from jeffreys_sym.numerics.balls.ball_values import Point, precision
from jeffreys_sym.numerics.balls.line_integrands import Abscissa, LineIntegrands, Stretch, power_of_two
from jeffreys_sym.numerics.plan.float_integrals import corners, linear_zeros, scaled_estimate
from jeffreys_sym.numerics.quadrature.problems import nested_integral

_MOST_VALUES = 400_000
_LEVELS = 8
_GUARD_BITS = 48
_LONGEST_SERIES = 4000
_MOST_PEAKS = 6
_FARTHEST_OCTAVE = 4096
_GOLDEN = (3 - 5**0.5) / 2
_DIVERGES = "An integral or sum did not converge at these arguments. Check that it is finite there."


class Integrator:
    """Gives balls whose radius holds an estimate of the error, at about `goal` bits of the magnitude.

    It serves one set of arguments, and remembers its integrals while the caller raises the precision.
    """

    def __init__(self, goal: int, values: Mapping[sp.Symbol, Any]) -> None:
        self._values, self.values_left, self._depth = values, _MOST_VALUES, 0
        self._checked: dict[sp.Expr, arb] = {}
        self.is_exact = True
        """Whether no error but rounding has come in so far."""
        self.aim(goal)

    def aim(self, goal: int) -> None:
        self.goal = goal
        self._totals: dict[sp.Expr, arb] = {}
        self._lines: dict[tuple[sp.Expr, ...], LineIntegrands] = {}

    def midpoint(self, point: Point, expr: sp.Expr) -> arb:
        """As if the quadrature had no error."""
        total = self(point, expr)
        return total.mid() if expr in self._totals else total

    def __call__(self, point: Point, expr: sp.Expr) -> arb:
        x, _, low, high, symbols = _taken_apart(expr)
        if isinstance(expr, sp.Sum) and not (low.is_infinite or high.is_infinite):
            return self._total(LineIntegrands(point, x), expr, ctx.prec - _GUARD_BITS)
        if (closed := _by_series(point, expr)) is not None:
            return closed
        if any(point.values.get(s) is not self._values.get(s) for s in symbols):
            self.is_exact = False  # it changes with an outer variable, so it is not kept
            return self._total(LineIntegrands(point, x), expr, self.goal)
        if expr not in self._totals:
            root = Point(self._values, point.accumulate, anchor=point.anchor)
            line = self._lines.setdefault((x, low, high), LineIntegrands(root, x))
            try:
                total = self._confirmed(line, expr)
            except ConvergenceError:  # our scan cannot see a narrow peak under a wide one
                found = nested_integral(expr).cuts([float(point(s)) for s in nested_integral(expr).symbols])
                if not (cuts := [sp.Rational(cut) for cut in found if sp.Rational(cut) not in line.peaks]):
                    raise
                line.peaks += cuts
                total = self._confirmed(line, expr)
            self._totals[expr] = total
            self.is_exact &= total.is_exact()
        return self._totals[expr]

    def _confirmed(self, line: LineIntegrands, expr: sp.Expr) -> arb:
        total = self._total(line, expr, self.goal)
        if expr not in self._checked:
            _compare(line.point(), expr, total)
            self._checked[expr] = total
        elif abs(total - self._checked[expr]) > 1000 * self._checked[expr].rad():
            raise ConvergenceError(_DIVERGES)
        return total

    def _total(self, line: LineIntegrands, expr: sp.Expr, goal: int) -> arb:
        _, body, low, high, _ = _taken_apart(expr)
        integrand = _Integrand(self, line, body, goal)
        if self._depth == 0:
            self.values_left = _MOST_VALUES
        self._depth += 1
        try:
            with precision(goal + _GUARD_BITS):
                total = (integrand.sum if isinstance(expr, sp.Sum) else integrand.integral)(low, high)
        finally:
            self._depth -= 1
        if not total.is_finite():
            raise ConvergenceError(_DIVERGES)
        return total

    def spend(self) -> None:
        self.values_left -= 1
        if self.values_left < 0:
            raise ConvergenceError(
                f"An integral or sum needs more than {_MOST_VALUES} values for this accuracy. "
                "Ask for fewer digits, or less extreme arguments."
            )


@lru_cache(maxsize=256)
def _taken_apart(expr: sp.Expr) -> tuple[sp.Symbol, sp.Expr, sp.Expr, sp.Expr, tuple[sp.Symbol, ...]]:
    """The outermost variable, the integrand, the limits, and the free symbols."""
    x, low, high = expr.limits[-1]
    body = expr.func(expr.function, *expr.limits[:-1]) if expr.limits[:-1] else expr.function
    return x, body, low, high, tuple(sp.ordered(expr.free_symbols))


def _by_series(point: Point, expr: sp.Expr) -> arb | None:
    """The slope of γ(a, z) in a. It nears its limit like exp(-z), which takes too many digits for quadrature."""
    x, body, low, high, _ = _taken_apart(expr)
    if not (isinstance(expr, sp.Integral) and low == 0 and not high.is_infinite):
        return None
    power = _power_of_gamma_slope(body, x)
    if power is None or not ((a := point(power) + 1) > 0 and 0 < (z := point(high)) < _LONGEST_SERIES):
        return None
    with precision(ctx.prec + 2 * int(float(z))):  # the series alternates
        fresh = point.at({})
        a, z = fresh(power) + 1, fresh(high)
        return z.log() * z.gamma_lower(a) - z**a / a**2 * (-z).hypgeom([a, a], [a + 1, a + 1])


@lru_cache(maxsize=256)
def _power_of_gamma_slope(body: sp.Expr, x: sp.Symbol) -> sp.Expr | None:
    """p, if the body is x^p exp(-x) log(x)."""
    base, power = (body / sp.exp(-x) / sp.log(x)).as_base_exp()
    return power if base == x and not power.has(x) else None


def _compare(point: Point, expr: sp.Expr, total: arb) -> None:
    """Our error cannot show a peak that we missed, but the float64 quadrature looks in its own way."""
    symbols = _taken_apart(expr)[-1]
    values = [point(s) for s in symbols]
    if any(value != float(value) for value in values):
        return  # the rounded arguments are another problem
    with np.errstate(all="ignore"):
        found = scaled_estimate(expr, symbols, *map(float, values), tolerance=1e-7)
    rough, error, magnitude, scale = map(float, found)
    allowed = (1e-6 + 1e-14 * abs(scale)) * magnitude + 100 * error
    if abs(scale) < 1e12 and abs(abs(total) / arb(scale).exp() - abs(rough)) > allowed + 1e-300:
        raise ConvergenceError(f"Two quadratures of {expr} disagree at these arguments, so we give neither.")


@cache
def _gregory_weight(n: int) -> fmpq:
    return (
        -sum((_gregory_weight(k) * (-1) ** (n - k) / (n - k + 1) for k in range(n)), fmpq(0))
        if n
        else fmpq(1)
    )


class _Integrand:
    def __init__(self, owner: Integrator, line: LineIntegrands, body: sp.Expr, goal: int) -> None:
        self.owner, self.line, self.body, self.x, self.goal = owner, line, body, line.x, goal
        self.tolerance = arb(2) ** -goal
        self.negligible = arb(0)
        """The tolerance times the largest mass that we have seen."""
        self._highest = arb(0)
        self._scans: dict[Stretch, dict[int, arb]] = {}

    def __call__(self, place: Abscissa, bits: int | None = None) -> arb:
        self.owner.spend()
        return self.line.value(self.body, place, bits or self.goal - 8, self.negligible)

    def _note(self, mass: arb) -> arb:
        if mass.is_finite():
            self.negligible = max(self.negligible, (self.tolerance * mass.abs_lower()).mid())
        return mass

    def integral(self, low: sp.Expr, high: sp.Expr) -> arb:
        sign = self._order(low, high)
        if sign <= 0:
            return -self.integral(high, low) if sign else arb(0)
        places = [*linear_zeros(self.body, self.x), sp.S.Zero, *self.line.peaks]
        places += [bend for stretch in self._stretches(places, low, high) for bend in self._bends(stretch)]
        peaks = [peak for stretch in self._stretches(places, low, high) for peak in self._peaks(stretch)]
        self.line.peaks += peaks
        stretches = self._stretches(places + peaks, low, high)
        for stretch in stretches:
            self._note(max(self._scan(stretch).values()) / 16)
        return sum(map(self._over, stretches), arb(0))

    def sum(self, low: sp.Expr, high: sp.Expr) -> arb:
        if low is sp.S.NegativeInfinity:
            mirror = _Integrand(self.owner, self.line, self.body.xreplace({self.x: -self.x}), self.goal)
            return (
                mirror.sum(sp.S.One, -low) + self.sum(sp.S.Zero, high)
                if high is sp.S.Infinity
                else mirror.sum(-high, -low)
            )
        first = int(self.line.number(low).mid().ceil().unique_fmpz())
        if high is not sp.S.Infinity:
            return self._terms(first, int(self.line.number(high).mid().floor().unique_fmpz()) + 1)
        bends = map(self.line.number, self._bends(self.line.stretch(sp.Integer(first), high)))
        smooth, total = max([first, *(int(float(bend)) for bend in bends if bend.is_finite())]), arb(0)
        for doubling in count(5):
            stop = smooth + 2**doubling
            total, first = total + self._terms(first, stop), stop
            distances = (2**doubling * 4**k for k in range(16))
            masses = [abs(self(self.line.whole(smooth + d), 8)) * d for d in distances]
            if masses[0] <= self.negligible and not any(b > a for a, b in pairwise(masses)):
                return total + arb(0, 2 * masses[0].upper())
            if 2**doubling > 2 * self.goal:
                self._note(max(masses) / 2**doubling)
                correction = self._gregory(stop)
                if not correction.rad() > 4 * self.negligible or doubling > 14:
                    return total + correction + self.integral(sp.Integer(stop), high)
        raise AssertionError

    def _terms(self, first: int, stop: int) -> arb:
        return sum((self._note(self(self.line.whole(k))) for k in range(first, stop)), arb(0))

    def _gregory(self, start: int) -> arb:
        """The sum from `start` on, less the integral, from the differences of the terms."""
        with precision(ctx.prec + 2 * self.goal):
            differences, total, small = [], arb(0), 0  # type: ignore[var-annotated]
            for n in range(1, self.goal):
                value = self(self.line.whole(start + n - 1))
                for k, earlier in enumerate(differences):
                    differences[k], value = value, value - earlier
                differences.append(value)
                total += value * _gregory_weight(n)
                small = small + 1 if abs(value) <= self.negligible else 0
                if small == 3:
                    break
            return total + arb(0, value.abs_upper())

    def _order(self, low: sp.Expr, high: sp.Expr) -> int:
        """The sign of high - low."""
        a, b = self.line.number(low), self.line.number(high)
        if not (a < b or a > b) and low != high:
            with precision(16 * ctx.prec):
                a, b = self.line.number(low), self.line.number(high)
        return int(a < b) - int(a > b)

    def _stretches(self, places: list[sp.Expr], low: sp.Expr, high: sp.Expr) -> list[Stretch]:
        number, cuts = self.line.number, [low]
        for place in sorted((p for p in places if number(p).is_finite()), key=lambda p: number(p).mid()):
            if number(cuts[-1]) < number(place) < number(high):
                cuts.append(place)
        return [self.line.stretch(*ends) for ends in pairwise([*cuts, high])]

    def _bends(self, stretch: Stretch) -> Iterator[sp.Expr]:
        for corner in corners(self.body, self.x):
            if corner.is_polynomial(self.x) and not corner.diff(self.x).has(self.x):
                yield from linear_zeros(sp.Abs(corner, evaluate=False), self.x)
                continue

            def is_above(g: arb, corner: sp.Expr = corner) -> bool:
                return bool(self.line.value(corner, stretch.at(g), 1, arb(0)) > 0)

            for (a, above), (b, after) in pairwise(
                (g, is_above(g)) for g in map(power_of_two, stretch.octaves)
            ):
                if above != after:
                    for _ in range(ctx.prec):
                        middle = ((a + b) / 2).mid()
                        a, b = (middle, b) if is_above(middle) == above else (a, middle)
                    yield stretch.at(a).exactly()

    def _size(self, place: Abscissa) -> arb:
        self.owner.spend()
        value = self.line.value(self.body, place, 8, self._highest * self.tolerance**2)
        size = value.abs_lower() if value.is_finite() else arb(0)
        self._highest = max(self._highest, size)
        return size

    def _scan(self, stretch: Stretch) -> dict[int, arb]:
        """The mass at each scale, in order, and further out for as long as it rises."""
        if stretch not in self._scans:
            masses = {k: self._size(stretch.octave(k)) for k in sorted(stretch.octaves, key=abs)}
            for k, step in ((stretch.octaves[0], -2), (stretch.octaves[-1], 2)):
                while masses[k] > masses[k - step] and abs(k) < _FARTHEST_OCTAVE:
                    k += step
                    masses[k] = self._size(stretch.octave(k))
            self._scans[stretch] = dict(sorted(masses.items()))
        return self._scans[stretch]

    def _peaks(self, stretch: Stretch) -> Iterator[sp.Expr]:
        """Those that are too narrow for the rule."""
        scan = self._scan(stretch)
        octaves, masses = list(scan), list(scan.values())
        tops = [k for k in range(1, len(scan) - 1) if masses[k - 1] < masses[k] > masses[k + 1]]
        for k in sorted(tops, key=lambda k: -masses[k])[:_MOST_PEAKS]:
            (a, best, b), (left, top, right) = (
                map(power_of_two, octaves[k - 1 : k + 2]),
                masses[k - 1 : k + 2],
            )
            for _ in range(3 * ctx.prec // 2):
                if top < 2 * left and top < 2 * right:
                    break
                g = (best + _GOLDEN * (b - best if b - best > best - a else a - best)).mid()
                mass = self._size(stretch.at(g))
                if mass > top:
                    g, mass, best, top = best, top, g, mass
                a, left, b, right = (g, mass, b, right) if g < best else (a, left, g, mass)
            if b - a < best / 8:
                yield stretch.at(best).exactly()

    def _over(self, stretch: Stretch) -> arb:
        scan = self._scan(stretch)
        centre = max(scan, key=lambda k: (scan[k], -abs(k)))
        centre = 0 if stretch.length is not None and abs(centre) <= 4 else centre
        # The rule must reach past every scale at which the scan saw mass.
        seen = [centre, *(k for k, mass in scan.items() if mass > self.negligible)]
        per_octave = math.log(2) / math.pi / stretch.rate(centre)

        def term(t: float) -> arb:
            return self(stretch.node(centre, t))

        total, reach = term(0), []
        for side, farthest in ((-1, min(seen)), (1, max(seen))):
            previous, least = abs(total), max(3, 2 * math.asinh(abs(farthest - centre) * per_octave))
            for k in count(1):
                value = term(side * k / 2)
                total += value
                if k > 24 or not value.is_finite():
                    return arb.nan()
                if k > least and abs(value) <= self.negligible / 16 and not abs(value) > previous:
                    reach.append(side * k)
                    break
                previous = abs(value)
        total /= 2
        for level in range(1, _LEVELS + math.ceil(math.log2(self.goal / 32))):
            step, before = 2.0 ** -(level + 1), total
            terms = [term(k * step) for k in range(reach[0] * 2**level + 1, reach[1] * 2**level, 2)]
            total = total / 2 + step * sum(terms)
            self._note(step * sum(map(abs, terms)))
            change = abs(total.mid() - before.mid())
            allowed = max(self.negligible, total.rad())
            if not total.is_finite() or (level > 1 and change <= allowed):
                return total + arb(0, (change + self.negligible).upper())
        return arb.nan()
