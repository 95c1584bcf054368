"""Ready declarations of well-known laws: `families.gamma` is a `Model`.

Nothing here is a result. Each entry is what a user would type, and is read when it is first asked for.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from jeffreys_sym.model import Model


class Family(NamedTuple):
    """A law's parametrisation in words, and the arguments of `Model`."""

    parametrisation: str
    density: str
    support: str
    params: str
    known: str | None = None


_PLACE = "location mu, scale sigma"
_MU_SIGMA = "mu real, sigma > 0"
_TRIALS = "n in 1..oo"
_QUADRATIC = "((x-mu_1)/sigma_1)^2 - 2*rho*(x-mu_1)*(y-mu_2)/(sigma_1*sigma_2) + ((y-mu_2)/sigma_2)^2"
_PAIR = "mu_1 real, mu_2 real, sigma_1 > 0, sigma_2 > 0, -1 < rho < 1"

# fmt: off
DECLARATIONS: dict[str, Family] = {
    # On the real line
    "normal": Family("mean mu, standard deviation sigma",
        "exp(-(x-mu)^2/(2*sigma^2))/(sqrt(2*pi)*sigma)", "x real", _MU_SIGMA),
    "cauchy": Family(_PLACE, "1/(pi*sigma*(1+((x-mu)/sigma)^2))", "x real", _MU_SIGMA),
    "laplace": Family("location mu, scale b", "exp(-abs(x-mu)/b)/(2*b)", "x real", "mu real, b > 0"),
    "logistic": Family("location mu, scale s",
        "exp(-(x-mu)/s)/(s*(1+exp(-(x-mu)/s))^2)", "x real", "mu real, s > 0"),
    "student_t": Family(f"{_PLACE}, nu degrees of freedom",
        "gamma((nu+1)/2)/(gamma(nu/2)*sqrt(pi*nu)*sigma)*(1+((x-mu)/sigma)^2/nu)^(-(nu+1)/2)",
        "x real", f"{_MU_SIGMA}, nu > 0"),
    "gumbel": Family(f"of maxima; {_PLACE}",
        "exp(-(x-mu)/sigma-exp(-(x-mu)/sigma))/sigma", "x real", _MU_SIGMA),
    "hyperbolic_secant": Family(_PLACE, "1/(pi*sigma*cosh((x-mu)/sigma))", "x real", _MU_SIGMA),
    "moyal": Family(_PLACE,
        "exp(-((x-mu)/sigma+exp(-(x-mu)/sigma))/2)/(sqrt(2*pi)*sigma)", "x real", _MU_SIGMA),
    "exponential_power": Family(f"{_PLACE}, exponent p",
        "p*exp(-abs((x-mu)/sigma)^p)/(2*sigma*gamma(1/p))", "x real", f"{_MU_SIGMA}, p > 0"),
    "asymmetric_laplace": Family("mode mu, scale sigma, asymmetry kappa",
        "exp(-max(kappa*(x-mu), (mu-x)/kappa)/sigma)/(sigma*(kappa+1/kappa))",
        "x real", f"{_MU_SIGMA}, kappa > 0"),
    "skew_normal": Family(f"{_PLACE}, slant alpha",
        "2*exp(-(x-mu)^2/(2*sigma^2))*Phi(alpha*(x-mu)/sigma)/(sqrt(2*pi)*sigma)",
        "x real", f"{_MU_SIGMA}, alpha real"),
    "generalized_logistic": Family(f"type I; {_PLACE}, shape c",
        "c*exp(-(x-mu)/sigma)/(sigma*(1+exp(-(x-mu)/sigma))^(c+1))", "x real", f"{_MU_SIGMA}, c > 0"),
    "log_gamma": Family("the log of a gamma variable of shape k; location mu",
        "exp(k*(x-mu)-exp(x-mu))/gamma(k)", "x real", "k > 0, mu real"),
    "johnson_su": Family("a + b*asinh(x) is standard normal",
        "b*exp(-(a+b*asinh(x))^2/2)/sqrt(2*pi*(x^2+1))", "x real", "a real, b > 0"),
    "generalized_extreme_value": Family(f"{_PLACE}, tail index xi",
        "(1+xi*(x-mu)/sigma)^(-1/xi-1)*exp(-(1+xi*(x-mu)/sigma)^(-1/xi))/sigma",
        "1 + xi*(x-mu)/sigma > 0", f"{_MU_SIGMA}, xi real"),
    # On a half-line
    "exponential": Family("rate lambda", "lambda*exp(-lambda*x)", "x > 0", "lambda > 0"),
    "gamma": Family("shape alpha, rate beta",
        "beta^alpha*x^(alpha-1)*exp(-beta*x)/gamma(alpha)", "x > 0", "alpha > 0, beta > 0"),
    "inverse_gamma": Family("shape alpha, scale beta",
        "beta^alpha*x^(-alpha-1)*exp(-beta/x)/gamma(alpha)", "x > 0", "alpha > 0, beta > 0"),
    "generalized_gamma": Family("(x/s)^c is gamma of shape a",
        "c*(x/s)^(a*c-1)*exp(-(x/s)^c)/(s*gamma(a))", "x > 0", "a > 0, c > 0, s > 0"),
    "chi": Family("k degrees of freedom", "2^(1-k/2)*x^(k-1)*exp(-x^2/2)/gamma(k/2)", "x > 0", "k > 0"),
    "chi_squared": Family("k degrees of freedom",
        "x^(k/2-1)*exp(-x/2)/(2^(k/2)*gamma(k/2))", "x > 0", "k > 0"),
    "f": Family("m and n degrees of freedom",
        "m^(m/2)*n^(n/2)*x^(m/2-1)*(n+m*x)^(-(m+n)/2)/beta(m/2, n/2)", "x > 0", "m > 0, n > 0"),
    "weibull": Family("shape k, scale lambda",
        "k/lambda*(x/lambda)^(k-1)*exp(-(x/lambda)^k)", "x > 0", "k > 0, lambda > 0"),
    "frechet": Family("shape alpha, scale s",
        "alpha/s*(x/s)^(-alpha-1)*exp(-(x/s)^(-alpha))", "x > 0", "alpha > 0, s > 0"),
    "lognormal": Family("log x has mean mu and standard deviation sigma",
        "exp(-(log(x)-mu)^2/(2*sigma^2))/(sqrt(2*pi)*sigma*x)", "x > 0", _MU_SIGMA),
    "log_logistic": Family("median s, shape c", "c/s*(x/s)^(c-1)/(1+(x/s)^c)^2", "x > 0", "s > 0, c > 0"),
    "inverse_gaussian": Family("mean mu, shape lambda",
        "sqrt(lambda/(2*pi*x^3))*exp(-lambda*(x-mu)^2/(2*mu^2*x))", "x > 0", "mu > 0, lambda > 0"),
    "levy": Family("scale c", "sqrt(c/(2*pi*x^3))*exp(-c/(2*x))", "x > 0", "c > 0"),
    "half_normal": Family("scale sigma", "sqrt(2/pi)*exp(-x^2/(2*sigma^2))/sigma", "x > 0", "sigma > 0"),
    "half_cauchy": Family("scale sigma", "2/(pi*sigma*(1+(x/sigma)^2))", "x > 0", "sigma > 0"),
    "half_logistic": Family("scale s", "2*exp(-x/s)/(s*(1+exp(-x/s))^2)", "x > 0", "s > 0"),
    "rayleigh": Family("mode sigma", "x*exp(-x^2/(2*sigma^2))/sigma^2", "x > 0", "sigma > 0"),
    "maxwell": Family("scale a", "sqrt(2/pi)*x^2*exp(-x^2/(2*a^2))/a^3", "x > 0", "a > 0"),
    "nakagami": Family("shape m, mean square omega",
        "2*(m/omega)^m*x^(2*m-1)*exp(-m*x^2/omega)/gamma(m)", "x > 0", "m > 0, omega > 0"),
    "rice": Family("distance nu, scale sigma",
        "x*exp(-(x^2+nu^2)/(2*sigma^2))*besseli(0, x*nu/sigma^2)/sigma^2", "x > 0", "nu > 0, sigma > 0"),
    "birnbaum_saunders": Family("shape a, median s",
        "(x+s)*exp(-(x/s+s/x-2)/(2*a^2))/(2*a*sqrt(2*pi*s*x^3))", "x > 0", "a > 0, s > 0"),
    "gompertz": Family("hazard eta*b*exp(b*x)",
        "b*eta*exp(b*x+eta-eta*exp(b*x))", "x > 0", "eta > 0, b > 0"),
    "lindley": Family("rate theta", "theta^2*(1+x)*exp(-theta*x)/(1+theta)", "x > 0", "theta > 0"),
    "beta_prime": Family("shapes a and b", "x^(a-1)*(1+x)^(-a-b)/beta(a, b)", "x > 0", "a > 0, b > 0"),
    "lomax": Family("tail index alpha, scale s",
        "alpha/s*(1+x/s)^(-alpha-1)", "x > 0", "alpha > 0, s > 0"),
    "burr": Family("type XII; shapes c and k, scale s",
        "c*k/s*(x/s)^(c-1)*(1+(x/s)^c)^(-k-1)", "x > 0", "c > 0, k > 0, s > 0"),
    "dagum": Family("shapes a and p, scale b",
        "a*p/x*(x/b)^(a*p)*(1+(x/b)^a)^(-p-1)", "x > 0", "a > 0, p > 0, b > 0"),
    "pareto": Family("tail index alpha, known minimum m",
        "alpha*m^alpha/x^(alpha+1)", "x > m", "alpha > 0", "m > 0"),
    "generalized_pareto": Family("scale sigma, tail index xi",
        "(1+xi*x/sigma)^(-1/xi-1)/sigma", "x > 0, 1 + xi*x/sigma > 0", "sigma > 0, xi real"),
    # On a bounded interval
    "uniform": Family("from 0 to theta", "1/theta", "0 < x < theta", "theta > 0"),
    "beta": Family("shapes a and b", "x^(a-1)*(1-x)^(b-1)/beta(a, b)", "0 < x < 1", "a > 0, b > 0"),
    "kumaraswamy": Family("shapes a and b", "a*b*x^(a-1)*(1-x^a)^(b-1)", "0 < x < 1", "a > 0, b > 0"),
    "power_function": Family("exponent a", "a*x^(a-1)", "0 < x < 1", "a > 0"),
    "triangular": Family("from 0 to 1, mode c", "2*min(x/c, (1-x)/(1-c))", "0 < x < 1", "0 < c < 1"),
    "logit_normal": Family("logit x has mean mu and standard deviation sigma",
        "exp(-(log(x/(1-x))-mu)^2/(2*sigma^2))/(sqrt(2*pi)*sigma*x*(1-x))", "0 < x < 1", _MU_SIGMA),
    "von_mises": Family("direction mu, concentration kappa",
        "exp(kappa*cos(x-mu))/(2*pi*besseli(0, kappa))", "-pi < x < pi", "-pi < mu < pi, kappa > 0"),
    "wrapped_cauchy": Family("direction mu, mean resultant length rho",
        "(1-rho^2)/(2*pi*(1+rho^2-2*rho*cos(x-mu)))", "-pi < x < pi", "-pi < mu < pi, 0 < rho < 1"),
    # On the integers
    "bernoulli": Family("chance p", "p^k*(1-p)^(1-k)", "k in 0..1", "0 < p < 1"),
    "binomial": Family("chance p, n known trials",
        "binomial(n, k)*p^k*(1-p)^(n-k)", "k in 0..n", "0 < p < 1", _TRIALS),
    "beta_binomial": Family("shapes a and b, n known trials",
        "binomial(n, k)*beta(k+a, n-k+b)/beta(a, b)", "k in 0..n", "a > 0, b > 0", _TRIALS),
    "poisson": Family("mean lambda", "exp(-lambda)*lambda^k/k!", "k in 0..oo", "lambda > 0"),
    "geometric": Family("trials up to the first success, of chance p",
        "p*(1-p)^(k-1)", "k in 1..oo", "0 < p < 1"),
    "negative_binomial": Family("failures before r successes, of chance p",
        "gamma(k+r)/(gamma(r)*k!)*p^r*(1-p)^k", "k in 0..oo", "r > 0, 0 < p < 1"),
    "logarithmic": Family("ratio p", "-p^k/(k*log(1-p))", "k in 1..oo", "0 < p < 1"),
    "zeta": Family("exponent s", "k^(-s)/zeta(s)", "k in 1..oo", "s > 1"),
    "yule_simon": Family("tail index rho", "rho*beta(k, rho+1)", "k in 1..oo", "rho > 0"),
    "discrete_laplace": Family("decay rate a", "tanh(a/2)*exp(-a*abs(k))", "k in -oo..oo", "a > 0"),
    # Joint laws
    "bivariate_normal": Family("means, standard deviations, correlation rho",
        f"exp(-({_QUADRATIC})/(2*(1-rho^2)))/(2*pi*sigma_1*sigma_2*sqrt(1-rho^2))", "x real, y real", _PAIR),
    "bivariate_t": Family("locations, scales, correlation rho, nu known degrees of freedom",
        f"(1+({_QUADRATIC})/(nu*(1-rho^2)))^(-nu/2-1)/(2*pi*sigma_1*sigma_2*sqrt(1-rho^2))",
        "x real, y real", _PAIR, "nu > 0"),
    "dirichlet": Family("three shares x, y and 1 - x - y, with shapes a, b and c",
        "gamma(a+b+c)/(gamma(a)*gamma(b)*gamma(c))*x^(a-1)*y^(b-1)*(1-x-y)^(c-1)",
        "0 < x < 1, 0 < y < 1-x", "a > 0, b > 0, c > 0"),
    "trinomial": Family("chances p, q and 1 - p - q, n known trials",
        "n!/(j!*k!*(n-j-k)!)*p^j*q^k*(1-p-q)^(n-j-k)",
        "j in 0..n, k in 0..n-j", "0 < p < 1, 0 < q < 1-p", _TRIALS),
    "normal_gamma": Family("t is gamma(alpha, rate beta); x is normal with mean mu, precision lambda*t",
        "beta^alpha*t^(alpha-1)*exp(-beta*t)/gamma(alpha)*sqrt(lambda*t/(2*pi))*exp(-lambda*t*(x-mu)^2/2)",
        "t > 0, x real", "mu real, lambda > 0, alpha > 0, beta > 0"),
}
# fmt: on


@cache
def _built(name: str) -> Model:
    from jeffreys_sym.model import Model

    _, density, support, params, known = DECLARATIONS[name]
    return Model(density, support, params, known=known)


def _missing(name: str) -> str:
    from jeffreys_sym.parsing.names import suggestion

    return f"There is no family '{name}'.{suggestion(name, DECLARATIONS)} list(families) gives the names."


def __getattr__(name: str) -> Model:
    if name not in DECLARATIONS:
        raise AttributeError(name if name.startswith("_") else _missing(name))
    return _built(name)


def __dir__() -> list[str]:
    return list(DECLARATIONS)


class _Families(ModuleType):
    """Lets this module be iterated over, and indexed by name."""

    def __iter__(self) -> Iterator[str]:
        return iter(DECLARATIONS)

    def __len__(self) -> int:
        return len(DECLARATIONS)

    def __getitem__(self, name: str) -> Model:
        if name not in DECLARATIONS:
            raise KeyError(_missing(name))
        return _built(name)


sys.modules[__name__].__class__ = _Families
