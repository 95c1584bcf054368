"""The source of an R function that needs only base R."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np

from jeffreys_sym.codegen.branch_printing import ElementwisePrinter
from jeffreys_sym.codegen.identifiers import check_function_name, identifiers
from jeffreys_sym.codegen.precedence import AND, OPERATORS, OR, wrapped
from jeffreys_sym.codegen.printer import ELEMENTARY, INVERSES, indented, loop_names
from jeffreys_sym.codegen.program import Program
from jeffreys_sym.functions.routines import Routine
from jeffreys_sym.numerics.graph import Node
from jeffreys_sym.numerics.plan.loops import Loop
from jeffreys_sym.numerics.plan.tables import Table
from jeffreys_sym.numerics.spec import Spec
from jeffreys_sym.numerics.wide import Array

_KEYWORDS = re.compile(r"if|else|repeat|while|function|for|in|next|break|TRUE|FALSE|NULL|Inf|NaN|NA|NA_\w+_")


def to_r(spec: Spec, name: str) -> str:
    """A script that defines the function `name`.

    It is vectorised over its arguments. With observations, those are the vectors, and it takes one point.
    """
    check_function_name(name, is_keyword, "R")
    program = Program(spec, r_arguments(spec, name))
    source = r_script(r_definitions(program, name, f"{name}_"))
    # The function would hide one that it calls.
    check_function_name(name, lambda _: bool(re.search(rf"(?<![\w.]){name}\(", source)), "R")
    return program.header(name, "#") + source


def r_arguments(spec: Spec, name: str) -> list[str]:
    """An identifier for each symbol, which no function that starts with `name` has."""
    return identifiers(spec.symbols, lambda n: is_keyword(n) or n.startswith(f"{name}_"), ascii_only=True)


def r_definitions(program: Program, name: str, prefix: str) -> list[str]:
    """The helpers that the function needs, whose names start with `prefix`, and last the function."""
    printer = RPrinter(prefix)
    lines = _reading(printer, program)
    statements, results = printer.body(program.inputs, program.outputs, program.roles)
    result = results[0]
    if len(program.shape) == 1:
        result = f"drop(cbind({', '.join(results)}, deparse.level = 0))"
    elif program.shape:
        by_column = np.reshape(results, program.shape).T.ravel()
        result = printer.with_helpers(f"$matrices(c{program.shape}, {', '.join(by_column)})")
    # The side of a branch that an element does not take may have no value there.
    function = _function(name, program.parameters, [*lines, *statements, result], "suppressWarnings({", "})")
    return [*printer.definitions.values(), function]


def r_script(definitions: Sequence[str]) -> str:
    return wrapped("\n\n".join(definitions) + "\n")


def is_keyword(name: str) -> bool:
    return bool(_KEYWORDS.fullmatch(name))


def _function(
    name: str, parameters: Sequence[str], lines: Sequence[str], start: str = "{", end: str = "}"
) -> str:
    return "\n".join([f"{name} <- function({', '.join(parameters)}) {start}", *indented(lines), end])


def _reading(printer: RPrinter, program: Program) -> list[str]:
    """Statements that make each argument a vector of doubles, and refuse mistakes in the data."""

    def unless(test: str, message: str) -> str:
        return f'if (!{test}) stop("{message}")'

    def lengths(names: Sequence[str]) -> str:
        return f"lengths(list({', '.join(names)}))"

    names, columns = program.parameters, program.columns
    # Unlike as.double(), a product does not take the codes of a factor for its values.
    lines = ["; ".join(f"{name} <- 1 * c({name})" for name in names)] if names else []
    for x, data in sorted(program.bound.items(), key=lambda pair: -pair[1].ndim):
        value = (
            printer.constant_array(f"{printer.prefix}given_{x}", data) if data.ndim else printer.numbers(data)
        )
        lines.append(
            f"{x} <- " + (f"rep({value}, length({columns[0]}))" if x in columns and not data.ndim else value)
        )
    if columns:
        if shared := [name for name in names if name not in columns]:
            lines.append(unless(f"all({lengths(shared)} == 1)", f"Pass one number for {', '.join(shared)}."))
        count = program.length or f"max(1, {lengths(columns)})"
        each = f"each of the {count} observations" if program.length else "each observation"
        message = f"Pass {', '.join(columns)} with one value for {each}."
        lines.append(unless(f"all({lengths(columns)} == {count})", message))
    elif names[1:]:
        lines.append(f'if (length(setdiff({lengths(names)}, 1)) > 1) stop("The lengths differ.")')
    for inputs, test, message in program.checks():
        statements, (passed,) = printer.body(inputs, [test])
        lines += [*statements, unless(f"isTRUE(all({passed}))", message)]
    return lines


def _spreading(name: str, values: str, parameters: Sequence[str]) -> list[str]:
    """Statements after which R recycles the parameters once for each of the values, so all are taken at once."""
    return [f"size <- max(lengths(list({', '.join(parameters)})))", f"{name} <- rep({values}, each = size)"]


class RPrinter(ElementwisePrinter):
    language = "R"
    key = "r"
    assignment = "{} <- {}"
    constants: ClassVar = {"inf": "Inf", "-inf": "-Inf", "nan": "NaN", "True": "TRUE", "False": "FALSE"}
    operators: ClassVar = {**OPERATORS, "and": ("&", AND), "or": ("|", OR)}
    templates: ClassVar = {
        **{name: f"{name}({{all}})" for name in (*ELEMENTARY, *INVERSES, "sign")},
        "min": "pmin({all})",
        "max": "pmax({all})",
        "pow": "{}^{}",
        "square": "{}^2",
        "isnan": "is.na({})",
        "not": "!{}",
        "where": "$where({all})",
        "polynomial": "$horner({}, c({}))",
        "rowsum": "sum({})",
        "rowmax": "max({})",
        "count": "as.double(length({}))",
        "loop sum": "rowSums(matrix({}, size))",
        "loop max": "apply(matrix({}, size), 1, max)",
        "loop first": 'j[1] - 1 + $near_top(matrix({}, size), "first")',
        "loop last": 'j[1] - 1 + $near_top(matrix({}, size), "last")',
    }
    helpers: ClassVar = {
        # ifelse() alone would cut the result to the length of the test, and give NA where that is NA.
        "where": """
            $where <- function(test, yes, no) ifelse(rep_len(test %in% TRUE, length(test + yes + no)), yes, no)
            """,
        "horner": """
            $horner <- function(x, coefficients) Reduce(function(total, term) total * x + term, coefficients)
            """,
        "near_top": """
            $near_top <- function(values, which) max.col(values >= apply(values, 1, max) - 1, which)
            """,
        "matrices": """
            # One matrix, or an array with a first axis for the points.
            $matrices <- function(shape, ...) {
                entries <- cbind(...)
                array(entries, c(if (nrow(entries) != 1) nrow(entries), shape))
            }
            """,
        "interpolate": """
            # The polynomial of the first box that holds the arguments, each mapped onto [-1, 1].
            $interpolate <- function(low, high, coefficients, sizes, ...) {
                points <- cbind(...)
                inside <- TRUE
                for (axis in seq_along(sizes)) {
                    x <- points[, axis]
                    inside <- inside & outer(x, low[, axis], ">=") & outer(x, high[, axis], "<=")
                }
                box <- max.col(inside, "first")
                terms <- coefficients[box, , drop = FALSE]
                powers <- arrayInd(seq_len(prod(sizes)), sizes) - 1
                for (axis in seq_along(sizes)) {
                    ends <- list(low[box, axis], high[box, axis])
                    local <- (2 * points[, axis] - ends[[1]] - ends[[2]]) / (ends[[2]] - ends[[1]])
                    terms <- terms * outer(local, powers[, axis], "^")
                }
                $where(rowSums(inside) > 0, rowSums(terms), NaN)
            }
            """,
    }

    def is_reserved(self, name: str) -> bool:
        return is_keyword(name) or name == "size"

    def number(self, value: float) -> str:
        return super().number(value).removesuffix(".0")

    def item(self, whole: str, index: int) -> str:
        return f"{whole}[[{index + 1}]]"

    def define(self, name: str, parameters: Sequence[str], lines: Sequence[str], result: str) -> str:
        return _function(name, parameters, [*lines, result])

    def constant_array(self, name: str, values: Array) -> str:
        """With more than one axis, it is a matrix with a row for each index of the first."""
        numbers = f"c({', '.join(map(self.number, values.ravel(order='F')))})"
        self.definitions[name] = f"{name} <- " + (
            f"matrix({numbers}, {len(values)})" if values.ndim > 1 else numbers
        )
        return name

    def define_rule(self, name: str, routine: Routine, inputs: Mapping[Node, str], term: Node) -> str:
        (points, weights), (point, *parameters) = self.rule_arrays(routine), inputs.values()
        lines, (result,) = self.body(inputs, [term])
        total = f"c(matrix({result}, size) %*% {weights})"
        return self.define(name, parameters, [*_spreading(point, points, parameters), *lines], total)

    def define_table(self, name: str, table: Table) -> str:
        parameters, sizes = "xy"[: table.boxes.shape[1]], table.coefficients.shape[1:]
        parts = {"low": table.boxes[..., 0], "high": table.boxes[..., 1], "coefficients": table.coefficients}
        arguments = [self.constant_array(f"{name}_{part}", values) for part, values in parts.items()]
        arguments += [f"c({', '.join(map(str, sizes))})", *parameters]
        return self.define(name, parameters, [], self.with_helpers(f"$interpolate({', '.join(arguments)})"))

    def define_loop(self, name: str, loop: Loop) -> str:
        names = loop_names(loop)
        counter, *parameters = names.values()
        lines, terms = self.body(names, loop.outputs)
        start = _spreading(counter, f"as.double({loop.first}:{loop.last})", parameters)
        results = (
            self.template(f"loop {how}").format(x) for how, x in zip(loop.reductions, terms, strict=True)
        )
        return self.define(name, parameters, [*start, *lines], f"list({', '.join(results)})")
