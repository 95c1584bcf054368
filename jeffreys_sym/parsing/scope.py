"""The names that a formula may use."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from types import MappingProxyType

from sympy import Symbol

_NONE: Mapping[Symbol, Symbol] = MappingProxyType({})


@dataclass(frozen=True)
class Scope:
    """Declared names, their internal symbols, and the user's own symbols where there are any."""

    _symbols: tuple[Symbol, ...] = ()
    _outer: tuple[tuple[Symbol, Symbol], ...] = ()

    @classmethod
    def of(cls, symbols: Iterable[Symbol], outer: Mapping[Symbol, Symbol] = _NONE) -> Scope:
        return cls().extended(symbols, outer)

    @property
    def symbols(self) -> Mapping[str, Symbol]:
        return {symbol.name: symbol for symbol in self._symbols}

    @property
    def outer(self) -> Mapping[Symbol, Symbol]:
        return dict(self._outer)

    def extended(self, symbols: Iterable[Symbol], outer: Mapping[Symbol, Symbol] = _NONE) -> Scope:
        """With more symbols, which shadow those of the same name."""
        if isinstance(symbols, Mapping):
            symbols = symbols.values()
        named = {**self.symbols, **{symbol.name: symbol for symbol in symbols}}
        return Scope(tuple(named.values()), tuple({**self.outer, **outer}.items()))
