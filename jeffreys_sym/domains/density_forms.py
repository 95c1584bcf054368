"""A density as a person would print it, without the factors that do not matter."""

from __future__ import annotations

import sympy
from sympy import Expr, S

from jeffreys_sym.algebra.attempts import ask
from jeffreys_sym.algebra.convert import Converter
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.generators import LOG
from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.algebra.rational import ONE, ZERO, Rat, product, total
from jeffreys_sym.algebra.tidy import tidy, tidy_power
from jeffreys_sym.domains.masks import Masks
from jeffreys_sym.domains.products import constant_and_rest
from jeffreys_sym.domains.square_roots import root_of, wanted_factors


def tidied_density(expr: Expr, params: Domain, domain: Domain, *, keep_constant: bool = False) -> Expr:
    """A short form of a product that is not negative on the domain."""
    masks = Masks(params.symbols)
    hidden = masks.hide(expr)
    plain = hidden if keep_constant else _without_positive_constant(hidden, params)

    def tidied(convert: Converter) -> Expr:
        wanted = frozenset().union(*(convert.field.symbols[symbol].gens for symbol in params.symbols))
        return _tidied(convert, hidden, None if keep_constant else wanted)

    if (form := ask(domain, tidied)) is None:
        return masks.show(plain)
    bare = keep_constant or constant_and_rest(plain, params.symbols)[0] == 1
    shorter = bare and sympy.count_ops(plain) < sympy.count_ops(form) and not plain.has(sympy.Abs)
    return masks.show(plain if shorter else form)


def _without_positive_constant(expr: Expr, params: Domain) -> Expr:
    constant, rest = constant_and_rest(expr, params.symbols)
    return rest if constant.is_positive else expr


def _tidied(convert: Converter, expr: Expr, wanted: frozenset[int] | None) -> Expr:
    field, log, squares, sizes, rest = convert.field, ZERO, [], ONE, ONE
    for part in sympy.Mul.make_args(expr):
        base, exponent = part.as_base_exp()
        if exponent.is_Rational and exponent.q == 2 and field.sign(convert(base)) != 1:
            squares.append(convert(base) ** int(exponent.p))
        elif isinstance(base, sympy.Abs) and exponent.is_Integer:
            sizes *= convert(base.args[0]) ** int(exponent)
        else:
            own_log, factor = convert.split(part)
            log, rest = log + own_log, rest * factor
    if not (rest and sizes):
        return S.Zero
    terms = [m * c for c, m in field.summands(field.reduce(log)) if wanted is None or field.uses(m) & wanted]
    # Halves of logs are roots, which may cancel against the other factors.
    roots = total(term for term in terms if _is_log_of_root(field, term))
    exponential = tidy_power(field, total(terms) - roots, ONE)

    def square_of(plain: Rat) -> Rat:
        return product(squares) * field.reduce((plain * sizes) ** 2 * field.exp(2 * roots))

    square = square_of(rest)
    form = root_of(field, [(square, wanted)]) * exponential
    if (own := _lost_in_square(field, rest, wanted)).gens:
        apart = tidy(field, own) * root_of(field, [(square_of(rest / own), wanted)]) * exponential
        form = min(apart, form, key=sympy.count_ops)
    if total(terms) == roots or field.sign(square) != 1 or form.has(sympy.Abs):
        return form
    # A base may already have a power of its own, as in p^p·(1 − p)^(1 − p).
    powers = tidy_power(
        field, total(terms) - roots + field.log(wanted_factors(field, square, wanted)[0]) / 2, ONE
    )
    return min(powers, form, key=sympy.count_ops)


def _lost_in_square(field: Field, value: Rat, wanted: frozenset[int] | None) -> Rat:
    """The factors of a positive value that the root of its square would not give back. They are positive."""
    number, factors = field.factored(value)
    found = Rat.of(1 if number > 0 else -1)
    for factor, power in factors.items():
        sign = field.sign(factor) if power % 2 else 1
        if wanted is None or field.uses(factor) & wanted:
            if not sign or (factor.length > 1 and field.reduce(factor**2) != factor**2):
                found *= factor**power
                continue
        elif not sign:
            return ONE
        found *= sign
    return found


def _is_log_of_root(field: Field, term: Rat) -> bool:
    logs = [gen for gen in term.gens if field.gens[gen].head is LOG]
    return len(logs) == 1 and (term * 2 / Rat.generator(logs[0])).integer is not None


def with_roots_joined(expr: Expr) -> Expr:
    """1/√(a·b·c), as on a simplex, which SymPy would take apart."""
    parts = sympy.Mul.make_args(expr)
    if len(parts) > 2 and all(part.is_Pow and part.exp == -S.Half for part in parts):
        return sympy.Pow(sympy.Mul(*(part.base for part in parts)), -S.Half, evaluate=False)
    return expr
