"""Integrals in several variables whose weight depends on them through one quadratic form."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from jeffreys_sym.algebra.asymptotics import convergence
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.gamma_functions import GAMMA
from jeffreys_sym.algebra.generators import Unknown
from jeffreys_sym.algebra.interval import Interval
from jeffreys_sym.algebra.rational import HALF, ONE, ZERO, Rat, product, total
from jeffreys_sym.calculus.implicit import Rewriting
from jeffreys_sym.calculus.line_integrals import LineIntegral, Product, VariableChange
from jeffreys_sym.calculus.search import Search
from jeffreys_sym.calculus.terms import Value, apart, is_polynomial, split_log


def parts_of(field: Field, log: Rat, factor: Rat, var: int) -> list[Rat]:
    """The weight's exponent and bases, where they hold the variable."""
    _, powers, exponent = split_log(field, log, var)
    parts = dict.fromkeys((exponent, *powers, *field.factored(factor.denom)[1]))
    return [part for part in parts if field.depends(part, var)]


def forms_in(field: Field, parts: Sequence[Rat], var: int) -> list[Rat]:
    """The innermost polynomials through which the parts depend on the variable, but for a shift or a scale."""
    found = []
    for part in parts:
        if is_polynomial(field, part, var):
            found.append(part)
        for gen in () if is_polynomial(field, part, var) else field.moving(part, var):
            args = [arg for arg in field.gens[gen].args if field.depends(arg, var)]
            found += forms_in(field, args, var) if args else [Rat.generator(gen)]
    return list({apart(field, form.partial(var), [var])[1]: form for form in found}.values())


def radially(
    search: Search,
    intervals: Sequence[Interval],
    weight: tuple[Rat, Rat],
    wanted: Mapping[int, Product],
    wants_conditions: Callable[[int], bool],
) -> dict[int, Value]:
    """With u = Σ cᵢvᵢ² and aᵢ = (kᵢ + 1)/2, ∫ f(u) ∏ vᵢ^kᵢ = ∏ Γ(aᵢ)/cᵢ^aᵢ · ∫ f(u) u^(Σa − 1) du/Γ(Σa) for even k.

    It is for a form inside a function, which one variable at a time does not undo. Raises one of `DOUBTS`.
    """
    field, variables, (log, factor) = search.field, [interval.var for interval in intervals], weight
    parts = parts_of(field, log, factor, variables[-1])
    forms = forms_in(field, parts, variables[-1])
    if len(forms) != 1 or forms == parts or not all(i.whole_line and not i.integer for i in intervals):
        raise Unknown
    scales = [field.abs(forms[0].partial(var).partial(var) / 2) for var in variables]
    square = total(scale * interval.value**2 for scale, interval in zip(scales, intervals, strict=True))
    if not all(scales) or any(field.uses(scale) & {*variables} for scale in scales):
        raise Unknown
    radius = Interval.fresh(field, ZERO, None)
    rewrite, u = Rewriting(field, variables[-1], square, radius.value), radius.value

    def free(value: Rat) -> Rat:
        if field.uses(value) & {*variables}:
            raise Unknown
        return value

    log = free(rewrite(log)) + total(field.log(u / scale) for scale in scales) / 2 - field.log(u)
    multipliers, conditions = {}, {}
    for key, multiplier in wanted.items():
        terms = field.reduce(rewrite(factor * product(multiplier))).collect(variables)
        multipliers[key] = (
            total(free(c) * _moment(field, powers, scales, u) for powers, c in terms.items()),
        )
        # A term must converge though its mean over each shell is 0.
        sizes = [
            (log + field.log(u) * sum(powers) / 2, c) for powers, c in terms.items() if wants_conditions(key)
        ]
        conditions[key] = [condition for size in sizes for condition in convergence(field, *size, radius)]
    change = VariableChange(intervals[-1], square, lambda value: value, implicit=True)
    found = search.solve(LineIntegral(field, radius, log, ONE, changes=(change,)), multipliers)
    return {key: value + Value(conditions=tuple(conditions[key])) for key, value in found.items()}


def _moment(field: Field, powers: Sequence[int], scales: Sequence[Rat], u: Rat) -> Rat:
    """The share of a monomial in the integral over the shell at u, as in the formula of `radially`."""
    if any(k % 2 for k in powers):
        return ZERO
    halves = [HALF * (k + 1) for k in powers]
    sizes = product((u / scale) ** (k // 2) for k, scale in zip(powers, scales, strict=True))
    return sizes * product(GAMMA(field, a) for a in halves) / GAMMA(field, total(halves))
