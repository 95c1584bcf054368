"""The values of a graph's nodes on arrays of plain floats, with no source printed for them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from jeffreys_sym.numerics.graph import Node, reachable
from jeffreys_sym.numerics.wide import Array


class FloatValues(dict[Node, Any]):
    """The values of nodes, each computed when it is first asked for. It starts with those of the inputs."""

    def __missing__(self, node: Node) -> Any:
        if not node.args:
            value = np.asarray(node.data)
        elif node.op != "where":
            value = node.operation.in_floats(node.data)(*(self[arg] for arg in node.args))
        elif (taken := self[node.args[0]]).all() or not taken.any():
            value = self[node.args[1 if taken.all() else 2]]
        else:
            value = self.on_both_sides(taken, *node.args[1:])
        self[node] = value
        return value

    def on_both_sides(self, taken: Array, then: Node, otherwise: Node) -> Array:
        """The value of a branch that some elements take and others do not."""
        return np.where(taken, self[then], self[otherwise])


@np.errstate(all="ignore")
def float_values(roots: Sequence[Node], inputs: Mapping[Node, Any]) -> list[Array]:
    """The roots' values, given those of the inputs. A side of a branch that no element takes is skipped."""
    values = FloatValues(inputs)
    for node in reachable(roots, sides=0):  # in order, so that long chains do not recurse
        values[node]
    return [np.asarray(values[root]) for root in roots]
