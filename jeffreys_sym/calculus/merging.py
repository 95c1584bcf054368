"""Merging the results of a derivation for each sign of a gap into one formula, with as few cases as it can have."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace

import sympy
from sympy.logic.boolalg import Boolean

from jeffreys_sym.algebra.convert import Converter, field_over
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.generators import FAILURES, Unknown
from jeffreys_sym.algebra.inequalities import inequality, solved
from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.algebra.rational import ZERO, Rat
from jeffreys_sym.algebra.sign_proofs import DOUBTS, Undecided, literally
from jeffreys_sym.algebra.tidy import tidy
from jeffreys_sym.steps import Step, Steps


@dataclass(frozen=True)
class Derived:
    """The values of some integrals, the conditions under which they converge, and how they were found."""

    values: tuple[sympy.Expr, ...] | None
    """`None` if the integrals exist nowhere."""
    conditions: Boolean = sympy.true
    steps: Steps = field(default_factory=Steps)
    certain: bool = True
    """Whether the integrals are known to converge wherever the conditions hold."""
    obstacle: str = ""


class _Side:
    """A part of the ranges, in which formulas are compared."""

    def __init__(self, domain: Domain, fixed: dict[sympy.Symbol, sympy.Expr] | None = None) -> None:
        self._convert = Converter(field_over(domain))
        self._convert.seen.update({symbol: self._convert(value) for symbol, value in (fixed or {}).items()})

    def equal(self, a: sympy.Expr, b: sympy.Expr) -> bool:
        try:
            return bool(a == b) or self._convert.field.is_zero(self._convert(a) - self._convert(b))
        except (Undecided, *FAILURES):
            return False

    def implies(self, condition: Boolean) -> bool:
        try:
            return self._convert.holds(condition)
        except (Undecided, *FAILURES):
            return False


def merged(
    algebra: Field, domain: Domain, gap: Rat, above: Derived, between: Derived | None, below: Derived
) -> Derived:
    """One result from those where the gap is positive (`above`), 0 (`between`) and negative (`below`)."""

    def pruned(expr: sympy.Basic) -> sympy.Basic:
        return expr.xreplace({both: _needed(algebra, both) for both in expr.atoms(sympy.And)})

    found = _merged(algebra, domain, gap, above, between, below)
    values = found.values and tuple(pruned(v) if v.is_Piecewise else v for v in found.values)
    return replace(found, values=values, conditions=pruned(found.conditions))


def _needed(algebra: Field, both: sympy.And) -> Boolean:
    """The conjunction without each inequality whose gap exceeds that of another."""
    with suppress(*DOUBTS):
        kinds = sympy.Gt | sympy.Lt | sympy.Ge | sympy.Le
        gaps = {own: Converter(algebra)(own.gts - own.lts) for own in both.args if isinstance(own, kinds)}
        implied = [own for own, gap in gaps.items() if any(algebra.sign(gap - g) == 1 for g in gaps.values())]
        return sympy.And(*(own for own in both.args if own not in implied))
    return both


def _merged(
    algebra: Field, domain: Domain, gap: Rat, above: Derived, between: Derived | None, below: Derived
) -> Derived:
    written = tidy(algebra, gap)
    regions = [inequality(algebra, gap), inequality(algebra, -gap)]
    cases = [(regions[0], above), (regions[1], below)]
    if between is not None:
        cases.insert(0, (sympy.Eq(*regions[0].args), between))
    steps = Steps(*(Steps(Step("Case", "Where {0}:", inline=(r,)), d.steps) for r, d in cases))
    certain = all(derived.certain for _, derived in cases)
    live = [(region, derived) for region, derived in cases if derived.values is not None]
    if not live:
        return Derived(None, steps=steps, obstacle=above.obstacle or below.obstacle)
    if above.values is not None and below.values is not None:
        upper, lower = _Side(domain.where([written])), _Side(domain.where([-written]))
        values = [
            _one_formula(algebra, domain, gap, (a, b), (upper, lower))
            for a, b in zip(above.values, below.values, strict=True)
        ]
        if upper.implies(below.conditions) and lower.implies(above.conditions):
            return Derived(tuple(values), sympy.And(above.conditions, below.conditions), steps, certain)
        if between is None or between.values is None:
            return Derived(tuple(values), _either(live), steps, certain)
        live[1:] = [(region, replace(derived, values=tuple(values))) for region, derived in live[1:]]
    if between is not None and between.values is not None:
        for place, (region, derived) in enumerate(live[1:], 1):
            if _continues(algebra, domain, gap, between, derived):
                live[place] = (_closed(region), derived)
                del live[0]
                break
    columns = zip(*(derived.values or () for _, derived in live), strict=True)
    values = [_piecewise([(v, r) for v, (r, _) in zip(column, live, strict=True)]) for column in columns]
    return Derived(tuple(values), _either(_with_edge_joined(live, solved(algebra, gap))), steps, certain)


def _with_edge_joined(
    cases: list[tuple[Boolean, Derived]], root: tuple[sympy.Symbol, sympy.Expr] | None
) -> list[tuple[Boolean, Derived]]:
    """The cases with a = 0 and a > 0 joined as a ≥ 0, if their conditions agree on the edge."""
    (edge, on_edge), *sides = cases
    for place, (region, derived) in enumerate(sides if isinstance(edge, sympy.Eq) else ()):
        if root and _at(derived.conditions, *root) == on_edge.conditions:
            return [*sides[:place], (_closed(region), derived), *sides[place + 1 :]]
    return cases


def _at(conditions: Boolean, symbol: sympy.Symbol, value: sympy.Expr) -> Boolean | None:
    """The conditions where a symbol has this value. SymPy refuses to compare what has a pole there."""
    with suppress(TypeError):
        return sympy.S(conditions).subs(symbol, value)
    return None


def with_exception(usual: Derived, symbol: sympy.Symbol, value: sympy.Expr, there: Derived | None) -> Derived:
    """The `usual` result, except where the symbol has this value. `there` is `None` if it cannot have it."""
    if (
        there is None
        or usual.values is None
        or (there.values, there.conditions) == (usual.values, usual.conditions)
    ):
        return usual
    where = sympy.Eq(symbol, value)
    steps = Steps(usual.steps, Step("Case", "Where {0}:", inline=(where,)), there.steps)
    if there.values is None:
        return replace(usual, conditions=usual.conditions & ~where, steps=steps)
    values = (
        _piecewise([(a, where), (b, sympy.true)]) for a, b in zip(there.values, usual.values, strict=True)
    )
    same = there.conditions in (usual.conditions, _at(usual.conditions, symbol, value))
    conditions = usual.conditions if same else _either([(where, there), (~where, usual)])
    return Derived(tuple(values), conditions, steps, usual.certain and there.certain)


def with_edge(found: Derived, sides: Iterable[Derived], symbol: sympy.Symbol, value: sympy.Expr) -> Derived:
    """The merged result, taken to hold on the edge between two sides wherever the conditions of both do."""
    there = [None if side.values is None else _at(side.conditions, symbol, value) for side in sides]
    if None in there or _at(found.conditions, symbol, value) is not sympy.false:
        return found
    edge = sympy.Gt(symbol, value, evaluate=False)
    joined = found.conditions.xreplace({edge: _closed(edge)})
    if _at(joined, symbol, value) == sympy.And(*there):
        return replace(found, conditions=joined)
    return replace(found, conditions=found.conditions | sympy.And(sympy.Eq(symbol, value), *there))


def _closed(region: Boolean) -> Boolean:
    """The inequality with its edge included. Between integers the edge belongs to one side already."""
    if (region.lhs - region.rhs).is_integer:
        return region
    return {sympy.Gt: sympy.Ge, sympy.Lt: sympy.Le}.get(region.func, region.func)(*region.args)


def _either(cases: Iterable[tuple[Boolean, Derived]]) -> Boolean:
    return sympy.Or(*(_both(region, derived.conditions) for region, derived in cases))


def _both(a: Boolean, b: Boolean) -> Boolean:
    weak = all(isinstance(side, sympy.Ge | sympy.Le) for side in (a, b))
    return sympy.Eq(*a.args) if weak and (a.gts, a.lts) == (b.lts, b.gts) else sympy.And(a, b)


def _piecewise(branches: list[tuple[sympy.Expr, Boolean]]) -> sympy.Expr:
    flat = [
        (inner, sympy.And(region, where))
        for value, region in [*branches[:-1], (branches[-1][0], sympy.true)]
        for inner, where in (value.args if isinstance(value, sympy.Piecewise) else [(value, sympy.true)])
    ]
    *first, (last, _) = flat
    while first and first[-1][0] == last:
        first.pop()
    return sympy.Piecewise(*first, (last, True)) if first else last


def _continues(algebra: Field, domain: Domain, gap: Rat, edge: Derived, inside: Derived) -> bool:
    """Whether the formula from one side is also right where the gap is 0."""
    root = solved(algebra, gap)
    assert root is not None and edge.values is not None and inside.values is not None
    side = _Side(domain.eliminating(*root), dict([root]))
    same_conditions = edge.conditions == inside.conditions or (
        side.implies(edge.conditions) and side.implies(inside.conditions)
    )
    return same_conditions and all(map(side.equal, edge.values, inside.values))


def _one_formula(
    algebra: Field, domain: Domain, gap: Rat, pair: tuple[sympy.Expr, sympy.Expr], sides: tuple[_Side, _Side]
) -> sympy.Expr:
    """A formula that is right on both sides: either side's own, one in |gap|, or else two cases."""
    above, below = pair

    def two_cases() -> sympy.Expr:
        return _piecewise([(above, _closed(inequality(algebra, gap))), (below, True)])

    if above == below:
        return above
    if above.atoms(sympy.Integral, sympy.Sum) != below.atoms(sympy.Integral, sympy.Sum):
        return two_cases()
    for formula, other, side in sorted(((above, below, sides[1]), (below, above, sides[0])), key=_size):
        if side.equal(formula, other):
            return formula
    closed = not above.has(sympy.Integral, sympy.Sum, sympy.Piecewise)
    for rewrite in (_with_unsigned_logs, _with_distance) if closed else ():
        with suppress(*DOUBTS):
            # Tidying is dear, so the test is made on a plain form.
            written = rewrite(domain, tidy(algebra, gap), above)
            if sides[1].equal(written(literally), below):
                return written(tidy)
    return two_cases()


def _size(option: tuple[sympy.Expr, sympy.Expr, _Side]) -> int:
    return sum(1 for _ in sympy.preorder_traversal(option[0]))


_Unwritten = Callable[[Callable[[Field, Rat], sympy.Expr]], sympy.Expr]
"""Gives a formula in the way that it is told to write it."""


def _with_unsigned_logs(domain: Domain, gap: sympy.Expr, formula: sympy.Expr) -> _Unwritten:
    """The canonical form takes the log of a size, so that log q and log(−q) are both log |q|."""
    if not formula.has(sympy.log):
        raise Unknown
    own = field_over(domain)
    return lambda write: write(own, Converter(own)(formula))


def _with_distance(domain: Domain, gap: sympy.Expr, formula: sympy.Expr) -> _Unwritten:
    """The formula for a positive gap, written in |gap|."""
    own, distance = field_over(domain), sympy.Dummy(positive=True)
    size = own.variable(ZERO, symbol=distance)
    root = solved(own, Converter(own)(gap) - size, besides=size)
    if root is None:
        raise Unknown
    value = Converter(own, {root[0]: Converter(own)(root[1])})(formula)
    return lambda write: write(own, value).xreplace({distance: sympy.Abs(gap)})
