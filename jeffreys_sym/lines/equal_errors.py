"""The posterior where all points have the same known errors, so that only their moments matter."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import special

from jeffreys_sym.lines.angles import AngleTable, crowded_edges
from jeffreys_sym.lines.data import Errors
from jeffreys_sym.lines.ellipses import across_line, ellipses, noise_across, require_fit
from jeffreys_sym.lines.known_errors import KnownErrors
from jeffreys_sym.lines.point_likelihood import PointLikelihood
from jeffreys_sym.numerics.wide import Array


class EqualErrors:
    """e^(-nS/2) T^(-m/2) γ(m/2, nT/2) in the units of the errors. See `LinePosterior` for the methods."""

    def __init__(self, likelihood: PointLikelihood, gaussian: bool) -> None:
        self._likelihood, self._count, self._gaussian = likelihood, likelihood.count, gaussian
        factors = likelihood.frame.error_factors(likelihood.typical)
        self._ellipse = ellipses(factors)
        self._mean = likelihood.points.mean(axis=1, keepdims=True)
        self._arms = (likelihood.points[:, :2] - self._mean) / np.sqrt(2)
        # The two covariances sum to the identity, so the best line is square to the errors' long axis.
        (short, long), axes = np.linalg.eigh(factors.T @ factors)
        require_fit(self._count * (1 / long - 1), self._count)
        sharpness = self._count * (long - short) / long**2
        if gaussian:
            sharpness *= max(1 - short / max(1 - short, 0.5), self._count**-0.5)
        self.edges = crowded_edges([(np.arctan2(-axes[0, 1], axes[1, 1]), (1 + sharpness) ** -0.5)])

    def log_density(self, angles: Array) -> Array:
        cos, sin = np.cos(angles), np.sin(angles)
        a, k, c = across_line(self._ellipse, cos, sin)
        xi, eta = self._arms[..., None]
        across = eta * cos - xi * sin
        log = -np.log(a) - self._count / 2 * (across * across).sum(axis=0) / a
        if not self._gaussian or self._ellipse[-1] == 0:
            return log
        shape = (self._count - 1) / 2
        z = self._count / 2 * ((xi * cos + eta * sin - k * across) ** 2).sum(axis=0) / c
        # Below its mean, the incomplete gamma function would underflow.
        low = z < shape
        log[low] += np.log(special.hyp1f1(1, shape + 1, z[low])) - z[low] - special.gammaln(shape + 1)
        log[~low] += np.log(special.gammainc(shape, z[~low])) - shape * np.log(z[~low])
        return log

    def conditional(self, angles: Array) -> Array:
        cos, sin = np.cos(angles), np.sin(angles)
        offset = self._mean[1] * cos - self._mean[0] * sin
        log_variance = np.log(across_line(self._ellipse, cos, sin)[0] / self._count)
        return np.stack([np.ones_like(angles), offset, log_variance], axis=1)[..., None]

    def noise_across(self, errors: Errors | None) -> Callable[[Array, Array], Array] | None:
        return noise_across(self._likelihood.frame, errors or self._likelihood.typical, self._gaussian)

    @cached_property
    def _with_spread(self) -> AngleTable:
        """A new point depends on the true points' spread too."""
        return AngleTable(KnownErrors(self._likelihood, gaussian=True))

    def new_points(self, table: AngleTable, errors: Errors | None, reach: float) -> Array:
        return self._with_spread.posterior.new_points(self._with_spread, errors, reach)
