"""Seeded random inputs to each part of the algebra, judged by SymPy's numbers or by an identity."""

import random
from collections import Counter
from functools import partial

import pytest
import sympy as sp

import jeffreys_sym.functions  # noqa: F401 (it registers the special functions)
from jeffreys_sym.algebra.attempts import attempt
from jeffreys_sym.algebra.convert import Converter, field_over
from jeffreys_sym.algebra.generators import Singular
from jeffreys_sym.algebra.inequalities import inequality
from jeffreys_sym.algebra.inversion import invert
from jeffreys_sym.algebra.limits import limit, series
from jeffreys_sym.algebra.linear_algebra import determinant, null_space
from jeffreys_sym.algebra.partial_fractions import partial_fractions
from jeffreys_sym.algebra.ranges import Domain, Range
from jeffreys_sym.algebra.rational import ZERO, Rat, product, total
from jeffreys_sym.algebra.tidy import tidy

a, p, q, m = sp.symbols("a p q m", real=True)
k, n = sp.symbols("k n", integer=True)
DOMAIN = Domain((Range(a, sp.S(0)), Range(p, sp.S(0), sp.S(1)), Range(q, sp.S(0), 1 - p), Range(m)))
SEEDS = range(6)


def fraction(rng):
    return sp.Rational(rng.choice([-4, -3, -2, -1, 1, 2, 3, 4]), rng.randint(1, 3))


def inside(rng):
    """A point of the domain, often far out."""
    reach = rng.choice([1, 3, 8])
    u, v, w, z = (sp.exp(sp.Float(rng.uniform(-reach, reach), 50)) for _ in range(4))
    return {a: u, p: v / (1 + v), q: w / (1 + w) / (1 + v), m: sp.log(z)}


def polynomial(rng, gens=3):
    monomials = (product(Rat.generator(g) ** rng.randrange(3) for g in range(gens)) for _ in range(3))
    return total(monomial * rng.randint(1, 5) * rng.choice([-1, 1]) for monomial in monomials) or Rat.of(1)


@pytest.mark.parametrize("seed", SEEDS)
def test_rational_functions_are_a_field_with_one_form_for_each_value(seed):
    rng = random.Random(seed)
    # The generator 40 lives in a wider ring than the others.
    x, y, z = (polynomial(rng) / polynomial(rng) + Rat.generator(rng.choice([0, 40])) for _ in range(3))
    for left, right in [((x + y) * z, z * y + x * z), (x / y * y, x), (x**3 / x**-2, x * x * x * x * x)]:
        assert left == right and hash(left) == hash(right)
    assert (x * y).partial(1) == x.partial(1) * y + x * y.partial(1)
    assert (x * y + z).compose({0: y}) == x.compose({0: y}) * y.compose({0: y}) + z.compose({0: y})
    number, factors = (x * x / y).factored()
    assert product(factor**power for factor, power in factors.items()) * number == x * x / y


@pytest.mark.parametrize("seed", SEEDS)
def test_values_keep_their_generators_from_ring_to_ring(seed):
    rng = random.Random(seed)
    places = dict(enumerate(sorted(rng.sample(range(8, 600), 8))))
    far = {gen: Rat.generator(place) for gen, place in places.items()}
    x, y, z = (
        polynomial(rng).compose({k: Rat.generator(rng.randrange(8)) for k in range(3)}) for _ in range(3)
    )
    near = (x * y + z) - x * y + y * z
    x, y, z = (value.compose(far) for value in (x, y, z))
    value = (x * y + z) - x * y + y * z
    assert value.gens == {places[gen] for gen in near.gens}
    assert value.compose({place: Rat.generator(gen) for gen, place in places.items()}) == near


@pytest.mark.parametrize("seed", SEEDS)
def test_partial_fractions_add_up(seed):
    rng, x = random.Random(seed), Rat.generator(2)
    poles = {x + polynomial(rng, 2): rng.randint(1, 3), x * x + Rat.generator(0): rng.randint(1, 2)}
    top = polynomial(rng) * x ** rng.randrange(6)
    terms = list(partial_fractions(top, poles, 2))
    assert total(c / product(f**j for f, j in own.items()) for c, own in terms) == top / product(
        f**j for f, j in poles.items()
    )
    assert all(c.degree(2) < f.degree(2) for c, own in terms for f in own)


@pytest.mark.parametrize("seed", SEEDS)
def test_determinants_and_null_spaces(seed):
    rng, convert = random.Random(seed), Converter(field_over(DOMAIN))
    entries = [0, 1, a, p - m, sp.sqrt(a), sp.exp(m), 1 / (1 + a)]
    matrix = sp.Matrix(4, 4, lambda *_: rng.choice(entries) * fraction(rng))
    rows, point = [list(map(convert, row)) for row in matrix.tolist()], inside(rng)
    found = tidy(convert.field, determinant(convert.field, rows))
    assert float(found.xreplace(point)) == pytest.approx(float(matrix.xreplace(point).det()), abs=1e-20)
    rows[3] = [x * convert(a) - y for x, y in zip(*rows[:2], strict=True)]
    basis = null_space(convert.field, rows, 4)
    products = (total(x * y for x, y in zip(row, v, strict=True)) for row in rows for v in basis)
    assert basis and all(map(convert.field.is_zero, products))


def near_zero(rng):
    """An expression that often has one sign, or only just fails to."""
    x = rng.choice([a, p, q, 2 * a, a * p, 1 - p, p + q, a / (1 + a)])
    y = rng.choice([m, x, -x, x - p])
    gap = rng.choice([
        x - 1 - sp.log(x), x * sp.log(x) - x + 1, sp.exp(y) - 1 - y, 1 - (1 - y) * sp.exp(y), (x - y) ** 2,
        -sp.log(p) - a * sp.log(1 - p) + a * sp.log(a) - (a + 1) * sp.log(a + 1), 1 + x - 2 * sp.sqrt(x),
        x ** rng.choice([a, p, -p]) - 1, 1 - p - q, sp.log(1 + x) - x * abs(fraction(rng)), 1 - sp.cos(y) * p,
        fraction(rng) * sp.log(p) + fraction(rng) * sp.log(1 - p) + fraction(rng) * p, sp.erf(x) - 1,
    ])  # fmt: skip
    return gap + rng.choice([0, 0, fraction(rng) / 20, fraction(rng) * x / 20])


def test_a_proved_sign_holds_at_every_point():
    rng, outcomes = random.Random(0), Counter()
    points = [inside(rng) for _ in range(30)]
    for expr in dict.fromkeys(near_zero(rng) for _ in range(250)):
        convert = Converter(field_over(DOMAIN))
        outcomes[sign := convert.field.sign(convert(expr))] += 1
        if sign:
            assert all(expr.xreplace(point) * sign > -1e-40 for point in points), expr
    assert min(outcomes[1], outcomes[-1], outcomes[None]) > 15


@pytest.mark.parametrize(
    "expr",
    [
        2 * a - sp.log(2 * a) - 1,
        p - sp.log(p / 2) - sp.Rational(3, 2),
        sp.exp(m) - 1 - m,
        1 - (1 + a) * sp.exp(-a),
        1 + (a * p - 1) * sp.exp(a * p),
        a * sp.log(a) - (a + 1) * sp.log(a + 1) - sp.log(p) - a * sp.log(1 - p),
    ],
)
def test_a_function_lies_above_its_tangent(expr):
    convert = Converter(field_over(DOMAIN))
    assert convert.field.sign(convert(expr)) == 1


def vanishing(rng, depth):
    """A function of a that tends to 0 with it."""
    if not depth:
        return a * rng.choice([1, 2, p, sp.S.Half])
    x, y = vanishing(rng, depth - 1), vanishing(rng, rng.randrange(depth))
    return rng.choice([
        x + y, x * y, sp.exp(x) - 1, sp.log(1 + x), sp.sin(x), sp.atan(x), (1 + x) ** p - 1, sp.erf(x),
        x / (1 + y), sp.loggamma(1 + x) + x,
    ])  # fmt: skip


def test_limits_and_series_agree_with_values_nearby():
    rng, answered = random.Random(0), 0
    point, step = {p: sp.Float("0.3", 150)}, sp.Float("1e-15", 150)
    for _ in range(20):
        expr = vanishing(rng, 2) / vanishing(rng, 1)
        near = expr.xreplace(point | {a: step}).evalf(100)
        found = limit(expr, a, sp.S.Zero, -1, DOMAIN)
        assert near > 1e10 if found is sp.oo else abs(found.xreplace(point) - near).evalf(100) < 1e-12
        if terms := series(expr, a, sp.S.Zero, -1, 1, DOMAIN):
            assert abs(terms[1].xreplace(point | {terms[0]: step}) - near).evalf(100) < 1e-26
            answered += 1
    assert answered >= 15


def test_inversion_undoes_a_chain_of_increasing_functions():
    rng, answered = random.Random(0), 0
    point = {a: sp.Float(1.3, 30), p: sp.Float(0.35, 30)}
    for _ in range(30):
        expr, convert = p, Converter(field_over(DOMAIN))
        for _ in range(3):
            expr = rng.choice([expr**2, sp.log(1 + expr), sp.exp(expr) - 1, expr / (a + expr), 2 * expr + a])
        if inverse := attempt(
            partial(invert, convert.field, convert(expr), max(convert(p).gens), convert(m))
        ):
            found = tidy(convert.field, inverse).xreplace({a: point[a], m: expr.xreplace(point)})
            assert float(found) == pytest.approx(0.35)
            answered += 1
    assert answered >= 20


@pytest.mark.parametrize("seed", range(20))
def test_an_inequality_between_integers_is_written_with_the_same_solutions(seed):
    rng, convert = random.Random(seed), Converter(field_over(Domain.assumed([k, n])))
    gap = rng.choice([-2, 1, 3]) * k + rng.choice([0, -2, 3]) * n + rng.randint(-4, 4) + sp.S.Half
    written = inequality(convert.field, convert(gap))
    for point in ({k: sp.S(i), n: sp.S(j)} for i in range(-5, 6) for j in range(-3, 4)):
        assert written.xreplace(point) == (gap.xreplace(point) > 0)


def recurse():
    return recurse()


@pytest.mark.parametrize(("bug", "error"), [(recurse, RecursionError), (ZERO.inverse, ZeroDivisionError)])
def test_a_bug_does_not_pass_for_a_missing_answer(bug, error):
    with pytest.raises(error):
        attempt(bug)


@pytest.mark.parametrize(
    "function", [sp.cot, sp.csc, sp.csch, sp.coth, lambda z: 1 / z, lambda z: sp.atanh(z + 1)]
)
def test_a_pole_of_the_users_formula_is_no_bug(function):
    with pytest.raises(Singular):
        Converter(field_over(DOMAIN))(function((a + 1) ** 2 - a**2 - 2 * a - 1))
