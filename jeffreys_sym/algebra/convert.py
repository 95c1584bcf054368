"""SymPy expressions into the canonical form."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import sympy as sp
from flint import fmpq
from sympy.core.function import AppliedUndef
from sympy.functions.elementary.trigonometric import TrigonometricFunction

from jeffreys_sym.algebra.asymptotics import limit
from jeffreys_sym.algebra.field import Field, expands, with_exponent
from jeffreys_sym.algebra.functions import FUNCTIONS
from jeffreys_sym.algebra.generators import (
    CONSTANT,
    FAILURES,
    Bounds,
    Generator,
    Head,
    Singular,
    Unknown,
    Unnamed,
    pi,
    side_of,
)
from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.algebra.rational import ONE, ZERO, Rat, product, total
from jeffreys_sym.algebra.sign_proofs import Undecided
from jeffreys_sym.algebra.tidy import tidy
from jeffreys_sym.budget import allowance

# Where a formula is 0/0 on the edge of a case its limit is taken, but that is not worth a long series.
MOST_EDGE_WORK = 1_000


class _Opaque(Head):
    """A function that the algebra has no rules for. `data` is a pair: its symbols, and its SymPy expression."""

    def apply(self, field: Field, args: tuple[Rat, ...], data: Any = None) -> Rat:
        return Converter(field)(self.written([tidy(field, arg) for arg in args], data))

    def partial(self, field: Field, own: Generator, place: int) -> Rat:
        symbols, expr = own.data
        derivative = expr.diff(symbols[place])
        known = [d for d in derivative.atoms(sp.Derivative) if not isinstance(d.expr, AppliedUndef)]
        if known or derivative.has(sp.meijerg, sp.DiracDelta):
            raise Unknown
        return Converter(field, dict(zip(symbols, own.args, strict=True)))(derivative)

    def is_smooth(self, own: Generator) -> bool:
        return not own.data[1].has(sp.Integral, sp.Sum, sp.floor, sp.ceiling, sp.Mod)

    def bounds(self, field: Field, own: Generator) -> Bounds:
        expr = own.data[1]
        if not isinstance(expr, sp.Integral | sp.Sum) or expr.has(sp.Indexed):
            return (ZERO if expr.is_positive else None), None
        inside: dict[sp.Basic, Rat] = {}
        try:
            for symbol, *ends in expr.limits[::-1]:
                low, high = map(Converter(field, inside).bound, ends)
                finite = isinstance(expr, sp.Integral) and low is not None and high is not None
                if finite and field.sign((high or ZERO) - (low or ZERO)) != 1:
                    return None, None
                inside[symbol] = field.variable(low, high, integer=isinstance(expr, sp.Sum))
            factor = Converter(field, inside).split(expr.function)[1]
        except (Undecided, *FAILURES):
            return None, None
        return side_of(ZERO, field.sign(factor), (None, None))

    def written(self, args: list[sp.Expr], data: Any) -> sp.Expr:
        symbols, expr = data
        changed = {old: new for old, new in zip(symbols, args, strict=True) if old != new}
        return expr.subs(changed, simultaneous=True) if changed else expr


OPAQUE = _Opaque()


def is_opaque_in(field: Field, value: Rat, var: int) -> bool:
    """Whether the variable is inside a function that the algebra does not know, so that no series is safe."""
    gens = [field.gens[gen] for gen in field.moving(value, var)]
    return any(own.head is OPAQUE or any(is_opaque_in(field, arg, var) for arg in own.args) for own in gens)


class Converter:
    """Converts expressions, with `values` for some symbols.

    Corners are resolved from the ranges, and raise `Undecided` where those do not settle them. Only an `Abs`
    or `sign` that is free of the symbols in `smooth_in` may stay as it is.
    """

    def __init__(
        self, field: Field, values: Mapping[sp.Basic, Rat] | None = None, smooth_in: Iterable[int] = ()
    ) -> None:
        self.field = field
        self._smooth_in = frozenset(smooth_in)
        self._pinned = field.pinned
        self.seen: dict[sp.Basic, Rat] = dict(values or {})
        self.all_real = True
        """False once a log or a root has been taken of something that is not provably positive."""

    def __call__(self, expr: sp.Basic) -> Rat:
        if (value := self.seen.get(expr)) is None:
            try:
                value = self._convert(expr)
            except Singular:
                value = self._at_edge(expr)
            self.seen[expr] = value
        return value

    def _at_edge(self, expr: sp.Basic) -> Rat:
        with allowance(MOST_EDGE_WORK):
            return self.at_limit(expr, self._pinned)

    def at_limit(self, expr: sp.Basic, pinned: Mapping[sp.Basic, Rat]) -> Rat:
        """The limit as symbols tend to these values from above. Raises `Singular` unless it is finite."""
        if not expr.free_symbols & pinned.keys():
            raise Singular
        field, step = self.field, self.field.variable(ZERO)
        values = {symbol: value for symbol, value in self.seen.items() if symbol.is_Symbol}
        near = Converter(field, values | {symbol: value + step for symbol, value in pinned.items()})
        near._pinned = {}
        found = limit(field, near(expr), max(step.gens), -1, ZERO)
        if not isinstance(found, Rat):
            raise Singular
        return found

    def bound(self, expr: sp.Expr) -> Rat | None:
        """An end of a range, with `None` for an infinite one."""
        return None if expr in (sp.oo, -sp.oo) else self(expr)

    def _convert(self, expr: sp.Expr) -> Rat:
        field = self.field
        if isinstance(expr, Unnamed):
            return Rat.generator(expr.index)
        if expr.is_Symbol:
            return field.symbols[expr] if expr in field.symbols else self._undeclared(expr)
        if expr.is_Rational:
            return Rat.of(fmpq(expr.p, expr.q))
        if expr.is_Add:
            return total(map(self, expr.args))
        if expr.is_Mul:
            return product(map(self, expr.args))
        if expr.is_Pow:
            if self._is_real_power(expr):
                exponent = self(expr.exp)
                if exponent.integer is None and self(expr.base):
                    return field.exp(exponent * self.log(expr.base))
                return field.power(self(expr.base), exponent)
            shift, rest = expr.exp.as_coeff_Add()
            if shift and shift.is_Integer and expands(self(expr.base), int(shift)):
                return field.power(self(expr.base), self(shift)) * self(expr.base**rest)
        elif expr is sp.E:
            return field.exp(ONE)
        elif expr.is_NumberSymbol:
            return field.generator(CONSTANT, data=expr)
        elif expr.is_Atom:
            raise Singular
        elif isinstance(expr, sp.log):
            self._require_positive(field.sign(self(expr.args[0])))
            return self.log(expr.args[0])
        elif isinstance(expr, sp.Piecewise):
            return self(self.branch(expr))
        elif isinstance(expr, sp.Abs | sp.sign):
            inner = self(expr.args[0])
            if isinstance(expr, sp.sign) and field.uses(inner) <= field.integers:
                return Rat.of(field.signs.exact(inner))
            if field.uses(inner) & self._smooth_in:
                field.signs.decide(inner)
            return field.abs(inner) / (inner if inner and isinstance(expr, sp.sign) else 1)
        elif expr.func in FUNCTIONS:
            args = [self(arg) for arg in expr.args]
            if isinstance(expr, TrigonometricFunction) and args[0].length > 1:
                field.memo.setdefault("angles", {})[args[0]] = None
            try:
                return FUNCTIONS[expr.func](field, *args)
            except Unknown:
                pass
        return self._opaque(expr)

    def _undeclared(self, symbol: sp.Symbol) -> Rat:
        """A new variable for a symbol that has no range, with the sign that its assumptions give."""
        low, high = (ZERO if symbol.is_positive else None), (ZERO if symbol.is_negative else None)
        return self.field.variable(low, high, symbol=symbol)

    def _opaque(self, expr: sp.Expr) -> Rat:
        if isinstance(expr, sp.Integral | sp.Sum) and not expr.has(sp.Indexed):
            constant, inner = expr.function.as_independent(*expr.variables, as_Add=False)
            if constant != 1:
                return self(constant) * self(expr.func(inner, *expr.limits))
        symbols = tuple(sorted((s for s in expr.free_symbols if s.is_Symbol), key=sp.default_sort_key))
        args = [self(symbol) for symbol in symbols]
        if any(arg.lone is None or self.field.gens[arg.lone].args for arg in args):
            return OPAQUE.apply(self.field, tuple(args), (symbols, expr))
        renamed = OPAQUE.written([tidy(self.field, arg) for arg in args], (symbols, expr))
        args.sort(key=lambda arg: max(arg.gens))  # not by name, since a variable goes by several
        return self.field.generator(OPAQUE, *args, data=(tuple(tidy(self.field, a) for a in args), renamed))

    def _is_real_power(self, expr: sp.Pow) -> bool:
        """Whether |base| may stand for the base, as it may in any real power except one like (−1)^k."""
        exponent = self(expr.exp)
        if exponent.integer is not None:
            return True
        sign = self.field.sign(self(expr.base))
        if self.field.is_integer(exponent):
            return sign == 1 or self.field.is_integer(exponent / 2)
        self._require_positive(sign)
        return True

    def _require_positive(self, sign: int | None) -> None:
        if sign == -1:
            raise Singular
        self.all_real &= sign is not None

    def log(self, expr: sp.Expr) -> Rat:
        """log |expr|, without multiplying out first."""
        log, factor = self.split(expr)
        return log + self.field.log(factor)

    def split(self, expr: sp.Expr) -> tuple[Rat, Rat]:
        """(log, factor) such that the expression is exp(log)·factor. Exponentials and real powers go in `log`."""
        try:
            return self._split(expr)
        except Singular:
            return with_exponent(self.field, ZERO, self._at_edge(expr))

    def _split(self, expr: sp.Expr) -> tuple[Rat, Rat]:
        if expr.is_Mul:
            logs, factors = zip(*map(self.split, expr.args), strict=True)
            return total(logs), product(factors)
        if isinstance(expr, sp.exp):
            return self(expr.args[0]), ONE
        if isinstance(expr, sp.Piecewise):
            return self.split(self.branch(expr))
        if expr.is_Pow:
            exponent = self(expr.exp)
            whole = exponent.integer
            log, factor = self.split(expr.base)
            if whole is not None and (
                expands(factor, whole) or not factor or (whole % 2 and self.field.sign(factor) != 1)
            ):
                if whole < 0 and not factor:
                    raise Singular
                return log * whole, factor**whole
            if factor and (self.field.sign(factor) == 1 or self._is_real_power(expr)):
                return exponent * (log + self.field.log(factor)), ONE
        return ZERO, self(expr)

    def branch(self, expr: sp.Piecewise) -> sp.Expr:
        """The one case that holds on the field's ranges. Raises `Undecided` if they do not settle it."""
        for value, condition in expr.args:
            if self.holds(condition):
                return value
        raise Singular

    def holds(self, condition: sp.Basic) -> bool:
        """The truth of a condition, at almost every point for reals and at every point for integers."""
        if condition in (sp.true, sp.false):
            return bool(condition)
        if isinstance(condition, sp.And | sp.Or):
            return (all if isinstance(condition, sp.And) else any)(map(self.holds, condition.args))
        if isinstance(condition, sp.Not):
            return not self.holds(condition.args[0])
        if isinstance(condition, sp.ITE):
            return self.holds(condition.args[1 if self.holds(condition.args[0]) else 2])
        if not condition.is_Relational:
            raise Unknown
        left, right, at_least = self(condition.lhs), self(condition.rhs), self.field.signs.at_least
        if isinstance(condition, sp.Eq | sp.Ne):
            gap = left - right
            whole = self.field.uses(gap) <= self.field.integers
            equal = self.field.is_zero(gap) or (whole and self.field.signs.exact(gap) == 0)
            return equal == isinstance(condition, sp.Eq)
        if isinstance(condition, sp.Le | sp.Lt):
            left, right = right, left
        return at_least(left, right) if isinstance(condition, sp.Ge | sp.Le) else not at_least(right, left)


def field_over(domain: Domain) -> Field:
    """A field with the domain's symbols, ranges and constraints. Raises `Contradiction` if it is empty."""
    field = Field()
    convert = Converter(field)
    pi(field)
    late = []
    for span in domain.nested():
        if span.symbol in field.symbols or span.bound_symbols - field.symbols.keys():
            late += [span.symbol - span.low, span.high - span.symbol]
            convert(span.symbol)
            continue
        low, high = convert.bound(span.low), convert.bound(span.high)
        field.variable(low, high, symbol=span.symbol, integer=span.integer)
        if low is not None and high is not None:
            field.signs.assume(high - low + int(span.integer))
    for constraint in (*late, *domain.constraints):
        if not constraint.has(sp.oo, -sp.oo):
            field.signs.assume(Converter(field)(constraint))
    return field
