"""Formulas, changes of parameters and lists of names, read in a scope."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping
from typing import Any

from sympy import Basic, Eq, Expr, S, Symbol
from sympy.logic.boolalg import Boolean

from jeffreys_sym.algebra.ranges import symbol_for
from jeffreys_sym.errors import InputError
from jeffreys_sym.parsing import names
from jeffreys_sym.parsing.conditions import RELATIONS, condition, is_condition
from jeffreys_sym.parsing.function_names import CONSTANTS
from jeffreys_sym.parsing.objects import UserSymbols, as_sympy, name_of, rebuilt, two_symbols
from jeffreys_sym.parsing.reader import Reader
from jeffreys_sym.parsing.scope import Scope
from jeffreys_sym.parsing.set_objects import assumed
from jeffreys_sym.parsing.special_forms import piecewise
from jeffreys_sym.parsing.syntax import Node, Text, kind, sole, start

_INFINITIES = (S.Infinity, S.NegativeInfinity)
# Past this many doubts in one text, they are all settled the same way.
_MOST_DOUBTS = 4


def checked_value(value: Basic, role: str, may_be_infinite: bool = False) -> Expr:
    """The value, unless it is no scalar or has a part that is plainly not a finite real number."""
    if not isinstance(value, Expr) or value.is_Matrix:
        raise InputError(f"Cannot read a {type(value).__name__} as {role}. Give a formula with one value.")
    if may_be_infinite and value in _INFINITIES:
        return value
    waiting = [value]
    while waiting:
        node = waiting.pop()
        if node is S.ImaginaryUnit or (node.is_Pow and node.base == -1 and node.exp.is_Rational):
            raise InputError(f"A part of {role} is not real. Look for a root or a log of a negative number.")
        if node is S.NaN or node is S.ComplexInfinity or node is S.Infinity or node is S.NegativeInfinity:
            raise InputError(f"A part of {role} is infinite or undefined. Look for a division by zero.")
        # The ends of an integral, and conditions, may be infinite.
        if not node.is_Relational:
            waiting += node.args[:1] if hasattr(node, "limits") else node.args
    return value


def every_reading(text: Text, symbols: Mapping[str, Symbol], up_to_constant: bool) -> tuple[Expr, ...]:
    """Each way to read a density, the usual one first."""
    nodes = text.parse()
    doubts: dict[tuple[int, int], None] = {}

    def reading(unusual: Iterable[tuple[int, int]]) -> Expr | InputError:
        def choose(doubt: tuple[int, int]) -> bool:
            doubts[doubt] = None
            return doubt not in unusual

        reader = Reader(text, symbols, choose=choose)
        try:
            with reader.guarded():
                value = checked_value(reader.whole(nodes), text.role)
                if up_to_constant:
                    reader.refuse_dropped_divisors(nodes, value)
                return value
        except InputError as error:
            return error

    found = [reading(())]
    met = list(doubts)
    sizes = range(1, len(met) + 1) if len(met) <= _MOST_DOUBTS else [len(met)]
    found += [reading(chosen) for size in sizes for chosen in itertools.combinations(met, size)]
    if not (readings := [value for value in found if not isinstance(value, InputError)]):
        raise found[0]
    return tuple(dict.fromkeys(readings))


def _from_object(source: Any, scope: Scope, new_names: bool, role: str) -> tuple[Expr, Scope]:
    value = as_sympy(source, role)
    symbols, outer, replacements = dict(scope.symbols), dict(scope.outer), {}
    for user, name in UserSymbols().meet(value).items():
        if found := names.find(name, symbols):
            own = symbols[found]
            if user != own and outer.setdefault(own, user) != user:
                raise two_symbols(name)
        elif new_names:
            span = assumed(user)
            own = symbols[name] = symbol_for(name, span.low, span.high, span.integer)
            outer[own] = user
        else:
            raise _unknown(name, scope)
        replacements[user] = own
    return checked_value(rebuilt(value, replacements), role, True), scope.extended(symbols.values(), outer)


def _unknown(name: str, scope: Scope) -> InputError:
    listed = ", ".join(scope.symbols) or "none"
    return InputError(
        f"Undeclared name '{name}'.{names.suggestion(name, scope.symbols)} The names are: {listed}."
    )


def _side(reader: Reader, node: Node) -> Expr:
    """A word that stands alone is one name: `ab` is not a*b there."""
    word = sole(node, "NAME")
    whole = word is not None and reader.new_names and word.isascii()
    return checked_value(
        reader.value(word if whole else node), reader.text.role, kind(node) in ("run", "signed")
    )


def read_expression(
    source: Any,
    scope: Scope,
    *,
    new_names: bool = False,
    functions: bool = False,
    events: bool = False,
    up_to_constant: bool = False,
) -> tuple[Expr, Scope]:
    """Read text, a number or a SymPy object. The scope comes back with the names that were new.

    With `events`, a condition such as x > 1 stands for its indicator. `up_to_constant` says that a constant
    factor will be dropped, as from a prior, so that the 2 of x^3/2 may be meant for the exponent.
    """
    if not isinstance(source, str):
        if events and isinstance(source, Boolean) and not isinstance(source, Expr):
            source = piecewise([(S.One, source)])
        return _from_object(source, scope, new_names, "the formula")
    text = Text(source, "the formula")
    reader = Reader(text, scope.symbols, new_names="any" if new_names else "", functions=functions)
    with reader.guarded():
        nodes = text.parse()
        if events and len(nodes) == 1 and is_condition(nodes[0]):
            value = piecewise([(S.One, condition(reader, nodes[0]))])
        else:
            value = _side(reader, nodes[0]) if len(nodes) == 1 else reader.whole(nodes)
        if up_to_constant:
            reader.refuse_dropped_divisors(nodes, value)
    return value, scope.extended(reader.symbols.values())


def read_change(
    source: Any, scope: Scope, *, functions: bool = True
) -> tuple[list[tuple[Symbol, Expr]], Scope]:
    """Read equations that each have one name on the left. Unknown names are new, and real."""
    pairs: list[tuple[Symbol, Expr]] = []
    if isinstance(source, Mapping):
        source = list(source.items())
    for item in source if isinstance(source, list | tuple) else [source]:
        if isinstance(item, str):
            found, scope = _text_change(Text(item, "the change"), scope, functions)
            pairs += found
            continue
        if not isinstance(item, Eq) and not (isinstance(item, tuple) and len(item) == 2):
            raise InputError(
                f"Cannot read a {type(item).__name__} as a change. Give text such as 'm = a/b', "
                "a dict from names to formulas, or SymPy equations."
            )
        left, right = item.args if isinstance(item, Eq) else item
        left, scope = read_expression(left, scope, new_names=True)
        right, scope = read_expression(right, scope, new_names=True, functions=functions)
        if not left.is_Symbol:
            raise InputError(f"The left side of a change is {left}. Put one name there, as in 'm = a/b'.")
        pairs.append((left, right))
    lefts = [left for left, _ in pairs]
    if not pairs:
        raise InputError("The change is empty. Give equations such as 'm = a/b'.")
    if repeated := [left for left in lefts if lefts.count(left) > 1]:
        raise InputError(f"The change gives {repeated[0]} twice. Keep one equation for each name.")
    return pairs, scope


def _text_change(text: Text, scope: Scope, functions: bool) -> tuple[list[tuple[Symbol, Expr]], Scope]:
    reader = Reader(text, scope.symbols, new_names="any", functions=functions)
    equations = text.statements()
    lefts = []
    with reader.guarded():
        for node in equations:
            relations = [RELATIONS.get(r) for r in node.children[1::2]] if kind(node) == "chain" else []
            word = sole(node.children[0], "NAME") if relations in (["="], ["->"]) else None
            if word is None or CONSTANTS.get(names.canonical(str(word))) is S.Infinity:
                advice = "Write one name, then =, then its formula, as in 'm = a/b' or \"s' = 2*s\"."
                raise text.error(start(node), f"'{text.between(node, node)[:60]}' is not a change", advice)
            left = reader.named(word)
            left = left if left is not None and left.is_Symbol else reader.undeclared(word)
            if relations == ["->"]:  # s -> 2*s is s' = 2*s.
                left = reader.symbols.setdefault(left.name + "'", Symbol(left.name + "'", real=True))
            lefts.append(left)
        rights = [checked_value(reader.value(node.children[2]), text.role) for node in equations]
    return list(zip(lefts, rights, strict=True)), scope.extended(reader.symbols.values())


def read_names(source: Any, scope: Scope) -> tuple[Symbol, ...]:
    """Read names that are already in the scope: text, a symbol, or a sequence of either."""
    found = []
    if isinstance(source, set | frozenset):
        source = sorted(source, key=str)
    for item in [source] if isinstance(source, str) or not isinstance(source, Iterable) else source:
        if isinstance(item, Symbol):
            written = [name_of(item)]
        elif isinstance(item, str):
            words = Text(item, "the names").text.replace(",", " ").split()
            written = [item] if item in scope.symbols else [names.canonical(word) for word in words]
        else:
            raise InputError(f"Cannot read a {type(item).__name__} as a name. Give text or a SymPy symbol.")
        for name in written:
            if (match := names.find(name, scope.symbols)) is None:
                raise _unknown(name, scope)
            if scope.symbols[match] in found:
                raise InputError(f"The name '{match}' is given twice. Give it once.")
            found.append(scope.symbols[match])
    return tuple(found)
