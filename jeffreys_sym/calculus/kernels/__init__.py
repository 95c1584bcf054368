"""The integrals and sums that the engine knows, one family to a file.

A kernel takes a `Term`, and returns its integral, or `None` if the term is not of its shape. The value may be
the analytic continuation of a divergent integral: its `conditions` say where the term converges by itself.
"""

from jeffreys_sym.calculus.kernels.bessel import bessel_i, bessel_k, between_roots
from jeffreys_sym.calculus.kernels.beta import beta, beta_prime
from jeffreys_sym.calculus.kernels.dirichlet import dirichlet
from jeffreys_sym.calculus.kernels.gamma import exponential, gamma
from jeffreys_sym.calculus.kernels.gaussian import gaussian, smoothed
from jeffreys_sym.calculus.kernels.hypergeometric import hypergeometric
from jeffreys_sym.calculus.kernels.polylogarithm import polylogarithm
from jeffreys_sym.calculus.kernels.power import power
from jeffreys_sym.calculus.kernels.quadratic import (
    arctangent,
    elliptic,
    log_over_quadratic,
    root_over_quadratic,
    student,
)
from jeffreys_sym.calculus.kernels.roots import root_of_quadratic
from jeffreys_sym.calculus.kernels.trigonometric import trigonometric
from jeffreys_sym.calculus.terms import Kernel

INTEGRALS: dict[str, Kernel] = {
    "Gaussian": gaussian,
    "exponential": exponential,
    "gamma": gamma,
    "power": power,
    "beta": beta,
    "beta prime": beta_prime,
    "Student": student,
    "arctangent": arctangent,
    "residue": log_over_quadratic,
    "root over quadratic": root_over_quadratic,
    "root of a quadratic": root_of_quadratic,
    "elliptic": elliptic,
    "Bessel K": bessel_k,
    "Bessel I": bessel_i,
    "Poisson's Bessel": between_roots,
    "trigonometric": trigonometric,
    "Gaussian smoothing": smoothed,
    "polylogarithm": polylogarithm,
}
SUMS: dict[str, Kernel] = {"hypergeometric": hypergeometric, "Dirichlet": dirichlet}
