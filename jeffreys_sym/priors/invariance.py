"""Applying a rule afresh in new parameters, and comparing the result with the old prior carried over."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial

import sympy
from flint import arb
from sympy import Expr, S, Symbol

from jeffreys_sym.calculus.check import Definition
from jeffreys_sym.calculus.scores import plain_score
from jeffreys_sym.domains import Domain, concretely, sample
from jeffreys_sym.domains.density_forms import tidied_density
from jeffreys_sym.domains.identity_proofs import all_equal, congruent, proportional
from jeffreys_sym.domains.masks import open_parts
from jeffreys_sym.errors import InputError
from jeffreys_sym.information.quantities import fisher
from jeffreys_sym.inputs import Change, Ranges
from jeffreys_sym.laws.changes import ParameterChange, substituted
from jeffreys_sym.laws.law import Law
from jeffreys_sym.laws.reparametrising import change_for, changed
from jeffreys_sym.priors.carrying import carried, in_old_parameters, plain_conditions
from jeffreys_sym.priors.rules.applying import RuleChoice, applied, concluded, rule_of
from jeffreys_sym.priors.rules.request import Request
from jeffreys_sym.priors.rules.rule import Rule
from jeffreys_sym.priors.trials import APART, SPREADS, Trials, are_apart, is_seen_to_vary, seeded_values
from jeffreys_sym.results.formula import Formula, FormulaData
from jeffreys_sym.results.verdict import Coordinate, Counterexample, Verdict
from jeffreys_sym.steps import CHECK, Step, Steps

# The seeded points in each search for a counterexample.
POINTS = 8
RESULTS = ("The law", "The metric", "Result", CHECK, "The determinant", "The determinants", "The prior")
PROVED = "The ratio of the two is proved to be free of the parameters."
BY_INTEGRANDS = (
    "Each metric is the mean of the products of its own scores. The new density and scores are proved equal "
    "to the old ones carried over, so the ratio of the two priors is free of the parameters."
)


def check_invariance(
    law: Law,
    source: Change,
    params: Ranges | None,
    choice: RuleChoice,
    options: Mapping[str, object],
    new_options: Mapping[str, object] | None,
    metric: Callable[[], FormulaData],
) -> Verdict:
    """The arguments are those of `Model.check_invariance`."""
    if not isinstance(new_options, Mapping | None):
        raise InputError("new_options must be a dict, such as {'order': [['m'], ['k']]}.")
    rule = rule_of(choice, {**options, **(new_options or {})})
    change = change_for(law, source, params)
    new_law = changed(law, change)
    new_metric = cache(partial(fisher, new_law, quick=True))
    old = applied(rule, Request(law, metric), options)
    fresh = applied(
        rule, Request(new_law, new_metric), _options_after(rule, options, new_options or {}, law, change)
    )
    moved = carried(old, change)
    both = replace(fresh, value=fresh.value / moved.value, conditions=fresh.conditions & moved.conditions)

    proved, text = proportional(fresh.value, moved.value, change.new.symbols, both.valid), PROVED
    if not proved and rule.is_volume_of_metric and any(open_parts(both.value)):
        # Determinants that hold open integrals or sums are compared through their entries.
        before = metric().value.applyfunc(lambda entry: substituted(entry, change.backward))
        proved = congruent(new_metric().value, before, change.slopes, change.new.symbols, both.valid)
        if not proved and all_equal(
            _integrands(law, new_law, change), change.new.symbols, both.valid + new_law.support
        ):
            # This proof does not see what was closed, so the two results must agree in numbers too.
            proved, text = not is_seen_to_vary(both, 2), BY_INTEGRANDS
    one = replace(old, value=S.One, name=Symbol("ratio"), steps=Steps())
    ratio = one if proved else _ratio_in_old(one, both, change)
    example: Counterexample | None = None
    holds: bool | None
    if proved or (ratio.value.free_symbols <= {*law.known.symbols} and ratio.value.is_positive):
        ratio, holds = one, True
        if fresh.conditions != moved.conditions and _exist_on_different_ranges(fresh, moved):
            holds, text = None, f"{text} But they do not exist on the same ranges."
    else:
        example, text = _evidence(ratio if change.new_in_old or not change.unsolved else both, ratio, change)
        holds = False if example else None
    steps = Steps(partial(_comparison, old, fresh, moved, change, ratio, text))
    if rule.why_not_invariant and not holds:
        steps = Steps(steps, partial(rule.why_not_invariant, law, new_law, change))
    return Verdict(holds, Formula(replace(ratio, steps=steps)), example, steps)


def _integrands(old: Law, new: Law, change: ParameterChange) -> Iterator[tuple[Expr, Expr]]:
    """The old law's density and scores carried over, each with the new law's own."""
    for was, now in zip(_parts(old), _parts(new), strict=True):
        scores = sympy.Matrix(
            [[substituted(plain_score(was, s), change.backward) for s in old.params.symbols]]
        )
        yield from zip(scores * change.slopes, (plain_score(now, s) for s in new.params.symbols), strict=True)
        yield substituted(was.weight, change.backward), now.weight


def _parts(law: Law) -> list[Definition]:
    """Jointly normal observations have no integrands. Their metric is made from the slopes of two formulas."""
    if not law.is_jointly_normal:
        return law.parts()
    return [Definition(sympy.exp(formula), [], Domain()) for formula in law.density.plain_formulas()]


def _options_after(
    rule: Rule,
    options: Mapping[str, object],
    new_options: Mapping[str, object],
    law: Law,
    change: ParameterChange,
) -> dict[str, object]:
    """The options for the new parameters: those given for them, and the others carried over."""
    found = {**options, **new_options}
    for name in options:
        if name not in new_options and (carry := rule.options[name].carried):
            found[name] = carry(options[name], law, change)
    return found


def _exist_on_different_ranges(fresh: FormulaData, moved: FormulaData) -> bool:
    domain, a, b = fresh.known + fresh.params, fresh.conditions, moved.conditions
    return any(sample(domain, 1, where, spread=2.0) is not None for where in (a & ~b, b & ~a))


def _ratio_in_old(one: FormulaData, both: FormulaData, change: ParameterChange) -> FormulaData:
    """It holds where both priors exist, and inside the new ranges if the user narrowed them."""
    narrowed = () if change.onto or change.unsolved else change.new.gaps()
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


def _evidence(
    content: FormulaData, ratio: FormulaData, change: ParameterChange
) -> tuple[Counterexample | None, str]:
    """`content` is the ratio in whichever parameters it can be evaluated."""
    deviations = []
    for seed in range(len(SPREADS)):
        seen: dict[int, arb] = {}
        for trials, row, ball in (own for own in seeded_values(content, POINTS, seed) if own[2] > 0):
            for other, before in seen.items():
                if are_apart(before, ball):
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


def _point(trials: Trials, row: int, ratio: FormulaData, change: ParameterChange) -> dict[Symbol, Coordinate]:
    symbols = ratio.domain.symbols
    in_new = trials.content is not ratio
    values = [float(trials.enclosure(change.backward.get(s, s) if in_new else s, row)) for s in symbols]
    point = dict(zip(symbols, values, strict=True)) | {s: tuple(v.tolist()) for s, v in trials.design.items()}
    return {ratio.scope.outer.get(symbol, symbol): value for symbol, value in point.items()}


def _comparison(
    old: FormulaData,
    fresh: FormulaData,
    moved: FormulaData,
    change: ParameterChange,
    ratio: FormulaData,
    text: str,
) -> Iterator[Step]:
    # The first derivation is that of the prior itself, and its own explain() gives it.
    for step in (step for step in concluded(old).steps if step.title in ("The law", "The prior")):
        yield replace(step, title=f"Before: {step.title[0].lower()}{step.title[1:]}")
    own = change.step()
    yield own
    steps = list(concluded(fresh).steps)
    # Likewise only the law and the results of the new derivation are shown.
    later = steps[steps.index(own) + 1 :] if own in steps else steps
    for step in (step for step in later if step.title in RESULTS):
        yield replace(step, title=f"Afresh: {step.title[0].lower()}{step.title[1:]}")
    density = tidied_density(moved.value, moved.params, moved.valid)
    equations = ((Symbol("J"), change.jacobian), (sympy.Function("pi")(*moved.params.symbols), density))
    yield Step("The old prior, carried over", "It is multiplied by the size of the Jacobian.", equations)
    yield Step("Comparison", text.replace("{", "(").replace("}", ")"), ((Symbol("ratio"), ratio.value),))
