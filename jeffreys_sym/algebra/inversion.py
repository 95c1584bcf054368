"""Solving an equation for a variable, by undoing one function at a time."""

from __future__ import annotations

from flint import fmpq

from jeffreys_sym.algebra.circular_functions import ARCTAN, COS, SIN, within
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.generators import LOG, ROOT, Unknown
from jeffreys_sym.algebra.rational import Rat, monomial, product

# Rewriting an equation need not simplify it, so the steps are counted.
MOST_LAYERS = 10


def invert(field: Field, form: Rat, var: int, target: Rat) -> Rat:
    """The value of `var` at which `form` is `target`.

    The form must be monotonic over the variable's range, and must take that value there. Branches are chosen
    from signs on that range. Raises `Unknown` or `Undecided`.
    """
    for _ in range(MOST_LAYERS):
        gens = field.moving(form, var)
        if not gens:
            break
        if len(gens) > 1:
            form, target = _fewer_generators(field, form, gens, target)
            continue
        value = _solve(field, form, gens[0], target)
        own = field.gens[gens[0]]
        if own.index == var:
            return value
        if any(field.depends(arg, var) for arg in own.args[:-1]):
            break
        form, target = own.args[-1], own.head.inverse(field, own, value)
    raise Unknown


def _solve(field: Field, form: Rat, gen: int, target: Rat) -> Rat:
    """The value of one generator at which form = target, if that is a binomial or a quadratic in it."""
    first, *middle, last = (form.numer - target * form.denom).coefficients(gen)
    degree = len(middle) + 1
    if not any(middle):
        power = -first / last
        if degree == 1:
            return power
        return field.exp(field.log(power) * fmpq(1, degree)) * field.signs.decide(Rat.generator(gen))
    if degree > 2:
        raise Unknown
    # 2a·g + b is the derivative of the equation, and so has the sign of the form's slope.
    side = field.signs.decide(form.partial(gen) * form.denom)
    c, b, a = first, middle[0], last
    return (field.sqrt(b * b - 4 * a * c) * side - b) / (2 * a)


def _fewer_generators(field: Field, form: Rat, gens: list[int], target: Rat) -> tuple[Rat, Rat]:
    """An equivalent equation (form, target), with its logs joined, its logs taken, or a root squared."""
    equation = (form.numer - target * form.denom).numer
    terms = equation.collect(gens)
    heads = [field.gens[gen].head for gen in gens]
    if all(head is LOG for head in heads) and all(sum(powers) <= 1 for powers in terms):
        slopes = [equation.partial(gen) for gen in gens]
        ratios = [(slope / slopes[0]).number for slope in slopes]
        if None in ratios:
            raise Unknown
        scale = max(int(ratio.q) for ratio in ratios if ratio is not None)
        counts = [(slope / slopes[0] * scale).integer for slope in slopes]
        inner = product(field.gens[g].args[0] ** (k or 0) for g, k in zip(gens, counts, strict=True))
        if None in counts:
            raise Unknown
        rest = equation - field.log(inner) * slopes[0] / scale
        return inner, field.exp(-rest * scale / slopes[0]) * field.signs.decide(inner)
    if heads == [COS, SIN] and set(terms) == {(1, 0), (0, 1)}:
        angle = field.gens[gens[0]].args[0]
        if angle == field.gens[gens[1]].args[0] and within(field, angle, fmpq(-1, 2), fmpq(1, 2)):
            return angle, ARCTAN(field, -terms[1, 0] / terms[0, 1])
    if len(terms) == 2:
        (first, a), (second, b) = terms.items()
        return field.log(monomial(gens, first) / monomial(gens, second)), field.log(b / a)
    root = gens[-1]
    if heads[-1] is ROOT and field.relations[root].degree == 2 and equation.degree(root) == 1:
        a, b = equation.coefficients(root)
        squared = field.reduce(a * a - b * b * field.relations[root].value)
        # Squaring adds a false solution, unless only one is left or a sign tells them apart.
        left = [f for f, k in field.factored(squared)[1].items() if k > 0 and f.gens & set(gens)]
        left = [f for f in left if f.gens & target.gens] or left
        if len(left) == 1 and all(len(left[0].collect((gen,))) <= 2 for gen in gens):
            return left[0], Rat.of(0)
    raise Unknown
