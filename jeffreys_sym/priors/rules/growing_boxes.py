"""Limits over growing boxes, where an improper prior's mass escapes to the ends at which it diverges."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import sympy
from sympy import Expr, Symbol

from jeffreys_sym.arrays.vectors import is_vector
from jeffreys_sym.calculus.convergence import ImproperIntegral, ends_of
from jeffreys_sym.domains import sign
from jeffreys_sym.domains.density_forms import tidied_density
from jeffreys_sym.errors import NoSuchPriorError, UnsupportedError
from jeffreys_sym.parsing import write_text
from jeffreys_sym.priors.rules.near_end import NearEnd

ADVICE = "Try another order, fewer groups, or finite ranges."


def not_established(cause: str) -> UnsupportedError:
    return UnsupportedError(f"We could not establish the reference prior's limit: {cause}.", ADVICE)


def depends_on_boxes(cause: str) -> NoSuchPriorError:
    return NoSuchPriorError(
        f"There is no one reference prior in this order, since the limit depends on how the boxes grow: {cause}.",
        ADVICE,
    )


def divergent_ends(total: ImproperIntegral) -> list[NearEnd]:
    """The ends at which the total of a conditional prior of one parameter diverges. It does nowhere else."""
    span, *others = total.over.ranges
    ends = [] if others or is_vector(span.symbol) else ends_of(total, span.symbol)
    if cases := {end.case for end in ends if end.case}:
        # The lower end may be one formula or another, by the sign of an earlier parameter. Each case is judged alone.
        parts = (replace(total, constants=total.constants.where(case)) for case in cases)
        ends = [end for part in parts for end in ends_of(part, span.symbol)]
    divergent = {(end.place, end.side) for end in ends if end.converges is False}
    outer = [(span.low, -1), (span.high, 1)]
    sides = [side for _, side in outer if any(own == side for _, own in divergent)]
    is_inner = len(ends) > 2 and not divergent <= set(outer)
    is_inner |= any(end.converges and (end.place, end.side) in divergent for end in ends)
    if not divergent or is_inner or any(end.converges is None for end in ends):
        raise not_established(
            f"we could not tell how the total of the conditional prior of {total.names} behaves"
        )
    found = [NearEnd(span.symbol, end, side, total.constants) for end, side in outer if side in sides]
    if not all(near.satisfies(gap) for near in found for gap in total.over.constraints):
        raise not_established(
            f"the end at which the conditional prior of {total.names} diverges is not fixed"
        )
    return found


@dataclass(frozen=True)
class EscapingMass:
    """An improper conditional prior of one parameter. On a large box, nearly all its mass is near `ends`."""

    density: Expr
    ends: Sequence[NearEnd]

    def growth_of_total(self, earlier: Sequence[Symbol]) -> Expr:
        """The function of the earlier parameters that the total on the box comes to be proportional to."""
        for near in self.ends:
            # A box may keep any distance from an end that moves, and only a logarithm forgets which.
            if near.end.has(*earlier) and not near.has_limit(self.density * (near.end - near.symbol)):
                raise depends_on_boxes(f"the total diverges at {_place(near)}, which moves")
        return self._agreed(self.density, earlier, f"the conditional prior of {self.ends[0].symbol}")

    def geometric_mean(self, root: Expr, group: Sequence[Symbol], depends_on_group: bool) -> Expr:
        """The part in `group` of exp(E log root). `depends_on_group` says whether this prior does."""
        subject = f"the information on {', '.join(map(str, group))}"
        found = self._agreed(root, group, subject)
        # The group shifts the mass a little, and a log that diverges would magnify that, unless the shift
        # falls like a power of the size of the box.
        is_bounded = len(self.ends) == 1 and self.ends[0].has_limit(root)
        if depends_on_group and not (is_bounded or self._grows_like_a_power(root)):
            raise not_established(f"{subject} and the conditional prior of {self.ends[0].symbol} are tied")
        return found

    def _grows_like_a_power(self, root: Expr) -> bool:
        """Whether the total diverges like a power at each end, where the root goes like a power too."""
        for near in self.ends:
            power = near.power(self.density)
            if power is None or near.power(root) is None or self.density.has(sympy.log):
                return False
            if sign(power + (-1 if near.end.is_infinite else 1), near.others) != -1:
                return False
        return True

    def _agreed(self, expr: Expr, symbols: Sequence[Symbol], subject: str) -> Expr:
        """The leading factor in the symbols, which must be the same at both ends."""
        found = []
        for near in self.ends:
            if (power := near.power(expr)) is not None and power.has(*symbols):
                raise depends_on_boxes(f"the order of {subject} near {_place(near)} is not fixed")
            if (factor := near.leading_factor(expr, symbols)) is None:
                raise not_established(f"we could not expand {subject} near {_place(near)}")
            found.append(factor)
        domain = self.ends[0].others
        if tidied_density(found[0] / found[-1], domain.parted(symbols)[0], domain).has(*symbols):
            ways = [
                f"as {write_text(f)} near {_place(near)}" for f, near in zip(found, self.ends, strict=True)
            ]
            raise depends_on_boxes(f"{subject} goes {', but '.join(ways)}")
        return found[0]


def _place(near: NearEnd) -> str:
    return f"{near.symbol} = {write_text(near.end)}"
