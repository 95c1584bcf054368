"""A derivation, for a terminal, a notebook or an appendix."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from sympy import Basic, MatrixBase, Symbol
from sympy.core.function import AppliedUndef

from jeffreys_sym.display.latex.formulas import aligned, latex, system_lines
from jeffreys_sym.display.latex.notation import Names
from jeffreys_sym.display.latex.symbols import escape
from jeffreys_sym.display.plain_text import in_ascii
from jeffreys_sym.parsing import write_text
from jeffreys_sym.steps import Step

_TERMINAL_WIDTH = 100


def _renamed(step: Step, outer: Mapping[Symbol, Symbol]) -> Step:
    def rename(expr: Basic) -> Basic:
        if expr.is_Relational or expr.is_Boolean:
            # Assumptions would turn a range, x > 0, into True when it is renamed or unpickled.
            return expr.xreplace({s: Symbol(outer.get(s, s).name) for s in expr.atoms(Symbol)})
        return expr.xreplace(outer)

    equations = tuple(
        (left if left is None else rename(left), rename(right)) for left, right in step.equations
    )
    return replace(step, equations=equations, inline=tuple(map(rename, step.inline)))


def _relation(left: Basic | None) -> str:
    """A prior is known up to a constant."""
    return "∝" if isinstance(left, AppliedUndef) and left.name == "pi" else "="


def _sentence(step: Step, words: Callable[[str], str], formula: Callable[[Basic], str]) -> str:
    pieces = re.split(r"\{(\d+)\}", step.text) if step.inline else [step.text]
    return "".join(formula(step.inline[int(p)]) if i % 2 else words(p) for i, p in enumerate(pieces))


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>$&#|~]", lambda found: f"&#{ord(found[0])};", text)


def _typeset(text: str) -> str:
    """Text for an appendix, where 2e-15 is written with a power of ten."""
    text = re.sub(r"(?<![\w.])(\d(?:\.\d+)?)e-0*(\d+)\b", r"$\1 \\times 10^{-\2}$", escape(text))
    return text.replace(r"$1 \times ", "$")


def _plain(left: Basic | None, right: Basic) -> str:
    relation = "is proportional to" if _relation(left) == "∝" else "="
    before = "    " if left is None else f"    {write_text(left)} {relation} "
    if not isinstance(right, MatrixBase):
        return before + write_text(right)
    rows = [f"[{', '.join(map(write_text, row))}]" for row in right.tolist()]
    return before + "[" + f",\n{' ' * len(before)} ".join(rows) + "]"


def _lines(step: Step, names: Names | None = None) -> list[str]:
    return system_lines([(left, _relation(left), right) for left, right in step.equations], names)


class Explanation:
    """The steps by which a result was really derived."""

    def __init__(self, steps: Iterable[Step], outer: Mapping[Symbol, Symbol] | None = None) -> None:
        self.steps: tuple[Step, ...] = tuple(_renamed(step, outer or {}) for step in steps)

    def __str__(self) -> str:
        blocks = []
        for number, step in enumerate(self.steps, 1):
            lines = textwrap.wrap(
                _sentence(step, in_ascii, write_text),
                _TERMINAL_WIDTH,
                initial_indent="  ",
                subsequent_indent="  ",
                break_long_words=False,
                break_on_hyphens=False,
            )
            blocks.append(
                "\n".join(
                    [f"{number}. {in_ascii(step.title)}", *lines, *(_plain(*e) for e in step.equations)]
                )
            )
        return "\n\n".join(blocks)

    __repr__ = __str__

    def _repr_markdown_(self) -> str:
        blocks = []
        for number, step in enumerate(self.steps, 1):
            text = _sentence(step, _markdown, lambda expr: f"${latex(expr)}$")
            blocks.append(f"**{number}. {_markdown(step.title.rstrip('.'))}.** {text}".strip())
            if lines := _lines(step):
                blocks.append(f"$${lines[0] if len(lines) == 1 else aligned(lines)}$$")
        return "\n\n".join(blocks)

    def latex(self, *, names: Names | None = None) -> str:
        """The body of an appendix. It needs amsmath and amssymb."""
        blocks = []
        for step in self.steps:
            text = _sentence(step, _typeset, lambda expr: f"${latex(expr, names=names)}$")
            block = [rf"\paragraph{{{escape(step.title.rstrip('.'))}.}}", text or r"\leavevmode"]
            if lines := _lines(step, names):
                block.append(rf"\[ {lines[0]} \]" if len(lines) == 1 else aligned(lines, "align*"))
            blocks.append("\n".join(block))
        return "\n\n".join([r"\begingroup\allowdisplaybreaks\sloppy", *blocks, "\\endgroup\n"])
