"""A formula in n observations, written out for a given sample."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np
import sympy
from sympy import Basic, Expr, S, Symbol
from sympy.logic.boolalg import Boolean

from jeffreys_sym.domains import Domain, narrowed, unproved
from jeffreys_sym.domains.branches import comparisons_in
from jeffreys_sym.results.formula_data import FormulaData
from jeffreys_sym.results.rows import count_of, in_scalars, row_sums, term_of, unindexed

Row = Mapping[Symbol, Expr]
"""One observation's value of each constant that varies."""
# A float that is this close to a fraction was hardly ever meant as anything else.
MOST_DENOMINATOR = 1_000
# Each distinct observation adds terms to a formula that the algebra must then read.
MOST_DISTINCT_ROWS = 2_000


def exactly(number: float) -> Expr:
    """The simple fraction that the float stands for, or else its shortest decimal."""
    if not math.isfinite(number):
        return S(number)
    simple = Fraction(number).limit_denominator(MOST_DENOMINATOR)
    return sympy.Rational(simple if float(simple) == number else repr(number))


class Sample:
    """Observations with given values, which may be numbers or symbols. Each may be repeated."""

    def __init__(
        self, content: FormulaData, rows: Sequence[Row], repeats: Sequence[Expr] | None = None
    ) -> None:
        self.rows, self._design = rows, content.observations
        self._repeats = repeats or [S.One] * len(rows)
        self._count = dict.fromkeys(count_of(self._design).symbols, sympy.Add(*self._repeats))

    @staticmethod
    def symbolic(content: FormulaData, size: int, repeats: Sequence[Expr] | None = None) -> Sample:
        """With symbols x_1, x_2 and so on. A formula that has no observations gets none."""
        varying = content.observations.varying if content.observations else ()
        taken = content.scope.symbols

        def copy(symbol: Symbol, row: int) -> Symbol:
            name = f"{symbol.name}_{row}"
            return (sympy.Dummy if name in taken else Symbol)(name, **symbol.assumptions0)

        rows = [{symbol: copy(symbol, row + 1) for symbol in varying} for row in range(size)]
        return Sample(content, rows if varying else [], repeats)

    @staticmethod
    def of_data(content: FormulaData) -> Sample | None:
        """The bound columns as exact numbers, with ties counted. `None` unless every column is bound."""
        design, bound = content.observations, content.bound
        if design is None or any(symbol not in bound or bound[symbol].ndim > 1 for symbol in design.varying):
            return None
        counts = Counter(
            zip(*np.broadcast_arrays(*(np.atleast_1d(bound[s]) for s in design.varying)), strict=True)
        )
        if len(counts) > MOST_DISTINCT_ROWS:
            return None
        # A datum that is the float of an atom or of an end, such as π, is that number.
        sides = (side for test in comparisons_in(content.value) for side in test.args)
        marks = {float(side): side for side in sides if side.is_number}
        rows = [
            {s: marks.get(x) or exactly(float(x)) for s, x in zip(design.varying, row, strict=True)}
            for row in counts
        ]
        return Sample(content, rows, list(map(S, counts.values())))

    def value(self, expr: Basic) -> Basic:
        """With each sum over the observations written out."""
        rows = list(zip(self._repeats, self.rows, strict=True))
        terms = {total: term_of(total) for total in row_sums(expr, self._design)}
        sums = {
            total: sympy.Add(
                *(k * part for k, row in rows for part in sympy.Add.make_args(term.xreplace(row)))
            )
            for total, term in terms.items()
        }
        return S(S(expr.xreplace(sums)).xreplace(self._count))

    def conditions(self, conditions: Boolean) -> Boolean:
        """A condition on one observation must hold for each."""
        each = unindexed(self.value(conditions))
        return sympy.And(*(each.xreplace(row) for row in self.rows or [{}]))

    def domain(self, domain: Domain) -> Domain:
        """The ranges of the shared symbols, and those of each observation. A number constrains its bounds."""
        own, shared = domain.xreplace(self._count).parted(self._design.varying if self._design else ())
        for row in self.rows:
            numbers, symbols = own.parted([s for s, value in row.items() if not value.is_Symbol])
            gaps = (S(gap.xreplace(row)) for gap in numbers.gaps())
            shared = (shared + symbols.xreplace(row)).where(gap for gap in gaps if gap.free_symbols)
        return shared

    def formula(self, content: FormulaData) -> FormulaData:
        """The formula for this sample, which has no sums over observations."""
        content = in_scalars(content, "write out")
        whole = self.domain(content.known + content.params)
        bare = replace(whole, constraints=())
        whole = narrowed(bare, unproved(whole.constraints, bare), Domain())
        value, conditions = self.value(content.value), self.conditions(content.conditions)
        return replace(content.within(whole), value=value, conditions=conditions, observations=None)
