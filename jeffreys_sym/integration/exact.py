"""Writing an integral that has no closed form, with as few parameters inside it as we can."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

import sympy

from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.generators import FAILURES, POWERS
from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.algebra.rational import ONE, ZERO, Rat
from jeffreys_sym.algebra.signs import Undecided
from jeffreys_sym.algebra.tidy import tidy, tidy_power
from jeffreys_sym.integration.engine import Rest
from jeffreys_sym.integration.nodes import Node
from jeffreys_sym.integration.terms import is_polynomial, split_log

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
    intervals, log, factor = list(rest.intervals), rest.log, rest.factor
    if len(intervals) == 1 and not intervals[0].integer:
        node = _standardised(Node(field, intervals[0], log, factor, rest.hints))
        intervals, log, factor = [node.interval], node.log, node.factor
    (outer_log, outer), (inner_log, inner) = _separated(field, log, factor, [i.var for i in intervals])
    taken = {str(symbol) for symbol in field.symbols}
    names, result = {}, tidy_power(field, inner_log, inner)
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
    number, factors = field.factored(factor)
    outer, inner = Rat.of(number), ONE
    for base, power in factors.items():
        if base.lone is not None and field.gens[base.lone].head in POWERS:
            log += field.log(base) * power
        elif field.uses(base) & set(variables):
            inner *= base**power
        else:
            outer *= base**power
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


def _standardised(node: Node) -> Node:
    """The affine change of variable that leaves the fewest parameters in the integral."""
    best, fewest = node, _parameters_inside(node)
    for _ in range(2):
        start = best
        for form in list(dict.fromkeys(_affine_forms(start)))[:MOST_FORMS]:
            with suppress(Undecided, *FAILURES):
                other = start.substituted(form)
                if (count := _parameters_inside(other)) < fewest:
                    best, fewest = other, count
        if best is start:
            break
    return best


def _affine_forms(node: Node) -> Iterator[Rat]:
    field, var, v = node.field, node.var, node.interval.value
    for hint in (node.carried(h) for h in node.hints if is_polynomial(field, h, _first_variable(node))):
        if hint.degree(var) == 1 and hint != v:
            yield hint * (field.sign(hint.partial(var)) or 0) or v
    for gen in sorted(field.uses(node.log) | field.uses(node.factor)):
        symbol = Rat.generator(gen)
        if gen != var:
            yield from (v / symbol, v * symbol) if field.sign(symbol) == 1 else (v - symbol,)


def _first_variable(node: Node) -> int:
    return node.changes[0][0].var if node.changes else node.var


def _parameters_inside(node: Node) -> tuple[int, int]:
    field = node.field
    _, inside = _separated(field, node.log, node.factor, [node.var])
    parts = [*inside, *(end for _, end in node.interval.ends if end is not None)]
    return len(frozenset().union(*map(field.uses, parts))), sum(part.length for part in parts)
