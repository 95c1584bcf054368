"""A formula in n observations, written out for a given sample."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np
import sympy
from sympy import Basic, Expr, S, Symbol
from sympy.logic.boolalg import Boolean

from jeffreys_sym.arrays.plain import written_out
from jeffreys_sym.arrays.rows import unindexed
from jeffreys_sym.arrays.vectors import Predictor, is_design, width_of
from jeffreys_sym.domains import Domain, narrowed, unproved
from jeffreys_sym.domains.branches import comparisons_in
from jeffreys_sym.domains.implications import INEQUALITY
from jeffreys_sym.numerics.rounded_ends import slack
from jeffreys_sym.results.formula_data import FormulaData
from jeffreys_sym.results.over_observations import count_of, row_sums, term_of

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
        self.rows, self._content, self._design = rows, content, content.observations
        self._repeats = repeats or [S.One] * len(rows)
        self._count = dict.fromkeys(count_of(self._design).symbols, self.size)
        self.entries: dict[Symbol, list[Symbol]] = {}
        """The entries of each vector whose design is given."""
        for product in content.value.atoms(Predictor) if rows else ():
            if isinstance(first := rows[0].get(design := unindexed(product.design)), sympy.Tuple):
                names = (f"{product.vector.name}[{k}]" for k in range(len(first)))
                self.entries[product.vector] = [Symbol(name, real=True) for name in names]
                self._count[width_of(design)] = S(len(first))

    @staticmethod
    def symbolic(content: FormulaData, size: int, repeats: Sequence[Expr] | None = None) -> Sample:
        """With symbols x_1, x_2 and so on. A formula that has no observations gets none."""
        varying = content.varying
        taken = content.scope.symbols

        def copy(symbol: Symbol, row: int) -> Symbol:
            name = f"{symbol.name}_{row}"
            return (sympy.Dummy if name in taken else Symbol)(name, **symbol.assumptions0)

        rows = [{symbol: copy(symbol, row + 1) for symbol in varying} for row in range(size)]
        return Sample(content, rows if varying else [], repeats)

    @staticmethod
    def of_data(content: FormulaData) -> Sample | None:
        """The bound columns as exact numbers, with ties counted. `None` unless every column is bound.

        The row of a design is a tuple, and each vector that it multiplies is written in its entries.
        """
        design, bound = content.observations, content.bound
        if design is None or not all(
            s in bound and bound[s].ndim <= 1 + is_design(s) for s in design.varying
        ):
            return None
        size = max(len(np.atleast_1d(bound[symbol])) for symbol in design.varying) if design.varying else 0
        columns = [
            map(tuple, bound[s]) if is_design(s) else np.broadcast_to(bound[s], size) for s in design.varying
        ]
        counts = Counter(zip(*columns, strict=True))
        if len(counts) > MOST_DISTINCT_ROWS:
            return None

        def exact(value: float | tuple[float, ...]) -> Expr:
            return sympy.Tuple(*map(exact, value)) if isinstance(value, tuple) else exactly(float(value))

        rows = [dict(zip(design.varying, map(exact, row), strict=True)) for row in sorted(counts)]
        # A datum within rounding of an atom or of an end, such as π, is that number.
        for test in map(unindexed, comparisons_in(content.value)):
            for datum, place in (test.args, test.args[::-1]):
                for row in rows if datum in design.varying and (room := slack(place)) != 0 else ():
                    at, within = (S(own.xreplace(row)) for own in (place, room))
                    if at.is_number and abs(at - row[datum]) <= within:
                        row[datum] = at
        return Sample(content, rows, [S(counts[row]) for row in sorted(counts)])

    @property
    def size(self) -> Expr:
        return sympy.Add(*self._repeats)

    def ties(self, symbol: Symbol) -> list[int]:
        """How often each distinct value of a column occurs."""
        counts = Counter[Expr]()
        for row, repeats in zip(self.rows, self._repeats, strict=True):
            counts[row[symbol]] += int(repeats)
        return list(counts.values())

    def where(self, test: Callable[[Row], bool]) -> Sample:
        """The observations that pass the test."""
        kept = [place for place, row in enumerate(self.rows) if test(row)]
        return Sample(self._content, [self.rows[k] for k in kept], [self._repeats[k] for k in kept])

    def parts(self, most: int) -> Iterator[Sample]:
        """Ever larger parts of the sample, with up to this many distinct observations that are spread over it."""
        for size in range(1, min(most, len(self.rows), int(self.size) - 1) + 1):
            places = (np.arange(1, 2 * size, 2) * len(self.rows)) // (2 * size)
            yield Sample(self._content, [self.rows[place] for place in places.tolist()])

    def each(self, expr: Expr) -> list[Expr]:
        """The value of a formula in the columns, for each distinct observation."""
        return [self._at(expr, row) for row in self.rows]

    def _at(self, expr: Expr, row: Row) -> Expr:
        products = {
            p: sympy.Add(*map(sympy.Mul, row[p.design], self.entries[p.vector]))
            for p in expr.atoms(Predictor)
            if p.vector in self.entries
        }
        value = S(expr.xreplace({**products, **row}))
        if value.has(S.NaN):  # A count goes in first, so that k·log(t) is 0 where both are.
            value = S(
                S(expr.xreplace({s: v for s, v in row.items() if s.is_integer})).xreplace({**products, **row})
            )
        return value

    def value(self, expr: Basic) -> Basic:
        """With each sum over the observations written out."""
        rows = list(zip(self._repeats, self.rows, strict=True))
        terms = {total: term_of(total) for total in row_sums(expr, self._design)}
        sums = {
            total: sympy.Add(
                *(k * part for k, row in rows for part in sympy.Add.make_args(self._at(term, row)))
            )
            for total, term in terms.items()
        }
        return S(S(expr.xreplace(sums)).xreplace(self._count))

    def conditions(self, conditions: Boolean) -> Boolean:
        """A condition on one observation must hold for each."""
        each = unindexed(self.value(conditions))
        return sympy.And(*(self._at(each, row) for row in self.rows or [{}]))

    def domain(self, domain: Domain) -> Domain:
        """The ranges of the shared symbols, and those of each observation. A number constrains its bounds."""
        own, shared = domain.xreplace(self._count).parted(self._content.varying)
        for row in self.rows:
            numbers, symbols = own.parted([s for s, value in row.items() if not value.is_Symbol])
            gaps = (S(gap.xreplace(row)) for gap in numbers.gaps())
            shared = (shared + symbols.xreplace(row)).where(gap for gap in gaps if gap.free_symbols)
        return shared

    def formula(self, content: FormulaData) -> FormulaData:
        """The formula for this sample, which has no sums over observations."""
        entries = self.entries
        spans = (
            replace(r, symbol=s) for r in content.params.ranges for s in entries.get(r.symbol, [r.symbol])
        )
        content = replace(
            content, value=written_out(content.value), params=replace(content.params, ranges=tuple(spans))
        )
        value, possible = _where_possible(self.value(content.value))
        whole = self.domain(content.known + content.params).where(possible)
        bare = replace(whole, constraints=())
        whole = narrowed(bare, unproved(whole.constraints, bare), Domain())
        conditions = self.conditions(content.conditions)
        return replace(content.within(whole), value=value, conditions=conditions, observations=None)


def _where_possible(likelihood: Expr) -> tuple[Expr, list[Expr]]:
    """A likelihood without the cases in which an observation's log-density is −∞, and the gaps that exclude those."""
    exponents = (
        factor.args[0] for factor in sympy.Mul.make_args(likelihood) if isinstance(factor, sympy.exp)
    )
    finite, gaps = {}, []
    for count, log in (term.as_coeff_Mul() for own in exponents for term in sympy.Add.make_args(own)):
        if count > 0 and log.is_Piecewise and len(log.args) == 2 and log.args[1].expr is S.NegativeInfinity:
            tests = sympy.And.make_args(log.args[0].cond)
            if all(isinstance(test, INEQUALITY) and not (test.gts - test.lts).is_integer for test in tests):
                finite[log] = log.args[0].expr
                gaps += [test.gts - test.lts for test in sympy.ordered(tests)]
    return likelihood.xreplace(finite), gaps
