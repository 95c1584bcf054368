"""Each matrix operation in Python, R and Stan. A target adds one table here, and a subclass of `Language`.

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
from functools import reduce
from typing import ClassVar

from jeffreys_sym.codegen.matrices.matrix_program import MatrixVariable, Operand, Statement, values_in

_CALLS = ("each", "pairs", "whole")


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
        if statement.operation in _CALLS:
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


class R(Language):
    constants: ClassVar = {"inf": "Inf", "-inf": "-Inf", "nan": "NaN"}
    templates: ClassVar = {
        **{"whole_number": "{0}", "real": "{0}", "rows": "nrow({0})", "length": "length({0})"},
        **{"columns": "ncol({0})", "width": "ncol({0})"},
        "ones": "rep(1, {0})",
        "indices": "seq_len({0})",
        "lagged": "{0}[c(1, seq_len(length({0}) - 1))]",
        "filled": "matrix({0}, {1}, {2})",
        "as_matrix": "matrix({0})",
        "flat": "c({0})",
        "only_entry": "{0}[1, 1]",
        "entry": "{0}[{1} + 1]",
        "block": "{0}[{1} + seq_len({2}), {3} + seq_len({4}), drop = FALSE]",
        "pick": "{0}[, {1} + 1]",
        "pick_cell": "{0}[, {1} + 1]",
        "stack": "c({all})",
        "beside": "cbind({all})",
        "above": "rbind({all})",
        "add": "{0} + {1}",
        **dict.fromkeys(("times", "scale", "scale_rows"), "{0} * {1}"),
        "root": "sqrt(abs({0}))",
        "largest": "max({0})",
        "relative": "exp({0} - {1})",
        **dict.fromkeys(("dot", "inner"), "sum({0} * {1})"),
        "row_dots": "rowSums({0} * {1})",
        "predictor": "c({0} %*% {1})",
        "product": "{0} %*% {1}",
        "cross": "crossprod({0}, {1})",
        "symmetric": "({0} + t({0})) / 2",
        "trace": "sum(diag({0}))",
        "trace_of_product": "sum({0} * t({1}))",
        "log_diagonal": "sum(log(abs(diag({0}))))",
        "pivot_loss": "sum(diag({0}) / diag({1})^2)",
        "collinearity": "4 * sum(sqrt(colSums({0}^2) * rowSums({1}^2)))",
        "cholesky": "tryCatch(t(chol({0})), error = function(e) {0} * NaN)",
        "solve": "backsolve(t({0}), forwardsolve({0}, {1}))",
        "inverse": "chol2inv(t({0}))",
        "preconditioner": "$preconditioner({0})",
        "unless_spoilt": "if (isTRUE({0} < {1})) {2} else {2} * NaN",
        "if_admitted": "if (isTRUE({0} == 1)) {1} else replace({1}, TRUE, {0})",
        "if_definite": "if (isTRUE({0} == 1) && anyNA({2}) && !anyNA({1})) {3} else {0}",
    }
    helpers: ClassVar = {
        "preconditioner": """
            $preconditioner <- function(design) {
                size <- ncol(design)
                # With no tolerance, qr() keeps the columns in their order.
                tryCatch(backsolve(qr.R(qr(design, tol = 0)), diag(size)), error = function(e) diag(size) * NaN)
            }
            """,
    }

    def statement(self, statement: Statement) -> list[str]:
        if statement.operation not in _CALLS:
            return [f"{statement.result.name} <- {self.expression(statement)}"]
        count = self.operand(statement.operands[0]) if statement.operation != "whole" else ""
        forms: dict[tuple[str, object], str] = {
            ("column", 0): f"rep({{}}, {count})",
            ("column", 1): f"rep({{}}, each = {count})",
        }
        code = f"{self.functions[statement]}({self.arguments(statement, forms)})"
        return [
            f"{statement.result.name} <- "
            + (f"matrix({code}, {count})" if statement.result.kind == "matrix" else code)
        ]


class Stan(Language):
    """A local variable of Stan's is declared with its size, so each operation that gives an array has one."""

    constants: ClassVar = {
        "inf": "positive_infinity()",
        "-inf": "negative_infinity()",
        "nan": "not_a_number()",
    }
    templates: ClassVar = {
        **{"whole_number": "{0}", "real": "{0}", "rows": "rows({0})", "length": "rows({0})"},
        **{"columns": "cols({0})", "width": "cols({0})"},
        "ones": "ones_vector({0})",
        "indices": "linspaced_vector({0}, 1, {0})",
        "lagged": "append_row({0}[1], head({0}, rows({0}) - 1))",
        "filled": "rep_matrix({0}, {1}, {2})",
        "as_matrix": "to_matrix({0})",
        "flat": "to_vector({0})",
        "only_entry": "{0}[1, 1]",
        "entry": "{0}[{1} + 1]",
        **dict.fromkeys(("pick", "pick_cell"), "col({0}, {1} + 1)"),
        "block": "block({0}, {1} + 1, {3} + 1, {2}, {4})",
        "stack": "[{all}]'",
        "add": "{0} + {1}",
        "times": "{0} .* {1}",
        "root": "sqrt(abs({0}) + 1e-300)",  # The root of 0 would make the gradient NaN.
        "largest": "max({0})",
        "relative": "exp({0} - {1})",
        "dot": "dot_product({0}, {1})",
        "row_dots": "rows_dot_product({0}, {1})",
        **dict.fromkeys(("scale", "predictor", "product"), "{0} * {1}"),
        "scale_rows": "diag_pre_multiply({0}, {1})",
        "cross": "{0}' * {1}",
        "symmetric": "({0} + {0}') / 2",
        "inner": "sum({0} .* {1})",
        "trace": "trace({0})",
        "trace_of_product": "sum({0} .* {1}')",
        "log_diagonal": "sum(log(abs(diagonal({0}))))",
        "pivot_loss": "sum(diagonal({0}) ./ square(diagonal({1})))",
        "collinearity": "4 * sum(sqrt(columns_dot_self({0})' .* rows_dot_self({1})))",
        "solve": "mdivide_right_tri_low(mdivide_left_tri_low({0}, {1})', {0})'",
        "inverse": "crossprod(mdivide_left_tri_low({0}, identity_matrix(rows({0}))))",
        **{name: f"${name}({{0}})" for name in ("cholesky", "preconditioner")},
        "unless_spoilt": "{0} < {1} ? {2} : {2} * not_a_number()",
        "if_definite": "{0} == 1 && is_nan(sum({2})) && !is_nan(sum({1})) ? {3} : {0}",
    }
    sizes: ClassVar = {
        **dict.fromkeys(("ones", "indices"), "{0}"),
        "filled": "{1}, {2}",
        "block": "{2}, {4}",
        "as_matrix": "rows({0}), 1",
        "product": "rows({0}), cols({1})",
        "cross": "cols({0}), cols({1})",
        "preconditioner": "cols({0}), cols({0})",
    }
    """Any other result has the size of the last operand of its kind, or is a column as long as the first."""
    helpers: ClassVar = {
        "cholesky": """
            // Where the matrix is not positive definite, cholesky_decompose() would reject the point.
            matrix $cholesky(matrix m) {
                int size_m = rows(m);
                if (size_m == 1) return [[m[1, 1] > 0 ? sqrt(m[1, 1]) : not_a_number()]];
                int half = size_m %/% 2;
                matrix[half, half] top = $cholesky(m[:half, :half]);
                if (is_nan(sum(top))) return m * not_a_number();
                matrix[size_m - half, half] left = mdivide_left_tri_low(top, m[:half, (half + 1):])';
                matrix[size_m - half, size_m - half] rest = m[(half + 1):, (half + 1):] - tcrossprod(left);
                return append_row(append_col(top, rep_matrix(0, half, size_m - half)), append_col(left, $cholesky(rest)));
            }
            """,
        "preconditioner": """
            // A design that is well conditioned needs none, and the gradient of QR is slow.
            matrix $preconditioner(matrix design) {
                int k = cols(design);
                matrix[k, k] gram = crossprod(design);
                if (sum(abs(diagonal(gram) .* diagonal(inverse(gram)))) < 1e5) {
                    return diag_matrix(inv_sqrt(diagonal(gram)));
                }
                matrix[k, k] r = qr_thin_R(append_row(design, rep_matrix(0, k, k)));
                return mdivide_left_tri_low(r', identity_matrix(k))';
            }
            """,
    }
    TYPES: ClassVar = {"count": "int", "scalar": "real", "column": "vector", "matrix": "matrix"}

    def statement(self, statement: Statement) -> list[str]:
        result, operation = statement.result, statement.operation
        size = f"[{self._size(statement)}]" if result.kind in ("column", "matrix") else ""
        declared = f"{self.TYPES[result.kind]}{size} {result.name}"
        if operation not in _CALLS:
            return [f"{declared} = {self._value(statement)};"]
        forms: dict[tuple[str, object], str] = {("column", 0): "{}[$i]", ("column", 1): "{}[$j]"}
        forms |= {("column", None): "{}[$i]", ("matrix", None): "{}[$i, $j]"}
        call = (
            f"{self.functions[statement]}({self.arguments(statement, {} if operation == 'whole' else forms)})"
        )
        if operation == "whole":
            return [f"{declared} = {call};"]
        loop = f"for ($i in 1:{self.operand(statement.operands[0])})"
        if operation == "pairs":
            entries = f"{{ {result.name}[$i, $j] = {call}; {result.name}[$j, $i] = {result.name}[$i, $j]; }}"
            return [f"{declared};", f"{loop} for ($j in 1:$i) {entries}"]
        return [
            f"{declared};",
            f"{loop} {result.name}[$i] = {call if result.kind == 'column' else f'to_row_vector({call})'};",
        ]

    def _value(self, statement: Statement) -> str:
        operands = list(map(self.operand, statement.operands))
        if statement.operation in ("beside", "above"):
            return reduce(
                ("append_col({}, {})" if statement.operation == "beside" else "append_row({}, {})").format,
                operands,
            )
        if statement.operation == "if_admitted":
            gate, value = operands
            fill = {"scalar": gate, "column": f"rep_vector({gate}, rows({value}))"}
            return f"{gate} == 1 ? {value} : " + fill.get(
                statement.result.kind, f"rep_matrix({gate}, rows({value}), cols({value}))"
            )
        return self.expression(statement)

    def _size(self, statement: Statement) -> str:
        operation, operands = statement.operation, list(map(self.operand, statement.operands))
        is_column, first = statement.result.kind == "column", operands[0] if operands else ""
        if statement.spec is not None:
            entries = len(statement.spec.expr) if statement.spec.expr.is_Matrix else 1
            return (
                str(entries)
                if operation == "whole"
                else first
                if is_column
                else f"{first}, {first if operation == 'pairs' else entries}"
            )
        if operation == "stack":
            return str(len(operands))
        if operation == "beside":
            return f"rows({first}), " + " + ".join(f"cols({block})" for block in operands)
        if operation == "above":
            return " + ".join(f"rows({block})" for block in operands) + f", cols({first})"
        if operation in self.sizes:
            return self.sizes[operation].format(*operands)
        like = [value.name for value in values_in(statement.operands) if value.kind == statement.result.kind]
        source = like[-1] if like and operation != "predictor" else first
        return f"rows({source})" if is_column else f"rows({source}), cols({source})"
