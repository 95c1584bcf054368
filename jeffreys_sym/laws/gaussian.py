"""Jointly normal observations, from a formula for the mean of row i and one for the covariance of rows i and j."""

from __future__ import annotations

from dataclasses import replace

import sympy
from sympy import Expr, Indexed, Symbol

from jeffreys_sym.arrays.covariances import Entries, NormalDensity
from jeffreys_sym.arrays.rows import indexed
from jeffreys_sym.arrays.vectors import Predictor, is_design, is_matrix, is_square, is_vector
from jeffreys_sym.domains import Domain, Range, each_point, enclosure, sample, sign
from jeffreys_sym.errors import InputError, UnsupportedError
from jeffreys_sym.inputs import Expression, Names, Ranges
from jeffreys_sym.laws.kernel_limits import with_zero_distances
from jeffreys_sym.laws.law import Law, Repeats
from jeffreys_sym.laws.regression import (
    in_written_order,
    new_arrays,
    read_columns,
    refuse_shared_vectors,
    require_used,
)
from jeffreys_sym.parsing import Scope, write_text, write_values
from jeffreys_sym.parsing.arrays import read_row_formula
from jeffreys_sym.results.declarations import new_ranges

ROW, COLUMN = Symbol("i", integer=True), Symbol("j", integer=True)
COUNT, OBSERVED = Symbol("n", integer=True, positive=True), Symbol("y", real=True)
_RESERVED = {"i": "a row", "j": "a column", "n": "the number of observations", "y": "the observations"}
SYMMETRY_POINTS = 24
"""Enough pairs of rows to meet each branch of a formula. The exports test the whole matrix again."""


def gaussian(
    mean: Expression,
    cov: Expression,
    params: Ranges | None,
    known: Ranges | None,
    varying: Ranges | Names | None,
) -> Law:
    """The law that the arguments of `Model.gaussian` declare."""
    constants, scope = new_ranges(known, Scope())
    columns, new_columns, scope = read_columns(varying, constants, scope)
    scalars, scope = new_ranges(params, scope)
    if taken := [name for name in _RESERVED if name in scope.symbols]:
        raise InputError(f"The name {taken[0]} is needed for {_RESERVED[taken[0]]}.", "Do not declare it.")
    row, scope = read_row_formula(mean, scope.extended([COUNT]), [ROW], "the mean")
    entry, scope = read_row_formula(cov, scope, [ROW, COLUMN], "the covariance")
    require_used(scalars, [row, entry])
    arrays = new_arrays(scope, [row, entry], Domain())
    vectors, matrices = [s for s in arrays if is_vector(s)], [s for s in arrays if is_matrix(s)]
    row = indexed(row, [*columns, *filter(is_design, matrices)], ROW)
    _require_entries(row, entry, columns)
    refuse_shared_vectors(row, scope)
    entry = entry.xreplace({e: e.base[ROW, COLUMN] for e in entry.atoms(Indexed) if len(e.indices) == 2})

    spans = scalars + Domain.assumed(vectors)
    order = in_written_order([mean, cov], scalars.symbols, vectors)
    spans = replace(spans, ranges=tuple(spans[symbol] for symbol in order))
    data = constants + Domain.assumed(matrices) + new_columns + Domain.assumed([COUNT])
    entry = with_zero_distances(entry, (ROW, COLUMN), data + spans)
    _require_covariance(entry, data + spans)
    return Law(
        NormalDensity(indexed(OBSERVED, [OBSERVED], ROW), row, Entries(entry, ROW, COLUMN, COUNT)),
        Domain((Range(OBSERVED),)),
        spans,
        data,
        scope.extended([OBSERVED]),
        repeats=Repeats(COUNT, tuple(s for s in data.symbols if s in (*columns, *matrices))),
    )


def _require_entries(row: Expr, entry: Expr, columns: tuple[Symbol, ...]) -> None:
    """Each array is used with the indices that it has, and nothing else has any."""
    for part in sorted(sympy.Tuple(row, entry).atoms(Indexed), key=str):
        label = part.base.label
        if is_square(label) and (part.indices[0] == part.indices[1] or row.has(part)):
            raise UnsupportedError(
                f"{write_text(part)} takes the diagonal of a known matrix.",
                "Pass that as a column in varying.",
            )
        if label not in columns and not is_matrix(label):
            raise InputError(f"{label} has an index, but does not vary.", "Declare it in varying.")
    if entry.has(Predictor):
        raise UnsupportedError(
            "The covariance cannot hold a vector of coefficients.", "Write it in scalar parameters."
        )
    bare = entry.xreplace({part: sympy.Dummy() for part in entry.atoms(Indexed)})
    if loose := [t for t in columns if bare.has(t)]:
        t = loose[0]
        raise InputError(f"The covariance uses {t} with no index.", f"Write {t}[i] or {t}[j].")


def _require_covariance(entry: Expr, domain: Domain) -> None:
    """Refuse a formula that is shown not to be symmetric, or whose variances are never positive."""
    entries = sorted(entry.atoms(Indexed), key=str)
    columns = [e.base[k] for e in entries if len(e.indices) == 1 for k in (ROW, COLUMN)]
    names = {e: Symbol(write_text(e), real=True) for e in (*entries, *columns)}
    spans = [replace(domain[e.base.label], symbol=name) for e, name in names.items()]
    spans += [Range(k, sympy.S.One, sympy.S(4), integer=True) for k in (ROW, COLUMN)]
    pairs = domain + Domain(tuple(spans))
    swap = {ROW: COLUMN, COLUMN: ROW} | {e: e for e in entries if len(e.indices) == 2}
    upper, lower = entry.xreplace(names), entry.xreplace(swap).xreplace(names)
    points = None if upper == lower else sample(pairs, SYMMETRY_POINTS, sympy.Ne(ROW, COLUMN))
    for point in each_point(points or {}):
        if abs(enclosure(upper - lower, point)) > 0:
            where = write_values({s: v for s, v in point.items() if upper.has(s) or lower.has(s)})
            raise InputError(
                f"The covariance is not symmetric: it changes when i and j are swapped, at {where}.",
                "For a function of the distance, use abs(t[i] - t[j]).",
            )
    if not any(is_square(e.base.label) for e in entries):
        variance = entry.xreplace({COLUMN: ROW}).xreplace(names)
        if sign(variance, pairs) in (0, -1):
            raise InputError(
                f"The variances, {write_text(variance)}, are not positive.", "Check the formula at i = j."
            )
