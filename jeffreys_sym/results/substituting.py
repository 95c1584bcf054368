"""Giving values to a formula's symbols, directly or as a limit."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.arrays.vectors import is_matrix, refuse_vectors
from jeffreys_sym.calculus.by_branch import by_branches
from jeffreys_sym.calculus.conditional_limits import Tendency
from jeffreys_sym.domains import Domain, assuming, without_implied
from jeffreys_sym.errors import DivergentError, InputError
from jeffreys_sym.parsing import read_expression, write_ranges, write_text
from jeffreys_sym.results.checking import checked_limit
from jeffreys_sym.results.combining import new_ranges, require_shared, undeclared
from jeffreys_sym.results.formula_data import FormulaData
from jeffreys_sym.results.moments import summarised
from jeffreys_sym.results.over_observations import count_of, in_scalars, row_sum, row_sums, term_of
from jeffreys_sym.results.restricting import restricted
from jeffreys_sym.steps import Step, Steps


def substituted(content: FormulaData, given: Mapping[Any, Any], params: Any, varying: Any) -> FormulaData:
    symbols = _keys(content, given)
    new, scope = new_ranges(params, content.scope)
    each, scope = new_ranges(varying, scope)
    values = {}
    for symbol, source in zip(symbols, given.values(), strict=True):
        values[symbol], scope = read_expression(source, scope, new_names=not isinstance(source, str))
        if values[symbol].is_infinite:
            raise InputError(f"{symbol} cannot be infinite. Use limit().")
    design, counts = content.observations, count_of(content.observations)
    refuse_vectors((s for s, value in values.items() if value != 0 or is_matrix(s)), "substitute for")
    if design and not values.keys().isdisjoint(design.varying):
        content = in_scalars(content, "change a column of")
    if each.ranges:
        if design is None:
            raise InputError("The formula has no observations. Declare the new names in params.")
        content = replace(content, observations=replace(design, varying=design.varying + each.symbols))
    for symbol, value in values.items():
        if design and symbol not in design.varying:
            require_shared(content, value)
    constants = undeclared(scope, content.domain + new + each + counts, sympy.Tuple(*values.values()))
    whole = restricted(content.domain + new + each + constants + counts, values, strict=True)
    whole = whole.parted(counts.symbols)[1]
    result = replace(content, params=content.params + new, scope=scope).within(whole)
    if design:
        result = replace(
            result,
            observations=replace(
                design, varying=tuple(s for s in (*design.varying, *each.symbols) if s in whole.symbols)
            ),
        )

    def put(expr: Any) -> Any:
        marks = {total: sympy.Dummy() for total in row_sums(expr, design)}
        expr = expr.xreplace(marks)
        expr = (
            expr.subs(values, simultaneous=True)
            if expr.has(sympy.Integral, sympy.Sum)
            else S(expr.xreplace(values))
        )
        rows = result.observations
        return expr.xreplace(
            {m: row_sum(rows, term_of(t).xreplace(values)) for t, m in marks.items() if rows}
        )

    try:
        value, conditions = (
            put(content.value),
            without_implied([put(content.conditions)], whole + counts),
        )
    except TypeError:  # SymPy refuses to compare what is not real.
        value, conditions = S.NaN, S.true
    if conditions is S.false:
        raise InputError(
            f"The formula holds only where {write_text(content.conditions)}. Choose values there."
        )
    if value.has(S.NaN, S.ComplexInfinity, S.ImaginaryUnit):
        raise InputError("The formula is undefined or not real at these values. At a pole, use limit().")
    if result.observations and not result.observations.varying:
        result = replace(result, known=result.known + counts, observations=None)
    result = replace(result, value=value, conditions=conditions, name=None, proportional=False).simplified()
    step = Step("Substitution", "", (*values.items(), (None, result.value)))
    return replace(result, steps=Steps(content.steps, step))


def _keys(content: FormulaData, given: Mapping[Any, Any]) -> tuple[Symbol, ...]:
    symbols = content.own(list(given))
    if len(symbols) != len(given):
        raise InputError("Give each name its own value.")
    return symbols


def limit(content: FormulaData, given: Mapping[Any, Any]) -> FormulaData:
    """One symbol after another, in the order given."""
    content = in_scalars(content, "take a limit of")
    for symbol, source in zip(_keys(content, given), given.values(), strict=True):
        if content.observations and symbol in content.observations.varying:
            raise InputError(f"{symbol} has a value for each observation. Use subs(), or moments() first.")
        target, _ = read_expression(source, content.scope)
        if target.has(symbol):
            raise InputError(f"{symbol} cannot tend to a value that uses {symbol}. Give a number, or oo.")
        require_shared(content, target)
        form, sides = summarised(content, [symbol]), _sides(content.domain, symbol, target)
        result = form.restored(_limit(form.content, symbol, target, sides), [symbol])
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


def _limit(content: FormulaData, symbol: Symbol, target: Expr, sides: list[int]) -> FormulaData:
    line, ambient = content.domain.parted([symbol])
    if len(sides) == 2:
        line, ambient = Domain(), restricted(content.domain, {symbol: target})
    conditions = sympy.And.make_args(content.conditions)
    others = [c for c in conditions if not c.has(symbol)]
    own = [c for c in conditions if c.has(symbol)] + [
        sympy.Gt(c, 0, evaluate=False) for c in line.constraints
    ]
    tendency, values, derived = Tendency(symbol, target, sides, own), [], []
    for entry in content.entries:
        found = by_branches(entry, [symbol], assuming(ambient, *others), tendency.limit)
        if found.values is None:
            raise DivergentError(
                f"The formula {found.obstacle} {tendency}.",
                "For an improper prior, take the limit of posterior(), which is the ratio, and not of its two parts.",
            )
        values.append(found.values[0])
        derived.append(found.conditions)
    return replace(
        content.within(ambient),
        value=content.shaped(values),
        conditions=without_implied([*others, *derived], ambient),
        unmet=content.unmet if sympy.And(*derived) is S.true else S.NaN,
    )
