"""Series in place of a formula, near the places where the formula cancels or divides zero by zero."""

from __future__ import annotations

import math
import random
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

import sympy as sp
from flint import arb

from jeffreys_sym.numerics.balls.ball_values import Point
from jeffreys_sym.numerics.graph import INF, Node
from jeffreys_sym.numerics.plan import regrouping, series, taylor
from jeffreys_sym.numerics.plan.scaled import Scaled, SingularPlace
from jeffreys_sym.numerics.plan.scaled_functions import MissingFunction
from jeffreys_sym.numerics.plan.series import BITS, Local, NoSeries
from jeffreys_sym.numerics.precision import NotReal, SingularPoint, precision

if TYPE_CHECKING:
    from jeffreys_sym.numerics.plan.lowering import Lowering

_MOST_COEFFICIENTS = 400
"""How many constants and derivatives the Taylor series of one plan may take in, so that no export stalls."""
_POLE_RADIUS = 2.0**-7
"""A removable singularity is patched at least this far, since a gradient loses more digits than a value."""


class Patch(NamedTuple):
    """A value mantissa * exp(exponent), for use `near` a place. Some are good only where they have `converged`."""

    near: Node
    mantissa: Node
    exponent: sp.Expr = sp.S.Zero
    converged: Node | None = None


class Patches:
    """Finds the places at which a formula is singular or cancels, and gives it another form near them."""

    def __init__(self, lower: Lowering) -> None:
        self.lower, self.graph = lower, lower.graph
        self.suspects: list[SingularPlace] = []
        """Zeros of denominators met so far. A sum may vanish there too."""
        self.closed_ends: list[SingularPlace] = []
        """The ends of the parameters' ranges that are allowed values."""
        self.coefficients_left = _MOST_COEFFICIENTS
        self._probes: dict[sp.Expr, arb] = {}
        self._probed: dict[sp.Expr, arb] = {}
        self._random = random.Random(0)

    def survey(self, parts: list[sp.Basic]) -> None:
        for base in (part.base for part in parts if part.is_Pow and part.exp.is_negative):
            free = base.free_symbols if regrouping.is_polynomial(base) else set()
            if len(free) in (1, 2) and free <= self.lower.symbols.keys():
                self.suspects += [place for place in self.zeros(base) if place not in self.suspects]

    def zeros(self, expr: sp.Expr) -> list[SingularPlace]:
        """Places inside the ranges where the expression vanishes, as far as they are plain to see."""
        if expr.is_Mul:
            return [place for factor in expr.args for place in self.zeros(factor)]
        if isinstance(expr, sp.Abs) or (expr.is_Pow and expr.exp.is_positive):
            return self.zeros(expr.args[0])
        if not regrouping.is_transparent(expr):
            return []
        symbols = [s for s in self.lower.symbols if s in expr.free_symbols]
        if ends := [p for p in self.closed_ends if expr.xreplace({p.symbol: p.point}) == 0]:
            return ends
        if not regrouping.is_polynomial(expr):
            if self.lower.scaled(expr).mantissa.low > 0:
                return []
            places = [place for s in symbols for place in self._interior(s)]
            places += [place for place in self.suspects if not place.point.is_number]
            return [place for place in places if expr.xreplace({place.symbol: place.point}) == 0]
        if expr.is_Add and (product := regrouping.factored(expr)) is not None:
            return self.zeros(product)
        span = self.lower(expr)
        if len(sp.Add.make_args(expr)) > 2 or not span.low < 0 < span.high:
            return []
        for symbol in reversed(symbols):
            slope = expr.diff(symbol)
            if not slope.has(symbol) and self.lower(slope).sign:
                return [SingularPlace(symbol, -expr.xreplace({symbol: sp.S.Zero}) / slope)]
        return []

    def poles_of_function(self, expr: sp.Expr) -> list[SingularPlace]:
        if not isinstance(expr, sp.gamma | sp.polygamma) or len(expr.free_symbols) > 1:
            return []
        return [place for k in range(3) for place in self.zeros(expr.args[-1] + k)]

    def probe(self, expr: sp.Expr) -> arb:
        """The value at one random point. NaN if it has none there. Call it inside `precision`."""
        if expr not in self._probed:
            self._probed[expr] = _value(self._random_point(expr), expr)
        return self._probed[expr]

    def _random_point(self, expr: sp.Expr, *moving: sp.Symbol) -> Point:
        """Each corner gets a value of its own too, so that what is true on one side is not taken for an identity."""
        corners = [e for e in regrouping.subexpressions(expr) if isinstance(e, series.CORNERS)]
        for atom in [*self.lower.symbols, *(corner for corner in corners if not corner.has(*moving))]:
            if atom not in self._probes:
                node, share = self.lower(atom), self._random.uniform(0.1, 0.9)
                low = node.low if node.low > -INF else min(node.high - 1, 0)
                self._probes[atom] = arb(low + share * min(node.high - low, 1))
        return Point(dict(self._probes))

    def apply(
        self, expr: sp.Expr, direct: Scaled, *, cancels: bool = False, absolute: bool = False
    ) -> Scaled:
        """The value with series where they help, and the poles that are left.

        If only the `absolute` error matters, terms that stay small may cancel as they like.
        """
        mantissa, exponent, poles = direct
        if poles:
            expr = self._with_open_parts_held(expr)
        free = expr.free_symbols
        if not (poles or (cancels and len(free) == 1)) or not regrouping.is_transparent(expr):
            return direct
        if regrouping.is_polynomial(expr) or (len(free) > 1 and expr.is_rational_function()):
            return direct
        places = list(poles)
        if cancels and len(free) == 1:
            node = self.lower.symbols[symbol := next(iter(free))]
            ends = [
                SingularPlace(symbol, sp.S(x) if math.isinf(x) else sp.Rational(x))
                for x in (node.low, node.high)
            ]
            places += [place for place in ends + self._interior(symbol) if place not in poles]
        for place in places:
            if len(free) > 1:
                found = list(self._series_patches(expr, place))
            else:
                found = self._by_polynomials(expr, exponent, place, place in poles, absolute)
            for patch in found:
                poles = tuple(p for p in poles if p != place)
                mantissa = self._choose(patch, patch.mantissa, mantissa)
                if patch.exponent != exponent:
                    exponent = self.lower.name(
                        self._choose(patch, self.lower(patch.exponent), self.lower(exponent))
                    )
        return Scaled(mantissa, exponent, poles)

    def _with_open_parts_held(self, expr: sp.Expr) -> sp.Expr:
        """With a name for each integral and sum. A series that holds for any value of one holds for its true value."""
        if isinstance(expr, sp.Integral | sp.Sum):
            return self.lower.name(self.lower(expr))
        if not (isinstance(expr, sp.Add | sp.Mul | sp.Pow | sp.log) and expr.has(sp.Integral, sp.Sum)):
            return expr
        return expr.func(*map(self._with_open_parts_held, expr.args))

    def _choose(self, patch: Patch, value: Node, direct: Node) -> Node:
        if patch.converged is not None:
            value = self.graph.where(patch.converged, value, direct)
        return self.graph.where(patch.near, value, direct)

    def _interior(self, symbol: sp.Symbol) -> list[SingularPlace]:
        node = self.lower.symbols[symbol]
        places = [SingularPlace(symbol, sp.S.Zero), SingularPlace(symbol, sp.S.One)]
        places += [p for p in self.suspects if p.symbol == symbol and p not in places]
        return [p for p in places if p.point.is_number and node.low < p.point < node.high]

    def _sides(self, place: SingularPlace) -> tuple[int, ...]:
        """The sides of the place on which the symbol can lie."""
        node = self.lower.symbols[place.symbol]
        if place.point.is_infinite:
            return (1 if place.point > 0 else -1,)
        if not place.point.is_number:
            return 1, -1
        return tuple(side for side, end in ((1, node.high), (-1, node.low)) if end != float(place.point))

    def _near(self, offset: Node, radius: Node | float, *, either_side: bool) -> Node:
        near = self.graph("lt", abs(offset), radius)
        return near if either_side else self.graph("and", near, self.graph("le", 0, offset))

    def _by_polynomials(
        self, expr: sp.Expr, exponent: sp.Expr, place: SingularPlace, is_pole: bool, absolute: bool
    ) -> list[Patch]:
        # An exponent in the symbol alone stays symbolic, and can still cancel against another.
        exponents = [exponent, sp.S.Zero, *(self.lower.scaled(term).exponent for term in expr.args)]
        growths = dict.fromkeys(
            e for e in exponents if e.free_symbols <= {place.symbol} and not (is_pole and e != 0)
        )
        sides = self._sides(place)
        bounded = tuple(side for side in sides if not is_pole or self._is_finite_at(expr, place, side))
        found = series.in_one_symbol(expr, place, bounded, tuple(growths), _POLE_RADIUS * is_pole, absolute)
        return [self._polynomial_patch(local, place, len(sides) == 1) for local in found]

    def _polynomial_patch(self, local: Local, place: SingularPlace, is_at_an_end: bool) -> Patch:
        g, node = self.graph, self.lower.symbols[place.symbol]
        coefficients, power, radius, is_two_sided = local.polynomial
        if place.point.is_infinite:
            t, near = local.side / node, g("lt", 1 / radius, local.side * node)
        else:
            t = local.side * (node - self.lower(place.point))
            near = self._near(t, radius, either_side=is_two_sided or is_at_an_end)
        return Patch(
            near, g.polynomial(t, coefficients, radius) * t**power + self.lower(local.logs), local.growth
        )

    def _is_finite_at(self, expr: sp.Expr, place: SingularPlace, side: int) -> bool:
        """Whether the formula levels off towards the place. It is far quicker to ask this than for a series."""
        with precision(2 * BITS):
            places = (self.probe(place.point) + side * arb(2) ** -k for k in (20, 30, 40))
            point = self._random_point(expr, place.symbol)
            far, near, nearer = (_value(point.at({place.symbol: x}), expr) for x in places)
            return bool(abs(nearer - near) < abs(near - far) / 100 + 1e-30)

    def _series_patches(self, expr: sp.Expr, place: SingularPlace) -> Iterator[Patch]:
        """Patches whose coefficients depend on other symbols."""
        found = {}
        for side in self._sides(place) if self.coefficients_left > 0 else ():
            with suppress(NoSeries, MissingFunction), precision(BITS):
                if self._is_finite_at(expr, place, side):
                    found[side] = taylor.coefficients(expr, place, side, self._coefficient)
        is_two_sided = len(found) == 2 and _are_mirrored(found[1], found[-1])
        for side in [1] if is_two_sided else found:
            yield self._series_patch([c.node for c in found[side]], place, side, is_two_sided)

    def _coefficient(self, expr: sp.Expr) -> taylor.Coefficient:
        self.coefficients_left -= 1
        if self.coefficients_left < 0:
            raise NoSeries
        return taylor.Coefficient(self.lower(expr), self.probe(expr)) * 1

    def _series_patch(
        self, coefficients: list[Node], place: SingularPlace, side: int, is_two_sided: bool
    ) -> Patch:
        """Where this converges depends on the other arguments, so its last terms are looked at each time."""
        g, centre = self.graph, self.lower(place.point)
        t, total = side * (self.lower.symbols[place.symbol] - centre), g.node(0)
        for coefficient in reversed(coefficients):
            total = total * t + coefficient
        before, last = (abs(coefficients[k] * t**k) for k in (taylor.ORDER - 1, taylor.ORDER))
        tail = last + before * _POLE_RADIUS
        size = abs(centre) if centre.sign and centre.number != 0 else 1 + abs(centre)
        near = self._near(t, _POLE_RADIUS * size, either_side=is_two_sided)
        return Patch(
            near, g("truncated", total, tail * _POLE_RADIUS), converged=g("le", tail, 1e-11 * abs(total))
        )


def _value(point: Point, expr: sp.Expr) -> arb:
    try:
        return arb(point(expr))
    except (NotReal, SingularPoint):
        return arb.nan()


def _are_mirrored(right: Sequence[taylor.Coefficient], left: Sequence[taylor.Coefficient]) -> bool:
    with precision(BITS):
        pairs = enumerate(zip(right, left, strict=True))
        return all(series.is_zero(a.probe - (-1) ** k * b.probe) for k, (a, b) in pairs)
