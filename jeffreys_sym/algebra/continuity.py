"""Proofs that a function has no pole inside a range."""

from __future__ import annotations

from flint import fmpq

from jeffreys_sym.algebra.circular_functions import COS, SIN
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.gamma_functions import GAMMA
from jeffreys_sym.algebra.generators import EXP, LOG, POWERS, Unknown
from jeffreys_sym.algebra.rational import Rat

MARGIN = fmpq(1, 10**9)


def require_continuous(field: Field, value: Rat, var: int) -> None:
    """Raises `Undecided` for a possible pole inside the variable's range, and `Unknown` if we cannot tell."""
    for factor in field.factored(value.denom)[1]:
        _require_no_zero(field, factor, var)
    for gen in field.moving(value, var):
        own = field.gens[gen]
        for arg in own.args:
            require_continuous(field, arg, var)
        if own.head is LOG:
            _require_no_zero(field, own.args[0], var)
        else:
            for margin in own.head.margins(own):
                if field.signs.decide(margin) != 1:
                    raise Unknown
                for factor in field.factored(margin)[1]:
                    _require_no_zero(field, factor, var)


def _require_no_zero(field: Field, factor: Rat, var: int) -> None:
    """A proved sign holds only almost everywhere, so the places where a factor may touch 0 are cut out."""
    gens = field.moving(factor, var)
    if not gens or (factor.lone is not None and field.gens[factor.lone].head in (EXP, GAMMA)):
        return
    sign = field.signs.decide(factor)
    periodic = any(field.gens[gen].head in (SIN, COS) for gen in gens)
    if gens == [var] or (periodic and field.sign(factor * sign - MARGIN) == 1):
        return
    for own in (field.gens[gen] for gen in gens):
        parts = [*own.args, own.value]
        if own.head in (LOG, *POWERS):
            parts.append(own.value - 1 if own.head is EXP else own.args[0] ** 2 - 1)
        elif own.head in (SIN, COS):
            parts.append(field.diff(own.value, var))
        for part in (f for value in parts for f in field.factored(value)[1] if field.depends(f, var)):
            field.signs.decide(part)
            if max(field.moving(part, var)) < own.index:
                _require_no_zero(field, part, var)
