"""A sum along a time series, in which each term also uses the observation before its own."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import sympy
from sympy import Basic, Expr, IndexedBase, S, Symbol

from jeffreys_sym.arrays.covariances import MatrixScalar
from jeffreys_sym.arrays.rows import symbols_in
from jeffreys_sym.functions.derivatives import derivative


class SeriesSum(MatrixScalar):
    """f(y[1]) + Σ g(y[i − 1], y[i]) for i from 2 to n, as `SeriesSum(f, g, y[i], n)`.

    It is no `RowSum`, since whatever reads one of those takes its rows to be independent and in no order.
    """

    @property
    def first(self) -> Expr:
        return self.args[0]

    @property
    def step(self) -> Expr:
        return self.args[1]

    @property
    def column(self) -> Symbol:
        return self.args[2].base.label

    @property
    def index(self) -> Symbol:
        return self.args[2].indices[0]

    @property
    def free_symbols(self) -> set[Basic]:
        return set(symbols_in(sympy.Tuple(*self.args)) - {self.index})

    def terms(self, previous: Expr, current: Expr) -> tuple[Expr, Expr]:
        """f(current) and g(previous, current)."""
        y, i = IndexedBase(self.column), self.index
        return S(self.first.xreplace({y[1]: current})), S(
            self.step.xreplace({y[i - 1]: previous, y[i]: current})
        )

    def of_numbers(self, series: Sequence[Expr]) -> Expr:
        """The value for a given series."""
        steps = (count * self.terms(*pair)[1] for pair, count in Counter(pairwise(series)).items())
        return sympy.Add(self.terms(series[0], series[0])[0], *steps)

    def written_out(self) -> Expr:
        """In plain SymPy."""
        return self.first + sympy.Sum(self.step, (self.index, 2, self.args[3]))

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        slopes = derivative(self.first, symbol), derivative(self.step, symbol)
        return S.Zero if slopes == (0, 0) else SeriesSum(*slopes, *self.args[2:])

    def _sympystr(self, printer: Any) -> str:
        return f"({printer.doprint(self.written_out())})"
