"""The complete elliptic integrals K(m) and E(m), of the parameter m = k²."""

from __future__ import annotations

import math
from functools import cache
from typing import Any

import sympy as sp
from flint import acb, arb

from jeffreys_sym.algebra.convert import Converter
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.generators import Bounds, Generator, Head, Singular, pi
from jeffreys_sym.algebra.rational import HALF, ONE, ZERO, Rat, rising, total
from jeffreys_sym.algebra.tidy import tidy
from jeffreys_sym.functions.contract import (
    FunctionFamily,
    Notation,
    PlanBuilder,
    Scaled,
    SpecialFunction,
    Spelling,
    named,
)
from jeffreys_sym.functions.routines import Routine
from jeffreys_sym.functions.scipy_values import from_scipy
from jeffreys_sym.numerics.graph import INF, Graph, Node
from jeffreys_sym.numerics.operations import Operation
from jeffreys_sym.numerics.precision import within

_MEANS = 13
"""As many steps as the arithmetic-geometric mean needs for any float."""


class _EllipticK(Head):
    def apply(self, field: Field, args: tuple[Rat, ...], data: Any = None) -> Rat:
        parameter = field.reduce(args[0])
        if parameter == 1:
            raise Singular
        return field.generator(self, parameter) if parameter else pi(field) / 2

    def partial(self, field: Field, own: Generator, place: int) -> Rat:
        m = own.args[0]
        return (Converter(field)(sp.elliptic_e(tidy(field, m))) / (1 - m) - own.value) / (2 * m)

    def bounds(self, field: Field, own: Generator) -> Bounds:
        return ZERO, None

    def margins(self, own: Generator) -> list[Rat]:
        return [1 - own.args[0]]

    def written(self, args: list[sp.Expr], data: Any) -> sp.Expr:
        return sp.elliptic_k(args[0])

    def at_zero(self, field: Field, own: Generator, small: Rat, order: int, error: Rat) -> Rat:
        series = total((rising(HALF, k) / rising(ONE, k)) ** 2 * small**k for k in range(order))
        return pi(field) / 2 * series + error * small**order


ELLIPTIC_K = _EllipticK()


@cache
def elliptic(kind: str) -> Routine:
    """The complete integral "k" or "e", from 1 − m, by the arithmetic-geometric mean."""

    def body(g: Graph, complement: Node) -> Node:
        a, b, rest = g.node(1), g("sqrt", complement), (1 + complement) / 2
        for k in range(_MEANS):
            a, b, rest = (a + b) / 2, g("sqrt", a * b), rest - 2**k / 4 * (a - b) ** 2
        value = math.pi / 2 / a * (rest if kind == "e" else 1)
        return g.where(g("eq", complement, 0), 1 if kind == "e" else INF, value)

    return Routine(f"elliptic_{kind}", body, relative_error=16 if kind == "k" else 512, condition=0.5)


def _scaled_e(lower: PlanBuilder, *args: sp.Expr) -> Scaled | None:
    return (elliptic("e")(lower(1 - args[0])), 0) if len(args) == 1 else None


def _ball_k(complement: arb) -> arb:
    return arb.pi() / 2 / within(complement, 0).sqrt().agm(1)


def _slope_k(p: Node) -> Node:
    return (p.apply("elliptic k") - (1 - p).apply("elliptic e") / p) / (2 * (1 - p))


FAMILY = FunctionFamily(
    functions={
        sp.elliptic_k: SpecialFunction(
            named("K"),
            canonical=ELLIPTIC_K,
            nodes=lambda m: (1 - m).apply("elliptic k"),
            scaled=lambda lower, m: (elliptic("k")(lower(1 - m)), 0),
        ),
        sp.elliptic_e: SpecialFunction(
            lambda m, *more: None if more else Notation("E", [m]),
            nodes=lambda m, *more: m.apply("incomplete elliptic e", *more) if more else m.apply("elliptic e"),
            scaled=_scaled_e,
        ),
    },
    spellings=[
        Spelling("elliptic_k ellipk EllipticK", sp.elliptic_k),
        Spelling("elliptic_e ellipe EllipticE", sp.elliptic_e),
    ],
    operations={
        # K takes 1 − m, which keeps the distance to its singularity.
        "elliptic k": Operation(from_scipy("ellipkm1"), _ball_k, slopes=(_slope_k,)),
        "elliptic e": Operation(
            from_scipy("ellipe"),
            lambda m: acb(within(m, -INF, 1)).elliptic_e().real,
            slopes=(lambda m: (m.apply("elliptic e") - (1 - m).apply("elliptic k")) / (2 * m),),
        ),
        "incomplete elliptic e": Operation(
            from_scipy("ellipeinc"), lambda angle, m: acb.elliptic_e_inc(angle, within(m, -INF, 1)).real
        ),
    },
)
