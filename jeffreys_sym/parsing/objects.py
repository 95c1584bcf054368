"""Input that is not text: numbers and SymPy objects."""

from __future__ import annotations

import numbers
import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any

from sympy import Basic, Expr, Float, Piecewise, Rational, S, Symbol, exp
from sympy.concrete.expr_with_limits import ExprWithLimits

from jeffreys_sym.errors import InputError
from jeffreys_sym.parsing import limits, names
from jeffreys_sym.parsing.functions import FUNCTIONS
from jeffreys_sym.parsing.special_forms import piecewise
from jeffreys_sym.parsing.syntax import too_deep

_READABLE = re.compile(r"\\?\w+(_\{\\?\w+\}|_\\\w+)?['′]*")
_FULL_PRECISION = 15


def name_of(symbol: Symbol) -> str:
    """A name that text could hold is made canonical; any other is kept as it is."""
    return names.canonical(symbol.name) if _READABLE.fullmatch(symbol.name) else str(symbol.name)


def exact(number: Any) -> Expr:
    """A float as the decimal that it prints as. One that fills its precision, as 1/3 does, may be a ratio."""
    if isinstance(number, Float):
        number = float(number) if number._prec <= 53 and 1e-300 < abs(number) < 1e300 else number
    decimal = Decimal(str(number))
    if not decimal.is_finite():
        return S.NaN if decimal.is_nan() else S.Infinity if decimal > 0 else S.NegativeInfinity
    limits.check_digits(abs(decimal.adjusted()))
    value = Fraction(decimal)
    if isinstance(number, float) and len(decimal.as_tuple().digits) >= _FULL_PRECISION:
        simple = value.limit_denominator(1000)
        value = simple if float(simple) == number else value
    return Rational(value.numerator, value.denominator)


def as_sympy(source: Any, role: str) -> Basic:
    if hasattr(source, "_sympy_"):
        source = source._sympy_()
    if getattr(source, "shape", None) == () and hasattr(source, "dtype"):
        source = source[()]
    if isinstance(source, Basic):
        return source
    if isinstance(source, numbers.Rational) and not isinstance(source, bool):
        return Rational(int(source.numerator), int(source.denominator))
    if isinstance(source, numbers.Real | Decimal) and not isinstance(source, bool):
        return exact(source)
    kind = type(source).__name__
    raise InputError(f"Cannot read a {kind} as {role}. Give text, a number or a SymPy expression.")


def check_tree(expr: Basic) -> None:
    """Refuse an object that is too large or too deep, without recursion."""
    level, count = [expr], 0
    for _ in range(4 * limits.MAX_NESTING):
        count += len(level)
        if count > limits.MAX_NODES:
            raise limits.past_limit("The number of parts in an expression", limits.MAX_NODES)
        if not (level := [arg for node in level for arg in node.args]):
            return
    raise too_deep()


def rebuilt(expr: Basic, symbols: Mapping[Basic, Basic]) -> Basic:
    """With the symbols replaced and floats made exact, under the same limits as text."""
    if expr in symbols:
        return symbols[expr]
    if expr.is_Float:
        return exact(expr)
    if expr.is_Rational:
        limits.check_digits(max(abs(expr.p), expr.q).bit_length() * 0.3)
    if not expr.args:
        return expr
    if isinstance(expr, ExprWithLimits):
        symbols = {old: new for old, new in symbols.items() if old in expr.free_symbols}
    args = [rebuilt(arg, symbols) for arg in expr.args]
    build: Callable[..., Basic] = expr.func
    builtin = FUNCTIONS.get(expr.func.__name__)
    if expr.is_Pow:
        build = limits.power
    elif isinstance(expr, exp):
        build = limits.exponential
    elif isinstance(expr, Piecewise):
        return piecewise(args)
    elif builtin is not None and builtin.forms.get(len(args)) is expr.func:
        build = builtin
    return build(*args)


class UserSymbols:
    """The user's own symbols that one call has met, by name."""

    def __init__(self) -> None:
        self.by_name: dict[str, Symbol] = {}

    def meet(self, expr: Basic) -> dict[Symbol, str]:
        """The name of each free symbol, in alphabetical order."""
        check_tree(expr)
        found = {}
        for symbol in sorted(expr.free_symbols, key=str):
            if not isinstance(symbol, Symbol):
                raise InputError(f"Cannot use {symbol} as a name. Use a plain SymPy Symbol.")
            name = found[symbol] = name_of(symbol)
            if self.by_name.setdefault(name, symbol) != symbol:
                raise two_symbols(name)
        return found


def two_symbols(name: str) -> InputError:
    return InputError(
        f"Two different SymPy symbols are both named '{name}'; their assumptions may differ. "
        "Use one symbol throughout, or rename one."
    )
