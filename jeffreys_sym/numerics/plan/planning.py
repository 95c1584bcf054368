"""The evaluation plan of a `Spec`: its values, where they apply, and whether rounding has spoilt them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache

import sympy as sp
from sympy.core.function import AppliedUndef

from jeffreys_sym.algebra.ranges import Range
from jeffreys_sym.errors import InputError, UnsupportedError
from jeffreys_sym.functions.zeta import zeta_derivative
from jeffreys_sym.numerics.graph import INF, Graph, Node, reachable
from jeffreys_sym.numerics.plan.error_bounds import UNIT, Bounds, Extremes
from jeffreys_sym.numerics.plan.lowering import Lowering
from jeffreys_sym.numerics.plan.open_parts import Integration
from jeffreys_sym.numerics.plan.regrouping import subexpressions
from jeffreys_sym.numerics.plan.scaled import SingularPlace
from jeffreys_sym.numerics.rounded_ends import widened
from jeffreys_sym.numerics.spec import Spec

LOG_TOLERANCE = 1e-10
"""For a log-prior: absolute, and relative once it exceeds 1."""
TOLERANCE = 1e-9
"""For anything else: relative."""
LOOSE_TOLERANCE = 1e-6
"""Where there is no higher precision to turn to."""
_FEW_COEFFICIENTS = 40
"""Where there is higher precision to turn to, a Taylor series only saves time, so only short ones are sought."""
_NEGLIGIBLE = {Extremes.TRAPPED: 0, Extremes.BOUNDED: 1e-317, Extremes.ALONE: 1e-305}
"""An error that an underflow of the result itself would make."""


@lru_cache(maxsize=8)
def parts(expr: sp.Basic) -> list[sp.Basic]:
    return subexpressions(expr)


def entries(spec: Spec) -> list[sp.Expr]:
    found = list(spec.expr) if spec.expr.is_Matrix else [spec.expr]
    unevaluated = any(isinstance(part, sp.Derivative) for part in parts(spec.expr))
    return list(map(_named_derivatives, found)) if unevaluated else found


def _named_derivatives(expr: sp.Expr) -> sp.Expr:
    """SymPy leaves the derivatives of ζ by s unevaluated."""

    def named(d: sp.Derivative) -> sp.Expr:
        if isinstance(d.expr, sp.zeta) and set(d.variables) == {d.expr.args[0]}:
            return zeta_derivative(d.derivative_count, *(*d.expr.args, 1)[:2])
        return d

    def substituted(s: sp.Subs) -> sp.Expr:
        return (
            s if s.expr.has(sp.Derivative) else s.expr.xreplace(dict(zip(s.variables, s.point, strict=True)))
        )

    return expr.replace(lambda e: isinstance(e, sp.Derivative), named).replace(
        lambda e: isinstance(e, sp.Subs), substituted
    )


def shape(spec: Spec) -> tuple[int, ...]:
    return tuple(spec.expr.shape[: 1 if spec.vector else 2]) if spec.expr.is_Matrix else ()


def varying(spec: Spec) -> tuple[sp.Symbol, ...]:
    return spec.observations.varying if spec.observations else ()


def stated_length(spec: Spec) -> int | None:
    """How many observations there must be, if the law says so."""
    return int(spec.observations.count) if spec.observations and spec.observations.count.is_Integer else None


def known_symbols(spec: Spec) -> set[sp.Symbol]:
    return {*spec.symbols, *(spec.observations.count.free_symbols if spec.observations else ())}


def ranges(spec: Spec) -> list[Range]:
    """The ranges that the arguments settle, each after those that it uses."""
    known = known_symbols(spec)
    return [widened(r, spec.known) for r in spec.domain.nested() if {r.symbol} | r.bound_symbols <= known]


def constraints(spec: Spec) -> list[sp.Basic]:
    return [
        sp.Gt(c, 0, evaluate=False) for c in spec.domain.constraints if c.free_symbols <= known_symbols(spec)
    ]


def check(spec: Spec) -> None:
    free, bound = set(), known_symbols(spec)
    for part in parts(spec.expr) + subexpressions(spec.conditions):
        if isinstance(part, AppliedUndef):
            raise UnsupportedError(
                f"{part.func} is an arbitrary function, so it has no numeric value. "
                "Substitute a formula for it."
            )
        if isinstance(part, sp.Symbol):
            free.add(part)
        elif isinstance(part, sp.Sum | sp.Integral | sp.Subs):
            bound.update(part.variables)
    if missing := sorted(map(str, free - bound)):
        raise InputError(
            f"The formula uses {', '.join(missing)}, which it does not take. Declare each as known."
        )


class Plan:
    """With `Extremes.TRAPPED` it is fastest, and good only if nothing overflows or underflows."""

    def __init__(
        self,
        spec: Spec,
        extremes: Extremes,
        integration: Integration = Integration.ADAPTIVE,
        *,
        loose: bool = False,
    ) -> None:
        self.spec, self.extremes, self.graph = spec, extremes, Graph()
        g = self.graph
        self.inputs = [
            g.leaf("column" if s in varying(spec) else "input", k) for k, s in enumerate(spec.symbols)
        ]
        symbols = dict(zip(spec.symbols, self.inputs, strict=True))
        if spec.observations and stated_length(spec) is None and spec.observations.count not in symbols:
            column = symbols[spec.observations.varying[0]]
            symbols[spec.observations.count] = g("count", column, span=(1, INF))
        careful = extremes is not Extremes.TRAPPED
        self.lower = Lowering(g, symbols, spec.observations, careful=careful, integration=integration)
        for r in ranges(spec):
            node = symbols[r.symbol]
            node.low, node.high = max(node.low, self.lower(r.low).low), self.lower(r.high).high
            for end, is_closed in ((r.low, r.low_closed), (r.high, r.high_closed)):
                if is_closed and end.is_Rational and not r.integer and r.symbol not in spec.known:
                    self.lower.patches.closed_ends.append(SingularPlace(r.symbol, end))
        # A constraint that is 0/0 would refuse the point, so it gets its series in any case.
        self._constraints = [self.lower.condition(c) for c in constraints(spec)]
        if extremes is not Extremes.ALONE:
            self.lower.patches.coefficients_left = _FEW_COEFFICIENTS
        self.is_log = spec.outside is sp.S.NegativeInfinity and not spec.expr.is_Matrix
        self.tolerance = LOG_TOLERANCE if self.is_log else TOLERANCE
        if loose or extremes is Extremes.ALONE:
            self.tolerance = LOOSE_TOLERANCE

    @cached_property
    def values(self) -> list[Node]:
        return self.lowered(entries(self.spec), logarithmic=self.is_log)

    def lowered(self, exprs: list[sp.Expr], *, logarithmic: bool) -> list[Node]:
        """Parts of the formula as nodes. Where they are `logarithmic`, only their absolute error matters."""
        self.lower.patches.survey(parts(self.spec.expr))
        self.lower.open_parts.survey(*exprs)
        lower = self.lower.logarithm if logarithmic else self.lower
        return list(map(lower, self.lower.without_matrices(exprs)))

    @cached_property
    def box(self) -> list[tuple[float, bool, float, bool]]:
        """For each argument, constant bounds that it must meet, and whether each is closed."""
        declared = {r.symbol: r for r in ranges(self.spec)}
        found = []
        for symbol, node in zip(self.spec.symbols, self.inputs, strict=True):
            r = declared.get(symbol, Range(symbol))
            low_closed = node.low > -INF and bool(r.integer or r.low_closed or r.low.free_symbols)
            high_closed = node.high < INF and bool(r.integer or r.high_closed or r.high.free_symbols)
            if symbol in self.spec.known:  # a closed end of a datum may be infinite, as a censoring time's is
                low_closed |= r.low_closed and r.low.is_infinite is True
                high_closed |= r.high_closed and r.high.is_infinite is True
            found.append((node.low, low_closed, node.high, high_closed))
        return found

    @cached_property
    def beyond_box(self) -> Node:
        """What else the domain asks."""
        g, tests = self.graph, list(self._constraints)
        for r in ranges(self.spec):
            node = self.lower(r.symbol)
            if node.op != "count":
                tests += [self.lower.condition(i) for i in r.inequalities() if i.rhs.free_symbols]
                tests += [g("eq", g("floor", node), node)] if r.integer else []
        return g.all(map(self._in_every_row, tests))

    @cached_property
    def inside(self) -> Node:
        g, tests = self.graph, []
        for node, (low, low_closed, high, high_closed) in zip(self.inputs, self.box, strict=True):
            above, below = (
                g("le" if low_closed else "lt", low, node),
                g("le" if high_closed else "lt", node, high),
            )
            tests.append(self._in_every_row(g("and", above, below)))
        return g.all([*tests, self.beyond_box])

    @cached_property
    def met(self) -> Node:
        conditions, observations = self.spec.conditions, self.spec.observations
        if observations and not conditions.has(sp.Sum):
            conditions = conditions.xreplace({i: i.base.label for i in conditions.atoms(sp.Indexed)})
        return self._in_every_row(self.lower.condition(conditions))

    @cached_property
    def admitted(self) -> Node:
        return self.graph.all([self.met, self.inside] if self.met.op == "truth" else [self.inside, self.met])

    @cached_property
    def otherwise(self) -> Node:
        """The value where the arguments are not admitted."""
        g = self.graph
        outside, unmet = self.lower(self.spec.outside), self.lower(self.spec.unmet)
        numbers = g.all(self._in_every_row(g("not", g("isnan", node))) for node in self.inputs)
        return g.where(
            numbers,
            outside if self.met.op == "truth" and self.met.data else g.where(self.inside, unmet, outside),
            math.nan,
        )

    def _in_every_row(self, test: Node) -> Node:
        g = self.graph
        return g("eq", g("rowmax", g.where(test, 0, 1)), 0) if test.per_row else test

    @cached_property
    def excesses(self) -> list[Node | None]:
        """For each value, a number that is at most 0 if it is accurate. None if it always is."""
        return self.excesses_of(self.values)

    def excesses_of(self, values: Sequence[Node]) -> list[Node | None]:
        """The same for other nodes that stand for the values."""
        g, bounds = self.graph, Bounds(values, self.extremes)
        found: list[Node | None] = []
        for k, value in enumerate(values):
            allowed, size = self.tolerance / UNIT, abs(value)
            if self.is_log:
                fixed, error = bounds.of_logarithm(value)
                size = g("max", size, 1)
            else:
                fixed, error = bounds[value]
                size = g("max", size, self._floor(values, k))
            if fixed > allowed / 2:
                fixed, error = 0, bounds.total(value)
            slack = _NEGLIGIBLE[self.extremes] / UNIT
            found.append(
                None if error.number == 0 else error - slack - float(f"{allowed - fixed:.3g}") * size
            )
        return found

    def _floor(self, values: Sequence[Node], k: int) -> Node | float:
        """What a small entry is measured against, where higher precision is lacking or too dear."""
        # A prior or a metric is never too small for its digits to count. A divergence or a slope can be 0.
        if self.extremes is Extremes.ALONE and self.spec.outside != 0 and len(shape(self.spec)) != 2:
            return 1
        summed = any(n.op in ("integral", "loop", "rowsum") for n in reachable([values[k]]))
        if not summed and self.extremes is not Extremes.ALONE:
            return 0
        if len(shape(self.spec)) == 2 and shape(self.spec)[0] == (size := shape(self.spec)[1]):
            first, second = (values[i * (size + 1)] for i in divmod(k, size))
            share = 1 if self.extremes is Extremes.ALONE else 1e-2
            return 0 if k % (size + 1) == 0 else abs(first) ** 0.5 * abs(second) ** 0.5 * share
        return 1 if self.spec.vector and self.spec.observations else 0

    def complete(self) -> list[Node]:
        """The whole function, for a target with float64 alone. What rounding has spoilt is NaN."""
        g = self.graph
        guarded = [
            v if e is None else g.where(g("le", e, 0), v, math.nan)
            for v, e in zip(self.values, self.excesses, strict=True)
        ]
        if self.is_log:  # an overflow must not pass for a pole, which would trap a sampler
            guarded = [g.where(g("lt", value, INF), value, math.nan) for value in guarded]
        return [g.where(self.admitted, value, self.otherwise) for value in guarded]
