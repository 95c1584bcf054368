"""The penalised complexity prior: an exponential law for the distance from a base model."""

from __future__ import annotations

import re
from dataclasses import replace

import sympy
from sympy import Expr, S, Symbol
from sympy.core.function import AppliedUndef

from jeffreys_sym.domains import Domain, Range, limit, sign
from jeffreys_sym.domains.density_forms import tidied_density
from jeffreys_sym.domains.masks import open_parts
from jeffreys_sym.errors import Advice, InputError, UnsupportedError
from jeffreys_sym.inputs import Expression, Values
from jeffreys_sym.laws.changes import ParameterChange, substituted
from jeffreys_sym.laws.constants import redeclared
from jeffreys_sym.laws.law import Law
from jeffreys_sym.parsing import read_expression, write_text
from jeffreys_sym.priors.propriety import divided
from jeffreys_sym.priors.rules.distance import Distance, distance_from, read_base
from jeffreys_sym.priors.rules.request import Request
from jeffreys_sym.priors.rules.rule import Option, Rule
from jeffreys_sym.priors.rules.tail import Tail, rate_for, read_tail
from jeffreys_sym.results.formula import FormulaData
from jeffreys_sym.steps import Step, Steps

Base = Values | Expression
# A slope with more operations takes seconds to factor, and is no more readable for it.
_LONGEST_TIDIED = 200


def pc(
    request: Request, base: Base | None = None, rate: Expression | None = None, tail: Tail | None = None
) -> FormulaData:
    return _prior(*_distance_and_rate(request.law, base, rate, tail), keep_constant=False)


def normalised_pc(
    law: Law, base: Base, rate: Expression | None = None, tail: Tail | None = None
) -> FormulaData | None:
    """Each side of the base has the mass 1 − exp(−rate·d) at its far end. `None` if a limit is not found."""
    distance, decay = _distance_and_rate(law, base, rate, tail)
    ends = [distance.at(end, side) for side, end in distance.sides() or ()]
    if not ends or None in ends:
        if any(open_parts(distance.square.value)):
            raise UnsupportedError(
                "We found no limit of the distance at an end of the range, so we cannot normalise the prior.",
                f"Give {distance.symbol} a narrower range, or use the prior as it is.",
            )
        return None
    total = sympy.Add(*(1 if far is S.Infinity else 1 - sympy.exp(-decay * far) for far in ends))
    prior = _prior(distance, decay, keep_constant=True)
    return divided(prior, decay * prior.value, total, "it is an exponential law of the distance")


def _distance_and_rate(
    law: Law, base: Base | None, rate: Expression | None, tail: Tail | None
) -> tuple[Distance, Expr]:
    value = read_base(law, base)
    if (rate is None) == (tail is None):
        advice = Advice(
            "Give a positive number or a name, as in rate='lam'; or an event's probability: tail=('r > 1', 0.01).",
            'Give a positive number or a name, as in --rate lam; or an event\'s probability: --tail "r > 1, 0.01".',
        )
        raise InputError(
            f"The pc rule needs a rate or a tail{', and not both' * (rate is not None)}.", advice
        )
    if tail is None:
        return _with_rate(distance_from(law, value), rate)
    event, probability = read_tail(law, tail)
    distance = distance_from(law, value)
    rate = rate_for(distance, event, probability)
    step = Step(
        "The rate", "It gives the event {0} the probability {1}.", ((None, rate),), (event, probability)
    )
    return replace(distance, square=replace(distance.square, steps=Steps(distance.square.steps, step))), rate


def _prior(distance: Distance, rate: Expr, keep_constant: bool) -> FormulaData:
    square, root = distance.square, sympy.sqrt(distance.square.value)
    # The distance grows away from the base, which gives the sign of its slope.
    offset = -sympy.sign(distance.base) if distance.base.is_infinite else distance.symbol - distance.base
    side = sign(offset, square.valid)
    if any(open_parts(distance.slope)) or sympy.count_ops(distance.slope) > _LONGEST_TIDIED:
        scale = (side or sympy.sign(offset)) * distance.slope / root
    else:
        valid = square.valid.where([square.value, *([side * distance.slope] if side else [])])
        scale = (side * distance.slope if side else sympy.Abs(distance.slope, evaluate=False)) / root
        scale = tidied_density(scale, square.params, valid, keep_constant=keep_constant)
    density = scale * sympy.exp(-rate * root)
    if not side and (at_base := distance.slope_at_singular_base()) is not None:
        density = sympy.Piecewise((at_base, sympy.Eq(distance.symbol, distance.base)), (density, True))
    text = "The distance from the base {0} is given an exponential law of rate {1}, alike on each side of it."
    base = sympy.Eq(Symbol(distance.symbol.name), distance.base, evaluate=False)
    step = Step("The distance", text, ((Symbol("d"), root),), (base, rate))
    return replace(square, value=density, steps=Steps(square.steps, step))


def _with_rate(distance: Distance, source: Expression) -> tuple[Distance, Expr]:
    """A new name in the rate is a positive constant."""
    square = distance.square
    rate, scope = read_expression(source, square.scope, new_names=True)
    new = [symbol for name, symbol in scope.symbols.items() if name not in square.scope.symbols]
    if not rate.free_symbols <= {*new, *square.known.symbols}:
        raise InputError(f"The rate {write_text(rate)} uses a parameter or a variable.", "Use another name.")
    constants, scope, positive = redeclared(Domain(tuple(Range(symbol, S.Zero) for symbol in new)), scope)
    known, rate = square.known + constants, S(rate.xreplace(positive))
    if not rate.is_finite or sign(rate, known) != 1:
        raise InputError(f"The rate must be positive, and {write_text(rate)} may not be.")
    return replace(distance, square=replace(square, known=known, scope=scope)), rate


def _base_after(base: Base, law: Law, change: ParameterChange) -> dict[str, Expr]:
    """The same base model in the new parameter."""
    (symbol,), (new,), value = law.params.symbols, change.new.symbols, read_base(law, base)
    formula, side = change.forward.get(new, new), 1 if value == law.params[symbol].high else -1
    if formula.has(AppliedUndef) or (found := limit(formula, symbol, value, side, law.ambient)) is None:
        raise InputError(
            f"Give the base in the new parameter, as new_options={{'base': {{'{new}': value}}}}."
        )
    return {new.name: found}


def _tail_after(tail: Tail | None, law: Law, change: ParameterChange) -> Tail | None:
    if tail is None:
        return None
    event, probability = read_tail(law, tail)
    return substituted(event, change.backward), probability


def _base_from_command(text: str) -> Values:
    name, _, value = map(str.strip, text.partition("="))
    if not name or not value or "=" in value:
        raise InputError('--base takes one parameter and its value, as in --base "rho = 0".')
    return {name: value}


def _tail_from_command(text: str) -> Tail:
    if not (found := re.fullmatch(r"\s*(?:Pr?\((.+)\)\s*=|(.+)[,;:])([^,;:=]+)", text)):
        raise InputError('--tail takes an event and its probability, as in --tail "1/sqrt(tau) > 1, 0.01".')
    return found[1] or found[2], found[3]


RULE = Rule(
    pc,
    {
        "base": Option(_base_from_command, _base_after),
        "rate": Option(),
        "tail": Option(_tail_from_command, _tail_after),
    },
    normalise=normalised_pc,
)
