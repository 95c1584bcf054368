"""A formula's sums over the observations, written in sample statistics, and the way back to the observations."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import sympy
from sympy import Expr, S, Symbol
from sympy.logic.boolalg import Boolean

from jeffreys_sym.calculus.quadratic_terms import quadratic_terms
from jeffreys_sym.domains import Domain, is_finite_at, without_implied
from jeffreys_sym.domains.branches import branches
from jeffreys_sym.errors import InputError, UnsupportedError
from jeffreys_sym.parsing import write_text
from jeffreys_sym.results.checking import checked_moments
from jeffreys_sym.results.edges import Edge
from jeffreys_sym.results.formula_data import FormulaData
from jeffreys_sym.results.over_observations import count_of, in_scalars, row_sum, row_sums, term_of
from jeffreys_sym.results.statistics import Statistics
from jeffreys_sym.steps import Step, Steps


@dataclass(frozen=True)
class MomentForm:
    """A formula in statistics that take the place of its observations."""

    content: FormulaData
    original: FormulaData
    definitions: Mapping[Symbol, Expr] = field(default_factory=dict)
    edges: Sequence[Edge] = ()
    divisors: Mapping[Expr, Expr] = field(default_factory=dict)

    def restored(
        self,
        result: FormulaData,
        removed: Collection[Symbol],
        total: Expr = S.One,
        excluded: Collection[Edge] = (),
    ) -> FormulaData:
        """A result in the statistics as one in the observations, without the symbols that it has removed.

        Its conditions exclude the degenerate data at which it is not finite, or its normalising `total` is not,
        and the edges in `excluded`.
        """
        if self.original.observations is None:
            return result
        # A formula that stays finite on an edge is right there too, by Fatou's lemma.
        entries, valid = [*result.entries, total], result.valid
        required = sympy.And(result.conditions, self.original.conditions)
        edges = [e for e in (*excluded, *self.edges) if S(required.xreplace(e.values)) is not S.false]
        gaps = [e.gap for e in edges if e in excluded or not is_finite_at(entries, e.values, valid)]
        whole = self.original.domain.parted(removed)[1]
        whole = whole.where(c for c in result.domain.constraints if not c.has(*self.definitions))
        conditions = sympy.And(
            S(result.conditions).xreplace(self.definitions),
            self.original.conditions,
            *(_positive(gap.xreplace(self.definitions)) for gap in gaps),
        )
        value = result.value.xreplace(self.definitions)
        if self.original.observations.index in value.free_symbols:
            # SymPy takes a branch out of its sum once that sum is in the condition of another branch.
            raise UnsupportedError(
                "The result has cases that depend on counts of the data.", "Use moments() first."
            )
        content = replace(self.original.within(whole), value=value, steps=result.steps)
        content = replace(content, conditions=conditions).simplified()
        return replace(content, value=self._guarded(content.value), conditions=self._guarded(conditions))

    def _guarded(self, expr: sympy.Basic) -> sympy.Basic:
        """A mean over a group with no observations is 0/0. It is multiplied by 0, so we let it be 0."""
        safe = self.divisors
        quotients = (p for p in expr.atoms(sympy.Pow) if p.base in safe and p.exp.is_Integer and p.exp < 0)
        return expr.xreplace({power: safe[power.base] ** power.exp for power in quotients})


def _positive(gap: Expr) -> Boolean:
    above, below = gap.as_numer_denom()
    return sympy.Gt(above if below.is_positive and gap.is_Mul else gap, 0, evaluate=False)


def in_moments(content: FormulaData) -> FormulaData:
    """The formula with every sum over the observations written in statistics."""
    if content.observations is None:
        raise InputError("The formula has no sums over observations.", "Start from repeated().likelihood().")
    shared = set(content.domain.symbols) - set(content.observations.varying)
    content = in_scalars(content, "take moments of")
    form = _in_statistics(content, (content.params + content.primed).symbols, shared)
    return checked_moments(form.content.simplified(), content, form.definitions)


def summarised(content: FormulaData, symbols: Collection[Symbol]) -> MomentForm:
    """With these symbols taken out of every sum. Raises `UnsupportedError` where they cannot be."""
    design = content.observations
    if design is None:
        return MomentForm(content, content)
    if design.count != 1:
        return _in_statistics(content, symbols, symbols)
    # One observation is its own statistic. Its means would be tied to each other, as x and log x are.
    terms = {
        total: term_of(total) for total in row_sums(sympy.Tuple(content.value, content.conditions), design)
    }
    single = replace(
        content,
        value=content.value.xreplace(terms),
        conditions=S(content.conditions).xreplace(terms),
        observations=None,
    )
    sums = {symbol: row_sum(design, symbol) for symbol in design.varying}
    return MomentForm(single, replace(content, conditions=S.true), sums)


def _in_statistics(
    content: FormulaData, symbols: Collection[Symbol], separated: Collection[Symbol]
) -> MomentForm:
    """No statistic depends on the symbols. A group may depend on the others in `separated`, but no feature does."""
    design = content.observations
    assert design is not None
    own, shared = (content.domain + count_of(design)).parted(design.varying)
    conditions = sympy.And.make_args(content.conditions)
    on_each = [c for c in conditions if c.has(*design.varying) and not c.has(sympy.Sum)]
    if any(tie.has(*symbols) for tie in (*own.inequalities(), *on_each)):
        raise UnsupportedError(
            "The range of each observation depends on a symbol that is to be removed, so the result hangs on "
            "the largest or smallest one.",
            "Declare the formula in that statistic, with Formula(expr, params).",
        )
    statistics = Statistics(content)
    images = _sums_in(statistics, content, symbols, separated)
    whole = shared + Domain(tuple(statistics.ranges))
    text = "The sums over the observations are written in these."
    plain = replace(
        content.within(whole),
        value=content.value.xreplace(images),
        conditions=without_implied([S(c.xreplace(images)) for c in conditions if c not in on_each], whole),
        observations=None,
        steps=Steps(content.steps, Step("Moments", text, tuple(statistics.definitions.items()))),
    )
    # What was asked of the data before is still asked, though the ranges of the statistics imply it.
    on_data = [c for c in conditions if c.has(*design.varying) and not c.has(*symbols)]
    original = replace(content, conditions=sympy.And(*on_data))
    return MomentForm(plain, original, statistics.definitions, statistics.edges, statistics.divisors)


def _sums_in(
    statistics: Statistics, content: FormulaData, symbols: Collection[Symbol], separated: Collection[Symbol]
) -> dict[Expr, Expr]:
    """Each sum over the observations, in statistics of the groups that its branches mark out."""
    design = content.observations
    assert design is not None
    sums = row_sums(sympy.Tuple(content.value, content.conditions), design)
    cases = branches(sympy.Tuple(*map(term_of, sums)), symbols)
    domain = content.known + count_of(design) + content.params + content.primed
    images = dict.fromkeys(sums, S.Zero)
    for case, group in zip(cases, statistics.groups([case.condition for case in cases]), strict=True):
        found = quadratic_terms(case.expr, design.varying, separated, domain)
        # The algebra does not see an atom whose place depends on one of the symbols.
        if found is None or case.expr.has(sympy.Eq, sympy.Ne):
            raise UnsupportedError(
                f"The sum over the observations of {' and of '.join(map(write_text, case.expr))} does not "
                "reduce to a few statistics of the data, so there is no formula for every n.",
                "Give the data, as in model.posterior(prior, x=data), and the integral is then taken numerically.",
            )
        for total, part in zip(sums, statistics.sums(group, found), strict=True):
            images[total] += part
    return images
