"""The probability of a part of a law's support."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count

import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.calculus.check import Definition, plain_integrals
from jeffreys_sym.calculus.integrals import integrals
from jeffreys_sym.domains import Domain, can_fail
from jeffreys_sym.laws.law import Law
from jeffreys_sym.steps import Steps


@dataclass(frozen=True)
class Probability:
    """A probability, with the steps that derived it."""

    value: Expr
    steps: Steps


def probability(law: Law, region: Domain) -> Probability:
    """The integral of the density over a region inside the support."""
    return finite_integral(law.density, region, law.ambient, law.scope.symbols.values())


def finite_integral(weight: Expr, region: Domain, ambient: Domain, taken: Iterable[Symbol]) -> Probability:
    """An integral that is known to converge almost everywhere. Its variables avoid the `taken` names."""
    parts = [Definition(weight, [S.One], region)]
    found = integrals(parts, ambient)
    # Conditions can then only say where a formula holds.
    settled = found.conditions is S.true or not can_fail(found.conditions, ambient)
    value = found.values[0] if found.values is not None and settled else plain_integrals(parts)[0]
    return Probability(with_unused_variables(value, {symbol.name for symbol in taken}), found.steps)


def with_unused_variables(expr: Expr, taken: set[str]) -> Expr:
    """The expression with new names for those variables of integration whose names are taken."""
    used = taken | {symbol.name for symbol in expr.atoms(sympy.Symbol)}

    def renamed(part: sympy.Integral | sympy.Sum) -> Expr:
        for variable in (v for v in part.variables if v.name in taken):
            letters = "jlm" if variable.is_integer else "uvwz"
            names = (letter + (str(k) if k else "") for k in count() for letter in letters)
            name = next(name for name in names if name not in used)
            used.add(name)
            part = part.xreplace({variable: sympy.Symbol(name, **variable.assumptions0)})
        return part

    return S(expr.replace(lambda e: isinstance(e, sympy.Integral | sympy.Sum), renamed))
