"""Applying a rule afresh in new parameters, and comparing the result with the old prior carried over."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

import sympy
from flint import arb
from sympy import S, Symbol

from jeffreys_sym.calculus.sampling import concretely, sample
from jeffreys_sym.errors import InputError
from jeffreys_sym.information.quantities import fisher
from jeffreys_sym.laws.changes import ParameterChange, substituted
from jeffreys_sym.laws.law import Law
from jeffreys_sym.laws.regions import gaps_of
from jeffreys_sym.laws.reparametrising import change_for, changed
from jeffreys_sym.priors.carrying import carried, in_old_parameters, plain_conditions
from jeffreys_sym.priors.forms import tidied_density
from jeffreys_sym.priors.identity import congruent, proportional, same_integrands
from jeffreys_sym.priors.masks import open_parts
from jeffreys_sym.priors.rules import Rule, applied, concluded, rule_name
from jeffreys_sym.priors.rules.request import Request
from jeffreys_sym.priors.trials import Trials
from jeffreys_sym.results.formula import Formula, FormulaData
from jeffreys_sym.results.verdict import Counterexample, Verdict
from jeffreys_sym.steps import Step, Steps

POINTS = 8
SURE_BITS = 20
# How far two ratios must differ beyond their errors, so that their floats show it.
APART = 1e-12
PROVED = "The ratio of the two is proved to be free of the parameters."
BY_INTEGRANDS = (
    "Each metric is the mean of the products of its own scores. The new density and scores are proved equal "
    "to the old ones carried over, so the ratio of the two priors is free of the parameters."
)


def check_invariance(
    law: Law,
    source: Any,
    params: Any,
    rule: Rule,
    options: Mapping[str, Any],
    new_options: Mapping[str, Any] | None,
    metric: Callable[[], FormulaData],
) -> Verdict:
    name = "" if callable(rule) else rule_name(rule)
    change = change_for(law, source, params)
    new_law = changed(law, change)
    new_metric = cache(partial(fisher, new_law, quick=True))
    old = applied(rule, Request(law, metric), options)
    request = Request(new_law, new_metric)
    fresh = applied(rule, request, _options_after(name, options, new_options, request, law, change))
    moved = carried(old, change)
    both = replace(fresh, value=fresh.value / moved.value, conditions=fresh.conditions & moved.conditions)

    proved, text = proportional(fresh.value, moved.value, change.new.symbols, both.valid), PROVED
    if not proved and name == "jeffreys" and any(open_parts(both.value)):
        # Determinants that hold open integrals or sums are compared through their entries.
        before = metric().value.applyfunc(lambda entry: substituted(entry, change.backward))
        proved = congruent(new_metric().value, before, change.slopes, change.new.symbols, both.valid)
        if not proved and same_integrands(law, new_law, change, both.valid):
            # This proof does not see what was closed, so the two results must agree in numbers too.
            balls = [ball for _, _, ball in _enclosed(both, 2, 0, 1.0)]
            proved, text = not any(_apart(balls[0], ball) for ball in balls[1:]), BY_INTEGRANDS
    one = replace(old, value=S.One, name=Symbol("ratio"), steps=Steps())
    ratio = one if proved else _ratio_in_old(one, both, change)
    example: Counterexample | None = None
    holds: bool | None
    if proved or (ratio.value.free_symbols <= {*law.known.symbols} and ratio.value.is_positive):
        ratio, holds = one, True
        if fresh.conditions != moved.conditions and _exist_apart(fresh, moved):
            holds, text = None, f"{text} But they do not exist on the same ranges."
    else:
        example, text = _evidence(ratio if change.new_in_old or not change.unsolved else both, ratio, change)
        holds = False if example else None
    told = partial(_told, old, fresh, moved, change, ratio, text)
    aside = (
        partial(_location_scale_aside, law, new_law, change)
        if name == "location-scale" and not holds
        else list
    )
    steps = Steps(told, aside)
    return Verdict(holds, Formula(replace(ratio, steps=steps)), example, steps)


def _options_after(
    name: str,
    options: Mapping[str, Any],
    new_options: Mapping[str, Any] | None,
    request: Request,
    law: Law,
    change: ParameterChange,
) -> dict[str, Any]:
    if new_options is not None and not isinstance(new_options, Mapping):
        raise InputError("new_options must be a dict, such as {'order': [['m'], ['k']]}.")
    found = {**options, **(new_options or {})}
    for option in set(options) - set(new_options or {}):
        if option == "base" and name == "pc":
            from jeffreys_sym.priors.rules.pc import base_after

            found[option] = base_after(law, options[option], change)
        elif option in ("groups", "order") and options[option] is not None:
            groups = Request(law, request.find_metric).groups(options[option], option)
            found[option] = [[symbol.name for symbol in group] for group in groups]
            if lost := [s.name for s in law.params.symbols if s.name not in change.scope.symbols]:
                raise InputError(
                    f"{option} names {lost[0]}, which the change replaces. Give "
                    f"new_options={{'{option}': ...}} "
                    f"in the new parameters, {', '.join(map(str, change.new.symbols))}."
                )
    return found


def _exist_apart(fresh: FormulaData, moved: FormulaData) -> bool:
    domain, a, b = fresh.known + fresh.params, fresh.conditions, moved.conditions
    return any(sample(domain, 1, where, spread=2.0) is not None for where in (a & ~b, b & ~a))


def _ratio_in_old(one: FormulaData, both: FormulaData, change: ParameterChange) -> FormulaData:
    """It holds where both priors exist, and inside the new ranges if the user narrowed them."""
    narrowed = () if change.onto or change.unsolved else gaps_of(change.new)
    gaps = [in_old_parameters(gap, change) for gap in (*narrowed, *change.new.constraints)]
    conditions = sympy.And(one.conditions, *(gap > 0 for gap in gaps))
    if both.conditions is not S.true:
        conditions &= in_old_parameters(both.conditions, change)
    ratio = replace(one, conditions=plain_conditions(conditions, one.known + one.params))
    value = both.value
    if change.unsolved and not change.new_in_old:
        # What cancels must do so before an unknown inverse hides it.
        value = tidied_density(value, both.params, both.valid, keep_constant=True)
        return replace(ratio, value=in_old_parameters(value, change))
    value = in_old_parameters(value, change)
    return replace(ratio, value=tidied_density(value, ratio.params, ratio.valid, keep_constant=True))


def _enclosed(
    content: FormulaData, count: int, seed: int, spread: float
) -> Iterator[tuple[Trials, int, arb]]:
    """The value at each seeded point where it is known to several digits."""
    if trials := Trials.of(content, count, seed, spread, by_branch=spread > 1):
        for row in range(len(trials)):
            if (ball := trials.enclosure(content.value, row)) > 0 and ball.rel_accuracy_bits() >= SURE_BITS:
                yield trials, row, ball


def _apart(first: arb, second: arb) -> bool:
    return bool(abs(first - second) > APART * first)


def _evidence(
    content: FormulaData, ratio: FormulaData, change: ParameterChange
) -> tuple[Counterexample | None, str]:
    """`content` is the ratio in whichever parameters it can be evaluated."""
    deviations = []
    for seed, spread in enumerate((1.0, 3.0, 8.0)):
        seen: dict[int, arb] = {}
        for trials, row, ball in _enclosed(content, POINTS, seed, spread):
            for other, before in seen.items():
                if _apart(before, ball):
                    points = _point(trials, other, ratio, change), _point(trials, row, ratio, change)
                    functions = {call: concretely(call) for call in change.functions}
                    example = Counterexample(points, (float(before), float(ball)), functions)
                    return example, f"The rule is not invariant: {example}."
            seen[row] = ball
        if len(seen) > 1:
            deviations += [float(abs(ball / seen[min(seen)] - 1).upper()) for ball in seen.values()]
    if not deviations:
        return None, "We found no proof that the ratio is constant, and could not evaluate it."
    return None, (
        f"We found no proof that the ratio is constant. At {len(deviations)} seeded points it is, to within "
        f"{max(*deviations, APART):.0e} of its size."
    )


def _point(trials: Trials, row: int, ratio: FormulaData, change: ParameterChange) -> dict[Symbol, Any]:
    symbols = ratio.domain.symbols
    in_new = trials.content is not ratio
    values = [float(trials.enclosure(change.backward.get(s, s) if in_new else s, row)) for s in symbols]
    point = dict(zip(symbols, values, strict=True)) | {s: tuple(v.tolist()) for s, v in trials.design.items()}
    return {ratio.scope.outer.get(symbol, symbol): value for symbol, value in point.items()}


def _told(
    old: FormulaData,
    fresh: FormulaData,
    moved: FormulaData,
    change: ParameterChange,
    ratio: FormulaData,
    text: str,
) -> Iterator[Step]:
    for step in concluded(old).steps:
        yield replace(step, title=f"Before: {step.title[0].lower()}{step.title[1:]}")
    own = change.step()
    yield own
    steps = list(concluded(fresh).steps)
    for step in steps[steps.index(own) + 1 :] if own in steps else steps:
        yield replace(step, title=f"Afresh: {step.title[0].lower()}{step.title[1:]}")
    density = tidied_density(moved.value, moved.params, moved.valid)
    equations = ((Symbol("J"), change.jacobian), (sympy.Function("pi")(*moved.params.symbols), density))
    yield Step("The old prior, carried over", "It is multiplied by the size of the Jacobian.", equations)
    yield Step("Comparison", text.replace("{", "(").replace("}", ")"), ((Symbol("ratio"), ratio.value),))


def _location_scale_aside(law: Law, new_law: Law, change: ParameterChange) -> list[Step]:
    from jeffreys_sym.priors.rules.location_scale import what_survives

    return what_survives(law, new_law, change)
