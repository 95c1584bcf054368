"""The quantiles of a smooth density on the cube [−1, 1]^d, from one series for the whole of it.

Integrating the series gives every marginal, so the density is needed only on one grid.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.polynomial import chebyshev

from jeffreys_sym.numerics.quantiles import inverted
from jeffreys_sym.numerics.tensor_series import coefficients
from jeffreys_sym.numerics.wide import Array

# For each number of variables, the nodes along each axis that are tried in turn.
_NODES = {2: (24, 48, 96), 3: (20, 36)}
# The last coefficients must fall to this share of the least value, which leaves 1e-8 in every conditional level.
_ACCURACY = 2e-9


def box_quantiles(log_density: Callable[..., Array], count: int) -> Callable[[Array], Array] | None:
    """The map from rows of levels to rows of points, or `None` if the density is too rough for a series."""
    for size in _NODES.get(count, ()):
        logs = log_density(*np.meshgrid(*[chebyshev.chebpts1(size)] * count, indexing="ij"))
        if not np.isfinite(logs).all():
            return None
        series = values = np.exp(logs - logs.max())
        for axis in range(count):
            series = coefficients(series, axis)
        last = max(np.abs(np.take(series, [-2, -1], axis)).max() for axis in range(count))
        if last < _ACCURACY * values.min():
            marginals = [series]
            while marginals[0].ndim > 1:
                marginals.insert(0, chebyshev.chebint(marginals[0], lbnd=-1, axis=-1).sum(axis=-1))
            return partial(_points, marginals)
    return None


def _points(marginals: list[Array], levels: Array) -> Array:
    points = np.empty(levels.shape)
    for place, series in enumerate(marginals):
        rows = np.broadcast_to(series, (len(levels), *series.shape))
        for column in points.T[:place]:
            rows = np.einsum("pk,pk...->p...", chebyshev.chebvander(column, len(series) - 1), rows)
        points[:, place] = inverted(rows.T, chebyshev.chebint(rows.T, lbnd=-1), levels[None, :, place])[0]
    return points
