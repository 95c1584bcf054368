"""Proofs of identities between formulas that may hold open integrals, sums and determinants."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import sympy
from sympy import Expr, ImmutableMatrix, Symbol

from jeffreys_sym.algebra.attempts import attempt, by_signs
from jeffreys_sym.algebra.convert import Converter
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.linear_algebra import determinant, relations_among
from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.algebra.rational import ONE, Rat, product, total
from jeffreys_sym.algebra.tidy import tidy
from jeffreys_sym.arrays.plain import written_out
from jeffreys_sym.arrays.rows import unindexed
from jeffreys_sym.domains.masks import Masks, open_parts
from jeffreys_sym.domains.matrices import rows_of

# A larger determinant is too slow to expand, so it stays one unknown.
MOST_ROWS = 4
# The affine substitutions that are tried on each integral.
MOST_FORMS = 3


def proportional(first: Expr, second: Expr, params: Sequence[Symbol], domain: Domain) -> bool:
    """Whether it can be proved that the ratio is free of the parameters."""
    first, second = written_out(first), written_out(second)

    def constant(field: Field) -> Expr | None:
        convert = _converter(field, (first, second), params)
        log = field.reduce(convert.log(first) - convert.log(second))
        # Vanishing derivatives would not rule out a jump, so the form itself must be free of parameters.
        wanted = frozenset().union(*(field.symbols[symbol].gens for symbol in params))
        if field.uses(log) & wanted:
            log = field.reduce(field.exp(2 * log))
            log = log if field.uses(log) & wanted else field.log(log) / 2
        return None if field.uses(log) & wanted else tidy(field, log)

    constants = {found for _, found in attempt(lambda: by_signs(domain, constant)) or ()}
    return len(constants) == 1 and None not in constants


def congruent(
    new: ImmutableMatrix,
    old: ImmutableMatrix,
    slopes: ImmutableMatrix,
    params: Sequence[Symbol],
    domain: Domain,
) -> bool:
    """Whether it can be proved that new = slopesᵀ·old·slopes."""

    def equal(field: Field) -> bool:
        convert, size = _converter(field, (*new, *old), params), range(new.rows)
        g, j = rows_of(convert, old), rows_of(convert, slopes)
        half = [[total(g[a][b] * j[b][k] for b in size) for k in size] for a in size]
        pairs = ((i, k) for i in size for k in size if i <= k)
        return all(
            field.is_zero(total(j[a][i] * half[a][k] for a in size) - convert(new[i, k])) for i, k in pairs
        )

    return bool(attempt(lambda: all(found for _, found in by_signs(domain, equal))))


def all_equal(pairs: Iterable[tuple[Expr, Expr]], params: Sequence[Symbol], domain: Domain) -> bool:
    """Whether it can be proved that the two sides of each pair are equal. The pairs may be computed lazily."""

    def equal(sides: list[tuple[Expr, Expr]], field: Field) -> bool:
        convert = _converter(field, (side for pair in sides for side in pair), params)
        return all(a == b or field.is_zero(convert(a) - convert(b)) for a, b in sides)

    return bool(attempt(lambda: all(found for _, found in by_signs(domain, partial(equal, list(pairs))))))


def _converter(field: Field, exprs: Iterable[Expr], params: Sequence[Symbol]) -> Converter:
    """A converter that knows the linear relations among the integrals and sums, from those among their terms."""
    convert, masks = Converter(field), Masks(params)
    outermost = list(dict.fromkeys(part for expr in exprs for part in open_parts(expr)))
    determinants = [part for part in outermost if isinstance(part, sympy.Determinant)]
    inner = [part for d in determinants if d.arg.rows <= MOST_ROWS for part in open_parts(d.arg)]
    lines = [part for part in (*outermost, *inner) if isinstance(part, sympy.Integral | sympy.Sum)]
    # A constant of an integrand may be an integral too, as is a truncated law's total. Those come first.
    constants = [p for part in lines for p in open_parts(part.function) if not p.has(*part.variables)]
    convert.seen |= {part: convert(masks.of(part)) for part in (*constants, *outermost, *inner)}
    for level in (constants, lines):
        alike: dict[tuple[object, ...], list[Expr]] = {}
        for part in dict.fromkeys(level):
            if isinstance(part, sympy.Integral | sympy.Sum) and len(part.limits) == 1:
                alike.setdefault((part.func, part.has(sympy.Indexed), *_standard(part)[1:]), []).append(part)
        for parts in alike.values():
            attempt(partial(_relate, convert, parts))
    for part in determinants:
        if part.arg.rows <= MOST_ROWS:
            convert.seen[part] = determinant(field, rows_of(convert, part.arg))
    return convert


def _standard(part: Expr) -> tuple[Expr, Expr, Expr]:
    """The term and the ends. An integral's finite ends are moved to 0 and 1, and a design loses its index."""
    ((own, low, high),) = part.limits
    term = unindexed(part.function)
    if isinstance(part, sympy.Sum) or low.is_infinite:
        return term, low, high
    width, end = (sympy.S.One, high) if high.is_infinite else (high - low, sympy.S.One)
    return term.xreplace({own: low + width * own}) * width, sympy.S.Zero, end


def _integrands(convert: Converter, part: Expr, variable: Rat) -> Iterator[Rat]:
    """The term, and its forms under the affine substitutions that it suggests and that keep the ends."""
    field, own, (term, low, high) = convert.field, part.variables[0], _standard(part)
    constants = {p: convert.seen[p] for p in open_parts(term) if p in convert.seen and not p.has(own)}
    if isinstance(part, sympy.Integral) and high is sympy.oo and low in (0, -sympy.oo):
        # The argument of a function comes first: it is the same variable, however the integral was scaled.
        nodes = list(sympy.preorder_traversal(term))
        forms = [arg for node in nodes if node.is_Function for arg in node.args] + nodes
        forms = [e for e in dict.fromkeys(forms) if isinstance(e, Expr) and e != own and e.has(own)]
        for form in [e for e in forms if e.is_polynomial(own) and not e.diff(own).has(own)][:MOST_FORMS]:
            slope = convert(form.diff(own))
            shift = convert(form.xreplace({own: sympy.S.Zero})) / slope
            scale = product(f**k for f, k in field.factored(slope)[1].items() if field.sign(f) == 1)
            for size in dict.fromkeys((slope, scale)):
                if low != 0 or (field.sign(size) == 1 and not shift):
                    yield Converter(field, constants | {own: variable / size - shift})(term) / field.abs(size)
    yield Converter(field, constants | {own: variable})(term)


def _relate(convert: Converter, parts: Sequence[Expr]) -> None:
    field, (_, low, high) = convert.field, _standard(parts[0])
    variable = field.variable(
        convert.bound(low), convert.bound(high), integer=isinstance(parts[0], sympy.Sum)
    )
    design = sorted({entry.base.label for part in parts for entry in part.atoms(sympy.Indexed)}, key=str)
    terms: list[Rat] = []

    def unlikeness(term: Rat) -> tuple[int, int]:
        inside = [field.gens[gen].uses for gen in field.moving(term, max(variable.gens))]
        strange = term.gens.difference(*(other.gens for other in terms)) if terms else ()
        return len(frozenset().union(*inside)), len(strange)

    for part in parts:
        terms.append(min(_integrands(convert, part, variable), key=unlikeness))
    values = [convert.seen[part] for part in parts]
    if design:
        terms, values = [ONE, *terms], [convert(high), *values]
    moving = variable.gens.union(*(convert(symbol).gens for symbol in design))
    for relation in relations_among(field, terms, moving):
        last = max(k for k, coefficient in enumerate(relation) if coefficient)
        earlier = zip(relation[:last], values, strict=False)
        convert.seen[parts[last - bool(design)]] = -total(c * value for c, value in earlier)
