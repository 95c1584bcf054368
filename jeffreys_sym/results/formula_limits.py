"""The limit of a formula as some of its symbols tend to values."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import sympy
from sympy import Expr, S, Symbol
from sympy.logic.boolalg import Boolean

from jeffreys_sym.calculus.by_branch import by_branches
from jeffreys_sym.calculus.conditional_limits import Tendency
from jeffreys_sym.calculus.merging import Derived
from jeffreys_sym.domains import Domain, assuming, without_implied
from jeffreys_sym.errors import DivergentError, InputError
from jeffreys_sym.inputs import Values
from jeffreys_sym.parsing import read_expression, write_ranges, write_text
from jeffreys_sym.results.checking import checked_limit
from jeffreys_sym.results.combining import require_shared
from jeffreys_sym.results.edges import Edge, closed_ends, edge_cases, integer_zeros, with_cases
from jeffreys_sym.results.formula_data import FormulaData
from jeffreys_sym.results.moments import MomentForm, summarised
from jeffreys_sym.results.over_observations import in_scalars
from jeffreys_sym.results.restricting import restricted
from jeffreys_sym.steps import Step, Steps


def limit(content: FormulaData, given: Values) -> FormulaData:
    """One symbol after another, in the order given."""
    content = in_scalars(content, "take a limit of")
    for symbol, source in content.named(given).items():
        if symbol in content.varying:
            raise InputError(f"{symbol} has a value for each observation. Use subs(), or moments() first.")
        target, _ = read_expression(source, content.scope)
        if target.has(symbol):
            raise InputError(f"{symbol} cannot tend to a value that uses {symbol}. Give a number, or oo.")
        require_shared(content, target)
        form, sides = summarised(content, [symbol]), _sides(content.domain, symbol, target)
        result = _limit(form, symbol, target, sides)
        step = Step("Limit", "The limit as {0} tends to {1}.", ((None, result.value),), (symbol, target))
        result = replace(result, steps=Steps(result.steps, step), proportional=False)
        content = checked_limit(result, content, symbol, target, sides[0])
    return content


def _sides(domain: Domain, symbol: Symbol, target: Expr) -> list[int]:
    """The sides of the symbol on which the target can lie: 1 is above it, and −1 below."""
    span = domain[symbol]
    sides = [side for side, end in ((-1, span.low), (1, span.high)) if end == target]
    if not sides and (target.is_infinite or span.integer):
        raise InputError(
            f"{write_text(target)} is not an end of {write_ranges(domain.parted([symbol])[0])}.",
            "Choose one, or use subs().",
        )
    return sides or [-1, 1]


def _limit(form: MomentForm, symbol: Symbol, target: Expr, sides: list[int]) -> FormulaData:
    content = form.content
    line, ambient = content.domain.parted([symbol])
    if len(sides) == 2:
        line, ambient = Domain(), restricted(content.domain, {symbol: target})
    conditions = sympy.And.make_args(content.conditions)
    others = [c for c in conditions if not c.has(symbol)]
    own = [c for c in conditions if c.has(symbol)] + [
        sympy.Gt(c, 0, evaluate=False) for c in line.constraints
    ]
    tendency, valid = Tendency(symbol, target, sides, own), assuming(ambient, *others)

    def limit_of(entry: Expr, domain: Domain, required: Sequence[Boolean]) -> Derived:
        return by_branches(entry, [symbol], domain, replace(tendency, conditions=required).limit)

    values, derived, excluded = [], [], list[Edge]()
    for entry in content.entries:
        if (found := limit_of(entry, valid, own)).values is None:
            raise DivergentError(
                f"The formula {found.obstacle} {tendency}.",
                "For an improper prior, take the limit of posterior(), which is the ratio, and not of its two parts.",
            )
        edges = [*form.edges, *closed_ends(ambient), *integer_zeros(entry, ambient)]
        edges = [edge for edge in edges if not edge.gap.has(symbol)]
        cases = list(edge_cases(entry, found.values[0], edges, valid, limit_of, own))
        # A formula in the observations can have no cases in counts.
        if form.original.observations is not None:
            excluded, cases = excluded + [case.edges[0] for case in cases], []
        value, has_value = with_cases(found.values[0], found.conditions, cases)
        values.append(value)
        derived += [found.conditions, has_value]
    result = replace(
        content.within(ambient),
        value=content.shaped(values),
        conditions=without_implied([*others, *derived], ambient),
        unmet=content.unmet if sympy.And(*derived) is S.true and not excluded else S.NaN,
    )
    return form.restored(result, [symbol], excluded=excluded)
