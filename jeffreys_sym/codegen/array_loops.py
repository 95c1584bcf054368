"""A plan compiled for NumPy arrays, which it takes in blocks of observations that fit in the cache."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from jeffreys_sym.codegen.compiled_printers import ChunkPrinter, Function, compiled
from jeffreys_sym.numerics.graph import REDUCTIONS, Node, reachable
from jeffreys_sym.numerics.wide import Array

ROWS = 8192
"""Observations at a time, so that the temporaries stay in the cache."""


def _added(parts: Sequence[Any]) -> Any:
    return np.stack(parts, axis=-1).sum(axis=-1)


_MERGES: dict[str, Callable[[Sequence[Any]], Any]] = {
    "rowsum": _added,
    "count": _added,
    "rowmax": lambda parts: np.max(parts, axis=0),
}
"""How each reduction over all the observations comes from those over blocks of them."""


class CompiledGraph:
    """A function from arrays for the inputs to a tuple of the outputs. It is compiled on its first call."""

    def __init__(self, inputs: Sequence[Node], outputs: Sequence[Node]) -> None:
        self._inputs, self._outputs = inputs, outputs
        self._columns = [k for k, node in enumerate(inputs) if node.op == "column"]

    def __call__(self, *arguments: Array) -> tuple[Any, ...]:
        count = arguments[self._columns[0]].shape[-1] if self._columns else 1
        if count <= ROWS:
            return self._at_once(*arguments)
        known, (passes, finish) = list(arguments), self._in_passes
        for reductions, function in passes:
            block, parts = list(known), []
            for start in range(0, count, ROWS):
                for k in self._columns:
                    block[k] = known[k][..., start : start + ROWS]
                parts.append(function(*block))
            by_reduction = zip(reductions, zip(*parts, strict=True), strict=True)
            known += [_MERGES[node.op](found) for node, found in by_reduction]
        return finish(*known)

    @cached_property
    def _at_once(self) -> Function:
        return compiled(ChunkPrinter(), self._inputs, self._outputs)

    @cached_property
    def _in_passes(self) -> tuple[list[tuple[list[Node], Function]], Function]:
        """The reductions that each pass over the observations finds, with its function. Then that for the rest."""
        depth: dict[Node, int] = {}
        for node in reachable(self._outputs):
            depth[node] = max((depth[arg] for arg in node.args), default=0) + (node.op in REDUCTIONS)
        known, passes = list(self._inputs), []
        for level in range(1, max(depth.values()) + 1):
            found = [node for node in depth if node.op in REDUCTIONS and depth[node] == level]
            passes.append((found, compiled(ChunkPrinter(), known, found)))
            known += found
        return passes, compiled(ChunkPrinter(), known, self._outputs)
