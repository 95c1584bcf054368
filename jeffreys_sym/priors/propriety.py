"""Whether a prior has a finite total, and that total."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count, islice, permutations

import sympy
from sympy import Expr, S, Symbol
from sympy.core.function import AppliedUndef

from jeffreys_sym.algebra.convert import Converter, field_over
from jeffreys_sym.algebra.generators import EXP, LOG
from jeffreys_sym.algebra.matrices import relations_among
from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.algebra.rational import ONE
from jeffreys_sym.algebra.signs import DOUBTS
from jeffreys_sym.algebra.tidy import tidy
from jeffreys_sym.calculus.check import Definition
from jeffreys_sym.calculus.continuity import MARGIN
from jeffreys_sym.calculus.ends import End, ends_of
from jeffreys_sym.calculus.integrals import integrals
from jeffreys_sym.calculus.merging import Derived
from jeffreys_sym.calculus.open_integrals import plain_integral
from jeffreys_sym.laws.regions import gaps_of, innermost, nested
from jeffreys_sym.parsing import write_text, write_values
from jeffreys_sym.priors.equivalents import equivalent
from jeffreys_sym.priors.forms import constant_and_rest, factors_in
from jeffreys_sym.priors.identity import proportional
from jeffreys_sym.priors.masks import Masks, open_parts
from jeffreys_sym.priors.poles import pole_of
from jeffreys_sym.priors.volume import linked
from jeffreys_sym.results.formula import FormulaData
from jeffreys_sym.steps import Step, Steps

MOST_ORDERS = 6
MOST_OPERATIONS = 30
CONE = {S.Zero, S.Infinity, S.NegativeInfinity}


@dataclass(frozen=True)
class Propriety:
    proper: bool | None
    reason: str


@dataclass(frozen=True)
class Factor:
    """The part of a density in some parameters, which neither a range nor a factor ties to the others."""

    density: Expr
    params: Domain
    known: Domain

    def ends(self, symbol: Symbol) -> list[End]:
        density = Masks(self.params.symbols).hide(constant_and_rest(self.density, [symbol])[1])
        return list(ends_of(density, symbol, self.params, self.known))

    def integrated(self) -> Derived | None:
        """The total, if it closes or diverges. The inner integral of nested ranges may close in only one order."""
        arbitrary = any(call.has(*self.params.symbols) for call in self.density.atoms(AppliedUndef))
        if arbitrary or any(open_parts(self.density)):
            return None
        tied = any(span.bound_symbols & {*self.params.symbols} for span in self.params.ranges)
        for order in islice(permutations(self.params.symbols), MOST_ORDERS if tied else 1):
            over = self.params if order == self.params.symbols else nested(self.params, self.known, order)
            parts = [Definition(self.density, [S.One], over)]
            # Quadrature of a total that stays open tells nothing, and is very slow where it diverges.
            if _is_settled(integrals(parts, self.known, checked=False)) and _is_settled(
                found := integrals(parts, self.known)
            ):
                return found
        return None

    def marginals(self) -> Iterator[tuple[Symbol, Factor, Steps]]:
        """What is left without each parameter over which the integral closes."""
        for symbol in self.params.symbols if len(self.params.ranges) > 1 else ():
            line, rest = innermost(self.known + self.params, symbol)
            found = Factor(self.density, line, rest).integrated()
            if found and found.values and found.conditions is S.true and found.certain:
                yield symbol, Factor(found.values[0], *rest.parted(self.params.symbols)), found.steps


def _is_settled(found: Derived) -> bool:
    return found.values is None or found.conditions is not S.true or not any(open_parts(found.values[0]))


def factors_of(density: Expr, params: Domain, known: Domain) -> list[Factor]:
    parts = factors_in(density)
    ties = [part.free_symbols for part in (*parts, *params.constraints)]
    ties += [{span.symbol, *span.bound_symbols} for span in params.ranges]
    return [
        Factor(sympy.Mul(*(p for p in parts if p.free_symbols & set(group))), params.parted(group)[0], known)
        for group in sorted(linked(params.symbols, ties), key=len)
    ]


def restricted(content: FormulaData) -> tuple[Expr, Domain, Domain]:
    """The density, and the domains of the parameters and of the constants, with the conditions worked in."""
    density, domain = content.value, content.known + content.params
    for condition in sorted(sympy.And.make_args(content.conditions), key=sympy.default_sort_key):
        if isinstance(condition, sympy.Gt | sympy.Lt | sympy.Ge | sympy.Le):
            gap = condition.gts - condition.lts
            closed = isinstance(condition, sympy.Ge | sympy.Le) and gap.is_integer
            domain = domain.where([gap + S.Half if closed else gap])
        elif condition is not S.true:
            density *= sympy.Piecewise((1, condition), (0, True))
    params, known = domain.parted(content.params.symbols)
    if any(gap.free_symbols & {*known.symbols} for gap in gaps_of(params)):
        # Constants that leave the parameters no room do not count.
        for span in reversed(params.nested()):
            domain = innermost(domain, span.symbol)[1]
        known = known.where(domain.constraints)
    return density, params, known


def propriety(content: FormulaData) -> Propriety:
    return of_product(*restricted(content))


def of_product(density: Expr, params: Domain, known: Domain) -> Propriety:
    """Every factor's ends are looked at before any integral is tried, since that is far quicker."""
    factors = factors_of(density, params, known)
    found = []
    for factor in factors:
        found.append(_by_ends(factor))
        if found[-1].proper is False:
            return found[-1]
    for place, factor in enumerate(factors):
        if found[place].proper is None:
            ways = _by_scaling, _by_comparison, _by_pole, _by_engine, _by_marginal
            found[place] = next(filter(None, (way(factor) for way in ways)), found[place])
            if found[place].proper is False:
                return found[place]
    doubtful = next((own for own in found if own.proper is None), None)
    return doubtful or Propriety(True, "; ".join(own.reason for own in found))


def _by_ends(factor: Factor) -> Propriety:
    """By Tonelli's theorem, divergence along one parameter is enough. Convergence along each is not."""
    symbols, settled = factor.params.symbols, True
    for symbol in symbols:
        for end in factor.ends(symbol):
            if end.converges is False:
                return Propriety(False, f"its integral diverges as {symbol} tends to {write_text(end.place)}")
            settled &= bool(end.converges)
    if settled and len(symbols) == 1:
        return Propriety(True, f"it is integrable at each end and pole in {symbols[0]}")
    return Propriety(None, f"we could not tell whether its integral over {_names(factor)} is finite")


def _names(factor: Factor) -> str:
    return ", ".join(map(str, factor.params.symbols))


def _by_scaling(factor: Factor) -> Propriety | None:
    """If a scaling of the parameters keeps the ranges and only multiplies the density, no total is finite."""
    params, domain = factor.params, factor.known + factor.params
    ends = {end for span in params.ranges for end in (span.low, span.high)}
    if (
        params.constraints
        or any(span.integer for span in params.ranges)
        or not ends <= CONE
        or any(open_parts(factor.density))
    ):
        return None
    with suppress(*DOUBTS):
        field = field_over(domain)
        log, own = Converter(field).log(factor.density), [field.symbols[s] for s in params.symbols]
        degrees = [value * field.diff(log, max(value.gens)) for value in own]
        for _, *weights in relations_among(field, [ONE, *degrees], frozenset().union(*(v.gens for v in own))):
            scaled = {s: s * 4 ** tidy(field, w) for s, w in zip(params.symbols, weights, strict=True)}
            # The derivatives do not see a jump.
            if proportional(factor.density.xreplace(scaled), factor.density, params.symbols, domain):
                return Propriety(False, f"a scaling of {_names(factor)} only multiplies it by a constant")
    return None


def _by_comparison(factor: Factor) -> Propriety | None:
    """A factor that stays between two positive numbers does not matter, and may be all that ties a corner."""

    def bounded(part: Expr) -> bool:
        base, exponent = part.as_base_exp()
        if any(open_parts(part)) or sympy.count_ops(part) > MOST_OPERATIONS:
            return False
        try:
            convert = Converter(field_over(factor.known + factor.params))
            if base is S.Exp1:
                value, low = convert(exponent), -1 / MARGIN
            else:
                value, low = convert(base if exponent.is_number else part), MARGIN
            field = convert.field
            plain = not any(field.gens[gen].head in (EXP, LOG) for gen in value.gens)
            return plain and field.sign(value - low) == field.sign(1 - value * MARGIN) == 1
        except DOUBTS:
            return False

    parts = sympy.Mul.make_args(factor.density)
    alone = sum(part.has(sympy.Indexed) for part in parts) == 1
    kept = [equivalent(p, factor.params, factor.known, alone) for p in parts if p == 1 or not bounded(p)]
    if kept == list(parts):
        return None
    found = of_product(sympy.Mul(*kept), factor.params, factor.known)
    return None if found.proper is None else found


def _by_pole(factor: Factor) -> Propriety | None:
    point = pole_of(factor.density, factor.params)
    return None if point is None else Propriety(False, f"it has a pole near {write_values(point)}")


def _by_marginal(factor: Factor) -> Propriety | None:
    """By Tonelli's theorem, any one parameter may be integrated out first."""
    for symbol, left, _ in factor.marginals():
        if (found := of_product(left.density, left.params, left.known)).proper is not None:
            return Propriety(found.proper, f"once {symbol} is integrated out, {found.reason}")
    return None


def _by_engine(factor: Factor) -> Propriety | None:
    if (found := factor.integrated()) is None:
        return None
    if found.values is None:
        return Propriety(False, f"its integral over {_names(factor)} diverges")
    if found.conditions is not S.true:
        return Propriety(None, f"its integral is finite only where {write_text(found.conditions)}")
    if found.certain:
        return Propriety(True, f"its integral over {_names(factor)} has a closed form")
    return None


def total_of(factor: Factor) -> tuple[Expr, Steps]:
    """The total of a factor that is known to be proper."""
    found = factor.integrated()
    if found and found.values is not None and found.conditions is S.true:
        return found.values[0], found.steps
    for _, left, steps in factor.marginals():
        total, later = total_of(left)
        return total, Steps(steps, later)
    taken = {symbol.name for symbol in (*factor.known.symbols, *factor.density.atoms(Symbol))}
    unused = (name for k in count() for letter in "uvwz" if (name := f"{letter}{k or ''}") not in taken)
    bound = {
        s: Symbol(name, **s.assumptions0) for s, name in zip(factor.params.symbols, unused, strict=False)
    }
    params = nested(factor.params, factor.known, [span.symbol for span in factor.params.nested()])
    return plain_integral(factor.density.xreplace(bound), params.xreplace(bound)), Steps()


def normalised(content: FormulaData, reason: str) -> FormulaData:
    """A prior that is known to be proper, divided by its total."""
    density, params, known = restricted(content)
    totals, steps = zip(*map(total_of, factors_of(density, params, known)), strict=True)
    moving = constant_and_rest(content.value, params.symbols)[1]
    return divided(replace(content, steps=Steps(content.steps, *steps)), moving, sympy.Mul(*totals), reason)


def divided(content: FormulaData, density: Expr, total: Expr, reason: str) -> FormulaData:
    value, params = density / total, content.params
    text = f"The prior is proper: {reason}. It is divided by its total."
    step = Step("Normalisation", text, ((Symbol("Z"), total), (sympy.Function("p")(*params.symbols), value)))
    return replace(content, value=value, proportional=False, steps=Steps(content.steps, step))
