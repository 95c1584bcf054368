"""Conditions in text: comparisons, membership of a set, and their combinations."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sympy import And, Eq, Expr, Ge, Gt, Le, Lt, Ne, Not, Or, S
from sympy.logic.boolalg import Boolean

from jeffreys_sym.parsing.number_sets import Span, listed_set, named_set
from jeffreys_sym.parsing.syntax import Node, items, kind, sole, start
from jeffreys_sym.parsing.words import bare_name

if TYPE_CHECKING:
    from jeffreys_sym.parsing.reader import Reader

_SPELLINGS = {
    "<": r"< \lt",
    "<=": r"<= ≤ ⩽ ≦ \le \leq \leqslant",
    ">": r"> \gt",
    ">=": r">= ≥ ⩾ ≧ \ge \geq \geqslant",
    "=": "= == := <-",
    "!=": r"!= ≠ \ne \neq",
    "in": r"in ∈ \in",
    "->": r"-> → ↦ \to \mapsto",
}
RELATIONS = {written: relation for relation, words in _SPELLINGS.items() for written in words.split()}
_COMPARISONS = {"<": Lt, "<=": Le, ">": Gt, ">=": Ge, "=": Eq, "!=": Ne}
_NAMED_COMPARISONS = {"Lt": Lt, "Le": Le, "Gt": Gt, "Ge": Ge, "Eq": Eq, "Ne": Ne}
_CONNECTIVES = {"And": And, "logical_and": And, "Or": Or, "logical_or": Or, "Not": Not}
_NO_CONDITION = "Expected a condition", "Write one such as x < mu or k == 0."
_TRUTHS = {
    **dict.fromkeys(["True", "TRUE", "true", "otherwise"], S.true),
    **dict.fromkeys(["False", "FALSE"], S.false),
}


def is_condition(node: Node) -> bool:
    """Whether the node is a comparison, or several joined by `and` or `or`."""
    return kind(node) in ("both", "either") or (kind(node) == "chain" and node.children[1] in RELATIONS)


def with_listed_values(nodes: Sequence[Node]) -> list[tuple[Node, list[Node]]]:
    """Each clause or lone name, with the further values of a list such as k = 0, 1, 2."""
    found: list[tuple[Node, list[Node]]] = []
    listing = False
    for node in nodes:
        if listing and kind(node) not in ("chain", "kinded", "both", "either"):
            values = found[-1][1]
            after_dots = bool(values) and kind(values[-1]) == "dots"
            if after_dots or sole(node, "NAME") is None:
                values.append(node)
                continue
        found.append((node, []))
        listing = kind(node) == "chain" and RELATIONS.get(node.children[1]) in ("=", "in")
    return found


def all_conditions(reader: Reader, nodes: Sequence[Node]) -> Boolean:
    """Conditions with commas between them. In `x, y > 0`, the names share the condition."""
    found, sharing = [], []
    for node, more in with_listed_values(nodes):
        word = sole(node, "NAME")
        if word is not None and bare_name(word) not in _TRUTHS:
            sharing.append(node)
            continue
        if sharing and not (kind(node) == "chain" and sole(node.children[0], "NAME")):
            break
        found.append(_membership(reader, node, more) if more else condition(reader, node))
        for name in sharing:
            shared = type(node)(node.data, [name, *node.children[1:]])
            found.append(_membership(reader, shared, more) if more else condition(reader, shared))
        sharing = []
    if sharing:
        raise reader.text.error(start(sharing[0]), *_NO_CONDITION)
    return And(*found)


def condition(reader: Reader, node: Node) -> Boolean:
    """One condition, in any spelling."""
    if kind(node) in ("both", "either"):
        connective = And if kind(node) == "both" else Or
        return connective(*(condition(reader, part) for part in node.children[::2]))
    if kind(node) == "kinded" and len(node.children) == 2 and kind(node.children[1]) == "KIND":
        return _within(reader, node.children[0], named_set(reader, node.children[1:], node.children[0]))
    relations = [RELATIONS.get(token, "") for token in node.children[1::2]] if kind(node) == "chain" else []
    if relations and "<-" in node.children[1::2]:
        raise reader.text.error(
            start(node), "'<-' is no comparison", "Write < - for less than, or == for equal."
        )
    if relations == ["in"]:
        return _membership(reader, node, [])
    if relations and all(relation in _COMPARISONS for relation in relations):
        sides = [reader.value(side) for side in node.children[::2]]
        return And(*(_COMPARISONS[r](a, b) for a, r, b in zip(sides, relations, sides[1:], strict=False)))
    if (group := sole(node, "group")) is not None:
        return all_conditions(reader, items(group))
    if (word := sole(node, "NAME")) is not None and bare_name(word) in _TRUTHS:
        return _TRUTHS[bare_name(word)]
    if kind(node) == "run" and [kind(child) for child in node.children] == ["NAME", "group"]:
        name, arguments = bare_name(node.children[0]), items(node.children[1])
        if name in _CONNECTIVES:
            return _CONNECTIVES[name](*(condition(reader, argument) for argument in arguments))
        if name in _NAMED_COMPARISONS and len(arguments) == 2:
            return _NAMED_COMPARISONS[name](*map(reader.value, arguments))
    raise reader.text.error(start(node), *_NO_CONDITION)


def _membership(reader: Reader, chain: Node, more: list[Node]) -> Boolean:
    """`x in [0, 1]`, `k in {0, 2}` or `k = 1, 2, ...`."""
    subject, _, first, *rest = chain.children
    if rest:
        raise reader.text.error(start(chain), *_NO_CONDITION)
    group = None if more else sole(first, "group")
    in_braces = group is not None and group.children[0].endswith(("{", "brace"))
    listed = items(group) if in_braces else [first, *more]
    if (in_braces or more) and all(kind(item) not in ("span", "dots") for item in listed):
        value: Expr = reader.value(subject)
        return Or(*(Eq(value, reader.value(item)) for item in listed))
    written = reader.text.between(chain, more[-1] if more else chain)
    return _within(reader, subject, listed_set(reader, first, more, written))


def _within(reader: Reader, subject: Node, span: Span) -> Boolean:
    value = reader.value(subject)
    if span.integer and not value.is_integer:
        name = reader.text.between(subject, subject)
        problem = f"The condition lists integers, but {name} is not declared as one"
        raise reader.text.error(start(subject), problem, f"Declare it as in '{name} in 0..oo'.")
    return span.contains(value)
