"""Applying a rule, which is given by its name or as a function."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from importlib import import_module

import sympy

from jeffreys_sym.arrays.rows import with_row_sums
from jeffreys_sym.domains.masks import open_parts
from jeffreys_sym.domains.products import constant_and_rest
from jeffreys_sym.errors import Advice, InputError, NonRegularError
from jeffreys_sym.inputs import Expression
from jeffreys_sym.laws.law import Law
from jeffreys_sym.parsing import read_expression
from jeffreys_sym.parsing.names import suggestion
from jeffreys_sym.priors.declaring import as_density
from jeffreys_sym.priors.prior import Prior
from jeffreys_sym.priors.rules import RULES
from jeffreys_sym.priors.rules.moving_ends import has_moving_end
from jeffreys_sym.priors.rules.request import Request
from jeffreys_sym.priors.rules.rule import Rule
from jeffreys_sym.results.formula import Formula, FormulaData
from jeffreys_sym.steps import Step, Steps

RuleChoice = str | Callable[[Law], Expression]


def prior_by_rule(
    law: Law, choice: RuleChoice, options: Mapping[str, object], metric: Callable[[], FormulaData]
) -> Prior:
    """The prior of a law. `metric` derives the law's metric, or recalls it."""
    rule = rule_of(choice, options)
    try:
        prior = Prior._of(concluded(applied(rule, Request(law, metric), options)))
    except NonRegularError as error:
        if not has_moving_end(law):
            raise
        other = "reference" if len(law.params.ranges) == 1 else "location-scale"
        advice = (
            f"Try {how}, which needs none. {rest}"
            for how, rest in zip((f"prior('{other}')", f"--rule {other}"), error.advice, strict=True)
        )
        raise (error if choice == other else NonRegularError(error.cause, Advice(*advice))) from None
    if rule.normalise:
        prior._by_construction = partial(rule.normalise, law, **options)
    if rule.is_volume_of_metric:
        prior._jeffreys_of = law
    return prior


def concluded(content: FormulaData) -> FormulaData:
    """Without a constant, and with the last step of the derivation."""
    constant, rest = constant_and_rest(content.value, content.params.symbols)
    value = rest if constant.is_positive or constant.is_Pow else content.value
    step = Step("The prior", "", ((sympy.Function("pi")(*content.params.symbols), value),))
    return replace(content, value=value, steps=Steps(content.steps, step))


def rule_of(choice: RuleChoice, options: Iterable[str]) -> Rule:
    """The chosen rule. Raises `InputError` if there is none of that name, or it lacks one of the options."""
    if callable(choice):
        subject, rule = "A function as a rule", Rule(partial(_by_function, choice))
    else:
        name = choice.strip().lower().replace("_", "-").replace(" ", "-") if isinstance(choice, str) else ""
        if name not in RULES:
            names = f"The rules are {', '.join(RULES)}"
            raise InputError(
                f"There is no rule {choice!r}.{suggestion(name, RULES)}",
                Advice(f"{names}, or a function from a Model to an expression.", f"{names}."),
            )
        subject, rule = f"The rule '{name}'", import_module(f"{__package__}.{name.replace('-', '_')}").RULE
    if unknown := [option for option in options if option not in rule.options]:
        flags = [f"--{option}" for option in rule.options]
        advice = (f"It takes {' and '.join(names) or 'none'}." for names in (list(rule.options), flags))
        raise InputError(f"{subject} has no option '{unknown[0]}'.", Advice(*advice))
    return rule


def options_from_command(choice: str, texts: Mapping[str, str]) -> dict[str, object]:
    """The values of a rule's options, from their texts on the command line."""
    options = rule_of(choice, texts).options
    return {name: options[name].from_command(text) for name, text in texts.items()}


def applied(rule: Rule, request: Request, options: Mapping[str, object]) -> FormulaData:
    if not request.law.params.ranges:
        raise InputError("The law has no parameters, so it has no prior.", "Declare some in params.")
    return rule.derive(request, **options)


def _by_function(rule: Callable[[Law], Expression], request: Request) -> FormulaData:
    law, result = request.law, rule(request.law)
    content = request.from_law(sympy.S.One, Step("The rule", "It is a function that you gave."))
    if isinstance(result, Formula):
        content = replace(content, conditions=result.content.conditions)
        result = result.content.value.xreplace(result.content.scope.outer)
    if isinstance(result, sympy.Expr) and any(open_parts(result)):
        # Our own integrals and sums come back as they went out.
        density = with_row_sums(result.xreplace({user: own for own, user in law.scope.outer.items()}))
    else:
        density, _ = read_expression(result, law.scope, up_to_constant=True)
    if variables := [symbol for symbol in law.support.symbols if symbol in density.free_symbols]:
        raise InputError(
            f"The rule returned a formula in the variable {variables[0]}. A prior may not use it."
        )
    return replace(content, value=as_density(density, content.params, content.known, content.conditions))
