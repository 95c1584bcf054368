"""Sums over observations, and determinants and traces of matrices of them.

A regression's metric is Σ w v vᵀ. Forming it squares the condition number of the design, so where we can
recover w and v, the plan takes the log-determinant from a QR factorisation of the weighted design.
"""

from __future__ import annotations

from collections.abc import Mapping
from itertools import combinations_with_replacement
from typing import TYPE_CHECKING

import sympy as sp

from jeffreys_sym.errors import UnsupportedError
from jeffreys_sym.numerics.balls.ball_values import precision
from jeffreys_sym.numerics.graph import LARGEST_PREDICTOR, Node, reachable
from jeffreys_sym.numerics.plan.patches import BITS
from jeffreys_sym.numerics.plan.series import is_zero
from jeffreys_sym.numerics.spec import Observations

if TYPE_CHECKING:
    from jeffreys_sym.numerics.plan.lowering import Lowering

Table = list[list[sp.Expr]]
_LARGEST_WRITTEN_DETERMINANT = 4


def is_row_sum(expr: sp.Basic, observations: Observations | None) -> bool:
    return bool(observations and isinstance(expr, sp.Sum) and expr.limits[-1][1:] == (1, observations.count))


def summand(expr: sp.Sum, names: Mapping[sp.Symbol, sp.Symbol]) -> sp.Expr:
    """What is summed over the observations, with a plain symbol for each constant that varies."""
    index, _, count = expr.limits[-1]
    # SymPy merges the sum with any sum directly inside it.
    body = sp.Sum(expr.function, *expr.limits[:-1]) if expr.limits[:-1] else expr.function
    inner = {s: s for s in body.atoms(sp.Sum) if s.limits[-1][2] == count and index not in s.free_symbols}
    plain = body.xreplace({**inner, **{sp.IndexedBase(t)[index]: name for t, name in names.items()}})
    if index in plain.free_symbols or any(
        s.limits[-1][2] == count and s not in inner for s in plain.atoms(sp.Sum)
    ):
        raise UnsupportedError(
            f"{expr} needs more than one observation at a time, so it has no numeric form."
        )
    return plain


class Rows:
    def __init__(self, lower: Lowering, observations: Observations | None) -> None:
        self._lower, self.graph, self.observations = lower, lower.graph, observations
        self._inverses: dict[sp.Basic, list[list[Node]]] = {}
        self._designs: dict[sp.Basic, tuple[Node, Node] | None] = {}
        self._bodies: dict[sp.Expr, sp.Expr | None] = {}

    def handles(self, expr: sp.Expr) -> bool:
        return isinstance(expr, sp.Determinant | sp.Trace) or is_row_sum(expr, self.observations)

    def is_data(self, node: Node) -> bool:
        return node.per_row and all(n.op != "input" for n in reachable([node]))

    def with_predictor(self, terms: list[Node]) -> list[Node]:
        """With the terms that are linear in the data as one operation, whose error is known beforehand."""
        if self._lower.careful or self.observations is None or abs(sum(t.sign for t in terms)) == len(terms):
            return terms
        g, factors, others = self.graph, [], []
        for term in (term for term in terms if term.per_row):
            sign, size = (-1, term.args[0]) if term.op == "neg" else (1, term)
            slope, column = (
                sorted(size.args, key=lambda n: n.per_row) if size.op == "mul" else (g.node(1), size)
            )
            if not slope.per_row and self.is_data(column):
                factors += [sign * slope, column]
            else:
                others.append(term)
        if all(slope.low == slope.high for slope in factors[::2]):
            return terms
        offset = g.sum(term for term in terms if not term.per_row)
        return [g("predictor", offset, *factors, span=(-LARGEST_PREDICTOR, LARGEST_PREDICTOR)), *others]

    def lower(self, expr: sp.Expr) -> tuple[Node, sp.Expr]:
        """A mantissa and an exponent."""
        if isinstance(expr, sp.Determinant):
            return self._determinant(sp.ImmutableMatrix(expr.arg.as_explicit()))
        if isinstance(expr, sp.Trace):
            return self._trace(expr.arg), sp.S.Zero
        body = self._body(expr)
        assert body is not None and self.observations
        value = self._lower.scaled(body)
        exponent = self._lower(value.exponent)
        if not (exponent.per_row and self._lower.careful):
            return self._total(self._lower.join(value)), sp.S.Zero
        shift = self.graph("exact", self.graph("rowmax", exponent))
        return self._total(value.mantissa * self.graph("exp", exponent - shift)), self._lower.name(shift)

    def _total(self, node: Node) -> Node:
        assert self.observations
        return self.graph("rowsum", node) if node.per_row else node * self._lower(self.observations.count)

    def _body(self, entry: sp.Expr) -> sp.Expr | None:
        """The entry's share from one observation, if it is a plain sum of such shares."""
        if entry not in self._bodies:
            self._bodies[entry] = self._find_body(entry) if self.observations else None
        return self._bodies[entry]

    def _find_body(self, entry: sp.Expr) -> sp.Expr | None:
        assert self.observations
        count = self.observations.count
        if entry == count or entry == 0:
            return entry / count
        if is_row_sum(entry, self.observations):
            return summand(entry, {t: t for t in self.observations.varying})
        summed = [arg for arg in entry.args if arg.has(count)]
        if entry.is_Add or (entry.is_Mul and len(summed) == 1):
            parts = [self._body(arg) if entry.is_Add or arg in summed else arg for arg in entry.args]
            return None if None in parts else entry.func(*parts)
        return None

    def _shares(self, matrix: sp.ImmutableMatrix) -> Table | None:
        table = [[self._body(entry) for entry in row] for row in matrix.tolist()]
        return None if any(body is None for row in table for body in row) else table

    def _vanishes(self, *products: tuple[sp.Expr, sp.Expr]) -> bool:
        """Whether a * b - c * d is identically zero."""
        with precision(BITS):
            (a, b), (c, d) = ([self._lower.patches.probe(x) for x in pair] for pair in products)
            return is_zero(a * b - c * d)

    def _design(self, matrix: sp.ImmutableMatrix) -> tuple[Node, Node] | None:
        """If the matrix is Σ w v vᵀ: its triangular factor once w is divided by a scale, and the log of that."""
        if matrix not in self._designs:
            self._designs[matrix] = None
            shares = self._shares(matrix) if matrix.rows > 1 and matrix == matrix.T else None
            pairs = combinations_with_replacement(range(1, matrix.rows), 2)
            if shares and all(
                self._vanishes((shares[0][0], shares[i][j]), (shares[0][i], shares[0][j])) for i, j in pairs
            ):
                powers = (f.as_base_exp() for f in sp.Mul.make_args(shares[0][0]))
                root = sp.Mul(*(b ** (e / 2) for b, e in powers if e.is_Integer and e > 0 and e % 2 == 0))
                weight = shares[0][0] / root**2
                columns = [
                    self._lower(sp.powsimp(share / (weight * root), combine="exp")) for share in shares[0]
                ]
                if any(column.per_row for column in columns):
                    g, log_weight = self.graph, self._lower.logarithm(sp.log(weight, evaluate=False))
                    shift = g("rowmax", log_weight) if self._lower.careful or not log_weight.per_row else 0
                    shift = g("exact", shift)
                    rows = ((log_weight - shift) / 2 if log_weight.per_row else 0, *columns)
                    self._designs[matrix] = (g("qr", *rows), shift)
        return self._designs[matrix]

    def as_determinant(self, expr: sp.Expr) -> sp.Expr | None:
        """A small determinant of sums that has been written out, put back together."""
        if self.observations is None or not expr.has(sp.Sum):
            return None
        found = [e for e in sp.preorder_traversal(expr) if is_row_sum(e, self.observations)]
        names = {entry: sp.Dummy() for entry in [*found, self.observations.count]}
        named = expr.xreplace(names)
        if not named.free_symbols <= set(names.values()) or not named.is_polynomial():
            return None
        polynomial, entries = sp.Poly(named, *names.values()), list(names)
        size = polynomial.total_degree()
        if not polynomial.is_homogeneous or not 2 <= size <= _LARGEST_WRITTEN_DETERMINANT:
            return None

        def between(a: sp.Expr, b: sp.Expr) -> sp.Expr:
            product = (self._body(a), self._body(b))
            means = (e for e in entries if self._vanishes(product, (self._body(e), self._body(e))))
            return next(means, sp.S.Zero)

        for powers, coefficient in polynomial.terms():
            diagonal = [entry for entry, power in zip(entries, powers, strict=True) if power == 1]
            if len(diagonal) == size:
                matrix = sp.ImmutableMatrix([[between(a, b) for a in diagonal] for b in diagonal])
                written = sp.Poly(matrix.xreplace(names).det(method="berkowitz"), *names.values())
                if (written * coefficient - polynomial).is_zero and self._design(matrix):
                    return coefficient * sp.Determinant(matrix)
        return None

    def _determinant(self, matrix: sp.ImmutableMatrix) -> tuple[Node, sp.Expr]:
        g = self.graph
        sign, logarithm = g.node(1), g.node(0)
        for block in _blocks(matrix):
            if design := self._design(matrix[block, block]):
                logarithm += g("gram", design[0]) + len(block) * design[1]
                continue
            for pivot in self._eliminate(matrix[block, block])[0]:
                sign, logarithm = sign * (pivot.sign or g("sign", pivot)), logarithm + g("log", abs(pivot))
        return sign, self._lower.name(logarithm)

    def _eliminate(self, matrix: sp.ImmutableMatrix) -> tuple[list[Node], list[list[Node]]]:
        """The pivots and the inverse. A metric needs no exchange of rows, and the bound guards the rest."""
        size = matrix.rows
        rows = [[self._lower(e) for e in row] for row in matrix.row_join(sp.eye(size)).tolist()]
        pivots = []
        for k in range(size):
            pivots.append(rows[k][k])
            rows[k] = [entry / pivots[k] for entry in rows[k]]
            for i in range(size):
                if i != k:
                    rows[i] = [a - rows[i][k] * b for a, b in zip(rows[i], rows[k], strict=True)]
        return pivots, [row[size:] for row in rows]

    def _trace(self, product: sp.Expr) -> Node:
        g = self.graph
        scalar, factors = (
            product.as_coeff_matrices() if isinstance(product, sp.MatMul) else (sp.S.One, [product])
        )
        inverses = [f.arg for f in factors if isinstance(f, sp.Inverse)]
        others = [f for f in factors if not isinstance(f, sp.Inverse)]
        if len(inverses) != 1 or len(others) != 1:
            raise UnsupportedError(
                f"Only the trace of an inverse times a matrix has a numeric form, not {product}."
            )
        matrix, change = (sp.ImmutableMatrix(m.as_explicit()) for m in (inverses[0], others[0]))
        return self._lower(scalar) * g.sum(
            self._block_trace(matrix[b, b], change[b, b]) for b in _blocks(matrix)
        )

    def _block_trace(self, matrix: sp.ImmutableMatrix, change: sp.ImmutableMatrix) -> Node:
        cells = [(i, j) for i in range(matrix.rows) for j in range(matrix.rows)]
        design, shares, changes = self._design(matrix), self._shares(matrix), self._shares(change)
        if design and shares and changes:
            products = (((changes[i][j], shares[0][0]), (changes[0][0], shares[i][j])) for i, j in cells)
            if all(self._vanishes(*pair) for pair in products):
                # Only the weights change, and each counts by its observation's leverage.
                rate = sp.Add(*(term / shares[0][0] for term in sp.Add.make_args(changes[0][0])))
                return self._total(self.graph("leverage", design[0], *design[0].args) * self._lower(rate))
        if matrix not in self._inverses:
            self._inverses[matrix] = self._eliminate(matrix)[1]
        return self.graph.sum(self._inverses[matrix][j][i] * self._lower(change[i, j]) for i, j in cells)


def _blocks(matrix: sp.ImmutableMatrix) -> list[list[int]]:
    links = [(i, j) for i in range(matrix.rows) for j in range(matrix.rows) if matrix[i, j] != 0]
    return [
        sorted(block) for block in sp.utilities.iterables.connected_components((range(matrix.rows), links))
    ]
