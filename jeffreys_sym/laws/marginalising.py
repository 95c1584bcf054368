"""A law with some of its parameters integrated or summed out against a weight."""

from __future__ import annotations

from dataclasses import replace
from typing import Protocol, runtime_checkable

import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.arrays.vectors import refuse_vectors
from jeffreys_sym.calculus.check import Definition
from jeffreys_sym.calculus.integrals import integrals
from jeffreys_sym.domains import Domain, Range, assuming, narrowed, sign
from jeffreys_sym.errors import InputError, NoSuchPriorError, UnsupportedError
from jeffreys_sym.inputs import Expression, Names
from jeffreys_sym.laws.constants import presumed_positive, redeclared
from jeffreys_sym.laws.law import Atom, Law
from jeffreys_sym.laws.normalising import normalised
from jeffreys_sym.laws.probabilities import finite_integral
from jeffreys_sym.laws.repeating import written_out
from jeffreys_sym.parsing import Scope, read_expression, read_names
from jeffreys_sym.results.formula_data import FormulaData
from jeffreys_sym.steps import Step, Steps


@runtime_checkable
class PriorLike(Protocol):
    """What we need of a `Prior`, whose package lies above this one."""

    @property
    def content(self) -> FormulaData: ...

    def normalized(self) -> PriorLike: ...


def marginalised(law: Law, over: Names, weight: Expression | PriorLike) -> Law:
    """The law with the parameters in `over` integrated out against `weight`, a formula or a proper prior."""
    law.require_independent("integrate a parameter out of")
    symbols = read_names(over, law.scope)
    refuse_vectors(symbols, "integrate over")
    if not symbols:
        raise InputError("There is nothing to integrate out.", "Name a parameter in `over`.")
    for symbol in symbols:
        if symbol not in law.params.symbols:
            names = ", ".join(map(str, law.params.symbols)) or "none"
            raise InputError(
                f"{symbol} is not a parameter, so it cannot be integrated out. Those are: {names}."
            )
    if any(atom.location.has(*symbols) for atom in law.atoms):
        raise UnsupportedError(
            "A point with a probability of its own moves with a parameter in `over`.",
            "Marginalise first, and censor afterwards.",
        )
    before, law = law, written_out(law)
    inner, params = _parted(law, symbols)
    # The weight is itself a law, whose variables are the parameters in `over`.
    blank = Law(S.One, inner, params, law.known, law.scope)
    mixing = (
        _from_prior(blank, weight) if isinstance(weight, PriorLike) else _from_formula(blank, weight, law)
    )

    support, gaps = _hull(law.support, mixing.support, mixing.ambient)
    ambient = mixing.ambient + support
    region = narrowed(mixing.support, gaps, ambient)
    density = finite_integral(law.density * mixing.density, region, ambient, set(ambient.symbols))
    masses = [
        finite_integral(atom.mass * mixing.density, mixing.support, mixing.ambient, set(ambient.symbols))
        for atom in law.atoms
    ]
    equations = ((sympy.Function("w")(*symbols), mixing.density),)
    step = Step("Marginalisation", "The density times this weight is integrated over its ranges.", equations)
    return Law(
        density.value,
        support,
        mixing.params,
        mixing.known,
        Scope.of(
            [s for s in mixing.scope.symbols.values() if s not in symbols],
            {own: user for own, user in mixing.scope.outer.items() if own not in symbols},
        ),
        tuple(Atom(atom.location, mass.value) for atom, mass in zip(law.atoms, masses, strict=True)),
        history=Steps(before.statement(), step, density.steps, *(mass.steps for mass in masses)),
    )


def _parted(law: Law, symbols: tuple[Symbol, ...]) -> tuple[Domain, Domain]:
    """The ranges of these parameters given the others, and the others' ranges."""
    inner = Domain(tuple(r for r in law.params.ranges if r.symbol in symbols))
    others = replace(law.params, ranges=tuple(r for r in law.params.ranges if r.symbol not in symbols))
    params, gaps = _hull(others, inner, law.ambient)
    return narrowed(inner, gaps, law.known + params), params


def _from_formula(blank: Law, source: Expression, law: Law) -> Law:
    """The weight as a law. Its new names are known constants, with the ranges on which it is a density."""
    weight, scope = read_expression(source, blank.scope, new_names=True)
    if clash := sorted(map(str, weight.free_symbols & set(law.support.symbols))):
        raise InputError(f"The weight uses {clash[0]}, a variable of the law. It may use only other names.")
    declared = {*blank.ambient.symbols, *blank.support.symbols}
    new = Domain.assumed(sorted(weight.free_symbols - declared, key=lambda s: (s.name.lower(), s.name)))
    if new.ranges:
        own = set(new.symbols)
        new = narrowed(new, [gap for gap in presumed_positive(weight) if gap.free_symbols <= own], Domain())
        found = integrals([Definition(weight, [S.One], blank.support)], blank.ambient + new)
        needs = [*assuming(Domain(), found.conditions).constraints, *_where_one(found.values)]
        new = narrowed(new, [gap for gap in needs if gap.free_symbols <= own], Domain())
        new, scope, renamed = redeclared(new, scope)
        weight = S(weight.xreplace(renamed))
    mixing = replace(blank, density=weight, known=blank.known + new, scope=scope)
    return _checked(mixing, "Give a Prior to have it normalised, or to declare the ranges of its constants.")


def _where_one(totals: tuple[Expr, ...] | None) -> list[Expr]:
    """For a total with two cases of which one is 1, what is positive in that case."""
    if totals is None or not isinstance(totals[0], sympy.Piecewise) or len(totals[0].args) != 2:
        return []
    (first, case), (second, _) = totals[0].args
    if not isinstance(case, sympy.Lt | sympy.Le | sympy.Gt | sympy.Ge) or (first == 1) == (second == 1):
        return []
    return [case.gts - case.lts if first == 1 else case.lts - case.gts]


def _checked(mixing: Law, remedy: str) -> Law:
    try:
        return normalised(mixing, False, "weight")
    except InputError as error:
        raise InputError(f"{error.cause} So it is not a proper density.", remedy) from None


def _from_prior(blank: Law, prior: PriorLike) -> Law:
    """The normalised prior as a law, with its symbols matched to the law's by name."""
    names = sorted(s.name for s in prior.content.params.symbols)
    wanted = sorted(s.name for s in blank.support.symbols)
    if names != wanted:
        raise InputError(
            f"The prior is for {', '.join(names)}, but `over` names {', '.join(wanted)}.",
            "Give a prior for just those parameters.",
        )
    if prior.content.value.has(sympy.Indexed):
        raise UnsupportedError("The prior sums over a design, so it cannot weight a law of one observation.")
    try:
        content = prior.normalized().content
    except (NoSuchPriorError, UnsupportedError) as error:
        kind = InputError if isinstance(error, NoSuchPriorError) else UnsupportedError
        raise kind(error.cause, "A marginal law needs a proper weight: narrow the prior's ranges.") from None
    theirs, mine = content.valid, blank.scope.symbols
    used = {*content.value.free_symbols, *content.params.symbols}
    used |= {s for r in content.params.ranges for s in r.bound_symbols}
    theirs = theirs.parted(s for s in theirs.symbols if s not in used and s.name not in mine)[1]
    shared = {s: mine[s.name] for s in theirs.symbols if s.name in mine}
    for symbol, own in shared.items():
        if own not in (*blank.ambient.symbols, *blank.support.symbols):
            raise InputError(f"The prior's constant {own} has the name of the law's variable.", "Rename one.")
        if own in blank.support.symbols and theirs[symbol].integer != blank.support[own].integer:
            raise InputError(
                f"{own} is an integer in only one of the law and the prior.", "Declare it alike."
            )
    region, others = theirs.xreplace(shared).parted(blank.support.symbols)
    constants, common = others.parted(s for s in others.symbols if s not in blank.ambient.symbols)
    outer = {s: user for s, user in content.scope.outer.items() if s in constants.symbols}
    scope = blank.scope.extended(constants.symbols, outer)
    mixing = Law(S(content.value.xreplace(shared)), region, blank.params, blank.known + constants, scope)
    mixing = mixing.requiring(common.gaps())
    if all(sign(gap, mixing.ambient + region) == 1 for gap in blank.support.gaps()):
        return mixing
    inside = narrowed(region, blank.support.gaps(), mixing.ambient)
    return _checked(replace(mixing, support=inside), "Declare the prior inside the parameters' ranges.")


def _hull(support: Domain, inner: Domain, ambient: Domain) -> tuple[Domain, list[Expr]]:
    """The union of the supports over the `inner` symbols, and what is positive inside each one of them."""
    symbols = set(inner.symbols)
    gaps = [gap for gap in support.gaps() if gap.free_symbols & symbols]
    ranges = tuple(
        replace(span, low=_farthest(span, -1, inner, ambient), high=_farthest(span, 1, inner, ambient))
        for span in support.ranges
    )
    return Domain(ranges, tuple(c for c in support.constraints if c not in gaps)), gaps


def _farthest(span: Range, side: int, inner: Domain, ambient: Domain) -> Expr:
    """The farthest that one end of a range moves as the `inner` symbols vary."""
    end = span.high if side > 0 else span.low
    for own in reversed(inner.nested()):
        symbol: Symbol = own.symbol
        if end.has(symbol):
            direction = sign(end.diff(symbol), ambient + inner) or 0
            edge = own.high if direction == side else own.low
            end = S(end.xreplace({symbol: edge})) if direction else S.NaN
    if end.has(S.NaN, S.ComplexInfinity, S.Infinity, S.NegativeInfinity):
        signed = span.symbol.is_nonpositive if side > 0 else span.symbol.is_nonnegative
        return S.Zero if signed else side * S.Infinity
    return end
