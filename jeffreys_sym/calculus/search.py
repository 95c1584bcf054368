"""The search for closed forms of integrals in one variable that share a weight."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

from jeffreys_sym.algebra.asymptotics import NEVER, convergence, limit
from jeffreys_sym.algebra.field import Field, Substitution
from jeffreys_sym.algebra.generators import FAILURES, POWERS, Singular, Unknown
from jeffreys_sym.algebra.rational import ONE, ZERO, Rat, monomial
from jeffreys_sym.algebra.signs import Undecided
from jeffreys_sym.budget import allowance, spent
from jeffreys_sym.calculus.direct import by_kernels, through_poles
from jeffreys_sym.calculus.line_integrals import LineIntegral, Product
from jeffreys_sym.calculus.substitutions import moves, nesting
from jeffreys_sym.calculus.terms import Value, has_infinite_term, split_log
from jeffreys_sym.functions.error_function import ERF

MOST_DEPTH = 4
MOST_NODES = 24
SEARCH_WORK = 16_000
MOST_LISTED_TERMS = 64


@dataclass(frozen=True)
class Route:
    """Where an integral was done, for the explanation."""

    integral: LineIntegral
    kernels: tuple[str, ...]
    integrands: tuple[Rat, ...]


class Search:
    """Finds integrals of multipliers, which are known by keys. Only those in `wants_conditions` get exact conditions."""

    def __init__(self, field: Field, wants_conditions: Callable[[int], bool] = lambda _: True) -> None:
        self.field = field
        self.routes: list[Route] = []
        self.doubt: Undecided | None = None
        """A sign of the parameters that stopped an attempt."""
        self._wants_conditions = wants_conditions
        self._variables: set[int] = set()
        self._nodes = 0

    def solve(self, integral: LineIntegral, wanted: Mapping[int, Product]) -> dict[int, Value]:
        """The integrals that have a closed form or are found to diverge."""
        found: dict[int, Value] = {}
        integral = integral.with_whole_powers_expanded()
        with self._trying(SEARCH_WORK * (1 + len(wanted) // 8), lambda: len(found) == len(wanted)):
            self._nodes = 0
            (self._sum if integral.interval.integer else self._descend)(integral, wanted, found)
        for key in () if integral.interval.integer else wanted:
            for method in (self._by_symmetry, self._term_by_term, self._by_parts):
                if key not in found and self.field.patience > 0:
                    with self._trying(SEARCH_WORK // 6, partial(found.__contains__, key)):
                        integrand = integral.integrand(wanted[key])
                        found[key] = self._with_exact_conditions(
                            integral, integrand, method(integral, integrand), key
                        )
        return found

    def convergent_closed_forms(
        self, integral: LineIntegral, wanted: Mapping[int, Product], work: int = SEARCH_WORK
    ) -> dict[int, Value]:
        """The integrals that kernels and substitutions close, and that converge for all the parameters."""
        found: dict[int, Value] = {}
        with self._attempt(), allowance(work):
            self._nodes = 0
            method = self._sum if integral.interval.integer else self._descend
            method(integral.with_whole_powers_expanded(), wanted, found)
        return {k: v for k, v in found.items() if all(self.field.sign(c) == 1 for c in v.conditions)}

    @contextmanager
    def _trying(self, most: int, succeeded: Callable[[], bool]) -> Iterator[None]:
        """An attempt with a budget, which shrinks once earlier failures have used up the patience."""
        field, start = self.field, spent()
        with self._attempt(), allowance(most if field.patience > 0 else most // 8):
            yield
        if not succeeded():
            field.patience -= spent() - start

    @contextmanager
    def _attempt(self) -> Iterator[None]:
        try:
            yield
        except Undecided as doubt:
            first = min(self._variables, default=len(self.field.gens))
            if self.doubt is None and max(self.field.uses(doubt.value), default=first) < first:
                self.doubt = doubt
        except FAILURES:
            pass

    def _direct(
        self, integral: LineIntegral, wanted: Mapping[int, Product], found: dict[int, Value]
    ) -> dict[int, Rat]:
        """Adds what the kernels can do to `found`, and returns the other integrands."""
        self._variables.add(integral.var)
        left, used, done = {}, list[str](), list[Rat]()
        for key, multiplier in wanted.items():
            with self._attempt():
                left[key] = integrand = integral.integrand(multiplier)
                own: list[str] = []
                try:
                    value = self._with_exact_conditions(
                        integral, integrand, by_kernels(integral, integrand, own), key
                    )
                except Singular:
                    value = self._with_exact_conditions(integral, integrand, Value(conditions=(NEVER,)), None)
                    if NEVER not in value.conditions:
                        value = through_poles(integral, integrand, own).with_conditions(value.conditions)
                found[key] = value
                used += own
                done.append(left.pop(key))
        if used:
            self.routes.append(Route(integral, tuple(dict.fromkeys(used)), tuple(done)))
        return left

    def _with_exact_conditions(
        self, integral: LineIntegral, integrand: Rat, value: Value, key: int | None
    ) -> Value:
        """Terms that diverge may cancel, so any doubt is settled from the whole integrand."""
        signs = self.field.signs
        if (key is not None and not self._wants_conditions(key)) or all(
            signs.of(signs.strictly(n)) == 1 for n in value.conditions
        ):
            return value.with_conditions(())
        conditions = convergence(self.field, integral.log, integrand, integral.interval)
        if any(self.field.sign(condition) in (0, -1) for condition in conditions):
            return Value(conditions=(NEVER,))
        return value.with_conditions(conditions)

    def _descend(
        self,
        integral: LineIntegral,
        wanted: Mapping[int, Product],
        found: dict[int, Value],
        most_nesting: float = math.inf,
    ) -> None:
        left = self._direct(integral, wanted, found)
        if not left or len(integral.changes) > MOST_DEPTH:
            return
        own = nesting(integral, list(left.values()))
        if own > most_nesting:
            return
        # Only the first substitution may leave things as tangled as they were, which rules out cycles.
        deeper = partial(self._descend, most_nesting=max(own - bool(integral.changes), 0))
        for move in moves(integral, list(left.values())):
            open_ = {key: wanted[key] for key in left if key not in found}
            if not open_ or self._nodes >= MOST_NODES:
                return
            self._nodes += 1
            with self._attempt():
                self._add_up(move(), open_, found, deeper)

    def _add_up(
        self,
        integrals: list[LineIntegral],
        wanted: Mapping[int, Product],
        found: dict[int, Value],
        method: Callable[[LineIntegral, Mapping[int, Product], dict[int, Value]], None],
    ) -> None:
        sums = dict.fromkeys(wanted, Value())
        for integral in integrals:
            part: dict[int, Value] = {}
            method(integral, {key: wanted[key] for key in sums}, part)
            sums = {key: sums[key] + value for key, value in part.items()}
            if not sums:
                return
        found.update(sums)

    def _sum(self, integral: LineIntegral, wanted: Mapping[int, Product], found: dict[int, Value]) -> None:
        field, (low, high) = self.field, (integral.interval.low, integral.interval.high)
        for key, multiplier in wanted.items():
            if has_infinite_term(field, integral.log, integral.integrand(multiplier), integral.interval):
                found[key] = Value(conditions=(NEVER,))
        wanted = {key: multiplier for key, multiplier in wanted.items() if key not in found}
        if low is None:
            end = -ONE if high is None else high
            mirror = integral.interval.fresh(field, -end, None, integer=True)
            parts = [
                integral.rewritten(mirror, -mirror.value),
                *([integral.narrowed(ZERO, None)] if high is None else []),
            ]
            self._add_up(parts, wanted, found, self._sum)
            return
        left = self._direct(integral, wanted, found)
        count = None if high is None else (high - low + 1).integer
        if count is not None and count <= MOST_LISTED_TERMS:
            points = [Substitution(field, {integral.var: low + k}) for k in range(count)]
            for key, integrand in left.items():
                found[key] = sum((Value.of(at(integrand), at(integral.log)) for at in points), Value())

    def _only(self, integral: LineIntegral, integrand: Rat) -> Value:
        """One more integral, whose convergence the caller judges."""
        inner = Search(self.field)
        inner._nodes = MOST_NODES // 2
        found: dict[int, Value] = {}
        inner._descend(replace(integral, factor=integrand).with_whole_powers_expanded(), {0: ()}, found)
        if not found or NEVER in found[0].conditions:
            raise Unknown
        self.routes += inner.routes
        return found[0]

    def _by_symmetry(self, integral: LineIntegral, integrand: Rat) -> Value:
        """Under a weight that is even about the middle of the line, the odd part of the rest drops out."""
        field, var = self.field, integral.var
        _, powers, exponent = split_log(field, integral.log, var)
        curves = [p.coefficients(var) for p in (exponent, *powers, integrand.denom) if p.degree(var) == 2]
        if not curves or not integral.interval.whole_line:
            raise Unknown
        centre = -curves[0][1] / (2 * curves[0][2])
        if field.depends(centre, var):
            raise Unknown
        mirror = Substitution(field, {var: 2 * centre - integral.interval.value})
        even = field.reduce(
            (integrand + mirror(integrand) * field.exp(mirror(integral.log) - integral.log)) / 2
        )
        if len(field.moving(even, var)) >= len(field.moving(integrand, var)):
            raise Unknown
        return self._only(integral, even) + Value(conditions=(NEVER,))

    def _term_by_term(self, integral: LineIntegral, integrand: Rat) -> Value:
        """Terms that condition different substitutions, as in a mixture."""
        field = self.field
        gens = [g for g in field.moving(integrand, integral.var) if g != integral.var]
        parts = integrand.collect(gens)
        if not 1 < len(parts) <= 8 or len(field.moving(integrand.denom, integral.var)) > 1:
            raise Unknown
        value = Value()
        for degrees, part in parts.items():
            grows = [k if field.gens[g].head in POWERS else 0 for g, k in zip(gens, degrees, strict=True)]
            power = monomial(gens, grows)
            value += self._only(
                replace(integral, log=integral.log + field.log(power)), part * monomial(gens, degrees) / power
            )
        return value

    def _by_parts(self, integral: LineIntegral, integrand: Rat) -> Value:
        """∫ g·H′ = [g·H] − ∫ g′·H, for a log, an error function or an arctangent g."""
        field, var, interval = self.field, integral.var, integral.interval
        gens = [g for g in field.moving(integrand, var) if g != var and field.gens[g].head not in POWERS]
        if not gens or gens[-1] in integrand.denom.gens or integrand.degree(gens[-1]) != 1:
            raise Unknown
        function, (rest, slope) = Rat.generator(gens[-1]), integrand.coefficients(gens[-1])
        if field.gens[gens[-1]].head is ERF and rest and (ratio := (rest / slope).number) is not None:
            function, rest = function + ratio, ZERO  # a tail, which vanishes where H may grow
        for side in (1, -1):
            with self._attempt():
                ends = (interval.low, interval.value) if side > 0 else (interval.value, interval.high)
                inner = replace(integral, factor=slope).narrowed(*ends)
                part = self._only(inner, inner.factor)
                antiderivative = part.joined(field) * side
                edges = [limit(field, antiderivative * function, var, *end) for end in interval.ends]
                if isinstance(edges[0], Rat) and isinstance(edges[1], Rat):
                    left = rest * field.exp(integral.log) - antiderivative * field.diff(function, var)
                    value = self._spread(replace(integral, log=ZERO), field.reduce(left))
                    return value + Value.of(edges[1] - edges[0], conditions=part.conditions)
        raise Unknown

    def _spread(self, integral: LineIntegral, integrand: Rat) -> Value:
        with self._attempt():
            return self._only(integral, integrand)
        return self._term_by_term(integral, integrand)
