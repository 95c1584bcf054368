"""Integrands in ball arithmetic along one variable. Those over one range share their nodes and their values."""

from __future__ import annotations

import math
from fractions import Fraction
from functools import lru_cache, partial

from flint import arb, ctx

from jeffreys_sym import budget
from jeffreys_sym.numerics.balls.ball_values import ZERO_BITS, Point
from jeffreys_sym.numerics.graph import Node
from jeffreys_sym.numerics.graph_derivatives import derivative
from jeffreys_sym.numerics.operations import Operation
from jeffreys_sym.numerics.precision import NotReal, SingularPoint, precision
from jeffreys_sym.numerics.quadrature.landmarks import find_landmarks, linear_arguments
from jeffreys_sym.numerics.translation import Translator

_MOST_BITS = 2 * ZERO_BITS
_FLOAT_ERROR = 1e-9
"""A zero that was found in floats is within this share of the true one."""
_GUARD_BITS, _MOST_SECANT_STEPS = 64, 30
"""For finding a zero. Each step multiplies the right digits of a simple one by 1.6."""
_UNITS_PER_VALUE, _UNITS_PER_OPERATION, _BITS_PER_DOUBLING = 0.3, 0.05, 500
"""What a value of an integrand costs of the budget of work. That of an operation grows with the precision."""


class Abscissa:
    """A value of the variable, as an exact distance from an end, so that any precision can tell them apart."""

    __slots__ = ("end", "offset", "points", "weight")

    def __init__(self, end: Node, offset: arb, weight: arb) -> None:
        self.end, self.offset, self.weight = end, offset.mid(), weight
        self.points: dict[int, Point] = {}
        """What has been computed here, at each precision."""


class LineIntegrands:
    """Functions of the one `variable` of a graph, with the other symbols as at `point`."""

    def __init__(self, point: Point, translate: Translator, variable: Node) -> None:
        self.translate, self.graph, self.variable = translate, translate.graph, variable
        anchor = point.anchor and Point(
            point.anchor.values, point.anchor.accumulate, last=True, translate=translate
        )
        self._point = Point(point.values, point.accumulate, anchor=anchor, translate=translate)
        self._points: dict[int, Point] = {}
        self._stretches: dict[tuple[Node, Node], Stretch] = {}
        self._whole: dict[int, Abscissa] = {}
        self._lines: dict[Node, tuple[Node, Node]] = {}
        self._zeros: dict[tuple[Node, float], Node] = {}
        self.peaks: list[Node] = []
        """Where earlier integrands were cut."""

    def point(self) -> Point:
        """The given values, at the present precision."""
        if ctx.prec not in self._points:
            self._points[ctx.prec] = self._point.at({})
        return self._points[ctx.prec]

    def number(self, node: Node) -> arb:
        """The value of what is free of the variable, or NaN."""
        try:
            return self.point()[node]
        except (NotReal, SingularPoint):
            return arb.nan()

    def exactly(self, place: Abscissa) -> Node:
        mantissa, exponent = place.offset.man_exp()
        # The fraction has as many bits as its exponent, which far out in a tail would fill the memory.
        budget.spend(min(abs(int(exponent)), 10**12) / _BITS_PER_DOUBLING)
        return place.end + self.graph.fraction(int(mantissa) * Fraction(2) ** int(exponent))

    def zeros_of_lines(self, integrand: Node) -> list[Node]:
        """Where the linear arguments of the integrand's functions vanish."""
        lines = linear_arguments([integrand], self.variable)
        for line in lines:
            slope = derivative(line, self.variable)
            self._lines[line] = slope, -self._intercept(line) / slope
        return [self._lines[line][1] for line in lines]

    def _intercept(self, line: Node) -> Node:
        if line.level < self.variable.level:
            return line
        return self.graph(line.op, *map(self._intercept, line.args)) if line.args else self.graph.zero

    def changes_sign(self, node: Node, place: float, reach: float) -> bool:
        """Whether a node has opposite signs at this distance on the two sides of a place."""
        sides = (Abscissa(self.graph.node(place), arb(side * reach), arb(1)) for side in (-1, 1))
        below, above = (self.value(node, side, 1, arb(0)) for side in sides)
        return bool(below * above < 0)

    def refined(self, integrand: Node, cut: float) -> Node:
        """A cut that was found in floats. At a corner or a pole it becomes the exact zero, to any precision."""
        marks, reach = find_landmarks([integrand], self.variable, (), poles=True), _FLOAT_ERROR * abs(cut)
        for node in (*marks.corners, *marks.turns):
            if self.changes_sign(node, cut, reach):
                root = Operation(ball=partial(self._zero, node, reach))
                return self._zeros.setdefault((node, cut), self.graph("custom", cut, data=root))
        return self.graph.node(cut)

    def _zero(self, node: Node, reach: float, guess: arb) -> arb:
        """The zero near a guess, by the secant method, in a ball across which the node changes sign."""
        bits = ctx.prec
        with precision(bits + _GUARD_BITS):

            def at(x: arb) -> arb:
                return self.point().inner(self.variable, x)[node]

            near, far, error = guess - reach, guess + reach, abs(guess) * arb(2) ** -bits
            for _ in range(_MOST_SECANT_STEPS):
                if at((near - error).mid()) * at((near + error).mid()) < 0:
                    return near + arb(0, error)
                near, far = (near - at(near) * (near - far) / (at(near) - at(far))).mid(), near
        return guess + arb(0, reach)

    def stretch(self, low: Node, high: Node) -> Stretch:
        if (low, high) not in self._stretches:
            self._stretches[low, high] = Stretch(self, low, high)
        return self._stretches[low, high]

    def whole(self, k: int) -> Abscissa:
        if k not in self._whole:
            self._whole[k] = Abscissa(self.graph.zero, arb(k), arb(1))
        return self._whole[k]

    def value(self, node: Node, place: Abscissa, bits: int, floor: arb) -> arb:
        """The weighted value, good to `bits` of itself or to `floor`, at whatever precision that takes."""
        value, working = self._attempt(node, place), ctx.prec
        most = max(64 * working, _MOST_BITS)
        while value.rel_accuracy_bits() < bits and not value.rad() <= floor and not is_infinite(value):
            if working >= most:
                return arb(0) if value.contains(0) and value.rad() < arb(2) ** -ZERO_BITS else value
            working, before = 2 * working, value
            with precision(working):
                value = self._attempt(node, place)
            if value.rel_accuracy_bits() > 0 and 2 * value.rad() > before.rad():
                break  # the error is that of an inner integral, or of an argument
        return value

    def is_singular(self, node: Node, place: Abscissa) -> bool:
        """Whether the integrand divides by an exact zero here, or the like."""
        try:
            self._at(place)[node]
        except (NotReal, SingularPoint) as error:
            return isinstance(error, SingularPoint)
        return False

    def _attempt(self, node: Node, place: Abscissa) -> arb:
        point = place.points.get(ctx.prec)
        if point is None:
            point = place.points[ctx.prec] = self._at(place)
        count = len(point.known)
        try:
            return point[node] * place.weight
        except (NotReal, SingularPoint):
            return arb.nan()
        finally:
            operations = (len(point.known) - count) * (1 + ctx.prec / _BITS_PER_DOUBLING)
            budget.spend(_UNITS_PER_VALUE + _UNITS_PER_OPERATION * operations)

    def _at(self, place: Abscissa) -> Point:
        point = self.point().inner(self.variable, self.number(place.end) + place.offset)
        # A line that vanishes at the end is known from the offset alone, however small that is.
        for line, (slope, zero) in self._lines.items():
            if zero is place.end:
                point.known[line] = self.number(slope) * place.offset
        return point


def is_infinite(value: arb) -> bool:
    return bool(abs(value) == math.inf)


class Stretch:
    """A range with a finite end, as the image of g > 0. Powers of g reach every distance from both ends."""

    def __init__(self, line: LineIntegrands, low: Node, high: Node) -> None:
        self.ends = low, high
        is_reversed = is_infinite(line.number(low))
        self.start, self.stop, self.direction = (high, low, -1) if is_reversed else (low, high, 1)
        self.length = None if is_infinite(line.number(self.stop)) else _length(line, low, high)
        self._places: dict[int | tuple[int, float], Abscissa] = {}
        octaves = 0 if self.length is None else min(max(float(self.length.log()) / math.log(2), 0), 1000)
        reach = 60 + 2 * int(octaves / 2)
        self.octaves = sorted({*range(-reach, reach + 1, 2), *range(-4, 5)})
        """The powers of 2 at which to look first."""

    def at(self, g: arb, slope: arb | int = 1) -> Abscissa:
        """Its weight is the derivative of the variable by log g, times `slope`."""
        if self.length is None:
            return Abscissa(self.start, self.direction * g, g * slope)
        rest = self.length / (1 + g)
        weight = slope * rest * g / (1 + g)
        return Abscissa(self.start, g * rest, weight) if g < 1 else Abscissa(self.stop, -rest, weight)

    def octave(self, k: int) -> Abscissa:
        if k not in self._places:
            self._places[k] = self.at(power_of_two(k))
        return self._places[k]

    def rate(self, centre: int) -> float:
        """The constant c of the rule's map g = 2^centre · exp(π c sinh t)."""
        return 1.0 if self.length is not None and centre == 0 else 0.5

    def node(self, centre: int, t: float) -> Abscissa:
        """The node at t of the double-exponential rule round g = 2^centre."""
        place = self._places.get((centre, t))
        if place is None:
            growth, slope = _double_exponential(t, self.rate(centre), ctx.prec)
            place = self._places[centre, t] = self.at(growth * arb(2) ** centre, slope)
        return place


def _length(line: LineIntegrands, low: Node, high: Node) -> arb:
    """high - low, with all its digits even if the two are close."""
    with precision(ctx.prec + _MOST_BITS // 4):
        return line.number(high - low)


def power_of_two(k: int) -> arb:
    """A little more, so as to miss the removable singularities at round numbers."""
    return arb(1.1) * arb((1, k))


@lru_cache(maxsize=2**14)
def _double_exponential(t: float, rate: float, _bits: int) -> tuple[arb, arb]:
    sinh, cosh = arb(t).sinh_cosh()
    return (arb.pi() * rate * sinh).exp().mid(), arb.pi() * rate * cosh
