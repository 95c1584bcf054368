"""The series of a SymPy expression as one symbol approaches a point from one side."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from functools import reduce
from operator import add, mul

import sympy as sp
from flint import acb, arb

from jeffreys_sym.functions import FUNCTIONS
from jeffreys_sym.functions.contract import PowerSeries, SpecialFunction
from jeffreys_sym.numerics.balls.ball_values import NotReal, SingularPoint
from jeffreys_sym.numerics.plan.series import ZERO, Coefficient, NoSeries, Series, as_fraction, ball

_NO_RULES = SpecialFunction()
_INVERSE = Fraction(-1)
_BY_DERIVATIVE = (sp.atan, sp.asin, sp.acos, sp.asinh, sp.atanh)
IDENTITIES: dict[type, Callable[..., sp.Expr]] = {
    **{call: rules.identity for call, rules in FUNCTIONS.items() if rules.identity},
    sp.sinh: lambda x: (sp.exp(x) - sp.exp(-x)) / 2,
    sp.cosh: lambda x: (sp.exp(x) + sp.exp(-x)) / 2,
    sp.sech: lambda x: 1 / sp.cosh(x),
    sp.csch: lambda x: 1 / sp.sinh(x),
    sp.coth: lambda x: 1 / sp.tanh(x),
    sp.sec: lambda x: 1 / sp.cos(x),
    sp.csc: lambda x: 1 / sp.sin(x),
    sp.cot: lambda x: sp.cos(x) / sp.sin(x),
    sp.re: lambda x: x,
    sp.conjugate: lambda x: x,
    sp.im: lambda x: sp.S.Zero,
}
"""Functions that are evaluated and expanded through others."""


class Expansion:
    """Series in t, where symbol = point + side * t, or side / t if the point is infinite.

    `coefficient` gives the value of what is free of the symbol. Use it inside `balls.precision`.
    """

    def __init__(
        self,
        symbol: sp.Symbol,
        point: sp.Expr,
        side: int,
        length: int,
        coefficient: Callable[[sp.Expr], Coefficient],
    ) -> None:
        self.symbol, self.point, self.length, self.coefficient = symbol, point, length, coefficient
        t = Series([[arb(side)] + [ZERO] * (length - 1)], Fraction(-1 if point.is_infinite else 1))
        self._found: dict[sp.Expr, Series | None] = {
            symbol: t if point.is_infinite else t.plus(coefficient(point))
        }

    def __call__(self, expr: sp.Expr) -> Series:
        if expr not in self._found:
            self._found[expr] = None
            try:
                self._found[expr] = self._expand(expr)
            except (SingularPoint, NotReal) as error:
                raise NoSeries from error
        found = self._found[expr]
        if found is None:
            raise NoSeries
        return found

    def _expand(self, expr: sp.Expr) -> Series:
        if not expr.has(self.symbol):
            return Series.constant(self.coefficient(expr), self.length)
        if expr.is_Add or expr.is_Mul:
            fixed, rest = expr.as_independent(self.symbol, as_Add=expr.is_Add)
            series: Series = reduce(add if expr.is_Add else mul, map(self, expr.func.make_args(rest)))
            return (series.plus if expr.is_Add else series.times)(self.coefficient(fixed))
        if expr.is_Pow:
            if expr.exp.is_Rational:
                return self(expr.base) ** Fraction(expr.exp.p, expr.exp.q)
            return (self(expr.exp) * self(expr.base).log()).exp()
        if expr.func in IDENTITIES:
            return self(IDENTITIES[expr.func](*expr.args))
        if not isinstance(expr, sp.Function) or isinstance(expr, sp.Piecewise | sp.hyper):
            raise NoSeries
        if any(order.has(self.symbol) for order in expr.args[:-1]):
            raise NoSeries
        return self._function(expr, expr.args[-1])

    def _function(self, expr: sp.Expr, argument: sp.Expr) -> Series:
        f, x, rules = expr.func, self(argument), FUNCTIONS.get(expr.func, _NO_RULES)
        if f in (sp.exp, sp.log):
            return x.exp() if f is sp.exp else x.log()
        if f in (sp.Abs, sp.sign):
            sign = x.plain[0].sgn()
            return x.times(sign) if f is sp.Abs else Series.constant(sign, self.length)
        if f in (sp.tan, sp.tanh):
            sine, cosine = (sp.sin, sp.cos) if f is sp.tan else (sp.sinh, sp.cosh)
            return self(sine(argument)) * self(cosine(argument)) ** _INVERSE
        if x.scale:
            raise NoSeries
        if x.power < 0:
            if not (isinstance(x.plain[0], arb) and x.plain[0] > 0):
                raise NoSeries
            if rules.at_infinity:
                return _summed(rules.at_infinity(*self._orders(expr)), x, x**_INVERSE)
            return self._at_infinity(expr, x)
        centre = x.plain[0] if x.power == 0 else ZERO
        if f in (sp.gamma, sp.loggamma, sp.polygamma):
            return self._gamma_family(expr, x, centre)
        if rules.at_zero and centre is ZERO:
            return _summed(rules.at_zero(*self._orders(expr)), x, x)
        if f in (sp.sin, sp.cos):
            start = argument.xreplace({self.symbol: self.point})
            cycle = [self._at_centre(f(start + k * sp.pi / 2)) for k in range(4)]
            return x.plus(-centre).compose(lambda k: cycle[k % 4] / math.factorial(k))
        if f in _BY_DERIVATIVE or rules.series_from_slope:
            slope = self(expr.fdiff(len(expr.args)))
            return x.chain(slope).plus(self._at_centre(expr.xreplace({self.symbol: self.point})))
        raise NoSeries

    def _at_centre(self, value: sp.Expr) -> Coefficient:
        if self.point.is_infinite:
            raise NoSeries
        return self.coefficient(value)

    def _order(self, expr: sp.Expr) -> Fraction:
        return as_fraction(self.coefficient(expr.args[0]))

    def _orders(self, expr: sp.Expr) -> list[arb]:
        """The arguments before the last, which must be fractions."""
        return [ball(as_fraction(self.coefficient(order))) for order in expr.args[:-1]]

    def _gamma_family(self, expr: sp.Expr, x: Series, centre: Coefficient) -> Series:
        argument = expr.args[-1]
        n = int(self._order(expr)) if expr.func is sp.polygamma else -1
        if isinstance(centre, arb) and not centre > 0:  # step off the poles
            if centre < -8:
                raise NoSeries
            above = self(expr.func(*expr.args[:-1], argument + 1, evaluate=False))
            if expr.func is sp.gamma:
                return above * x**_INVERSE
            step = x.log() if n < 0 else (x ** Fraction(-n - 1)).times(arb((-1) ** n * math.factorial(n)))
            return above + step.times(arb(-1))

        def taylor(k: int) -> Coefficient:
            if isinstance(centre, arb):
                value = centre.lgamma() if n + k < 0 else acb(centre).polygamma(n + k).real
            else:
                start = argument.xreplace({self.symbol: self.point})
                value = self._at_centre(sp.loggamma(start) if n + k < 0 else sp.polygamma(n + k, start))
            return value / math.factorial(k)

        series = x.plus(-centre).compose(taylor)
        return series.exp() if expr.func is sp.gamma else series

    def _at_infinity(self, expr: sp.Expr, x: Series) -> Series:
        """The asymptotic series, as the argument goes to +∞."""
        f, r = expr.func, x**_INVERSE
        if f in (sp.gamma, sp.loggamma):
            stirling = r.compose(
                lambda k: arb.bernoulli(k + 1) / (k * (k + 1)) if k else (2 * arb.pi()).log() / 2
            )
            series = x.plus(arb(-0.5)) * x.log() + x.times(arb(-1)) + stirling
            return series.exp() if f is sp.gamma else series
        if f is sp.polygamma:
            n = int(self._order(expr))

            def term(k: int) -> arb:
                size = arb.fac_ui(k + n - 1) / arb.fac_ui(k) if k + n else ZERO
                return arb.bernoulli(k) * size * (-1) ** (n + k + 1)

            return r.compose(term) * r ** Fraction(n) if n else x.log() + r.compose(term)
        if f is sp.atan:
            return r.compose(lambda k: arb((-1) ** (k // 2 + 1) * (k % 2)) / k if k else arb.pi() / 2)
        raise NoSeries


def _summed(form: PowerSeries, x: Series, small: Series) -> Series:
    """A special function's series at the argument x, where `small` is x or 1/x."""
    step = Fraction(form.step)
    series = (small**step).compose(form.coefficient) * x ** as_fraction(arb(form.power))
    return series * (x**step).times(arb(form.rate)).exp() if form.rate else series
