"""Formulas with matrices in every target, and at hard designs."""

import json
import os
import pickle
import shutil
import subprocess
import tracemalloc
from functools import cache

import mpmath
import numpy as np
import pytest
from codegen.test_targets import jax  # noqa: F401
from scipy import stats
from structure import gaussians, regressions
from structure.regressions import BETA, X, differences, flat, mostly_slow, unflat

from jeffreys_sym import InputError, Model
from jeffreys_sym import families as F

RNG = np.random.default_rng(1)
DAYS = np.sort(RNG.uniform(0, 90, 30))
JULIAN, YEARS = 2459000 + DAYS, np.arange(1990.0, 2020.0)
DOSES = np.array([0, 0, 1, 3, 10, 30, 100, 300.0])


def close(found, expected, tolerance=1e-8):
    np.testing.assert_allclose(np.asarray(found, dtype=float), expected, rtol=tolerance, atol=tolerance)


def half_log_det(rows):
    """Of the sum of the outer products of the rows that a function gives, in 60 digits."""
    with mpmath.workdps(60):
        design = mpmath.matrix(rows())
        return float(mpmath.log(mpmath.det(design.T * design)) / 2)


def logistic_rows(beta, x):
    return lambda: [[v / (2 * mpmath.cosh(mpmath.fdot(row, beta) / 2)) for v in row] for row in x.tolist()]


def normal(mean, params, known):
    return Model(f"dnorm(y, {mean}, s)", "y real", f"{params}, s > 0", known=known).repeated(
        varying=known.split()[0]
    )


def sinusoid():
    def rows():
        phases = [(t, mpmath.mpf(0.7) * t + 1) for t in JULIAN.tolist()]
        return [[mpmath.sin(a), 2 * t * mpmath.cos(a), 2 * mpmath.cos(a)] for t, a in phases]

    prior = normal("A*sin(w*t + f)", "A > 0, w > 0, 0 < f < 2*pi", "t real").prior()
    return prior.log(), {"A": 2.0, "w": 0.7, "f": 1.0, "s": 1.0}, {"t": JULIAN}, half_log_det(rows)


def placebo():
    prior = normal("E0 + Em*d^h/(D^h + d^h)", "E0 real, Em real, D > 0, h > 0", "d >= 0").prior()
    share, logs = DOSES / (10 + DOSES), np.log(np.maximum(DOSES, 1e-300) / 10)
    rows = np.column_stack([share**0, share, share * (1 - share) / 10, share * (1 - share) * logs])
    point = {"E0": 0.0, "Em": 1.0, "D": 10.0, "h": 1.0, "s": 1.0}
    return prior.log(), point, {"d": DOSES}, half_log_det(rows.tolist)


def box_and_cox():
    """At λ = 0 the slopes of b(t^λ − 1)/λ are log t and b log²(t)/2."""
    law = F.normal.fix(sigma=1).regression(mu="b*(t^l - 1)/l", params="b > 0, l real", varying="t > 0")
    logs = np.log(DOSES[3:])
    return (
        law.prior().log(),
        {"b": 1.0, "l": 0.0},
        {"t": DOSES[3:]},
        half_log_det(np.c_[logs, logs**2 / 2].tolist),
    )


def power_curve():
    law = F.normal.fix(sigma=1).regression(mu="a*t^b", params="a, b > 0", varying="t >= 0")
    t = DOSES[2:5]
    rows = np.c_[t**0.5, 1.5 * t**0.5 * np.log(t)]
    return law.prior().log(), {"a": 1.5, "b": 0.5}, {"t": DOSES[:5]}, half_log_det(rows.tolist)


def decay(quantity):
    """At r = 0 the mean a(1 − exp(−rt))/r is at, with the slopes t and −at²/2."""
    law = F.poisson.regression({"lambda": "a*(1 - exp(-r*t))/r"}, params="a > 0, r real", varying="t > 0")
    point, t, k = {"a": 1.0, "r": 0.0}, DOSES[2:5], np.array([1.0, 2, 12])
    if quantity == "likelihood":
        return law.likelihood().log(), point, {"t": t, "k": k}, stats.poisson.logpmf(k, t).sum()
    return law.prior().log(), point, {"t": t}, half_log_det(np.c_[t**0.5, t**1.5 / 2].tolist)


def logistic(x, beta):
    log_prior = regressions.model("logistic").prior().log()
    return log_prior, {"beta": np.array(beta)}, {"X": x}, half_log_det(logistic_rows(beta, x))


def verified(module, name, quantity):
    """The other tests hold these NumPy functions to independent numerics."""
    _, point, data, _ = module.CASES[name]
    law = module.model(name)
    formula = {"prior": lambda: law.prior().log(), "gradient": lambda: law.prior().log().grad()}.get(quantity)
    if quantity == "likelihood":
        formula, data = (
            lambda: law.likelihood().log(),
            data | {"y" if module is gaussians else "x": regressions.T},
        )
    formula = formula() if formula else law.fisher().inverse() if quantity == "inverse" else law.fisher()
    return formula, point, data, formula.to_numpy()(**point, **data)


def series():
    step = Model("dnorm(y, rho*u, s)", "y real", "-1 < rho < 1, s > 0", known="u real")
    chain = step.chain("u", Model("dnorm(y, 0, s/sqrt(1 - rho^2))", "y real", "-1 < rho < 1, s > 0"))
    expected = stats.multivariate_normal(cov=1.44 / 0.84 * 0.4**gaussians.LAG).logpdf(gaussians.Y)
    return chain.likelihood().log(), {"rho": 0.4, "s": 1.2}, {"y": gaussians.Y}, expected


CASES = {
    "series": series,
    "sinusoid": sinusoid,
    "placebo": placebo,
    "box and cox": box_and_cox,
    "power curve": power_curve,
    "decay prior": lambda: decay("prior"),
    "decay likelihood": lambda: decay("likelihood"),
    "julian": lambda: logistic(np.column_stack([DAYS**0, JULIAN]), [-49181.0, 0.02]),
    "years": lambda: logistic(np.vander(YEARS, 3), [1e-3, -4.0, 3999.0]),
    "tiny weights": lambda: logistic(X, [2000.0, 1.0, -1.0]),
    "separated": lambda: logistic(X, [1.0, 15.0, -9.0]),
    "beta prior": lambda: verified(regressions, "beta", "prior"),
    "beta metric": lambda: verified(regressions, "beta", "metric"),
    "beta inverse": lambda: verified(regressions, "beta", "inverse"),
    "mixed prior": lambda: verified(regressions, "mixed", "prior"),
    "mixed gradient": lambda: verified(regressions, "mixed", "gradient"),
    "likelihood": lambda: verified(regressions, "heteroscedastic", "likelihood"),
    "kernel prior": lambda: verified(gaussians, "kernel", "prior"),
    "fractional prior": lambda: verified(gaussians, "fractional", "prior"),
    "kernel metric": lambda: verified(gaussians, "kernel", "metric"),
    "known likelihood": lambda: verified(gaussians, "scaled", "likelihood"),
    "autoregressive gradient": lambda: verified(gaussians, "autoregressive", "gradient"),
    "indefinite": lambda: (gaussians.model("banded").prior().log(), {"m": 0.2, "c": 0.9}, {"n": 7}, -np.inf),
    "out of range": lambda: (
        F.poisson.regression({"lambda": "X @ b"}).prior().log(),
        {"b": -BETA},
        {"X": X},
        -np.inf,
    ),
}
SMOOTH = [
    "fractional prior",
    "series",
    "placebo",
    "decay prior",
    "decay likelihood",
    "julian",
    "beta prior",
    "mixed prior",
    "likelihood",
    "kernel prior",
    "known likelihood",
]
# Stan compiles slowly, so it takes a few cases that use all the matrix operations between them.
IN_STAN = [
    "series",
    "decay prior",
    "decay likelihood",
    "julian",
    "years",
    "tiny weights",
    "beta inverse",
    "likelihood",
    "kernel prior",
    "indefinite",
]


@cache
def case(name):
    return CASES[name]()


def arguments(name):
    formula, point, data, _ = case(name)
    return {symbol.name: (point | data)[symbol.name] for symbol in formula.symbols}


@cache
def gradient(name):
    return case(name)[0].grad().to_numpy()(**arguments(name))


def from_source(formula):
    scope = {}
    exec(formula.to_python("f"), scope)
    return scope["f"]


@pytest.mark.parametrize("name", mostly_slow(CASES, "julian", "separated", "fractional prior", "box and cox"))
def test_numpy_and_python(name):
    formula, point, data, expected = case(name)
    close(pickle.loads(pickle.dumps(formula.to_numpy()))(**point, **data), expected, 1e-9)
    many = {key: np.array([value] * 6) for key, value in point.items()}
    for function in (formula.to_numpy(), from_source(formula)):
        close(function(**many, **data), [expected] * 6)


@pytest.mark.parametrize(
    "name",
    mostly_slow(
        ["sinusoid", "years", "mixed gradient", "beta metric", "kernel prior", "indefinite"], "years"
    ),
)
def test_mpmath(name):
    formula, point, data, expected = case(name)
    found = formula.to_mpmath(25)(**point, **data)
    close(np.reshape(found.tolist() if np.ndim(expected) else found, np.shape(expected)), expected, 1e-10)


@pytest.mark.slow
def test_gradients_of_the_hard_designs():
    formula, point, data, _ = case("placebo")
    close(gradient("placebo"), differences(lambda **own: formula.to_numpy()(**own, **data), point))
    _, point, data, _ = case("julian")
    q = np.linalg.qr(np.sqrt(stats.logistic.pdf(data["X"] @ point["beta"]))[:, None] * np.vander(DAYS, 2))[0]
    close(
        gradient("julian"), -data["X"].T @ ((q**2).sum(axis=1) * np.tanh(data["X"] @ point["beta"] / 2)) / 2
    )


@pytest.mark.parametrize("name", mostly_slow(CASES, "series", "julian", "indefinite"))
def test_jax(name, jax):  # noqa: F811
    formula, point, data, expected = case(name)
    function = formula.to_jax()
    if name not in SMOOTH:
        return close(function(**point, **data), expected)
    value, slopes = jax.jit(jax.value_and_grad(lambda own: function(**own, **data)))(point)
    close(value, expected)
    return close(np.hstack([slopes[key] for key in point]), gradient(name))


def test_jax_maps_over_points_and_has_second_derivatives(jax):  # noqa: F811
    formula = regressions.model("logistic").prior().log()
    function, points = formula.to_jax(), np.array([BETA, -BETA])
    for found in (function(points, X), jax.vmap(function, (0, None))(points, X)):
        close(found, formula.to_numpy()(points, X))
    slope = formula.grad().to_numpy()
    close(jax.hessian(function)(BETA, X), differences(lambda beta: slope(beta, X), {"beta": BETA}))


@pytest.mark.parametrize("name", mostly_slow(CASES, "series", "julian", "indefinite"))
def test_pytensor(name):
    pytensor = pytest.importorskip("pytensor")
    formula, point, data, expected = case(name)
    symbolic = pytensor.tensor.dvector()
    places = unflat(np.arange(len(flat(point))), point)
    value = formula.to_pytensor()(**{key: symbolic[place] for key, place in places.items()}, **data)
    outputs = [value, pytensor.grad(value, symbolic)] if name in SMOOTH else [value]
    mode = pytensor.compile.mode.Mode(linker="py", optimizer=None)
    with np.errstate(all="ignore"):
        found = pytensor.function([symbolic], outputs, mode=mode)(flat(point))
    close(found[0], expected)
    if name in SMOOTH:
        close(found[1], gradient(name))


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
def test_r(tmp_path):
    def literal(value):
        numbers = f"c({', '.join(map(repr, np.ravel(value, 'F').tolist()))})"
        return f"matrix({numbers}, {len(value)})" if np.ndim(value) == 2 else numbers

    lines = []
    for k, name in enumerate(CASES):
        call = f"f{k}({', '.join(map(literal, arguments(name).values()))})"
        lines += [case(name)[0].to_r(f"f{k}"), f'cat(sprintf("%.17g", {call}), "\\n")']
    (tmp_path / "all.R").write_text("\n".join(lines))
    done = subprocess.run(["Rscript", "all.R"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for name, line in zip(CASES, done.stdout.splitlines(), strict=True):
        close(list(map(float, line.split())), np.ravel(case(name)[3]))


@pytest.mark.slow
@pytest.mark.skipif("CMDSTAN" not in os.environ, reason="needs CmdStan and a minute")
def test_stan(tmp_path):
    """Case k adds its value to the target. A vector or a matrix adds a weighted sum of its entries."""
    functions, declarations, calls, values, first = [], [], [], {}, {}
    for k, name in enumerate(IN_STAN):
        formula, point, data, expected = case(name)
        if first.setdefault(formula, k) == k:
            functions.append(formula.to_stan(f"f{k}").partition("functions {")[2].strip().removesuffix("}"))
        places = unflat(np.arange(len(flat(point))) + 1, point)
        names = {key: f"p[{at[0]}:{at[-1]}]" if np.ndim(at) else f"p[{at}]" for key, at in places.items()}
        for key, value in data.items():
            kind = ("int", "vector[{}]", "matrix[{}, {}]")[np.ndim(value)].format(*np.shape(value))
            declarations.append(f"{kind} {names.setdefault(key, f'{key}_{k}')};")
            values[names[key]] = np.asarray(value).tolist()
        call, size = (
            f"f{first[formula]}({', '.join(names[s.name] for s in formula.symbols)})",
            np.size(expected),
        )
        call = (
            f"dot_product(to_vector({call}), linspaced_vector({size}, 1, {size}))"
            if np.ndim(expected)
            else call
        )
        calls.append(f"if (which == {k}) target += {call};")
    blocks = {
        "functions": functions,
        "data": ["int which;", *declarations],
        "parameters": ["vector[6] p;"],
        "model": calls,
    }
    (tmp_path / "model.stan").write_text(
        "".join(f"{k} {{\n" + "\n".join(v) + "\n}\n" for k, v in blocks.items())
    )
    built = subprocess.run(
        ["make", "-s", str(tmp_path / "model")], cwd=os.environ["CMDSTAN"], capture_output=True, text=True
    )
    assert built.returncode == 0, built.stderr[-3000:]
    for k, name in enumerate(IN_STAN):
        _, point, _, expected = case(name)
        (tmp_path / "data.json").write_text(json.dumps(values | {"which": k}))
        (tmp_path / "point.json").write_text(json.dumps({"p": np.resize(flat(point), 6).tolist()}))
        command = "log_prob constrained_params=point.json data file=data.json output file=out.csv sig_figs=17"
        subprocess.run(["./model", *command.split()], cwd=tmp_path, check=True, capture_output=True)
        value, *slopes = map(float, (tmp_path / "out.csv").read_text().splitlines()[-1].split(","))
        close(value, np.ravel(expected) @ np.arange(1, np.size(expected) + 1))
        if name in SMOOTH:
            close(slopes[: len(flat(point))], gradient(name))


@pytest.mark.parametrize(
    ("beta", "x", "message"),
    [
        (BETA[:2], X, "2 entries along its last axis, and X has 3 columns"),
        (BETA, X.T, "X has 7 columns"),
        (BETA[:1], X[:, 1], "must be a matrix"),
        (0.5, X[:, :1], "must be a vector"),
        (BETA, np.where(X > 1, np.nan, X), r"X\[\d, \d\] is NaN"),
        (BETA, X[:2], "3 columns and only 2 rows"),
        (BETA, X * [1, 0, 1], r"X\[:, 1\] is all 0"),
        (
            [*BETA, 0],
            np.column_stack([X, X @ [0.1, 0, 0.7]]),
            r"X\[:, 3\] is a combination of X\[:, 0\], X\[:, 2\]",
        ),
    ],
)
@pytest.mark.parametrize("target", ["numpy", "mpmath", "jax", "pytensor"])
def test_mistakes_in_a_design_are_named(target, beta, x, message, request):
    if target == "jax":
        request.getfixturevalue("jax")
    pytest.importorskip(target)
    with pytest.raises(InputError, match=message):
        getattr(regressions.model("logistic").prior().log(), f"to_{target}")()(beta, x)


def test_a_table_is_a_matrix_whose_columns_have_names():
    pandas = pytest.importorskip("pandas")
    table = pandas.DataFrame({"Intercept": 1, "dose": X[:, 1], "male": X[:, 2] > 0})
    function = regressions.model("logistic").prior().log().to_numpy()
    assert function(BETA, table) == pytest.approx(function(BETA, table.to_numpy(dtype=float)))
    for law in (regressions.model("logistic"), F.normal.fix(sigma=1).regression(mu="X @ beta")):
        with pytest.raises(
            InputError, match=r"X\['female'\] is a combination of X\['Intercept'\], X\['male'\]"
        ):
            law.prior().to_numpy()([*BETA, 0], table.assign(female=~table.male))


@pytest.mark.parametrize(("rows", "columns"), [(200_000, 10), (1500, 500)])
def test_large_designs_are_not_copied(rows, columns):
    x, beta = RNG.normal(size=(rows, columns)), RNG.normal(size=columns) / columns
    log_prior = regressions.model("logistic").prior().log()
    value, slope = log_prior.to_numpy(), log_prior.grad().to_numpy()
    tracemalloc.start()
    found = value(beta, x), slope(beta, x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    q, r = np.linalg.qr(np.sqrt(stats.logistic.pdf(x @ beta))[:, None] * x)
    close(found[0], np.log(abs(r.diagonal())).sum(), 1e-10)
    close(found[1], -x.T @ ((q**2).sum(axis=1) * np.tanh(x @ beta / 2)) / 2)
    assert peak < x.nbytes + 10 * 8 * columns**2
