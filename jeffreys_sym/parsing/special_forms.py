"""Calls whose arguments are not all values: piecewise forms, indicators, sums and integrals."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from sympy import Derivative, DiracDelta, Expr, Integral, Piecewise, S, Sum, Symbol, Tuple
from sympy.core.function import AppliedUndef
from sympy.logic.boolalg import Boolean

from jeffreys_sym.arrays.rows import with_row_sums
from jeffreys_sym.errors import InputError
from jeffreys_sym.functions.derivatives import derivative
from jeffreys_sym.parsing import names, size_limits
from jeffreys_sym.parsing.conditions import all_conditions, condition
from jeffreys_sym.parsing.syntax import NEW_ROW, Node, items, kind, sole, start

if TYPE_CHECKING:
    from jeffreys_sym.parsing.reader import Reader


def piecewise(pairs: Sequence[tuple[Expr, Boolean]], default: Expr = S.Zero) -> Expr:
    """As in a printed density, the value is 0 where no condition holds."""
    return Piecewise(*pairs, (default, True))


def point_mass() -> InputError:
    """The error for a Dirac delta, which is no function."""
    return InputError(
        "Cannot use DiracDelta, or the derivative of a jump, since it is not a function. For a point with a "
        "probability of its own, censor the law, or use integers and Piecewise."
    )


def differentiated(body: Expr, *by: Any) -> Expr:
    """The derivative, written out. Only that of an arbitrary function stays as it is."""
    given, steps = Derivative(body, *by), [body]
    for symbol, order in given.variable_count if isinstance(given, Derivative) else ():
        size_limits.check_size(order, "The order of a derivative", size_limits.MAX_ORDER)
        if not (symbol.is_Symbol and order.is_Integer):
            raise InputError("A derivative must be by a name, and of a whole order. Write it out.")
        for _ in range(order):
            steps.append(body := derivative(body, symbol))
            size_limits.check_tree(Tuple(*steps), size_limits.MAX_DERIVED_NODES)
    if body.has(DiracDelta):
        raise point_mass()
    if unknown := {str(d.expr.func) for d in body.atoms(Derivative) if not isinstance(d.expr, AppliedUndef)}:
        raise InputError(f"We have no formula for the derivative of {min(unknown)}. Write it out.")
    return body


def _usage(reader: Reader, group: Node, usage: str) -> InputError:
    return reader.text.error(start(group), "Cannot read these arguments", f"Write {usage}.")


def _tuple(node: Node) -> list[Node]:
    group = sole(node, "group")
    return [] if group is None else items(group)


def _piecewise(reader: Reader, group: Node) -> Expr:
    rows, default = items(group), S.Zero
    inside = _tuple(rows[0])
    if len(rows) <= 2 and inside and all(len(_tuple(row)) == 2 for row in inside):
        rows, default = inside, reader.value(rows[1]) if rows[1:] else default  # Mathematica's list of pairs
    pairs = [_tuple(row) for row in rows]
    if any(len(pair) != 2 for pair in pairs):
        raise _usage(reader, group, "Piecewise((value, condition), ..., (value, True))")
    return piecewise([(reader.value(value), condition(reader, when)) for value, when in pairs], default)


def cases(reader: Reader, group: Node) -> Expr:
    """LaTeX's cases. Each row has a value, and then conditions that must all hold."""
    rows: list[list[Node]] = [[]]
    for node in group.children[1:-1]:
        if kind(node) != "COMMA":
            rows[-1].append(node)
        elif node == NEW_ROW:
            rows.append([])
    if any(len(row) < 2 for row in rows):
        raise _usage(reader, group, r"value & condition \\ in each row")
    return piecewise([(reader.value(value), all_conditions(reader, rest)) for value, *rest in rows])


def _if_else(reader: Reader, group: Node) -> Expr:
    if len(arguments := items(group)) != 3:
        raise _usage(reader, group, "ifelse(condition, value, other value)")
    when, value, other = arguments
    return piecewise([(reader.value(value), condition(reader, when))], reader.value(other))


def _indicator(reader: Reader, group: Node) -> Expr:
    return piecewise([(S.One, condition(reader, group))])


def _over_a_range(build: type) -> Callable[[Reader, Node], Expr]:
    def read(reader: Reader, group: Node) -> Expr:
        body, *ranges = items(group)
        triples = [_tuple(node) for node in ranges]
        if not triples or any(len(triple) != 3 or not sole(triple[0], "NAME") for triple in triples):
            raise _usage(reader, group, f"{build.__name__}(formula, (name, low, high))")
        symbols, indices = dict(reader.symbols), reader.indices
        bound, ends = [], []
        for variable, low, high in reversed(triples):
            name = names.canonical(str(sole(variable, "NAME")))
            symbol = Symbol(name, integer=True) if build is Sum else Symbol(name, real=True)
            ends.append((symbol, reader.value(low), reader.value(high)))
            bound.append(name)
            reader.symbols[name] = symbol
        reader.indices = indices | set(bound) if build is Sum else indices
        value = with_row_sums(build(reader.value(body), *reversed(ends)))
        reader.indices = indices
        reader.symbols = {n: s for n, s in reader.symbols.items() if n not in bound} | symbols
        return value

    return read


def _derivative(reader: Reader, group: Node) -> Expr:
    body, *by = items(group)
    orders = [[reader.value(part) for part in _tuple(node) or [node]] for node in by]
    return differentiated(reader.value(body), *(tuple(o) if o[1:] else o[0] for o in orders))


SPECIAL_FORMS: dict[str, Callable[[Reader, Node], Expr]] = {
    "Piecewise": _piecewise,
    **dict.fromkeys(["ifelse", "if_else", "where", "If"], _if_else),
    **dict.fromkeys(["I", "Boole", "indicator", "Indicator"], _indicator),
    "Sum": _over_a_range(Sum),
    "Integral": _over_a_range(Integral),
    "Derivative": _derivative,
}
