"""The comparison test: a factor is replaced by a simpler one that bounds it, up to a constant."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import sympy
from sympy import Expr, S

from jeffreys_sym.algebra.continuity import MARGIN
from jeffreys_sym.calculus.convergence.ends import by_ends, is_locally_bounded
from jeffreys_sym.calculus.convergence.improper_integral import (
    OPEN,
    Convergence,
    ImproperIntegral,
    Prover,
    undecided,
)
from jeffreys_sym.calculus.convergence.majorants import powers_at_ends
from jeffreys_sym.calculus.convergence.rational_arguments import MOST_SUMS
from jeffreys_sym.domains import Domain, Range, enclosure, sign, simplified
from jeffreys_sym.domains.products import constant_and_rest, factors_in
from jeffreys_sym.steps import Step

# A larger factor is seldom bounded, and its signs are dear to prove.
MOST_OPERATIONS = 30
# The step to which a long constant is rounded. Only data that are nearly ties need it finer.
ROUNDING = sympy.Rational(1, 10**9)


def by_equivalents(integral: ImproperIntegral, prove: Prover) -> Convergence | None:
    """Each factor that stays within constant multiples of a simpler one is replaced by it."""
    parts = sympy.Mul.make_args(integral.integrand)
    simpler = [_equivalent(part, integral) for part in parts]
    if simpler == list(parts):
        return None
    found = prove(replace(integral, integrand=sympy.Mul(*simpler)))
    text = "It converges or diverges with the integral of this, which is of the same order."
    return (
        None if found.holds is None else found.after(Step("Comparison", text, ((None, sympy.Mul(*simpler)),)))
    )


def by_rounding(integral: ImproperIntegral, prove: Prover) -> Convergence | None:
    """In exp(c·K), a long constant K such as a sum of the logs of data is replaced by a fraction above or below it."""
    domain, variables = integral.ambient + integral.over, integral.over.symbols

    def rounded(factor: Expr, side: int) -> Expr:
        exponent = factor.args[0] if isinstance(factor, sympy.exp) else S.One
        constant, slope = exponent.as_independent(*exponent.free_symbols, as_Add=False)
        is_long = any(len(part.args) > MOST_SUMS for part in constant.atoms(sympy.Add))
        if not (is_long and slope.has(*variables) and (ball := enclosure(constant, {})).rad() < ROUNDING):
            return factor
        middle = sympy.Rational(int((ball / float(ROUNDING)).mid().floor().unique_fmpz())) * ROUNDING
        margin = ROUNDING * (4 + int(abs(middle)))
        terms = [(term, sign(term, domain) or 0) for term in sympy.Add.make_args(slope)]
        if not all(own for _, own in terms):
            return factor
        return sympy.exp(sympy.Add(*(term * (middle + side * own * margin) for term, own in terms)))

    parts = factors_in(integral.integrand)
    for side in (1, -1):
        if (bounds := [rounded(part, side) for part in parts]) == parts:
            return None
        if (found := prove(replace(integral, integrand=sympy.Mul(*bounds)))).holds is (side > 0):
            text = f"The sums over the data are rounded, so that the integrand {'grows' if side > 0 else 'shrinks'}."
            return found.after(Step("Comparison", text))
    return undecided(integral)


def by_powers(integral: ImproperIntegral, prove: Prover) -> Convergence | None:
    """The factor in one variable is bounded by powers of it, after which that variable may integrate out."""
    for span in (r for r in integral.over.ranges if (r.low, r.high) == (0, S.Infinity) and not r.integer):
        symbol, others = span.symbol, set(integral.over.symbols) - {span.symbol}
        own = [f for f in factors_in(integral.integrand) if f.has(symbol) and not f.has(*others)]
        factor = sympy.Mul(
            *(f for f in own if f.as_base_exp()[0].is_Add or f.as_base_exp()[0].func is sympy.Abs)
        )
        if not others or factor == 1 or (powers := powers_at_ends(factor, symbol, integral.ambient)) is None:
            continue
        for bounds in _power_bounds(symbol, *powers):
            proofs = []
            for bound in bounds:
                proofs.append(prove(replace(integral, integrand=integral.integrand / factor * bound)))
                if not proofs[-1].holds:
                    break
            else:
                step = Step(
                    "Comparison", "{0} is at most a multiple of {1}.", inline=(factor, sympy.Add(*bounds))
                )
                return proofs[-1].after(step, *(proof.steps for proof in proofs[:-1]))
    return None


def _power_bounds(symbol: Expr, at_zero: Expr, at_infinity: Expr) -> Iterator[list[Expr]]:
    """Sums of powers that bound a function with these orders."""
    if not (at_zero - at_infinity).is_positive:
        yield list(dict.fromkeys([symbol**at_zero, symbol**at_infinity]))
        return
    for power in ((at_zero + at_infinity) / 2, at_zero, at_infinity):
        yield [symbol**power]


def _equivalent(part: Expr, integral: ImproperIntegral) -> Expr:
    (base, power), domain = part.as_base_exp(), integral.ambient + integral.over
    if isinstance(base, sympy.Integral) and power.is_number:
        return (_order_of_integral(base, integral) or base) ** power
    if isinstance(base, sympy.Sum) and base.has(sympy.Indexed) and power.is_positive:
        # A sum of positive terms lies between its largest term and n times that.
        term = base.function.xreplace({entry: entry.base.label for entry in base.atoms(sympy.Indexed)})
        alone = not (integral.integrand / part).has(sympy.Indexed)
        return term**power if alone and sign(term, domain) == 1 else part
    if part.has(*OPEN) or sympy.count_ops(part) > MOST_OPERATIONS:
        return part
    margin = sympy.Rational(int(MARGIN.p), int(MARGIN.q))
    value, low = (power, -1 / margin) if base is S.Exp1 else (base if power.is_number else part, margin)
    plain = not value.has(sympy.exp, sympy.log) and all(p.exp.is_number for p in value.atoms(sympy.Pow))
    return S.One if plain and sign(value - low, domain) == sign(1 - value * margin, domain) == 1 else part


def _order_of_integral(part: sympy.Integral, integral: ImproperIntegral) -> Expr | None:
    """∫ uᵃ·A(u)·H(c·u) du is of the order 1/(1 + |c|ᵃ⁺¹).

    That holds if A and H are bounded, positive at 0 and integrable against uᵃ.
    For small c, H does not matter, and for large c, A does not.
    """
    (u, low, high), *others = part.limits
    if others or part.function.has(*OPEN) or not {low, high} <= {S.Zero, S.Infinity, S.NegativeInfinity}:
        return None
    variables, line = integral.over.symbols, Domain((Range(u),))
    outside, inside = constant_and_rest(part.function, [u])
    own, tied = constant_and_rest(inside, variables)
    power = own.as_powers_dict().get(u, S.Zero)
    if not (power.is_even or (power.is_number and low == 0)):
        return None
    slopes = {p.xreplace({u: 1}) for p in sympy.preorder_traversal(tied) if p.is_Mul and u in p.args}
    for slope in sorted((constant_and_rest(s, variables)[1] for s in slopes), key=sympy.default_sort_key):
        shape = simplified(tied.xreplace({u: u / slope}), integral.ambient + integral.over + line)
        if (
            not shape.has(*variables)
            and _is_bump(own / u**power, power, Domain((Range(u, low, high),)), integral.ambient)
            and _is_bump(shape, power, line, integral.ambient)
        ):
            return outside / (1 + sympy.Abs(slope) ** (power + 1))
    return None


def _is_bump(function: Expr, power: Expr, line: Domain, ambient: Domain) -> bool:
    (u,) = line.symbols
    moment = ImproperIntegral(sympy.Abs(u) ** power * function, line, ambient)
    return (
        sign(function.xreplace({u: S.Zero}), ambient) == sign(function, ambient + line) == 1
        and is_locally_bounded(function, line, ambient, at_ends=True)
        and bool((found := by_ends(moment)) and found.holds)
    )
