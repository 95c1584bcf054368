"""Each routine is as accurate as it claims, at random arguments: our own code, and SciPy's where we use it."""

import math
from fractions import Fraction
from functools import cache

import numpy as np
import pytest
from flint import acb, arb
from functions.sweep import lower_gamma

from jeffreys_sym.functions import (
    hypergeometric_routines,
    incomplete_beta,
    incomplete_gamma_values,
    modified_bessel,
    routines,
)
from jeffreys_sym.functions.bessel import bessel_j
from jeffreys_sym.functions.elliptic import elliptic
from jeffreys_sym.functions.error_function import dawson, erfcx, erfinv
from jeffreys_sym.functions.exponential_integral import exponential_integral
from jeffreys_sym.functions.lambert import lambert
from jeffreys_sym.functions.polygamma import polygamma
from jeffreys_sym.functions.polylogarithm import polylog
from jeffreys_sym.functions.routines import Routine
from jeffreys_sym.numerics.precision import precision

COUNT = 100
RANDOM = np.random.default_rng(0)


def spread(low, high):
    return np.exp(RANDOM.uniform(math.log(low), math.log(high), COUNT))


def signed(low, high):
    return spread(low, high) * RANDOM.choice([-1, 1], COUNT)


def gamma_arguments():
    a = spread(1e-6, 1e7)
    return a, np.where(a > 1, np.abs(a + 5 * RANDOM.normal(size=COUNT) * np.sqrt(a)), spread(1e-40, 50))


def beta_arguments():
    a, b = spread(1e-3, 3e3), spread(1e-3, 3e3)
    width = np.sqrt(1 / a + 1 / b + 1 / a**2 + 1 / b**2)
    return a, b, np.clip(np.log(a / b) + 3 * width * RANDOM.normal(size=COUNT), -60, 60)


def euler_shapes():
    b = spread(1e-2, 100)
    return b, b + spread(1e-2, 100)


def accurately(function, point):
    for bits in (200, 1000, 5000):
        with precision(bits):
            value = function(*map(arb, point))
        if value.rad() < 1e-20 * max(abs(value), 1e-40):
            return float(value)
    raise AssertionError(point)


def log_beta_share(a, b, logit):
    x, rest = 1 / (1 + (-logit).exp()), 1 / (1 + logit.exp())
    return x.beta_lower(a, b, 1).log() if x < a / (a + b) else (-rest.beta_lower(b, a, 1)).log1p()


CLAIMS = [
    (polygamma(0), arb.digamma, [spread(1e-3, 1e9)]),
    *((polygamma(n), lambda x, n=n: abs(acb(x).polygamma(n).real), [spread(1e-3, 1e9)]) for n in (1, 4, 23)),
    (erfcx, lambda x: x.erfc() * (x * x).exp(), [spread(0.1, 100)]),
    (dawson, lambda x: x.erfi() * (-x * x).exp() * arb.pi().sqrt() / 2, [signed(0.05, 100)]),
    (erfinv, arb.erfinv, [signed(1e-3, 1)]),
    (lambert, arb.lambertw, [spread(1e-9, 1e3) - 1 / math.e]),
    *((exponential_integral(n), lambda x, n=n: x.expint(n) * x.exp(), [spread(0.1, 10)]) for n in (1, 8)),
    (elliptic("k"), lambda x: acb(1 - x).elliptic_k().real, [spread(1e-20, 1e6)]),
    (elliptic("e"), lambda x: acb(1 - x).elliptic_e().real, [spread(1e-20, 1e6)]),
    *((polylog(n), lambda z, n=n: acb(z).polylog(n).real, [1 - spread(1e-2, 30)]) for n in (2, 20)),
    *(
        (routine(Fraction(order)), lambda x, order=order, f=function: f(x, order), [spread(0.1, 200)])
        for order in (0, -0.75, 8)
        for routine, function in (
            (modified_bessel.bessel_i, lambda x, order: x.bessel_i(order, scaled=True)),
            (bessel_j, arb.bessel_j),
        )
    ),
    (
        modified_bessel.log_scaled_i,
        lambda v, x: x.bessel_i(v, scaled=True).log(),
        [spread(0.01, 300) - 1, spread(1e-3, 1e4)],
    ),
    (
        modified_bessel.log_scaled_k,
        lambda v, x: x.bessel_k(v, scaled=True).log(),
        [spread(0.01, 300), spread(1e-6, 1e4)],
    ),
    (
        incomplete_gamma_values.log_share(True),
        lambda a, x: (x.gamma_upper(a) / a.gamma()).log(),
        gamma_arguments(),
    ),
    (
        incomplete_gamma_values.log_share(False),
        lambda a, x: (lower_gamma(a, x) / a.gamma()).log(),
        gamma_arguments(),
    ),
    (
        incomplete_gamma_values.log_upper,
        lambda a, x: x.gamma_upper(a).log(),
        [signed(1e-4, 100), spread(1e-9, 1e3)],
    ),
    (
        incomplete_beta.log_share,
        log_beta_share,
        beta_arguments(),
    ),
    (
        hypergeometric_routines.log_kummer,
        lambda b, c, z: z.hypgeom_1f1(b, c).log(),
        [*euler_shapes(), signed(1e-2, 1e4)],
    ),
    (
        hypergeometric_routines.log_gauss,
        lambda a, b, c, rest: (1 - rest).hypgeom_2f1(a, b, c).log(),
        [signed(0.1, 100), *euler_shapes(), spread(1e-9, 1e9)],
    ),
]


@pytest.mark.parametrize(("routine", "exact", "arguments"), CLAIMS, ids=[claim[0].name for claim in CLAIMS])
@np.errstate(all="ignore")
def test_a_routine_is_as_accurate_as_it_claims(routine, exact, arguments, monkeypatch):
    expected = [accurately(exact, point) for point in zip(*arguments, strict=True)]

    def claim(_, *args):
        return routine.own_error(routine(*args), *args) + routine.relative_error * abs(routine(*args))

    for target in ("numpy", "jax"):
        monkeypatch.setattr(routines, "_definition", cache(lambda r, arity, key=target: r.define(arity, key)))
        found, allowed = (r.on_arrays(*arguments) for r in (routine, Routine("claim", claim)))
        assert (np.abs(found - expected) <= 2.0**-53 * allowed).all(), target
