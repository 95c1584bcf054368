"""A straight-line program of matrix operations, in which equal statements are made once.

A value is a scalar, a column or a matrix. `languages.py` says what each operation is.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from jeffreys_sym.numerics.spec import Spec

Kind = Literal["count", "scalar", "column", "matrix", "other"]


@dataclass(frozen=True, eq=False)
class MatrixVariable:
    name: str
    kind: Kind


Operand: TypeAlias = "MatrixVariable | float | tuple[Operand, ...] | None"


@dataclass(frozen=True)
class Statement:
    result: MatrixVariable
    operation: str
    operands: tuple[Operand, ...]
    spec: Spec | None = None
    """For the operations `each`, `pairs` and `whole`: the function of the operands that they call."""


class MatrixProgram:
    """`native` names the compound operations that the target has, so that they need not be spelt out."""

    def __init__(self, native: frozenset[str], taken: Collection[str]) -> None:
        self.native, self._taken = native, taken
        self._statements: dict[object, Statement] = {}
        self._names: Counter[str] = Counter()

    def __call__(
        self, kind: Kind, operation: str, *operands: Operand, name: str = "", spec: Spec | None = None
    ) -> MatrixVariable:
        """The result of an operation. `name` is for the reader of the source."""
        key = (operation, operands, spec)
        if key not in self._statements:
            self._names[stem := name or operation] += 1
            while f"{stem}_{self._names[stem]}" in self._taken:
                self._names[stem] += 1
            result = MatrixVariable(f"{stem}_{self._names[stem]}", kind)
            self._statements[key] = Statement(result, operation, operands, spec)
        return self._statements[key].result

    def total(self, terms: Sequence[MatrixVariable]) -> MatrixVariable:
        """The sum of values of one kind."""
        first, *others = terms
        for term in others:
            first = self(first.kind, "add", first, term)
        return first

    def joined(
        self, operation: Literal["beside", "above"], blocks: Sequence[MatrixVariable]
    ) -> MatrixVariable:
        return blocks[0] if len(blocks) == 1 else self("matrix", operation, *blocks)

    def statements(self, results: Sequence[MatrixVariable]) -> list[Statement]:
        """Those that the results need, in order."""
        wanted, found = set(results), []
        for statement in reversed(self._statements.values()):
            if statement.result in wanted:
                found.append(statement)
                wanted.update(values_in(statement.operands))
        return found[::-1]


def values_in(operand: Operand) -> Iterator[MatrixVariable]:
    if isinstance(operand, MatrixVariable):
        yield operand
    elif isinstance(operand, tuple):
        for part in operand:
            yield from values_in(part)
