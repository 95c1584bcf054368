"""Text to a syntax tree, and errors that point into the text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Any

from jeffreys_sym.errors import InputError
from jeffreys_sym.parsing import size_limits

# A Lark tree or token. Lark is imported on first use, to keep `import jeffreys_sym` quick.
Node = Any

_WORDS = {
    "RELATION": r"in \in \le \leq \leqslant \ge \geq \geqslant \lt \gt \ne \neq \to \mapsto \over \choose",
    "TIMES": r"\cdot \times \ast",
    "OVER": r"\div",
    "DOTS": r"\dots \ldots \cdots",
    "AND": r"and \land \wedge",
    "OR": r"or \lor \vee",
    "IF": "if",
    "ELSE": "else",
    "BAR": r"\vert \mid",
    "KIND": "real positive negative nonnegative nonpositive integer",
}
_KEYWORDS = {word: kind for kind, words in _WORDS.items() for word in words.split()}
_ENDS_A_VALUE = {"NAME", "NUMBER", "CLOSE", "BANG", "SUPERSCRIPT"}
_TEXT = re.compile(r"\\(?:text[a-z]*|mbox|mathrm)\s*\{[\s,]*([a-z]+)[\s.,]*\}")
CASES, END_CASES, NEW_ROW = r"\begin{cases}", r"\end{cases}", "\\\\"
_BEFORE_A_CONDITION = ("&", ",", ";", ":", "if", "for", "when")


def _word(token: Node) -> str:
    """The token's text, without a command such as \\text round it."""
    return found[1] if token[0] == "\\" and (found := _TEXT.fullmatch(token)) else str(token)


def _with_plain_cases(stream: Iterator[Node]) -> Iterator[Node]:
    """Every LaTeX form of cases as `value, condition \\\\ ...`, with one token between any two cells."""
    in_cases: list[bool] = []
    separator, previous = None, ""
    for token in stream:
        if in_cases and in_cases[-1]:
            if token.type == "COMMA" and NEW_ROW in token:
                separator = token.update("COMMA", NEW_ROW)
                continue
            if _word(token) in _BEFORE_A_CONDITION:
                separator = separator or token.update("COMMA", ",")
                continue
            if _word(token) in ("else", "elsewhere", "otherwise"):
                separator, token = token.update("COMMA", ","), token.update("NAME", "otherwise")
        if separator and token.type != "CLOSE" and previous != CASES:
            yield separator
        separator = None
        if token.type == "OPEN":
            in_cases.append("\\begin" in token)
            token = token.update("OPEN", CASES) if in_cases[-1] else token
        elif token.type == "CLOSE" and in_cases:
            token = token.update("CLOSE", END_CASES) if in_cases.pop() and "\\end" in token else token
        previous = token
        yield token


class _Tokens:
    """What the lexer cannot tell alone: keywords, and whether a bar opens or closes."""

    always_accept = ("BAR",)

    def process(self, stream: Iterator[Node]) -> Iterator[Node]:
        opened: list[str] = []
        last = None
        for token in _with_plain_cases(stream):
            if token.type == "NAME":
                token.type = _KEYWORDS.get(_word(token), "NAME")
            if token.type == "BAR":
                closes = opened and opened[-1] in ("|", "∣", r"\vert", r"\mid") and last in _ENDS_A_VALUE
                token.type = "CLOSE" if closes else "OPEN"
            if token.type == "OPEN":
                opened.append(str(token))
                if len(opened) > size_limits.MAX_NESTING:
                    raise size_limits.too_deep()
            elif token.type == "CLOSE" and opened:
                opened.pop()
            last = token.type
            yield token


@cache
def _parser() -> Any:
    from lark import Lark

    grammar = files(__package__).joinpath("grammar.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", lexer="basic", postlex=_Tokens(), maybe_placeholders=False)


def kind(node: Node) -> str:
    """The name of the rule or the terminal."""
    return str(getattr(node, "type", None) or node.data)


def start(node: Node) -> int:
    """The place in the text of the node's first character."""
    while hasattr(node, "children"):
        node = node.children[0]
    return int(node.start_pos)


def end(node: Node) -> int:
    """The place in the text just after the node's last character."""
    while hasattr(node, "children"):
        node = node.children[-1]
    return int(node.end_pos)


def sole(node: Node, wanted: str) -> Node | None:
    """The one NAME, NUMBER or group that makes up the node, if that is all there is."""
    if kind(node) == "run" and len(node.children) == 1:
        node = node.children[0]
    return node if kind(node) == wanted else None


def items(node: Node) -> list[Node]:
    """What stands between the commas of a group or of the whole text."""
    return [child for child in node.children if kind(child) not in ("OPEN", "COMMA", "CLOSE")]


def _conjuncts(node: Node) -> list[Node]:
    group = sole(node, "group")
    if group is not None and all(kind(item) in ("chain", "both") for item in items(group)):
        return [part for item in items(group) for part in _conjuncts(item)]
    if kind(node) == "both":
        return [part for child in node.children[::2] for part in _conjuncts(child)]
    return [node]


class Text:
    """A piece of the user's text, and its role, such as "the density"."""

    def __init__(self, text: str, role: str) -> None:
        if len(text) > size_limits.MAX_LENGTH:
            raise InputError(
                f"The text of {role} has {len(text):,} characters, past the limit of "
                f"{size_limits.MAX_LENGTH:,}. Shorten it."
            )
        self.text, self.role = text, role

    def parse(self) -> list[Node]:
        from lark import UnexpectedCharacters, UnexpectedToken

        if not self.text.strip():
            raise InputError(f"The text of {self.role} is empty. Write a formula or a range there.")
        try:
            return items(_parser().parse(self.text))
        except UnexpectedCharacters as error:
            advice = (
                "Give a formula, such as dnorm(x, m, s) or X @ beta." if error.char == "~" else "Remove it."
            )
            raise self.error(error.pos_in_stream or 0, f"Cannot read {error.char!r}", advice) from None
        except UnexpectedToken as error:
            if error.token.type != "$END":
                advice = "Look there for a missing operand or an unmatched bracket."
                raise self.error(start(error.token), f"Unexpected '{error.token}'", advice) from None
            missing = "Close the open bracket or bar." if "CLOSE" in error.accepts else "Complete it."
            raise self.error(len(self.text.rstrip()), "The text ends too soon", missing) from None

    def statements(self) -> list[Node]:
        """The clauses, parted by commas, by `and`, or by new lines that no operator spans."""
        parted = re.sub(r"(?<=[\w)\]}'∞])([ \t\r]*)\n(?=[ \t]*(?:[\w(|\\]|-\S))", r"\1,", self.text)
        return [part for node in Text(parted, self.role).parse() for part in _conjuncts(node)]

    def between(self, first: Node, last: Node) -> str:
        return " ".join(self.text[start(first) : end(last)].split())

    def error(self, at: int, problem: str, advice: str) -> InputError:
        """An error of one line, with the column and the text around it."""
        low, high = max(at - 25, 0), at + 25
        around = "".join(c if c.isprintable() else " " for c in self.text[low:high]).strip()
        around = "..." * (low > 0) + around + "..." * (high < len(self.text))
        return InputError(f'{problem} at column {at + 1} of {self.role}, "{around}".', advice.strip())

    def ambiguous(self, first: Node, last: Node, one: str, other: str) -> InputError:
        problem = f"'{self.between(first, last)}' is ambiguous"
        return self.error(
            start(first), problem, f"It may mean {one} or {other}. Write the one that you mean."
        )
