"""Formulas from the literature as specs, and their values by plain mpmath at a very high precision."""

import json
import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import mpmath
import numpy as np
import sympy as sp

from jeffreys_sym.algebra.ranges import Domain, Range, symbol_for
from jeffreys_sym.functions.zeta import zeta_derivative
from jeffreys_sym.numerics.spec import Observations, Spec

PRIORS = {
    row["name"]: row for row in json.loads((Path(__file__).parents[1] / "corpus/priors.json").read_text())
}
INDEX, COUNT = sp.Symbol("i", integer=True), sp.Symbol("n", integer=True, positive=True)


def declare(ranges):
    names, found = {"zeta_derivative": zeta_derivative, "i": INDEX, "n": COUNT}, []
    for clause in ranges.split(", "):
        if m := re.fullmatch(r"(.+) < (\w+) < (.+)", clause):
            low, name, high = m.groups()
        elif m := re.fullmatch(r"(\w+) in (.+)\.\.(.+)", clause):
            name, low, high = m.groups()
        else:
            name, low = re.fullmatch(r"(\w+) (?:> (.+)|real)", clause).groups()
            low, high = low or "-oo", "oo"
        low, high = sp.sympify(low, names), sp.sympify(high, names)
        names[name] = symbol_for(name, low, high, ".." in clause)
        found.append(Range(names[name], low, high, ".." in clause))
    return names, Domain(tuple(found))


def formula(text, ranges, varying=(), conditions="True", **options):
    names, domain = declare(ranges)
    columns = tuple(names[t] for t in varying)
    names |= {t.name: (lambda i, t=t: sp.IndexedBase(t)[i]) for t in columns}
    expr = sp.sympify(text, names)
    return Spec(
        sp.ImmutableMatrix(expr) if isinstance(expr, list) else expr,
        domain.symbols,
        domain,
        sp.S(sp.sympify(conditions, names)),
        observations=Observations(COUNT, INDEX, columns) if columns else None,
        **options,
    )


def prior(name):
    row = PRIORS[name]
    known = {"censored-exponential": "c > 0", "pc-correlation": "lam > 0"}.get(name, row.get("known"))
    ranges = ", ".join(filter(None, [row["params"], known]))
    return formula(row["prior"], ranges, ["t"] if "t(i)" in row["prior"] else (), outside=sp.S.Zero)


def log(spec):
    return replace(spec, expr=sp.log(spec.expr), outside=-sp.oo)


def gradient(spec, count=None):
    column = sp.ImmutableMatrix([spec.expr.diff(s) for s in spec.symbols[:count]])
    column = column.replace(sp.DiracDelta, lambda _: 0)
    return replace(spec, expr=column, vector=True, outside=sp.nan)


def reference(spec, *columns, digits=150):
    """The formula as written. Each point is moved by 1e-25 of itself, off any removable singularity."""
    spec = replace(spec, expr=spec.expr.replace(sp.Derivative, lambda f, by: zeta_derivative(1, *f.args, 1)))
    f = sp.lambdify(spec.symbols, list(spec.expr) if spec.expr.is_Matrix else [spec.expr], "mpmath", cse=True)
    with mpmath.workdps(digits):
        points = zip(*np.broadcast_arrays(*map(np.atleast_1d, columns)), strict=True)
        nudges = [mpmath.mpf(10) ** -25 * (k + 1) for k in range(len(columns))]
        moved = (
            [mpmath.mpf(float(x)) + h * (abs(x) or 1) for x, h in zip(p, nudges, strict=True)] for p in points
        )
        values = np.array([[float(v) for v in f(*point)] for point in moved])
    return values.reshape(-1, *(spec.expr.shape[: 2 - spec.vector] if spec.expr.is_Matrix else ()))


@cache
def logistic_prior(size):
    """The log of Jeffreys' prior for a logistic regression with an intercept, and its gradient."""
    columns = [f"t{k}" for k in range(1, size)]
    ranges = ", ".join(f"{name} real" for name in [*(f"b{k}" for k in range(size)), *columns])
    spec = formula("0", ranges, columns)
    x = [1, *(sp.IndexedBase(t)[INDEX] for t in spec.symbols[size:])]
    e = sp.exp(sum(b * v for b, v in zip(spec.symbols, x, strict=False)))

    @cache
    def total(weight, product):
        return sp.Sum(weight * product, (INDEX, 1, COUNT))

    def matrix(weight):
        return sp.ImmutableMatrix([[total(weight, u * v) for u in x] for v in x])

    metric = matrix(e / (1 + e) ** 2)
    slopes = [sp.Trace(sp.MatMul(sp.Inverse(metric), matrix(v * e * (1 - e) / (1 + e) ** 3))) / 2 for v in x]
    value = replace(spec, expr=sp.log(sp.Determinant(metric)) / 2, outside=-sp.oo)
    return value, replace(spec, expr=sp.ImmutableMatrix(slopes), vector=True)


def logistic_oracle(b, columns, kind=float):
    with mpmath.workdps(80):
        x = mpmath.matrix([[1, *map(float, row)] for row in np.transpose(columns)])
        eta = x * mpmath.matrix(list(map(float, b)))
        weights = [1 / (2 * mpmath.cosh(e / 2)) ** 2 for e in eta]
        metric = x.T * mpmath.diag(weights) * x
        inverse = metric**-1
        rates = [
            -w * mpmath.tanh(eta[r] / 2) * (x[r, :] * inverse * x[r, :].T)[0] for r, w in enumerate(weights)
        ]
        return kind(mpmath.log(mpmath.det(metric)) / 2), [kind(s / 2) for s in x.T * mpmath.matrix(rates)]


def hostile_names():
    """A spec whose symbols have awkward names, values for them, and its value there."""
    names = [
        "lambda",
        "mu'",
        "mu_prime",
        "e",
        "pi",
        "gamma",
        "np",
        "_1",
        "v1",
        "σ",
        "sigma",
        "2",
        "log",
        "real",
        "self",
        "f",
        "f0_horner",
    ]
    symbols = [
        sp.Symbol(name, positive=True) for name in [*names, "x); import os #\n", "a__", "\\hat{x}", ""]
    ]
    symbols.append(sp.Dummy("e", positive=True))
    values = np.arange(1.0, len(symbols) + 1)
    expr = sum(sp.log(s + 1) * k for k, s in enumerate(symbols, 1)) * sp.E + sp.pi * sp.gamma(symbols[5])
    domain = Domain(tuple(Range(s, sp.S.Zero) for s in symbols))
    return Spec(expr, tuple(symbols), domain), values, np.log1p(values) @ values * np.e + np.pi * 120


def assert_close(found, expected, tolerance, floor=0.0):
    """Relative to the expected value, or to `floor` if that is larger."""
    found, expected = np.asarray(found, dtype=float), np.asarray(expected, dtype=float)
    assert found.shape == expected.shape
    with np.errstate(all="ignore"):
        error = np.where(found == expected, 0, np.abs(found - expected) / np.maximum(np.abs(expected), floor))
    worst = np.unravel_index(np.argmax(np.nan_to_num(error, nan=np.inf)), error.shape)
    assert error[worst] <= tolerance, f"at {worst}: {found[worst]!r}, not {expected[worst]!r}"


def logs(low, high, count=40):
    return np.geomspace(low, high, count)


def around(centre, count=12, widest=0.45):
    offsets = logs(1e-12, widest, count)
    return centre + np.concatenate([-offsets, [0], offsets, np.linspace(-widest, widest, count)])


def pairs(values):
    return tuple(axis.ravel() for axis in np.meshgrid(values, values))


_A = "besseli(1,k)/besseli(0,k)"
_MILLS = "sqrt(2/pi)*exp(-m**2/(2*s**2))/(1+erf(m/(s*sqrt(2))))"
_WIDE = logs(1e-6, 1e12)

# Cancellation that the plan removes in every target.
SMOOTH_PRIORS = {
    "t": (prior("student-t-jeffreys"), (0.3, 2.0, logs(1e-3, 1e12, 60))),
    "gamma": (prior("gamma-jeffreys"), (_WIDE, 2.0)),
    "gamma reference": (prior("gamma-reference-shape"), (_WIDE, 2.0)),
    "beta": (prior("beta"), pairs(logs(1e-4, 1e12, 6))),
    "extreme value": (prior("gev-jeffreys"), (0.3, 2.0, np.append(around(0), [2, 30, 200]))),
    "von Mises": (
        formula(f"sqrt(k*{_A}*(1 - {_A}/k - ({_A})**2))", "k > 0", outside=sp.S.Zero),
        (logs(1e-6, 1e6),),
    ),
    "censored": (prior("censored-exponential"), (logs(1e-12, 1e6), 1.5)),
    "penalised": (prior("pc-correlation"), (np.append(around(0, widest=0.9)[13:], 1 - 1e-12), 1.5)),
    "ratio of shapes": (
        formula("sqrt(d*polygamma(1, d/p) - p)/p", "d > 0, p > 0", outside=sp.S.Zero),
        (_WIDE, 0.7),
    ),
    "truncated exponential": (
        formula("sqrt(1/r**2 - T**2*exp(-r*T)/(1 - exp(-r*T))**2)", "r > 0, T > 0", outside=sp.S.Zero),
        (logs(1e-9, 1e5), 1.5),
    ),
    "truncated Poisson": (
        formula("sqrt(exp(r)*(exp(r) - 1 - r)/(r*(exp(r) - 1)**2))", "r > 0", outside=sp.S.Zero),
        (logs(1e-9, 1e5),),
    ),
    "zipf": (
        formula(
            "sqrt(zeta_derivative(2,s,1)/zeta(s) - zeta_derivative(1,s,1)**2/zeta(s)**2)",
            "s > 1",
            outside=sp.S.Zero,
        ),
        (1 + logs(1e-8, 100, 12),),
    ),
    "maximal data information": (
        formula("b*exp((a - 1)*polygamma(0, a) - a)/gamma(a)", "a > 0, b > 0", outside=sp.S.Zero),
        (logs(1e-2, 1e12), 2.0),
    ),
    "complementary log-log": (
        formula("exp(x)/sqrt(exp(exp(x)) - 1)", "x real", outside=sp.S.Zero),
        (np.array([-30, -3, 0.5, 4, 44, 69]),),
    ),
    "logit": (formula("exp(x/2)/(1 + exp(x))", "x real", outside=sp.S.Zero), (np.linspace(-1300, 1300, 20),)),
}

SMOOTH_VALUES = {
    "Kumaraswamy": (
        formula(
            "[[(1 + b/(b-2)*((polygamma(0,b) - polygamma(0,2))**2 - (polygamma(1,b) - polygamma(1,2))))/a**2,"
            " -(polygamma(0,b+1) - polygamma(0,2))/(a*(b-1))]]",
            "a > 0, b > 0",
        ),
        (2.3, np.concatenate([around(1), around(2), logs(1e-6, 1e9, 10)])),
    ),
    "gamma ratio": (formula("gamma((v+1)/2)/gamma(v/2)/sqrt(v) - 1/sqrt(2)", "v > 0"), (logs(1e-3, 1e4),)),
    "truncated normal": (
        formula(f"(1 - m/s*{_MILLS} - ({_MILLS})**2)/s**2", "m real, s > 0"),
        (np.linspace(-20, 40, 25), 1.3),
    ),
    "Laplace I1": (
        formula(
            "2 - 4*sqrt(s*z)*(s*exp(-Abs(m)/(2*s)) - z*exp(-Abs(m)/(2*z)))/(s**2 - z**2)",
            "m real, s > 0, z > 0",
        ),
        (0.7, 1.3, around(1.3)),
    ),
    "polylog": (
        formula("[[polylog(2, z), polylog(3, z)]]", "-oo < z < 1"),
        (np.append(np.linspace(-3, 0.99, 14), [1e-9, -1e9]),),
    ),
    "expint": (
        formula("[[exp(x)*expint(1, x), expint(3, x/99), exp(x)*Ei(-x)]]", "x > 0"),
        (logs(1e-6, 1e4, 25),),
    ),
    "elliptic": (formula("[[elliptic_k(m), elliptic_e(m)]]", "-oo < m < 1"), (1 - logs(1e-15, 1e6, 15),)),
    "negative arguments": (
        formula("[[gamma(x), polygamma(0, x), polygamma(1, x), polygamma(3, x), besseli(1, x)]]", "x real"),
        (np.linspace(-7.3, 6.1, 12),),
    ),
    "incomplete gamma": (
        formula("[[lowergamma(a, x)/gamma(a), uppergamma(a, x)/gamma(a)]]", "a > 0, x > 0"),
        (logs(0.1, 300, 8), logs(0.2, 280, 8)),
    ),
    "corners": (
        formula(
            "Piecewise((sqrt(x), x > 0), (log(1 - x), True)) + Max(x, 1)*atan(x) + sign(x)*Min(x, 2)**2",
            "x real",
        ),
        (np.linspace(-3.1, 3, 9),),
    ),
}

# Cancellation that may take a higher precision.
_CLOSE = 1 + np.append(logs(1e-8, 1, 9), -1e-8)
HARD_VALUES = {
    "normal I1": (
        formula("2 - 2*sqrt(2*s*z/(s**2 + z**2))*exp(-m**2/(4*(s**2 + z**2)))", "m real, s > 0, z > 0"),
        (_CLOSE - 1, 1.0, _CLOSE),
    ),
    "gamma I1": (
        formula("2 - 2*gamma((a+b)/2)/sqrt(gamma(a)*gamma(b))", "a > 0, b > 0"),
        (logs(1e-6, 1e12, 10), logs(1e-6, 1e12, 10) * _CLOSE),
    ),
    "gamma I2": (formula("(b - a)*(polygamma(0, b) - polygamma(0, a))", "a > 0, b > 0"), (2.5, 2.5 * _CLOSE)),
    "exponential KL": (formula("log(a/b) + b/a - 1", "a > 0, b > 0"), (0.3, 0.3 * _CLOSE)),
    "beta metric": (
        formula("polygamma(1, a) - polygamma(1, a + b)", "a > 0, b > 0"),
        pairs(logs(1e-6, 1e12, 7)),
    ),
    "Bessel K": (
        formula("besselk(p + 2, x)/besselk(p, x) - (besselk(p + 1, x)/besselk(p, x))**2", "p real, x > 0"),
        (np.array([0.3, -2.2, 300.5, 1.5, 0.3]), np.array([1e-5, 2.0, 0.1, 1e3, 1e11])),
    ),
    "incomplete beta": (
        formula("betainc(a, b, 0, x)/beta(a, b)", "a > 0, b > 0, 0 < x < 1"),
        (np.array([0.5, 30, 200]), 2.5, np.array([0.2, 0.9, 0.05])),
    ),
    "overflow": (
        formula("a*b/(a**2 + b**2)", "a > 0, b > 0"),
        pairs(np.array([1e-200, 1e-170, 1e160, 1e200])[[0, 1]] * 1.0),
    ),
    "no float form": (formula("LambertW(x)*polylog(x, 1/3) + besselj(0, x)", "x > 0"), (logs(0.1, 9, 3),)),
}
