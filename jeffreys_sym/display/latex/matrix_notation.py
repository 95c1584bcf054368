"""The nodes of `arrays/` in matrix notation, such as |XᵀWX|, with each matrix defined beside the formula."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import sympy
from sympy import Basic, Expr, ImmutableMatrix, S, Symbol
from sympy.core.symbol import Str

from jeffreys_sym.arrays import covariances
from jeffreys_sym.arrays.covariances import BilinearForm, BlockDeterminant, Entries, Inverted
from jeffreys_sym.arrays.outer_products import Gram, GramDeterminant, GramSlope, gram_of
from jeffreys_sym.arrays.rows import RowSum, split_constant, unindexed, uses_index
from jeffreys_sym.arrays.time_series import SeriesSum
from jeffreys_sym.arrays.vectors import DesignEntry, Predictor, is_vector
from jeffreys_sym.display.latex.caching import holds

_NODES = (Predictor, DesignEntry, GramDeterminant, GramSlope, Entries, SeriesSum)
_DETERMINANT = r"\left|<0>\right|"
_ONES = r"\mathbf{1}"
FEWEST_COLUMNS = 3
"""A smaller matrix is easier to read by its entries."""


class Row(Expr):
    """A row vector."""

    is_commutative = True


class Outer(Expr):
    """A `Row`'s transpose times the row."""

    is_commutative = True


class Gradient(Expr):
    """The name of a gradient, from that of the function."""

    is_commutative = True


class Blocks(Expr):
    """A block-diagonal matrix."""

    is_commutative = True


class Template(Expr):
    """A piece of our own LaTeX, in which <0>, <1> and so on stand for the arguments that follow it."""

    is_commutative = True

    @classmethod
    def of(cls, template: str, *args: Basic) -> Template:
        return cls(Str(template), *args)

    def _latex(self, printer: Any) -> str:
        first, *pieces = self.args[0].name.split("<")
        parts = (piece.split(">") for piece in pieces)
        return str(first + "".join(printer.tex(self.args[1 + int(k)]) + after for k, after in parts))


class MatrixProduct(Template):
    """A product of matrices, which follows the scalar factors and stays out of their fraction."""


Definition = tuple[Template, Expr]
"""The words before an equals sign, and the formula after it."""


def in_matrix_notation(exprs: Sequence[Basic]) -> tuple[list[Basic], list[Definition]]:
    """The expressions as they are to be printed together, and the definitions of the letters in them."""
    writer = _Writer()
    return [writer.write(expr) for expr in exprs], writer.definitions


def _outer_sum(gram: Gram) -> Expr | None:
    """Σ w zᵀz, or `None` unless the matrix has one weight for each row and enough columns."""
    if len(gram.weights) != 1 or len(gram.designs) < FEWEST_COLUMNS or gram.has_vectors:
        return None
    index, outer = gram.limits[0], Outer(Row(*gram.slopes[0]))
    constant, weight = split_constant(gram.weights[0][0], index)
    return constant * RowSum(weight * outer, gram.limits) if uses_index(weight * outer, index) else None


def _outer_form(matrix: ImmutableMatrix) -> Expr | None:
    """A metric with its diagonal blocks as such sums, or `None` if no block is one."""
    if (gram := gram_of(matrix)) is None:
        return None
    rows = matrix.tolist()
    cuts = [k for k in range(len(rows) + 1) if all(e is S.Zero for row in rows[:k] for e in row[k:])]
    blocks = [list(range(low, high)) for low, high in itertools.pairwise(cuts)]
    forms = [_outer_sum(gram.block(places)) for places in blocks]
    if len(forms) == 1 or all(form is None for form in forms):
        return forms[0]
    pairs = zip(blocks, forms, strict=True)
    return Blocks(*(matrix.extract(places, places) if form is None else form for places, form in pairs))


def _side_by_side(parts: Iterable[Basic]) -> Template:
    parts = list(parts)
    return MatrixProduct.of(" ".join(f"<{k}>" for k in range(len(parts))), *parts)


def _transposed(name: Basic) -> Template:
    return Template.of(r"<0>^{\top}", name)


class _Writer:
    def __init__(self) -> None:
        self.definitions: list[Definition] = []
        self._letters: Counter[str] = Counter()
        self.write, self._named = cache(self._write), cache(self._name)

    def _write(self, expr: Basic) -> Basic:
        if (gram := gram_of(expr)) is not None and not gram.has_vectors:
            form = _outer_form(expr)
            return expr if form is None else form
        if gram is not None:
            return self._blocks(gram)
        if not holds(expr, *_NODES):
            return expr
        if isinstance(expr, sympy.MatrixBase):
            return ImmutableMatrix(*expr.shape, list(map(self.write, expr)))
        if expr.is_Pow and expr.exp == S.Half and isinstance(expr.base, GramDeterminant | BlockDeterminant):
            base = self.write(expr.base)
            is_bars = isinstance(base, Template) and base.args[0].name == _DETERMINANT
            return Template.of(_DETERMINANT + "^{1/2}", base.args[1]) if is_bars else sympy.sqrt(base)
        method = getattr(self, f"_write_{type(expr).__name__}", None)
        return method(expr) if method else expr.func(*map(self.write, expr.args))

    def _name(self, letter: str, subject: str, formula: Expr, *indices: Symbol) -> Template:
        """A bold letter for an array. In `subject`, @ is that letter and # the same letter in plain type."""
        self._letters[letter] += 1
        mark = f"^{{({count})}}" if (count := self._letters[letter]) > 1 else ""
        bold = rf"\mathbf{{{letter}}}" + mark.replace("^{(", "_{").replace(")", "")
        words = subject.replace("@", bold).replace("#", letter.lower() + mark)
        self.definitions.append((Template.of(words, *indices), self.write(_with_brackets(formula))))
        return Template.of(bold)

    # Regressions

    def _write_Predictor(self, node: Predictor) -> Basic:
        if not node.design.is_Indexed:
            return Template.of("<0> <1>", node.design, node.vector)
        # The row itself is not shown. It is kept so that a name for a part that holds it gets its index.
        return Template.of(
            "(<0> <1>)_{<2>}", unindexed(node.design), node.vector, *node.design.indices, node.design
        )

    def _write_DesignEntry(self, node: DesignEntry) -> Basic:
        return Template.of(f"<0>_{{<1>{'jk'[node.axis]}}}", unindexed(node.design), *node.design.indices)

    def _block(self, gram: Gram, j: int, k: int) -> Basic:
        designs, index = [unindexed(gram.designs[place]) for place in (j, k)], gram.limits[0]
        if designs == [1, 1] or gram.weight(j, k) == 0:
            return self.write(gram.entry(j, k))
        constant, weight = split_constant(gram.weight(j, k), index)
        left, right = (Template.of(_ONES) if design == 1 else design for design in designs)
        subject = r"@ = \operatorname{diag}(#_{<0>}),\quad #_{<0>}"
        middle = [] if weight == 1 else [self._named("W", subject, weight, index)]
        return self.write(constant) * _side_by_side([_transposed(left), *middle, right])

    def _blocks(self, gram: Gram) -> Basic:
        size = len(gram.designs)
        matrix = ImmutableMatrix(size, size, lambda j, k: self._block(gram, int(j), int(k)))
        return matrix[0, 0] if size == 1 else matrix

    def _write_GramDeterminant(self, node: GramDeterminant) -> Basic:
        if node.gram.has_vectors:
            return Template.of(_DETERMINANT, self._blocks(node.gram))
        form = _outer_sum(node.gram)
        return node.written_out() if form is None else Template.of(r"\det \left(<0>\right)", form)

    def _write_GramSlope(self, node: GramSlope) -> Basic:
        by = "<1>_{j}" if is_vector(node.parameter) else "<1>"
        determinant = self.write(GramDeterminant(node.gram))
        inside = r"\left(<0>\right)" if determinant.is_Add else "<0>"
        return Template.of(rf"\frac{{\partial}}{{\partial {by}}} \log {inside}", determinant, node.parameter)

    def _write_SeriesSum(self, node: SeriesSum) -> Basic:
        return node.written_out()

    # Covariances

    def _write_Entries(self, node: Entries) -> Basic:
        if node.formula.is_Indexed:
            return unindexed(node.formula)
        return self._named("K", "(@)_{<0><1>}", node.formula, *node.indices)

    def _write_Inverted(self, node: Inverted) -> Basic:
        return Template.of("<0>^{-1}", self.write(node.matrix))

    def _write_LogDeterminant(self, node: covariances.LogDeterminant) -> Basic:
        return Template.of(r"\log " + _DETERMINANT, self.write(node.matrix))

    def _write_TraceOfProduct(self, node: covariances.TraceOfProduct) -> Basic:
        return Template.of(r"\operatorname{tr}(<0>)", _side_by_side(map(self.write, node.args)))

    def _column(self, formula: Expr, index: Symbol) -> Basic:
        """A column of a formula for each row, or a design with its rows scaled by that formula."""
        designs = formula.atoms(DesignEntry)
        scale = formula.xreplace(dict.fromkeys(designs, S.One))
        name = Template.of(_ONES) if scale == 1 else self._named("u", "(@)_{<0>}", scale, index)
        if not designs:
            return name
        design = unindexed(designs.pop().design)
        return design if scale == 1 else Template.of(r"(\operatorname{diag}(<0>) <1>)", name, design)

    def _write_BilinearForm(self, node: BilinearForm) -> Basic:
        left, right = (self._column(side, node.index) for side in (node.left, node.right))
        return _side_by_side([_transposed(left), *map(self.write, node.factors), right])

    def _table(self, rows: sympy.Tuple) -> Basic:
        matrix = ImmutableMatrix([list(map(self.write, row)) for row in rows])
        return matrix[0, 0] if matrix.rows == 1 else matrix

    def _write_BlockDeterminant(self, node: BlockDeterminant) -> Basic:
        return Template.of(_DETERMINANT, self._table(node.blocks))

    def _write_BlockSlope(self, node: covariances.BlockSlope) -> Basic:
        tables = map(self._table, (node.args[0].blocks, node.args[1]))
        return Template.of(r"\operatorname{tr}\left(\left[<0>\right]^{-1} \left[<1>\right]\right)", *tables)

    def _write_NormalDensity(self, node: covariances.NormalDensity) -> Basic:
        mean = self._named("m", "(@)_{<0>}", node.mean, node.covariance.indices[0])
        sides = unindexed(node.args[0]), mean, self.write(node.covariance)
        return Template.of(r"\mathcal{N}(<0> \mid <1>, <2>)", *sides)


def _with_brackets(formula: Expr) -> Expr:
    """With each indicator as Iverson's bracket, such as [i = j]."""
    indicators = [p for p in formula.atoms(sympy.Piecewise) if [value for value, _ in p.args] == [1, 0]]
    return S(formula.xreplace({p: Template.of("[<0>]", p.args[0].cond) for p in indicators}))
