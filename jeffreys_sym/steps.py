"""The record of a derivation."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator, Sized
from dataclasses import dataclass
from typing import Any

from sympy import Basic, Expr, Integer
from sympy.core.symbol import Str

CHECK = "Check"


class Label(Expr):
    """A letter of the working with parameters as its subscripts, such as a score or an entry of the metric.

    `part` numbers the parts that a range is cut into, or several integrals. It is 0 for no number.
    """

    is_commutative = True

    @classmethod
    def of(cls, letter: str, *subscripts: Expr, part: int = 0) -> Label:
        return cls(Str(letter), Integer(part), *subscripts)

    def _sympystr(self, printer: Any) -> str:
        letter, part, *subscripts = self.args
        listed = ", ".join(map(printer.doprint, subscripts))
        return f"{letter.name}{f'_{part}' if part else ''}" + (f"[{listed}]" if listed else "")


class Mean(Expr):
    """E[integrand], under a weight that the working has stated for the whole range or for a numbered part."""

    is_commutative = True

    @classmethod
    def of(cls, integrand: Expr, part: int = 0) -> Mean:
        return cls(integrand, Integer(part))

    def _sympystr(self, printer: Any) -> str:
        integrand, part = self.args
        return f"E{f'_{part}' if part else ''}[{printer.doprint(integrand)}]"


@dataclass(frozen=True)
class Step:
    """One step: a title, plain text, and displayed equations.

    `text` may hold `{0}`, `{1}`, ..., which stand for the SymPy objects in `inline`; it holds no other braces.
    An equation is a pair (left, right), or (None, right) for a bare formula.
    """

    title: str
    text: str = ""
    equations: tuple[tuple[Basic | None, Basic], ...] = ()
    inline: tuple[Basic, ...] = ()

    def __reduce__(self) -> tuple[Any, ...]:
        # Unpickling evaluates, and a symbol's assumptions would turn its range, x > 0, into True.
        inline = [(part.func, *part.args) if part.is_Relational else part for part in self.inline]
        return _restored, (self.title, self.text, self.equations, inline)


def _restored(title: str, text: str, equations: Any, inline: list[Any]) -> Step:
    parts = (part[0](*part[1:], evaluate=False) if isinstance(part, tuple) else part for part in inline)
    return Step(title, text, equations, tuple(parts))


def placeholders(items: Sized, start: int = 0) -> str:
    """The text "{0}, {1}, ..." that stands for a list of a step's inline objects, from this place among them."""
    return ", ".join(f"{{{start + k}}}" for k in range(len(items)))


Source = Step | Callable[[], Iterable[Step]]


class Steps:
    """A sequence of steps. Most are never read, so a step may be given as a function that writes it."""

    # The functions of one derivation share its algebra, which is not safe across threads.
    _writing = threading.RLock()

    def __init__(self, *sources: Source | Steps) -> None:
        self._sources: tuple[Source | Steps, ...] = sources

    def __iter__(self) -> Iterator[Step]:
        with self._writing:
            steps: list[Step] = []
            for source in self._sources:
                if isinstance(source, Step):
                    steps.append(source)
                else:
                    steps.extend(source if isinstance(source, Steps) else source())
            self._sources = tuple(steps)
        return iter(steps)

    def concluding(self, result: Step) -> Steps:
        """With the result added, before a final check of it."""

        def write() -> list[Step]:
            steps = list(self)
            steps.insert(len(steps) - (bool(steps) and steps[-1].title == CHECK), result)
            return steps

        return Steps(write)

    def __reduce__(self) -> tuple[Any, ...]:
        return Steps, tuple(self)
