"""The generated function that `to_numpy` hands out, which takes the commonest arguments with no detour."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any

import numpy as np

from jeffreys_sym.codegen.array_loops import ELEMENTS, named, within
from jeffreys_sym.codegen.loop_printers import build
from jeffreys_sym.codegen.printer import INDENT, Block, Code
from jeffreys_sym.codegen.python_printers import LOGICAL, FloatPrinter
from jeffreys_sym.numerics.graph import CONSTANTS, Node, reachable
from jeffreys_sym.numerics.plan import planning
from jeffreys_sym.numerics.plan.routines import Routine

_NAMESPACE = {
    **{"ndarray": np.ndarray, "float64": np.float64, "empty": np.empty, "array": np.array},
    **{"FLOAT": np.dtype(float), "PLAIN_NUMBERS": frozenset({float, int, np.float64})},
}
_ARGUMENT_REACH, _GUARD_REACH, _FLOAT_REACH, _DIGITS = 64, 300, 1000, 53
_NO_WIDER = frozenset({"neg", "abs", "max", "min", "exact", "truncated", "log1p", "floor", "sign", "where"})


class GuardedPrinter(FloatPrinter):
    """Python's floats overflow and underflow in silence, so a trapped plan must be kept from either.

    A value has reach r if it is 0 or its size is within 2^±r. Where no reach is known, a test sets one.
    """

    def __init__(self) -> None:
        super().__init__()
        self._reaches: dict[Node, float] = {}
        self._in_routine = False

    def _reach(self, node: Node) -> float:
        return _GUARD_REACH if self._is_guarded(node) else self._reaches[node]

    def _is_guarded(self, node: Node) -> bool:
        if node not in self._reaches:
            self._reaches[node] = self._unguarded_reach(node)
        return self._reaches[node] > _FLOAT_REACH and bool(node.args) and node.op != "where"

    def _unguarded_reach(self, node: Node) -> float:
        if node.op in CONSTANTS:
            return abs(math.log2(abs(node.data) or 1)) if math.isfinite(node.data) else math.inf
        if node.op in LOGICAL or not node.args:
            return _ARGUMENT_REACH
        reaches = list(map(self._reach, node.args))
        if node.op in ("mul", "div"):
            return sum(reaches)
        if node.op in ("add", "sub"):
            return max(reaches) + _DIGITS
        if node.op in _NO_WIDER or math.inf in reaches:
            return max(*reaches, _DIGITS)
        return {"sqrt": reaches[0] / 2, "log": _DIGITS}.get(node.op, math.inf)

    def operation(self, block: Block, node: Node) -> Code:
        text = super().operation(block, node)
        if self._in_routine or not self._is_guarded(node):
            return text
        text, size = self.assign(block, text.code, node), 2.0**_GUARD_REACH
        block.lines.append(f"if not {1 / size} < abs({text.code}) < {size}: raise ArithmeticError")
        return text

    def routine(self, routine: Routine, arity: int) -> str:
        """Only a routine's result counts."""
        before, self._in_routine = self._in_routine, True
        name = super().routine(routine, arity)
        self._in_routine = before
        return name


def _on_floats(printer: GuardedPrinter, planned: planning.Plan) -> list[str]:
    g, names, shape = planned.graph, named(planned.inputs), planning.shape(planned.spec)
    accurate = [g("le", excess, 0) for excess in planned.excesses if excess]
    outputs = [g.all([planned.beyond_box, planned.met, *accurate]), *planned.values]
    lines, (right, *values) = printer.body(names, outputs)
    used, most, tests = set(reachable(outputs)), 2.0**_ARGUMENT_REACH, []
    for (node, x), (low, low_closed, high, high_closed) in zip(names.items(), planned.box, strict=True):
        if node in used:
            low, high = (1 / most if low == 0 and not low_closed else max(low, -most)), min(high, most)
        tests.append(within(x, low, low_closed, high, high_closed))
        if node in used and low < 1 / most and high > -1 / most:
            tests.append(f"({x} > {1 / most} or {x} < {-1 / most} or {x} == 0.0)")
    result = f"np.array(({', '.join(values)},)).reshape({shape})" if shape else f"float64({values[0]})"
    return [
        f"if {_every([f'type({x}) is float' for x in names.values()])}:",
        f"{INDENT}if {_every(tests)}:",
        f"{2 * INDENT}try:",
        *(3 * INDENT + line for line in [*lines, f"if {right}: return {result}"]),
        f"{2 * INDENT}except (ArithmeticError, ValueError): pass",
        f"{INDENT}return _self.at_point({', '.join(names.values())})",
    ]


def _every(tests: Sequence[str]) -> str:
    return " and ".join(tests)


def _is_vector(x: str) -> str:
    return f"type({x}) is ndarray and {x}.dtype is FLOAT and {x}.ndim == 1"


def _are_vectors(names: Sequence[str]) -> str:
    """A test that sets `length`."""
    tests = map(_is_vector, names)
    return _every([*tests, f"(length := len({names[0]}))", *(f"len({x}) == length" for x in names[1:])])


def _on_design(planned: planning.Plan) -> str:
    names, stated = named(planned.inputs), planning.stated_length(planned.spec)
    tests = [f"type({x}) in PLAIN_NUMBERS" for node, x in names.items() if not node.per_row]
    tests.append(_are_vectors([x for node, x in names.items() if node.per_row]))
    converted = [x if node.per_row else f"float64({x})" for node, x in names.items()]
    return f"""
        if {_every([*tests, f"length == {stated}"] if stated else tests)}:
            out = empty({(1, *planning.shape(planned.spec))})
            try:
                if _self.raising().run(_self.gram.for_rows(length), {", ".join(converted)}, out) is None:
                    return out[0]
            except ArithmeticError: pass
            return _self.broadcast([{", ".join(names.values())}], by_gram=False)"""


def _on_vectors(planned: planning.Plan) -> str:
    """Float vectors of one length, and plain numbers, need no laying out."""
    names, shape = list(named(planned.inputs).values()), planning.shape(planned.spec)
    every, plain = ", ".join(names), [f"type({x}) in PLAIN_NUMBERS" for x in names]
    numbers = [f"array(float({x})) if {test} else {x}" for x, test in zip(names, plain, strict=True)]
    either = [
        f"({p} or {_is_vector(x)} and len({x}) == (length := length or len({x})) > 0)"
        for x, p in zip(names, plain, strict=True)
    ]
    return f"""
        if not ({_are_vectors(names)}):
            length = 0
            try:
                if {_every(plain)}: return function(_self, {", ".join(f"float({x})" for x in names)})
                if {_every(either)}: {every} = {", ".join(numbers)}
                else: length = 0
            except OverflowError: length = 0
        if 0 < length <= {ELEMENTS}:
            out = empty({", ".join(["(length", *map(str, shape)])}))
            try: excesses = _self.raising().run(_self.fast.whole, {every}, out)
            except FloatingPointError: _self.recover([{every}], out)
            else:
                if excesses: _self.refine([{every}], out, excesses)
            return out"""


def entry(planned: planning.Plan, keywords: Sequence[str], has_shortcuts: bool) -> Callable[..., Any]:
    """A method for a `NumPyFunction`. What it cannot finish, it leaves to that object's other methods."""
    printer, names, parts = GuardedPrinter(), list(named(planned.inputs).values()), []
    if has_shortcuts and planned.spec.observations:
        parts = [_on_design(planned)]
    elif has_shortcuts and names:
        parts = ["\n".join(_on_floats(printer, planned)), _on_vectors(planned)]
    lines = [line for part in parts for line in textwrap.dedent(part).split("\n")]
    source = printer.define("function", ["_self", *names], lines, f"_self.broadcast([{', '.join(names)}])")
    function: FunctionType = build(printer, source, "function", **_NAMESPACE)
    # The user's names go in only now, so that they cannot hide any of ours.
    code = function.__code__
    others = [f".{name}" for name in code.co_varnames[1 + len(names) :]]
    function.__code__ = code.replace(co_varnames=("_self", *keywords, *others))
    function.__qualname__ = f"<function of ({', '.join(keywords)})>"
    return function
