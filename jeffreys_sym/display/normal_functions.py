"""Error functions written as the normal law's Φ and φ, which is how statisticians print them.

The algebra has only erf, so a probit model comes out with erf(x/√2) + 1 and many factors of √(2π). These
cancel once the formula is written in Φ and φ.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from functools import cache

import sympy
from sympy import Add, Basic, Expr, ImmutableMatrix, Mul, S, Symbol, erf, erfc

from jeffreys_sym.arrays.outer_products import Gram, GramDeterminant, GramMatrix, gram_of
from jeffreys_sym.display.latex.caching import holds
from jeffreys_sym.steps import Mean

MOST_IN_ONE_SUM = 4
"""Each error function of a sum can be written in two ways, and all the combinations are tried."""


class Phi(sympy.Function):
    """The standard normal distribution function. It is only ever printed."""

    is_positive = True


class phi(sympy.Function):
    """The standard normal density. It is only ever printed."""

    is_positive = True


def in_normal_functions(exprs: Sequence[Basic], proportional: bool = False) -> list[Basic]:
    """The expressions in Φ and φ, if that makes them shorter.

    If they are `proportional`, the constant factor that this leaves in front of each is dropped.
    """
    calls = {call for expr in exprs if holds(expr, erf, erfc) for call in expr.atoms(erf, erfc)}
    points = {z: w for z in (call.args[0] for call in calls) if _size(w := _times_root_two(z)) < _size(z)}
    names = {symbol.name for expr in exprs for symbol in expr.atoms(Symbol)} if points else set()
    if not points or "Phi" in names:
        return list(exprs)
    writer = _Writer(points, with_density="phi" not in names)
    written = [writer.up_to_constant(expr) if proportional else writer.whole(expr) for expr in exprs]
    return written if sum(map(_size, written)) <= sum(map(_size, exprs)) else list(exprs)


def _size(expr: Basic) -> int:
    return sum(1 for _ in sympy.preorder_traversal(expr))


def _times_root_two(z: Expr) -> Expr:
    return Add(*(sympy.sqrt(2) * term for term in Add.make_args(z)))


def _number_and_rest(product: Expr) -> tuple[Expr, Expr]:
    """The positive numbers among the factors, and the other factors with the sign."""
    numbers, others = sympy.sift(Mul.make_args(product), lambda factor: bool(factor.is_number), binary=True)
    number = Mul(*numbers)
    return (-number, -Mul(*others)) if number.is_negative else (number, Mul(*others))


def _is_power_of_number(factor: Expr) -> bool:
    return bool(factor.is_Pow and factor.base.is_Rational)


class _Writer:
    """`points` maps the argument z of each error function to √2·z."""

    def __init__(self, points: dict[Expr, Expr], with_density: bool) -> None:
        self._points, self._with_density = points, with_density
        self._split = cache(self._number_and_form)

    def whole(self, expr: Basic) -> Basic:
        if (gram := gram_of(expr)) is not None:
            return GramMatrix.of([list(map(self.whole, row)) for row in expr.tolist()], self.whole(gram))
        if isinstance(expr, sympy.MatrixBase):
            return ImmutableMatrix(*expr.shape, list(map(self.whole, expr)))
        number, form = self._split(expr)
        return form if number == 1 else number * form

    def up_to_constant(self, expr: Basic) -> Basic:
        if not isinstance(expr, Expr) or expr.is_Matrix:
            return self.whole(expr)
        factors = []
        for factor in Mul.make_args(expr):
            base, power = factor.as_base_exp()
            if isinstance(base, GramDeterminant) and len(base.gram.weights) == 1 and power.is_number:
                gram, weight = base.gram, self._split(base.gram.weights[0][0])[1]
                factors.append(GramDeterminant(Gram.of([[weight]], *gram.args[1:])) ** power)
            else:
                factors.append(self._split(factor)[1])
        return Mul(*factors)

    def _number_and_form(self, expr: Basic) -> tuple[Expr, Basic]:
        """The rewritten expression as a positive number times the rest, so that the numbers can cancel."""
        if not holds(expr, erf, erfc, sympy.exp):
            return S.One, expr
        if isinstance(expr, erf | erfc) and (w := self._points.get(expr.args[0])) is not None:
            return (S.One, 2 * Phi(w) - 1) if isinstance(expr, erf) else (S(2), Phi(-w))
        if isinstance(expr, sympy.exp) and (found := self._density(expr.args[0])):
            return sympy.sqrt(2 * S.Pi) ** found[1], phi(found[0]) ** found[1]
        if expr.is_Add:
            return self._sum(expr)
        parts = [self._split(arg) for arg in expr.args]
        if all(form == arg for (_, form), arg in zip(parts, expr.args, strict=True)):
            return S.One, expr
        if expr.is_Mul:
            numbers, forms = sympy.sift(itertools.chain(*parts), lambda f: bool(f.is_number), binary=True)
            number, sign = _number_and_rest(Mul(*numbers))
            powers = [f for form in forms for f in Mul.make_args(form) if _is_power_of_number(f)]
            if len(powers) > 1:
                return _number_and_rest(sympy.powsimp(Mul(number, sign, *forms), combine="exp"))
            return number, Mul(sign, *forms)
        if expr.is_Pow and parts[1] == (1, expr.exp):
            number, form = (part**expr.exp for part in parts[0])
            return (number, form) if number.is_number else (S.One, number * form)
        if isinstance(expr, Mean):
            return parts[0][0], Mean(parts[0][1], expr.args[1])
        if isinstance(expr, sympy.Integral | sympy.Sum):
            factors = Mul.make_args(parts[0][1])
            outside = [f for f in factors if _is_power_of_number(f) and not f.has(*expr.variables)]
            inside = Mul(*(factor for factor in factors if factor not in outside))
            return parts[0][0], Mul(*outside, expr.func(inside, *expr.args[1:]))
        return S.One, expr.func(*map(self.whole, expr.args))

    def _density(self, exponent: Expr) -> tuple[Expr, Expr] | None:
        """(w, k) such that the exponent is −k·w²/2, for a w that Φ is taken at or that is itself a plain product."""
        if not self._with_density:
            return None
        powers = [factor.as_base_exp() for factor in Mul.make_args(-2 * exponent) if not factor.is_number]
        plain = Mul(*(base ** (power / 2) for base, power in powers))
        roots = [plain] if powers and all(power.is_even for _, power in powers) else []
        for w in (*sorted(self._points.values(), key=sympy.default_sort_key), *roots):
            count = -2 * exponent / w**2
            count = (
                sympy.cancel(count) if count.has(Add) and w.free_symbols == exponent.free_symbols else count
            )
            if count.is_Integer and (count == 1 or w in self._points.values()):
                return -w if w.could_extract_minus_sign() and not w.is_Add else w, count
        return None

    def _sum(self, expr: Expr) -> tuple[Expr, Expr]:
        """A sum with each erf as 2Φ(w) − 1 or as 1 − 2Φ(−w), whichever leaves fewer terms."""
        fixed, choices = list[Expr](), list[list[Expr]]()
        for term in expr.args:
            coefficient, call = term.as_coeff_Mul()
            w = self._points.get(call.args[0]) if isinstance(call, erf) else None
            if w is not None and len(choices) < MOST_IN_ONE_SUM:
                choices.append([coefficient * side * (2 * Phi(side * w) - 1) for side in (1, -1)])
            else:
                fixed.append(self.whole(term))
        sums = (Add(*fixed, *chosen) for chosen in itertools.product(*choices))
        if (found := min(sums, key=lambda own: len(Add.make_args(own)))) == expr:
            return S.One, expr
        numbers, forms = zip(*map(_number_and_rest, Add.make_args(found)), strict=True)
        # The number that comes out is the one that leaves the others simplest.
        shared = min((S.One, *numbers), key=lambda own: sum(_size(n / own) + (n != own) for n in numbers))
        return shared, Add(*(number / shared * form for number, form in zip(numbers, forms, strict=True)))
