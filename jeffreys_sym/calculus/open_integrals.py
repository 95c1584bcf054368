"""Writing an integral that has no closed form, with as few parameters inside it as we can."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

import sympy

from jeffreys_sym.algebra.field import Field, with_exponent
from jeffreys_sym.algebra.generators import FAILURES, POWERS
from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.algebra.rational import ZERO, Rat, product
from jeffreys_sym.algebra.signs import Undecided
from jeffreys_sym.algebra.tidy import tidy, tidy_power
from jeffreys_sym.calculus.engine import Rest
from jeffreys_sym.calculus.line_integrals import LineIntegral, Product
from jeffreys_sym.calculus.terms import apart, is_polynomial, split_log

MOST_FORMS = 10


def plain_integral(integrand: sympy.Expr, over: Domain) -> sympy.Expr:
    """The integral as it was asked for."""
    if over.constraints:
        inside = sympy.And(*(constraint > 0 for constraint in over.constraints))
        integrand = sympy.Piecewise((integrand, inside), (0, True))
    for span in reversed(over.nested()):
        operator = sympy.Sum if span.integer else sympy.Integral
        if span.low == span.high and span.integer:
            integrand = integrand.xreplace({span.symbol: span.low})
        else:
            integrand = operator(integrand, (span.symbol, span.low, span.high))
    return integrand


def written(field: Field, rest: Rest) -> sympy.Expr:
    intervals, log, factor, parts = list(rest.intervals), rest.log, rest.factor, rest.multiplier
    if len(intervals) == 1 and not intervals[0].integer:
        node = _standardised(LineIntegral(field, intervals[0], log, factor, rest.hints), parts)
        intervals, log, factor, parts = (
            [node.interval],
            node.log,
            node.factor,
            tuple(map(node.carried, parts)),
        )
    variables = [interval.var for interval in intervals]
    (outer_log, outer), (inner_log, inner) = _separated(field, log, factor, variables)
    halves = [apart(field, field.reduce(part), variables) for part in parts]
    outer *= product(constant for constant, _ in halves)
    names, result = {}, sympy.Mul(tidy_power(field, inner_log, inner), *(tidy(field, m) for _, m in halves))
    # A name must not be captured by an integral or a sum inside.
    taken = {symbol.name for symbol in (*field.symbols, *result.atoms(sympy.Symbol))}
    for interval in intervals:
        letters = ("jklm" if interval.integer else "uvwz") + "abcdefgh"
        name = next(n for n in (*letters, *(f"u{k}" for k in range(len(taken) + 1))) if n not in taken)
        taken.add(name)
        assumption = {"integer" if interval.integer else "real": True}
        names[tidy(field, interval.value)] = sympy.Symbol(name, **assumption)
    result = result.xreplace(names)
    for interval in reversed(intervals):
        ends = [
            side * sympy.oo if end is None else tidy(field, end).xreplace(names)
            for side, end in interval.ends
        ]
        operator = sympy.Sum if interval.integer else sympy.Integral
        result = operator(result, (names[tidy(field, interval.value)], *ends))
    return tidy(field, field.exp(outer_log) * outer) * result


def _separated(
    field: Field, log: Rat, factor: Rat, variables: list[int]
) -> tuple[tuple[Rat, Rat], tuple[Rat, Rat]]:
    """(log, factor) of what is free of the variables, and of the rest."""
    log, factor = with_exponent(field, log, factor)
    outer, inner = apart(field, factor, variables)
    constant = log
    for var in variables:
        constant = split_log(field, constant, var)[0]
    if any(split_log(field, log, var)[2].degree(var) > 1 for var in variables):
        # The constant of a square stays inside, or the two exponentials would overflow apart.
        constant -= _free_of_logs(field, constant)
    return (constant, outer), (log - constant, inner)


def _free_of_logs(field: Field, value: Rat) -> Rat:
    logs = [g for g in sorted(value.gens - value.denom.gens) if field.gens[g].args]
    return value.collect(logs).get((0,) * len(logs), ZERO)


def _standardised(node: LineIntegral, parts: Product) -> LineIntegral:
    """The simple change of variable that leaves the fewest parameters in the integral."""
    best, fewest = node, _parameters_inside(node, parts)
    for _ in range(2):
        start = best
        for form in list(dict.fromkeys(_simple_forms(start)))[:MOST_FORMS]:
            with suppress(Undecided, *FAILURES):
                key = ("standardised", start.interval, start.log, start.factor, form)
                other = node.field.memo[key] = node.field.memo.get(key) or start.substituted(form)
                if (count := _parameters_inside(other, parts)) < fewest:
                    best, fewest = other, count
        if best is start:
            break
    return best


def _simple_forms(node: LineIntegral) -> Iterator[Rat]:
    field, var, v = node.field, node.var, node.interval.value
    for hint in (node.carried(h) for h in node.hints if is_polynomial(field, h, _first_variable(node))):
        if hint.degree(var) == 1 and hint != v:
            yield hint * (field.sign(hint.partial(var)) or 0) or v
    exponent = split_log(field, node.log, var)[2]
    if exponent.length == 1 and var not in exponent.gens:
        yield -exponent
    scales = {g for g in node.log.gens if field.gens[g].head in POWERS and var not in field.gens[g].uses}
    for gen in sorted(
        field.uses(node.log) | field.uses(node.factor) | scales, key=lambda g: (g not in scales, g)
    ):
        symbol = Rat.generator(gen)
        if gen != var:
            yield from (v / symbol, v * symbol) if field.sign(symbol) == 1 else (v - symbol,)


def _first_variable(node: LineIntegral) -> int:
    return node.changes[0].interval.var if node.changes else node.var


def _parameters_inside(node: LineIntegral, multiplier: Product) -> tuple[int, int]:
    field = node.field
    inside = [*_separated(field, node.log, node.factor, [node.var])[1]]
    inside += [apart(field, field.reduce(node.carried(part)), [node.var])[1] for part in multiplier]
    ends = [end for _, end in node.interval.ends if end is not None]
    counts = (len(frozenset().union(*map(field.uses, parts))) for parts in ([*inside, *ends], inside))
    return sum(counts), sum(part.length for part in (*inside, *ends))
