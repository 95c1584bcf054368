"""Math-mode LaTeX for a paper. It needs amsmath and amssymb only."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sympy import And, Basic, ImmutableMatrix, MatrixBase, Or, Piecewise, S, Symbol, default_sort_key
from sympy.functions import elliptic_e, elliptic_k

from jeffreys_sym.algebra.ranges import Domain, Range
from jeffreys_sym.export.latex_layout import LINE, Layout, entries, packed
from jeffreys_sym.export.latex_printer import Names, Printer
from jeffreys_sym.export.latex_width import width

_RELATIONS = {"=": "=", "∝": r"\propto"}
# What a bare formula leaves for the left side that its user will write, in points.
_LEFT_SIDE = 30


def _immutable(expr: Any) -> Basic:
    return (
        ImmutableMatrix(expr) if isinstance(expr, MatrixBase) else S(expr) if isinstance(expr, int) else expr
    )


def latex(expr: Basic | MatrixBase, *, names: Names | None = None) -> str:
    """One line. `names` maps symbols, or their names, to the user's own LaTeX."""
    expr = _immutable(expr)
    return Printer([expr], names).tex(expr)


def _range(r: Range, printer: Printer) -> str:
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
    ends = [part for r in domain.ranges for part in (r.symbol, r.low, r.high)]
    printer = Printer([*ends, *domain.constraints], names)
    ranges = [_range(r, printer) for r in domain.ranges]
    return r",\quad ".join(ranges + [f"{printer.tex(positive)} > 0" for positive in domain.constraints])


def _shown_by_cases(expr: Basic, conditions: Basic) -> bool:
    """Whether the cases already say that the value is infinite where the conditions fail."""
    if not isinstance(expr, Piecewise) or expr.args[-1].args != (S.Infinity, S.true):
        return False
    return bool(Or(*(case.cond for case in expr.args[:-1])) == conditions)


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
    printer = Printer(everything, names)
    head = "" if left is None else printer.tex(left)
    before = f"{head} {_RELATIONS[relation]} " if equation and head else ""
    clauses = (
        sorted(And.make_args(conditions), key=default_sort_key)
        if equation and conditions is not S.true and not _shown_by_cases(expr, conditions)
        else []
    )
    provisos = [printer.tex(clause) for clause in clauses]

    free = {symbol for part in everything for symbol in part.free_symbols}
    equations = [(before, expr)]
    notes: list[str] = []
    too_wide = width(before + printer.tex(expr)) > LINE - (0 if before else _LEFT_SIDE)
    if too_wide and isinstance(expr, MatrixBase):
        equations, notes = entries(expr, head or "M", [printer.tex(index) for index in indices])
    layout = Layout(printer, equations, free)
    if abbreviate or not layout.fits_unbroken():
        layout.name_repeats()
    lines, definitions = layout.lines()
    if equation and expr.has(elliptic_k, elliptic_e):
        definitions.append(r"\text{(an elliptic integral's argument is the square of its modulus)}")
    if not provisos:
        return lines + notes + definitions
    if len(lines) == 1 and not definitions:
        return packed([f"{piece}," for piece in [*lines, *provisos][:-1]] + provisos[-1:], r"\quad ")
    provisos[0] = rf"\text{{for }} {provisos[0]}"
    return lines + notes + definitions + packed([f"{p}," for p in provisos[:-1]] + provisos[-1:], r"\quad ")


def aligned(lines: Sequence[str], environment: str = "aligned") -> str:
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
