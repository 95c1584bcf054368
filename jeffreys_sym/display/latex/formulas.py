"""Math-mode LaTeX for a paper. It needs amsmath and amssymb only."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sympy import (
    Basic,
    ImmutableMatrix,
    Indexed,
    MatrixBase,
    Or,
    Piecewise,
    Rel,
    S,
    Symbol,
)
from sympy.core.function import AppliedUndef
from sympy.functions import besseli, elliptic_e, elliptic_k

from jeffreys_sym.algebra.ranges import Domain, Range
from jeffreys_sym.display.chained_bounds import clauses_of
from jeffreys_sym.display.integral_names import integral_definitions, integral_names
from jeffreys_sym.display.latex.arithmetic import Names
from jeffreys_sym.display.latex.caching import holds
from jeffreys_sym.display.latex.layout import LINE, Layout, Line, entries, packed
from jeffreys_sym.display.latex.matrix_notation import Gradient, in_matrix_notation
from jeffreys_sym.display.latex.notation import NotationPrinter, shown
from jeffreys_sym.display.latex.width import width
from jeffreys_sym.display.normal_functions import in_normal_functions

_RELATIONS = {"=": "=", "∝": r"\propto"}
# What a bare formula leaves for the left side that its user will write, in points.
_LEFT_SIDE = 30
# In points: a wider left side may take a line of its own, and a list of arguments is cut short.
_WIDE_LEFT = 110
Equation = tuple[Basic | None, str, Basic]
"""The left side, "=" or "∝", and the right side."""


def _immutable(expr: Any) -> Basic:
    return (
        ImmutableMatrix(expr) if isinstance(expr, MatrixBase) else S(expr) if isinstance(expr, int) else expr
    )


def latex(expr: Basic | MatrixBase, *, names: Names | None = None) -> str:
    """One line. `names` maps symbols, or their names, to the user's own LaTeX."""
    expr = _immutable(expr)
    printer = NotationPrinter([expr], names)
    (written,), letters = in_matrix_notation(in_normal_functions([expr]))
    sides = (f"{printer.tex(left)} = {printer.tex(right)}" for left, right in letters)
    return r",\quad ".join([printer.tex(written), *sides])


def _range(r: Range, printer: NotationPrinter) -> str:
    name, low, high = (printer.tex(part) for part in (r.symbol, r.low, r.high))
    no_low, no_high = r.low is S.NegativeInfinity, r.high is S.Infinity
    if no_low and no_high:
        return rf"{name} \in \mathbb{{{'Z' if r.integer else 'R'}}}"
    if r.integer:
        if no_low or no_high:
            listed = (
                [r"\dots", printer.tex(r.high - 1), high]
                if no_low
                else [low, printer.tex(r.low + 1), r"\dots"]
            )
        else:
            listed = [low, high] if r.high - r.low == 1 else [low, r"\dots", high]
        return rf"{name} \in \{{{', '.join(listed)}\}}"
    if no_high:
        return " ".join([name, r"\geq" if r.low_closed else ">", low])
    below = [] if no_low else [low, r"\leq" if r.low_closed else "<"]
    return " ".join([*below, name, r"\leq" if r.high_closed else "<", high])


def latex_ranges(domain: Domain, *, names: Names | None = None) -> str:
    """The ranges and the constraints of a domain, on one line."""
    ends = [part for r in domain.ranges for part in (r.symbol, r.low, r.high)]
    printer = NotationPrinter([*ends, *domain.constraints], names)
    ranges = [_range(r, printer) for r in domain.ranges]
    return r",\quad ".join(ranges + [f"{printer.tex(positive)} > 0" for positive in domain.constraints])


def _shown_by_cases(expr: Basic, conditions: Basic) -> bool:
    """Whether the cases already say that the value is infinite where the conditions fail."""
    if not isinstance(expr, Piecewise) or expr.args[-1].args != (S.Infinity, S.true):
        return False
    cases = Or(*(case.cond for case in expr.args[:-1]))
    first, second = (c.xreplace({r: r.canonical for r in c.atoms(Rel)}) for c in (cases, conditions))
    return bool(first == second)


def _for_all(clause: Basic, printer: NotationPrinter) -> str:
    free = {index for entry in clause.atoms(Indexed) for index in entry.indices} & clause.free_symbols
    return "".join(rf" \text{{ for all }} {printer.tex(index)}" for index in sorted(free, key=str))


def _rows(
    printer: NotationPrinter, equation: Equation, stated: bool, indices: Sequence[Symbol]
) -> list[Line]:
    """An equation's rows, before any is broken. Unless it is `stated`, the left side only names entries."""
    left, relation, right = equation[0], _RELATIONS[equation[1]], shown(equation[2])
    head = "" if left is None else printer.tex(left)
    if isinstance(left, AppliedUndef) and len(left.args) > 4 and width(head) > _WIDE_LEFT:
        first, second, *_, last = map(printer.tex, left.args)
        head = rf"{head.partition('(')[0]}({first}, {second}, \dots, {last})"
    before = f"{head} {relation} " if stated and head else ""
    if width(before) + width(printer.tex(right)) <= LINE - (0 if before else _LEFT_SIDE):
        return [(before, right)]
    if isinstance(left, Gradient) and isinstance(right, MatrixBase) and len(indices) == right.rows:
        bare = printer.tex(left.args[0].xreplace({f: Symbol(f.name) for f in left.atoms(AppliedUndef)}))
        return [
            (rf"\partial_{{{printer.tex(by)}}} {bare} {relation} ", e)
            for by, e in zip(indices, right, strict=True)
        ]
    if isinstance(right, MatrixBase):
        return entries(right, head or "M", [printer.tex(index) for index in indices])
    if width(before) > _WIDE_LEFT and not isinstance(left, AppliedUndef):
        return [("", left), (rf"\qquad {{}} {relation} ", right)]
    return [(before, right)]


def _laid_out(
    printer: NotationPrinter,
    equations: Sequence[Equation],
    stated: bool = True,
    indices: Sequence[Symbol] = (),
    abbreviate: bool = False,
    name_integrals: bool = True,
) -> tuple[list[str], list[str]]:
    """The equations' lines, and those that define their names and state their conventions."""
    proportional = stated and all(relation == "∝" for _, relation, _ in equations)
    rights, letters = in_matrix_notation(
        in_normal_functions([right for *_, right in equations], proportional)
    )
    if name_integrals and (names := integral_names(rights)):
        rights = [right.xreplace(names) for right in rights]
        letters += integral_definitions(names)
    rows = [
        row
        for (left, relation, _), right in zip(equations, rights, strict=True)
        for row in _rows(printer, (left, relation, right), stated, indices)
    ]
    for place, (words, formula) in enumerate(letters):
        rows.append(((r"\qquad " if place else r"\text{where } ") + f"{printer.tex(words)} = ", formula))
    heads = [printer.tex(left) for left, _, _ in equations if left is not None]
    layout = Layout(printer, rows, [head.partition("(")[0] for head in heads])
    if abbreviate or not layout.fits_unbroken():
        layout.name_repeats(eagerly=abbreviate)
    lines, definitions = layout.lines(continued=bool(letters))
    if stated and any(holds(right, elliptic_k, elliptic_e) for _, _, right in equations):
        definitions.append(r"\text{(an elliptic integral's argument is the square of its modulus)}")
    if stated and any(h.startswith("I_") for h in heads) and any(holds(e[2], besseli) for e in equations):
        definitions.append(r"\text{(an $I$ with an argument is a modified Bessel function)}")
    return lines, definitions


def system_lines(
    equations: Sequence[Equation], names: Names | None = None, indices: Sequence[Symbol] = ()
) -> list[str]:
    """The lines of several equations that are displayed together, and so share their names for parts."""
    equations = [(left, relation, _immutable(right)) for left, relation, right in equations]
    sides = [side for left, _, right in equations for side in (left, right) if side is not None]
    lines, definitions = _laid_out(
        NotationPrinter([*sides, *indices], names), equations, indices=indices, name_integrals=False
    )
    return lines + definitions


def formula_lines(
    expr: Basic | MatrixBase,
    *,
    left: Basic | None = None,
    relation: str = "=",
    conditions: Basic = S.true,
    equation: bool = False,
    names: Names | None = None,
    abbreviate: bool = False,
    indices: Sequence[Symbol] = (),
) -> list[str]:
    """The lines of `latex_formula`."""
    expr = _immutable(expr)
    everything = [expr, conditions, *indices, *([] if left is None else [left])]
    printer = NotationPrinter(everything, names)
    stated = equation and conditions is not S.true and not _shown_by_cases(expr, conditions)
    clauses = clauses_of(conditions) if stated else []
    provisos = [printer.tex(clause) + _for_all(clause, printer) for clause in clauses]
    lines, definitions = _laid_out(printer, [(left, relation, expr)], equation, indices, abbreviate)
    if not provisos:
        return lines + definitions
    if len(lines) == 1 and not definitions:
        return packed([f"{piece}," for piece in [*lines, *provisos][:-1]] + provisos[-1:], r"\quad ")
    provisos[0] = rf"\text{{for }} {provisos[0]}"
    return lines + definitions + packed([f"{p}," for p in provisos[:-1]] + provisos[-1:], r"\quad ")


def aligned(lines: Sequence[str], environment: str = "aligned") -> str:
    """Lines under each other, flush left."""
    body = " \\\\\n".join(f"& {line}" for line in lines)
    return f"\\begin{{{environment}}}\n{body}\n\\end{{{environment}}}"


def latex_formula(expr: Basic | MatrixBase, **options: Any) -> str:
    """A result that fits the text width of a plain article. The options are those of `formula_lines`.

    With `equation`, it is `left relation expr, conditions`. What is too wide is broken into lines, with a
    matrix listed by entries (subscripted by `indices`) and with long or repeated parts named. With
    `abbreviate`, repeated parts are named even where the result would fit.
    """
    lines = formula_lines(expr, **options)
    return lines[0] if len(lines) == 1 else aligned(lines)
