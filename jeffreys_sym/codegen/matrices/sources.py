"""The source of a formula with matrices in Python, R and Stan: its scalar functions, and then its program."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import sympy

from jeffreys_sym.arrays.covariances import Entries
from jeffreys_sym.arrays.vectors import is_matrix, is_square
from jeffreys_sym.codegen.identifiers import check_function_name, identifiers
from jeffreys_sym.codegen.matrices.languages import Language, Python, R, Stan
from jeffreys_sym.codegen.matrices.matrix_arguments import designs_of
from jeffreys_sym.codegen.matrices.matrix_lowering import lowered
from jeffreys_sym.codegen.matrices.matrix_program import Statement
from jeffreys_sym.codegen.matrices.scalars import kind_of
from jeffreys_sym.codegen.printer import indented
from jeffreys_sym.codegen.program import Program
from jeffreys_sym.codegen.python_printers import is_taken_in_python
from jeffreys_sym.codegen.targets import python, r, stan
from jeffreys_sym.numerics.plan import planning
from jeffreys_sym.numerics.spec import Spec
from jeffreys_sym.parsing import write_ranges, write_text

_MOST_QUOTED = 1200
"""A formula with more characters would fill more of the page than its code does."""
_COMMENT_WIDTH = 100
Define = Callable[[Spec, str, str], list[str]]
"""The definitions of a scalar function, from its spec, its name and the prefix of its helpers."""


class _Checks(NamedTuple):
    """How a language writes the sizes of an argument, two faults of a matrix, and a refusal."""

    length: str
    rows: str
    columns: str
    not_finite: str
    not_symmetric: str
    refusal: str


class _Source:
    """What the three languages share. `names` are those of all the symbols, and `bound` has the data of some."""

    def __init__(
        self, spec: Spec, name: str, names: Sequence[str], language: type[Language], define: Define
    ) -> None:
        self.spec, self.name, self.names = spec, name, dict(zip(spec.symbols, names, strict=True))
        self.kinds = {self.names[symbol]: kind_of(symbol, spec) for symbol in spec.symbols}
        self.bound = {self.names[symbol]: array for symbol, array in spec.data.items()}
        self.parameters = [own for own in names if own not in self.bound]
        program, prefix = lowered(spec, names, frozenset()), "_" * (language is Python) + f"{name}_"
        functions: dict[Statement, str] = {}
        definitions: dict[str, str] = {}
        for statement in program.statements:
            if statement.spec is not None:
                functions[statement] = function = prefix + statement.result.name
                own = _by_name(define(statement.spec, function, prefix))
                if any(definitions.get(helper, source) != source for helper, source in own.items()):
                    own = _by_name(define(statement.spec, function, f"{function}_"))
                definitions |= own
        printer = language(f"{prefix}matrix_", functions)
        self.result, self.lines = program.result, printer.lines(program.statements, [program.result])
        self.definitions = [*definitions.values(), *printer.definitions(self.lines)]
        self.numbers = printer.operand

    def data(self) -> Iterator[tuple[str, str, tuple[int, ...]]]:
        """The name, the entries row by row, and the shape of each bound array. A number fills its column."""
        for name, array in self.bound.items():
            yield name, ", ".join(map(self.numbers, np.ravel(array).tolist())), array.shape

    def first_with_rows(self, checks: _Checks) -> tuple[str, str]:
        """The argument that gives the number of rows, and that number."""
        return next(iter(self._counts(checks).items()))

    def _counts(self, checks: _Checks) -> dict[str, str]:
        names = (self.names[s] for s in planning.varying(self.spec) if np.ndim(self.spec.data.get(s, [])))
        return {n: (checks.rows if self.kinds[n] == "matrix" else checks.length).format(n) for n in names}

    def refusals(self, checks: _Checks) -> list[str]:
        return [checks.refusal.format(test, message) for test, message in self._faults(checks)]

    def _faults(self, checks: _Checks) -> Iterator[tuple[str, str]]:
        for symbol, name in self.names.items():
            if is_matrix(symbol):
                yield checks.not_finite.format(name), f"{name} must be a matrix with no NaN"
            if is_square(symbol):
                yield f"{checks.rows.format(name)} != {checks.columns.format(name)}", f"{name} must be square"
                yield checks.not_symmetric.format(name), f"{name} is not symmetric"
        for vector, design in (map(self.names.get, pair) for pair in designs_of(self.spec).items()):
            test = f"{checks.length.format(vector)} != {checks.columns.format(design)}"
            yield test, f"{vector} needs one entry for each column of {design}"
        if self.spec.observations:
            (first, count), *others = self._counts(checks).items()
            yield from (
                (f"{own} != {count}", f"{name} and {first} differ in their rows") for name, own in others
            )
            if stated := planning.stated_length(self.spec):
                yield f"{count} != {stated}", f"{first} must have {stated} rows"

    def header(self, mark: str) -> str:
        """Only identifiers are quoted, so that no name can end the comment."""
        spec = self.spec
        inner = sorted(spec.expr.atoms(sympy.Symbol) - {*spec.symbols}, key=sympy.default_sort_key)
        words = dict(zip(inner, identifiers(inner, ascii_only=True), strict=True)) | self.names
        renamed = {symbol: sympy.Symbol(word, **symbol.assumptions0) for symbol, word in words.items()}
        formula = write_text(spec.expr.xreplace(renamed))
        paragraphs = [
            f"{self.name}({', '.join(self.parameters)}), written by jeffreys_sym, is",
            "    " + (formula if len(formula) <= _MOST_QUOTED else "a formula too long to quote"),
            f"Here {', '.join(f'{name} is a {kind}' for name, kind in self.kinds.items())}.",
            f"Ranges: {write_ranges(spec.domain.xreplace(renamed))}. Outside them it is {float(spec.outside)}.",
            "It is nan where rounding would leave fewer than about six digits, as for a rank-deficient design.",
        ]
        return "".join(
            f"{mark} {line}\n" for text in paragraphs for line in textwrap.wrap(text, _COMMENT_WIDTH)
        )


def _by_name(definitions: Sequence[str]) -> dict[str, str]:
    """Each definition under the name that it defines."""
    heads = (re.search(r"^(?![#@/]).*?(\w+)(\(| =| <-)", source, re.MULTILINE) for source in definitions)
    return {head[1] if head else source: source for head, source in zip(heads, definitions, strict=True)}


def to_python(spec: Spec, name: str) -> str:
    check_function_name(name, is_taken_in_python, "Python")

    def define(own: Spec, function: str, prefix: str) -> list[str]:
        return python.python_definitions(Program(own, identifiers(own.symbols)), function, prefix)

    source = _Source(spec, name, identifiers(spec.symbols), Python, define)
    checks = _Checks(
        *("{}.shape[-1]", "{}.shape[-2]", "{}.shape[-1]", "{0}.ndim < 2 or not np.isfinite({0}).all()"),
        "np.abs({0} - {0}.mT).max() > 1e-10 * np.abs({0}).max()",
        'if {}:\n        raise ValueError("{}.")',
    )
    start = [f"{own} = np.asarray({own}, np.float64)" for own in source.parameters]
    start += [f"{own} = np.reshape([{entries}], {shape})" for own, entries, shape in source.data()]
    columns = [source.names[symbol] for symbol in planning.varying(spec) if not is_matrix(symbol)]
    if spec.observations and columns:
        first, count = source.first_with_rows(checks)
        count = (
            f"max(np.shape(column)[-1:] for column in [{', '.join(columns)}])" if first in columns else count
        )
        start += [
            f"{own} = {own} if {own}.ndim else np.full({count}, {own})"
            for own in columns
            if spec.observations.varying[1:]
        ]
    body = [*start, *source.refusals(checks), *source.lines, f"return np.asarray({source.result.name})[()]"]
    head = ['@np.errstate(all="ignore")', f"def {name}({', '.join(source.parameters)}):"]
    return source.header("#") + python.python_module(
        [*source.definitions, "\n".join([*head, *indented(body)])]
    )


def to_r(spec: Spec, name: str) -> str:
    check_function_name(name, r.is_keyword, "R")

    def define(own: Spec, function: str, prefix: str) -> list[str]:
        return r.r_definitions(Program(own, r.r_arguments(own, name)), function, prefix)

    source = _Source(spec, name, r.r_arguments(spec, name), R, define)
    checks = _Checks(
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


def to_stan(spec: Spec, name: str) -> str:
    check_function_name(name, lambda wanted: not stan.can_name(spec, wanted), "Stan")

    def define(own: Spec, function: str, prefix: str) -> list[str]:
        return stan.stan_definitions(Program(own, stan.stan_arguments(own, name)), function, prefix)

    source = _Source(spec, name, stan.stan_arguments(spec, name), Stan, define)
    checks = _Checks(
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
