"""Determinants of positive definite matrices on a domain, kept in factors so that their roots are short."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import sympy
from sympy import Expr, ImmutableMatrix, Symbol
from sympy.core.function import AppliedUndef
from sympy.logic.boolalg import Boolean

from jeffreys_sym import budget
from jeffreys_sym.algebra.attempts import attempt, by_signs
from jeffreys_sym.algebra.convert import Converter, field_over
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.generators import SYMBOL
from jeffreys_sym.algebra.inequalities import inequality
from jeffreys_sym.algebra.linear_algebra import determinant
from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.algebra.rational import ONE, Rat, product
from jeffreys_sym.algebra.sign_proofs import Undecided
from jeffreys_sym.algebra.tidy import tidy
from jeffreys_sym.domains.matrices import rows_of
from jeffreys_sym.domains.square_roots import root_of

Factored: TypeAlias = Rat
"""A positive value. It can be multiplied and divided, and only its `Determinants` can read it."""
MOST_WORK = 20_000
"""A determinant that takes more work than this would be too long to read."""
MOST_TERMS = 200
"""With more terms, and many more than its matrix has, a determinant is clearer and cheaper as it stands."""


@dataclass(frozen=True)
class ZeroDeterminant:
    """A determinant is 0 in these regions. There are none if it is 0 everywhere."""

    regions: list[Boolean]
    domain: Domain
    """The first of those regions."""


class Determinants:
    """The values on one domain. `opaque` gives a function to stand for an expression with cases."""

    def __init__(self, domain: Domain, opaque: Callable[[Expr], Expr]) -> None:
        self._domain, self._opaque, self.field = domain, opaque, field_over(domain)
        self._convert = Converter(self.field)

    def factored(self, expr: Expr) -> Factored:
        return self._convert(expr)

    def written(self, value: Factored) -> Expr:
        return tidy(self.field, value)

    def product(self, values: Iterable[Factored]) -> Factored:
        return product(values)

    def quotient(self, above: Factored, below: Factored) -> Factored:
        return self.field.reduce(above / below)

    def generators(self, symbols: Iterable[Symbol]) -> frozenset[int]:
        return frozenset().union(*(self.field.symbols[symbol].gens for symbol in symbols))

    def split(self, value: Factored, test: Callable[[set[Symbol]], bool]) -> tuple[Factored | None, Factored]:
        """The factors whose symbols pass the test, if there are any, and the others. Both are positive."""
        field, chosen = self.field, ONE
        for factor, power in field.factored(value)[1].items():
            uses = field.uses(factor)
            if test({symbol for symbol, own in field.symbols.items() if own.gens & uses}):
                chosen *= factor**power
        return (field.abs(chosen), field.abs(value / chosen)) if chosen.gens else (None, value)

    def root(self, parts: Sequence[tuple[Factored, Iterable[Symbol]]]) -> Expr:
        """The root of a product of values, each without its factors that are free of its symbols."""
        return root_of(self.field, [(value, self.generators(symbols)) for value, symbols in parts])

    def number(self, value: Factored) -> Expr:
        """The rational factor, which `root` leaves out."""
        return tidy(self.field, Rat.of(abs(self.field.factored(value)[0])))

    def may_be_zero(self, value: Factored) -> bool:
        """Whether a factor holds functions that could have a relation which the algebra does not know."""
        field = self.field
        factors = (factor for factor, power in field.factored(value)[1].items() if power > 0)
        return any(
            tidy(field, factor).has(AppliedUndef) if factor.length == 1 else field.sign(factor) is None
            for factor in factors
            if any(field.gens[gen].head is not SYMBOL for gen in factor.gens)
        )

    def expanded(self, matrix: ImmutableMatrix) -> Factored | ZeroDeterminant | None:
        """The determinant, or where it is 0. `None` if it is too long, or the algebra declines."""

        def computation() -> Factored | ZeroDeterminant:
            with budget.allowance(MOST_WORK):
                try:
                    return _determinant(self._convert, matrix) or ZeroDeterminant([], self._domain)
                except Undecided:
                    return self._by_branch(matrix)

        return attempt(computation)

    def _by_branch(self, matrix: ImmutableMatrix) -> Factored | ZeroDeterminant:
        """Each branch keeps its constant, since the ratio between two branches matters."""
        cases = by_signs(self._domain, lambda field: tidy(field, _determinant(Converter(field), matrix)))
        wheres = [sympy.And(*(inequality(self.field, self._convert(f)) for f in facts)) for facts, _ in cases]
        if zeros := [k for k, (_, value) in enumerate(cases) if value == 0]:
            regions = [] if len(zeros) == len(cases) else [wheres[k] for k in zeros]
            return ZeroDeterminant(regions, self._domain.where(cases[zeros[0]][0]))
        values = [self._convert(value) for _, value in cases]
        if len(set(values)) == 1:
            return values[0]
        first, *others = (self.field.factored(value)[1] for value in values)
        common = product(f**k for f, k in first.items() if all(other.get(f) == k for other in others))
        branches = [self.written(value / common) for value in values]
        whole = sympy.Piecewise(*zip(branches, [*wheres[:-1], True], strict=True))
        return common * self._convert(self._opaque(whole))

    def equilibrated(
        self, matrix: ImmutableMatrix, symbols: Collection[Symbol]
    ) -> tuple[list[Expr], ImmutableMatrix]:
        """The factor that each row and column give to the determinant, such as a scale's, and the matrix that is left.

        Factors are taken out only if the symbols then appear less often in the matrix.
        """

        def computation() -> tuple[list[Expr], ImmutableMatrix] | None:
            rows = rows_of(self._convert, matrix)
            common, scales = _scales(self.field, [row[k] for k, row in enumerate(rows)])
            rest = ImmutableMatrix(
                *matrix.shape, lambda j, k: self.written(rows[j][k] / (common * scales[j] * scales[k]))
            )
            is_shorter = _mentions(rest, symbols) < _mentions(matrix, symbols)
            return ([self.written(common * scale**2) for scale in scales], rest) if is_shorter else None

        return attempt(computation) or ([sympy.S.One] * matrix.rows, matrix)


def _determinant(convert: Converter, matrix: ImmutableMatrix) -> Rat:
    rows = rows_of(convert, matrix)
    value = determinant(convert.field, rows)
    terms = sum(factor.length for factor in convert.field.factored(value)[1]) if value else 0
    if terms > max(MOST_TERMS, 2 * sum(entry.length for row in rows for entry in row)):
        raise budget.TooLarge
    return value


def _mentions(matrix: ImmutableMatrix, symbols: Collection[Symbol]) -> int:
    return sum(node in symbols for entry in matrix for node in sympy.preorder_traversal(entry))


def _scales(field: Field, diagonal: Sequence[Rat]) -> tuple[Rat, list[Rat]]:
    """A positive c, and each s, such that an entry of the diagonal is c·s² times what is not a polynomial."""

    def polynomial_factors(entry: Rat) -> dict[Rat, int]:
        factors = field.factored(entry)[1].items()
        return {f: k for f, k in factors if all(field.gens[gen].head is SYMBOL for gen in f.gens)}

    powers = list(map(polynomial_factors, diagonal))
    odd = [f for f in powers[0] if field.sign(f) and all(own.get(f, 0) % 2 for own in powers)]
    common = product(f * (field.sign(f) or 1) for f in odd)
    return common, [product(f ** (k // 2) for f, k in own.items()) for own in powers]
