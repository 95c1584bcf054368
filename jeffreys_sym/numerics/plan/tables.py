"""Piecewise polynomials in one or two variables, fitted to a function within a verified error."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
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
_NARROWEST = 0.4
"""A box that still does not fit at this width holds a singularity, and is left out."""
LARGE = 8
"""Below this, a value's error is absolute, since the offset that is added to it may cancel it."""
_SPOT_CHECKS = np.array([[-0.9993, 0.2718, 0.9991], [0.5772, -0.9989, 0.9995]])
"""Places between the nodes, and beyond the outermost, at which a fit is compared with its function."""


def scale(values: Array) -> Array:
    """What the errors of these values are measured against."""
    return np.asarray(np.maximum(np.abs(values) / LARGE, 1))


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
    """A bound on the error, as a multiple of the value's `scale`."""
    slope: float
    """A bound on each derivative, likewise."""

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
        """The value at one point, with as few calls of NumPy as can be, since each costs far more than its work."""
        for box, coefficients in self._rows:
            if all(low <= x <= high for x, (low, high) in zip(point, box, strict=True)):
                local = [
                    (2 * x - low - high) / (high - low) for x, (low, high) in zip(point, box, strict=True)
                ]
                if len(local) == 2:
                    coefficients = (coefficients @ local[1] ** np.arange(coefficients.shape[1])).tolist()
                return float(_horner(local[0], coefficients))
        return math.nan

    @cached_property
    def _rows(self) -> list[tuple[list[list[float]], Any]]:
        """Each box with its coefficients. Those nearest to the origin come first, as they are asked for most."""
        coefficients = self.coefficients.tolist() if self.coefficients.ndim == 2 else self.coefficients
        return sorted(zip(self.boxes.tolist(), coefficients, strict=True), key=lambda row: reach(row[0]))


def reach(box: Sequence[Sequence[float]]) -> float:
    """How far the box goes from the origin."""
    return float(np.abs(box).max())


def _horner(x: Any, coefficients: Any) -> Any:
    """The polynomial whose coefficients lie along the first axis, with the constant term first."""
    total = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = total * x + coefficient
    return total


@dataclass(frozen=True)
class FittedBox:
    """A box, and the Chebyshev coefficients of the function on it."""

    box: Box
    coefficients: Array

    def __call__(self, *arguments: Array) -> Array:
        local = [
            (2 * x - low - high) / (high - low) for x, (low, high) in zip(arguments, self.box, strict=True)
        ]
        evaluate: Any = chebyshev.chebval if len(local) == 1 else chebyshev.chebval2d
        return np.asarray(evaluate(*local, self.coefficients))


def cover(
    function: Function,
    boxes: Iterable[Box],
    tolerance: float,
    wanted: Callable[[list[Box]], list[Box]] = list,
) -> list[FittedBox]:
    """Pieces for the boxes, or for those of their parts that are `wanted`, which are halved until they fit.

    A call of the function costs far more than one more point does, so each call serves many boxes.
    """
    pieces: list[FittedBox] = []
    waiting = list(boxes)
    while waiting and (waiting := wanted(waiting)):
        rough = dict(zip(waiting, _rough_axes(function, waiting, tolerance), strict=True))
        smooth = [box for box, axis in rough.items() if axis is None]
        fitted = {piece.box: piece for piece in _fits(function, smooth, tolerance)}
        pieces += fitted.values()
        waiting = [half for box, axis in rough.items() if box not in fitted for half in _halves(box, axis)]
    return pieces


def at_each(function: Function, places: Sequence[Sequence[Array]]) -> list[Array]:
    """The function at several sets of points, each given by one flat array for each axis, in one call."""
    if not places:
        return []
    values = function(*map(np.concatenate, zip(*places, strict=True)))
    return np.split(values, np.cumsum([len(axes[0]) for axes in places[:-1]], dtype=int))


def _halves(box: Box, axis: int | None) -> list[Box]:
    axis = int(np.argmax(np.diff(box))) if axis is None else axis
    low, high = box[axis]
    halves = ((low, (low + high) / 2), ((low + high) / 2, high)) if high - low > _NARROWEST else ()
    return [(*box[:axis], half, *box[axis + 1 :]) for half in halves]


def _fits(function: Function, boxes: list[Box], tolerance: float) -> Iterator[FittedBox]:
    """The interpolants whose last coefficients are negligible, and which agree with the function elsewhere."""
    spots = [[_mapped(local, ends) for local, ends in zip(_SPOT_CHECKS, box, strict=False)] for box in boxes]
    grids = [np.meshgrid(*(_mapped(_nodes(), ends) for ends in box), indexing="ij") for box in boxes]
    found = at_each(function, [list(map(np.append, *pair)) for pair in zip(grids, spots, strict=True)])
    for box, places, values in zip(boxes, spots, found, strict=True):
        at_nodes, at_spots = np.split(values, [NODES ** len(box)])
        piece, allowed = (
            FittedBox(box, _transformed(at_nodes.reshape([NODES] * len(box)))),
            _allowed(values, tolerance),
        )
        has_converged = all(_tail(piece.coefficients, axis) <= allowed for axis in range(len(box)))
        if has_converged and np.all(np.abs(piece(*places) - at_spots) <= 2 * allowed):
            yield piece


def table_of(name: str, pieces: Sequence[FittedBox], tolerance: float) -> Table:
    """The pieces as powers, without the terms that are negligible in all of them."""
    pieces = sorted(pieces, key=lambda piece: piece.box)
    series = np.array([piece.coefficients for piece in pieces])
    axes = tuple(range(1, series.ndim))
    spread = np.abs(series).sum(axis=axes) - np.abs(constant := series.reshape(len(pieces), -1)[:, 0])
    least = scale(np.maximum(np.abs(constant) - spread, 0))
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


def _rough_axes(function: Function, boxes: list[Box], tolerance: float) -> list[int | None]:
    """For each box, an axis along which one of its sides does not fit. That spares us the box's whole grid."""
    if len(boxes[0]) == 1:
        return [None] * len(boxes)
    along, across = np.tile(_nodes(), 2), np.repeat(_nodes()[[0, -1]], NODES)
    sides = [[_mapped(np.append(along, across), x), _mapped(np.append(across, along), y)] for x, y in boxes]
    found: list[int | None] = []
    for box, values in zip(boxes, at_each(function, sides), strict=True):
        tails = [
            _tail(_transformed(side), 0) / _allowed(side, tolerance) for side in values.reshape(4, NODES)
        ]
        worst = int(np.argmax(np.diff(box))) if np.isnan(tails).any() else int(np.argmax(tails)) // 2
        found.append(None if np.max(tails) <= 1 else worst)
    return found


def _allowed(values: Array, tolerance: float) -> float:
    return tolerance * float(scale(values).min())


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
