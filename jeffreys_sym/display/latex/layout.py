"""Fitting a formula to the page: entries listed, sums broken, and subexpressions named."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from sympy import Basic, Expr, Indexed, MatrixBase, Symbol, default_sort_key

from jeffreys_sym.display.latex.caching import contents, free_symbols, holds
from jeffreys_sym.display.latex.matrix_notation import Outer, Row
from jeffreys_sym.display.latex.notation import NotationPrinter, shown
from jeffreys_sym.display.latex.symbols import latex_name, side_by_side
from jeffreys_sym.display.latex.width import TEXT_WIDTH, width

LINE = TEXT_WIDTH - 25
"""Leaves room for an equation number."""

_INDENT, _WHERE = r"\qquad ", r"\text{where } "
# Letters that name no standard function. M is a matrix that has no name of its own.
_LETTERS = "ACDFGHLPQRSTUVW"
# In points: a name does not pay for anything narrower.
_WORTH_REPEATING, _WORTH_NAMING = 45, 22
_MOST_NAMES, _MOST_PASSES = 500, 6

Line = tuple[str, Basic | None]
"""The LaTeX before a formula, and the formula. A note has no formula."""


def packed(pieces: Iterable[str], joint: str = " ", indent: str = "") -> list[str]:
    """The pieces in order, on as few lines as hold them."""
    lines: list[str] = []
    used = 0.0
    for piece in pieces:
        used += width(joint + piece)
        if lines and used <= LINE:
            lines[-1] += joint + piece
        else:
            lines.append(indent + piece if lines else piece)
            used = width(lines[-1])
    return lines


class Layout:
    """Lines that each fit. `taken` holds the LaTeX that a name must differ from."""

    def __init__(self, printer: NotationPrinter, equations: Sequence[Line], taken: Iterable[str]) -> None:
        self.printer, self.equations = printer, equations
        self._formulas = [expr for _, expr in equations if expr is not None]
        entries = [a for expr in self._formulas for a in contents(expr)[1] if isinstance(a, Indexed)]
        indices = {index for entry in entries for index in entry.indices}
        self._free = frozenset().union(*map(free_symbols, self._formulas)) - indices
        self._taken = {*taken, *map(printer.tex, printer.symbols)}
        self.named: list[Basic] = []
        self._names = self._unused_names()

    def _unused_names(self) -> Iterator[str]:
        numbered = (f"{letter}{n}" for n in itertools.count(1) for letter in _LETTERS)
        return (name for name in itertools.chain(_LETTERS, numbered) if latex_name(name) not in self._taken)

    def _name(self, expr: Basic) -> None:
        # Under an integral or a sum, a part is a function of the bound variables, or has their index.
        bound = sorted(free_symbols(expr) - self._free, key=default_sort_key)
        indices = {i for atom in contents(expr)[1] if isinstance(atom, Indexed) for i in atom.indices}
        lowered = ",".join(self.printer.tex(s) for s in bound if s in indices)
        arguments = ", ".join(self.printer.tex(s) for s in bound if s not in indices)
        label = latex_name(next(self._names), lowered)
        if isinstance(expr, Row) or holds(expr, Outer) or expr.is_Matrix:
            label = rf"\mathbf{{{label[0]}}}{label[1:]}"
        self.printer.label(expr, f"{label}({arguments})" if arguments else label)
        self.named.append(expr)

    def _rename_in_reading_order(self) -> None:
        """Letter the names, and order their definitions, by first use. Drop those that no longer pay."""
        for expr in self.named:
            if self._width(expr) <= _WORTH_NAMING:
                self.printer.label(expr, None)
        waiting = {expr for expr in self.named if expr in self.printer.labels}
        self.named, self._names = [], self._unused_names()
        order: list[Basic] = []
        for expr in itertools.chain(self._formulas, order):  # The order grows meanwhile.
            new = [part for part in (expr, *self.printer.parts(expr)) if part in waiting]
            waiting.difference_update(new)
            order += new
        for expr in waiting:
            self.printer.label(expr, None)
        for expr in order:
            self._name(expr)

    def _parts(self, expr: Basic) -> dict[Basic, int]:
        """The printed parts that could take a name, with their counts."""
        return {
            part: count
            for part, count in self.printer.parts(expr).items()
            if isinstance(part, Expr)
            and (isinstance(part, MatrixBase) or not (part.is_Matrix or isinstance(part, Outer)))
            and part not in self.printer.labels
        }

    def _width(self, expr: Basic) -> float:
        return width(self.printer.spelled(expr))

    def name_repeats(self) -> None:
        while len(self.named) < len(_LETTERS):
            counts = Counter(expr for expr in self._formulas if expr not in self.printer.labels)
            for expr in [*counts.elements(), *self.named]:
                counts.update(self._parts(expr))
            repeats = [e for e, n in counts.items() if n > 1 and not e.is_Atom and holds(e, Symbol)]
            repeats = [e for e in repeats if self._width(e) * (0.85 if e.is_Add else 1.25) > _WORTH_REPEATING]
            if not repeats:
                return
            self._name(max(repeats, key=lambda e: (counts[e] - 1) * self._width(e)))

    def _narrow(self, expr: Basic, room: float) -> None:
        """Name parts of an expression until it fits."""

        def merit(part: Basic) -> float:
            # Sums and matrices go first, as they can be broken. Naming nearly all would only move the trouble.
            size = self._width(part)
            if part.is_Add or part.is_Matrix or isinstance(part, Row):
                return 2 * size
            return size if size < LINE - 55 else 1 / size

        if isinstance(expr, MatrixBase) and shown(expr) is expr:
            for entry in dict.fromkeys(expr):
                wide = width(self.printer.peek(entry)) > max(room / expr.cols - 20, _WORTH_NAMING)
                if wide and not entry.is_Atom and entry not in self.printer.labels:
                    self._name(entry)
        while self._width(expr) > room and len(self.named) < _MOST_NAMES:
            parts = [e for e in self._parts(expr) if self._width(e) > _WORTH_NAMING]
            if not parts:
                return
            self._name(max(parts, key=merit))

    def _broken(self, before: str, expr: Basic) -> list[str]:
        """The expression spelled out."""
        if width(before) + self._width(expr) <= LINE:
            return [before + self.printer.spelled(expr)]
        if isinstance(expr, Row):
            pieces = [f"{self.printer.tex(item)}," for item in expr.args]
            return packed([f"{before}({pieces[0]}", *pieces[1:-1], f"{pieces[-1][:-1]})"], indent=2 * _INDENT)
        if not expr.is_Add or self.printer.over(expr) > 1:
            self._narrow(expr, LINE - width(before))
            return [before + self.printer.spelled(expr)]
        terms = self.printer.signed_terms(expr)
        for place, (_, term) in enumerate(terms):
            if term not in self.printer.labels:
                self._narrow(term, LINE - (max(width(before), 55) if place == 0 else 55))
        pieces = [f"{{}} {sign} {self.printer.term(sign, term)}" for sign, term in terms]
        lines = packed([before + pieces[0][3:].removeprefix("+ "), *pieces[1:]], indent=2 * _INDENT)
        return [re.sub(r"(?<!\\qquad) \{\}(?= [-+] )", "", line) for line in lines]

    def _equation(self, before: str, expr: Basic | None) -> list[str]:
        if expr is None or expr in self.printer.labels:
            return [before + ("" if expr is None else self.printer.labels[expr])]
        return self._broken(before, expr)

    def fits_unbroken(self) -> bool:
        return all(e is None or width(before) + self._width(e) <= LINE for before, e in self.equations)

    def lines(self) -> tuple[list[str], list[str]]:
        """The lines of the equations, and those of the definitions."""
        for _ in range(_MOST_PASSES):  # A late name may shorten an earlier line.
            if self.named:
                self._rename_in_reading_order()
            count = len(self.named)
            equations = [line for equation in self.equations for line in self._equation(*equation)]
            definitions: list[str] = []
            for expr in self.named:  # The list may grow meanwhile.
                start = _INDENT if definitions else _WHERE
                definitions += self._broken(f"{start}{self.printer.labels[expr]} = ", expr)
            if count == len(self.named):
                break
        return equations, definitions


def entries(matrix: MatrixBase, head: str, indices: Sequence[str]) -> list[Line]:
    """An equation for each entry that is not 0 or a mirror image, and a line that says so."""
    symmetric = matrix.rows > 1 and matrix == matrix.T
    head = f"{{{head}}}" if "_" in head else head if "(" not in head else f"[{head}]"
    found: list[Line] = []
    zeros = False
    for i, j in itertools.product(range(matrix.rows), range(matrix.cols)):
        places = [i] if matrix.cols == 1 else [i, j]
        marks = [indices[k] if len(indices) >= max(matrix.shape) else str(k + 1) for k in places]
        zeros |= matrix[i, j] == 0
        if matrix[i, j] != 0 and not (symmetric and j < i):
            found.append((f"{head}_{{{side_by_side(marks)}}} = ", matrix[i, j]))
    mirrored = symmetric and any(i != j for i, j in matrix.todok())
    notes = ["symmetric"] * mirrored + ["the other entries are 0"] * zeros
    return [*found, (rf"\text{{({'; '.join(notes)})}}", None)] if notes else found
