"""The symbols that stand for sample statistics: counts, totals of weights, means and central moments.

The matrix of the central moments is positive definite. Their ranges say so, which lets the engine prove that a
sum of squares is positive.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import count

import sympy
from sympy import Expr, S, Symbol
from sympy.logic.boolalg import Boolean

from jeffreys_sym.calculus.quadratic_terms import QuadraticTerm
from jeffreys_sym.domains import Domain, Range, sign, simplified, symbol_for
from jeffreys_sym.errors import UnsupportedError
from jeffreys_sym.parsing import write_text
from jeffreys_sym.results.edges import Edge
from jeffreys_sym.results.formula_data import FormulaData
from jeffreys_sym.results.over_observations import row_sum

# The bounds that keep the matrix of moments positive definite grow steeply with its size.
MOST_FEATURES = 6


@dataclass(frozen=True)
class Group:
    """The observations for which a condition holds, such as the censored ones, and their number."""

    condition: Boolean
    size: Expr


class Statistics:
    """The statistics that a formula needs, with their ranges and their definitions as sums."""

    def __init__(self, content: FormulaData) -> None:
        assert content.observations is not None
        self._content, self._design = content, content.observations
        self.ranges: list[Range] = []
        self.definitions: dict[Symbol, Expr] = {}
        self.edges: list[Edge] = []
        self.divisors: dict[Expr, Expr] = {}
        """For each divisor that is 0 if its group has no observations, an equal one that is 1 in that case."""

    def groups(self, conditions: Sequence[Boolean]) -> list[Group]:
        """A group for each of the conditions, of which each observation meets exactly one."""
        groups, left = [], self._design.count
        for number, condition in enumerate(conditions[:-1], 1):
            name = self._unused(f"{left if left.is_Symbol else 'n'}_{number}")
            size = symbol_for(name, S.Zero, left, integer=True)
            self._declare(Range(size, S.Zero, left, integer=True), self._sum(condition, S.One))
            self.edges += [Edge(size, {size: S.Zero}), Edge(left - size, {size: left})]
            groups.append(Group(condition, size))
            left -= size
        return [*groups, Group(conditions[-1], left)]

    def sums(self, group: Group, summands: Sequence[Sequence[QuadraticTerm]]) -> list[Expr]:
        """The sum over a group of each summand, in statistics that are declared here."""
        terms = [term for summand in summands for term in summand]
        moments = {
            weight: self._moments(group, weight, [term for term in terms if term.weight == weight])
            for weight in dict.fromkeys(term.weight for term in terms)
        }
        return [sympy.Add(*(moments[term.weight].sum_of(term) for term in summand)) for summand in summands]

    def _sum(self, condition: Boolean, term: Expr) -> Expr:
        return row_sum(self._design, sympy.Piecewise((term, condition), (0, True)))

    def _unused(self, name: str) -> str:
        taken = {*self._content.scope.symbols, *map(str, self.definitions)}
        return next(free for k in count() if (free := f"{name}{k or ''}") not in taken)

    def _declare(self, span: Range, definition: Expr) -> None:
        self.ranges.append(span)
        self.definitions[span.symbol] = definition

    def _new(self, name: str, definition: Expr, low: Expr = -S.Infinity, high: Expr = S.Infinity) -> Symbol:
        symbol = symbol_for(self._unused(name), low, high)
        self._declare(Range(symbol, low, high), definition)
        return symbol

    def _moments(self, group: Group, weight: Expr, terms: list[QuadraticTerm]) -> _Moments:
        features = _features(terms)
        paired = _features([t for t in terms if t.left.keys() - {S.One} and t.right.keys() - {S.One}])
        if len(paired) > MOST_FEATURES:
            raise UnsupportedError(
                f"A sum has more than {MOST_FEATURES} functions of the data.", "Use fewer."
            )
        size = group.size.xreplace(self.definitions)
        total = size if weight == 1 else self._sum(group.condition, weight)
        moments = _Moments(group.size if weight == 1 else self._new("W", total, S.Zero))
        if group.condition is not S.true:
            safe = sympy.Max(size, 1) if weight == 1 else total + sympy.Max(1 - size, 0)
            self.divisors |= {total: safe, -total: -safe}
            if weight != 1:
                self.edges.append(Edge(moments.total, {moments.total: S.Zero}))

        def mean(value: Expr) -> Expr:
            return self._sum(group.condition, weight * value) / total

        spare = (f"f{k}" for k in count(1))
        names = {f: text if (text := write_text(f)).isalnum() else next(spare) for f in features}
        for feature in features:
            moments.means[feature] = self._mean(f"{names[feature]}bar", mean(feature), feature)
        for place, b in enumerate(paired):
            for a in paired[: place + 1]:
                low = moments.explained(b, b, paired[:place]) if a == b else -S.Infinity
                symbol = self._new(f"s_{names[a]}{names[b]}", mean(a * b) - mean(a) * mean(b), low)
                moments.central[a, b] = moments.central[b, a] = symbol
        self.edges += [moments.collinear(paired, place) for place in range(len(paired))]
        return moments

    def _mean(self, name: str, definition: Expr, feature: Expr) -> Symbol:
        """A mean has the range of its feature, and is at an end if every observation is."""
        known = self._content.known
        if feature in known.symbols and known[feature].bound_symbols.isdisjoint(self._design.varying):
            span = known[feature]
            low, high, reached = span.low, span.high, span.integer or span.low_closed or span.high_closed
        else:
            side = sign(feature, self._content.domain)
            low, high = S.Zero if side == 1 else -S.Infinity, S.Zero if side == -1 else S.Infinity
            reached = not isinstance(feature, sympy.exp)
        mean = self._new(name, definition, low, high)
        if reached:
            gaps = ((mean - low, low), (high - mean, high))
            self.edges += [Edge(gap, {mean: end}) for gap, end in gaps if not end.is_infinite]
        return mean


def _features(terms: Sequence[QuadraticTerm]) -> list[Expr]:
    found = {feature for term in terms for feature in (*term.left, *term.right)} - {S.One}
    return sorted(found, key=lambda feature: (len(text := write_text(feature)) > 1, text))


class _Moments:
    """The total of one weight over one group, and the means and central moments of features under it."""

    def __init__(self, total: Expr) -> None:
        self.total = total
        self.means: dict[Expr, Expr] = {S.One: S.One}
        self.central: dict[tuple[Expr, Expr], Symbol] = {}

    def sum_of(self, term: QuadraticTerm) -> Expr:
        left, right = (sympy.Add(*(c * self.means[f] for f, c in s.items())) for s in (term.left, term.right))
        spread = (
            c * d * self.central[a, b]
            for a, c in term.left.items()
            for b, d in term.right.items()
            if S.One not in (a, b)
        )
        return term.scale * self.total * (left * right + sympy.Add(*spread))

    def explained(self, a: Expr, b: Expr, earlier: Sequence[Expr]) -> Expr:
        """The part of the covariance of a and b that their regressions on the earlier features account for."""

        @cache
        def residual(u: Expr, v: Expr, given: int) -> Expr:
            if not given:
                return self.central.get((u, v), S.Zero)
            last, before = earlier[given - 1], given - 1
            shared = residual(u, last, before) * residual(v, last, before) / residual(last, last, before)
            return simplified(residual(u, v, before) - shared, Domain())

        return simplified(residual(a, b, 0) - residual(a, b, len(earlier)), Domain())

    def collinear(self, features: Sequence[Expr], place: int) -> Edge:
        """Where a feature is a combination of those before it, so are its covariances with later ones."""
        a, earlier = features[place], features[:place]
        there = {self.central[a, b]: self.explained(a, b, earlier) for b in reversed(features[place:])}
        return Edge(self.central[a, a] - there[self.central[a, a]], there)
