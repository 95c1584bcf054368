"""A formula that the user writes down, and the ranges of the names that a declaration brings."""

from __future__ import annotations

import sympy
from sympy import Symbol

from jeffreys_sym.domains import Domain, sample
from jeffreys_sym.errors import InputError
from jeffreys_sym.inputs import Expression, Ranges
from jeffreys_sym.parsing import Scope, read_expression, read_ranges, write_ranges
from jeffreys_sym.results.formula_data import FormulaData
from jeffreys_sym.steps import Step, Steps


def declared(
    source: Expression, params: Ranges | None, known: Ranges | None, *, up_to_constant: bool = False
) -> FormulaData:
    """The arguments are those of `Formula`. With `up_to_constant`, a constant factor is going to be dropped."""
    if params is None:
        raise InputError("A formula needs the ranges of its symbols, as in Formula('x^2', '0 < x < 1').")
    constants, scope = _with_closed_ends(*new_ranges(known, Scope()))
    domain, scope = new_ranges(params, scope)
    if not up_to_constant:  # A density needs no value at the end of a range.
        domain, scope = _with_closed_ends(domain, scope)
    matrix = source if isinstance(source, sympy.MatrixBase) else None
    entries = []
    for entry in [source] if matrix is None else matrix:
        value, scope = read_expression(
            entry, scope, new_names=not isinstance(entry, str), up_to_constant=up_to_constant
        )
        entries.append(value)
    value = entries[0] if matrix is None else sympy.ImmutableMatrix(*matrix.shape, entries)
    constants += undeclared(scope, domain + constants)
    require_points(constants + domain)
    return FormulaData(
        value, domain, constants, scope, steps=Steps(Step("The formula", "", ((None, value),)))
    )


def _with_closed_ends(domain: Domain, scope: Scope) -> tuple[Domain, Scope]:
    """A symbol that may be 0 must not be assumed positive, or SymPy would drop a branch for x = 0."""
    weaker = {
        span.symbol: Symbol(span.symbol.name, **{assumption: True})
        for span in domain.ranges
        for end, closed, assumption in (
            (span.low, span.low_closed, "nonnegative"),
            (span.high, span.high_closed, "nonpositive"),
        )
        if closed and end == 0 and not span.integer
    }
    outer = {weaker.get(own, own): users for own, users in scope.outer.items()}
    return domain.xreplace(weaker), Scope.of([weaker.get(s, s) for s in scope.symbols.values()], outer)


def new_ranges(source: Ranges | None, scope: Scope) -> tuple[Domain, Scope]:
    """The ranges of names that are not yet in the scope."""
    if source is None:
        return Domain(), scope
    domain, wider = read_ranges(source, scope)
    if twice := [symbol for symbol in domain.symbols if symbol.name in scope.symbols]:
        raise InputError(f"{twice[0]} is already declared. Give each new symbol a name of its own.")
    return domain, wider


def undeclared(scope: Scope, domain: Domain, used: sympy.Basic | None = None) -> Domain:
    """The scope's other symbols, or those of them in `used`, as constants in alphabetical order."""
    others = {s for s in scope.symbols.values() if s not in domain.symbols and (used is None or used.has(s))}
    return Domain.assumed(sorted(others, key=lambda symbol: (symbol.name.lower(), symbol.name)))


def require_points(domain: Domain) -> None:
    """Refuse ranges in which no point is found."""
    if sample(domain, 1) is None:
        raise InputError(f"No values satisfy the ranges {write_ranges(domain)}. Widen them.")
