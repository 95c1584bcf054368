"""The matrix operations of `to_numpy` at one point, through BLAS and LAPACK.

The rows are taken in blocks, so time is linear in them and the design is never copied whole.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from jeffreys_sym.numerics.wide import Array

_BLOCK = 2**15
"""Elements at a time, so that a block of the design stays in the cache."""
_LARGEST_TERMS = 1e3
"""While the terms of a predictor are smaller, their rounding errors are below the promised accuracy."""
_MOST_SQUARED_LOSS = 4e3
"""For each column. A design that loses more by being squared is preconditioned first."""
_RANK_DEFICIENT = 1e13
"""A design as collinear as this may be singular but for the rounding of its entries."""
_GRID_BITS = 20
"""Sums of up to 8,192 products of two numbers with this many bits are exact."""


class Design:
    """Blocks of data side by side, each with a factor for its rows. Only a slice of the rows is ever built."""

    def __init__(self, blocks: Sequence[tuple[Array | float | None, Array]]) -> None:
        self._blocks = blocks
        self.shape = len(blocks[0][1]), sum(data.shape[1] for _, data in blocks)

    def __getitem__(self, rows: slice) -> Array:
        parts = [
            data[rows] if scale is None else data[rows] * (scale[rows, None] if np.ndim(scale) else scale)  # type: ignore[index]
            for scale, data in self._blocks
        ]
        return beside(*parts)


Rows = Array | Design


class Factor(NamedTuple):
    """For g = Σ Vᵀ G V: its inverse is S T Tᵀ Sᵀ."""

    log_determinant: float
    loss: float
    whitening: Array
    basis: Array | None = None
    """S, or `None` for the identity."""


def design(*blocks: tuple[Array | float | None, Array]) -> Rows:
    return blocks[0][1] if len(blocks) == 1 and blocks[0][0] is None else Design(blocks)


def beside(*blocks: Array) -> Array:
    """Each column is contiguous, since the blocks are often single columns."""
    return np.concatenate([block.T for block in blocks]).T


def _slices(shape: tuple[int, ...]) -> list[slice]:
    step = max(1024, _BLOCK // shape[1])
    return [slice(start, start + step) for start in range(0, shape[0], step)]


def accurate_product(a: Array, b: Array) -> Array:
    """a @ b, with a million times less rounding error where its terms cancel.

    The leading bits of the two are put on grids on which BLAS multiplies and adds them exactly.
    """

    def unit(matrix: Array) -> Array:
        return np.ldexp(1.0, np.frexp(np.abs(matrix).max(axis=-2, keepdims=True))[1])

    scale = unit(a)
    a, b = a / scale, b * scale.mT
    grid = unit(b) * 2.0**-_GRID_BITS
    a_high, b_high = np.rint(a * 2.0**_GRID_BITS) * 2.0**-_GRID_BITS, np.rint(b / grid) * grid
    return np.asarray(a_high @ b_high + (a_high @ (b - b_high) + (a - a_high) @ b))


def predictor(x: Array, beta: Array) -> Array:
    """X @ beta, also for many points."""
    entries = x.ravel("K")
    if beta.ndim == 1 == x.ndim - 1:
        if not entries.dot(entries) * beta.dot(beta) > _LARGEST_TERMS**2 * len(x):
            return x @ beta
        return np.concatenate([accurate_product(x[rows], beta[:, None])[:, 0] for rows in _slices(x.shape)])
    return accurate_product(x, beta[..., None])[..., 0]


def _gram(weights: Sequence[Sequence[Array]], designs: Sequence[Rows], basis: Array | None) -> Array:
    total = 0.0
    for rows in _slices(designs[0].shape):
        blocks = [v[rows] if basis is None else accurate_product(v[rows], basis) for v in designs]
        if len(blocks) == 1:
            weighted = blocks[0] * np.sqrt(weights[0][0][rows, None])
            total = total + weighted.T @ weighted  # NumPy sees the symmetry, and does half of the work.
            continue
        for own, left in zip(weights, blocks, strict=True):
            total = total + left.T @ sum(w[rows, None] * right for w, right in zip(own, blocks, strict=True))
    return np.asarray(total)


def triangular_factor(blocks: Sequence[Array]) -> Array:
    """The R of the QR factorisation of blocks of rows. An earlier R may stand for the rows that gave it."""
    return np.asarray(np.linalg.qr(np.concatenate(blocks), mode="r"))


def _from_gram(gram: Array) -> Factor:
    upper, failed = lapack.dpotrf(gram)
    if failed:
        return Factor(math.nan, math.nan, gram)
    whitening = lapack.dtrtri(upper)[0]
    loss = sum(gram.diagonal().dot(whitening * whitening).tolist())
    return Factor(2 * math.fsum(np.log(upper.diagonal()).tolist()), loss, whitening)


def factor(weights: Sequence[Sequence[Array]], designs: Sequence[Rows], is_exact: int) -> Factor:
    """`is_exact` says that the designs are the data themselves, with no rounding error."""
    size = designs[0].shape[1]
    if (plain := _from_gram(_gram(weights, designs, None))).loss <= _MOST_SQUARED_LOSS * size:
        return Factor(plain.log_determinant, 16 * plain.loss, plain.whitening)
    r = np.zeros((size, size))
    for rows in _slices(designs[0].shape):
        weighted = [v[rows] * np.sqrt(weights[k][k][rows, None]) for k, v in enumerate(designs)]
        r = triangular_factor([r, *weighted])
    basis, singular = lapack.dtrtri(r)
    collinearity = 4 * np.sqrt((r * r).sum(axis=0) * (basis * basis).sum(axis=1)).sum()
    if singular or not collinearity < _RANK_DEFICIENT:
        return Factor(math.nan, math.nan, r)
    log_determinant, loss, whitening, _ = _from_gram(_gram(weights, designs, basis))
    loss = 16 * loss + collinearity * (2.0**-_GRID_BITS if is_exact else 1)
    return Factor(log_determinant - 2 * np.log(np.abs(basis.diagonal())).sum(), loss, whitening, basis)


def leverage(found: Factor, left: Rows, right: Rows) -> Array:
    def whitened(block: Array) -> Array:
        return (block if found.basis is None else accurate_product(block, found.basis)) @ found.whitening

    parts = []
    for rows in _slices(left.shape):
        z = whitened(left[rows])
        parts.append(np.einsum("ik,ik->i", z, z if right is left else whitened(right[rows])))
    return np.concatenate(parts)


def cholesky(matrix: Array) -> Array:
    """The transpose has the layout that LAPACK needs, and is the same matrix."""
    lower, failed = lapack.dpotrf(matrix.T, lower=True)
    return np.full(matrix.shape, np.nan) if failed else np.asarray(lower)


def solve(lower: Array, matrix: Array) -> Array:
    return np.asarray(lapack.dpotrs(lower, matrix, lower=True)[0])


def inverse(lower: Array) -> Array:
    half = lapack.dpotri(lower, lower=True)[0]
    whole = half + half.T
    np.fill_diagonal(whole, half.diagonal())
    return np.asarray(whole)


def largest(values: Array) -> np.float64:
    """Unlike max, argmax costs little to call. It too finds a NaN."""
    return np.float64(values[values.argmax()])


def inner(a: Array, b: Array) -> float:
    return float(np.einsum("ij,ij->", a, b))


def trace_of_product(a: Array, b: Array) -> float:
    return inner(a, b.T)


OPERATIONS: dict[str, Callable[..., object]] = {
    function.__name__: function
    for function in (
        design,
        largest,
        beside,
        predictor,
        factor,
        leverage,
        cholesky,
        solve,
        inverse,
        inner,
        trace_of_product,
    )
}
