"""Names for the intermediate values of a generated function, which say what each value is."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping

from jeffreys_sym.numerics.graph import Node

_LONGEST = 28
"""A longer name would make a line harder to read than a plain one does."""
_JOINED = {"add": "plus", "sub": "minus", "mul": "times", "div": "over"}
_NOUNS = {
    "add": "total",
    "sub": "difference",
    "mul": "product",
    "div": "ratio",
    "neg": "negated",
    "pow": "power",
    "sqrt": "root",
    "log": "logarithm",
    "log1p": "logarithm",
    "exp": "exponential",
    "abs": "magnitude",
    "max": "larger",
    "min": "smaller",
    "polynomial": "series",
    "where": "piece",
    "exact": "shift",
    "rowsum": "sum_over_rows",
    "rowmax": "max_over_rows",
    "count": "n_rows",
    "loop": "results",
    **dict.fromkeys(("lt", "le", "eq", "and", "or", "not", "isnan"), "holds"),
}


class LocalNames:
    """The names in use in one function. `roles` gives the names of nodes that have a meaning of their own."""

    def __init__(
        self, inputs: Mapping[Node, str], roles: Mapping[Node, str], is_reserved: Callable[[str], bool]
    ) -> None:
        self._inputs, self._roles, self._is_reserved = inputs, roles, is_reserved
        self._taken = set(inputs.values())
        self._serials: Counter[str] = Counter()

    def role(self, node: Node) -> str | None:
        return self._roles.get(node)

    def new(self, wanted: str) -> str:
        """The wanted name, with a serial number if it is not free."""
        name = wanted
        while name in self._taken or self._is_reserved(name):
            self._serials[wanted] += 1
            name = f"{wanted}_{self._serials[wanted] + 1}"
        self._taken.add(name)
        return name

    def describing(self, node: Node) -> str:
        """A new name, such as `log_sigma`, `nu_plus_1` or, for anything more involved, `ratio`."""
        described = self.role(node) or self._description(node)
        if described is None or len(described) > _LONGEST:
            is_call = node.op in ("routine", "table")
            described = _NOUNS.get(node.op, f"{node.data.name if is_call else node.op}_value")
        return self.new(described)

    def _word(self, node: Node) -> str | None:
        """For an argument or a small whole number. Names built of anything more would be ambiguous."""
        if node in self._inputs:
            return self._inputs[node].rstrip("_")
        return f"{node.number:.0f}" if node.number in range(1, 100) else None

    def _description(self, node: Node) -> str | None:
        op, words = node.op, [self._word(arg) for arg in node.args]
        if not node.args:
            return self._word(node) if node in self._inputs else "piece"
        (a, b), (first, second) = (node.args[0], node.args[-1]), (words[0], words[-1])
        if op in ("lt", "le") and (a in self._inputs or b in self._inputs) and not (a.args or b.args):
            if a in self._inputs and b in self._inputs:
                return f"{first}_below_{second}"
            return f"{first}_is_small" if a in self._inputs else f"{second}_is_large"
        if op == "mul" and 0.5 in (a.number, b.number) and (first or second):
            return f"half_{first or second}"
        if op == "div" and a.number == 1:
            return f"inv_{second}" if b in self._inputs else "reciprocal"
        if first is None or second is None or None in words or not set(node.args) & set(self._inputs):
            return None
        if op == "mul" and a is b:
            return f"{first}_squared"
        if op in _JOINED:
            if first.isdigit() and op in ("add", "mul"):
                first, second = second, first
            first = "one" if first == "1" else first
            return None if first.isdigit() else f"{first}_{_JOINED[op]}_{second}"
        if len(words) == 1 and op not in ("count", "loop", "quadrature", "polynomial"):
            return f"{node.data.name if op in ('routine', 'table') else op}_{first}"
        return None
