"""The canonical form of each SymPy function: the elementary ones here, and the special ones by registration."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, cast

import sympy as sp

from jeffreys_sym.algebra.circular_functions import ARCSIN, ARCTAN, turn
from jeffreys_sym.algebra.field import Field, quotient
from jeffreys_sym.algebra.generators import (
    Unknown,
    pi,
)
from jeffreys_sym.algebra.rational import HALF, ONE, ZERO, Rat


def _hyperbolic(field: Field, z: Rat, side: int) -> Rat:
    return (field.exp(z) + field.exp(-z) * side) / 2


def _step(field: Field, z: Rat, middle: Rat = HALF) -> Rat:
    return {1: ONE, 0: middle, -1: ZERO}[field.signs.exact(z)]


def _extreme(field: Field, side: int, values: Iterable[Rat]) -> Rat:
    best, *rest = values
    for value in rest:
        best = best if field.signs.at_least(best * side, value * side) else value
    return best


def floor(field: Field, z: Rat) -> Rat:
    number = z.constant_term()
    if not field.is_integer(z - number):
        raise Unknown
    return cast(Rat, z - number + number.floor())


FUNCTIONS: dict[Any, Callable[..., Rat]] = {
    sp.exp: lambda f, z: f.exp(z),
    sp.cos: lambda f, z: turn(f, z)[0],
    sp.sin: lambda f, z: turn(f, z)[1],
    sp.tan: lambda f, z: quotient(*turn(f, z)[::-1]),
    sp.cot: lambda f, z: quotient(*turn(f, z)),
    sp.sec: lambda f, z: quotient(ONE, turn(f, z)[0]),
    sp.csc: lambda f, z: quotient(ONE, turn(f, z)[1]),
    sp.atan: ARCTAN,
    sp.asin: ARCSIN,
    sp.acos: lambda f, z: pi(f) / 2 - ARCSIN(f, z),
    sp.cosh: lambda f, z: _hyperbolic(f, z, 1),
    sp.sinh: lambda f, z: _hyperbolic(f, z, -1),
    sp.sech: lambda f, z: 1 / _hyperbolic(f, z, 1),
    sp.csch: lambda f, z: quotient(ONE, _hyperbolic(f, z, -1)),
    sp.tanh: lambda f, z: _hyperbolic(f, z, -1) / _hyperbolic(f, z, 1),
    sp.coth: lambda f, z: quotient(_hyperbolic(f, z, 1), _hyperbolic(f, z, -1)),
    sp.asinh: lambda f, z: f.log(z + f.sqrt(z**2 + 1)),
    sp.acosh: lambda f, z: f.log(z + f.sqrt(z**2 - 1)),
    sp.atanh: lambda f, z: f.log(quotient(1 + z, 1 - z)) / 2,
    sp.Heaviside: _step,
    sp.Max: lambda f, *values: _extreme(f, 1, values),
    sp.Min: lambda f, *values: _extreme(f, -1, values),
    sp.floor: floor,
    sp.ceiling: lambda f, z: -floor(f, -z),
}


def register(forms: Mapping[Any, Callable[..., Rat]]) -> None:
    """Add the canonical forms of further functions. `jeffreys_sym.functions` adds those of its families."""
    FUNCTIONS.update(forms)
