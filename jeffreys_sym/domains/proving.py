"""Whether an expression keeps its sign on a domain: a proof, or else a search for a counterexample.

The algebra is asked first, and then subdivision in ball arithmetic. If neither gives a proof, we search for the
worst point. A counterexample is returned only after ball arithmetic has confirmed it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import sympy
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from jeffreys_sym.algebra.attempts import ask, attempt, by_signs
from jeffreys_sym.algebra.convert import Converter
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.budget import allowance
from jeffreys_sym.domains.enclosures import enclosure, is_negative_or_complex
from jeffreys_sym.domains.implications import holds
from jeffreys_sym.domains.sampling import Array, Point, concretely, far_and_wide, point_at, sample
from jeffreys_sym.domains.searching import Mask, PointSearch
from jeffreys_sym.domains.signs import is_real, sign
from jeffreys_sym.domains.subdivision import proved_by_subdivision
from jeffreys_sym.errors import UnsupportedError
from jeffreys_sym.numerics.quadrature import negative_at

# A proof that needs more work than this is slower than the search that replaces it.
MOST_PROOF_WORK = 10_000
MOST_FACTORS = 8
# Rounding can make many points look negative. This many of each batch are tested in balls.
MOST_CONFIRMATIONS = 8
# Where each value costs a quadrature, the search has only this many random points.
SMALL_CLOUD = 40
MOST_SEARCH_WORK = 40_000


@dataclass(frozen=True)
class Positivity:
    """If there is neither a proof nor a counterexample, the search found nothing."""

    proved: bool
    counterexample: Point | None = None
    """A point of the domain at which the value is certainly negative, or certainly not real."""


def positivity(expr: Expr, domain: Domain, variables: Sequence[Symbol] = ()) -> Positivity:
    """Whether the expression is real and not negative throughout the domain.

    If it is a density, name its `variables`. The search then also scans them around its peaks and corners.
    """
    if proved_positive(expr, domain):
        return Positivity(True)
    return Positivity(False, _counterexample(expr, domain, variables))


def proved_positive(expr: Expr, domain: Domain) -> bool:
    """The first half of `positivity`: whether there is a proof."""
    domain = domain.concerning(expr.free_symbols)
    with allowance(MOST_PROOF_WORK):
        if _by_algebra(expr, domain):
            return True
    # Bounds are far tighter without the factors whose sign is known.
    with allowance(MOST_PROOF_WORK):
        factors = sympy.Mul.make_args(expr)
        doubtful = sympy.Mul(*((is_real(f, domain) and sign(f, domain)) or f for f in factors))
    return proved_by_subdivision(doubtful, domain.concerning(doubtful.free_symbols))


def sign_change(expr: Expr, domain: Domain) -> tuple[Point, Point] | None:
    """A point at which the expression is certainly positive, and one at which it is certainly negative."""
    above, below = -expr, expr
    if proved_positive(above, domain) or proved_positive(below, domain):
        return None
    points = []
    for side in (above, below):
        point = _counterexample(side, domain, ())
        if point is None or not enclosure(side, point) < 0:
            return None
        points.append(point)
    return points[0], points[1]


def can_fail(condition: Boolean, domain: Domain) -> bool:
    """Whether a point of the domain is found at which the condition is false."""
    if (truth := holds(condition, domain)) is not None:
        return not truth
    indicator = sympy.Piecewise((1, condition), (-1, True))
    return _counterexample(indicator, domain, ()) is not None


def write_point(point: Point) -> str:
    """A counterexample with all its digits, since it may be none once it is rounded."""
    return ", ".join(f"{symbol} = {value:.15g}" for symbol, value in point.items())


def _by_algebra(expr: Expr, domain: Domain) -> bool:
    def not_negative(field: Field) -> bool:
        convert = Converter(field, smooth_in=range(len(field.gens)))
        return field.signs.decide(convert.split(expr)[1]) >= 0 and convert.all_real

    return bool(attempt(lambda: all(found for _, found in by_signs(domain, not_negative))))


def _counterexample(expr: Expr, domain: Domain, variables: Sequence[Symbol]) -> Point | None:
    expr, domain = concretely(expr), domain.concerning(expr.free_symbols)
    if not domain.ranges:
        return {} if is_negative_or_complex(expr, {}) else None
    try:
        with allowance(MOST_SEARCH_WORK):
            suspects = _suspects(expr, domain, [s for s in variables if s in domain.symbols])
            point = next((p for p in suspects if _refutes(expr, domain, p)), None)
    except UnsupportedError:
        return None
    return None if point is None else _rounded(expr, domain, point)


def _suspects(expr: Expr, domain: Domain, variables: Sequence[Symbol]) -> Iterator[Point]:
    """Points at which floats make the expression negative or NaN."""
    search, is_open = PointSearch(domain), expr.has(sympy.Integral, sympy.Sum)
    # The sign survives where the value itself would underflow.
    signs = [sympy.sign(expr, evaluate=False)]
    batches = (
        _few_suspects(search, expr, domain) if is_open else search.suspects(_doubtful_parts(expr, domain))
    )
    for rows in batches:
        (points, inside), values = search.points(rows), search.values(signs, rows)[:, 0]
        for wrong in (values < 0, inside & np.isnan(values)):
            yield from (point_at(points, row) for row in _spread_over(rows, wrong))
    if variables and not is_open:
        over, others = domain.parted(variables)
        for given in (sample(others, 6), *far_and_wide(others, 16)):
            if given is not None and (point := negative_at(expr, over, given)) is not None:
                yield point


def _few_suspects(search: PointSearch, expr: Expr, domain: Domain) -> Iterator[Array]:
    """Where each value costs a quadrature: random rows, and some close to each change of sign of a closed part."""
    yield search.cloud(SMALL_CLOUD) / 4
    for part in _doubtful_parts(expr, domain):
        if len(rows := search.near_zeros(part, SMALL_CLOUD // 4)):
            yield rows


def _spread_over(rows: Array, chosen: Mask) -> list[int]:
    """A few of the chosen rows, from the most moderate to the most extreme."""
    order = sorted(np.flatnonzero(chosen), key=lambda row: float(np.abs(rows[row]).sum()))
    places = np.linspace(0, 1, MOST_CONFIRMATIONS) ** 2 * (len(order) - 1)
    return [int(order[place]) for place in np.unique(places.astype(int))] if order else []


def _doubtful_parts(expr: Expr, domain: Domain) -> list[Expr]:
    """The sums and the other parts whose change of sign could make the expression negative, outermost first."""
    parts = []
    for part in sympy.preorder_traversal(expr):
        if isinstance(part, sympy.log):
            parts.append(part.args[0] - 1)
        elif part.is_Add or isinstance(part, sympy.sin | sympy.cos | sympy.tan | sympy.besselj):
            parts.append(part)
        elif part.is_Relational:
            parts.append(part.lhs - part.rhs)
    closed = (part for part in dict.fromkeys(parts) if not part.has(sympy.Integral, sympy.Sum))
    parts = [part for part in closed if part.free_symbols and part.free_symbols <= {*domain.symbols}]

    def doubtful(convert: Converter) -> list[Expr]:
        def sign_of(part: Expr) -> int | None:
            return attempt(lambda: convert.field.sign(convert(part)))

        return [part for part in parts if sign_of(part) is None]

    with allowance(MOST_PROOF_WORK):
        found = ask(domain, doubtful)
    return (parts if found is None else found)[:MOST_FACTORS]


def _refutes(expr: Expr, domain: Domain, point: Point) -> bool:
    return all(enclosure(gap, point) > 0 for gap in domain.gaps()) and is_negative_or_complex(expr, point)


def _rounded(expr: Expr, domain: Domain, point: Point) -> Point:
    """The counterexample with as few digits as each symbol can have, so that a person can check it."""
    for symbol, value in list(point.items()):
        shorter = (point | {symbol: float(f"{value:.{digits}g}")} for digits in (1, 2, 3, 4, 6, 9, 12))
        point = next((own for own in shorter if _refutes(expr, domain, own)), point)
    return {symbol: point[symbol] for symbol in domain.symbols}
