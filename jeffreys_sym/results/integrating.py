"""Integrating a formula over some of its symbols, and dividing it by that integral."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.algebra.simplification import simplified, with_conditions
from jeffreys_sym.errors import DivergentError, InputError, UnsupportedError
from jeffreys_sym.parsing import write_text
from jeffreys_sym.results.combining import joined, multiplied, require_shared
from jeffreys_sym.results.content import Content, narrowed_by, unsettled
from jeffreys_sym.results.moments import summarised
from jeffreys_sym.results.multiple import integral, throughout
from jeffreys_sym.results.rows import count_of, like_factors, row_product, unindexed
from jeffreys_sym.steps import Steps


def integrated(content: Content, over: Any, weight: Any, known: Any) -> Content:
    symbols = content.own(over)
    varying = content.observations.varying if content.observations else ()
    each, shared = [s for s in symbols if s in varying], [s for s in symbols if s not in varying]
    content, factor = joined(content, weight, known, symbols)
    if each and shared and factor != 1:
        raise InputError(
            f"{each[0]} has a value for each observation and {shared[0]} has not, so it is unclear how often "
            "the weight counts. Integrate in two calls, each with its own weight."
        )
    if each:
        content = _over_each(content, each, factor)
    if shared:
        require_shared(content, factor)
        content = _over_shared(content, shared, factor)
    changes = {"name": None, "proportional": False, "outside": S.NaN, "unmet": S.NaN}
    return content.then(content.value, "The integral", **changes)


def posterior(content: Content, prior: Any, over: Any, known: Any) -> Content:
    symbols = content.params.symbols if over is None else content.own(over)
    if not symbols or (content.observations and set(symbols) & set(content.observations.varying)):
        raise InputError("A posterior is for symbols that the observations share. Name some in over=.")
    joint = multiplied(content, prior, known, symbols)
    try:
        total = integrated(joint, symbols, 1, None)
    except DivergentError as error:
        raise DivergentError(f"The posterior is improper. {error}") from None
    if total.value == 0:
        raise InputError("The formula times the prior has a total of 0. Give a prior that overlaps it.")
    joint = replace(
        joint, conditions=unsettled([joint.conditions, total.conditions], joint.domain), steps=total.steps
    )
    value = simplified(joint.value / total.value, joint.valid)
    return joint.then(value, "The ratio", name=sympy.Function("p")(*symbols), outside=S.Zero, unmet=S.NaN)


def _over_shared(content: Content, symbols: Sequence[Symbol], weight: Expr) -> Content:
    if not weight.has(sympy.Indexed):
        summary = summarised(content, symbols)
    else:
        summary, weight = summarised(replace(content, value=content.value * weight), symbols), S.One
    return summary.restored(_plain(summary.content, symbols, weight), symbols)


def _over_each(content: Content, symbols: Sequence[Symbol], weight: Expr) -> Content:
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


def _plain(content: Content, symbols: Sequence[Symbol], weight: Expr) -> Content:
    """The integral of a formula that has no sums over observations."""
    names = ", ".join(map(str, symbols))
    conditions = sympy.And.make_args(content.conditions)
    moving = sympy.And(*(c for c in conditions if c.has(*symbols)))
    held = [c for c in conditions if not c.has(*symbols)]
    over, ambient = content.domain.parted(symbols)
    if moving is not S.true:
        found = throughout(moving, weight, over, with_conditions(ambient, sympy.And(*held)))
        if found.values is None or not found.certain:
            raise (DivergentError if found.certain else UnsupportedError)(
                f"The formula is finite only where {write_text(moving)}, which "
                f"{'fails' if found.certain else 'may fail'} on a part of the range of {names}. Give a weight "
                "that is 0 there, such as a Prior with a narrower range."
            )
        held.append(found.conditions)

    steps, values = [content.steps], []
    for entry in content.value if content.value.is_Matrix else [content.value]:
        integrand = _finite(entry) * weight
        if moving is not S.true and weight.has(sympy.Piecewise):
            integrand = sympy.Piecewise((integrand, moving), (0, True))
        found = None if entry.is_infinite else integral(integrand, over, narrowed_by(ambient, held))
        if found is None or found.values is None:
            raise DivergentError(
                f"The integral over {names} diverges. Use a proper weight; for an improper prior, take "
                "posterior() under a proper one, and then its limit()."
            )
        held.append(found.conditions)
        steps.append(found.steps)
        values.append(found.values[0])
    value = sympy.ImmutableMatrix(*content.value.shape, values) if content.value.is_Matrix else values[0]
    conditions = unsettled(sympy.And.make_args(sympy.And(*held)), ambient)
    return replace(content.within(ambient), value=value, conditions=conditions, steps=Steps(*steps))


def _finite(entry: Expr) -> Expr:
    """A divergence without the infinite case, which its conditions exclude."""
    if isinstance(entry, sympy.Piecewise) and len(entry.args) == 2 and entry.args[1].expr.is_infinite:
        return entry.args[0].expr
    return entry
