"""The rate of a penalised complexity prior, from the prior probability of an event."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

import numpy as np
import sympy
from scipy.optimize import brentq
from sympy import Expr, S, Symbol
from sympy.logic.boolalg import Boolean

from jeffreys_sym.domains import (
    Domain,
    enclosure,
    equal,
    innermost,
    is_continuous,
    is_empty,
    narrowed,
    sign,
    simplified,
    unproved,
)
from jeffreys_sym.errors import InputError, NoSuchPriorError, UnsupportedError
from jeffreys_sym.inputs import Expression
from jeffreys_sym.laws.law import Law
from jeffreys_sym.numerics.plan.solving import solved
from jeffreys_sym.numerics.wide import Array
from jeffreys_sym.parsing import read_expression, write_text
from jeffreys_sym.priors.rules.distance import Distance

Tail = tuple[Expression, Expression]
"""An event, such as "1/sqrt(tau) > 1", and its prior probability."""
Band = tuple[Expr, Expr]
"""The distances from the base between which a part of the range lies."""

# The rates at which the probability is scanned for a solution, in units of one over a typical distance.
_SCAN = np.geomspace(1e-6, 1e4, 201)
# A rate with no closed form is written as the nearest fraction with no larger denominator, good to 1e-13.
_LARGEST_DENOMINATOR = 10**7


def read_tail(law: Law, tail: Tail) -> tuple[Boolean, Expr]:
    """The event as a condition on the parameter, and its probability."""
    example = 'Give an event and its probability, as in ("1/sqrt(tau) > 1", 0.01).'
    if isinstance(tail, str) or not isinstance(tail, Sequence) or len(tail) != 2:
        raise InputError("Cannot read tail.", example)
    indicator, probability = (read_expression(part, law.scope, events=True)[0] for part in tail)
    is_event = isinstance(indicator, sympy.Piecewise) and [value for value, _ in indicator.args] == [1, 0]
    if not is_event or not indicator.has(*law.params.symbols) or indicator.has(*law.support.symbols):
        raise InputError(
            f"The event in tail is no condition on {law.params.symbols[0]} that may fail.", example
        )
    if (
        probability.free_symbols - {*law.known.symbols}
        or sign(probability * (1 - probability), law.known) != 1
    ):
        raise InputError(
            f"The probability in tail is {write_text(probability)}.", "Give one between 0 and 1."
        )
    return indicator.args[0][1], probability


def rate_for(distance: Distance, event: Boolean, probability: Expr) -> Expr:
    """The rate at which the normalised prior gives the event this probability."""
    if (sides := distance.sides()) is None:
        raise _unsupported("the prior's range is no plain interval")
    whole = [(S.Zero, _distance_at(distance, end, side)) for side, end in sides]
    bands = [band for side, _ in sides for band in _bands(distance, event, side)]
    if not bands:
        raise InputError("The event in tail holds nowhere in the range of the parameter.")
    edges = {edge for band in (*bands, *whole) for edge in band} - {S.Zero, S.Infinity}
    if len(edges) == 1 and all(far is S.Infinity for _, far in whole):
        rate = _closed_rate(edges.pop(), bands, len(whole), probability)
        if sign(rate, distance.square.known) == 1 or (
            rate.has(sympy.Integral, sympy.Sum) and not rate.free_symbols
        ):
            return simplified(rate, distance.square.known)
    if sympy.Tuple(probability, *edges, *whole).free_symbols:
        raise _unsupported("the rate has no closed form in the known constants")
    return _numerical_rate(_in_floats(bands), _in_floats(whole), float(probability))


def _unsupported(cause: str) -> UnsupportedError:
    return UnsupportedError(f"We cannot find the rate from the tail: {cause}.", "Give the rate itself.")


def _distance_at(distance: Distance, point: Expr, side: int) -> Expr:
    if (found := distance.at(point, side)) is None:
        raise _unsupported(f"we found no limit of the distance at {distance.symbol} = {write_text(point)}")
    return found


def _as_bound(gap: Expr, symbol: Symbol, domain: Domain) -> Expr:
    """A linear expression with the same sign, if the gap is monotonic in the symbol and its root is found."""
    direction, root = sign(gap.diff(symbol), domain), solved(gap, symbol, S.Zero)
    if not direction or root is None or not is_continuous(gap, symbol, domain):
        return gap
    is_inside = all(sign(own.xreplace({symbol: root}), domain) == 1 for own in domain[symbol].gaps())
    return (
        direction * (symbol - root)
        if is_inside and equal(gap.xreplace({symbol: root}), S.Zero, domain)
        else gap
    )


def _bands(distance: Distance, event: Boolean, side: int) -> list[Band]:
    """The part of one side of the base in which the event holds: one band, or none."""
    symbol, valid = distance.symbol, distance.square.valid
    half = (
        valid if distance.base.is_infinite else narrowed(valid, [side * (symbol - distance.base)], Domain())
    )
    bands: list[Band] = []
    for case in sympy.Or.make_args(event):
        parts = sympy.And.make_args(case)
        if not all(isinstance(part, sympy.Gt | sympy.Ge | sympy.Lt | sympy.Le) for part in parts):
            raise _unsupported("the event is not made of inequalities")
        region = half.where(_as_bound(part.gts - part.lts, symbol, half) for part in parts)
        if is_empty(region):
            continue
        line, others = innermost(region, symbol)
        if is_empty(others):
            continue
        if line.constraints or bands or unproved(others.constraints, half):
            raise _unsupported(
                f"we could not write the event as an interval of {symbol} on each side of the base"
            )
        near, far = (line[symbol].low, line[symbol].high)[::side]
        bands.append((_distance_at(distance, near, side), _distance_at(distance, far, side)))
    return bands


def _closed_rate(edge: Expr, bands: Sequence[Band], side_count: int, probability: Expr) -> Expr:
    """With one finite distance, the probability is linear in exp(−rate·edge)."""
    survival = sympy.Dummy()
    beyond = {S.Zero: S.One, edge: survival, S.Infinity: S.Zero}
    share = sympy.Add(*(beyond[near] - beyond[far] for near, far in bands)) / side_count
    slope = share.diff(survival)
    return sympy.log(slope / (probability - share.xreplace({survival: 0}))) / edge if slope else S.Zero


def _in_floats(bands: Sequence[Band]) -> Array:
    return np.array(
        [[np.inf if d is S.Infinity else float(enclosure(d, {})) for d in band] for band in bands]
    )


def _numerical_rate(bands: Array, whole: Array, probability: float) -> Expr:
    def share(rate: float) -> float:
        masses = (
            -np.exp(-rate * own[:, 0]) @ np.expm1(-rate * (own[:, 1] - own[:, 0])) for own in (bands, whole)
        )
        return float(np.divide(*masses))

    edges = np.append(bands, whole)
    rates = _SCAN / np.min(edges[(edges > 0) & (edges < np.inf)], initial=1.0)
    shares = np.array([share(rate) for rate in rates])
    crossings = np.flatnonzero(np.diff(shares > probability))
    if len(crossings) != 1:
        raise NoSuchPriorError(
            f"{'Several rates give' if len(crossings) else 'No rate gives'} the event the probability {probability:g}. "
            f"As the rate varies, its probability lies between {shares.min():.3g} and {shares.max():.3g}.",
            "Choose a tail that reaches the far end of the range, or another probability.",
        )
    rate = brentq(
        lambda r: share(r) - probability, *rates[crossings[0] : crossings[0] + 2], xtol=1e-300, rtol=1e-15
    )
    return sympy.Rational(Fraction(rate).limit_denominator(int(_LARGEST_DENOMINATOR / min(rate, 1))))
