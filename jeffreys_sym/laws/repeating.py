"""The law of several independent observations."""

from __future__ import annotations

import itertools
from dataclasses import replace

from sympy import Expr, Mul, S, Symbol

from jeffreys_sym.domains import Domain, Range
from jeffreys_sym.errors import InputError, UnsupportedError
from jeffreys_sym.inputs import Expression, Names
from jeffreys_sym.laws.constants import redeclared
from jeffreys_sym.laws.law import Law, Repeats
from jeffreys_sym.parsing import Scope, read_expression, read_names, write_text
from jeffreys_sym.parsing.names import find

MOST_WRITTEN_OUT = 8
"""The integrals of a joint law take too long in more variables than this."""


def repeated(law: Law, n: Expression, varying: Names | None) -> Law:
    """The law of n observations. The known constants in `varying` take a value for each."""
    law.require_independent("repeat")
    own = () if varying is None else _varying(law, varying)
    count, law = counted(law, n)
    before = law.repeats
    if before is None:
        return replace(law, repeats=Repeats(count, own))
    if before.varying and own:
        raise UnsupportedError(
            "The law already has a design. Call repeated() once, with every varying constant and a row for "
            "each observation."
        )
    if before.varying:
        return replace(law, repeats=replace(before, copies=before.copies * count))
    copies = before.count * before.copies
    return replace(law, repeats=Repeats(count, own, copies) if own else Repeats(copies * count))


def counted(law: Law, source: Expression) -> tuple[Expr, Law]:
    """The number of observations, and the law with that number among its constants if it is a name."""
    if isinstance(source, bool):
        raise InputError(
            f"The number of observations must be a positive integer or a new name, not {source}."
        )
    count, scope = read_expression(source, law.scope, new_names=True)
    if count.is_Integer and count > 0:
        return count, law
    if not isinstance(count, Symbol):
        raise InputError(
            f"The number of observations must be a positive integer or a new name, not {write_text(count)}."
        )
    if count.name in law.scope.symbols:
        free = unused_name(law.scope, "N", "m", "M")
        raise InputError(
            f"The name {count} is in use in this law, so it cannot also count the observations. "
            f"Choose another, as in repeated('{free}')."
        )
    if count.is_nonpositive or scope.outer.get(count, count).is_integer is False:
        raise InputError(f"The assumptions on {count} do not let it be a positive integer. Remove them.")
    new, scope, renamed = redeclared(Domain((Range(count, S.One, S.Infinity, integer=True),)), scope)
    return renamed[count], replace(law, known=law.known + new, scope=scope)


def with_count(law: Law) -> tuple[Expr, Law]:
    """As `counted`, with the first usual name that is free."""
    return counted(law, unused_name(law.scope, "n", "N", "M"))


def unused_name(scope: Scope, *wanted: str) -> str:
    """The first of these names that the scope lacks, or else the first one with a number."""
    names = itertools.chain(wanted, (f"{wanted[0]}_{k}" for k in itertools.count(1)))
    return next(name for name in names if find(name, scope.symbols) is None)


def _varying(law: Law, source: Names) -> tuple[Symbol, ...]:
    """The constants that take a value for each observation, in their declared order."""
    symbols = read_names(source, law.scope)
    for symbol in symbols:
        if symbol not in law.known.symbols:
            remedy = (
                f"Make it one with fix({symbol}=None), or write it in terms of a covariate."
                if symbol in law.params.symbols
                else "Declare a covariate in known, and name that."
            )
            raise InputError(
                f"Only a known constant can vary between observations, and {symbol} is not one. {remedy}"
            )
    return tuple(symbol for symbol in law.known.symbols if symbol in symbols)


def written_out(law: Law) -> Law:
    """A few identical observations as one joint law in x_1, x_2 and so on, which may then be coupled."""
    if law.repeats is None:
        return law
    law.require_independent("integrate a parameter out of")
    count, variables = law.repeats.count * law.repeats.copies, law.support.symbols
    if law.repeats.varying or law.atoms or not count.is_Integer or count * len(variables) > MOST_WRITTEN_OUT:
        raise UnsupportedError(
            "Integrating out a parameter that the observations share makes them dependent. That is supported "
            f"for up to {MOST_WRITTEN_OUT} identical, uncensored observations. "
            "If each has its own value of the parameter, marginalize first and repeat afterwards."
        )
    copies = [{v: Symbol(f"{v.name}_{k + 1}", **v.assumptions0) for v in variables} for k in range(count)]
    laws = [law.xreplace(names) for names in copies]
    support = sum((own.support for own in laws), Domain())
    if clash := sorted({s.name for s in support.symbols} & law.scope.symbols.keys()):
        raise InputError(f"The name {clash[0]} is needed for an observation. Rename it in the law.")
    scope = Scope.of([*support.symbols, *law.ambient.symbols], law.scope.outer)
    density = Mul(*(own.density for own in laws))
    return replace(law, density=density, support=support, scope=scope, repeats=None, total=law.total**count)
