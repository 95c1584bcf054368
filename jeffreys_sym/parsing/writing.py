"""Expressions and ranges as plain text that reads back to the same thing."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from sympy import Basic, Expr, S, Symbol
from sympy.printing.precedence import PRECEDENCE, precedence
from sympy.printing.str import StrPrinter

from jeffreys_sym.algebra.ranges import Domain, Range


class _Printer(StrPrinter):
    """SymPy's own text, except where a symbol has the name of a constant or a function."""

    def __init__(self, names: set[str], abbreviations: Mapping[Basic, str] | None = None) -> None:
        super().__init__()
        self._names = names
        self._written: dict[Basic, str] = dict(abbreviations or {})

    def _print(self, expr: Any, **options: Any) -> str:
        if options or not isinstance(expr, Basic):
            return str(super()._print(expr, **options))
        if expr not in self._written:  # A regression repeats its linear predictor thousands of times.
            self._written[expr] = super()._print(expr)
        return self._written[expr]

    def _qualified(self, name: str) -> str:
        return f"sympy.{name}" if name in self._names else name

    def _print_Add(self, expr: Expr, order: None = None) -> str:
        """With the positive terms first, as in 1 - p."""
        terms = sorted(expr.as_ordered_terms(), key=lambda t: bool(t.as_coeff_Mul()[0].is_extended_negative))
        texts = [
            f"({self._print(t)})" if t.is_Add or precedence(t) < PRECEDENCE["Add"] else self._print(t)
            for t in terms
        ]
        return str(texts[0] + "".join(f" - {t[1:]}" if t.startswith("-") else f" + {t}" for t in texts[1:]))

    def _print_Dummy(self, expr: Symbol) -> str:
        return str(expr.name)

    def _print_Pi(self, expr: Expr) -> str:
        return self._qualified("pi")

    def _print_Exp1(self, expr: Expr) -> str:
        return "exp(1)"

    def _print_Or(self, expr: Basic) -> str:
        return f"Or({self.stringify(expr.args, ', ')})"

    def _print_Not(self, expr: Basic) -> str:
        return f"Not({self._print(expr.args[0])})"

    def _print_MatrixBase(self, expr: Any) -> str:
        rows = (f"[{self.stringify(row, ', ')}]" for row in expr.tolist())
        return f"Matrix([{', '.join(rows)}])"

    def _print_MatMul(self, expr: Basic) -> str:
        # SymPy's own method evaluates the product, to look for a sign.
        return "*".join(self.parenthesize(factor, PRECEDENCE["Mul"]) for factor in expr.args)

    def _print_Function(self, expr: Any) -> str:
        name = expr.func.__name__
        written = self._qualified(name) if len(expr.args) == 1 else name
        return f"{written}({self.stringify(expr.args, ', ')})"


def write_text(expr: Basic, abbreviations: Mapping[Basic, str] | None = None) -> str:
    """An expression as text that the parser reads. `abbreviations` gives other text for some of its parts."""
    expr = S(expr) if isinstance(expr, int) else expr
    return str(_Printer({symbol.name for symbol in expr.atoms(Symbol)}, abbreviations).doprint(expr))


def write_values(values: Mapping[Symbol, Expr | float]) -> str:
    """As `a = 1/2, b = 0.3127`: expressions exactly, and floats to four digits."""
    return ", ".join(
        f"{symbol} = {write_text(value) if isinstance(value, Basic) else format(value, '.4g')}"
        for symbol, value in values.items()
    )


def _write_range(r: Range, write: Any) -> str:
    name, low, high = r.symbol.name, write(r.low), write(r.high)
    if r.integer:
        return f"{name} in {low}..{high}"
    if r.high is S.Infinity:
        return (
            f"{name} real" if r.low is S.NegativeInfinity else f"{name} {'>=' if r.low_closed else '>'} {low}"
        )
    above = "" if r.low is S.NegativeInfinity else f"{low} {'<=' if r.low_closed else '<'} "
    return f"{above}{name} {'<=' if r.high_closed else '<'} {high}"


def write_ranges(domain: Domain) -> str:
    """A domain as it would be declared, such as `mu real, sigma > 0`."""
    write = _Printer({symbol.name for symbol in domain.symbols}).doprint
    ranges = [_write_range(r, write) for r in domain.ranges]
    return ", ".join(ranges + [f"{write(constraint)} > 0" for constraint in domain.constraints])
