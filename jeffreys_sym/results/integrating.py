"""Integrating a formula over some of its symbols, and dividing it by that integral."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import sympy
from sympy import Expr, S, Symbol, Tuple
from sympy.logic.boolalg import Boolean

from jeffreys_sym.arrays.plain import written_out
from jeffreys_sym.arrays.rows import unindexed
from jeffreys_sym.calculus.by_branch import by_branches
from jeffreys_sym.calculus.convergence.improper_integral import OPEN
from jeffreys_sym.calculus.merging import Derived
from jeffreys_sym.calculus.multiple_integrals import integral, throughout
from jeffreys_sym.domains import (
    Domain,
    assuming,
    holds,
    positive_if_real,
    positivity,
    simplified,
    without_implied,
)
from jeffreys_sym.domains.branches import atoms_of, finite_part
from jeffreys_sym.errors import DivergentError, InputError, UnsupportedError
from jeffreys_sym.inputs import Expression, Names, Ranges
from jeffreys_sym.parsing import write_text
from jeffreys_sym.results.checking import checked_integral, checked_posterior
from jeffreys_sym.results.combining import joined, product_with, require_shared
from jeffreys_sym.results.edges import closed_ends, edge_cases, with_cases
from jeffreys_sym.results.formula_data import FormulaData
from jeffreys_sym.results.moments import summarised
from jeffreys_sym.results.over_observations import count_of, in_scalars, like_factors, row_product
from jeffreys_sym.steps import Step, Steps, placeholders

_USE_A_PROPER_WEIGHT = (
    "Use a proper weight; for an improper prior, take posterior() under a proper one, and then its limit()."
)


def integrated(content: FormulaData, over: Names, weight: Expression, known: Ranges | None) -> FormulaData:
    """The integral or sum of the formula times a weight. The arguments are those of `Formula.integrate`."""
    symbols = content.own(over)
    each, shared = sympy.sift(symbols, lambda symbol: symbol in content.varying, binary=True)
    declared, factor = joined(content, weight, known, symbols)
    declared, factor = in_scalars(declared, "integrate"), written_out(factor)
    if each and shared and factor != 1:
        raise InputError(
            f"{each[0]} has a value for each observation and {shared[0]} has not, so it is unclear how often "
            "the weight counts.",
            "Integrate in two calls, each with its own weight.",
        )
    how = " It is a product of like integrals, one for each observation." if each else ""
    places = placeholders(symbols, 1)
    task = Step("Integration", f"Over {places}, with the weight {{0}}.{how}", inline=(factor, *symbols))
    content = replace(declared, steps=Steps(declared.steps, task))
    if each:
        content = _over_each(content, each, factor)
    if shared:
        require_shared(content, factor)
        content = _over_shared(content, shared, factor)
    outside = S.Zero if content.outside == 0 else S.NaN
    result = content.then(
        content.value, "The integral", name=None, proportional=False, outside=outside, unmet=S.NaN
    )
    return checked_integral(result, declared, symbols, factor)


def posterior(
    content: FormulaData, prior: Expression, over: Names | None, known: Ranges | None
) -> FormulaData:
    """The formula times a prior, over its integral. The arguments are those of `Formula.posterior`."""
    symbols = content.params.symbols if over is None else content.own(over)
    if not symbols or set(symbols) & set(content.varying):
        raise InputError("A posterior is for symbols that the observations share.", "Name some in over=.")
    declared, factor = joined(content, prior, known, symbols, up_to_constant=True)
    declared, factor = in_scalars(declared, "normalise"), written_out(factor)
    form = summarised(product_with(declared, factor), symbols)
    joint = form.content
    try:
        total = _integral(joint, symbols, S.One)
    except DivergentError as error:
        raise DivergentError(f"The posterior is improper. {error.cause}", error.advice) from None
    if total.value == 0:
        raise InputError("The formula times the prior has a total of 0.", "Give a prior that overlaps it.")
    conditions = without_implied([joint.conditions, total.conditions], joint.domain)
    ratio = replace(joint, value=joint.value / total.value, conditions=conditions, steps=total.steps)
    ratio = form.restored(ratio.simplified(), (), total.value)
    name = sympy.Function("p")(*symbols)
    atoms = tuple(symbol for symbol in declared.with_atoms if symbol in symbols)
    result = ratio.then(ratio.value, "The ratio", name=name, outside=S.Zero, unmet=S.NaN, with_atoms=atoms)
    return checked_posterior(result, declared, symbols, factor)


def _over_shared(content: FormulaData, symbols: Sequence[Symbol], weight: Expr) -> FormulaData:
    if weight.has(sympy.Indexed):
        content, weight = replace(content, value=content.value * weight), S.One
    form = summarised(content, symbols)
    return form.restored(_integral(form.content, symbols, weight), symbols)


def _over_each(content: FormulaData, symbols: Sequence[Symbol], weight: Expr) -> FormulaData:
    """The integral of a product of like factors is the product of their integrals."""
    design = content.observations
    assert design is not None
    conditions = sympy.And.make_args(content.conditions)
    on_sums = [c for c in conditions if c.has(sympy.Sum)]
    if content.value.is_Matrix or weight.has(sympy.Indexed) or any(c.has(*symbols) for c in on_sums):
        raise UnsupportedError(
            f"We can integrate over {symbols[0]} of each observation only in a likelihood, with a weight for "
            "one observation.",
            "Do that integral before the others.",
        )
    shared, factor = like_factors(content.value, design, symbols)
    one = replace(
        content,
        value=factor,
        known=content.known + count_of(design),
        conditions=sympy.And(*(unindexed(c) for c in conditions if c not in on_sums)),
        observations=None,
    )
    one = _integral(one, symbols, weight)
    left = replace(design, varying=tuple(s for s in design.varying if s not in symbols))
    power, exponential = (
        row_product(left, one.value, one.valid) if left.varying else (one.value**design.count, 1)
    )
    constant, moving = shared.as_independent(*design.varying, as_Add=False)
    return replace(
        one.within(one.domain.parted(count_of(design).symbols)[1]) if left.varying else one,
        value=simplified(constant * power, one.valid) * moving * exponential,
        conditions=sympy.And(one.conditions, *on_sums),
        observations=left if left.varying else None,
    )


def _integral(content: FormulaData, symbols: Sequence[Symbol], weight: Expr) -> FormulaData:
    """The integral of a formula that has no sums over observations."""
    conditions = sympy.And.make_args(content.conditions)
    on_symbols = sympy.And(*(c for c in conditions if c.has(*symbols)))
    required = [c for c in conditions if not c.has(*symbols)]
    over, ambient = content.domain.parted(symbols)
    ambient = ambient.where(_projected_constraints(over, ambient))
    if on_symbols is not S.true:
        required.append(_where_finite(on_symbols, weight, over, assuming(ambient, *required)))

    observed = [symbol for symbol in content.with_atoms if symbol in symbols]
    # The engine itself tells integers apart, but it takes a real range to be open.
    edges = [
        e for e in closed_ends(ambient) if not e.gap.is_integer and not Tuple(*over.gaps()).has(*e.values)
    ]
    steps, values = [content.steps], []
    for entry in content.entries:
        integrand = finite_part(entry) * weight
        if on_symbols is not S.true and weight.has(sympy.Piecewise):
            integrand = sympy.Piecewise((integrand, on_symbols), (0, True))
        valid = assuming(ambient, *required)
        require_real(integrand, over, valid)
        found = Derived(None) if entry.is_infinite else _with_atoms(integrand, over, valid, observed)
        if found.values is None:
            waves = ", or converges only by cancellation" if integrand.has(sympy.sin, sympy.cos) else ""
            names = ", ".join(map(str, symbols))
            raise DivergentError(f"The integral over {names} diverges{waves}.", _USE_A_PROPER_WEIGHT)
        cases = edge_cases(
            integrand, found.values[0], edges, valid, lambda f, at, _: _with_atoms(f, over, at, observed)
        )
        value, has_value = with_cases(found.values[0], found.conditions, list(cases))
        required += [found.conditions, has_value]
        steps.append(found.steps)
        values.append(value)
    return replace(
        content.within(ambient),
        value=content.shaped(values),
        conditions=without_implied(required, ambient),
        steps=Steps(*steps),
    )


def _with_atoms(integrand: Expr, over: Domain, ambient: Domain, observed: Sequence[Symbol]) -> Derived:
    """The integral, plus the value at each atom of the observed variables."""
    if not over.ranges:
        return Derived((integrand,))
    parts = [by_branches(integrand, over.symbols, ambient, lambda f, domain: integral(f, over, domain))]
    for symbol in observed:
        span, others = over[symbol], over.parted([symbol])[1]
        for place in dict.fromkeys(atoms_of(integrand, symbol)):
            inside = without_implied(
                [bound.xreplace({symbol: place}) for bound in span.inequalities()], ambient
            )
            mass = sympy.Piecewise((integrand.xreplace({symbol: place}), inside), (0, True))
            parts.append(_with_atoms(mass, others.xreplace({symbol: place}), ambient, []))
    if len(parts) == 1 or any(part.values is None for part in parts):
        return min(parts, key=lambda part: part.values is not None)
    total = simplified(sympy.Add(*(part.values[0] for part in parts if part.values)), ambient)
    step = Step("Atoms", "The probability of each atom is added.", ((None, total),))
    return Derived(
        (total,), sympy.And(*(p.conditions for p in parts)), Steps(*(p.steps for p in parts), step)
    )


def _where_finite(conditions: Boolean, weight: Expr, over: Domain, ambient: Domain) -> Boolean:
    """Where a formula's conditions hold on all of the range that the weight counts."""
    found = throughout(conditions, weight, over, ambient)
    if found.values is None or not found.certain:
        raise (DivergentError if found.certain else UnsupportedError)(
            f"The formula is finite only where {write_text(conditions)}, which "
            f"{'fails' if found.certain else 'may fail'} on a part of the range of "
            f"{', '.join(map(str, over.symbols))}.",
            "Give a weight that is 0 there, such as a Prior with a narrower range.",
        )
    return found.conditions


def require_real(integrand: Expr, over: Domain, ambient: Domain) -> None:
    """The algebra takes roots and logs of absolute values, so it would not notice a negative base."""
    for base in positive_if_real(integrand):
        is_doubtful = base.has(*over.symbols) and not (base.is_positive or base.has(sympy.Piecewise, *OPEN))
        if is_doubtful and positivity(base, ambient + over).counterexample is not None:
            raise InputError(
                f"The integrand is not real where {write_text(base)} is negative.", "Narrow the ranges."
            )


def _projected_constraints(over: Domain, ambient: Domain) -> Iterator[Expr]:
    """What ties to the integrated symbols still say of the others: q < 1, where q < 1 − p and p > 0."""
    for gap in over.constraints:
        for span in reversed(over.nested()):
            if not span.integer and (slope := gap.diff(span.symbol)).is_Rational and slope:
                gap = gap.xreplace({span.symbol: span.high if slope > 0 else span.low})
        free = gap.is_finite and gap.free_symbols and not gap.has(*over.symbols)
        if free and not holds(sympy.Gt(gap, 0, evaluate=False), ambient):
            yield gap
