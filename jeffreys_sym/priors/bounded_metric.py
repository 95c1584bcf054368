"""A proof that the Fisher metric is bounded on bounded ranges of the parameters.

The density and each score are bounded by functions of the observation alone. If the first times the square of the
second is integrable, then so is the density times the squared score, with one bound for all the parameters.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.arrays.vectors import is_vector
from jeffreys_sym.budget import allowance
from jeffreys_sym.calculus.convergence import ImproperIntegral, convergence
from jeffreys_sym.calculus.convergence.majorants import powers_at_ends
from jeffreys_sym.domains import Domain, Range, sign
from jeffreys_sym.domains.envelopes import INCOMPLETE_GAMMAS, envelope
from jeffreys_sym.domains.masks import OPEN
from jeffreys_sym.domains.products import constant_and_rest
from jeffreys_sym.functions.derivatives import derivative
from jeffreys_sym.laws.law import Law

# The work for the whole proof. Past it, other arguments still have budget left.
MOST_WORK = 100_000
_Y = sympy.Dummy("y", positive=True)


def has_bounded_metric(law: Law) -> bool:
    """Whether it is proved that the ranges are bounded, and that the metric is bounded on them."""
    params, (span, *others) = law.params.symbols, law.support.ranges
    if others or not law.is_independent or any(map(is_vector, params)):
        return False
    if any(len(own.gaps()) != 2 for own in law.params.ranges) or law.support.constraints:
        return False
    with allowance(MOST_WORK):
        domain = law.ambient + law.support
        # The scores have the mean 0. So without atoms, a constant factor only takes away the mean of the others'.
        varying = law.density if law.atoms else constant_and_rest(law.density, [span.symbol])[1]
        weights = [(law.density, varying, Domain((part,))) for part in _middle_and_tails(span, law.params)]
        weights += [(atom.mass, atom.mass, Domain()) for atom in law.atoms]
        return all(
            _is_dominated(
                weight, [term for s in params for term in _score_terms(factor, s, domain)], over, law
            )
            for weight, factor, over in weights
        )


def _middle_and_tails(span: Range, params: Domain) -> Iterator[Range]:
    """Parts of the support. An infinite one starts beyond the parameters, so that x − μ keeps its sign there."""
    ends = [abs(end) for own in (span, *params.ranges) for end in (own.low, own.high) if end.is_number]
    reach = 2 * sympy.ceiling(max(end for end in (S.One, *ends) if end.is_finite)) + 2
    finite = next((end for end in (span.low, span.high) if not end.is_infinite), S.Zero)
    cuts = [finite + side * reach for side, end in ((-1, span.low), (1, span.high)) if end.is_infinite]
    return (replace(span, low=low, high=high) for low, high in pairwise([span.low, *cuts, span.high]))


def _is_dominated(weight: Expr, scores: list[Expr], over: Domain, law: Law) -> bool:
    """Whether the weight times each squared score has a bound that is integrable, and free of the parameters."""
    if sympy.Tuple(weight, *scores).has(sympy.Derivative, sympy.meijerg, *OPEN):
        return False
    if (bounds := envelope([weight, *dict.fromkeys(scores)], law.params, law.known, over)) is None:
        return False
    integrands = dict.fromkeys(
        first * second**2 for first in bounds[0] for own in bounds[1:] for second in own
    )
    return all(
        convergence(ImproperIntegral(own, over, law.known), closed_forms=False).holds for own in integrands
    )


def _score_terms(factor: Expr, symbol: Symbol, domain: Domain) -> list[Expr]:
    """Terms whose sizes add up to a bound on the derivative of log |factor|, up to a constant.

    They avoid ratios such as φ(u)/Φ(u), whose two parts would be bounded at different values of the parameters.
    The observed variable is the last symbol of the domain.
    """
    if not factor.has(symbol):
        return []
    is_mixture = factor.is_Add and not factor.is_rational_function()
    if factor.is_Mul or (is_mixture and all(sign(term, domain) == 1 for term in factor.args)):
        return [term for part in factor.args for term in _score_terms(part, symbol, domain)]
    if isinstance(factor, sympy.exp):
        return [derivative(factor.args[0], symbol)]
    if factor.is_Pow:
        by_base = [factor.exp * term for term in _score_terms(factor.base, symbol, domain)]
        return [*by_base, derivative(factor.exp, symbol) * sympy.log(factor.base)]
    if isinstance(factor, sympy.gamma):
        return [derivative(factor, symbol) / factor]
    if isinstance(factor, INCOMPLETE_GAMMAS) and not factor.has(domain.symbols[-1]):
        # The slopes of its log are bounded while its arguments stay away from 0 and from infinity.
        return [own for arg in factor.args for own in (derivative(arg, symbol), arg, 1 / arg)]
    return _by_chain_rule(factor, symbol, domain) or [derivative(factor, symbol) / factor]


def _by_chain_rule(factor: Expr, symbol: Symbol, domain: Domain) -> list[Expr] | None:
    """The terms for f(u), if f′/f is bounded by the powers that it has where u is small and where it is large."""
    call = next(
        (part for part in sympy.preorder_traversal(factor) if part.is_Function and part.has(symbol)), None
    )
    if call is None or call.is_Piecewise:
        return None
    inner, slopes = call.args[-1], []
    for side in {sign(inner, domain)} & {1, -1} or {1, -1}:
        function = factor.xreplace({call: call.func(*call.args[:-1], side * _Y)})
        if function.free_symbols != {_Y}:
            return None
        if (powers := powers_at_ends(1 + (derivative(function, _Y) / function) ** 2, _Y, Domain())) is None:
            return None
        slopes += [
            sympy.Abs(inner) ** (power / 2) * derivative(inner, symbol) for power in powers if power >= 0
        ]
        if powers[0] < 0:
            slopes += [abs(inner) ** (1 + powers[0] / 2) * own for own in _score_terms(inner, symbol, domain)]
    return slopes
