"""Expressions as text, with brackets only where the precedence of the operators needs them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

LOOSEST, OR, AND, COMPARISON, BITWISE_OR, BITWISE_AND, SUM, PRODUCT, SIGN, POWER, ATOM = range(11)
OPERATORS = {
    "add": ("+", SUM),
    "sub": ("-", SUM),
    "mul": ("*", PRODUCT),
    "div": ("/", PRODUCT),
    "lt": ("<", COMPARISON),
    "le": ("<=", COMPARISON),
    "eq": ("==", COMPARISON),
}
"""Those that all our languages write alike."""
_MIRRORED = {"<": ">", "<=": ">="}
_WIDTH = 110


class Code(NamedTuple):
    """An expression, and the precedence of its outermost operator."""

    text: str
    precedence: int = ATOM

    def within(self, precedence: int) -> str:
        """The text as the operand of an operator that needs at least this precedence."""
        return self.text if self.precedence >= precedence else f"({self.text})"


def infix(symbol: str, precedence: int, left: Code, right: Code) -> Code:
    """Two operands joined as a person would write them. No rearrangement here changes a rounding."""
    if symbol in _MIRRORED and re.fullmatch(r"-?\d[\d.e+-]*|-(np\.inf|Inf)|negative_infinity\(\)", left.text):
        symbol, left, right = _MIRRORED[symbol], right, left
    is_negated = right.text.startswith("-") and right.precedence in (PRODUCT, SIGN)
    if is_negated and precedence == SUM:
        symbol, right = "+" if symbol == "-" else "-", Code(right.text[1:], right.precedence)
    is_associative = precedence in (OR, AND, BITWISE_OR, BITWISE_AND)
    least = POWER if is_negated and precedence == PRODUCT else precedence + (not is_associative)
    return Code(f"{left.within(precedence)} {symbol} {right.within(least)}", precedence)


def filled(template: str, operands: Sequence[Code]) -> Code:
    """The template with its operands in place.

    `{}` is the next operand and `{1}` the second. `{all}` lists them all.
    """
    serial = iter(range(len(operands)))

    def operand(match: re.Match[str]) -> str:
        field, before, after = match[1], template[: match.start()].rstrip(), template[match.end() :]
        if field == "all":
            return ", ".join(code.text for code in operands)
        stands_alone = before.endswith(tuple("([{,")) and after.startswith(tuple(")]},"))
        return operands[int(field) if field else next(serial)].within(LOOSEST if stands_alone else ATOM)

    outermost = "".join(character for _, character, depth in _scan(template) if depth == 0)
    is_atom = re.fullmatch(r"[\w.]*", outermost)
    precedence = ATOM if is_atom else POWER if outermost in ("**2", "^2") else SIGN if outermost == "!" else 0
    return Code(re.sub(r"\{(all|\d*)\}", operand, template), precedence)


def _scan(line: str) -> Iterator[tuple[int, str, int]]:
    """Each character that is not a bracket or quoted, with its place and the brackets open around it."""
    depth, is_quoted = 0, False
    for place, character in enumerate(line):
        is_quoted ^= character == '"'
        if not is_quoted:
            depth += (character in "([{") - (character in ")]}")
            if character not in "()[]{}":
                yield place, character, depth


def wrapped(source: str, *, only_in_brackets: bool = False) -> str:
    """The source with long lines broken after a comma or an operator, as few brackets deep as will do."""
    return "\n".join(part for line in source.split("\n") for part in _broken(line, only_in_brackets))


def _can_break(line: str, place: int) -> bool:
    """After an operator, R knows that the statement goes on. So it does after the head of an `if`."""
    return line[place - 1] in ",+-*/&|?:" or line.startswith((" return ", " reject(", " stop("), place)


def _broken(line: str, only_in_brackets: bool) -> Iterator[str]:
    if len(line) <= _WIDTH:
        yield line
        return
    depths = {
        place: depth
        for place, character, depth in _scan(line)
        if character == " " and _can_break(line, place) and depth >= only_in_brackets
    }
    margin, indent, start = " " * (len(line) - len(line.lstrip()) + 4), "", 0
    while len(indent) + len(line) - start > _WIDTH:
        end = start + _WIDTH - len(indent)
        fitting = [(p > end - _WIDTH // 2, -depths[p], p) for p in range(start + 1, end + 1) if p in depths]
        if not fitting:
            break
        place = max(fitting)[2]
        yield indent + line[start:place]
        indent, start = margin, place + 1
    yield indent + line[start:]
