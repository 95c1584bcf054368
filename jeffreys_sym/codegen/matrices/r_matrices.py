"""A formula with matrices in R: each operation, and the function around them."""

from __future__ import annotations

import re
from typing import ClassVar

from jeffreys_sym.codegen.identifiers import check_function_name
from jeffreys_sym.codegen.matrices.languages import CALLS, Language
from jeffreys_sym.codegen.matrices.matrix_program import Statement
from jeffreys_sym.codegen.matrices.sources import Checks, MatrixSource
from jeffreys_sym.codegen.printer import indented
from jeffreys_sym.codegen.program import Program
from jeffreys_sym.codegen.targets import r
from jeffreys_sym.numerics.spec import Spec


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
        if statement.operation not in CALLS:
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


def to_r(spec: Spec, name: str) -> str:
    check_function_name(name, r.is_keyword, "R")

    def define(own: Spec, function: str, prefix: str) -> list[str]:
        return r.r_definitions(Program(own, r.r_arguments(own, name)), function, prefix)

    source = MatrixSource(spec, name, r.r_arguments(spec, name), R, define)
    checks = Checks(
        *("length({})", "nrow({})", "ncol({})", "!all(is.finite({}))", "!isSymmetric({}, tol = 1e-10)"),
        'if ({}) stop("{}.")',
    )
    start = []
    for own in source.parameters:
        start.append(f"{own} <- 1 * unname({'as.matrix' if source.kinds[own] == 'matrix' else 'c'}({own}))")
        if source.kinds[own] == "scalar":
            start.append(checks.refusal.format(f"length({own}) != 1", f"Pass one number for {own}"))
    for own, entries, shape in sorted(source.data(), key=lambda data: -len(data[2])):
        value = f"matrix(c({entries}), {shape[0]}, byrow = TRUE)" if shape[1:] else f"c({entries})"
        fills = not shape and source.kinds[own] == "column"
        start.append(
            f"{own} <- " + (f"rep({entries}, {source.first_with_rows(checks)[1]})" if fills else value)
        )
    body = indented([*start, *source.refusals(checks), *source.lines, source.result.name])
    function = "\n".join([f"{name} <- function({', '.join(source.parameters)}) {{", *body, "}"])
    script = r.r_script([*source.definitions, function])
    # The function would hide one that it calls.
    check_function_name(name, lambda _: bool(re.search(rf"(?<![\w.]){name}\(", script)), "R")
    return source.header("#") + script
