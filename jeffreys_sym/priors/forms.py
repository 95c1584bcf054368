"""A prior's density as a person would print it, without the factors that do not matter."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import sympy
from sympy import Expr, S

from jeffreys_sym.algebra.convert import Converter, field_over
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.generators import LOG
from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.algebra.rational import ONE, ZERO, Rat, product, total
from jeffreys_sym.algebra.signs import DOUBTS
from jeffreys_sym.algebra.tidy import Writer, tidy, tidy_power
from jeffreys_sym.priors.masks import Masks

Part = tuple[Rat, frozenset[int] | None]
"""A positive value, and the symbols that a factor must use to be kept. With `None`, all of it is kept."""
MOST_TERMS_TO_MOVE = 24


def root_of(field: Field, parts: Sequence[Part]) -> Expr:
    """The root of the product. Factors of unknown sign stay together, as their product is positive."""
    signed, even, roots = ONE, ONE, []
    for value, wanted in parts:
        kept, positive = _selected(field, field.reduce(value), wanted)
        respelled, still = _selected(field, Writer(field).respelled(kept), wanted)
        number, factors = field.factored(respelled)
        signed *= abs(number) if wanted is None else 1
        unsure = Rat.of(1 if number > 0 else -1)
        for factor, power in factors.items():
            if sign := field.sign(factor):
                signed, unsure = signed * factor**power, unsure * sign ** (power % 2)
            elif power % 2:
                unsure *= factor**power
            else:
                even *= factor ** (power // 2)
        if unsure.gens:
            roots.append((unsure, positive and still))
    signed = field.abs(signed)
    written = [_half_power(field, *root) for root in roots]
    for place, (value, positive) in enumerate(roots):
        # A denominator may read better under the root, as in √(ψ₁(a) − 1/a).
        below = product(f**k for f, k in field.factored(signed)[1].items() if k < 0 and f.gens <= value.gens)
        if positive and below.gens and value.length <= MOST_TERMS_TO_MOVE:
            inside, below = _root_of_unsigned(field, value, field.abs(below))
            before, after = written[place] * _root(field, signed), inside * _root(field, signed / below)
            twice = field.factored(below)[1].keys() & field.factored(signed / below)[1].keys()
            if not twice and sympy.count_ops(after) < sympy.count_ops(before):
                written[place], signed = inside, signed / below
    return sympy.Mul(_root(field, signed), _size(field, even), *written)


def _root_of_unsigned(field: Field, value: Rat, below: Rat) -> tuple[Expr, Rat]:
    """√(value·below) without its written factors of known sign, and what is then left of `below`."""
    kept = []
    for part in sympy.Mul.make_args(tidy(field, value * below)):
        factor = Converter(field)(part)
        if sign := field.sign(factor):
            below /= factor * sign
        kept.append(sign or part)
    return sympy.sqrt(sympy.Mul(*kept)), field.reduce(below)


def _root(field: Field, value: Rat) -> Expr:
    """The shorter form, unless that leaves a square under the root."""
    apart, whole = tidy(field, field.sqrt(value)), sympy.sqrt(tidy(field, value))
    inside = (
        f for root in sympy.Mul.make_args(whole) if root.is_Pow and root.base.is_Mul for f in root.base.args
    )
    if any(factor.is_Pow and factor.exp.is_even for factor in inside):
        return apart
    return min(apart, whole, key=sympy.count_ops)


def _selected(field: Field, value: Rat, wanted: frozenset[int] | None) -> tuple[Rat, bool]:
    """The wanted factors, and whether they are known to keep the value's sign."""
    if wanted is None:
        return value, True
    number, factors = field.factored(value)
    kept, sure = Rat.of(1 if number > 0 else -1), True
    for factor, power in factors.items():
        if field.uses(factor) & wanted:
            kept *= factor**power
        elif power % 2:
            kept, sure = kept * (field.sign(factor) or 1), sure and field.sign(factor) is not None
    return kept, sure


def _half_power(field: Field, value: Rat, positive: bool) -> Expr:
    number, factors = field.factored(value)
    if len(factors) > 1:
        return sympy.sqrt(tidy(field, value) if positive else sympy.Abs(tidy(field, value), evaluate=False))
    ((factor, power),) = factors.items()
    base = tidy(field, factor * number) if positive else sympy.Abs(tidy(field, factor), evaluate=False)
    return base ** sympy.Rational(power, 2)


def _size(field: Field, value: Rat) -> Expr:
    """|value|, with 1/|f| where SymPy would write |f|/f²."""
    odd = {f: 1 if power > 0 else -1 for f, power in field.factored(value)[1].items() if power % 2}
    sizes = (sympy.Abs(tidy(field, factor), evaluate=False) ** side for factor, side in odd.items())
    rest = value / product(factor**side for factor, side in odd.items())
    return sympy.Mul(tidy(field, rest * (1 if field.factored(rest)[0] > 0 else -1)), *sizes)


def tidied_density(expr: Expr, params: Domain, domain: Domain, *, keep_constant: bool = False) -> Expr:
    """A short form of a product that is not negative on the domain."""
    masks = Masks(params.symbols)
    hidden = masks.hide(expr)
    plain = hidden if keep_constant else _without_positive_constant(hidden, params)
    try:
        field = field_over(domain)
        wanted = frozenset().union(*(field.symbols[symbol].gens for symbol in params.symbols))
        form = _tidied(Converter(field), hidden, None if keep_constant else wanted)
    except DOUBTS:
        return masks.show(plain)
    bare = keep_constant or constant_and_rest(plain, params.symbols)[0] == 1
    shorter = bare and sympy.count_ops(plain) < sympy.count_ops(form) and not plain.has(sympy.Abs)
    return masks.show(plain if shorter else form)


def _without_positive_constant(expr: Expr, params: Domain) -> Expr:
    constant, rest = constant_and_rest(expr, params.symbols)
    return rest if constant.is_positive else expr


def _tidied(convert: Converter, expr: Expr, wanted: frozenset[int] | None) -> Expr:
    field, log, squares, sizes, rest = convert.field, ZERO, [], ONE, ONE
    for part in sympy.Mul.make_args(expr):
        base, exponent = part.as_base_exp()
        if exponent.is_Rational and exponent.q == 2 and field.sign(convert(base)) != 1:
            squares.append(convert(base) ** int(exponent.p))
        elif isinstance(base, sympy.Abs) and exponent.is_Integer:
            sizes *= convert(base.args[0]) ** int(exponent)
        else:
            own_log, factor = convert.split(part)
            log, rest = log + own_log, rest * factor
    if not (rest and sizes):
        return S.Zero
    terms = [m * c for c, m in field.summands(field.reduce(log)) if wanted is None or field.uses(m) & wanted]
    # Halves of logs are roots, which may cancel against the other factors.
    roots = total(term for term in terms if _is_log_of_root(field, term))
    exponential = tidy_power(field, total(terms) - roots, ONE)

    def square_of(plain: Rat) -> Rat:
        return product(squares) * field.reduce((plain * sizes) ** 2 * field.exp(2 * roots))

    square = square_of(rest)
    form = root_of(field, [(square, wanted)]) * exponential
    if (own := _lost_in_square(field, rest, wanted)).gens:
        apart = tidy(field, own) * root_of(field, [(square_of(rest / own), wanted)]) * exponential
        form = min(apart, form, key=sympy.count_ops)
    if total(terms) == roots or field.sign(square) != 1 or form.has(sympy.Abs):
        return form
    # A base may already have a power of its own, as in p^p·(1 − p)^(1 − p).
    powers = tidy_power(field, total(terms) - roots + field.log(_selected(field, square, wanted)[0]) / 2, ONE)
    return min(powers, form, key=sympy.count_ops)


def _lost_in_square(field: Field, value: Rat, wanted: frozenset[int] | None) -> Rat:
    """The factors of a positive value that the root of its square would not give back. They are positive."""
    number, factors = field.factored(value)
    found = Rat.of(1 if number > 0 else -1)
    for factor, power in factors.items():
        sign = field.sign(factor) if power % 2 else 1
        if wanted is None or field.uses(factor) & wanted:
            if not sign or (factor.length > 1 and field.reduce(factor**2) != factor**2):
                found *= factor**power
                continue
        elif not sign:
            return ONE
        found *= sign
    return found


def _is_log_of_root(field: Field, term: Rat) -> bool:
    logs = [gen for gen in term.gens if field.gens[gen].head is LOG]
    return len(logs) == 1 and (term * 2 / Rat.generator(logs[0])).integer is not None


def factors_in(expr: sympy.Expr) -> list[sympy.Expr]:
    """The factors of a product, with an exponential of a sum taken apart."""
    found = []
    for part in sympy.Mul.make_args(_with_roots_apart(expr)):
        terms = sympy.Add.make_args(part.args[0]) if isinstance(part, sympy.exp) else ()
        found += [sympy.exp(term) for term in terms] or [part]
    return found


def constant_and_rest(expr: sympy.Expr, symbols: Iterable[sympy.Symbol]) -> tuple[sympy.Expr, sympy.Expr]:
    """The factors that are free of the symbols, and the others."""
    wanted, expr = set(symbols), _with_roots_apart(expr)
    rest, constants = sympy.sift(factors_in(expr), lambda part: bool(part.free_symbols & wanted), binary=True)
    if all(constant in sympy.Mul.make_args(expr) or constant == expr for constant in constants):
        rest = [part for part in sympy.Mul.make_args(expr) if part not in constants]
    elif len(exponentials := [part for part in rest if isinstance(part, sympy.exp)]) > 1:
        joined = sympy.exp(sympy.Add(*(part.args[0] for part in exponentials)))
        rest = [joined, *(part for part in rest if part not in exponentials)]
    return sympy.Mul(*constants), sympy.Mul(*rest)


def _with_roots_apart(expr: Expr) -> Expr:
    return sympy.Pow(*expr.args) if expr.is_Pow else expr


def with_roots_joined(expr: Expr) -> Expr:
    """1/√(a·b·c), as on a simplex, which SymPy would take apart."""
    parts = sympy.Mul.make_args(expr)
    if len(parts) > 2 and all(part.is_Pow and part.exp == -S.Half for part in parts):
        return sympy.Pow(sympy.Mul(*(part.base for part in parts)), -S.Half, evaluate=False)
    return expr
