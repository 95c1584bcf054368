"""A curve or contours of a numeric function, in a window that suits its ranges."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sympy import Expr, Symbol

from jeffreys_sym.display.latex.formulas import latex
from jeffreys_sym.errors import InputError, UnsupportedError
from jeffreys_sym.numerics.spec import Spec
from jeffreys_sym.parsing import Scope, read_names

Array = NDArray[np.float64]
Window = tuple[float, float]

_CURVE_POINTS, _CONTOUR_POINTS, _PROBE_POINTS = 400, 80, 141
# The length shown of an infinite range, where the function suggests no scale of its own.
_REACH = 5.0


class _Slice:
    """The function with some symbols held, and the rest free."""

    def __init__(self, function: Callable[..., Any], spec: Spec, given: Mapping[Symbol, Any]) -> None:
        self.function, self.spec = function, spec
        self.ranges = {r.symbol: r for r in spec.domain.nested()}
        self.point = dict(given)
        varying = spec.observations.varying if spec.observations else ()
        for symbol in dict.fromkeys([*self.ranges, *spec.symbols]):
            if symbol in self.point:
                continue
            low, high = self.ends(symbol, self.point)
            self.point[symbol] = self._typical(symbol, low, high)
            if symbol in varying:
                self.point[symbol] = _inside(_default_window(low, high), 5)

    def _typical(self, symbol: Symbol, low: float, high: float) -> float:
        if symbol in self.ranges and self.ranges[symbol].integer:
            return min(max(10, low), high)
        # A primed parameter equal to its partner is often a special case, so it sits elsewhere.
        shift = 1.0 if symbol.name.endswith("'") else 0.0
        if math.isfinite(low) and math.isfinite(high):
            return low + (high - low) * (0.5 + shift / 4)
        return low + 1 + shift if math.isfinite(low) else high - 1 - shift if math.isfinite(high) else shift

    def ends(self, symbol: Symbol, point: Mapping[Symbol, Any]) -> Window:
        if symbol not in self.ranges:
            return -math.inf, math.inf

        def number(end: Expr, otherwise: float) -> float:
            value = end.subs({s: v for s, v in point.items() if np.ndim(v) == 0})
            return float(value) if value.is_number and value.is_extended_real else otherwise

        return number(self.ranges[symbol].low, -math.inf), number(self.ranges[symbol].high, math.inf)

    def __call__(self, free: Mapping[Symbol, Array]) -> Array:
        """The values, with NaN where there is none. A prior's 0 outside its ranges is none."""
        point = {**self.point, **free}
        with np.errstate(all="ignore"):
            values = np.array(self.function(*(point[symbol] for symbol in self.spec.symbols)), dtype=float)
        values[~np.isfinite(values)] = np.nan
        if self.spec.outside == 0:
            values[values == 0] = np.nan
        return values

    def settle(self, held: Sequence[Symbol], free: Mapping[Symbol, Array]) -> None:
        """Move the typical values, if they miss the conditions or fall on a singularity."""
        start = dict(self.point)
        for shift in (0.0, 0.25, 2.0, 4.0, 9.0, -0.25, -2.0):
            for symbol in held:
                low, high = self.ends(symbol, self.point)
                moved = start[symbol] + shift
                is_integer = symbol in self.ranges and self.ranges[symbol].integer
                if np.ndim(moved) == 0 and not is_integer:
                    self.point[symbol] = moved if low < moved < high else start[symbol]
            if np.isfinite(self(free)).any():
                return
        raise InputError("The formula has no finite value in this window. Give other values or windows.")

    def widest(self, symbol: Symbol, free: Sequence[Symbol]) -> Window:
        """The ends of a range, over all values of the other free symbol."""
        held = {s: v for s, v in self.point.items() if s not in free}
        others = [s for s in free if symbol in self.ranges and s in self.ranges[symbol].bound_symbols]
        corners = [{s: end} for s in others for end in _default_window(*self.ends(s, held))] or [{}]
        lows, highs = zip(*(self.ends(symbol, held | corner) for corner in corners), strict=True)
        return min(lows), max(highs)

    def window(self, symbol: Symbol, low: float, high: float) -> Window:
        """Where the mass is, if it is finite; and otherwise the start of the part that has values."""
        if math.isfinite(high - low):
            return low, high
        origin = low if math.isfinite(low) else high if math.isfinite(high) else 0.0
        steps = np.geomspace(1e-3, 1e4, _PROBE_POINTS)
        grid = origin + np.concatenate([-steps[::-1], steps])
        grid = grid[(low < grid) & (grid < high)]
        values = np.abs(self({symbol: grid})).reshape(len(grid), -1).sum(axis=1)
        valid = np.flatnonzero(np.isfinite(values))
        if len(valid) < 2:
            return _default_window(low, high)
        mass = np.cumsum(np.nan_to_num(values) * np.gradient(grid))
        first, last = grid[np.searchsorted(mass, [0.05 * mass[-1], 0.95 * mass[-1]])]
        low = grid[valid[0] - 1] if valid[0] > 0 else low
        high = grid[valid[-1] + 1] if valid[-1] + 1 < len(grid) else high
        if (
            self.spec.outside == 0
            and first < last
            and 0.02 < max(abs(first - origin), abs(last - origin)) < 1e3
        ):
            return max(low, first - (last - first) / 3), min(high, last + (last - first) / 3)
        return _default_window(low, high)


def _default_window(low: float, high: float) -> Window:
    if math.isfinite(low):
        return low, high if math.isfinite(high) else low + _REACH * max(1.0, low / 2)
    return (high - _REACH, high) if math.isfinite(high) else (-_REACH, _REACH)


def _inside(window: Window, count: int) -> Array:
    """Evenly spread points that avoid the ends, where the poles are."""
    return window[0] + (window[1] - window[0]) * (np.arange(count, dtype=float) + 0.5) / count


def _free_symbols(spec: Spec, candidates: Sequence[Symbol], windows: Mapping[Symbol, Window]) -> list[Symbol]:
    if windows:
        return list(windows)
    integers = {r.symbol for r in spec.domain.ranges if r.integer}
    candidates = [s for s in candidates if s not in integers] or candidates
    # A divergence is drawn against the first law's parameters.
    candidates = [s for s in candidates if not s.name.endswith("'")] or candidates
    used = [s for s in candidates if spec.expr.has(s)] or candidates[:1]
    return list(used[: 1 if spec.expr.is_Matrix else 2])


def plot(
    function: Callable[..., Any],
    spec: Spec,
    /,
    *,
    label: str,
    ax: Any = None,
    over: Any = None,
    parameters: Sequence[Symbol] = (),
    **values: Any,
) -> Any:
    """Draw a function of `spec.symbols`, and return the axes. `label` is LaTeX math, with or without $.

    `over` names one or two symbols for the axes. Each of `values` holds a symbol at a number, or gives it a
    (low, high) window. By default the axes are the first of `parameters` that the formula uses.
    """
    try:
        import matplotlib.pyplot as plt
    except ImportError as error:
        raise UnsupportedError("Plots need Matplotlib. Install it with: pip install matplotlib") from error

    label = label.strip("$") or r"\mathrm{value}"
    scope = Scope.of(spec.symbols)
    varying = spec.observations.varying if spec.observations else ()
    given: dict[Symbol, Any] = {}
    windows: dict[Symbol, Window] = {}
    for name, value in values.items():
        (symbol,) = read_names(name, scope)
        numbers = _numbers(name, value, symbol in varying)
        if numbers.ndim and symbol not in varying:
            windows[symbol] = float(numbers[0]), float(numbers[1])
        else:
            given[symbol] = numbers[()]
    candidates = [s for s in parameters or spec.symbols if s not in given and s not in varying]
    free = _free_symbols(spec, candidates, windows) if over is None else list(read_names(over, scope))
    free += [symbol for symbol in windows if symbol not in free]
    most = 1 if spec.expr.is_Matrix else 2
    if not 1 <= len(free) <= most or any(symbol in given or symbol in varying for symbol in free):
        wanted = "one symbol" if most == 1 else "one or two symbols"
        raise InputError(f"This plot needs {wanted} to vary, with no fixed value. Name them with over=.")

    section = _Slice(function, spec, given)
    for symbol, value in given.items():
        low, high = section.ends(symbol, given)
        if np.any((value < low) | (value > high)):
            raise InputError(f"{symbol} = {value} is outside its range, {low:g} to {high:g}. Give another.")
    held = [symbol for symbol in spec.symbols if symbol not in free]
    ends = {symbol: section.widest(symbol, free) for symbol in free}
    trial = [_inside(windows.get(symbol) or _default_window(*ends[symbol]), 15) for symbol in free]
    section.settle([s for s in held if s not in given], dict(zip(free, np.meshgrid(*trial), strict=True)))
    for symbol in free:
        if symbol not in windows:
            low, high = section.widest(symbol, free)
            windows[symbol] = (
                section.window(symbol, low, high) if len(free) == 1 else _default_window(low, high)
            )

    ax = plt.subplots(layout="constrained")[1] if ax is None else ax
    shown = [s for s in held if spec.expr.has(s)]
    title = ", ".join(f"${latex(symbol)} = {_shown(section.point[symbol])}$" for symbol in shown)
    if len(free) == 1:
        _curves(ax, section, free[0], windows[free[0]], label, title)
    else:
        _contours(ax, section, {symbol: windows[symbol] for symbol in free}, label, title)
    return ax


def _numbers(name: str, value: Any, per_observation: bool) -> Array:
    try:
        numbers = np.asarray(value, dtype=float)
    except (TypeError, ValueError):
        numbers = np.array(np.nan)
    is_window = numbers.shape == (2,) and numbers[0] < numbers[1]
    if not np.isfinite(numbers).all() or not (per_observation or is_window or numbers.ndim == 0):
        raise InputError(f"Cannot use {name}={value!r}. Give a number, or a finite window (low, high).")
    return numbers


def _shown(value: Any) -> str:
    if np.ndim(value) == 0:
        return f"{value:.4g}"
    return (
        "(" + ", ".join([f"{v:.3g}" for v in np.ravel(value)[:5]] + [r"\ldots"] * (np.size(value) > 5)) + ")"
    )


def _curves(ax: Any, section: _Slice, symbol: Symbol, window: Window, label: str, title: str) -> None:
    grid, style = _inside(window, _CURVE_POINTS), "-"
    if symbol in section.ranges and section.ranges[symbol].integer:
        grid, style = np.unique(np.round(grid)), "o"
    values, expr = section({symbol: grid}), section.spec.expr
    curves = {label: values}
    if expr.is_Matrix:
        values = values.reshape(len(grid), *expr.shape)
        places = [
            (i, j) for i, j in np.ndindex(expr.shape) if expr[i, j] != 0 and not (i > j and expr == expr.T)
        ]
        marks = {(i, j): f"{i + 1}" if expr.cols == 1 else f"{i + 1}{j + 1}" for i, j in places}
        curves = {f"{{{label}}}_{{{mark}}}": values[:, i, j] for (i, j), mark in marks.items()}
    earlier = (ax.get_xlim(), ax.get_ylim(), ax.get_ylabel(), ax.get_title()) if ax.lines else None
    for name, curve in curves.items():
        ax.plot(grid, curve, style, label=f"${name}$")

    low, high = _value_window(values)
    ylabel = f"${label}$"
    if earlier:
        window = min(window[0], earlier[0][0]), max(window[1], earlier[0][1])
        low, high = min(low, earlier[1][0]), max(high, earlier[1][1])
        ylabel = ylabel if ylabel == earlier[2] else ""
        if title != earlier[3]:  # The curves differ in what is held, so the legend says it.
            for line in ax.lines:
                held = title if line in ax.lines[-len(curves) :] else earlier[3]
                line.set_label(f"{line.get_label()}, {held}" if held else line.get_label())
            title = ""
    ax.set(xlim=window, ylim=(low, high), xlabel=f"${latex(symbol)}$", ylabel=ylabel, title=title)
    if len(ax.lines) > 1:
        ax.legend()


def _value_window(values: Array) -> Window:
    """All the values, but for the tip of a pole, which would flatten the rest."""
    finite = values[np.isfinite(values)]
    least, low, high, most = np.percentile(finite, [0, 7, 93, 100]) if finite.size else np.zeros(4)
    spread = max(high - low, abs(np.median(finite)) / 2 if finite.size else 0) or 1.0
    low = low - spread / 2 if least < low - 2 * spread else least
    high = high + spread / 2 if most > high + 2 * spread else most
    low = 0.0 if low >= 0 else low - 0.05 * spread
    return float(low), float(high + 0.08 * ((high - low) or 1.0))


def _contours(ax: Any, section: _Slice, windows: Mapping[Symbol, Window], label: str, title: str) -> None:
    from matplotlib.colors import BoundaryNorm
    from matplotlib.ticker import MaxNLocator

    grids = np.meshgrid(*(_inside(window, _CONTOUR_POINTS) for window in windows.values()))
    values = section(dict(zip(windows, grids, strict=True)))
    low, middle, high = np.nanpercentile(values, [1, 50, 98])
    if low > 0 and high > 5 * middle:  # Near a pole, even steps would put all the contours in one corner.
        levels = np.unique([float(f"{level:.1g}") for level in np.geomspace(low, high, 12)])
    else:
        levels = np.asarray(MaxNLocator(12).tick_values(low, high))
    norm = BoundaryNorm(levels, 256, extend="both")
    filled = ax.contourf(*grids, values, levels=levels, norm=norm, extend="both")
    ax.figure.colorbar(filled, ax=ax, label=f"${label}$", format="%g")
    x, y = windows
    ax.set(xlim=windows[x], ylim=windows[y], xlabel=f"${latex(x)}$", ylabel=f"${latex(y)}$", title=title)
