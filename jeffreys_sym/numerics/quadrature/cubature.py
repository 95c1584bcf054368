"""Smooth integrals over several real variables, by one product rule in standardised coordinates.

Each range is opened out to the real line (by a log or a logit), the peak is moved to the origin and made
round, and the tails are drawn in by sinh. The trapezoidal rule then converges geometrically.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from jeffreys_sym.numerics.exact_graph import SUMS, operands
from jeffreys_sym.numerics.graph import Node, reachable
from jeffreys_sym.numerics.quadrature.adaptive import Totals
from jeffreys_sym.numerics.quadrature.axes import Axis
from jeffreys_sym.numerics.quadrature.grid_values import GridValues
from jeffreys_sym.numerics.quadrature.integrands import Integrand
from jeffreys_sym.numerics.quadrature.landmarks import peaked_terms
from jeffreys_sym.numerics.quadrature.panels import offsets
from jeffreys_sym.numerics.wide import LOG_LIMIT, Array, Wide, by_row

_REACH = 19.5
"""How far out the tails are followed, in the variable t of the trapezoidal rule."""
_OFF_CENTRE = 0.0137
"""So that no node falls on a removable singularity."""
_STEPS = 0.8 * 0.76 ** np.arange(9)
"""The steps of the rule, which are tried in turn until two agree."""
_MOST_NODES = 2e6
"""A finer grid than this takes seconds."""
_CHUNK = 16_000
"""The nodes that are evaluated at once, so that the arrays stay in the processor's cache."""


class StandardCoordinates(NamedTuple):
    """The opened-out variables are centre + root @ z, where root is lower triangular."""

    centre: Array
    root: Array
    radial: bool = False
    """The tails are drawn in along the radius and not along each axis, which suits heavy elliptical ones."""


def is_smooth(integrand: Integrand, axes: Sequence[Axis]) -> bool:
    """Whether the product rule applies: two to four real variables, and no corner or jump."""
    if not 2 <= len(axes) <= 4 or any(axis.integer for axis in axes):
        return False
    return not any(
        n.op == "mod" or n.operation.steps for n in reachable(integrand.roots, axes[0].variable.level)
    )


def cubature(
    integrand: Integrand, axes: Sequence[Axis], scope: GridValues, tolerance: float
) -> Totals | None:
    """The integrals at the scope's one point, or None if this rule cannot vouch for them."""

    def fit(node: Node) -> StandardCoordinates | None:
        return _peak(lambda y: _log_height(node, axes, scope, y), len(axes))

    terms = peaked_terms(integrand.roots, [axis.variable for axis in axes])
    bumps = [frame for frame in map(fit, terms) if frame is not None]
    main = fit(integrand.density) if integrand.density.level > scope.level else None
    if main is None and not bumps:
        main = fit(integrand.factors[0])
    frames = bumps if main is None else [main, *bumps]
    if not frames:
        return None
    frame = _around(frames)
    box = _box(integrand, axes, scope, frame)
    tries = [] if box is None else [(frame, box)]
    if not bumps and (box is None or np.abs(box).min() > 9):
        radial = frame._replace(radial=True)
        box = _box(integrand, axes, scope, radial)
        tries = tries if box is None else [(radial, box), *tries]
    for frame, box in tries:
        found = _refined(integrand, axes, scope, frame, box, frames, tolerance)
        if found is not None:
            return found
    return None


def _refined(
    integrand: Integrand,
    axes: Sequence[Axis],
    scope: GridValues,
    frame: StandardCoordinates,
    box: Array,
    bumps: Sequence[StandardCoordinates],
    tolerance: float,
) -> Totals | None:
    """The rule with ever smaller steps, until they agree. `bumps` are the peaks that the nodes must resolve.

    At a cusp the rule converges slowly, and two steps can agree by chance. So with one, three must agree.
    """
    previous, last_change, has_cusp = None, np.inf, _may_have_cusp(integrand)
    for level, step in enumerate(_STEPS[:4] if frame.radial else _STEPS):
        # Each grid is wider as well as finer, so that their difference shows both kinds of error.
        ends = (box + 0.25 * level * np.array([-1, 1])) / step
        ticks = [np.arange(np.floor(low), np.ceil(high) + 1) * step + _OFF_CENTRE for low, high in ends]
        count = math.prod(map(len, ticks))
        if count > _MOST_NODES:
            break
        value, magnitude, scale = _trapezoid(integrand, axes, scope, frame, ticks, step)
        if not np.isfinite(magnitude).all():
            break
        if previous is not None and all(_resolves(frame, step, bump) for bump in bumps):
            change = np.abs(value - previous.scaled_to(scale)) / np.where(magnitude > 0, magnitude, 1)
            error = (change + (last_change if has_cusp else 0) + 1e-9) * magnitude
            last_change = change
            if (error <= 5 * tolerance * magnitude).all():
                return Totals(*(part[:, None] for part in (value, magnitude, error, scale)))
        previous = Wide(value, scale)
    return None


def _may_have_cusp(integrand: Integrand) -> bool:
    """Whether a root, a log or a special function is taken of a curved expression that may touch zero."""

    def may_vanish(node: Node) -> bool:
        terms = operands(node, "add")
        is_curved = any(part.op == "pow" for part in reachable([node], 1))
        return is_curved and not any(term.low > 0 or term.op == "exp" for term in terms)

    for node in reachable(integrand.roots, 1):
        if node.op == "pow" and (node.args[1].number or 0.5) % 1 == 0:
            continue
        if node.op not in ("mul", "exp", "sin", "cos", *SUMS) and any(map(may_vanish, node.args)):
            return True
    return False


def _enter(axis: Axis, scope: GridValues, y: Array) -> tuple[GridValues, Array]:
    """The scope in which the opened-out variable is y, with a row for each element, and the log Jacobian."""
    low, high = scope.flat(axis.low)[:, None], scope.flat(axis.high)[:, None]
    below, above = not np.isinf(low).any(), not np.isinf(high).any()
    if below and above:
        log_width, log_share = np.log(np.where(high > low, high - low, np.nan)), -np.logaddexp(0, np.abs(y))
        log, anchor, direction = log_width + log_share, np.where(y < 0, low, high), np.where(y < 0, 1.0, -1.0)
        offset, jacobian = offsets(direction, log, np.exp(log)), log + log_share + np.abs(y)
    elif below or above:
        anchor, offset, jacobian = low if below else high, offsets(1.0 if below else -1.0, y, np.exp(y)), y
    else:
        anchor, offset, jacobian = np.zeros((1, 1)), Wide(y), np.where(high > low, 0 * y, np.nan)
    return scope.inner(axis.variable, np.arange(scope.size), anchor, offset), jacobian


def _at(axes: Sequence[Axis], scope: GridValues, points: Array) -> tuple[GridValues, Array]:
    """The innermost scope and the log Jacobian at scattered points of the opened-out variables."""
    total = np.zeros(len(points))
    for index, axis in enumerate(axes):
        scope, jacobian = _enter(axis, scope, points[:, index].reshape(scope.size, -1))
        total += jacobian.reshape(-1)
    return scope, total[:, None]


def _log_height(node: Node, axes: Sequence[Axis], scope: GridValues, points: Array) -> Array:
    scope, jacobian = _at(axes, scope, points)
    return np.nan_to_num(scope.spread(scope[node].log_abs() + jacobian), nan=-np.inf, neginf=-np.inf)


def _peak(height: Callable[[Array], Array], size: int) -> StandardCoordinates | None:
    """The mode and the widths there, by Newton's method with a line search, in units fitted as it goes."""
    stencil = np.array(list(product((0.0, -0.25, 0.25), repeat=size)))
    first, second = np.triu_indices(size)
    design = np.linalg.pinv(
        np.hstack([stencil**0, stencil, stencil[:, first] * stencil[:, second]])[:, size - 1 :]
    )
    centre, basis, lengths = np.full(size, 0.1), np.eye(size), np.append(0, 2.0 ** np.arange(-12, 12, 0.5))
    for _ in range(60):
        values = height(centre + stencil @ basis.T)
        if not (np.abs(values) < LOG_LIMIT / 1e10).all():
            trials = centre + (stencil[1:, None] * lengths[::4, None]).reshape(-1, size) @ basis.T
            centre, basis = trials[height(trials).argmax()], basis / 2
            continue
        coefficients, hessian = design @ (values - values[0]), np.zeros((size, size))
        hessian[first, second] = coefficients[size + 1 :]
        curvature, directions = np.linalg.eigh(-hessian - hessian.T)
        units = directions / np.sqrt(np.clip(np.abs(curvature), 1 / 64, 1e8))
        step = units.T @ coefficients[1 : size + 1]
        basis = basis @ units
        if not np.abs(basis).max() < 1e100:
            break
        # A term that lacks a variable is flat along it.
        fitted = (np.abs(curvature - 1.25) < 0.75) | (np.abs(curvature) < 1e-9)
        if np.abs(step).max() < 0.1 and fitted.all() and curvature.max() > 0.5:
            return StandardCoordinates(centre, _lower_root(basis))
        trials = centre + lengths[:, None] * (basis @ step)
        centre = trials[height(trials).argmax()]
    return None


def _lower_root(basis: Array) -> Array:
    """The lower triangular L with L Lᵀ = basis basisᵀ."""
    root = np.linalg.qr(basis.T).R.T
    return root * np.sign(np.diag(root))


def _around(frames: Sequence[StandardCoordinates]) -> StandardCoordinates:
    """Coordinates that cover all the peaks, with the mean and the covariance of their mixture."""
    centre = np.mean([frame.centre for frame in frames], axis=0)
    spread = np.hstack([np.column_stack([frame.root, frame.centre - centre]) for frame in frames])
    return StandardCoordinates(centre, _lower_root(spread / np.sqrt(len(frames))))


def _stretched(t: Array, bend: float = 6.0) -> tuple[Array, Array]:
    """z and the log of dz/dt. The growth turns doubly exponential near t = bend."""
    angle = bend / 2 * np.sinh(t / bend)
    return 2 * np.sinh(angle), np.log(np.cosh(angle) * np.cosh(t / bend))


def _resolves(frame: StandardCoordinates, step: float, bump: StandardCoordinates) -> bool:
    """Whether the nodes near a peak are close enough together for it to be seen."""
    z = np.linalg.solve(frame.root, bump.centre - frame.centre)
    spacing = step * np.exp(_stretched(6 * np.arcsinh(np.arcsinh(z / 2) / 3))[1])
    return bool(np.abs(np.linalg.solve(bump.root, frame.root * spacing)).max() < 2)


def _grid(
    axes: Sequence[Axis], scope: GridValues, frame: StandardCoordinates, ticks: Sequence[Array]
) -> tuple[GridValues, Array]:
    """The innermost scope on the product of the ticks in t, and the log of each node's weight."""
    if frame.radial:
        t = np.stack(np.meshgrid(*ticks, indexing="ij"), axis=-1).reshape(-1, len(axes))
        radius = np.linalg.norm(t, axis=1, keepdims=True)
        length, log_slope = _stretched(np.minimum(radius, 14.0), bend=3.0)
        scope, jacobian = _at(axes, scope, frame.centre + (t * length / radius) @ frame.root.T)
        log_weight = log_slope + (len(axes) - 1) * np.log(length / radius)
        return scope, jacobian + log_weight + np.log(np.diag(frame.root)).sum()
    z, log_weights = zip(*map(_stretched, ticks), strict=True)
    log_weight = np.log(np.diag(frame.root)).sum().reshape(1)
    for index, axis in enumerate(axes):
        y = frame.centre[index] + sum(np.ix_(*(frame.root[index, j] * z[j] for j in range(index + 1))))
        scope, jacobian = _enter(axis, scope, y.reshape(scope.size, -1))
        log_weight = log_weight.reshape(-1, 1) + jacobian + log_weights[index]
    return scope, log_weight


def _box(integrand: Integrand, axes: Sequence[Axis], scope: GridValues, frame: StandardCoordinates) -> Array:
    """For each axis, the stretch of t that matters, from a coarse grid; None if the tails do not end."""
    ticks = np.linspace(-1, 1, 27 if len(axes) < 4 else 17) * (12.0 if frame.radial else _REACH) + _OFF_CENTRE
    inner, log_weight = _grid(axes, scope, frame, [ticks] * len(axes))
    columns, _, _ = integrand.weighted(inner, log_weight)
    sizes = np.abs(by_row(columns.map(lambda a: a.reshape(len(a), -1))).mantissa) ** (1 + integrand.pairs)
    sizes = np.nan_to_num(sizes).max(axis=0).reshape([len(ticks)] * len(axes))
    box, floor = [], np.log(1e-9)
    for index in range(len(axes)):
        slabs = np.log(np.moveaxis(sizes, index, 0).reshape(len(ticks), -1).sum(axis=1) + 1e-300)
        inside = np.flatnonzero(slabs > floor)
        if not len(inside) or inside[0] == 0 or inside[-1] == len(ticks) - 1:
            return None
        # The log falls ever faster, so a chord would stop short: go most of the way to the next tick.
        ends = [(inside[0], inside[0] - 1), (inside[-1], inside[-1] + 1)]
        box.append(
            [
                (np.interp(floor, slabs[[out, last]], ticks[[out, last]]) + 3 * ticks[out]) / 4
                for last, out in ends
            ]
        )
    return np.array(box)


def _trapezoid(
    integrand: Integrand,
    axes: Sequence[Axis],
    scope: GridValues,
    frame: StandardCoordinates,
    ticks: Sequence[Array],
    step: float,
) -> tuple[Array, Array, Array]:
    """The sums of the columns and of their sizes, and the scale of both."""
    pieces = min(math.prod(map(len, ticks)) // _CHUNK + 1, len(ticks[0]))
    sums = [
        integrand.summed(*_grid(axes, scope, frame, [part, *ticks[1:]]))
        for part in np.array_split(ticks[0], pieces)
    ]
    value, magnitude, scales = np.array(sums).swapaxes(0, 1)
    scale = scales.max(axis=0)
    weights = np.exp(scales - scale) * step ** len(axes)
    return (value * weights).sum(axis=0), (magnitude * weights).sum(axis=0), scale
