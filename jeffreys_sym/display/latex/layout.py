"""Fitting a formula to the page: entries listed, sums broken, and subexpressions named."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from sympy import Basic, Expr, Indexed, MatrixBase, Mul, S, Symbol, default_sort_key

from jeffreys_sym.display.latex.caching import contents, free_symbols, holds
from jeffreys_sym.display.latex.matrix_notation import Outer, Row
from jeffreys_sym.display.latex.notation import NotationPrinter, shown
from jeffreys_sym.display.latex.symbols import latex_name, side_by_side
from jeffreys_sym.display.latex.width import TEXT_WIDTH, width
from jeffreys_sym.steps import Label, Mean

LINE = TEXT_WIDTH - 25
"""Leaves room for an equation number."""

_INDENT, _WHERE = r"\qquad ", r"\text{where } "
# Letters that name no standard function. M is a matrix that has no name of its own.
_LETTERS = "ACDFGHLPQRSTUVW"
# In points: a name does not pay for anything narrower.
_WORTH_REPEATING, _WORTH_NAMING = 45, 22
# In points: the width of a name, and the room that a continued line loses to its indent and its sign.
_NAME, _CONTINUED = 15, 55
# Brackets that are broken over lines, from the outside in. What lies deeper is named.
_BROKEN_FENCES = (("[", "]"), ("(", ")"))
# These keep a huge formula from stalling the layout.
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
        numbered = (label for expr in self._formulas if holds(expr, Label) for label in expr.atoms(Label))
        self._letters = sorted({*_LETTERS} - {label.args[0].name for label in numbered})
        self.named: list[Basic] = []
        self._names = self._unused_names()

    def _unused_names(self) -> Iterator[str]:
        numbered = (f"{letter}{n}" for n in itertools.count(1) for letter in self._letters)
        return (
            name for name in itertools.chain(self._letters, numbered) if latex_name(name) not in self._taken
        )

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
            and (
                isinstance(part, MatrixBase) or not (part.is_Matrix or isinstance(part, Outer | Label | Mean))
            )
            and part not in self.printer.labels
        }

    def _width(self, expr: Basic) -> float:
        return width(self.printer.spelled(expr))

    def name_repeats(self, eagerly: bool) -> None:
        """Name the long parts that repeat. Unless it is done `eagerly`, a name must save about half a line."""
        while len(self.named) < len(_LETTERS):
            counts = Counter(expr for expr in self._formulas if expr not in self.printer.labels)
            for expr in [*counts.elements(), *self.named]:
                counts.update(self._parts(expr))
            repeats = [e for e, n in counts.items() if n > 1 and not e.is_Atom and holds(e, Symbol)]
            repeats = [e for e in repeats if self._width(e) * (0.85 if e.is_Add else 1.25) > _WORTH_REPEATING]
            if not eagerly:
                repeats = [e for e in repeats if (counts[e] - 1) * (self._width(e) - _NAME) > LINE / 2]
                # A short polynomial is read faster than its name is looked up.
                repeats = [
                    e for e in repeats if self._width(e) > 2 * _WORTH_REPEATING or not e.is_polynomial()
                ]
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
            return size if size < min(LINE - _CONTINUED, 0.7 * self._width(expr)) else 1 / size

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
        first, *others = self._pieces(expr, LINE - width(before), 0)
        # A short last term must not stand alone on a line.
        if (
            len(others) > 1
            and width(others[-1]) < _WORTH_REPEATING
            and width(" ".join(others[-2:])) < LINE - width(2 * _INDENT)
        ):
            others[-2:] = [" ".join(others[-2:])]
        lines = packed([before + first, *others], indent=2 * _INDENT)
        return [re.sub(r"(?<!\\qquad) \{\}(?: \\times(?= )|(?= [-+] ))", "", line) for line in lines]

    def _pieces(self, expr: Basic, room: float, depth: int) -> list[str]:
        """The expression, cut where a line may break. The first piece fits in `room`, and the others on a line.

        `depth` counts the broken brackets around it.
        """
        printer, later = self.printer, LINE - _CONTINUED - 25 * depth
        if expr.is_Add and printer.over(expr) == 1:
            pieces: list[str] = []
            for sign, term in printer.signed_terms(expr):
                space = later if pieces else min(room - 10, later)
                is_whole = term in printer.labels or self._width(term) <= space
                first, *others = [printer.term(sign, term)] if is_whole else self._pieces(term, space, depth)
                pieces += [f"{{}} {sign} {first}" if pieces else sign.strip("+") + first, *others]
            return pieces
        if depth < len(_BROKEN_FENCES) and (long := self._longest_sum(expr)) is not None:
            (base, power), rest = long.as_base_exp(), Mul(*(f for f in Mul.make_args(expr) if f != long))
            front = "" if rest == 1 else "-" if rest == -1 else printer.term("-", rest)
            if width(front) < room:
                return self._bracketed(front, base, power, room, depth)
        self._narrow(expr, room)
        return [printer.spelled(expr)]

    def _longest_sum(self, expr: Basic) -> Expr | None:
        """The factor at which a product can be broken: a long sum above the bar, or a root of one."""

        def is_breakable(factor: Basic) -> bool:
            base, power = factor.args if factor.is_Pow else (factor, S.One)
            is_named = factor in self.printer.labels or base in self.printer.labels
            if is_named or not (power.is_Rational and power > 0):
                return False
            return bool(base.is_Add or (power != 1 and base.is_Mul and self._longest_sum(base) is not None))

        factors = filter(is_breakable, Mul.make_args(expr) if expr.is_Mul or expr.is_Pow else ())
        long = max(factors, key=self._width, default=None)
        return long if long is not None and self._width(long) > self._width(expr) / 2 else None

    def _bracketed(self, front: str, base: Expr, power: Expr, room: float, depth: int) -> list[str]:
        """front·[base]^power, with the brackets running over several lines if one line will not hold them."""
        later, is_factor = LINE - _CONTINUED - 25 * depth - 15, front not in ("", "-")
        if width(front) > _CONTINUED and width(whole := self.printer.term("-", base**power)) <= later:
            return [front, rf"{{}} \times {whole}"]
        size = r"\bigg" if re.search(r"\\(frac|int|sum)", self.printer.peek(base)) else r"\big"
        left, right = _BROKEN_FENCES[depth]
        first, *others = self._pieces(base, (later if is_factor else room) - 30, depth + 1)
        pieces = [f"{size}l{left} {first}", *others]
        pieces[-1] += f" {size}r{right}" + (f"^{{{power}}}" if power != 1 else "")
        return (
            [front, rf"{{}} \times {pieces[0]}", *pieces[1:]]
            if is_factor
            else [front + pieces[0], *pieces[1:]]
        )

    def _equation(self, before: str, expr: Basic | None) -> list[str]:
        if expr is None or expr in self.printer.labels:
            return [before + ("" if expr is None else self.printer.labels[expr])]
        return self._broken(before, expr)

    def _definition(self, start: str, expr: Basic) -> list[str]:
        """The lines that define a name. A wide matrix is listed by entries, which then need no names."""
        label = self.printer.labels[expr]
        if not isinstance(expr, MatrixBase) or width(f"{start}{label} = ") + self._width(expr) <= LINE:
            return self._broken(f"{start}{label} = ", expr)
        rows = enumerate(entries(expr, label, ()))
        return [
            line
            for k, (left, entry) in rows
            for line in self._equation((_INDENT if k else start) + left, entry)
        ]

    def fits_unbroken(self) -> bool:
        return all(e is None or width(before) + self._width(e) <= LINE for before, e in self.equations)

    def lines(self, continued: bool) -> tuple[list[str], list[str]]:
        """The lines of the equations, and those of the definitions, which may have `continued` a list."""
        for _ in range(_MOST_PASSES):  # A late name may shorten an earlier line.
            if self.named:
                self._rename_in_reading_order()
            count = len(self.named)
            equations = [line for equation in self.equations for line in self._equation(*equation)]
            definitions: list[str] = []
            for expr in self.named:  # The list may grow meanwhile.
                start = _INDENT if definitions or continued else _WHERE
                definitions += self._definition(start, expr)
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
