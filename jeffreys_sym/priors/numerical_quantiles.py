"""The quantiles of a parameter given those before it, where they have no formula."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import sympy
from numpy.polynomial.chebyshev import chebpts1
from scipy.special import ndtr, ndtri
from sympy import Expr, S, Symbol

from jeffreys_sym.calculus.convergence import ImproperIntegral
from jeffreys_sym.domains import Domain, Range, log_of
from jeffreys_sym.domains.density_forms import tidied_density
from jeffreys_sym.numerics.box_quantiles import box_quantiles
from jeffreys_sym.numerics.quantiles import Rows, quantiles_by_row, table_of
from jeffreys_sym.numerics.tensor_series import TensorSeries
from jeffreys_sym.numerics.wide import Array
from jeffreys_sym.parsing import Scope
from jeffreys_sym.priors.propriety import total_of
from jeffreys_sym.results.formula import Formula, FormulaData

Quantile = Callable[[Array, Array], Array]
"""From rows of levels, the last being its own, and rows of the earlier parameters, to a parameter's values."""
Map = Callable[[Array], Array]
"""From rows of levels to rows of parameters."""

# The rows that share one pass, so that their values at a few hundred points each stay small.
_ROWS_AT_ONCE = 2048
# A series covers the levels whose normal scores are within this. The rest, 1 in 40,000, are solved one by one.
_LARGEST_SCORE = 4.2
# For each number of earlier parameters, the nodes along each axis of the series that are tried in turn.
_NODES = {1: (32, 64, 128), 2: (32, 56)}
# A series is kept if at this many seeded points it is off by no more than this in the level.
_CHECKS, _LEVEL_ACCURACY = 400, 2e-9


def numpy_function(expr: Expr, domain: Domain) -> Callable[..., Array]:
    """The function of the domain's symbols. The ends of the ranges are included, since rounding may reach one."""
    closed = Domain(tuple(replace(span, low_closed=True, high_closed=True) for span in domain.ranges))
    return Formula(FormulaData(S(expr), closed, Domain(), Scope.of(domain.symbols))).to_numpy()


def _onto(span: Range, z: Symbol) -> tuple[Expr, Expr]:
    """A rising map from the real line onto the range, and its slope. A distance from an end keeps its digits."""
    growth = sympy.exp(z)
    if span.low.is_infinite:
        return (
            (sympy.sinh(z), sympy.cosh(z)) if span.high.is_infinite else (span.high - 1 / growth, 1 / growth)
        )
    if span.high.is_infinite:
        return span.low + growth, growth
    return (span.low + span.high * growth) / (1 + growth), (span.high - span.low) * growth / (1 + growth) ** 2


class _Stretched:
    """A conditional density in a coordinate t in which its tails fall doubly exponentially, even at a pole."""

    def __init__(self, conditional: ImproperIntegral) -> None:
        (span,), earlier, z = conditional.over.ranges, conditional.constants, Symbol("_stretched", real=True)
        (value, slope), domain = _onto(span, z), Domain((Range(z),)) + earlier
        density = conditional.integrand.xreplace({span.symbol: value}) * slope
        density = tidied_density(density, domain, domain, keep_constant=True)
        self._log_density = numpy_function(log_of(density, domain), domain)
        self.from_line = numpy_function(value, domain)
        self.log_total = numpy_function(log_of(total_of(conditional)[0], earlier), earlier)

    def log_density(self, t: Array, *given: Array) -> Array:
        return self._log_density(np.sinh(t), *given) + np.log(np.cosh(t))

    def value(self, t: Array, *given: Array) -> Array:
        return self.from_line(np.sinh(t), *given)

    def places(self, levels: Array, given: Array) -> Array:
        """The t of each level, for a row of levels and a row of earlier parameters at a time."""
        if len(levels) > _ROWS_AT_ONCE:
            parts = np.array_split(np.arange(len(levels)), len(levels) // _ROWS_AT_ONCE + 1)
            return np.concatenate([self.places(levels[rows], given[rows]) for rows in parts])

        def log_densities(rows: Rows, t: Array) -> Array:
            return self.log_density(t, *given[rows].T[..., None])

        return quantiles_by_row(log_densities, self.log_total(*given.T), levels)


def tabulated(density: ImproperIntegral) -> Callable[[Array], Array]:
    """The quantile function of a density that depends on no other parameter."""
    stretched = _Stretched(density)
    table = table_of(stretched.log_density, float(stretched.log_total()))
    return lambda levels: stretched.value(table.ppf(levels))


def map_in_box(factor: ImproperIntegral) -> Map | None:
    """The map for tied parameters in a finite box, if their density is smooth up to its sides."""
    ends = [(span.low, span.high) for span in factor.over.ranges]
    if factor.over.constraints or not all(end.is_number and end.is_finite for pair in ends for end in pair):
        return None
    places = [Symbol(f"_place{k}", real=True) for k in range(len(ends))]
    # A positive parameter is taken in its log, in which priors are the smoother.
    values = [
        low * (high / low) ** ((place + 1) / 2) if low > 0 else low + (high - low) * (place + 1) / 2
        for place, (low, high) in zip(places, ends, strict=True)
    ]
    cube = Domain(tuple(Range(place, S.NegativeOne, S.One) for place in places))
    slopes = sympy.Mul(*(value.diff(place) for value, place in zip(values, places, strict=True)))
    at, log_slope = (
        numpy_function(sympy.ImmutableMatrix(values), cube),
        numpy_function(sympy.log(slopes), cube),
    )
    log_density = numpy_function(log_of(factor.integrand, factor.over), factor.over)
    found = box_quantiles(
        lambda *t: log_density(*np.moveaxis(at(*t)[..., 0], -1, 0)) + log_slope(*t), len(ends)
    )
    return None if found is None else lambda levels: at(*found(levels).T)[..., 0]


def tied_quantile(conditional: ImproperIntegral, earlier: Map) -> Quantile:
    """The quantile of a density whose shape depends on the earlier parameters, which `earlier` gives."""
    stretched = _Stretched(conditional)
    series = _series(stretched, earlier, len(conditional.constants.ranges))

    def quantile(levels: Array, given: Array) -> Array:
        values = np.empty(len(levels))
        covered = (np.abs(ndtri(levels)) <= _LARGEST_SCORE).all(axis=1) & (series is not None)
        if series is not None:
            values[covered] = series(levels[covered], given[covered])
        if not covered.all():
            places = stretched.places(levels[~covered, -1:], given[~covered])[:, 0]
            values[~covered] = stretched.value(places, *given[~covered].T)
        return values

    return quantile


def _series(stretched: _Stretched, earlier: Map, count: int) -> Quantile | None:
    """The quantile as a series in the normal scores of all the levels, in which it is smooth."""
    if count not in _NODES:
        return None
    levels = ndtr(_LARGEST_SCORE * np.random.default_rng(0).uniform(-1, 1, (_CHECKS, count + 1)))
    given = earlier(levels[:, :-1])
    # The values of the parameter between which a series must lie.
    low, high = stretched.value(
        stretched.places(levels[:, -1:] + [-_LEVEL_ACCURACY, _LEVEL_ACCURACY], given).T, *given.T
    )
    for size in _NODES[count]:
        nodes = ndtr(_LARGEST_SCORE * chebpts1(size))
        rows = earlier(np.stack(np.meshgrid(*[nodes] * count, indexing="ij"), axis=-1).reshape(-1, count))
        places = stretched.places(np.tile(nodes, (len(rows), 1)), rows)
        # The parameter itself is the smoother where its law is near normal, and z where its tails are long.
        for values, back in (
            (stretched.value(places, *rows.T[..., None]), lambda value, *_: value),
            (np.sinh(places), stretched.from_line),
        ):
            quantile = partial(_from_series, TensorSeries(values.reshape([size] * (count + 1))), back)
            if ((low <= (found := quantile(levels, given))) & (found <= high)).all():
                return quantile
    return None


def _from_series(series: TensorSeries, back: Callable[..., Array], levels: Array, given: Array) -> Array:
    return back(series(ndtri(levels) / _LARGEST_SCORE), *given.T)
