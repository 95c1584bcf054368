"""How an expression depends on some symbols, as another symbol tends to an end of its range."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.domains import Domain, limit, limit_of_logs, sign
from jeffreys_sym.domains.density_forms import tidied_density

_SMALL = Symbol("_small", positive=True)


@dataclass(frozen=True)
class NearEnd:
    """The values of a symbol close to one end of its range. `side` is 1 at the high end, and −1 at the low one."""

    symbol: Symbol
    end: Expr
    side: int
    others: Domain

    def _in_distance(self, expr: Expr) -> Expr:
        """The expression in the distance from the end, or in the reciprocal of the symbol at an infinite one."""
        near = self.side / _SMALL if self.end.is_infinite else self.end - self.side * _SMALL
        return S(expr.xreplace({self.symbol: near}))

    def _finite_limit(self, terms: Sequence[tuple[Expr, Expr]], domain: Domain) -> Expr | None:
        found = limit_of_logs(terms, _SMALL, S.Zero, -1, domain)
        return None if found is None or found.is_infinite else found

    def has_limit(self, expr: Expr) -> bool:
        """Whether the expression tends to a value that is neither 0 nor infinite."""
        return self._finite_limit([(S.One, self._in_distance(expr))], self.others) is not None

    def satisfies(self, gap: Expr) -> bool:
        """Whether the gap is proved to be positive near the end, for all values of the other symbols."""
        found = limit(gap, self.symbol, self.end, self.side, self.others)
        return found is S.Infinity or (
            found is not None and found.is_finite is not False and sign(found, self.others) == 1
        )

    def power(self, expr: Expr) -> Expr | None:
        """The p for which the expression goes as the distance to the power p, apart from slower factors."""
        return self._finite_limit([(1 / sympy.log(_SMALL), self._in_distance(expr))], self.others)

    def coefficient(self, expr: Expr) -> Expr | None:
        """The c, with its sign, for which the expression goes as c times a power of the distance."""
        if (power := self.power(expr)) is None:
            return None
        found = limit(self._in_distance(expr) / _SMALL**power, _SMALL, S.Zero, -1, self.others)
        return None if found is None or found.is_infinite or found == 0 else found

    def leading_factor(self, expr: Expr, symbols: Sequence[Symbol]) -> Expr | None:
        """c(θ) for these symbols θ, if it is found that the expression goes as c(θ) times a function free of θ."""
        power, expr, own = self.power(expr), self._in_distance(expr), self.others.parted(symbols)[0]
        if power is not None and power.has(*symbols):
            return None
        if (
            power is not None
            and (log := self._finite_limit([(S.One, expr), (-power, _SMALL)], self.others)) is not None
        ):
            return tidied_density(sympy.exp(log, evaluate=False), own, self.others)
        # It is no plain power, so it is compared with itself at other values of θ.
        twins = {symbol: Symbol(f"_other_{symbol.name}", **symbol.assumptions0) for symbol in symbols}
        domain = self.others + own.xreplace(twins)
        if (log := self._finite_limit([(S.One, expr), (-S.One, expr.xreplace(twins))], domain)) is None:
            return None
        found = tidied_density(sympy.exp(log, evaluate=False), own, domain)
        return None if found.has(*twins.values()) else found
