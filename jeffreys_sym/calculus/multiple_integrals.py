"""An integral over several symbols, with a proof that it converges or that it diverges."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import sympy
from sympy import Expr, S, Symbol
from sympy.core.function import AppliedUndef
from sympy.logic.boolalg import Boolean

from jeffreys_sym.algebra.attempts import ask
from jeffreys_sym.algebra.convert import Converter
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.calculus.cases import Derivation, Draft
from jeffreys_sym.calculus.check import POINTS, Definition, quadrature_of
from jeffreys_sym.calculus.convergence import ImproperIntegral, convergence
from jeffreys_sym.calculus.convergence.improper_integral import STEPS
from jeffreys_sym.calculus.engine import Outcome
from jeffreys_sym.calculus.integrals import integrals, pieces_of
from jeffreys_sym.calculus.merging import Derived
from jeffreys_sym.domains import Domain, Range, assuming, sample, sign
from jeffreys_sym.domains.cells import Cell, split
from jeffreys_sym.errors import UnsupportedError
from jeffreys_sym.parsing import write_text
from jeffreys_sym.steps import Step, Steps

# Up to this many symbols are tried in every order.
MOST_REORDERED = 3


def throughout(condition: Boolean, weight: Expr, over: Domain, ambient: Domain) -> Derived:
    """Where in `ambient` a condition holds almost everywhere that the weight is not 0."""

    def fails(_: Cell, convert: Converter) -> bool:
        return not convert.holds(condition) and bool(convert.split(weight)[1])

    def draft(field: Field) -> Draft:
        return Draft(obstacle="unmet") if any(split(field, over, fails)) else Draft([Outcome()])

    return Derivation(ambient, draft, lambda: [S.Zero], None).run()


def integral(integrand: Expr, over: Domain, ambient: Domain) -> Derived:
    """Its `values` are `None` if it diverges. Raises `UnsupportedError` if that cannot be told."""
    found = _iterated(integrand, over, ambient)
    if len(over.ranges) > 1 and found.values is not None and not _closed(found):
        # Taken together, the variables can be measured from each other.
        whole = _at_once(integrand, over, ambient)
        found = whole if whole.values is None or _closed(whole) else found
    if found.values is None:
        return found
    valid = assuming(ambient, found.conditions)
    if not _closed(found):
        proof = convergence(ImproperIntegral(integrand, over, valid), closed_forms=False)
        if proof.holds is not None:
            values = found.values if proof.holds else None
            return Derived(values, found.conditions, Steps(found.steps, proof.steps))
        found = replace(found, certain=False)
    # An iterated integral can be finite where the multiple one is not, unless the integrand keeps its sign.
    if found.certain and (len(over.ranges) == 1 or _keeps_sign(integrand, over, valid)):
        return found
    if found.certain:
        size = _iterated(sympy.Abs(integrand, evaluate=False), over, valid)
        if size.values is None:
            return size
        if size.certain and _closed(size):
            return replace(found, conditions=sympy.And(found.conditions, size.conditions))
    if integrand.has(AppliedUndef):
        text = "It depends on the arbitrary function whether the integral converges."
    elif _converges_numerically(integrand, over, ambient, found.conditions):
        text = "Convergence was not proved. Quadrature converges at seeded points spread over the ranges."
    else:
        raise UnsupportedError(
            f"We could not show that the integral over {', '.join(map(str, over.symbols))} converges, nor "
            "that it diverges, and its quadrature does not settle.",
            "Narrow the ranges, or use a weight that falls faster.",
        )
    return replace(found, steps=Steps(found.steps, Step("Convergence", text)))


def _at_once(integrand: Expr, over: Domain, ambient: Domain) -> Derived:
    return integrals([Definition(integrand, [S.One], over)], ambient)


def _closed(found: Derived) -> bool:
    return found.values is not None and not found.values[0].has(sympy.Integral, sympy.Sum)


def _iterated(integrand: Expr, over: Domain, ambient: Domain) -> Derived:
    """One symbol at a time, in an order that gives closed forms. By Tonelli, one divergence is enough."""
    if len(over.ranges) == 1:
        return _at_once(integrand, over, ambient)
    left_open = None
    for span in reversed(over.nested()):
        line, others = over.parted([span.symbol])
        inner = _at_once(integrand, line, ambient + others)
        if inner.values is None:
            return inner
        held = Derived((S.Zero,), inner.conditions)
        if S(inner.conditions).has(*others.symbols):
            held = throughout(inner.conditions, S.One, others, ambient)
        if held.values is None:
            text = f"The integral over {span.symbol} needs {{0}}, which fails on a part of the other ranges."
            return Derived(
                None, steps=Steps(inner.steps, Step("Divergence", text, inline=(inner.conditions,)))
            )
        if _closed(inner) and held.certain:
            outer = _iterated(inner.values[0], others, assuming(ambient, held.conditions))
            step = Step(f"The integral over {span.symbol}", "", ((None, inner.values[0]),))
            found = Derived(
                outer.values,
                sympy.And(held.conditions, outer.conditions),
                Steps(inner.steps, step, outer.steps),
                inner.certain and outer.certain,
            )
            if found.values is None or _closed(found) or len(over.ranges) > MOST_REORDERED:
                return found
            left_open = left_open or found
    return left_open or _at_once(integrand, over, ambient)


def _keeps_sign(integrand: Expr, over: Domain, ambient: Domain) -> bool:
    """Whether it has one sign on each of a few cells, but for factors that are free of the variables."""
    moving = integrand.as_independent(*over.symbols, as_Add=False)[1]

    def signs(convert: Converter) -> set[int | None]:
        pieces = pieces_of(convert.field, [Definition(moving, [S.One], over)])
        return {convert.field.sign(piece.factor) for piece in pieces} - {0}

    found = ask(ambient, signs)
    return bool(moving.is_nonnegative) if found is None else found <= {1} or found == {-1}


def _converges_numerically(integrand: Expr, over: Domain, ambient: Domain, conditions: Boolean) -> bool:
    points = sample(ambient, 2 * POINTS, conditions, spread=2.0)
    if points is None:
        return False
    try:
        return bool(np.isfinite(quadrature_of([Definition(integrand, [S.One], over)])(points)[0]).all())
    except UnsupportedError:
        return False


def integrand_and_domain(expr: Expr) -> tuple[Expr, Domain]:
    """The parts of an unevaluated integral or sum. Any other expression is an integral over no symbols."""
    ranges: list[Range] = []
    while isinstance(expr, sympy.Integral | sympy.Sum):
        ranges += [Range(x, low, high, isinstance(expr, sympy.Sum)) for x, low, high in expr.limits[::-1]]
        expr = expr.function
    return expr, Domain(tuple(ranges))


def without_steps(expr: Expr, symbols: Collection[Symbol], ambient: Domain) -> Expr:
    """With each integral cut at the steps that these symbols move, so that it can be differentiated inside."""

    def has_moving_step(part: Expr) -> bool:
        if not isinstance(part, sympy.Integral):
            return False
        places = [p for step in part.function.atoms(*STEPS) for p in _arguments_that_place(step)]
        return any(place.has(*symbols) and place.has(*part.variables) for place in places)

    def cut(part: sympy.Integral) -> Expr:
        integrand, over = integrand_and_domain(part)
        ordered = all(sign(span.high - span.low, ambient + over) == 1 for span in over.ranges)
        found = (
            _at_once(integrand, over, ambient)
            if ordered and part.free_symbols <= {*ambient.symbols}
            else None
        )
        if (
            found
            and found.values
            and found.conditions is S.true
            and not found.values[0].find(has_moving_step)
        ):
            return found.values[0]
        raise UnsupportedError(
            f"We cannot locate the steps in the integrand of {write_text(part)}, and its derivative depends on them.",
            "Write it as one integral for each stretch between them.",
        )

    return expr.replace(has_moving_step, cut) if expr.has(sympy.Integral) else expr


def _arguments_that_place(step: Expr) -> tuple[sympy.Basic, ...]:
    return tuple(condition for _, condition in step.args) if isinstance(step, sympy.Piecewise) else (step,)
