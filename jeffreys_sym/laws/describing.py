"""Showing a law as it was understood."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping

import sympy

from jeffreys_sym.domains import Domain
from jeffreys_sym.inputs import Name
from jeffreys_sym.laws.chaining import Chain
from jeffreys_sym.laws.law import Law
from jeffreys_sym.parsing import Scope, read_names, write_ranges, write_text


class DeclaredRanges(Mapping[sympy.Symbol, sympy.Set]):
    """The symbols of a declaration, in order, each with its range as a SymPy set. It prints as text.

    Examples
    --------
    >>> families.normal.params["sigma"]
    Interval.open(0, oo)
    """

    def __init__(self, domain: Domain, scope: Scope) -> None:
        self._domain, self._outer = domain, scope.outer

    @property
    def constraints(self) -> tuple[sympy.Gt, ...]:
        """The inequalities that hold besides the ranges.

        Returns
        -------
        tuple of sympy.Gt

        Examples
        --------
        >>> families.generalized_pareto.support.constraints
        (1 + x*xi/sigma > 0,)
        """
        return tuple(sympy.Gt(c.xreplace(self._outer), 0, evaluate=False) for c in self._domain.constraints)

    def __getitem__(self, key: Name) -> sympy.Set:
        try:
            (symbol,) = read_names(key, Scope.of(self._domain.symbols))
        except ValueError:
            raise KeyError(key) from None
        span = self._domain[symbol].xreplace(self._outer)
        if span.integer:
            return sympy.Range(span.low, span.high + 1)
        return sympy.Interval(span.low, span.high, not span.low_closed, not span.high_closed)

    def __iter__(self) -> Iterator[sympy.Symbol]:
        return (self._outer.get(symbol, symbol) for symbol in self._domain.symbols)

    def __len__(self) -> int:
        return len(self._domain.ranges)

    def __repr__(self) -> str:
        return write_ranges(self._domain)

    def _repr_latex_(self) -> str:
        from jeffreys_sym.display.latex.formulas import latex_ranges

        return f"${latex_ranges(self._domain)}$"


def _repetition(law: Law, write: Callable[[sympy.Expr], str], words: Callable[[str], str]) -> str:
    assert law.repeats is not None
    text = write(law.repeats.count) + words(
        f" {'correlated' if law.is_jointly_normal else 'independent'} observations"
    )
    if law.repeats.varying:
        text += words(", each with its own ") + ", ".join(map(write, law.repeats.varying))
    return (
        text
        if law.repeats.copies == 1
        else text + words(", taken ") + write(law.repeats.copies) + words(" times")
    )


def _chain(law: Chain, write: Callable[[sympy.Expr], str], words: Callable[[str], str]) -> str:
    earlier, later = map(write, law.support.symbols)
    return write(law.length) + words(" states, of which ") + earlier + words(" precedes ") + later


def as_text(law: Law) -> str:
    """The law as `print` shows it."""
    from jeffreys_sym.display.plain_text import formula_text

    rows = [("density", formula_text(law.density)), ("support", write_ranges(law.support))]
    rows += [("atom", f"{formula_text(atom.mass)} at {write_text(atom.location)}") for atom in law.atoms]
    rows += [
        (name, write_ranges(d)) for name, d in (("params", law.params), ("known", law.known)) if d.ranges
    ]
    rows += [("repeats", _repetition(law, write_text, str))] if law.repeats else []
    if isinstance(law, Chain):
        rows += [("start", write_text(law.start)), ("chain", _chain(law, write_text, str))]
    return "\n".join(["Model", *(f"  {name + ':':9}{text}" for name, text in rows)])


def as_latex(law: Law) -> str:
    """The law as a notebook shows it."""
    from jeffreys_sym.display.latex.formulas import aligned, formula_lines, latex, latex_ranges

    lines = formula_lines(law.density, left=sympy.Function("p")(*law.support.symbols), equation=True)
    for atom in law.atoms:
        lines += formula_lines(atom.mass, left=sympy.Function("P")(atom.location), equation=True)
    for name, domain in (("support", law.support), ("parameters", law.params), ("known", law.known)):
        lines += [rf"\text{{{name}: }} {latex_ranges(domain)}"] if domain.ranges else []
    if law.repeats:
        lines.append(_repetition(law, latex, r"\text{{{}}}".format))
    if isinstance(law, Chain):
        lines += formula_lines(law.start, left=sympy.Function("p")(law.support.symbols[0]), equation=True)
        lines.append(_chain(law, latex, r"\text{{{}}}".format))
    return aligned(lines)
