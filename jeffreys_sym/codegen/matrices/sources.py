"""What the source of a formula with matrices has in any language: its scalar functions, and then its program."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import sympy

from jeffreys_sym.arrays.vectors import is_matrix, is_square
from jeffreys_sym.codegen.identifiers import identifiers
from jeffreys_sym.codegen.matrices.languages import Language, Python
from jeffreys_sym.codegen.matrices.matrix_arguments import designs_of
from jeffreys_sym.codegen.matrices.matrix_lowering import lowered
from jeffreys_sym.codegen.matrices.matrix_program import Statement
from jeffreys_sym.codegen.matrices.scalars import kind_of
from jeffreys_sym.numerics.plan import planning
from jeffreys_sym.numerics.spec import Spec
from jeffreys_sym.parsing import write_ranges, write_text

_MOST_QUOTED = 1200
"""A formula with more characters would fill more of the page than its code does."""
_COMMENT_WIDTH = 100
Define = Callable[[Spec, str, str], list[str]]
"""The definitions of a scalar function, from its spec, its name and the prefix of its helpers."""


class Checks(NamedTuple):
    """How a language writes the sizes of an argument, two faults of a matrix, and a refusal."""

    length: str
    rows: str
    columns: str
    not_finite: str
    not_symmetric: str
    refusal: str


class MatrixSource:
    """`names` are those of all the symbols, and `bound` has the data of some."""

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

    def first_with_rows(self, checks: Checks) -> tuple[str, str]:
        """The argument that gives the number of rows, and that number."""
        return next(iter(self._counts(checks).items()))

    def _counts(self, checks: Checks) -> dict[str, str]:
        names = (self.names[s] for s in planning.varying(self.spec) if np.ndim(self.spec.data.get(s, [])))
        return {n: (checks.rows if self.kinds[n] == "matrix" else checks.length).format(n) for n in names}

    def refusals(self, checks: Checks) -> list[str]:
        return [checks.refusal.format(test, message) for test, message in self._faults(checks)]

    def _faults(self, checks: Checks) -> Iterator[tuple[str, str]]:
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
