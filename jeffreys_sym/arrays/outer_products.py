"""A weighted sum of outer products over the rows, Σ Jᵢᵀ Gᵢ Jᵢ, which is the metric of a regression.

Forming the sum squares the condition number of the design. So a determinant keeps G and J, and the exports
factorise the weighted design itself.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, cast

import sympy
from sympy import Basic, Expr, ImmutableMatrix, S, Symbol, Tuple

from jeffreys_sym.arrays.rows import sum_over_rows, symbols_in, unindexed, uses_index
from jeffreys_sym.arrays.vectors import DesignEntry, is_vector, width_of
from jeffreys_sym.errors import UnsupportedError

MOST_ROWS_EXPANDED = 3
"""A larger determinant has too many terms to be read as a polynomial in the sums."""


def as_table(matrix: Any) -> Tuple:
    """A matrix as a tuple of rows, which SymPy can walk and rebuild without evaluating it."""
    return Tuple(*(Tuple(*row) for row in (matrix.tolist() if hasattr(matrix, "tolist") else matrix)))


def shared_factors(entries: Iterable[Expr]) -> list[Expr]:
    """The factors that every entry has, but for the entries that are 0."""
    factors = [sympy.Mul.make_args(entry) for entry in entries if entry != 0]
    return [factor for factor in factors[0] if all(factor in own for own in factors)] if factors else []


def may_vanish(factor: Expr, is_positive: Callable[[Expr], bool]) -> bool:
    """Whether the base of a power may be 0."""
    base = factor.as_base_exp()[0]
    base = base.args[0] if isinstance(base, sympy.Abs) else base
    return not is_positive(base) and not is_positive(-base)


def may_be_pole(factor: Expr, is_positive: Callable[[Expr], bool]) -> bool:
    """Such a factor must stay with the rest of its product, as the 1/λ of (t^λ − 1)/λ does, or they cannot cancel."""
    return any(power.exp.is_negative and may_vanish(power, is_positive) for power in factor.atoms(sympy.Pow))


def without_factors(product: Expr, factors: Sequence[Expr]) -> Expr:
    """A product less some of its factors. Division would leave exp(a − b)·exp(b − a) standing."""
    return sympy.Mul(*(factor for factor in sympy.Mul.make_args(product) if factor not in factors))


class Gram(Basic):
    """Σᵢ Jᵢᵀ Gᵢ Jᵢ, where column j of Jᵢ is column j of `slopes` times row i of design j.

    The `weights` G are r × r, and the `slopes` r × k, for k parameters. With r = 1 it is Σ w v vᵀ. A vector's
    design is X[i], and a scalar's is 1. The `limits` are (i, 1, n).
    """

    @classmethod
    def of(cls, weights: Any, slopes: Any, designs: Sequence[Expr], limits: Tuple) -> Gram:
        return cls(as_table(weights), as_table(slopes), Tuple(*designs), limits)

    @property
    def weights(self) -> Tuple:
        return self.args[0]

    @property
    def slopes(self) -> Tuple:
        return self.args[1]

    @property
    def designs(self) -> Tuple:
        return self.args[2]

    @property
    def limits(self) -> Tuple:
        return self.args[3]

    @property
    def free_symbols(self) -> set[Basic]:
        return set(symbols_in(Tuple(*self.args)) - {self.limits[0]})

    @property
    def has_vectors(self) -> bool:
        return any(design != 1 for design in self.designs)

    @property
    def varies(self) -> bool:
        """Whether the rows differ."""
        return uses_index(Tuple(self.weights, self.slopes, self.designs), self.limits[0])

    @property
    def has_free_columns(self) -> bool:
        """Whether v in Σ w v vᵀ holds only distinct covariates and an intercept, so that some design is regular."""
        columns = [slope * design for slope, design in zip(self.slopes[0], self.designs, strict=True)]
        plain = all(column == 1 or column.is_Indexed for column in columns)
        return (
            plain
            and len(self.slopes) == 1
            and len({*columns}) == len(columns)
            and not self.limits[2].is_number
        )

    def weight(self, j: int, k: int) -> Expr:
        """What multiplies the designs of parameters j and k in one row."""
        pairs = zip(self.slopes, self.weights, strict=True)
        return sympy.Add(
            *(
                left[j] * w * right[k]
                for left, row in pairs
                for w, right in zip(row, self.slopes, strict=True)
            )
        )

    def term(self, j: int, k: int) -> Expr:
        """One row's share of the entry for parameters j and k."""
        return self.weight(j, k) * DesignEntry(self.designs[j], 0) * DesignEntry(self.designs[k], 1)

    def entry(self, j: int, k: int) -> Expr:
        return sum_over_rows(self.term(j, k), self.limits)

    def block(self, places: Sequence[int]) -> Gram:
        """The principal block of these parameters."""
        used = [r for r, row in enumerate(self.slopes) if any(row[k] != 0 for k in places)]
        weights = [[self.weights[r][s] for s in used] for r in used]
        slopes = [[self.slopes[r][k] for k in places] for r in used]
        return Gram.of(weights, slopes, [self.designs[k] for k in places], self.limits)

    def determinant(self, is_positive: Callable[[Expr], bool]) -> tuple[Expr, GramDeterminant]:
        """The determinant, as the factors that are the same in every row and the determinant of the rest."""

        powers = Tuple(self.weights, self.slopes).atoms(sympy.Pow)
        # A zero must stay too, where it may cancel a pole.
        divisors = (p.base for p in powers if p.exp.is_negative and may_vanish(p, is_positive))
        at_poles = Tuple(*divisors).free_symbols

        def constants(entries: Iterable[Expr]) -> list[Expr]:
            shared = [f for f in shared_factors(entries) if not uses_index(f, self.limits[0])]
            shared = [f for f in shared if not (f.has(*at_poles) and may_vanish(f, is_positive))]
            return [f for f in shared if not may_be_pole(f, is_positive)]

        common = list(filter(is_positive, constants(w for row in self.weights for w in row)))
        scales = [constants(column) for column in zip(*self.slopes, strict=True)]
        weights = [[without_factors(w, common) for w in row] for row in self.weights]
        slopes = [list(map(without_factors, row, scales)) for row in self.slopes]
        factors = (
            sympy.Mul(*common, *scale, *scale) ** width_of(design)
            for scale, design in zip(scales, self.designs, strict=True)
        )
        return sympy.Mul(*factors), GramDeterminant(Gram.of(weights, slopes, self.designs, self.limits))

    def entries(self) -> ImmutableMatrix:
        size = len(self.designs)
        return ImmutableMatrix(size, size, lambda j, k: self.entry(int(j), int(k)))

    def _sympystr(self, printer: Any) -> str:
        def block(j: int, k: int) -> str:
            sides = [printer.doprint(unindexed(self.designs[place])) for place in (j, k)]
            weight = printer.doprint(self.weight(j, k))
            if sides == ["1", "1"] or weight == "0":
                return str(printer.doprint(self.entry(j, k)))
            left, right = ("ones" if side == "1" else side for side in sides)
            return f"{left}.T @ {right}" if weight == "1" else f"{left}.T @ diag({weight}) @ {right}"

        places = range(len(self.designs))
        rows = [", ".join(block(j, k) for k in places) for j in places]
        return rows[0] if len(rows) == 1 else "[" + ", ".join(f"[{row}]" for row in rows) + "]"


class GramMatrix(ImmutableMatrix):
    """The entries of a `Gram`, which remember it. A matrix that is computed from this one does not."""

    gram: Gram | None = None

    @classmethod
    def of(cls, entries: Sequence[Sequence[Expr]], gram: Gram) -> GramMatrix:
        matrix = cls(entries)
        matrix.gram = gram
        return matrix

    def __reduce_ex__(self, protocol: Any) -> Any:
        return GramMatrix.of, (self.tolist(), self.gram)


def gram_of(matrix: Basic) -> Gram | None:
    return matrix.gram if isinstance(matrix, GramMatrix) else None


class GramDeterminant(Expr):
    """The determinant of a `Gram`."""

    is_commutative = is_positive = True

    @property
    def gram(self) -> Gram:
        return cast(Gram, self.args[0])

    def written_out(self) -> Expr:
        """In plain SymPy, for scalar parameters."""
        entries = self.gram.entries()
        if entries.rows > MOST_ROWS_EXPANDED:
            return sympy.Determinant(entries)
        names = {total: sympy.Dummy() for total in entries.atoms(sympy.Sum)}
        polynomial = sympy.expand_mul(entries.xreplace(names).det(method="laplace"))
        return S(polynomial.xreplace({name: total for total, name in names.items()}))

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        return self * GramSlope(self.gram, symbol)

    def _sympystr(self, printer: Any) -> str:
        return f"det({printer.doprint(self.gram)})"


class GramSlope(Expr):
    """The derivative of log det g by a parameter, tr(g⁻¹ ∂g). For a vector it is the general entry."""

    is_commutative = is_real = True

    @property
    def gram(self) -> Gram:
        return cast(Gram, self.args[0])

    @property
    def parameter(self) -> Symbol:
        return self.args[1]

    def written_out(self) -> Expr:
        """In plain SymPy, for scalar parameters."""
        entries = self.gram.entries()
        slopes = entries.applyfunc(lambda entry: entry.diff(self.parameter))
        return sympy.Trace(sympy.MatMul(sympy.Inverse(entries), slopes))

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        raise UnsupportedError(
            "We do not derive second derivatives of a regression's prior.", "Use jax.hessian on to_jax()."
        )

    def _sympystr(self, printer: Any) -> str:
        by = printer.doprint(self.parameter) + "[j]" * is_vector(self.parameter)
        return f"diff(log(det({printer.doprint(self.gram)})), {by})"
