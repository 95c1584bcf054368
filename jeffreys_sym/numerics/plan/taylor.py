"""Taylor series whose coefficients are nodes of a plan, for a removable singularity in several symbols.

The series are found by arithmetic on truncated series. The algebra would expand each coefficient in all the
other symbols, which takes it seconds, and leaves more operations to run.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from typing import Any, NamedTuple

import sympy as sp
from flint import arb

from jeffreys_sym.numerics.graph import CONSTANTS, Node
from jeffreys_sym.numerics.plan.regrouping import IDENTITIES
from jeffreys_sym.numerics.plan.scaled import SingularPlace
from jeffreys_sym.numerics.plan.series import NoSeries, is_zero

ORDER = 5
"""Each coefficient costs many operations at each call."""
_LENGTHS = (ORDER + 4, ORDER + 12)
"""How many terms are carried. Each order of a pole that cancels uses one up."""
_MOST_TERMS = 30
"""Longer derivatives take seconds to find and to lower."""
_SMOOTH = (
    *(sp.sin, sp.cos, sp.tan, sp.tanh, sp.asin, sp.acos, sp.atan, sp.asinh, sp.atanh),
    *(sp.erf, sp.erfc, sp.loggamma, sp.polygamma),
)
"""SymPy differentiates these quickly, many times over. Other functions can take it seconds."""


@dataclass(frozen=True)
class Coefficient:
    """A node, and its value at one random point, by which a zero is recognised."""

    node: Node
    probe: arb

    def combined(self, other: Coefficient | float, operation: Callable[[Any, Any], Any]) -> Coefficient:
        g = self.node.graph
        other = other if isinstance(other, Coefficient) else Coefficient(g.node(other), arb(other))
        probe = operation(self.probe, other.probe)
        if not probe.is_finite():
            raise NoSeries
        if is_zero(probe):
            return Coefficient(g.node(0), arb(0))
        if {self.node.op, other.node.op} <= CONSTANTS:
            return Coefficient(g.constant(float(probe), bool(probe == float(probe))), probe)
        return Coefficient(operation(self.node, other.node), probe)

    def __add__(self, other: Coefficient) -> Coefficient:
        return self.combined(other, operator.add)

    def __mul__(self, other: Coefficient | float) -> Coefficient:
        return self.combined(other, operator.mul)

    def __truediv__(self, other: Coefficient | float) -> Coefficient:
        return self.combined(other, operator.truediv)


class _Series(NamedTuple):
    """t^power (c₀ + c₁t + ...), known to as many terms as there are. The first is not 0."""

    power: Fraction | int
    terms: Sequence[Coefficient]


def _trimmed(power: Fraction | int, terms: Sequence[Coefficient]) -> _Series:
    start = next((k for k, c in enumerate(terms) if not is_zero(c.probe)), len(terms))
    return _Series(power + start, terms[start:])


def _total(terms: Iterable[Coefficient]) -> Coefficient:
    return reduce(operator.add, terms)


def _product(a: _Series, b: _Series) -> _Series:
    orders = range(min(len(a.terms), len(b.terms)))
    terms = [_total(a.terms[i] * b.terms[k - i] for i in range(k + 1)) for k in orders]
    return _Series(a.power + b.power, terms)


def coefficients(
    expr: sp.Expr, place: SingularPlace, side: int, constant: Callable[[sp.Expr], Coefficient]
) -> list[Coefficient]:
    """Those of t⁰ to t^`ORDER`, where the symbol is point + side t. `constant` takes what is free of it."""
    for length in _LENGTHS:
        expansion = _Expansion(place, side, length, constant)
        if len(found := expansion.regular(expansion(expr))) > ORDER:
            return found[: ORDER + 1]
    raise NoSeries


class _Expansion:
    def __init__(
        self, place: SingularPlace, side: int, length: int, constant: Callable[[sp.Expr], Coefficient]
    ) -> None:
        self._place, self._length, self._constant, self._zero = place, length, constant, constant(sp.S.Zero)
        self._found = {place.symbol: self._polynomial(place.point, sp.S(side))}

    def __call__(self, expr: sp.Expr) -> _Series:
        if expr not in self._found:
            self._found[expr] = self._expand(expr)
        return self._found[expr]

    def regular(self, series: _Series) -> list[Coefficient]:
        """The coefficients from the constant term on, of a series that has no pole."""
        if series.power < 0 and series.terms:
            raise NoSeries
        return self._from(0, series)

    def _from(self, start: Fraction | int, series: _Series) -> list[Coefficient]:
        """The coefficients from that of t^start on. Fractional powers must have cancelled by now."""
        if (series.power - start) % 1:
            raise NoSeries
        return [*[self._zero] * int(series.power - start), *series.terms]

    def _polynomial(self, *terms: sp.Expr) -> _Series:
        return _trimmed(0, [*map(self._constant, terms), *[self._zero] * (self._length - len(terms))])

    def _expand(self, expr: sp.Expr) -> _Series:
        symbol = self._place.symbol
        if not expr.has(symbol):
            return self._polynomial(expr)
        growing = [f for f in sp.Mul.make_args(expr) if f.as_base_exp()[1].has(symbol)]
        if len(growing) > 1:  # Their exponents may have poles that cancel.
            exponent = sp.Add(*(power * sp.log(base) for base, power in (f.as_base_exp() for f in growing)))
            rest = sp.Mul(*(f for f in expr.args if f not in growing))
            return _product(self(sp.exp(exponent, evaluate=False)), self(rest))
        if expr.is_Add or expr.is_Mul:
            fixed, rest = expr.as_independent(symbol, as_Add=expr.is_Add)
            parts = map(self, (*expr.func.make_args(rest), fixed))
            return reduce(self._sum if expr.is_Add else _product, parts)
        if expr.is_Pow and expr.exp.is_Rational:
            return self._power(self(expr.base), expr.exp)
        if expr.is_Pow:
            return self(sp.exp(expr.exp * sp.log(expr.base), evaluate=False))
        if expr.func in IDENTITIES:
            return self(IDENTITIES[expr.func](*expr.args))
        if not isinstance(expr, sp.Function) or any(order.has(symbol) for order in expr.args[:-1]):
            raise NoSeries
        return self._function(expr, self(expr.args[-1]))

    def _sum(self, a: _Series, b: _Series) -> _Series:
        start = min(a.power, b.power)
        return _trimmed(start, list(map(operator.add, self._from(start, a), self._from(start, b))))

    def _power(self, base: _Series, exponent: sp.Rational) -> _Series:
        """By the recurrence that follows from f·(fᵖ)′ = p·f′·fᵖ."""
        a, (p, q) = base.terms, (exponent.p, exponent.q)
        if not a:
            raise NoSeries
        b = [a[0].combined(self._constant(exponent), operator.pow)]
        for k in range(1, len(a)):
            b.append(
                _total(a[i] * b[k - i] * (p * i - q * (k - i)) for i in range(1, k + 1)) / (a[0] * (q * k))
            )
        return _Series(base.power * Fraction(p, q), b)

    def _function(self, call: sp.Expr, argument: _Series) -> _Series:
        if not argument.terms:
            raise NoSeries
        if isinstance(call, sp.Abs | sp.sign) and (sign := argument.terms[0].node.sign):
            return self(sign * call.args[0] if isinstance(call, sp.Abs) else sp.S(sign))
        inner = self.regular(argument)[: self._length]
        g, centre = inner[0].node.graph, inner[0]
        if isinstance(call, sp.exp):
            return _growing(Coefficient(g("exp", centre.node), centre.probe.exp()) * 1, _derivative(inner))
        if isinstance(call, sp.gamma | sp.polygamma) and centre.node.op in CONSTANTS and not centre.probe > 0:
            return self(_stepped_up(call))
        if isinstance(call, sp.gamma):
            rate = _product(self(sp.polygamma(0, *call.args)), _Series(0, _derivative(inner)))
            return _growing(
                self._constant(call.xreplace({self._place.symbol: self._place.point})), self.regular(rate)
            )
        if isinstance(call, sp.log):
            start = Coefficient(g("log", centre.node), centre.probe.log()) * 1
            slope = _product(self._power(argument, sp.S.NegativeOne), _Series(0, _derivative(inner)))
            return _trimmed(0, [start, *(c / k for k, c in enumerate(slope.terms, 1))])
        return self._by_derivatives(call, inner)

    def _by_derivatives(self, call: sp.Expr, inner: list[Coefficient]) -> _Series:
        """A function that is smooth at the centre, by Horner's scheme in the argument's change."""
        if not isinstance(call, _SMOOTH):
            raise NoSeries
        x, centre = sp.Dummy(), call.args[-1].xreplace({self._place.symbol: self._place.point})
        derivatives = [call.func(*call.args[:-1], x)]
        for k in range(1, len(inner)):
            derivatives.append(sp.expand_mul(derivatives[-1].diff(x) / k))
            if len(sp.Add.make_args(derivatives[-1])) > _MOST_TERMS:
                raise NoSeries
        change, total = _Series(0, [self._zero, *inner[1:]]), [self._zero] * len(inner)
        for derivative in reversed(derivatives):
            value = derivative.xreplace({x: centre})
            if derivative.has(sp.Derivative) or value.has(sp.nan, sp.zoo, sp.oo, -sp.oo):
                raise NoSeries
            total = [self._constant(value), *_product(_Series(0, total), change).terms[1:]]
        return _trimmed(0, total)


def _derivative(terms: Sequence[Coefficient]) -> list[Coefficient]:
    return [c * k for k, c in enumerate(terms[1:], 1)]


def _growing(start: Coefficient, rate: Sequence[Coefficient]) -> _Series:
    """The function f with this value at 0, and f′ = rate·f."""
    terms = [start]
    for k in range(1, len(rate) + 1):
        terms.append(_total(rate[i] * terms[k - 1 - i] for i in range(k)) / k)
    return _Series(0, terms)


def _stepped_up(call: sp.Expr) -> sp.Expr:
    """Γ or ψₙ by its recurrence, which takes a pole out as a power."""
    x = call.args[-1]
    above = call.func(*call.args[:-1], x + 1)
    if isinstance(call, sp.gamma):
        return above / x
    n = call.args[0]
    return above - (-1) ** n * sp.factorial(n) / x ** (n + 1)
