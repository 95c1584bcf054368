"""Reading a change of parameters: which way it is written, and which new name replaces which old one."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from sympy import Expr, Symbol

from jeffreys_sym.domains import (
    Domain,
)
from jeffreys_sym.errors import InputError
from jeffreys_sym.inputs import Change, Ranges
from jeffreys_sym.parsing import Scope, read_change, read_ranges
from jeffreys_sym.parsing.names import suggestion


@dataclass(frozen=True)
class Renaming:
    """The equations of a change. New symbols are as they were written, so σ′ is still distinct from σ."""

    equations: Mapping[Symbol, Expr]
    new_in_old: bool
    successors: Mapping[Symbol, Symbol]
    """For each old parameter that goes, the new one in its place."""
    given: Domain
    """The ranges that the user gave."""
    scope: Scope


def _listed(symbols: Collection[Symbol]) -> str:
    return ", ".join(map(str, symbols)) or "none"


def read_renaming(
    change: Change, ranges: Ranges | None, params: Domain, known: Domain, scope: Scope
) -> Renaming:
    """Read the equations of a change and any new ranges, without solving them yet."""
    given, declared = read_ranges(ranges, scope)
    fresh = [symbol for name, symbol in declared.symbols.items() if name not in scope.symbols]
    pairs, wider = read_change(
        change, scope.extended(fresh, {s: u for s, u in declared.outer.items() if s in fresh})
    )
    old = params.symbols
    staying = {left for left, right in pairs if left == right}
    equations = {left: right for left, right in pairs if left != right}
    new = [symbol for name, symbol in wider.symbols.items() if name not in scope.symbols]
    for left, right in pairs:
        if left not in (*old, *new):
            raise InputError(
                f"{left} is a variable or a known constant, so it cannot be changed or name a new parameter. "
                f"The parameters are: {_listed(old)}."
            )
        if strangers := sorted(right.free_symbols - {*old, *new, *known.symbols}, key=str):
            raise InputError(f"A change of parameters cannot use the variable {strangers[0]}.", "Remove it.")
    new_in_old = not any(left in old for left in equations)
    if new_in_old:
        equations = _without_new_names(equations, new, old)
        new = list(equations)
        primed = {symbol.name[:-1] for symbol in new if symbol.name.endswith("'")}
        staying |= {s for s in old if s.name not in primed and s.name in {g.name for g in given.symbols}}
        gone = _replaced_by(equations, old, staying)
    else:
        new = [s for s in new if any(right.has(s) for right in equations.values())]
        _check_old_in_new(equations, new, old)
        gone = [symbol for symbol in old if symbol in equations]
    if discrete := [symbol for symbol in gone if params[symbol].integer]:
        raise InputError(f"{discrete[0]} is discrete, so it has no smooth change.", "Leave it as it is.")
    successors = _successors(gone, new, old, given)
    names = {s.name: successors.get(s, s) for s in old if s not in gone or successors[s].name == s.name + "'"}
    names |= {symbol.name: symbol for symbol in new}
    if extra := [symbol for symbol in given.symbols if symbol.name not in names]:
        raise InputError(
            f"params gives a range for {extra[0]}, which is not a parameter after the change. "
            f"Those are: {_listed([successors.get(s, s) for s in old])}."
        )
    spelled = {s: names[s.name] for s in (*given.symbols, *old) if s.name in names}
    given = given.xreplace(spelled)
    used = {s for r in given.ranges for s in r.bound_symbols}.union(
        *(c.free_symbols for c in given.constraints)
    )
    if stale := sorted(used - {*names.values(), *known.symbols}, key=str):
        raise InputError(
            f"A range in params uses {stale[0]}.", "Write it in the new parameters and the constants."
        )
    return Renaming(equations, new_in_old, successors, given, wider)


def _without_new_names(
    equations: Mapping[Symbol, Expr], new: Sequence[Symbol], old: Sequence[Symbol]
) -> dict[Symbol, Expr]:
    """The equations with each new name on a right side replaced by its definition."""
    found = dict(equations)
    for _ in equations:
        found = {left: right.xreplace(equations) for left, right in found.items()}
    for left, right in found.items():
        if unknown := [symbol for symbol in new if right.has(symbol)]:
            advice = suggestion(unknown[0].name, [symbol.name for symbol in old])
            raise InputError(
                f"The formula for {left} uses {unknown[0]}, which is not a parameter "
                f"or a known constant.{advice} The parameters are: {_listed(old)}.",
                f"If it is a constant, declare it, as in reparametrize(..., known='{unknown[0]} real').",
            )
        if not right.has(*old):
            raise InputError(f"The formula for {left} uses no parameter, so the change is not one-to-one.")
    return found


def _replaced_by(
    equations: Mapping[Symbol, Expr], old: Sequence[Symbol], staying: set[Symbol]
) -> list[Symbol]:
    """The old parameters that the new ones replace."""
    primed = [symbol for symbol in old if any(left.name == symbol.name + "'" for left in equations)]
    others = {left: right for left, right in equations.items() if left.name not in [f"{s}'" for s in primed]}
    candidates = [s for s in old if s not in (*primed, *staying) and any(r.has(s) for r in others.values())]
    if len(candidates) < len(others):
        candidates = [
            s for s in old if s not in (*primed, *staying) and any(r.has(s) for r in equations.values())
        ]
    if len(candidates) > len(others):
        raise InputError(
            f"It is unclear which of {_listed(candidates)} to replace by {_listed(others)}.",
            f"Add an equation such as {candidates[0]} = {candidates[0]} for each that stays.",
        )
    if len(candidates) < len(others):
        raise InputError(
            f"The change is not one-to-one: it has {len(equations)} new parameters for "
            f"{len(primed) + len(candidates)} old.",
            "Give one equation for each parameter that is replaced.",
        )
    return [symbol for symbol in old if symbol in (*primed, *candidates)]


def _check_old_in_new(equations: Mapping[Symbol, Expr], new: Sequence[Symbol], old: Sequence[Symbol]) -> None:
    for left, right in equations.items():
        if left not in old:
            raise InputError(
                "The change mixes two directions.", "Put only new parameters on the left, or only old ones."
            )
        if both := [symbol for symbol in equations if symbol in old and right.has(symbol)]:
            raise InputError(
                f"{both[0]} stands on both sides of the change, so it is unclear which is the old one.",
                f"Write {both[0]}' for the new one.",
            )
    if len(new) > len(equations):
        raise InputError(
            f"The change replaces {_listed(equations)}, but has more new names than that: {_listed(new)}.",
            f"Declare those that are constants, as in reparametrize(..., known='{new[-1]} real'), or add an "
            "equation for each further new parameter.",
        )
    if len(new) < len(equations):
        raise InputError(
            f"The change is not one-to-one: it replaces {_listed(equations)}, and its new names are "
            f"{_listed(new)}.",
            "Use as many new names as equations, or fix() to set a value.",
        )


def _successors(
    gone: Sequence[Symbol], new: Sequence[Symbol], old: Sequence[Symbol], given: Domain
) -> dict[Symbol, Symbol]:
    """For each old parameter that goes, the new one that takes its place in the order."""
    primed = {o: n for o in old for n in new if n.name == o.name + "'"}
    if stays := [symbol for symbol in primed if symbol not in gone]:
        raise InputError(
            f"{stays[0]}' replaces {stays[0]}, which the change does not give.", "Use another name."
        )
    others = [symbol for symbol in new if symbol not in primed.values()]
    if set(others) <= set(given.symbols):
        others.sort(key=given.symbols.index)
    filled = dict(zip((symbol for symbol in gone if symbol not in primed), others, strict=True))
    return {symbol: (primed | filled)[symbol] for symbol in gone}
