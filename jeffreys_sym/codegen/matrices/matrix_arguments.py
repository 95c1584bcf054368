"""How a function of vectors and matrices takes its arguments, and the mistakes that its data can hold."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.algebra.ranges import Domain, Range
from jeffreys_sym.arrays.rows import unindexed
from jeffreys_sym.arrays.vectors import Predictor, is_design, is_matrix, is_square, is_vector
from jeffreys_sym.codegen.arguments import Exported, Shape
from jeffreys_sym.codegen.matrices.blas import triangular_factor
from jeffreys_sym.codegen.matrices.languages import Python
from jeffreys_sym.codegen.matrices.matrix_lowering import EACH_ROW, Lowered, lowered, sides_of
from jeffreys_sym.codegen.matrices.scalars import kind_of
from jeffreys_sym.codegen.python_printers import execute
from jeffreys_sym.codegen.targets.numpy import to_numpy
from jeffreys_sym.errors import InputError
from jeffreys_sym.numerics.plan import planning
from jeffreys_sym.numerics.spec import Spec
from jeffreys_sym.numerics.wide import Array
from jeffreys_sym.parsing import write_text

Export = Callable[[Spec], Callable[..., Any]]
Tables = Mapping[int, Iterable[object]]
"""The names of the columns of those arguments that are tables, by their places."""
AXES = {"scalar": 0, "column": 1, "matrix": 2}
_DEPENDENT = 2e-14
"""A column this close to the span of the others, for its size, is in it but for rounding."""
_ASYMMETRY = 1e-10
"""Rounding may leave this much in a matrix that was computed to be symmetric, relative to its diagonal."""
_MOST_NAMED = 8
"""A message lists no more columns than this, so that it stays a sentence."""


def designs_of(spec: Spec) -> dict[Symbol, Symbol]:
    """The design that each vector multiplies, as far as the formula shows it."""
    parts = sympy.Tuple(spec.expr, spec.conditions, *spec.domain.gaps())
    designs = [symbol for symbol in spec.symbols if is_design(symbol)]
    found = dict.fromkeys(filter(is_vector, spec.symbols), designs[0]) if len(designs) == 1 else {}
    return found | {node.vector: unindexed(node.design) for node in parts.atoms(Predictor)}


class MatrixExported(Exported):
    """A vector takes the last axis of its argument, and a matrix the last two. Any others are points."""

    def __init__(self, spec: Spec) -> None:
        super().__init__(replace(spec, expr=S.Zero, conditions=S.true))
        self.spec = spec
        self._axes = [AXES[kind_of(symbol, spec)] for symbol in spec.symbols]
        self._varies = [varies and axes == 1 for varies, axes in zip(self._varies, self._axes, strict=True)]
        self._sides = sides_of(spec)
        place = spec.symbols.index
        self._products = [(place(vector), place(design)) for vector, design in designs_of(spec).items()]
        self._with_rows = [k for k, symbol in enumerate(spec.symbols) if symbol in planning.varying(spec)]
        self._checked = lru_cache(maxsize=4)(self._check_shapes)

    def _compile(
        self,
        export: Export,
        operations: Mapping[str, Callable[..., Any]],
        namespace: Mapping[str, Any],
        *,
        guarded: bool = True,
        has_points: bool = False,
        in_rows: Export | None = None,
    ) -> tuple[Lowered, Callable[..., Any]]:
        """The program, and a function that runs it. Unless it is `guarded`, it gives the result and its loss."""
        names = [f"x{k}" for k in range(len(self.names))]
        program = lowered(self.spec, names, frozenset(operations), guarded=guarded)
        calls = {own: f"_call{k}" for k, own in enumerate(program.statements) if own.spec is not None}
        language = Python("_", calls, operations)
        language.has_points = has_points
        lines = language.lines(program.statements, [program.result, program.loss])
        result = program.result.name + ("" if guarded else f", {program.loss.name if program.loss else 0.0}")
        function = "\n    ".join([f"def function({', '.join(names)}):", *lines, f"return {result}"])
        scope = execute("\n".join([*language.definitions(lines), function]), dict(namespace))
        for own, name in calls.items():
            assert own.spec is not None
            scope[name] = (in_rows if in_rows and own.operation == "each" else export)(own.spec)
        scope |= {f"_{name}": operation for name, operation in operations.items()}
        return program, scope["function"]

    def _values(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Sequence[Any], Tables]:
        values = self._bind(args, keywords)
        return values, {k: value.columns for k, value in enumerate(values) if hasattr(value, "columns")}

    def _sizes(self, shapes: Sequence[Shape]) -> tuple[Shape, int]:
        """The shape of the points, and the number of rows. A size that is not known yet is `None`."""
        return self._checked(tuple(shapes))

    def _check_shapes(self, shapes: Sequence[Shape]) -> tuple[Shape, int]:
        for name, shape, axes, varies in zip(self.names, shapes, self._axes, self._varies, strict=True):
            if len(shape) < axes and not varies:
                kind, advice = ("vector", f"[{name}]") if axes == 1 else ("matrix", f"{name}[:, None]")
                raise InputError(
                    f"{name} must be a {kind}, and has the shape {shape}.",
                    f"For one coefficient, pass {advice}.",
                )
            if varies:
                self._refuse_upright(name, shape)
        for vector, design in self._products:
            if len({shapes[vector][-1], shapes[design][-1]} - {None}) > 1 or shapes[vector][-1] == 0:
                raise InputError(
                    f"{self.names[vector]} has {shapes[vector][-1]} entries along its last axis, and "
                    f"{self.names[design]} has {shapes[design][-1]} columns.",
                    f"Pass one coefficient for each column, and one row of {self.names[design]} for each observation.",
                )
        points = [
            shape[: len(shape) - axes] if shape else ()
            for shape, axes in zip(shapes, self._axes, strict=True)
        ]
        try:
            known = (tuple(1 if size is None else size for size in own) for own in points)
            return np.broadcast_shapes(*known), self._count(shapes)
        except InputError:
            raise
        except ValueError:
            listed = ", ".join(f"{name} {shape}" for name, shape in zip(self.names, points, strict=True))
            raise InputError(f"The shapes of the points do not broadcast together: {listed}.") from None

    def _count(self, shapes: Sequence[Shape]) -> int:
        lengths = {self.names[k]: shapes[k][-self._axes[k]] for k in self._with_rows if shapes[k]}
        for k in self._with_rows:
            if is_square(self.spec.symbols[k]) and len({*shapes[k][-2:]} - {None}) > 1:
                raise InputError(f"{self.names[k]} must be square, and has the shape {shapes[k]}.")
        sizes = {size for size in (*lengths.values(), planning.stated_length(self.spec)) if size is not None}
        if len(sizes) > 1 or 0 in sizes or (self._with_rows and not lengths):
            got = ", ".join(f"{name} has {length}" for name, length in lengths.items()) or "none is an array"
            stated = planning.stated_length(self.spec)
            raise InputError(
                f"The numbers of rows do not match: {got}.",
                "Pass one value for each observation"
                + (f", of which there are {stated}." if stated else "."),
            )
        return min(sizes, default=1)

    def _result_shape(self, shapes: Sequence[Shape]) -> Shape:
        """The shape of the result at one point. A gradient and a metric are flat over the parameters."""
        widths = {s: shape[-1] for s, shape in zip(self.spec.symbols, shapes, strict=True) if shape}
        widths[EACH_ROW] = self._sizes(shapes)[1]
        return tuple(sum(1 if side == 1 else widths[unindexed(side)] for side in own) for own in self._sides)

    # Mistakes in the data

    def _refuse_mistakes(self, program: Lowered, arrays: Sequence[Array | None], tables: Tables) -> None:
        """Raise `InputError` if the data are invalid at any parameters. What is not known yet is `None`."""
        self._check_data(arrays)
        values = {
            symbol: array
            for symbol, array in zip(self.spec.symbols, arrays, strict=True)
            if array is not None
        }
        for symbol in filter(is_square, values):
            require_symmetric(values[symbol], symbol.name)
        for symbol in self._unused_matrices:
            if is_square(symbol) and symbol in values:
                require_definite(values[symbol], symbol.name)
        for columns in [*program.data_columns, *([s] for s in self._unused_matrices if is_design(s))]:
            if sympy.Tuple(*columns).free_symbols <= values.keys() and columns != [1]:
                self._require_full_rank(columns, values, tables)
        for matrix in program.known_covariances:
            if matrix.formula.is_Indexed and (symbol := unindexed(matrix.formula)) in values:
                require_definite(values[symbol], symbol.name)

    @cached_property
    def _unused_matrices(self) -> list[Symbol]:
        """A prior leaves out the determinant of a matrix of data, and holds only if that is not 0."""
        used = self.spec.expr.free_symbols
        is_density = self.spec.outside in (0, S.NegativeInfinity)
        return [
            symbol for symbol in self.spec.symbols if is_density and is_matrix(symbol) and symbol not in used
        ]

    def _require_full_rank(
        self, columns: Sequence[Expr], values: Mapping[Symbol, Array], tables: Tables
    ) -> None:
        blocks, labels = [], []
        for column in columns:
            design = next(filter(is_design, column.free_symbols), None)
            scale = column.xreplace({design: S.One}) if design else column
            symbols = tuple(sympy.ordered(scale.free_symbols))
            spec = Spec(scale, symbols, Domain(tuple(Range(s) for s in symbols)))
            numbers = (
                values[scale]
                if scale in values
                else 1.0
                if scale == 1
                else to_numpy(spec)(*map(values.get, symbols))
            )
            blocks.append(np.asarray(numbers)[..., None] * (values[design] if design else 1))
            if design is None:
                labels.append("the intercept" if column == 1 else write_text(column))
                continue
            names = tables.get(self.spec.symbols.index(design))
            own = (
                [f":, {k}" for k in range(blocks[-1].shape[-1])] if names is None else list(map(repr, names))
            )
            labels += [f"{design}[{label}]" for label in own]
        shape = np.broadcast_shapes(*(block.shape[:-1] for block in blocks))
        for point in np.ndindex(shape[:-1]) if shape else ():
            parts = [np.broadcast_to(block, (*shape, block.shape[-1]))[point] for block in blocks]
            require_full_rank(parts[0] if len(parts) == 1 else np.hstack(parts), labels)


def require_full_rank(design: Array, labels: Sequence[str]) -> None:
    """Name the first column that the earlier ones determine, and those."""
    count, size = design.shape
    if count < size:
        raise InputError(
            f"The design is rank-deficient: it has {size} columns and only {count} rows.",
            "Use fewer coefficients, or more observations.",
        )
    r = np.zeros((0, size))
    for start in range(0, count, step := max(4096, size)):
        r = triangular_factor([r, design[start : start + step]])
    norms = np.linalg.norm(r, axis=0)
    for k in range(size) if np.isfinite(norms).all() else ():
        if abs(r[k, k]) > 1e-6 * norms[k]:
            continue
        shares = np.abs(np.linalg.solve(r[:k, :k], r[:k, k])) * norms[:k]
        if abs(r[k, k]) <= _DEPENDENT * max(norms[k], shares.sum() / 8):
            others = [label for label, share in zip(labels, shares, strict=False) if share > 1e-8 * norms[k]]
            listed = ", ".join(others[:_MOST_NAMED]) + " and others" * (len(others) > _MOST_NAMED)
            relation = f"a {'combination' if others[1:] else 'multiple'} of {listed}" if others else "all 0"
            raise InputError(
                f"The design is rank-deficient: {labels[k]} is {relation}.",
                "Drop one of these columns. With an intercept, a factor needs one level left out.",
            )


def require_symmetric(matrix: Array, name: str) -> None:
    roots = np.sqrt(np.abs(np.diagonal(matrix, 0, -2, -1)))
    excess = np.abs(matrix - matrix.mT) > _ASYMMETRY * roots[..., None] * roots[..., None, :]
    if excess.any():
        *point, i, j = map(int, np.unravel_index(excess.argmax(), excess.shape))
        first, second = (float(matrix[(*point, *cell)]) for cell in ((i, j), (j, i)))
        raise InputError(
            f"{name} is not symmetric: its entry [{i}, {j}] is {first!r}, and [{j}, {i}] is {second!r}.",
            "A covariance must be symmetric.",
        )


def require_definite(matrix: Array, name: str) -> None:
    try:
        np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        least = np.linalg.eigvalsh(matrix).min()
        raise InputError(
            f"{name} is not positive definite: its least eigenvalue is {least:.3g}.",
            "Check the matrix, or add a variance to its diagonal.",
        ) from None
