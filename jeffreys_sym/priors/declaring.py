"""A prior that the user writes down."""

from __future__ import annotations

from typing import Any

import sympy

from jeffreys_sym.algebra.convert import Converter, field_over
from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.algebra.signs import DOUBTS
from jeffreys_sym.algebra.simplification import with_conditions
from jeffreys_sym.calculus.sampling import concretely, each_point, sample
from jeffreys_sym.errors import InputError
from jeffreys_sym.numerics.quadrature import negative_at
from jeffreys_sym.parsing import Scope, read_expression, write_text, write_values
from jeffreys_sym.priors.forms import constant_and_rest
from jeffreys_sym.priors.masks import open_parts
from jeffreys_sym.priors.trials import enclosure
from jeffreys_sym.results.combining import new_ranges, require_points, undeclared
from jeffreys_sym.results.formula import FormulaData
from jeffreys_sym.steps import Step, Steps


def declared_prior(source: Any, params: Any, known: Any) -> FormulaData:
    constants, scope = new_ranges(known, Scope())
    domain, scope = new_ranges(params, scope)
    if not domain.ranges:
        raise InputError("A prior needs at least one parameter. Give its range, such as 'sigma > 0'.")
    density, scope = read_expression(
        source, scope, new_names=not isinstance(source, str), up_to_constant=True
    )
    constants += undeclared(scope, domain + constants)
    density = as_density(density, domain, constants)
    step = Step("The prior", "It is given.", ((sympy.Function("pi")(*domain.symbols), density),))
    return FormulaData(density, domain, constants, scope, steps=Steps(step))


def as_density(expr: sympy.Expr, params: Domain, known: Domain, conditions: Any = sympy.true) -> sympy.Expr:
    """Without the factors that are free of the parameters. Raises `InputError` unless it is a density."""
    params, known = with_conditions(known + params, conditions).parted(params.symbols)
    require_points(known + params)
    constant, moving = constant_and_rest(expr, params.symbols)
    whole, proved = _sign(expr, known + params)
    if whole == 0 or expr.is_infinite:
        raise InputError(
            f"The prior is {write_text(expr)} on all of its ranges. Give a positive, finite one."
        )
    if not (proved and whole == 1) and not expr.has(sympy.Indexed):
        point = _negative_point(expr, params, known)
        if point is not None or whole == -1:
            place = write_values(point or {})
            raise InputError(
                f"The prior is negative or not real{place and ' at '}{place}. "
                "Correct it, or narrow the ranges."
            )
    sign = _sign(constant, known)[0]
    return moving * sign if sign else expr


def _negative_point(expr: sympy.Expr, params: Domain, known: Domain) -> dict[sympy.Symbol, float] | None:
    if not any(open_parts(expr)):
        point = negative_at(concretely(expr), params, sample(known, 24, spread=2.5) or {})
        return None if point is None or enclosure(expr, point) >= 0 else point
    # Each value costs a quadrature, so a few points stand in for the grid.
    batch = sample(known + params, 12, spread=2.5) or {}
    bases = [p.base for p in sympy.Mul.make_args(expr) if p.is_Pow and p.exp.is_integer is False]
    points = each_point(batch)
    return next((point for point in points if any(enclosure(e, point) < 0 for e in (expr, *bases))), None)


def _sign(expr: sympy.Expr, domain: Domain) -> tuple[int | None, bool]:
    """The sign, if it can be proved, and whether the expression is surely real."""
    try:
        convert = Converter(field_over(domain))
        return convert.field.sign(convert.split(expr)[1]), convert.all_real
    except DOUBTS:
        return None, False
