"""The incomplete gamma functions Γ(a, z) and γ(a, z), and their derivatives in the shape a."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar

import mpmath
import sympy as sp

from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.gamma_functions import GAMMA, MOST_SHIFT, representative
from jeffreys_sym.algebra.generators import Bounds, Generator, Head, Singular, Unknown, euler, pi
from jeffreys_sym.algebra.rational import HALF, ZERO, Rat, rising, total
from jeffreys_sym.budget import TooLarge
from jeffreys_sym.functions import incomplete_gamma_values
from jeffreys_sym.functions.contract import (
    FunctionFamily,
    Notation,
    PlanBuilder,
    Scaled,
    Size,
    SpecialFunction,
    Spelling,
    is_positive,
    named,
    operation,
    whole_order,
)
from jeffreys_sym.functions.error_function import ERF
from jeffreys_sym.functions.routines import EMPTY
from jeffreys_sym.numerics.graph import INF, Node
from jeffreys_sym.numerics.operations import Operation

_HIGHEST_ORDER = 6
"""Past this derivative, the power of the log makes the tails too long for the routine's window."""


class _ShapeDerivative(sp.Function):
    nargs = 3
    is_real = True
    plain: ClassVar[Callable[..., sp.Expr]]
    end_sign: ClassVar[int]

    @classmethod
    def eval(cls, n: sp.Expr, a: sp.Expr, z: sp.Expr) -> sp.Expr | None:
        if n == 0:
            return cls.plain(a, z)
        if n.is_Integer and (z is sp.oo or (z == 0 and a.is_positive)):
            t = sp.Dummy()
            return sp.gamma(t).diff(t, n).subs(t, a) if (z == 0) == (cls.end_sign < 0) else sp.S.Zero
        return None

    def fdiff(self, argindex: int = 3) -> sp.Expr:
        n, a, z = self.args
        if argindex == 2:
            return self.func(n + 1, a, z)
        if argindex == 3:
            return self.end_sign * z ** (a - 1) * sp.exp(-z) * sp.log(z) ** n
        return super().fdiff(argindex)

    @classmethod
    def _imp_(cls, n: Any, a: Any, z: Any) -> Any:
        ends = (0, z) if cls.end_sign > 0 else (z, mpmath.inf)
        return mpmath.diff(lambda shape: mpmath.gammainc(shape, *ends), a, int(n))

    def _eval_mpmath(self) -> tuple[Any, Any]:
        return self._imp_, self.args


class uppergamma_derivative(_ShapeDerivative):
    """`uppergamma_derivative(n, a, z)`: ∂ⁿΓ(a, z)/∂aⁿ, the integral of t^(a−1) e^(−t) logⁿt from z to ∞."""

    plain, end_sign = sp.uppergamma, -1


class lowergamma_derivative(_ShapeDerivative):
    """`lowergamma_derivative(n, a, z)`: ∂ⁿγ(a, z)/∂aⁿ, the integral of t^(a−1) e^(−t) logⁿt from 0 to z."""

    plain, end_sign = sp.lowergamma, 1


class _UpperGamma(Head):
    """Γ(a, z), for z > 0."""

    def apply(self, field: Field, args: tuple[Rat, ...], data: Any = None) -> Rat:
        a, z = map(field.reduce, args)
        if not z:
            if field.sign(a) != 1:
                raise Singular
            return GAMMA(field, a)
        base, shift = (ZERO, a.integer) if a.integer is not None else representative(field, a)
        if abs(shift) > 10 * MOST_SHIFT:
            raise TooLarge
        if base == HALF:
            value = field.sqrt(pi(field)) * (1 - ERF(field, field.sqrt(z)))
        else:
            value = ZERO if base == 0 and shift > 0 else field.generator(self, base, z)
        edge = field.power(z, base) * field.exp(-z)
        for k in range(shift):
            value = (base + k) * value + edge * z**k
        for k in range(-1, shift - 1, -1):
            value = (value - edge * z**k) / (base + k)
        return value

    def partial(self, field: Field, own: Generator, place: int) -> Rat:
        a, z = own.args
        if place == 0:
            raise Unknown
        return -field.power(z, a - 1) * field.exp(-z)

    def bounds(self, field: Field, own: Generator) -> Bounds:
        a = own.args[0]
        whole = GAMMA(field, a) if field.sign(a) == 1 else None
        return ZERO, (whole if whole is not None and max(whole.gens, default=0) < own.index else None)

    def margins(self, own: Generator) -> list[Rat]:
        return [own.args[-1]]

    def written(self, args: list[sp.Expr], data: Any) -> sp.Expr:
        function = sp.lowergamma if data else sp.uppergamma
        return sp.expint(1, args[1]) if args[0] == 0 else function(*args, evaluate=False)

    def respellings(self, field: Field, own: Generator, value: Rat) -> list[Rat]:
        if own.data or field.sign(own.args[0]) != 1:
            return []
        return [GAMMA(field, own.args[0]) - field.generator(self, *own.args, data="lower")]

    def at_infinity(self, field: Field, own: Generator, large: Rat, order: int, error: Rat) -> Rat:
        a = own.args[0]
        series = total(rising(a - k, k) / large**k for k in range(order)) + error / large**order
        return field.power(large, a - 1) * field.exp(-large) * series

    def at_zero(self, field: Field, own: Generator, small: Rat, order: int, error: Rat) -> Rat:
        a = own.args[0]
        start = GAMMA(field, a) if a else -euler(field) - field.log(small)
        series = total((-small) ** k / (math.factorial(k) * (a + k)) for k in range(0 if a else 1, order))
        return start - field.power(small, a) * (series + error * small**order)


UPPER_GAMMA = _UpperGamma()


def _by_shape(field: Field, function: Callable[[Rat], Rat], a: Rat, order: int) -> Rat:
    """A derivative of a function of the shape."""
    shape = field.variable(ZERO if field.sign(a) == 1 else None)
    value, index = function(shape), max(shape.gens)
    for _ in range(order):
        value = field.diff(value, index)
    return field.substitute(value, {index: a})


def _complete(field: Field, a: Rat, order: int) -> Rat:
    """Γ⁽ⁿ⁾(a)."""
    return _by_shape(field, partial(GAMMA, field), a, order)


class _UpperGammaDerivative(Head):
    """∂ⁿΓ(a, z)/∂aⁿ, for z > 0, with n in `data`. With −n it is that of γ(a, z), which is only ever printed."""

    def apply(self, field: Field, args: tuple[Rat, ...], data: Any = None) -> Rat:
        a, z = map(field.reduce, args)
        if not data:
            return UPPER_GAMMA(field, a, z)
        if not z:
            if field.sign(a) != 1:
                raise Singular
            return _complete(field, a, data)
        shift = representative(field, a)[1] if a.integer is None else a.integer
        if not shift or abs(shift) > MOST_SHIFT:
            return field.generator(self, a, z, data=data)
        # Differentiate Γ(b + 1, z) = b Γ(b, z) + z^b e^(−z), and solve for the side that is further out.
        b = a - 1 if shift > 0 else a
        rest: Rat = (
            data * self(field, b, z, data=data - 1) + field.power(z, b) * field.exp(-z) * field.log(z) ** data
        )
        if shift > 0:
            return rest + b * self(field, b, z, data=data) if b else rest
        return (self(field, b + 1, z, data=data) - rest) / b

    def partial(self, field: Field, own: Generator, place: int) -> Rat:
        a, z = own.args
        if place == 0:
            return self(field, a, z, data=own.data + 1)
        slope: Rat = -field.power(z, a - 1) * field.exp(-z) * field.log(z) ** own.data
        return slope

    def margins(self, own: Generator) -> list[Rat]:
        return [own.args[1]]

    def written(self, args: list[sp.Expr], data: Any) -> sp.Expr:
        return (uppergamma_derivative if data > 0 else lowergamma_derivative)(abs(data), *args)

    def respellings(self, field: Field, own: Generator, value: Rat) -> list[Rat]:
        if own.data < 0 or field.sign(own.args[0]) != 1:
            return []
        return [_complete(field, own.args[0], own.data) - field.generator(self, *own.args, data=-own.data)]

    def at_infinity(self, field: Field, own: Generator, large: Rat, order: int, error: Rat) -> Rat:
        def series(a: Rat) -> Rat:
            terms = total(rising(a - k, k) / large**k for k in range(order)) + error / large**order
            return field.power(large, a - 1) * field.exp(-large) * terms

        return _by_shape(field, series, own.args[0], own.data)

    def at_zero(self, field: Field, own: Generator, small: Rat, order: int, error: Rat) -> Rat:
        if not own.args[0]:
            raise Unknown

        def series(a: Rat) -> Rat:
            terms = total((-small) ** k / (math.factorial(k) * (a + k)) for k in range(order))
            return GAMMA(field, a) - field.power(small, a) * (terms + error * small**order)

        return _by_shape(field, series, own.args[0], own.data)


UPPER_GAMMA_DERIVATIVE = _UpperGammaDerivative()


def _canonical(upper: bool, field: Field, order: Rat, a: Rat, z: Rat) -> Rat:
    n = whole_order(order)
    tail = UPPER_GAMMA_DERIVATIVE(field, a, z, data=n)
    return tail if upper else _complete(field, a, n) - tail


def _scaled(
    upper: bool, lower: PlanBuilder, order: sp.Expr, shape: sp.Expr, argument: sp.Expr
) -> Scaled | None:
    g, a, x = lower.graph, lower(shape), lower(argument)
    if not (order.is_Integer and 0 <= order <= _HIGHEST_ORDER and (upper or a.sign > 0)):
        return None
    n = int(order)
    mean = incomplete_gamma_values.log_moment(n, upper)(a, x) if n else g.node(1)
    # The routines take neither end of the half-line. At one the tail is empty, and at the other it is whole.
    empty, whole = (g("eq", x, end) for end in ((INF, 0) if upper else (0, INF)))
    whole_mean = incomplete_gamma_values.complete_log_moment(n, a)
    if not upper or is_positive(lower, shape):
        log, whole_log, scale = incomplete_gamma_values.log_share(upper)(a, x), g.node(0), sp.loggamma(shape)
    else:
        log, whole_log, scale = (
            incomplete_gamma_values.log_upper(a, x),
            g.where(g("lt", 0, a), g("lgamma", a), INF),
            0,
        )
    mantissa = g.where(empty, 0, g.where(whole, whole_mean, mean))
    return mantissa, scale + lower.name(g.where(empty, EMPTY, g.where(whole, whole_log, log)))


def _complements(upper: bool, order: sp.Expr, a: sp.Expr, z: sp.Expr) -> list[tuple[sp.Expr, sp.Expr]]:
    """The two tails add up to Γ(a), and their derivatives to those of Γ."""
    if not order.is_Integer:
        return []
    shape, other = sp.Dummy(), lowergamma_derivative if upper else uppergamma_derivative
    whole = sp.gamma(shape).diff(shape, order).expand().subs(shape, a)
    return [(whole, -(other(order, a, z) if order else other.plain(a, z, evaluate=False)))]


def _lower_by_shape(limits: Sequence[sp.Expr | None], a: sp.Expr, z: sp.Expr) -> sp.Expr | None:
    """γ(a, z) is 1/a + O(1) as the shape tends to 0, and of the order of zᵃ/a as it grows."""
    if limits[0] not in (0, sp.oo) or limits[1] is not None:
        return None
    constant = sp.Dummy(positive=True)
    return 1 / a - constant if limits[0] == 0 else constant * z**a / a


def _integrand(a: Node, z: Node) -> Node:
    return z ** (a - 1) * (-z).apply("exp")


def _operations(name: str, upper: bool, **plain: Any) -> dict[str, Operation]:
    """The tail, and its derivative in the shape."""
    derivative, sign = f"{name} derivative", -1 if upper else 1
    slopes = (lambda a, z: a.graph(derivative, 1, a, z), lambda a, z: sign * _integrand(a, z))
    further = (
        None,
        lambda n, a, z: (n + 1).apply(derivative, a, z),
        lambda n, a, z: sign * _integrand(a, z) * z.apply("log") ** n,
    )
    return {
        name: Operation(slopes=slopes, has_cut=True, **plain),
        derivative: Operation(
            partial(incomplete_gamma_values.wide_derivative, upper),
            partial(incomplete_gamma_values.ball_derivative, upper),
            slopes=further,
        ),
    }


def _derivative_rules(name: str, upper: bool, letter: str) -> SpecialFunction:
    return SpecialFunction(
        lambda n, a, z: Notation(f"{letter}^{{({n}, 0)}}", [a, z]) if n.is_Integer else None,
        canonical=partial(_canonical, upper),
        nodes=operation(f"{name} derivative"),
        scaled=partial(_scaled, upper),
        complements=partial(_complements, upper),
    )


_SHAPE_FIRST = (Size.ORDER, Size.ARGUMENT)

FAMILY = FunctionFamily(
    functions={
        sp.uppergamma: SpecialFunction(
            named(r"\Gamma"),
            canonical=UPPER_GAMMA,
            nodes=operation("uppergamma"),
            scaled=lambda lower, a, z: _scaled(True, lower, sp.S.Zero, a, z),
            complements=partial(_complements, True, sp.S.Zero),
            slope_in_order=lambda place, a, z: None if place else uppergamma_derivative(1, a, z),
        ),
        sp.lowergamma: SpecialFunction(
            named(r"\gamma"),
            canonical=lambda field, a, z: GAMMA(field, a) - UPPER_GAMMA(field, a, z),
            nodes=operation("lowergamma"),
            scaled=lambda lower, a, z: _scaled(False, lower, sp.S.Zero, a, z),
            complements=partial(_complements, False, sp.S.Zero),
            leading_term=_lower_by_shape,
            slope_in_order=lambda place, a, z: None if place else lowergamma_derivative(1, a, z),
        ),
        uppergamma_derivative: _derivative_rules("uppergamma", True, r"\Gamma"),
        lowergamma_derivative: _derivative_rules("lowergamma", False, r"\gamma"),
    },
    spellings=[
        Spelling("lowergamma", sp.lowergamma, _SHAPE_FIRST),
        Spelling("uppergamma Gamma", sp.uppergamma, _SHAPE_FIRST),
        Spelling("gammainc gamma_p", lambda a, x: sp.lowergamma(a, x) / sp.gamma(a), _SHAPE_FIRST),
        Spelling(
            "gammaincc gamma_q GammaRegularized", lambda a, x: sp.uppergamma(a, x) / sp.gamma(a), _SHAPE_FIRST
        ),
        Spelling("uppergamma_derivative", uppergamma_derivative, (Size.ORDER, *_SHAPE_FIRST)),
        Spelling("lowergamma_derivative", lowergamma_derivative, (Size.ORDER, *_SHAPE_FIRST)),
    ],
    operations={
        **_operations(
            "uppergamma",
            True,
            wide=incomplete_gamma_values.wide_upper,
            ball=incomplete_gamma_values.upper_gamma,
        ),
        **_operations(
            "lowergamma",
            False,
            wide=incomplete_gamma_values.wide_lower,
            ball=incomplete_gamma_values.lower_gamma,
            tail=incomplete_gamma_values.lower_tail,
        ),
    },
)
