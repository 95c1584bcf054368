"""Quadratic forms, traces and determinants of a covariance, all from its one Cholesky factor."""

from __future__ import annotations

from collections.abc import Sequence

import sympy
from sympy import Expr, S

from jeffreys_sym.arrays.covariances import BilinearForm, Entries, Factor, Inverted
from jeffreys_sym.arrays.rows import unindexed
from jeffreys_sym.arrays.vectors import DesignEntry
from jeffreys_sym.codegen.matrices.matrix_program import MatrixVariable
from jeffreys_sym.codegen.matrices.scalars import Scalars


class CovariancePrograms:
    """The statements for the matrices of one formula."""

    def __init__(self, scalars: Scalars) -> None:
        self._scalars, self._program = scalars, scalars.program
        self.factorised: dict[Entries, tuple[MatrixVariable, MatrixVariable]] = {}
        """Each matrix that must be positive definite, with its value and its Cholesky factor."""

    def _diagonal(self, matrix: Entries) -> MatrixVariable | None:
        """The diagonal of a matrix that has nothing else."""
        row, column = matrix.indices
        if matrix.formula.xreplace({sympy.Eq(row, column): S.false}) != 0 or any(
            len(entry.indices) == 2 for entry in matrix.formula.atoms(sympy.Indexed)
        ):
            return None
        formula = self._scalars.with_index(matrix.formula.xreplace({column: row}), row)
        return self._scalars.column(formula, "diagonal")

    def _matrix(self, matrix: Entries) -> MatrixVariable:
        return self._scalars.entries(matrix.with_formula(_with_exact_zeros(matrix.formula, *matrix.indices)))

    def is_known(self, matrix: Entries) -> bool:
        spec = self._scalars.spec
        return all(symbol in spec.known for symbol in spec.symbols if symbol in matrix.free_symbols)

    def cholesky(self, matrix: Entries) -> MatrixVariable:
        if matrix not in self.factorised:
            operation = "known_cholesky" if self.is_known(matrix) else "covariance_cholesky"
            operation, value = (
                operation if operation in self._program.native else "cholesky",
                self._matrix(matrix),
            )
            self.factorised[matrix] = value, self._program("matrix", operation, value, name="cholesky")
        return self.factorised[matrix][1]

    def _applied(self, factor: Factor, operand: MatrixVariable) -> MatrixVariable:
        """The factor times a matrix."""
        if isinstance(factor, Inverted):
            return self._program("matrix", "solve", self.cholesky(factor.matrix), operand)
        if (diagonal := self._diagonal(factor)) is not None:
            return self._program("matrix", "scale_rows", diagonal, operand)
        return self._program("matrix", "product", self._matrix(factor), operand)

    def _side(self, formula: Expr, index: sympy.Symbol) -> MatrixVariable:
        """A column, or a design with its rows scaled."""
        scalars, entries = self._scalars, formula.atoms(DesignEntry)
        scale = scalars.per_row(scalars.with_index(formula.xreplace(dict.fromkeys(entries, S.One)), index))
        if not entries:
            return scalars.matrix_of([scale])
        design = scalars.values[unindexed(entries.pop().design)]
        return design if scale == 1 else self._program("matrix", "scale_rows", scalars.column(scale), design)

    def bilinear_form(self, node: BilinearForm) -> MatrixVariable:
        """As a matrix, which has a row for each column of the left side."""
        right = self._side(node.right, node.index)
        for factor in reversed(node.factors):
            right = self._applied(factor, right)
        return self._program("matrix", "cross", self._side(node.left, node.index), right)

    def trace(self, factors: Sequence[Factor]) -> MatrixVariable:
        """The factors alternate, as in Σ⁻¹ A Σ⁻¹ B. Each product A Σ⁻¹ is formed once for all the traces."""
        program, pairs = self._program, list(zip(factors[::2], factors[1::2], strict=True))
        inverses = [program("matrix", "inverse", self.cholesky(inverse.matrix)) for inverse, _ in pairs]
        if len(pairs) == 1 and self._diagonal(pairs[0][1]) is None:
            return program("scalar", "inner", inverses[0], self._matrix(pairs[0][1]), name="trace")
        # A trace is that of the transpose, whose factors come in the opposite order.
        first, *others = (self._applied(a, m) for (_, a), m in zip(pairs[::-1], inverses[::-1], strict=True))
        for other in others[:-1]:
            first = program("matrix", "product", first, other)
        if not others:
            return program("scalar", "trace", first)
        return program("scalar", "trace_of_product", first, others[-1], name="trace")


def _with_exact_zeros(formula: Expr, row: sympy.Symbol, column: sympy.Symbol) -> Expr:
    """With a case of its own for each product that holds a power of a distance d, at d = 0.

    It is 0 there, although float64 finds no value or no error bound for d·ρ^(d − 1), dᵃ log d or √d.
    """

    def guarded(term: Expr) -> Expr:
        if term.is_Atom or term.is_Indexed or term.is_Relational:
            return term
        if not (term.is_Mul or term.is_Pow) or all(power.exp.is_Integer for power in term.atoms(sympy.Pow)):
            return term.func(*map(guarded, term.args))
        powers = [factor.as_base_exp() for factor in sympy.Mul.make_args(term)]
        bases = [base for base, power in powers if power.is_positive and not base.is_Atom]
        distances = [
            base
            for base in bases
            if base.is_integer or isinstance(base, sympy.Abs) or base.xreplace({column: row}) == 0
        ]
        value = sympy.Mul(*(guarded(base) ** guarded(power) for base, power in powers))
        return sympy.Piecewise(*((0, sympy.Eq(distance, 0)) for distance in distances), (value, True))

    return guarded(formula)
