"""A law's density as a formula in its parameters."""

from __future__ import annotations

from dataclasses import replace

import sympy
from sympy import S

from jeffreys_sym.domains import simplified
from jeffreys_sym.errors import UnsupportedError
from jeffreys_sym.information.observations import observations_of
from jeffreys_sym.laws.chaining import Chain
from jeffreys_sym.laws.law import Law
from jeffreys_sym.results.formula_data import FormulaData
from jeffreys_sym.results.rows import count_of, row_product
from jeffreys_sym.steps import Step, Steps


def likelihood(law: Law) -> FormulaData:
    """The observed variables join the known constants. In a repeated law each observation has its own."""
    if isinstance(law, Chain):
        raise UnsupportedError(
            "A chain has no likelihood formula of its own.",
            "Multiply the start's likelihood by that of step.repeated(varying=previous), with the lagged series.",
        )
    value, support = law.density, law.support
    if law.atoms:
        (span,) = support.ranges
        cases = [(atom.mass, sympy.Eq(span.symbol, atom.location, evaluate=False)) for atom in law.atoms]
        value, places = sympy.Piecewise(*cases, (value, True)), [atom.location for atom in law.atoms]
        closed = replace(span, low_closed=span.low in places, high_closed=span.high in places)
        support = replace(support, ranges=(closed,))
    known, design = support + law.known, None
    if law.repeats is not None:
        if law.repeats.copies != 1 or not (law.repeats.count.is_Symbol or law.repeats.count.is_Integer):
            raise UnsupportedError(
                "A likelihood has one row for each observation. Call repeated() only once."
            )
        varying = support.symbols + law.repeats.varying
        design = observations_of(replace(law, repeats=replace(law.repeats, varying=varying)))
        assert design is not None
        power, exponential = (
            (S.One, sympy.exp(value.logarithm()))
            if law.is_jointly_normal
            else row_product(design, value, law.ambient + support)
        )
        value, known = simplified(power, law.ambient) * exponential, known.parted(count_of(design).symbols)[1]
    name = sympy.Function("L")(*law.params.symbols) if law.params.ranges else sympy.Symbol("L")
    steps = Steps(law.statement(), Step("The likelihood", "", ((name, value),)))
    content = FormulaData(value, law.params, known, law.scope, name, steps=steps, observations=design)
    return replace(content, outside=S.Zero, with_atoms=support.symbols if law.atoms else ())
