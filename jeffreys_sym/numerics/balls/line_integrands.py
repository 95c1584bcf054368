"""Integrands in ball arithmetic along one variable. Those over one range share their nodes and their parts."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import sympy as sp
from flint import arb, ctx

from jeffreys_sym.numerics.balls.ball_values import ZERO_BITS, NotReal, Point, SingularPoint, precision

Memory = dict[Any, arb]
"""The values of the parts at one place and one precision. That of the variable is under None."""
Program = Callable[[Memory], arb]
_MOST_BITS = 2 * ZERO_BITS


class Abscissa:
    """A value of the variable, as an exact distance from an end, so that any precision can tell them apart."""

    __slots__ = ("end", "memories", "offset", "weight")

    def __init__(self, end: sp.Expr, offset: arb, weight: arb) -> None:
        self.end, self.offset, self.weight = end, offset.mid(), weight
        self.memories: dict[int, Memory] = {}

    def exactly(self) -> sp.Expr:
        mantissa, exponent = self.offset.man_exp()
        return self.end + sp.Integer(int(mantissa)) * sp.Integer(2) ** int(exponent)


class LineIntegrands:
    """Functions of `x`, with the other symbols as at `point`."""

    def __init__(self, point: Point, x: sp.Symbol) -> None:
        self.x, self._point = x, point
        self._points: dict[int, Point] = {}
        self._programs: dict[tuple[sp.Expr, int], Program] = {}
        self._stretches: dict[tuple[sp.Expr, sp.Expr], Stretch] = {}
        self._whole: dict[int, Abscissa] = {}
        self.peaks: list[sp.Expr] = []
        """Where earlier integrands were cut."""

    def point(self) -> Point:
        """For the present precision."""
        if ctx.prec not in self._points:
            self._points[ctx.prec] = fresh = self._point.at({})
            fresh.last = False
        return self._points[ctx.prec]

    def number(self, expr: sp.Expr) -> arb:
        try:
            return arb(self.point()(expr))
        except (NotReal, SingularPoint):
            return arb.nan()

    def stretch(self, low: sp.Expr, high: sp.Expr) -> Stretch:
        if (low, high) not in self._stretches:
            self._stretches[low, high] = Stretch(self, low, high)
        return self._stretches[low, high]

    def whole(self, k: int) -> Abscissa:
        if k not in self._whole:
            self._whole[k] = Abscissa(sp.Integer(k), arb(0), arb(1))
        return self._whole[k]

    def value(self, expr: sp.Expr, place: Abscissa, bits: int, floor: arb) -> arb:
        """The weighted value, good to `bits` of itself or to `floor`, at whatever precision that takes."""
        value, working = self._attempt(expr, place), ctx.prec
        most = max(64 * working, _MOST_BITS)
        while value.rel_accuracy_bits() < bits and not value.rad() <= floor:
            if working >= most:
                return arb(0) if value.contains(0) and value.rad() < arb(2) ** -ZERO_BITS else value
            working, before = 2 * working, value
            with precision(working):
                value = self._attempt(expr, place)
            if value.rel_accuracy_bits() > 0 and 2 * value.rad() > before.rad():
                break  # the error is that of an inner integral, or of an argument
        return value

    def _attempt(self, expr: sp.Expr, place: Abscissa) -> arb:
        memory = place.memories.get(ctx.prec)
        if memory is None:
            memory = place.memories[ctx.prec] = {None: self.number(place.end) + place.offset}
        try:
            return self._program(expr)(memory) * place.weight
        except (NotReal, SingularPoint):
            return arb.nan()

    def _program(self, expr: sp.Expr) -> Program:
        """Closures are ten times faster than a walk through the expression."""
        program = self._programs.get((expr, ctx.prec))
        if program is None:
            program = self._programs[expr, ctx.prec] = self._compile(expr)
        return program

    def _compile(self, expr: sp.Expr) -> Program:
        point, x, key = self.point(), self.x, object()
        if expr == x:
            return lambda memory: memory[None]
        if not _varies(expr, x):
            constant = arb(point(expr))
            return lambda _: constant
        if isinstance(expr, sp.Piecewise) and point.anchor is None:
            return lambda memory: self._chosen(expr, memory)
        if (function := point.operation(expr)) is None:
            return lambda memory: arb(point.at({x: memory[None]})(expr))
        parts = list(map(self._program, _grouped(expr, x)))

        def program(memory: Memory) -> arb:
            value = memory.get(key)
            if value is None:
                value = memory[key] = function(*[part(memory) for part in parts])
            return value

        return program

    def _chosen(self, expr: sp.Piecewise, memory: Memory) -> arb:
        for piece, condition in expr.args:
            point = self.point().at({self.x: memory[None]}) if condition.has(self.x) else self.point()
            if (holds := point.holds(condition)) is not False:
                return self._program(piece)(memory) if holds else arb.nan()
        raise NotReal


@lru_cache(maxsize=4096)
def _varies(expr: sp.Expr, x: sp.Symbol) -> bool:
    return x in expr.free_symbols


@lru_cache(maxsize=4096)
def _grouped(expr: sp.Expr, x: sp.Symbol) -> tuple[sp.Expr, ...]:
    """The arguments, with the constant terms or factors as one."""
    fixed = [arg for arg in expr.args if not _varies(arg, x)]
    if len(fixed) < 2 or not (expr.is_Add or expr.is_Mul):
        return tuple(expr.args)
    return expr.func(*fixed, evaluate=False), *(arg for arg in expr.args if _varies(arg, x))


class Stretch:
    """A range with a finite end, as the image of g > 0. Powers of g reach every distance from both ends."""

    def __init__(self, line: LineIntegrands, low: sp.Expr, high: sp.Expr) -> None:
        self.start, self.stop, self.direction = (high, low, -1) if low.is_infinite else (low, high, 1)
        self.length = None if self.stop.is_infinite else line.number(high - low)
        self._places: dict[Any, Abscissa] = {}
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
        return 1.0 if self.length is not None and centre == 0 else 0.5

    def node(self, centre: int, t: float) -> Abscissa:
        """Of the double-exponential rule round g = 2^centre."""
        place = self._places.get((centre, t))
        if place is None:
            growth, slope = _double_exponential(t, self.rate(centre), ctx.prec)
            place = self._places[centre, t] = self.at(growth * arb(2) ** centre, slope)
        return place


def power_of_two(k: int) -> arb:
    """A little more, so as to miss the removable singularities at round numbers."""
    return arb(1.1) * arb(2) ** k


@lru_cache(maxsize=2**14)
def _double_exponential(t: float, rate: float, _bits: int) -> tuple[arb, arb]:
    sinh, cosh = arb(t).sinh_cosh()
    return (arb.pi() * rate * sinh).exp().mid(), arb.pi() * rate * cosh
