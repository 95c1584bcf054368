"""The distance √(2·KL) of a law from a base model, which may be a limiting law or a degenerate one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.arrays.covariances import MatrixScalar
from jeffreys_sym.arrays.rows import RowSum, unindexed
from jeffreys_sym.arrays.vectors import refuse_vectors
from jeffreys_sym.calculus.convergence import ImproperIntegral
from jeffreys_sym.calculus.convergence.improper_integral import STEPS
from jeffreys_sym.domains import (
    Domain,
    can_fail,
    equal,
    innermost,
    is_empty,
    limit,
    limit_at,
    limit_of_logs,
    log_of,
    monotonic_root,
    narrowed,
    positivity,
    sign,
    simplified,
    write_point,
)
from jeffreys_sym.domains.branches import finite_part
from jeffreys_sym.domains.density_forms import tidied_density
from jeffreys_sym.domains.implications import interior
from jeffreys_sym.domains.masks import open_parts
from jeffreys_sym.errors import Advice, InputError, NoSuchPriorError, UnsupportedError
from jeffreys_sym.functions.derivatives import derivative
from jeffreys_sym.information.quantities import fisher, kl
from jeffreys_sym.information.regularity import refuse_discrete
from jeffreys_sym.inputs import Expression, Values
from jeffreys_sym.laws.chaining import Chain
from jeffreys_sym.laws.fixing import at_values, named
from jeffreys_sym.laws.law import Law
from jeffreys_sym.numerics.plan.rule_integrands import switches
from jeffreys_sym.parsing import read_expression, write_text
from jeffreys_sym.priors.propriety import open_total, total_to_find
from jeffreys_sym.priors.rules.limiting_laws import limiting_divergence, limiting_law
from jeffreys_sym.priors.rules.near_end import NearEnd
from jeffreys_sym.results.calculus import gradient
from jeffreys_sym.results.formula import FormulaData
from jeffreys_sym.steps import Step, Steps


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

    def slope_at_singular_base(self) -> Expr | None:
        """The slope of the distance at the base, which is √g, if an open integral cannot be evaluated there."""
        at_base = {self.symbol: self.base}
        if not any(
            part.function.xreplace(at_base).has(sympy.nan, sympy.zoo)
            for part in self.slope.atoms(sympy.Integral, sympy.Sum)
        ):
            return None
        information = limit_at(fisher(self.law).value[0], at_base, self.law.known)
        return None if information is None else sympy.sqrt(information)

    def _has_unbounded_term(self, point: Expr, side: int) -> bool:
        """Whether one term of the square outgrows both 1 and the others, as Γ(1/k) does a power. Logs show that."""
        terms = [S.One, *sympy.Add.make_args(sympy.expand_mul(self.square.value))]

        def outgrows(term: Expr, other: Expr) -> bool:
            logs = [(S.One, term), (S.NegativeOne, other)]
            return limit_of_logs(logs, self.symbol, point, side, self.square.valid) is S.Infinity

        return any(all(outgrows(term, other) for other in terms if other != term) for term in terms[1:])

    def at(self, point: Expr, side: int) -> Expr | None:
        """The distance as the parameter moves out to a point on one side of the base, if its limit is found."""
        square, span = self.square.value, self.law.params[self.symbol]
        if point == self.base:
            return S.Zero
        is_inside = point not in (span.low, span.high)
        if is_inside and self.square.conditions.subs(self.symbol, point) is S.false:
            return S.Infinity  # The divergence is infinite there, and it is lower semicontinuous.
        if not any(open_parts(square)):
            found = limit(square, self.symbol, point, side, self.square.valid)
            if found is None and self._has_unbounded_term(point, side):
                found = S.Infinity
        elif is_inside:
            found = square.subs(self.symbol, point)
        else:
            base = self.base_law
            divergence = None if base is None else limiting_divergence(self.law, base, point, side)
            found = None if divergence is None else 2 * divergence
        return None if found is None else sympy.sqrt(found)


def read_base(law: Law, base: Values | Expression | None) -> Expr:
    """The value of the one parameter at the base model."""
    symbol, *others = law.params.symbols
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
    elif (base_law := limiting_law(law, base, side)) and (found := kl(law, base_law)).value is not S.Infinity:
        square = _twice_finite_part(found, symbol, base)
    else:
        base_law, square = None, _leading_term(law, base, side)
    if any(node.has(symbol) for node in square.value.atoms(MatrixScalar)):
        law.require_independent("prove that the distance grows steadily for")
    slope = simplified(gradient(square).value[0] / 2, square.valid)
    if base_law is not None and any(open_parts(square.value)):
        square, slope = min(
            [(square, slope), *_by_definition(law, base_law, square)],
            key=lambda pair: sympy.count_ops([pair[0].value, pair[1]]),
        )
    _refuse_turning(square, slope, symbol, base)
    _refuse_jumps(square, symbol)
    return Distance(law, base, base_law, square, slope)


def _by_definition(law: Law, base: Law, square: FormulaData) -> Iterator[tuple[FormulaData, Expr]]:
    """The divergence as the mean of the log-ratio, and its slope as the mean of that times the score.

    The derivative of a reduced divergence can be far longer than this. It needs a density that is smooth in the
    parameter, on a fixed support.
    """
    symbol, domain = law.params.symbols[0], square.valid + law.support
    is_smooth = not law.density.has(
        sympy.Piecewise, sympy.Abs, sympy.Max, sympy.Min, sympy.Integral, sympy.Sum
    )
    if is_smooth and law.support == base.support and not (law.atoms or law.repeats or isinstance(law, Chain)):
        ratio = simplified(log_of(law.density, domain) - log_of(base.density, domain), domain)
        score = simplified(derivative(log_of(law.density, domain), symbol), domain)
        divergence, slope = (
            open_total(ImproperIntegral(law.density * own, law.support, square.valid))
            for own in (ratio, ratio * score)
        )
        yield replace(square, value=2 * divergence), slope


def _twice_finite_part(divergence: FormulaData, symbol: Symbol, base: Expr) -> FormulaData:
    if not (value := finite_part(divergence.value)).has(symbol):
        raise NoSuchPriorError(
            f"The divergence from the base {symbol} = {write_text(base)} is {write_text(value)} for every "
            f"{symbol}, so it gives no distance.",
            "Choose a base with the same support, inside the ranges.",
        )
    return replace(divergence, value=simplified(2 * value, divergence.valid))


def _leading_term(law: Law, base: Expr, side: int) -> FormulaData:
    """The divergence from a base that nears a degenerate one, without the factor that grows without bound."""
    symbol, divergence = law.params.symbols[0], kl(law, None)
    near = NearEnd(divergence.primed.symbols[0], base, side, law.ambient)
    value, place = finite_part(divergence.value), f"{symbol} = {write_text(base)}"
    at_end = limit_of_logs([(S.One, value)], near.symbol, base, side, law.ambient)
    factor = near.leading_factor(value, [symbol]) if at_end is S.Infinity else None
    if factor is not None and factor.has(sympy.Abs) and (signed := near.coefficient(value)) is not None:
        # A divergence is not negative, which the algebra may not see in its leading term.
        factor = tidied_density(signed, law.params, law.ambient.where([signed]))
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
    span, valid = square.params[symbol], interior(square.valid, square.conditions)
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


def _refuse_jumps(square: FormulaData, symbol: Symbol) -> None:
    """The slope does not show a jump, across which the distance could fall or the prior lose some of its mass."""
    value, valid, advice = square.value, square.valid, f"Narrow the range of {symbol}."
    for step in sympy.ordered(value.atoms(*STEPS)):
        if not step.has(symbol) or not step.free_symbols <= {*valid.symbols}:
            continue
        undecided = UnsupportedError(
            f"We could not tell whether the distance jumps with {write_text(step)}.", advice
        )
        if not (tests := switches(step)):
            raise undecided
        for test in (test for test in tests if test.has(symbol) and not sign(test, valid)):
            if (root := monotonic_root(test, symbol, valid)) is None:
                raise undecided
            below, above = (limit(value, symbol, root[1], side, valid) for side in (1, -1))
            if below is None or above is None:
                raise undecided
            if not equal(below, above, valid):
                cause = f"The distance does not grow steadily: it jumps at {symbol} = {write_text(root[1])}."
                is_seen = can_fail(sympy.Eq(below, above), valid.parted([symbol])[1])
                raise NoSuchPriorError(cause, advice) if is_seen else undecided
