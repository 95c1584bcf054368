"""Jeffreys' invariants (1) and (2), and the Kullback–Leibler divergence, for one observation."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from math import comb

import sympy
from sympy import Add, Expr, Mul, Pow, S

from jeffreys_sym.algebra.convert import Converter
from jeffreys_sym.algebra.differences import with_differences
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.generators import Unknown
from jeffreys_sym.algebra.rational import ONE, ZERO, Rat
from jeffreys_sym.algebra.signs import DOUBTS
from jeffreys_sym.calculus.cases import Derivation, Draft
from jeffreys_sym.calculus.cells import Cell, split
from jeffreys_sym.calculus.check import Definition, plain_integrals, quadrature_of
from jeffreys_sym.calculus.engine import Engine, Outcome, Piece
from jeffreys_sym.calculus.integrals import draft_of, told
from jeffreys_sym.calculus.merging import Derived
from jeffreys_sym.calculus.search import MOST_WORK
from jeffreys_sym.calculus.terms import Value
from jeffreys_sym.errors import UnsupportedError
from jeffreys_sym.information.coincidences import with_coincidences
from jeffreys_sym.information.means import mean_outcome
from jeffreys_sym.information.midpoint import MIDPOINT, log_affinity
from jeffreys_sym.information.pairs import Pair, in_variables_of
from jeffreys_sym.laws.law import Law
from jeffreys_sym.steps import Step, Steps

Weight = tuple[Rat, Rat]
"""(log, factor) of a density; the factor is 0 outside the support."""
Reader = Callable[[Weight, Weight], list[tuple[Rat, Rat, Rat]]]
"""From two densities on a cell, the (log, factor, multiplier) of each term to integrate there."""
Integrand = Callable[[Expr, Expr, bool], Expr]
"""Of two densities. Unless the flag is set SymPy evaluates nothing, which takes longer than the quadrature."""
MOST_POWER = 8


def _masses(law: Law, other: Law) -> list[tuple[Expr, Expr]]:
    """Each atom's mass under the law and under the other."""
    theirs = {atom.location: atom.mass for atom in other.atoms}
    return [(atom.mass, theirs.get(atom.location, S.Zero)) for atom in law.atoms]


def _pieces(field: Field, law: Law, other: Law, reader: Reader) -> list[Piece]:
    """Over the support of `law`, cut wherever the other's support begins or ends."""
    other = in_variables_of(other, law)
    inside = [] if other.support == law.support else other.support.inequalities()

    def read(p: Expr, q: Expr, tests: Sequence[sympy.Basic], cell: Cell, convert: Converter) -> list[Piece]:
        mine = convert.split(p)
        if not mine[1]:
            return []
        theirs = convert.split(q) if all(map(convert.holds, tests)) else (ZERO, ZERO)
        return [Piece.on(cell, convert, log, factor, [(m,)]) for log, factor, m in reader(mine, theirs)]

    readers = [partial(read, law.density, other.density, inside)]
    readers += [partial(read, p, q, ()) for p, q in _masses(law, other)]
    cells = (split(field, part.over, own) for part, own in zip(law.parts(), readers, strict=True))
    return [piece for part in cells for found in part for piece in found]


def _log(field: Field, weight: Weight) -> Rat:
    return weight[0] + field.log(weight[1])


def _run(
    pair: Pair,
    text: str,
    integrand: Integrand,
    draft: Callable[[Field], Draft],
    bounded: bool = False,
) -> Derived:
    @cache
    def parts(evaluate: bool) -> list[Definition]:
        p, q, over = pair.on_common_variables()
        masses = _masses(pair.first, pair.second)
        masses += [(mine, theirs) for theirs, mine in _masses(pair.second, pair.first) if mine == 0]
        atoms = sympy.Add(*(integrand(mine, theirs, True) for mine, theirs in masses))
        point = (
            [Definition(atoms, [S.One], (pair.first if pair.first.atoms else pair.second).parts()[1].over)]
            if masses
            else []
        )
        return [Definition(integrand(p, q, evaluate), [S.One], over), *point]

    twins = [(s, p) for s in pair.params.symbols for p in pair.primed.symbols if p.name == s.name + "'"]

    def write(field: Field, value: Rat) -> Expr:
        if bounded and any(field.gens[gen].args for gen in value.gens):
            return 2 - 2 * with_differences(field, 1 - value / 2, twins)
        return with_differences(field, value, twins)

    found = Derivation(
        pair.ambient,
        draft,
        lambda: plain_integrals(parts(True)),
        lambda points: quadrature_of(parts(False))(points),
        write=write,
        prefer_plain=True,
    ).run()
    second = Step(
        "The other law", text, ((sympy.Function("q")(*pair.second.support.symbols), pair.second.density),)
    )
    return replace(found, steps=Steps(pair.first.statement(), second, found.steps))


def _apart(value: Expr | None, *with_atoms: Law) -> Derived:
    """The value holds only if the discrete law gives no probability to an atom of these laws."""
    if any(atom.location.is_integer is not False for law in with_atoms for atom in law.atoms):
        raise UnsupportedError(
            "A censored law may share its atoms with a discrete law, and that comparison is not derived. "
            "Compare two continuous laws, or two discrete ones."
        )
    step = Step(
        "Disjoint laws", "One law is continuous where the other is discrete, so they share no probability."
    )
    return Derived(None if value is None else (value,), steps=Steps(step))


def _difference(a: Expr, b: Expr, evaluate: bool) -> Expr:
    return Add(a, Mul(S.NegativeOne, b, evaluate=evaluate), evaluate=evaluate)


def _gap_of_powers(m: Expr, p: Expr, q: Expr, evaluate: bool) -> Expr:
    """|q^m − p^m|^(1/m)."""
    gap = _difference(Pow(q, m, evaluate), Pow(p, m, evaluate), evaluate)
    return Pow(gap if m == S.Half else sympy.Abs(gap, evaluate=False), 1 / m, evaluate)


@with_coincidences
def i1(pair: Pair) -> Derived:
    if not pair.comparable:
        return _apart(S(2), pair.first, pair.second)

    def draft(field: Field) -> Draft:
        densities = []

        def root(p: Weight, q: Weight) -> list[tuple[Rat, Rat, Rat]]:
            densities.append(p)
            return [((p[0] + q[0] + field.log(p[1] * q[1])) / 2, ONE, ONE)] if q[1] else []

        # By Cauchy and Schwarz the integral always converges.
        engine, pieces = Engine(field, lambda _: False), _pieces(field, pair.first, pair.second, root)
        affinity = engine.integrate(pieces, [0])[0]
        if affinity.rests and len(pieces) == len(densities) == 1:
            with suppress(*DOUBTS), field.allowance(MOST_WORK):
                log = log_affinity(field, pair, pieces[0], _log(field, densities[0]))
                return Draft([Outcome(Value.of(Rat.of(2)) + Value.of(Rat.of(-2), log))], Steps(MIDPOINT))
        if affinity.rests and not engine.doubt:
            raise Unknown
        return told(
            engine, pieces, [Outcome(Value.of(Rat.of(2)) + affinity.value.times(Rat.of(-2)), affinity.rests)]
        )

    text = "I1 is 2 minus twice the integral of the root of the product of the two densities."
    return _run(pair, text, partial(_gap_of_powers, S.Half), draft, bounded=True)


def _logarithmic(field: Field, directions: Sequence[tuple[Law, Law]]) -> Draft:
    """The sum of Kullback–Leibler divergences."""
    uncovered = []

    def ratio(p: Weight, q: Weight) -> list[tuple[Rat, Rat, Rat]]:
        if not q[1]:
            uncovered.append(p)
            return []
        return [(*p, _log(field, p) - _log(field, q))]

    sides = [_pieces(field, law, other, ratio) for law, other in directions]
    if uncovered:
        reason = (
            "One law gives probability to a region where the other gives none, so the divergence is infinite."
        )
        return Draft(steps=Steps(Step("Supports", reason)), obstacle=reason)
    engine = Engine(field)
    outcomes = [mean_outcome(engine, law, pieces) for (law, _), pieces in zip(directions, sides, strict=True)]
    both = Outcome(
        sum((outcome.value for outcome in outcomes), Value()),
        [rest for outcome in outcomes for rest in outcome.rests],
        all(outcome.certain for outcome in outcomes),
    )
    return told(engine, [piece for pieces in sides for piece in pieces], [both])


def _log_ratio(symmetric: bool, p: Expr, q: Expr, evaluate: bool) -> Expr:
    """p·log(p/q), or if `symmetric` (p − q)·log(p/q). It is infinite where only the other density is 0."""
    if p == 0 and not symmetric:
        return S.Zero
    (p, under_p), (q, under_q) = _unmasked(p), _unmasked(q)
    ratio = Mul(p, Pow(q, S.NegativeOne, evaluate), evaluate=evaluate)
    weight = _difference(p, q, evaluate) if symmetric else p
    value = Mul(weight, sympy.log(ratio, evaluate=evaluate), evaluate=evaluate)
    if under_p is under_q is S.true:
        return value
    counted = under_p | under_q if symmetric else under_p
    return sympy.Piecewise((value, under_p & under_q), (S.Infinity, counted), (0, True))


def _unmasked(density: Expr) -> tuple[Expr, sympy.Basic]:
    """A density that is 0 outside a region, as its formula and that region."""
    if isinstance(density, sympy.Piecewise) and len(density.args) == 2 and density.args[1][0] == 0:
        return density.args[0][0], density.args[0][1]
    return density, S.true


@with_coincidences
def kl(pair: Pair) -> Derived:
    if not pair.comparable:
        return _apart(None, pair.second)
    text = "The divergence is the mean of log(p/q) under p."
    draft = partial(_logarithmic, directions=[(pair.first, pair.second)])
    return _run(pair, text, partial(_log_ratio, False), draft)


@with_coincidences
def i2(pair: Pair) -> Derived:
    if not pair.comparable:
        return _apart(None)
    text = "I2 is the mean of log(p/q) under p, plus the mean of log(q/p) under q."
    draft = partial(_logarithmic, directions=[(pair.first, pair.second), (pair.second, pair.first)])
    return _run(pair, text, partial(_log_ratio, True), draft)


@with_coincidences
def im(pair: Pair, m: Expr) -> Derived:
    """∫ |q^m − p^m|^(1/m). Where 1/m is an integer, the power is expanded on each side of p = q."""
    if m == S.Half:
        return i1(pair)
    if not pair.comparable:
        return _apart(S(2), pair.first, pair.second)

    def draft(field: Field) -> Draft:
        if not (1 / m).is_Integer or (n := int(1 / m)) > MOST_POWER:
            raise Unknown

        def expanded(p: Weight, q: Weight) -> list[tuple[Rat, Rat, Rat]]:
            if not q[1]:
                return [(*p, ONE)]
            gap = _log(field, q) - _log(field, p)
            side = field.signs.decide(gap) if n % 2 else 1
            return [
                (p[0] + gap * j / n, p[1], Rat.of(side * comb(n, j) * (-1) ** (n - j))) for j in range(n + 1)
            ]

        pieces = _pieces(field, pair.first, pair.second, expanded)
        pieces += _pieces(field, pair.second, pair.first, lambda q, p: [] if p[1] else [(*q, ONE)])
        found = draft_of(field, pieces, 1)
        if found.outcomes[0].rests:
            raise Unknown
        return found

    text = "The invariant is the integral of a power of the difference between powers of the two densities."
    return _run(pair, text, partial(_gap_of_powers, m), draft)
