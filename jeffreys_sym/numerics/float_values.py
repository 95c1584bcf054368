"""The values of a graph's nodes on arrays of plain floats, with no source printed for them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from jeffreys_sym.numerics.graph import Node
from jeffreys_sym.numerics.wide import Array


class FloatValues(dict[Node, Any]):
    """The values of nodes, each computed when it is first asked for. It starts with those of the inputs."""

    def __missing__(self, root: Node) -> Any:
        waiting = [root]  # and not recursion, since a chain of operations may be thousands long
        while waiting:
            node = waiting[-1]
            if unknown := [arg for arg in node.args[: 1 if node.op == "where" else None] if arg not in self]:
                waiting += unknown
            elif waiting.pop() not in self:
                self[node] = self.computed(node)
        return self[root]

    def computed(self, node: Node) -> Any:
        """The value of one node. Its arguments are known, but for the sides of a branch."""
        if not node.args:
            return np.asarray(node.data)
        if node.op != "where":
            return node.operation.in_floats(node.data)(*[self[arg] for arg in node.args])
        if (taken := self[node.args[0]]).all() or not taken.any():
            return self[node.args[1 if taken.all() else 2]]
        return self.on_both_sides(taken, *node.args[1:])

    def on_both_sides(self, taken: Array, then: Node, otherwise: Node) -> Array:
        """The value of a branch that some elements take and others do not."""
        return np.where(taken, self[then], self[otherwise])


@np.errstate(all="ignore")
def float_values(roots: Sequence[Node], inputs: Mapping[Node, Any]) -> list[Array]:
    """The roots' values, given those of the inputs. A side of a branch that no element takes is skipped."""
    values = FloatValues(inputs)
    return [np.asarray(values[root]) for root in roots]
