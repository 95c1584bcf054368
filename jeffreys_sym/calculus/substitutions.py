"""The substitutions worth trying, read from the integrand's own structure.

Functions of the variable are removed first, from the outside in. What is left is powers of polynomials times
the exponential of a rational function, and its singular points are then moved to where the kernels have them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, combinations
from math import gcd, lcm

from jeffreys_sym.algebra.circular_functions import ARCTAN, COS, SIN, turn
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.generators import ABS, EXP, LOG, POWERS, ROOT, Unknown, pi
from jeffreys_sym.algebra.interval import Interval
from jeffreys_sym.algebra.rational import ONE, ZERO, Rat, monomial
from jeffreys_sym.algebra.sign_proofs import shifted
from jeffreys_sym.calculus.implicit import implicitly
from jeffreys_sym.calculus.line_integrals import LineIntegral, VariableChange
from jeffreys_sym.calculus.terms import apart, is_polynomial, split_log

Rewrite = Callable[[], list[LineIntegral]]
"""Carries out a substitution, and gives the integrals that add up to the old one."""
MOST_HINTS = 6
"""How many of the declared subexpressions are tried as the new variable, shortest first."""
MOST_ROOT_ORDER = 3
"""A higher root as the new variable gives polynomials that no kernel has."""


def substitutions(integral: LineIntegral, integrands: Sequence[Rat]) -> Iterator[Rewrite]:
    """The substitutions to try, most promising first. None is carried out until it is called."""
    field, var = integral.field, integral.var
    exponent, bases, obstacles = _structure(integral, integrands)
    everywhere = [g for part in (integral.log, *integrands) for g in _nested(field, part, var)]
    if waves := [field.gens[g] for g in everywhere if field.gens[g].head in (COS, SIN)]:
        angle = waves[0].args[0]
        # The angle as it was written, with its phase.
        for hint in () if integral.changes else dict.fromkeys(integral.hints):
            if hint != angle and hint.degree(var) == 1 and not field.depends(hint - angle, var):
                yield partial(_substituted, integral, hint)
        yield from (partial(_tangent, integral, integrands, parts) for parts in (1, 2))
    # No kernel has the sine of a curve, and expanding one is costly.
    if not obstacles and not (waves and is_polynomial(field, angle, var) and angle.degree(var) == 1):
        if not exponent and not waves and (root := _lone_root(integral, integrands)) is not None:
            yield partial(_substituted, integral, root)
        yield from _algebraic(integral, exponent, bases)
    seen = set()
    for form in chain(
        _transcendental(integral, obstacles, exponent, bases) if obstacles else (), _hints(integral)
    ):
        if (shape := _affine_class(field, form, var)) not in seen:
            seen.add(shape)
            yield partial(_substituted, integral, form)
            if not integral.changes and (form.degree(var) > 1 or form.gens - {var}):
                yield partial(implicitly, integral, form)


def _structure(integral: LineIntegral, integrands: Sequence[Rat]) -> tuple[Rat, list[Rat], list[int]]:
    """The exponent; what is raised to powers or has its log taken; and the functions inside those."""
    field, var = integral.field, integral.var
    _, powers, exponent = split_log(field, integral.log, var)
    bases = list(powers)
    for integrand in integrands:
        bases += [f for f in field.factored(integrand.denom)[1] if field.depends(f, var)]
        for own in (field.gens[g] for g in field.moving(integrand, var)):
            if own.head in (LOG, ROOT):
                bases.append(own.args[0])
            elif own.head is EXP:
                _, more, rest = split_log(field, own.args[0], var)
                bases += [*more, *(Rat.generator(g) for g in field.moving(rest, var) if g != var)]
    # A plain power or exponential in a denominator only shifts a kernel's arguments.
    bases = [b for b in dict.fromkeys(bases) if b.lone is None or field.gens[b.lone].head not in POWERS]
    inside = {g for part in (exponent, *bases) for g in field.moving(part, var)}
    return exponent, bases, sorted(inside - {var}, reverse=True)


def nesting(integral: LineIntegral, integrands: Sequence[Rat]) -> int:
    """How many functions still stand between the integrands and a kernel."""
    field, obstacles = integral.field, _structure(integral, integrands)[2]
    return len(
        {g for gen in obstacles for g in _nested(field, Rat.generator(gen), integral.var)} - {integral.var}
    )


def _substituted(integral: LineIntegral, form: Rat) -> list[LineIntegral]:
    return [integral.substituted(form)]


def _affine_class(field: Field, form: Rat, var: int) -> Rat:
    """The same value for all forms that differ only by a shift and a scale."""
    slope = field.diff(form, var)
    return Rat.of(1) if not slope else apart(field, slope, [var])[1]


def _hints(integral: LineIntegral) -> list[Rat]:
    """The declared subexpressions that are sums, and not linear in the variable."""
    field, var = integral.field, integral.var
    useful = [
        hint
        for hint in dict.fromkeys(() if integral.changes else integral.hints)
        if hint.length > 1
        and (len(gens := field.moving(hint, var)) > 1 or any(hint.degree(g) > 1 for g in gens))
    ]
    return sorted(useful, key=lambda hint: hint.length + hint.denom.length)[:MOST_HINTS]


def _transcendental(
    integral: LineIntegral, obstacles: list[int], exponent: Rat, bases: list[Rat]
) -> Iterator[Rat]:
    """New variables that remove a function from an exponent or a base."""
    field, var = integral.field, integral.var
    if len(gens := field.moving(exponent, var)) > 1 or (gens and exponent.length > 2):
        # In exp(−(T − m)²), the derivative by any part of T has the factor T − m.
        for factor, power in field.factored(exponent.partial(gens[-1]))[1].items():
            if power > 0 and len(field.moving(factor, var)) > 1:
                yield factor
    for part in (exponent, *bases):
        gens = field.moving(part, var)
        terms = list(part.collect(gens))
        if len(gens) > 1 and len(terms) == 2 and part is not exponent:
            yield monomial(gens, terms[0]) / monomial(gens, terms[1])
        elif len(gens) > 1 and len(terms) == 1:
            yield apart(field, part, [var])[1]
    for own in (field.gens[gen] for gen in obstacles):
        if own.head is ROOT and own.data == 2 and is_polynomial(field, own.args[0], var):
            # Euler's substitution makes the root of a quadratic rational.
            *lower, leading = own.args[0].coefficients(var)
            if len(lower) == 2 and field.sign(leading * own.args[0]) == 1:
                yield own.value + field.sqrt(field.abs(leading)) * (
                    integral.interval.value - _centre(own.args[0], var)
                )
    for gen in obstacles:
        if field.gens[gen].head is not ABS:
            yield Rat.generator(gen)
    for gen in obstacles:
        inner = field.gens[gen].args[-1]
        yield from (Rat.generator(g) for g in field.moving(inner, var)[::-1] if g != var)


def _algebraic(integral: LineIntegral, exponent: Rat, bases: list[Rat]) -> Iterator[Rewrite]:
    """Folds and Möbius maps that move the singular points to where a kernel has them."""
    field, var, v = integral.field, integral.var, integral.interval.value
    low, high = integral.interval.low, integral.interval.high
    poles = [f for f in field.factored(exponent.denom)[1] if var in f.gens]
    curved = [p for p in (exponent.numer, *poles, *bases) if p.degree(var) > 1]
    # Two lines make one quadratic only if their powers differ by a whole number.
    powers = split_log(field, integral.log, var)[1]
    lines = [(_centre(base, var), powers.get(base, ZERO)) for base in bases if base.degree(var) == 1]
    roots = [root for root, _ in lines]
    middles = [(a + b) / 2 for (a, j), (b, k) in combinations(lines[:3], 2) if (j - k).integer is not None]
    for centre in dict.fromkeys([*(_centre(p, var) for p in (*poles, *curved[:2])), *roots[:1], *middles]):
        if (degree := _common_degree(field, centre, var, exponent, bases)) > 1:
            yield partial(_folded, integral, centre, degree)
    if len(poles) == 1 and poles[0].degree(var) == 1:
        distance = v - _centre(poles[0], var)
        if exponent.degree(var) <= exponent.denom.degree(var):
            yield partial(_substituted, integral, 1 / distance)
        elif low != 0 and (side := field.sign(distance)):
            yield partial(_substituted, integral, distance * side)
    # Two Möbius maps in a row are one, which was on offer before the first.
    if (
        exponent
        or integral.interval.whole_line
        or (integral.changes and _is_mobius(field, integral.changes[-1], var))
    ):
        return
    outside = [
        root
        for root in roots
        if all(end is None or not field.is_zero(root - end) for _, end in integral.interval.ends)
    ]
    if len(outside) == 1:
        near, far = (low, high) if low is not None else (high, low)
        assert near is not None
        ratio = (v - near) / (v - outside[0])
        yield partial(
            _substituted, integral, ratio if far is None else ratio * (far - outside[0]) / (far - near)
        )
    elif low is not None and high is not None and not outside and (low, high) != (ZERO, ONE):
        yield partial(_substituted, integral, (v - low) / (high - low))
    elif (low is None or high is None) and len(integral.changes) < 2:
        yield from (partial(_substituted, integral, 1 / (v - root)) for root in outside[:2])
    if len(roots) == 2 and outside and not curved and len(integral.changes) < 3:
        yield partial(_substituted, integral, (v - roots[0]) / (v - roots[1]))


def _is_mobius(field: Field, change: VariableChange, var: int) -> bool:
    form = change.form
    return field.moving(form, var) == [var] and form.degree(var) <= form.denom.degree(var) == 1


def _lone_root(integral: LineIntegral, integrands: Sequence[Rat]) -> Rat | None:
    """The root of a line, if the integrands are rational in it."""
    field, var = integral.field, integral.var
    powers = split_log(field, integral.log, var)[1]
    orders = {base: 0 if power.number is None else int(power.number.q) for base, power in powers.items()}
    for own in (field.gens[g] for part in integrands for g in field.moving(part, var)):
        if own.head is ROOT:
            orders[own.args[0]] = lcm(orders.get(own.args[0], 1), own.data)
    match [(base, order) for base, order in orders.items() if order != 1]:
        case [(base, order)] if base.degree(var) == 1 and 1 < order <= MOST_ROOT_ORDER:
            return field.exp(field.log(base) / order)
    return None


def _centre(poly: Rat, var: int) -> Rat:
    """The mean of the roots."""
    coefficients = poly.coefficients(var)
    return -coefficients[-2] / (coefficients[-1] * (len(coefficients) - 1))


def _common_degree(field: Field, centre: Rat, var: int, exponent: Rat, bases: list[Rat]) -> int:
    """The largest k for which the weight is a function of (v − centre)^k, apart from a power."""
    lines = Rat.of(1)
    for base in bases:
        lines *= base if base.degree(var) <= 2 else 1
    degree = 0
    for poly in (exponent.numer, exponent.denom, lines, *(b for b in bases if b.degree(var) > 2)):
        used = [k for k, c in enumerate(shifted(poly.coefficients(var), centre)) if not field.is_zero(c)]
        degree = gcd(degree, *(k - used[0] for k in used))
    if not degree and exponent:
        degree = max(exponent.degree(var), exponent.denom.degree(var))
    return degree


def _folded(integral: LineIntegral, centre: Rat, degree: int) -> list[LineIntegral]:
    """u = |v − centre|^degree, on each side of the centre."""
    result = []
    for half in integral.halves(centre):
        distance = half.interval.value - centre
        result.append(half.substituted((distance * integral.field.signs.decide(distance)) ** degree))
    return result


def _tangent(integral: LineIntegral, integrands: Sequence[Rat], parts: int) -> list[LineIntegral]:
    """u = tan(θ/parts). The half angle makes any sines and cosines rational."""
    field, var, (low, high) = integral.field, integral.var, (integral.interval.low, integral.interval.high)
    gens = [field.gens[g] for part in (integral.log, *integrands) for g in _nested(field, part, var)]
    angle = next(own.args[0] for own in gens if own.head in (COS, SIN))
    speed = field.diff(angle, var)
    if low is None or high is None or field.depends(speed, var) or field.signs.decide(speed) < 0:
        raise Unknown
    waves = [own for own in gens if own.head in (COS, SIN)]
    others = [integral.log, *integrands, *(arg for own in gens if own not in waves for arg in own.args)]
    periodic = all(var not in part.gens for part in others) and all(own.args[0] == angle for own in waves)
    ends: list[Rat | None] = [None, None]
    periods = (speed * (high - low) / (2 * pi(field))).integer if periodic and parts == 2 else None
    if periods:
        integral = replace(integral, factor=integral.factor * periods)
    else:
        for place, (side, end) in enumerate(((-1, low), (1, high))):
            room = field.signs.decide(pi(field) * parts / 2 - speed * end * side)
            if room < 0:
                raise Unknown
            cos, sin = turn(field, speed * end)
            ends[place] = field.reduce(sin / (cos + parts - 1)) if room else None
    interval = Interval.fresh(field, ends[0], ends[1])
    return [integral.rewritten(interval, ARCTAN(field, interval.value) * parts / speed)]


def _nested(field: Field, value: Rat, var: int) -> Iterator[int]:
    """The generators that depend on the variable, also inside the arguments of others."""
    for gen in field.moving(value, var):
        yield gen
        for arg in field.gens[gen].args:
            yield from _nested(field, arg, var)
