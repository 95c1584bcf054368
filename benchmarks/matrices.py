"""The cost of priors with matrices, beside the same prior written by hand, in one run.

OMP_NUM_THREADS=1 python benchmarks/matrices.py [derive | written | numpy | jax | gaussian]
"""

import argparse
import time
import timeit

import numpy as np
from scipy import linalg

import jeffreys_sym as js

F = js.families
DESIGNS = ((200, 5), (10_000, 20), (2_000, 100))
REGRESSIONS = {
    "logistic": (lambda: F.bernoulli, {"p": "expit(X @ beta)"}),
    "gamma": (lambda: F.gamma, {"beta": "alpha/exp(X @ beta)"}),
    "Student's t": (lambda: F.student_t, {"mu": "X @ beta"}),
    "censored Weibull": (lambda: F.weibull.censored(high="c"), {"lambda": "exp(X @ beta)"}),
}


def seconds(*calls, budget=1.0):
    """The best time of each. They take turns in short runs, so that a busy machine slows them alike."""
    timers = [timeit.Timer(call) for call in calls]
    once = sum(timer.timeit(1) for timer in timers)
    number = max(1, int(0.002 / once))
    rounds = max(2, int(budget / (once * number)))
    return np.min([[timer.timeit(number) / number for timer in timers] for _ in range(rounds)], axis=0)


def table(*heads):
    print(f"| {' | '.join(heads)} |\n{'|---' * len(heads)}|")


def design(rows, columns):
    rng = np.random.default_rng(0)
    x = np.column_stack([np.ones(rows), rng.normal(size=(rows, columns - 1))])
    return rng.normal(size=columns) / np.sqrt(columns), x


def logistic_prior():
    return F.bernoulli.regression(p="expit(X @ beta)").prior().log()


def derive():
    F.poisson.regression({"lambda": "exp(X @ beta)"}).prior()  # Imports are not part of the time.
    table("regression", "its prior (s)", "the prior of one observation (s)")
    for name, (law, formulas) in REGRESSIONS.items():
        one = law()
        calls = (lambda one=one, formulas=formulas: one.regression(formulas).prior(), one.prior)
        times = [timeit.timeit(call, number=1, timer=time.process_time) for call in calls]
        print(f"| {name} | {times[0]:.2f} | {times[1]:.2f} |", flush=True)


def written_out():
    """A logistic regression whose coefficients are typed one by one, from its text to its exported prior."""
    logistic_prior().to_numpy()  # Imports are not part of the time.
    table("coefficients written out", "seconds")
    for size in (5, 25, 50):
        eta = " + ".join(["b0", *(f"b{k}*t{k}" for k in range(1, size))])
        params, columns = [f"b{k} real" for k in range(size)], [f"t{k}" for k in range(1, size)]
        start = time.process_time()
        one = js.Model(
            f"dbinom(y, 1, expit({eta}))", "y in 0..1", params, known=[f"{t} real" for t in columns]
        )
        one.repeated(varying=columns).prior().log().to_numpy()
        print(f"| {size} | {time.process_time() - start:.2f} |", flush=True)


def in_numpy():
    """Under the canonical link, minus the Hessian of statsmodels is the metric. It has no gradient of it."""
    import statsmodels.api as sm

    value, slope = logistic_prior().to_numpy(), logistic_prior().grad().to_numpy()
    table("design", "value (ms)", "statsmodels / ours", "gradient (ms)", "statsmodels and leverages / ours")
    for shape in (*DESIGNS, (1_000_000, 10), (5_000, 500)):
        beta, x = design(*shape)
        peer = sm.Logit(np.arange(len(x)) % 2, x, check_rank=False)

        def by_hand(beta=beta, x=x, peer=peer):
            p = peer.predict(beta)
            leverages = np.einsum("ij,ij->i", x @ np.linalg.inv(-peer.hessian(beta)), x) * p * (1 - p)
            return x.T @ (leverages * (0.5 - p))

        calls = (
            lambda beta=beta, x=x: value(beta, x),
            lambda beta=beta, peer=peer: np.linalg.slogdet(-peer.hessian(beta))[1] / 2,
            lambda beta=beta, x=x: slope(beta, x),
            by_hand,
        )
        for ours, theirs in (calls[:2], calls[2:]):
            np.testing.assert_allclose(ours(), theirs(), rtol=1e-8, atol=1e-10)
        a, b, c, d = seconds(*calls)
        print(
            f"| {shape[0]:,} × {shape[1]} | {1e3 * a:.3f} | {b / a:.2f} | {1e3 * c:.3f} | {d / c:.2f} |",
            flush=True,
        )


def in_jax():
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)

    def by_hand(beta, x):
        p = jax.nn.sigmoid(x @ beta)
        return jnp.linalg.slogdet(x.T @ (x * (p * (1 - p))[:, None]))[1] / 2

    functions = [jax.jit(jax.value_and_grad(f)) for f in (logistic_prior().to_jax(), by_hand)]
    table("design", "value and gradient (ms)", "by hand / ours")
    for shape in DESIGNS:
        arguments = tuple(map(jnp.asarray, design(*shape)))
        calls = [lambda f=f, arguments=arguments: jax.block_until_ready(f(*arguments)) for f in functions]
        np.testing.assert_allclose(*(np.hstack(call()) for call in calls), rtol=1e-8, atol=1e-10)
        ours, theirs = seconds(*calls)
        print(f"| {shape[0]:,} × {shape[1]} | {1e3 * ours:.3f} | {theirs / ours:.2f} |", flush=True)


def gaussian():
    model = js.Model.gaussian(
        "m", "s^2*exp(-abs(t[i] - t[j])/r) + v*(i == j)", "m real, s, r, v > 0", varying="t real"
    )
    function = model.prior().log().to_numpy()

    def by_hand(m, s, r, v, t):
        gap, one = abs(t[:, None] - t), np.eye(len(t))
        kernel = np.exp(-gap / r)
        factor = linalg.cho_factor(s**2 * kernel + v * one)
        slopes = [linalg.cho_solve(factor, d) for d in (2 * s * kernel, s**2 * kernel * gap / r**2, one)]
        metric = [[np.einsum("ij,ji", a, b) / 2 for a in slopes] for b in slopes]
        return (np.linalg.slogdet(metric)[1] + np.log(linalg.cho_solve(factor, np.ones(len(t))).sum())) / 2

    table("rows", "log-prior (ms)", "by hand / ours")
    for rows in (100, 2000):
        t = np.random.default_rng(0).uniform(0, 100, rows)
        calls = [lambda f=f, t=t: f(0.0, 1.2, 3.0, 0.3, t) for f in (function, by_hand)]
        if rows == 100:  # They differ by a constant.
            gaps = [function(0.0, s, 3.0, 0.3, t) - by_hand(0.0, s, 3.0, 0.3, t) for s in (1.2, 2.0)]
            np.testing.assert_allclose(*gaps, atol=1e-9)
        ours, theirs = seconds(*calls)
        print(f"| {rows:,} | {1e3 * ours:.1f} | {theirs / ours:.2f} |", flush=True)


if __name__ == "__main__":
    parts = {"derive": derive, "written": written_out, "numpy": in_numpy, "jax": in_jax, "gaussian": gaussian}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts, nargs="?", help="by default, all of them")
    chosen = parser.parse_args().part
    for name in [chosen] if chosen else parts:
        parts[name]()
        print()
