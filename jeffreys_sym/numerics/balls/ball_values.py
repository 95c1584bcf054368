"""The value of a SymPy expression in ball arithmetic, which carries a rigorous error with each number."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import mpmath
import sympy as sp
from flint import acb, arb, arb_mat, arb_series, ctx

from jeffreys_sym.algebra.special import zeta_derivative
from jeffreys_sym.errors import UnsupportedError
from jeffreys_sym.numerics.precision import NotReal, SingularPoint, precision

Ball = Any
"""An `arb`, or a Python float for an exact infinity."""

ZERO_BITS = 2200
"""A sum whose terms cancel by this many bits more than its arguments hold is taken to be zero."""
_ZERO = arb(0)


def to_mpf(x: Ball) -> Any:
    """The midpoint, unrounded."""
    if isinstance(x, float):
        return mpmath.mpf(x)
    mantissa, exponent = x.mid().man_exp()
    return mpmath.mp.make_mpf(mpmath.libmp.from_man_exp(int(mantissa), int(exponent)))


def ball(x: arb | sp.Rational) -> arb:
    """A fraction is rounded anew at each precision."""
    if not isinstance(x, sp.Rational):
        return x
    return arb(x.p) if x.q == 1 else arb(x.p) / x.q


def _off_poles(x: arb) -> arb:
    if x.is_integer() and x <= 0:
        raise SingularPoint
    return x


def _within(x: arb, low: Ball, high: float | None = None) -> arb:
    if x < low or (high is not None and x > high):
        raise NotReal
    return x


def _real(z: acb) -> arb:
    if z.is_finite() and not z.imag.contains(0):
        raise NotReal
    return z.real


def _zeta(s: arb, a: Any = 1) -> arb:
    if s == 1:
        raise SingularPoint
    return s.zeta(arb(a))


def _zeta_derivative(n: arb, s: arb, a: arb) -> arb:
    order = int(n.unique_fmpz())
    before, ctx.cap = ctx.cap, order + 1
    try:
        return arb_series([s, 1], prec=order + 1).zeta(a)[order] * math.factorial(order)
    finally:
        ctx.cap = before


def _polygamma(n: arb, x: arb) -> arb:
    return _off_poles(x).digamma() if n == 0 else acb(_off_poles(x)).polygamma(acb(n)).real


def _beta_between(a: arb, b: arb, low: arb, high: arb, regularized: int = 0) -> arb:
    return high.beta_lower(a, b, regularized) - (0 if low == 0 else low.beta_lower(a, b, regularized))


def _upper_gamma(a: arb, x: arb) -> arb:
    """Far out, FLINT is slow or has no digits, and each term of the asymptotic series gains four bits."""
    if not x > 16 * (ctx.prec + abs(a)):
        return x.gamma_upper(a)
    total, term, k = arb(0), arb(1), 0
    while term.abs_upper() > arb(2) ** -ctx.prec and 4 * k < ctx.prec:
        k += 1
        total, term = total + term, term * (a - k) / x
    return (total + arb(0, 2 * term.abs_upper())) * x ** (a - 1) * (-x).exp()


def _erfc(x: arb) -> arb:
    if x > 40:
        return _upper_gamma(arb(0.5), x * x) / arb.pi().sqrt()
    return 2 - _erfc(-x) if x < 0 else x.erfc()


_METHODS = "exp sin cos tan cot sec csc atan sinh cosh tanh coth sech csch asinh"
_FUNCTIONS: dict[Any, Callable[..., arb]] = {
    **{getattr(sp, name): getattr(arb, name) for name in _METHODS.split()},
    **{getattr(sp, name): getattr(arb, name) for name in ("erf", "erfi", "erfinv", "erfcinv", "floor")},
    sp.erfc: _erfc,
    sp.asin: lambda x: _within(x, -1, 1).asin(),
    sp.acos: lambda x: _within(x, -1, 1).acos(),
    sp.atanh: lambda x: _within(x, -1, 1).atanh(),
    sp.acosh: lambda x: _within(x, 1).acosh(),
    sp.Abs: abs,
    sp.sign: arb.sgn,
    sp.ceiling: arb.ceil,
    sp.atan2: arb.atan2,
    sp.re: lambda x: x,
    sp.im: lambda x: arb(0),
    sp.conjugate: lambda x: x,
    sp.Max: lambda *xs: reduce(arb.max, xs),
    sp.Min: lambda *xs: reduce(arb.min, xs),
    sp.Heaviside: lambda x, middle=0.5: arb(middle) if x == 0 else (x.sgn() + 1) / 2,
    sp.gamma: lambda x: _off_poles(x).gamma(),
    sp.loggamma: lambda x: _within(_off_poles(x), 0).lgamma(),
    sp.factorial: lambda x: _off_poles(x + 1).gamma(),
    sp.beta: lambda a, b: _off_poles(a).gamma() * _off_poles(b).gamma() * (a + b).rgamma(),
    sp.binomial: lambda n, k: _off_poles(n + 1).gamma() * (k + 1).rgamma() * (n - k + 1).rgamma(),
    sp.RisingFactorial: arb.rising,
    sp.polygamma: _polygamma,
    sp.zeta: _zeta,
    zeta_derivative: _zeta_derivative,
    sp.polylog: lambda s, z: _real(acb(z).polylog(s)),
    sp.lowergamma: lambda a, x: x.gamma_lower(a),
    sp.uppergamma: _upper_gamma,
    sp.betainc: _beta_between,
    sp.betainc_regularized: lambda *args: _beta_between(*args, regularized=1),  # type: ignore[misc]
    sp.expint: lambda n, x: x ** (n - 1) * _upper_gamma(1 - n, x) if x > 1000 else x.expint(n),
    sp.Ei: arb.ei,
    sp.Si: arb.si,
    sp.Ci: arb.ci,
    # FLINT's unscaled form can take half a second at a large argument.
    sp.besseli: lambda n, x: x.bessel_i(n, scaled=True) * x.exp() if x > 1 else x.bessel_i(n),
    sp.besselk: lambda n, x: x.bessel_k(n),
    sp.besselj: lambda n, x: x.bessel_j(n),
    sp.bessely: lambda n, x: x.bessel_y(n),
}
_OF_ONE_ARGUMENT: dict[Any, Callable[[arb], arb]] = {
    sp.elliptic_k: lambda m: _real(acb(m).elliptic_k()),
    sp.elliptic_e: lambda m: _real(acb(m).elliptic_e()),
    sp.LambertW: arb.lambertw,
}
_CONSTANTS: dict[Any, Callable[[], Ball]] = {
    sp.pi: arb.pi,
    sp.E: arb.const_e,
    sp.EulerGamma: arb.const_euler,
    sp.Catalan: arb.const_catalan,
    sp.GoldenRatio: lambda: (1 + arb(5).sqrt()) / 2,
    sp.oo: lambda: math.inf,
    -sp.oo: lambda: -math.inf,
}
_SIGNS = {"<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}, "==": {0}, "!=": {-1, 1}}


class Point:
    """Values for the symbols, and what has been computed from them. Use it inside one `precision`.

    With `last`, the precision is so high that a divisor or a difference that may be zero is taken to be.
    Conditions are decided at `anchor`, if there is one: a limit stays on its own branch.
    """

    def __init__(
        self,
        values: Mapping[Any, Any],
        accumulate: Callable[[Point, sp.Expr], Ball] | None = None,
        *,
        last: bool = False,
        anchor: Point | None = None,
    ) -> None:
        self.values, self.accumulate, self.last, self.anchor = values, accumulate, last, anchor
        self._known: dict[Any, Any] = {}

    def at(self, more: Mapping[Any, Any]) -> Point:
        anchor = self.anchor and self.anchor.at(more)
        return Point({**self.values, **more}, self.accumulate, last=self.last, anchor=anchor)

    def remember(self, expr: sp.Basic, value: Ball) -> None:
        self._known[expr] = value

    def __call__(self, expr: sp.Basic) -> Ball:
        found = self._known.get(expr)
        if found is None:
            found = self._known[expr] = self._compute(expr)
        return found

    def holds(self, condition: sp.Basic) -> bool | None:
        """None if the precision is too low to tell."""
        if condition in (sp.true, sp.false):
            return bool(condition)
        if condition.is_Relational:
            left, right = self(condition.lhs), self(condition.rhs)
            if isinstance(left, float) or isinstance(right, float):
                left, right = (x if isinstance(x, float) else 0 for x in (left, right))
            if left > right or left < right:
                return (1 if left > right else -1) in _SIGNS[condition.rel_op]
            return 0 in _SIGNS[condition.rel_op] if left == right or self.last else None
        if not isinstance(condition, sp.And | sp.Or | sp.Not | sp.ITE | sp.Xor):
            raise UnsupportedError(
                f"The condition {condition} has no numeric form. Write it as inequalities."
            )
        parts = [self.holds(part) for part in condition.args]
        return None if None in parts else bool(condition.func(*parts))

    def _compute(self, expr: sp.Basic) -> Ball:
        if expr in self.values:
            return ball(self.values[expr])
        if expr.is_Rational:
            return ball(expr)
        if expr.is_Float:
            return self(sp.Rational(expr))
        if expr.is_Atom:
            if expr not in _CONSTANTS:
                raise NotReal
            return _CONSTANTS[expr]()
        if not (expr.is_Add or expr.is_Mul or expr.is_Pow) and (found := self._structure(expr)) is not None:
            return found
        args = [self(arg) for arg in expr.args]
        if float in map(type, args):
            return self._at_infinity(expr, args)
        function = self.operation(expr)
        return self._by_sympy(expr) if function is None else function(*args)

    def operation(self, expr: sp.Basic) -> Callable[..., arb] | None:
        """What gives the value from the finite values of the arguments, if FLINT has it."""
        if expr.is_Add:
            return lambda first, *others: sum(others, first)
        if expr.is_Mul:
            return lambda first, *others: math.prod(others, start=first)
        if expr.is_Pow:
            return lambda base, exponent: _power(self._nonzero(base) if exponent < _ZERO else base, exponent)
        if expr.func is sp.log:
            return lambda x: _within(self._nonzero(x), _ZERO).log()
        return _FUNCTIONS.get(expr.func) or (_OF_ONE_ARGUMENT.get(expr.func) if len(expr.args) == 1 else None)

    def _structure(self, expr: sp.Basic) -> Ball | None:
        """The value of what is not a plain function of its arguments' values."""
        if isinstance(expr, sp.Piecewise):
            for piece, condition in expr.args:
                chosen = (self.anchor or self).holds(condition)
                if chosen is not False:
                    return self(piece) if chosen else arb.nan()
            raise NotReal
        if isinstance(expr, sp.Integral | sp.Sum):
            if self.accumulate is None:
                raise NotReal
            return self.accumulate(self, expr)
        if isinstance(expr, sp.Determinant):
            return self._matrix(expr.arg).det()
        if isinstance(expr, sp.Trace):
            return self._matrix(expr.arg).trace()
        if isinstance(expr, sp.hyper):
            return self(expr.argument).hypgeom([self(a) for a in expr.ap], [self(b) for b in expr.bq])
        if isinstance(expr, sp.Subs):
            return self.at({v: self(p) for v, p in zip(expr.variables, expr.point, strict=True)})(expr.expr)
        if isinstance(expr, sp.Derivative):
            return self._difference(expr.expr, expr.variables)
        if isinstance(expr, sp.DiracDelta):
            return arb(0)
        return None if all(isinstance(arg, sp.Expr) for arg in expr.args) else self._by_sympy(expr)

    def _difference(self, expr: sp.Expr, variables: tuple[sp.Symbol, ...]) -> arb:
        """A derivative that SymPy cannot write out, as that of a Bessel function by its order."""
        if not variables:
            return self(expr)
        x, step = self(variables[0]), arb(2) ** -(ctx.prec // 3)
        ahead, behind = (
            self.at({variables[0]: x + h})._difference(expr, variables[1:]) for h in (step, -step)
        )
        return (ahead - behind) / (2 * step) * arb(1, 1024 * step * step)

    def _matrix(self, expr: sp.Basic) -> Any:
        if expr not in self._known:
            if isinstance(expr, sp.Inverse):
                matrix = self._matrix(expr.arg)
                found = matrix.inv(nonstop=True)
            elif isinstance(expr, sp.MatMul):
                parts = [self._matrix(a) if a.is_Matrix else self(a) for a in expr.args]
                found = math.prod(parts[1:], start=parts[0])
            else:
                found = arb_mat([[self(entry) for entry in row] for row in expr.tolist()])
            self._known[expr] = found
        return self._known[expr]

    def _nonzero(self, x: arb) -> arb:
        if x.is_zero() or (self.last and x.is_finite() and x.contains(0)):
            raise SingularPoint
        return x

    def _at_infinity(self, expr: sp.Basic, args: list[Ball]) -> Ball:
        exact = [
            sp.oo * int(math.copysign(1, a)) if isinstance(a, float) else sp.Rational(_float(a)) for a in args
        ]
        return self(expr.func(*exact))

    def _by_sympy(self, expr: sp.Basic) -> arb:
        """A function that FLINT lacks. Its error is estimated, not proved."""
        digits = ctx.dps + 5
        numbers = {s: sp.Float(to_mpf(self(s)), digits) for s in expr.free_symbols}
        value = expr.xreplace(numbers).evalf(digits)
        if not value.is_number or value.has(sp.Function):
            raise UnsupportedError(f"{expr.func} has no numeric form. Rewrite it in other functions.")
        if not value.is_real:
            raise NotReal
        return self(sp.Rational(value)) * arb(1, arb(2) ** (16 - ctx.prec))


def _float(x: arb) -> Any:
    return sp.Float(to_mpf(x), ctx.dps)


def _power(base: arb, exponent: arb) -> arb:
    if base > _ZERO:
        return base**exponent
    if exponent > 0 and base.contains(0):
        return base if base == 0 else arb(0, base.abs_upper() ** exponent)
    return (base if exponent.contains_integer() else _within(base, 0)) ** exponent


def constant(expr: sp.Expr) -> tuple[float, bool]:
    """The nearest float to a number, and whether it is exact."""
    for bits in (128, 2048):
        with precision(bits):
            try:
                ball = Point({})(expr)
            except (NotReal, SingularPoint):
                return math.nan, True
            if isinstance(ball, float):
                return ball, True
            if ball.rel_accuracy_bits() > 60:
                break
    return float(ball), bool(ball == float(ball))
