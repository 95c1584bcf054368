"""Limits over growing boxes, where an improper prior's mass escapes to the ends at which it diverges."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.algebra.asymptotics import limit
from jeffreys_sym.algebra.convert import Converter, field_over
from jeffreys_sym.algebra.generators import Unknown
from jeffreys_sym.algebra.ranges import Domain, Range
from jeffreys_sym.algebra.rational import ZERO, Rat, total
from jeffreys_sym.algebra.signs import DOUBTS
from jeffreys_sym.algebra.tidy import tidy
from jeffreys_sym.calculus.continuity import is_opaque_in
from jeffreys_sym.errors import NoSuchPriorError
from jeffreys_sym.parsing import write_text
from jeffreys_sym.priors.forms import tidied_density
from jeffreys_sym.priors.propriety import Factor

ADVICE = "Try another order, fewer groups, or finite ranges."


def not_established(cause: str) -> NoSuchPriorError:
    return NoSuchPriorError(f"We could not establish the reference prior's limit: {cause}. {ADVICE}")


def _depends_on_boxes(cause: str) -> NoSuchPriorError:
    return NoSuchPriorError(
        "There is no one reference prior in this order, since the limit depends "
        f"on how the boxes grow: {cause}. " + ADVICE
    )


def _divergent_sides(factor: Factor) -> tuple[Symbol, list[int]]:
    span, *others = factor.params.ranges
    ends = [] if others or factor.params.constraints else factor.ends(span.symbol)
    sides = [-1 if e.place == ends[0].place else 1 for e in ends if e.converges is False]
    if (
        not sides
        or any(end.converges is None for end in ends)
        or not all(end.converges for end in ends[1:-1])
    ):
        names = ", ".join(map(str, factor.params.symbols))
        raise not_established(f"we could not tell how the total of the conditional prior of {names} behaves")
    return span.symbol, sides


def growth_of_total(factor: Factor, earlier: Sequence[Symbol]) -> Expr:
    """The function of the earlier parameters that an improper factor's total comes to be proportional to."""
    symbol, sides = _divergent_sides(factor)
    span = factor.params[symbol]
    for side in sides:
        end = span.high if side > 0 else span.low
        # A box may keep any distance from an end that moves, and only a logarithm forgets which.
        if end.has(*earlier) and not _has_limit(factor.density * (end - symbol), factor, side):
            raise _depends_on_boxes(f"the total diverges at {symbol} = {write_text(end)}, which moves")
    return _agreed(factor.density, factor, sides, earlier, f"the conditional prior of {symbol}")


def far_factor(root: Expr, law: Factor, group: Sequence[Symbol], law_uses_group: bool) -> Expr:
    """The part in `group` of exp(E log root), under an improper law."""
    symbol, sides = _divergent_sides(law)
    span = law.params[symbol]
    subject = f"the information on {', '.join(map(str, group))}"
    found = _agreed(root, law, sides, group, subject)
    # A log that diverges would magnify the small shifts of mass that the group causes.
    if law_uses_group and not (len(sides) == 1 and _has_limit(root, law, sides[0])):
        raise not_established(f"{subject} and the conditional prior of {span.symbol} are tied to each other")
    return found


def _agreed(
    expr: Expr, factor: Factor, sides: Sequence[int], symbols: Sequence[Symbol], subject: str
) -> Expr:
    symbol = factor.params.symbols[0]
    places = [
        f"{symbol} = {write_text((factor.params[symbol].low, factor.params[symbol].high)[s > 0])}"
        for s in sides
    ]
    try:
        sizes = [_leading(expr, factor, side, symbols) for side in sides]
    except DOUBTS:
        raise not_established(f"we could not expand {subject} near {' and '.join(places)}") from None
    found = [size for size in sizes if size is not None]
    if None in sizes:
        raise _depends_on_boxes(f"the order of {subject} near {places[sizes.index(None)]} is not fixed")
    own, domain = factor.known.parted(symbols)[0], factor.known
    if tidied_density(found[0] / found[-1], own, domain).has(*symbols):
        ways = [f"as {write_text(size)} near {place}" for size, place in zip(found, places, strict=True)]
        raise _depends_on_boxes(f"{subject} goes {', but '.join(ways)}")
    return found[0]


def _near(factor: Factor, side: int) -> tuple[Symbol, Expr]:
    """A symbol that tends to 0 from above, and the parameter in terms of it."""
    (span,), small = factor.params.ranges, Symbol("_small", positive=True)
    end = span.high if side > 0 else span.low
    return small, side / small if end.is_infinite else end - side * small


def _log_limit(terms: Sequence[tuple[int | Expr, Expr]], small: Symbol, domain: Domain) -> Expr | None:
    """The limit of a weighted sum of logs, if it is finite."""
    field = field_over(domain + Domain((Range(small, S.Zero, sympy.Rational(1, 1000)),)))
    convert = Converter(field)
    log = total(convert.log(expr) * convert(S(power)) for power, expr in terms)
    if is_opaque_in(field, log, max(convert(small).gens)):
        raise Unknown
    found = limit(field, log, max(convert(small).gens), -1, ZERO)
    return tidy(field, found) if isinstance(found, Rat) else None


def _has_limit(expr: Expr, factor: Factor, side: int) -> bool:
    small, near = _near(factor, side)
    try:
        return (
            _log_limit([(1, expr.xreplace({factor.params.symbols[0]: near}))], small, factor.known)
            is not None
        )
    except DOUBTS:
        return False


def _leading(expr: Expr, factor: Factor, side: int, symbols: Sequence[Symbol]) -> Expr | None:
    """c(θ), where the expression goes as c(θ) times a function free of θ. `None` if its order varies."""
    small, near = _near(factor, side)
    expr, own = expr.xreplace({factor.params.symbols[0]: near}), factor.known.parted(symbols)[0]
    with suppress(*DOUBTS):
        order = _log_limit([(1 / sympy.log(small), expr)], small, factor.known)
        if order is not None and order.has(*symbols):
            return None
        if (
            order is not None
            and (size := _log_limit([(1, expr), (-order, small)], small, factor.known)) is not None
        ):
            return tidied_density(sympy.exp(size, evaluate=False), own, factor.known)
    # It is no plain power, so it is compared with itself at other values θ*.
    stars = {symbol: Symbol(f"_other_{symbol.name}", **symbol.assumptions0) for symbol in symbols}
    domain = factor.known + own.xreplace(stars)
    ratio = _log_limit([(1, expr), (-1, expr.xreplace(stars))], small, domain)
    if ratio is None or (found := tidied_density(sympy.exp(ratio, evaluate=False), own, domain)).has(
        *stars.values()
    ):
        raise Unknown
    return found
