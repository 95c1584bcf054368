"""A mark that keeps a tensor out of PyTensor's gradient. Importing this file imports PyTensor.

PyMC simplifies a graph before it differentiates, which removes PyTensor's own `disconnected_grad`. The gradient
of an error bound would then be computed, and 0·∞ in it would make the whole gradient NaN.
"""

from __future__ import annotations

from typing import Any

from pytensor.compile.ops import TypeCastingOp
from pytensor.gradient import DisconnectedType
from pytensor.graph.basic import Apply
from pytensor.graph.rewriting.basic import node_rewriter
from pytensor.tensor.rewriting.basic import register_specialize


class WithoutGradient(TypeCastingOp):
    """The same values, as a constant for the gradient."""

    __props__ = ()

    def make_node(self, tensor: Any) -> Any:
        return Apply(self, [tensor], [tensor.type()])

    def infer_shape(self, *arguments: Any) -> Any:
        return arguments[-1]

    def connection_pattern(self, node: Any) -> list[list[bool]]:
        return [[False]]

    def grad(self, inputs: Any, output_gradients: Any) -> list[Any]:
        return [DisconnectedType()()]


def _unmarked(graph: Any, node: Any) -> Any:
    """This stage of compilation comes after differentiation, and the mark would keep operations from fusing."""
    return node.inputs


register_specialize(node_rewriter([WithoutGradient])(_unmarked), name="jeffreys_sym_unmarked")
without_gradient = WithoutGradient()
