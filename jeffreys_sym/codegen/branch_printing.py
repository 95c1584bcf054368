"""The two ways to print a branch: with `if` for one number, or by selecting elements of arrays."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from jeffreys_sym.codegen.precedence import Code, filled
from jeffreys_sym.codegen.printer import LOGICAL, Block, Printer
from jeffreys_sym.numerics.graph import Node, reachable

Side = tuple[Block, list[Code]]
"""The statements of one side of a branch, and its results."""


class ScalarPrinter(Printer):
    """Each value is one number, and only the side of a branch that is taken is computed."""

    @abstractmethod
    def if_else(self, condition: Code, names: Sequence[str], then: Side, otherwise: Side) -> list[str]:
        """Statements that give the names the results of one side or the other."""

    def side(self, block: Block, condition: Node, taken: bool, roots: Sequence[Node]) -> Side:
        inner = block.side(condition, taken)
        return inner, self.fill(inner, roots)

    def branch(self, block: Block, condition: Node, group: Sequence[Node]) -> list[Code]:
        test = self.code(block, condition)
        then, otherwise = (
            self.side(block, condition, k == 1, [node.args[k] for node in group]) for k in (1, 2)
        )
        if not (then[0].lines or otherwise[0].lines):
            pairs = zip(then[1], otherwise[1], strict=True)
            return [self.select(test, a, b) for a, b in pairs]
        names = list(map(self.variable, group))
        block.lines += self.if_else(test, names, then, otherwise)
        return list(map(Code, names))

    @abstractmethod
    def select(self, condition: Code, then: Code, otherwise: Code) -> Code:
        """An expression that evaluates only one of two others."""


class ElementwisePrinter(Printer):
    """Each value is an array. Both sides of a branch are computed, and the template "where" selects."""

    stand_in: ClassVar[str | None] = None
    """If set, a side is computed from this number at the elements that do not take it.

    Automatic differentiation needs that: an infinite slope on the side not taken would make the gradient NaN.
    """

    def select(self, condition: Code, then: Code, otherwise: Code) -> Code:
        return filled(self.template("where"), [condition, then, otherwise])

    def branch(self, block: Block, condition: Node, group: Sequence[Node]) -> list[Code]:
        then, otherwise = (self.side(block, condition, group, taken) for taken in (True, False))
        test = self.code(block, condition)
        return [self.select(test, a, b) for a, b in zip(then, otherwise, strict=True)]

    def side(self, block: Block, condition: Node, group: Sequence[Node], taken: bool) -> list[Code]:
        """The results of the side where the condition is `taken`. Its statements are added to the block."""
        roots = [node.args[1 if taken else 2] for node in group]
        work = block.missing(roots, lambda node: node.args)
        stand_in = self.stand_in_for(work) if any(node.args for node in work) else None

        def gate(side: Block, node: Node) -> Code:
            if stand_in is None or node.op in LOGICAL:
                return block[node]
            pair = block[node], Code(stand_in)
            masked = self.select(self.named(block, condition), *(pair if taken else pair[::-1]))
            return self.assign(side, masked, node)

        side = block.side(condition, taken, gate)
        results = self.fill(side, roots)
        if self.is_worth_skipping(condition, work) and all(
            self._has_its_shape_without(node, taken) for node in group
        ):
            return self.skipping(block, (side, results), self.named(block, condition), taken, roots)
        block.lines += side.lines
        return results

    def _has_its_shape_without(self, node: Node, taken: bool) -> bool:
        """Whether a "where" keeps the axes that a later sum runs over, if this side is left out."""
        condition, side, other = node.args if taken else (node.args[0], *node.args[:0:-1])
        if self.depth == 1:
            return condition.per_row or not node.per_row
        # In a routine or a loop, any argument may bring such an axis.
        return {leaf for leaf in reachable([side]) if leaf.op == "input"} <= set(
            reachable([condition, other])
        )

    def stand_in_for(self, work: set[Node]) -> str | None:
        """The stand-in for a side that computes these nodes."""
        return self.stand_in

    def is_worth_skipping(self, condition: Node, work: set[Node]) -> bool:
        """Whether to test if any element takes a side that computes these nodes."""
        return False

    def skipping(
        self, block: Block, side: Side, condition: Code, taken: bool, roots: Sequence[Node]
    ) -> list[Code]:
        """Add the side to the block so that it runs only if some element takes it."""
        raise NotImplementedError
