"""The search for closed forms of integrals in one variable that share a weight."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from jeffreys_sym.algebra.asymptotics import NEVER, convergence, limit
from jeffreys_sym.algebra.field import Field, Substitution
from jeffreys_sym.algebra.generators import FAILURES, POWERS, Singular, Unknown
from jeffreys_sym.algebra.rational import ONE, ZERO, Rat, monomial
from jeffreys_sym.algebra.sign_proofs import Undecided
from jeffreys_sym.budget import allowance, spent
from jeffreys_sym.calculus.direct import by_kernels, through_poles
from jeffreys_sym.calculus.kernels import LAST_RESORTS
from jeffreys_sym.calculus.line_integrals import LineIntegral, Product
from jeffreys_sym.calculus.substitutions import nesting, substitutions
from jeffreys_sym.calculus.terms import Value, has_infinite_term, split_log
from jeffreys_sym.functions.error_function import ERF

MOST_DEPTH = 4
"""How many substitutions may follow each other."""
MOST_SUBSTITUTIONS = 24
"""How many are tried in one search. It keeps a hopeless search short."""
SEARCH_WORK = 16_000
"""What one search may spend on up to eight integrals."""
MOST_LISTED_TERMS = 64
"""A finite sum with no closed form is written out, if it has no more terms than this."""
MOST_SEPARATE_TERMS = 8
"""An integrand with more terms is not searched term by term."""

Wanted = Mapping[int, Product]
"""The multipliers whose integrals are sought, each under a key."""
Found = dict[int, Value]
"""The integrals found so far. A method adds to it, so that they are kept if it then runs out of work."""


@dataclass(frozen=True)
class Route:
    """The substitutions and kernels that closed some integrands, for the explanation."""

    integral: LineIntegral
    kernels: tuple[str, ...]


class Doubt(NamedTuple):
    """A value, free of the variables, whose unknown sign stopped an attempt."""

    value: Rat
    in_kernel: bool = False
    """A kernel had recognised its shape, so knowing the sign is likely to close the integral."""


class Search:
    """Finds the integrals of multipliers. `wants_conditions` says which keys need exact conditions."""

    def __init__(self, field: Field, wants_conditions: Callable[[int], bool] = lambda _: True) -> None:
        self.field = field
        self.routes: list[Route] = []
        self.doubt: Doubt | None = None
        self._wants_conditions = wants_conditions
        self._variables: set[int] = set()
        self._tried = 0
        self._postponed: set[int] | None = set()
        """The keys that a kernel of last resort has matched, or `None` while such kernels are accepted."""

    def solve(self, integral: LineIntegral, wanted: Wanted) -> Found:
        """The integrals that have a closed form or are found to diverge."""
        found: Found = {}
        functions = (self.field.gens[gen] for gen in self.field.moving(integral.factor, integral.var))
        if not all(own.head.is_smooth(own) for own in functions):
            # No kernel has an integral or a sum in its weight, so a short search will do.
            self.field.patience = 0
        integral, self._postponed = integral.with_whole_powers_expanded(), (postponed := set[int]())
        with self._limited(SEARCH_WORK * (1 + len(wanted) // 8), lambda: len(found) == len(wanted)):
            self._search(integral, wanted, found)
        for key in () if integral.interval.integer else wanted:
            for method in (self._by_symmetry, self._over_whole_line, self._term_by_term, self._by_parts):
                if key not in found and self.field.patience > 0:
                    routes = len(self.routes)
                    with self._limited(SEARCH_WORK // 6, partial(found.__contains__, key)):
                        integrand = integral.integrand(wanted[key])
                        value = method(integral, integrand)
                        found[key] = self._with_conditions(integral, integrand, value, key)
                    if key not in found:  # what it closed on the way is no part of the explanation
                        del self.routes[routes:]
        if postponed := postponed - found.keys():
            self._postponed = None
            with self._attempt(), allowance(SEARCH_WORK):
                self._search(integral, {key: wanted[key] for key in sorted(postponed)}, found)
        return found

    def convergent_closed_forms(
        self, integral: LineIntegral, wanted: Wanted, work: int = SEARCH_WORK
    ) -> Found:
        """The integrals that kernels and substitutions close, and that converge for all the parameters."""
        found: Found = {}
        with self._attempt(), allowance(work):
            self._search(integral.with_whole_powers_expanded(), wanted, found)
        return {k: v for k, v in found.items() if all(self.field.sign(c) == 1 for c in v.conditions)}

    def _search(self, integral: LineIntegral, wanted: Wanted, found: Found) -> None:
        self._tried = 0
        (self._sum if integral.interval.integer else self._by_substitution)(integral, wanted, found)

    @contextmanager
    def _limited(self, work: int, succeeded: Callable[[], bool]) -> Iterator[None]:
        """An attempt with an allowance, which shrinks once failed attempts have used up the field's patience."""
        field, start = self.field, spent()
        with self._attempt(), allowance(work if field.patience > 0 else work // 8):
            yield
        if not succeeded():
            field.patience -= int(spent() - start)

    @contextmanager
    def _attempt(self, in_kernel: bool = False) -> Iterator[None]:
        """Ends quietly if the algebra declines, and remembers a sign of the parameters that would have helped."""
        try:
            yield
        except Undecided as doubt:
            first = min(self._variables, default=len(self.field.gens))
            better = self.doubt is None or in_kernel > self.doubt.in_kernel
            if better and max(self.field.uses(doubt.value), default=first) < first:
                self.doubt = Doubt(doubt.value, in_kernel)
        except FAILURES:
            pass

    def _by_kernels(self, integral: LineIntegral, wanted: Wanted, found: Found) -> dict[int, Rat]:
        """Adds what the kernels can do to `found`, and returns the other integrands."""
        self._variables.add(integral.var)
        left, kernels = {}, list[str]()
        for key, multiplier in wanted.items():
            with self._attempt(in_kernel=True):
                left[key] = integrand = integral.integrand(multiplier)
                used: list[str] = []
                try:
                    value = by_kernels(integral, integrand, used)
                    if self._postponed is not None and LAST_RESORTS.keys() & used:
                        self._postponed.add(key)
                        continue
                    value = self._with_conditions(integral, integrand, value, key)
                except Singular:
                    value = self._with_conditions(integral, integrand, Value(conditions=(NEVER,)), None)
                    if NEVER not in value.conditions:
                        value = through_poles(integral, integrand, used).with_conditions(value.conditions)
                found[key] = value
                kernels += used
                del left[key]
        if kernels:
            self.routes.append(Route(integral, tuple(dict.fromkeys(kernels))))
        return left

    def _with_conditions(
        self, integral: LineIntegral, integrand: Rat, value: Value, key: int | None
    ) -> Value:
        """The value with exact conditions. Terms that diverge may cancel, so these come from the whole integrand."""
        signs = self.field.signs
        unwanted = key is not None and not self._wants_conditions(key)
        if unwanted or all(signs.of(signs.strictly(condition)) == 1 for condition in value.conditions):
            return value.with_conditions(())
        conditions = convergence(self.field, integral.log, integrand, integral.interval)
        if any(self.field.sign(condition) in (0, -1) for condition in conditions):
            return Value(conditions=(NEVER,))
        return value.with_conditions(conditions)

    def _by_substitution(
        self, integral: LineIntegral, wanted: Wanted, found: Found, most_nesting: float = math.inf
    ) -> None:
        """Tries the kernels, and then each substitution in turn, depth first."""
        left = self._by_kernels(integral, wanted, found)
        if not left or len(integral.changes) > MOST_DEPTH:
            return
        own = nesting(integral, list(left.values()))
        if own > most_nesting:
            return
        # Only the first substitution may leave as many nested functions as there were, which rules out cycles.
        deeper = partial(self._by_substitution, most_nesting=max(own - bool(integral.changes), 0))
        for substitution in substitutions(integral, list(left.values())):
            remaining = {key: wanted[key] for key in left if key not in found}
            if not remaining or self._tried >= MOST_SUBSTITUTIONS:
                return
            self._tried += 1
            with self._attempt():
                _add_up(substitution(), remaining, found, deeper)

    def _sum(self, integral: LineIntegral, wanted: Wanted, found: Found) -> None:
        field, (low, high) = self.field, (integral.interval.low, integral.interval.high)
        for key, multiplier in wanted.items():
            if has_infinite_term(field, integral.log, integral.integrand(multiplier), integral.interval):
                found[key] = Value(conditions=(NEVER,))
        wanted = {key: multiplier for key, multiplier in wanted.items() if key not in found}
        if low is None:
            mirror = integral.interval.fresh(field, ONE if high is None else -high, None, integer=True)
            upwards = [integral.narrowed(ZERO, None)] if high is None else []
            _add_up([integral.rewritten(mirror, -mirror.value), *upwards], wanted, found, self._sum)
            return
        left = self._by_kernels(integral, wanted, found)
        count = None if high is None else (high - low + 1).integer
        if count is not None and count <= MOST_LISTED_TERMS:
            points = [Substitution(field, {integral.var: low + k}) for k in range(count)]
            for key, integrand in left.items():
                found[key] = sum((Value.of(at(integrand), at(integral.log)) for at in points), Value())

    def _subproblem(self, integral: LineIntegral, integrand: Rat) -> Value:
        """One more integral, by a shorter search. The caller judges its convergence. Raises `Unknown`."""
        inner, found = Search(self.field), Found()
        inner._tried = MOST_SUBSTITUTIONS // 2
        inner._by_substitution(
            replace(integral, factor=integrand).with_whole_powers_expanded(), {0: ()}, found
        )
        if not found or NEVER in found[0].conditions:
            raise Unknown
        self.routes += inner.routes
        return found[0]

    def _by_symmetry(self, integral: LineIntegral, integrand: Rat) -> Value:
        """Under a weight that is even about the middle of the line, the odd part of the integrand drops out."""
        field, var = self.field, integral.var
        _, powers, exponent = split_log(field, integral.log, var)
        curves = [p.coefficients(var) for p in (exponent, *powers, integrand.denom) if p.degree(var) == 2]
        if not curves or not integral.interval.whole_line:
            raise Unknown
        centre = -curves[0][1] / (2 * curves[0][2])
        if field.depends(centre, var):
            raise Unknown
        even = field.reduce((integrand + _reflected(integral, integrand, centre)) / 2)
        if len(field.moving(even, var)) >= len(field.moving(integrand, var)):
            raise Unknown
        # The odd part must converge too, so this condition makes the caller examine the whole integrand.
        return self._subproblem(integral, even) + Value(conditions=(NEVER,))

    def _over_whole_line(self, integral: LineIntegral, integrand: Rat) -> Value:
        """The integral of a rational function and its logs over a half line, if they are even about its end."""
        field, ends = self.field, [end for _, end in integral.interval.ends if end is not None]
        if len(ends) != 1 or field.depends(integral.log, integral.var):
            raise Unknown
        line = integral.narrowed(None, None)
        whole = line.changes[-1].apply(integrand)
        if not field.is_zero(whole - _reflected(line, whole, ends[0])):
            raise Unknown
        return self._subproblem(line, whole / 2)

    def _term_by_term(self, integral: LineIntegral, integrand: Rat) -> Value:
        """For terms that need different substitutions."""
        field = self.field
        gens = [g for g in field.moving(integrand, integral.var) if g != integral.var]
        parts = integrand.collect(gens)
        if not 1 < len(parts) <= MOST_SEPARATE_TERMS or len(field.moving(integrand.denom, integral.var)) > 1:
            raise Unknown
        value = Value()
        for degrees, part in parts.items():
            growth = [k if field.gens[g].head in POWERS else 0 for g, k in zip(gens, degrees, strict=True)]
            power = monomial(gens, growth)
            weighted = replace(integral, log=integral.log + field.log(power))
            value += self._subproblem(weighted, part * monomial(gens, degrees) / power)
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
                part = self._subproblem(inner, inner.factor)
                antiderivative = part.joined(field) * side
                edges = [limit(field, antiderivative * function, var, *end) for end in interval.ends]
                if isinstance(edges[0], Rat) and isinstance(edges[1], Rat):
                    left = rest * field.exp(integral.log) - antiderivative * field.diff(function, var)
                    value = self._whole_or_by_terms(replace(integral, log=ZERO), field.reduce(left))
                    return value + Value.of(edges[1] - edges[0], conditions=part.conditions)
        raise Unknown

    def _whole_or_by_terms(self, integral: LineIntegral, integrand: Rat) -> Value:
        with self._attempt():
            return self._subproblem(integral, integrand)
        return self._term_by_term(integral, integrand)


def _add_up(
    parts: list[LineIntegral],
    wanted: Wanted,
    found: Found,
    method: Callable[[LineIntegral, Wanted, Found], None],
) -> None:
    """Adds to `found` the sum over the parts, for each key that the method closes on all of them."""
    sums = dict.fromkeys(wanted, Value())
    for integral in parts:
        own: Found = {}
        method(integral, {key: wanted[key] for key in sums}, own)
        sums = {key: sums[key] + value for key, value in own.items()}
        if not sums:
            return
    found.update(sums)


def _reflected(integral: LineIntegral, integrand: Rat, centre: Rat) -> Rat:
    """What multiplies the weight's exponential after a reflection in the centre."""
    mirror = Substitution(integral.field, {integral.var: 2 * centre - integral.interval.value})
    return mirror(integrand) * integral.field.exp(mirror(integral.log) - integral.log)
