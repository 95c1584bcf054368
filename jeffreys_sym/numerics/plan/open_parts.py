"""The integrals and sums of a formula, each lowered by a fixed rule or handed to the adaptive quadrature."""

from __future__ import annotations

from contextlib import suppress
from enum import Enum, auto
from itertools import combinations
from typing import TYPE_CHECKING

import sympy as sp

from jeffreys_sym.errors import UnsupportedError
from jeffreys_sym.numerics.graph import Node
from jeffreys_sym.numerics.plan import integral_rule, rules, smooth_rule, sums
from jeffreys_sym.numerics.plan.regrouping import subexpressions
from jeffreys_sym.numerics.plan.row_sums import is_row_sum
from jeffreys_sym.numerics.plan.rule_integrands import NoRule, hidden_slopes, in_one_variable
from jeffreys_sym.numerics.plan.scaled import Scaled
from jeffreys_sym.numerics.plan.scaled_functions import MissingFunction

if TYPE_CHECKING:
    from jeffreys_sym.numerics.plan.lowering import Lowering

_LONGEST_WRITTEN_SUM = 64
"""A sum of fewer terms is written out, which is exact and shorter than a loop."""
_DEEPEST = 2
"""A rule inside a rule takes a hundred thousand nodes, and one more level would take too many."""


class Integration(Enum):
    """How a plan takes integrals and sums."""

    ADAPTIVE = auto()
    """By a call of adaptive quadrature, which only NumPy and stand-alone Python have."""
    FIXED = auto()
    """By a fixed rule, unless the integrand allows none."""
    FINE = auto()
    """The same with more nodes, for making tables."""
    BOTH = auto()
    """By a fixed rule, and adaptively at the points where that has not converged."""


class OpenParts:
    """Integrals over one range share their nodes, and so most of their work."""

    def __init__(self, lower: Lowering, integration: Integration) -> None:
        self.lower, self.integration = lower, integration
        self._companions: dict[sp.Expr, list[sp.Expr]] = {}
        self._found: dict[sp.Expr, Scaled] = {}
        self.totals: dict[sp.Expr, sp.Expr] = {}
        """For an integral that is a moment of some weight, the weight's total. Only the weight can be a mixture."""

    def survey(self, *exprs: sp.Basic) -> None:
        """Note which integrals are needed together. One in another branch or integrand may be undefined."""
        ranges: dict[tuple[object, ...], list[sp.Expr]] = {}
        waiting, seen = list(exprs), set()
        while waiting:
            expr = waiting.pop()
            if expr in seen:
                continue
            seen.add(expr)
            if isinstance(expr, sp.Piecewise):
                for piece in expr.args:
                    self.survey(piece.expr)
            elif not isinstance(expr, sp.Integral | sp.Sum):
                waiting += expr.args
            elif len(expr.limits) == 1:
                self.survey(expr.function)
                companions = ranges.setdefault((expr.func, _nesting(expr), *expr.limits[0][1:]), [])
                self._companions.setdefault(expr, companions)
                companions.append(expr)

    def __call__(self, expr: sp.Expr) -> Scaled:
        if any(len(limit) != 3 for limit in expr.limits):
            raise UnsupportedError(f"{expr} has no value. Give it both of its limits.")
        index, low, high = expr.limits[-1]
        if isinstance(expr, sp.Sum) and (high - low).is_Integer and 0 <= high - low < _LONGEST_WRITTEN_SUM:
            return self.lower.scaled(
                sp.Add(*(_body(expr).subs(index, low + k) for k in range(high - low + 1)))
            )
        if any(index in part.free_symbols for part in self._sums_over_rows(expr)):
            raise MissingFunction(f"{expr} sums over the observations at each point. Use to_numpy().")
        if self.integration is not Integration.ADAPTIVE and expr not in self._found:
            companions = self._companions.get(expr, [expr])
            for group in dict.fromkeys([tuple(e for e in companions if e not in self._found), (expr,)]):
                with suppress(NoRule):
                    self._found.update(zip(group, self._by_rule(group), strict=True))
                    break
        return self._found.get(expr) or self._adaptively(expr)

    def _sums_over_rows(self, expr: sp.Expr) -> list[sp.Expr]:
        return [part for part in subexpressions(*expr.args) if is_row_sum(part, self.lower.rows.observations)]

    def _by_rule(self, group: tuple[sp.Expr, ...]) -> list[Scaled]:
        if self.lower.depth >= _DEEPEST:
            raise NoRule
        totals = [self.totals.get(expr, expr) for expr in group]
        distinct = list(dict.fromkeys([*group, *totals]))
        integrands, x, low, high = in_one_variable(distinct)
        integrand_of = dict(zip(distinct, integrands, strict=True))
        bodies, weights = [integrand_of[expr] for expr in group], [integrand_of[expr] for expr in totals]
        if self.integration is Integration.FIXED and not self.lower.depth and group[0] not in self.totals:
            ties = self._ties(sp.Tuple(*bodies).free_symbols)
            bodies += [slope for body in bodies for slope in hidden_slopes(body, x, ties)]
        if isinstance(group[0], sp.Integral):
            steps = 767 if self.integration is Integration.FINE else 255
            estimates = integral_rule.integrals(self.lower, bodies, x, low, high, steps, weights)
            found = list(map(self._scaled, group, estimates))
            if self.lower.depth or not smooth_rule.suits(bodies, x, low, high):
                return found
            quick = smooth_rule.integrals(self.lower, bodies, x, self.lower(low), self.lower(high))
            test = self.lower.graph.all(estimate.has_converged for estimate in quick)
            return [
                self._either(test, Scaled(own.mantissa), other)
                for own, other in zip(quick, found, strict=False)
            ]
        return list(map(self._scaled, group, sums.sums(self.lower, bodies, x, low, high)))

    def _ties(self, symbols: set[sp.Symbol]) -> list[tuple[sp.Symbol, sp.Expr]]:
        """The values at which a sampler may start: 0 and 1 for each real argument, and any other argument."""
        nodes = {
            s: n
            for s, n in self.lower.symbols.items()
            if s in symbols and n.op == "input" and not s.is_integer
        }
        simple = [
            (s, sp.S(value)) for s, node in nodes.items() for value in (0, 1) if node.low < value < node.high
        ]
        return [*simple, *combinations(nodes, 2)]

    def _scaled(self, expr: sp.Expr, estimate: rules.RuleEstimate) -> Scaled:
        found = Scaled(estimate.mantissa, self.lower.name(estimate.exponent))
        # Each refined integral takes pages of source, and the moments of a covariance are too many for that.
        if self.integration is Integration.BOTH and expr not in self.totals:
            return self._either(estimate.has_converged, found, self._adaptively(expr))
        return found

    def _either(self, test: Node, then: Scaled, otherwise: Scaled) -> Scaled:
        lower, g = self.lower, self.lower.graph
        exponent = g.where(test, lower(then.exponent), lower(otherwise.exponent))
        return Scaled(g.where(test, then.mantissa, otherwise.mantissa), lower.name(exponent))

    def _adaptively(self, expr: sp.Expr) -> Scaled:
        lower, g = self.lower, self.lower.graph
        if lower.depth:
            raise NoRule
        expr = expr.xreplace({part: lower.name(lower(part)) for part in self._sums_over_rows(expr)})
        symbols = tuple(s for s in lower.symbols if s in expr.free_symbols)
        found = g("quadrature", *(map(lower, symbols) if symbols else [0]), data=(expr, symbols))
        return Scaled(g("integral", found), lower.name(g("integral_scale", found)))


def _nesting(expr: sp.Basic) -> int:
    """How deep integrals and sums lie inside each other. One cannot share its nodes with another that it holds."""
    return max((_nesting(inner.function) + 1 for inner in expr.atoms(sp.Integral, sp.Sum)), default=0)


def _body(expr: sp.Expr) -> sp.Expr:
    """What the outermost integral or sum is taken of."""
    return expr.func(expr.function, *expr.limits[:-1]) if expr.limits[:-1] else expr.function
