"""Ratios of gamma functions: those that cancel, and 1/B(a, b)^c, which grows exponentially in two variables.

Beside p^(ca)·q^(cb) the latter peaks where a : b = p : q. The product then falls exponentially if p + q < 1.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import combinations

import sympy
from sympy import Expr, Symbol

from jeffreys_sym.calculus.convergence.improper_integral import OPEN, Convergence, ImproperIntegral
from jeffreys_sym.calculus.convergence.majorants import by_majorant
from jeffreys_sym.domains import sign, simplified
from jeffreys_sym.domains.products import factors_in
from jeffreys_sym.steps import Step

# Γ(z + m)/Γ(z) is written as m factors up to this m.
MOST_SHIFT = 60


def _in_gammas(expr: Expr) -> Expr:
    expr = expr.replace(sympy.beta, lambda a, b: sympy.gamma(a) * sympy.gamma(b) / sympy.gamma(a + b))
    return expr.replace(sympy.loggamma, lambda z: sympy.log(sympy.gamma(z)))


def with_shifts_cancelled(integral: ImproperIntegral) -> ImproperIntegral:
    """With Γ(z + m) as z(z + 1)…(z + m − 1)·Γ(z), if that leaves no gamma function of the variables."""
    variables = [span.symbol for span in integral.over.ranges if not span.integer]
    if not integral.integrand.has(sympy.gamma, sympy.loggamma, sympy.beta) or integral.integrand.has(*OPEN):
        return integral
    integrand = _in_gammas(integral.integrand)
    calls = sorted((c for c in integrand.atoms(sympy.gamma) if c.has(*variables)), key=sympy.default_sort_key)
    images = {}
    for call in calls:
        shifts = (call.args[0] - other.args[0] for other in calls)
        shift = max(own for own in shifts if own.is_Integer and own <= MOST_SHIFT)
        z = call.args[0] - shift
        images[call] = sympy.Mul(sympy.gamma(z), *(z + k for k in range(shift)))
    integrand = integrand.xreplace(images)
    is_gone = calls and not any(call.has(*variables) for call in integrand.atoms(sympy.gamma))
    return replace(integral, integrand=integrand) if is_gone else integral


@dataclass(frozen=True)
class _BetaFactor:
    """An integrand as rest·(p^a·q^b/B(a, b))^power, where a and b are positive multiples of two variables."""

    a: Expr
    b: Expr
    p: Expr
    q: Expr
    power: Expr
    rest: Expr


def _beta_factor(integral: ImproperIntegral) -> _BetaFactor | None:
    domain, variables = integral.ambient + integral.over, integral.over.symbols
    parts = [factor.as_base_exp() for factor in factors_in(_in_gammas(integral.integrand))]
    powers = {
        base.args[0]: power for base, power in parts if isinstance(base, sympy.gamma) and power.is_Rational
    }
    single = [z for z in powers if z.as_coeff_Mul()[1] in variables and sign(z, domain) == 1]
    for a, b in combinations(single, 2):
        if (power := powers.get(a + b, 0)) > 0 and powers[a] == powers[b] == -power:
            exponentials = [(base, e) for base, e in parts if e.has(a.as_coeff_Mul()[1], b.as_coeff_Mul()[1])]
            exponent = sympy.Add(*(e * sympy.log(base) for base, e in exponentials))
            slopes = [exponent.diff(z.as_coeff_Mul()[1]) / z.as_coeff_Mul()[0] for z in (a, b)]
            if not sympy.Tuple(*slopes).has(*variables):
                p, q = (simplified(sympy.exp(slope / power), domain) for slope in slopes)
                used = {sympy.gamma(z) for z in (a, b, a + b)}
                others = (base**e for base, e in parts if base not in used and (base, e) not in exponentials)
                constant = sympy.exp(exponent.xreplace({z.as_coeff_Mul()[1]: 0 for z in (a, b)}))
                return _BetaFactor(a, b, p, q, power, sympy.Mul(constant, *others))
    return None


def peak_of(integral: ImproperIntegral, symbol: Symbol) -> Expr | None:
    """Where the factor peaks in one of its variables, when the other is large."""
    if (found := _beta_factor(integral)) is None or not (found.a + found.b).has(symbol):
        return None
    own, other = (
        (found.a, found.b * found.p / found.q)
        if found.a.has(symbol)
        else (found.b, found.a * found.q / found.p)
    )
    return other * symbol / own


def by_beta_bound(integral: ImproperIntegral) -> Convergence | None:
    """p^a·q^b/B(a, b) ≤ ab/(a + b)·(p + q)^(a + b), as a term of a binomial series is less than its sum."""
    if (found := _beta_factor(integral)) is None:
        return None
    a, b = found.a, found.b
    bound = a * b / (a + b) * (found.p + found.q) ** (a + b)
    proof = by_majorant(replace(integral, integrand=found.rest * bound**found.power))
    factor = found.p**a * found.q**b / sympy.beta(a, b, evaluate=False)
    return proof and proof.after(Step("Comparison", "{0} is at most {1}.", inline=(factor, bound)))
