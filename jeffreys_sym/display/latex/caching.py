"""Each subexpression is walked and printed once. A new name reprints only what holds the named part."""

from __future__ import annotations

from collections import Counter, defaultdict
from functools import lru_cache
from typing import Any

from sympy import Basic, Indexed, S
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.printing.latex import LatexPrinter

# How many subexpressions are remembered. It bounds the memory that printing keeps.
_REMEMBERED = 2**13


@lru_cache(maxsize=_REMEMBERED)
def contents(expr: Basic) -> tuple[frozenset[type], frozenset[Basic]]:
    """The classes in an expression, and its symbols, indexed symbols and named constants."""
    inner = [contents(arg) for arg in expr.args]
    own = [expr] if expr.is_Symbol or expr.is_NumberSymbol or isinstance(expr, Indexed) else []
    return frozenset([type(expr)]).union(*(c[0] for c in inner)), frozenset(own).union(*(c[1] for c in inner))


def holds(expr: Basic, *kinds: type) -> bool:
    """As `expr.has(*kinds)`, without walking the expression again."""
    return any(issubclass(kind, kinds) for kind in contents(expr)[0])


@lru_cache(maxsize=_REMEMBERED)
def free_symbols(expr: Basic) -> frozenset[Basic]:
    """The free symbols, remembered. SymPy rebuilds a sum each time that it is asked for them."""
    if isinstance(expr, ExprWithLimits):
        found = free_symbols(expr.function)
        for variable, *ends in expr.limits:
            found = (found - {variable}).union(*map(free_symbols, ends or [variable]))
        return found
    if expr.is_Symbol or hasattr(expr, "bound_symbols"):
        return frozenset(symbol for symbol in expr.free_symbols if symbol.is_Symbol)
    return frozenset().union(*map(free_symbols, expr.args))


class RememberingPrinter(LatexPrinter):
    """`labels` holds the LaTeX of the symbols and subexpressions that have been given a name."""

    def __init__(self) -> None:
        super().__init__()
        self.labels: dict[Basic, str] = {}
        self._spelled: dict[Basic, tuple[str, list[Basic]]] = {}
        self._users: defaultdict[Basic, list[Basic]] = defaultdict(list)
        self._current: Basic = S.NaN
        self._shown: list[Basic] | None = None

    def is_named(self, expr: Basic) -> bool:
        if expr is self._current:
            return False
        if self._shown is not None and not expr.is_Atom:
            self._users[expr].append(self._current)
        return expr in self.labels

    def label(self, expr: Basic, tex: str | None) -> None:
        """Give a subexpression a name, or take it away."""
        old = self.labels.pop(expr, None)
        if tex is not None:
            self.labels[expr] = tex
        if tex != old:
            stale = self._users.pop(expr, [])
            for user in stale:  # The list grows meanwhile.
                self._spelled.pop(user, None)
                stale += self._users.pop(user, [])

    def spelled(self, expr: Basic) -> str:
        """The LaTeX of the expression itself, whether or not it has a name."""
        if (known := self._spelled.get(expr)) is None:
            outer, self._current, self._shown = (self._current, self._shown), expr, []
            known = self._spelled[expr] = self._afresh(expr), self._shown
            self._current, self._shown = outer
        return known[0]

    def peek(self, expr: Basic) -> str:
        """The LaTeX, without counting it as shown."""
        return self.labels[expr] if self.is_named(expr) else self.spelled(expr)

    def tex(self, expr: Any) -> str:
        return self._print(expr)

    def parts(self, expr: Basic) -> Counter[Basic]:
        """How often each compound part is shown in `spelled`, in reading order."""
        self.spelled(expr)
        found: list[Basic] = []
        waiting = self._spelled[expr][1][::-1]
        while waiting:
            found.append(part := waiting.pop())
            if part not in self.labels:
                waiting += self._spelled[part][1][::-1]
        return Counter(found)

    def _print(self, expr: Any, **options: Any) -> str:
        if options or not isinstance(expr, Basic):
            return str(super()._print(expr, **options))
        if self._shown is not None and not expr.is_Atom:
            self._shown.append(expr)
        return self.peek(expr)

    def _afresh(self, expr: Basic) -> str:
        return str(super()._print(expr))
