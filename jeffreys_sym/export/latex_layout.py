"""Fitting a formula to the page: entries listed, sums broken, and subexpressions named."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from sympy import Basic, Expr, MatrixBase, default_sort_key

from jeffreys_sym.export.latex_printer import Printer
from jeffreys_sym.export.latex_width import TEXT_WIDTH, width

LINE = TEXT_WIDTH - 25
"""Leaves room for an equation number."""

_INDENT, _WHERE = r"\qquad ", r"\text{where } "
# Letters that name no standard function.
_LETTERS = "ACDFGHLMPQRSTUVW"
# In points: a name does not pay for anything narrower.
_WORTH_REPEATING, _WORTH_NAMING = 45, 22
_MOST_NAMES = 200


def packed(pieces: Iterable[str], joint: str = " ", indent: str = "") -> list[str]:
    """The pieces in order, on as few lines as hold them."""
    lines: list[str] = []
    for piece in pieces:
        if lines and width(lines[-1] + joint + piece) <= LINE:
            lines[-1] += joint + piece
        else:
            lines.append(indent + piece if lines else piece)
    return lines


class Layout:
    """Lines that each fit, for equations given as (the LaTeX before the formula, the formula)."""

    def __init__(self, printer: Printer, equations: Sequence[tuple[str, Basic]], free: set[Basic]) -> None:
        self.printer, self.equations, self.free = printer, list(equations), free
        self.named: list[Basic] = []
        used = {printer.tex(symbol) for symbol in printer.symbols}
        numbered = (f"{letter}_{{{n}}}" for n in itertools.count(1) for letter in _LETTERS)
        self._names = (name for name in itertools.chain(_LETTERS, numbered) if name not in used)

    def _name(self, expr: Basic) -> None:
        # Under an integral or a sum, a part is a function of the bound variables.
        bound = sorted((s for s in expr.free_symbols - self.free if s.is_Symbol), key=default_sort_key)
        arguments = f"({', '.join(map(self.printer.tex, bound))})" if bound else ""
        self.printer.label(expr, next(self._names) + arguments)
        self.named.append(expr)

    def _all(self) -> Iterator[tuple[str, Basic]]:
        """The equations, then the definitions, each with its own name lifted while it is printed."""
        yield from self.equations
        for place, expr in enumerate(self.named):  # The list may grow meanwhile.
            label = self.printer.label(expr, None)
            yield f"{_WHERE if place == 0 else _INDENT}{label} = ", expr
            self.printer.label(expr, label)

    def _parts(self, expr: Basic) -> Counter[Basic]:
        """The printed parts that could take a name, with their counts."""
        self.printer.seen = Counter()
        self.printer.tex(expr)
        return Counter(
            {
                part: count
                for part, count in self.printer.seen.items()
                if isinstance(part, Expr)
                and part.args
                and not part.is_Matrix
                and part not in self.printer.labels
            }
        )

    def _width(self, expr: Basic) -> float:
        return width(self.printer.peek(expr))

    def name_repeats(self) -> None:
        while len(self.named) < len(_LETTERS):
            counts: Counter[Basic] = Counter()
            for _, expr in self._all():
                counts += self._parts(expr)
            repeats = [e for e, n in counts.items() if n > 1 and e not in self.named and e.free_symbols]
            repeats = [e for e in repeats if self._width(e) * (0.85 if e.is_Add else 1.25) > _WORTH_REPEATING]
            if not repeats:
                return
            self._name(max(repeats, key=lambda e: (counts[e] - 1) * self._width(e)))

    def _narrow(self, expr: Basic, room: float) -> None:
        """Name parts of an expression until it fits. Sums go first, since they can be broken."""
        while self._width(expr) > room and len(self.named) < _MOST_NAMES:
            parts = [e for e in self._parts(expr) if e != expr and e not in self.named]
            parts = [e for e in parts if self._width(e) > _WORTH_NAMING]
            if not parts:
                return
            self._name(max(parts, key=lambda e: self._width(e) * (2 if e.is_Add else 1)))

    def _broken(self, before: str, expr: Basic) -> list[str]:
        if width(before) + self._width(expr) <= LINE:
            return [before + self.printer.tex(expr)]
        if not expr.is_Add or expr in self.printer.labels:
            self._narrow(expr, LINE - min(width(before), 40))
            return packed([before.strip(), self.printer.tex(expr)], indent=_INDENT)
        terms = self.printer.signed_terms(expr)
        for _, term in terms:
            self._narrow(term, LINE - 45)
        pieces = [f"{{}} {sign} {self.printer.term(sign, term)}" for sign, term in terms]
        first = pieces[0][3:].removeprefix("+ ")
        return packed([before.strip(), first, *pieces[1:]], indent=_INDENT + r"\quad ")

    def fits_unbroken(self) -> bool:
        return all(width(before) + self._width(expr) <= LINE for before, expr in self.equations)

    def lines(self) -> tuple[list[str], list[str]]:
        """The lines of the equations, and those of the definitions."""
        count = -1
        while count != len(self.named):  # A late name may shorten an earlier line.
            count = len(self.named)
            blocks = [self._broken(before, expr) for before, expr in self._all()]
        split = len(self.equations)
        equations, definitions = (
            [line for block in part for line in block if line] for part in (blocks[:split], blocks[split:])
        )
        return equations, definitions


def entries(
    matrix: MatrixBase, head: str, indices: Sequence[str]
) -> tuple[list[tuple[str, Basic]], list[str]]:
    """An equation for each entry that is not 0 or a mirror image, and a line that says so."""
    symmetric = matrix.rows > 1 and matrix == matrix.T
    head = f"{{{head}}}" if "_" in head else head if "(" not in head else f"[{head}]"
    found, zeros = [], False
    for i, j in itertools.product(range(matrix.rows), range(matrix.cols)):
        places = [i] if matrix.cols == 1 else [i, j]
        marks = [indices[k] if len(indices) >= max(matrix.shape) else str(k + 1) for k in places]
        joint = " " if all(len(mark) == 1 or mark[1:].isalpha() for mark in marks) else ","
        zeros |= matrix[i, j] == 0
        if matrix[i, j] != 0 and not (symmetric and j < i):
            found.append((f"{head}_{{{joint.join(marks)}}} = ", matrix[i, j]))
    mirrored = symmetric and not matrix.is_diagonal()
    notes = ["symmetric"] * mirrored + ["the other entries are 0"] * zeros
    return found, [rf"\text{{({'; '.join(notes)})}}"] if notes else []
