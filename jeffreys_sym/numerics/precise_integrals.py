"""Integrals and sums beyond float64: double-exponential quadrature between the corners and peaks."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, count, pairwise
from typing import Any

import numpy as np
import sympy as sp
from flint import arb, ctx

from jeffreys_sym.algebra.ranges import Domain, Range
from jeffreys_sym.errors import ConvergenceError
from jeffreys_sym.numerics import quadrature
from jeffreys_sym.numerics.balls import NotReal, Point, Singular, precision
from jeffreys_sym.numerics.bounds import UNIT
from jeffreys_sym.numerics.regrouping import subexpressions

_MOST_VALUES = 400_000
_LEVELS = 9
_MOST_PEAKS = 6
_GOLDEN = (3 - 5**0.5) / 2

Function = Callable[[arb], arb]


def float_estimate(expr: sp.Expr, symbols: Sequence[sp.Symbol], *arguments: Any) -> tuple[Any, Any, Any]:
    """An `Integral` or `Sum` in float64, its error (infinite where it did not converge) and its magnitude.

    A quadrature cannot see rounding inside its integrand, such as that of (√p' - √p)². So we integrate
    again a few last digits to each side. The bend of the three values is rounding alone, and we count a
    generous multiple of it as error. Their slope is mostly real, and stands only for rounded constants.
    """
    arrays = np.broadcast_arrays(0.0, *arguments)
    points = {
        s: np.ravel([a, a + _jiggle(a), a - _jiggle(a)]) for s, a in zip(symbols, arrays[1:], strict=False)
    }
    ranges = [Range(x, low, high, isinstance(expr, sp.Sum)) for x, low, high in reversed(expr.limits)]
    found = quadrature.means(expr.function, [sp.S.One], Domain(tuple(ranges)), points, tolerance=1e-12)
    parts = (found.value, np.where(found.converged, found.error, np.inf), found.magnitude)
    (value, *sides), (error, *_), (magnitude, *_) = (np.resize(part, (3, *arrays[0].shape)) for part in parts)
    ahead, behind = (side - value for side in sides)
    noise = 16 * np.abs(ahead + behind) + 2 * (np.abs(ahead) + np.abs(behind))
    if _compares_two_laws(expr):
        # Two runs can round alike. By Cauchy-Schwarz, rounding in densities of unit mass gives about this.
        noise = noise + 64 * UNIT * np.sqrt(magnitude)
    return value, error + noise, magnitude


def _compares_two_laws(expr: sp.Expr) -> bool:
    """Whether the integrand holds a difference of two functions of the variable with unlike symbols."""
    pairs = (e.args for e in subexpressions(expr.function) if e.is_Add and len(e.args) == 2)
    return any(
        a.could_extract_minus_sign() != b.could_extract_minus_sign()
        and a.free_symbols != b.free_symbols
        and not any(term.is_polynomial(*expr.variables) for term in (a, b))
        for a, b in pairs
    )


def _jiggle(x: Any) -> Any:
    """Whole numbers stay as they are, and equal numbers stay equal."""
    return np.where(x % 1 == 0, 0, np.spacing(x) * (1 + np.array(x).view(np.int64) % 5))


def corners(body: sp.Expr, x: sp.Symbol) -> list[sp.Expr]:
    """Expressions whose zeros are where the integrand is not smooth."""
    found = []
    for node in sp.preorder_traversal(body):
        if isinstance(node, sp.Abs | sp.sign | sp.Heaviside):
            found.append(node.args[0])
        elif isinstance(node, sp.Min | sp.Max) or node.is_Relational:
            found += [a - b for a, b in combinations(node.args, 2)]
    return [c for c in dict.fromkeys(found) if c.has(x) and c.free_symbols <= body.free_symbols]


def linear_zeros(body: sp.Expr, x: sp.Symbol) -> list[sp.Expr]:
    """Where a linear part of the integrand vanishes: the likely places of its corners and peaks."""
    parts = [e for e in sp.preorder_traversal(body) if e.is_Add and e.free_symbols <= body.free_symbols]
    lines = [
        (e, e.diff(x))
        for e in dict.fromkeys(parts + corners(body, x))
        if not e.has(sp.Function) or e.is_polynomial(x)
    ]
    zeros = [-e.xreplace({x: sp.S.Zero}) / slope for e, slope in lines if slope != 0 and not slope.has(x)]
    return list(dict.fromkeys(zeros))


class Integrator:
    """Gives balls whose radius holds an estimate of the error, at about `goal` bits of the magnitude."""

    def __init__(self, goal: int) -> None:
        self.goal, self.values_left, self.depth = goal, _MOST_VALUES, 0

    def __call__(self, point: Point, expr: sp.Expr) -> arb:
        x, low, high = expr.limits[-1]
        body = expr.func(expr.function, *expr.limits[:-1]) if expr.limits[:-1] else expr.function
        line = _Line(self, point, body, x)
        self.depth += 1
        try:
            total = line.sum(low, high) if isinstance(expr, sp.Sum) else line.integral(low, high)
        finally:
            self.depth -= 1
        if self.depth == 0:
            self.values_left = _MOST_VALUES
            _compare(point, expr, total)
        return total

    def spend(self) -> None:
        self.values_left -= 1
        if self.values_left < 0:
            raise ConvergenceError(
                f"An integral or sum needs more than {_MOST_VALUES} values for this accuracy. "
                "Ask for fewer digits, or less extreme arguments."
            )


def _compare(point: Point, expr: sp.Expr, total: arb) -> None:
    """Our error cannot show a peak that we missed, but the float64 quadrature looks in its own way."""
    if not total.is_finite():
        return
    values = {s: point(s) for s in expr.free_symbols}
    if any(value != float(value) for value in values.values()):
        return  # the rounded arguments are another problem
    with np.errstate(all="ignore"):
        rough, error, magnitude = map(float, float_estimate(expr, list(values), *map(float, values.values())))
    if abs(abs(float(total)) - abs(rough)) > 1e-6 * magnitude + 1000 * error + 1e-300:
        raise ConvergenceError(f"Two quadratures of {expr} disagree at these arguments, so we give neither.")


class _Line:
    """An integrand along one variable."""

    def __init__(self, owner: Integrator, point: Point, body: sp.Expr, x: sp.Symbol) -> None:
        self.owner, self.point, self.body, self.x = owner, point, body, x
        self.tolerance = arb(2) ** -owner.goal
        self.magnitude = arb(0)
        self.fixed = (
            {part: point(part) for part in _fixed_parts(body, x)} if not body.has(sp.Piecewise) else {}
        )

    def __call__(self, x: arb, expr: sp.Expr | None = None, *, afresh: bool = False) -> arb:
        self.owner.spend()
        inner = self.point.at({self.x: x})
        inner.last = False
        for part, value in () if afresh else self.fixed.items():
            inner.remember(part, value)
        try:
            return arb(inner(self.body if expr is None else expr))
        except (NotReal, Singular):
            return arb.nan()

    def _from_end(self, end: sp.Expr, offset: arb, weight: arb) -> arb:
        """The weighted value at end + offset, with the further bits that this point needs."""
        value = self(self.point(end) + offset) * weight
        bits = ctx.prec
        while not value.rad() <= self.tolerance * (self.magnitude + abs(value.mid())) / 1024:
            bits *= 2
            if bits > 64 * ctx.prec:
                break
            with precision(bits):
                value = self(self.point.at({})(end) + offset, afresh=True) * weight
        return value

    def integral(self, low: sp.Expr, high: sp.Expr) -> arb:
        a, b = self._number(low), self._number(high)
        if a > b:
            return -self.integral(high, low)
        if not a < b:
            return arb(0)
        total = arb(0)
        for start, stop in pairwise(self._cuts(low, high)):
            if start is sp.S.NegativeInfinity:
                total += self._stretch(stop, -1, None)
            elif stop is sp.S.Infinity:
                total += self._stretch(start, 1, None)
            else:
                total += self._stretch(start, 1, stop)
        return total

    def sum(self, low: sp.Expr, high: sp.Expr) -> arb:
        if low is sp.S.NegativeInfinity:
            mirror = _Line(self.owner, self.point, self.body.xreplace({self.x: -self.x}), self.x)
            return (
                mirror.sum(sp.S.One, -low) + self.sum(sp.S.Zero, high)
                if high is sp.S.Infinity
                else mirror.sum(-high, -low)
            )
        first = int(self.point(low).mid().ceil().unique_fmpz())
        if high is not sp.S.Infinity:
            return sum(
                (self(arb(k)) for k in range(first, int(self.point(high).mid().floor().unique_fmpz()) + 1)),
                arb(0),
            )
        bends = [self._number(c) for c in self._bends(sp.Integer(first), high)]
        stop = max([first, *(int(float(c)) for c in bends)]) + 2 * self.owner.goal + 32
        terms = [self(arb(k)) for k in range(first, stop)]
        self.magnitude = sum((abs(t.mid()) for t in terms), arb(0))
        further = [abs(self(arb(stop * 4**k))) * stop * 4**k for k in range(16)]
        if (
            all(b <= a for a, b in pairwise([abs(terms[-1]) * stop, *further]))
            and further[0] < self.tolerance * self.magnitude
        ):
            return sum(terms, arb(0, further[0].upper()))
        return sum(terms, self._gregory(stop)) + self.integral(sp.Integer(stop), high)

    def _gregory(self, start: int) -> arb:
        """The sum from `start` on, less the integral, from the differences of the terms."""
        with precision(ctx.prec + 2 * self.owner.goal):
            weights, differences, total, small = [arb(1)], [], arb(0), 0  # type: ignore[var-annotated]
            for n in range(1, 2 * self.owner.goal):
                weights.append(-sum(w * (-1) ** (n - k) / (n - k + 1) for k, w in enumerate(weights)))
                value = self(arb(start + n - 1), afresh=True)
                for k, earlier in enumerate(differences):
                    differences[k], value = value, value - earlier
                differences.append(value)
                total += weights[n] * value
                small = small + 1 if abs(value) < self.tolerance * self.magnitude else 0
                if small == 3:
                    break
            return total + arb(0, value.abs_upper())

    def _number(self, expr: sp.Expr) -> arb:
        try:
            return arb(self.point(expr))
        except (NotReal, Singular):
            return arb.nan()

    def _scan(self, low: arb, high: arb) -> list[arb]:
        """Points at every scale from each end."""
        distances = [arb(2) ** k * 1.1 for k in range(-60, 61, 2)]
        if low.is_finite() and high.is_finite():
            shares = [d for d in distances if d < 0.02] + [arb(k) / 16.1 for k in range(1, 9)]
            return [(low + (high - low) * s).mid() for s in shares] + [
                (high - (high - low) * s).mid() for s in shares[::-1]
            ]
        return (
            [(low + d).mid() for d in distances]
            if low.is_finite()
            else [(high - d).mid() for d in distances[::-1]]
        )

    def _sorted(self, places: list[sp.Expr], low: sp.Expr, high: sp.Expr) -> list[sp.Expr]:
        cuts = [low]
        for place in sorted(
            places, key=lambda p: float(self._number(p).mid()) if self._number(p).is_finite() else 0
        ):
            if self._number(cuts[-1]) < self._number(place) < self._number(high):
                cuts.append(place)
        return [*cuts, high]

    def _bends(self, low: sp.Expr, high: sp.Expr) -> Iterator[sp.Expr]:
        for corner in corners(self.body, self.x):
            if corner.is_polynomial(self.x) and not corner.diff(self.x).has(self.x):
                yield from (
                    z
                    for z in linear_zeros(sp.Abs(corner, evaluate=False), self.x)
                    if self._number(z).is_finite()
                )
                continue
            scan = [(x, self(x, corner).mid() > 0) for x in self._scan(self._number(low), self._number(high))]
            for (a, above), (b, after) in pairwise(scan):
                if above != after:
                    for _ in range(ctx.prec):
                        middle = ((a + b) / 2).mid()
                        a, b = (middle, b) if (self(middle, corner).mid() > 0) == above else (a, middle)
                    yield _rational(a)

    def _cuts(self, low: sp.Expr, high: sp.Expr) -> list[sp.Expr]:
        places = [*linear_zeros(self.body, self.x), sp.S.Zero]
        for a, b in pairwise(self._sorted(places, low, high)):
            places += [*self._bends(a, b), *self._peaks(a, b)]
        return self._sorted(places, low, high)

    def _peaks(self, low: sp.Expr, high: sp.Expr) -> Iterator[sp.Expr]:
        scan = self._scan(self._number(low), self._number(high))
        values = [self(x) for x in scan]
        for (a, u), (b, v) in pairwise(zip(scan, values, strict=True)):
            if u.is_finite() and v.is_finite():
                self.magnitude = max(self.magnitude, (min(u.abs_lower(), v.abs_lower()) * (b - a)).mid())
        sizes = list(map(abs, values))
        tops = [k for k in range(1, len(scan) - 1) if sizes[k - 1] < sizes[k] > sizes[k + 1]]
        for k in sorted(tops, key=lambda k: -sizes[k].mid())[:_MOST_PEAKS]:
            (a, best, b), (left, top, right) = scan[k - 1 : k + 2], sizes[k - 1 : k + 2]
            for _ in range(200):
                if top < 2 * left and top < 2 * right:
                    break
                x = (best + _GOLDEN * (b - best if b - best > best - a else a - best)).mid()
                size = abs(self(x))
                if size.mid() > top.mid():
                    x, size, best, top = best, top, x, size
                a, left, b, right = (x, size, b, right) if x < best else (a, left, x, size)
            yield _rational(best)

    def _stretch(self, start: sp.Expr, direction: int, stop: sp.Expr | None) -> arb:
        """From `start` to `stop`, or to infinity in that direction."""
        length = None if stop is None else self.point(stop) - self.point(start)
        unit = self._width(start, direction) if length is None else length

        def term(t: float) -> arb:
            grow, weight = (arb.pi() / 2 * arb(t).sinh()).exp(), arb.pi() / 2 * arb(t).cosh()
            if stop is None:
                return self._from_end(start, (direction * unit * grow).mid(), unit * grow * weight)
            grow = grow * grow if t < 0 else 1 / (grow * grow)
            distance, weight = unit * grow / (1 + grow), 2 * unit * weight * grow / (1 + grow) ** 2
            return self._from_end(start if t < 0 else stop, distance.mid() * (1 if t < 0 else -1), weight)

        total, reach = term(0), []
        for side in (-1, 1):
            previous = abs(total)
            for k in count(1):
                value = term(side * k / 2)
                total += value
                self.magnitude = (
                    max(self.magnitude, value.abs_lower() / 16) if value.is_finite() else self.magnitude
                )
                if k > 3 and abs(value) <= self.tolerance * self.magnitude / 16 and not abs(value) > previous:
                    reach.append(side * k)
                    break
                if k > 24 or not value.is_finite():
                    return arb.nan()
                previous = abs(value)
        total /= 2
        for level in range(1, _LEVELS + math.ceil(math.log2(self.owner.goal / 32))):
            step, before = 2.0 ** -(level + 1), total
            total = total / 2 + step * sum(
                term(k * step) for k in range(reach[0] * 2**level + 1, reach[1] * 2**level, 2)
            )
            change = abs(total.mid() - before.mid())
            if not total.is_finite() or (
                level > 1 and change <= self.tolerance * max(self.magnitude, total.abs_lower())
            ):
                break
        return total + arb(0, (change + self.tolerance * self.magnitude).upper())

    def _width(self, start: sp.Expr, direction: int) -> arb:
        """The distance at which most of the mass of a tail lies."""
        distances = [arb(4) ** k for k in range(-30, 31)]
        masses = [(self(self.point(start) + direction * d) * d) for d in distances]
        return max(zip((m.abs_lower() if m.is_finite() else arb(0) for m in masses), distances, strict=True))[
            1
        ]


def _fixed_parts(expr: sp.Basic, x: sp.Symbol) -> Iterator[sp.Expr]:
    if not expr.has(x):
        if expr.args:
            yield expr
    elif (
        expr.is_Add
        or expr.is_Mul
        or expr.is_Pow
        or (isinstance(expr, sp.Function) and not isinstance(expr, sp.hyper))
    ):
        for arg in expr.args:
            yield from _fixed_parts(arg, x)


def _rational(x: arb) -> sp.Expr:
    mantissa, exponent = x.mid().man_exp()
    return sp.Integer(int(mantissa)) * sp.Integer(2) ** int(exponent)
