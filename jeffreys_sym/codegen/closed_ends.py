"""A formula's value where a datum is at a closed end of its range, as a censoring time of inf or a dose of 0 is.

As written, the formula may be 0·∞ there. So the spec gets one more case, which holds the limit.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, lru_cache

import sympy as sp

from jeffreys_sym import budget
from jeffreys_sym.algebra.limits import limit
from jeffreys_sym.algebra.ranges import Domain, Range
from jeffreys_sym.calculus.check import Definition
from jeffreys_sym.calculus.integrals import integrals
from jeffreys_sym.functions.leading_terms import with_leading_terms
from jeffreys_sym.numerics.plan import planning
from jeffreys_sym.numerics.plan.regrouping import subexpressions
from jeffreys_sym.numerics.plan.row_sums import is_row_sum
from jeffreys_sym.numerics.spec import Spec

LARGEST = sys.float_info.max
"""It stands for infinity in ball arithmetic, and in a comparison that SymPy would otherwise decide."""
_NEAR = sp.Rational(1, 2**1080)
"""Less than any float. SymPy would take c ≤ 0 to be false, since it knows c as a positive symbol."""
_WORK = 20_000
"""For one limit, so that an export that has none is not held up."""


@dataclass(frozen=True)
class DatumEnd:
    """The low (−1) or high (1) end of a datum's range."""

    span: Range
    side: int

    @property
    def point(self) -> sp.Expr:
        return self.span.high if self.side > 0 else self.span.low

    def is_reached(self, datum: sp.Expr) -> sp.Basic:
        edge = (
            self.side * sp.Integer(int(LARGEST)) if self.point.is_infinite else self.point - self.side * _NEAR
        )
        return datum >= edge if self.side > 0 else datum <= edge


def closed_ends(spec: Spec) -> Iterator[DatumEnd]:
    """The ends at which a datum may lie. Data that are already bound are known to lie there or not."""
    for span in spec.domain.ranges:
        for end, is_closed in ((DatumEnd(span, -1), span.low_closed), (DatumEnd(span, 1), span.high_closed)):
            is_allowed = is_closed and span.symbol in spec.known and end.point.is_number
            if is_allowed and (
                span.symbol not in spec.data or (spec.data[span.symbol] == float(end.point)).any()
            ):
                yield end


def with_limits(spec: Spec) -> Spec:
    """The spec with a case for each closed end at which it needs one.

    An infinite end at which no limit is found is left out of its range, so that a datum there is an error.
    """
    ends = tuple(closed_ends(spec))
    return replace(_with_limits(replace(spec, data={}), ends), data=spec.data) if ends else spec


@lru_cache(maxsize=16)
def _with_limits(spec: Spec, ends: tuple[DatumEnd, ...]) -> Spec:
    for end in ends:
        try:
            entries = [_Limits(spec, end).with_case(entry) for entry in planning.entries(spec)]
        except _NoLimit:
            if end.point.is_infinite:
                span = spec.domain[end.span.symbol]
                span = replace(span, high_closed=False) if end.side > 0 else replace(span, low_closed=False)
                spec = replace(spec, domain=spec.domain.with_range(span))
        else:
            whole = sp.ImmutableMatrix(*spec.expr.shape, entries) if spec.expr.is_Matrix else entries[0]
            spec = replace(spec, expr=whole)
    return spec


class _NoLimit(Exception):
    """No finite limit was found."""


class _Limits:
    """Limits at one end. The algebra finds them, once integrals, sums and cases have been stood in for."""

    def __init__(self, spec: Spec, end: DatumEnd) -> None:
        self._spec, self._end, self._symbol = spec, end, end.span.symbol
        self._total = cache(self._total_of)

    def with_case(self, expr: sp.Expr) -> sp.Expr:
        if self._symbol not in planning.varying(self._spec):
            return self._with_case(expr)
        sums = [part for part in subexpressions(expr) if is_row_sum(part, self._spec.observations)]
        return expr.xreplace({total: self._in_rows(total, self._with_case) for total in sums})

    def _with_case(self, expr: sp.Expr) -> sp.Expr:
        if not (expr.has(self._symbol) and (self._end.point.is_infinite or self._may_be_singular(expr))):
            return expr
        # The term k log t has no finite limit at t = 0, unless the count k is 0.
        counts = [span.symbol for span in self._spec.domain.ranges if span.integer and span.low == 0]
        zeros = [{k: sp.S.Zero} for k in counts if expr.has(k) and self._end.point.is_finite]
        for zero in ({}, *zeros):
            with suppress(_NoLimit):
                if not _is_infinite(found := self._limit(expr.xreplace(zero), self._spec.domain)):
                    is_reached = sp.And(self._end.is_reached(self._symbol), *(k < 1 for k in zero))
                    return sp.Piecewise((found, is_reached), (expr, True))
        raise _NoLimit

    def _may_be_singular(self, expr: sp.Expr) -> bool:
        """Whether a root, a quotient, a logarithm or a special function gets 0 from the datum at its end."""
        for part in subexpressions(expr):
            is_entire = isinstance(part, sp.exp | sp.Indexed) or (
                part.is_Pow and part.exp.is_Integer and part.exp > 0
            )
            if isinstance(part, sp.Pow | sp.Function | sp.Tuple) and not (is_entire or part.is_Piecewise):
                moving = [arg for arg in part.args if isinstance(arg, sp.Expr) and arg.has(self._symbol)]
                if any(sp.S(arg.xreplace({self._symbol: self._end.point})).is_zero for arg in moving):
                    return True
        return False

    def _in_rows(self, total: sp.Sum, change: Callable[[sp.Expr], sp.Expr]) -> sp.Expr:
        """A sum over the observations with its term changed. Meanwhile, each datum is a plain symbol."""
        *inner, rows = total.limits
        entries = {symbol: sp.IndexedBase(symbol)[rows[0]] for symbol in planning.varying(self._spec)}
        term = sp.Sum(total.function, *inner) if inner else total.function
        plain = term.xreplace({entry: symbol for symbol, entry in entries.items()})
        if plain.has(sp.Indexed) and plain.has(self._symbol):
            raise _NoLimit
        changed = change(plain)
        return (
            total
            if changed == plain
            else changed
            if changed == 0
            else total.func(changed.xreplace(entries), rows)
        )

    def _limit(self, expr: sp.Expr, domain: Domain) -> sp.Expr:
        """Where the formula is continuous in its parts, their limits are taken, so that it keeps its form."""
        expr = self._with_cases_decided(expr)
        if not expr.has(self._symbol):
            return expr
        moving = [arg for arg in expr.args if arg.has(self._symbol)]
        if expr.is_Add or (len(moving) == 1 and isinstance(expr, sp.Mul | sp.Pow | sp.log)):
            with suppress(_NoLimit):
                parts = [self._limit(arg, domain) for arg in expr.args]
                found = expr.func(*parts)
                if not sp.Tuple(found, *parts).has(sp.nan, sp.zoo) and not any(map(_is_infinite, parts)):
                    return found
        return self._by_algebra(expr, domain)

    def _by_algebra(self, expr: sp.Expr, domain: Domain) -> sp.Expr:
        stand_ins: dict[sp.Expr, sp.Dummy] = {}
        plain = self._plain(expr, domain, stand_ins)
        found = plain = with_leading_terms(plain, self._symbol, self._end.point)
        if plain.has(self._symbol):
            whole = domain + Domain.assumed(sorted(plain.free_symbols, key=sp.default_sort_key))
            with budget.allowance(_WORK):
                found = limit(plain, self._symbol, self._end.point, self._end.side, whole)
        if found is None or found.free_symbols - expr.free_symbols - set(stand_ins.values()):
            raise _NoLimit
        return found.xreplace({name: value for value, name in stand_ins.items()})

    def _with_cases_decided(self, expr: sp.Expr) -> sp.Expr:
        """Without the comparisons in which one side runs off to infinity."""
        decided = {}
        for test in expr.atoms(sp.core.relational.Relational) if self._end.point.is_infinite else ():
            slope = (test.lhs - test.rhs).diff(self._symbol)
            if (slope.is_positive or slope.is_negative) and not slope.has(self._symbol):
                decided[test] = test.func(self._end.side * sp.sign(slope), 0)
        return expr.xreplace(decided)

    def _plain(self, expr: sp.Expr, domain: Domain, stand_ins: dict[sp.Expr, sp.Dummy]) -> sp.Expr:
        """With a symbol for the limit of each part that the algebra cannot read, or an equivalent if that is 0."""
        if not isinstance(expr, sp.Integral | sp.Sum | sp.Piecewise):
            if isinstance(expr, sp.Determinant | sp.Trace) and expr.has(self._symbol):
                raise _NoLimit
            parts = [self._plain(arg, domain, stand_ins) for arg in expr.args]
            return expr if tuple(parts) == expr.args else expr.func(*parts)
        if not expr.has(self._symbol):
            found = expr
        elif expr.is_Piecewise:
            found = sp.Piecewise(*((self._limit(piece, domain), test) for piece, test in expr.args))
        elif is_row_sum(expr, self._spec.observations):
            found = self._in_rows(expr, lambda term: self._limit(term, domain))
        else:
            *inner, (variable, start, stop) = expr.limits
            body = expr.func(expr.function, *inner) if inner else expr.function
            low, high = (self._limit(bound, domain) for bound in (start, stop))
            if low == high and not body.has(self._symbol):
                return self._plain(
                    _sliver(expr, body, low, start if start.has(self._symbol) else stop), domain, stand_ins
                )
            span = Range(variable, low, high, isinstance(expr, sp.Sum))
            found = self._total(self._limit(body, domain + Domain((span,))), span, domain)
        # A part that keeps a test of the datum is constant near the end.
        if found.has(sp.Integral, sp.Sum, sp.Piecewise):
            return stand_ins.setdefault(found, sp.Dummy(real=True))
        return found

    def _total_of(self, body: sp.Expr, span: Range, domain: Domain) -> sp.Expr:
        """An integral or sum, which often closes once the datum has left its range."""
        with budget.allowance(_WORK):
            found = integrals(
                [Definition(body, [sp.S.One], Domain((span,)))], domain.parted([self._symbol])[1]
            )
        if found.values is not None and found.conditions is sp.true:
            return found.values[0]
        return (sp.Sum if span.integer else sp.Integral)(body, (span.symbol, span.low, span.high))


def _is_infinite(expr: sp.Expr) -> bool:
    return any(
        factor.is_Number and factor.is_infinite
        for term in sp.Add.make_args(expr)
        for factor in sp.Mul.make_args(term)
    )


def _sliver(total: sp.Expr, body: sp.Expr, end: sp.Expr, moving: sp.Expr) -> sp.Expr:
    """An integral or sum over a range that shrinks to `end`, up to unknown factors that stay bounded.

    By L'Hôpital's rule a tail is of the order of f²/f′ at its start, whether f falls as a power or faster.
    A limit is accepted only if it is free of the unknown factors.
    """
    variable = total.limits[-1][0]
    size = -sp.sign(end) * body**2 / body.diff(variable) if end.is_infinite else body * (variable - end)
    if isinstance(total, sp.Sum):
        size += sp.Dummy(positive=True) * body
    return sp.Dummy(positive=True) * size.subs(variable, moving)
