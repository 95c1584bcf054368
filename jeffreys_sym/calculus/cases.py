"""Running a derivation over all the values of its parameters.

Where the derivation depends on a sign, it is made once for each sign, and the results are merged.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

import sympy
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from jeffreys_sym.algebra.circular_functions import COS, SIN
from jeffreys_sym.algebra.convert import Converter, field_over
from jeffreys_sym.algebra.field import PATIENCE, Field
from jeffreys_sym.algebra.generators import ABS, FAILURES, Unknown
from jeffreys_sym.algebra.inequalities import essential, inequality, plainer, solved
from jeffreys_sym.algebra.rational import HALF, Rat
from jeffreys_sym.algebra.sign_proofs import DOUBTS, Contradiction, Undecided
from jeffreys_sym.algebra.tidy import tidy
from jeffreys_sym.budget import allowance, spent
from jeffreys_sym.calculus.check import (
    Check,
    Reference,
    open_integrals_in,
    points_on,
    refutes_divergence,
    verify,
)
from jeffreys_sym.calculus.engine import Outcome
from jeffreys_sym.calculus.merging import Derived, merged, with_edge, with_exception
from jeffreys_sym.calculus.open_integrals import write_reduced
from jeffreys_sym.calculus.reduction import Identities, Reduction
from jeffreys_sym.calculus.search import Doubt
from jeffreys_sym.domains import Domain, equal, limit
from jeffreys_sym.progress import working
from jeffreys_sym.steps import Step, Steps

DERIVATION_WORK = 200_000
"""What all the cases of one derivation may spend. Past it, the answer is the definition."""
MOST_SIGNS = 6
"""How many signs one case may assume. Each doubles the number of cases."""
MOST_CASES = 40
"""A result with more cases than this is harder to read than its definition."""
MOST_HOPEFUL_SIGNS, MOST_HOPEFUL_WORK = 3, 1_000
"""While no sign closes an integral, this many are tried in a row, if a kernel asks or each try is this cheap."""
LONG = 60
"""A value with more terms takes longer to write than to compare with those that are written."""
MOST_POWERS = 70
"""SymPy seeks a polynomial's sign through all its derivatives, and with more powers would overflow the stack."""
LIMIT_WORK = 20_000
"""What the limits on one edge may spend."""

NO_ROUTE = Step("Integration", "No route to a closed form was found, so the definition stands.")

Pinned = dict[Symbol, Expr]
"""The symbols that one case sets equal to a number, or to an expression in the others."""


@dataclass(frozen=True)
class Draft:
    """What a derivation found in one case, still in the canonical form."""

    outcomes: Sequence[Outcome] = ()
    steps: Steps = dataclasses.field(default_factory=Steps)
    doubt: Doubt | None = None
    """A sign that, once known, might give more closed forms."""
    obstacle: str = ""
    """Why there is no result in this case, if that is not plain divergence."""
    identities: Identities = tuple
    """What may be used to reduce the open integrals."""
    exceptions: Sequence[tuple[Symbol, Expr]] = ()
    """Values of symbols at which the integrals may converge although their conditions fail."""

    @property
    def is_open(self) -> bool:
        return any(outcome.open_integrals for outcome in self.outcomes)


@dataclass(frozen=True)
class Derivation:
    """A task for the engine: how to draft its results in one case, and how to check them."""

    ambient: Domain
    """The symbols of the results."""
    draft: Callable[[Field], Draft]
    plain: Callable[[], Sequence[Expr]]
    """The results as unevaluated integrals. They stand in for whatever fails."""
    reference: Reference | None
    write: Callable[[Field, Rat], Expr] = tidy
    unreduced: Callable[[], Sequence[Expr] | None] | None = None
    """If given, it is written in place of results that stay open. It gives `None` to mean `plain`."""
    equalities: bool = True
    """Also take the case between two signs, if one of them may diverge. A derivative across it forbids that."""
    smooth_in: Collection[Symbol] = ()
    """The symbols in which the integrands have no corner, so that even a derivative holds on such an edge."""

    @working("integrating")
    def run(self) -> Derived:
        run = _Run(self)
        with suppress(*DOUBTS), allowance(DERIVATION_WORK):
            if found := run.case(self.ambient, {}, 0):
                return found
        return replace(run.unreduced(self.ambient, sympy.true, {}), certain=False)


@dataclass(frozen=True)
class _Unsplit:
    """A result with integrals left in it. A case that closes none of them only sharpens its conditions."""

    open_places: tuple[bool, ...]
    result: Derived


class _Run:
    def __init__(self, task: Derivation) -> None:
        self._task = task
        self._plain = cache(task.plain)
        self._cases = self._improved_cases = 0
        self._patience = PATIENCE
        self._unreduced: Derived | None = None
        self._long_formulas: list[Expr] = []

    def case(
        self, domain: Domain, pinned: Pinned, depth: int, unsplit: _Unsplit | None = None
    ) -> Derived | None:
        """The result on a part of the ranges, in which `depth` signs are assumed. `None` if it is empty."""
        self._cases += 1
        if self._cases > MOST_CASES or depth > MOST_SIGNS:
            raise Unknown
        start = spent()
        try:
            field = field_over(domain)
        except Contradiction:
            return None
        field.pinned = {symbol: Converter(field)(value) for symbol, value in pinned.items()}
        field.symbols.update(field.pinned)
        field.patience = self._patience
        try:
            draft = self._task.draft(field)
        except Undecided as doubt:
            if (gap := _gap(field, doubt.value)) is None:
                raise Unknown from None
            return self._by_sign(domain, pinned, depth, gap, unsplit)
        self._patience, cheap = field.patience, spent() - start < MOST_HOPEFUL_WORK
        field.renew()
        open_places = tuple(bool(outcome.open_integrals) for outcome in draft.outcomes)
        same = unsplit.result.values if unsplit is not None and open_places == unsplit.open_places else None
        self._improved_cases += bool(unsplit and not same)
        result = self._finished(field, domain, pinned, draft, same)
        if result.values is None:
            return result
        if not same:
            result = self._with_exceptions(field, domain, pinned, depth, draft, result)
        promising = cheap or (draft.doubt and draft.doubt.in_kernel)
        hopeful = not unsplit or (same and depth < MOST_HOPEFUL_SIGNS and promising)
        improvable = result.conditions is not sympy.true or open_integrals_in(result.values or ())
        if not (hopeful and improvable and draft.doubt and draft.is_open):
            return result
        improved, gap = self._improved_cases, _gap(field, draft.doubt.value)
        with suppress(*FAILURES):
            whole = _Unsplit(open_places, result)
            finer = None if gap is None else self._by_sign(domain, pinned, depth, gap, whole)
            if finer and (improved < self._improved_cases or not (result.certain or unsplit)):
                return replace(finer, steps=result.steps) if finer.values == result.values else finer
        return result

    def _by_sign(
        self, domain: Domain, pinned: Pinned, depth: int, gap: Expr, unsplit: _Unsplit | None
    ) -> Derived | None:
        above, below = (self.case(domain.where([gap * side]), pinned, depth + 1, unsplit) for side in (1, -1))
        if above is None or below is None:
            return above or below
        field, between = field_over(domain), None
        value = Converter(field)(gap)
        doubtful = any(side.values is None or side.conditions is not sympy.true for side in (above, below))
        real = not field.uses(value) <= field.integers
        root = solved(field, value) if real else None
        if root and doubtful and self._task.equalities:
            between = self._at(domain, pinned, depth, *root)
        found = merged(field, domain, value, above, between, below)
        if root is None or between:
            return found
        found = with_edge(found, (above, below), *root)
        if not _has_essential_singularity(found, *root):
            return found
        if self._task.equalities:
            return with_exception(found, *root, self._at(domain, pinned, depth, *root))
        if root[0] in self._task.smooth_in and above.values is not None and below.values is not None:
            with suppress(*DOUBTS), allowance(LIMIT_WORK):
                there = self._at(domain, pinned, depth, *root)
                if there is not None and there.values is not None and there.certain:
                    return with_exception(found, *root, there)
        rising = field.sign(value.partial(max(field.symbols[root[0]].gens))) == 1
        sides = {-1: above, 1: below} if rising else {-1: below, 1: above}
        return with_exception(found, *root, self._limit(domain, pinned, sides, *root))

    def _limit(
        self, domain: Domain, pinned: Pinned, sides: dict[int, Derived], symbol: Symbol, value: Expr
    ) -> Derived | None:
        """The common limit on an edge of the results beside it, each under the side on which the edge lies."""
        edge, limits = domain.eliminating(symbol, value), []
        with suppress(*DOUBTS), allowance(LIMIT_WORK):
            for side, result in sides.items():
                if result.values is None or open_integrals_in(result.values):
                    return None
                limits.append(tuple(_limit_of(own, symbol, value, side, edge) for own in result.values))
            if all(equal(a, b, edge) for a, b in zip(*limits, strict=True)):
                conditions = sympy.And(*(result.conditions.subs(symbol, value) for result in sides.values()))
                reference, there = self._task.reference, _also(pinned, symbol, value)
                verdict = verify(limits[0], reference, edge, conditions, there) if reference else Check()
                steps = Steps(
                    Step("Limit", "The results on the two sides have the same limit."), verdict.step()
                )
                return None if verdict.wrong else Derived(limits[0], conditions, steps)
        return None

    def _at(self, domain: Domain, pinned: Pinned, depth: int, symbol: Symbol, value: Expr) -> Derived | None:
        """The result where one symbol has one value."""
        return self.case(domain.eliminating(symbol, value), _also(pinned, symbol, value), depth + 1)

    def _with_exceptions(
        self, field: Field, domain: Domain, pinned: Pinned, depth: int, draft: Draft, result: Derived
    ) -> Derived:
        """With a case of its own for each value of a symbol at which the result does not hold."""
        for symbol, value in _resonances(field, draft):
            result = with_exception(result, symbol, value, self._at(domain, pinned, depth, symbol, value))
        for symbol, value in draft.exceptions:
            with suppress(*FAILURES):
                there = self._at(domain, pinned, depth, symbol, value)
                if there is not None and there.values is not None and there.certain:
                    edge = domain.eliminating(symbol, value)
                    values = tuple(
                        usual if equal(usual.subs(symbol, value), own, edge) else own
                        for usual, own in zip(result.values or (), there.values, strict=True)
                    )
                    result = with_exception(result, symbol, value, replace(there, values=values))
        return result

    def _write(self, field: Field, value: Rat) -> Expr:
        """A long value takes the formula that another case has found for it, since tidying it is dear."""
        if value.length <= LONG:
            return self._task.write(field, value)
        if any(len(value.numer.collect([gen])) > MOST_POWERS for gen in value.gens):
            raise Unknown
        for formula in self._long_formulas:
            with suppress(*DOUBTS):
                convert = Converter(field)
                if field.is_zero(convert(formula) - value) and convert.all_real:
                    return formula
        written = self._task.write(field, value)
        self._long_formulas += [written] if self._cases > 1 else []
        return written

    def _finished(
        self, field: Field, domain: Domain, pinned: Pinned, draft: Draft, known: tuple[Expr, ...] | None
    ) -> Derived:
        """The draft with its conditions, written and checked. Values that are `known` are not written again."""
        task = self._task
        if draft.obstacle:
            return Derived(None, steps=draft.steps, obstacle=draft.obstacle)
        try:
            gaps = essential(
                domain, field, [c for outcome in draft.outcomes for c in outcome.value.conditions]
            )
        except Contradiction:
            # Divergence is a result too, and a quadrature that converges refutes it.
            points = points_on(domain, pinned=pinned)
            if task.reference and points is not None and refutes_divergence(task.reference, points):
                raise Unknown from None
            return Derived(None, steps=draft.steps)
        conditions = sympy.And(*(inequality(field, gap) for gap in gaps))
        certain = all(outcome.certain for outcome in draft.outcomes)
        if known is not None:
            return Derived(known, conditions, certain=certain)
        for gap in gaps:
            field.signs.assume(gap)
        usual = sympy.And(conditions, *(sympy.Ne(*own) for own in _resonances(field, draft)))
        if task.unreduced and draft.is_open:
            return replace(self.unreduced(domain, usual, pinned), conditions=conditions, certain=certain)
        reduced = Reduction(field, draft.outcomes).values(draft.identities)
        values = tuple(write_reduced(field, value, self._write) for value in reduced)
        return self._checked(Derived(values, conditions, draft.steps, certain), domain, usual, pinned)

    def unreduced(self, domain: Domain, where: Boolean, pinned: Pinned) -> Derived:
        """The results with no closed form sought. They are the same in every case, so one check serves all."""
        if self._unreduced is None:
            values = self._task.unreduced and self._task.unreduced()
            found = Derived(tuple(values or self._plain()), steps=Steps(NO_ROUTE))
            # Only the variable differs from the definition's, which cannot hide a peak from the quadrature.
            self._unreduced = self._checked(found, domain, where, pinned, far=False) if values else found
        return self._unreduced

    def _checked(
        self, found: Derived, domain: Domain, where: Boolean, pinned: Pinned, far: bool = True
    ) -> Derived:
        """With the definition in place of each value that its quadrature contradicts."""
        if self._task.reference is None or found.values is None:
            return found
        with working("checking by quadrature"):
            verdict = verify(found.values, self._task.reference, domain, where, pinned, self._plain, far)
        values = (self._plain()[k] if k in verdict.wrong else own for k, own in enumerate(found.values))
        return replace(found, values=tuple(values), steps=Steps(found.steps, verdict.step()))


def _gap(field: Field, value: Rat) -> Expr | None:
    """What to split the ranges by to decide the sign of a value, if it holds the declared symbols alone."""
    if not field.uses(value) <= {gen for symbol in field.symbols.values() for gen in symbol.gens}:
        return None
    sizes = [own for gen in sorted(value.gens) if (own := field.gens[gen]).head is ABS]
    return tidy(field, sizes[0].args[0] if sizes else plainer(field, value))


def _resonances(field: Field, draft: Draft) -> list[tuple[Symbol, Expr]]:
    """The integers at which a term such as sin(πn)/(n − 1) is 0/0. At all others it is 0, and is written so."""
    found = []
    for term in (c for outcome in draft.outcomes for c in outcome.value.terms.values()):
        waves = [own for gen in term.gens if (own := field.gens[gen]).head in (COS, SIN)]
        for factor in field.factored(term.denom)[1] if any(w.uses & field.integers for w in waves) else ():
            if factor.gens <= field.integers and field.sign(factor**2 - HALF) != 1:
                if (root := solved(field, factor)) is None:
                    raise Unknown
                found += [root] if root[1].is_integer is not False else []
    return list(dict.fromkeys(found))


def _also(pinned: Pinned, symbol: Symbol, value: Expr) -> Pinned:
    return {s: e.xreplace({symbol: value}) for s, e in pinned.items()} | {symbol: value}


def _limit_of(expr: Expr, symbol: Symbol, point: Expr, side: int, domain: Domain) -> Expr:
    """The finite limit of each case of a result. Raises `Unknown`."""
    if isinstance(expr, sympy.Piecewise) and not any(where.has(symbol) for _, where in expr.args):
        return sympy.Piecewise(*((_limit_of(own, symbol, point, side, domain), w) for own, w in expr.args))
    found = limit(expr, symbol, point, side, domain)
    if found is None or found.is_infinite:
        raise Unknown
    return found


def _has_essential_singularity(found: Derived, symbol: Symbol, value: Expr) -> bool:
    """Whether an integrand, an exponent or an argument has a pole on an edge, where no series finds the limit."""

    def on_edge(expr: Expr) -> Expr:
        # The quicker replacement would also reach the variable of a derivative.
        return sympy.S(
            expr.subs(symbol, value) if expr.has(sympy.Derivative) else expr.xreplace({symbol: value})
        )

    arguments = [
        part for own in open_integrals_in(found.values or ()) for part in (own.function, *own.limits[0][1:])
    ]
    for part in (part for own in found.values or () for part in own.atoms(sympy.Function, sympy.Pow)):
        if part.is_Pow:
            arguments += [part.exp] if on_edge(part.base) != 1 else []
        elif not isinstance(part, sympy.log | sympy.Piecewise):
            arguments += part.args
    return any(on_edge(own).has(sympy.zoo, sympy.nan) for own in arguments if own.has(symbol))
