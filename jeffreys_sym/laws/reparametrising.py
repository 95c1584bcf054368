"""The same law in new parameters."""

from __future__ import annotations

from dataclasses import replace

from sympy import Symbol

from jeffreys_sym.errors import InputError
from jeffreys_sym.inputs import Change, Ranges
from jeffreys_sym.laws.changes import ParameterChange, change_of, require_closed_inverse
from jeffreys_sym.laws.law import Law
from jeffreys_sym.results.declarations import new_ranges
from jeffreys_sym.steps import Steps


def change_for(law: Law, source: Change, params: Ranges | None) -> ParameterChange:
    """The change of this law's parameters that the user's equations describe."""
    change = change_of(source, params, law.params, law.known, law.scope)
    refuse_varying(change, law.varying)
    return change


def refuse_varying(change: ParameterChange, varying: tuple[Symbol, ...]) -> None:
    """Refuse a change that uses a column, since the parameters are shared by all the rows."""
    for constant in varying:
        if any(value.has(constant) for value in change.backward.values()):
            raise InputError(
                f"{constant} has a value for each observation, so a change of parameters cannot use it."
            )


def changed(law: Law, change: ParameterChange) -> Law:
    """The law in the new parameters of a change that has been checked."""
    return replace(
        law.xreplace(change.backward),
        params=change.new,
        scope=change.scope,
        history=Steps(law.history, lambda: [change.step()]),
    )


def reparametrised(law: Law, source: Change, params: Ranges | None, known: Ranges | None = None) -> Law:
    """The law in new parameters. `known` declares further constants, which the change may use."""
    constants, scope = new_ranges(known, law.scope)
    used = {symbol for gap in constants.gaps() for symbol in gap.free_symbols}
    if moving := [symbol for symbol in (*law.params.symbols, *law.support.symbols) if symbol in used]:
        raise InputError(
            f"The range of a known constant cannot use {moving[0]}.", "Use only numbers and other constants."
        )
    law = replace(law, known=law.known + constants, scope=scope)
    change = change_for(law, source, params)
    require_closed_inverse(change)
    return changed(law, change)
