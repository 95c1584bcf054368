"""Quantities of independent observations, from those of one."""

from __future__ import annotations

from sympy import Expr

from jeffreys_sym.laws.law import Law
from jeffreys_sym.numerics.spec import Observations


def observations_of(law: Law) -> Observations | None:
    return None


def summed(law: Law, one: Expr) -> Expr:
    assert law.repeats is not None
    return law.repeats.count * one


def multiplied(law: Law, one: Expr) -> Expr:
    assert law.repeats is not None
    return one**law.repeats.count
