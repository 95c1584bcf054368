"""The scores of a law: derivatives of its log-density."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

import sympy
from sympy import Expr
from sympy.core.function import AppliedUndef

from jeffreys_sym.algebra.convert import Converter
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.generators import FAILURES, Unknown
from jeffreys_sym.algebra.rational import Rat, product
from jeffreys_sym.algebra.special import derivative
from jeffreys_sym.calculus.check import Definition
from jeffreys_sym.calculus.engine import Outcome, Piece
from jeffreys_sym.calculus.identities import mean_from_scores
from jeffreys_sym.calculus.terms import Value
from jeffreys_sym.information.regularity import moved_by


def score(convert: Converter, part: Definition, log: Rat, factor: Rat, parameter: sympy.Symbol) -> Rat:
    field = convert.field
    symbol = max(field.symbols[parameter].gens)
    try:
        return field.diff(log, symbol) + field.log_diff(factor, symbol)
    except Unknown:
        return convert(plain_score(part, parameter))


def plain_score(part: Definition, parameter: sympy.Symbol) -> Expr:
    found = _log_derivative(part.weight, parameter)
    if _is_open(found):
        raise Unknown
    return found


def _is_open(expr: Expr) -> bool:
    derivatives = expr.atoms(sympy.Derivative)
    return bool(expr.has(sympy.meijerg)) or any(not isinstance(d.expr, AppliedUndef) for d in derivatives)


def _log_derivative(expr: Expr, parameter: sympy.Symbol) -> Expr:
    if not expr.has(parameter):
        return sympy.S.Zero
    if expr.is_Mul:
        return sympy.Add(*(_log_derivative(factor, parameter) for factor in expr.args))
    if isinstance(expr, sympy.exp):
        return derivative(expr.args[0], parameter)
    if expr.is_Pow:
        return expr.exp * _log_derivative(expr.base, parameter) + derivative(expr.exp, parameter) * sympy.log(
            expr.base
        )
    return derivative(expr, parameter) / expr


def without_integrating(
    field: Field, pieces: Sequence[Piece], key: int, symbols: Sequence[int]
) -> Outcome | None:
    """The mean of a multiplier under a law, if the scores in these symbols give it."""
    if len(pieces) == 1:
        piece = pieces[0]
        with suppress(*FAILURES):
            scores, moved = [], moved_by(field, pieces)
            for symbol in (symbol for symbol in symbols if symbol not in moved):
                with suppress(Unknown):  # as for the order of a Bessel function; the others may be enough
                    scores.append(field.diff(piece.log, symbol) + field.log_diff(piece.factor, symbol))
            if (mean := mean_from_scores(field, piece, scores, product(piece.multipliers[key]))) is not None:
                return Outcome(Value.of(mean))
    return None
