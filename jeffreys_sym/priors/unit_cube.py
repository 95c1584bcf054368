"""A proper prior as a map from the unit cube: each parameter's quantile, given those before it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import sympy
from numpy.typing import ArrayLike
from sympy import Expr, S, Symbol

from jeffreys_sym.calculus.check import Definition
from jeffreys_sym.calculus.convergence import ImproperIntegral
from jeffreys_sym.calculus.integrals import integrals
from jeffreys_sym.domains import Domain, Range, equal, nested, sign, simplified
from jeffreys_sym.domains.density_forms import tidied_density
from jeffreys_sym.domains.masks import open_parts
from jeffreys_sym.domains.products import constant_and_rest
from jeffreys_sym.errors import InputError, UnsupportedError
from jeffreys_sym.inputs import shape_of_draws
from jeffreys_sym.numerics.plan.solving import linear_slope, solved
from jeffreys_sym.numerics.wide import Array
from jeffreys_sym.priors.numerical_quantiles import (
    Map,
    Quantile,
    map_in_box,
    numpy_function,
    tabulated,
    tied_quantile,
)
from jeffreys_sym.priors.propriety import total_of, total_to_find
from jeffreys_sym.results.formula import FormulaData

# The linear forms of a parameter that are tried as its standardised variable.
_MOST_FORMS = 4


class UnitCube:
    """The function from `u[..., d]` to `θ[..., d]`. It can be pickled, as samplers with several processes need."""

    def __init__(self, content: FormulaData) -> None:
        self._content, self.symbols = content, content.params.symbols
        if free := [symbol for symbol in content.arguments if symbol not in self.symbols]:
            raise InputError(
                f"The prior has the known constant {free[0]}.", f"Give it a value, with given({free[0]}=...)."
            )
        if whole := [span.symbol for span in content.params.ranges if span.integer]:
            raise UnsupportedError(
                f"{whole[0]} is an integer, and we find quantiles only of real parameters."
            )
        self._factors = [
            ([self.symbols.index(symbol) for symbol in factor.over.symbols], _map_of(factor))
            for factor in total_to_find(content).factors()
        ]

    def __call__(self, u: ArrayLike) -> Array:
        levels = np.asarray(u, dtype=float)
        if levels.shape[-1:] != (len(self.symbols),):
            names = ", ".join(map(str, self.symbols))
            raise InputError(
                f"u has the shape {levels.shape}.", f"Its last axis needs an entry for each of {names}."
            )
        if not ((levels >= 0) & (levels <= 1)).all():
            raise InputError("u holds a value that is not between 0 and 1.")
        # An end of the cube stands for the nearest level inside it, so that each parameter stays in its range.
        rows = np.clip(levels, 1e-300, 1 - 2.0**-53).reshape(-1, len(self.symbols))
        values = np.empty(rows.shape)
        for columns, mapped in self._factors:
            values[:, columns] = mapped(rows[:, columns])
        return values.reshape(levels.shape)

    def __reduce__(self) -> tuple[object, ...]:
        return UnitCube, (self._content,)

    def draws(self, size: int | tuple[int, ...], rng: np.random.Generator | int | None) -> Array:
        return self(np.random.default_rng(rng).random((*shape_of_draws(size), len(self.symbols))))


def _conditionals(factor: ImproperIntegral) -> Iterator[ImproperIntegral]:
    """For each of some tied parameters, its density given the earlier ones, with the later ones integrated out."""
    order = factor.over.symbols
    over = nested(factor.over, Domain(), order)
    density = factor.integrand * sympy.Piecewise(
        (1, sympy.And(*(gap > 0 for gap in over.constraints))), (0, True)
    )
    for place, symbol in enumerate(order):
        earlier, own, later = (
            Domain(tuple(over[s] for s in part)) for part in (order[:place], [symbol], order[place + 1 :])
        )
        constant, moving = constant_and_rest(density, later.symbols)
        marginal = (
            constant * total_of(ImproperIntegral(moving, later, earlier + own))[0]
            if later.ranges
            else density
        )
        yield ImproperIntegral(constant_and_rest(marginal, [symbol])[1], own, earlier)


def _map_of(factor: ImproperIntegral) -> Map:
    """The map for some tied parameters."""
    # The marginals of an open density would be integrals of integrals, which take minutes.
    if any(open_parts(factor.integrand)) and (in_box := map_in_box(factor)) is not None:
        return in_box
    quantiles: list[Quantile] = []

    def mapped(levels: Array) -> Array:
        values = np.empty(levels.shape)
        for place, quantile in enumerate(quantiles):
            values[:, place] = quantile(levels[:, : place + 1], values[:, :place])
        return values

    for conditional in _conditionals(factor):
        quantiles.append(_quantile(conditional, mapped))
    return mapped


def _quantile(conditional: ImproperIntegral, map_of_earlier: Map) -> Quantile:
    earlier = conditional.constants
    if (formula := _closed_quantile(conditional)) is not None:
        function = numpy_function(formula, Domain((_LEVEL,)) + earlier)
        return lambda levels, given: function(levels[:, -1], *given.T)
    if not earlier.ranges:
        table = tabulated(conditional)
        return lambda levels, _: table(levels[:, -1])
    if (found := next(_standardised(conditional), None)) is None:
        return tied_quantile(conditional, map_of_earlier)
    shift, scale, table = (
        numpy_function(found[0], earlier),
        numpy_function(found[1], earlier),
        tabulated(found[2]),
    )
    return lambda levels, given: shift(*given.T) + scale(*given.T) * table(levels[:, -1])


_LEVEL = Range(Symbol("_level", positive=True), S.Zero, S.One)


def _closed_quantile(conditional: ImproperIntegral) -> Expr | None:
    """The quantile as a formula, if the distribution function closes and can be solved."""
    (span,), earlier, density = conditional.over.ranges, conditional.constants, conditional.integrand
    if any(open_parts(density)):
        return None
    inner = replace(span, symbol=Symbol("_inner", **span.symbol.assumptions0), high=span.symbol)
    part = Definition(density.xreplace({span.symbol: inner.symbol}), [S.One], Domain((inner,)))
    found, total = integrals([part], earlier + conditional.over), total_of(conditional)[0]
    if (
        not found.values
        or found.conditions is not S.true
        or any(open_parts(share := found.values[0] / total))
    ):
        return None
    formula = solved(simplified(share, earlier + conditional.over), span.symbol, _LEVEL.symbol)
    # The distribution function rises, so a solution that lies inside the range is the only one there.
    domain = earlier + Domain((_LEVEL,))
    if formula is None or any(sign(gap.xreplace({span.symbol: formula}), domain) != 1 for gap in span.gaps()):
        return None
    return formula if equal(share.xreplace({span.symbol: formula}), _LEVEL.symbol, domain) else None


def _standardised(conditional: ImproperIntegral) -> Iterator[tuple[Expr, Expr, ImproperIntegral]]:
    """A shift and a scale in the earlier parameters, such that (θ − shift)/scale has a law that is free of them."""
    (span,), earlier, density = conditional.over.ranges, conditional.constants, conditional.integrand
    symbol, variable = span.symbol, Symbol("_standard", real=True)
    if span.low.is_finite and span.high.is_finite:
        candidates = [(span.low, span.high - span.low)]
    else:
        candidates = [(next((end for end in (span.low, span.high) if end.is_finite), S.Zero), S.One)]
        candidates += _linear_forms(density, symbol, earlier)[:_MOST_FORMS]
    for shift, scale in candidates:
        ends = [
            end if end.is_infinite else simplified((end - shift) / scale, earlier)
            for end in (span.low, span.high)
        ]
        if any(end.free_symbols for end in ends):
            continue
        own = Domain((Range(variable, *ends),))
        standard = tidied_density(density.xreplace({symbol: shift + scale * variable}), own, earlier + own)
        if not standard.has(*earlier.symbols):
            yield shift, scale, ImproperIntegral(standard, own, Domain())


def _linear_forms(density: Expr, symbol: Symbol, earlier: Domain) -> list[tuple[Expr, Expr]]:
    """The shifts and scales that the density suggests, by its parts of the form a + b·θ and c·(a + b·θ)^k."""
    found = []
    for part in sympy.preorder_traversal(density):
        if isinstance(part, Expr) and part.has(symbol):
            factor, rest = part.as_independent(symbol, as_Add=False)
            base, power = rest.as_base_exp()
            if power.is_number and (slope := linear_slope(base, symbol)) is not None:
                scale = simplified(1 / (sympy.Abs(slope) * sympy.Abs(factor) ** (1 / power)), earlier)
                found.append((-base.xreplace({symbol: S.Zero}) / slope, scale))
    return [pair for pair in dict.fromkeys(found) if sympy.Tuple(*pair).free_symbols]
