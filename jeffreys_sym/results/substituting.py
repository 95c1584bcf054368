"""Giving values to a formula's symbols, directly or as a limit."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.algebra import asymptotics
from jeffreys_sym.algebra.convert import Converter
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.generators import FAILURES, Unknown
from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.algebra.rational import ZERO, Rat
from jeffreys_sym.algebra.signs import Undecided
from jeffreys_sym.algebra.simplification import with_conditions
from jeffreys_sym.calculus.cases import Derivation, Draft
from jeffreys_sym.calculus.engine import Outcome
from jeffreys_sym.calculus.terms import Value
from jeffreys_sym.errors import DivergentError, InputError, UnsupportedError
from jeffreys_sym.parsing import read_expression, write_ranges, write_text
from jeffreys_sym.results.combining import new_ranges, require_shared, undeclared
from jeffreys_sym.results.formula_data import FormulaData, unsettled
from jeffreys_sym.results.moments import summarised
from jeffreys_sym.results.restricting import restricted
from jeffreys_sym.results.rows import count_of, row_sum, row_sums, term_of
from jeffreys_sym.steps import Step, Steps

T = TypeVar("T")
# A limit need not pass through an integral, nor through a step.
_ROUGH = (sympy.Integral, sympy.Sum, sympy.floor, sympy.ceiling, sympy.frac, sympy.Mod)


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
            unsettled(sympy.And.make_args(put(content.conditions)), whole + counts),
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
    for symbol, source in zip(_keys(content, given), given.values(), strict=True):
        if content.observations and symbol in content.observations.varying:
            raise InputError(f"{symbol} has a value for each observation. Use subs(), or moments() first.")
        target, _ = read_expression(source, content.scope)
        if target.has(symbol):
            raise InputError(f"{symbol} cannot tend to a value that uses {symbol}. Give a number, or oo.")
        require_shared(content, target)
        summary = summarised(content, [symbol])
        content = summary.restored(_limit(summary.content, symbol, target), [symbol])
        text = "The limit as {0} tends to {1}."
        step = Step("Limit", text, ((None, content.value),), (symbol, target))
        content = replace(content, steps=Steps(content.steps, step), proportional=False)
    return content


def _limit(content: FormulaData, symbol: Symbol, target: Expr) -> FormulaData:
    span, where = content.domain[symbol], f"as {symbol} tends to {write_text(target)}"
    line, ambient = content.domain.parted([symbol])
    sides = [side for side, end in ((-1, span.low), (1, span.high)) if end == target]
    if not sides and (target.is_infinite or span.integer):
        raise InputError(
            f"{write_text(target)} is not an end of {write_ranges(line)}. Choose one, or use subs()."
        )
    if not sides:
        ambient, sides = restricted(content.domain, {symbol: target}), [-1, 1]
        line = Domain()
    conditions = sympy.And.make_args(content.conditions)
    held = [c for c in conditions if not c.has(symbol)]
    needs = [c for c in conditions if c.has(symbol)] + [
        sympy.Gt(c, 0, evaluate=False) for c in line.constraints
    ]
    entries = list(content.value) if content.value.is_Matrix else [content.value]

    def draft(field: Field) -> Draft:
        if any(part.has(symbol) for part in content.value.atoms(*_ROUGH)):
            raise Unknown
        found = [_one_sided(field, symbol, side, target, needs, entries) for side in sides]
        if isinstance(found[0], str) or isinstance(found[-1], str):
            return Draft(obstacle=next(own for own in found if isinstance(own, str)))
        if not all(field.is_zero(a - b) for a, b in zip(found[0], found[-1], strict=True)):
            return Draft(obstacle="has different limits from the two sides")
        return Draft([Outcome(Value.of(value)) for value in found[0]])

    def refuse() -> list[Expr]:
        raise UnsupportedError(
            f"We cannot find the limit {where}. Use to_mpmath() at values that approach it."
        )

    found = Derivation(with_conditions(ambient, sympy.And(*held)), draft, refuse, None, equalities=True).run()
    if found.values is None:
        raise DivergentError(
            f"The formula {found.obstacle} {where}. For an improper prior, take the limit of posterior(), "
            "which is the ratio, and not of its two parts."
        )
    value = (
        sympy.ImmutableMatrix(*content.value.shape, found.values)
        if content.value.is_Matrix
        else found.values[0]
    )
    unmet = content.unmet if found.conditions is S.true else S.NaN
    conditions = unsettled([*held, *sympy.And.make_args(found.conditions)], ambient)
    return replace(content.within(ambient), value=value, conditions=conditions, unmet=unmet)


def _one_sided(
    field: Field, symbol: Symbol, side: int, target: Expr, needs: list[Any], entries: list[Expr]
) -> list[Rat] | str:
    """The limits at a target that lies on `side` of the symbol, or else why there are none."""
    step = field.variable(ZERO)
    near = side / step if target.is_infinite else Converter(field)(target) - step * side
    var = max(step.gens)
    approach = asymptotics.Approach.to(field, var, -1, ZERO)

    def eventually(read: Callable[[Converter], T]) -> T:
        while True:
            try:
                return read(Converter(field, {symbol: near}, step.gens))
            except Undecided as doubt:
                if not field.uses(doubt.value) & step.gens:
                    raise
                field.signs.assume(doubt.value * approach.sign(doubt.value))

    if not eventually(lambda convert: all(map(convert.holds, needs))):
        return "does not hold"

    def of(log: Rat, factor: Rat) -> Rat | float:
        """The exponent and the factor apart, which is far quicker, unless one of them is infinite."""
        with suppress(Undecided, *FAILURES):
            exponent, size = (asymptotics.limit(field, part, var, -1, ZERO) for part in (log, factor))
            if isinstance(exponent, Rat) and isinstance(size, Rat):
                return field.exp(exponent) * size
        return approach.limit(field.exp(log) * factor)

    limits = [of(*parts) for parts in eventually(lambda convert: list(map(convert.split, entries)))]
    finite = [value for value in limits if isinstance(value, Rat)]
    return finite if len(finite) == len(limits) else "grows without bound"
