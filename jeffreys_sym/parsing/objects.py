"""Input that is not text: numbers and SymPy objects."""

from __future__ import annotations

import math
import numbers
import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any

import sympy as sp
from sympy import Basic, Expr, Float, Piecewise, Rational, S, Symbol, exp
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.integrals.transforms import IntegralTransform

from jeffreys_sym.errors import InputError
from jeffreys_sym.parsing import names, size_limits
from jeffreys_sym.parsing.function_names import FUNCTIONS
from jeffreys_sym.parsing.special_forms import differentiated, piecewise, point_mass

_READABLE = re.compile(r"\\?\w+(_\{\\?\w+\}|_\\\w+)?['′]*")
_FULL_PRECISION = 15
_ROUNDING = 4 * 2.0**-53
# What a float may be a simple multiple of; its square may also be one of a power of π.
_UNITS = [(1, S.One), (1, S.Pi), (1, 1 / S.Pi), (1, S.Exp1), (2, S.One), (2, S.Pi), (2, 1 / S.Pi)]
# The algebra and the numerics read these. Any other object would be carried along unread.
_READ = (
    *(sp.Add, sp.Mul, sp.Pow, sp.Function, sp.Min, sp.Max, sp.Integral, sp.Sum, sp.Derivative, sp.Subs),
    *(sp.Determinant, sp.ImmutableMatrix, sp.Tuple, sp.Rel, sp.And, sp.Or, sp.Not, sp.ITE),
)


def name_of(symbol: Symbol) -> str:
    """A name that text could hold is made canonical; any other is kept as it is."""
    return names.canonical(symbol.name) if _READABLE.fullmatch(symbol.name) else str(symbol.name)


def exact(number: Any) -> Expr:
    """A float as the decimal that it prints as. One that fills its precision, as 1/3 does, may be simpler."""
    if isinstance(number, Float):
        is_double = 1e-300 < abs(number) < 1e300 and Rational(number) == Rational(float(number))
        number = float(number) if is_double else number
    decimal = Decimal(str(number))
    if not decimal.is_finite():
        return S.NaN if decimal.is_nan() else S.Infinity if decimal > 0 else S.NegativeInfinity
    size_limits.check_digits(abs(decimal.adjusted()))
    rounded = isinstance(number, float) and len(decimal.as_tuple().digits) >= _FULL_PRECISION
    return (rounded and _before_rounding(number)) or Rational(*decimal.as_integer_ratio())


def _before_rounding(number: float) -> Expr | None:
    """13/10 for 2.3 - 1, and √(2π) for NumPy's value of it."""
    for power, unit in _UNITS if 1e-4 < abs(number) < 1e4 else ():
        multiple = abs(number) ** power / float(unit)
        simple = Fraction(multiple).limit_denominator(1000)
        if math.isclose(simple, multiple, rel_tol=power * _ROUNDING):
            return sp.root(Rational(simple) * unit, power) * (1 if number > 0 else -1)
    return None


def without_floats(expr: Basic) -> Basic:
    """The expression with each float made exact."""
    return expr.xreplace({number: exact(number) for number in expr.atoms(Float)})


def _respelled(expr: Basic) -> Basic:
    """The same in objects that we read."""
    if isinstance(expr, sp.KroneckerDelta):
        return piecewise([(S.One, sp.Eq(*expr.args[:2]))])
    if isinstance(expr, sp.SingularityFunction):
        return expr.rewrite(sp.Heaviside)
    if isinstance(expr, sp.UnevaluatedExpr):
        return expr.args[0]
    if isinstance(expr, sp.Contains) and isinstance(expr.args[1], sp.Interval | sp.FiniteSet):
        return expr.args[1].as_relational(expr.args[0])
    if isinstance(expr, sp.Xor | sp.Implies | sp.Equivalent):
        return expr.to_nnf(simplify=False)
    return expr


def _require_read(expr: Basic) -> None:
    if isinstance(expr, sp.DiracDelta):
        raise point_mass()
    if isinstance(expr, sp.Integral) and any(len(limit) != 3 for limit in expr.limits):
        raise InputError("An Integral has no ends. Give each of its variables as (name, low, high).")
    if not isinstance(expr, _READ) or isinstance(expr, IntegralTransform):
        raise InputError(
            f"Cannot use SymPy's {type(expr).__name__} in a formula. Evaluate it first, or write it with "
            "functions, Piecewise, Sum and Integral."
        )


def as_sympy(source: Any, role: str) -> Basic:
    """A number or a SymPy object as SymPy's. Unlike `sympify`, it never runs text."""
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


def rebuilt(expr: Basic, symbols: Mapping[Basic, Basic]) -> Basic:
    """With the symbols replaced and floats made exact, under the same limits as text."""
    if expr in symbols:
        return symbols[expr]
    if expr.is_Float:
        return exact(expr)
    if expr.is_Rational:
        size_limits.check_digits(max(abs(expr.p), expr.q).bit_length() * 0.3)
    if expr.is_Atom or isinstance(expr, sp.CRootOf):
        return expr
    if (respelled := _respelled(expr)) is not expr:
        return rebuilt(respelled, symbols)
    _require_read(expr)
    if isinstance(expr, ExprWithLimits):
        symbols = {old: new for old, new in symbols.items() if old in expr.free_symbols}
    args = [rebuilt(arg, symbols) for arg in expr.args]
    build: Callable[..., Basic] = expr.func
    builtin = FUNCTIONS.get(expr.func.__name__)
    if isinstance(expr, sp.Derivative):
        build = differentiated
    elif isinstance(expr, sp.Subs) and not args[0].has(sp.Derivative):
        size_limits.check_tree(value := rebuilt(args[0], dict(zip(*args[1:], strict=True))))
        return value
    elif expr.is_Pow:
        build = size_limits.power
    elif isinstance(expr, exp):
        build = size_limits.exponential
    elif isinstance(expr, Piecewise):
        return piecewise(args)
    elif builtin and (builtin.forms.get(len(args)) is expr.func or "codegen" in str(expr.func.__module__)):
        build = builtin
    return build(*args)


class UserSymbols:
    """The user's own symbols that one call has met, by name."""

    def __init__(self) -> None:
        self.by_name: dict[str, Symbol] = {}

    def meet(self, expr: Basic) -> dict[Symbol, str]:
        """The name of each free symbol, in alphabetical order."""
        size_limits.check_tree(expr)
        found = {}
        for symbol in sorted(expr.free_symbols, key=str):
            if not isinstance(symbol, Symbol):
                raise InputError(f"Cannot use {symbol} as a name. Use a plain SymPy Symbol.")
            name = found[symbol] = name_of(symbol)
            if self.by_name.setdefault(name, symbol) != symbol:
                raise two_symbols(name)
        names.require_distinct(self.by_name)
        return found


def two_symbols(name: str) -> InputError:
    """The error for two SymPy symbols with one name."""
    return InputError(
        f"Two different SymPy symbols are both named '{name}'; their assumptions may differ. "
        "Use one symbol throughout, or rename one."
    )
