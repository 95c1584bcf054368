"""The one or two standardised numbers on which a function of many symbols really depends.

A log-prior in μ, σ and a cut c is often -2 log σ + T((c - μ)/σ). We give some symbols reference values,
here μ = 0 and σ = 1, and look among the formula's own parts for numbers that then stand for the other
symbols. A guess is kept if the identity holds at points spread over many orders of magnitude.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, islice, permutations, product
from typing import Any

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from jeffreys_sym.algebra.ranges import Range
from jeffreys_sym.numerics import quadrature
from jeffreys_sym.numerics.plan.regrouping import is_transparent, subexpressions
from jeffreys_sym.numerics.plan.solving import solved
from jeffreys_sym.numerics.wide import Array

Points = dict[sp.Symbol, Array]
Measure = Callable[[Points], Sequence[Any]]
"""A function's values at the points, then bounds on their errors."""

_NEAR, _FAR = 24, 72
"""How many ordinary points test a guess, and how many remote ones then confirm it."""
_MOST_GUESSES = 40
"""Each guess costs an evaluation at the ordinary points, so this bounds the time of an export."""
_LONGEST_NUMBER = 12
"""A standardised number is a short expression. This many parts are allowed in it."""


def coordinate(span: Range, x: sp.Expr) -> sp.Expr:
    """The place of x on an axis that stretches its range over the whole line."""
    gaps = [(1, x - span.low), (-1, span.high - x)]
    logs = [side * sp.log(gap, evaluate=False) for side, gap in gaps if not gap.has(sp.oo, -sp.oo)]
    return sp.Add(*logs) if logs else sp.asinh(x)


def points_at(ranges: Sequence[Range], places: Mapping[sp.Symbol, Array]) -> Points:
    """The inverse of `coordinate`. A symbol with no place is at 0 on its axis, which is its reference value."""
    points: Points = {}
    zero = np.zeros(np.broadcast_shapes(*(np.shape(place) for place in places.values())))
    for span in ranges:
        s = places.get(span.symbol, 0) + zero
        low, high = (_bound(end, points) for end in (span.low, span.high))
        if span.low.is_infinite:
            x = np.sinh(s) if span.high.is_infinite else high - np.exp(-s)
        else:
            x = low + (np.exp(s) if span.high.is_infinite else (high - low) / (1 + np.exp(-s)))
        points[span.symbol] = np.round(x) if span.integer else x
    return points


def _bound(end: sp.Expr, points: Points) -> Array | float:
    return values_at([end], points)[0] if end.free_symbols else float(end)


def values_at(exprs: Sequence[sp.Expr], points: Points) -> Array:
    """One row for each expression."""
    shape = np.shape(next(iter(points.values())))
    found = quadrature.evaluate(exprs, {symbol: x.ravel() for symbol, x in points.items()})
    return found.T.reshape(len(exprs), *shape)


@dataclass(frozen=True)
class Standardised:
    """The identity f(θ) = offset(θ) + T(numbers(θ)), where T is f - offset at the reference values."""

    ranges: tuple[Range, ...]
    """The ranges of the symbols that the numbers stand for, with any bounds written in the numbers."""
    numbers: tuple[sp.Expr, ...]
    offset: sp.Expr

    def offset_at(self, points: Points) -> Array:
        return np.asarray(values_at([self.offset], points)[0])


def standardised(
    expr: sp.Expr, ranges: Sequence[Range], measure: Measure, plain: Sequence[sp.Expr], count: int
) -> Standardised | None:
    """The function in this many numbers. The offset is made of logs and `plain` terms."""
    used = [span for span in ranges if span.symbol in expr.free_symbols]
    logs = [sp.log(span.symbol) for span in used if span.symbol.is_positive]
    basis = list(dict.fromkeys([*logs, *(term.as_coeff_Mul()[1] for term in plain if term.free_symbols)]))
    test, parts = _Test(ranges, measure, basis), _candidates(expr, {span.symbol for span in used})
    # A symbol inside an integral or a special function cannot leave it as part of an offset.
    calls = (e for e in subexpressions(expr) if isinstance(e, sp.Function | sp.Integral | sp.Sum))
    needed = {s for e in calls if not isinstance(e, sp.log | sp.Piecewise | sp.Abs) for s in e.free_symbols}
    needed &= expr.free_symbols
    sections = combinations([span for span in used if not span.integer], count)
    guesses = (guess for kept in sections for guess in _guesses(parts, ranges, kept))
    complete = (guess for guess in guesses if needed <= sp.Tuple(*guess.numbers).free_symbols)
    for guess in islice(complete, _MOST_GUESSES):
        if len(used) == count:
            return guess
        if (offset := test.offset(guess)) is not None:
            return Standardised(guess.ranges, guess.numbers, offset)
    return None


def idle_locations(expr: sp.Expr, ranges: Sequence[Range], measure: Measure) -> list[sp.Symbol]:
    """The real symbols that the function does not depend on, though they stand in its integrands."""
    random, bounding = np.random.default_rng(0), {s for span in ranges for s in span.bound_symbols}
    places = {span.symbol: np.tile(random.uniform(-1, 1, _NEAR), 2) for span in ranges}

    def is_idle(symbol: sp.Symbol) -> bool:
        moved = np.append(np.zeros(_NEAR), random.uniform(-3, 3, _NEAR))
        values, errors, *_ = (x.reshape(2, -1) for x in measure(points_at(ranges, places | {symbol: moved})))
        error = errors.sum(axis=0) + 1e-12
        return bool((error < 1e-9).sum() > _NEAR / 3 and not np.any(np.abs(values[0] - values[1]) > error))

    lines = (span.symbol for span in ranges if span.low.is_infinite and span.high.is_infinite)
    return [symbol for symbol in lines if symbol in expr.free_symbols - bounding and is_idle(symbol)]


def _candidates(expr: sp.Expr, symbols: set[sp.Symbol]) -> list[sp.Expr]:
    """Short parts of the formula that join several symbols, and products and ratios of two symbols."""
    found = []
    for part in subexpressions(expr):
        if isinstance(part, sp.Function | sp.Tuple) or (part.is_Pow and not part.exp.is_Rational):
            found += [arg for arg in part.args if isinstance(arg, sp.Expr)]
    bound = {s for part in found for s in part.free_symbols} - symbols
    found += [part.as_independent(*bound, as_Add=False)[0] for part in found if bound]
    found += [a * b**power for a, b in permutations(sorted(symbols, key=str), 2) for power in (1, -1)]
    short = [
        part
        for part in dict.fromkeys(found)
        if len(part.free_symbols) > 1 and part.free_symbols <= symbols and is_transparent(part)
    ]
    return [part for part in short if len(subexpressions(part)) <= _LONGEST_NUMBER]


def _guesses(parts: list[sp.Expr], ranges: Sequence[Range], kept: Sequence[Range]) -> Iterator[Standardised]:
    """Numbers that are equal to the kept symbols wherever the other symbols have their reference values."""
    reference: dict[sp.Symbol, sp.Expr] = {}
    for span in (span for span in ranges if span not in kept):
        reference[span.symbol] = _reference(span.xreplace(reference))
    symbols, unknown = [span.symbol for span in kept], sp.Dummy(real=True)
    choices = []
    for symbol in symbols:
        numbers = {symbol: None}
        for part in (part for part in parts if symbol in part.free_symbols):
            if (inverse := solved(part.xreplace(reference), symbol, unknown)) is not None:
                number = inverse.xreplace({unknown: part})
                # As it is solved, it may be 0/0 where it need not be, as ((1 + ξz) − 1)/ξ is.
                shorter = sp.cancel(number) if number.is_rational_function() else number
                numbers[shorter if shorter.free_symbols < number.free_symbols else number] = None
        choices.append(list(numbers))
    # The likeliest guesses take in the most symbols, and the shortest of those lose the fewest digits.
    for chosen in sorted(
        product(*choices), key=lambda c: (-len(sp.Tuple(*c).free_symbols), len(subexpressions(*c)))
    ):
        in_numbers = dict(zip(symbols, chosen, strict=True))
        ends = [[end.xreplace(reference).xreplace(in_numbers) for end in (r.low, r.high)] for r in kept]
        spans = tuple(Range(symbol, *pair) for symbol, pair in zip(symbols, ends, strict=True))
        yield Standardised(spans, chosen, sp.S.Zero)


def _reference(span: Range) -> sp.Expr:
    if span.low.is_infinite:
        return sp.S.Zero if span.high.is_infinite else span.high - 1
    return span.low + 1 if span.high.is_infinite else (span.low + span.high) / 2


class _Test:
    """Tests guesses on a function, by comparing its values with those at the same standardised numbers."""

    def __init__(self, ranges: Sequence[Range], measure: Measure, basis: list[sp.Expr]) -> None:
        self.ranges, self.measure, self.basis = ranges, measure, basis
        widths = np.append(np.full(4 * _NEAR, 1.2), np.geomspace(2, 14, _FAR))
        random = np.random.default_rng(0)
        self.points = points_at(
            ranges, {r.symbol: widths * random.uniform(-1, 1, len(widths)) for r in ranges}
        )

    @cached_property
    def _measured(self) -> Sequence[Any]:
        return self.measure(self.points)

    def offset(self, guess: Standardised) -> sp.Expr | None:
        """The offset with which the identity holds, if there is one."""
        near = np.argsort(self._measured[1][:-_FAR])[:_NEAR]  # floats may be poor at most ordinary points
        changes, errors, columns = self._compared(guess, near)
        if len(changes) < len(self.basis) + 4:
            return None
        independent: list[int] = []
        for k in range(len(self.basis)):
            if np.linalg.matrix_rank(columns[:, [*independent, k]], tol=1e-6) > len(independent):
                independent.append(k)
        weights = np.zeros(len(self.basis))
        weights[independent] = np.round(12 * np.linalg.lstsq(columns[:, independent], changes)[0]) / 12
        if not np.all(np.abs(changes - columns @ weights) <= errors):
            return None
        changes, errors, columns = self._compared(guess, slice(None))
        if not len(changes) or not np.all(np.abs(changes - columns @ weights) <= errors):
            return None
        return sp.Add(*(sp.Rational(round(12 * w), 12) * b for w, b in zip(weights, self.basis, strict=True)))

    def _compared(self, guess: Standardised, rows: slice | NDArray[np.intp]) -> tuple[Array, Array, Array]:
        """Where both are accurate: the change in the function, its error, and the change in each basis term."""
        points = {symbol: x[rows] for symbol, x in self.points.items()}
        axes = values_at(
            [coordinate(*pair) for pair in zip(guess.ranges, guess.numbers, strict=True)], points
        )
        moved = points_at(self.ranges, dict(zip((r.symbol for r in guess.ranges), axes, strict=True)))
        values, errors, *_ = self.measure(moved)
        columns = (values_at(self.basis, points) - values_at(self.basis, moved)).T
        errors = errors + self._measured[1][rows] + 1e-11 * (1 + np.abs(values) + np.abs(columns).sum(axis=1))
        good = (errors < 1e-5) & (np.abs(axes) < 12).all(axis=0)
        good &= (
            np.isnan(axes).mean() < 0.05
        )  # or the number leaves the range of the symbol that it stands for
        return (self._measured[0][rows] - values)[good], errors[good], columns[good]
