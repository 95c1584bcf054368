"""The determinants of a metric and of its principal blocks."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import sympy
from sympy import Expr, ImmutableMatrix, Symbol, Tuple

from jeffreys_sym.arrays.covariances import BlockDeterminant, MatrixScalar
from jeffreys_sym.arrays.outer_products import Gram, as_table, gram_of
from jeffreys_sym.arrays.vectors import design_in, is_vector, width_of, with_one_column
from jeffreys_sym.domains import sign
from jeffreys_sym.domains.branches import where_zero
from jeffreys_sym.domains.determinants import Determinants, Factored, ZeroDeterminant
from jeffreys_sym.domains.masks import OPEN, Masks, open_parts
from jeffreys_sym.domains.matrices import null_vectors
from jeffreys_sym.domains.products import linked
from jeffreys_sym.laws.law import Law
from jeffreys_sym.parsing import write_text
from jeffreys_sym.priors.singular import (
    has_independent_scores,
    refuse_numerically_singular,
    singular_in_part,
    unidentifiable,
)
from jeffreys_sym.results.formula_data import FormulaData

Block = tuple[Symbol, ...]
MOST_OPEN_PARTS, MOST_ROWS_OF_OPEN_PARTS = 3, 2
"""A determinant with more integrals, and more rows, is too long to read as a polynomial in them."""
MOST_ROWS_TO_PROVE_SINGULAR = 3
"""A larger matrix of sums is only tested at seeded points, since its expansion has too many terms."""


class Minors:
    """The minors as values of `determinants`. Raises `UnidentifiableError` if the metric is singular.

    The metric's `law`, if it is given, makes the test of that quicker.
    """

    def __init__(self, metric: FormulaData, law: Law | None = None) -> None:
        self.metric, self.params, self._law = metric, metric.params.symbols, law
        self._masks, self._gram = Masks(self.params), gram_of(metric.value)
        self.determinants = Determinants(metric.valid, self._masks.of)
        if metric.conditions.has(sympy.Eq):
            # The law is also regular at an isolated value, whose case the algebra would drop as a null set.
            for cases in sympy.ordered(metric.value.atoms(sympy.Piecewise)):
                if any(isinstance(where, sympy.Eq) for _, where in cases.args):
                    self._masks.of(cases, positive=cases in metric.value.diagonal())
        for entry in metric.value.diagonal():
            constant, last = entry.as_independent(*OPEN, as_Add=False)
            if isinstance(last, OPEN) and constant.is_positive:
                self._masks.of(last, positive=True)
        self._found: dict[Block, Factored] = {}
        for block in self.blocks(self.params):
            self._require_regular(block)

    def blocks(self, symbols: Iterable[Symbol]) -> list[Block]:
        """The smallest groups of these parameters that are orthogonal to each other."""
        own = [symbol for symbol in self.params if symbol in symbols]
        rows = self._entries(own).tolist()
        return linked(own, ({s for s, entry in zip(own, row, strict=True) if entry != 0} for row in rows))

    def of(self, symbols: Iterable[Symbol]) -> Factored:
        """The determinant of the metric of these parameters, with the others held."""
        blocks = self.blocks(symbols)
        self._found |= {block: self._determinant(block) for block in blocks if block not in self._found}
        return self.determinants.product(self._found[block] for block in blocks)

    def written(self, value: Factored) -> Expr:
        return self._masks.show(self.determinants.written(value))

    def root(self, parts: Sequence[tuple[Factored, Iterable[Symbol]]]) -> Expr:
        """The root of a product of values, each without its factors that are free of its symbols."""
        root = self._masks.show(self.determinants.root(parts))
        # A power of a determinant that may be 0 is taken only in the other case, where it has a slope.
        powers = (
            p
            for p in root.atoms(sympy.Pow)
            if p.base.is_Piecewise and p.base.args[-1].expr.has(sympy.Determinant)
        )
        return root.xreplace(
            {p: sympy.Piecewise(*((own**p.exp, test) for own, test in p.base.args)) for p in powers}
        )

    def root_constant(self, value: Factored) -> Expr:
        """The number that `root` leaves out."""
        return sympy.sqrt(self.determinants.number(value))

    def _places(self, block: Sequence[Symbol]) -> list[int]:
        return [self.params.index(symbol) for symbol in block]

    def _entries(self, block: Sequence[Symbol]) -> ImmutableMatrix:
        return self.metric.value.extract(self._places(block), self._places(block))

    def _gram_of(self, block: Block) -> Gram | None:
        """The block as a sum of outer products, unless it is one entry or is the same in every row."""
        if self._gram is None or not (gram := self._gram.block(self._places(block))).weights:
            return None
        return gram if gram.has_vectors or (len(block) > 1 and gram.varies) else None

    def _is_positive(self, factor: Expr) -> bool:
        """Also at the closed ends of the parameters' ranges, which a sign leaves out."""
        spans = self.metric.params.ranges
        ends = [{r.symbol: r.low} for r in spans if r.low_closed]
        ends += [{r.symbol: r.high} for r in spans if r.high_closed]
        return sign(factor, self.metric.valid) == 1 and all(factor.xreplace(end) != 0 for end in ends)

    def _determinant(self, block: Block) -> Factored:
        if gram := self._gram_of(block):
            constant, rest = gram.determinant(self._is_positive)
            return self.determinants.factored(self._masks.hide(constant * rest))
        entries = self._entries(block)
        in_matrices = entries.has(MatrixScalar) and (len(block) > 1 or is_vector(block[0]))
        is_short = len({*open_parts(entries)}) <= MOST_OPEN_PARTS or len(block) <= MOST_ROWS_OF_OPEN_PARTS
        if is_short and not in_matrices and (value := self._expanded(entries)) is not None:
            return value
        scales, rest = self.determinants.equilibrated(self._masks.hide(entries), self.params)
        rest, designs = self._masks.show(rest), list(map(design_in, entries.diagonal()))
        node = BlockDeterminant(as_table(rest), Tuple(*designs)) if in_matrices else sympy.Determinant(rest)
        # Elimination would divide by the 0 that a case has on the diagonal, as where every observation is censored.
        node = sympy.Piecewise((0, sympy.Or(*map(where_zero, rest.diagonal()))), (node, True))
        powers = (scale ** width_of(design) for scale, design in zip(scales, designs, strict=True))
        return self.determinants.factored(sympy.Mul(*powers, self._masks.of(node, positive=True)))

    def _expanded(self, entries: ImmutableMatrix) -> Factored | None:
        value = self.determinants.expanded(self._masks.hide(entries))
        if not isinstance(value, ZeroDeterminant):
            return value
        vectors = null_vectors(self._masks.hide(with_one_column(self.metric.value)), value.domain)
        steps = [write_text(self._masks.show(step)) for step in vectors[0]] if vectors else []
        error = unidentifiable(
            self.params, len(self.params) - len(vectors), dict(zip(self.params, steps, strict=False))
        )
        raise singular_in_part(value.regions, error) if value.regions else error

    def _require_regular(self, block: Block) -> None:
        value, gram = self.of(block), self._gram_of(block)
        if len(block) == 1 or (gram and gram.has_free_columns):
            return
        entries = self._entries(block)
        if gram or entries.has(MatrixScalar):
            if len(block) <= MOST_ROWS_TO_PROVE_SINGULAR:
                self._expanded(with_one_column(entries))
        elif not self.determinants.may_be_zero(value):
            return
        if not (self._law and has_independent_scores(self._law, self.metric, block)):
            refuse_numerically_singular(self.metric, entries, block, gram)
