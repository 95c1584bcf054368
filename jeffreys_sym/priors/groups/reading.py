"""The arguments of `group_prior`, as expressions."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Protocol

import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.domains import Domain, Range, positive_if_real
from jeffreys_sym.errors import InputError
from jeffreys_sym.laws.law import Law
from jeffreys_sym.parsing import Scope, read_change, read_expression, write_text
from jeffreys_sym.results.declarations import new_ranges

# Size limits, past which closing the generators under brackets would stall.
MOST_TRANSFORMATIONS = 24
MOST_GROUP_PARAMETERS = 12


class HasLaw(Protocol):
    """A `Model`, which lies in a layer above this one."""

    @property
    def law(self) -> Law: ...


@dataclass(frozen=True)
class Transformation:
    """One group of maps, or one discrete map."""

    images: Mapping[Symbol, Expr]
    """What each symbol becomes. The others stay."""
    group: tuple[Symbol, ...]
    """The group's parameters. A discrete map has none."""
    on_data: bool

    def __str__(self) -> str:
        return '"' + ", ".join(f"{old}' = {write_text(new)}" for old, new in self.images.items()) + '"'


@dataclass(frozen=True)
class GroupProblem:
    """The parameters, what they describe, and the transformations."""

    params: Domain
    known: Domain
    scope: Scope
    data: Domain
    """A law's support, or a curve's coordinates."""
    law: Law | None
    curve: tuple[Expr, ...]
    """Expressions that vanish on the curve."""
    transformations: tuple[Transformation, ...] = ()


def read_problem(params: Any, transformations: Any, curve: Any, known: Any) -> GroupProblem:
    law = getattr(params, "law", None)
    if isinstance(law, Law):
        if curve is not None or known is not None:
            raise InputError("A Model has its own data and constants. Leave out curve= and known=.")
        scope, own, constants, data, equations = law.scope, law.params, law.known, law.support, list[Expr]()
    else:
        constants, scope = new_ranges(known, Scope())
        own, scope = new_ranges(params, scope)
        constants += Domain.assumed(_others(scope, own + constants))
        equations, scope = _read_curve(curve, scope)
        data = _coordinates(_others(scope, own + constants), equations)
        if equations and not data.ranges:
            raise InputError("The curve has no coordinates. Leave names such as x and y out of params.")
    if not own.ranges:
        raise InputError("There are no parameters to put a prior on. Declare them, as in 'mu real'.")
    if whole := [span.symbol for span in own.ranges if span.integer]:
        raise InputError(f"{whole[0]} is an integer, and a group moves only real parameters. Make it known.")
    sources = _listed(transformations)
    if not 0 < len(sources) <= MOST_TRANSFORMATIONS:
        raise InputError(f'Give from 1 to {MOST_TRANSFORMATIONS} transformations, such as "mu\' = mu + b".')
    problem = GroupProblem(own, constants, scope, data, law, tuple(equations))
    found = tuple(_read_transformation(source, problem) for source in sources)
    return replace(problem, transformations=found)


def _listed(source: Any) -> list[Any]:
    return list(source) if isinstance(source, list | tuple) else [source]


def _others(scope: Scope, declared: Domain) -> list[Symbol]:
    return [symbol for symbol in scope.symbols.values() if symbol not in declared.symbols]


def _coordinates(symbols: list[Symbol], equations: list[Expr]) -> Domain:
    """A coordinate is positive where the curve takes its log or a real power of it, and otherwise real."""
    positive = positive_if_real(sympy.Tuple(*equations))
    return Domain(tuple(Range(s, S.Zero) if s in positive else Range(s) for s in symbols))


def _read_curve(source: Any, scope: Scope) -> tuple[list[Expr], Scope]:
    equations = []
    for item in [] if source is None else _listed(source):
        sides = re.split("==?", item) if isinstance(item, str) else list(getattr(item, "args", ()))
        if len(sides) != 2 or not isinstance(item, str | sympy.Eq):
            raise InputError("A curve is one equation, such as 'y = alpha + beta*x', or a list of equations.")
        left, scope = read_expression(sides[0], scope, new_names=True)
        right, scope = read_expression(sides[1], scope, new_names=True)
        equations.append(left - right)
    return equations, scope


def _lacks_identity_with_e(pairs: list[tuple[Symbol, Expr]], problem: GroupProblem) -> bool:
    """In x' = a*x + c, y' = d*y + e, the e is the next letter. As Euler's number it would leave no identity."""
    declared = set(problem.scope.symbols.values())
    for _, image in pairs:
        shifts = [term for term in sympy.Add.make_args(image) if not term.free_symbols & declared]
        if S.Exp1 in shifts and not sympy.Add(*shifts).free_symbols and image.free_symbols - declared:
            return True
    return False


def _read_transformation(source: Any, problem: GroupProblem) -> Transformation:
    declared = problem.scope.symbols
    pairs, _ = read_change(source, problem.scope, functions=False)
    if isinstance(source, str) and "e" not in declared and _lacks_identity_with_e(pairs, problem):
        pairs, _ = read_change(source, problem.scope.extended([Symbol("e", real=True)]), functions=False)
    images: dict[Symbol, Expr] = {}
    for left, right in pairs:
        old = declared.get(left.name.removesuffix("'"))
        if old is None or old in images:
            raise InputError(
                f"The left side {left} is not a declared name with a prime, or it comes twice. The names "
                f"are: {', '.join(declared)}. To transform the data, pass a Model or curve=."
            )
        images[old] = right
    used = sorted({s for image in images.values() for s in image.free_symbols}, key=str)
    group = tuple(s for s in used if s not in declared.values())
    params = set(problem.params.symbols)
    found = Transformation(images, group, on_data=not params & images.keys())
    if primed := [s for s in group if s.name.removesuffix("'") in declared]:
        raise InputError(f"{found} has {primed[0]} on a right side. Write each new value in the old ones.")
    if len(group) > MOST_GROUP_PARAMETERS:
        raise InputError(f"{found} has more than {MOST_GROUP_PARAMETERS} undeclared names. Split it up.")
    if found.on_data and not problem.data.ranges:
        raise InputError(f"{found} moves only known constants. Transform the parameters.")
    foreign = params if found.on_data else set(problem.data.symbols)
    strays = [s for s in used if s in foreign] + [s for s in images if not found.on_data and s not in params]
    if strays:
        raise InputError(
            f"{found} mixes the data and the parameters, through {strays[0]}. Transform one or the other, "
            "and give the group's parameter a name that is not declared."
        )
    return found
