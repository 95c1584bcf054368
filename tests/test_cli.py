import subprocess
import sys

import pytest

from jeffreys_sym.cli import main

EXPONENTIAL = ["r*exp(-r*x)", "--support", "x > 0", "--params", "r > 0"]
NORMAL = ["exp(−(x−μ)²/(2σ²))/√(2πσ²)", "--support", "x ∈ ℝ", "--params", "μ ∈ ℝ, σ > 0"]


@pytest.mark.parametrize(
    ("arguments", "printed"),
    [
        (["prior", *EXPONENTIAL], "1/r"),
        (["prior", *EXPONENTIAL, "--format", "latex"], r"\frac{1}{r}"),
        (["prior", *EXPONENTIAL, "--log"], "-log(r)"),
        (["i2", *EXPONENTIAL], "(r' - r)**2/(r*r')"),
        (["prior", *NORMAL, "--rule", "location-scale"], "1/sigma"),
        (["prior", *NORMAL, "--rule", "reference", "--order", "mu; sigma"], "1/sigma"),
        (["prior", *NORMAL, "--rule", "reference", "--interest", "μ/σ"], "1/(sigma*sqrt(mu**2 + 2*sigma**2))"),
        (["prior", "sqrt(t)*phi(sqrt(t)*x)", "--support", "x real", "--params", "t > 0", "--rule", "pc",
          "--base", "t = oo", "--tail", "1/sqrt(t) > 2, exp(-1)"], "exp(-1/(2*sqrt(t)))/t**(3/2)"),
        (["prior", "-a*exp(a*x)", "--support", "x > 0", "--params", "-oo < a < 0"], "-1/a"),
        (["fisher", "binomial(n,k)*p^k*(1-p)^(n-k)", "--support", "k in 0..n", "--params", "0<p<1",
          "--known", "n in 1..oo"], "[[n/(p*(1 - p))]]"),
    ],
)  # fmt: skip
def test_results_are_printed(capsys, arguments, printed):
    assert main(arguments) == 0
    assert capsys.readouterr().out == printed + "\n"


def test_printed_python_runs(capsys):
    assert main(["prior", *EXPONENTIAL, "--format", "python"]) == 0
    namespace = {}
    exec(capsys.readouterr().out, namespace)
    assert namespace["prior"](4) == pytest.approx(0.25)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["prior", "exp(-r*x)", *EXPONENTIAL[1:]], "total"),
        (["prior", "__import__('os')", *EXPONENTIAL[1:]], "column"),
        (["fisher", "1/a", "--support", "0<x<a", "--params", "a>0"], "jumps"),
        (["prior", *EXPONENTIAL, "--rule", "jefreys"], "jeffreys"),
        (["i1", *EXPONENTIAL, "--rule", "mdi"], "only to a prior"),
        (["prior", "r*exp(-r*x)"], "--support"),
        (["prior", "exp(-r*x)", *EXPONENTIAL[1:]], "pass --normalize"),
        (["fisher", "1/a", "--support", "0<x<a", "--params", "a>0"], "Run i1"),
        (["fisher", "r*exp(r*a-r*x)", "--support", "x>a", "--params", "a>0, r>0"], "Move a from --params"),
        (["fisher", *EXPONENTIAL, "--log"], "--log does not apply"),
        (["prior", *EXPONENTIAL, "--rule", "pc", "--base", "r"], "one parameter and its value"),
        (["prior", *EXPONENTIAL, "--rule", "pc"], '--base "r = value"'),
        (["prior", *EXPONENTIAL, "--rule", "pc", "--base", "r = 1"], "--rate lam"),
        (["prior", *NORMAL, "--rule", "pc", "--base", "mu = 0"], "moving to --known"),
    ],
)
def test_bad_input_gets_one_line_and_status_two(capsys, arguments, cause):
    assert main(arguments) == 2
    printed = capsys.readouterr()
    assert printed.out == "" and printed.err.count("\n") == 1 and cause in printed.err


def test_help_does_not_load_sympy():
    script = "import sys, jeffreys_sym.cli as c; c._parser().format_help(); sys.exit('sympy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
