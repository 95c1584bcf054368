"""A prior that the user writes down."""

from __future__ import annotations

from dataclasses import replace

import sympy
from sympy.logic.boolalg import Boolean

from jeffreys_sym.domains import Domain, assuming, positivity, sign
from jeffreys_sym.domains.products import constant_and_rest
from jeffreys_sym.domains.proving import write_point
from jeffreys_sym.domains.simplifying import without_settled_cases
from jeffreys_sym.errors import InputError
from jeffreys_sym.inputs import Expression, Ranges
from jeffreys_sym.parsing import write_text
from jeffreys_sym.results.declarations import declared, require_points
from jeffreys_sym.results.formula_data import FormulaData
from jeffreys_sym.steps import Step, Steps


def declared_prior(source: Expression, params: Ranges, known: Ranges | None) -> FormulaData:
    """The arguments are those of `Prior`."""
    if isinstance(source, sympy.MatrixBase):
        raise InputError("A prior has one value, and this is a matrix.", "Give one expression.")
    content = None if params is None else declared(source, params, known, up_to_constant=True)
    if content is None or not content.params.ranges:
        raise InputError("A prior needs at least one parameter.", "Give its range, such as 'sigma > 0'.")
    density = as_density(content.value, content.params, content.known)
    step = Step("The prior", "It is given.", ((sympy.Function("pi")(*content.params.symbols), density),))
    return replace(content, value=density, steps=Steps(step))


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
