"""Giving values to a formula's symbols."""

from __future__ import annotations

from dataclasses import replace

import sympy
from sympy import S

from jeffreys_sym.arrays.vectors import is_matrix, refuse_vectors
from jeffreys_sym.domains import without_implied
from jeffreys_sym.errors import InputError
from jeffreys_sym.inputs import Ranges, Values
from jeffreys_sym.parsing import read_expression, write_text
from jeffreys_sym.results.combining import require_shared
from jeffreys_sym.results.declarations import new_ranges, undeclared
from jeffreys_sym.results.formula_data import FormulaData
from jeffreys_sym.results.over_observations import count_of, in_scalars, row_sum, row_sums, term_of
from jeffreys_sym.results.restricting import restricted
from jeffreys_sym.steps import Step, Steps


def substituted(
    content: FormulaData, given: Values, params: Ranges | None, varying: Ranges | None
) -> FormulaData:
    """The formula with symbols replaced all at once. The arguments are those of `Formula.subs`."""
    sources = content.named(given)
    new, scope = new_ranges(params, content.scope)
    each, scope = new_ranges(varying, scope)
    values = {}
    for symbol, source in sources.items():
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
    atoms = tuple(own for symbol in content.with_atoms if (own := values.get(symbol, symbol)).is_Symbol)
    result = replace(content, params=content.params + new, scope=scope, with_atoms=atoms).within(whole)
    if design:
        result = replace(
            result,
            observations=replace(
                design, varying=tuple(s for s in (*design.varying, *each.symbols) if s in whole.symbols)
            ),
        )

    def put(expr: sympy.Basic) -> sympy.Basic:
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
    keeps_parameters = not sympy.Tuple(*values, *values.values()).has(*content.params.symbols, *new.symbols)
    source = content.source.xreplace(values) if content.source and keeps_parameters else None
    return replace(result, steps=Steps(content.steps, step), source=source)
