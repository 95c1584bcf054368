"""The reference prior for a quantity of interest, written in the declared parameters.

The quantity replaces one declared parameter, and the others are the nuisance. The first choice is taken whose
result does not depend on the boxes. If there is none, the boxes are in the declared parameters.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial

import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.calculus.convergence import ImproperIntegral
from jeffreys_sym.domains import Domain, Range, is_continuous, limit, sign, simplified
from jeffreys_sym.domains.density_forms import tidied_density
from jeffreys_sym.domains.identity_proofs import proportional
from jeffreys_sym.errors import InputError, UnsupportedError
from jeffreys_sym.information.geometry import read_quantity
from jeffreys_sym.information.quantities import fisher
from jeffreys_sym.inputs import Expression
from jeffreys_sym.laws.changes import ParameterChange, substituted
from jeffreys_sym.laws.law import Law
from jeffreys_sym.laws.reparametrising import change_for, changed
from jeffreys_sym.laws.repeating import unused_name
from jeffreys_sym.parsing import write_text
from jeffreys_sym.priors.carrying import in_old_parameters, plain_conditions
from jeffreys_sym.priors.rules.growing_boxes import depends_on_boxes, divergent_ends, not_established
from jeffreys_sym.priors.rules.near_end import NearEnd
from jeffreys_sym.priors.rules.ordered_groups import FindEnds, ordered_group_prior
from jeffreys_sym.priors.rules.request import Request
from jeffreys_sym.priors.trials import is_seen_to_vary
from jeffreys_sym.results.formula import FormulaData
from jeffreys_sym.steps import Step, Steps


class _NeedsOtherBoxes(Exception):
    """This choice of the nuisance does not settle the prior by itself."""


def _no_boxes(total: ImproperIntegral) -> list[NearEnd]:
    raise _NeedsOtherBoxes


@dataclass(frozen=True)
class _Choice:
    """The law with the quantity of interest in the place of one declared parameter."""

    declared: Request
    replaced: Symbol
    change: ParameterChange
    request: Request

    @property
    def nuisance(self) -> list[Symbol]:
        return [symbol for symbol in self.change.new.symbols if symbol not in self.change.forward]

    def prior(self, find_ends: FindEnds, reason: str) -> FormulaData:
        """The reference prior in the new parameters, carried back to the declared ones."""
        change, (interest,) = self.change, self.change.forward
        groups = [(symbol,) for symbol in (interest, *self.nuisance)]
        found = ordered_group_prior(self.request, groups, find_ends)
        slope = sympy.Abs(change.forward[interest].diff(self.replaced), evaluate=False)
        metric = self.declared.find_metric()
        density = tidied_density(in_old_parameters(found.value, change) * slope, metric.params, metric.valid)
        nuisance = ", ".join(map(str, self.nuisance))
        text = (
            f"The quantity of interest replaces {self.replaced}, and the nuisance is {nuisance}. "
            f"{reason} The prior {{0}} is carried back to the declared parameters."
        )
        step = Step("The choice of the nuisance", text, inline=(found.value,))
        return replace(metric, value=density, steps=Steps(found.steps, step))


def prior_for_interest(request: Request, quantity: Expr) -> FormulaData:
    params, quantity = request.law.params.symbols, _innermost_form(quantity, request.law)
    used = [symbol for symbol in params if quantity.has(symbol)]
    if len(used) == 1:
        if quantity != used[0] and _change(request.law, quantity, used[0], needs_inverse=False) is None:
            raise InputError(
                f"{write_text(quantity)} is not a one-to-one function of {used[0]}.", "Narrow its range."
            )
        return ordered_group_prior(request, [(symbol,) for symbol in dict.fromkeys((*used, *params))])
    choices: list[_Choice] = []
    refusals = []
    for choice in _choices(request, quantity, used):
        passed_over = "".join(f"Replacing {other.replaced} did not settle it. " for other in choices)
        reason = (
            "Here the information separates or the conditional prior is proper, so the boxes do not matter."
        )
        try:
            return choice.prior(_no_boxes, passed_over + reason)
        except _NeedsOtherBoxes:
            choices.append(choice)
        except UnsupportedError as refusal:
            refusals.append(refusal)
    if refusals:
        raise refusals[0]
    if not choices:
        raise UnsupportedError(
            f"We found no parameter that {write_text(quantity)} can replace by a one-to-one change "
            "with a closed inverse.",
            "Narrow the ranges, or reparametrize so that it is a parameter.",
        )
    if not len(choices) == len(used) == 2:
        raise not_established("the information separates for no choice of the nuisance")
    return _on_declared_boxes(choices)


def _innermost_form(quantity: Expr, law: Law) -> Expr:
    """The quantity without any outer function that is monotonic. Such a function leaves the reference prior as it is."""
    moving = [arg for arg in quantity.args if arg.has(*law.params.symbols)]
    if len(moving) != 1 or not isinstance(inner := moving[0], Expr):
        return quantity
    is_positive = sign(inner, law.ambient) == 1
    value = Symbol("_inner", positive=True) if is_positive else Symbol("_inner", real=True)
    outer = quantity.func(*(value if arg == inner else arg for arg in quantity.args))
    domain = law.known + Domain((Range(value, S.Zero if is_positive else -S.Infinity),))
    is_monotonic = sign(outer.diff(value), domain) and is_continuous(outer, value, domain)
    return _innermost_form(inner, law) if is_monotonic else quantity


def _change(law: Law, quantity: Expr, replaced: Symbol, needs_inverse: bool = True) -> ParameterChange | None:
    """The change that puts the quantity in the place of a parameter, if it is one-to-one."""
    name = unused_name(law.scope, "theta")
    kept = {symbol: symbol for symbol in law.params.symbols if symbol != replaced and quantity.has(symbol)}
    try:
        change = change_for(law, {name: quantity} | kept, None)
    except (InputError, UnsupportedError):
        return None
    return None if change.unsolved and needs_inverse else change


def _choices(request: Request, quantity: Expr, used: list[Symbol]) -> Iterator[_Choice]:
    for symbol in used:
        if (change := _change(request.law, quantity, symbol)) is not None:
            law = changed(request.law, change)
            yield _Choice(
                request, symbol, change, Request(law, cache(partial(_metric_after, request, law, change)))
            )


def _metric_after(request: Request, law: Law, change: ParameterChange) -> FormulaData:
    """The metric in the new parameters. It is a tensor, so nothing is integrated again."""
    old = request.find_metric()
    if old.observations is not None:  # Sums over the rows keep their structure only if they are derived.
        return fisher(law)
    conditions = plain_conditions(substituted(old.conditions, change.backward), law.ambient)
    new = replace(old, params=change.new, scope=change.scope, conditions=conditions)
    entries = (
        change.slopes.T
        * old.value.applyfunc(lambda entry: substituted(entry, change.backward))
        * change.slopes
    )
    value = entries.applyfunc(lambda entry: simplified(entry, new.valid))
    return replace(new, steps=Steps(old.steps, lambda: [change.step()])).then(
        value, "The metric in the new parameters"
    )


def _on_declared_boxes(choices: list[_Choice]) -> FormulaData:
    """A curve on which the quantity is constant leaves the box where one declared parameter reaches a cut.

    That parameter is the nuisance which describes this end of the curve. All the ends must give one prior.
    """
    reason = "No choice separates the information, so the boxes are in the declared parameters."
    priors = []
    for choice in choices:
        try:
            priors.append(choice.prior(partial(_cut_ends, choice), reason))
        except _NeedsOtherBoxes:
            continue
    if not priors:
        raise not_established("the conditional prior diverges at no end of a declared range")
    first, last = priors[0], priors[-1]
    if not proportional(first.value, last.value, first.params.symbols, first.valid):
        ratio = replace(first, value=first.value / last.value)
        # With more parameters, a choice may have needed no box for its own nuisance, and so describe no end.
        if len(first.params.symbols) > 2 or not is_seen_to_vary(ratio):
            raise not_established("we could not prove that the ends of the boxes agree")
        raise depends_on_boxes(
            f"one end gives {write_text(first.value)}, and another {write_text(last.value)}"
        )
    return first


def _cut_ends(choice: _Choice, total: ImproperIntegral) -> list[NearEnd]:
    """The divergent ends at which the nuisance itself reaches a side of the box."""
    span = choice.declared.law.params[total.over.symbols[0]]
    ends = [near for near in divergent_ends(total) if near.end == (span.high if near.side > 0 else span.low)]
    if not (cut := [near for near in ends if not _is_regular_at(choice.declared, near)]):
        raise _NeedsOtherBoxes
    return cut


def _is_regular_at(request: Request, near: NearEnd) -> bool:
    """Whether the end is finite, and the metric is finite and not singular there. A box need not cut it off."""
    if near.end.is_infinite:
        return False
    metric, minors = request.find_metric(), request.minors
    values = [*metric.value.diagonal(), minors.written(minors.of(minors.params))]
    limits = [limit(value, near.symbol, near.end, near.side, metric.valid) for value in values]
    if None in limits:
        raise not_established(f"we found no limit of the metric at {near.symbol} = {write_text(near.end)}")
    return all(found is not None and not found.is_infinite and found != 0 for found in limits)


def interest_after(source: Expression | None, law: Law, change: ParameterChange) -> Expr | None:
    """The same quantity in the new parameters."""
    if source is None:
        return None
    return simplified(substituted(read_quantity(law, source), change.backward), change.known + change.new)
