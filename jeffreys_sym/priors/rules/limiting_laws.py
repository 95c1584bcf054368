"""The law that a family tends to at an end of its one parameter's range, and its divergence there from a base."""

from __future__ import annotations

from dataclasses import replace

import sympy
from sympy import Expr, S

from jeffreys_sym.domains import Domain, limit, limit_of_logs, proved_positive, sign, simplified
from jeffreys_sym.domains.masks import open_parts
from jeffreys_sym.domains.products import factors_in
from jeffreys_sym.errors import InputError, UnsupportedError
from jeffreys_sym.information.quantities import expect, kl
from jeffreys_sym.laws.law import Law
from jeffreys_sym.laws.normalising import normalised

# Any bound on the ratio of two densities will do, and a generous one is the easiest to prove.
_BOUND_ON_RATIO = 100


def limiting_law(law: Law, end: Expr, side: int) -> Law | None:
    """The law that this one tends to, if its density tends to a density. That is enough, by Scheffé's lemma."""
    law.require_independent("take a base at the end of a range for")
    for candidate in (_at_end, _pointwise_limit):
        try:
            if (found := candidate(law, end, side)) is not None:
                return normalised(replace(found, params=Domain(), total=S.One, link=None), False)
        except (InputError, UnsupportedError):
            continue
    return None


def _at_end(law: Law, end: Expr, side: int) -> Law | None:
    found = None if end.is_infinite else law.xreplace({law.params.symbols[0]: end})
    if found is None or found.density.has(sympy.nan, sympy.zoo):
        return None
    return None if any(power.base == 0 for power in found.density.atoms(sympy.Pow)) else found


def _pointwise_limit(law: Law, end: Expr, side: int) -> Law | None:
    support = law.support.xreplace({law.params.symbols[0]: end})
    if law.atoms or any(bound.has(sympy.nan, sympy.zoo) for r in support.ranges for bound in (r.low, r.high)):
        return None
    density = _density_at(law, law.density, law.known + support, end, side)
    span = support.ranges[0]
    if density is None and not span.integer:
        # The limit may hang on the sign of the variable, as that of Φ(ax) does.
        above, below = (
            _density_at(law, law.density, law.known + support.where([half * span.symbol]), end, side)
            for half in (1, -1)
        )
        density = None if None in (above, below) else sympy.Piecewise((above, span.symbol > 0), (below, True))
    elif density in (None, 0) and span.integer and len(support.ranges) == 1:
        density = _with_mass_at_the_ends(law, support, end, side)
    return None if density is None else replace(law, density=density, support=support)


def _with_mass_at_the_ends(law: Law, support: Domain, end: Expr, side: int) -> Expr | None:
    """A count that spreads ever more may pile up at its least and its greatest value."""
    (span,), cases = support.ranges, []
    for value in (own for own in (span.low, span.high) if not own.is_infinite):
        mass = _density_at(law, law.density.xreplace({span.symbol: value}), law.known, end, side)
        cases.append((mass, sympy.Eq(span.symbol, value)))
    inner = Domain((replace(span, low=span.low + 1, high=span.high - 1),))
    cases.append((_density_at(law, law.density, law.known + inner, end, side), S.true))
    return None if any(mass is None for mass, _ in cases) else sympy.Piecewise(*cases)


def _density_at(law: Law, density: Expr, region: Domain, end: Expr, side: int) -> Expr | None:
    symbol, logs = law.params.symbols[0], []
    in_gammas = density.replace(sympy.beta, lambda a, b: sympy.gamma(a) * sympy.gamma(b) / sympy.gamma(a + b))
    for factor in factors_in(in_gammas):
        base, power = factor.as_base_exp()
        z = base.args[0] if isinstance(base, sympy.gamma) and not power.has(symbol) else S.One
        if z.has(symbol) and limit(z, symbol, end, side, region) is S.Infinity:
            # The first term of Stirling's series is exact in the limit, and the others would only cost time.
            logs += [(power * (z - S.Half), z), (-power * z, S.Exp1), (power / 2, 2 * sympy.pi)]
        else:
            logs.append((S.One, factor))
    log = limit_of_logs(logs, symbol, end, side, region)
    return None if log is None or log is S.Infinity else simplified(sympy.exp(log), region)


def limiting_divergence(law: Law, base: Law, end: Expr, side: int) -> Expr | None:
    """The limit of the divergence of the law from the base, where the divergence itself has no closed form."""
    if (far := limiting_law(law, end, side)) is None:
        return None
    domain = law.ambient + law.support
    is_finite = all(span.integer and not (span.high - span.low).has(sympy.oo) for span in law.support.ranges)
    if is_finite or proved_positive(_BOUND_ON_RATIO - simplified(law.density / base.density, domain), domain):
        return kl(far, base).value
    return S.Infinity if _loses_its_mean(law, far, base, end, side) else None


def _loses_its_mean(law: Law, far: Law, base: Law, end: Expr, side: int) -> bool:
    """Whether a share of the mean escapes to infinity, although the base has every exponential moment.

    By the inequality of Donsker and Varadhan, laws whose divergence from such a base stays bounded have means
    that tend to that of their limit. So here the divergence is not bounded.
    """
    variable, rate = law.support.symbols[0], sympy.Symbol("_rate", positive=True)
    try:
        found = expect(law, variable), expect(far, variable), expect(base, sympy.exp(rate * abs(variable)))
    except (InputError, UnsupportedError):
        return False
    if any(own.conditions is not S.true or any(open_parts(own.value)) for own in found):
        return False
    mean = limit(found[0].value, law.params.symbols[0], end, side, law.known)
    return mean is not None and bool(mean.is_infinite or sign(mean - found[1].value, law.known))
