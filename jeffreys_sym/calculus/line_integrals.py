"""An integral in one variable, and the same integral after a substitution."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from jeffreys_sym.algebra.asymptotics import limit
from jeffreys_sym.algebra.field import Field, Substitution, expands
from jeffreys_sym.algebra.generators import ROOT, Unknown
from jeffreys_sym.algebra.interval import Interval
from jeffreys_sym.algebra.inversion import invert
from jeffreys_sym.algebra.rational import Rat, product
from jeffreys_sym.calculus.terms import split_log

Product = tuple[Rat, ...]
"""A multiplier, kept as its factors: entries of a metric share them, and so share their substitutions."""


class VariableChange(NamedTuple):
    """An earlier variable, and the way from it to the next one."""

    interval: Interval
    form: Rat
    """The earlier variable in the next one; or, if `implicit`, the next one in the earlier."""
    apply: Callable[[Rat], Rat]
    implicit: bool = False


@dataclass(frozen=True)
class LineIntegral:
    """The weight exp(log)·factor over an interval. Multipliers and hints are in the first variable."""

    field: Field
    interval: Interval
    log: Rat
    factor: Rat
    hints: Sequence[Rat] = ()
    """The subexpressions as the user wrote them, which the canonical form has taken apart."""
    changes: tuple[VariableChange, ...] = ()
    leftover: int | None = None
    """An earlier variable that has no value in this one, and so must cancel from each integrand."""

    @property
    def var(self) -> int:
        return self.interval.var

    def in_current_variable(self, value: Rat) -> Rat:
        """A function of the first variable, after all the substitutions."""
        for change in self.changes:
            value = change.apply(value)
        return value

    def integrand(self, multiplier: Product) -> Rat:
        """What multiplies exp(log)."""
        value = product(map(self.in_current_variable, multiplier)) * self.factor
        if self.leftover is not None and self.field.depends(value, self.leftover):
            raise Unknown
        return _with_roots_reduced(self.field, value, self.var)

    def with_whole_powers_expanded(self) -> LineIntegral:
        """With small integer powers moved out of the log, where they can cancel and split into fractions."""
        field, log, factor = self.field, self.log, self.factor
        for base, power in split_log(field, log, self.var)[1].items():
            whole = power.integer
            if whole is not None and expands(base, whole) and (sign := field.sign(base)):
                log, factor = log - field.log(base) * whole, factor * (base * sign) ** whole
        return replace(self, log=log, factor=factor)

    def rewritten(self, interval: Interval, old: Rat) -> LineIntegral:
        """In the variable of `interval`, of which the present one is the monotonic function `old`."""
        change = Substitution(self.field, {self.var: old})
        log, factor = (
            _with_roots_reduced(self.field, change(part), interval.var) for part in (self.log, self.factor)
        )
        if not interval.integer:
            log += self.field.log(self.field.diff(old, interval.var))
        changes = (*self.changes, VariableChange(self.interval, old, change))
        return replace(
            self, interval=interval, log=log, factor=factor, changes=changes
        ).with_whole_powers_expanded()

    def narrowed(self, low: Rat | None, high: Rat | None) -> LineIntegral:
        """The same integrand between other ends."""
        interval = Interval.fresh(self.field, low, high, self.interval.integer)
        return self.rewritten(interval, interval.value)

    def image(self, form: Rat) -> tuple[int, Interval]:
        """The direction and range of u = form. Raises `Undecided` unless the form is provably monotonic."""
        field = self.field
        direction = field.signs.decide(field.diff(form, self.var))
        for factor in field.factored(form.denom)[1]:
            if field.depends(factor, self.var):
                field.signs.decide(factor)
        ends = [limit(field, form, self.var, side, end) for side, end in self.interval.ends][::direction]
        if not direction or any(
            isinstance(end, float) and end * side < 0 for side, end in zip((-1, 1), ends, strict=True)
        ):
            raise Unknown
        low, high = (field.reduce(end) if isinstance(end, Rat) else None for end in ends)
        return direction, Interval.fresh(field, low, high)

    def substituted(self, form: Rat) -> LineIntegral:
        """In the variable u = form."""
        _, interval = self.image(form)
        return self.rewritten(interval, invert(self.field, form, self.var, interval.value))

    def halves(self, point: Rat) -> Iterator[LineIntegral]:
        """The integral on each side of a point; or itself, if the point is not inside."""
        low, high, decide = self.interval.low, self.interval.high, self.field.signs.decide
        if (low is None or decide(point - low) > 0) and (high is None or decide(high - point) > 0):
            yield self.narrowed(low, point)
            yield self.narrowed(point, high)
        else:
            yield self


def _with_roots_reduced(field: Field, value: Rat, var: int) -> Rat:
    """With the powers of roots lowered, and the root of a curve cleared from the denominator."""
    if not field.relations.keys() & field.moving(value, var):
        return value
    value = field.reduce(value)
    for root in field.relations.keys() & field.moving(value.denom, var):
        if field.gens[root].head is ROOT and field.gens[root].args[0].degree(var) > 1:
            cleared = field.rationalised(value, root)
            if field.sign(cleared.denom):  # or the conjugate has brought in a false pole
                value = cleared
    return value
