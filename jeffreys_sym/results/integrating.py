"""Integrating a formula over some of its symbols, and dividing it by that integral."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.algebra.simplification import simplified, with_conditions
from jeffreys_sym.calculus.merging import Derived
from jeffreys_sym.calculus.sampling import concretely, sample
from jeffreys_sym.errors import DivergentError, InputError, UnsupportedError
from jeffreys_sym.numerics.quadrature import evaluate
from jeffreys_sym.parsing import write_text
from jeffreys_sym.results.combining import joined, multiplied, require_shared
from jeffreys_sym.results.formula_data import FormulaData, narrowed_by, unsettled
from jeffreys_sym.results.moments import summarised
from jeffreys_sym.results.multiple import integral, throughout
from jeffreys_sym.results.rows import count_of, like_factors, row_product, unindexed
from jeffreys_sym.steps import Step, Steps

ROUNDING = 1e-6


def integrated(content: FormulaData, over: Any, weight: Any, known: Any) -> FormulaData:
    symbols = content.own(over)
    varying = content.observations.varying if content.observations else ()
    each, shared = [s for s in symbols if s in varying], [s for s in symbols if s not in varying]
    content, factor = joined(content, weight, known, symbols)
    if each and shared and factor != 1:
        raise InputError(
            f"{each[0]} has a value for each observation and {shared[0]} has not, so it is unclear how often "
            "the weight counts. Integrate in two calls, each with its own weight."
        )
    how = " It is a product of like integrals, one for each observation." if each else ""
    places = ", ".join(f"{{{k + 1}}}" for k in range(len(symbols)))
    task = Step("Integration", f"Over {places}, with the weight {{0}}.{how}", inline=(factor, *symbols))
    content = replace(content, steps=Steps(content.steps, task))
    if each:
        content = _over_each(content, each, factor)
    if shared:
        require_shared(content, factor)
        content = _over_shared(content, shared, factor)
    outside = S.Zero if content.outside == 0 else S.NaN
    return content.then(
        content.value, "The integral", name=None, proportional=False, outside=outside, unmet=S.NaN
    )


def posterior(content: FormulaData, prior: Any, over: Any, known: Any) -> FormulaData:
    symbols = content.params.symbols if over is None else content.own(over)
    if not symbols or (content.observations and set(symbols) & set(content.observations.varying)):
        raise InputError("A posterior is for symbols that the observations share. Name some in over=.")
    summary = summarised(multiplied(content, prior, known, symbols), symbols)
    joint = summary.content
    try:
        total = _plain(joint, symbols, S.One)
    except DivergentError as error:
        raise DivergentError(f"The posterior is improper. {error}") from None
    if total.value == 0:
        raise InputError("The formula times the prior has a total of 0. Give a prior that overlaps it.")
    conditions = unsettled([joint.conditions, total.conditions], joint.domain)
    ratio = replace(joint, value=joint.value / total.value, conditions=conditions, steps=total.steps)
    ratio = summary.restored(ratio.simplified(), ())
    return ratio.then(
        ratio.value, "The ratio", name=sympy.Function("p")(*symbols), outside=S.Zero, unmet=S.NaN
    )


def _over_shared(content: FormulaData, symbols: Sequence[Symbol], weight: Expr) -> FormulaData:
    if not weight.has(sympy.Indexed):
        summary = summarised(content, symbols)
    else:
        summary, weight = summarised(replace(content, value=content.value * weight), symbols), S.One
    return summary.restored(_plain(summary.content, symbols, weight), symbols)


def _over_each(content: FormulaData, symbols: Sequence[Symbol], weight: Expr) -> FormulaData:
    """The integral of a product of like factors is the product of their integrals."""
    design = content.observations
    assert design is not None
    conditions = sympy.And.make_args(content.conditions)
    on_sums = [c for c in conditions if c.has(sympy.Sum)]
    if content.value.is_Matrix or weight.has(sympy.Indexed) or any(c.has(*symbols) for c in on_sums):
        raise UnsupportedError(
            f"We can integrate over {symbols[0]} of each observation only in a likelihood, with a weight for "
            "one observation. Do that integral before the others."
        )
    shared, factor = like_factors(content.value, design, symbols)
    one = replace(
        content,
        value=factor,
        known=content.known + count_of(design),
        conditions=sympy.And(*(unindexed(c) for c in conditions if c not in on_sums)),
        observations=None,
    )
    one = _plain(one, symbols, weight)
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


def _plain(content: FormulaData, symbols: Sequence[Symbol], weight: Expr) -> FormulaData:
    """The integral of a formula that has no sums over observations."""
    names = ", ".join(map(str, symbols))
    conditions = sympy.And.make_args(content.conditions)
    moving = sympy.And(*(c for c in conditions if c.has(*symbols)))
    held = [c for c in conditions if not c.has(*symbols)]
    over, ambient = content.domain.parted(symbols)
    ambient = ambient.where(_shadows(over, ambient))
    if moving is not S.true:
        found = throughout(moving, weight, over, with_conditions(ambient, sympy.And(*held)))
        if found.values is None or not found.certain:
            raise (DivergentError if found.certain else UnsupportedError)(
                f"The formula is finite only where {write_text(moving)}, which "
                f"{'fails' if found.certain else 'may fail'} on a part of the range of {names}. Give a "
                "weight that is 0 there, such as a Prior with a narrower range."
            )
        held.append(found.conditions)

    steps, values = [content.steps], []
    for entry in content.value if content.value.is_Matrix else [content.value]:
        integrand = _finite(entry) * weight
        if moving is not S.true and weight.has(sympy.Piecewise):
            integrand = sympy.Piecewise((integrand, moving), (0, True))
        _require_real(integrand, over, ambient, sympy.And(*held))
        found = Derived(None) if entry.is_infinite else integral(integrand, over, narrowed_by(ambient, held))
        if found.values is None:
            waves = ", or converges only by cancellation" if integrand.has(sympy.sin, sympy.cos) else ""
            raise DivergentError(
                f"The integral over {names} diverges{waves}. Use a proper weight; for an improper prior, "
                "take posterior() under a proper one, and then its limit()."
            )
        held.append(found.conditions)
        steps.append(found.steps)
        values.append(found.values[0])
    value = sympy.ImmutableMatrix(*content.value.shape, values) if content.value.is_Matrix else values[0]
    conditions = unsettled(sympy.And.make_args(sympy.And(*held)), ambient)
    return replace(content.within(ambient), value=value, conditions=conditions, steps=Steps(*steps))


def _require_real(integrand: Expr, over: Domain, ambient: Domain, where: Any) -> None:
    """The algebra takes roots and logs of sizes, so it would not notice a negative base."""
    cases = integrand.atoms(sympy.Piecewise, sympy.Integral, sympy.Sum)
    plain = integrand.xreplace({part: sympy.Dummy() for part in cases})
    bases = {p.base for p in plain.atoms(sympy.Pow) if not p.exp.is_integer}
    bases |= {log.args[0] for log in plain.atoms(sympy.log)}
    doubtful = [b for b in bases if b.has(*over.symbols) and not b.has(sympy.Dummy) and not b.is_positive]
    points = sample(ambient + over, 32, where, spread=2.0) if doubtful else None
    for base in sorted(doubtful, key=sympy.default_sort_key):
        if points and (evaluate([concretely(base)], points) < -ROUNDING).any():
            raise InputError(
                f"The integrand is not real where {write_text(base)} is negative. Narrow the ranges."
            )


def _shadows(over: Domain, ambient: Domain) -> Iterator[Expr]:
    """What ties to the integrated symbols still say of the others: q < 1, where q < 1 − p and p > 0."""
    for gap in over.constraints:
        for span in reversed(over.nested()):
            if not span.integer and (slope := gap.diff(span.symbol)).is_Rational and slope:
                gap = gap.xreplace({span.symbol: span.high if slope > 0 else span.low})
        free = gap.is_finite and gap.free_symbols and not gap.has(*over.symbols)
        if free and unsettled([sympy.Gt(gap, 0, evaluate=False)], ambient) is not S.true:
            yield gap


def _finite(entry: Expr) -> Expr:
    """A divergence without the infinite case, which its conditions exclude."""
    if isinstance(entry, sympy.Piecewise) and len(entry.args) == 2 and entry.args[1].expr.is_infinite:
        return entry.args[0].expr
    return entry
