"""The image and the inverse of a map, found by replacing one coordinate at a time.

If each replacement is one-to-one along its own coordinate, so is the whole map.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import sympy
from sympy import Expr, Symbol
from sympy.core.function import AppliedUndef

from jeffreys_sym.algebra.asymptotics import limit
from jeffreys_sym.algebra.attempts import by_signs
from jeffreys_sym.algebra.continuity import require_continuous
from jeffreys_sym.algebra.convert import Converter, field_over
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.generators import Unknown
from jeffreys_sym.algebra.inversion import invert
from jeffreys_sym.algebra.ranges import Domain, Range
from jeffreys_sym.algebra.rational import Rat
from jeffreys_sym.algebra.sign_proofs import DOUBTS
from jeffreys_sym.algebra.tidy import tidy
from jeffreys_sym.domains.cells import Cell, split
from jeffreys_sym.domains.regions import Ends, ends_in_sympy, innermost, joined_intervals
from jeffreys_sym.domains.simplifying import simplified

# The orders in which the coordinates can be replaced are too many to try them all.
MOST_FAILURES = 24


@dataclass(frozen=True)
class Image:
    """A map from *sources* to *targets*, of which some have replaced their sources as coordinates."""

    domain: Domain
    """Of the present coordinates, and the constants."""
    inverse: Mapping[Symbol, Expr]
    """Each source that was replaced, in the present coordinates."""
    equations: Mapping[Symbol, Expr]
    """The targets that are not coordinates yet."""
    sources: tuple[Symbol, ...]
    """Those still to be replaced."""
    one_to_one: bool = False
    """Whether the equations that are left were proved to be one-to-one, although they were not solved."""

    def replacing(self, values: Mapping[Symbol, Expr], targets: Sequence[Symbol], domain: Domain) -> Image:
        return Image(
            domain,
            {source: value.subs(values) for source, value in self.inverse.items()} | dict(values),
            {t: value.subs(values) for t, value in self.equations.items() if t not in targets},
            tuple(source for source in self.sources if source not in values),
        )


def image_of(domain: Domain, equations: Mapping[Symbol, Expr], sources: Sequence[Symbol]) -> Image:
    """The image and the inverse, as far as they can be found. Equations that were not solved are left over."""
    failures = 0

    def search(state: Image) -> Image:
        nonlocal failures
        best = state
        for target, source in _choices(state):
            if failures >= MOST_FAILURES or not best.equations:
                break
            try:
                found = search(_replaced(state, target, source))
            except DOUBTS:
                found = state
            if _only_arbitrary_left(found):
                return found
            failures += 1
            best = min(best, found, key=lambda image: len(image.equations))
        return best

    found = search(Image(domain, {}, equations, tuple(sources)))
    return replace(found, inverse={s: simplified(value, found.domain) for s, value in found.inverse.items()})


def _only_arbitrary_left(state: Image) -> bool:
    return next(_choices(state), None) is None


def _choices(state: Image) -> Iterator[tuple[Symbol, Symbol]]:
    """Pairs (target, source) to try: the simplest equation first, and in each the innermost range."""
    depth = [span.symbol for span in state.domain.nested()]
    for target, value in sorted(
        state.equations.items(), key=lambda e: len(e[1].free_symbols & {*state.sources})
    ):
        hidden = {s for call in value.atoms(AppliedUndef) for s in call.free_symbols}
        sources = [s for s in state.sources if s in value.free_symbols - hidden]
        for source in sorted(sources, key=lambda s: (s.name + "'" != target.name, -depth.index(s))):
            yield target, source


def _replaced(state: Image, target: Symbol, source: Symbol) -> Image:
    """The state with one source replaced by one target. The equation must be monotonic in that source."""
    line, others = innermost(state.domain, source)

    def attempt(field: Field) -> tuple[Ends, Expr]:
        read = partial(_piece, formula=state.equations[target], target=target)
        pieces = split(field, Domain(line.ranges), read)
        ends = joined_intervals([ends for ends, _ in pieces])
        if len({inverse for _, inverse in pieces}) == 1:
            return ends, pieces[0][1]
        branches, (low, high) = [], ends
        while low != high:
            (_, low), inverse = next(piece for piece in pieces if piece[0][0] == low)
            branches.append((inverse, True if low == high else target < low))
        return ends, sympy.Piecewise(*branches)

    cases = by_signs(others, attempt)
    if len({inverse for _, (_, inverse) in cases}) != 1:
        raise Unknown
    facts, (ends, inverse) = cases[0]
    domain = others.where(fact for fact in facts if fact.has(AppliedUndef))
    if len({found for _, found in cases}) == 1:
        domain += Domain((Range(target, *ends),))
    else:
        # The image hangs on a sign, as for σ/μ. With one branch, it is where the inverse is in range.
        if not _inverts_everywhere(state.equations[target], source, inverse, target, others):
            raise Unknown
        domain += Domain((Range(target),), tuple(g.subs(source, inverse) for g in Domain(line.ranges).gaps()))
    domain = domain.where(constraint.subs(source, inverse) for constraint in line.constraints)
    return state.replacing({source: inverse}, [target], domain)


def _inverts_everywhere(formula: Expr, source: Symbol, inverse: Expr, target: Symbol, others: Domain) -> bool:
    convert = Converter(field_over(others + Domain((Range(target),))))
    return convert.field.is_zero(convert(formula.subs(source, inverse) - target)) and convert.all_real


def _piece(cell: Cell, convert: Converter, formula: Expr, target: Symbol) -> tuple[Ends, Expr]:
    """The image of a stretch on which the formula is continuous and monotonic, and its inverse there."""
    field, (interval,) = cell.field, cell.intervals
    value = field.reduce(convert(formula))
    require_continuous(field, value, interval.var)
    direction = field.signs.decide(field.diff(value, interval.var))
    if not direction:
        raise Unknown
    limits = [limit(field, value, interval.var, side, end) for side, end in interval.ends][::direction]
    low, high = (field.reduce(end) if isinstance(end, Rat) else None for end in limits)
    new = field.variable(low, high)
    inverse = tidy(field, invert(field, value, interval.var, new))
    return ends_in_sympy(field, low, high), inverse.xreplace({tidy(field, new): target})


def _by_inner_part(state: Image, target: Symbol) -> tuple[Image, dict[Symbol, Expr]]:
    """In f(μ/σ) only f has no closed inverse, so μ/σ becomes a source. Also returns what that stands for."""
    value = state.equations[target]
    for part in islice(sympy.preorder_traversal(value), 1, None):
        if len(part.free_symbols) < 2 or part.has(AppliedUndef):
            continue
        sources = [source for source in state.sources if part.has(source)]
        for source in sorted(sources, key=lambda s: s.name + "'" != target.name):
            inner = Symbol(f"{source.name}_inner", real=True)
            if not (outer := value.subs(part, inner)).has(*part.free_symbols):
                equations = {**state.equations, target: outer, inner: part}
                with suppress(*DOUBTS):
                    found = _replaced(replace(state, equations=equations), inner, source)
                    return replace(found, sources=(*found.sources, inner)), {inner: part}
    return state, {}


def _determining_targets(state: Image) -> dict[Symbol, set[Symbol]]:
    """For each source, the targets of the fewest equations that fix it, whatever their form."""
    uses = {t: [s for s in state.sources if s in value.free_symbols] for t, value in state.equations.items()}
    solved_by: dict[Symbol, Symbol] = {}

    def matched(target: Symbol, tried: set[Symbol]) -> bool:
        for source in uses[target]:
            if source not in tried:
                tried.add(source)
                if source not in solved_by or matched(solved_by[source], tried):
                    solved_by[source] = target
                    return True
        return False

    if not all(matched(target, set()) for target in uses):
        return {source: set(uses) for source in state.sources}
    determined_by = {source: {target} for source, target in solved_by.items()}
    for _ in uses:
        determined_by = {
            s: own.union(*(determined_by[other] for other in uses[solved_by[s]]))
            for s, own in determined_by.items()
        }
    return determined_by


def with_implicit_inverse(
    state: Image, ranges: Mapping[Symbol, Range], suffix: str
) -> tuple[Image, dict[Expr, Expr]]:
    """The sources that are left become unknown functions of the targets, such as nu_old(nu′).

    Each takes only the arguments that it must, since a rule may drop a factor that is free of some.
    An arbitrary function of those is just another, so f(nu) becomes f_new(nu′).
    Also returns what each unknown function stands for.
    """
    targets, parts = list(state.equations), dict[Symbol, Expr]()
    for target in targets if suffix == "old" else ():
        state, more = _by_inner_part(state, target)
        parts |= {symbol: part.xreplace(parts) for symbol, part in more.items()}
    sources = set(state.sources)
    determined_by = _determining_targets(state)

    def unknown(name: str, symbols: set[Symbol]) -> Expr:
        own = [target for target in targets if any(target in determined_by[s] for s in symbols & sources)]
        used = symbols.union(*(state.equations[target].free_symbols for target in own)) - sources
        return sympy.Function(name, real=True)(*own, *(s for s in state.domain.symbols if s in used))

    inner, others = state.domain.parted(state.sources)
    calls = sympy.Tuple(*state.inverse.values()).atoms(AppliedUndef)
    names = [call.name for call in calls]
    composed = {
        call: unknown(f"{call.name}_new", call.free_symbols)
        for call in sorted(calls, key=str)
        if call.has(*sources) and names.count(call.name) == 1 and suffix == "old"
    }
    values = {s: unknown(s.name.rstrip("'") + f"_{suffix}", {s}) for s in state.sources}
    others = replace(others, ranges=(*others.ranges, *(ranges[target] for target in targets)))
    domain = others.where(gap.xreplace(composed).subs(values) for gap in inner.gaps())
    state = replace(state, inverse={s: value.xreplace(composed) for s, value in state.inverse.items()})
    meanings = {call: own.xreplace(parts) for own, call in (values | composed).items()}
    return state.replacing(values, targets, domain), meanings
