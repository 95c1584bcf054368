"""The cost of a check of invariance, as a multiple of deriving the prior.

python benchmarks/invariance.py [--repeats 5]

Each timing starts from a new Model with SymPy's cache cleared, and a check includes deriving the old prior.
"""

import argparse
import time

from sympy.core.cache import clear_cache

import jeffreys_sym as js

STUDENT = (
    "gamma((nu+1)/2)/(gamma(nu/2)*sqrt(pi*nu)*sigma)*(1+((x-mu)/sigma)^2/nu)^(-(nu+1)/2)",
    "x real",
    "mu real, sigma > 0, nu > 0",
)
PEARSON_VII = (
    "gamma(m)/(sqrt(pi)*gamma(m-1/2)*sigma)*(1+((x-mu)/sigma)^2)^(-m)",
    "x real",
    "mu real, sigma > 0, m > 1/2",
)
GAMMA_3 = (
    "((x-mu)/sigma)^(k-1)*exp(-(x-mu)/sigma)/(sigma*gamma(k))",
    "x > mu",
    "mu real, sigma > 0, k > 0",
)
PEARSON_I = (
    "((x-mu)/sigma)^(a-1)*(1-(x-mu)/sigma)^(b-1)/(sigma*beta(a,b))",
    "mu < x < mu + sigma",
    "mu real, sigma > 0, a > 0, b > 0",
)
GAMMA = ("beta^alpha*x^(alpha-1)*exp(-beta*x)/gamma(alpha)", "x > 0", "alpha > 0, beta > 0")
COIN = ("p^k*(1-p)^(1-k)", "k in 0..1", "0 < p < 1")


def change_23(shapes):
    return f"mu' = mu + sigma*f({shapes}), sigma' = sigma*g({shapes})"


CASES = [
    ("coin, logit", COIN, "e = log(p/(1-p))", {}),
    ("gamma, mean and shape", GAMMA, "m = alpha/beta, k = alpha", {}),
    ("t, (23)", STUDENT, change_23("nu"), {}),
    ("t, (23) and h", STUDENT, change_23("nu") + ", nu' = h(nu)", {}),
    ("t, (23), reference", STUDENT, change_23("nu"), {"rule": "reference", "order": ["nu", "mu", "sigma"]}),
    ("t, location-scale", STUDENT, "sigma' = sigma*sqrt(nu)", {"rule": "location-scale"}),
    ("Pearson VII, (23)", PEARSON_VII, change_23("m"), {}),
    ("three-parameter gamma, (23)", GAMMA_3, change_23("k"), {}),
    ("Pearson I, (23)", PEARSON_I, change_23("a, b"), {}),
]


def seconds(declaration, method, *args, **options):
    model = js.Model(*declaration)
    clear_cache()
    start = time.process_time()
    getattr(model, method)(*args, **options)
    return time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    repeats = range(parser.parse_args().repeats)
    print("| case | holds | prior, ms | check, ms | ratio |\n|---|---|---|---|---|")
    for name, declaration, change, options in CASES:
        holds = js.Model(*declaration).check_invariance(change, **options).holds
        prior = min(seconds(declaration, "prior", **options) for _ in repeats)
        check = min(seconds(declaration, "check_invariance", change, **options) for _ in repeats)
        print(f"| {name} | {holds} | {1000 * prior:.0f} | {1000 * check:.0f} | {check / prior:.1f} |")


if __name__ == "__main__":
    main()
