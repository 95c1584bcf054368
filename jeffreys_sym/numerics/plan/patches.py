"""Series in place of a formula, near the places where the formula cancels or divides zero by zero."""

from __future__ import annotations

import math
import random
from collections.abc import Iterator
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple

import sympy as sp
from flint import arb

from jeffreys_sym.numerics.balls.ball_values import NotReal, Point, SingularPoint, precision
from jeffreys_sym.numerics.graph import INF, Node
from jeffreys_sym.numerics.plan import regrouping
from jeffreys_sym.numerics.plan.expansion import Expansion
from jeffreys_sym.numerics.plan.scaled import Scaled, SingularPlace
from jeffreys_sym.numerics.plan.scaled_functions import MissingFunction
from jeffreys_sym.numerics.plan.series import Coefficient, NoSeries, Series, Variable, as_node, ball, is_zero

if TYPE_CHECKING:
    from jeffreys_sym.numerics.plan.lowering import Lowering

BITS = 320
_TERMS = 44
_VARIABLE_TERMS = 6
"""Each coefficient that depends on other arguments is many operations."""
_LOSS = 64
"""The cancellation that we put up with."""
_POLE_RADIUS = 2.0**-7


class Patch(NamedTuple):
    near: Node
    mantissa: Node
    exponent: Node
    converged: Node | None = None


class Patches:
    def __init__(self, lower: Lowering) -> None:
        self.lower, self.graph = lower, lower.graph
        self.suspects: list[SingularPlace] = []
        """Zeros of denominators met so far. A sum may vanish there too."""
        self._expansions: dict[tuple[SingularPlace, int, bool], Expansion] = {}
        self._probes: dict[sp.Expr, arb] = {}
        self._probed: dict[sp.Expr, arb] = {}
        self._random = random.Random(0)

    def survey(self, parts: list[sp.Basic]) -> None:
        for base in (part.base for part in parts if part.is_Pow and part.exp.is_negative):
            free = base.free_symbols if regrouping.is_polynomial(base) else set()
            if len(free) == 1 and free <= self.lower.symbols.keys():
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
        if not regrouping.is_polynomial(expr):
            if self.lower.scaled(expr).mantissa.low > 0:
                return []
            places = [place for s in symbols for place in self._interior(s)]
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
            self._probed[expr] = self._at_random(expr, {})
        return self._probed[expr]

    def _at_random(self, expr: sp.Expr, fixed: dict[sp.Symbol, arb]) -> arb:
        # What is true on one side of a corner must not be taken for an identity.
        corners = [
            e for e in regrouping.subexpressions(expr) if isinstance(e, sp.Abs | sp.sign | sp.Min | sp.Max)
        ]
        corners = [corner for corner in corners if not corner.has(*fixed)]
        for atom in [*self.lower.symbols, *corners]:
            if atom not in self._probes:
                node, share = self.lower(atom), self._random.uniform(0.1, 0.9)
                low = node.low if node.low > -INF else min(node.high - 1, 0)
                self._probes[atom] = arb(low + share * min(node.high - low, 1))
        try:
            return arb(Point({**self._probes, **fixed})(expr))
        except (NotReal, SingularPoint):
            return arb.nan()

    def apply(
        self, expr: sp.Expr, direct: Scaled, cancels: bool, absolute: bool = False
    ) -> tuple[Node, sp.Expr, tuple[SingularPlace, ...]]:
        """The value with series where they help, and the poles that are left.

        If only the `absolute` error matters, terms that stay small may cancel as they like.
        """
        mantissa, exponent, poles = direct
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
            # An exponent in the symbol alone stays symbolic, and can still cancel against another.
            kept = exponent if place not in poles and exponent.free_symbols <= free else sp.S.Zero
            try:
                with precision(BITS):
                    found = list(self._patches(expr, kept, place, place in poles, absolute))
            except (NoSeries, MissingFunction):
                continue
            poles = tuple(p for p in poles if p != place)
            for patch in found:
                mantissa = self._choose(patch, patch.mantissa, mantissa)
                if exponent != kept or patch.exponent.number != 0:
                    rest = self._choose(patch, patch.exponent, self.lower(exponent - kept))
                    exponent = kept + self.lower.name(rest)
        return mantissa, exponent, poles

    def _choose(self, patch: Patch, series: Node, direct: Node) -> Node:
        if patch.converged is not None:
            series = self.graph.where(patch.converged, series, direct)
        return self.graph.where(patch.near, series, direct)

    def _interior(self, symbol: sp.Symbol) -> list[SingularPlace]:
        node = self.lower.symbols[symbol]
        places = [SingularPlace(symbol, sp.S.Zero), SingularPlace(symbol, sp.S.One)]
        places += [p for p in self.suspects if p.symbol == symbol and p not in places]
        return [p for p in places if node.low < p.point < node.high]

    def _coefficient(self, expr: sp.Expr) -> Coefficient:
        value = self.probe(expr)
        if not value.is_finite():
            raise NoSeries
        return Variable(self.lower(expr), value) if expr.free_symbols else value

    def _expansion(self, place: SingularPlace, side: int, variable: bool) -> Expansion:
        key = (place, side, variable)
        if key not in self._expansions:
            length = _VARIABLE_TERMS + 3 if variable else _TERMS
            self._expansions[key] = Expansion(*place, side, length, self._coefficient)
        return self._expansions[key]

    def _patches(
        self, expr: sp.Expr, kept: sp.Expr, place: SingularPlace, pole: bool, absolute: bool
    ) -> Iterator[Patch]:
        node, variable = self.lower.symbols[place.symbol], len(expr.free_symbols) > 1
        if place.point.is_infinite:
            sides = [1 if place.point > 0 else -1]
        elif place.point.is_number:
            sides = [side for side, end in ((1, node.high), (-1, node.low)) if end != float(place.point)]
        else:
            sides = [1, -1]
        found = {}
        for side in sides:
            expand = self._expansion(place, side, variable)
            series = expand(expr) * expand(sp.exp(-kept))
            if not series.length or (pole and (series.power < 0 or series.scale or len(series.rows) > 1)):
                raise NoSeries
            if variable and not self._agrees_nearby(expr, place, side, series):
                raise NoSeries
            found[side] = series
        two_sided = len(sides) == 2 and _mirrored(found[1], found[-1])
        for side in sides[:1] if two_sided else sides:
            offset = side / node if place.point.is_infinite else side * (node - self.lower(place.point))
            if variable:
                yield self._variable_patch(found[side], place, offset, two_sided)
                continue
            expand = self._expansion(place, side, variable)
            wanted = max(_wanted_radius(expr, expand, absolute), _POLE_RADIUS if pole else 0)
            checked = sides if two_sided else [side]
            if wanted:
                radius, length = _radius(expr * sp.exp(-kept), place, {s: found[s] for s in checked}, wanted)
                if place.point.is_infinite:
                    near = self.graph("lt", 1 / radius, side * node)
                else:
                    near = self._near(offset, self.graph.node(radius), two_sided or len(sides) == 1)
                yield self._patch(found[side], offset, near, radius, length)

    def _agrees_nearby(self, expr: sp.Expr, place: SingularPlace, side: int, series: Series) -> bool:
        t = arb(2) ** -20
        terms = (getattr(c, "probe", c) * t ** ball(series.power + k) for k, c in enumerate(series.plain))
        exact = self._at_random(expr, {place.symbol: self.probe(place.point) + side * t})
        return bool(abs(sum(terms) - exact) < 1e-15 * abs(exact))

    def _near(self, offset: Node, radius: Node, whole: bool) -> Node:
        near = self.graph("lt", abs(offset), radius)
        return near if whole else self.graph("and", near, self.graph("le", 0, offset))

    def _patch(self, series: Series, t: Node, near: Node, radius: float, length: int) -> Patch:
        g = self.graph
        rows = [g.polynomial(t, row[:length], radius) * g("log", t) ** j for j, row in enumerate(series.rows)]
        scale = (as_node(c, g) * t**k * g("log", t) ** j for (k, j), c in series.scale.items())
        return Patch(near, g.sum(rows) * t ** float(series.power), g.sum(scale))

    def _variable_patch(self, series: Series, place: SingularPlace, t: Node, two_sided: bool) -> Patch:
        """Where this converges depends on the other arguments, so its last terms are looked at each time."""
        g, coefficients = self.graph, [as_node(c, self.graph) for c in series.plain[:_VARIABLE_TERMS]]
        if len(coefficients) < 4:
            raise NoSeries
        total = g.node(0)
        for c in reversed(coefficients):
            total = total * t + c
        last = len(coefficients) - 1
        tail = (
            abs(coefficients[last] * t**last) + abs(coefficients[last - 1] * t ** (last - 1)) * _POLE_RADIUS
        )
        centre = self.lower(place.point)
        size = abs(centre) if centre.sign and centre.number != 0 else 1 + abs(centre)
        value = g("truncated", total, tail * _POLE_RADIUS) * t ** float(series.power)
        return Patch(
            self._near(t, _POLE_RADIUS * size, two_sided), value, g.node(0), g("le", tail, 1e-11 * abs(total))
        )


def _mirrored(right: Series, left: Series) -> bool:
    """Whether one power series serves on both sides."""
    if right.power != left.power or right.power.denominator != 1 or len(right.rows) + len(left.rows) > 2:
        return False
    pairs = enumerate(zip(right.plain, left.plain, strict=False), int(right.power) + 1)
    return not right.scale and all(is_zero(a + b * (-1 if k % 2 else 1)) for k, (a, b) in pairs)


def _wanted_radius(expr: sp.Expr, expand: Expansion, absolute: bool) -> float:
    """Within what distance the leading terms of a sum cancel by more than we put up with."""
    if not expr.is_Add:
        return 0

    def size(series: Series) -> float:
        return sum(abs(float(row[0])) for row in series.rows)

    total, terms = expand(expr), [expand(term) for term in expr.args]
    terms = [t for t in terms if t.power < 0 or not absolute]
    radii = [
        (2 * size(t) / size(total) / _LOSS) ** (1 / (total.power - t.power))
        for t in terms
        if t.power < total.power
    ]
    return min(max(radii, default=0), 1)


def _radius(
    expr: sp.Expr, place: SingularPlace, sides: dict[int, Series], wanted: float
) -> tuple[float, int]:
    """The largest radius up to `wanted` at which the series gives every digit, and its length there."""
    first = next(iter(sides.values()))
    sizes = [sum(abs(float(row[k])) for row in first.rows) for k in range(first.length)]
    for step in range(40):
        radius = float(f"{wanted * 0.8**step:.2g}")
        small = [size * radius**k < 2.0**-56 * sizes[0] for k, size in enumerate(sizes)]
        length = next((k for k in range(1, len(sizes) - 3) if all(small[k : k + 4])), None)
        # A derivative needs a term more.
        if length and all(
            _agrees(expr, place, side, series, radius, length + 1) for side, series in sides.items()
        ):
            return radius, length + 1
    raise NoSeries


def _agrees(
    expr: sp.Expr, place: SingularPlace, side: int, series: Series, radius: float, length: int
) -> bool:
    """An asymptotic series knows nothing of exponentially small terms, so compare it with the formula."""
    t = arb(radius) * 0.99
    x = side / t if place.point.is_infinite else Point({})(place.point) + side * t
    terms = [c * t**k * t.log() ** j for j, row in enumerate(series.rows) for k, c in enumerate(row[:length])]
    scale = sum((c * t**k * t.log() ** j for (k, j), c in series.scale.items()), arb(0))
    try:
        exact = Point({place.symbol: x})(expr) / (scale.exp() * t ** ball(Fraction(series.power)))
    except (NotReal, SingularPoint):
        return False
    return bool(abs(sum(terms) - exact) < 1e-15 * abs(exact))
