"""Text that has a second reading is refused or settled, and never read the wrong way in silence."""

import pytest
import sympy as sp

from jeffreys_sym import Formula, InputError, Model
from jeffreys_sym.parsing import Scope, read_expression

x, y, p, b = sp.symbols("x y p b", real=True)
k, n = sp.symbols("k n", integer=True)
SCOPE = Scope.of([x, y, p, b, k, n])


def read(text, **options):
    return read_expression(text, SCOPE, **options)[0]


@pytest.mark.parametrize(
    ("text", "fraction"),
    [
        ("p^-1/2*(1-p)^-1/2", "p^(-1/2)"),
        ("(1+b^2)^-3/2", "(1+b^2)^(-3/2)"),
        ("b**-3/2", "b**(-3/2)"),
        ("b^-n/2", "b^(-n/2)"),
        ("(1+b*x)^-1/b", "(1+b*x)^(-1/b)"),
        ("(1+x^2/n)^-(n+1)/2", "(1+x^2/n)^(-(n+1)/2)"),
        ("x^1/k", "x^(1/k)"),
        ("exp(-x^-5/2)", "x^(-5/2)"),
    ],
)
def test_a_divisor_after_a_negative_or_unit_exponent_is_ambiguous(text, fraction):
    with pytest.raises(InputError, match="ambiguous") as refusal:
        read(text)
    assert fraction in str(refusal.value)


@pytest.mark.parametrize(
    "text",
    [
        "(1+b^2)^3/2",
        "1/(1+b^2)^3/2",
        "b^n/2*exp(-b)",
        "sqrt(b^3/2)",
        "exp(-b)*b^5/4*(1+b)",
        "(b^2/3)*p",
        "b^(n+1)/2*exp(-b)",
    ],
)
def test_a_divisor_that_would_be_dropped_is_ambiguous(text):
    assert read(text).has(b)
    with pytest.raises(InputError, match="ambiguous"):
        read(text, up_to_constant=True)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("exp(-x^2/2)", sp.exp(-(x**2) / 2)),
        ("exp(-x^3/2)", sp.exp(-(x**3) / 2)),
        ("x^2/2", x**2 / 2),
        ("1 + x^3/2", 1 + x**3 / 2),
        ("x^(3)/2", x**3 / 2),
        ("x^((n+1))/2", x ** (n + 1) / 2),
        ("x^(2*n+2)/2", x ** (2 * n + 2) / 2),
        ("x^-2/(1+x)", 1 / (x**2 * (1 + x))),
    ],
)
def test_other_divisors_divide(text, value):
    assert read(text, up_to_constant=True) == value


def test_a_density_takes_the_reading_whose_total_is_one():
    laplace = Model("s^-1/2*exp(-abs(x)/s)", "x real", "s > 0")
    assert laplace == Model("exp(-abs(x)/s)/(2*s)", "x real", "s > 0")
    student = Model("s^2*(s^2+x^2)^-3/2/2", "x real", "s > 0")
    assert student == Model("s^2*(s^2+x^2)^(-3/2)/2", "x real", "s > 0")
    normal = Model("exp(-x^2/(2*v))/(2*pi*v)^1/2", "x real", "v > 0")
    assert normal == Model("exp(-x^2/(2*v))/(2*pi*v)^(1/2)", "x real", "v > 0")


@pytest.mark.parametrize("density", ["(s+x^2)^-3/2", "1/(s+x^2)^3/2"])
def test_a_total_cannot_choose_a_reading_when_it_is_divided_out(density):
    with pytest.raises(InputError, match=r"ambiguous|can be read as"):
        Model(density, "x real", "s > 0", normalize=True)


@pytest.mark.parametrize(
    ("params", "known"), [("a1 real, a_1 > 0", None), ("a1 real", "a₁ > 0"), ("a_{1} real, a1 > 0", None)]
)
def test_two_spellings_of_a_name_are_not_two_names(params, known):
    with pytest.raises(InputError, match="one name"):
        Model("dnorm(x, a1, a_1)", "x real", params, known=known)


def test_two_symbols_that_print_alike_are_refused():
    first, second = sp.symbols("a1 a_1", positive=True)
    with pytest.raises(InputError, match="one name"):
        Formula(first + second, [first, second])


@pytest.mark.parametrize("text", ["b[1]*x + b[2]", "x[1, 2]", "Sum(x[j - 1], (j, 1, n))"])
def test_an_entry_of_an_array_is_not_a_product(text):
    with pytest.raises(InputError, match="entry of an array"):
        read(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("mpmath.gammainc(2, x)", "uppergamma"),
        ("mp.betainc(2, 3, x)", "not SciPy's"),
        ("ifelse(x <- 1, 1, 2)", "no comparison"),
        ("(-8)^(1/3)*x", "not real"),
        ("1/2b", "ambiguous"),
        ("n!!", "ambiguous"),
    ],
)
def test_what_another_system_reads_otherwise_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


@pytest.mark.parametrize("text", ["np.cbrt(x)", "CubeRoot[x]", "∛x", r"\sqrt[3]{x}", "root(x, 3)"])
def test_an_odd_root_is_real(text):
    assert read(text).subs(x, -8) == -2


ABOVE_ZERO = sp.Piecewise((b, x > 0), (0, True))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (r"\begin{cases} b & x > 0 \\[6pt] 0 & \text{otherwise} \end{cases}", ABOVE_ZERO),
        (r"\begin{cases} b & : x > 0 \\ [1.5ex] 0 & : x \le 0 \\ \end{cases}", ABOVE_ZERO),
        (r"\begin{cases} b, & \text{if } x > 0, \\ 0, & \text{otherwise}. \end{cases}", ABOVE_ZERO),
        (r"\begin{dcases} b \text{ for } x > 0; \\ 0 \text{ otherwise.} \end{dcases}", ABOVE_ZERO),
        (
            r"\left\{ \begin{array}{ll} b & \mbox{if } x > 0 \\ 0 & \mbox{else} \end{array} \right.",
            ABOVE_ZERO,
        ),
        (
            r"\left\{\begin{matrix} b & x \in (0, \infty) \\ 0 & \text{elsewhere} \end{matrix}\right.",
            ABOVE_ZERO,
        ),
        (r"\begin{cases} b & x > 0, y < 1 \end{cases}", sp.Piecewise((b, (x > 0) & (y < 1)), (0, True))),
        (r"\begin{cases} b & x, y > 0 \end{cases}", sp.Piecewise((b, (x > 0) & (y > 0)), (0, True))),
        (r"\begin{cases} b & x \in [0, 1) \end{cases}", sp.Piecewise((b, (x >= 0) & (x < 1)), (0, True))),
        (
            r"\begin{cases} p & k = 0 \\ b & k = 1, 2, \ldots, n \end{cases}",
            sp.Piecewise((p, sp.Eq(k, 0)), (b, (k >= 1) & (k <= n)), (0, True)),
        ),
        (r"\begin{cases} p & k = 0, 2 \end{cases}", sp.Piecewise((p, sp.Eq(k, 0) | sp.Eq(k, 2)), (0, True))),
        (r"p*(k in {0, 2})", p * sp.Piecewise((1, sp.Eq(k, 0) | sp.Eq(k, 2)), (0, True))),
    ],
)
def test_cases_as_papers_write_them(text, value):
    found = read(text)
    for place in (-1, 0, sp.S.Half, 1, 2):
        for count in range(5):
            point = {x: place, y: 1 - place, k: count, n: 3}
            assert found.subs(point) == value.subs(point)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (r"\begin{cases} b \\ 0 & x > 0 \end{cases}", "in each row"),
        (r"\begin{cases} b & x = 1, 2, \ldots \end{cases}", "not declared as one"),
        (r"\begin{cases} b & x \end{cases}", "Expected a condition"),
    ],
)
def test_broken_cases_name_their_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)
