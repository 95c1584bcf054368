"""Values of unknowns that make expressions vanish identically."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from jeffreys_sym.algebra.field import Field, Substitution
from jeffreys_sym.algebra.generators import Singular, Unknown
from jeffreys_sym.algebra.inversion import invert
from jeffreys_sym.algebra.rational import ZERO, Rat
from jeffreys_sym.algebra.sign_proofs import Undecided

# The search branches at each unknown, so its substitutions are counted.
MOST_TRIALS = 300


def matches(
    field: Field,
    gaps: Sequence[Rat],
    guesses: Mapping[int, Sequence[Rat]],
    free: frozenset[int],
    through: Mapping[int, Rat] | None = None,
) -> Iterator[dict[int, Rat]]:
    """Values for the keys of `guesses` at which each gap is 0, whatever the symbols in `free` are.

    Coefficients are equated where that is possible, and the guesses are tried where it is not. Each
    solution is exact, but some may be missed. It must pass through the point `through`, if one is given.
    """
    trials = 0

    def search(gaps: Sequence[Rat], unknowns: list[int], found: dict[int, Rat]) -> Iterator[dict[int, Rat]]:
        nonlocal trials
        gaps = [gap for gap in gaps if not field.is_zero(gap)]
        if not unknowns:
            yield from () if gaps else (found,)
            return
        equations = [e for gap in gaps for e in _coefficients(field, gap, free, frozenset(unknowns))]
        if any(field.uses(equation).isdisjoint(unknowns) for equation in (*gaps, *equations)):
            return
        equations.sort(key=lambda e: (len(field.uses(e).intersection(unknowns)), e.length))
        options = next(filter(None, (_roots(field, e, unknowns, guesses, through) for e in equations)), [])
        if not options:
            tangled = [u for u in unknowns if any(_inside(field, gap, u, free) for gap in gaps)]
            first = (tangled or unknowns)[0]
            options = [(first, guess) for guess in guesses[first]]
        for unknown, value in options:
            trials += 1
            if trials > MOST_TRIALS:
                return
            put = Substitution(field, {unknown: value})
            try:
                left, known = list(map(put, gaps)), {u: put(v) for u, v in found.items()}
            except (Singular, Unknown, Undecided):
                continue
            yield from search(left, [u for u in unknowns if u != unknown], known | {unknown: value})

    # A step may have divided by something that a later step made 0.
    return (found for found in search(gaps, list(guesses), {}) if vanish(field, gaps, found))


def vanish(field: Field, values: Sequence[Rat], point: Mapping[int, Rat]) -> bool:
    """Whether each value is defined and 0 at the point."""
    put = Substitution(field, point)
    try:
        return all(field.is_zero(put(value)) for value in values)
    except (Singular, Unknown, Undecided):
        return False


def _inside(field: Field, gap: Rat, unknown: int, free: frozenset[int]) -> bool:
    """Whether the unknown shares a function with a free symbol, as k does in x^k."""
    return any(field.gens[gen].uses & free for gen in field.moving(gap, unknown))


def _coefficients(field: Field, gap: Rat, free: frozenset[int], unknowns: frozenset[int]) -> list[Rat]:
    top = field.reduce(gap.numer).numer
    if any(_inside(field, top, unknown, free) for unknown in unknowns):
        return []
    return list(top.collect(sorted(g for g in top.gens if field.gens[g].uses & free)).values())


def _roots(
    field: Field,
    equation: Rat,
    unknowns: Sequence[int],
    guesses: Mapping[int, Sequence[Rat]],
    through: Mapping[int, Rat] | None,
) -> list[tuple[int, Rat]]:
    """For each factor, a value of one unknown that makes it vanish."""
    found = []
    for factor in field.factored(equation)[1]:
        inside = [u for u in unknowns if field.depends(factor, u)]
        if len(inside) == 1:
            found += [(u, g) for u in inside for g in guesses[u] if vanish(field, [factor], {u: g})]
        for unknown in sorted(inside, key=lambda u: (field.moving(factor, u) != [u], factor.degree(u))):
            with suppress(Singular, Unknown, Undecided):
                root = field.reduce(invert(field, factor, unknown, ZERO))
                if not through or vanish(field, [root - through[unknown]], through):
                    found.append((unknown, root))
                    break
    return sorted(dict.fromkeys(found), key=lambda root: root[1] not in guesses[root[0]])
