"""Printing then parsing is the identity; no text raises anything but InputError; limits hold."""

import contextlib
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import sympy as sp
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from jeffreys_sym.arrays.rows import with_row_sums
from jeffreys_sym.errors import InputError
from jeffreys_sym.parsing import (
    Scope,
    read_change,
    read_declaration,
    read_expression,
    read_ranges,
    write_text,
)

SYMBOLS = [sp.Symbol(name, real=True) for name in ("x", "mu'", "lambda", "e", "sigma_1", "beta", "N")]
x = SYMBOLS[0]
SCOPE = Scope.of(SYMBOLS)
seeded = settings(
    max_examples=300, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)


def larger(parts):
    one = st.sampled_from([sp.exp, sp.sqrt, sp.log, sp.gamma, sp.erf, sp.atan, sp.factorial, sp.cosh])
    two = st.sampled_from(
        [sp.Add, sp.Mul, sp.Pow, sp.beta, sp.besselk, lambda a, b: a - b, lambda a, b: a / b]
    )
    symbolic = parts.filter(lambda part: part.free_symbols)
    return st.builds(lambda f, a: f(a), one, symbolic) | st.builds(
        lambda f, a, b: f(a, b), two, symbolic, parts
    )


LEAVES = st.sampled_from(
    [*SYMBOLS, sp.pi, sp.E, sp.EulerGamma, *map(sp.Rational, ["2", "-3", "1/2", "-5/7"])]
)


@seeded
@given(st.recursive(LEAVES, larger, max_leaves=8))
def test_print_then_parse_is_the_identity(expr):
    assume(not expr.has(sp.I, sp.zoo, sp.nan, sp.re, sp.im))
    assert read_expression(write_text(expr), SCOPE)[0] == expr


def test_special_forms_and_clashing_names_read_back():
    g, p, n = sp.symbols("gamma pi n", real=True)
    i, u = sp.Symbol("i", integer=True), sp.Symbol("u", real=True)
    f = sp.Function("f", real=True)
    for expr in [
        g * sp.gamma(x) + p * sp.pi,
        sp.Piecewise((x, (x > 0) & (x < n)), (1, sp.Eq(x, 7) | (x > 9)), (0, True)),
        sp.Integral(sp.exp(-x * u**2), (u, 0, sp.oo)),
        sp.Sum(sp.IndexedBase(x)[i] ** 2, (i, 1, n)),
        f(x).diff(x, 2) + sp.Max(x, n) + sp.Heaviside(x),
    ]:
        assert read_expression(write_text(expr), Scope.of([x, g, p, n]), functions=True)[0] == with_row_sums(
            expr
        )


PIECES = r"""x mu' e beta gamma exp log sqrt √ \frac \sqrt I_0 psi Piecewise Sum ifelse Max Eq pi oo
0 1 9 2.5 1e3
( ) ( ) [ ] { } | , , + - * / ^ ! ² ⁻ _ ' < > = == != in real integer .. ... R ℕ and if else \begin{cases}
\end{cases} & \\ \left \over βx np."""
SOUP = st.lists(st.sampled_from([*PIECES.split(), " ", " ", "\n"]), max_size=9).map("".join)


@seeded
@given(st.text(max_size=20) | SOUP, st.sampled_from(["{}", "x > {}", "x = {}", "exp({})", "x {}"]))
def test_arbitrary_text_raises_only_input_errors(text, frame):
    text = frame.replace("{}", text)
    for attempt in (
        lambda: read_declaration(text, "x > 0", "beta > 0, gamma > 0", None),
        lambda: read_declaration("1", text, "beta > 0", None),
        lambda: read_ranges(text, SCOPE),
        lambda: read_change(text, SCOPE),
    ):
        with contextlib.suppress(InputError):
            attempt()


TOO_BIG = [
    "9^9^9^9",
    "(10^9)!",
    "999!!",
    "(999!)!",
    "1e999999999",
    "(2x)^(10^9)",
    "((9^999)^999)^999",
    "9^(x + 10^9)",
    "(x^9999)^9999",
    "exp(10^9*log(9))",
    "floor(exp(exp(exp(9))))",
    "exp(-" * 30 + "2" + ")" * 30,
    "sqrt(10^3999 + 7)",
    "18^0.123456789",
    "gamma(10^9 + 1/2)",
    "binomial(10^9, 10^8)",
    "rf(x, 10^9)",
    "zeta(10^9)",
    "polygamma(999, 999)",
    "uppergamma(10^6, x)",
    "999!*" * 1000 + "1",
    "x^" * 4000 + "x",
    "√" * 9000 + "x",
    "(" * 4000 + "x" + ")" * 4000,
    "(" * 10_000 + "x" + ")" * 10_000,
    "x+" * 500_000 + "x",
    "x" * 9000,
]


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on memory")
def test_input_past_a_limit_is_refused_under_a_memory_cap():
    script = """
import resource, sys
from jeffreys_sym.errors import InputError
from jeffreys_sym.parsing import read_declaration
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**28,) * 2)
for line in sys.stdin:
    try:
        read_declaration(line.strip(), "x > 0", "a > 0", None)
    except InputError as error:
        print("limit" in str(error) or "ambiguous" in str(error))
"""
    command = [sys.executable, "-X", "utf8", "-c", script]
    done = subprocess.run(
        command, input="\n".join(TOO_BIG), capture_output=True, encoding="utf8", timeout=120
    )
    assert done.stdout.split() == ["True"] * len(TOO_BIG), done.stderr


def test_too_many_parameters_and_huge_objects_are_refused():
    with pytest.raises(InputError, match="limit"):
        read_ranges(", ".join(f"a{i} > 0" for i in range(51)), Scope())
    with pytest.raises(InputError, match="limit"):
        read_expression(sp.Pow(9, 10**9, evaluate=False), SCOPE)


def test_threads_share_the_parser():
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda n: read_expression(f"|x - |x + {n}||", SCOPE)[0], range(100)))
    assert found == [abs(x - abs(x + n)) for n in range(100)]
