"""Solutions of the generators' equations: the log of a prior, and the functions that stay unchanged."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations, combinations_with_replacement

from jeffreys_sym.algebra.circular_functions import ARCTAN
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.generators import FAILURES, LOG, Unknown
from jeffreys_sym.algebra.interval import Interval
from jeffreys_sym.algebra.linear_algebra import determinant, null_space
from jeffreys_sym.algebra.rational import ONE, ZERO, Rat, total
from jeffreys_sym.algebra.sign_proofs import Undecided
from jeffreys_sym.calculus.line_integrals import LineIntegral
from jeffreys_sym.calculus.search import Search
from jeffreys_sym.domains.matrices import constant_relations
from jeffreys_sym.priors.groups.equations import Equations
from jeffreys_sym.priors.groups.motions import along

# The number of minors grows combinatorially, and the first few show the poles.
MOST_MINORS = 20


def log_prior(system: Equations) -> Rat | None:
    """The log of one invariant density, or `None` if we find none."""
    field, own = system.field, frozenset(system.variables)
    for attempt in (_flat, _by_volume, _by_ansatz, _by_integration):
        with suppress(Undecided, *FAILURES):
            log = attempt(system)
            if all(field.is_zero(system.residual(vector, log)) for vector in system.basis):
                return total(c * term for c, term in field.summands(log) if field.uses(term) & own)
    return None


def _flat(system: Equations) -> Rat:
    return ZERO


def _by_volume(system: Equations) -> Rat:
    """Where the generators commute, as a lone one does, the cell that they span has a constant measure."""
    if system.freedom:
        raise Unknown
    return -system.field.log(determinant(system.field, system.basis))


def _by_ansatz(system: Equations) -> Rat:
    terms = _logs(system) + list(map(Rat.generator, system.variables))
    found = _combinations(system, terms, forced=True)
    if not found or not found[-1][-1]:
        raise Unknown
    return total(c * term for c, term in zip(found[-1], terms, strict=False))


def _combinations(system: Equations, terms: list[Rat], *, forced: bool) -> list[list[Rat]]:
    """The sums of the terms that solve the equations: with their divergences last if `forced`, or without."""
    field = system.field
    rows = [
        [along(field, system.variables, vector, term) for term in terms]
        + ([system.residual(vector, ZERO)] if forced else [])
        for vector in system.basis
    ]
    return constant_relations(field, rows or [[ZERO] * len(terms)], frozenset(system.variables))


def _logs(system: Equations) -> list[Rat]:
    """The logs of the factors where the generators vanish or fall into line. A prior's poles are there."""
    field, basis = system.field, system.basis
    places = list(combinations(range(len(system.variables)), len(basis)))[:MOST_MINORS]
    minors = [determinant(field, [[vector[k] for k in place] for vector in basis]) for place in places]
    values = [*map(Rat.generator, system.variables), *minors, *(x.denom for x in system.gradient)]
    values += [x for vector in basis for x in vector]
    logs = (term for value in values if value for _, term in field.summands(field.log(value)))
    found = [term for term in dict.fromkeys(logs) if field.uses(term).intersection(system.variables)]
    # Earlier terms are preferred, and a factor that keeps its sign brings no needless pole.
    return sorted(found, key=lambda term: not all(map(field.sign, field.gens[max(term.gens)].args)))


def _by_integration(system: Equations) -> Rat:
    """The gradient, integrated one parameter at a time."""
    field, log = system.field, ZERO
    for var, slope in zip(system.variables, system.gradient, strict=True):
        if left := field.reduce(slope - field.diff(log, var)):
            log += _antiderivative(field, left, var)
    return log


def _antiderivative(field: Field, slope: Rat, var: int) -> Rat:
    """Found on a short interval, and then continued. The caller differentiates it back."""
    for start in (ONE / 3, ONE * 7):
        end = field.variable(start, start + ONE / 100)
        interval = Interval.fresh(field, start, end)
        node = LineIntegral(field, interval, ZERO, field.substitute(slope, {var: interval.value}), [])
        if found := Search(field, lambda _: False).solve(node, {0: ()}):
            return field.substitute(found[0].joined(field), {max(end.gens): Rat.generator(var)})
    raise Unknown


def invariants(system: Equations) -> list[Rat]:
    """Independent functions that no generator changes. There may be fewer than the system's freedom."""
    field, kept = system.field, list[Rat]()
    with suppress(Undecided, *FAILURES):
        for value in _first_integrals(system):
            slopes = [[field.diff(v, var) for var in system.variables] for v in (*kept, value)]
            if len(null_space(field, slopes, len(system.variables))) + len(slopes) == len(system.variables):
                kept.append(value)
            if len(kept) == system.freedom:
                break
    return kept


def _first_integrals(system: Equations) -> Iterator[Rat]:
    field, linear = system.field, list(map(Rat.generator, system.variables))
    squares = [a * b for a, b in combinations_with_replacement(linear, 2)]
    logs = _logs(system)
    for terms in (linear, logs, linear + squares, linear + logs + [ARCTAN(field, x) for x in linear]):
        for weights in _combinations(system, terms, forced=False):
            value = total(c * term for c, term in zip(weights, terms, strict=True))
            powers = [(field.gens[max(t.gens)], c) for c, t in zip(weights, terms, strict=True) if c]
            if all(own.head is LOG and c.number is not None for own, c in powers):
                # A sum of logs is shown as a product, with its sign.
                value, scale = ONE, 1
                for _, c in powers:
                    scale *= int((c * scale).leading.q)
                for own, c in powers:
                    value *= own.args[0] ** -int((c * scale).leading)
            yield value
