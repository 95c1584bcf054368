"""Proofs that a function has no pole inside a range."""

from __future__ import annotations

from flint import fmpq

from jeffreys_sym.algebra.bessel_functions import BESSEL_I, BESSEL_K
from jeffreys_sym.algebra.circular_functions import ARCSIN, ARCTAN, COS, SIN
from jeffreys_sym.algebra.convert import ELLIPTIC_K, OPAQUE
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.gamma_functions import ERF, GAMMA, POLYGAMMA, UPPER_GAMMA, ZETA
from jeffreys_sym.algebra.generators import ABS, EXP, LOG, POWERS, ROOT, SYMBOL, Generator, Unknown
from jeffreys_sym.algebra.rational import Rat

MARGIN = fmpq(1, 10**9)
_CONTINUOUS = (SYMBOL, EXP, ROOT, ABS, ERF, SIN, COS, ARCTAN, ARCSIN)
_CONTINUOUS_IF_POSITIVE = (GAMMA, POLYGAMMA, UPPER_GAMMA, BESSEL_I, BESSEL_K)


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
        elif own.head not in _CONTINUOUS:
            for margin in _margins(own):
                if field.signs.decide(margin) != 1:
                    raise Unknown
                for factor in field.factored(margin)[1]:
                    _require_no_zero(field, factor, var)


def is_opaque_in(field: Field, value: Rat, var: int) -> bool:
    """Whether the variable is inside a function that the algebra does not know, so no series is safe."""
    gens = [field.gens[gen] for gen in field.moving(value, var)]
    return any(own.head is OPAQUE or any(is_opaque_in(field, arg, var) for arg in own.args) for own in gens)


def _margins(own: Generator) -> list[Rat]:
    """Values that keep a special function from its poles while they are positive."""
    if own.head in _CONTINUOUS_IF_POSITIVE:
        return [own.args[-1]]
    if own.head is ZETA:
        return [own.args[0] - 1, own.args[1]]
    if own.head is ELLIPTIC_K:
        return [1 - own.args[0]]
    raise Unknown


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
