"""A prior that the user writes down."""

from __future__ import annotations

from typing import Any

import sympy
from sympy.logic.boolalg import Boolean

from jeffreys_sym.domains import Domain, assuming, positivity, sign
from jeffreys_sym.domains.products import constant_and_rest
from jeffreys_sym.domains.proving import write_point
from jeffreys_sym.errors import InputError
from jeffreys_sym.laws.settled_cases import without_settled_cases
from jeffreys_sym.parsing import Scope, read_expression, write_text
from jeffreys_sym.results.combining import new_ranges, require_points, undeclared
from jeffreys_sym.results.formula_data import FormulaData
from jeffreys_sym.steps import Step, Steps


def declared_prior(source: Any, params: Any, known: Any) -> FormulaData:
    """The arguments are those of `Prior`."""
    constants, scope = new_ranges(known, Scope())
    domain, scope = new_ranges(params, scope)
    if not domain.ranges:
        raise InputError("A prior needs at least one parameter.", "Give its range, such as 'sigma > 0'.")
    density, scope = read_expression(
        source, scope, new_names=not isinstance(source, str), up_to_constant=True
    )
    constants += undeclared(scope, domain + constants)
    density = as_density(density, domain, constants)
    step = Step("The prior", "It is given.", ((sympy.Function("pi")(*domain.symbols), density),))
    return FormulaData(density, domain, constants, scope, steps=Steps(step))


def as_density(
    expr: sympy.Expr, params: Domain, known: Domain, conditions: Boolean = sympy.true
) -> sympy.Expr:
    """Without the factors that are free of the parameters. Raises `InputError` unless it is a density."""
    params, known = assuming(known + params, conditions).parted(params.symbols)
    require_points(known + params)
    if expr.is_infinite or sign(expr, known + params) == 0:
        raise InputError(
            f"The prior is {write_text(expr)} on all of its ranges.", "Give a positive, finite one."
        )
    if not expr.has(sympy.Indexed):
        point = positivity(expr, known + params, params.symbols).counterexample
        if point is not None:
            place = f" at {write_point(point)}" if point else ""
            raise InputError(
                f"The prior is negative or not real{place}.", "Correct it, or narrow the ranges."
            )
    expr = without_settled_cases(expr, known + params)
    constant, moving = constant_and_rest(expr, params.symbols)
    side = sign(constant, known)
    return moving * side if side else expr
