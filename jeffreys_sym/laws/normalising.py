"""From a declaration to a law: the density must be real, not negative, and have a total of 1."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, product

import numpy as np
import sympy
from sympy import Expr, S

from jeffreys_sym.algebra.convert import Converter, field_over
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.generators import FAILURES
from jeffreys_sym.algebra.signs import Undecided
from jeffreys_sym.calculus.cases import Derivation, Draft
from jeffreys_sym.calculus.check import POINTS, check, plain_integrals, precisely, quadrature_of
from jeffreys_sym.calculus.integrals import draft_of, pieces_of
from jeffreys_sym.calculus.merging import Derived
from jeffreys_sym.domains import (
    Domain,
    Points,
    concretely,
    far_and_wide,
    point_at,
    sample,
    simplified,
)
from jeffreys_sym.errors import InputError, UnsupportedError
from jeffreys_sym.laws.law import Atom, Law
from jeffreys_sym.laws.transformed import peeled
from jeffreys_sym.numerics.quadrature import evaluate, negative_at, within_reason
from jeffreys_sym.numerics.quadrature.shaking import SHAKE
from jeffreys_sym.parsing import Declaration, write_ranges, write_text, write_values
from jeffreys_sym.steps import Step, Steps

WIDE = 2.5
LONGEST_TOTAL = 200
ROUNDING = 1e-13


def declared(declaration: Declaration, normalize: bool) -> Law:
    """The law of the one reading of the density that is valid."""
    laws, errors = [], []
    for density in declaration.readings:
        law = Law(density, declaration.support, declaration.params, declaration.known, declaration.scope)
        try:
            laws.append(normalised(law, normalize))
        except InputError as error:
            errors.append(error)
    if len(laws) == 1:
        return laws[0]
    if len(declaration.readings) == 1:
        raise errors[0]
    readings = " or ".join(f"'{write_text(density)}'" for density in declaration.readings)
    calls = {call.func.__name__ for density in declaration.readings for call in density.atoms(sympy.Function)}
    shared = sorted(calls & declaration.scope.symbols.keys())
    cause = "More than one is a valid law." if laws else f"None is a valid law. For the first: {errors[0]}"
    raise InputError(
        f"The density can be read as {readings}. {cause} Write the one that you mean, with its brackets "
        "and with * for each product."
        + "".join(f" For the function {n}, rename the symbol {n}." for n in shared)
    )


def normalised(law: Law, divide: bool) -> Law:
    """The law, divided by its total if `divide`. Raises `InputError` unless it is then a law."""
    parts = peeled(law).parts(S.One)
    proofs: list[bool] = []

    def draft(field: Field) -> Draft:
        try:
            pieces = pieces_of(field, parts)
        except FAILURES:
            proofs.append(False)
            raise
        proofs.append(all(p.all_real and field.sign(p.factor) in (0, 1) for p in pieces))
        return draft_of(field, pieces, 1)

    found = Derivation(law.ambient, draft, lambda: plain_integrals(parts), None).run()
    proved = bool(proofs) and all(proofs)
    if proved and found.values == (1,) and found.conditions is S.true:
        # The declared constant is itself an independent check of the engine.
        return law
    if (near := sample(law.ambient, 6)) is None:
        raise InputError(f"No values satisfy the ranges {write_ranges(law.ambient)}. Widen them.")
    # A sum or an integral inside the density is too slow to follow far out.
    reach = 1 if law.density.has(sympy.Integral, sympy.Sum) else None
    batches = [near, *islice(far_and_wide(law.ambient, 16), reach)] if near else [near]
    if not proved:
        _refuse_negative(law, batches)
    total = _total(law, found)
    if total == 1:
        return law
    verdict = check([total], quadrature_of(parts), sample(law.ambient, POINTS))
    if verdict.wrong:
        total = plain_integrals(parts)[0]
    off = _off_one(total, batches[: 1 if divide else None])
    if not divide:
        if off is not None and _is_rounded_one(total):
            return replace(law, density=law.density / total)
        if off is None and not _provably_not_one(total, law.ambient):
            return replace(law, total=S.One if total.has(sympy.Integral, sympy.Sum) else total)
        raise InputError(_not_one(law, total, off))
    step = Step("Normalisation", "The density is divided by its total.", ((sympy.Symbol("Z"), total),))
    return replace(
        law,
        density=law.density / total,
        atoms=tuple(Atom(atom.location, simplified(atom.mass / total, law.ambient)) for atom in law.atoms),
        history=Steps(law.history, found.steps, step, verdict.step()),
    )


def _off_one(total: Expr, batches: Sequence[Points]) -> tuple[float, dict[sympy.Symbol, float]] | None:
    """A value of the total that is not 1, and its point."""
    total, closed = concretely(total), not total.has(sympy.Integral, sympy.Sum)
    for place, points in enumerate(batches):
        with within_reason(30_000):
            values = evaluate([total], points)[:, 0]
        if place == 0 and not np.isfinite(values).any():
            raise UnsupportedError(
                "The density's total has no closed form, and its quadrature did not converge. "
                "Check that the density is integrable over the support."
            )
        gaps = np.nan_to_num(abs(values - 1))
        row = int(gaps.argmax())
        point = point_at(points, row)
        if closed and (place == 0 or gaps[row] > 1e-9) and abs(precisely(total - 1, point)) > 1e-30:
            return precisely(total, point), point
        if (
            not closed
            and gaps[row] > (1e-7 if place < 2 else 1e-3)
            and not (place and _is_noise(total, point))
        ):
            return values[row], point
    return None


def _is_noise(total: Expr, point: dict[sympy.Symbol, float]) -> bool:
    """Far out an integrand loses digits. A gap from 1 is its rounding if coarser rounding moves it as far again."""
    with within_reason(30_000):
        value, *shaken = evaluate([total], {**point, SHAKE: np.arange(3)})[:, 0]
    return not all(abs(other - value) < abs(value - 1) / 2 for other in shaken)


def _is_rounded_one(total: Expr) -> bool:
    """A constant of the density was given as a float."""
    closed = not (total.free_symbols or total.has(sympy.Integral, sympy.Sum))
    return closed and abs(precisely(total - 1, {})) < ROUNDING


def _provably_not_one(total: Expr, ambient: Domain) -> bool:
    with suppress(Undecided, *FAILURES):
        field = field_over(ambient)
        return bool(field.sign(Converter(field)(total) - 1))
    return False


def _refuse_negative(law: Law, batches: Sequence[Points]) -> None:
    for part, points in product(law.parts(), batches):
        weight = concretely(part.weight)
        with within_reason(300_000):
            point = negative_at(weight, part.over, points)
        # Terms that cancel can come out negative by rounding alone.
        if point is not None and (weight.has(sympy.Integral) or not precisely(weight, point) >= 0):
            raise InputError(
                f"The density is negative or not real at {write_values(point)}. "
                "Correct it, or narrow the support or the ranges of the parameters."
            )


def _total(law: Law, found: Derived) -> Expr:
    if found.values is None:
        raise InputError(
            f"The density's total over {write_ranges(law.support)} is infinite, not 1. "
            "Correct the density or the support."
        )
    if found.conditions is not S.true and any(
        sample(law.ambient, 1, ~found.conditions, spread=s) for s in (WIDE, 14)
    ):
        raise InputError(
            f"The density's total is finite only where {write_text(found.conditions)}; elsewhere it is "
            "infinite, not 1. Add that condition to the ranges."
        )
    if found.values[0] == 0:
        raise InputError(
            f"The density's total over {write_ranges(law.support)} is 0: the support is empty, or the "
            "density vanishes on it. Correct the density or the support."
        )
    return found.values[0]


def _not_one(law: Law, total: Expr, off: tuple[float, dict[sympy.Symbol, float]] | None) -> str:
    text = write_text(total)
    if off is not None:
        point = {symbol: number for symbol, number in off[1].items() if total.has(symbol)}
        number = f"{off[0]:.12g}"
        if number == "1":
            gap = precisely(concretely(total) - 1, off[1])
            number = f"1 {'+' if gap > 0 else '-'} {abs(gap):.2g}"
        example = number + (f" at {write_values(point)}" if point else "")
        if total.has(sympy.Integral, sympy.Sum) or len(text) > LONGEST_TOTAL:
            text = example
        elif not total.is_Integer:
            text += f" ({example})"
    return (
        f"The density's total over {write_ranges(law.support)} is {text}, not 1. "
        "Correct it, or pass normalize=True to divide by the total."
    )
