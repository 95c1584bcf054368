"""Convergence along one variable, from the order of the integrand at each end of its range and at each pole."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.algebra.asymptotics import Approach, limit
from jeffreys_sym.algebra.attempts import ask, attempt, by_signs
from jeffreys_sym.algebra.continuity import require_continuous
from jeffreys_sym.algebra.convert import Converter, is_opaque_in
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.gamma_functions import GAMMA
from jeffreys_sym.algebra.interval import Interval
from jeffreys_sym.algebra.rational import ONE, ZERO, Rat, product, total
from jeffreys_sym.algebra.sign_proofs import Undecided
from jeffreys_sym.algebra.tidy import tidy
from jeffreys_sym.budget import allowance, spend
from jeffreys_sym.calculus.convergence.improper_integral import (
    OPEN,
    Convergence,
    ImproperIntegral,
    positive_somewhere,
)
from jeffreys_sym.calculus.convergence.orders import order
from jeffreys_sym.calculus.convergence.rational_arguments import is_long
from jeffreys_sym.calculus.terms import has_infinite_term
from jeffreys_sym.domains import Domain, sign
from jeffreys_sym.domains.cells import Cell, split
from jeffreys_sym.domains.products import factors_in
from jeffreys_sym.parsing import write_text
from jeffreys_sym.steps import Step, Steps

# The work for one look along one variable. It keeps a long series from starving the other rules.
MOST_WORK = 4_000
# The series of a factor with more terms, as of a gamma function, is far longer than that of its log.
MOST_TERMS = 16


@dataclass(frozen=True)
class End:
    """One end of a stretch on which the integrand is continuous, and whether the integral converges there."""

    symbol: Symbol
    place: Expr
    converges: bool | None
    side: int = 1
    """1 at the high end of the stretch, and −1 at the low one."""
    conditions: tuple[Expr, ...] | None = None
    """It converges exactly where all of these are positive. They are `None` if they were not found."""
    case: tuple[Expr, ...] = ()
    """This end was derived where these are positive."""


def ends_of(integral: ImproperIntegral, symbol: Symbol) -> list[End]:
    """The ends along one variable, with the others held. An undecided one also stands for a possible pole."""
    line, held = integral.over.parted([symbol])[0], integral.held([symbol])
    integrand, domain = integral.separated([symbol])[1], integral.constants + held
    unknown = End(symbol, S.NaN, None)
    if integrand.has(*OPEN) and not line[symbol].integer:
        return [unknown]
    for find_poles in (True, False):
        with allowance(MOST_WORK):
            cases = attempt(partial(by_signs, domain, partial(_ends, integrand, line, find_poles)))
        if cases is not None:
            ends = [
                _judged(replace(end, case=facts), held, integral.constants)
                for facts, own in cases
                for end in own
            ]
            return ends if find_poles else [*ends, unknown]
    return [unknown]


def _ends(integrand: Expr, line: Domain, find_poles: bool, field: Field) -> list[End]:
    parts = factors_in(integrand) if is_long(integrand, line.symbols) else [integrand]
    # Each factor adds generators, and each generator makes every step of the algebra dearer.
    spend(len(parts) ** 2 / 2)

    def read(cell: Cell, convert: Converter) -> list[End]:
        forms = list(map((convert if find_poles else Converter(field, convert.seen)).split, parts))
        ends = []
        for interval in cell.intervals:
            for log, factor in forms if find_poles else ():
                require_continuous(field, field.exp(log) * factor, interval.var)
            for side, end in interval.ends:
                needs = _conditions(field, forms, interval, side)
                place = side * sympy.oo if end is None else tidy(field, end)
                written = None if needs is None else tuple(tidy(field, need) for need in needs)
                ends.append(End(line.symbols[0], place, None, side, written))
        return ends

    return [end for ends in split(field, line, read) for end in ends]


def _conditions(
    field: Field, forms: Sequence[tuple[Rat, Rat]], interval: Interval, side: int
) -> list[Rat] | None:
    """What must be positive for the product of each exp(log)·factor to be integrable, or summable, at one end."""
    end, var = interval.low if side < 0 else interval.high, interval.var
    if not all(factor for _, factor in forms):
        return []
    if interval.integer:
        log, factor = total(log for log, _ in forms), product(factor for _, factor in forms)
        if has_infinite_term(field, log, factor, interval):
            return [Rat.of(-1)]
        if end is not None:
            last = attempt(lambda: field.substitute(field.exp(log) * factor, {var: end}))
            return None if last is None else []
    if any(is_opaque_in(field, value, var) for form in forms for value in form):
        return None

    def needs(by_factor: bool) -> list[Rat] | Undecided:
        approach = Approach.to(field, var, side, end)
        try:
            if not by_factor:
                return approach.needs(*forms[0])
            # The orders of the factors add up in the log, so their product is never multiplied out.
            size = total(approach.series(log + field.log(factor), 0) for log, factor in forms)
            jacobian = approach.small**-2 if end is None else ONE
            return Approach.to(field, max(approach.small.gens), -1, ZERO).needs(size, jacobian)
        except Undecided as doubt:
            return doubt

    factor = forms[0][1]
    has_gammas = end is None and any(field.gens[gen].head is GAMMA for gen in field.moving(factor, var))
    is_large = len(forms) > 1 or factor.length + factor.denom.length > MOST_TERMS
    found = attempt(partial(needs, is_large or has_gammas))
    if not isinstance(found, Undecided):
        return found
    # A doubt about the symbols that are held is worth a case for each sign.
    if field.uses(found.value) <= {gen for value in field.symbols.values() for gen in value.gens}:
        raise found
    return None


def _judged(end: End, held: Domain, constants: Domain) -> End:
    if end.conditions is None:
        return end
    domain = (constants + held).where(end.case)
    signs = {need: sign(need, domain) for need in end.conditions}
    failures = ([] if s in (0, -1) else [-need] for need, s in signs.items() if s != 1)
    if any(positive_somewhere([*end.case, *failure], held, constants) for failure in failures):
        return replace(end, converges=False)
    return replace(end, converges=all(s == 1 for s in signs.values()) or None)


def by_ends(integral: ImproperIntegral) -> Convergence | None:
    """Divergence along one variable is enough, by Tonelli's theorem. Convergence along each is not."""
    symbols = integral.over.symbols
    for symbol in symbols:
        ends = ends_of(integral, symbol)
        if end := next((end for end in ends if end.converges is False), None):
            reason = f"its integral diverges as {symbol} tends to {write_text(end.place)}"
            return Convergence(False, reason, Steps(partial(_explained, integral, [end])))
        if len(symbols) == 1 and all(end.converges for end in ends):
            reason = f"it is integrable at each end and pole in {symbol}"
            return Convergence(True, reason, Steps(partial(_explained, integral, ends)))
    return None


def _explained(integral: ImproperIntegral, ends: Sequence[End]) -> Iterator[Step]:
    small = sympy.Dummy("t", positive=True)
    for end in ends:
        symbol, inline = end.symbol, [end.symbol, end.place]
        if integral.over[symbol].integer and end.place.is_finite:
            continue
        domain = (integral.constants + integral.held([symbol])).where(end.case)
        near = end.side / small if end.place.is_infinite else end.place - end.side * small
        size = order(integral.separated([symbol])[1].xreplace({symbol: near}), small, domain)
        if (
            size == 1
            and end.converges
            and end.place not in (integral.over[symbol].low, integral.over[symbol].high)
        ):
            continue  # The algebra cut the range here, but nothing happens.
        text = "As {0} tends to {1}" + (
            "" if end.place.is_infinite else f" from {'below' if end.side > 0 else 'above'}"
        )
        if size is None:
            text += ", the integrand is"
        else:
            distance = end.side / symbol if end.place.is_infinite else (end.place - symbol) * end.side
            text, inline = (
                text + ", the integrand is of the order of {2}, which is",
                [*inline, size.xreplace({small: distance})],
            )
        text += " integrable" if end.converges else " not integrable"
        doubtful = [] if end.converges else [n for n in end.conditions or () if sign(n, domain) is None]
        if where := [
            *(gap > 0 for gap in end.case),
            *([sympy.Or(*(n < 0 for n in doubtful))] if doubtful else []),
        ]:
            text, inline = f"{text} where {{{len(inline)}}}", [*inline, sympy.And(*where)]
        yield Step("Order at an end", text + ".", inline=tuple(inline))


def is_locally_bounded(expr: Expr, line: Domain, domain: Domain, at_ends: bool = False) -> bool:
    """Whether a function of one symbol is bounded away from the ends of its range, or also `at_ends`."""

    def question(convert: Converter) -> bool:
        field, (span,) = convert.field, line.ranges
        outer = () if at_ends else (convert.bound(span.low), convert.bound(span.high))

        def read(cell: Cell, reader: Converter) -> bool:
            (interval,), value = cell.intervals, reader(expr)
            require_continuous(field, value, interval.var)
            inner = [(side, end) for side, end in interval.ends if end not in outer]
            return all(isinstance(limit(field, value, interval.var, side, end), Rat) for side, end in inner)

        return all(split(field, line, read))

    with allowance(MOST_WORK):
        return bool(ask(domain, question))
