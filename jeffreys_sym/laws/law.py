"""A law as immutable data."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.arrays.covariances import NormalDensity
from jeffreys_sym.calculus.check import Definition
from jeffreys_sym.domains import Domain, Range, at_least, limit, narrowed
from jeffreys_sym.errors import DivergentError, UnsupportedError
from jeffreys_sym.laws.changes import substituted
from jeffreys_sym.parsing import Scope, write_text
from jeffreys_sym.steps import Step, Steps, placeholders


@dataclass(frozen=True)
class Atom:
    """A point of a continuous law that has a probability of its own."""

    location: Expr
    mass: Expr


@dataclass(frozen=True)
class Repeats:
    """The law is that of `count` independent observations. Each has its own value of the `varying` constants."""

    count: Expr
    varying: tuple[Symbol, ...] = ()
    copies: Expr = S.One
    """How many observations share each value of the varying constants."""


@dataclass(frozen=True)
class Link:
    """How a regression was made: from the law `base`, with a formula for each of its parameters and constants."""

    base: Law
    formulas: Mapping[Symbol, Expr]
    result: tuple[object, ...]
    """The `Law.form` that they gave. A law that has since been changed in another way no longer has it."""


@dataclass(frozen=True)
class Law:
    """The density, support and atoms are those of one observation, unless the law is jointly normal."""

    density: Expr
    support: Domain
    params: Domain
    known: Domain
    scope: Scope
    atoms: tuple[Atom, ...] = ()
    repeats: Repeats | None = None
    total: Expr = S.One
    """The total as the engine finds it. It equals 1, perhaps through an identity that the algebra lacks."""
    history: Steps = field(default_factory=Steps, compare=False)
    """How this law was made from the declared one."""
    link: Link | None = field(default=None, compare=False)

    @property
    def ambient(self) -> Domain:
        """The symbols on which the law depends."""
        return self.known + self.params

    @property
    def varying(self) -> tuple[Symbol, ...]:
        """The known constants that take a value for each observation."""
        return self.repeats.varying if self.repeats else ()

    @property
    def has_moving_support(self) -> bool:
        """Whether the support depends on the parameters."""
        return any(gap.has(*self.params.symbols) for gap in self.support.gaps())

    @property
    def form(self) -> tuple[object, ...]:
        """What fixes the probabilities of one observation."""
        return self.density, self.support, self.atoms

    @property
    def is_linked(self) -> bool:
        """Whether `link` describes this law."""
        return self.link is not None and self.link.result == self.form

    @property
    def is_jointly_normal(self) -> bool:
        return isinstance(self.density, NormalDensity)

    @property
    def is_independent(self) -> bool:
        """Whether there is one observation, or several that are independent."""
        return not self.is_jointly_normal

    @property
    def observed(self) -> tuple[Symbol, ...]:
        """The variables that data are given for."""
        return self.support.symbols

    def requiring(self, gaps: Sequence[Expr]) -> Law:
        """The law with the ranges of its parameters and constants narrowed to where each gap is positive."""
        on_params, on_known = sympy.sift(gaps, lambda gap: gap.has(*self.params.symbols), binary=True)
        known = narrowed(self.known, on_known, Domain())
        return replace(self, known=known, params=narrowed(self.params, on_params, known))

    def with_same_symmetries(self) -> Law:
        """A law of few variables, whose parameters answer a shift or a stretch of the data as this law's do.

        For jointly normal observations it is a normal law whose variance is the general entry of the covariance.
        """
        if not self.is_jointly_normal:
            return self
        (y,), (mean, variance) = self.support.symbols, self.density.plain_formulas()
        entries = tuple(sympy.ordered((mean + y * variance).free_symbols - {y, *self.ambient.symbols}))
        density = sympy.exp(-((y - mean) ** 2) / (2 * variance)) / sympy.sqrt(2 * sympy.pi * variance)
        known, params = self.known + Domain.assumed(entries), self.params.where([variance])
        return replace(self, density=density, params=params, known=known, repeats=Repeats(S.One, entries))

    def require_independent(self, action: str) -> None:
        """Refuse correlated observations. `action` is as in "truncate"."""
        if self.is_jointly_normal:
            raise UnsupportedError(
                f"We cannot {action} jointly normal observations of any number.",
                "Declare a few of them as one density, or use regression() if they are independent.",
            )

    def parts(self, *multipliers: Expr) -> list[Definition]:
        """The means of the multipliers: the density's part first, then each atom's, as a sum of one term."""
        self.require_independent("integrate over")
        point = Domain((Range(Symbol("atom", integer=True), S.Zero, S.Zero, integer=True),))
        return [
            Definition(self.density, multipliers, self.support),
            *(Definition(a.mass, [self._at_atom(m, a) for m in multipliers], point) for a in self.atoms),
        ]

    def _at_atom(self, expr: Expr, atom: Atom) -> Expr:
        """The value of a formula at an atom, or its limit from inside the support if it is 0/0 there."""
        (span,) = self.support.ranges
        value = S(expr.xreplace({span.symbol: atom.location}))
        if value.has(S.NaN):
            value = limit(
                expr, span.symbol, atom.location, 1 if atom.location == span.high else -1, self.ambient
            )
        if value is None or value.has(S.ComplexInfinity) or value.is_infinite:
            raise DivergentError(
                f"{write_text(expr)} has no finite value at {span.symbol} = {write_text(atom.location)}, which "
                "has a probability of its own, so it has no mean."
            )
        return value

    def density_with_atoms(self) -> tuple[Expr, Domain]:
        """One formula that is the probability at each atom and the density elsewhere, and the values it takes.

        An atom may lie outside the density's own support, as a censoring time does if the support starts after it.
        The range is then wider, and the density is 0 on the rest of it.
        """
        if not self.atoms:
            return self.density, self.support
        (span,), places = self.support.ranges, [atom.location for atom in self.atoms]
        low = self._end_with_atoms(span.low, -1, places)
        high = self._end_with_atoms(span.high, 1, [place for place in places if place != low] or places)
        whole = replace(span, low=low, high=high, low_closed=low in places, high_closed=high in places)
        lows, highs = (
            end.args if isinstance(end, kind) else [end]
            for end, kind in ((span.low, sympy.Max), (span.high, sympy.Min))
        )
        gaps = [span.symbol - end for end in lows if end != low] + [
            end - span.symbol for end in highs if end != high
        ]
        cases = [(atom.mass, sympy.Eq(span.symbol, atom.location, evaluate=False)) for atom in self.atoms]
        inside = sympy.And(*(gap > 0 for gap in (*gaps, *self.support.constraints)))
        return sympy.Piecewise(*cases, (self.density, inside), (0, True)), Domain((whole,))

    def _end_with_atoms(self, end: Expr, side: int, places: list[Expr]) -> Expr:
        """The lower (−1) or upper (1) end of the observed values, from that of the density's support."""
        bounds = {end, *(arg for corner in end.atoms(sympy.Min, sympy.Max) for arg in corner.args)}
        if censoring := [place for place in places if place in bounds]:
            return censoring[-1]
        if all(at_least(side * end, side * place, self.ambient) for place in places):
            return end
        return S.Zero if side < 0 and self.support.symbols[0].is_nonnegative else side * S.Infinity

    def xreplace(
        self,
        mapping: Mapping[Symbol, Expr],
        substitute: Callable[[Expr, Mapping[Symbol, Expr]], Expr] = substituted,
    ) -> Law:
        """With symbols replaced in the density, the support and the atoms. The other fields are the caller's."""
        arrays = self.varying if self.is_jointly_normal else ()
        if replaced := [array for array in arrays if not mapping.get(array, array).is_Symbol]:
            raise UnsupportedError(f"{replaced[0]} is an array.", "Bind it to numbers with given().")

        def moved(expr: Expr) -> Expr:
            return substitute(expr, mapping)

        law = replace(
            self,
            density=moved(self.density),
            support=self.support.xreplace(mapping),
            atoms=tuple(Atom(moved(atom.location), moved(atom.mass)) for atom in self.atoms),
            total=moved(self.total),
        )
        if self.link is None or not self.is_linked:
            return replace(law, link=None)
        formulas = {symbol: moved(formula) for symbol, formula in self.link.formulas.items()}
        return replace(law, link=Link(self.link.base, formulas, law.form))

    def statement(self) -> Steps:
        """The steps that made the law, and then its density and ranges."""

        def write() -> list[Step]:
            ranges = [i for domain in (self.support, self.params, self.known) for i in domain.inequalities()]
            text = f"The ranges are {placeholders(ranges)}." if ranges else ""
            whole = [r.symbol for r in (self.support + self.ambient).ranges if r.integer]
            places = placeholders(whole, len(ranges))
            text += f" {places} {'are integers' if len(whole) > 1 else 'is an integer'}." if whole else ""
            equations = [(sympy.Function("p")(*self.support.symbols), self.density)]
            equations += [(sympy.Function("P")(atom.location), atom.mass) for atom in self.atoms]
            return [Step("The law", text.strip(), tuple(equations), (*ranges, *whole))]

        return Steps(self.history, write)
