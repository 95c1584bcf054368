"""The rules by name."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

import sympy

from jeffreys_sym.arrays.rows import with_row_sums
from jeffreys_sym.errors import InputError
from jeffreys_sym.laws.law import Law
from jeffreys_sym.parsing import read_expression
from jeffreys_sym.parsing.names import suggestion
from jeffreys_sym.priors.declaring import as_density
from jeffreys_sym.priors.forms import constant_and_rest
from jeffreys_sym.priors.masks import open_parts
from jeffreys_sym.priors.prior import Prior
from jeffreys_sym.priors.rules.request import Request
from jeffreys_sym.results.formula import Formula, FormulaData
from jeffreys_sym.steps import Step, Steps

Rule = str | Callable[[Law], Any]
NAMES = ("jeffreys", "location-scale", "independence", "reference", "mdi", "pc", "uniform")


def prior_by_rule(
    law: Law, rule: Rule, options: Mapping[str, Any], metric: Callable[[], FormulaData]
) -> Prior:
    prior = Prior.of(concluded(applied(rule, Request(law, metric), options)))
    if not callable(rule) and rule_name(rule) == "pc":
        from jeffreys_sym.priors.rules.pc import normalised_pc

        prior._by_construction = partial(normalised_pc, law, **options)
    if not callable(rule) and rule_name(rule) == "jeffreys":
        prior._jeffreys_of = law
    return prior


def concluded(content: FormulaData) -> FormulaData:
    """Without a constant, and with the last step of the derivation."""
    constant, rest = constant_and_rest(content.value, content.params.symbols)
    value = rest if constant.is_positive or constant.is_Pow else content.value
    step = Step("The prior", "", ((sympy.Function("pi")(*content.params.symbols), value),))
    return replace(content, value=value, steps=Steps(content.steps, step))


def rule_name(rule: Any) -> str:
    name = rule.strip().lower().replace("_", "-").replace(" ", "-") if isinstance(rule, str) else ""
    if name not in NAMES:
        raise InputError(
            f"There is no rule {rule!r}.{suggestion(name, NAMES)} The rules are {', '.join(NAMES)}, "
            "or a function from a Model to an expression."
        )
    return name


def applied(rule: Rule, request: Request, options: Mapping[str, Any]) -> FormulaData:
    if not request.law.params.ranges:
        raise InputError("The law has no parameters, so it has no prior. Declare some in params.")
    if callable(rule):
        _check_options("A function as a rule", options, [])
        return _by_function(rule, request)
    name = rule_name(rule)
    # Each rule is the function of its name in the file of its name.
    function = getattr(import_module(f"{__package__}.{name.replace('-', '_')}"), name.replace("-", "_"))
    _check_options(f"The rule '{name}'", options, list(inspect.signature(function).parameters)[1:])
    found: FormulaData = function(request, **options)
    return found


def _check_options(subject: str, options: Mapping[str, Any], allowed: list[str]) -> None:
    if unknown := [option for option in options if option not in allowed]:
        advice = f"It takes {' and '.join(allowed)}." if allowed else "It takes none."
        raise InputError(f"{subject} has no option '{unknown[0]}'. {advice}")


def _by_function(rule: Callable[[Law], Any], request: Request) -> FormulaData:
    law, result = request.law, rule(request.law)
    content = request.from_law(sympy.S.One, Step("The rule", "It is a function that you gave."))
    if isinstance(result, Formula):
        content = replace(content, conditions=result.content.conditions)
        result = result.content.value.xreplace(result.content.scope.outer)
    if isinstance(result, sympy.Expr) and any(open_parts(result)):
        # Our own integrals and sums come back as they went out.
        density = with_row_sums(result.xreplace({user: own for own, user in law.scope.outer.items()}))
    else:
        density, _ = read_expression(result, law.scope)
    if variables := [symbol for symbol in law.support.symbols if symbol in density.free_symbols]:
        raise InputError(
            f"The rule returned a formula in the variable {variables[0]}. A prior may not use it."
        )
    return replace(content, value=as_density(density, content.params, content.known, content.conditions))
