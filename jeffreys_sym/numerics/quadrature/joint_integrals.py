"""Integrals over a whole domain, put together from those over its independent parts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache, reduce
from operator import add
from typing import NamedTuple

import numpy as np
from sympy import Expr, S, Symbol

from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.numerics.quadrature.factoring import independent_parts, separated
from jeffreys_sym.numerics.quadrature.problems import Problem, problem
from jeffreys_sym.numerics.wide import ZERO, Array, Wide, choose

Values = Mapping[Symbol, Wide]


class Integrals(NamedTuple):
    """Arrays of shape (columns, points). Arithmetic on them carries the errors along."""

    value: Wide
    magnitude: Wide
    error: Wide
    converged: Array

    def column(self, index: Array) -> Integrals:
        def picked(array: Array) -> Array:
            return np.broadcast_to(array, self.converged.shape)[index]

        return Integrals(
            self.value.map(picked), self.magnitude.map(picked), self.error.map(picked), self.converged[index]
        )

    def plus(self, other: Integrals) -> Integrals:
        value, magnitude, error = map(add, self[:3], other[:3])
        return Integrals(value, magnitude, error, self.converged & other.converged)

    def times(self, other: Integrals) -> Integrals:
        error = self.error * other.magnitude + self.magnitude * other.error
        converged = self.converged & other.converged
        return Integrals(self.value * other.value, self.magnitude * other.magnitude, error, converged)


def _solved(task: Problem, values: Values, count: int, tolerance: float) -> Integrals:
    totals = task.totals(values, count, tolerance)
    value, magnitude, error = (Wide(part, totals.scale) for part in totals[:3])
    return Integrals(value, magnitude, error, task.converged(totals, tolerance))


@lru_cache(maxsize=128)
def _parts(exprs: tuple[Expr, ...], over: Domain) -> Sequence[Domain]:
    return independent_parts(exprs, over) if len(over.ranges) > 1 else [over]


def mean_columns(
    density: Expr,
    multipliers: tuple[Expr, ...],
    over: Domain,
    breaks: tuple[Expr, ...],
    values: Values,
    count: int,
    tolerance: float,
    signed: bool = False,
) -> list[Integrals]:
    """The integral of the density times each multiplier. `signed` is as for an `Axis`."""
    parts = _parts((density, *multipliers), over)
    if len(parts) == 1:
        whole = _solved(
            problem(density, over, multipliers, None, breaks, signed=signed), values, count, tolerance
        )
        return [whole.column(index) for index in range(len(multipliers))]
    sums = [separated(multiplier, parts) for multiplier in multipliers]
    wanted = [tuple(dict.fromkeys(term[i] for terms in sums for term in terms)) for i in range(len(parts))]
    columns: list[list[Integrals]] = [[] for _ in multipliers]
    for weights in separated(density, parts):
        solved = [
            _solved(
                problem(weight, part, factors, None, _usable(breaks, over, part), signed=signed),
                values,
                count,
                tolerance,
            )
            for weight, part, factors in zip(weights, parts, wanted, strict=True)
        ]
        for column, terms in zip(columns, sums, strict=True):
            for term in terms:
                factors = [solved[i].column(wanted[i].index(factor)) for i, factor in enumerate(term)]
                column.append(reduce(Integrals.times, factors))
    return [reduce(Integrals.plus, column) for column in columns]


def score_matrix(
    density: Expr,
    params: tuple[Symbol, ...],
    over: Domain,
    breaks: tuple[Expr, ...],
    values: Values,
    count: int,
    tolerance: float,
) -> Integrals:
    """With arrays of shape (m + 1, m + 1, points)."""
    parts = _parts((density,), over)
    terms = separated(density, parts) if len(parts) > 1 else []
    if len(terms) != 1:
        parts, terms = [over], [[density]]
    first, second = np.triu_indices(len(params) + 1)
    index = np.empty((len(params) + 1,) * 2, dtype=int)
    index[first, second] = index[second, first] = np.arange(len(first))
    tasks = [
        problem(f, part, (), params, _usable(breaks, over, part))
        for f, part in zip(terms[0], parts, strict=True)
    ]
    return reduce(_joint_scores, (_solved(task, values, count, tolerance).column(index) for task in tasks))


def _joint_scores(a: Integrals, b: Integrals) -> Integrals:
    """For independent parts the scores add: (s + t)(s + t)ᵀ = s sᵀ + t tᵀ + s tᵀ + t sᵀ, but s₀ is 1."""
    row, column = np.indices(a.converged.shape[:2])
    zero = 0 * row

    def term(left: tuple[Array, Array], right: tuple[Array, Array], present: Array) -> Integrals:
        found = a.column(left).times(b.column(right))
        value, magnitude, error = (choose(present[..., None], part, ZERO) for part in found[:3])
        return Integrals(value, magnitude, error, found.converged | ~present[..., None])

    both = (row > 0) & (column > 0)
    terms = [
        term((row, column), (zero, zero), zero == 0),
        term((zero, zero), (row, column), row + column > 0),
        term((row, zero), (zero, column), both),
        term((zero, column), (row, zero), both),
    ]
    return reduce(Integrals.plus, terms)


def _usable(breaks: tuple[Expr, ...], over: Domain, part: Domain) -> tuple[Expr, ...]:
    others = set(over.symbols) - set(part.symbols)
    return tuple(place for place in map(S, breaks) if not place.free_symbols & others)
