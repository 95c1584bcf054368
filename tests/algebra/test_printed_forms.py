"""Results take the form in which people print them."""

import sympy as sp

import jeffreys_sym as js
from jeffreys_sym.algebra.convert import Converter, field_over
from jeffreys_sym.algebra.ranges import Domain, Range
from jeffreys_sym.algebra.tidy import tidy

a, b = sp.symbols("a b", positive=True)
r = sp.Symbol("r", real=True)


def written(expr):
    convert = Converter(field_over(Domain.assumed([a, b]) + Domain((Range(r, sp.S(-1), sp.S(1)),))))
    return tidy(convert.field, convert(expr))


def test_a_long_factor_is_divided_out_and_its_square_completed():
    printed = ((a + b) ** 2 + 2 * a + b) * (b * sp.polygamma(1, b) - 1) - 1
    assert written(sp.expand(printed)) == printed


def test_the_log_of_a_reciprocal_has_a_minus_sign():
    assert written(-sp.log(1 - r) - sp.log(1 + r)) == -sp.log(1 - r**2)


def test_an_edge_and_its_side_are_one_condition():
    uniform = js.Model("1/(b - a)", "a < x < b", "a real, b > a")
    low, high = uniform.params
    assert uniform.kl(js.families.beta).conditions == (low >= 0) & (high <= 1)


def test_a_sum_with_nothing_to_divide_out_is_left_as_it_is():
    plain = sp.Add(*(k * sp.polygamma(k, a) for k in range(1, 6)))
    assert written(plain) == plain


def test_a_square_of_special_functions_is_completed():
    printed = (sp.polygamma(0, a) - sp.polygamma(0, b)) ** 2 + sp.polygamma(1, a) + sp.polygamma(1, b)
    assert sp.count_ops(written(sp.expand(printed))) == sp.count_ops(printed)
