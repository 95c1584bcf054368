"""The determinants of a metric and of its principal blocks."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress

import sympy
from sympy import Expr, ImmutableMatrix, Symbol
from sympy.core.function import AppliedUndef

from jeffreys_sym.algebra.convert import Converter, field_over
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.generators import SYMBOL
from jeffreys_sym.algebra.inequalities import inequality
from jeffreys_sym.algebra.matrices import determinant, null_space
from jeffreys_sym.algebra.rational import ONE, Rat, product
from jeffreys_sym.algebra.signs import DOUBTS, Undecided
from jeffreys_sym.algebra.tidy import tidy
from jeffreys_sym.errors import UnidentifiableError
from jeffreys_sym.laws.regions import by_signs
from jeffreys_sym.parsing import write_text
from jeffreys_sym.priors.forms import root_of
from jeffreys_sym.priors.masks import Masks, open_parts
from jeffreys_sym.priors.singular import refuse_numerically_singular, singular_in_part, unidentifiable
from jeffreys_sym.results.formula import FormulaData

Block = tuple[Symbol, ...]
# A block with more open entries than this is written out only if it is small.
MOST_OPEN = 3
MOST_ROWS_OF_SUMS, MOST_ROWS_OF_INTEGRALS = 3, 2
MOST_WORK = 20_000


def linked(symbols: Sequence[Symbol], ties: Iterable[set[Symbol]]) -> list[Block]:
    """The smallest groups, in order, such that no tie joins two of them."""
    groups = [{symbol} for symbol in symbols]
    for tie in ties:
        if joined := set().union(*(group for group in groups if group & tie)):
            groups = [group for group in groups if not group & tie] + [joined]
    blocks = (tuple(symbol for symbol in symbols if symbol in group) for group in groups)
    return sorted(blocks, key=lambda block: symbols.index(block[0]))


class Minors:
    """Each determinant is a positive value in `field`. Raises `UnidentifiableError` for a singular metric."""

    def __init__(self, metric: FormulaData) -> None:
        self.metric, self.params = metric, metric.params.symbols
        self.field, self.masks = field_over(metric.valid), Masks(self.params)
        self._convert = Converter(self.field)
        for entry in metric.value.diagonal():
            constant, last = entry.as_independent(sympy.Integral, sympy.Sum, as_Add=False)
            if isinstance(last, sympy.Integral | sympy.Sum) and constant.is_positive:
                self.masks.of(last, positive=True)
        self._hidden = self.masks.hide(metric.value)
        self._found: dict[Block, Rat] = {}
        for block in self.blocks(self.params):
            if self._may_hide_a_zero(self.of(block)) and len(block) > 1:
                refuse_numerically_singular(metric, self._cut(metric.value, block), block)

    def blocks(self, symbols: Iterable[Symbol]) -> list[Block]:
        """The metric of these parameters falls into blocks that are orthogonal to each other."""
        own = [symbol for symbol in self.params if symbol in symbols]
        matrix = self._cut(self._hidden, own)
        return linked(own, ({own[i], own[k]} for i in range(len(own)) for k in range(i) if matrix[i, k] != 0))

    def of(self, symbols: Iterable[Symbol]) -> Rat:
        return product(map(self._of_block, self.blocks(symbols)))

    def gens(self, symbols: Iterable[Symbol]) -> frozenset[int]:
        return frozenset().union(*(self.field.symbols[symbol].gens for symbol in symbols))

    def written(self, value: Rat) -> Expr:
        return self.masks.show(tidy(self.field, value))

    def root(self, parts: Sequence[tuple[Rat, Iterable[Symbol]]]) -> Expr:
        """The root of a product of positive values, each without its factors that are free of its symbols."""
        return self.masks.show(root_of(self.field, [(value, self.gens(own)) for value, own in parts]))

    def root_constant(self, value: Rat) -> Expr:
        """The number that `root` leaves out."""
        return sympy.sqrt(tidy(self.field, Rat.of(abs(self.field.factored(value)[0]))))

    def _cut(self, matrix: ImmutableMatrix, block: Sequence[Symbol]) -> ImmutableMatrix:
        places = [self.params.index(symbol) for symbol in block]
        return matrix.extract(places, places)

    def _may_hide_a_zero(self, value: Rat) -> bool:
        factors = (f for f, power in self.field.factored(value)[1].items() if power > 0)
        return any(
            tidy(self.field, f).has(AppliedUndef) if f.length == 1 else self.field.sign(f) is None
            for f in factors
            if any(self.field.gens[gen].head is not SYMBOL for gen in f.gens)
        )

    def _of_block(self, block: Block) -> Rat:
        if block not in self._found:
            matrix, parts = (
                self._cut(self._hidden, block),
                set(open_parts(self._cut(self.metric.value, block))),
            )
            sums = all(part.has(sympy.Indexed) for part in parts)
            if len(parts) <= MOST_OPEN or len(block) <= (
                MOST_ROWS_OF_SUMS if sums else MOST_ROWS_OF_INTEGRALS
            ):
                with suppress(*DOUBTS), self.field.allowance(MOST_WORK):
                    self._found[block] = self._expanded(matrix, block)
                self.field.work = 0
            if block not in self._found:
                self._found[block] = self._unevaluated(matrix)
        return self._found[block]

    def _expanded(self, matrix: ImmutableMatrix, block: Block) -> Rat:
        try:
            return self._regular(self._convert, matrix, block)
        except Undecided:
            return self._by_branch(matrix, block)

    def _regular(self, convert: Converter, matrix: ImmutableMatrix, block: Block) -> Rat:
        value = determinant(convert.field, [[convert(entry) for entry in row] for row in matrix.tolist()])
        if not value:
            raise self._singular(convert)
        convert.field.factored(value)
        return value

    def _singular(self, convert: Converter) -> UnidentifiableError:
        field, size = convert.field, len(self.params)
        flat = null_space(field, [[convert(entry) for entry in row] for row in self._hidden.tolist()], size)
        steps = [write_text(self.masks.show(tidy(field, entry))) for entry in flat[0]]
        return unidentifiable(self.params, size - len(flat), dict(zip(self.params, steps, strict=True)))

    def _by_branch(self, matrix: ImmutableMatrix, block: Block) -> Rat:
        """Each branch keeps its constant, since the ratio between two branches matters."""

        def branch(field: Field) -> Expr | UnidentifiableError:
            try:
                return tidy(field, self._regular(Converter(field), matrix, block))
            except UnidentifiableError as error:
                return error

        cases = by_signs(self.metric.valid, branch)
        wheres = [sympy.And(*(inequality(self.field, self._convert(f)) for f in facts)) for facts, _ in cases]
        if flat := {at: e for at, (_, e) in zip(wheres, cases, strict=True) if isinstance(e, Exception)}:
            raise next(iter(flat.values())) if len(flat) == len(cases) else singular_in_part(flat)
        values = [self._convert(value) for _, value in cases]
        first, *others = (self.field.factored(value)[1] for value in values)
        common = product(f**k for f, k in first.items() if all(other.get(f) == k for other in others))
        if len(set(values)) == 1:
            return values[0]
        branches = [self.written(value / common) for value in values]
        whole = sympy.Piecewise(*zip(branches, [*wheres[:-1], True], strict=True))
        return common * self._convert(self.masks.of(whole))

    def _unevaluated(self, matrix: ImmutableMatrix) -> Rat:
        """Powers that a whole row and column share, such as those of a scale, are taken out."""
        outside = ONE
        with suppress(*DOUBTS):
            rows = [[self._convert(entry) for entry in row] for row in matrix.tolist()]
            common, scales = _scales(self.field, [row[k] for k, row in enumerate(rows)])
            scaled = ImmutableMatrix(
                [
                    [tidy(self.field, entry / (common * a * b)) for entry, b in zip(row, scales, strict=True)]
                    for row, a in zip(rows, scales, strict=True)
                ]
            )
            if _mentions(scaled, self.params) < _mentions(matrix, self.params):
                matrix, outside = scaled, common ** len(rows) * product(scales) ** 2
        return outside * self._convert(
            self.masks.of(sympy.Determinant(self.masks.show(matrix)), positive=True)
        )


def _mentions(matrix: ImmutableMatrix, symbols: Block) -> int:
    return sum(node in symbols for entry in matrix for node in sympy.preorder_traversal(entry))


def _scales(field: Field, diagonal: Sequence[Rat]) -> tuple[Rat, list[Rat]]:
    """A positive c, and each s, such that an entry of the diagonal is c·s² times what is not a polynomial."""
    powers = [
        {
            f: k
            for f, k in field.factored(entry)[1].items()
            if all(field.gens[g].head is SYMBOL for g in f.gens)
        }
        for entry in diagonal
    ]
    odd = [f for f in powers[0] if field.sign(f) and all(own.get(f, 0) % 2 for own in powers)]
    common = product(f * (field.sign(f) or 1) for f in odd)
    return common, [product(f ** (k // 2) for f, k in own.items()) for own in powers]
