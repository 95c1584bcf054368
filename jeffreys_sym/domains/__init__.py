"""Questions about SymPy expressions on a domain: signs, implications, cases, limits and sample points.

Each function takes SymPy expressions and a `Domain`. It returns a proved answer, or `None` where it found no
proof. Its callers need to know neither the canonical form of `algebra/` nor the exceptions that it raises.
"""

from jeffreys_sym.algebra.building import replaced
from jeffreys_sym.algebra.limits import limit, limit_at, limit_of_logs, series
from jeffreys_sym.algebra.ranges import Domain, Range, symbol_for
from jeffreys_sym.domains.enclosures import enclosure
from jeffreys_sym.domains.implications import assuming, holds, is_empty, unproved, without_implied
from jeffreys_sym.domains.matrices import jacobian_determinant
from jeffreys_sym.domains.proving import (
    Positivity,
    can_fail,
    positivity,
    proved_positive,
    sign_change,
    write_point,
)
from jeffreys_sym.domains.regions import as_bounds, innermost, narrowed, nested, regions_by_sign
from jeffreys_sym.domains.sampling import (
    Point,
    Points,
    concretely,
    each_point,
    far_and_wide,
    point_at,
    sample,
)
from jeffreys_sym.domains.signs import (
    at_least,
    equal,
    is_continuous,
    is_finite_at,
    is_real,
    larger,
    positive_if_real,
    sign,
    smaller,
)
from jeffreys_sym.domains.simplifying import (
    is_differentiable,
    log_of,
    monotonic_root,
    simplified,
    solved_for_one,
)

__all__ = [
    "Domain",
    "Point",
    "Points",
    "Positivity",
    "Range",
    "as_bounds",
    "assuming",
    "at_least",
    "can_fail",
    "concretely",
    "each_point",
    "enclosure",
    "equal",
    "far_and_wide",
    "holds",
    "innermost",
    "is_continuous",
    "is_differentiable",
    "is_empty",
    "is_finite_at",
    "is_real",
    "jacobian_determinant",
    "larger",
    "limit",
    "limit_at",
    "limit_of_logs",
    "log_of",
    "monotonic_root",
    "narrowed",
    "nested",
    "point_at",
    "positive_if_real",
    "positivity",
    "proved_positive",
    "regions_by_sign",
    "replaced",
    "sample",
    "series",
    "sign",
    "sign_change",
    "simplified",
    "smaller",
    "solved_for_one",
    "symbol_for",
    "unproved",
    "without_implied",
    "write_point",
]
