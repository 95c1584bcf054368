"""Exported functions beside `sympy.lambdify(modules="scipy", cse=True)` of the same expression.

Run `python benchmarks/exports.py`. A ratio is lambdify's time over ours, so more is better.
"""

from __future__ import annotations

import time
import timeit
import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import sympy as sp

from jeffreys_sym.algebra.ranges import Domain, Range
from jeffreys_sym.codegen.targets import to_numpy
from jeffreys_sym.numerics.spec import Observations, Spec

SIZES = (1, 1_000, 1_000_000)
mu, rho = sp.symbols("mu rho", real=True)
a, b, nu, sigma, p = sp.symbols("a b nu sigma p", positive=True)
RANGES = {mu: Range(mu), rho: Range(rho, -sp.S.One, sp.S.One), p: Range(p, sp.S.Zero, sp.S.One)}


def trigamma(x: sp.Expr) -> sp.Expr:
    return sp.polygamma(1, x)


def spec(expr: Any, *symbols: sp.Symbol, outside: sp.Expr = -sp.oo) -> Spec:
    return Spec(
        expr, symbols, Domain(tuple(RANGES.get(s, Range(s, sp.S.Zero)) for s in symbols)), outside=outside
    )


T_SHAPE = trigamma(nu / 2) - trigamma((nu + 1) / 2) - 2 * (nu + 3) / (nu * (nu + 1) ** 2)
CASES = {
    "t, log-prior": spec(
        (sp.log(nu) + sp.log(nu + 1) + sp.log(T_SHAPE)) / 2 - sp.log(nu + 3) - 2 * sp.log(sigma),
        mu,
        sigma,
        nu,
    ),
    "gamma, log-prior": spec(sp.log(a * trigamma(a) - 1) / 2 - sp.log(b), a, b),
    "beta, log-prior": spec(
        sp.log(trigamma(a) * trigamma(b) - (trigamma(a) + trigamma(b)) * trigamma(a + b)) / 2, a, b
    ),
    "normal, prior": spec(sigma**-2, mu, sigma, outside=sp.S.Zero),
    "normal, log-prior": spec(-2 * sp.log(sigma), mu, sigma),
    "binomial, prior": spec(1 / sp.sqrt(p * (1 - p)), p, outside=sp.S.Zero),
    "binomial, log-prior": spec(-sp.log(p) / 2 - sp.log(1 - p) / 2, p),
    "correlation, prior": spec(1 / (a**2 * b**2 * (1 - rho**2) ** 2), a, b, rho, outside=sp.S.Zero),
    "Pareto, prior": spec(1 / (sigma * (1 + a) * sp.sqrt(1 + 2 * a)), sigma, a, outside=sp.S.Zero),
    "censored, log-prior": spec(sp.log(1 - sp.exp(-a * p)) / 2 - sp.log(a), a, p),
    "exponential, I2": spec((a - b) ** 2 / (a * b), a, b, outside=sp.nan),
    "exponential, I1": spec(2 - 4 * sp.sqrt(a * b) / (a + b), a, b, outside=sp.nan),
}


def draw(symbol: sp.Symbol, size: int, rng: np.random.Generator) -> Any:
    """Shapes and scales are log-uniform in 0.1 to 1000."""
    x = rng.uniform(0, 1, size)
    x = x if symbol == p else 2 * x - 1 if symbol in RANGES else 10 ** (4 * x - 1)
    return x if size > 1 else float(x[0])


def seconds(*calls: Callable[[], Any], number: int) -> list[float]:
    """The best time of each, taken in turns so that a busy machine slows them alike."""
    rounds = [
        [timeit.timeit(call, number=number, timer=time.process_time) / number for call in calls]
        for _ in range(7)
    ]
    return list(np.min(rounds, axis=0))


def peak_bytes(call: Callable[[], Any]) -> int:
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def formulas(rng: np.random.Generator) -> None:
    print("| formula | export, s | ratio at 1 | at 1,000 | at 1,000,000 | ns a point | bytes a point |")
    print("|---|---|---|---|---|---|---|")
    for name, case in CASES.items():
        start = time.process_time()
        ours = to_numpy(case)
        export, theirs, ratios = (
            time.process_time() - start,
            sp.lambdify(case.symbols, case.expr, "scipy", cse=True),
            [],
        )
        for size in SIZES:
            args = [draw(symbol, size, rng) for symbol in case.symbols]
            np.testing.assert_allclose(ours(*args), theirs(*args), rtol=1e-5, atol=1e-12)
            calls = partial(ours, *args), partial(theirs, *args)
            mine, peer = seconds(*calls, number=min(2000, 50_000 // size + 1))
            ratios.append(f"{peer / mine:.2f}")
        cells = [
            name,
            f"{export:.3f}",
            *ratios,
            f"{mine * 1e9 / size:.1f}",
            f"{peak_bytes(calls[0]) / size:.1f}",
        ]
        print(f"| {' | '.join(cells)} |")


def logistic_regression(size: int) -> Spec:
    i, n = sp.symbols("i n", integer=True)
    slopes, columns = sp.symbols(f"b:{size}", real=True), sp.symbols(f"t1:{size}", real=True)
    x = [1, *(sp.IndexedBase(t)[i] for t in columns)]
    e = sp.exp(sum(c * v for c, v in zip(slopes, x, strict=True)))
    metric = sp.ImmutableMatrix([[sp.Sum(u * v * e / (1 + e) ** 2, (i, 1, n)) for u in x] for v in x])
    domain = Domain(tuple(map(Range, slopes + columns)))
    expr = sp.log(sp.Determinant(metric)) / 2
    return Spec(expr, domain.symbols, domain, outside=-sp.oo, observations=Observations(n, i, columns))


def regression(rng: np.random.Generator, size: int = 10) -> None:
    case, start = logistic_regression(size), time.process_time()
    ours = to_numpy(case)
    print(
        f"\nLogistic regression with {size} coefficients, exported in {time.process_time() - start:.2f} s\n"
    )
    print("| rows | ns a row | peak memory over that of the covariates |\n|---|---|---|")
    for rows in (1_000, 10_000, 100_000, 1_000_000):
        covariates = rng.normal(size=(size - 1, rows))
        call = partial(ours, *rng.normal(size=size) / 3, *covariates)
        (mine,) = seconds(call, number=1)
        print(f"| {rows:,} | {mine * 1e9 / rows:.0f} | {peak_bytes(call) / covariates.nbytes:.1f} |")


if __name__ == "__main__":
    generator = np.random.default_rng(0)
    formulas(generator)
    regression(generator)
