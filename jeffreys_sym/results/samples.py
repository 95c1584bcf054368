"""A formula in n observations, written out for a given sample."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import sympy
from sympy import Basic, Expr, S, Symbol
from sympy.logic.boolalg import Boolean

from jeffreys_sym.domains import Domain
from jeffreys_sym.results.formula_data import FormulaData
from jeffreys_sym.results.rows import count_of, row_sums, term_of, unindexed

Row = Mapping[Symbol, Expr]
"""One observation's value of each constant that varies."""


class Sample:
    """Observations with given values, which may be numbers or symbols."""

    def __init__(self, content: FormulaData, rows: Sequence[Row]) -> None:
        self.rows, self._design = rows, content.observations
        self._count = dict.fromkeys(count_of(self._design).symbols, S(len(rows)))

    @staticmethod
    def symbolic(content: FormulaData, size: int) -> Sample:
        """With symbols x_1, x_2 and so on. A formula that has no observations gets none."""
        varying = content.observations.varying if content.observations else ()
        taken = content.scope.symbols

        def copy(symbol: Symbol, row: int) -> Symbol:
            name = f"{symbol.name}_{row}"
            return (sympy.Dummy if name in taken else Symbol)(name, **symbol.assumptions0)

        rows = [{symbol: copy(symbol, row + 1) for symbol in varying} for row in range(size)]
        return Sample(content, rows if varying else [])

    def value(self, expr: Basic) -> Basic:
        """With each sum over the observations written out."""
        terms = {total: term_of(total) for total in row_sums(expr, self._design)}
        sums = {total: sympy.Add(*(term.xreplace(row) for row in self.rows)) for total, term in terms.items()}
        return S(S(expr.xreplace(sums)).xreplace(self._count))

    def conditions(self, conditions: Boolean) -> Boolean:
        """A condition on one observation must hold for each."""
        each = unindexed(self.value(conditions))
        return sympy.And(*(each.xreplace(row) for row in self.rows or [{}]))

    def domain(self, domain: Domain) -> Domain:
        """The ranges of the shared symbols, and those of each observation's symbols."""
        own, shared = domain.xreplace(self._count).parted(self._design.varying if self._design else ())
        return sum((own.xreplace(row) for row in self.rows), shared)
