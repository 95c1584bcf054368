"""Tables in place of the log of a formula in one or two standardised numbers, made when it is exported.

A closed formula is tabulated only where it cancels too much for float64, as the determinant of a
truncated law does. One that holds integrals is tabulated all along its axis, because a table is faster.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import chain, groupby, pairwise, product

import numpy as np
import sympy as sp

from jeffreys_sym.errors import UnsupportedError
from jeffreys_sym.numerics.graph import INF, Node
from jeffreys_sym.numerics.plan import planning, tables, whole_axis
from jeffreys_sym.numerics.plan.regrouping import split_logs, subexpressions
from jeffreys_sym.numerics.plan.shapes import Logarithm, Shape
from jeffreys_sym.numerics.plan.standardising import coordinate, standardised
from jeffreys_sym.numerics.plan.tables import Table
from jeffreys_sym.numerics.spec import Spec

_BREAKS = {1: (-16, -8, -4, -2, 0, 2, 4, 8, 16), 2: (-6, -3, 0, 3, 6)}
"""The first boxes along each axis, for a closed formula in this many numbers."""
_LONGEST_PLAIN_TERM = 10
"""A term with fewer parts, such as k log λ, may belong to the offset."""


@dataclass(frozen=True)
class Tabulation:
    """A `part` of a logarithm, which is `offset` plus the table's value at the `coordinates`."""

    part: sp.Expr
    offset: sp.Expr
    table: Table
    coordinates: tuple[sp.Expr, ...]
    slopes: tuple[float, float] | None
    """If given, the table has no gaps, and goes on in straight lines with these slopes."""
    zeros: tuple[sp.Expr, ...]
    """Where one of these is 0, the offset is -inf."""


class TabulatedPlan(planning.Plan):
    """A plan that looks a logarithm up wherever a table holds it."""

    @cached_property
    def values(self) -> list[Node]:
        g, found = self.graph, tabulations(self.spec)
        if not found:
            return super().values
        own, *inner = found
        rest = _logarithm(self.spec) + (self._looked_up(own) - own.part if own else 0)
        rest = rest.xreplace({each.part: self._looked_up(each) for each in inner if each})
        (value,) = self.lowered([rest], logarithmic=True)
        value = value if self.is_log else g("exp", value)
        # No error bound survives arithmetic on an infinity, so an exact zero of the prior is put in last.
        for zero in own.zeros if own else ():
            is_zero = g("and", g("eq", self.lower(zero), 0), g("not", g("isnan", self._read(own))))
            value = g.where(is_zero, -INF if self.is_log else 0, value)
        return [value]

    def _looked_up(self, found: Tabulation) -> sp.Symbol:
        g, value = self.graph, self._read(found)
        whole = self.lowered([found.offset], logarithmic=True)[0] + value
        if found.slopes is None:
            whole = g.where(g("isnan", value), self.lowered([found.part], logarithmic=True)[0], whole)
        return self.lower.name(whole)

    def _read(self, found: Tabulation) -> Node:
        g, places = self.graph, self.lowered(list(found.coordinates), logarithmic=True)
        if found.slopes is None:
            return g("table", *places, data=found.table)
        (s,), low, high = places, found.table.boxes.min(), found.table.boxes.max()
        inside = g.where(g("lt", s, low), low, g.where(g("lt", high, s), high, s))
        slope = g.where(g("lt", s, 0), *found.slopes)
        return g("table", inside, data=found.table) + slope * (s - inside)


@lru_cache(maxsize=32)
@np.errstate(all="ignore")
def tabulations(spec: Spec) -> tuple[Tabulation | None, ...]:
    """For a prior, a likelihood or the log of one: the tables that it needs, or nothing if it needs none.

    The first is for its terms that are free of the observations, and the others for logs inside the rest.
    """
    if spec.expr.is_Matrix or spec.outside not in (0, -sp.oo) or not spec.symbols:
        return ()
    symbols = {r.symbol for r in planning.ranges(spec)} & set(spec.symbols) - set(planning.varying(spec))
    whole = _logarithm(spec)
    part = sp.Add(*(term for term in sp.Add.make_args(whole) if _is_in(term, symbols)))
    inner = list(dict.fromkeys(_logs_in(whole - part, symbols))) if spec.outside != 0 else []
    found = tuple(_tabulation(spec, each, symbols) for each in (part, *inner))
    return found if any(found) else ()


def _logarithm(spec: Spec) -> sp.Expr:
    whole = spec.expr if spec.outside != 0 else sp.log(spec.expr, evaluate=False)
    return split_logs(whole, lambda factor: bool(factor.is_positive))


def _is_in(expr: sp.Expr, symbols: set[sp.Symbol]) -> bool:
    return expr.free_symbols <= symbols and not expr.has(sp.Indexed)


def _logs_in(expr: sp.Basic, symbols: set[sp.Symbol]) -> Iterator[sp.Expr]:
    """Logs such as that of a censored observation's chance, which are the same for every observation."""
    if isinstance(expr, sp.log) and _is_in(expr, symbols):
        yield expr
    elif isinstance(expr, sp.Piecewise):
        if not _is_in(expr, symbols):  # or the log may be undefined for the parameters of another piece
            yield from (log for piece in expr.args for log in _logs_in(piece.expr, symbols))
    elif isinstance(expr, sp.Add | sp.Mul | sp.Sum):
        yield from (log for arg in expr.args for log in _logs_in(arg, symbols))


def _tabulation(spec: Spec, part: sp.Expr, symbols: set[sp.Symbol]) -> Tabulation | None:
    terms = sp.Add.make_args(part)
    if not part.free_symbols or not any(
        isinstance(e, sp.Add | sp.Integral | sp.Sum) for e in subexpressions(*terms)
    ):
        return None
    try:
        logarithm = Logarithm(spec_of_part(spec, part, symbols))
    except UnsupportedError:
        return None
    if not (logarithm.is_open or logarithm.is_doubtful_anywhere()):
        return None
    plain = [term for term in terms if len(subexpressions(term)) < _LONGEST_PLAIN_TERM]
    form = standardised(part, logarithm.ranges, logarithm.in_floats, plain, 1 if logarithm.is_open else 2)
    if form is None:
        return None
    zeros = Shape(logarithm, form).zeros()
    form = replace(form, offset=form.offset + sum(power * sp.log(abs(zero)) for zero, power in zeros))
    shape, count = Shape(logarithm, form), len(form.numbers)
    if logarithm.is_open:
        pieces, slopes = whole_axis.tabulated(shape)
    else:
        # The boxes at the origin come first, so that when the work runs out only remote ones are lost.
        rings = groupby(sorted(product(pairwise(_BREAKS[count]), repeat=count), key=_reach), key=_reach)
        covers = [tables.cover(shape, ring, shape.tolerance, shape.doubtful) for _, ring in rings]
        pieces, slopes = list(chain(*covers)), None
    if not pieces:
        return None
    table, coordinates = (
        tables.table_of("shape", pieces, shape.tolerance),
        map(coordinate, form.ranges, form.numbers),
    )
    return Tabulation(
        part, form.offset, table, tuple(coordinates), slopes, tuple(z for z, power in zeros if power > 0)
    )


def _reach(box: tables.Box) -> float:
    return float(np.abs(box).max())


def spec_of_part(spec: Spec, part: sp.Expr, symbols: set[sp.Symbol]) -> Spec:
    """The part as a log-prior of its own, in these symbols and with no observations."""
    conditions = [c for c in sp.And.make_args(spec.conditions) if _is_in(c, symbols)]
    kept = tuple(symbol for symbol in spec.symbols if symbol in symbols)
    domain = spec.domain.parted([s for s in spec.domain.symbols if s not in symbols])[1]
    return Spec(part, kept, domain, sp.And(*conditions), outside=-sp.oo)
