"""Operations that are made for one expression: a function of matrices, or one that only SymPy can evaluate."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache

import sympy as sp
from flint import arb, arb_mat, ctx
from mpmath.libmp import NoConvergence
from sympy import Basic, Expr, Symbol

from jeffreys_sym.errors import UnsupportedError
from jeffreys_sym.numerics.operations import Operation
from jeffreys_sym.numerics.precision import NotReal, to_mpf


@lru_cache(maxsize=1024)
def free_symbols(expr: Basic) -> tuple[Symbol, ...]:
    """The free symbols, in an order that is the same in every run."""
    return tuple(sorted(expr.free_symbols, key=lambda s: (s.name, getattr(s, "dummy_index", 0))))


def by_sympy(expr: Expr, arguments: Sequence[Expr]) -> tuple[Operation, Sequence[Expr]]:
    """The expression as a function of these parts of it, by `evalf`. Its error is estimated, not proved."""
    slots = {argument: sp.Dummy() for argument in arguments}
    form = expr.xreplace(slots)

    def ball(*values: arb) -> arb:
        if not all(value.is_finite() for value in values):
            return arb.nan()
        digits = ctx.dps + 5
        numbers = {slot: sp.Float(to_mpf(x), digits) for slot, x in zip(slots.values(), values, strict=True)}
        try:
            real, imaginary = form.xreplace(numbers).evalf(digits).as_real_imag()
        except (ArithmeticError, ValueError, NoConvergence):
            return arb.nan()
        if not (real.is_Number and imaginary.is_Number):
            raise UnsupportedError(f"{expr.func} has no numeric values.", "Write it with other functions.")
        if not (real.is_finite and imaginary.is_finite) or abs(imaginary) > abs(real) / 10 ** (digits - 8):
            raise NotReal
        bits = min([ctx.prec, *(x.rel_accuracy_bits() for x in values if not x.is_exact())])
        exact = sp.Rational(real)
        return arb(exact.p) / exact.q * arb(1, arb(2) ** (16 - bits))

    return Operation(ball=ball), list(slots)


def of_matrices(expr: sp.Determinant | sp.Trace) -> tuple[Operation, Sequence[Expr]]:
    """A determinant or a trace as a function of the entries of its matrices."""
    entries = list(dict.fromkeys(_entries(expr.arg)))

    def ball(*values: arb) -> arb:
        matrix = _matrix(expr.arg, dict(zip(entries, values, strict=True)))
        return matrix.trace() if isinstance(expr, sp.Trace) else matrix.det()

    return Operation(ball=ball), entries


def _entries(expr: Basic) -> list[Expr]:
    if isinstance(expr, sp.Inverse | sp.MatMul):
        parts = expr.args if isinstance(expr, sp.MatMul) else [expr.arg]
        return [entry for part in parts for entry in _entries(part)]
    return list(expr) if expr.is_Matrix else [expr]


def _matrix(expr: Basic, values: Mapping[Expr, arb]) -> arb_mat:
    if isinstance(expr, sp.Inverse):
        return _matrix(expr.arg, values).inv(nonstop=True)
    if isinstance(expr, sp.MatMul):
        first, *others = (_matrix(arg, values) if arg.is_Matrix else values[arg] for arg in expr.args)
        return math.prod(others, start=first)
    return arb_mat([[values[entry] for entry in row] for row in expr.tolist()])
