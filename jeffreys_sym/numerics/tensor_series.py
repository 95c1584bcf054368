"""A smooth function on the cube [−1, 1]^d, as a Chebyshev series that is cheap to evaluate at many points."""

from __future__ import annotations

import numpy as np
from numpy.polynomial import chebyshev

from jeffreys_sym.numerics.wide import Array

# A smaller share of the largest singular value is the noise in the values.
_NEGLIGIBLE = 1e-11


def coefficients(values: Array, axis: int = 0) -> Array:
    """The Chebyshev coefficients along an axis, from the values at the nodes `chebpts1`."""
    count = values.shape[axis]
    transform = chebyshev.chebvander(chebyshev.chebpts1(count), count - 1).T * (2 / count)
    transform[0] /= 2
    return np.moveaxis(np.tensordot(transform, values, (1, axis)), 0, axis)


class TensorSeries:
    """The series through the values on a grid of the nodes `chebpts1`, in Tucker's form.

    Along each axis only a few combinations of the polynomials matter. The rest are dropped, which leaves a small core.
    """

    def __init__(self, values: Array) -> None:
        self._core, self._bases = values, []
        for axis in range(values.ndim):
            self._core = coefficients(self._core, axis)
        for count in values.shape:
            vectors, sizes, _ = np.linalg.svd(self._core.reshape(count, -1), full_matrices=False)
            self._bases.append(vectors[:, : max(1, np.count_nonzero(sizes > _NEGLIGIBLE * sizes[0]))])
            self._core = np.tensordot(self._core, self._bases[-1], (0, 0))

    def __call__(self, points: Array) -> Array:
        """The value at each row of `points`."""
        first, *others = (
            chebyshev.chebvander(column, len(basis) - 1) @ basis
            for column, basis in zip(points.T, self._bases, strict=True)
        )
        values = np.tensordot(first, self._core, 1)
        for factor in others:
            values = np.einsum("pk,pk...->p...", factor, values)
        return values
