"""Limits on input. SymPy computes as it builds, so each is checked before the work is done."""

from __future__ import annotations

import math
from collections.abc import Sequence

from sympy import Add, Basic, Expr, Mul, Pow, Rational, S, exp, log

from jeffreys_sym.algebra.building import multiplied
from jeffreys_sym.errors import InputError

# Each is far above what a real formula needs, and keeps reading a text to about a second and little memory.
# docs/declaring.md lists what each one counts.
MAX_LENGTH = 10_000
MAX_NAME_LENGTH = 64
MAX_NESTING = 40
MAX_CONSTANT_NESTING = 12
MAX_NODES = 20_000
MAX_DERIVED_NODES = 4_000
MAX_DIGITS = 4_000
MAX_EXPONENT = 10_000
MAX_ROOT = 10_000
MAX_ROOT_DIGITS = 300
MAX_ARGUMENT = 1_000
MAX_ORDER = 50
MAX_SYMBOLS = 50


def past_limit(what: str, limit: int) -> InputError:
    """The error for a quantity that is too large."""
    return InputError(f"{what} is past the limit of {limit:,}. Use a smaller one, or a known constant.")


def too_deep() -> InputError:
    """The error for too many nested brackets or powers."""
    return InputError(f"The nesting is past the limit of {MAX_NESTING} levels. Write it more flatly.")


def check_tree(expr: Basic, most: int = MAX_NODES) -> None:
    """Refuse an object that is too large or too deep, without recursion."""
    level, count = [expr], 0
    for _ in range(4 * MAX_NESTING):
        count += len(level)
        if count > most:
            raise past_limit("The number of parts in an expression", most)
        if not (level := [arg for node in level for arg in node.args]):
            return
    raise too_deep()


def _digits(number: Rational) -> float:
    return math.log10(max(abs(number.p), number.q))


def check_digits(digits: float) -> None:
    """Refuse a number that would have too many digits."""
    if digits > MAX_DIGITS:
        raise past_limit("The count of digits in a number", MAX_DIGITS)


def check_size(value: Expr, what: str, limit: int) -> None:
    """Refuse a finite constant that is larger than the limit."""
    if value.is_number:
        # The time to evaluate a constant can double with each level.
        level = [value]
        for _ in range(MAX_CONSTANT_NESTING):
            level = [arg for node in level for arg in node.args]
        if level:
            raise past_limit("The nesting of a constant", MAX_CONSTANT_NESTING)
        size = abs(value if value.is_Rational else value.evalf(5))
        if size.is_Number and size.is_finite and size > limit:
            raise past_limit(what, limit)


def _check_roots(factors: Sequence[tuple[Expr, Expr]]) -> None:
    # SymPy takes the root of a number by raising its prime factors to powers as high as the root's order.
    roots = [(b, e.q) for b, e in factors if b.is_Rational and e.is_Rational and e.q > 1 and abs(b) != 1]
    if sum(_digits(base) for base, _ in roots) > MAX_ROOT_DIGITS:
        raise past_limit("The count of digits under a root", MAX_ROOT_DIGITS)
    if math.lcm(*(order for _, order in roots)) > MAX_ROOT:
        raise past_limit("The order of a root of a number", MAX_ROOT)


def exponential(exponent: Expr) -> Expr:
    """exp(exponent), unless SymPy would compute a huge number for it."""
    check_size(exponent, "An exponent", MAX_EXPONENT)
    # SymPy turns exp(c*log(b)) into b**c, and combines logs inside each factor to look for one.
    if exponent.has(log):
        for term in exponent.atoms(Mul):
            coefficient, rest = term.as_coeff_Mul()
            if isinstance(rest, log):
                _check_power(rest.args[0], coefficient)
            elif rest.has(log) and any(found.is_number for found in rest.atoms(log)):
                check_size(coefficient, "An exponent", MAX_EXPONENT)
    return exp(exponent)


def _check_power(base: Expr, exponent: Expr) -> None:
    check_size(exponent, "An exponent", MAX_EXPONENT)
    constant = exponent.as_coeff_Add()[0]
    if not constant.is_Rational or constant is S.Zero:
        return
    raised = [(b, e * constant) for b, e in (f.as_base_exp() for f in Mul.make_args(base))]
    _check_roots(raised)
    for inner, total in raised:
        if total.is_Rational:
            check_size(total, "An exponent", MAX_EXPONENT)
            if inner.is_Rational:
                check_digits(_digits(inner) * abs(total.p) / total.q)
    if base.is_number and not base.is_Atom:
        size = abs(base.evalf(5))
        if size.is_Float and size > 1:
            check_digits(float(log(size)) / math.log(10) * float(constant))


def power(base: Expr, exponent: Expr) -> Expr:
    """base^exponent, unless SymPy would compute a huge number for it."""
    if base is S.Exp1:
        return exponential(exponent)
    _check_power(base, exponent)
    return Pow(base, exponent)


def product(factors: Sequence[Expr]) -> Expr:
    """The product, unless its constant would be huge."""
    if len(factors) == 1:
        return factors[0]
    parts = [part for factor in factors for part in Mul.make_args(factor)]
    check_digits(sum(_digits(part) for part in parts if part.is_Rational))
    _check_roots([part.args for part in parts if part.is_Pow])
    return multiplied(*factors)


def total(terms: Sequence[Expr]) -> Expr:
    """The sum, unless the common denominator of its coefficients would be huge."""
    coefficients = (part.as_coeff_Mul()[0] for term in terms for part in Add.make_args(term))
    check_digits(sum(math.log10(q) for q in {c.q for c in coefficients if c.is_Rational}))
    return Add(*terms)
