"""The distance √(2·KL) of a law from a base model, which may be a limiting law or a degenerate one."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.arrays.rows import RowSum, unindexed
from jeffreys_sym.arrays.vectors import refuse_vectors
from jeffreys_sym.domains import (
    Domain,
    innermost,
    is_empty,
    limit,
    limit_of_logs,
    narrowed,
    positivity,
    proved_positive,
    simplified,
    write_point,
)
from jeffreys_sym.domains.products import factors_in
from jeffreys_sym.errors import Advice, InputError, NoSuchPriorError, UnsupportedError
from jeffreys_sym.information.quantities import kl
from jeffreys_sym.information.regularity import refuse_discrete
from jeffreys_sym.inputs import Expression, Values
from jeffreys_sym.laws.fixing import at_values, named
from jeffreys_sym.laws.law import Law
from jeffreys_sym.laws.normalising import normalised
from jeffreys_sym.parsing import read_expression, write_text
from jeffreys_sym.priors.masks import open_parts
from jeffreys_sym.priors.propriety import total_to_find
from jeffreys_sym.priors.rules.leading_terms import NearEnd
from jeffreys_sym.results.calculus import gradient
from jeffreys_sym.results.formula import FormulaData
from jeffreys_sym.steps import Step, Steps

# Any bound on the ratio of two densities will do, and a generous one is the easiest to prove.
_BOUND_ON_RATIO = 100


@dataclass(frozen=True)
class Distance:
    """The distance from the base, as a function of the one parameter. It is 0 at the base and grows from there."""

    law: Law
    base: Expr
    base_law: Law | None
    """`None` if the base is degenerate."""
    square: FormulaData
    slope: Expr
    """The derivative of half the square."""

    @property
    def symbol(self) -> Symbol:
        return self.law.params.symbols[0]

    def sides(self) -> list[tuple[int, Expr]] | None:
        """Each side of the base, −1 or 1, with its far end. `None` if the prior's range is no plain interval."""
        total = total_to_find(replace(self.square, value=S.One))
        line = innermost(total.constants + total.over, self.symbol)[0]
        if line.constraints or total.integrand != 1:
            return None
        span = line[self.symbol]
        return [(side, end) for side, end in ((-1, span.low), (1, span.high)) if end != self.base]

    def at(self, point: Expr, side: int) -> Expr | None:
        """The distance as the parameter moves out to a point on one side of the base, if its limit is found."""
        square, span = self.square.value, self.law.params[self.symbol]
        if point == self.base:
            return S.Zero
        if not any(open_parts(square)):
            found = limit(square, self.symbol, point, side, self.square.valid)
        elif point not in (span.low, span.high):
            found = square.subs(self.symbol, point)
        else:
            found = self._square_of_limiting_law(point, side)
        return None if found is None else sympy.sqrt(found)

    def _square_of_limiting_law(self, point: Expr, side: int) -> Expr | None:
        """Where the ratio of the densities stays bounded, the divergence tends to that of the limiting law."""
        if self.base_law is None or (far := limiting_law(self.law, point, side)) is None:
            return None
        ratio, domain = self.law.density / self.base_law.density, self.law.ambient + self.law.support
        if not proved_positive(_BOUND_ON_RATIO - simplified(ratio, domain), domain):
            return None
        return 2 * kl(far, self.base_law).value


def read_base(law: Law, base: Values | Expression | None) -> Expr:
    """The value of the one parameter at the base model."""
    symbol, *others = law.params.symbols
    law.require_independent("find the pc prior of")
    refuse_vectors([] if others else [symbol], "find the pc prior of")
    if base is None:
        advice = Advice(f"Give it as base={{'{symbol}': value}}.", f'Give it as --base "{symbol} = value".')
        raise InputError("The pc rule needs a base model.", advice)
    given = named(base, law.scope, law.params, "a parameter") if isinstance(base, Mapping) else {symbol: base}
    if others or not given:
        rest = [s for s in law.params.symbols if s != next(iter(given), symbol)]
        fix = f"fix({', '.join(f'{s}=None' for s in rest)})"
        advice = Advice(f"Make the others known, with {fix}.", "Make the others known, by moving to --known.")
        raise InputError("The pc rule is for one parameter, whose base is given.", advice)
    source = given[symbol]
    value = S(source) if source in (float("inf"), -float("inf")) else read_expression(source, law.scope)[0]
    if not value.free_symbols <= set(law.known.symbols):
        raise InputError(f"The base of {symbol} may use only numbers and known constants.")
    return value


def distance_from(law: Law, base: Expr) -> Distance:
    """Raises `NoSuchPriorError` if there is no distance, or if it does not grow steadily."""
    refuse_discrete(law)
    symbol, span = law.params.symbols[0], law.params.ranges[0]
    side = 1 if base == span.high else -1
    base_law = None
    if base not in (span.low, span.high):
        square = _twice_finite_part(kl(law, {symbol: base}), symbol, base)
        if any(open_parts(square.value)):
            base_law = replace(at_values(law, {symbol: base}, law.known), params=Domain())
    elif (base_law := limiting_law(law, base, side)) is not None:
        square = _twice_finite_part(kl(law, base_law), symbol, base)
    else:
        square = _leading_term(law, base, side)
    slope = simplified(gradient(square).value[0] / 2, square.valid)
    _refuse_turning(square, slope, symbol, base)
    return Distance(law, base, base_law, square, slope)


def _finite_part(divergence: FormulaData) -> Expr:
    value = divergence.value
    is_partly_infinite = isinstance(value, sympy.Piecewise) and value.args[-1][0] is S.Infinity
    return sympy.Piecewise(*value.args[:-2], (value.args[-2][0], True)) if is_partly_infinite else value


def _twice_finite_part(divergence: FormulaData, symbol: Symbol, base: Expr) -> FormulaData:
    if not (value := _finite_part(divergence)).has(symbol):
        raise NoSuchPriorError(
            f"The divergence from the base {symbol} = {write_text(base)} is {write_text(value)} for every "
            f"{symbol}, so it gives no distance.",
            "Choose a base with the same support, inside the ranges.",
        )
    return replace(divergence, value=simplified(2 * value, divergence.valid))


def limiting_law(law: Law, end: Expr, side: int) -> Law | None:
    """The law that this one tends to at an end of the parameter's range, if its density tends to a density."""
    symbol = law.params.symbols[0]
    for candidate in (_at_end, _pointwise_limit):
        try:
            if (found := candidate(law, symbol, end, side)) is not None:
                return normalised(replace(found, params=Domain(), total=S.One, link=None), False)
        except (InputError, UnsupportedError):
            continue
    return None


def _at_end(law: Law, symbol: Symbol, end: Expr, side: int) -> Law | None:
    found = None if end.is_infinite else law.xreplace({symbol: end})
    return None if found is None or found.density.has(sympy.nan, sympy.zoo) else found


def _pointwise_limit(law: Law, symbol: Symbol, end: Expr, side: int) -> Law | None:
    """By Scheffé's lemma, the laws converge if the limit of their densities has a total of 1."""
    support = law.support.xreplace({symbol: end})
    if law.atoms or any(bound.has(sympy.nan, sympy.zoo) for r in support.ranges for bound in (r.low, r.high)):
        return None

    def limit_on(region: Domain) -> Expr | None:
        log = limit_of_logs(
            [(S.One, factor) for factor in factors_in(law.density)], symbol, end, side, region
        )
        return None if log is None or log is S.Infinity else simplified(sympy.exp(log), region)

    if (density := limit_on(law.known + support)) is None:
        # The limit may hang on the sign of the variable, as that of Φ(ax) does.
        variable = support.symbols[0]
        halves = [limit_on(law.known + support.where([half * variable])) for half in (1, -1)]
        if None in halves:
            return None
        density = sympy.Piecewise((halves[0], variable > 0), (halves[1], True))
    return replace(law, density=density, support=support)


def _leading_term(law: Law, base: Expr, side: int) -> FormulaData:
    """The divergence from a base that nears a degenerate one, without the factor that grows without bound."""
    symbol, divergence = law.params.symbols[0], kl(law, None)
    near = NearEnd(divergence.primed.symbols[0], base, side, law.ambient)
    value, place = _finite_part(divergence), f"{symbol} = {write_text(base)}"
    at_end = limit(value, near.symbol, base, side, law.ambient)
    factor = near.leading_factor(value, [symbol]) if at_end is S.Infinity else None
    if divergence.conditions is not S.true or factor is None:
        raise UnsupportedError(
            f"We found neither a law that this one tends to at {place}, nor the leading term of the divergence.",
            "Choose a base inside the range.",
        )
    if not factor.has(symbol) or limit(factor, symbol, base, side, law.ambient) != 0:
        raise NoSuchPriorError(
            f"The law is degenerate at {place}, and the leading term of the divergence from there is no distance: "
            f"it goes as {write_text(factor)} in {symbol}.",
            "Choose a base inside the range.",
        )
    text = "The law is degenerate at the base. As {0} tends to it, the divergence is {1} times a factor free of {2}."
    step = Step("A degenerate base", text, inline=(near.symbol, factor, symbol))
    return replace(
        divergence, value=factor, primed=Domain(), scope=law.scope, steps=Steps(divergence.steps, step)
    )


def _refuse_turning(square: FormulaData, slope: Expr, symbol: Symbol, base: Expr) -> None:
    terms = slope.atoms(RowSum)
    # A sum over the observations grows if its term does for every value of the covariates.
    slope = unindexed(slope.xreplace({term: term.function for term in terms}))
    span, valid = square.params[symbol], square.valid
    for side, end in ((-1, span.low), (1, span.high)):
        if end == base:
            continue
        half = valid if base in (span.low, span.high) else narrowed(valid, [side * (symbol - base)], Domain())
        if not is_empty(half) and (point := positivity(side * slope, half).counterexample) is not None:
            refusal = UnsupportedError if terms else NoSuchPriorError
            raise refusal(
                f"The distance from the base does not grow steadily: it falls at {write_point(point)}.",
                f"Narrow the range of {symbol}.",
            )
