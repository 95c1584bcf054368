"""Fitting a formula to the page: entries listed, sums broken, and subexpressions named."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from sympy import Basic, Expr, Indexed, MatrixBase, Symbol, default_sort_key

from jeffreys_sym.export.latex_names import latex_name
from jeffreys_sym.export.latex_printer import Printer
from jeffreys_sym.export.latex_width import TEXT_WIDTH, width

LINE = TEXT_WIDTH - 25
"""Leaves room for an equation number."""

_INDENT, _WHERE = r"\qquad ", r"\text{where } "
# Letters that name no standard function. M is a matrix that has no name of its own.
_LETTERS = "ACDFGHLPQRSTUVW"
# In points: a name does not pay for anything narrower.
_WORTH_REPEATING, _WORTH_NAMING = 45, 22
_MOST_NAMES = 500


def packed(pieces: Iterable[str], joint: str = " ", indent: str = "") -> list[str]:
    """The pieces in order, on as few lines as hold them."""
    lines: list[str] = []
    for piece in pieces:
        if lines and width(lines[-1] + joint + piece) <= LINE:
            lines[-1] += joint + piece
        else:
            lines.append(indent + piece if lines else piece)
    return lines


@lru_cache(maxsize=_MOST_NAMES)
def _free_symbols(expr: Basic) -> frozenset[Basic]:
    """SymPy rebuilds a sum each time that it is asked."""
    if isinstance(expr, MatrixBase):
        return frozenset().union(*map(_free_symbols, expr))
    return frozenset(expr.free_symbols)


class Layout:
    """Lines that each fit, for equations given as (the LaTeX before the formula, the formula)."""

    def __init__(self, printer: Printer, equations: Sequence[tuple[str, Basic]], free: set[Basic]) -> None:
        self.printer, self.equations, self.free = printer, list(equations), free
        self.named: list[Basic] = []
        self._used = {printer.tex(symbol) for symbol in printer.symbols}
        self._names = self._unused_names()

    def _unused_names(self) -> Iterator[str]:
        numbered = (f"{letter}{n}" for n in itertools.count(1) for letter in _LETTERS)
        return (name for name in itertools.chain(_LETTERS, numbered) if latex_name(name) not in self._used)

    def _name(self, expr: Basic) -> None:
        # Under an integral or a sum, a part is a function of the bound variables, or has their index.
        bound = sorted((s for s in _free_symbols(expr) - self.free if s.is_Symbol), key=default_sort_key)
        indices = {index for indexed in expr.atoms(Indexed) for index in indexed.indices}
        lowered = ",".join(self.printer.tex(s) for s in bound if s in indices)
        arguments = ", ".join(self.printer.tex(s) for s in bound if s not in indices and not s.is_Indexed)
        label = latex_name(next(self._names), lowered)
        self.printer.label(expr, f"{label}({arguments})" if arguments else label)
        self.named.append(expr)

    def _rename_in_reading_order(self) -> None:
        """Letter the names, and order their definitions, by first use."""
        waiting, self.named, self._names = dict.fromkeys(self.named), [], self._unused_names()
        order: list[Basic] = []
        queue = [expr for _, expr in self.equations]
        for expr in queue:  # The queue grows meanwhile.
            label = self.printer.label(expr, None) if expr in order else None
            self.printer.seen = Counter()
            self.printer.tex(expr)
            if label is not None:
                self.printer.label(expr, label)
            new = [part for part in self.printer.seen if part in waiting and part not in order]
            order += new
            queue += new
        for expr in order + [expr for expr in waiting if expr not in order]:
            self._name(expr)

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
                and (isinstance(part, MatrixBase) or not part.is_Matrix)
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
            repeats = [e for e, n in counts.items() if n > 1 and e not in self.named and e.has(Symbol)]
            repeats = [e for e in repeats if self._width(e) * (0.85 if e.is_Add else 1.25) > _WORTH_REPEATING]
            if not repeats:
                return
            self._name(max(repeats, key=lambda e: (counts[e] - 1) * self._width(e)))

    def _narrow(self, expr: Basic, room: float) -> None:
        """Name parts of an expression until it fits. Sums and matrices go first: they can be broken."""
        if isinstance(expr, MatrixBase):
            wide = [e for e in dict.fromkeys(expr) if self._width(e) > room / expr.cols - 20]
            for entry in [e for e in wide if e not in self.named and self._width(e) > _WORTH_NAMING]:
                self._name(entry)
        while self._width(expr) > room and len(self.named) < _MOST_NAMES:
            parts = [e for e in self._parts(expr) if e != expr and e not in self.named]
            parts = [e for e in parts if self._width(e) > _WORTH_NAMING]
            if not parts:
                return
            self._name(max(parts, key=lambda e: self._width(e) * (2 if e.is_Add or e.is_Matrix else 1)))

    def _broken(self, before: str, expr: Basic) -> list[str]:
        if width(before) + self._width(expr) <= LINE:
            return [before + self.printer.tex(expr)]
        if not expr.is_Add or expr in self.printer.labels:
            self._narrow(expr, LINE - min(width(before), 40))
            return packed([before.strip(), self.printer.tex(expr)], indent=_INDENT)
        terms = self.printer.signed_terms(expr)
        for _, term in terms:
            self._narrow(term, LINE - 55)
        pieces = [f"{{}} {sign} {self.printer.term(sign, term)}" for sign, term in terms]
        first = pieces[0][3:].removeprefix("+ ")
        return packed([before.strip(), first, *pieces[1:]], indent=2 * _INDENT)

    def fits_unbroken(self) -> bool:
        return all(width(before) + self._width(expr) <= LINE for before, expr in self.equations)

    def lines(self) -> tuple[list[str], list[str]]:
        """The lines of the equations, and those of the definitions."""
        count = -1
        while count != len(self.named):  # A late name may shorten an earlier line.
            self._rename_in_reading_order()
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
