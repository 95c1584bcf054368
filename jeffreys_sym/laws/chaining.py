"""A stationary Markov chain, from the law of one step and the law of the first state."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.budget import TooLarge, allowance
from jeffreys_sym.domains import Domain, enclosure, equal, positivity, symbol_for, write_point
from jeffreys_sym.errors import InputError, UnsupportedError
from jeffreys_sym.inputs import Expression, Names
from jeffreys_sym.laws.changes import substituted
from jeffreys_sym.laws.law import Law
from jeffreys_sym.laws.probabilities import finite_integral
from jeffreys_sym.laws.repeating import counted
from jeffreys_sym.laws.totals import point_off_one
from jeffreys_sym.parsing import Scope, read_names, write_ranges, write_values
from jeffreys_sym.results.declarations import require_points
from jeffreys_sym.steps import Step, Steps

# A few states are compared one by one, which is far quicker than a sum with a case for each.
MOST_LISTED = 12
# The work for a search of extreme parameters, once the start has passed at ordinary ones.
MOST_SEARCH = 20_000


@dataclass(frozen=True, kw_only=True)
class Chain(Law):
    """The density and the support are those of two successive states, the earlier first."""

    start: Expr
    """The density of one state."""
    step: Expr
    """The density of a state, given the one before it."""
    length: Expr
    """The number of observations."""

    @property
    def two_states(self) -> Law:
        return Law(self.density, self.support, self.params, self.known, self.scope, history=self.history)

    @property
    def one_state(self) -> Law:
        support = self.support.parted(self.support.symbols[1:])[1]
        return replace(self.two_states, density=self.start, support=support)

    @property
    def step_on_all_states(self) -> Expr:
        """The step's density, with its 0 at the states that it cannot reach."""
        state, now = self.support.symbols
        reached = self.support.parted([now])[0]
        if reached == self.one_state.support.xreplace({state: now}):
            return self.step
        return sympy.Piecewise((self.step, reached.condition()), (0, True))

    @property
    def is_independent(self) -> bool:
        return False

    @property
    def observed(self) -> tuple[Symbol, ...]:
        return self.support.symbols[1:]

    def with_same_symmetries(self) -> Law:
        return self.two_states

    def require_independent(self, action: str) -> None:
        raise UnsupportedError(
            f"We cannot {action} the observations of a chain, which depend on each other.",
            "Work with the law of one step or of the first state.",
        )

    def xreplace(
        self,
        mapping: Mapping[Symbol, Expr],
        substitute: Callable[[Expr, Mapping[Symbol, Expr]], Expr] = substituted,
    ) -> Law:
        start, step, length = (substitute(part, mapping) for part in (self.start, self.step, self.length))
        return Law.xreplace(replace(self, start=start, step=step, length=length), mapping, substitute)


def chained(step: Law, previous: Names, start: object, n: Expression) -> Chain:
    """The chain whose first state has the law `start`. The known constant `previous` of `step` is the last state."""
    if not isinstance(start, Law):
        raise InputError("The start of a chain must be a Model.", "Declare the law of the first observation.")
    for law, role in ((step, "step"), (start, "start")):
        law.require_independent("make a chain of")
        if len(law.support.ranges) > 1 or law.atoms or law.repeats:
            raise UnsupportedError(
                f"The {role} of a chain must be a law of one variable that is neither repeated nor censored."
            )
    declared = _previous_state(step, previous)
    (span,), (now,) = start.support.ranges, step.support.ranges
    if not span.integer == now.integer == step.known[declared].integer:
        raise InputError(
            f"The start's {span.symbol}, and the step's {declared} and {now.symbol}, are all states.",
            "Declare all three as integers, or all as reals.",
        )
    state = symbol_for(declared.name, span.low, span.high, span.integer)
    allowed, others = step.ambient.parted([declared])
    first = _in_names_of(start, replace(step, known=others.parted(step.params.symbols)[1]), state)
    _require_inside(first, allowed.xreplace({declared: state}))
    moved = step.xreplace({declared: state})
    support = first.support + moved.support
    symbols = (support + first.params + first.known).symbols
    outer = {own: user for own, user in {**start.scope.outer, **step.scope.outer}.items() if own in symbols}
    pair = Law(first.density * moved.density, support, first.params, first.known, Scope.of(symbols, outer))
    length, pair = counted(pair, n)
    text = (
        "The first of {0} states has the density q, which each step preserves. Two successive states have p."
    )
    statement = Step("The chain", text, ((sympy.Function("q")(state), first.density),), (length,))
    chain = Chain(
        pair.density,
        pair.support,
        pair.params,
        pair.known,
        pair.scope,
        history=Steps(step.history, statement),
        start=first.density,
        step=moved.density,
        length=length,
    )
    _require_stationary(chain)
    return chain


def _previous_state(step: Law, previous: Names) -> Symbol:
    symbols = read_names(previous, step.scope)
    if len(symbols) != 1 or symbols[0] not in step.known.symbols:
        raise InputError(
            "The previous state must be one known constant of the step. "
            f"Those are: {', '.join(map(str, step.known.symbols)) or 'none'}.",
            "Declare it in known.",
        )
    if any(gap.has(symbols[0]) for gap in step.params.gaps()):
        raise InputError(f"The ranges of the parameters cannot use the previous state {symbols[0]}.")
    return symbols[0]


def _in_names_of(start: Law, step: Law, state: Symbol) -> Law:
    """The start as a law of `state`, in the step's symbols, on the ranges that the two have in common."""
    mine = {symbol.name: symbol for symbol in step.ambient.symbols}
    for symbol in start.ambient.symbols:
        if symbol.name not in mine and (symbol in start.params.symbols or symbol.name in step.scope.symbols):
            raise InputError(
                f"The start uses {symbol}, which is neither a parameter nor a constant of the step.",
                "Write the start in the step's own names.",
            )
    names = {s: mine[s.name] for s in start.ambient.symbols if s.name in mine} | {
        start.support.symbols[0]: state
    }
    theirs = start.ambient.xreplace(names)
    known = step.known + Domain.assumed(s for s in theirs.symbols if s.name not in mine)
    law = replace(start.xreplace(names), params=step.params, known=known).requiring(theirs.gaps())
    require_points(law.ambient)
    return law


def _require_inside(first: Law, allowed: Domain) -> None:
    for gap in allowed.gaps():
        margin = gap - S.Half if allowed.ranges[0].integer else gap
        if (point := positivity(margin, first.ambient + first.support).counterexample) is not None:
            raise InputError(
                f"The start reaches {write_point(point)}, but the step is declared only for {write_ranges(allowed)}.",
                "Give the previous state the support of the start.",
            )


def _require_stationary(chain: Chain) -> None:
    """Both are laws, so it is enough that the second state has the start's density on the start's support."""
    for wanted, found, domain, place in _densities_of_two_states(chain):
        if equal(found, wanted, domain):
            continue
        point = point_off_one(found / wanted, domain, far=False)
        with suppress(TooLarge), allowance(MOST_SEARCH):
            point = point_off_one(found / wanted, domain) if point is None else point
        if point is not None:
            before, after = (float(enclosure(value, point)) for value in (wanted, found))
            used = {
                symbol: value for symbol, value in point.items() if sympy.Tuple(wanted, found).has(symbol)
            }
            raise InputError(
                f"The step does not preserve the start: at {write_values(place | used)} the first state has the "
                f"density {before:.6g}, and the second {after:.6g}.",
                "Give the stationary law as the start.",
            )


def _densities_of_two_states(chain: Chain) -> Iterator[tuple[Expr, Expr, Domain, dict[Symbol, Expr]]]:
    """Those of the first state and of the second, where to compare them, and the state if it is a number."""
    (state, now), states = chain.support.symbols, chain.one_state.support
    (span,), joint = states.ranges, chain.start * chain.step_on_all_states
    if span.integer and span.low.is_Integer and span.high.is_Integer and span.high - span.low < MOST_LISTED:
        values = list(map(S, range(span.low, span.high + 1)))
        for value in values:
            if (wanted := substituted(chain.start, {state: value})) != 0:
                found = sympy.Add(*(substituted(joint, {state: last, now: value}) for last in values))
                yield wanted, found, chain.ambient, {now: value}
        return
    own = symbol_for(now.name, span.low, span.high, span.integer)
    domain = chain.ambient + states.xreplace({state: own})
    found = finite_integral(substituted(joint, {now: own}), states, domain, domain.symbols).value
    yield substituted(chain.start, {state: own}), found, domain, {}
