"""Matrices with a formula for entry (i, j), and the scalars that jointly normal observations make of them.

The functions here build those scalars with constant factors outside, and with Σ⁻¹Σ cancelled. So a scale
leaves the matrices, and Σ = σ²C gives a prior in closed form.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, cast

import sympy
from sympy import Basic, Expr, S, Symbol, Tuple

from jeffreys_sym.arrays.outer_products import as_table
from jeffreys_sym.arrays.rows import split_constant, symbols_in, unindexed, with_symbols_for_entries
from jeffreys_sym.arrays.vectors import DesignEntry, design_in, is_vector, refuse_vectors
from jeffreys_sym.errors import UnsupportedError
from jeffreys_sym.functions.derivatives import derivative


class Entries(Basic):
    """The symmetric n × n matrix `Entries(formula, i, j, n)`."""

    @property
    def formula(self) -> Expr:
        return self.args[0]

    @property
    def indices(self) -> tuple[Symbol, Symbol]:
        return self.args[1], self.args[2]

    @property
    def size(self) -> Expr:
        return self.args[3]

    @property
    def free_symbols(self) -> set[Basic]:
        return {*(symbols_in(self.formula) - set(self.indices)), *self.size.free_symbols}

    def with_formula(self, formula: Expr) -> Entries:
        return Entries(formula, *self.args[1:])

    def slope(self, symbol: Symbol) -> Entries:
        # ρ^(d − 1) has a value at ρ = 0, which ρ^d/ρ has not.
        return self.with_formula(sympy.powsimp(derivative(self.formula, symbol), combine="exp", deep=True))

    def split(self, positive: bool = False) -> tuple[Expr, Entries]:
        """A factor that all the entries share, which may be asked to be positive, and the rest.

        A divisor that may be 0 stays in the entries, where a zero may cancel it.
        """
        factors = sympy.Mul.make_args(sympy.factor_terms(self.formula))
        shared = [f for f in factors if symbols_in(f).isdisjoint(self.indices)]
        shared = [f for f in shared if f.is_positive or not (positive or f.as_base_exp()[1].is_negative)]
        return sympy.Mul(*shared), self.with_formula(sympy.Mul(*(f for f in factors if f not in shared)))

    def _sympystr(self, printer: Any) -> str:
        return f"matrix({printer.doprint(self.formula)})"


class Inverted(Basic):
    """The inverse of `Entries` that must be positive definite."""

    @property
    def matrix(self) -> Entries:
        return cast(Entries, self.args[0])

    def _sympystr(self, printer: Any) -> str:
        return f"inv({printer.doprint(self.matrix)})"


Factor = Entries | Inverted


class MatrixScalar(Expr):
    """A real number that is made from whole matrices."""

    is_commutative = is_real = True


class LogDeterminant(MatrixScalar):
    """log det Σ, for `Entries` that must be positive definite."""

    @property
    def matrix(self) -> Entries:
        return cast(Entries, self.args[0])

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        return trace([Inverted(self.matrix), self.matrix.slope(symbol)])

    def _sympystr(self, printer: Any) -> str:
        return f"log(det({printer.doprint(self.matrix)}))"


class TraceOfProduct(MatrixScalar):
    """The trace of the product of its arguments."""

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        return sympy.Add(*(sign * trace(factors) for sign, factors in _product_rule(self.args, symbol)))

    def _sympystr(self, printer: Any) -> str:
        return f"trace({' @ '.join(map(printer.doprint, self.args))})"


class BilinearForm(MatrixScalar):
    """aᵀ M b, as `BilinearForm(a, factors of M, b)`, where a and b are formulas for row i."""

    @property
    def left(self) -> Expr:
        return self.args[0]

    @property
    def factors(self) -> Tuple:
        return self.args[1]

    @property
    def right(self) -> Expr:
        return self.args[2]

    @property
    def index(self) -> Symbol:
        return _matrix_of(self.factors[0]).indices[0]

    @property
    def free_symbols(self) -> set[Basic]:
        return set(super().free_symbols) - {self.index}

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        left, factors, right = self.args
        return (
            bilinear_form(derivative(left, symbol), factors, right)
            + bilinear_form(left, factors, derivative(right, symbol))
            + sympy.Add(*(s * bilinear_form(left, own, right) for s, own in _product_rule(factors, symbol)))
        )

    def _sympystr(self, printer: Any) -> str:
        left, right = (f"column({printer.doprint(side)})" for side in (self.left, self.right))
        return "(" + " @ ".join([f"{left}.T", *map(printer.doprint, self.factors), right]) + ")"


class BlockDeterminant(Expr):
    """The determinant of a metric, as `BlockDeterminant(rows of blocks, the design of each parameter)`."""

    is_commutative = is_positive = True

    @classmethod
    def of(cls, metric: sympy.ImmutableMatrix) -> BlockDeterminant:
        return cls(as_table(metric), Tuple(*map(design_in, metric.diagonal())))

    def inverse(self) -> sympy.ImmutableMatrix:
        """The inverse of the metric, in blocks."""
        sides = self.designs
        return sympy.ImmutableMatrix(
            len(sides),
            len(sides),
            lambda j, k: InverseBlock(self, j, k, DesignEntry(sides[j], 0), DesignEntry(sides[k], 1)),
        )

    @property
    def blocks(self) -> Tuple:
        return self.args[0]

    @property
    def designs(self) -> Tuple:
        return self.args[1]

    @property
    def free_symbols(self) -> set[Basic]:
        """The designs are whole matrices here, although each is written as its row X[i]."""
        return set(symbols_in(self.blocks) | symbols_in(unindexed(self.designs)))

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        if is_vector(symbol):
            refuse_vectors([symbol], "differentiate this determinant by")
        slopes = Tuple(*(Tuple(*(derivative(block, symbol) for block in row)) for row in self.blocks))
        return self * BlockSlope(self, slopes)

    def _sympystr(self, printer: Any) -> str:
        return f"det({_table_text(self.blocks, printer)})"


class BlockSlope(MatrixScalar):
    """tr(g⁻¹ h), as `BlockSlope(the BlockDeterminant of g, the rows of blocks of h)`."""

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        raise UnsupportedError(
            "We do not derive second derivatives of this prior.", "Use jax.hessian on to_jax()."
        )

    def _sympystr(self, printer: Any) -> str:
        metric, slopes = self.args[0].blocks, self.args[1]
        return f"trace(inv({_table_text(metric, printer)}) @ {_table_text(slopes, printer)})"


class InverseBlock(MatrixScalar):
    """Block (j, k) of g⁻¹, as `InverseBlock(the BlockDeterminant of g, j, k, and an entry of each side's design)`."""

    @property
    def places(self) -> tuple[int, int]:
        return int(self.args[1]), int(self.args[2])

    @property
    def sides(self) -> Tuple:
        """What gives the block its numbers of rows and of columns. The metric inside it has other sides."""
        return Tuple(*self.args[3:])

    @property
    def free_symbols(self) -> set[Basic]:
        return set(self.args[0].free_symbols)

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        raise UnsupportedError("We do not differentiate this inverse.", "Use jax.jacobian on to_jax().")

    def _sympystr(self, printer: Any) -> str:
        return f"inv({_table_text(self.args[0].blocks, printer)}){list(self.places)}"


def _table_text(table: Tuple, printer: Any) -> str:
    rows = [", ".join(map(printer.doprint, row)) for row in table]
    return rows[0] if len(rows) == 1 else "[" + ", ".join(f"[{row}]" for row in rows) + "]"


def _matrix_of(factor: Factor) -> Entries:
    return factor.matrix if isinstance(factor, Inverted) else factor


def _product_rule(factors: Sequence[Factor], symbol: Symbol) -> Iterator[tuple[int, list[Factor]]]:
    """The signed products that add up to the derivative, with ∂(Σ⁻¹) = −Σ⁻¹ (∂Σ) Σ⁻¹."""
    for place, factor in enumerate(factors):
        slope = _matrix_of(factor).slope(symbol)
        sign, middle = (-1, [factor, slope, factor]) if isinstance(factor, Inverted) else (1, [slope])
        yield sign, [*factors[:place], *middle, *factors[place + 1 :]]


def _reduced(factors: Sequence[Factor]) -> tuple[Expr, list[Factor]]:
    """The constant of a product, and its factors without any matrix that follows its own inverse."""
    constant, kept = S.One, list[Factor]()
    for factor in factors:
        inverted = isinstance(factor, Inverted)
        shared, matrix = _matrix_of(factor).split(positive=inverted)
        constant *= 1 / shared if inverted else shared
        if not inverted and kept[-1:] == [Inverted(matrix)]:
            kept.pop()
        else:
            kept.append(Inverted(matrix) if inverted else matrix)
    return constant, kept


def log_determinant(matrix: Entries) -> Expr:
    """log det Σ, with a positive scale taken out."""
    scale, rest = matrix.split(positive=True)
    return matrix.size * sympy.expand_log(sympy.log(scale)) + LogDeterminant(rest)


def trace(factors: Sequence[Factor]) -> Expr:
    """The trace of a product that has at least one inverse in it."""
    constant, kept = _reduced(factors)
    if not kept:
        return constant * _matrix_of(factors[0]).size
    # A trace is the same after a rotation, so equal ones are written alike.
    rotations = (kept[k:] + kept[:k] for k, factor in enumerate(kept) if isinstance(factor, Inverted))
    return constant * TraceOfProduct(*min(rotations, key=sympy.default_sort_key))


def bilinear_form(left: Expr, factors: Sequence[Factor], right: Expr) -> Expr:
    """aᵀ M b, where the product M begins and ends with an inverse."""
    constant, kept = _reduced(factors)
    index = _matrix_of(factors[0]).indices[0]
    (a, left), (b, right) = (split_constant(sympy.factor_terms(side), index) for side in (left, right))
    axes = [[entry.axis for entry in side.atoms(DesignEntry)] for side in (left, right)]
    in_order = axes[0] == [0] or axes[1] == [1]
    if not in_order and (any(axes) or sympy.default_sort_key(right) < sympy.default_sort_key(left)):
        left, kept, right = right, kept[::-1], left  # the transpose, so that equal forms are written alike
    return constant * a * b * BilinearForm(left, Tuple(*kept), right)


class NormalDensity(MatrixScalar):
    """The joint density `NormalDensity(y[i], mean of row i, covariance)`."""

    is_positive = True

    @property
    def mean(self) -> Expr:
        return self.args[1]

    @property
    def covariance(self) -> Entries:
        return cast(Entries, self.args[2])

    @property
    def free_symbols(self) -> set[Basic]:
        return set(super().free_symbols) - {self.covariance.indices[0]}

    def plain_formulas(self) -> sympy.Tuple:
        """The mean and the covariance, with a symbol for each part that holds only entries of the data."""
        formulas = Tuple(self.mean, self.covariance.formula)
        data = {
            *self.covariance.indices,
            *formulas.atoms(sympy.Indexed),
            *map(unindexed, formulas.atoms(sympy.Indexed)),
        }
        cases = [part for part in formulas.atoms(sympy.Piecewise) if symbols_in(part) <= data]
        return with_symbols_for_entries(
            formulas.xreplace({part: Symbol(str(part), real=True) for part in cases})
        )

    def logarithm(self) -> Expr:
        residual, covariance = self.args[0] - self.mean, self.covariance
        distance = bilinear_form(residual, [Inverted(covariance)], residual)
        return -(distance + log_determinant(covariance) + covariance.size * sympy.log(2 * sympy.pi)) / 2

    def _sympystr(self, printer: Any) -> str:
        y, mean, covariance = map(printer.doprint, self.args)
        return f"normal(column({y}), column({mean}), {covariance})"
