"""The numerical check of a result against quadrature of its definition.

The definition is built from what the user declared, and never from the engine's restatement of it, so the
check cannot share a mistake with the derivation.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import comb
from typing import Any

import numpy as np
import sympy
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from jeffreys_sym.budget import TooLarge, allowance
from jeffreys_sym.domains import Domain, Points, concretely, point_at, sample
from jeffreys_sym.errors import ConvergenceError, UnsupportedError
from jeffreys_sym.numerics.balls.ball_values import value_at
from jeffreys_sym.numerics.balls.precise import Precise, exactly
from jeffreys_sym.numerics.quadrature import Estimate, evaluate, means, score_products
from jeffreys_sym.numerics.spec import Spec
from jeffreys_sym.numerics.wide import Array
from jeffreys_sym.steps import CHECK, Step

POINTS = 4
TOLERANCE = 1e-7
"""How far a right result may be from the quadrature, as a share of the integral of the absolute value."""
CHECK_WORK, FURTHER_WORK = 20_000, 2_500
"""What the first batch of points may spend, and each further one. Past it, the quadrature counts as not converged."""
FURTHER_SPREADS = (0.3, 2.5)
"""Where other points are drawn if the quadrature converges at none of the first. See `domains.sample`."""
WIDE_SPREAD = 5.0
"""Spreads the parameters over orders of magnitude, so that a component of a mixture is far off and narrow."""
GROSS = 1e-3
"""The tolerance at such points."""
BALL_WORK = 40_000
"""What the check in ball arithmetic may spend."""
MOST_BALL_VALUES = 10
"""More would not be done within that, and even their definitions are slow to write."""
MOST_VARIABLES = 6
"""A quadrature in more variables would fill the memory before it had used up its work."""
EDGE_GRIDS = ((2e-4, 4), (2e-2, 8))
"""A value on an edge is extrapolated from points this far apart, and this many. Close to it, quadrature may fail."""

Reference = Callable[[Points], tuple[Array, Array]]
"""Gives the expected values, of shape (points, values), and how far a right result may differ from each.

An expected value is NaN where the quadrature did not converge.
"""


@dataclass(frozen=True)
class Definition:
    """The integrals of weight·multiplier over a domain, as they were asked for."""

    weight: Expr
    multipliers: Sequence[Expr]
    over: Domain


def plain_integral(integrand: Expr, over: Domain) -> Expr:
    """The integral or sum over a domain, unevaluated."""
    if over.constraints:
        inside = sympy.And(*(constraint > 0 for constraint in over.constraints))
        integrand = sympy.Piecewise((integrand, inside), (0, True))
    for span in reversed(over.nested()):
        operator = sympy.Sum if span.integer else sympy.Integral
        if span.low == span.high and span.integer:
            integrand = integrand.xreplace({span.symbol: span.low})
        else:
            integrand = operator(integrand, (span.symbol, span.low, span.high))
    return integrand


def plain_integrals(parts: Sequence[Definition]) -> list[Expr]:
    """For each multiplier, the sum over the parts of its unevaluated integral."""
    rows = ([plain_integral(part.weight * m, part.over) for m in part.multipliers] for part in parts)
    return [sympy.Add(*column) for column in zip(*rows, strict=True)]


def quadrature_of(parts: Sequence[Definition]) -> Reference:
    """For each multiplier, the sum over the parts of its integral."""
    return lambda points: _added(
        [
            means(concretely(p.weight), [*map(concretely, p.multipliers)], _within_reach(p.over), points)
            for p in parts
        ]
    )


def quadrature_under_law(parts: Sequence[Definition]) -> Reference:
    """As `quadrature_of`, where the weights are a law's density and atoms. It must find their total of 1."""
    with_total = quadrature_of([replace(p, multipliers=[sympy.S.One, *p.multipliers]) for p in parts])

    def reference(points: Points) -> tuple[Array, Array]:
        value, slack = with_total(points)
        return _where_total_is_one(value[:, 1:], value[:, 0], slack[:, 0]), slack[:, 1:]

    return reference


def quadrature_of_comparison(parts: Sequence[tuple[Definition, Expr, Expr]]) -> Reference:
    """For parts with one integrand each, given with the two laws' densities there. It must find both totals of 1."""
    columns = quadrature_of([Definition(sympy.S.One, [part.weight, p, q], part.over) for part, p, q in parts])

    def reference(points: Points) -> tuple[Array, Array]:
        value, slack = columns(points)
        first = _where_total_is_one(value[:, :1], value[:, 1], slack[:, 1])
        return _where_total_is_one(first, value[:, 2], slack[:, 2]), slack[:, :1]

    return reference


def quadrature_of_metric(parts: Sequence[Definition], params: Sequence[Symbol]) -> Reference:
    """The upper triangle of a law's Fisher metric, row by row, with the quadrature's own derivatives."""
    rows, columns = np.array(np.triu_indices(len(params))) + 1

    def reference(points: Points) -> tuple[Array, Array]:
        value, slack = _added(
            [score_products(concretely(p.weight), params, _within_reach(p.over), points) for p in parts]
        )
        entries = _where_total_is_one(value[:, rows, columns], value[:, 0, 0], slack[:, 0, 0])
        return entries, slack[:, rows, columns]

    return reference


def _within_reach(over: Domain) -> Domain:
    if len(over.ranges) > MOST_VARIABLES:
        raise TooLarge
    return over


def _added(estimates: Sequence[Estimate]) -> tuple[Array, Array]:
    value = np.sum([np.where(e.converged, e.value, np.nan) for e in estimates], axis=0)
    return value, np.sum([TOLERANCE * e.magnitude + 10 * e.error for e in estimates], axis=0)


def _where_total_is_one(values: Array, total: Array, slack: Array) -> Array:
    """A quadrature that has lost some of a law's mass is no reference, even if it converged."""
    return np.where((abs(total - 1) <= slack)[:, None], values, np.nan)


@dataclass(frozen=True)
class Check:
    """What the comparison with a reference showed."""

    wrong: tuple[int, ...] = ()
    """The places of the values that the quadrature contradicts."""
    points: int = 0
    """At how many points every value was compared."""
    deviation: float = 0.0
    """The largest difference, as a share of the size of the integral."""

    def step(self) -> Step:
        if self.wrong:
            text = "A derived form disagreed with quadrature of the definition, or had no value, and was discarded."
        elif self.points:
            text = (
                f"The result agrees with quadrature of the definition at {self.points} seeded "
                f"point{'s' * (self.points > 1)}, to {max(self.deviation, 1e-15):.0e} of its size."
            )
        else:
            text = "Quadrature of the definition did not converge, so the result is unchecked."
        return Step(CHECK, text)


def verify(
    values: Sequence[Expr],
    reference: Reference,
    domain: Domain,
    where: Boolean = sympy.true,
    pinned: Mapping[Symbol, Expr] | None = None,
    definitions: Callable[[], Sequence[Expr]] | None = None,
    far: bool = True,
) -> Check:
    """Check the values at seeded points of a domain at which `where` holds.

    `pinned` gives further symbols in terms of the domain's, for a result on the edge between two cases.
    `definitions` gives the values as unevaluated integrals, which are computed in ball arithmetic as a last resort.
    Values with integrals are also checked `far` from moderate values.
    """
    if pinned:
        reference = _with_limit_on_edge(reference, list(pinned))

    def at(spread: float, seed: int) -> Check:
        return check(
            values,
            reference,
            points_on(domain, where, pinned, spread, seed),
            FURTHER_WORK if seed else CHECK_WORK,
        )

    found, integrals = at(1.0, 0), open_integrals_in(values)
    if far and found.points and not found.wrong and integrals and all(map(_is_single_integral, integrals)):
        # Quadrature of a result can lose a peak that it finds at moderate values.
        remote = points_on(domain, where, pinned, WIDE_SPREAD, 1)
        wrong = check(values, _roughly(reference), remote, FURTHER_WORK).wrong
        return replace(found, wrong=tuple(place for place in wrong if values[place].has(*integrals)))
    for seed, spread in enumerate(FURTHER_SPREADS if domain.symbols and not integrals else (), 2):
        if not found.points and not found.wrong:
            found = at(spread, seed)
    if (
        definitions
        and len(values) <= MOST_BALL_VALUES
        and not (found.points or found.wrong or integrals or pinned)
    ):
        return _check_in_balls(values, definitions(), points_on(domain, where, spread=FURTHER_SPREADS[0]))
    return found


def _roughly(reference: Reference) -> Reference:
    """Far out both sides lose digits to rounding, so only a gross difference counts."""

    def rough(points: Points) -> tuple[Array, Array]:
        value, slack = reference(points)
        with np.errstate(over="ignore"):  # An infinite slack only leaves the point out.
            return value, (slack + TOLERANCE * TOLERANCE) * GROSS / TOLERANCE

    return rough


def _check_in_balls(values: Sequence[Expr], definitions: Sequence[Expr], points: Points | None) -> Check:
    """For a definition that cancels too much in float64. It is dear, so one combination is compared at one point."""
    if points is None or not all(map(_is_single_integral, open_integrals_in(definitions))):
        return Check()
    weights = [sympy.Rational(7 + place, 7) for place in range(len(values))]
    integrands: dict[tuple[Any, ...], Expr] = {}
    for weight, definition in zip(weights, definitions, strict=True):
        for term in sympy.Add.make_args(concretely(definition)):
            key = (term.func, *term.limits) if isinstance(term, sympy.Integral | sympy.Sum) else ()
            integrands[key] = integrands.get(key, 0) + weight * (term.function if key else term)
    combination = sympy.Add(*(key[0](f, *key[1:]) if key else f for key, f in integrands.items()))
    point = point_at(points, 0)
    try:
        with allowance(BALL_WORK):
            (ball,) = Precise(Spec(combination, tuple(point), Domain()))([*map(exactly, point.values())], 30)
    except (ConvergenceError, UnsupportedError):
        return Check()
    terms = [
        float(weight) * value_at(concretely(v), point) for weight, v in zip(weights, values, strict=True)
    ]
    deviation = abs(sum(terms) - float(ball)) / (sum(map(abs, terms)) or 1.0)
    if not np.isfinite(float(ball)):
        return Check()
    return Check(() if deviation <= TOLERANCE else tuple(range(len(values))), 1, deviation)


def points_on(
    domain: Domain,
    where: Boolean = sympy.true,
    pinned: Mapping[Symbol, Expr] | None = None,
    spread: float = 1.0,
    seed: int = 0,
) -> Points | None:
    """Seeded points for a check, with the values of the pinned symbols added."""
    points = sample(domain, POINTS, where, spread=spread, seed=seed)
    if points is not None and pinned:
        points |= dict(zip(pinned, evaluate(list(pinned.values()), points).T, strict=True))
    return points


def _with_limit_on_edge(reference: Reference, pinned: Sequence[Symbol]) -> Reference:
    """Where the definition has no value on an edge, as at 0/0, its limit from above is extrapolated."""

    def on_edge(points: Points) -> tuple[Array, Array]:
        value, slack = reference(points)
        if np.isfinite(value).all(axis=1).any() or any(symbol.is_integer for symbol in pinned):
            return value, slack
        for step, count in EDGE_GRIDS:
            near = [reference(points | {s: points[s] + step * (k + 1) for s in pinned}) for k in range(count)]
            values, slack = [value for value, _ in near], near[0][1]
            limit = _extrapolated(values)
            error = abs(limit - _extrapolated(values[:-1]))
            if (is_settled := error < 100 * slack).all(axis=1).any():
                break
        return np.where(is_settled, limit, np.nan), slack + 10 * error

    return on_edge


def _extrapolated(values: Sequence[Array]) -> Array:
    """The value at 0 of the polynomial that has these values at 1, 2, 3, and so on."""
    return sum((-1) ** k * comb(len(values), k + 1) * value for k, value in enumerate(values))


def check(
    values: Sequence[Expr], reference: Reference, points: Points | None, work: int = CHECK_WORK
) -> Check:
    """Compare the values with a reference at these points."""
    if points is None:
        return Check()
    values = [concretely(value) for value in values]
    # Each integral is computed once, and stands in the values as a symbol.
    names = {integral: sympy.Dummy(real=True) for integral in open_integrals_in(values)}
    values = [sympy.S(value.xreplace(names)) for value in values]
    try:
        with allowance(work):
            expected, slack = reference(points)
            if not np.isfinite(expected).any():
                return Check()
            points = points | dict(zip(names.values(), evaluate(list(names), points).T, strict=True))
            found = evaluate(values, points)
    except UnsupportedError:
        return Check()
    slack, compared, wrong = slack.copy(), np.isfinite(expected), set[int]()
    for row, column in np.argwhere(compared & ~(abs(found - expected) <= slack)):
        if column in wrong:
            continue
        point = point_at(points, row)
        integrals = [name for name in names.values() if values[column].has(name)]
        # An integral may have failed, overflowed or underflowed.
        if not all(0 < abs(point[name]) < np.inf for name in integrals):
            compared[row, column] = False
            continue
        found[row, column] = value_at(values[column], point)
        slack[row, column] += sum(_inherited_errors(values[column], point, integrals))
        if not abs(found - expected)[row, column] <= slack[row, column]:
            wrong.add(int(column))
    with np.errstate(invalid="ignore", divide="ignore"):
        relative = abs(found - expected) / slack * TOLERANCE
    deviation = np.max(relative, where=compared & (slack > 0), initial=0.0)
    # Parts of a convergent integral may each diverge. What has no value where the definition has one is no result.
    wrong.update(map(int, np.flatnonzero(np.isfinite(expected).all(axis=0) & ~compared.any(axis=0))))
    return Check(tuple(sorted(wrong)), int(compared.all(axis=1).sum()), float(deviation))


def _inherited_errors(
    value: Expr, point: dict[Symbol, float], integrals: Sequence[Symbol]
) -> Iterator[float]:
    """What the error of each integral does to a value, in which the integrals may cancel."""
    for name in integrals:
        moved = point | {name: point[name] * (1 + TOLERANCE / 10)}
        yield abs(value_at(value, moved) - value_at(value, point))


def open_integrals_in(values: Sequence[Expr]) -> list[Expr]:
    """The distinct integrals and sums in the values, apart from those inside another."""
    found: dict[Expr, None] = {}
    for value in values:
        walk = sympy.preorder_traversal(value)
        for part in walk:
            if isinstance(part, sympy.Integral | sympy.Sum):
                found[part] = None
                walk.skip()
    return list(found)


def _is_single_integral(integral: Expr) -> bool:
    """Others are too slow to compute far from moderate values."""
    return len(integral.limits) == 1 and not integral.function.has(sympy.Integral, sympy.Sum)


def refutes_divergence(reference: Reference, points: Points) -> bool:
    """A divergent integral can settle where float64 runs out, but only at an enormous value."""
    try:
        with allowance(CHECK_WORK):
            return bool((abs(reference(points)[0]) < 1e30).all(axis=1).any())
    except UnsupportedError:
        return False
