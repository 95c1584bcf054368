"""A derivation, for a terminal, a notebook or an appendix."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from sympy import Basic, S, Symbol
from sympy.core.function import AppliedUndef

from jeffreys_sym.display.chained_bounds import chained
from jeffreys_sym.display.integral_names import integral_definitions, integral_names
from jeffreys_sym.display.latex.arithmetic import Names
from jeffreys_sym.display.latex.formulas import aligned, latex, system_lines
from jeffreys_sym.display.latex.symbols import escape
from jeffreys_sym.display.normal_functions import in_normal_functions
from jeffreys_sym.display.plain_text import in_ascii, value_text
from jeffreys_sym.display.singularities import REMOVABLE
from jeffreys_sym.parsing import write_text
from jeffreys_sym.steps import Label, Mean, Step

_TERMINAL_WIDTH = 100
# About one screen of a notebook.
_MOST_UNFOLDED_LINES = 32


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
    """The step's text with its formulas put in. A list of bounds is chained, as in 0 < p < 1."""

    def listed(places: str) -> str:
        return ", ".join(map(formula, chained(step.inline[int(k)] for k in re.findall(r"\d+", places))))

    pieces = re.split(r"(\{\d+\}(?:, \{\d+\})*)", step.text) if step.inline else [step.text]
    return "".join(listed(piece) if i % 2 else words(piece) for i, piece in enumerate(pieces))


def _in_normal_functions(step: Step) -> Step:
    """The constant that Φ and φ leave in a mean is moved to the other side of its equation."""
    sides = in_normal_functions(
        [S.Zero if side is None else side for equation in step.equations for side in equation]
    )
    if all(_relation(left) == "∝" for left, _ in step.equations):
        sides[1::2] = in_normal_functions([right for _, right in step.equations], proportional=True)
    equations = []
    for (old, _), left, right in zip(step.equations, sides[::2], sides[1::2], strict=True):
        if isinstance(old, Mean) and left.is_Mul:
            number, left = left.as_independent(Mean)
            right = right / number
        equations.append((None if old is None else left, right))
    return replace(step, equations=tuple(equations))


def _without_repeats(steps: Sequence[Step]) -> Iterator[Step]:
    """The cases of a derivation often share their working, which is then written only once."""
    last: dict[str, Step] = {}
    for step in steps:
        is_repeat = len(step.equations) > 2 and {*last.get(step.title, Step("")).equations} == {
            *step.equations
        }
        last[step.title] = step
        yield Step(step.title, "These are the same as before.") if is_repeat else step


def _for_reading(steps: Sequence[Step]) -> list[Step]:
    """The steps in Φ and φ, and with each open integral defined in the step that first has it."""
    steps = list(map(_in_normal_functions, _without_repeats(steps)))
    names = integral_names([right for step in steps for _, right in step.equations])
    waiting, result = dict(integral_definitions(names)), []
    for step in steps:
        equations = [(left, right.xreplace(names) if names else right) for left, right in step.equations]
        new = [name for name in waiting if any(right.has(name) for _, right in equations)]
        result.append(replace(step, equations=(*equations, *((name, waiting.pop(name)) for name in new))))
    return result


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>$&#|~]", lambda found: f"&#{ord(found[0])};", text)


def _typeset(text: str) -> str:
    """Text for an appendix, where 2e-15 is written with a power of ten."""
    text = re.sub(r"(?<![\w.])(\d(?:\.\d+)?)e-0*(\d+)\b", r"$\1 \\times 10^{-\2}$", escape(text))
    return text.replace(r"$1 \times ", "$")


def _plain(left: Basic | None, right: Basic) -> str:
    relation = "is proportional to" if _relation(left) == "∝" else "="
    before = "    " if left is None else f"    {write_text(left)} {relation} "
    return before + value_text(right, len(before))


def _displays(steps: Sequence[Step], names: Names | None = None) -> Iterator[list[str]]:
    """The LaTeX lines of each step. A metric that follows its entries is subscripted as they were."""
    params: list[Symbol] = []
    for step in steps:
        equations = [(left, _relation(left), right) for left, right in step.equations]
        yield system_lines(equations, names, params if equations and equations[0][0] == Symbol("g") else ())
        if equations:
            pairs = [left.args[2:] for left, *_ in equations if isinstance(left, Label)]
            params = [pair[0] for pair in pairs if len(pair) == 2 and pair[0] == pair[1]]


class Explanation:
    """The steps of a derivation. It prints as text, displays itself in a notebook, and gives LaTeX.

    Parameters
    ----------
    steps : iterable of Step
    outer : dict, optional
        The user's own symbol for each internal one.

    Examples
    --------
    >>> [step.title for step in families.poisson.fisher().explain().steps]
    ['The law', 'Scores', 'Means', 'The entries', 'The metric', 'Check']
    """

    def __init__(self, steps: Iterable[Step], outer: Mapping[Symbol, Symbol] | None = None) -> None:
        self.steps: tuple[Step, ...] = tuple(_renamed(step, outer or {}) for step in steps)

    def __str__(self) -> str:
        blocks = []
        for number, step in enumerate(_for_reading(self.steps), 1):
            lines = textwrap.wrap(
                _sentence(step, in_ascii, write_text),
                _TERMINAL_WIDTH,
                initial_indent="  ",
                subsequent_indent="  ",
                break_long_words=False,
                break_on_hyphens=False,
            )
            blocks.append(
                "\n".join([f"{number}. {step.title}", *lines, *(_plain(*e) for e in step.equations)])
            )
        # A letter that has no name, as in a user's symbol, is escaped if a Windows console could not write it.
        return in_ascii("\n\n".join(blocks)).encode("cp1252", "backslashreplace").decode("cp1252")

    __repr__ = __str__

    def _repr_markdown_(self) -> str:
        """In a long explanation, the working between the first step and the result is folded."""
        steps = _for_reading(self.steps)
        displays = list(_displays(steps))
        results = [k for k, step in enumerate(steps) if step.equations and step.title != REMOVABLE]
        is_long = sum(len(lines) + 2 for lines in displays) > _MOST_UNFOLDED_LINES
        blocks = []
        for place, (step, lines) in enumerate(zip(steps, displays, strict=True)):
            title = f"{place + 1}. {_markdown(step.title.rstrip('.'))}."
            text = _sentence(step, _markdown, lambda expr: f"${latex(expr)}$")
            display = [f"$${lines[0] if len(lines) == 1 else aligned(lines)}$$"] if lines else []
            if is_long and results and 0 < place < results[-1]:
                blocks += [f"<details><summary><b>{title}</b></summary>", text, *display, "</details>"]
            else:
                blocks += [f"**{title}** {text}".strip(), *display]
        return "\n\n".join(filter(None, blocks))

    def latex(self, *, names: Names | None = None) -> str:
        r"""The body of an appendix. It needs amsmath and amssymb.

        Parameters
        ----------
        names : dict, optional
            Your own LaTeX for some symbols.

        Returns
        -------
        str

        Examples
        --------
        >>> r"\paragraph{Scores.}" in families.poisson.fisher().explain().latex()
        True
        """
        blocks, steps = [], _for_reading(self.steps)
        for step, lines in zip(steps, _displays(steps, names), strict=True):
            text = _sentence(step, _typeset, lambda expr: f"${latex(expr, names=names)}$")
            block = [rf"\paragraph{{{escape(step.title.rstrip('.'))}.}}", text or r"\leavevmode"]
            if lines:
                block.append(rf"\[ {lines[0]} \]" if len(lines) == 1 else aligned(lines, "align*"))
            blocks.append("\n".join(block))
        return "\n\n".join([r"\begingroup\allowdisplaybreaks\sloppy", *blocks, "\\endgroup\n"])
