"""Words that are not declared names: functions, and products such as βx."""

from __future__ import annotations

import re
from functools import cache
from typing import TYPE_CHECKING

from jeffreys_sym.parsing import names
from jeffreys_sym.parsing.function_names import FUNCTIONS
from jeffreys_sym.parsing.syntax import Node, start

if TYPE_CHECKING:
    from jeffreys_sym.parsing.reader import Reader

_METHOD = re.compile("(log)?(pdf|pmf|cdf|sf)|ppf")
_UNIT = re.compile(r"\\[A-Za-z]+|.")
_BY_SCRIPT = re.compile(r"(?:[Α-ωµϐ-ϵ]|[A-Za-z]+)[0-9]*(?:_.*|[₀-₉]+)?['′]*")
# One letter before a bracket, at the end of a longer word, is too weak a sign of a function.
_SHORTEST_FUNCTION = 2


def bare_name(token: Node) -> str:
    """The canonical name, without a module such as `np.`. A method keeps its law, as in `gamma.pdf`."""
    *before, name = re.split(r"\.|::", names.canonical(str(token)))
    return f"{before[-1]}.{name}" if before and _METHOD.fullmatch(name) else name


def is_function(token: Node, reader: Reader) -> bool:
    """Whether a word names a function even with no bracket after it, as in `log x`."""
    name = bare_name(token)
    # Undeclared, these are more often a forgotten parameter than a function without its brackets.
    letter_like = name in names.GREEK or len(name.rstrip("01'")) == 1
    name = "log" if name.startswith("log_") and token[0] == "\\" else name
    return name in FUNCTIONS and (not letter_like or name in "√∛") and reader.named(token) is None


def part(token: Node, low: int, high: int) -> Node:
    """A slice of a token, which keeps its place in the text for messages."""
    piece = token.update(value=token[low:high])
    piece.start_pos, piece.end_pos = start(token) + low, start(token) + high
    return piece


def split(token: Node, reader: Reader, ahead: str) -> list[Node]:
    """The names that a word is the product of, or nothing if it is one word. `ahead` is what follows it."""
    word = str(token)
    if names.canonical(word) in names.GREEK or "." in word or word.startswith((r"\math", r"\text", r"\op")):
        return []
    cuts = [unit.end() for unit in _UNIT.finditer(word)]

    def stands_alone(low: int, high: int) -> bool:
        name = names.canonical(word[low:high])
        if names.find(name, reader.symbols) or name == "pi":
            return True
        if high < len(word):
            return False
        if name == "e":
            return ahead in ("POWER", "SUPERSCRIPT")
        return ahead == "group" and name in FUNCTIONS and len(name) >= _SHORTEST_FUNCTION

    @cache
    def ways(low: int) -> list[tuple[tuple[int, int], ...]]:
        if low == len(word):
            return [()]
        heads = [high for high in reversed(cuts) if high > low and stands_alone(low, high)]
        # A declared name is never split, so a longer one hides the ways that cut it up.
        found: list[tuple[tuple[int, int], ...]] = []
        for high in heads:
            found += [
                ((low, high), *rest)
                for rest in ways(high)
                if not any(_refines(((low, high), *rest), f) for f in found)
            ]
        return found[:2]

    # A doubled name, as in `xx` or `sigmaa`, is a slip of the hand.
    found = [way for way in ways(0) if not any(_doubles(word, cut) for cut, _ in way[1:])]
    spelled = ["*".join(word[low:high] for low, high in way) for way in found]
    if len(found) > 1:
        raise reader.text.ambiguous(token, token, spelled[0], spelled[1])
    if found and len(found[0]) > 1:
        if reader.new_names == "any" and word.isascii() and "\\" not in word and ahead != "group":
            raise reader.text.ambiguous(token, token, spelled[0], "a new name, which needs another spelling")
        return [part(token, low, high) for low, high in found[0]]
    if reader.new_names and not word.isascii():
        pieces = list(_BY_SCRIPT.finditer(word))
        if len(pieces) > 1 and "".join(piece[0] for piece in pieces) == word:
            return [part(token, *piece.span()) for piece in pieces]
    return []


def _refines(fine: tuple[tuple[int, int], ...], coarse: tuple[tuple[int, int], ...]) -> bool:
    return {high for _, high in coarse} <= {high for _, high in fine}


def _doubles(word: str, cut: int) -> bool:
    return word[cut - 1] == word[cut] and word[cut].isascii()
