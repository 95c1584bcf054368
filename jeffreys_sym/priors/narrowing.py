"""A prior on narrower ranges."""

from __future__ import annotations

from dataclasses import replace

from jeffreys_sym.domains import is_empty, narrowed, sample
from jeffreys_sym.errors import InputError
from jeffreys_sym.inputs import Ranges
from jeffreys_sym.parsing import read_ranges, write_ranges
from jeffreys_sym.priors.carrying import plain_conditions
from jeffreys_sym.results.formula import FormulaData
from jeffreys_sym.steps import Step, Steps, placeholders


def within(prior: FormulaData, ranges: Ranges) -> FormulaData:
    """The prior on the part of its ranges that lies inside these."""
    given, _ = read_ranges(ranges, prior.scope)
    own = {symbol.name: symbol for symbol in prior.params.symbols}
    same = {symbol: own[symbol.name] for symbol in given.symbols if symbol.name in own}
    gaps = [gap.xreplace(same) for gap in given.gaps()]
    strays = [s for s in given.symbols if s not in same]
    strays += sorted({s for gap in gaps for s in gap.free_symbols} - {*prior.domain.symbols}, key=str)
    if strays:
        raise InputError(
            f"{strays[0]} is not a parameter of the prior.", f"Its parameters are {', '.join(own)}."
        )
    params = narrowed(prior.params, gaps, prior.known)
    if is_empty(prior.known + params) or sample(prior.known + params, 1, prior.conditions) is None:
        raise InputError(
            f"The prior, on {write_ranges(prior.params)}, has no point with {write_ranges(given)}."
        )
    bounds = tuple(params.inequalities())
    step = Step("Narrower ranges", f"The ranges become {placeholders(bounds)}.", inline=bounds)
    conditions = plain_conditions(prior.conditions, prior.known + params)
    return replace(prior, params=params, conditions=conditions, steps=Steps(prior.steps, step))
