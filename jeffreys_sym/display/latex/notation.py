"""One expression in LaTeX: arithmetic, and what has a notation of its own."""

from __future__ import annotations

import re
from typing import Any

import sympy as sp
from sympy import Basic, Expr, S, default_sort_key
from sympy.core.function import AppliedUndef

from jeffreys_sym.display.chained_bounds import clauses_of
from jeffreys_sym.display.latex.arithmetic import ArithmeticPrinter, applied, bracket
from jeffreys_sym.display.latex.symbols import latex_name, side_by_side


def shown(expr: Basic) -> Basic:
    """The entry of a 1×1 matrix. Anything else stands for itself."""
    return expr[0, 0] if isinstance(expr, sp.MatrixBase) and expr.shape == (1, 1) else expr


def _stacked(rows: list[str]) -> str:
    """The rows of a table, with room between those that are set in display size."""
    return (r" \\[2.5ex] " if any(r"\displaystyle" in row for row in rows) else r" \\[1ex] ").join(rows)


class NotationPrinter(ArithmeticPrinter):
    """Adds derivatives, integrals, matrices and conditions."""

    def _print_Derivative(self, expr: Any) -> str:
        if isinstance(expr.expr, AppliedUndef) and expr.expr.args == tuple(set(expr.variables)):
            head = self._primed(latex_name(expr.expr.name), expr.derivative_count)
            return head + self._arguments(expr.expr.args)
        return str(super()._print_Derivative(expr))

    def _print_Subs(self, expr: Any) -> str:
        inner = expr.expr
        arbitrary = isinstance(inner, sp.Derivative) and isinstance(inner.expr, AppliedUndef)
        if arbitrary and len(expr.variables) == 1 and inner.expr.args == tuple(expr.variables):
            head = self._primed(latex_name(inner.expr.name), inner.derivative_count)
            return head + self._arguments(expr.point)
        return str(super()._print_Subs(expr))

    def _print_factorial(self, expr: Expr, exp: None = None) -> str:
        tex = self.tex(expr.args[0])
        return f"{tex if expr.args[0].is_Symbol else bracket(tex)}!"

    def _print_binomial(self, expr: Expr, exp: None = None) -> str:
        return r"\binom{{{}}}{{{}}}".format(*map(self.tex, expr.args))

    def _print_Abs(self, expr: Expr, exp: None = None) -> str:
        return rf"\left|{self.tex(expr.args[0])}\right|"

    def _body(self, expr: Expr) -> str:
        return self._line(1, [(expr, S.One)], alone=not (expr.is_Add or self.peek(expr).startswith("-")))

    def _print_Integral(self, expr: Any) -> str:
        signs = [
            r"\int" + (f"_{{{self._exponent(ends[0])}}}^{{{self._exponent(ends[1])}}}" if ends[1:] else "")
            for _, *ends in reversed(expr.limits)
        ]
        differentials = "".join(rf"\, d{self.tex(limit[0])}" for limit in expr.limits)
        return f"{' '.join(signs)} {self._body(expr.function)}{differentials}"

    def _print_Sum(self, expr: Any) -> str:
        signs = [r"\sum_{{{}={}}}^{{{}}}".format(*map(self.tex, limit)) for limit in reversed(expr.limits)]
        return f"{' '.join(signs)} {self._body(expr.function)}"

    def _print_Label(self, expr: Expr) -> str:
        letter, part, *subscripts = expr.args
        head = {"l": r"\ell", ".": r"\,\cdot\,"}.get(letter.name, letter.name)
        if not subscripts:
            return f"{head}_{{{part}}}" if part else head
        return f"{head}_{{{side_by_side(list(map(self.tex, subscripts)))}}}" + f"^{{({part})}}" * bool(part)

    def _print_Mean(self, expr: Expr) -> str:
        integrand, part = expr.args
        head = rf"\mathrm{{E}}_{{{part}}}" if part else r"\mathrm{E}"
        return head + applied(self.tex(integrand), "[]")

    # Tables and conditions

    def _print_MatrixBase(self, expr: Any) -> str:
        if (form := shown(expr)) is not expr:
            return self.tex(form)
        rows = [" & ".join(map(self._cell, row)) for row in expr.tolist()]
        return r"\begin{pmatrix} " + _stacked(rows) + r" \end{pmatrix}"

    def _cell(self, expr: Basic) -> str:
        """In display size, which a table would otherwise shrink."""
        tex = self.tex(expr)
        return r"\displaystyle " * bool(re.search(r"\\(frac|int|sum|binom)", tex)) + tex

    def _print_Row(self, expr: Expr) -> str:
        return bracket(", ".join(map(self.tex, expr.args)))

    def _print_Outer(self, expr: Expr) -> str:
        return rf"{self.tex(expr.args[0])}^{{\top}} {self.tex(expr.args[0])}"

    def _print_Gradient(self, expr: Expr) -> str:
        return rf"\nabla {self.tex(expr.args[0])}"

    def _print_Blocks(self, expr: Expr) -> str:
        return r"\operatorname{blockdiag}" + self._arguments(expr.args)

    def _print_Determinant(self, expr: Any) -> str:
        return rf"\det {self._matrix_factor(expr.arg)}"

    # SymPy's own methods for these three evaluate the matrices, to look for a sign.

    def _print_Trace(self, expr: Any) -> str:
        return r"\operatorname{tr}" + self._arguments(expr.args)

    def _print_Inverse(self, expr: Any) -> str:
        return f"{self._matrix_factor(expr.arg)}^{{-1}}"

    def _print_MatMul(self, expr: Any) -> str:
        return " ".join(map(self._matrix_factor, expr.args))

    def _matrix_factor(self, expr: Expr) -> str:
        expr = shown(expr)
        whole = self.is_named(expr) or isinstance(expr, sp.MatrixBase | sp.Inverse)
        return self.tex(expr) if whole else bracket(self.tex(expr))

    def _print_Piecewise(self, expr: Expr) -> str:
        rows = [
            f"{self._cell(value)} & "
            + (r"\text{otherwise}" if when is S.true else rf"\text{{if }} {self.tex(when)}")
            for value, when in expr.args
        ]
        return r"\begin{cases} " + _stacked(rows) + r" \end{cases}"

    def _connected(self, args: list[Basic], word: str) -> str:
        parts = (bracket(self.tex(a)) if isinstance(a, sp.And | sp.Or) else self.tex(a) for a in args)
        return rf" \text{{ {word} }} ".join(parts)

    def _print_And(self, expr: Basic) -> str:
        return self._connected(clauses_of(expr), "and")

    def _print_Or(self, expr: Basic) -> str:
        return self._connected(sorted(expr.args, key=default_sort_key), "or")
