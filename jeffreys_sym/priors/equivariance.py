"""The posterior of a law with a location and a scale, under a prior that is flat in the one and in the log of the other.

In the standardised values of two observations, their likelihood times that prior is their own density. So the total
is that of the prior of the other parameters, whatever the law is. This holds also for the log of the observation.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations, product

import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.calculus.convergence import Convergence, ImproperIntegral, convergence
from jeffreys_sym.calculus.convergence.ends import is_locally_bounded
from jeffreys_sym.domains import Domain, Range, equal, sign, simplified
from jeffreys_sym.laws.law import Law
from jeffreys_sym.steps import Step

_Y, _LOCATION, _Z = (sympy.Dummy(name, real=True) for name in ("y", "m", "z"))
_SCALE = sympy.Dummy("s", positive=True)


def by_equivariance(law: Law, prior: ImproperIntegral, size: int) -> Convergence | None:
    """Whether the posterior is proper for this many observations, of which no two are equal."""
    if size < 2 or law.atoms or len(law.support.ranges) != 1 or law.support.constraints:
        return None
    for images, density in _in_location_and_scale(law):
        own, shapes = prior.over.parted(images)
        if own != law.params.parted(images)[0] or own.constraints:
            continue
        domain = (
            prior.constants + shapes + Domain((Range(_Y), Range(_LOCATION), Range(_Z), Range(_SCALE, S.Zero)))
        )
        jacobian = sympy.Mul(*(image.diff(*image.free_symbols) for image in images.values()))
        rest = simplified(prior.integrand.xreplace(images) * abs(jacobian) * _SCALE, domain)
        standard = density.xreplace({_Y: _Z, _LOCATION: S.Zero, _SCALE: S.One})
        if rest.has(_LOCATION, _SCALE) or not equal(
            density * _SCALE, standard.xreplace({_Z: (_Y - _LOCATION) / _SCALE}), domain
        ):
            continue
        found = convergence(replace(prior, integrand=rest, over=shapes))
        if size == 2 or (found.holds and _is_bounded_far_away(standard, shapes, domain)):
            return _explained(found, list(images), rest, size)
    return None


def _in_location_and_scale(law: Law) -> Iterator[tuple[dict[Symbol, Expr], Expr]]:
    """Each way to write two parameters in a location and a scale, with the density of x or of log x in those."""
    (span,) = law.support.ranges
    forms = {(-S.Infinity, S.Infinity): _Y, (S.Zero, S.Infinity): sympy.exp(_Y)}
    if span.integer or (x := forms.get((span.low, span.high))) is None:
        return
    for first, second in permutations(law.params.ranges, 2):
        location = forms.get((first.low, first.high))
        if (
            location is not None
            and (second.low, second.high) == (0, S.Infinity)
            and not (first.integer or second.integer)
        ):
            for side, power in product((1, -1), (1, -1, 2, -2)):
                images = {
                    first.symbol: location.xreplace({_Y: side * _LOCATION}),
                    second.symbol: _SCALE**power,
                }
                yield images, law.density.xreplace({**images, span.symbol: x}) * x.diff(_Y)


def _is_bounded_far_away(standard: Expr, shapes: Domain, domain: Domain) -> bool:
    """Whether |z|·f(z) has a bound that is free of the parameters. It is at most 1 if f falls away from 0."""
    if not standard.has(*shapes.symbols):
        return is_locally_bounded(_Z * standard, Domain((Range(_Z),)), domain.parted([_Z])[1], at_ends=True)
    return sign(_Z * standard.diff(_Z), domain) == -1 and not standard.has(
        sympy.Piecewise, sympy.sign, sympy.Heaviside
    )


def _explained(found: Convergence, pair: list[Symbol], rest: Expr, size: int) -> Convergence:
    text = (
        "The parameters {0} and {1} give a location and a scale. Change them to the standardised values of two "
        "observations. The likelihood of those two then integrates to a constant, and leaves the prior {2}."
    )
    if size > 2:
        text += (
            " One of the two is taken to be the observation that is nearest to the location. The density of each other "
            "one is bounded, since it is at most a constant over its distance from the location."
        )
    clause = f"{pair[0]} and {pair[1]} integrate out by equivariance{', and ' * bool(found.reason)}"
    return found.after(
        Step(f"Integrating out {pair[0]}, {pair[1]}", text, inline=(*pair, rest)), clause=clause
    )
