"""Exact rearrangements of a sum, which put terms that cancel side by side."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

import sympy as sp

_LARGEST_FACTORED = 12
_OPAQUE = (sp.Integral, sp.Sum, sp.Determinant, sp.Trace, sp.Piecewise, sp.Derivative, sp.Subs)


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


def factored(expr: sp.Expr) -> sp.Expr | None:
    """A better form of a sum that would cancel: 1 - ρ² as a product, or 1 + erf as erfc."""
    for term in expr.args:
        c, f = term.as_coeff_Mul()
        if isinstance(f, sp.erf) and abs(expr.as_coeff_Add()[0]) == abs(c):
            one = expr.as_coeff_Add()[0]
            return expr - one - term + one * sp.erfc(-f.args[0] * c / one, evaluate=False)
    if len(expr.args) > _LARGEST_FACTORED or not is_polynomial(expr) or expr.has(sp.Float):
        return None
    signs = {term.could_extract_minus_sign() for term in expr.args}
    if len(signs) == 1 or sp.total_degree(expr) not in range(2, _LARGEST_FACTORED):
        return None
    c, factors = sp.factor_list(expr)
    if sum(power for _, power in factors) < 2:
        return None
    return sp.Mul(c, *(f**power for f, power in factors))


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
