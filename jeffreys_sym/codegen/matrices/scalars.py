"""The parts of a formula that are computed entry by entry, each as a call of an ordinary export."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

import sympy
from sympy import Basic, Expr, ImmutableMatrix, S, Symbol

from jeffreys_sym.algebra.ranges import Domain, Range
from jeffreys_sym.arrays.covariances import Entries
from jeffreys_sym.arrays.rows import RowSum, indexed, symbols_in, unindexed
from jeffreys_sym.arrays.time_series import SeriesSum
from jeffreys_sym.arrays.vectors import Predictor, is_design, is_matrix, is_vector, width_of
from jeffreys_sym.codegen.matrices.matrix_program import Kind, MatrixProgram, MatrixVariable
from jeffreys_sym.errors import InputError
from jeffreys_sym.numerics.spec import Spec

FEWEST_TERMS = 3
"""From this many covariates on, a sum of coefficients times covariates is faster as a matrix product."""


def kind_of(symbol: Symbol, spec: Spec) -> Kind:
    """The kind of value that an argument is. A vector of coefficients is a column."""
    if is_matrix(symbol):
        return "matrix"
    is_column = is_vector(symbol) or (spec.observations is not None and symbol in spec.observations.varying)
    return "column" if is_column else "scalar"


class Scalars:
    """Knows the value of each symbol in a program, and adds the statements that evaluate formulas in them."""

    def __init__(self, spec: Spec, names: Sequence[str], program: MatrixProgram) -> None:
        self.spec, self.program = spec, program
        pairs = zip(spec.symbols, names, strict=True)
        self.values = {symbol: MatrixVariable(name, kind_of(symbol, spec)) for symbol, name in pairs}
        self.arguments = list(self.values.values())
        self._ranges = {span.symbol: span for span in spec.domain.ranges}
        self._names: dict[MatrixVariable, Symbol] = {}
        self.predictors: dict[Symbol, Expr] = {}
        """What each column that was computed as a matrix product stands for."""
        self.count = self._count()
        self.ones = program("column", "ones", self.count)
        for design in filter(is_design, spec.symbols):
            self._bind(width_of(design), program("scalar", "width", self.values[design]), S.One)

    def _count(self) -> MatrixVariable:
        if (rows := self.spec.observations) is None:
            size = next(iter(self.spec.expr.atoms(Entries))).size
            return self.program("count", "whole_number", self.values.get(size) or int(size), name="count")
        first = self.values[rows.varying[0]]
        count = self.program("count", "rows" if first.kind == "matrix" else "length", first, name="count")
        if rows.count.is_Symbol and rows.count not in self.values:
            self._bind(rows.count, self.program("scalar", "real", count), S.One)
        return count

    def _bind(self, symbol: Symbol, value: MatrixVariable, low: Expr = S.NegativeInfinity) -> None:
        self.values[symbol], self._ranges[symbol] = value, Range(symbol, low, low_closed=low.is_finite)

    def symbol_for(self, value: MatrixVariable) -> Symbol:
        """A new real symbol that stands for a computed value."""
        if value not in self._names:
            self._names[value] = Symbol(value.name, real=True, computed=True)
            self._bind(self._names[value], value)
        return self._names[value]

    def matrix_of(self, columns: Iterable[Expr]) -> MatrixVariable:
        """Designs and formulas for a row, side by side."""
        blocks = [
            self.values[c] if is_design(c) else self.program("matrix", "as_matrix", self.column(c))
            for c in columns
        ]
        return self.program.joined("beside", blocks)

    def without_predictors(self, expr: Basic) -> Basic:
        """With a column in place of each X @ beta."""

        def column(node: Predictor) -> Expr:
            operands = self.values[unindexed(node.design)], self.values[node.vector]
            eta = self.symbol_for(self.program("column", "predictor", *operands, name="eta"))
            self.predictors[eta] = unindexed(node)
            return sympy.IndexedBase(eta)[node.design.indices] if node.design.is_Indexed else eta

        return expr.xreplace({node: column(node) for node in sympy.ordered(expr.atoms(Predictor))})

    def per_row(self, expr: Basic) -> Basic:
        """A formula for row i in plain symbols, with a column for each predictor, written out or not."""
        expr = self.without_predictors(unindexed(expr))
        sums = {total: self._as_product(total) for total in sympy.ordered(expr.atoms(sympy.Add))}
        return expr.xreplace({total: form for total, form in sums.items() if form is not None})

    def _as_product(self, total: Expr) -> Expr | None:
        """±η and any other terms, if the sum holds a long predictor that is written out."""
        for sign in (1, -1):
            terms = [pair for term in total.args if (pair := self._slope_and_column(sign * term))]
            if sum(column != 1 for _, column in terms) >= FEWEST_TERMS:
                terms.sort(key=lambda pair: self.spec.symbols.index(pair[0]))
                vector = self.program("column", "stack", *(self.values[slope] for slope, _ in terms))
                design = self.matrix_of(column for _, column in terms)
                eta = self.symbol_for(self.program("column", "predictor", design, vector, name="eta"))
                self.predictors[eta] = sympy.Add(*(slope * column for slope, column in terms))
                return sign * eta + (total - sign * self.predictors[eta])
        return None

    def _slope_and_column(self, term: Expr) -> tuple[Symbol, Expr] | None:
        factors = sympy.Mul.make_args(term)
        kinds = {self.values[f].kind: f for f in factors if f in self.spec.symbols}
        is_product = len(kinds) == len(factors) and "scalar" in kinds
        return (kinds["scalar"], kinds.get("column", S.One)) if is_product else None

    def column(self, expr: Expr, name: str = "column", outside: Expr = S.NaN) -> MatrixVariable:
        """The value of a formula in each row. As in a `Spec`, `outside` says what kind of accuracy it needs."""
        if expr == 1:
            return self.ones
        if expr in self.values and self.values[expr].kind == "column":
            return self.values[expr]
        spec = replace(self._row_spec(expr), outside=outside)
        return self.program("column", "each", *self._in_rows(spec), name=name, spec=spec)

    def columns(self, table: ImmutableMatrix, name: str) -> list[MatrixVariable]:
        """The same for each entry of a column or a symmetric matrix, from one call that shares their work."""
        if len(table) == 1:
            return [self.column(table[0], name)]
        spec = replace(self._row_spec(table), vector=table.cols == 1)
        found = self.program("matrix", "each", *self._in_rows(spec), name=name, spec=spec)
        if spec.vector:
            return [self.program("column", "pick", found, k, name=name) for k in range(len(table))]
        cells = (sorted(divmod(k, table.cols)) for k in range(len(table)))
        return [
            self.program("column", "pick_cell", found, r * table.cols + s, r, s, name=name) for r, s in cells
        ]

    def _row_spec(self, expr: Basic) -> Spec:
        """It takes a column even if it uses none, so that it gives a value for each row."""
        has_column = any(self.values[s].kind == "column" for s in expr.free_symbols if s in self.values)
        return self._spec(expr, self._ranges, [] if has_column else [self.symbol_for(self.ones)])

    def _in_rows(self, spec: Spec) -> list[MatrixVariable]:
        return [self.count, *(self.values[symbol] for symbol in spec.symbols)]

    def entries(self, matrix: Entries) -> MatrixVariable:
        """The matrix of a formula in i and j."""
        if matrix.formula.is_Indexed and len(matrix.formula.indices) == 2:
            return self.values[unindexed(matrix.formula)]
        formula = matrix.formula
        sides: dict[Symbol, tuple[MatrixVariable, float | None]] = {}
        names, ranges = {}, dict(self._ranges)
        for entry in sympy.ordered(formula.atoms(sympy.Indexed)):
            label, axis = unindexed(entry), matrix.indices.index(entry.indices[0])
            names[entry] = name = _entry_symbol(entry)
            sides[name] = self.values[label], axis if len(entry.indices) == 1 else None
            ranges[name] = replace(ranges[label], symbol=name)
        for axis, index in enumerate(matrix.indices):
            sides[index] = self.program("column", "indices", self.count), axis
            ranges[index] = Range(index, S.One, integer=True)
        axes = {sides[name][1] for name in names.values()}
        spec = self._spec(formula.xreplace(names), ranges, [] if axes >= {0, 1} else matrix.indices)
        operands = (sides.get(symbol) or (self.values[symbol], None) for symbol in spec.symbols)
        return self.program("matrix", "pairs", self.count, *operands, name="entries", spec=spec)

    def with_index(self, formula: Expr, index: Symbol) -> Expr:
        """In plain symbols, with a column that counts the rows in place of their index."""
        numbers = self.program("column", "indices", self.count)
        self.values[index], self._ranges[index] = numbers, Range(index, S.One, integer=True)
        return unindexed(formula)

    def as_row_sum(self, node: SeriesSum) -> RowSum:
        """An ordinary sum over the rows, with columns for the previous observation and for the row's number."""
        y, i = node.column, node.index
        previous = Symbol(f"previous_{y.name}", computed=True, **y.assumptions0)
        self.values[previous] = self.program("column", "lagged", self.values[y], name="previous")
        self._ranges[previous] = replace(self._ranges[y], symbol=previous)
        place = self.symbol_for(self.program("column", "indices", self.count))
        first, step = node.terms(previous, y)
        term = sympy.Piecewise((first, place < 2), (step, True))
        return RowSum(indexed(term, [y, previous, place], i), (i, 1, node.args[3]))

    def whole(self, expr: Basic) -> MatrixVariable:
        """A scalar, or a column of them, which may hold sums over the rows."""
        spec = self._spec(self.without_predictors(expr), self._ranges)
        spec = replace(spec, vector=True) if expr.is_Matrix else replace(spec, outside=self.spec.outside)
        return self._call(spec, "column" if expr.is_Matrix else "scalar", "result")

    def admission(self) -> MatrixVariable | None:
        """1 where the formula applies, and otherwise the value that it then has. `None` if it always does."""
        spec = self.spec
        spans = [r for r in spec.domain.ranges if not is_vector(r.symbol) and not is_matrix(r.symbol)]
        ends = [[self.without_predictors(end) for end in (r.low, r.high)] for r in spans]
        spans = [replace(r, low=low, high=high) for r, (low, high) in zip(spans, ends, strict=True)]
        ties = tuple(map(self.without_predictors, spec.domain.constraints))
        conditions = self.without_predictors(spec.conditions)
        conditions = conditions if conditions.has(RowSum) else unindexed(conditions)
        ranges = self._ranges | {span.symbol: span for span in spans}
        if not spans and not ties and conditions is S.true:
            return None
        bounds = (part for span in spans for part in (span.symbol, span.low, span.high))
        used = self._spec(sympy.Tuple(conditions, *ties, *bounds), ranges)
        gate = replace(used, expr=S.One, domain=Domain(used.domain.ranges, ties), conditions=conditions)
        return self._call(replace(gate, outside=spec.outside, unmet=spec.unmet), "scalar", "admitted")

    def _call(self, spec: Spec, kind: Kind, name: str) -> MatrixVariable:
        columns = tuple(s for s in spec.symbols if self.values[s].kind == "column")
        if columns and (rows := self.spec.observations):
            symbols = tuple(s for s in spec.symbols if s != rows.count)
            domain = replace(spec.domain, ranges=tuple(r for r in spec.domain.ranges if r.symbol in symbols))
            spec = replace(spec, symbols=symbols, domain=domain, observations=replace(rows, varying=columns))
        return self.program(kind, "whole", *(self.values[s] for s in spec.symbols), name=name, spec=spec)

    def _spec(self, expr: Basic, ranges: dict[Symbol, Range], more: Iterable[Symbol] = ()) -> Spec:
        """A function of the symbols that the expression uses, with the ranges that those settle."""
        used = {s for s in symbols_in(sympy.Tuple(*expr) if expr.is_Matrix else expr) if s.is_Symbol}
        used = used.union(more)
        if strangers := sorted((s for s in used if s not in ranges or is_vector(s) or is_matrix(s)), key=str):
            raise InputError(
                f"The formula uses {strangers[0]} as a number, which it does not take as one.",
                "A vector may appear only in a product such as X @ beta.",
            )
        symbols = tuple(s for s in ranges if s in used)
        spans = (_within(ranges[s], used) for s in symbols)
        ties = tuple(c for c in self.spec.domain.constraints if c.free_symbols <= used)
        known = tuple(symbol for symbol in symbols if symbol in self.spec.known)
        return Spec(expr, symbols, Domain(tuple(spans), ties), known=known)


def _within(span: Range, symbols: set[Symbol]) -> Range:
    """Without a bound that uses any other symbol. The sign that it implied stays."""
    assumed, may_be_zero = Domain.assumed([span.symbol]).ranges[0], not span.symbol.is_nonzero
    if not span.low.free_symbols <= symbols:
        span = replace(span, low=assumed.low, low_closed=may_be_zero and assumed.low == 0)
    if not span.high.free_symbols <= symbols:
        span = replace(span, high=assumed.high, high_closed=may_be_zero and assumed.high == 0)
    return span


def _entry_symbol(entry: sympy.Indexed) -> Symbol:
    """t[i] as the number t_i, which no symbol of the user's can equal."""
    label = unindexed(entry)
    assumptions = {"real": True} if is_matrix(label) else label.assumptions0
    return Symbol(f"{label.name}_{''.join(map(str, entry.indices))}", computed=True, **assumptions)
