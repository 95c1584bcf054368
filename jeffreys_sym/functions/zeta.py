"""The Hurwitz function ζ(s, a) and its derivatives in s."""

from __future__ import annotations

import math
from functools import cache
from typing import Any, cast

import mpmath
import numpy as np
import sympy as sp
from flint import arb, arb_series, ctx, fmpq

from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.gamma_functions import MOST_SHIFT, POLYGAMMA
from jeffreys_sym.algebra.generators import Bounds, Generator, Head, Singular, pi
from jeffreys_sym.algebra.rational import ONE, ZERO, Rat, rising, total
from jeffreys_sym.functions.contract import (
    FunctionFamily,
    Notation,
    PlanBuilder,
    Scaled,
    Size,
    SpecialFunction,
    Spelling,
    named,
    whole_order,
)
from jeffreys_sym.functions.routines import REALS, Routine
from jeffreys_sym.functions.scipy_values import scipy_special
from jeffreys_sym.numerics.graph import Graph, Node
from jeffreys_sym.numerics.operations import Operation
from jeffreys_sym.numerics.precision import SingularPoint
from jeffreys_sym.numerics.wide import Wide

_DIRECT_TERMS, _CORRECTIONS = 12, 10
"""Of the Euler–Maclaurin formula. The terms that are added directly make its corrections fall to rounding."""
_HIGHEST_ORDER = 8
"""The routine grows with the order of the derivative."""
_LEAST_S = -2
"""Further left, the terms of Euler and Maclaurin's formula cancel by more than four digits."""


class zeta_derivative(sp.Function):
    """`zeta_derivative(n, s, a)`: the n-th derivative in s of the Hurwitz zeta function ζ(s, a)."""

    nargs = 3
    is_real = True

    @classmethod
    def eval(cls, n: sp.Expr, s: sp.Expr, a: sp.Expr) -> sp.Expr | None:
        if n == 0:
            return sp.zeta(s) if a == 1 else sp.zeta(s, a)
        return None

    def fdiff(self, argindex: int = 2) -> sp.Expr:
        n, s, a = self.args
        if argindex == 2:
            return zeta_derivative(n + 1, s, a)
        if argindex == 3:
            return -s * zeta_derivative(n, s + 1, a) - n * zeta_derivative(n - 1, s + 1, a)
        return super().fdiff(argindex)

    @staticmethod
    def _imp_(n: Any, s: Any, a: Any) -> Any:
        return mpmath.zeta(s, a, int(n))

    def _eval_mpmath(self) -> tuple[Any, Any]:
        return self._imp_, self.args


class _Zeta(Head):
    """The derivative of order `data` in s of the Hurwitz function ζ(s, a)."""

    def apply(self, field: Field, args: tuple[Rat, ...], data: Any = None) -> Rat:
        s, a = map(field.reduce, args)
        if s == 1 or (a.integer is not None and a.integer <= 0):
            raise Singular
        whole, start = s.integer, a.integer
        if start is not None and 1 < start <= MOST_SHIFT:
            head = (field.power(Rat.of(k), -s) * (-field.log(Rat.of(k))) ** data for k in range(1, start))
            return self(field, s, ONE, data=data) - total(head)
        if whole is not None and data == 0 and abs(whole) <= 60:
            if whole <= 0:
                n = 1 - whole
                return (
                    -total(
                        fmpq.bernoulli(k) * rising(Rat.of(n - k + 1), k) / math.factorial(k) * a ** (n - k)
                        for k in range(n + 1)
                    )
                    / n
                )
            if a != 1:
                return cast(
                    Rat, POLYGAMMA(field, a, data=whole - 1) * fmpq((-1) ** whole, math.factorial(whole - 1))
                )
            if whole % 2 == 0:
                return cast(
                    Rat, abs(fmpq.bernoulli(whole)) * (2 * pi(field)) ** whole / (2 * math.factorial(whole))
                )
        return field.generator(self, s, a, data=data)

    def partial(self, field: Field, own: Generator, place: int) -> Rat:
        (s, a), n = own.args, own.data
        if place == 0:
            return self(field, s, a, data=n + 1)
        return -s * self(field, s + 1, a, data=n) - (n * self(field, s + 1, a, data=n - 1) if n else ZERO)

    def bounds(self, field: Field, own: Generator) -> Bounds:
        s, a = own.args
        if own.data or field.sign(s - 1) != 1 or field.sign(a) != 1:
            return None, None
        return (ONE if a == 1 else ZERO), None

    def margins(self, own: Generator) -> list[Rat]:
        return [own.args[0] - 1, own.args[1]]

    def written(self, args: list[sp.Expr], data: Any) -> sp.Expr:
        return zeta_derivative(data, *args)


ZETA = _Zeta()


@cache
def _euler_maclaurin(n: int) -> Routine:
    """(−1)ⁿ dⁿζ(s, a)/dsⁿ, for a > 0. Its terms are all positive if s > 1, and either n = 0 or a ≥ 1."""

    def body(g: Graph, s: Node, a: Node) -> Node:
        logs = [g("log", a + k) for k in range(_DIRECT_TERMS + 1)]
        terms = [g("pow", a + k, -s) * logs[k] ** n for k in reversed(range(_DIRECT_TERMS))]
        y = a + _DIRECT_TERMS
        # The tail is y^-s times a rational function of s, whose Taylor coefficients these are.
        taylor = [y * (-1) ** j / (s - 1) ** (j + 1) + (0.5 if j == 0 else 0) for j in range(n + 1)]
        rising = [g.node(j == 0) for j in range(n + 1)]
        for m in range(2 * _CORRECTIONS - 1):
            rising = [(rising[j] * (s + m) + (rising[j - 1] if j else 0)) / y for j in range(n + 1)]
            if m % 2 == 0:
                weight = float(fmpq.bernoulli(m + 2) / math.factorial(m + 2))
                taylor = [t + weight * r for t, r in zip(taylor, rising, strict=True)]
        tail = g.sum((-1) ** j * math.perm(n, j) * t * logs[-1] ** (n - j) for j, t in enumerate(taylor))
        return g.sum([g("pow", y, -s) * tail, *terms])

    return Routine(f"abs_zeta{n}", body, absolute_error=1e-290)


@cache
def _continued(n: int) -> Routine:
    """The same for any s > _LEAST_S and a > 0, where the terms may cancel. Otherwise, NaN."""

    def body(g: Graph, s: Node, a: Node) -> Node:
        return g.where(g("and", g("lt", _LEAST_S, s), g("lt", 0, a)), _euler_maclaurin(n)(s, a), math.nan)

    def error(value: Node, s: Node, a: Node) -> Node:
        g, end = value.graph, a + _DIRECT_TERMS
        first = g("pow", a, -s) * abs(g("log", a)) ** n
        return 16 * (first + g("pow", end, 1 - s) * (1 + n + g("log", end)) ** n)

    return Routine(f"continued_zeta{n}", body, REALS, absolute_error=error)


def _scaled(lower: PlanBuilder, order: sp.Expr, first: sp.Expr, shift: sp.Expr) -> Scaled | None:
    if not (order.is_Integer and 0 <= order <= _HIGHEST_ORDER):
        return None
    n, s, a = int(order), lower(first), lower(shift)
    routine = _euler_maclaurin if s.low >= 1 and a.low >= min(n, 1) else _continued
    return (-1) ** n * routine(n)(s, a), 0


def _wide(order: Wide, shift: Wide, argument: Wide) -> Wide:
    n, a, s = int(np.max(order.plain())), shift.plain(), argument.plain()
    left = np.where((a == 1) & (n == 0), scipy_special().zeta(s), np.nan)
    return Wide(np.where(s > _LEAST_S, (-1) ** n * _euler_maclaurin(n).on_arrays(s, a), left))


def _ball(order: arb, a: arb, s: arb) -> arb:
    if s == 1:
        raise SingularPoint
    n = int(order.unique_fmpz())
    if n == 0:
        return s.zeta(a)
    before, ctx.cap = ctx.cap, n + 1
    try:
        return arb_series([s, 1], prec=n + 1).zeta(a)[n] * math.factorial(n)
    finally:
        ctx.cap = before


def _slope_in_shift(n: Node, a: Node, s: Node) -> Node:
    lower_order = n if n.number == 0 else n * (n - 1).apply("zeta", a, s + 1)
    return -(s * n.apply("zeta", a, s + 1) + lower_order)


FAMILY = FunctionFamily(
    functions={
        sp.zeta: SpecialFunction(
            named(r"\zeta"),
            canonical=lambda field, s, a=ONE: ZETA(field, s, a, data=0),
            nodes=lambda s, a=1: s.graph("zeta", 0, a, s),
            scaled=lambda lower, s, a=sp.S.One: _scaled(lower, sp.S.Zero, s, a),
            slope_in_order=lambda place, s, a=1: None if place else zeta_derivative(1, s, a),
        ),
        zeta_derivative: SpecialFunction(
            lambda n, s, a: Notation(r"\zeta", [s] if a == 1 else [s, a], derivative=n),
            canonical=lambda field, n, s, a: ZETA(field, s, a, data=whole_order(n)),
            nodes=lambda n, s, a: n.apply("zeta", a, s),
            scaled=_scaled,
        ),
    },
    spellings=[
        Spelling("zeta Zeta", sp.zeta),
        Spelling("zeta Zeta HurwitzZeta", sp.zeta, (Size.ORDER, Size.ARGUMENT)),
        Spelling("zeta_derivative", zeta_derivative, (Size.ORDER, Size.ORDER, Size.ARGUMENT)),
        Spelling("lerchphi LerchPhi", sp.lerchphi, (Size.ARGUMENT, Size.ORDER, Size.ARGUMENT)),
    ],
    operations={
        # The arguments are the order of the derivative, a, and s.
        "zeta": Operation(
            _wide, _ball, slopes=(None, _slope_in_shift, lambda n, a, s: (n + 1).apply("zeta", a, s))
        )
    },
)
