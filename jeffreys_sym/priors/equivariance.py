"""The posterior of a law with a location m and a scale s, under a prior that is flat in m and a power of s.

In the standardised values of two observations, their likelihood times 1/s is their own density. So the total is
that of the prior of the other parameters, whatever the law is. This holds also for the log of the observation.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import permutations, product

import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.calculus.check import Definition
from jeffreys_sym.calculus.convergence import Convergence, ImproperIntegral, convergence
from jeffreys_sym.calculus.convergence.ends import is_locally_bounded
from jeffreys_sym.calculus.convergence.improper_integral import STEPS
from jeffreys_sym.calculus.masses import total_mass
from jeffreys_sym.domains import Domain, Range, equal, sign, simplified
from jeffreys_sym.laws.law import Law
from jeffreys_sym.steps import Step, Steps

_Y, _LOCATION, _Z = (sympy.Dummy(name, real=True) for name in ("y", "m", "z"))
_SCALE = sympy.Dummy("s", positive=True)
_STANDARD_RANGES = Domain((Range(_Y), Range(_LOCATION), Range(_Z), Range(_SCALE, S.Zero)))


def by_equivariance(law: Law, prior: ImproperIntegral, ties: Sequence[int]) -> Convergence | None:
    """Whether the posterior is proper. `ties` says how often each distinct value was observed, atoms apart."""
    size, most_tied = sum(ties), max(ties, default=0)
    if not ties or len(law.support.ranges) != 1 or law.support.ranges[0].integer:
        return None
    for images, density in _in_location_and_scale(law):
        own, shapes = prior.over.parted(images)
        if own != law.params.parted(images)[0] or own.constraints:
            continue
        domain = prior.constants + shapes + _STANDARD_RANGES
        jacobian = sympy.Mul(*(image.diff(*image.free_symbols) for image in images.values()))
        rest = simplified(prior.integrand.xreplace(images) * abs(jacobian) * _SCALE, domain)
        standard = density.xreplace({_Y: _Z, _LOCATION: S.Zero, _SCALE: S.One})
        rest, of_scale = rest.as_independent(_LOCATION, _SCALE, as_Add=False)
        power = of_scale.as_powers_dict().get(_SCALE, S.Zero)
        if not power.is_Rational or of_scale != _SCALE**power:
            continue
        if not equal(density * _SCALE, standard.xreplace({_Z: (_Y - _LOCATION) / _SCALE}), domain):
            continue
        if law.atoms and not _is_density(standard, prior.constants + shapes):
            return None
        if power >= size - 1:
            return _too_flat(list(images), size) if sign(rest, domain) == 1 else None
        if len(ties) == 1 or power > size - 2:
            return None
        found = convergence(replace(prior, integrand=rest, over=shapes))
        if size == 2 and power == 0:
            return _explained(found, list(images), rest, size)
        # The observations in the tails share the power of the scale that the prior and the ties leave.
        in_tails = size - most_tied - 1
        if found.holds and in_tails and (most_tied == 1 or not standard.has(*shapes.symbols)):
            is_enough = _has_tails(standard, (most_tied - 1 - power) / in_tails, shapes, domain)
            return _explained(found, list(images), rest, size) if is_enough else None
    return None


def _in_location_and_scale(law: Law) -> Iterator[tuple[dict[Symbol, Expr], Expr]]:
    """Each way to write two parameters in a location and a scale, with the density of x or of log x in those.

    The density is 0 outside the support, but it is carried on past the limits at which a law is censored.
    """
    (variable,) = law.support.symbols
    forms = {(-S.Infinity, S.Infinity): _Y, (S.Zero, S.Infinity): sympy.exp(_Y)}
    gaps = [gap for gap in law.support.gaps() if not law.atoms or gap.has(*law.params.symbols)]
    inside = sympy.And(*(gap > 0 for gap in gaps))
    values = [sympy.exp(_Y)] if variable.is_positive else []
    values += [_Y] if law.atoms or not variable.is_positive else []
    for x, (first, second) in product(values, permutations(law.params.ranges, 2)):
        location = forms.get((first.low, first.high))
        if (
            location is None
            or (second.low, second.high) != (0, S.Infinity)
            or first.integer
            or second.integer
        ):
            continue
        for side, power in product((1, -1), (1, -1, 2, -2)):
            images = {first.symbol: location.xreplace({_Y: side * _LOCATION}), second.symbol: _SCALE**power}
            density = sympy.Piecewise((law.density, inside), (0, True)).xreplace({**images, variable: x})
            yield images, density * x.diff(_Y)


def _is_density(standard: Expr, ambient: Domain) -> bool:
    found = total_mass([Definition(standard, [S.One], Domain((Range(_Z),)))], ambient)
    return found.closed and found.positive and found.unconditional and found.derived.values == (1,)


def _has_tails(standard: Expr, excess: Expr, shapes: Domain, domain: Domain) -> bool:
    """Whether |z|^(1 + excess)·f(z) has a bound that is free of the parameters, for an excess of at least −1."""
    if not standard.has(*shapes.symbols):
        weight = 1 + sympy.Abs(_Z) ** (1 + max(0, sympy.ceiling(excess)))
        return is_locally_bounded(
            weight * standard, Domain((Range(_Z),)), domain.parted([_Z])[1], at_ends=True
        )
    # A density that falls away from 0 on both sides is at most 1/|z|.
    return excess == 0 and not standard.has(*STEPS) and sign(_Z * standard.diff(_Z), domain) == -1


def _too_flat(pair: list[Symbol], size: int) -> Convergence:
    text = (
        "The parameters {0} and {1} give a location m and a scale s. For large s, the likelihood integrated over m is "
        "of the order of {2}, which does not fall fast enough for the prior."
    )
    step = Step("A large scale", text, inline=(*pair, Symbol("s") ** (1 - size)))
    return Convergence(
        False, f"its integral over {pair[0]} and {pair[1]} diverges at a large scale", Steps(step)
    )


def _explained(found: Convergence, pair: list[Symbol], rest: Expr, size: int) -> Convergence:
    text = "The parameters {0} and {1} give a location and a scale. "
    if size > 2:
        text += (
            "Keep the observation that is nearest to the location, and one other. The rest lie in the tails, so their "
            "likelihood is at most the power of the scale that makes the prior flat in its log. "
        )
    text += "In the standardised values of two observations, their likelihood integrates to a constant"
    text += ", which leaves {2}." if found.reason else "."
    clause = f"{pair[0]} and {pair[1]} integrate out by equivariance{', and ' * bool(found.reason)}"
    return found.after(
        Step(f"Integrating out {pair[0]}, {pair[1]}", text, inline=(*pair, rest)), clause=clause
    )
