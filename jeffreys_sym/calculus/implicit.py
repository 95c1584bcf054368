"""A substitution u = T(v) for a T that cannot be inverted. It works where T′ is a factor of the weight."""

from __future__ import annotations

from dataclasses import replace

from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.generators import LOG, Unknown
from jeffreys_sym.algebra.partial_fractions import divide
from jeffreys_sym.algebra.rational import Rat
from jeffreys_sym.calculus.line_integrals import LineIntegral, VariableChange


class Rewriting:
    """Rewrites values with the relation T = u, solved for the highest power of T's last generator."""

    def __init__(self, field: Field, var: int, form: Rat, u: Rat) -> None:
        self._field, self._var = field, var
        self._gen = field.moving(form, var)[-1]
        self._relation = (form - u).numer
        self._images: dict[int, Rat] = {}
        # The canonical form has split log T over T's factors; the last of them is written with the others.
        factors = {f: k for f, k in field.factored(form)[1].items() if field.depends(f, var)}
        last, power = list(factors.items())[-1]
        if len(factors) > 1 and (log := field.log(last).lone) is not None and field.gens[log].head is LOG:
            self._images[log] = (field.log(u) - field.log(form / last**power)) / power

    def _reduced(self, value: Rat) -> Rat:
        above, below = (divide(p, self._relation, self._gen)[1] for p in (value.numer, value.denom))
        self._field.spend(above.length + below.length)
        return above / below

    def __call__(self, value: Rat) -> Rat:
        field = self._field
        for gen in field.moving(value, self._var):
            own = field.gens[gen]
            if own.args and gen != self._gen and gen not in self._images:
                self._images[gen] = own.head.apply(field, tuple(map(self, own.args)), own.data)
        return self._reduced(value.compose(self._images))


def implicitly(integral: LineIntegral, form: Rat) -> list[LineIntegral]:
    """The integral in u = form. Raises `Unknown` unless the old variable drops out of the weight."""
    field, var = integral.field, integral.var
    _, interval = integral.image(form)
    rewrite = Rewriting(field, var, form, interval.value)
    divided = replace(
        integral, log=integral.log - field.log(field.diff(form, var))
    ).with_whole_powers_expanded()
    log, factor = rewrite(divided.log), rewrite(divided.factor)
    if field.depends(log, var) or field.depends(factor, var):
        raise Unknown
    changes = (*integral.changes, VariableChange(integral.interval, form, rewrite, implicit=True))
    return [
        replace(
            integral, interval=interval, log=log, factor=factor, changes=changes, leftover=var
        ).with_whole_powers_expanded()
    ]
