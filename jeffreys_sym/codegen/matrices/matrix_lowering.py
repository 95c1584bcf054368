"""From a `Spec` with matrices to its program."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import sympy
from sympy import Basic, Expr, ImmutableMatrix, S

from jeffreys_sym.arrays import covariances
from jeffreys_sym.arrays.covariances import BilinearForm, BlockDeterminant, InverseBlock, MatrixScalar
from jeffreys_sym.arrays.outer_products import GramDeterminant, GramSlope
from jeffreys_sym.arrays.rows import RowSum, unindexed
from jeffreys_sym.arrays.time_series import SeriesSum
from jeffreys_sym.arrays.vectors import DesignEntry, design_in, is_vector
from jeffreys_sym.codegen.matrices.cholesky_forms import CovariancePrograms
from jeffreys_sym.codegen.matrices.gram_determinants import GramProgram
from jeffreys_sym.codegen.matrices.matrix_program import MatrixProgram, MatrixVariable, Statement
from jeffreys_sym.codegen.matrices.scalars import Scalars
from jeffreys_sym.errors import UnsupportedError
from jeffreys_sym.numerics.spec import Spec

MOST_LOSS = 4e9
"""Rounding errors that are magnified by more than this leave fewer than six digits, so the result is NaN."""

_NODES = (GramDeterminant, GramSlope, BlockDeterminant, MatrixScalar)
EACH_ROW = sympy.Symbol("each row")
"""Stands for the axis of a formula that has a value for each row, such as a mean."""
Table = Sequence[Sequence[Expr]]


@dataclass(frozen=True)
class Lowered:
    arguments: list[MatrixVariable]
    statements: list[Statement]
    result: MatrixVariable
    loss: MatrixVariable | None
    """By about this factor the matrix operations magnify rounding errors."""
    data_columns: list[list[Expr]]
    """Sets of columns and designs, each of which must have full rank."""
    known_covariances: list[covariances.Entries]
    """Those that hold no parameter, so that it is a mistake if they are not positive definite."""


def lowered(spec: Spec, names: Sequence[str], native: frozenset[str], *, guarded: bool = True) -> Lowered:
    """The program for a target that has the `native` operations. If `guarded`, what rounding spoils is NaN."""
    program = MatrixProgram(native, names)
    scalars = Scalars(spec, names, program)
    gate, admitted = scalars.admission(), None
    if gate is not None and "admit" in native:  # It leaves the function at once.
        gate, admitted = None, program("scalar", "admit", gate)
    lowering = _Lowering(scalars)
    result, loss = lowering.result(spec), lowering.loss()
    if guarded and loss is not None:
        result = program(result.kind, "unless_spoilt", loss, MOST_LOSS, result, name="result")
    for matrix, lower in () if "admit" in native else lowering.covariances.factorised.values():
        gate = program(
            "scalar", "if_definite", gate or 1.0, matrix, lower, float(spec.outside), name="admitted"
        )
    if gate is not None:
        result = program(result.kind, "if_admitted", gate, result, name="result")
    return Lowered(
        scalars.arguments,
        program.statements([*filter(None, [admitted, result, None if guarded else loss])]),
        result,
        loss,
        lowering.data_columns(),
        list(filter(lowering.covariances.is_known, lowering.covariances.factorised)),
    )


def sides_of(spec: Spec) -> list[list[Expr]]:
    """For each axis of the result, what gives the length of each block: a design, a vector, or 1."""
    if spec.vector:  # a gradient, by the first symbols
        return [[symbol if is_vector(symbol) else S.One for symbol in spec.symbols[: spec.expr.rows]]]
    if spec.expr.is_Matrix:
        lines = spec.expr.tolist(), spec.expr.T.tolist()
        return [[design_in(_blocks_in(sympy.Tuple(*line)), axis) for line in lines[axis]] for axis in (0, 1)]
    if spec.observations and spec.observations.index in spec.expr.free_symbols:
        return [[EACH_ROW]]
    blocks = _blocks_in(spec.expr)
    slopes = [node.parameter for node in blocks if isinstance(node, GramSlope)]
    left, right = slopes[0] if slopes else design_in(blocks, 0), design_in(blocks, 1)
    return [[left], [right]] if right != 1 else [[left]] if left != 1 else []


def _blocks_in(expr: Basic) -> sympy.Tuple:
    """The parts that say which designs the result's axes run over."""
    nodes = filter(_is_block, _outermost(expr))
    return sympy.Tuple(*(node.sides if isinstance(node, InverseBlock) else node for node in nodes))


def _is_block(node: Basic) -> bool:
    """Whether a node is the general entry of a vector or of a matrix."""
    if isinstance(node, GramSlope):
        return is_vector(node.parameter)
    if isinstance(node, InverseBlock):
        return bool(node.sides.has(DesignEntry))
    return isinstance(node, RowSum | BilinearForm) and bool(node.has(DesignEntry))


class _Lowering:
    def __init__(self, scalars: Scalars) -> None:
        self._scalars, self._program = scalars, scalars.program
        self.covariances = CovariancePrograms(scalars)
        self.grams: dict[Basic, GramProgram] = {}
        self._designs: dict[Expr, None] = {}
        self._losses: dict[MatrixVariable, None] = {}
        self._scalar = cache(self._scalar_node)

    def result(self, spec: Spec) -> MatrixVariable:
        if not (sides := sides_of(spec)):
            return self._scalars.whole(self._named(spec.expr))
        if sides == [[EACH_ROW]]:
            return self._scalars.column(self._scalars.per_row(self._named(spec.expr)), "result")
        table = spec.expr.tolist() if spec.expr.is_Matrix else [[spec.expr]]
        if len(sides) == 2:
            return self._matrix(table, *sides)
        return self._program("column", "flat", self._matrix(table, sides[0], [S.One]), name="result")

    def loss(self) -> MatrixVariable | None:
        pairs = self.covariances.factorised.values()
        losses = [self._program("scalar", "pivot_loss", *pair) for pair in pairs]
        losses += [*self._losses, *(gram.loss() for gram in self.grams.values())]
        return self._program.total(losses) if losses else None

    def data_columns(self) -> list[list[Expr]]:
        own = [columns for gram in self.grams.values() for columns in gram.data_columns()]
        return own + [[design] for design in self._designs]

    def _gram(self, node: GramDeterminant | GramSlope) -> GramProgram:
        if node.gram not in self.grams:
            self.grams[node.gram] = GramProgram(node.gram, self._scalars)
        return self.grams[node.gram]

    def _named(self, expr: Expr) -> Expr:
        """With symbols for the scalars that matrix operations give."""
        nodes = [node for node in _outermost(expr) if isinstance(node, _NODES)]
        if inside := [n for n in expr.atoms(sympy.Integral, sympy.Sum) if n.has(*_NODES)]:
            bound = [s for part in inside for s in part.variables if any(s in n.free_symbols for n in nodes)]
            if bound:
                raise UnsupportedError(
                    f"A determinant or an inverse inside an integral over {bound[0]} has no numeric form.",
                    "Export the integrand, and sample it or integrate it numerically.",
                )
        return S(expr.xreplace({node: self._scalar(node) for node in nodes}))

    def _scalar_node(self, node: Expr) -> Expr:
        program, name = self._program, self._scalars.symbol_for
        if isinstance(node, SeriesSum):
            return self._scalars.as_row_sum(node)
        if isinstance(node, GramDeterminant):
            return sympy.exp(self._gram(node).log_determinant())
        if isinstance(node, GramSlope):
            return name(self._gram(node).slope(node.parameter))
        if isinstance(node, BlockDeterminant):
            return sympy.exp(2 * name(program("scalar", "log_diagonal", self._metric_factor(node))))
        if isinstance(node, covariances.BlockSlope):
            metric, slopes = node.args
            inverse = program("matrix", "inverse", self._metric_factor(metric))
            return name(
                program("scalar", "inner", inverse, self._matrix(slopes, metric.designs, metric.designs))
            )
        if isinstance(node, InverseBlock):
            return name(program("scalar", "only_entry", self._block(node), name="variance"))
        if isinstance(node, covariances.LogDeterminant):
            return 2 * name(program("scalar", "log_diagonal", self.covariances.cholesky(node.matrix)))
        if isinstance(node, BilinearForm):
            return name(program("scalar", "only_entry", self.covariances.bilinear_form(node), name="form"))
        return name(self.covariances.trace(node.args))

    def _metric_factor(self, node: BlockDeterminant) -> MatrixVariable:
        metric = self._program("matrix", "symmetric", self._matrix(node.blocks, node.designs, node.designs))
        lower = self._program("matrix", "cholesky", metric)
        self._designs |= {unindexed(design): None for design in node.designs if design != 1}
        self._losses[self._program("scalar", "pivot_loss", metric, lower)] = None
        return lower

    def _matrix(self, table: Table, left: Sequence[Expr], right: Sequence[Expr]) -> MatrixVariable:
        """A matrix of blocks, whose rows and columns have these designs. All its scalars come from one call."""
        program = self._program
        terms = [[self._terms(entry) for entry in row] for row in table]
        numbers = list(dict.fromkeys(c for row in terms for own in row for c in own.values()))
        formulas = [c for c in numbers if not c.is_Rational and c not in self._scalars.values]
        found = self._scalars.whole(ImmutableMatrix(formulas)) if formulas else None
        values = {
            c: program("scalar", "entry", found, k) for k, c in enumerate(formulas)
        } | self._scalars.values

        def block(own: dict[Expr, Expr], sides: tuple[Expr, Expr]) -> MatrixVariable:
            parts = []
            for node, coefficient in own.items():
                scale = float(coefficient) if coefficient.is_Rational else values[coefficient]
                if node == 1:
                    parts.append(program("matrix", "filled", scale, *map(self._width, sides)))
                else:
                    value = self._block(node)
                    parts.append(value if coefficient == 1 else program("matrix", "scale", scale, value))
            return program.total(parts)

        rows = [
            program.joined("beside", [block(own, (a, b)) for own, b in zip(row, right, strict=True)])
            for row, a in zip(terms, left, strict=True)
        ]
        return program.joined("above", rows)

    def _width(self, design: Expr) -> MatrixVariable | float:
        """The number of coefficients, from a design or from the vector itself."""
        if design == 1:
            return 1
        operation = "length" if is_vector(design) else "columns"
        return self._program("count", operation, self._scalars.values[unindexed(design)])

    def _terms(self, entry: Expr) -> dict[Expr, Expr]:
        """The coefficient of each block in an entry. An entry with none is the coefficient of 1."""
        marks = {node: sympy.Dummy(real=True) for node in _outermost(entry) if _is_block(node)}
        marked = entry.xreplace(marks)
        terms = {node: marked.diff(mark) for node, mark in marks.items()}
        if sympy.Tuple(*terms.values()).has(*marks.values()):
            raise UnsupportedError(
                "The formula multiplies blocks of a matrix as if they were numbers, so it has no numeric form.",
                "Export the matrix, and compute with its array.",
            )
        terms = _with_divisors_inside(terms)
        return {node: self._named(coefficient) for node, coefficient in (terms or {S.One: entry}).items()}

    def _block(self, node: Expr) -> MatrixVariable:
        scalars, program = self._scalars, self._program
        if isinstance(node, GramSlope):
            return self._gram(node).slope(node.parameter)
        if isinstance(node, BilinearForm):
            return self.covariances.bilinear_form(node)
        if isinstance(node, InverseBlock):
            inverse = program("matrix", "inverse", self._metric_factor(node.args[0]))
            widths = [self._width(design) for design in node.args[0].designs]
            starts: list[MatrixVariable | float] = [0]
            for width in widths:
                starts.append(program("count", "add", starts[-1], width))
            j, k = node.places
            return program("matrix", "block", inverse, starts[j], widths[j], starts[k], widths[k])
        entries = node.function.atoms(DesignEntry)
        weight = scalars.column(
            scalars.per_row(node.function.xreplace(dict.fromkeys(entries, S.One))), "weight"
        )
        left, right = (unindexed(design_in(node, axis)) for axis in (0, 1))
        if left == 1 or right == 1:
            sides = [
                program("matrix", "as_matrix", weight) if d == 1 else scalars.values[d] for d in (left, right)
            ]
            return program("matrix", "cross", *sides)
        weighted = program("matrix", "scale_rows", weight, scalars.values[right])
        return program("matrix", "cross", scalars.values[left], weighted)


def _with_divisors_inside(terms: dict[Expr, Expr]) -> dict[Expr, Expr]:
    """With the sums over the rows as one, coefficients and all, if a divisor may be 0. Its pole may cancel there."""
    sums = {
        node: coefficient
        for node, coefficient in terms.items()
        if isinstance(node, RowSum) and not coefficient.has(sympy.Sum, *_NODES)
    }
    term = sympy.Add(*(coefficient * node.function for node, coefficient in sums.items()))
    outside = sympy.Tuple(*sums.values()).free_symbols
    divisors = (power.base for power in term.atoms(sympy.Pow) if power.exp.is_negative)
    if not any(divisor.has(*outside) and not divisor.is_nonzero for divisor in divisors):
        return terms
    others = {node: coefficient for node, coefficient in terms.items() if node not in sums}
    return others | {RowSum(term, next(iter(sums)).limits[0]): S.One}


def _outermost(expr: Basic) -> list[Expr]:
    """The nodes that matrix operations evaluate, without those inside them."""
    if isinstance(expr, _NODES) or _is_block(expr):
        return [expr]
    return list(dict.fromkeys(node for arg in expr.args for node in _outermost(arg)))
