"""Arguments that are given by name, as in `dnorm(x, sd=s)`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sympy import Expr

from jeffreys_sym.parsing.syntax import Node, kind, sole

if TYPE_CHECKING:
    from jeffreys_sym.parsing.reader import Reader

Slots = Sequence[tuple[str, Expr | None]]
"""For each argument of a function, the names that it may be given by, and its default."""


def keyword_of(argument: Node) -> str:
    """The sd of `sd=s`. It is empty for an argument with no name."""
    named = kind(argument) == "chain" and argument.children[1:-1] == ["="]
    return str(sole(argument.children[0], "NAME") or "") if named else ""


def in_order(
    reader: Reader, slots: Slots, arguments: Sequence[Node], as_in_r: bool = True
) -> list[Expr] | None:
    """The value for each slot, or `None` if the arguments do not fit.

    In R, the arguments with no name fill the slots that the others leave. In Python they fill the first slots.
    """
    plain = [argument for argument in arguments if not keyword_of(argument)]
    chosen: dict[int, Node] = {} if as_in_r else dict(enumerate(plain))
    for argument in filter(keyword_of, arguments):
        places = [k for k, (spellings, _) in enumerate(slots) if keyword_of(argument) in spellings.split()]
        if not places or places[0] in chosen:
            return None
        chosen[places[0]] = argument.children[2]
    if as_in_r:
        chosen |= dict(zip([k for k in range(len(slots)) if k not in chosen], plain, strict=False))
    missing = any(default is None and k not in chosen for k, (_, default) in enumerate(slots))
    if missing or len(arguments) > len(slots):
        return None
    return [reader.value(chosen[k]) if k in chosen else default for k, (_, default) in enumerate(slots)]
