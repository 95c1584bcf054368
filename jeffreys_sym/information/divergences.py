"""Jeffreys' invariants (1) and (2), and the Kullback–Leibler and Rényi divergences, for one observation."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import sympy
from sympy import Expr, S

from jeffreys_sym.calculus.cases import Derivation
from jeffreys_sym.calculus.check import (
    Definition,
    open_integrals_in,
    plain_integrals,
    quadrature_of_comparison,
)
from jeffreys_sym.calculus.comparisons import Comparison, Drafting, Overlap, Side
from jeffreys_sym.calculus.density_pairs import Densities, Integrand, standardised_pair
from jeffreys_sym.calculus.merging import Derived, with_exception
from jeffreys_sym.calculus.midpoint import RangesOfPair
from jeffreys_sym.domains import Domain, assuming, log_of, simplified
from jeffreys_sym.domains.branches import branches
from jeffreys_sym.errors import UnsupportedError
from jeffreys_sym.information.coincidences import with_coincidences
from jeffreys_sym.information.pairs import Pair, in_variables_of
from jeffreys_sym.laws.law import Law
from jeffreys_sym.steps import Step, Steps

Part = tuple[Definition, Expr, Expr]
"""An integral in the definition of a divergence, with the two laws' densities there."""


@with_coincidences
def i1(pair: Pair) -> Derived:
    """∫(√q − √p)²."""
    if not pair.comparable:
        return _mutually_singular(S(2), pair.first, pair.second)
    text = "I1 is 2 minus twice the integral of the root of the product of the two densities."
    return _derived(pair, Integrand.gap_of_powers(S.Half), _comparison(pair).hellinger(), text)


@with_coincidences
def kl(pair: Pair) -> Derived:
    """∫ p·log(p/q)."""
    if not pair.comparable:
        return _mutually_singular(None, pair.second)
    text, drafting = "The divergence is the mean of log(p/q) under p.", _comparison(pair).logarithmic(False)
    # Over different supports the one integral would have a moving edge inside it, and so no gradient.
    same_support = in_variables_of(pair.second, pair.first).support == pair.first.support
    return _derived(
        pair, Integrand.log_ratio(False), drafting, text, reduce=not (pair.one_family and same_support)
    )


@with_coincidences
def i2(pair: Pair) -> Derived:
    """∫(p − q)·log(p/q)."""
    if not pair.comparable:
        return _mutually_singular(None)
    text = "I2 is the mean of log(p/q) under p, plus the mean of log(q/p) under q."
    return _derived(pair, Integrand.log_ratio(True), _comparison(pair).logarithmic(True), text)


@with_coincidences
def im(pair: Pair, m: Expr) -> Derived:
    """∫ |q^m − p^m|^(1/m)."""
    if m == S.Half:
        return i1(pair)
    if not pair.comparable:
        return _mutually_singular(S(2), pair.first, pair.second)
    text = "The invariant is the integral of a power of the difference between powers of the two densities."
    return _derived(pair, Integrand.gap_of_powers(m), _comparison(pair).power_of_difference(m), text)


def renyi(pair: Pair, order: Expr, constants: Domain) -> Derived:
    """log(∫ p^order·q^(1 − order))/(order − 1), where `constants` has the ranges of the order's symbols."""
    pair = replace(pair, known=pair.known + constants)
    found = _affinity(pair, order)
    cases = branches(found.values[0], ()) if found.values else []
    # Where the laws share no probability the affinity is 0, and the divergence is infinite.
    finite = [case for case in cases if case.expr != 0]
    if not finite:
        return Derived(None, steps=found.steps)
    domain = assuming(pair.ambient, found.conditions)
    logs = [(_scaled_log(own.expr, order, assuming(domain, own.condition)), own.condition) for own in finite]
    value = sympy.Piecewise(*logs[:-1], (logs[-1][0], True))
    overlap = S.true if finite == cases else sympy.Or(*(case.condition for case in finite))
    found = replace(found, values=(value,), conditions=found.conditions & overlap)
    # The numeric functions find the limit of a closed form at the order 1, but not that of an integral.
    if order.is_Symbol and open_integrals_in([value]):
        return with_exception(found, order, S.One, kl(pair))
    return found


@with_coincidences
def _affinity(pair: Pair, order: Expr) -> Derived:
    if not pair.comparable:
        return _mutually_singular(None, pair.first, pair.second)
    text = "The divergence is the log of the integral of a product of powers of the two densities, scaled."
    return _derived(pair, Integrand.blend(order), _comparison(pair).affinity(order), text)


def _scaled_log(affinity: Expr, order: Expr, domain: Domain) -> Expr:
    if open_integrals_in([affinity]):
        return sympy.log(affinity) / (order - 1)
    return simplified(log_of(affinity, domain) / (order - 1), domain)


def _comparison(pair: Pair) -> Comparison:
    first, second = pair.first, pair.second
    family = RangesOfPair(first.support, first.params, pair.primed) if first.params == pair.params else None
    twins = [(s, p) for s in pair.params.symbols for p in pair.primed.symbols if p.name == s.name + "'"]
    return Comparison(_side(first, second), _side(second, first), family, twins)


def _side(law: Law, other: Law) -> Side:
    other = in_variables_of(other, law)
    inside = [] if other.support == law.support else other.support.inequalities()
    atoms = (
        Overlap(p, q, part.over) for (p, q), part in zip(_masses(law, other), law.parts()[1:], strict=True)
    )
    return Side([Overlap(law.density, other.density, law.support, inside), *atoms], law.total)


def _masses(law: Law, other: Law) -> list[tuple[Expr, Expr]]:
    """Each atom's mass under the law and under the other."""
    theirs = {atom.location: atom.mass for atom in other.atoms}
    return [(atom.mass, theirs.get(atom.location, S.Zero)) for atom in law.atoms]


def _derived(
    pair: Pair,
    integrand: Integrand,
    drafting: Drafting,
    text: str,
    reduce: bool = False,
) -> Derived:
    """The divergence with this integrand, which is checked on the laws as they were declared.

    Two laws can be as close as we like, and closed terms would then cancel against integrals. So unless `reduce`
    is set, a result that stays open is one integral, whose integrand is 0 where the laws coincide.
    """
    declared = pair.declared or pair
    found = Derivation(
        pair.ambient,
        drafting.draft,
        lambda: plain_integrals([part for part, _, _ in _parts(declared, integrand, True)]),
        quadrature_of_comparison(_parts(declared, integrand, False)),
        drafting.write,
        unreduced=None if reduce else partial(_one_integral, pair, integrand),
    ).run()
    equation = sympy.Function("q")(*pair.second.support.symbols), pair.second.density
    return replace(
        found, steps=Steps(pair.first.statement(), Step("The other law", text, (equation,)), found.steps)
    )


def _one_integral(pair: Pair, integrand: Integrand) -> list[Expr] | None:
    """The definition in a simpler variable, such as one with no location and no scale. `None` if there is none."""
    first, second = pair.first, in_variables_of(pair.second, pair.first)
    span, *others = first.support.ranges
    # If the supports differ, an end moves with the parameters in any variable.
    is_plain = not (others or span.integer or first.support.constraints) and first.support == second.support
    found = standardised_pair([first.density, second.density], span, pair.ambient) if is_plain else None
    if not (found or pair.declared):
        return None
    whole = integrand.over(found[0], [found[1]] * 2) if found else _of_densities(pair, integrand, True)[0]
    return plain_integrals([whole, *(part for part, _, _ in _of_atoms(pair, integrand))])


def _parts(pair: Pair, integrand: Integrand, evaluate: bool) -> list[Part]:
    return [_of_densities(pair, integrand, evaluate), *_of_atoms(pair, integrand)]


def _of_densities(pair: Pair, integrand: Integrand, evaluate: bool) -> Part:
    """The integral over both supports."""
    laws = pair.on_common_variables()
    (first, second), masks = zip(*(_unmasked(law.density) for law in laws), strict=True)
    part = integrand.over(Densities(first, second, evaluate), [law.support for law in laws], masks)
    p, q = (
        law.density
        if law.support == part.over
        else sympy.Piecewise((law.density, law.support.condition()), (0, True))
        for law in laws
    )
    return part, p, q


def _of_atoms(pair: Pair, integrand: Integrand) -> Iterator[Part]:
    """A term for each point at which either law has an atom."""
    first, second = pair.first, pair.second
    points = [part.over for part in (*first.parts()[1:], *second.parts()[1:])]
    for p, q in _masses(first, second) + [(own, other) for other, own in _masses(second, first) if own == 0]:
        term = integrand.where(Densities(p, q), S(p != 0), S(q != 0))
        yield Definition(term, [S.One], points[0]), p, q


def _mutually_singular(value: Expr | None, *with_atoms: Law) -> Derived:
    """The value for a continuous and a discrete law. It holds only if they share no atom of these laws."""
    if any(atom.location.is_integer is not False for law in with_atoms for atom in law.atoms):
        raise UnsupportedError(
            "A censored law may share its atoms with a discrete law, and that comparison is not derived.",
            "Compare two continuous laws, or two discrete ones.",
        )
    step = Step(
        "Disjoint laws", "One law is continuous where the other is discrete, so they share no probability."
    )
    return Derived(None if value is None else (value,), steps=Steps(step))


def _unmasked(density: Expr) -> tuple[Expr, sympy.Basic]:
    """A density that is 0 outside a region, as its formula and that region."""
    if isinstance(density, sympy.Piecewise) and len(density.args) == 2 and density.args[1][0] == 0:
        return density.args[0][0], density.args[0][1]
    return density, S.true
