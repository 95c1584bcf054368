"""The penalised complexity prior: an exponential law for the distance √(2·KL) from a base model."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import sympy
from sympy import Expr, S, Symbol
from sympy.core.function import AppliedUndef

from jeffreys_sym.algebra.asymptotics import limit
from jeffreys_sym.algebra.convert import Converter, field_over
from jeffreys_sym.algebra.ranges import Domain, Range, symbol_for
from jeffreys_sym.algebra.rational import Rat
from jeffreys_sym.algebra.signs import DOUBTS
from jeffreys_sym.algebra.simplification import simplified
from jeffreys_sym.algebra.tidy import tidy
from jeffreys_sym.calculus.continuity import is_opaque_in
from jeffreys_sym.errors import InputError, NoSuchPriorError
from jeffreys_sym.information.quantities import kl
from jeffreys_sym.information.regularity import refuse_discrete
from jeffreys_sym.laws.changes import ParameterChange
from jeffreys_sym.laws.fixing import named
from jeffreys_sym.laws.law import Law
from jeffreys_sym.laws.normalising import normalised
from jeffreys_sym.laws.regions import innermost
from jeffreys_sym.parsing import read_expression, write_text
from jeffreys_sym.priors.forms import tidied_density
from jeffreys_sym.priors.propriety import divided, restricted
from jeffreys_sym.priors.rules.request import Request
from jeffreys_sym.priors.trials import Trials
from jeffreys_sym.results.formula import FormulaData
from jeffreys_sym.steps import Step, Steps


def pc(request: Request, base: Any = None, rate: Any = None) -> FormulaData:
    return _derived(request.law, base, rate)[0]


def normalised_pc(law: Law, base: Any, rate: Any) -> FormulaData | None:
    """Each side of the base has the mass 1 − exp(−rate·d) at its far end. `None` if a limit is not found."""
    prior, rate, square, slope = _derived(law, base, rate)
    symbol, value = base_of(law, base)
    inside, params, known = restricted(prior)
    line, known = innermost(known + params, symbol)
    if line.constraints or inside != prior.value:
        return None
    total = S.Zero
    for side, end in ((-1, line[symbol].low), (1, line[symbol].high)):
        if end != value:
            if (far := _limit(square, symbol, side, end, known + line)) is None:
                return None
            total += 1 - sympy.exp(-rate * sympy.sqrt(far))
    scale = sympy.Abs(slope, evaluate=False) / sympy.sqrt(square)
    scale = tidied_density(scale, prior.params, prior.valid, keep_constant=True)
    density = rate * scale * sympy.exp(-rate * sympy.sqrt(square))
    return divided(prior, density, total, "it is an exponential law of the distance")


def _limit(expr: Expr, symbol: Symbol, side: int, end: Expr, domain: Domain) -> Expr | None:
    with suppress(*DOUBTS):
        convert = Converter(field := field_over(domain))
        value, var = convert(expr), max(convert(symbol).gens)
        if not is_opaque_in(field, value, var):
            found = limit(field, value, var, side, convert.bound(end))
            return tidy(field, found) if isinstance(found, Rat) else S(found)
    return None


def _derived(law: Law, base: Any, rate: Any) -> tuple[FormulaData, Expr, Expr, Expr]:
    """The prior, the rate, the square of the distance and the slope of the divergence."""
    symbol, value = base_of(law, base)
    refuse_discrete(law)
    found = _divergence(law, symbol, value)
    divergence = found.value
    if isinstance(divergence, sympy.Piecewise) and divergence.args[-1][0] is S.Infinity:
        divergence = divergence.args[0][0]
    if divergence is S.Infinity or not divergence.has(symbol):
        raise NoSuchPriorError(
            f"The divergence from the base {symbol} = {write_text(value)} is "
            f"{write_text(divergence)} for every "
            f"{symbol}, so it gives no distance. Choose a base with the same support, inside the ranges."
        )
    found, rate = _with_rate(found, rate)
    square = simplified(2 * divergence, found.valid)
    slope = simplified(divergence.diff(symbol).replace(sympy.DiracDelta, lambda *_: S.Zero), found.valid)
    _refuse_turning(found, slope, symbol, value)
    scale = tidied_density(sympy.Abs(slope, evaluate=False) / sympy.sqrt(square), found.params, found.valid)
    text = "The distance from the base {0} is given an exponential law of rate {1}, alike on each side of it."
    equation = (Symbol("d"), sympy.sqrt(square))
    step = Step(
        "The distance", text, (equation,), (sympy.Eq(Symbol(symbol.name), value, evaluate=False), rate)
    )
    density = scale * sympy.exp(-rate * sympy.sqrt(square))
    return replace(found, value=density, steps=Steps(found.steps, step)), rate, square, slope


def base_of(law: Law, base: Any) -> tuple[Symbol, Expr]:
    symbol, *others = law.params.symbols
    if base is None:
        raise InputError(f"The pc rule needs a base model. Give it as base={{'{symbol}': value}}.")
    given = named(base, law.scope, law.params, "a parameter") if isinstance(base, Mapping) else {symbol: base}
    if others or not given:
        rest = [s for s in law.params.symbols if s != next(iter(given), symbol)]
        raise InputError(
            "The pc rule is for one parameter, whose base is given. Make the others known, with "
            f"fix({', '.join(f'{s}=None' for s in rest)})."
        )
    source = given[symbol]
    value = S(source) if source in (float("inf"), -float("inf")) else read_expression(source, law.scope)[0]
    if not value.free_symbols <= set(law.known.symbols):
        raise InputError(f"The base of {symbol} may use only numbers and known constants.")
    return symbol, value


def _divergence(law: Law, symbol: Symbol, value: Expr) -> FormulaData:
    """A base is often at an end of the range, where the law is a limit."""
    span = law.params[symbol]
    if value not in (span.low, span.high):
        return kl(law, {symbol: value})
    side = 1 if value == span.high else -1
    other = replace(law.xreplace({symbol: value}), params=Domain(), total=S.One)
    try:
        if not (value.is_infinite or other.density.has(sympy.nan, sympy.zoo)):
            return kl(law, normalised(other, False))
        # The constant is found afresh, which is easier than its limit.
        shape = law.density.as_independent(*law.support.symbols, as_Add=False)[1]
        field = field_over(law.ambient + law.support)
        convert = Converter(field)
        log = limit(field, convert.log(shape), max(convert(symbol).gens), side, convert.bound(value))
        if not isinstance(log, Rat) or law.atoms or law.support != other.support:
            raise InputError
        return kl(law, normalised(replace(other, density=tidy(field, field.exp(log))), True))
    except (InputError, *DOUBTS):
        raise NoSuchPriorError(
            f"We found no law that this one tends to at {symbol} = {write_text(value)}. "
            "Choose a base inside the range."
        ) from None


def _with_rate(content: FormulaData, source: Any) -> tuple[FormulaData, Expr]:
    """A new name in the rate is a positive constant."""
    if source is None:
        raise InputError("The pc rule needs a rate. Give a positive number, or a name as in rate='lam'.")
    rate, scope = read_expression(source, content.scope, new_names=True)
    new = [symbol for name, symbol in scope.symbols.items() if name not in content.scope.symbols]
    if not rate.free_symbols <= {*new, *content.known.symbols}:
        raise InputError(f"The rate {write_text(rate)} uses a parameter or a variable. Use another name.")
    positive = {symbol: symbol_for(symbol.name, S.Zero, S.Infinity) for symbol in new}
    outer = {own: scope.outer[symbol] for symbol, own in positive.items() if symbol in scope.outer}
    known = content.known + Domain(tuple(Range(own, S.Zero) for own in positive.values()))
    rate = S(rate.xreplace(positive))
    convert = Converter(field_over(known))
    if not rate.is_finite or convert.field.sign(convert(rate)) != 1:
        raise InputError(f"The rate must be positive, and {write_text(rate)} may not be.")
    return replace(content, known=known, scope=content.scope.extended(positive.values(), outer)), rate


def _refuse_turning(content: FormulaData, slope: Expr, symbol: Symbol, base: Expr) -> None:
    trials = Trials.of(content, 24, spread=2.0)
    outwards = -sympy.sign(base) if base.is_infinite else sympy.sign(symbol - base)
    for row, place in enumerate(trials.points[symbol] if trials else ()):
        if trials and trials.enclosure(slope * outwards, row) < 0:
            raise NoSuchPriorError(
                f"The distance from the base does not grow steadily: it falls at {symbol} = {place:.4g}. "
                f"Narrow the range of {symbol}."
            )


def base_after(law: Law, base: Any, change: ParameterChange) -> dict[str, Expr]:
    """The same base model in the new parameter."""
    symbol, value = base_of(law, base)
    (new,) = change.new.symbols
    formula = change.forward.get(new, new)
    side = 1 if value == law.params[symbol].high else -1
    if (
        not formula.has(AppliedUndef)
        and (found := _limit(formula, symbol, side, value, law.ambient)) is not None
    ):
        return {new.name: found}
    raise InputError(f"Give the base in the new parameter, as new_options={{'base': {{'{new}': value}}}}.")
