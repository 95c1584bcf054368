"""Other forms of SymPy expressions, found by way of the canonical form."""

from __future__ import annotations

import sympy
from sympy import Expr, Symbol
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from jeffreys_sym.algebra.attempts import ask, attempt, by_signs
from jeffreys_sym.algebra.convert import Converter
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.inequalities import solved
from jeffreys_sym.algebra.inversion import invert
from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.algebra.rational import ZERO, Rat
from jeffreys_sym.algebra.tidy import tidy
from jeffreys_sym.arrays.plain import OVER_ROWS
from jeffreys_sym.domains.implications import holds
from jeffreys_sym.domains.signs import sign


def simplified(expr: Expr, domain: Domain) -> Expr:
    """An expression that is equal on the domain, and has no more operations.

    A case of a `Piecewise` is kept even if it holds only on an edge, since an atom of a law may lie there.
    """
    cases: dict[Symbol, Expr] = {}

    def masked(part: Expr) -> Expr:
        if isinstance(part, (sympy.Integral, *OVER_ROWS)) or not part.has(sympy.Piecewise):
            return part
        if not isinstance(part, sympy.Piecewise):
            return part.func(*map(masked, part.args))
        if not isinstance(whole := _simplified_cases(part, domain), sympy.Piecewise):
            return whole
        mask = next((m for m, own in cases.items() if own == whole), sympy.Dummy(real=True))
        cases[mask] = whole
        return mask

    plain = masked(expr)
    tidied = None if plain.is_Atom else ask(domain, lambda convert: tidy(convert.field, convert(plain)))
    return sympy.S((plain if tidied is None else min((tidied, plain), key=sympy.count_ops)).xreplace(cases))


def _simplified_cases(expr: sympy.Piecewise, domain: Domain) -> Expr:
    def settled(relation: Relational) -> Boolean:
        # What the algebra proves at almost every point holds at the others too if it is a weak inequality.
        truth = holds(relation, domain)
        weak = relation.rel_op in (("<=", ">=", "==") if truth else ("<", ">", "!="))
        whole = all(symbol.is_integer for symbol in relation.free_symbols)
        return sympy.S(truth) if truth is not None and (weak or whole) else relation

    truths = {r: settled(r) for _, where in expr.args for r in where.atoms(Relational)}
    return sympy.Piecewise(
        *((simplified(value, domain), where.xreplace(truths)) for value, where in expr.args)
    )


def log_of(expr: Expr, domain: Domain) -> Expr:
    """The log of a positive expression, as a sum over its factors. Those of unknown sign stay together."""
    convert = ask(domain, lambda convert: convert)

    def positive(factor: Expr) -> bool:
        if convert is None:  # A range has a corner, as 0 < x < min(a, b) has.
            return sign(factor, domain.concerning(factor.free_symbols)) == 1 or bool(factor.is_positive)
        return attempt(lambda: convert.field.sign(convert(factor))) == 1

    def log(part: Expr) -> Expr:
        if isinstance(part, sympy.exp):
            return part.args[0]
        if isinstance(part, sympy.gamma) and positive(part.args[0]):
            return sympy.loggamma(part.args[0])
        if isinstance(part, sympy.Piecewise):
            return sympy.Piecewise(*((log(value), where) for value, where in part.args))
        if part.is_Pow and (not part.exp.is_integer or positive(part.base)):
            return part.exp * log(part.base)
        if part.is_Mul:
            apart = [f for f in part.args if (f.is_Pow and not f.exp.is_integer) or positive(f)]
            rest = sympy.Mul(*(f for f in part.args if f not in apart))
            return sympy.Add(*map(log, apart), sympy.log(rest) if rest.is_Mul else log(rest))
        return -sympy.oo if part == 0 else sympy.log(part)

    return log(expr)


def is_differentiable(expr: Expr, domain: Domain) -> bool:
    """Whether the algebra can write out the derivative by each real symbol, in each case of the expression."""
    symbols = [span.symbol for span in domain.ranges if not span.integer and expr.has(span.symbol)]

    def derivatives(field: Field) -> list[Rat]:
        convert = Converter(field)
        return [field.diff(convert(expr), max(convert(symbol).gens)) for symbol in symbols]

    return attempt(lambda: by_signs(domain, derivatives)) is not None


def solved_for_one(expr: Expr, domain: Domain) -> tuple[Symbol, Expr] | None:
    """The last symbol in which the equation expr = 0 is linear, with a slope of one sign, and its solution."""
    return ask(domain, lambda convert: solved(convert.field, convert.field.reduce(convert(expr)).numer))


def monotonic_root(expr: Expr, symbol: Symbol, domain: Domain) -> tuple[int, Expr] | None:
    """The sign of the slope of an expression that is monotonic in the symbol, and where its formula is 0."""

    def question(convert: Converter) -> tuple[int, Expr]:
        field, value, var = convert.field, convert(expr), max(convert(symbol).gens)
        return field.signs.decide(field.diff(value, var)), tidy(field, invert(field, value, var, ZERO))

    return ask(domain, question)


def without_settled_cases(expr: Expr, domain: Domain) -> Expr:
    """The expression without the tests a ≥ b that hold throughout the domain.

    `dbeta(x, a, b)` is 0 outside (0, 1), which need not be said where x is declared to be inside.
    """
    # A variable of integration may have a declared name, but it has a range of its own.
    declared = {*domain.symbols} - {
        v for part in expr.atoms(sympy.Integral, sympy.Sum) for v in part.variables
    }
    # A test between continuous sides that holds almost everywhere holds on the edges too.
    tests = [
        test
        for test in expr.atoms(sympy.Ge, sympy.Le)
        if test.free_symbols <= declared
        and not test.has(sympy.floor, sympy.ceiling, sympy.sign, sympy.Piecewise)
    ]
    settled = {test: sympy.true for test in tests if holds(test, domain)}
    return sympy.S(expr.xreplace(settled)) if settled else expr
