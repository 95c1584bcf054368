"""Known errors, seen from a line."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from jeffreys_sym.errors import InputError
from jeffreys_sym.lines.data import Errors
from jeffreys_sym.lines.frame import Frame
from jeffreys_sym.numerics.wide import Array


def ellipses(factors: Array) -> Array:
    """What `across_line` needs of errors given as by `Frame.error_factors`, along the first axis."""
    (first_x, first_y), (_, second_y) = factors
    # A coordinate with no error would give a = 0 at one angle.
    least = 1e-22 * (first_x**2 + first_y**2 + second_y**2)
    return np.array([first_x, first_y, second_y**2, least, (first_x * second_y) ** 2])


def across_line(
    errors: Array, cos: Array, sin: Array, scatter: Array | float = 0.0
) -> tuple[Array, Array, Array]:
    """a, k and c.

    A point gives two independent readings. Its error across the line has the variance a. Its error along the
    line, less k times that across it, has the variance c = det(errors)/a. `scatter` is a further
    variance in η.
    """
    first_x, first_y, second, least, determinant = errors
    if np.any(scatter):
        second, determinant = second + scatter, determinant + first_x**2 * scatter
    first = first_y * cos - first_x * sin
    a = first * first + second * (cos * cos) + least
    return a, (first * (first_x * cos + first_y * sin) + second * (cos * sin)) / a, determinant / a


def _noise(ellipse: Array, scatters: Array | float, angles: Array, offset_variance: Array) -> Array:
    return across_line(ellipse, np.cos(angles), np.sin(angles), scatters)[0]


def noise_across(
    frame: Frame, errors: Errors, gaussian: bool, scatters: Array | float = 0.0
) -> Callable[[Array, Array], Array] | None:
    """See `LinePosterior`. `scatters` holds each component's further variance in η."""
    if gaussian and errors.sx != 0:
        return None
    return partial(_noise, ellipses(frame.error_factors(errors)), scatters)


def require_fit(misfit: float, count: int) -> None:
    if misfit > 1e11:
        raise InputError(
            f"The points miss every line by about {np.sqrt(misfit / count):.1e} times their errors. "
            "Check the units of sx and sy, or give only their ratio."
        )
