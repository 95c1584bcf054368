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
    logistic_oracle,
    logistic_prior,
    prior,
    reference,
)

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
        *logistic_prior(3),
    ]
    specs += [spec for spec, _ in (SMOOTH_PRIORS | SMOOTH_VALUES).values()]
    (tmp_path / "all.stan").write_text(together(specs) + "model {}\n")
    done = subprocess.run(["stanc", "all.stan"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "integer division" not in done.stderr


@pytest.mark.skipif("CMDSTAN" not in os.environ, reason="needs CmdStan and a minute")
def test_a_compiled_model_has_the_right_values_and_gradients(tmp_path):
    cases = [
        (log(SMOOTH_PRIORS[name][0]), SMOOTH_PRIORS[name][1])
        for name in ("t", "gamma", "extreme value", "von Mises")
    ]
    t = np.random.default_rng(0).normal(size=(2, 20))
    (tmp_path / "model.stan").write_text(
        together([*(spec for spec, _ in cases), *logistic_prior(3)])
        + """
        data { int which; array[2] vector[20] t; }
        parameters { vector[3] p; }
        model {
            if (which == 0) target += f0(p[1], p[2], p[3]);
            if (which == 1) target += f1(p[1], p[2]);
            if (which == 2) target += f2(p[1], p[2], p[3]);
            if (which == 3) target += f3(p[1]);
            if (which == 4) target += f4(p[1], p[2], p[3], t[1], t[2]);
            if (which == 5) target += f5(p[1], p[2], p[3], t[1], t[2])[2];
        }
        """
    )
    subprocess.run(["make", "-s", "-C", os.environ["CMDSTAN"], tmp_path / "model"], check=True)

    def run(which, points):
        (tmp_path / "data.json").write_text(json.dumps({"which": which, "t": t.tolist()}))
        rows = np.transpose(np.broadcast_arrays(*points, 0, 0)[:3])
        (tmp_path / "points.json").write_text(json.dumps({"params_r": rows.tolist()}))
        command = "./model log_prob unconstrained_params=points.json data file=data.json output sig_figs=17"
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
        lines = [
            line for line in (tmp_path / "output.csv").read_text().splitlines() if not line.startswith("#")
        ]
        return np.loadtxt(lines[1:], delimiter=",")

    for which, (spec, points) in enumerate(cases):
        found = run(which, points)
        assert_close(found[:, 0], reference(spec, *points), 1e-10, floor=1)
        assert_close(
            found[:, 1 : 1 + len(points)], reference(gradient(spec), *points), 1e-8, floor=1e-3 * (which == 3)
        )
    b = [0.3, -0.5, 1.2]
    expected = np.hstack(logistic_oracle(b, t))
    assert_close(run(4, b), expected, 1e-10)
    assert_close(run(5, b)[0], expected[2], 1e-10)
