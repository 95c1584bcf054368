"""Truncation discards the observations past a bound. Censoring records them as the bound."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.domains import (
    Range,
    at_least,
    larger,
    narrowed,
    sample,
    sign,
    simplified,
    smaller,
)
from jeffreys_sym.errors import InputError, UnsupportedError
from jeffreys_sym.inputs import Expression, Values
from jeffreys_sym.laws.bounds import clamped, fixed_ends, mass_if_at_least, read_bounds
from jeffreys_sym.laws.constants import redeclared
from jeffreys_sym.laws.fixing import named
from jeffreys_sym.laws.law import Atom, Law
from jeffreys_sym.laws.probabilities import probability
from jeffreys_sym.parsing import write_ranges, write_text
from jeffreys_sym.steps import Step, Steps

Bound = Expression | Values | None
Ends = tuple[Expression | None, Expression | None]


def truncated(law: Law, low: Bound, high: Bound) -> Law:
    """The law given low ≤ x ≤ high. For a joint law, each bound is a mapping from variables."""
    law.require_independent("truncate")
    before = law
    for variable, ends in _by_variable(law, low, high).items():
        law, window = _window(law, variable, ends, rounding=True)
        law = _cut_to(law, window)
    if (law.support, law.atoms) == (before.support, before.atoms):
        return law
    found = probability(law, law.support)
    mass = found.value + sympy.Add(*(atom.mass for atom in law.atoms))
    law, mass = _where_positive(law, simplified(mass, law.ambient) if law.atoms else mass)
    text = "The density is divided by the probability of the range that is kept."
    return replace(
        law,
        density=_divided(law.density, mass, law),
        atoms=tuple(Atom(atom.location, simplified(atom.mass / mass, law.ambient)) for atom in law.atoms),
        total=S.One,
        history=Steps(before.statement(), found.steps, Step("Truncation", text, ((Symbol("Z"), mass),))),
    )


def censored(law: Law, low: Bound, high: Bound) -> Law:
    """The law in which an observation below `low` is recorded as `low`, and one above `high` as `high`."""
    law.require_independent("censor")
    if len(law.support.ranges) > 1:
        raise UnsupportedError(
            "Censoring a joint law puts probability on lines and faces, which a Model cannot hold.",
            "Censor a law of one variable, with the others as known constants.",
        )
    ((variable, ends),) = _by_variable(law, low, high).items()
    before = law
    law, window = _window(law, variable, ends, rounding=False)
    span, ambient = law.support[variable], law.ambient
    if at_least(window.low, span.high, ambient) or at_least(span.low, window.high, ambient):
        raise _nothing_left(law, window)
    tails, steps = [], []
    for side, bound, end in ((-1, window.low, span.low), (1, window.high, span.high)):
        if not at_least(side * bound, side * end, ambient):
            start, stop = (bound, S.Infinity) if side > 0 else (-S.Infinity, bound)
            beyond = clamped(span, start, stop, ambient)
            found = probability(law, law.support.with_range(beyond))
            past = [
                mass_if_at_least(atom.mass, side * atom.location, side * bound, ambient) for atom in law.atoms
            ]
            tails.append((side, Atom(bound, simplified(sympy.Add(found.value, *past), ambient))))
            steps.append(found.steps)
    if not tails:
        return law
    text = "The probability past each bound is put at the bound."
    equations = tuple((sympy.Function("P")(tail.location), tail.mass) for _, tail in tails)
    law = replace(law, history=Steps(before.statement(), *steps, Step("Censoring", text, equations)))
    if span.integer:
        return _with_tails_at_ends(law, window, tails)
    atoms = list(law.atoms)
    for side, tail in tails:
        # What did not go to the tail stays.
        atoms = [
            Atom(
                a.location,
                a.mass - mass_if_at_least(a.mass, side * a.location, side * tail.location, ambient),
            )
            for a in atoms
        ]
    atoms = [atom for atom in atoms if atom.mass != 0] + [tail for _, tail in tails]
    inside = clamped(span, window.low, window.high, ambient)
    return replace(law, support=law.support.with_range(inside), atoms=tuple(atoms))


def _with_tails_at_ends(law: Law, window: Range, tails: list[tuple[int, Atom]]) -> Law:
    """A discrete law needs no atoms: the end of its range takes the whole tail."""
    span = law.support[window.symbol]
    gaps = _overlap(span, window)
    if law.support.constraints or any(
        gap.has(*law.params.symbols) and sign(gap, law.ambient) != 1 for gap in gaps
    ):
        raise UnsupportedError(
            f"The support {write_ranges(law.support)} may lie wholly past a bound.",
            "Declare ranges under which it reaches the bounds.",
        )
    law = law.requiring(gaps)
    ambient = law.ambient
    inside = clamped(span, window.low, window.high, ambient)
    branches = [
        (tail.mass, (sympy.Ge if side > 0 else sympy.Le)(span.symbol, tail.location)) for side, tail in tails
    ]
    return replace(
        law, density=sympy.Piecewise(*branches, (law.density, True)), support=law.support.with_range(inside)
    )


def _by_variable(law: Law, low: Bound, high: Bound) -> dict[Symbol, Ends]:
    """The low and the high bound of each variable that has either."""
    if low is None and high is None:
        raise InputError("There is no bound.", "Give low, high or both.")
    variables, sides = law.support.symbols, []
    for bound in (low, high):
        if isinstance(bound, Mapping):
            sides.append(named(bound, law.scope, law.support, "a variable of the law"))
        elif bound is None or len(variables) == 1:
            sides.append({} if bound is None else {variables[0]: bound})
        else:
            raise InputError(
                "The law has several variables.", f"Say which is bounded, as in low={{'{variables[0]}': 0}}."
            )
    if not any(sides):
        raise InputError("There is no bound.", "Give low, high or both.")
    return {v: (sides[0].get(v), sides[1].get(v)) for v in variables if v in sides[0] or v in sides[1]}


def _window(law: Law, variable: Symbol, given: Ends, rounding: bool) -> tuple[Law, Range]:
    """The law with the new names in the bounds as known constants, and the range between the bounds."""
    span = law.support[variable]
    sources = [side * S.Infinity if end is None else end for side, end in zip((-1, 1), given, strict=True)]
    (low, high), new, scope = read_bounds(law, span, sources)
    if span.integer:
        low, high = _integer_bound(low, -1, rounding), _integer_bound(high, 1, rounding)
    gaps = [gap for gap in _implied_gaps(law, span, low, high) if gap.free_symbols & set(new.symbols)]
    new, scope, renamed = redeclared(narrowed(new, gaps, law.known), scope)
    low, high = S(low.xreplace(renamed)), S(high.xreplace(renamed))
    law = replace(law, known=law.known + new, scope=scope)
    window = Range(variable, low, high, span.integer)
    if at_least(low, high + int(span.integer and rounding), law.ambient) or sample(law.ambient, 1) is None:
        raise _nothing_left(law, window)
    if low.is_finite is not False and high.is_finite is not False:
        law = law.requiring([high - low + int(span.integer and rounding)])
    return _with_idle_bounds(law, span, window), window


def _with_idle_bounds(law: Law, support: Range, window: Range) -> Law:
    """A bound that is a known constant may equal its end of the support, where it cuts nothing off.

    So a censoring time may be infinite, and a subject may enter a study at time 0.
    """
    known = law.known
    # If the law itself uses the constant, it may have no value there.
    free = [s for s in known.symbols if not (law.density.has(s) or s in support.bound_symbols)]
    if window.low in free and known[window.low].low == support.low:
        known = known.with_range(replace(known[window.low], low_closed=True))
    if window.high in free and known[window.high].high == support.high:
        known = known.with_range(replace(known[window.high], high_closed=True))
    return replace(law, known=known)


def _integer_bound(bound: Expr, side: int, rounding: bool) -> Expr:
    if bound.is_infinite or bound.is_integer:
        return bound
    if bound.is_number and rounding:
        return sympy.floor(bound) if side > 0 else sympy.ceiling(bound)
    raise InputError(
        f"The law is discrete, so its bound must be an integer, which {write_text(bound)} is not."
    )


def _implied_gaps(law: Law, span: Range, low: Expr, high: Expr) -> list[Expr]:
    """Expressions in the constants that are positive if the bounds are in order and inside the support."""
    moving = {*law.params.symbols, *law.support.symbols}
    first, last = fixed_ends(law, span)
    slack = S.One if span.integer else S.Zero
    pairs = [(first, low + slack), (low, last), (first, high), (low, high), (high, last + slack)]
    gaps = [b - a for a, b in pairs if not (a.is_infinite or b.is_infinite)]
    return [gap for gap in gaps if not gap.free_symbols & moving]


def _nothing_left(law: Law, window: Range) -> InputError:
    return InputError(
        f"No part of the support {write_ranges(law.support)} lies between {write_text(window.low)} and "
        f"{write_text(window.high)}.",
        "Give low < high, with a part of the support between them.",
    )


def _overlap(span: Range, window: Range) -> list[Expr]:
    """What is positive where two ranges meet."""
    pairs = ((window.low, span.high), (span.low, window.high))
    return [b - a + int(span.integer) for a, b in pairs if not (a.is_infinite or b.is_infinite)]


def _cut_to(law: Law, window: Range) -> Law:
    """With the support and the atoms inside the window. The parameters must leave something there."""
    span, slack = law.support[window.symbol], int(window.integer)
    if at_least(window.low, span.high + slack, law.ambient) or at_least(
        span.low, window.high + slack, law.ambient
    ):
        raise _nothing_left(law, window)
    variables = set(law.support.symbols)
    law = law.requiring([gap for gap in _overlap(span, window) if not gap.free_symbols & variables])
    ambient, atoms = law.ambient, []
    for atom in law.atoms:
        mass = mass_if_at_least(
            mass_if_at_least(atom.mass, atom.location, window.low, ambient),
            window.high,
            atom.location,
            ambient,
        )
        atoms += [Atom(atom.location, mass)] if mass != 0 else []
    if span.bound_symbols & variables:
        inside = clamped(span, window.low, window.high, ambient + law.support)
    else:
        low, high = larger(span.low, window.low, ambient), smaller(span.high, window.high, ambient)
        inside = replace(span, low=low, high=high)
    return replace(law, support=law.support.with_range(inside), atoms=tuple(atoms))


def _where_positive(law: Law, mass: Expr) -> tuple[Law, Expr]:
    """The law on the ranges where the mass is not 0, and the mass there."""
    if mass == 0:
        raise InputError("The range between the bounds has no probability.", "Widen it.")
    folded = sympy.piecewise_fold(mass)
    if not isinstance(folded, sympy.Piecewise) or all(value != 0 for value, _ in folded.args):
        return law, mass
    empty, earlier = S.false, S.false
    for value, condition in folded.args:
        empty |= condition & ~earlier if value == 0 else S.false
        earlier |= condition
    empty = sympy.simplify_logic(empty, deep=False)
    needs = sympy.And.make_args(sympy.to_nnf(~empty))
    if not all(isinstance(need, sympy.Lt | sympy.Le | sympy.Gt | sympy.Ge) for need in needs):
        raise UnsupportedError(
            f"The range between the bounds has no probability where {write_text(empty)}.",
            "Declare ranges for the parameters that exclude this.",
        )
    law = law.requiring([need.gts - need.lts for need in sorted(needs, key=sympy.default_sort_key)])
    *first, (last, _) = (branch for branch in folded.args if branch[0] != 0)
    return law, sympy.Piecewise(*first, (last, True))


def _divided(density: Expr, mass: Expr, law: Law) -> Expr:
    """density/mass, where the density's own constant often cancels against the mass."""
    constant, moving = density.as_independent(*law.support.symbols, as_Add=False)
    return simplified(constant / mass, law.ambient) * moving
