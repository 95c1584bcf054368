"""A law's density as a formula in its parameters."""

from __future__ import annotations

from dataclasses import replace

import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.arrays.time_series import SeriesSum
from jeffreys_sym.domains import Domain, log_of, simplified
from jeffreys_sym.errors import UnsupportedError
from jeffreys_sym.information.observations import observations_of
from jeffreys_sym.laws.chaining import Chain
from jeffreys_sym.laws.law import Law, Repeats
from jeffreys_sym.numerics.spec import Observations
from jeffreys_sym.results.formula_data import FormulaData
from jeffreys_sym.results.over_observations import count_of, row_product
from jeffreys_sym.steps import Step, Steps


def likelihood(law: Law) -> FormulaData:
    """The observed variables join the known constants. In a repeated law each observation has its own."""
    if isinstance(law, Chain):
        return _of_chain(law)
    value, support = law.density_with_atoms()
    if law.repeats is None:
        return _formula(law, value, support, None)
    if law.repeats.copies != 1 or not (law.repeats.count.is_Symbol or law.repeats.count.is_Integer):
        raise UnsupportedError("A likelihood has one row for each observation.", "Call repeated() only once.")
    rows = _rows(law, law.repeats.count, support.symbols + law.repeats.varying)
    if law.is_jointly_normal:
        return _formula(law, sympy.exp(value.logarithm()), support, rows)
    power, exponential = row_product(rows, value, law.ambient + support)
    return _formula(law, simplified(power, law.ambient) * exponential, support, rows)


def _of_chain(chain: Chain) -> FormulaData:
    """The whole series is one column, which has the name of the step's variable."""
    state, now = chain.support.symbols
    rows, states = _rows(chain, chain.length, (now,)), chain.one_state.support
    y, i = sympy.IndexedBase(now), rows.index
    support = states.xreplace({state: now})
    domain = chain.ambient + states + support
    first = log_of(chain.start, domain).xreplace({state: y[1]})
    step = log_of(chain.step_on_all_states, domain).xreplace({state: y[i - 1], now: y[i]})
    return _formula(chain, sympy.exp(SeriesSum(first, step, y[i], chain.length)), support, rows)


def _rows(law: Law, count: Expr, columns: tuple[Symbol, ...]) -> Observations:
    rows = observations_of(replace(law, repeats=Repeats(count, columns)))
    assert rows is not None
    return rows


def _formula(law: Law, value: Expr, support: Domain, rows: Observations | None) -> FormulaData:
    known = (support + law.known).parted(count_of(rows).symbols)[1]
    name = sympy.Function("L")(*law.params.symbols) if law.params.ranges else Symbol("L")
    steps = Steps(law.statement(), Step("The likelihood", "", ((name, value),)))
    content = FormulaData(value, law.params, known, law.scope, name, steps=steps, observations=rows)
    return replace(content, outside=S.Zero, with_atoms=support.symbols if law.atoms else ())
