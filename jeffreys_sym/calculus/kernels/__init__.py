"""The integrals and sums that the engine knows, one family to a file.

A kernel takes a `Term`, and returns its integral, or `None` if the term is not of its shape. The value may be
the analytic continuation of a divergent integral: its `conditions` say where the term converges by itself.

To add a kernel, write it in a file of this package, and add one line below. They are tried in this order.
"""

from pkgutil import resolve_name

from jeffreys_sym.calculus.terms import Kernel


def _kernels(places: dict[str, str]) -> dict[str, Kernel]:
    """Each kernel under the name that explanations use, from its place as "file:function"."""
    return {name: resolve_name(f"{__name__}.{place}") for name, place in places.items()}


INTEGRALS = _kernels(
    {
        "Gaussian": "gaussian_integrals:gaussian",
        "exponential": "gamma_integrals:exponential",
        "gamma": "gamma_integrals:gamma",
        "power": "power:power",
        "beta": "beta:beta",
        "beta prime": "beta:beta_prime",
        "Student": "quadratic:student",
        "arctangent": "quadratic:arctangent",
        "residue": "quadratic:log_over_quadratic",
        "root over quadratic": "quadratic:root_over_quadratic",
        "root of a quadratic": "roots:root_of_quadratic",
        "elliptic": "quadratic:elliptic",
        "Bessel K": "bessel_integrals:bessel_k",
        "Bessel I": "bessel_integrals:bessel_i",
        "Poisson's Bessel": "bessel_integrals:between_roots",
        "Weber's": "bessel_integrals:weber",
        "trigonometric": "trigonometric:trigonometric",
        "Gaussian smoothing": "gaussian_integrals:smoothed",
        "polylogarithm": "logarithmic_integrals:polylogarithm",
        "Gegenbauer": "gegenbauer:gegenbauer",
    }
)
LAST_RESORTS = _kernels(
    {
        "incomplete beta": "incomplete_beta_integrals:incomplete_beta",
        "Euler's hypergeometric": "euler:euler",
        "Euler's half-line": "euler:euler_on_half_line",
    }
)
"""These match many integrals that a substitution closes in simpler functions, so they wait until none has."""
SUMS = _kernels({"hypergeometric": "hypergeometric_sums:hypergeometric", "Dirichlet": "dirichlet:dirichlet"})
