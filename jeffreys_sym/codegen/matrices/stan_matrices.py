"""A formula with matrices in Stan: each operation, and the function around them."""

from __future__ import annotations

from functools import reduce
from typing import ClassVar

from jeffreys_sym.arrays.covariances import Entries
from jeffreys_sym.codegen.identifiers import check_function_name
from jeffreys_sym.codegen.matrices.languages import CALLS, Language
from jeffreys_sym.codegen.matrices.matrix_program import Statement, values_in
from jeffreys_sym.codegen.matrices.sources import Checks, MatrixSource
from jeffreys_sym.codegen.printer import indented
from jeffreys_sym.codegen.program import Program
from jeffreys_sym.codegen.targets import stan
from jeffreys_sym.numerics.spec import Spec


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
        if operation not in CALLS:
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


def to_stan(spec: Spec, name: str) -> str:
    check_function_name(name, lambda wanted: not stan.can_name(spec, wanted), "Stan")

    def define(own: Spec, function: str, prefix: str) -> list[str]:
        return stan.stan_definitions(Program(own, stan.stan_arguments(own, name)), function, prefix)

    source = MatrixSource(spec, name, stan.stan_arguments(spec, name), Stan, define)
    checks = Checks(
        *("rows({})", "rows({})", "cols({})", "is_nan(sum({}))"),
        "max(abs({0} - {0}')) > 1e-10 * max(abs({0}))",
        'if ({}) reject("{}");',
    )
    start = []
    for own, entries, shape in sorted(source.data(), key=lambda data: -len(data[2])):
        if shape[1:]:
            start.append(
                f"matrix[{shape[0]}, {shape[1]}] {own} = to_matrix({{{entries}}}, {shape[0]}, {shape[1]}, 0);"
            )
        elif shape:
            start.append(f"vector[{shape[0]}] {own} = [{entries}]';")
        elif source.kinds[own] == "column":
            count = source.first_with_rows(checks)[1]
            start.append(f"vector[{count}] {own} = rep_vector({entries}, {count});")
        else:
            start.append(f"real {own} = {entries};")
    sizes = {source.names.get(matrix.size) for matrix in spec.expr.atoms(Entries)}
    parameters = [
        f"{Stan.TYPES['count' if own in sizes else source.kinds[own]]} {own}" for own in source.parameters
    ]
    body = indented([*start, *source.refusals(checks), *source.lines, f"return {source.result.name};"])
    function = "\n".join([f"{Stan.TYPES[source.result.kind]} {name}({', '.join(parameters)}) {{", *body, "}"])
    return source.header("//") + stan.stan_block([*source.definitions, function])
