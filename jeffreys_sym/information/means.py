"""Means under a law, and its entropy."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import sympy

from jeffreys_sym.algebra.convert import Converter
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.generators import SYMBOL
from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.calculus.cases import Derivation, Draft
from jeffreys_sym.calculus.check import Definition, plain_integrals, quadrature_of
from jeffreys_sym.calculus.engine import Engine, Outcome, Piece
from jeffreys_sym.calculus.integrals import pieces_of, told
from jeffreys_sym.calculus.merging import Derived
from jeffreys_sym.errors import DivergentError
from jeffreys_sym.information.scores import without_integrating
from jeffreys_sym.laws.law import Law
from jeffreys_sym.parsing import write_text
from jeffreys_sym.steps import Step, Steps


def mean_outcome(engine: Engine, law: Law, pieces: Sequence[Piece]) -> Outcome:
    """The mean of the pieces' one multiplier, where their weight is the law."""
    field = engine.field
    outcome = engine.integrate(pieces, [0])[0]
    if outcome.rests:
        own = [field.symbols[s].lone for s in law.ambient.symbols]
        symbols = [
            g for g in own if g is not None and field.gens[g].head is SYMBOL and g not in field.integers
        ]
        if closed := without_integrating(field, pieces, 0, symbols):
            return Outcome(closed.value.needing(outcome.value.needs), [], outcome.certain)
    return Outcome(outcome.value.times(1 / Converter(field)(law.total)), outcome.rests, outcome.certain)


def _mean(law: Law, parts: Sequence[Definition], ambient: Domain, name: str) -> Derived:
    def draft(field: Field) -> Draft:
        engine, pieces = Engine(field), pieces_of(field, parts)
        return told(engine, pieces, [mean_outcome(engine, law, pieces)])

    found = Derivation(ambient, draft, partial(plain_integrals, parts), quadrature_of(parts)).run()
    if found.values is None:
        raise DivergentError(
            f"{name} does not exist under this law: its integral diverges for all parameters."
        )
    step = Step("The mean", "", ((None, found.values[0]),))
    return Derived(
        found.values, found.conditions, Steps(law.statement(), found.steps.concluding(step)), found.certain
    )


def mean(law: Law, expr: sympy.Expr, ambient: Domain) -> Derived:
    return _mean(law, law.parts(expr), ambient, f"The mean of {write_text(expr)}")


def entropy_of_one(law: Law) -> Derived:
    parts = [Definition(p.weight, [-sympy.log(p.weight, evaluate=False)], p.over) for p in law.parts()]
    return _mean(law, parts, law.ambient, "The entropy")
