"""Arithmetic on truncated series in a small t > 0, with logarithms and an exponential factor.

Coefficients are balls, so that terms which cancel are seen to. A coefficient that depends on other
arguments is a node of the plan, with its value at one random point to recognise a zero by.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import zip_longest
from typing import Any

from flint import arb, arb_poly

from jeffreys_sym.numerics.graph import Graph, Node

ZERO = arb(0)
Coefficient = Any
"""An `arb` or a `Variable`."""


class NoSeries(Exception):
    """The expression has no series of our form, or we cannot find it."""


@dataclass(frozen=True)
class Variable:
    node: Node
    probe: arb

    def _with(self, other: Coefficient, operation: Callable[[Any, Any], Any]) -> Coefficient:
        probe = operation(self.probe, other.probe if isinstance(other, Variable) else other)
        return (
            ZERO if is_zero(probe) else Variable(operation(self.node, as_node(other, self.node.graph)), probe)
        )

    def __add__(self, other: Coefficient) -> Coefficient:
        return self._with(other, operator.add)

    def __mul__(self, other: Coefficient) -> Coefficient:
        return self._with(other, operator.mul)

    def __truediv__(self, other: Coefficient) -> Coefficient:
        return self._with(other, operator.truediv)

    def __rtruediv__(self, other: Coefficient) -> Coefficient:
        return self._with(other, lambda a, b: b / a)

    def __neg__(self) -> Coefficient:
        return self * -1

    def __pow__(self, exponent: arb) -> Variable:
        return Variable(self.node ** float(exponent), self.probe**exponent)

    def _apply(self, op: str, method: Callable[[arb], arb]) -> Variable:
        return Variable(self.node.graph(op, self.node), method(self.probe))

    def exp(self) -> Variable:
        return self._apply("exp", arb.exp)

    def log(self) -> Coefficient:
        return self._apply("log", arb.log) + 0

    def sgn(self) -> Coefficient:
        return arb(self.node.sign) if self.node.sign else self._apply("sign", arb.sgn)

    __radd__, __rmul__ = __add__, __mul__


def is_zero(c: Coefficient) -> bool:
    return isinstance(c, arb) and c.is_finite() and c.contains(0)


def as_node(c: Coefficient, graph: Graph) -> Node:
    return c.node if isinstance(c, Variable) else graph.constant(float(c), bool(c == float(c)))


def as_fraction(c: Coefficient) -> Fraction:
    if isinstance(c, arb) and c.is_finite():
        guess = Fraction(float(c)).limit_denominator(1000)
        if is_zero(c - ball(guess)):
            return guess
    raise NoSeries


def ball(x: Fraction) -> arb:
    return arb(x.numerator) / x.denominator


def _convolve(a: Sequence[Coefficient], b: Sequence[Coefficient], length: int) -> list[Coefficient]:
    if Variable in map(type, a) or Variable in map(type, b):
        return [sum((a[i] * b[k - i] for i in range(k + 1)), ZERO) for k in range(length)]
    product = (arb_poly(list(a[:length])) * arb_poly(list(b[:length]))).coeffs()
    return list(product + [ZERO] * length)[:length]


@dataclass(frozen=True)
class Series:
    """exp(scale) t^power Σⱼ logʲt (rows[j][0] + rows[j][1] t + ...), known to as many terms as a row has.

    `scale` maps (k, j) to the coefficient of tᵏ logʲt, with k < 0.
    """

    rows: list[list[Coefficient]]
    power: Fraction = Fraction(0)
    scale: dict[tuple[int, int], Coefficient] = field(default_factory=dict)

    @staticmethod
    def constant(c: Coefficient, length: int) -> Series:
        return Series([[c] + [ZERO] * (length - 1)]).trimmed()

    @property
    def length(self) -> int:
        return len(self.rows[0])

    @property
    def plain(self) -> list[Coefficient]:
        """The coefficients of a series with no logarithms."""
        if len(self.rows) > 1 or not self.length:
            raise NoSeries
        return self.rows[0]

    def trimmed(self) -> Series:
        rows = [[ZERO if is_zero(c) else c for c in row] for row in self.rows]
        while len(rows) > 1 and all(c is ZERO for c in rows[-1]):
            rows.pop()
        start = next((k for k in range(self.length) if any(r[k] is not ZERO for r in rows)), self.length)
        scale = {key: c for key, c in self.scale.items() if not is_zero(c)}
        return Series([row[start:] for row in rows], self.power + start, scale)

    def times(self, c: Coefficient) -> Series:
        return Series([[x * c for x in row] for row in self.rows], self.power, self.scale).trimmed()

    def plus(self, c: Coefficient) -> Series:
        return self if is_zero(c) else self + Series.constant(c, max(1, int(self.power) + self.length))

    def __add__(self, other: Series) -> Series:
        first, second = (self, other) if self.power <= other.power else (other, self)
        gap = second.power - first.power
        if gap.denominator != 1 or not all(map(is_zero, _merged(self.scale, other.scale, -1).values())):
            raise NoSeries
        length = min(first.length, int(gap) + second.length)
        shifted = [[ZERO] * min(int(gap), length) + row for row in second.rows]
        pairs = zip_longest(first.rows, shifted, fillvalue=[ZERO] * length)
        return Series(
            [[a[k] + b[k] for k in range(length)] for a, b in pairs], first.power, self.scale
        ).trimmed()

    def __mul__(self, other: Series) -> Series:
        length = min(self.length, other.length)
        rows = [[ZERO] * length for _ in range(len(self.rows) + len(other.rows) - 1)]
        for i, a in enumerate(self.rows):
            for j, b in enumerate(other.rows):
                rows[i + j] = list(map(operator.add, rows[i + j], _convolve(a, b, length)))
        return Series(rows, self.power + other.power, _merged(self.scale, other.scale, 1)).trimmed()

    def __pow__(self, exponent: Fraction) -> Series:
        if exponent.denominator == 1 and 0 < exponent <= 4:
            return self if exponent == 1 else self * self ** (exponent - 1)
        a, p = self.plain, ball(exponent)
        b = [a[0] ** p]
        for k in range(1, len(a)):
            b.append(sum((a[i] * b[k - i] * (p * i - (k - i)) for i in range(1, k + 1)), ZERO) / (a[0] * k))
        return Series([b], self.power * exponent, {key: c * p for key, c in self.scale.items()}).trimmed()

    def terms(self) -> dict[tuple[int, int], Coefficient]:
        """The coefficient of each tᵏ logʲt."""
        if self.scale or self.power.denominator != 1 or self.power + self.length <= 0:
            raise NoSeries
        rows = enumerate(self.rows)
        return {(int(self.power) + k, j): c for j, row in rows for k, c in enumerate(row) if not is_zero(c)}

    def exp(self) -> Series:
        terms = self.terms()
        if any(k >= 0 and j > (k == 0) for k, j in terms):
            raise NoSeries
        a = [terms.get((k, 0), ZERO) for k in range(int(self.power) + self.length)]
        b = [a[0].exp()]
        for k in range(1, len(a)):
            b.append(sum((a[i] * b[k - i] * i for i in range(1, k + 1)), ZERO) / k)
        scale = {key: c for key, c in terms.items() if key[0] < 0}
        return Series([b], as_fraction(terms.get((0, 1), ZERO)), scale).trimmed()

    def log(self) -> Series:
        a = self.plain
        b = [a[0].log()]
        for k in range(1, len(a)):
            b.append((a[k] + sum((b[i] * a[k - i] * -i for i in range(1, k)), ZERO) / k) / a[0])
        start = min((k for k, _ in self.scale), default=0)
        terms = {**self.scale, (0, 1): ball(self.power), **{(k, 0): c for k, c in enumerate(b)}}
        logs = range(max(j for _, j in terms) + 1)
        return Series(
            [[terms.get((k, j), ZERO) for k in range(start, len(a))] for j in logs], Fraction(start)
        ).trimmed()

    def compose(self, coefficient: Callable[[int], Coefficient]) -> Series:
        """Σ coefficient(k) selfᵏ, for a series that vanishes with t."""
        if self.power <= 0 or self.power.denominator != 1 or self.scale or len(self.rows) > 1:
            raise NoSeries
        h = [ZERO] * int(self.power) + self.rows[0]
        total = [ZERO] * len(h)
        for k in reversed(range(len(h) // int(self.power) + 1)):
            total = _convolve(total, h, len(h))
            total[0] = coefficient(k)
        return Series([total]).trimmed()

    def chain(self, slope: Series) -> Series:
        """f(self) - f(self at t = 0), given f'(self)."""
        rate = Series([[c * ball(self.power + k) for k, c in enumerate(self.plain)]], self.power - 1)
        rate = rate.trimmed() * slope
        if rate.power <= -1 or rate.scale:
            raise NoSeries
        return Series([[c / ball(rate.power + k + 1) for k, c in enumerate(rate.plain)]], rate.power + 1)


def _merged(a: dict[Any, Coefficient], b: dict[Any, Coefficient], sign: int) -> dict[Any, Coefficient]:
    return {key: a.get(key, ZERO) + b.get(key, ZERO) * sign for key in a | b}
