"""A curve or contours of a numeric function, in a window that suits its ranges."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
from sympy import Symbol

from jeffreys_sym.arrays.vectors import is_vector
from jeffreys_sym.display.latex.formulas import latex
from jeffreys_sym.display.sections import Array, Section, Window, default_window, midpoints
from jeffreys_sym.display.windows import PlotAxis, axes_for, move_to_peak, value_window
from jeffreys_sym.errors import InputError, UnsupportedError
from jeffreys_sym.numerics.spec import Spec
from jeffreys_sym.parsing import Scope, read_names

# The points along each axis of a curve and of contours, and the same where each value takes a quadrature.
_POINTS, _OPEN_POINTS = (400, 80), (100, 20)
# A prior is drawn on a log scale if its values differ by these factors, near a pole and as it grows.
_POLE_RATIO, _GROWTH_RATIO = 1000, 30
# The contours of a log-likelihood go this far below its peak.
_DEEPEST_FALL = 12
# A density whose log peaks beyond this is drawn relative to its peak, as its own numbers would say nothing.
_LARGEST_LOG = 30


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
    """Draw a function of the unbound `spec.symbols`, and return the axes. `label` is LaTeX math, with or without $.

    `over` names one or two symbols for the axes. Each of `values` holds a symbol at a number, or gives it a
    (low, high) window. By default the axes are the first of `parameters` that the formula uses.
    """
    try:
        import matplotlib.pyplot as plt
    except ImportError as error:
        raise UnsupportedError("Plots need Matplotlib.", "Install it with: pip install matplotlib") from error

    label = label.strip("$") or r"\mathrm{value}"
    arguments = [symbol for symbol in spec.symbols if symbol not in spec.data]
    scope, varying = Scope.of(arguments), spec.observations.varying if spec.observations else ()
    if vectors := [symbol for symbol in arguments if is_vector(symbol)]:
        raise InputError(
            f"A plot has no axis for the vector {vectors[0]}.",
            "Write the predictor with scalar coefficients, as in a + b*t.",
        )
    given, windows = _held_and_windows(values, scope, varying)
    candidates = [s for s in parameters or arguments if s not in given and s not in varying]
    free = _free_symbols(spec, candidates, windows) if over is None else list(read_names(over, scope))
    free += [symbol for symbol in windows if symbol not in free]
    most = 1 if spec.expr.is_Matrix else 2
    if not 1 <= len(free) <= most or any(symbol in given or symbol in varying for symbol in free):
        wanted = "one symbol" if most == 1 else "one or two symbols"
        raise InputError(f"This plot needs {wanted} to vary, with no fixed value.", "Name them with over=.")

    section = Section(function, spec, given)
    for symbol, value in given.items():
        low, high = section.ends(symbol, given)
        if np.any((value < low) | (value > high)):
            raise InputError(
                f"{symbol} = {value} is outside its range, {low:g} to {high:g}.", "Give another."
            )
    held = [symbol for symbol in arguments if symbol not in free]
    unknown = [symbol for symbol in candidates if spec.expr.has(symbol) and not section.is_integer(symbol)]
    if section.is_density and section.has_data and unknown:
        move_to_peak(section, unknown)
    trial = [midpoints(windows.get(s) or default_window(*section.widest(s, free)), 6) for s in free]
    section.settle([s for s in held if s not in given], dict(zip(free, np.meshgrid(*trial), strict=True)))
    axes = axes_for(section, free, windows)

    ax = plt.subplots(layout="constrained")[1] if ax is None else ax
    shown = [symbol for symbol in held if spec.expr.has(symbol)]
    title = ", ".join(f"${latex(symbol)} = {_shown(section.point[symbol])}$" for symbol in shown)
    (_curves if len(free) == 1 else _contours)(ax, section, axes, label, title)
    return ax


def _held_and_windows(
    values: Mapping[str, Any], scope: Scope, varying: Sequence[Symbol]
) -> tuple[dict[Symbol, Any], dict[Symbol, Window]]:
    held, windows = {}, {}
    for name, value in values.items():
        (symbol,) = read_names(name, scope)
        numbers = _numbers(name, value, symbol in varying)
        if numbers.ndim and symbol not in varying:
            windows[symbol] = float(numbers[0]), float(numbers[1])
        else:
            held[symbol] = numbers[()]
    return held, windows


def _numbers(name: str, value: Any, per_observation: bool) -> Array:
    try:
        numbers = np.asarray(value, dtype=float)
    except (TypeError, ValueError):
        numbers = np.array(np.nan)
    is_window = numbers.shape == (2,) and numbers[0] < numbers[1]
    if not np.isfinite(numbers).all() or not (per_observation or is_window or numbers.ndim == 0):
        raise InputError(f"Cannot use {name}={value!r}.", "Give a number, or a finite window (low, high).")
    return numbers


def _shown(value: Any) -> str:
    if np.ndim(value) == 0:
        return f"{value:.4g}"
    return (
        "(" + ", ".join([f"{v:.3g}" for v in np.ravel(value)[:5]] + [r"\ldots"] * (np.size(value) > 5)) + ")"
    )


def _heights(section: Section, grids: Mapping[Symbol, Array], label: str) -> tuple[Array, str]:
    """The values with their label. A likelihood of many observations is given relative to its peak."""
    if section.has_data and section.spec.outside == 0:
        logs = section.log_density(grids)
        if _LARGEST_LOG < abs(logs.max()) < math.inf:
            return np.where(
                np.isfinite(logs), np.exp(np.maximum(logs - logs.max(), -700)), np.nan
            ), rf"{label}\,/\,\max"
    return section(grids), label


def _curves(ax: Any, section: Section, axes: Mapping[Symbol, PlotAxis], label: str, title: str) -> None:
    ((symbol, axis),) = axes.items()
    grid, style = axis.points((_OPEN_POINTS if section.is_open else _POINTS)[0]), "-"
    if section.is_integer(symbol):
        grid, style = np.unique(np.round(grid)), "o"
    (values, label), expr = _heights(section, {symbol: grid}, label), section.spec.expr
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

    window, ylabel = (axis.low, axis.high), f"${label}$"
    low, high = value_window(section, symbol, axis, grid, values)
    if axis.is_log and not earlier:
        ax.set_xscale("log")
    if (not earlier and _needs_log_scale(section, axis, values, high)) or ax.get_yscale() == "log":
        ax.set_yscale("log")
        positive = values[values > 0]
        low, high = (positive.min() / 1.5, positive.max() * 1.5) if positive.size else ax.get_ylim()
    if ax.get_xscale() == "log" and window[0] <= 0:
        window = ax.get_xlim()[0], window[1]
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


def _needs_log_scale(section: Section, axis: PlotAxis, values: Array, top: float) -> bool:
    """Whether a prior rises so steeply that a linear scale, which ends at `top`, would show only the rise."""
    if section.spec.outside != 0 or np.isnan(values).all():
        return False
    low, high, most = np.nanpercentile(values, [7, 93, 100])
    has_mode = axis.holds_mass and not (axis.is_log and np.nanargmax(values) == 0)
    return bool(not has_mode and high > (_POLE_RATIO if top < most else _GROWTH_RATIO) * low > 0)


def _contours(ax: Any, section: Section, axes: Mapping[Symbol, PlotAxis], label: str, title: str) -> None:
    from matplotlib.colors import BoundaryNorm
    from matplotlib.ticker import MaxNLocator

    count = (_OPEN_POINTS if section.is_open else _POINTS)[1]
    grids = np.meshgrid(*(axis.points(count) for axis in axes.values()))
    values, label = _heights(section, dict(zip(axes, grids, strict=True)), label)
    if np.isnan(values).all():
        raise InputError("The formula has no finite value in this window.", "Give other values or windows.")
    low, middle, high, most = np.nanpercentile(values, [1, 50, 98, 100])
    inner = values[1:-1, 1:-1]
    has_mode = most in inner and all(axis.holds_mass for axis in axes.values())
    if has_mode and section.spec.outside != 0:
        low = max(low, most - _DEEPEST_FALL)
    if low > 0 and high > 5 * middle and not has_mode:
        # Near a pole, even steps would put all the contours in one corner.
        steps = np.geomspace(max(low, middle**2 / high), high, 12)
        levels = np.unique([float(f"{level:.1g}") for level in steps])
    else:
        levels = np.asarray(MaxNLocator(12).tick_values(low, most if has_mode else high))
    extend: Literal["max", "both"] = "max" if levels[0] <= 0 <= np.nanmin(values) else "both"
    norm = BoundaryNorm(levels, 256, extend=extend)
    filled = ax.contourf(*grids, values, levels=levels, norm=norm, extend=extend)
    ax.figure.colorbar(filled, ax=ax, label=f"${label}$", format="%g")
    for letter, (symbol, axis) in zip("xy", axes.items(), strict=True):
        ax.set(**{f"{letter}scale": "log" if axis.is_log else "linear"})
        ax.set(**{f"{letter}lim": (axis.low, axis.high), f"{letter}label": f"${latex(symbol)}$"})
    ax.set(title=title)
    if ax.get_xscale() == "linear":
        ax.locator_params(axis="x", nbins=5)  # The long numbers of a narrow window would overlap.
