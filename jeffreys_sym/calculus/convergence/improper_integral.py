"""The question that the prover is asked, and its answer."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace

import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.arrays.plain import OVER_ROWS
from jeffreys_sym.domains import Domain, each_point, enclosure, far_and_wide, limit, point_at, sample, sign
from jeffreys_sym.domains.products import constant_and_rest, factors_in, linked
from jeffreys_sym.steps import Step, Steps

STEPS = (sympy.Piecewise, sympy.sign, sympy.Heaviside, sympy.floor, sympy.ceiling, sympy.frac, sympy.Mod)
"""The functions that jump."""
OPEN = (sympy.Integral, sympy.Determinant, *OVER_ROWS)
"""The parts that have no closed form, and so no series."""
# The points of each batch at which we look for the part of a domain in which an integral diverges.
POINTS = 6


@dataclass(frozen=True)
class Convergence:
    """Whether an integral converges: `True` and `False` are proved, and `None` is undecided."""

    holds: bool | None
    reason: str
    """The argument in one clause, for a message."""
    steps: Steps = field(default_factory=Steps, compare=False)
    """The argument in full."""

    def after(self, *steps: Step | Steps, clause: str = "") -> Convergence:
        """The same answer, to a question that these steps reduced to this one."""
        return Convergence(self.holds, clause + self.reason, Steps(*steps, self.steps))


@dataclass(frozen=True)
class ImproperIntegral:
    """The integral or sum of |integrand| over a domain.

    It converges if it is finite for almost all values of the other symbols. It diverges if it is infinite for
    almost all values of the constants, on a set of the data that has positive measure.
    """

    integrand: Expr
    over: Domain
    constants: Domain
    data: Domain = field(default_factory=Domain)

    @property
    def ambient(self) -> Domain:
        """The symbols that are not integrated."""
        return self.constants + self.data

    @property
    def names(self) -> str:
        return ", ".join(map(str, self.over.symbols))

    def factors(self) -> list[ImproperIntegral]:
        """The integrals of which this is the product, smallest first. Constant factors are left out."""
        parts, over = factors_in(self.integrand), self.over
        ties = [part.free_symbols for whole in parts for part in _under_root(whole, over) or [whole]]
        ties += [gap.free_symbols for gap in over.constraints]
        ties += [{span.symbol, *span.bound_symbols} for span in over.ranges]
        groups = sorted(linked(over.symbols, ties), key=len)
        parts = [part for whole in parts for part in self._roots_by_group(whole, groups)]
        return [
            replace(
                self,
                integrand=sympy.Mul(*(part for part in parts if part.free_symbols & set(group))),
                over=over.parted(group)[0],
            )
            for group in groups
        ]

    def _roots_by_group(self, root: Expr, groups: Sequence[Sequence[Symbol]]) -> list[Expr]:
        """A real root of a product, as one for each group. The groups move freely, so each keeps one sign."""
        factors = _under_root(root, self.over)
        bases = [sympy.Mul(*(f for f in factors if f.has(*group))) for group in groups]
        if len(bases := [base for base in bases if base != 1]) < 2:
            return [root]
        points = sample(self.ambient + self.over, 1)
        balls = [enclosure(base, point_at(points, 0)) if points else 0 for base in bases]
        sizes = (b if ball > 0 else -b if ball < 0 else abs(b) for b, ball in zip(bases, balls, strict=True))
        return [size**root.exp for size in sizes]

    def separated(self, symbols: Collection[Symbol]) -> tuple[Expr, Expr]:
        """The factors that are free of the symbols and are not 0 on any open set, and the other factors."""
        constant, rest = constant_and_rest(self.integrand, symbols)
        doubtful, positive = sympy.sift(sympy.Mul.make_args(constant), may_vanish, binary=True)
        return sympy.Mul(*positive), sympy.Mul(rest, *doubtful)

    def held(self, moving: Collection[Symbol]) -> Domain:
        """The data and the other variables. By Tonelli's theorem, divergence for an open set of them is enough."""
        return self.data + self.over.parted(moving)[1]


Prover = Callable[[ImproperIntegral], Convergence]


def _under_root(factor: Expr, over: Domain) -> list[Expr]:
    """The factors under a root, if they hold the variables and nothing else."""
    if not (factor.is_Pow and factor.exp.is_Rational and not factor.exp.is_Integer and factor.base.is_Mul):
        return []
    factors = [own for own in factor.base.args if own != -1]
    variables = set(over.symbols)
    return factors if all(own.free_symbols and own.free_symbols <= variables for own in factors) else []


def undecided(integral: ImproperIntegral) -> Convergence:
    return Convergence(None, f"we could not tell whether its integral over {integral.names} is finite")


def may_vanish(factor: Expr) -> bool:
    """Whether a factor has a corner, past which it could be 0. An analytic one is 0 only on a null set."""
    base, power = factor.as_base_exp()
    if power.has(S.NegativeInfinity):
        return True
    base = base.args[0] if isinstance(base, sympy.Abs) else base
    corners = (*STEPS, sympy.Max, sympy.Min, sympy.Abs)
    return base.has(*corners) and not isinstance(base, OPEN)


def positive_somewhere(gaps: Sequence[Expr], free: Domain, constants: Domain) -> bool:
    """Whether it is proved that, for almost all constants, every gap is positive on an open set of `free`."""
    whole = constants + free
    gaps = [gap for gap in gaps if sign(gap, whole) != 1]
    if not gaps:
        return True
    part = whole.concerning(sympy.Tuple(*gaps).free_symbols)
    if set(part.symbols) <= set(free.symbols):
        points = (p for batch in far_and_wide(part.where(gaps), POINTS) for p in each_point(batch))
        if any(all(enclosure(gap, point) > 0 for gap in (*gaps, *part.gaps())) for point in points):
            return True
    # What is positive in the limit at the end of a range is positive close to that end.
    for span in (r for r in free.ranges if not r.integer and any(gap.has(r.symbol) for gap in gaps)):
        line, others = free.parted([span.symbol])
        for side, end in ((-1, span.low), (1, span.high)):
            limits = [
                limit(gap, span.symbol, end, side, whole) if gap.has(span.symbol) else gap
                for gap in (*gaps, *line.constraints)
            ]
            room = [] if (width := span.high - span.low).is_infinite else [width]
            finite = [gap for gap in limits if gap is not None]
            if len(finite) == len(limits) and positive_somewhere(finite + room, others, constants):
                return True
    return False
