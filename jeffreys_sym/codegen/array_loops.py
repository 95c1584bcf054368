"""The generated functions behind `to_numpy`, which fill an array and say what in it is doubtful."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from jeffreys_sym.codegen.loop_printers import ROWS, GramPrinter, KernelPrinter, build
from jeffreys_sym.codegen.printer import Block, SourcePrinter
from jeffreys_sym.numerics.graph import REDUCTIONS, Node, reachable
from jeffreys_sym.numerics.plan import planning
from jeffreys_sym.numerics.plan.error_bounds import Extremes

ELEMENTS = 2**15
"""Elements at a time, so that the temporaries stay in the cache."""
_HUGE = 1e308


def named(nodes: Sequence[Node]) -> dict[Node, str]:
    return {node: f"x{k}" for k, node in enumerate(nodes)}


def function_of(
    printer: SourcePrinter, inputs: Sequence[Node], outputs: Sequence[Node]
) -> Callable[..., Any]:
    lines, results = printer.body(names := named(inputs), outputs)
    source = printer.define("kernel", list(names.values()), lines, f"({', '.join(results)},)")
    return build(printer, source, "kernel")  # type: ignore[no-any-return]


class Kernel:
    """A function of the arguments and of `out`, which has the points on its first axis.

    It fills `out`. If anything there is in doubt, it returns the `Plan.excesses`, and otherwise None.
    That of a trapped plan raises `FloatingPointError` unless every argument is admitted.
    """

    def __init__(self, planned: planning.Plan, printer: type[KernelPrinter] = KernelPrinter) -> None:
        self.plan, self.printer, g = planned, printer, planned.graph
        trapped = planned.extremes is Extremes.TRAPPED
        admitted = g.all([planned.beyond_box, planned.met] if trapped else [])
        self._outputs = [admitted, *planned.values, *(e or g.node(0) for e in planned.excesses)]
        self._tests = _box_tests(planned, printer is GramPrinter) if trapped else []

    @cached_property
    def whole(self) -> Callable[..., Any]:
        return self._filler(self.plan.inputs)

    def _filler(self, inputs: Sequence[Node]) -> Callable[..., Any]:
        shape, values = planning.shape(self.plan.spec), self.plan.values
        printer = self.printer(in_place=not self.plan.spec.observations)
        printer.gathers = not any(n.op in ("column", "quadrature") for n in reachable([*inputs, *values]))
        stored = not shape and printer.store(values[0], self._outputs)
        lines, (admitted, *results) = printer.body(names := named(inputs), self._outputs)
        refusal = "if not ({}): raise FloatingPointError".format
        lines = [*map(refusal, self._tests), *lines]
        if admitted != "True":
            lines.append(refusal(f"_all({admitted})"))
        for index, value in zip(np.ndindex(shape), results, strict=False):
            if not stored:
                lines.append(f"out[{', '.join([':', *map(str, index)])}] = {value}")
            elif not value.isidentifier():
                lines.append(value)
        excesses, result = results[len(values) :], "None"
        if doubts := [k for k, excess in enumerate(excesses) if excess != "0.0"]:
            lines.append(f"excesses = ({', '.join(excesses)},)")
            result = f"None if {' and '.join(f'_largest(excesses[{k}]) <= 0' for k in doubts)} else excesses"
        return build(printer, printer.define("fill", [*names.values(), "out"], lines, result), "fill")  # type: ignore[no-any-return]

    @cached_property
    def _passes(self) -> tuple[list[tuple[list[Node], Callable[..., Any]]], Callable[..., Any]]:
        """The reductions that each pass over the observations finds, its function, and that for the rest."""
        depth: dict[Node, int] = {}
        for node in reachable(self._outputs):
            depth[node] = max((depth[arg] for arg in node.args), default=0) + (node.op in REDUCTIONS)
        known, passes = list(self.plan.inputs), []
        for level in range(1, max(depth.values()) + 1):
            found = [node for node in depth if node.op in REDUCTIONS and depth[node] == level]
            passes.append((found, function_of(self.printer(), known, found)))
            known += found
        return passes, self._filler(known)

    def for_rows(self, count: int) -> Callable[..., Any]:
        return self.whole if count <= ROWS else self._in_blocks

    def _in_blocks(self, *arguments: Any) -> Any:
        *known, out = arguments
        columns = [k for k, node in enumerate(self.plan.inputs) if node.op == "column"]
        passes, finish = self._passes
        for reductions, function in passes:
            block, parts = list(known), []
            for start in range(0, known[columns[0]].shape[-1], ROWS):
                for k in columns:
                    block[k] = known[k][..., start : start + ROWS]
                parts.append(function(*block))
            by_reduction = zip(reductions, zip(*parts, strict=True), strict=True)
            known += [self.printer.merges[node.op](found) for node, found in by_reduction]
        return finish(*known, out)


def within(x: str, low: float, low_closed: bool, high: float, high_closed: bool) -> str:
    """A test of one number. It also turns away the very largest floats."""
    below, above = ("<=" if closed else "<" for closed in (low_closed, high_closed))
    return f"{max(low, -_HUGE)} {below} {x} {above} {min(high, _HUGE)}"


def _box_tests(planned: planning.Plan, at_one_point: bool) -> list[str]:
    """That the arguments are finite and within their constant bounds, in as few passes as will tell."""
    g, observations, tests = planned.graph, planned.spec.observations, []
    # A logarithm that is always taken raises a flag unless its argument is positive, and a column of XᵀWX
    # spoils the error bound unless it is finite.
    always = set(SourcePrinter().needed(Block({}), planned.values))
    finite = {column for n in always if n.op == "qr" and at_one_point for column in n.args[1:]}
    for (node, x), box in zip(named(planned.inputs).items(), planned.box, strict=True):
        if at_one_point and not node.per_row:
            tests.append(within(x, *box))
            continue
        (low, low_closed, high, high_closed), ends = box, []
        if math.isfinite(low) and g("log", node - low) not in always:
            ends.append(f"{low} {'<=' if low_closed else '<'} {x}.item({x}.argmin())")
        if math.isfinite(high) and g("log", high - node) not in always:
            ends.append(f"{high} {'>=' if high_closed else '>'} {x}.item({x}.argmax())")
        if (not ends or math.isinf(high - low)) and node not in finite:
            flat = f"{x}.ravel()" if observations and not at_one_point else x
            ends.append(f"blas.dasum({flat}) < {_HUGE}")  # a third of the time of `isfinite` alone
        tests += ends
    return tests
