"""The time to derive the priors of joint laws and regressions, and the cost of a regression's prior by rows.

Each regression has 10 coefficients. For those, plain SymPy is asked only for one observation's metric.

python benchmarks/models.py derive [--limit 20]
OMP_NUM_THREADS=1 python benchmarks/models.py rows
"""

import argparse
import multiprocessing
import time
import timeit
from functools import partial

import numpy as np
import sympy
import sympy.stats

import jeffreys_sym as js

COEFFICIENTS = 10
COVARIATES = [f"t{k}" for k in range(1, COEFFICIENTS)]
PREDICTOR = "(b0 + " + " + ".join(f"b{k}*t{k}" for k in range(1, COEFFICIENTS)) + ")"
REGRESSIONS = {
    "linear": ("exp(-(y-eta)^2/(2*sigma^2))/(sqrt(2*pi)*sigma)", "y real"),
    "logistic": ("exp(y*eta)/(1+exp(eta))", "y in 0..1"),
    "probit": ("Phi(eta)^y*(1-Phi(eta))^(1-y)", "y in 0..1"),
    "Poisson": ("exp(y*eta-exp(eta))/y!", "y in 0..oo"),
}


def regression(name):
    density, support = REGRESSIONS[name]
    params = [f"b{k} real" for k in range(COEFFICIENTS)] + ["sigma > 0"] * ("sigma" in density)
    known = ", ".join(f"{t} real" for t in COVARIATES)
    one = js.Model(density.replace("eta", PREDICTOR), support, ", ".join(params), known=known)
    return one.repeated(varying=COVARIATES)


def elliptical(size, *freedom):
    mean = list(sympy.symbols(f"m:{size}", real=True))
    scatter = sympy.Matrix(size, size, lambda i, k: sympy.Symbol(f"c{min(i, k)}{max(i, k)}", real=True))
    family = sympy.stats.MultivariateT if freedom else sympy.stats.MultivariateNormal
    return js.Model.from_random_variable(family("X", mean, scatter, *freedom))


MODELS = {
    "bivariate normal": lambda: js.families.bivariate_normal,
    "trivariate normal": lambda: elliptical(3),
    "bivariate t": lambda: js.families.bivariate_t,
    "trivariate t": lambda: elliptical(3, 5),
    "Dirichlet": lambda: js.families.dirichlet,
    "trinomial": lambda: js.families.trinomial,
    "normal-gamma": lambda: js.families.normal_gamma,
    **{f"{name} regression": lambda name=name: regression(name) for name in REGRESSIONS},
}


def ours(name):
    start = time.process_time()
    prior = MODELS[name]().prior()
    return time.process_time() - start if prior.closed_form else None


def plain_sympy(name):
    """Minus the mean of the log-density's Hessian, by `integrate` and `summation`; then its determinant."""
    law = MODELS[name]().law
    start = time.process_time()
    log = sympy.expand_log(sympy.log(law.density), force=True)

    def mean(value):
        if not value.has(*law.support.symbols):
            return value
        value *= law.density
        for span in reversed(law.support.nested()):
            value = (sympy.summation if span.integer else sympy.integrate)(
                value, (span.symbol, span.low, span.high)
            )
        return sympy.simplify(value)

    metric = (-sympy.hessian(log, law.params.symbols)).applyfunc(mean)
    if metric.has(sympy.Integral, sympy.Sum):
        return None
    if law.repeats is None:
        sympy.factor(metric.det())
    return time.process_time() - start


def in_new_process(work, name, limit):
    """Seconds with cold caches, or `None` for no closed form within the limit."""
    with multiprocessing.get_context("spawn").Pool(1, initializer=warm_up) as pool:
        pool.apply(int)
        try:
            return pool.apply_async(work, (name,)).get(limit)
        except multiprocessing.TimeoutError:
            return None


def warm_up():
    """Imports are not part of the time."""
    js.families.weibull.prior()
    js.families.poisson.repeated().prior()


def derive(limit):
    print(f"| model | declaration and prior (s) | plain SymPy (s) | SymPy / ours |\n{'|---' * 4}|")
    for name in MODELS:
        times = [in_new_process(work, name, limit) for work in (ours, plain_sympy)]
        cells = [f"no closed form in {limit:g} s" if t is None else f"{t:.2f}" for t in times]
        ratio = "" if None in times else f"{times[1] / times[0]:.1f}"
        print(f"| {name} | {cells[0]} | {cells[1]} | {ratio} |", flush=True)


def best(*calls, number):
    """The best time of each, taken in turns so that a busy machine slows them alike."""
    return np.min([[timeit.timeit(call, number=number) / number for call in calls] for _ in range(9)], axis=0)


def peer(name, x, rng):
    """The model in statsmodels. Under a canonical link, minus its Hessian is the metric."""
    import statsmodels.api as sm

    y = rng.integers(2, size=len(x)).astype(float)
    if name == "probit":
        model = sm.GLM(y, x, family=sm.families.Binomial(sm.families.links.Probit()))
        return partial(model.hessian, observed=False)
    return {"logistic": sm.Logit, "Poisson": sm.Poisson}[name](y, x, check_rank=False).hessian


def rows():
    rng, counts = np.random.default_rng(0), (10**3, 10**4, 10**5, 10**6)
    print(f"| regression | {' | '.join(f'ratio at {n:,} rows' for n in counts)} | ns a row |\n{'|---' * 6}|")
    for name, centre in (("logistic", 0), ("probit", 0), ("Poisson", 0), ("logistic", 2000)):
        function, cells = regression(name).prior().log().to_numpy(), []
        b = rng.normal(size=COEFFICIENTS) / 3
        b[-1] /= 1 + centre
        for count in counts:
            x = np.vstack([np.ones(count), rng.normal(size=(len(COVARIATES), count))])
            x[-1] += centre
            hessian = peer(name, x.T, rng)
            calls = partial(function, *b, *x[1:]), lambda f=hessian, b=b: np.linalg.slogdet(-f(b))[1] / 2
            np.testing.assert_allclose(*(call() for call in calls), rtol=1e-8)
            mine, theirs = best(*calls, number=max(1, 20_000 // count))
            cells.append(f"{theirs / mine:.2f}")
        label = name + ", one covariate 2000 ± 1" * bool(centre)
        print(f"| {label} | {' | '.join(cells)} | {1e9 * mine / count:.0f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["derive", "rows"])
    parser.add_argument("--limit", type=float, default=20, help="seconds allowed for each derivation")
    options = parser.parse_args()
    derive(options.limit) if options.part == "derive" else rows()
