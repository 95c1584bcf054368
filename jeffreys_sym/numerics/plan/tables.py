"""Piecewise polynomials in one or two variables, fitted to a function within a verified error."""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev

from jeffreys_sym.numerics.wide import Array

Box = tuple[tuple[float, float], ...]
"""The low and high end of each axis."""
Function = Callable[..., Array]
"""It takes one array for each axis, and gives NaN where it has no accurate value."""

NODES = 18
"""Along each axis of a box. It is even, so that no node is a centre, where formulas are often singular."""
_NARROWEST = 0.2
"""A box that still does not fit at this width holds a singularity, and is left out."""
_SPOT_CHECKS = np.array([[-0.9993, 0.2718, 0.9991], [0.5772, -0.9989, 0.9995]])
"""Places between the nodes, and beyond the outermost, at which a fit is compared with its function."""


@dataclass(frozen=True, eq=False)
class Table:
    """The data of the operation "table". Its value is NaN outside the boxes.

    In the first box that holds the arguments, each is mapped onto [-1, 1], and the value is the
    polynomial Σ c[k] uᵏ, or Σ c[k, l] uᵏ vˡ. With one argument, the boxes are in order.
    """

    name: str
    boxes: Array
    """Of shape (boxes, arguments, 2)."""
    coefficients: Array
    """Of shape (boxes, n) or (boxes, n, m)."""
    error: float
    """A bound on the error, as a multiple of max(1, |value|)."""
    slope: float
    """A bound on each derivative, as a multiple of max(1, |value|)."""

    def __call__(self, *arguments: Array) -> Array:
        if len(arguments) == 1:
            (x,), (low, high) = arguments, self.boxes[:, 0].T
            box = np.maximum(low.searchsorted(x, side="right") - 1, 0)
            low, high = low[box], high[box]
            value = _horner((2 * x - low - high) / (high - low), self.coefficients.T[:, box])
            return np.where((low <= x) & (x <= high), value, np.nan)
        points = np.stack(np.broadcast_arrays(*arguments), axis=-1)
        low, high = self.boxes[..., 0], self.boxes[..., 1]
        inside = np.all((low <= points[..., None, :]) & (points[..., None, :] <= high), axis=-1)
        box = inside.argmax(axis=-1)
        local = (2 * points - low[box] - high[box]) / (high[box] - low[box])
        rows = _horner(local[..., 1], self.coefficients.T[:, :, box])
        return np.where(inside.any(axis=-1), _horner(local[..., 0], rows), np.nan)

    def at(self, *point: float) -> float:
        """The value at one point. With one argument it makes no call of NumPy, which would cost far more."""
        if len(point) > 1:
            return float(self(*map(np.asarray, point)))
        for low, high, coefficients in self._rows:
            if low <= point[0] <= high:
                return float(_horner((2 * point[0] - low - high) / (high - low), coefficients))
        return math.nan

    @cached_property
    def _rows(self) -> list[tuple[float, float, list[float]]]:
        return list(zip(*self.boxes[:, 0].T.tolist(), self.coefficients.tolist(), strict=True))


def _horner(x: Any, coefficients: Any) -> Any:
    """The polynomial whose coefficients lie along the first axis, with the constant term first."""
    total = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = total * x + coefficient
    return total


@dataclass(frozen=True)
class Piece:
    """A box, and the Chebyshev coefficients of the function on it."""

    box: Box
    coefficients: Array

    def __call__(self, *arguments: Array) -> Array:
        local = [
            (2 * x - low - high) / (high - low) for x, (low, high) in zip(arguments, self.box, strict=True)
        ]
        evaluate = chebyshev.chebval if len(local) == 1 else chebyshev.chebval2d
        return np.asarray(evaluate(*local, self.coefficients))


def cover(
    function: Function, boxes: Iterable[Box], tolerance: float, is_wanted: Callable[[Box], bool]
) -> list[Piece]:
    """Pieces for the parts of the boxes that are wanted, halved until they fit.

    Boxes near the origin come first, so that a function which runs out of work loses only remote ones.
    """
    waiting, pieces = sorted((_remoteness(box), box) for box in boxes), []
    while waiting:
        box = heapq.heappop(waiting)[1]
        if not is_wanted(box):
            continue
        rough = _rough_axis(function, box, tolerance) if len(box) > 1 else None
        if rough is None and (piece := fit(function, box, tolerance)):
            pieces.append(piece)
            continue
        axis = int(np.argmax(np.diff(box))) if rough is None else rough
        low, high = box[axis]
        if high - low > _NARROWEST:
            for half in ((low, (low + high) / 2), ((low + high) / 2, high)):
                part = (*box[:axis], half, *box[axis + 1 :])
                heapq.heappush(waiting, (_remoteness(part), part))
    return pieces


def fit(function: Function, box: Box, tolerance: float) -> Piece | None:
    """The interpolant, if its last coefficients are negligible and it agrees with the function elsewhere."""
    grid = np.meshgrid(*(_mapped(_nodes(), ends) for ends in box), indexing="ij")
    spots = [_mapped(local, ends) for local, ends in zip(_SPOT_CHECKS, box, strict=False)]
    values, expected = np.split(function(*map(np.append, grid, spots)), [grid[0].size])
    piece, allowed = Piece(box, _transformed(values.reshape(grid[0].shape))), _allowed(values, tolerance)
    has_converged = all(_tail(piece.coefficients, axis) <= allowed for axis in range(len(box)))
    return piece if has_converged and np.all(np.abs(piece(*spots) - expected) <= 2 * allowed) else None


def table_of(name: str, pieces: Sequence[Piece], tolerance: float) -> Table:
    """The pieces as powers, without the terms that are negligible in all of them."""
    pieces = sorted(pieces, key=lambda piece: piece.box)
    series = np.array([piece.coefficients for piece in pieces])
    axes = tuple(range(1, series.ndim))
    spread = np.abs(series).sum(axis=axes) - np.abs(constant := series.reshape(len(pieces), -1)[:, 0])
    least = np.maximum(np.abs(constant) - spread, 1)
    series[np.abs(series) < np.expand_dims(least, axes) * tolerance / (2 * NODES ** len(axes))] = 0
    for axis in axes:
        length = 1 + np.max(np.nonzero(series)[axis], initial=1)
        series = np.moveaxis(
            np.moveaxis(series, axis, -1)[..., :length] @ _powers()[:length, :length], -1, axis
        )
    boxes = np.array([piece.box for piece in pieces])
    # Markov's inequality bounds a polynomial's slope by its size and the square of its degree.
    slope = np.max(2 * NODES**2 * spread / least / np.diff(boxes).min(axis=(1, 2)))
    return Table(name, boxes, series, 4 * tolerance, float(f"{slope:.2g}"))


def _remoteness(box: Box) -> float:
    return max(max(low, -high, 0) for low, high in box) - 1e-3 * float(np.diff(box).sum())


def _rough_axis(function: Function, box: Box, tolerance: float) -> int | None:
    """An axis along which a line through the box does not fit. It spares us the whole grid."""
    excesses = []
    for axis, ends in enumerate(box):
        others = _mapped(_nodes()[[0, -1], None], box[1 - axis])
        line = np.broadcast_arrays(_mapped(_nodes(), ends), others)
        rows = function(*(line[::-1] if axis else line))
        excesses.append(max(_tail(_transformed(row), 0) / _allowed(row, tolerance) for row in rows))
    if np.isnan(excesses).any():
        return int(np.argmax(np.diff(box)))
    return int(np.argmax(excesses)) if max(excesses) > 1 else None


def _allowed(values: Array, tolerance: float) -> float:
    return tolerance * max(float(np.abs(values).min()), 1)


def _tail(coefficients: Array, axis: int) -> float:
    """The size of the last two terms, since a function that is even or odd lacks every other one."""
    return float(np.abs(np.take(coefficients, [-2, -1], axis)).max())


def _mapped(local: Array, ends: tuple[float, float]) -> Array:
    return (ends[0] + ends[1]) / 2 + (ends[1] - ends[0]) / 2 * local


@cache
def _nodes() -> Array:
    return np.asarray(chebyshev.chebpts1(NODES))


def _transformed(values: Array) -> Array:
    """From values at the nodes to Chebyshev coefficients, by the polynomials' discrete orthogonality."""
    matrix = chebyshev.chebvander(_nodes(), NODES - 1) * 2 / NODES
    matrix[:, 0] /= 2
    return np.asarray(values @ matrix if values.ndim == 1 else matrix.T @ values @ matrix)


@cache
def _powers() -> Array:
    """Row k holds the coefficients of the Chebyshev polynomial of degree k."""
    rows = [chebyshev.cheb2poly([0] * k + [1]) for k in range(NODES)]
    return np.array([np.pad(row, (0, NODES - len(row))) for row in rows])
