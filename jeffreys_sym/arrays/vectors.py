"""Vectors of coefficients, design matrices, and the linear predictor X @ beta.

A vector or a matrix is a plain real `Symbol` that carries its kind among its assumptions. So it keeps its kind
when it is primed or renamed, and it has a range like any other symbol, which holds for each of its entries.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import sympy
from sympy import Basic, Expr, S, Symbol

from jeffreys_sym.arrays.rows import unindexed
from jeffreys_sym.errors import UnsupportedError


def vector_symbol(name: str) -> Symbol:
    """A real vector of coefficients, of any length."""
    return Symbol(name, real=True, vector=True)


def design_symbol(name: str) -> Symbol:
    """A matrix with a row for each observation, and a column for each coefficient."""
    return Symbol(name, real=True, design=True)


def square_symbol(name: str) -> Symbol:
    """A symmetric matrix with a row and a column for each observation."""
    return Symbol(name, real=True, square=True)


def width_of(design: Expr) -> Expr:
    """The number of columns of a design, given as X or X[i]. The design of a scalar parameter is 1."""
    if design == 1:
        return S.One
    return Symbol(f"p_{unindexed(design).name}", integer=True, positive=True, width=True)


def _is_kind(expr: Basic, kind: str) -> bool:
    return bool(expr.is_Symbol and expr.assumptions0.get(kind))


def is_vector(expr: Basic) -> bool:
    return _is_kind(expr, "vector")


def is_design(expr: Basic) -> bool:
    return _is_kind(expr, "design")


def is_square(expr: Basic) -> bool:
    return _is_kind(expr, "square")


def is_matrix(expr: Basic) -> bool:
    return is_design(expr) or is_square(expr)


def is_width(expr: Basic) -> bool:
    return _is_kind(expr, "width")


def refuse_vectors(symbols: Iterable[Basic], action: str) -> None:
    """Raise `UnsupportedError` if any symbol is a vector or a matrix. `action` is as in "integrate over"."""
    for symbol in symbols:
        if is_vector(symbol) or is_matrix(symbol):
            kind = "a vector whose length" if is_vector(symbol) else "a matrix whose size"
            raise UnsupportedError(
                f"We cannot {action} {symbol}, which is {kind} is not fixed.",
                "Export it and do this step numerically, or write the model out in scalars, as in 'a + b*t'.",
            )


class Predictor(sympy.Function):
    """One row of a design times a vector of coefficients: `Predictor(X, beta)` or `Predictor(X[i], beta)`."""

    nargs = 2
    is_real = True
    precedence = 49  # between a sum's and a product's, so that it is bracketed as a factor

    @classmethod
    def eval(cls, design: Expr, vector: Expr) -> Expr | None:
        if vector == 0:
            return S.Zero
        # SymPy tests whether a formula is constant by giving numbers to all its symbols, and it substitutes
        # several symbols at once by way of products of dummies.
        if design.is_number and vector.is_number:
            return design * vector
        if any(side.is_Mul and all(factor.is_Dummy for factor in side.args) for side in (design, vector)):
            return None
        if not is_design(unindexed(design)):
            raise UnsupportedError(
                f"A design matrix cannot be replaced by {design}.", "Bind it to an array with given()."
            )
        if not is_vector(vector):
            raise UnsupportedError(
                f"The vector that multiplies {unindexed(design)} cannot be replaced by a formula or a "
                "number other than 0.",
                "Change only the scalar parameters, or write the predictor out in scalars.",
            )
        return None

    @property
    def design(self) -> Expr:
        return self.args[0]

    @property
    def vector(self) -> Symbol:
        return self.args[1]

    def _eval_derivative(self, symbol: Symbol) -> Expr | None:
        return DesignEntry(self.design, 0) if symbol == self.vector else None

    def _sympystr(self, printer: Any) -> str:
        return f"{printer.doprint(self.design)} @ {printer.doprint(self.vector)}"


class DesignEntry(sympy.Function):
    """The general entry of a design's row: Xᵢⱼ for axis 0 of a block, and Xᵢₖ for axis 1."""

    nargs = 2
    is_real = True

    @classmethod
    def eval(cls, design: Expr, axis: Expr) -> Expr | None:
        return S.One if design == 1 else None

    @property
    def design(self) -> Expr:
        return self.args[0]

    @property
    def axis(self) -> int:
        return int(self.args[1])

    def _sympystr(self, printer: Any) -> str:
        row = printer.doprint(self.design.indices[0]) if self.design.is_Indexed else ":"
        return f"{printer.doprint(unindexed(self.design))}[{row}, {'jk'[self.axis]}]"


def design_for(symbol: Symbol, expr: Basic) -> Expr:
    """The design that a vector multiplies in an expression. For a scalar it is 1."""
    return next((p.design for p in expr.atoms(Predictor) if p.vector == symbol), S.One)


def design_in(block: Basic, axis: int = 0) -> Expr:
    """The design along one axis of a block in index notation. It is 1 if the block has no such axis."""
    return next((entry.design for entry in block.atoms(DesignEntry) if entry.axis == axis), S.One)


def with_one_column(expr: Any) -> Any:
    """The case in which every design has one column, so that each vector is a scalar."""
    if not expr.has(Predictor, DesignEntry) and not any(map(is_width, expr.atoms(Symbol))):
        return expr
    expr = expr.xreplace({entry: entry.design for entry in expr.atoms(DesignEntry)})
    products = {p: p.design * p.vector for p in expr.atoms(Predictor)}
    return expr.xreplace(products | dict.fromkeys(filter(is_width, expr.free_symbols), S.One))
