"""Running a derivation over all the values of its parameters.

Where the derivation hangs on a sign, it is made once for each sign, and the results are merged.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache

import sympy

from jeffreys_sym.algebra.circular_functions import COS, SIN
from jeffreys_sym.algebra.convert import Converter, field_over
from jeffreys_sym.algebra.field import PATIENCE, Field
from jeffreys_sym.algebra.generators import ABS, FAILURES, Unknown
from jeffreys_sym.algebra.inequalities import essential, inequality, plainer, solved
from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.algebra.rational import HALF, Rat
from jeffreys_sym.algebra.signs import DOUBTS, Contradiction, Undecided
from jeffreys_sym.algebra.tidy import tidy
from jeffreys_sym.calculus.check import POINTS, Reference, check, refutes_divergence
from jeffreys_sym.calculus.engine import Outcome
from jeffreys_sym.calculus.merging import Derived, merged, with_exception
from jeffreys_sym.calculus.open_integrals import written
from jeffreys_sym.calculus.sampling import Points, sample
from jeffreys_sym.numerics.quadrature import evaluate
from jeffreys_sym.progress import working
from jeffreys_sym.steps import Step, Steps

MOST_SIGNS = 6
# While no sign closes an integral, this many are tried in a row, and only if each attempt takes this little.
MOST_HOPEFUL_SIGNS, MOST_HOPEFUL_WORK = 3, 1_000
MOST_CASES = 40

NO_ROUTE = Step("Integration", "No route to a closed form was found, so the definition stands.")

Fixed = dict[sympy.Symbol, sympy.Expr]


@dataclass(frozen=True)
class Draft:
    """What a derivation found in one case."""

    outcomes: Sequence[Outcome] = ()
    steps: Steps = field(default_factory=Steps)
    doubt: Undecided | None = None
    """A sign that, once known, might give more closed forms."""
    obstacle: str = ""
    """Why there is no result in this case, if that is not plain divergence."""


@dataclass(frozen=True)
class Derivation:
    ambient: Domain
    """The symbols of the result."""
    draft: Callable[[Field], Draft]
    plain: Callable[[], Sequence[sympy.Expr]]
    """The results as unevaluated integrals. They stand in for whatever fails."""
    reference: Reference | None
    write: Callable[[Field, Rat], sympy.Expr] = tidy
    prefer_plain: bool = False
    """Use `plain` for each result with no closed form."""
    equalities: bool = True
    """Also take the case between two signs, if one of them may diverge. A derivative across it forbids that."""

    @working("integrating")
    def run(self) -> Derived:
        with suppress(*DOUBTS):
            if found := _Run(self).case(self.ambient, {}, 0):
                return found
        return Derived(tuple(self.plain()), steps=Steps(NO_ROUTE), certain=False)


@dataclass(frozen=True)
class _Unsplit:
    """A result with integrals left in it. A case that closes none of them only sharpens its conditions."""

    opened: tuple[bool, ...]
    result: Derived


def _gap(algebra: Field, doubt: Undecided) -> sympy.Expr | None:
    """What to split the ranges by, if the doubt is about the declared symbols alone."""
    if not algebra.uses(doubt.value) <= {gen for value in algebra.symbols.values() for gen in value.gens}:
        return None
    sizes = [own for gen in sorted(doubt.value.gens) if (own := algebra.gens[gen]).head is ABS]
    return tidy(algebra, sizes[0].args[0] if sizes else plainer(algebra, doubt.value))


def _resonances(algebra: Field, draft: Draft) -> list[tuple[sympy.Symbol, sympy.Expr]]:
    """The integers at which a term such as sin(πn)/(n − 1) is 0/0. At all others it is 0, and is written so."""
    found = []
    for term in (c for outcome in draft.outcomes for c in outcome.value.terms.values()):
        waves = [own for gen in term.gens if (own := algebra.gens[gen]).head in (COS, SIN)]
        for factor in (
            algebra.factored(term.denom)[1] if any(w.uses & algebra.integers for w in waves) else ()
        ):
            if factor.gens <= algebra.integers and algebra.sign(factor**2 - HALF) != 1:
                if (root := solved(algebra, factor)) is None:
                    raise Unknown
                found += [root] if root[1].is_integer is not False else []
    return list(dict.fromkeys(found))


def _has_wild_edge(found: Derived, symbol: sympy.Symbol, solution: sympy.Expr) -> bool:
    """Whether an exponent has a pole on the edge between two cases, where no series could find the limit."""
    edge = {symbol: solution}
    powers = (p.as_base_exp() for value in found.values or () for p in value.atoms(sympy.exp, sympy.Pow))
    return any(
        sympy.S(e.xreplace(edge)).has(sympy.zoo, sympy.nan) and b.xreplace(edge) != 1
        for b, e in powers
        if e.has(symbol)
    )


class _Run:
    def __init__(self, task: Derivation) -> None:
        self._task = task
        self._plain = cache(task.plain)
        self._cases = self._closures = 0
        self._patience = PATIENCE

    def case(
        self, domain: Domain, fixed: Fixed, depth: int, unsplit: _Unsplit | None = None
    ) -> Derived | None:
        """The result on a part of the ranges, with some symbols set equal to others. `None` if it is empty."""
        self._cases += 1
        if self._cases > MOST_CASES or depth > MOST_SIGNS:
            raise Unknown
        try:
            algebra = field_over(domain)
        except Contradiction:
            return None
        algebra.pinned = {symbol: Converter(algebra)(value) for symbol, value in fixed.items()}
        algebra.symbols.update(algebra.pinned)
        algebra.patience = self._patience
        try:
            draft = self._task.draft(algebra)
        except Undecided as doubt:
            if (gap := _gap(algebra, doubt)) is None:
                raise Unknown from None
            return self._by_sign(domain, fixed, depth, gap, unsplit)
        self._patience = algebra.patience
        cheap = algebra.work < MOST_HOPEFUL_WORK
        algebra.renew()
        opened = tuple(bool(outcome.rests) for outcome in draft.outcomes)
        same = unsplit.result.values if unsplit is not None and opened == unsplit.opened else None
        self._closures += bool(unsplit and not same)
        result = self._finished(algebra, domain, fixed, draft, same)
        for symbol, solution in () if same or result.values is None else _resonances(algebra, draft):
            result = with_exception(
                result, symbol, solution, self._at(domain, fixed, depth, symbol, solution)
            )
        hopeful = not unsplit or (same and depth < MOST_HOPEFUL_SIGNS and cheap)
        gap = _gap(algebra, draft.doubt) if draft.doubt and any(opened) and hopeful else None
        if gap is None or result.values is None:
            return result
        closures = self._closures
        try:
            finer = self._by_sign(domain, fixed, depth, gap, _Unsplit(opened, result))
        except FAILURES:
            return result
        if closures == self._closures and (result.certain or unsplit):
            return result
        return replace(finer, steps=result.steps) if finer and finer.values == result.values else finer

    def _by_sign(
        self, domain: Domain, fixed: Fixed, depth: int, gap: sympy.Expr, unsplit: _Unsplit | None
    ) -> Derived | None:
        above, below = (self.case(domain.where([gap * side]), fixed, depth + 1, unsplit) for side in (1, -1))
        if above is None or below is None:
            return above or below
        algebra, between = field_over(domain), None
        value = Converter(algebra)(gap)
        doubtful = any(side.values is None or side.conditions is not sympy.true for side in (above, below))
        real = not algebra.uses(value) <= algebra.integers
        root = solved(algebra, value) if self._task.equalities and real else None
        if root and doubtful:
            between = self._at(domain, fixed, depth, *root)
        found = merged(algebra, domain, value, above, between, below)
        if root and not doubtful and _has_wild_edge(found, *root):
            return with_exception(found, *root, self._at(domain, fixed, depth, *root))
        return found

    def _at(
        self, domain: Domain, fixed: Fixed, depth: int, symbol: sympy.Symbol, solution: sympy.Expr
    ) -> Derived | None:
        equal = {s: e.xreplace({symbol: solution}) for s, e in fixed.items()} | {symbol: solution}
        return self.case(domain.eliminating(symbol, solution), equal, depth + 1)

    def _finished(
        self,
        algebra: Field,
        domain: Domain,
        fixed: Fixed,
        draft: Draft,
        known: tuple[sympy.Expr, ...] | None = None,
    ) -> Derived:
        task = self._task
        if draft.obstacle:
            return Derived(None, steps=draft.steps, obstacle=draft.obstacle)
        try:
            needs = essential(domain, algebra, [n for outcome in draft.outcomes for n in outcome.value.needs])
        except Contradiction:
            # Divergence is a result too, and a quadrature that converges refutes it.
            points = self._points(domain, fixed, sympy.true)
            if task.reference and points is not None and refutes_divergence(task.reference, points):
                raise Unknown from None
            return Derived(None, steps=draft.steps)
        conditions = sympy.And(*(inequality(algebra, need) for need in needs))
        certain = all(outcome.certain for outcome in draft.outcomes)
        if known is not None:
            return Derived(known, conditions, certain=certain)
        for need in needs:
            algebra.signs.assume(need)
        values = [self._written(algebra, place, outcome) for place, outcome in enumerate(draft.outcomes)]
        steps = draft.steps
        if task.prefer_plain and all(outcome.rests for outcome in draft.outcomes):
            steps = Steps(NO_ROUTE)
        elif task.reference:
            with working("checking by quadrature"):
                usual = sympy.And(conditions, *(sympy.Ne(*own) for own in _resonances(algebra, draft)))
                verdict = check(values, task.reference, self._points(domain, fixed, usual))
            for place in verdict.wrong:
                values[place] = self._plain()[place]
            steps = Steps(steps, verdict.step())
        return Derived(tuple(values), conditions, steps, certain)

    def _written(self, algebra: Field, place: int, outcome: Outcome) -> sympy.Expr:
        if outcome.rests and self._task.prefer_plain:
            return self._plain()[place]
        closed = self._task.write(algebra, outcome.value.joined(algebra))
        return (
            sympy.Add(closed, *(written(algebra, rest) for rest in outcome.rests))
            if outcome.rests
            else closed
        )

    @staticmethod
    def _points(domain: Domain, fixed: Fixed, where: sympy.Basic) -> Points | None:
        points = sample(domain, POINTS, where)
        if points is not None and fixed:
            points |= dict(zip(fixed, evaluate(list(fixed.values()), points).T, strict=True))
        return points
