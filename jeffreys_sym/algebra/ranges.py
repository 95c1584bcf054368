"""Where symbols live."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from sympy import And, Expr, Ge, Gt, Le, Lt, S, Symbol
from sympy.logic.boolalg import Boolean


@dataclass(frozen=True)
class Range:
    """An interval of reals, or of integers. A bound may use other symbols.

    Finite integer bounds are always included. The closed flags matter only where a result is evaluated.
    """

    symbol: Symbol
    low: Expr = S.NegativeInfinity
    high: Expr = S.Infinity
    integer: bool = False
    low_closed: bool = False
    high_closed: bool = False

    @property
    def bound_symbols(self) -> set[Symbol]:
        return set(self.low.free_symbols | self.high.free_symbols)

    def inequalities(self) -> list[Boolean]:
        """The bounds, unevaluated: the symbol's own assumptions would otherwise make them `true`."""
        found = []
        if self.low is not S.NegativeInfinity:
            above = Ge if self.integer or self.low_closed else Gt
            found.append(above(self.symbol, self.low, evaluate=False))
        if self.high is not S.Infinity:
            below = Le if self.integer or self.high_closed else Lt
            found.append(below(self.symbol, self.high, evaluate=False))
        return found

    def gaps(self) -> list[Expr]:
        """Expressions that are all positive exactly where the symbol is strictly inside, or at an integer end."""
        gaps = (self.symbol - self.low, self.high - self.symbol)
        return [gap + int(self.integer) for gap in gaps if not gap.has(S.Infinity, S.NegativeInfinity)]

    def xreplace(self, mapping: Mapping[Symbol, Expr]) -> Range:
        return replace(
            self,
            symbol=mapping.get(self.symbol, self.symbol),
            low=S(self.low.xreplace(mapping)),
            high=S(self.high.xreplace(mapping)),
        )


@dataclass(frozen=True)
class Domain:
    """A range for each symbol, in the declared order, and further expressions that are each positive."""

    ranges: tuple[Range, ...] = ()
    constraints: tuple[Expr, ...] = ()

    @staticmethod
    def assumed(symbols: Iterable[Symbol]) -> Domain:
        """The ranges that the symbols' own assumptions give."""
        ranges = []
        for symbol in symbols:
            margin = int(bool(symbol.is_integer and symbol.is_nonzero))
            low = S(margin) if symbol.is_nonnegative else S.NegativeInfinity
            high = S(-margin) if symbol.is_nonpositive else S.Infinity
            ranges.append(Range(symbol, low, high, bool(symbol.is_integer)))
        return Domain(tuple(ranges))

    @property
    def symbols(self) -> tuple[Symbol, ...]:
        return tuple(r.symbol for r in self.ranges)

    def __getitem__(self, symbol: Symbol) -> Range:
        return self.ranges[self.symbols.index(symbol)]

    def __add__(self, other: Domain) -> Domain:
        """Both domains together. A symbol that is in both keeps its first range."""
        mine = set(self.symbols)
        return Domain(
            self.ranges + tuple(r for r in other.ranges if r.symbol not in mine),
            tuple(dict.fromkeys(self.constraints + other.constraints)),
        )

    def where(self, positive: Iterable[Expr]) -> Domain:
        """The part of the domain in which each of these expressions is positive."""
        return self + Domain((), tuple(positive))

    def xreplace(self, mapping: Mapping[Symbol, Expr]) -> Domain:
        constraints = (S(c.xreplace(mapping)) for c in self.constraints)
        return Domain(
            tuple(r.xreplace(mapping) for r in self.ranges),
            tuple(c for c in constraints if not (c.is_number and c.is_positive)),
        )

    def eliminating(self, symbol: Symbol, value: Expr) -> Domain:
        """The domain of the other symbols where this one has the given value, which must be inside its range."""
        own, image = self[symbol], {symbol: value}
        gaps = [value - own.low, own.high - value]
        ranges, constraints = [], [g + S.Half * int(own.integer) for g in gaps if not g.has(S.Infinity)]
        for span in (r.xreplace(image) for r in self.ranges if r is not own):
            # A bound must not come to depend on its own symbol.
            if span.bound_symbols & value.free_symbols and span != self[span.symbol]:
                gaps = [span.symbol - span.low, span.high - span.symbol]
                constraints += [gap for gap in gaps if not gap.has(S.Infinity)]
                ends = {"low": S.NegativeInfinity, "high": S.Infinity}
                span = replace(span, **{k: end for k, end in ends.items() if getattr(span, k).free_symbols})
            ranges.append(span)
        constraints += [S(c.xreplace(image)) for c in self.constraints]
        return Domain(tuple(ranges), tuple(c for c in constraints if not c.is_positive))

    def parted(self, inner: Iterable[Symbol]) -> tuple[Domain, Domain]:
        """The domain of the `inner` symbols given the others, and the domain of the others, which is free of them."""
        own = set(inner)
        constraints, outer = list(self.constraints), []
        for span in (r for r in self.ranges if r.symbol not in own):
            if span.low.free_symbols & own:
                constraints.append(span.symbol - span.low)
                span = replace(span, low=S.Zero if span.symbol.is_nonnegative else S.NegativeInfinity)
            if span.high.free_symbols & own:
                constraints.append(span.high - span.symbol)
                span = replace(span, high=S.Infinity)
            outer.append(span)
        return (
            Domain(
                tuple(r for r in self.ranges if r.symbol in own),
                tuple(c for c in constraints if c.free_symbols & own),
            ),
            Domain(tuple(outer), tuple(c for c in constraints if not c.free_symbols & own)),
        )

    def concerning(self, symbols: Iterable[Symbol]) -> Domain:
        """The part of the domain that holds these symbols, and all that bounds and constraints tie to them."""
        ties = [{r.symbol, *r.bound_symbols} for r in self.ranges] + [
            c.free_symbols for c in self.constraints
        ]
        kept = set(symbols)
        while tie := next((tie for tie in ties if tie & kept and not tie <= kept), None):
            kept |= tie
        return Domain(
            tuple(r for r in self.ranges if r.symbol in kept),
            tuple(c for c in self.constraints if c.free_symbols & kept),
        )

    def nested(self) -> tuple[Range, ...]:
        """The ranges, each after those that its bounds use, and otherwise as declared."""
        left, ordered = list(self.ranges), []
        while left:
            waiting = {r.symbol for r in left}
            ready = next((r for r in left if not r.bound_symbols & waiting), left[0])
            left.remove(ready)
            ordered.append(ready)
        return tuple(ordered)

    def inequalities(self) -> list[Boolean]:
        bounds = [i for r in self.ranges for i in r.inequalities()]
        return bounds + [Gt(c, 0, evaluate=False) for c in self.constraints]

    def gaps(self) -> list[Expr]:
        """Expressions that are all positive exactly inside the domain."""
        constraints = [c for c in self.constraints if not c.has(S.Infinity, S.NegativeInfinity)]
        return [gap for span in self.ranges for gap in span.gaps()] + constraints

    def with_range(self, span: Range) -> Domain:
        """The domain with a new range for one of its symbols."""
        return replace(self, ranges=tuple(span if r.symbol == span.symbol else r for r in self.ranges))

    def condition(self) -> Boolean:
        """The ranges and the constraints as one condition."""
        return And(*self.inequalities())


def symbol_for(name: str, low: Expr, high: Expr, integer: bool = False) -> Symbol:
    """A symbol with the assumptions that its bounds imply."""
    assumptions = {"integer" if integer else "real": True}
    if low.is_extended_positive or (low.is_extended_nonnegative and not integer):
        assumptions["positive"] = True
    elif low.is_extended_nonnegative:
        assumptions["nonnegative"] = True
    elif high.is_extended_negative or (high.is_extended_nonpositive and not integer):
        assumptions["negative"] = True
    return Symbol(name, **assumptions)
