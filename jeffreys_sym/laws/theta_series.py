"""Series of Gaussian terms that cancel, such as Kolmogorov's Σ (−1)^j j² exp(−a j²), in a form that does not.

For a small rate a, very many terms add up to a value near exp(−1/a), of which no digit survives. Poisson's
summation formula, Σ f(j) = Σ ∫ f(t) exp(2πi m t) dt over all integers, gives a series of the same kind with the
rate π²/a, whose first term is nearly all of it.
"""

from __future__ import annotations

import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.domains import Domain, Range, equal, sign, simplified


class ThetaSeries(sympy.Sum):
    """A sum whose term has two cases. Both give the same sum, so it has no jump and no corner between them."""


def without_cancellation(series: sympy.Sum, domain: Domain) -> Expr:
    """The series with its own terms if its rate is above π, and else its transform's. Others are unchanged."""
    (j, low, high), *others = series.limits
    inside = domain + Domain((Range(j, low, high, integer=True),))
    if others or high is not S.Infinity or (parts := _parts(series.function, j)) is None:
        return series
    polynomial, exponent, phase = parts
    rate = simplified(-exponent.diff(j, 2) / 2, domain)
    if rate.has(j) or not rate.free_symbols or sign(rate, domain) != 1 or sign(series.function, inside):
        return series
    transform = _transformed_term(polynomial, exponent, phase, j, domain)
    if low.is_finite:
        # The other half of the integers must mirror this one, with at most one term between the two.
        t = sympy.Dummy(real=True)
        term = (polynomial * sympy.exp(exponent)).subs(j, t) * sympy.cos(phase.subs(j, t))
        mirrors = (k for k in (1, 2) if equal(term, term.subs(t, 2 * low - k - t), domain))
        if (k := next(mirrors, None)) is None:
            return series
        middle = sympy.Piecewise(((k - 1) * term.subs(t, low - 1), j <= low), (0, True))
        up, down = transform.subs(j, j - low), transform.subs(j, low - 1 - j)
        transform = (up if equal(up, down, inside) else (up + down) / 2) - middle / 2
    return ThetaSeries(sympy.Piecewise((series.function, rate > sympy.pi), (transform, True)), (j, low, high))


def _parts(term: Expr, j: Symbol) -> tuple[Expr, Expr, Expr] | None:
    """(P, q, φ) such that the term is P·exp(q)·cos φ at each integer, with P a polynomial and φ linear in j."""
    polynomial, exponent, turns, waves = S.One, S.Zero, S.Zero, []
    for factor in sympy.Mul.make_args(term):
        base, power = factor.as_base_exp()
        if factor.is_polynomial(j):
            polynomial *= factor
        elif base == -1 and power.is_integer:
            turns += power
        elif base.is_positive and not base.has(j):
            exponent += power * sympy.log(base)
        elif isinstance(factor, sympy.cos | sympy.sin):
            waves.append(factor.args[0] - sympy.pi / 2 * int(isinstance(factor, sympy.sin)))
        else:
            return None
    phase = sympy.pi * turns + sympy.Add(*waves)
    is_valid = (
        len(waves) < 2 and exponent.is_polynomial(j) and phase.is_polynomial(j) and phase.diff(j, 2) == 0
    )
    return (polynomial, exponent, phase) if is_valid else None


def _transformed_term(polynomial: Expr, exponent: Expr, phase: Expr, j: Symbol, domain: Domain) -> Expr:
    """A term of the transform of Σ P·exp(q)·cos φ. It is the mean of P under a normal law with a complex mean."""
    rate, start = -exponent.diff(j, 2) / 2, {j: S.Zero}
    centre, frequency = exponent.diff(j).subs(start) / (2 * rate), phase.diff(j) + 2 * sympy.pi * j
    # With t = centre + i·frequency/(2·rate) + u, the variance of u is 1/(2·rate).
    shift, u = sympy.Dummy(real=True), sympy.Dummy(real=True)
    about_mean = sympy.Poly(polynomial.subs(j, centre + shift + u), u, shift).terms()
    angle = phase.subs(start) + frequency * centre
    mean = sympy.Add(
        *(
            c
            * sympy.factorial2(k - 1)
            * (2 * rate) ** (-k // 2 - n)
            * frequency**n
            * sympy.cos(sympy.expand(angle) + n * sympy.pi / 2)
            for (k, n), c in about_mean
            if k % 2 == 0
        )
    )
    peak = simplified(sympy.sqrt(sympy.pi / rate) * sympy.exp(exponent.subs(j, centre)), domain)
    decay = sympy.exp(-sympy.factor(frequency**2 / (4 * rate)))
    return peak * sympy.factor(mean) * decay
