"""Every special function in every target, with its gradient where the target has one."""

import json
import os
import subprocess
from functools import cache

import numpy as np
import pytest
import sympy as sp
from codegen.exports import r_call, r_results, run_r
from functions.sweep import cases

from jeffreys_sym import families
from jeffreys_sym.functions import FUNCTIONS
from jeffreys_sym.functions.order_derivatives import OrderDerivative

every_case = pytest.mark.parametrize("case", cases(), ids=lambda case: case.text)


def test_every_function_that_exports_is_swept():
    swept = {call.func for case in cases() for call in case.formula.expr.atoms(sp.Function)}
    swept |= {sp.hyper, *OrderDerivative.__subclasses__()}  # as hyp1f1 or hyp2f1, and in the gradients
    assert {call for call, rules in FUNCTIONS.items() if rules.scaled} <= swept


@every_case
def test_numpy(case):
    case.check(case.formula.to_numpy()(*case.columns))


@every_case
def test_numpy_at_single_points(case):
    function = case.formula.to_numpy()
    case.check([function(*point) for point in case.points])


@every_case
def test_python_source(case):
    namespace = {}
    exec(case.formula.to_python("function"), namespace)
    case.check(namespace["function"](*case.columns))


@every_case
def test_mpmath(case):
    case.check(case.formula.to_mpmath(dps=20)(*case.columns), tolerance=3e-16)


WITHIN_REACH = {
    "log(betainc(a, b, x))": lambda a, b, x: min(a, b) >= 0.5 and max(a, b) < 1e3 and 1e-9 < x < 0.999,
    "log(besseli(v, x)*exp(-x))": lambda v, x: x < 1e9,
    "besseli(v, x)*exp(-x)": lambda v, x: v != -3,
    "log(besselk(v, x)*exp(x))": lambda v, x: x < 1e9 and (x > 1e-19 or abs(v) > 0.01),
    "hyp1f1(a, b, z)": lambda a, b, z: (a, z) != (-2, 200),
    "log(hyp1f1(b, b + d, z))": lambda b, d, z: min(b, d) >= 0.5 and abs(z) < 100,
    "log(hyp2f1(a, b, b + d, z))": lambda a, b, d, z: min(b, d) >= 0.5 and abs(z) < 0.9,
}
"""Most of these derivatives are integrals or sums. Elsewhere, the source of `grad()` may give NaN."""


@cache
def gradient_of(case):
    return case.formula.grad()


def in_source(case):
    return case.only(WITHIN_REACH[case.text]) if case.text in WITHIN_REACH else case


@pytest.mark.slow
@every_case
def test_gradient_as_a_formula(case):
    points = in_source(case) if case.text.startswith("log(hyp") else case  # Others take seconds each.
    points.check(points.expected[:, 0], np.transpose(gradient_of(case).to_numpy()(*points.columns)))


@pytest.mark.slow
@every_case
def test_gradient_in_python_source(case):
    namespace, points = {}, in_source(case)
    exec(gradient_of(case).to_python("function"), namespace)
    points.check_gradient_formula(namespace["function"](*points.columns))


@pytest.fixture(scope="module")
def gradients_in_r():
    calls = (gradient_of(case).to_r("swept") + r_call("swept", in_source(case).columns) for case in cases())
    return r_results(run_r("\n".join(calls)))


@pytest.mark.slow
@every_case
def test_gradient_in_r(case, gradients_in_r):
    in_source(case).check_gradient_formula(gradients_in_r[cases().index(case)])


@pytest.fixture(scope="module")
def values_in_r():
    """One run of R for all the cases."""
    calls = (case.formula.to_r("swept") + r_call("swept", case.columns) for case in cases())
    return r_results(run_r("\n".join(calls)))


@every_case
def test_r(case, values_in_r):
    case.check(values_in_r[cases().index(case)])


@pytest.mark.slow
@every_case
def test_jax(case):
    jax = pytest.importorskip("jax")
    jax.config.update("jax_enable_x64", True)
    function = case.formula.to_jax()

    def both(*columns):
        values, pull_back = jax.vjp(function, *columns)
        return values, pull_back(np.ones(len(case.points)))

    quickly = {"xla_backend_optimization_level": 0, "xla_cpu_use_fusion_emitters": False}
    case.check(*jax.jit(both).lower(*case.columns).compile(quickly)(*case.columns))


@pytest.mark.slow
@every_case
def test_pytensor(case):
    """Its own special functions are compiled as C. The others are made of arithmetic, and so need not be."""
    pytensor = pytest.importorskip("pytensor")
    inputs = [pytensor.tensor.dvector() for _ in case.columns]
    value = case.formula.to_pytensor()(*inputs)
    in_c = case.text in ("gamma(x)", "loggamma(x)", "erfinv(x)", "log(erfc(x))")
    mode = pytensor.compile.Mode(*(("cvm", "fast_run") if in_c else ("py", None)))
    function = pytensor.function(inputs, [value, *pytensor.grad(value.sum(), inputs)], mode)
    with np.errstate(all="ignore"):
        values, *gradients = function(*case.columns)
    case.check(values, gradients)


@cache
def truncated_gamma():
    return families.gamma.fix(alpha=None).truncated(high="c").prior().log()


@pytest.fixture(scope="module")
def stan_model(tmp_path_factory):
    """One program with every function, of which its data choose one."""
    if "CMDSTAN" not in os.environ:
        pytest.skip("needs CmdStan and a minute")
    folder, functions, calls = tmp_path_factory.mktemp("stan"), [], []
    for k, formula in enumerate([*(case.formula for case in cases()), truncated_gamma()]):
        functions.append(formula.to_stan(f"f{k}").strip().partition("functions {")[2].removesuffix("}"))
        arguments = ", ".join(f"p[{j + 1}]" for j in range(len(formula.symbols)))
        calls.append(f"if (which == {k}) target += f{k}({arguments});")
    blocks = "functions {%s} data {int which; int count;} parameters {vector[count] p;} model {%s}"
    (folder / "model.stan").write_text(blocks % ("".join(functions), "\n".join(calls)))
    subprocess.run(["make", "-s", "-C", os.environ["CMDSTAN"], "O=0", folder / "model"], check=True)
    return folder


def in_stan(folder, which, columns):
    """The values of one function, and then its slopes by each argument."""
    (folder / "data.json").write_text(json.dumps({"which": which, "count": len(columns)}))
    (folder / "points.json").write_text(json.dumps({"params_r": np.transpose(columns).tolist()}))
    command = "./model log_prob unconstrained_params=points.json data file=data.json output sig_figs=17"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    lines = [line for line in (folder / "output.csv").read_text().splitlines() if not line.startswith("#")]
    return np.loadtxt(lines[1:], delimiter=",").T


@pytest.mark.slow
@every_case
def test_compiled_stan(case, stan_model):
    values, *gradients = in_stan(stan_model, cases().index(case), case.columns)
    case.check(values, gradients)


@pytest.mark.slow
def test_stans_gradient_of_a_truncated_gamma_prior(stan_model):
    """Stan's own `gamma_p` has the derivative 0 where x/a > 10, which would give −0.27047."""
    point = {"beta": 1.5, "alpha": 0.1, "c": 1.0}
    columns = [[point[symbol.name]] for symbol in truncated_gamma().symbols]
    assert in_stan(stan_model, len(cases()), columns)[1] == pytest.approx(-0.2580456841, abs=1e-9)
