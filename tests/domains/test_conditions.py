"""Implications between conditions, and simplification that keeps the edges."""

import sympy as sp

from jeffreys_sym.domains import (
    Domain,
    Range,
    as_bounds,
    assuming,
    holds,
    is_empty,
    simplified,
    unproved,
    without_implied,
)

a, b, c, x = sp.symbols("a b c x", positive=True)
k, n = sp.symbols("k n", integer=True)
DOMAIN = Domain.assumed([a, b, c, k, n]) + Domain((Range(x, sp.S.Zero, c),))


def test_implied_inequalities_are_dropped():
    assert without_implied([a > 1, a > 2, a + b > 1, x < 2 * c], DOMAIN) == (a > 2)
    assert without_implied([k >= 1, k > -3], DOMAIN) == (k >= 1)
    assert unproved([a * (b - 1), b - sp.S.Half, sp.exp(a)], DOMAIN) == [b - 1]


def test_a_contradiction_is_false_but_an_edge_is_not():
    assert without_implied([a > 2, a < 1], DOMAIN) is sp.false
    assert without_implied([k >= n, k <= n], DOMAIN).subs({k: 3, n: 3})
    assert without_implied([a >= b, a <= b], DOMAIN).subs({a: 3, b: 3})
    assert is_empty(assuming(DOMAIN, k > n, k < n + 1))
    assert not is_empty(assuming(DOMAIN, k >= n, k <= n))


def test_a_condition_is_true_false_or_open():
    assert [holds(condition, DOMAIN) for condition in (x < c, x > c + a, x < a)] == [True, False, None]


def test_a_condition_in_one_symbol_becomes_a_bound():
    assert as_bounds(b * (sp.exp(a) - 2) > 0, DOMAIN) == (a > sp.log(2))


def test_a_case_on_an_edge_survives_simplification():
    for edge in (x >= c, sp.Eq(x, c)):
        expr = (a**2 + a) / a * sp.Piecewise((sp.exp(-a * c), edge), (a * sp.exp(-a * x), True))
        found = simplified(expr, DOMAIN)
        assert found.subs({a: 2, c: 1, x: 1}) == 3 * sp.exp(-2)
        assert sp.count_ops(found) < sp.count_ops(expr)


def test_a_case_that_never_holds_is_dropped():
    assert simplified(2 * sp.Piecewise((a, x > c), (b, True)), DOMAIN) == 2 * b
