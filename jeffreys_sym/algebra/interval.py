"""A variable of a field, with its range."""

from __future__ import annotations

from dataclasses import dataclass

from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.rational import Rat


@dataclass(frozen=True)
class Interval:
    """An end that is `None` is infinite. Integer ends are included."""

    var: int
    low: Rat | None
    high: Rat | None
    integer: bool = False

    @staticmethod
    def fresh(field: Field, low: Rat | None, high: Rat | None, integer: bool = False) -> Interval:
        """A new variable of the field with these ends."""
        return Interval(max(field.variable(low, high, integer=integer).gens), low, high, integer)

    @property
    def value(self) -> Rat:
        return Rat.generator(self.var)

    @property
    def ends(self) -> tuple[tuple[int, Rat | None], ...]:
        """Each end with its side: −1 for the low one, 1 for the high one."""
        return (-1, self.low), (1, self.high)

    @property
    def whole_line(self) -> bool:
        return self.low is None and self.high is None
