"""Every special function in every target, with its gradient where the target has one."""

import json
import os
import subprocess
from dataclasses import replace

import numpy as np
import pytest
import sympy as sp
from codegen.exports import r_call, r_results, run_r
from functions.sweep import cases

from jeffreys_sym import Formula
from jeffreys_sym.functions import FUNCTIONS

every_case = pytest.mark.parametrize("case", cases(), ids=lambda case: case.text)


def test_every_function_that_exports_is_swept():
    swept = {call.func for case in cases() for call in case.formula.expr.atoms(sp.Function)}
    assert {call for call, rules in FUNCTIONS.items() if rules.scaled} - swept == {
        sp.hyper
    }  # it is hyp1f1 or hyp2f1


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


@pytest.mark.slow
@every_case
def test_gradient_as_a_formula(case):
    """The formula for log P(a, x) is in Γ(a) − Γ(a, x). Where that cancels by 20,000 bits it gives an error."""
    if case.text == "log(gammainc(a, x))":
        case = replace(case, points=tuple(point for point in case.points if point != (200, 1e-30)))
    if (
        "hyp" in case.text
    ):  # derivatives by a parameter are integrals or sums, which take up to seconds a point
        case = replace(
            case, points=tuple(point for point in case.points if 0 < abs(point[-1]) < 5)[1::3][-3:]
        )
    # A series with a pole at each negative whole parameter takes too long to export in floats.
    export = Formula.to_mpmath if case.text.startswith("hyp") else Formula.to_numpy
    gradients = export(case.formula.grad())(*case.columns)
    case.check(case.expected[:, 0], np.transpose(gradients))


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


@pytest.fixture(scope="module")
def stan_model(tmp_path_factory):
    """One program with every function, of which its data choose one."""
    if "CMDSTAN" not in os.environ:
        pytest.skip("needs CmdStan and a minute")
    folder, functions, calls = tmp_path_factory.mktemp("stan"), [], []
    for k, case in enumerate(cases()):
        functions.append(case.formula.to_stan(f"f{k}").strip().partition("functions {")[2].removesuffix("}"))
        arguments = ", ".join(f"p[{j + 1}]" for j in range(len(case.columns)))
        calls.append(f"if (which == {k}) target += f{k}({arguments});")
    blocks = "functions {%s} data {int which; int count;} parameters {vector[count] p;} model {%s}"
    (folder / "model.stan").write_text(blocks % ("".join(functions), "\n".join(calls)))
    subprocess.run(["make", "-s", "-C", os.environ["CMDSTAN"], "O=0", folder / "model"], check=True)
    return folder


@pytest.mark.slow
@every_case
def test_compiled_stan(case, stan_model):
    (stan_model / "data.json").write_text(
        json.dumps({"which": cases().index(case), "count": len(case.columns)})
    )
    (stan_model / "points.json").write_text(json.dumps({"params_r": np.transpose(case.columns).tolist()}))
    command = "./model log_prob unconstrained_params=points.json data file=data.json output sig_figs=17"
    subprocess.run(command.split(), cwd=stan_model, check=True, capture_output=True)
    lines = [
        line for line in (stan_model / "output.csv").read_text().splitlines() if not line.startswith("#")
    ]
    values, *gradients = np.loadtxt(lines[1:], delimiter=",").T
    case.check(values, gradients)
