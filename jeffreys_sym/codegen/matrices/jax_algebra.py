"""The matrix operations of `to_jax`. Importing this file imports JAX."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.custom_derivatives import SymbolicZero
from jax.scipy.linalg import cho_solve, solve_triangular

_MOST_SQUARED_LOSS = 1e4
"""For each column. A design that loses more by being squared is preconditioned first."""

Weights = Sequence[Sequence[Array]]


def preconditioner(design: Array) -> Array:
    size = design.shape[1]
    r = jnp.linalg.qr(jnp.concatenate([lax.stop_gradient(design), jnp.zeros((size, size))]), mode="r")
    return solve_triangular(r, jnp.eye(size))


def _whitened(weights: Weights, designs: Sequence[Array]) -> tuple[Array, Array]:
    """An upper triangular T with Tᵀ g T = 1, for g = Σ Vᵀ G V, and the loss in finding it."""
    weighted = [sum(w[:, None] * v for w, v in zip(own, designs, strict=True)) for own in weights]
    gram = sum(v.T @ other for v, other in zip(designs, weighted, strict=True))
    whitening = solve_triangular(jnp.linalg.cholesky(gram).T, jnp.eye(designs[0].shape[1]))
    return whitening, jnp.sum(jnp.diagonal(gram) @ whitening**2)


def _whitening(weights: Weights, designs: Sequence[Array]) -> tuple[Array, Array]:
    def preconditioned() -> tuple[Array, Array]:
        stacked = jnp.concatenate([jnp.sqrt(weights[k][k])[:, None] * v for k, v in enumerate(designs)])
        basis = preconditioner(stacked)
        whitening, loss = _whitened(weights, [v @ basis for v in designs])
        sizes = jnp.sum(lax.stop_gradient(stacked) ** 2, axis=0) * jnp.sum(basis**2, axis=1)
        return basis @ whitening, loss + 4 * jnp.sum(jnp.sqrt(sizes))

    plain = _whitened(weights, designs)
    found: tuple[Array, Array]
    found = lax.cond(plain[1] < _MOST_SQUARED_LOSS * len(plain[0]), lambda: plain, preconditioned)
    return found


def _log_determinant(whitening: Array) -> Array:
    return -2 * jnp.sum(jnp.log(jnp.abs(jnp.diagonal(whitening))))


def _log_determinant_and_loss(weights: Weights, designs: Sequence[Array]) -> tuple[Array, Array]:
    whitening, loss = _whitening(weights, designs)
    return _log_determinant(whitening), loss


def _from_leverages(primals: tuple[Weights, Sequence[Array]], tangents: Any) -> tuple[Any, Any]:
    """The derivative needs the leverages, and no derivative of a factorisation."""
    (weights, designs), (weight_steps, design_steps) = primals, tangents
    whitening, loss = _whitening(weights, designs)
    z, step = [v @ whitening for v in designs], jnp.zeros(())
    for r, left in enumerate(z):
        for s, right in enumerate(z):
            if not isinstance(weight_steps[r][s], SymbolicZero):
                # XLA runs this product twice as fast as an einsum along each row.
                step += (left * right) @ jnp.ones(len(whitening)) @ weight_steps[r][s]
        if not isinstance(design_steps[r], SymbolicZero):
            weighted = sum(w[:, None] * right for w, right in zip(weights[r], z, strict=True))
            step += 2 * jnp.sum((weighted @ whitening.T) * design_steps[r])
    return (_log_determinant(whitening), loss), (step, jnp.zeros(()))


_factor = jax.custom_jvp(_log_determinant_and_loss)
_factor.defjvp(_from_leverages, symbolic_zeros=True)

OPERATIONS: dict[str, Callable[..., Any]] = {
    "factor": lambda weights, designs, _: _factor(weights, designs),
    "predictor": jnp.matmul,
    "largest": lambda logs: lax.stop_gradient(jnp.max(logs)),  # Any shift gives the same value.
    "preconditioner": preconditioner,
    "cholesky": jnp.linalg.cholesky,
    "solve": lambda lower, matrix: cho_solve((lower, True), matrix),
    "inverse": lambda lower: cho_solve((lower, True), jnp.eye(len(lower))),
}
