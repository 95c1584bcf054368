"""Chains of inequalities to a Domain: which symbol each bounds, and what is left as a constraint."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from sympy import Abs, Expr, Max, Min, S, Symbol, ceiling, floor

from jeffreys_sym.algebra.ranges import Domain, Range, symbol_for
from jeffreys_sym.errors import InputError
from jeffreys_sym.parsing.clauses import Claim, Clause
from jeffreys_sym.parsing.writing import write_text

LOW, HIGH = 0, 1
_ENDS = (S.NegativeInfinity, S.Infinity)


@dataclass(frozen=True)
class _Link:
    """sides[LOW] < sides[HIGH], or <= if closed."""

    sides: tuple[Expr, Expr]
    closed: bool
    clause: Clause


def build_domain(
    own: Sequence[Symbol],
    clauses: Sequence[Clause],
    outside: Domain,
    settled: Mapping[Symbol, Symbol],
    integers: Iterable[Symbol] = (),
    open_ends: bool = False,
) -> tuple[Domain, dict[Symbol, Symbol]]:
    """The domain of the `own` stand-ins, and the final symbol of every stand-in, from `settled` onwards."""
    return _Builder(own, clauses, outside, settled, integers).domain(open_ends)


class _Builder:
    def __init__(
        self,
        own: Sequence[Symbol],
        clauses: Sequence[Clause],
        outside: Domain,
        settled: Mapping[Symbol, Symbol],
        integers: Iterable[Symbol],
    ) -> None:
        self.own, self.clauses, self.final = list(own), clauses, dict(settled)
        self.ranges = {r.symbol: r for r in outside.ranges}
        self.integers = {*integers, *(c.claims[0][0] for c in clauses if c.integer)}
        # For each symbol and side, the links that bound it. The bound is `link.sides[side]`.
        self.bounds: dict[Symbol, tuple[list[_Link], list[_Link]]] = {s: ([], []) for s in own}
        self.constraints: list[_Link] = []

        links = [link for clause in clauses for link in self._links(clause)]
        paired = [link for link in links if all(side in self.bounds for side in link.sides)]
        for link in links:
            if link not in paired:
                self._place(link, LOW if link.sides[HIGH] in self.bounds else HIGH)
        sides = [(link, self._side_of_pair(link)) for link in paired]
        for link, side in sides:
            self._place(link, side)
        for _ in sides:
            for link, side in sides:
                self._inherit(link, side)

    def _links(self, clause: Clause) -> list[_Link]:
        if any(term.has(S.NaN, S.ComplexInfinity, S.ImaginaryUnit) for term in clause.terms):
            raise InputError(f"A bound in '{clause.written}' is not a real number. Correct it.")
        if not clause.closed:
            if clause.terms[0] in self.integers:
                raise InputError(f"'{clause.written}' leaves a gap in the integers. Give them as k in 1..oo.")
            return []
        links = []
        for (low, high), closed in zip(pairwise(clause.terms), clause.closed, strict=True):
            if low is S.Infinity or high is S.NegativeInfinity or (low == high and not closed):
                raise _empty(clause.written)
            if low is S.NegativeInfinity or high is S.Infinity:
                continue
            if low.has(*_ENDS) or high.has(*_ENDS):
                raise InputError(f"A bound in '{clause.written}' is not a real number. Correct it.")
            pairs = self._within(low.args[0], high) if isinstance(low, Abs) else None
            links += [_Link(pair, closed, clause) for pair in pairs or [(low, high)]]
        return links

    def _within(self, inside: Expr, radius: Expr) -> list[tuple[Expr, Expr]] | None:
        """|x - mu| < r as two bounds on x."""
        for symbol in reversed(self.own):
            for centre in (symbol - inside, symbol + inside):
                if not centre.has(symbol) and not radius.has(symbol):
                    return [(centre - radius, symbol), (symbol, centre + radius)]
        return None

    def _side_of_pair(self, link: _Link) -> int:
        """For a < b: LOW if a is the bound of b, HIGH if b is the bound of a."""
        claims = dict(link.clause.claims)

        def unfitness(side: int) -> tuple[bool, bool, Claim, int]:
            holder = link.sides[1 - side]
            declared = any(dict(c.claims).get(holder, Claim.NONE) <= Claim.LIKELY for c in self.clauses)
            implied = [other.sides[side] for other in self.bounds[link.sides[side]][side]]
            taken = any(other.sides[side] not in implied for other in self.bounds[holder][side])
            return taken, declared, claims.get(holder, Claim.NONE), -self.own.index(holder)

        return min((LOW, HIGH), key=unfitness)

    def _uses(self, expr: Expr) -> set[Symbol]:
        """The symbols of this domain that an expression depends on, also through their bounds."""
        found: set[Symbol] = set()
        waiting = list(expr.free_symbols)
        while waiting:
            if (symbol := waiting.pop()) in self.bounds and symbol not in found:
                found.add(symbol)
                for side in (LOW, HIGH):
                    waiting += [
                        s for link in self.bounds[symbol][side] for s in link.sides[side].free_symbols
                    ]
        return found

    def _place(self, link: _Link, side: int) -> None:
        holder = link.sides[1 - side]
        if holder in self.bounds and holder not in self._uses(link.sides[side]):
            self.bounds[holder][side].append(link)
        else:
            self.constraints.append(link)

    def _inherit(self, link: _Link, side: int) -> None:
        """With x as the bound of y in x < y < 1, add x < 1: otherwise the range of y could be empty."""
        bound, other = link.sides[side], 1 - side
        for far in list(self.bounds[link.sides[other]][other]):
            limit = far.sides[other]
            held = [known.sides[other] for known in self.bounds[bound][other]]
            if limit not in held and bound not in self._uses(limit):
                sides = (limit, bound) if other == LOW else (bound, limit)
                self.bounds[bound][other].append(_Link(sides, link.closed and far.closed, far.clause))

    def domain(self, open_ends: bool) -> tuple[Domain, dict[Symbol, Symbol]]:
        for symbol in sorted(self.own, key=lambda s: len(self._uses(s))):
            integer = symbol in self.integers
            (low, low_closed), (high, high_closed) = (self._tightest(symbol, side) for side in (LOW, HIGH))
            if self._at_least(low - 1 if integer else low, high):
                links = self.bounds[symbol][LOW] + self.bounds[symbol][HIGH]
                raise _empty(", ".join(dict.fromkeys(link.clause.written for link in links)))
            final = self.final[symbol] = symbol_for(symbol.name, low, high, integer)
            keep = not integer and not open_ends
            self.ranges[final] = Range(final, low, high, integer, keep and low_closed, keep and high_closed)
        constraints = [c for link in self.constraints if (c := self._positive(link)) is not None]
        ranges = tuple(self.ranges[self.final[symbol]] for symbol in self.own)
        return Domain(ranges, tuple(dict.fromkeys(constraints))), self.final

    def _at_least(self, a: Expr, b: Expr, depth: int = 2) -> bool:
        """Whether a >= b plainly: by signs, or by the bounds of a symbol on either side."""
        if a is S.NegativeInfinity or b is S.Infinity:
            return False
        if (a - b).is_extended_nonnegative:
            return True
        return depth > 0 and (
            (a in self.ranges and self._at_least(self.ranges[a].low, b, depth - 1))
            or (b in self.ranges and self._at_least(a, self.ranges[b].high, depth - 1))
        )

    def _tightest(self, symbol: Symbol, side: int) -> tuple[Expr, bool]:
        best, closed = _ENDS[side], False
        for link in sorted(self.bounds[symbol][side], key=lambda link: not link.sides[side].is_number):
            bound = link.sides[side].xreplace(self.final)
            if symbol in self.integers:
                bound = _integer_bound(bound, side, link)
            inner, outer = (bound, best) if side == LOW else (best, bound)
            if bound == best:
                closed = closed and link.closed
            elif best is _ENDS[side] or self._at_least(inner, outer):
                best, closed = bound, link.closed
            elif self._at_least(outer, inner):
                continue
            elif symbol in self.integers:
                best = (Max, Min)[side](best, bound)
            else:
                self.constraints.append(link)
        return best, closed

    def _positive(self, link: _Link) -> Expr | None:
        low, high = (side.xreplace(self.final) for side in link.sides)
        gap = high - low
        mine = (link.sides[HIGH] - link.sides[LOW]).free_symbols & set(self.own)
        if link.closed and mine <= self.integers:
            gap = floor(gap) + 1  # Between integers, equality is not negligible.
        if gap.is_extended_nonpositive or (not link.closed and self._at_least(low, high)):
            raise _empty(link.clause.written)
        if gap.is_number and not gap.is_extended_positive:
            raise InputError(f"{write_text(gap)} in '{link.clause.written}' is not real. Correct it.")
        return None if gap.is_extended_positive else gap


def _integer_bound(bound: Expr, side: int, link: _Link) -> Expr:
    if link.closed and link.clause.integer and not bound.is_number:
        return bound
    if side == LOW:
        return ceiling(bound) if link.closed else floor(bound) + 1
    return floor(bound) if link.closed else ceiling(bound) - 1


def _empty(written: str) -> InputError:
    return InputError(f"The range '{written}' is empty, or is one point. Check the order of its bounds.")
