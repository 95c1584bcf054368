"""The log-determinant of Σ Vᵀ G V over the rows, and its derivatives.

With any matrix S and Z = V S, it is log det(Σ Zᵀ G Z) − 2 log |det S|. If S is the inverse of the triangular
factor of the weighted design, the sum is nearly the identity, so the condition number is never squared.
The derivatives come from the leverages, V g⁻¹ Vᵀ in each row, which need no second factorisation.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from functools import cached_property

import sympy
from sympy import Expr, ImmutableMatrix, S, Symbol

from jeffreys_sym.arrays.outer_products import Gram
from jeffreys_sym.arrays.rows import unindexed
from jeffreys_sym.arrays.vectors import is_vector, width_of
from jeffreys_sym.codegen.matrices.matrix_program import MatrixVariable, Operand
from jeffreys_sym.codegen.matrices.scalars import Scalars
from jeffreys_sym.functions.derivatives import derivative


class GramProgram:
    """The statements for one `Gram`."""

    def __init__(self, gram: Gram, scalars: Scalars) -> None:
        self._scalars, self._program = scalars, scalars.program
        self._designs = [unindexed(design) for design in gram.designs]
        weights, slopes = (ImmutableMatrix([[*row] for row in scalars.per_row(t)]) for t in gram.args[:2])
        if weights.rows == 1:
            weights, slopes = self._balanced(weights[0], slopes)
        self._weights, self._slopes = weights, slopes
        self._pairs = [(r, s) for r in range(weights.rows) for s in range(weights.rows)]
        self._shift: MatrixVariable | None = None
        self._weight_values = self._evaluated_weights()
        self._rows = tuple(self._design(slopes[r, :]) for r in range(slopes.rows))

    def _is_data(self, expr: Expr) -> bool:
        spec = self._scalars.spec
        assert spec.observations is not None
        return set(expr.free_symbols) <= {*spec.observations.varying}

    def _special_places(self, expr: Expr) -> Iterator[dict[Symbol, Expr]]:
        """Where a formula is apt to have no value as written: each symbol at 0, at 1 and at its closed ends."""
        for span in (span for span in self._scalars.spec.domain.ranges if expr.has(span.symbol)):
            inside = [x for x in (S.Zero, S.One) if S.false not in (span.low < x, x < span.high)]
            ends = [span.low] * span.low_closed + [span.high] * span.high_closed
            yield from ({span.symbol: x} for x in (*inside, *ends))

    def _balanced(self, weight: Expr, slopes: ImmutableMatrix) -> tuple[ImmutableMatrix, ImmutableMatrix]:
        """The same w v vᵀ, with a weight that has a logarithm.

        Where w v² may be 0·∞, as dʰ log²d is at d = 0, the weight joins the slopes, so that each has a limit.
        """
        for place in self._special_places(sympy.Tuple(weight, *slopes)):
            at_place = weight.xreplace(place)
            if any((at_place * slope.xreplace(place)).has(S.NaN) for slope in slopes):
                return ImmutableMatrix([1]), slopes * sympy.sqrt(weight)
        powers = [factor.as_base_exp() for factor in sympy.Mul.make_args(weight)]
        squares = [(b, e) for b, e in powers if e.is_Integer and e > 0 and e.is_even and not b.is_positive]
        squares = [(base, exponent) for base, exponent in squares if not base.is_Add]
        rest = sympy.Mul(*(base**exponent for base, exponent in powers if (base, exponent) not in squares))
        return ImmutableMatrix([rest]), slopes * sympy.Mul(*(b ** (e / 2) for b, e in squares))

    def _data_and_rest(self, expr: Expr) -> tuple[Expr, Expr]:
        """The factors that hold only data, and the others. A factor stays where it may cancel a singularity."""
        factors = sympy.Mul.make_args(expr)
        singular = [
            symbol
            for place in self._special_places(expr)
            for symbol in filter(self._is_data, place)
            if any(factor.xreplace(place).has(S.NaN, S.ComplexInfinity, S.Infinity) for factor in factors)
        ]
        data, rest = sympy.sift(factors, lambda f: self._is_data(f) and not f.has(*singular), binary=True)
        return sympy.Mul(*data), sympy.Mul(*rest)

    def _evaluated_weights(self) -> dict[tuple[int, int], MatrixVariable]:
        """A single weight is divided by its largest value, through its log, so that it cannot underflow."""
        scalars, program = self._scalars, self._program
        if self._weights.rows > 1:
            return dict(zip(self._pairs, scalars.columns(self._weights, "weight"), strict=True))
        data, rest = self._data_and_rest(self._weights[0])
        if rest == 1:
            return {(0, 0): scalars.column(data, "weight")}
        if not data.is_nonnegative:  # Then the rest may have no logarithm.
            data, rest = S.One, self._weights[0]
        logs = scalars.column(sympy.log(rest, evaluate=False), "log_weight", S.NegativeInfinity)
        self._shift = program("scalar", "largest", logs, name="shift")
        weight = program("column", "relative", logs, self._shift, name="weight")
        return {(0, 0): weight if data == 1 else program("column", "times", weight, scalars.column(data))}

    def _blocks(self, slopes: Sequence[Expr]) -> list[tuple[Expr, list[tuple[Expr, Expr]]]]:
        """A row of V as runs of data, each with the factor in the parameters that it shares."""
        parts = [(S.One, slope) if slope == 0 else self._data_and_rest(slope) for slope in slopes]
        runs = itertools.groupby(zip(parts, self._designs, strict=True), key=lambda item: item[0][1])
        return [(factor, [(data, design) for (data, _), design in run]) for factor, run in runs]

    def _design(self, slopes: Sequence[Expr]) -> MatrixVariable:
        """The matrix V for one row of slopes. Each factor is computed once, so that its error is shared."""
        scalars, program, blocks = self._scalars, self._program, self._blocks(slopes)
        factors = list(dict.fromkeys(factor for factor, _ in blocks if factor not in (0, 1)))
        columns = scalars.columns(ImmutableMatrix(factors), "slope") if factors else []
        scales: dict[Expr, Operand] = {S.Zero: 0.0, S.One: None, **dict(zip(factors, columns, strict=True))}
        pairs = tuple((scales[factor], self._data(run)) for factor, run in blocks)
        if "design" in program.native:
            return program("other", "design", *pairs)
        scaled = [
            data if scale is None else program("matrix", "scale_rows" if scale else "scale", scale, data)
            for scale, data in pairs
        ]
        return program.joined("beside", scaled)

    def _data(self, run: Sequence[tuple[Expr, Expr]]) -> MatrixVariable:
        """Side by side, each formula in the data times its design."""
        scalars, program = self._scalars, self._program
        blocks = [
            scalars.matrix_of([formula * design])
            if 1 in (formula, design)
            else program("matrix", "scale_rows", scalars.column(formula), scalars.values[design])
            for formula, design in run
        ]
        return program.joined("beside", blocks)

    def data_columns(self) -> list[list[Expr]]:
        """The sets of columns and designs whose dependence makes the sum singular at any parameters."""
        groups: dict[tuple[Expr, ...], list[Expr]] = {}
        for k, design in enumerate(self._designs):
            parts = [self._data_and_rest(slope) for slope in self._slopes[:, k]]
            shared = {data for data, _ in parts if data != 0}
            if len(shared) == 1:
                key = tuple(rest if data != 0 else data for data, rest in parts)
                groups.setdefault(key, []).append(shared.pop() * design)
            else:
                groups.setdefault(tuple(self._slopes[:, k]), []).append(design)
        return list(groups.values())

    @cached_property
    def _factor(self) -> MatrixVariable:
        size = range(self._weights.rows)
        weights = tuple(tuple(self._weight_values[r, s] for s in size) for r in size)
        is_exact = all(
            slope.is_Integer or (slope.is_Symbol and self._is_data(slope)) for slope in self._slopes
        )
        return self._program("other", "factor", weights, self._rows, int(is_exact))

    @cached_property
    def _preconditioned(self) -> tuple[MatrixVariable, MatrixVariable, MatrixVariable, MatrixVariable]:
        """The weighted design, S, the sum Σ Zᵀ G Z, and its Cholesky factor."""
        program, weights = self._program, self._weight_values
        roots = [program("column", "root", weights[r, r]) for r in range(len(self._rows))]
        parts = [program("matrix", "scale_rows", *pair) for pair in zip(roots, self._rows, strict=True)]
        stacked = program.joined("above", parts)
        basis = program("matrix", "preconditioner", stacked, name="basis")
        z = [program("matrix", "product", rows, basis, name="z") for rows in self._rows]
        terms = [
            program("matrix", "cross", z[r], program("matrix", "scale_rows", weights[r, s], z[s]))
            for r, s in self._pairs
        ]
        total = program("matrix", "symmetric", program.total(terms), name="gram")
        return stacked, basis, total, program("matrix", "cholesky", total)

    def log_determinant(self) -> Expr:
        """In symbols for computed values."""
        program, name = self._program, self._scalars.symbol_for
        if "factor" in program.native:
            value = name(program("scalar", "part", self._factor, 0, name="log_det"))
        else:
            _, basis, _, lower = self._preconditioned
            first, second = (name(program("scalar", "log_diagonal", m)) for m in (lower, basis))
            value = 2 * (first - second)
        return value if self._shift is None else value + name(self._shift) * sum(map(width_of, self._designs))

    def loss(self) -> MatrixVariable:
        """By about this factor the rounding errors are magnified."""
        program = self._program
        if "factor" in program.native:
            return program("scalar", "part", self._factor, 1, name="loss")
        stacked, basis, total, lower = self._preconditioned
        parts = (
            program("scalar", "collinearity", stacked, basis),
            program("scalar", "pivot_loss", total, lower),
        )
        return program.total(parts)

    def _leverage(self, left: MatrixVariable, right: MatrixVariable) -> MatrixVariable:
        """In each row, left · g⁻¹ · right."""
        program = self._program
        if "leverage" in program.native:
            return program("column", "leverage", self._factor, left, right)
        _, basis, _, lower = self._preconditioned
        z, other = (program("matrix", "product", rows, basis, name="z") for rows in (left, right))
        whitened = program("matrix", "product", z, program("matrix", "inverse", lower))
        return program("column", "row_dots", whitened, other, name="leverage")

    def slope(self, parameter: Symbol) -> MatrixVariable:
        """The derivative of the log-determinant: a scalar, or for a vector a matrix of one column."""
        scalars, program, terms = self._scalars, self._program, []
        inner = {parameter: S.One} | {
            eta: form.design if is_vector(parameter) else form.diff(parameter)
            for eta, form in scalars.predictors.items()
            if form.has(parameter)
        }
        for symbol, column in inner.items():
            if (rates := self._rates(symbol)) is None:
                continue
            if is_vector(parameter):
                terms.append(
                    program("matrix", "cross", scalars.values[column], program("matrix", "as_matrix", rates))
                )
            else:
                terms.append(program("scalar", "dot", rates, scalars.column(column), name="slope"))
        return program.total(terms)

    def _rates(self, symbol: Symbol) -> MatrixVariable | None:
        """Each row's share of the derivative by a symbol: Σ ∂G·(V g⁻¹ Vᵀ) + 2 Σ G·(∂V g⁻¹ Vᵀ)."""
        program, weights, rows, terms = self._program, self._weight_values, self._rows, []

        def times(a: MatrixVariable, b: MatrixVariable) -> MatrixVariable:
            return program("column", "times", a, b)

        if self._weights.has(symbol):
            changes = self._weight_slopes(symbol)
            terms += [
                times(changes[r, s], self._leverage(rows[min(r, s)], rows[max(r, s)])) for r, s in changes
            ]
        for r, s in self._pairs:
            if self._slopes[r, :].has(symbol):
                moved = self._design([2 * derivative(slope, symbol) for slope in self._slopes[r, :]])
                terms.append(times(weights[r, s], self._leverage(moved, rows[s])))
        return program.total(terms) if terms else None

    def _weight_slopes(self, symbol: Symbol) -> dict[tuple[int, int], MatrixVariable]:
        if self._weights.rows > 1:
            table = ImmutableMatrix([derivative(weight, symbol) for weight in self._weights])
            return dict(zip(self._pairs, self._scalars.columns(table, "weight_slope"), strict=True))
        factors = (factor.as_base_exp() for factor in sympy.Mul.make_args(self._weights[0]))
        rate = sympy.Add(*(derivative(power * sympy.log(base), symbol) for base, power in factors))
        relative = self._scalars.column(rate, "log_weight_slope", S.NegativeInfinity)
        return {(0, 0): self._program("column", "times", relative, self._weight_values[0, 0])}
