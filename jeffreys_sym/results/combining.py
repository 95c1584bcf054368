"""The product of a formula with a factor, which may bring its own symbols, ranges and data."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace

import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.arrays.plain import OVER_ROWS
from jeffreys_sym.domains import Domain, Range
from jeffreys_sym.errors import InputError, UnsupportedError
from jeffreys_sym.inputs import Expression, Ranges
from jeffreys_sym.numerics.spec import Observations
from jeffreys_sym.parsing import read_expression, write_text
from jeffreys_sym.results.declarations import new_ranges, require_points, undeclared
from jeffreys_sym.results.formula_data import BoundArray, FormulaData
from jeffreys_sym.results.over_observations import count_of
from jeffreys_sym.steps import Steps


def with_zeros(content: FormulaData, symbols: Collection[Symbol]) -> FormulaData:
    """A density is 0 where its conditions fail. For these symbols, the value now says so itself."""
    own = [c for c in sympy.And.make_args(content.conditions) if c.has(*symbols)]
    if content.unmet != 0 or not own:
        return content
    others = sympy.And(*(c for c in sympy.And.make_args(content.conditions) if c not in own))
    return replace(
        content, value=sympy.Piecewise((content.value, sympy.And(*own)), (0, True)), conditions=others
    )


def joined(
    content: FormulaData,
    factor: Expression,
    known: Ranges | None,
    over: Collection[Symbol] = (),
    up_to_constant: bool = False,
) -> tuple[FormulaData, Expr]:
    """The formula with the factor's symbols, ranges and conditions added, and the factor in its symbols.

    `over` are the symbols to be integrated. With `up_to_constant`, a constant factor is going to cancel.
    """
    constants, scope = new_ranges(known, content.scope)
    content = replace(with_zeros(content, over), known=content.known + constants, scope=scope)
    other = getattr(factor, "content", None)
    if isinstance(other, FormulaData):
        return _with_formula(content, other, over)
    value, scope = read_expression(factor, scope, new_names=True, up_to_constant=up_to_constant)
    if value.is_infinite:
        raise InputError("The weight is infinite. Give a finite one.")
    new = undeclared(scope, content.domain + count_of(content.observations), value)
    if new.ranges and isinstance(factor, str) and not value.has(*(over or content.domain.symbols)):
        names = ", ".join(map(str, over or content.domain.symbols))
        raise InputError(
            f"'{factor}' uses the new name {new.symbols[0]} and none of {names}. "
            "Check the spelling, or declare the constant in known=."
        )
    return replace(content, known=content.known + new, scope=scope), value


def _with_formula(
    content: FormulaData, other: FormulaData, over: Collection[Symbol]
) -> tuple[FormulaData, Expr]:
    if other.value.is_Matrix:
        raise InputError("A weight has one value, and this is a matrix. Take one entry, as in metric[0, 0].")
    mine = {symbol.name: symbol for symbol in (content.domain + count_of(content.observations)).symbols}
    theirs = other.domain + count_of(other.observations)
    same = {symbol: mine[symbol.name] for symbol in theirs.symbols if symbol.name in mine}
    other = replace(other, value=other.value.xreplace(same), conditions=S(other.conditions).xreplace(same))
    design, other = _design(content, other, same), with_zeros(other, over)
    whole = _common(content.domain, other.domain.xreplace(same))
    whole = whole.parted(count_of(design).symbols)[1]
    require_points(whole + count_of(design))
    outer = {same.get(own, own): user for own, user in other.scope.outer.items()} | dict(content.scope.outer)
    added = [span for span in other.params.ranges if span.symbol not in same]
    conditional = [c for c in (content, other) if c.conditions is not S.true]
    result = replace(
        content,
        params=content.params + Domain(tuple(added)),
        scope=content.scope.extended([s for s in theirs.symbols if s not in same], outer),
        conditions=sympy.And(content.conditions, other.conditions),
        steps=Steps(content.steps, other.steps),
        outside=S.Zero if content.outside == other.outside == 0 else S.NaN,
        unmet=S.Zero if all(c.unmet == 0 for c in conditional) else S.NaN,
        observations=design,
        data=_data(content, other, same),
        with_atoms=tuple(dict.fromkeys([*content.with_atoms, *(same.get(s, s) for s in other.with_atoms)])),
    )
    return result.within(whole), other.value


def _data(content: FormulaData, other: FormulaData, same: Mapping[Symbol, Symbol]) -> tuple[BoundArray, ...]:
    """The bound arrays of a product. One name cannot stand for two of them."""
    found = {own.symbol: own for own in content.data}
    for theirs in (replace(own, symbol=same.get(own.symbol, own.symbol)) for own in other.data):
        if found.setdefault(theirs.symbol, theirs) != theirs:
            raise InputError(
                f"The two formulas were given different values of {theirs.symbol}.",
                "Rename it with subs() before given().",
            )
    return tuple(found.values())


def _design(content: FormulaData, other: FormulaData, same: Mapping[Symbol, Symbol]) -> Observations | None:
    """The observations of a product. A constant that both formulas have must vary in both or in neither."""
    first, second = content.observations, other.observations
    if second:
        varying = tuple(same.get(symbol, symbol) for symbol in second.varying)
        second = Observations(S(second.count.xreplace(same)), second.index, varying)
    mine, theirs = (set(design.varying if design else ()) for design in (first, second))
    if clash := sorted((mine ^ theirs) & set(same.values()), key=str):
        raise InputError(
            f"{clash[0]} has a value for each observation in one formula, and one value in the other. "
            "Rename it with subs(), or use moments() first."
        )
    if not (first and second):
        return first or second
    if (first.count, first.index) != (second.count, second.index):
        raise UnsupportedError(
            "The two formulas count their observations differently. Use moments() on each."
        )
    return replace(first, varying=tuple(dict.fromkeys(first.varying + second.varying)))


def _common(first: Domain, second: Domain) -> Domain:
    """Where both hold."""
    ranges, gaps = [], []
    for span in first.ranges:
        other = second[span.symbol] if span.symbol in second.symbols else span
        if other.integer != span.integer:
            raise InputError(
                f"{span.symbol} is an integer in one formula and real in the other. Declare it alike."
            )
        for end, side in (("low", 1), ("high", -1)):
            own, new = getattr(span, end), getattr(other, end)
            if new.is_infinite or new == own or ((own - new) * side).is_extended_nonnegative:
                continue
            if (own.is_infinite or ((new - own) * side).is_extended_positive) and not _circular(
                span, new, first
            ):
                span = replace(span, **{end: new, f"{end}_closed": getattr(other, f"{end}_closed")})
            else:
                gaps.append((span.symbol - new) * side + S.Half * int(span.integer))
        ranges.append(span)
    return Domain(tuple(ranges), first.constraints).where(gaps) + second


def _circular(span: Range, bound: Expr, domain: Domain) -> bool:
    return any(domain[symbol].bound_symbols for symbol in bound.free_symbols if symbol in domain.symbols)


def require_shared(content: FormulaData, factor: Expr) -> None:
    """A constant of each observation may appear only inside a sum over them."""
    bare = factor.xreplace(dict.fromkeys(factor.atoms(*OVER_ROWS), sympy.Dummy()))
    if content.observations and content.observations.index.name in map(str, bare.atoms(Symbol)):
        raise InputError(f"{content.observations.index} is the index of the observations. Use another name.")
    if loose := [symbol for symbol in content.varying if bare.has(symbol)]:
        raise InputError(
            f"{write_text(factor)} uses {loose[0]}, which has a value for each observation. Use another name."
        )


def multiplied(content: FormulaData, factor: Expression, known: Ranges | None) -> FormulaData:
    """The product with text, an expression or a formula. The arguments are those of `Formula.times`."""
    return product_with(*joined(content, factor, known))


def product_with(content: FormulaData, value: Expr) -> FormulaData:
    """The product with an expression in the formula's own symbols."""
    require_shared(content, value)
    kept = {name: S.Zero if getattr(content, name) == 0 else S.NaN for name in ("outside", "unmet")}
    product = replace(content, value=content.value * value).simplified().value
    return content.then(product, "Product", name=None, proportional=False, **kept)
