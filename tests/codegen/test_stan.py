"""Stan source, checked by `stanc`. With CMDSTAN set, a model is also built and run."""

import json
import os
import shutil
import subprocess

import numpy as np
import pytest
from codegen.formulas import (
    PRIORS,
    SMOOTH_PRIORS,
    SMOOTH_VALUES,
    assert_close,
    formula,
    gradient,
    hostile_names,
    log,
    prior,
    reference,
)
from codegen.posteriors import COUNTS, SKEWED, assert_negative_binomial, assert_skew_normal
from codegen.test_open_results import CASES, case, check
from scipy import special, stats

from jeffreys_sym import families
from jeffreys_sym.codegen.targets import to_stan


def together(specs):
    blocks = [
        to_stan(spec, f"f{k}").partition("functions {")[2].strip().removesuffix("}")
        for k, spec in enumerate(specs)
    ]
    return "functions {" + "".join(blocks) + "}\n"


def test_no_integer_division():
    assert "1.0 / x" in to_stan(formula("1/x", "x > 0"), "f")


@pytest.mark.skipif(not shutil.which("stanc"), reason="needs stanc")
def test_stanc_accepts_every_closed_form(tmp_path):
    priors = [prior(name) for name, row in PRIORS.items() if "Integral" not in row["prior"]]
    specs = [
        *priors,
        *map(log, priors),
        gradient(log(prior("gamma-jeffreys"))),
        hostile_names()[0],
    ]
    specs += [spec for spec, _ in (SMOOTH_PRIORS | SMOOTH_VALUES).values()]
    (tmp_path / "all.stan").write_text(together(specs) + "model {}\n")
    done = subprocess.run(["stanc", "all.stan"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "integer division" not in done.stderr


CLOSED = ("t", "gamma", "extreme value", "von Mises")
TIMES, LIMITS = [0.5, 2.0, 1.1], [np.inf, 2.0, 3.0]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """One program for every test, since a build takes a minute. Its data say which function it runs."""
    if "CMDSTAN" not in os.environ:
        pytest.skip("needs CmdStan")
    censored = families.weibull.censored(high="c").repeated(varying="c").likelihood().log()
    specs = {name: log(SMOOTH_PRIORS[name][0]) for name in CLOSED} | {name: case(name)[0] for name in CASES}
    specs |= {"censored": censored.content.spec, "given": censored.given(x=TIMES, c=LIMITS).content.spec}
    calls = {}
    for k, (name, spec) in enumerate(specs.items()):
        shared = [f"p[{place}]" for place in range(1, len(spec.symbols) - len(spec.known) + 1)]
        calls[name] = f"f{k}({', '.join([*shared, 'x', 'c'] if name == 'censored' else shared)})"
    skew_normal, negative_binomial = (
        f"f{list(specs).index(name)}" for name in ("a table in one number", "a loop")
    )
    calls["skew normal"] = (
        f"{skew_normal}(p[1], exp(p[2]), p[3]) + p[2] + skew_normal_lpdf(x | p[1], exp(p[2]), p[3])"
    )
    calls["negative binomial"] = (
        f"{negative_binomial}(exp(p[1]), inv_logit(p[2])) + p[1] + log_inv_logit(p[2]) + log1m_inv_logit(p[2])"
        " + neg_binomial_lpmf(k | exp(p[1]), exp(p[2])) + std_normal_lpdf(p[3])"
    )
    folder = tmp_path_factory.mktemp("stan")
    (folder / "model.stan").write_text(
        together(specs.values())
        + f"data {{ int which; int n; vector[n] x; vector[3] c; array[{len(COUNTS)}] int k; }}\n"
        + "parameters { vector[3] p; }\nmodel {\n"
        + "".join(f"if (which == {k}) target += {call};\n" for k, call in enumerate(calls.values()))
        + "}\n"
    )
    subprocess.run(["make", "-s", "O=0", "-C", os.environ["CMDSTAN"], folder / "model"], check=True)

    def run(name, method, points, x=TIMES):
        data = {
            "which": list(calls).index(name),
            "n": len(x),
            "x": list(x),
            "c": LIMITS,
            "k": COUNTS.tolist(),
        }
        rows = np.transpose(np.broadcast_arrays(*points, 0.0, 0.0)[:3]).tolist()
        (folder / "data.json").write_text(json.dumps(data))
        (folder / "points.json").write_text(json.dumps({"p" if "sample" in method else "params_r": rows}))
        command = f"./model {method} data file=data.json output sig_figs=17"
        done = subprocess.run(command.split(), cwd=folder, capture_output=True, text=True)
        if done.returncode:
            raise ValueError(done.stdout + done.stderr)
        lines = [line for line in (folder / "output.csv").read_text().splitlines() if line[0] != "#"]
        return np.loadtxt(lines[1:], delimiter=",")

    return run


VALUES = "log_prob unconstrained_params=points.json"
DRAWS = "sample num_warmup=400 num_samples=2000 algorithm=hmc metric=dense_e init=points.json random seed=1"


@pytest.mark.slow
@pytest.mark.parametrize("name", CLOSED)
def test_values_and_gradients_of_a_closed_form(model, name):
    spec, points = log(SMOOTH_PRIORS[name][0]), SMOOTH_PRIORS[name][1]
    found = model(name, VALUES, points)
    assert_close(found[:, 0], reference(spec, *points), 1e-10, floor=1)
    floor = 1e-3 if name == "von Mises" else 0
    assert_close(found[:, 1 : 1 + len(points)], reference(gradient(spec), *points), 1e-8, floor)


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_values_and_gradients_of_an_open_result(model, name):
    points = case(name)[1]
    found = model(name, VALUES, points)
    check(name, found[:, 0], found[:, 1 : 1 + len(points)])


@pytest.mark.slow
def test_data_at_their_ends_and_outside_them(model):
    law = stats.weibull_min(1.5, scale=2)
    for name in "censored", "given":
        assert_close(model(name, VALUES, (1.5, 2))[0], law.logpdf([0.5, 1.1]).sum() + law.logsf(2), 1e-12)
    with pytest.raises(ValueError, match="The data must have 0 < x <= c"):
        model("censored", VALUES, (1.5, 2), x=[0.5, 2.5, 1.1])


@pytest.mark.slow
def test_sampling_with_a_tabulated_prior(model):
    mu, log_sigma, alpha = model("skew normal", DRAWS, (0, 0, 2), x=SKEWED)[:, -3:].T
    assert_skew_normal(mu, np.exp(log_sigma), alpha)


@pytest.mark.slow
def test_sampling_with_a_prior_that_holds_a_sum(model):
    log_r, logit_p, _ = model("negative binomial", DRAWS, (0, -1))[:, -3:].T
    assert_negative_binomial(np.exp(log_r), special.expit(logit_p))
