"""A numeric function with some of its symbols held at numbers, which is what a plot shows."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import sympy
from numpy.typing import NDArray
from sympy import Expr, S, Symbol

from jeffreys_sym.arrays.rows import RowSum
from jeffreys_sym.codegen.targets import to_numpy
from jeffreys_sym.domains import Domain, assuming, log_of, narrowed
from jeffreys_sym.errors import InputError
from jeffreys_sym.numerics.spec import Spec

Array = NDArray[np.float64]
Window = tuple[float, float]

_REACH = 5.0
"""The length shown of an infinite range, where the function suggests no scale of its own."""


def default_window(low: float, high: float) -> Window:
    """A finite range itself, and the start of an infinite one."""
    if math.isfinite(low):
        return low, high if math.isfinite(high) else low + _REACH * max(1.0, low / 2)
    return (high - _REACH, high) if math.isfinite(high) else (-_REACH, _REACH)


def midpoints(window: Window, count: int) -> Array:
    """Evenly spread points that avoid the ends, where the poles are."""
    return window[0] + (window[1] - window[0]) * (np.arange(count, dtype=float) + 0.5) / count


class Section:
    """`point` has a value for each argument: the one that was given, or else a typical one."""

    def __init__(self, function: Callable[..., Any], spec: Spec, given: Mapping[Symbol, Any]) -> None:
        self._function, self.spec = function, spec
        self.arguments = [symbol for symbol in spec.symbols if symbol not in spec.data]
        valid = assuming(spec.domain, spec.conditions)
        self._valid = narrowed(replace(valid, constraints=()), valid.constraints, Domain())
        self.ranges = {span.symbol: span for span in self._valid.nested()}
        self.point = {**spec.data, **given}
        varying = spec.observations.varying if spec.observations else ()
        for symbol in dict.fromkeys([*self.ranges, *self.arguments]):
            if symbol not in self.point:
                ends = self.ends(symbol, self.point)
                is_column = symbol in varying
                self.point[symbol] = (
                    self._column(symbol, *ends) if is_column else self._typical(symbol, *ends)
                )
        self.is_open = not all(isinstance(own, RowSum) for own in spec.expr.atoms(sympy.Integral, sympy.Sum))
        """Whether each value takes a quadrature, so that fewer are asked for."""
        self.has_data = any(symbol in varying for symbol in (*spec.data, *given))
        """Whether it depends on a sample, which can put a narrow peak anywhere."""
        self.is_density = spec.outside == 0 or spec.outside == S.NegativeInfinity
        """Whether it is a prior, a posterior or a likelihood, or the log of one."""

    def is_integer(self, symbol: Symbol) -> bool:
        return symbol in self.ranges and self.ranges[symbol].integer

    def _typical(self, symbol: Symbol, low: float, high: float) -> float:
        if self.is_integer(symbol):
            return min(max(10, low), high)
        # A primed parameter equal to its partner is often a special case, so it sits elsewhere.
        shift = 1.0 if symbol.name.endswith("'") else 0.0
        if math.isfinite(low) and math.isfinite(high):
            return low + (high - low) * (0.5 + shift / 4)
        return low + 1 + shift if math.isfinite(low) else high - 1 - shift if math.isfinite(high) else shift

    def _column(self, symbol: Symbol, low: float, high: float) -> Array:
        """Typical values for each observation, as many as the columns that have numbers."""
        count = self.spec.observations.count if self.spec.observations else S.One
        lengths = [len(value) for value in self.point.values() if np.ndim(value)]
        column = midpoints(
            default_window(low, high), int(count) if count.is_Integer else max(lengths, default=5)
        )
        return np.round(column) if self.is_integer(symbol) else column

    def ends(self, symbol: Symbol, point: Mapping[Symbol, Any]) -> Window:
        """The ends of a range at a point. One that the point does not settle is infinite."""
        if symbol not in self.ranges:
            return -math.inf, math.inf

        def number(end: Expr, otherwise: float) -> float:
            value = end.subs({s: point[s] for s in end.free_symbols if s in point and np.ndim(point[s]) == 0})
            return float(value) if value.is_number and value.is_extended_real else otherwise

        return number(self.ranges[symbol].low, -math.inf), number(self.ranges[symbol].high, math.inf)

    def widest(self, symbol: Symbol, free: Sequence[Symbol]) -> Window:
        """The ends of a range, over all values of the other free symbols."""
        held = {s: v for s, v in self.point.items() if s not in free}
        others = [s for s in free if symbol in self.ranges and s in self.ranges[symbol].bound_symbols]
        corners = [{s: end} for s in others for end in default_window(*self.ends(s, held))] or [{}]
        lows, highs = zip(*(self.ends(symbol, held | corner) for corner in corners), strict=True)
        return min(lows), max(highs)

    def _evaluated(self, function: Callable[..., Any], free: Mapping[Symbol, Any]) -> Array:
        point = {**self.point, **free}
        with np.errstate(all="ignore"):
            return np.array(function(*(point[symbol] for symbol in self.arguments)), dtype=float)

    def __call__(self, free: Mapping[Symbol, Any]) -> Array:
        """The values, with NaN where there is none. A prior's 0 outside its ranges is none."""
        values = self._evaluated(self._function, free)
        return np.where(np.isfinite(values) & ((values != 0) | (self.spec.outside != 0)), values, np.nan)

    @cached_property
    def _log_function(self) -> Callable[..., Any]:
        spec = self.spec
        log = log_of(spec.expr, self._valid)
        return to_numpy(replace(spec, expr=log, outside=S.NegativeInfinity, unmet=S.NegativeInfinity))

    def log_density(self, free: Mapping[Symbol, Any]) -> Array:
        """The log of a density, with −∞ where there is none. It survives where the density underflows."""
        with np.errstate(all="ignore"):
            if self.spec.outside != 0:
                logs = self(free)
            elif self.has_data or (np.isnan(logs := np.log(self(free))).mean() > 0.9 and not self.is_open):
                logs = self._evaluated(self._log_function, free)
        return np.where(np.isfinite(logs), logs, -np.inf)

    def settle(self, held: Sequence[Symbol], free: Mapping[Symbol, Array]) -> None:
        """Move the typical values if they miss the conditions or hit a singularity. `free` is a trial grid."""
        if self.has_data and self.is_density and np.isfinite(self.log_density({})):
            return
        start = dict(self.point)
        for shift in (0.0, 0.25, 2.0, 4.0, 9.0, -0.25, -2.0):
            for symbol in held:
                low, high = self.ends(symbol, self.point)
                moved = start[symbol] + shift
                if np.ndim(moved) == 0 and not self.is_integer(symbol):
                    self.point[symbol] = moved if low < moved < high else start[symbol]
            if np.isfinite(values := self(free)).any():
                if self.is_density and np.isnan(self({})):
                    self.point |= {s: float(grid.flat[np.nanargmax(values)]) for s, grid in free.items()}
                return
        self.point = start
        if self.is_density and np.isfinite(self.log_density(free)).any():
            return  # It only underflows here, and its mass is elsewhere.
        raise InputError("The formula has no finite value in this window.", "Give other values or windows.")
