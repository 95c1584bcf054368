"""A change of parameters: both of its directions, and the new ranges."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NoReturn

import sympy
from sympy import Basic, Expr, S, Symbol
from sympy.core.function import AppliedUndef

from jeffreys_sym.domains import (
    Domain,
    Point,
    Range,
    is_continuous,
    jacobian_determinant,
    nested,
    point_at,
    positive_if_real,
    positivity,
    proved_positive,
    regions_by_sign,
    replaced,
    sample,
    sign,
    symbol_for,
    unproved,
    write_point,
)
from jeffreys_sym.domains.images import Image, image_of, with_implicit_inverse
from jeffreys_sym.errors import InputError, UnsupportedError
from jeffreys_sym.inputs import Change, Ranges
from jeffreys_sym.laws.collisions import collision, turning
from jeffreys_sym.laws.renaming import Renaming, read_renaming
from jeffreys_sym.numerics.plan.rule_integrands import switches
from jeffreys_sym.parsing import Scope, write_ranges, write_text, write_values
from jeffreys_sym.steps import Step, placeholders

_CASES = (
    sympy.Piecewise,
    sympy.Min,
    sympy.Max,
    sympy.sign,
    sympy.Heaviside,
    sympy.floor,
    sympy.ceiling,
    sympy.Mod,
)
# Each test in a change doubles the number of its cases.
MOST_SWITCHES = 4


@dataclass(frozen=True)
class ParameterChange:
    """A one-to-one change from the `old` parameters to the `new`.

    One name may stand for both an old and a new parameter, so each substitution is made all at once.
    """

    old: Domain
    new: Domain
    known: Domain
    scope: Scope
    backward: Mapping[Symbol, Expr]
    """The old parameters that go, in the new ones."""
    forward: Mapping[Symbol, Expr]
    """The parameters that come, in the old ones."""
    written: Mapping[Symbol, Symbol]
    """Each parameter that comes, with its prime if it had one."""
    unsolved: Mapping[Expr, Expr]
    """The unknown functions that stand in for want of a closed inverse, and what each one equals."""
    new_in_old: bool
    onto: bool
    """Whether the new ranges are known to cover all the old."""
    proved: bool
    """Whether it was proved one-to-one."""

    @cached_property
    def jacobian(self) -> Expr:
        """∂(old)/∂(new), with its sign."""
        return jacobian_determinant(list(self.backward.values()), list(self.forward), self.known + self.new)

    @cached_property
    def slopes(self) -> sympy.ImmutableMatrix:
        """The derivatives of all the old parameters by all the new."""
        formulas = sympy.ImmutableMatrix([self.backward.get(symbol, symbol) for symbol in self.old.symbols])
        return formulas.jacobian(self.new.symbols)

    @property
    def functions(self) -> list[Expr]:
        """The arbitrary functions that the user wrote."""
        given = self.forward if self.new_in_old else self.backward
        return sorted({f for value in given.values() for f in value.atoms(AppliedUndef)}, key=str)

    def step(self) -> Step:
        primed = dict(self.written)
        equations = [(primed[s], value) for s, value in self.forward.items()]
        inverse = [(s, substituted(value, primed)) for s, value in self.backward.items()]
        ranges = self.new.xreplace(primed).inequalities()
        text = f"The new ranges are {placeholders(ranges)}." if ranges else "All are real."
        if self.functions:
            text += (
                f" Arbitrary: {placeholders(self.functions, len(ranges))}. Each is assumed to be smooth, and to keep "
                "the change one-to-one and within the ranges."
            )
        elif not self.proved:
            text += (
                " It was not proved one-to-one, but a numerical search found no two points with one image."
            )
        if self.unsolved:
            names = ", ".join(call.name for call in self.unsolved)
            text += f" The inverse has no closed form, and is written with {names}."
        both = equations + inverse if self.new_in_old else inverse + equations
        return Step("The change", text, tuple(both), (*ranges, *self.functions))


def substituted(expr: Basic, values: Mapping[Symbol, Expr]) -> Basic:
    """The expression with all the symbols replaced at once, and with none captured by an integral."""
    incoming = {symbol.name for value in values.values() for symbol in value.free_symbols}
    for part in expr.atoms(sympy.Integral, sympy.Sum):
        clashes = [s for s in part.variables if s.name in incoming and not part.has(sympy.Indexed)]
        renamed = {s: Symbol(f"{s.name}_0", **s.assumptions0) for s in clashes}
        expr = expr.xreplace({part: part.xreplace(renamed)}) if renamed else expr
    if not expr.has(sympy.Derivative, sympy.Subs) or all(value.is_Symbol for value in values.values()):
        return replaced(expr, values)
    return expr.subs(values, simultaneous=True)


def change_of(
    source: Change, ranges: Ranges | None, params: Domain, known: Domain, scope: Scope
) -> ParameterChange:
    """Read a change of parameters, check that it is one-to-one, and find its inverse and the new ranges."""
    names = read_renaming(source, ranges, params, known, scope)
    order = [names.successors.get(symbol, symbol) for symbol in params.symbols]
    if set(order) == set(names.given.symbols) and all(n.name != f"{o}'" for o, n in names.successors.items()):
        order = list(names.given.symbols)
    find = _from_new_in_old if names.new_in_old else _from_old_in_new
    new, image, onto = find(names, params, known, order)
    final: dict[Symbol, Symbol] = {}
    for span in new.nested():
        if old := next((o for o, n in names.successors.items() if n == span.symbol), None):
            name = old.name if span.symbol.name == old.name + "'" else span.symbol.name
            final[span.symbol] = symbol_for(name, *(S(end.xreplace(final)) for end in (span.low, span.high)))
    proved = image.one_to_one or not image.equations
    image, unsolved = _with_unknown_inverse(image, names, params) if image.equations else (image, {})
    backward, forward = (image.inverse, names.equations)[:: 1 if names.new_in_old else -1]
    if names.new_in_old and unsolved:
        new = _ordered(image.domain.parted(order)[0], order)
    return ParameterChange(
        params,
        new.xreplace(final),
        known,
        _scope_after(names, scope, final),
        {old: substituted(backward[old], final) for old in names.successors},
        {final[symbol]: forward[symbol] for symbol in names.successors.values()},
        {own: Symbol(symbol.name, **own.assumptions0) for symbol, own in final.items()},
        {
            substituted(call, final): substituted(value, names.equations if names.new_in_old else final)
            for call, value in unsolved.items()
        },
        names.new_in_old,
        onto,
        proved,
    )


def _ordered(domain: Domain, order: Sequence[Symbol]) -> Domain:
    return replace(domain, ranges=tuple(domain[symbol] for symbol in order))


def _inherited(names: Renaming, params: Domain) -> dict[Symbol, Range]:
    """An arbitrary function is assumed to keep each parameter within the range of the one it replaces."""
    kept = params.xreplace(names.successors).ranges
    return {span.symbol: span for span in (*kept, *names.given.ranges)}


def _with_unknown_inverse(image: Image, names: Renaming, params: Domain) -> tuple[Image, dict[Expr, Expr]]:
    ranges = _inherited(names, params) if names.new_in_old else {r.symbol: r for r in params.ranges}
    return with_implicit_inverse(image, ranges, "old" if names.new_in_old else "new")


def _from_new_in_old(
    names: Renaming, params: Domain, known: Domain, order: Sequence[Symbol]
) -> tuple[Domain, Image, bool]:
    """The new ranges, the image, and whether all the old ranges are covered."""
    image = _checked_image(names, known + params, list(names.successors), "Narrow the ranges.")
    if image.equations:
        return Domain(tuple(_inherited(names, params)[symbol] for symbol in order)), image, False
    whole = _with_bounds(_ordered(image.domain.parted(order)[0], order), known)
    if not names.given.ranges:
        return whole, image, True
    new = _ordered(names.given + Domain(whole.ranges), order)
    if set(names.given.symbols) != set(order) or any(c.has(AppliedUndef) for c in whole.constraints):
        new = new.where(unproved(whole.constraints, known + new))
    if point := _violation(whole.gaps(), known + new):
        raise InputError(
            f"The ranges in params reach {write_point(point)}, which no old value gives. The change maps the old "
            f"ranges to {write_ranges(whole)}: use those, or leave params out."
        )
    return new, image, not unproved(new.gaps(), known + whole)


def _from_old_in_new(
    names: Renaming, params: Domain, known: Domain, order: Sequence[Symbol]
) -> tuple[Domain, Image, bool]:
    """The same for a change that gives the old parameters in terms of the new."""
    equations, coming = names.equations, list(names.successors.values())
    gaps = [
        *positive_if_real(sympy.Tuple(*equations.values())),
        *(gap.xreplace(equations) for gap in params.gaps()),
    ]
    arbitrary = any(value.has(AppliedUndef) for value in equations.values())
    free = Domain(tuple(_inherited(names, params).values())) if arbitrary else Domain.assumed(coming)
    new = _ordered(names.given + params.parted(equations)[1] + free, order)
    derived = not set(coming) <= set(names.given.symbols)
    if derived or arbitrary:
        new = _with_bounds(new.where(unproved(gaps, known + new)), known)
    if sample(known + new, 1) is None and not arbitrary:
        raise InputError(
            f"No values of the new parameters give {write_ranges(params)}.", "Correct the change."
        )
    if point := _violation(gaps, known + new):
        raise InputError(
            f"At {write_point(point)} the change leaves the old ranges {write_ranges(params)}.",
            "Narrow the new ranges.",
        )
    advice = "Give params: ranges for the new parameters on which it is." if derived else "Narrow the ranges."
    image = _checked_image(names, known + new, coming, advice)
    return new, image, not image.equations and not unproved(image.domain.gaps(), known + params)


def _with_bounds(params: Domain, known: Domain) -> Domain:
    """The ranges with their constraints turned into bounds, unless that leaves more constraints."""
    if not params.constraints and not any(span.bound_symbols & {*params.symbols} for span in params.ranges):
        return params
    return min(nested(params, known, params.symbols), params, key=lambda domain: len(domain.constraints))


def _checked_image(names: Renaming, domain: Domain, sources: Sequence[Symbol], advice: str) -> Image:
    """The image of the domain. Raises `InputError` if the change is not real or not one-to-one."""
    formulas = list(names.equations.values())
    if point := _violation(positive_if_real(sympy.Tuple(*formulas)), domain):
        raise InputError(
            f"The change is not real at {write_point(point)}.", "Correct it, or narrow the ranges."
        )
    image = image_of(domain, names.equations, sources)
    if not image.equations:
        return image
    if (jacobian := jacobian_determinant(formulas, sources, domain)) == 0:
        raise InputError(
            f"The change is not one-to-one: its Jacobian in {', '.join(map(str, sources))} is 0.",
            "Give equations that are independent.",
        )
    if not jacobian.has(AppliedUndef) and (pair := turning(jacobian, sources, domain)):
        raise InputError(
            f"The change is not one-to-one: it turns back between {write_point(pair[0])} and "
            f"{write_point(pair[1])}, where its Jacobian has opposite signs.",
            advice,
        )
    if _is_monotonic(formulas, sources, domain):
        return replace(image, one_to_one=True)
    if not any(f.has(AppliedUndef) for f in formulas) and (pair := collision(formulas, sources, domain)):
        raise InputError(
            f"The change is not one-to-one: {write_values(pair[0])} and {write_values(pair[1])} give the same "
            f"{', '.join(map(str, names.equations))}.",
            advice,
        )
    if not jacobian.has(AppliedUndef) and sympy.Tuple(*formulas).has(*_CASES):
        _refuse_cases(formulas, sources, domain, advice)
    return image


def _refuse_cases(
    formulas: Sequence[Expr], sources: Sequence[Symbol], domain: Domain, advice: str
) -> NoReturn:
    """For a change with cases that has no proof. A search could miss a case that is flat, or an overlap of two."""
    jacobian = sympy.Matrix(formulas).jacobian(sources).det().replace(sympy.DiracDelta, lambda *_: S.Zero)
    for region in regions_by_sign(domain, switches(sympy.Tuple(*formulas))[:MOST_SWITCHES]):
        if sign(jacobian, region) == 0 and (points := sample(region, 1)):
            place = write_values({s: value for s, value in point_at(points, 0).items() if s in sources})
            raise InputError(f"The change is not one-to-one: its Jacobian is 0 around {place}.", advice)
    raise UnsupportedError(
        "We could not prove that the cases of the change join up into a one-to-one map.",
        "Write a change that is continuous and monotonic in each parameter, or narrow the ranges to one case.",
    )


def _is_monotonic(formulas: Sequence[Expr], sources: Sequence[Symbol], domain: Domain) -> bool:
    """Whether a map of one variable is proved to be continuous and monotonic on an interval."""
    (formula, *others), source = formulas, sources[0]
    if others or formula.has(AppliedUndef, sympy.Piecewise, sympy.Abs, sympy.Min, sympy.Max):
        return False
    if domain.parted([source])[0].constraints or not is_continuous(formula, source, domain):
        return False
    return any(proved_positive(formula.diff(source) * side, domain) for side in (1, -1))


def _violation(gaps: Sequence[Expr], domain: Domain) -> Point | None:
    """A point of the domain at which one of the gaps is negative, if the search finds any."""
    for gap in unproved([gap for gap in gaps if not gap.has(AppliedUndef)], domain):
        if (point := positivity(gap, domain).counterexample) is not None:
            return {symbol: value for symbol, value in point.items() if gap.has(symbol)} or point_at(
                sample(domain, 1) or {}, 0
            )
    return None


def _scope_after(names: Renaming, scope: Scope, final: Mapping[Symbol, Symbol]) -> Scope:
    """A user's SymPy symbol is kept for a new parameter only if its assumptions are true of it."""
    outer = {s: user for s, user in names.scope.outer.items() if s in scope.symbols.values()}
    for old, new in names.successors.items():
        own, inherited = final[new], outer.pop(old, None)
        user = inherited if own.name == old.name else names.scope.outer.get(new)
        claims = {k: v for k, v in user.assumptions0.items() if v} if user is not None else {}
        if user is not None and all(own.assumptions0.get(claim) for claim in claims):
            outer[own] = user
        elif user is not None and user is not inherited:
            raise InputError(
                f"The range of {user} is wider than its assumptions allow, or could not be shown to be "
                "inside them.",
                "Use a symbol with no assumptions.",
            )
    kept = [symbol for symbol in scope.symbols.values() if symbol not in names.successors]
    return Scope.of([*kept, *final.values()], outer)


def require_closed_inverse(change: ParameterChange) -> None:
    """An unknown function may stand for the inverse only of an arbitrary one."""
    if change.new_in_old and change.unsolved and not change.functions:
        names = ", ".join(map(write_text, change.unsolved.values()))
        raise UnsupportedError(
            f"We could not solve the change for {names} on these ranges.",
            "Give the old parameters in the new, with the new ranges in params.",
        )
