"""Tables in place of the log of a formula in one or two standardised numbers, made when it is exported.

A closed formula is tabulated only where it cancels too much for float64, as the determinant of a
truncated law does. One that holds integrals is tabulated all along its axis, because a table is faster.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from itertools import chain, groupby, pairwise, product

import numpy as np
import sympy as sp

from jeffreys_sym import budget
from jeffreys_sym.errors import UnsupportedError
from jeffreys_sym.numerics.graph import INF, Node
from jeffreys_sym.numerics.plan import planning, tables, whole_axis
from jeffreys_sym.numerics.plan.definition import by_definition
from jeffreys_sym.numerics.plan.error_bounds import UNIT, WITH_ROUNDING, Bounds, Extremes
from jeffreys_sym.numerics.plan.fitted_function import DOUBTFUL, IS_ORDINARY, Logarithm, Shape
from jeffreys_sym.numerics.plan.loops import substituted
from jeffreys_sym.numerics.plan.open_parts import Integration
from jeffreys_sym.numerics.plan.regrouping import split_logs, subexpressions
from jeffreys_sym.numerics.plan.standard_numbers import Standardised, coordinate, idle_locations, standardised
from jeffreys_sym.numerics.plan.tables import Table
from jeffreys_sym.numerics.spec import SourceLaw, Spec

_BREAKS = {1: (-16, -8, -4, -2, 0, 2, 4, 8, 16), 2: (-6, -3, 0, 3, 6)}
"""The first boxes along each axis, for a closed formula in this many numbers."""
_WORK = 300_000
"""The part of an export's budget that its tables may take."""
_ORDINARY_WEIGHT = 20
"""To lose an ordinary point is as bad as to lose this many remote ones."""
_LONGEST_PLAIN_TERM = 10
"""A term with fewer parts, such as k log λ, may belong to the offset."""


@dataclass(frozen=True)
class Lookup:
    """The function `offset` plus the table's value at the `coordinates`."""

    offset: sp.Expr
    table: Table
    coordinates: tuple[sp.Expr, ...]
    slopes: tuple[float, float] | None
    """If given, the table has no gaps, and goes on in straight lines with these slopes."""
    rough: tuple[tuple[float, float], ...]
    """The intervals of its axis on which the table is less accurate."""
    zeros: tuple[sp.Expr, ...]
    """Where one of these is 0, the offset is -inf."""


@dataclass(frozen=True)
class Replacement:
    """How to compute a `part` of a logarithm: from a table where there is one, and else by a formula."""

    part: sp.Expr
    lookup: Lookup | None
    formulas: tuple[sp.Expr, ...]
    """If there are two, the second serves where the first is not accurate."""
    zeros: tuple[sp.Basic, ...]
    """Where one of these conditions holds, the part is -inf."""


class TabulatedPlan(planning.Plan):
    """A plan that looks a logarithm up wherever a table holds it.

    If it is not `for_reading`, a rule in two numbers gets a table too, whose coefficients would fill pages.
    """

    def __init__(
        self, spec: Spec, extremes: Extremes, integration: Integration, *, for_reading: bool
    ) -> None:
        super().__init__(spec, extremes, integration)
        self._for_reading = for_reading

    @cached_property
    def values(self) -> list[Node]:
        g, found = self.graph, replacements(self.spec, self._for_reading)
        if not found:
            return super().values
        own, *inner = found
        rest = _logarithm(self.spec) + (self._replaced(own) - own.part if own else 0)
        rest = rest.xreplace({each.part: self._replaced(each) for each in inner if each})
        (value,) = self.lowered([rest], logarithmic=True)
        value = value if self.is_log else g("exp", value)
        # No error bound survives arithmetic on an infinity, so an exact zero of the prior is put in last.
        zeros = list(map(self.lower.condition, own.zeros)) if own else []
        if self.spec.expr.is_Piecewise and (case := self.spec.expr.args[0]).expr == self.spec.outside:
            zeros.append(self.lower.condition(case.cond))
        if (lookup := own and own.lookup) and lookup.zeros:
            is_zero = g("eq", g.product(map(self.lower, lookup.zeros)), 0)
            zeros.append(g("and", is_zero, g("not", g("isnan", self._read(lookup)))))
        for is_zero in zeros:
            value = g.where(is_zero, -INF if self.is_log else 0, value)
        return [value]

    def _replaced(self, found: Replacement) -> sp.Symbol:
        g, lookup = self.graph, found.lookup
        if lookup is None:
            return self.lower.name(self._computed(found.formulas))
        value = self._read(lookup)
        whole = self.lowered([lookup.offset], logarithmic=True)[0] + value
        if lookup.slopes is None:
            whole = g.where(g("isnan", value), self._computed(found.formulas), whole)
        return self.lower.name(whole)

    def _computed(self, formulas: tuple[sp.Expr, ...]) -> Node:
        g, patches, nodes = self.graph, self.lower.patches, []
        coefficients = patches.coefficients_left
        for formula in formulas:
            patches.coefficients_left = coefficients  # or the first would leave the second no series
            nodes += self.lowered([formula], logarithmic=True)
        first, *second = nodes
        if not second:
            return first
        # The test runs on a copy without derivatives, since a NaN in it would otherwise spoil the gradient.
        (copy,) = substituted([first], {leaf: g("exact", leaf) for leaf in self.inputs})
        error = UNIT * Bounds([copy], self.extremes).total(copy)
        is_accurate = g("le", error / g("max", abs(copy), 1), min(DOUBTFUL, self.tolerance / 2))
        return g.where(is_accurate, g("truncated", first, error, data=WITH_ROUNDING), *second)

    def _read(self, found: Lookup) -> Node:
        g, places = self.graph, self.lowered(list(found.coordinates), logarithmic=True)
        if found.slopes is None:
            value = g("table", *places, data=found.table)
        else:
            (s,), low, high = places, found.table.boxes.min(), found.table.boxes.max()
            inside = g.where(g("lt", s, low), low, g.where(g("lt", high, s), high, s))
            slope = g.where(g("lt", s, 0), *found.slopes)
            value = g("table", inside, data=found.table) + slope * (s - inside)
        for low, high in found.rough:
            error = 4 * whole_axis.ROUGH * g("max", abs(value) / tables.LARGE, 1)
            value = g(
                "truncated", value, g.where(g("and", g("le", low, *places), g("le", *places, high)), error, 0)
            )
        return value


@np.errstate(all="ignore")
def replacements(spec: Spec, for_reading: bool) -> tuple[Replacement | None, ...]:
    """For a prior, a likelihood or the log of one: the parts to replace, or nothing if there are none.

    The first is for its terms that are free of the observations, and the others for logs inside the rest.
    """
    if spec.expr.is_Matrix or spec.outside not in (0, -sp.oo) or not spec.symbols:
        return ()
    symbols = {r.symbol for r in planning.ranges(spec)} & set(spec.symbols) - set(planning.varying(spec))
    whole = _logarithm(spec)
    part = sp.Add(*(term for term in sp.Add.make_args(whole) if _is_in(term, symbols)))
    inner = list(dict.fromkeys(_logs_in(whole - part, symbols))) if spec.outside != 0 else []
    surveys = (_surveyed(_spec_of_part(spec, each, symbols), spec.source) for each in (part, *inner))
    try:
        with budget.allowance(_WORK):
            found = tuple(None if s is None else s.short if for_reading else s.fast for s in surveys)
    except budget.TooLarge:  # the formula serves as it stands
        return ()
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


@lru_cache(maxsize=64)
def _surveyed(spec: Spec, source: SourceLaw | None) -> _Choices | None:
    """The ways to compute a logarithm, unless it is accurate and fast as it stands."""
    parts = subexpressions(*sp.Add.make_args(spec.expr))
    if not spec.expr.free_symbols or not any(isinstance(e, sp.Add | sp.Integral | sp.Sum) for e in parts):
        return None
    try:
        derived = Logarithm(spec)
    except UnsupportedError:
        return None
    return _Choices(derived, source) if derived.is_dear or derived.surveyed.is_doubtful.any() else None


class _Choices:
    """Chooses among a logarithm's derived formula, its definition and tables of either."""

    def __init__(self, derived: Logarithm, source: SourceLaw | None) -> None:
        self._part = derived.spec.expr
        if derived.is_open and (idle := idle_locations(self._part, derived.ranges, derived.in_floats)):
            derived = Logarithm(
                replace(derived.spec, expr=self._part.xreplace(dict.fromkeys(idle, sp.S.Zero)))
            )
        self._derived, self._form = derived, _standardised(derived, 1)
        self._doubts = derived.surveyed.is_doubtful
        self._along_axis = cache(lambda rule: _lookup(rule, self._form, everywhere=True))
        wants_definition = self._doubts.any() and (derived.is_open or self._form is None)
        # A table with both asymptotes needs no formula behind it. It is hopeless if most points are in doubt.
        if (
            wants_definition
            and self._doubts[IS_ORDINARY].mean() < 0.5
            and (lookup := self._along_axis(derived))
        ):
            wants_definition = lookup.slopes is None
        found = by_definition(derived, source) if wants_definition else None
        self._defined = found.logarithm if found else None
        self._zeros = found.zeros if found else ()
        self._doubts_left = (self._defined or derived).surveyed.is_doubtful

    @cached_property
    def short(self) -> Replacement | None:
        """With no table of a rule in two numbers."""
        if self._derived.is_open:
            return self._with_rule(self._along_axis(self._rule))
        mends = (self._doubts & ~self._doubts_left).any()
        formulas: tuple[sp.Expr, ...] = (self._part,)
        is_lost = self._derived.surveyed.is_worse_than(planning.LOOSE_TOLERANCE / 2)
        if self._defined and mends:
            # A formula that fails at most points is not worth its pages of code.
            is_useless = self._doubts.mean() > 0.5 and not (self._doubts_left & ~self._doubts).any()
            formulas = (*(() if is_useless else formulas), self._defined.spec.expr)
            is_lost &= self._defined.surveyed.is_worse_than(planning.LOOSE_TOLERANCE / 2)
            # No table can hold a case in which the prior is 0.
            is_lost &= self._derived.surveyed.value != -INF
        # A table in two numbers takes seconds, which we spare if the definition serves at every ordinary point.
        needs_table = (is_lost & IS_ORDINARY if mends else self._doubts).any()
        lookup = (
            _lookup(self._derived, self._form or _standardised(self._derived, 2)) if needs_table else None
        )
        return (
            Replacement(self._part, lookup, formulas, self._zeros) if lookup or mends or self._zeros else None
        )

    @cached_property
    def fast(self) -> Replacement | None:
        """With a table in place of any rule."""
        if self._derived.is_open and self._form is None and self._rule.can_fill_a_plane:
            return self._with_rule(_lookup(self._rule, _standardised(self._derived, 2), everywhere=True))
        if not self._derived.is_open and self._derived.is_dear and self._form is not None:
            lookup = self._along_axis(self._derived)
            # Without its asymptotes, that table ends where the formula starts to cancel.
            if (lookup and lookup.slopes) or not self._doubts.any():
                return self._with_rule(lookup)
        return self.short

    @property
    def _rule(self) -> Logarithm:
        """Integrals are too dear to compute twice, so the formula or the definition must serve alone."""
        weights = np.where(IS_ORDINARY, _ORDINARY_WEIGHT, 1)
        is_better = weights @ self._doubts_left < weights @ self._doubts
        return self._defined if self._defined and is_better else self._derived

    def _with_rule(self, lookup: Lookup | None) -> Replacement | None:
        formula = self._rule.spec.expr
        is_changed = lookup or formula != self._part or self._zeros
        return Replacement(self._part, lookup, (formula,), self._zeros) if is_changed else None


def _standardised(logarithm: Logarithm, count: int) -> Standardised | None:
    expr = logarithm.spec.expr
    plain = [term for term in sp.Add.make_args(expr) if len(subexpressions(term)) < _LONGEST_PLAIN_TERM]
    return standardised(expr, logarithm.ranges, logarithm.in_floats, plain, count)


def _lookup(logarithm: Logarithm, form: Standardised | None, *, everywhere: bool = False) -> Lookup | None:
    """A table of the logarithm `everywhere`, or else only where floats are in doubt."""
    if form is None:
        return None
    zeros = [] if logarithm.is_open and form.numbers[1:] else Shape(logarithm, form).zeros()
    form = replace(form, offset=form.offset + sum(power * sp.log(abs(zero)) for zero, power in zeros))
    shape, count = Shape(logarithm, form), len(form.numbers)
    if everywhere and count == 1:
        pieces, slopes, rough = whole_axis.tabulated(shape)
    else:
        # The boxes at the origin come first, so that when the work runs out only remote ones are lost.
        rings = groupby(
            sorted(product(pairwise(_BREAKS[count]), repeat=count), key=tables.reach), key=tables.reach
        )
        wanted = shape.affordable if everywhere else shape.doubtful
        covers = [tables.cover(shape, ring, shape.tolerance, wanted) for _, ring in rings]
        pieces, slopes, rough = list(chain(*covers)), None, ()
    if not pieces:
        return None
    table, coordinates = (
        tables.table_of("shape", pieces, shape.tolerance),
        map(coordinate, form.ranges, form.numbers),
    )
    return Lookup(
        form.offset, table, tuple(coordinates), slopes, rough, tuple(z for z, power in zeros if power > 0)
    )


def _spec_of_part(spec: Spec, part: sp.Expr, symbols: set[sp.Symbol]) -> Spec:
    """The part as a log-prior of its own, in these symbols and with no observations."""
    conditions = [c for c in sp.And.make_args(spec.conditions) if _is_in(c, symbols)]
    kept = tuple(symbol for symbol in spec.symbols if symbol in symbols)
    domain = spec.domain.parted([s for s in spec.domain.symbols if s not in symbols])[1]
    return Spec(part, kept, domain, sp.And(*conditions), outside=-sp.oo)
