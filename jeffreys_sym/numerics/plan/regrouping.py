"""Exact rearrangements of a sum, which put terms that cancel side by side."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

import sympy as sp

from jeffreys_sym.functions import FUNCTIONS
from jeffreys_sym.numerics.complements import by_complement

IDENTITIES: dict[type, Callable[..., sp.Expr]] = {
    **{call: rules.identity for call, rules in FUNCTIONS.items() if rules.identity},
    sp.sinh: lambda x: (sp.exp(x) - sp.exp(-x)) / 2,
    sp.cosh: lambda x: (sp.exp(x) + sp.exp(-x)) / 2,
    sp.sech: lambda x: 1 / sp.cosh(x),
    sp.csch: lambda x: 1 / sp.sinh(x),
    sp.coth: lambda x: 1 / sp.tanh(x),
    sp.sec: lambda x: 1 / sp.cos(x),
    sp.csc: lambda x: 1 / sp.sin(x),
    sp.cot: lambda x: sp.cos(x) / sp.sin(x),
    sp.re: lambda x: x,
    sp.conjugate: lambda x: x,
    sp.im: lambda x: sp.S.Zero,
}
"""Functions that a plan evaluates through others."""
_LARGEST_FACTORED = 12
"""Factoring a polynomial with more terms, or of a higher degree, could stall an export."""
_LONGEST_COMPLEMENTED = 6
"""In a longer sum, such as an expanded polynomial in erf, each complement would lead to another."""
_OPAQUE = (sp.Integral, sp.Sum, sp.Determinant, sp.Trace, sp.Piecewise, sp.Derivative, sp.Subs, sp.Lambda)


def is_transparent(expr: sp.Expr) -> bool:
    """Whether symbols may be replaced and series taken, cheaply and safely."""
    return not expr.has(*_OPAQUE)


def split_logs(expr: sp.Expr, is_positive: Callable[[sp.Expr], bool]) -> sp.Expr:
    """The sum, with the log of each product written as a sum of logs where the signs allow it."""

    def log_of(x: sp.Expr) -> sp.Expr:
        if isinstance(x, sp.exp):
            return x.exp
        if x.is_Pow and x.exp.is_Rational:
            return x.exp * log_of(sp.Abs(x.base, evaluate=False) if _hides_sign(x, is_positive) else x.base)
        if x.is_Mul:
            known = [f for f in x.args if is_positive(f)]
            rest = [f for f in x.args if f not in known]
            if known:
                return sp.Add(*map(log_of, known), log_of(sp.Mul(*rest)))
        return sp.log(x, evaluate=not x.free_symbols)

    terms = (term.as_coeff_Mul() for term in sp.Add.make_args(expr))
    return sp.Add(*(c * (log_of(f.args[0]) if isinstance(f, sp.log) else f) for c, f in terms))


def _hides_sign(power: sp.Expr, is_positive: Callable[[sp.Expr], bool]) -> bool:
    return bool(power.exp.is_even) and not is_positive(power.base)


def subexpressions(*exprs: sp.Basic) -> list[sp.Basic]:
    """Each once. SymPy's walks visit a shared part every time, which is slow for a matrix of sums."""
    found: dict[sp.Basic, None] = {}
    waiting = list(reversed(exprs))
    while waiting:
        expr = waiting.pop()
        if expr not in found:
            found[expr] = None
            waiting.extend(reversed(expr.args))
    return list(found)


def error_function_difference(expr: sp.Expr) -> tuple[sp.Expr, sp.Expr, sp.Expr] | None:
    """(c, a, b) for c (erf(a) - erf(b)), which cancels where a and b lie in one tail."""
    pairs = [term.as_coeff_Mul() for term in expr.args]
    if len(pairs) != 2 or not all(isinstance(f, sp.erf) for _, f in pairs):
        return None
    (c, first), (other, second) = pairs
    return (c, first.args[0], -other / c * second.args[0]) if abs(other) == abs(c) else None


def with_ratios(exponent: sp.Expr) -> sp.Expr:
    """The exponent with log(a + b) - log(a) as log(1 + b/a), which keeps its digits where it nears 0."""

    def split(expr: sp.Expr) -> sp.Expr:
        logs = {log: split_logs(log, lambda f: bool(f.is_positive)) for log in expr.atoms(sp.log)}
        return sp.expand_mul(sp.expand_log(expr.xreplace(logs), deep=False), deep=False)

    if not any(log.args[0].has(sp.Add) for log in exponent.atoms(sp.log)) or not is_transparent(exponent):
        return exponent
    best, terms = exponent, sp.Add(*map(split, sp.Add.make_args(exponent)))
    fewest = len(sp.Add.make_args(terms))
    for log in sorted(terms.atoms(sp.log), key=sp.default_sort_key):
        for lead in [t for t in log.args[0].args if t.is_positive and t != 1] if log.args[0].is_Add else []:
            ratio = sp.log(sp.Add(*(sp.powsimp(term / lead) for term in log.args[0].args)))
            moved = terms.xreplace({log: sp.expand_log(sp.log(lead)) + ratio})
            moved = sp.Add(*(sp.expand_mul(term, deep=False) for term in sp.Add.make_args(moved)))
            if len(sp.Add.make_args(moved)) < fewest:
                best, fewest = moved, len(sp.Add.make_args(moved))
    return best


def better_sum(expr: sp.Expr) -> sp.Expr | None:
    """A form of the sum that does not cancel, if an identity gives one."""
    if len(expr.args) <= _LONGEST_COMPLEMENTED and (tail := by_complement(expr)) is not None:
        return tail
    one, rest = expr.as_coeff_Add()
    if one != 0 and not rest.is_Add:
        # 1 - q exp(e) = (1 - q²) / (1 + q) + q (1 - exp(e)), where 1 - q² may factor.
        factors = sp.Mul.make_args(-rest / one)
        growth = sp.Mul(*(f for f in factors if isinstance(f, sp.exp)))
        q = sp.Mul(*(f for f in factors if not isinstance(f, sp.exp)))
        if q.is_nonnegative and q.free_symbols and (growth != 1 or not _is_rational(q)):
            gap = _stable_product(1 - q**2)
            if gap is not None:
                return one * gap / (1 + q) + one * q * (1 - growth)
    if is_polynomial(expr):
        return factored(expr)
    return _stable_product(expr) if any(term.could_extract_minus_sign() for term in expr.args) else None


def _is_rational(expr: sp.Expr) -> bool:
    parts = subexpressions(expr)
    return all(
        e.is_Symbol or e.is_Rational or e.is_Add or e.is_Mul or (e.is_Pow and _is_small(e.exp)) for e in parts
    )


def _is_small(exponent: sp.Expr) -> bool:
    return bool(exponent.is_Integer and abs(exponent) <= 4)


def _stable_product(expr: sp.Expr) -> sp.Expr | None:
    """A small rational function over one denominator, if no factor is then worse than a plain difference."""
    if not _is_rational(expr) or len(subexpressions(expr)) > 2 * _LARGEST_FACTORED:
        return None
    above, below = sp.fraction(sp.together(expr))
    c, factors = sp.factor_list(above)
    for factor, _ in factors:
        if len({t.could_extract_minus_sign() for t in sp.Add.make_args(factor)}) > 1 and len(factor.args) > 2:
            return None
    product = sp.Mul(c, *(f**power for f, power in factors), 1 / below)
    return None if product.is_Add and product == expr else product


def factored(expr: sp.Expr) -> sp.Expr | None:
    """A polynomial with terms of both signs, such as 1 - ρ², as a product."""
    signs = {term.could_extract_minus_sign() for term in expr.args}
    if len(signs) == 1 or len(expr.args) > _LARGEST_FACTORED or not 2 <= _degree(expr) < _LARGEST_FACTORED:
        return None
    c, factors = sp.factor_list(expr)
    if sum(power for _, power in factors) < 2:
        return None
    return sp.Mul(c, *(f**power for f, power in factors))


def _degree(polynomial: sp.Expr) -> int:
    """A bound, found without expanding."""
    if polynomial.is_Pow:
        return int(polynomial.exp) * _degree(polynomial.base)
    degrees = [_degree(arg) for arg in polynomial.args]
    return sum(degrees) if polynomial.is_Mul else max(degrees, default=int(polynomial.is_Symbol))


def is_polynomial(expr: sp.Expr) -> bool:
    if expr.is_Pow:
        return bool(expr.exp.is_Integer and expr.exp > 0) and is_polynomial(expr.base)
    return bool(expr.is_Symbol or expr.is_Rational) or (
        (expr.is_Add or expr.is_Mul) and all(map(is_polynomial, expr.args))
    )


def by_variable(expr: sp.Expr, order: Iterable[sp.Symbol]) -> list[tuple[sp.Expr, sp.Expr]]:
    """The sum as Σ cofactor * part, where a part with several terms depends on one symbol alone."""
    left, groups, free = list(expr.args), [], expr.free_symbols
    for symbol in [s for s in order if s in free] if len(free) > 1 else []:
        parts: dict[sp.Expr, list[tuple[sp.Expr, sp.Expr]]] = {}
        for term in left:
            factors = sp.Mul.make_args(term)
            mine = [f for f in factors if f.free_symbols <= {symbol}]
            cofactor = sp.Mul(*(f for f in factors if f not in mine))
            if symbol not in cofactor.free_symbols:
                parts.setdefault(cofactor, []).append((term, sp.Mul(*mine)))
        for cofactor, members in parts.items():
            part = sp.Add(*(p for _, p in members))
            if sum(bool(p.free_symbols) for _, p in members) > 1 or (
                len(members) > 1 and not is_polynomial(part) and part.free_symbols
            ):
                groups.append((cofactor, part))
                left = [term for term in left if term not in dict(members)]
    return groups + [(sp.S.One, term) for term in left]


def in_one_argument(expr: sp.Expr) -> Iterator[tuple[sp.Symbol, sp.Expr, sp.Expr]]:
    """(u, what u is, the sum in u), where every function in the sum depends on one product, such as d/p."""
    calls = [f for f in sp.preorder_traversal(expr) if isinstance(f, sp.Function) and f.free_symbols]
    mixed = [f for f in calls if len(f.free_symbols) > 1]
    if not mixed or len(calls) > 20 or not is_transparent(expr) or not isinstance(mixed[0].args[-1], sp.Expr):
        return
    argument = sp.expand_mul(mixed[0].args[-1]).as_coeff_Add()[1]
    argument = sp.Mul(*(f for f in sp.Mul.make_args(argument) if f.free_symbols))
    powers = [f.as_base_exp() for f in sp.Mul.make_args(argument)]
    if len(powers) < 2 or not all(base.is_Symbol and power.is_Rational for base, power in powers):
        return
    # Dividing by the other factors must be safe.
    unsigned = [pair for pair in powers if not pair[0].is_positive]
    symbol, power = (unsigned or powers)[0]
    if len(unsigned) > 1 or (unsigned and power != 1):
        return
    u = sp.Dummy(**{"real" if unsigned else "positive": True})
    rewritten = sp.factor_terms(expr.xreplace({symbol: (u * symbol**power / argument) ** (1 / power)}))
    if all(f.free_symbols <= {u} for f in rewritten.atoms(sp.Function)):
        yield u, argument, rewritten
