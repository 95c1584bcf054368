"""Limits and series, against values that are worked out by hand."""

import pytest
import sympy as sp

from jeffreys_sym.domains import Domain, limit, limit_of_logs, series

d, h, D = sp.symbols("d h D", positive=True)
x, xi = sp.symbols("x xi", real=True)
DOMAIN = Domain.assumed([d, h, D, x, xi])


@pytest.mark.parametrize(
    ("expr", "symbol", "point", "side", "expected"),
    [
        (d**h * sp.log(D / d) / (D**h + d**h) ** 2, d, 0, -1, 0),
        (sp.log(d) * h, d, 0, -1, -sp.oo),
        ((1 + h / d) ** d, d, sp.oo, 1, sp.exp(h)),
        (sp.gamma(d + h) / sp.gamma(d) / d**h, d, sp.oo, 1, 1),
        (sp.gamma(d) * d * h, d, 0, -1, h),
        (sp.gamma(d + 2 * h) / sp.gamma(d + h), d, sp.oo, 1, sp.oo),
        (sp.Abs(x - h) / (x - h), x, h, 1, -1),
        (sp.Abs(x - h) / (x - h), x, h, -1, 1),
        (sp.Piecewise((x, x < 1), (2 * x, True)), x, 1, -1, 2),
        (sp.exp(-x), x, -sp.oo, -1, sp.oo),
        (sp.sin(1 / d), d, 0, -1, None),
        (sp.Function("f")(d), d, 0, -1, None),
        (d**x, d, 0, -1, None),
    ],
)
def test_limits(expr, symbol, point, side, expected):
    assert limit(expr, symbol, sp.S(point), side, DOMAIN) == expected


def test_the_order_of_a_power_is_a_limit_of_logs():
    assert limit_of_logs([(1 / sp.log(d), d**h * (1 + d) ** D)], d, sp.S.Zero, -1, DOMAIN) == h


@pytest.mark.parametrize("side", [1, -1])
def test_a_series_has_symbolic_coefficients(side):
    t, found = series(sp.log(1 + xi * x) / xi, xi, sp.S.Zero, side, 4, DOMAIN)
    assert sp.expand(found - sum(x ** (k + 1) * (side * t) ** k / (k + 1) for k in range(5))) == 0
