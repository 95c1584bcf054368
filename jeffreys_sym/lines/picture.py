"""The picture of a fit."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from jeffreys_sym.errors import UnsupportedError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from jeffreys_sym.lines.fit import LineFit

_MOST_POINTS = 5000
"""More would only overprint, and make the figure slow to draw."""


def plot_fit(fit: LineFit, ax: Axes | None, level: float) -> Axes:
    try:
        import matplotlib.pyplot as plt
    except ImportError as error:
        raise UnsupportedError("Plots need Matplotlib. Install it with: pip install matplotlib") from error

    left, right = fit.x.min(), fit.x.max()
    margin = (right - left) / 20 or np.max(fit.errors.sx if fit.errors else 1)
    grid = np.linspace(left - margin, right + margin, 101)
    line = fit.predict(grid)
    band = line.interval(level)
    ax = plt.subplots()[1] if ax is None else ax
    [drawn] = ax.plot(grid, line.median(), label="posterior median")
    ax.fill_between(
        grid, *band, color=drawn.get_color(), alpha=0.25, lw=0, label=f"{100 * level:g}% credible band"
    )

    count = len(fit.x)
    shown = np.random.default_rng(0).choice(count, min(count, _MOST_POINTS), replace=False)
    sx, sy = (np.broadcast_to(s, count)[shown] for s in fit.errors[:2]) if fit.errors else (None, None)
    label = "data" if count == len(shown) else f"{len(shown):,} of {count:,} points"
    style: dict[str, Any] = (
        {"ms": 4, "color": "0.2", "elinewidth": 0.8}
        if count < 200
        else {"ms": 1, "color": "0.6", "elinewidth": 0.2}
    )
    ax.errorbar(fit.x[shown], fit.y[shown], xerr=sx, yerr=sy, fmt="o", zorder=0.5, label=label, **style)
    ax.set_xlabel(ax.get_xlabel() or "x")
    ax.set_ylabel(ax.get_ylabel() or "y")
    ax.legend(frameon=False)
    return ax
