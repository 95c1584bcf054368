"""Integrating variables out in closed form. By Tonelli's theorem, they may be taken in any order."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import sympy
from sympy import Expr, S
from sympy.core.function import AppliedUndef
from sympy.logic.boolalg import Boolean

from jeffreys_sym.budget import allowance
from jeffreys_sym.calculus.check import Definition
from jeffreys_sym.calculus.convergence.curves import by_curves
from jeffreys_sym.calculus.convergence.improper_integral import (
    OPEN,
    Convergence,
    ImproperIntegral,
    Prover,
    positive_somewhere,
)
from jeffreys_sym.calculus.convergence.rational_arguments import is_long
from jeffreys_sym.calculus.integrals import integrals
from jeffreys_sym.calculus.merging import Derived
from jeffreys_sym.domains import Domain, holds, innermost
from jeffreys_sym.functions.hypergeometric import hyp1f1, hyp2f1
from jeffreys_sym.parsing import write_text
from jeffreys_sym.steps import Step, Steps

# The work for one closed form in a proof. Most take a small part of this, and a search that fails takes it all.
MOST_WORK = 8_000


@dataclass(frozen=True)
class PartialIntegral:
    """The integral over some of the variables, and what is left to integrate."""

    inner: Domain
    found: Derived
    rest: ImproperIntegral
    """Its integrand is the marginal if there is one, and otherwise the factors that are free of `inner`."""

    @property
    def is_finite(self) -> bool:
        """Whether the inner integral is proved to converge for almost all values of the other symbols."""
        found, rest = self.found, self.rest
        closed = found.values is not None and found.certain and not found.values[0].has(*OPEN)
        return closed and bool(holds(found.conditions, rest.ambient + rest.over))


def marginals(integral: ImproperIntegral, work: int = MOST_WORK) -> Iterator[PartialIntegral]:
    """The integral over each variable in turn, and then over all at once, wherever it closes or may diverge."""
    whole, symbols = integral.ambient + integral.over, integral.over.symbols
    ways = [innermost(whole, symbol) for symbol in sorted(symbols, key=integral.integrand.count)]
    for inner, others in ways + [(integral.over, integral.ambient)] * (len(symbols) > 1):
        outside, inside = integral.separated(inner.symbols)
        found = None if is_long(inside, inner.symbols) else _closed_form(inside, inner, others, work)
        if found is not None:
            over, ambient = others.parted(symbols)
            data, constants = ambient.parted(integral.data.symbols)
            value = outside * (found.values[0] if found.values else 1)
            yield PartialIntegral(inner, found, ImproperIntegral(value, over, constants, data))


def _closed_form(integrand: Expr, over: Domain, ambient: Domain, work: int) -> Derived | None:
    if integrand.has(*OPEN) or any(call.has(*over.symbols) for call in integrand.atoms(AppliedUndef)):
        return None
    parts = [Definition(integrand, [S.One], over)]
    # An integral that stays open needs no check, and its quadrature is very slow where it diverges.
    with allowance(work):
        found = integrals(parts, ambient, checked=False)
    if found.values is not None and found.values[0].has(*OPEN):
        return None if found.conditions is S.true else found
    return integrals(parts, ambient)


def by_marginals(integral: ImproperIntegral, prove: Prover) -> Convergence | None:
    """The integrand must keep its sign, or an inner integral could cancel what makes the whole diverge."""
    doubt = None
    for marginal in marginals(integral):
        found, rest, names = marginal.found, marginal.rest, ", ".join(map(str, marginal.inner.symbols))
        if found.values is None:
            step = Step("Divergence", f"The integral over {names} diverges.")
            # A curve, if there is one, also shows where and how fast.
            return by_curves(integral) or Convergence(
                False, f"its integral over {names} diverges", Steps(step)
            )
        if marginal.is_finite:
            step = Step(
                f"Integrating out {names}",
                "It has a closed form, which leaves this.",
                ((None, rest.integrand),),
            )
            if not rest.over.ranges:
                return Convergence(True, f"its integral over {names} has a closed form", Steps(step))
            # A hypergeometric function has no series at its ends that we could use, and is slow to probe.
            if not rest.integrand.has(hyp1f1, hyp2f1) and (later := prove(rest)).holds is not None:
                return later.after(step, clause=f"once {names} is integrated out, ")
        elif found.conditions is not S.true:
            reason = f"its integral over {names} is finite only where {write_text(found.conditions)}"
            if _fails_somewhere(found.conditions, rest):
                text = f"The integral over {names} is finite only where {{0}}, which fails on an open set."
                return Convergence(False, reason, Steps(Step("Divergence", text, inline=(found.conditions,))))
            doubt = doubt or Convergence(None, reason)
    return doubt


def _fails_somewhere(conditions: Boolean, rest: ImproperIntegral) -> bool:
    inequalities = sympy.Gt | sympy.Ge | sympy.Lt | sympy.Le
    gaps = (c.lts - c.gts for c in sympy.And.make_args(conditions) if isinstance(c, inequalities))
    return any(positive_somewhere([gap], rest.data + rest.over, rest.constants) for gap in gaps)
