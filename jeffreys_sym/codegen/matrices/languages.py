"""How a language writes the matrix operations. NumPy's spelling is here, since most targets build on it.

`{0}` is the first operand and `{all}` is all of them. `$` is the prefix of our helpers. Indices count from 0.

| operation | gives |
|---|---|
| `each`, `pairs`, `whole` | an ordinary export at each row, at each pair of rows, or once |
| `lagged` | a column moved down by one row, with its first entry twice |
| `block` | a part of a matrix, from its first row, its height, its first column and its width |
| `cholesky` | the lower factor L of a matrix, or NaN; `solve` and `inverse` take L in place of the matrix |
| `preconditioner` | an upper triangular S such that the columns of A S are nearly orthonormal |
| `collinearity`, `pivot_loss` | how much A S, or a Cholesky factor, magnifies rounding errors |
| `if_admitted` | the result where the first operand is 1, and elsewhere that operand |
| `if_definite` | the first operand, or the last where a matrix with no NaN has no Cholesky factor |
"""

from __future__ import annotations

import math
import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar

from jeffreys_sym.codegen.matrices.matrix_program import MatrixVariable, Operand, Statement, values_in

CALLS = ("each", "pairs", "whole")
"""The operations that call an ordinary export."""


class Language:
    """Writes the statements of a program. `functions` has the name of the export that each call needs."""

    templates: ClassVar[Mapping[str, str]]
    helpers: ClassVar[Mapping[str, str]]
    constants: ClassVar[Mapping[str, str]]

    def __init__(self, prefix: str, functions: Mapping[Statement, str], native: Iterable[str] = ()) -> None:
        self.prefix, self.functions = prefix, functions
        self._templates = {**self.templates, **{operation: f"${operation}({{all}})" for operation in native}}

    def lines(self, statements: Sequence[Statement], kept: Iterable[MatrixVariable | None] = ()) -> list[str]:
        """The code of the statements, after which only the values in `kept` are needed."""
        return [line.replace("$", self.prefix) for own in statements for line in self.statement(own)]

    def definitions(self, lines: Sequence[str]) -> list[str]:
        """The helpers that these lines call."""
        called = re.findall(rf"{re.escape(self.prefix)}(\w+)\(", "\n".join(lines))
        sources = (source for name, source in self.helpers.items() if name in called)
        return [textwrap.dedent(source).strip().replace("$", self.prefix) for source in sources]

    def statement(self, statement: Statement) -> list[str]:
        raise NotImplementedError

    def expression(self, statement: Statement) -> str:
        operands = list(map(self.operand, statement.operands))
        return self._templates[statement.operation].format(*operands, all=", ".join(operands))

    def operand(self, operand: Operand) -> str:
        if isinstance(operand, MatrixVariable):
            return operand.name
        if isinstance(operand, tuple):
            return "[" + ", ".join(map(self.operand, operand)) + "]"
        return self.constants[repr(operand)] if operand and not math.isfinite(operand) else repr(operand)

    def arguments(self, statement: Statement, forms: Mapping[tuple[str, object], str]) -> str:
        """The arguments of a call. `forms` says how to write each kind of value, along each axis of a pair."""
        operands = statement.operands[statement.operation != "whole" :]
        pairs = (own if isinstance(own, tuple) else (own, None) for own in operands)
        values = [(value, axis) for value, axis, *_ in pairs if isinstance(value, MatrixVariable)]
        return ", ".join(forms.get((value.kind, axis), "{}").format(value.name) for value, axis in values)


class Python(Language):
    """For NumPy, or any module that takes its place as `np`. Leading axes, if there are any, are points."""

    constants: ClassVar = {word: f'float("{word}")' for word in ("inf", "-inf", "nan")}
    templates: ClassVar = {
        "whole_number": "int({0})",
        "rows": "{0}.shape[-2]",
        "columns": "{0}.shape[-1]",
        "length": "{0}.shape[-1]",
        "width": "np.float64({0}.shape[-1])",
        "real": "np.float64({0})",
        "ones": "np.ones(({0},))",
        "indices": "np.arange({0}) + 1.0",
        "lagged": "np.concatenate([{0}[..., :1], {0}[..., :-1]], axis=-1)",
        "filled": "np.expand_dims({0}, (-2, -1)) * np.ones(({1}, {2}))",
        "as_matrix": "{0}[..., None]",
        "flat": "{0}[..., 0]",
        "only_entry": "{0}[..., 0, 0]",
        "block": "{0}[..., {1} : {1} + {2}, {3} : {3} + {4}]",
        "entry": "{0}[..., {1}]",
        "pick": "{0}[..., {1}]",
        "pick_cell": "{0}[..., {2}, {3}]",
        "part": "{0}[{1}]",
        "stack": "np.stack(np.broadcast_arrays({all}), axis=-1)",
        "beside": "$joined(-1, {all})",
        "above": "$joined(-2, {all})",
        "add": "{0} + {1}",
        "times": "{0} * {1}",
        "root": "np.sqrt(np.abs({0}))",
        "largest": "np.max({0}, axis=-1)",
        "relative": "np.exp({0} - {1}[..., None])",
        "dot": "np.sum({0} * {1}, axis=-1)",
        "row_dots": "np.sum({0} * {1}, axis=-1)",
        "scale": "np.expand_dims({0}, (-2, -1)) * {1}",
        "scale_rows": "{0}[..., None] * {1}",
        "predictor": "({0} @ {1}[..., None])[..., 0]",
        "product": "{0} @ {1}",
        "cross": "{0}.mT @ {1}",
        "symmetric": "({0} + {0}.mT) / 2",
        "inner": "np.sum({0} * {1}, axis=(-2, -1))",
        "trace": "np.sum(np.diagonal({0}, 0, -2, -1), axis=-1)",
        "trace_of_product": "np.sum({0} * {1}.mT, axis=(-2, -1))",
        "log_diagonal": "np.sum(np.log(np.abs(np.diagonal({0}, 0, -2, -1))), axis=-1)",
        "pivot_loss": "np.sum(np.diagonal({0}, 0, -2, -1) / np.diagonal({1}, 0, -2, -1) ** 2, axis=-1)",
        "collinearity": "4 * np.sum(np.sqrt(np.sum({0} ** 2, axis=-2) * np.sum({1} ** 2, axis=-1)), axis=-1)",
        **{name: f"${name}({{all}})" for name in ("cholesky", "solve", "inverse", "preconditioner")},
        "unless_spoilt": "$select({0} < {1}, {2}, np.nan)",
        "if_admitted": "$select(np.isclose({0}, 1.0), {1}, {0})",
        "if_definite": "np.where(np.isclose({0}, 1.0) & np.isnan({2}[..., -1, -1]) & "
        "~np.isnan(np.sum({1}, axis=(-2, -1))), {3}, {0})",
    }
    helpers: ClassVar = {
        "joined": """
            def $joined(axis, *blocks):
                points = np.broadcast_shapes(*(block.shape[:-2] for block in blocks))
                return np.concatenate([np.broadcast_to(b, points + b.shape[-2:]) for b in blocks], axis=axis)
            """,
        "cholesky": """
            def $cholesky(matrix):
                try:
                    return np.linalg.cholesky(matrix)
                except np.linalg.LinAlgError:
                    return np.stack([$cholesky(one) for one in matrix]) if matrix.ndim > 2 else matrix * np.nan
            """,
        "solve": """
            def $solve(lower, matrix):
                from scipy.linalg import cho_solve

                def at_one_point(lower, matrix):
                    return cho_solve((lower, True), matrix, check_finite=False)

                return np.vectorize(at_one_point, signature="(n,n),(n,k)->(n,k)")(lower, matrix)
            """,
        "inverse": """
            def $inverse(lower):
                root = np.linalg.inv(lower.mT)
                return root @ root.mT
            """,
        "preconditioner": """
            def $preconditioner(design):
                count, size = design.shape[-2:]
                r = np.linalg.qr(design, mode="r") if count >= size else np.zeros((size, size))
                return np.linalg.inv(np.where(np.eye(size, dtype=bool) & (r == 0), np.nan, r))
            """,
        "select": """
            def $select(test, value, otherwise, axes):
                return np.where(np.expand_dims(test, axes), value, np.expand_dims(otherwise, axes))
            """,
    }
    has_points = True
    """Whether a scalar may be an array of points, which then needs axes for the rows."""

    def statement(self, statement: Statement) -> list[str]:
        if statement.operation in CALLS:
            forms: dict[tuple[str, object], str] = {
                ("column", 0): "{}[..., None]",
                ("column", 1): "{}[..., None, :]",
            }
            if self.has_points and statement.operation != "whole":
                forms["scalar", None] = (
                    "{}[..., None]" if statement.operation == "each" else "{}[..., None, None]"
                )
            code = f"{self.functions[statement]}({self.arguments(statement, forms)})"
        else:
            code = self.expression(statement)
        if code.startswith("$select"):
            code = f"{code[:-1]}, {({'column': (-1,), 'matrix': (-2, -1)}).get(statement.result.kind, ())})"
        return [f"{statement.result.name} = {code}"]

    def lines(self, statements: Sequence[Statement], kept: Iterable[MatrixVariable | None] = ()) -> list[str]:
        """Each array is deleted after its last use."""
        lines: list[str] = []
        alive = {s.result for s in statements if s.result.kind not in ("scalar", "count")} - {*kept}
        for statement in reversed(statements):
            done = [value for value in dict.fromkeys(values_in(statement.operands)) if value in alive]
            alive.difference_update(done)
            lines += [f"del {', '.join(value.name for value in done)}"] if done else []
            lines += super().lines([statement])
        return lines[::-1]
