"""Log-priors with no closed form, beside what one would write by hand.

Run `python benchmarks/open_results.py`, or name some laws after it. A ratio is the peer's time over ours, so
more is better. In NumPy the peer is `scipy.integrate.quad_vec` at 1e-10 over hand-written scores, or a direct
sum. In JAX it is a Gauss–Legendre rule of 200 nodes with automatic scores, for the value and the gradient.
"""

from __future__ import annotations

import sys
import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import jax.scipy.special as jspecial
import numpy as np
from jax.scipy.stats import norm
from scipy import integrate, special

import jeffreys_sym as js

F = js.families
MANY = 200
LOG_ROOT_2PI = np.log(2 * np.pi) / 2


def mills(z: Any) -> Any:
    return np.exp(-z * z / 2 - LOG_ROOT_2PI - special.log_ndtr(z))


def phi(z: Any) -> Any:
    return np.exp(-z * z / 2 - LOG_ROOT_2PI)


def skew_normal(x: Any, mu: float, s: float, a: float) -> Any:
    z = (x - mu) / s
    r = mills(a * z)
    return 2 * phi(z) * special.ndtr(a * z) / s, [(z - a * r) / s, (z * z - 1 - a * z * r) / s, z * r]


def rice(x: Any, nu: float, s: float) -> Any:
    y = x * nu / s**2
    r = special.i1e(y) / special.i0e(y)
    density = x / s**2 * np.exp(-((x - nu) ** 2) / (2 * s * s)) * special.i0e(y)
    return density, [(x * r - nu) / s**2, ((x * x + nu * nu) / s**2 - 2 - 2 * y * r) / s]


def negative_binomial(k: Any, r: float, p: float) -> Any:
    log_mass = special.gammaln(k + r) - special.gammaln(r) - special.gammaln(k + 1)
    scores = [special.digamma(k + r) - special.digamma(r) + np.log(p), r / p - k / (1 - p)]
    return np.exp(log_mass + r * np.log(p) + k * np.log1p(-p)), scores


def weibull(x: Any, k: float, scale: float, _: float) -> Any:
    u = (x / scale) ** k
    return k * u / x * np.exp(-u), [(1 + np.log(u) * (1 - u)) / k, k * (u - 1) / scale]


def weibull_atom(k: float, scale: float, c: float) -> Any:
    u = (c / scale) ** k
    return np.exp(-u), [-u * np.log(u) / k, k * u / scale]


def gamma(x: Any, a: float, b: float, _: float) -> Any:
    log_u = np.log(b * x)
    return np.exp(a * log_u - b * x - special.gammaln(a)) / x, [log_u - special.digamma(a), a / b - x]


def gamma_atom(a: float, b: float, c: float) -> Any:
    def weighted(x: float) -> Any:
        density, scores = gamma(x, a, b, c)
        return density * np.array(scores)

    mass = special.gammaincc(a, b * c)
    return mass, integrate.quad_vec(weighted, c, np.inf, epsrel=1e-10)[0] / mass


def mixture(x: Any, w: float, m: float, s: float) -> Any:
    z = (x - m) / s
    first, second = phi(x), phi(z) / s
    density = w * first + (1 - w) * second + 1e-300
    share = (1 - w) * second / density
    return density, [(first - second) / density, share * z / s, share * (z * z - 1) / s]


def ex_gaussian(x: Any, mu: float, s: float, tau: float) -> Any:
    z = (x - mu) / s - s / tau
    r, density = mills(z), np.exp(-z * s / tau - (s / tau) ** 2 / 2 + special.log_ndtr(z)) / tau
    by_tau = (x - mu - tau - s * s / tau + r * s) / tau**2
    return density, [1 / tau - r / s, s / tau**2 - r * ((x - mu) / s**2 + 1 / tau), by_tau]


def folded_normal(x: Any, mu: float, s: float) -> Any:
    t = np.tanh(x * mu / s**2)
    by_scale = ((x * x + mu * mu - 2 * x * mu * t) / s**2 - 1) / s
    return (phi((x - mu) / s) + phi((x + mu) / s)) / s, [(x * t - mu) / s**2, by_scale]


def power_normal(x: Any, mu: float, s: float, c: float) -> Any:
    z = (x - mu) / s
    log_tail, slope = special.log_ndtr(z), z - (c - 1) * mills(z)
    density = c * np.exp((c - 1) * log_tail - z * z / 2 - LOG_ROOT_2PI) / s
    return density, [slope / s, (z * slope - 1) / s, 1 / c + log_tail]


def inverse_power_lindley(x: Any, a: float, b: float) -> Any:
    u, log_x = x**-a, np.log(x)
    density = a * b * b / (1 + b) * (1 + u) * u / x * np.exp(-b * u)
    return density, [1 / a - log_x * (1 + u / (1 + u) - b * u), 2 / b - 1 / (1 + b) - u]


@dataclass
class Law:
    """A model, an ordinary point, and the same law by hand."""

    model: Callable[[], js.Model]
    shapes: int
    point: tuple[float, ...]
    scored: Callable[..., Any]
    """The density and the scores, in NumPy."""
    support: Callable[..., tuple[float, float]]
    log_density: Callable[..., Any] | None = None
    """In JAX, for a law with one shape."""
    window: Callable[..., tuple[Any, Any]] | None = None
    """The interval of the Gauss–Legendre rule."""
    atom: Callable[..., Any] | None = None
    log_atom: Callable[..., Any] | None = None
    is_discrete: bool = False


def line(*_: float) -> tuple[float, float]:
    return -np.inf, np.inf


def half_line(*_: float) -> tuple[float, float]:
    return 0, np.inf


def up_to_the_cut(*point: Any) -> tuple[Any, Any]:
    return 0, point[-1]


def around_the_location(mu: Any, s: Any, _: Any) -> tuple[Any, Any]:
    return mu - 10 * s, mu + 10 * s


# fmt: off
LAWS = {
    "skew normal": Law(
        lambda: F.skew_normal, 1, (0.3, 1.5, 2.0), skew_normal, line,
        lambda x, mu, s, a: jnp.log(2) + norm.logpdf(x, mu, s) + norm.logcdf(a * (x - mu) / s),
        around_the_location),
    "Rice": Law(
        lambda: F.rice, 1, (2.0, 1.2), rice, half_line,
        lambda x, nu, s: jnp.log(x / s**2 * jspecial.i0e(x * nu / s**2)) - (x - nu) ** 2 / (2 * s * s),
        lambda nu, s: (0, nu + 10 * s)),
    "negative binomial": Law(
        lambda: F.negative_binomial, 2, (3.0, 0.3), negative_binomial, lambda r, p: (0, (2 * r + 40) / p),
        is_discrete=True),
    "censored Weibull": Law(
        lambda: F.weibull.censored(high="c"), 1, (1.5, 2.0, 2.5), weibull, up_to_the_cut,
        lambda x, k, s, c: jnp.log(k / x) + k * jnp.log(x / s) - (x / s) ** k,
        up_to_the_cut, weibull_atom, lambda k, s, c: -((c / s) ** k)),
    "censored gamma": Law(
        lambda: F.gamma.censored(high="c"), 2, (2.5, 1.2, 3.0), gamma, up_to_the_cut, atom=gamma_atom),
    "two normals": Law(
        lambda: js.Model("w*phi(x) + (1-w)*phi((x-m)/s)/s", "x real", "0 < w < 1, m real, s > 0"),
        3, (0.3, 2.0, 0.7), mixture, line),
    "ex-Gaussian": Law(
        lambda: js.Model("exp((mu-x)/tau + s^2/(2*tau^2))*Phi((x-mu)/s - s/tau)/tau", "x real",
                         "mu real, s > 0, tau > 0"),
        1, (0.3, 0.8, 1.2), ex_gaussian, line,
        lambda x, mu, s, t: (mu - x) / t + (s / t) ** 2 / 2 + norm.logcdf((x - mu) / s - s / t) - jnp.log(t),
        lambda mu, s, t: (mu - 10 * s, mu + 10 * s + 30 * t)),
    "folded normal": Law(
        lambda: js.Model("(phi((x-mu)/s) + phi((x+mu)/s))/s", "x > 0", "mu > 0, s > 0"),
        1, (1.5, 1.1), folded_normal, half_line,
        lambda x, mu, s: jnp.logaddexp(norm.logpdf(x, mu, s), norm.logpdf(x, -mu, s)),
        lambda mu, s: (0, mu + 10 * s)),
    "power normal": Law(
        lambda: js.Model("c*phi((x-mu)/s)*Phi((x-mu)/s)^(c-1)/s", "x real", "mu real, s > 0, c > 0"),
        1, (0.3, 1.2, 2.5), power_normal, line,
        lambda x, mu, s, c: jnp.log(c) + norm.logpdf(x, mu, s) + (c - 1) * norm.logcdf((x - mu) / s),
        around_the_location),
    "inverse power Lindley": Law(
        lambda: js.Model("a*b^2/(1+b)*(1+x^a)/x^(2*a+1)*exp(-b/x^a)", "x > 0", "a > 0, b > 0"),
        1, (3.0, 1.5), inverse_power_lindley, half_line,
        lambda x, a, b: jnp.log(a * b * b / (1 + b) * (1 + x**a)) - (2 * a + 1) * jnp.log(x) - b / x**a,
        lambda a, b: (0, 100 * b ** (1 / a))),
}
# fmt: on


def by_scipy(law: Law, *point: float) -> float:
    def outer(density: float, scores: Any) -> Any:
        return density * np.outer(scores, scores)

    if law.is_discrete:
        mass, scores = law.scored(np.arange(*law.support(*point)), *point)
        metric = np.array(scores) * mass @ np.transpose(scores)
    else:
        metric = integrate.quad_vec(
            lambda x: outer(*law.scored(x, *point)), *law.support(*point), epsrel=1e-10
        )[0]
    return np.linalg.slogdet(metric + (outer(*law.atom(*point)) if law.atom else 0))[1] / 2


def by_gauss_legendre(law: Law, size: int) -> Callable[..., Any]:
    nodes, weights = np.polynomial.legendre.leggauss(200)

    def outer(log_chance: Callable[..., Any], point: tuple[Any, ...]) -> Any:
        log, scores = jax.value_and_grad(log_chance, argnums=range(size))(*point)
        return jnp.exp(log) * jnp.outer(jnp.array(scores), jnp.array(scores))

    def log_prior(*point: Any) -> Any:
        low, high = law.window(*point)
        terms = jax.vmap(lambda x: outer(partial(law.log_density, x), point))(
            low + (high - low) * (nodes + 1) / 2
        )
        metric = jnp.tensordot(weights, terms, 1) * (high - low) / 2
        return jnp.linalg.slogdet(metric + (outer(law.log_atom, point) if law.log_atom else 0))[1] / 2

    return log_prior


def seconds(call: Callable[[], Any]) -> float:
    """The best of many short rounds, some of which run undisturbed even on a busy machine."""
    number = 1 + int(1e-3 / min(timeit.repeat(call, number=1, repeat=3)))
    return min(timeit.repeat(call, number=number, repeat=12)) / number


def seconds_in_jax(function: Callable[..., Any], point: tuple[float, ...], size: int) -> float:
    """For the value and the gradient. The calls are chained in a compiled loop, as a sampler's are."""
    both, calls = jax.value_and_grad(function, argnums=range(size)), 50

    def step(_: Any, at: Any) -> Any:
        value, slopes = both(*at)
        return at + 1e-12 * (value + sum(slopes))

    run = jax.jit(lambda at: jax.lax.fori_loop(0, calls, step, at))
    start = jnp.array(point)
    return seconds(lambda: run(start).block_until_ready()) / calls


def row(name: str, law: Law) -> list[str]:
    model = law.model()
    log_prior, size, start = model.prior().log(), len(model.params), time.process_time()
    ours = log_prior.to_numpy()
    ours(*law.point)
    export = time.process_time() - start
    points = np.array(law.point) * np.exp(np.random.default_rng(0).uniform(-0.5, 0.5, (MANY, len(law.point))))
    with np.errstate(all="ignore"):
        expected = np.array([by_scipy(law, *point) for point in points[:10]])
        peer = seconds(partial(by_scipy, law, *law.point))
    error = np.ptp(ours(*points.T)[:10] - expected)  # a log-prior's constant is arbitrary
    one, many = seconds(partial(ours, *law.point)), seconds(partial(ours, *points.T.copy())) / MANY
    cells = [name, str(law.shapes), f"{export:.1f}", f"{error:.0e}", f"{one * 1e6:.1f}", f"{peer / one:.3g}"]
    cells.append(f"{peer / many:.3g}")
    if law.log_density is None or "--numpy" in sys.argv:
        return [*cells, "", ""]
    mine, theirs = (
        seconds_in_jax(function, law.point, size)
        for function in (log_prior.to_jax(), by_gauss_legendre(law, size))
    )
    return [*cells, f"{mine * 1e6:.2f}", f"{theirs / mine:.3g}"]


def distances() -> None:
    """A mean that holds an integral: the log-likelihood of supernovae at 1,000 redshifts."""
    distance = "(1 + z)*Integral(1/sqrt(m*(1 + u)^3 + 1 - m), (u, 0, z))"
    model = F.normal.regression(
        mu=f"a + 5*log({distance})/log(10)", params="a real, 0 < m < 1", varying="z > 0"
    )
    random, (nodes, weights) = np.random.default_rng(0), np.polynomial.legendre.leggauss(32)
    z = random.uniform(0.01, 2, 1000)

    def mean(a: float, m: float) -> Any:
        u = z[:, None] * (nodes + 1) / 2
        return a + 5 * np.log10((1 + z) * z / 2 * ((m * (1 + u) ** 3 + 1 - m) ** -0.5 @ weights))

    def by_hand() -> float:
        return np.sum(-(((x - mean(43, 0.3)) / 0.2) ** 2) / 2 - np.log(0.2) - LOG_ROOT_2PI)

    x = mean(43, 0.3) + 0.2 * random.normal(size=len(z))
    ours = partial(model.likelihood().log().to_numpy(), a=43, m=0.3, sigma=0.2, x=x, z=z)
    np.testing.assert_allclose(ours(), by_hand(), rtol=1e-10)
    print("\n| 1,000 supernova distances | ms |\n|---|---|")
    print(f"| `to_numpy()` | {seconds(ours) * 1e3:.1f} |")
    print(f"| 32 Gauss–Legendre nodes by hand, with no error estimate | {seconds(by_hand) * 1e3:.1f} |")


if __name__ == "__main__":
    jax.config.update("jax_enable_x64", True)
    wanted = [name for name in sys.argv[1:] if not name.startswith("--")] or [*LAWS, "distances"]
    head = "law | shapes | export, s | difference | NumPy, µs | ratio at 1 | ratio at 200 | JAX, µs | ratio"
    print(f"| {head} |\n{'|---' * (head.count('|') + 1)}|")
    for name in wanted:
        if name in LAWS:
            print(f"| {' | '.join(row(name, LAWS[name]))} |", flush=True)
    if "distances" in wanted:
        distances()
