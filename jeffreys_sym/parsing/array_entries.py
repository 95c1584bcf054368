"""The two places where a name is an array: `X @ beta` and `C[i, j]`."""

from __future__ import annotations

from collections.abc import Callable

from sympy import Expr, IndexedBase, Symbol

from jeffreys_sym.arrays.vectors import Predictor, design_symbol, square_symbol, vector_symbol
from jeffreys_sym.parsing import names
from jeffreys_sym.parsing.syntax import Node, Text, items, kind, sole, start


class ArrayEntries:
    """Reads them in one text. With `declares`, a new name in such a place is added to `symbols`."""

    def __init__(
        self, text: Text, symbols: dict[str, Symbol], indices: frozenset[str], declares: bool
    ) -> None:
        self._text, self._symbols, self._indices, self._declares = text, symbols, indices, declares

    def read(self, name: Node, following: list[Node]) -> tuple[Expr, int] | None:
        """The value that begins at a name and how many of the following nodes it takes, if it is one."""
        subscripts = self._subscripts(following[0]) if following else []
        rest = following[len(subscripts) == 1 :]
        if rest and kind(rest[0]) == "MATMUL":
            if kind(rest[1]) != "NAME" or (rest[2:] and kind(rest[2]) not in ("NAME", "group")):
                raise self.misplaced(rest[0])
            design = self._array(name, design_symbol, "a design matrix")
            vector = self._array(rest[1], vector_symbol, "a vector of coefficients")
            row = IndexedBase(design)[subscripts[0]] if subscripts else design
            return Predictor(row, vector), 2 + len(subscripts)
        if len(subscripts) == 2:
            return IndexedBase(self._array(name, square_symbol, "a known matrix"))[tuple(subscripts)], 1
        return None

    def misplaced(self, operator: Node) -> Exception:
        return self._text.error(
            start(operator),
            f"{operator} needs the name of a matrix on its left, and that of a vector on its right",
            "Bracket the product, as in (X @ beta)^2 or X @ a + X @ b.",
        )

    def _subscripts(self, node: Node) -> list[Symbol]:
        if kind(node) != "group" or node.children[0] != "[":
            return []
        words = [str(sole(item, "NAME")) for item in items(node)]
        return [self._symbols[word] for word in words] if self._indices.issuperset(words) else []

    def _array(self, token: Node, make: Callable[[str], Symbol], role: str) -> Symbol:
        name = names.canonical(str(token))
        name = names.find(name, self._symbols) or name
        if name not in self._symbols and not self._declares:
            advice = "Matrices enter a model through regression() or Model.gaussian()."
            raise self._text.error(start(token), f"{name} is not declared as {role}", advice)
        if self._symbols.setdefault(name, make(name)) != make(name):
            advice = "Give it a name of its own, and do not declare that name."
            raise self._text.error(start(token), f"{name} is in use, so it cannot also be {role}", advice)
        return self._symbols[name]
