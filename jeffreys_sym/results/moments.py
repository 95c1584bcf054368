"""Sums over the observations, written in sample means and central moments.

The moments' matrix is positive definite. The ranges say so, which lets the engine prove that a sum of squares
is positive.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.algebra.convert import Converter, field_over
from jeffreys_sym.algebra.generators import FAILURES, POWERS, Unknown
from jeffreys_sym.algebra.ranges import Domain, Range, symbol_for
from jeffreys_sym.algebra.rational import ONE, ZERO, Rat, monomial, product
from jeffreys_sym.algebra.signs import DOUBTS, Undecided
from jeffreys_sym.algebra.tidy import tidy
from jeffreys_sym.errors import InputError, UnsupportedError
from jeffreys_sym.parsing import write_text
from jeffreys_sym.results.formula_data import FormulaData, unsettled
from jeffreys_sym.results.rows import count_of, row_sum, row_sums, term_of
from jeffreys_sym.steps import Step, Steps

MOST_FEATURES = 6
Linear = dict[Rat, Rat]
"""The coefficient of each feature: a function of one observation's constants, or 1."""


@dataclass(frozen=True)
class Product:
    """A term scale·weight·left·right of a sum. The weight is positive, and the scale is shared."""

    scale: Rat
    weight: Rat
    left: Linear
    right: Linear


@dataclass
class MomentForm:
    """A formula without its observations, and the way back."""

    content: FormulaData
    original: FormulaData
    definitions: dict[Symbol, Expr] = field(default_factory=dict)
    edges: list[tuple[Any, dict[Symbol, Expr]]] = field(default_factory=list)
    """Each strict bound that degenerate data can reach, with the moments there."""

    def restored(self, result: FormulaData, gone: Collection[Symbol]) -> FormulaData:
        """A result in the moments as one in the observations. It no longer has the symbols in `gone`."""
        if self.original.observations is None:
            return result
        needed = [bound for bound, there in self.edges if not _defined_at(result, there)]
        bounds = [_positive((bound.gts - bound.lts).xreplace(self.definitions)) for bound in needed]
        whole = self.original.domain.parted(gone)[1]
        whole = whole.where(c for c in result.domain.constraints if not c.has(*self.definitions))
        return replace(
            self.original.within(whole),
            value=result.value.xreplace(self.definitions),
            conditions=sympy.And(
                S(result.conditions).xreplace(self.definitions), self.original.conditions, *bounds
            ),
            steps=result.steps,
        ).simplified()


def _positive(gap: Expr) -> Any:
    above, below = gap.as_numer_denom()
    return sympy.Gt(above if below.is_positive and gap.is_Mul else gap, 0, evaluate=False)


def _defined_at(result: FormulaData, point: dict[Symbol, Expr]) -> bool:
    """Whether a closed form stays finite there. If so, the integral that it is does too, by Fatou's lemma."""
    entries = list(result.value) if result.value.is_Matrix else [result.value]
    try:
        algebra = field_over(result.valid)
        convert = Converter(algebra)
        values = list(map(convert, entries))
        for symbol, image in point.items():
            values = [
                algebra.substitute(value, {max(convert(symbol).gens): convert(image)}) for value in values
            ]
    except DOUBTS:
        return False
    return not result.value.has(sympy.Integral, sympy.Sum)


def in_moments(content: FormulaData) -> FormulaData:
    if content.observations is None:
        raise InputError("The formula has no sums over observations. Start from repeated().likelihood().")
    return summarised(
        content, set(content.domain.symbols) - set(content.observations.varying)
    ).content.simplified()


def summarised(content: FormulaData, active: Collection[Symbol]) -> MomentForm:
    """With the `active` symbols taken out of every sum. Raises `UnsupportedError` where they cannot be."""
    design = content.observations
    if design is None:
        return MomentForm(content, content)
    own, shared = (content.domain + count_of(design)).parted(design.varying)
    conditions = sympy.And.make_args(content.conditions)
    each = [c for c in conditions if c.has(*design.varying) and not c.has(sympy.Sum)]
    if any(tie.has(*active) for tie in (*own.inequalities(), *each)):
        raise UnsupportedError(
            "The range of each observation depends on a symbol that is to be removed, so the result hangs on "
            "the largest or smallest one. Declare the formula in that statistic, with Formula(expr, params)."
        )
    reader = _Reader(content, active)
    sums = row_sums(sympy.Tuple(content.value, content.conditions), design)
    products = {total: reader.products(term_of(total)) for total in sums}
    table = _Table(reader, [p for own_products in products.values() for p in own_products])
    images = {total: sympy.Add(*map(table.summed, own_products)) for total, own_products in products.items()}
    whole = shared + Domain(tuple(table.ranges))
    left = unsettled([S(c.xreplace(images)) for c in conditions if c not in each], whole)
    step = Step(
        "Moments", "The sums over the observations are written in these.", tuple(table.definitions.items())
    )
    plain = replace(
        content.within(whole),
        value=content.value.xreplace(images),
        conditions=left,
        observations=None,
        steps=Steps(content.steps, step),
    )
    summary = MomentForm(plain, content, table.definitions, table.edges)
    # What was asked of the data before is still asked, though the ranges of the moments imply it.
    on_data = [c for c in conditions if c.has(*design.varying) and not c.has(*active)]
    summary.original = replace(content, conditions=sympy.And(*on_data))
    return summary


class _Reader:
    """Reads one observation's term as products of linear forms in features."""

    def __init__(self, content: FormulaData, active: Collection[Symbol]) -> None:
        assert content.observations is not None
        self.content, self.design = content, content.observations
        self.field = field_over(content.known + count_of(self.design) + content.params + content.primed)
        self._data, self._active = self._uses(self.design.varying), self._uses(active)

    def _uses(self, symbols: Iterable[Symbol]) -> frozenset[int]:
        return frozenset().union(*(self.field.symbols[symbol].gens for symbol in symbols))

    def products(self, term: Expr) -> list[Product]:
        try:
            return [found for part in sympy.Add.make_args(term) for found in self._products(self._read(part))]
        except (Undecided, *FAILURES):
            raise UnsupportedError(
                f"The sum over the observations of {write_text(term)} does not reduce to a few statistics of "
                "the data, so there is no formula for every n. Use to_numpy() with the data, and quadrature."
            ) from None

    def _read(self, term: Expr) -> Rat:
        try:
            return self.field.reduce(Converter(self.field)(term))
        except Undecided:
            if self._uses(s for s in term.free_symbols if s in self.field.symbols) & self._active:
                raise
            # A term with cases is a feature as it stands.
            whole = self.field.variable(symbol=term)
            self._data |= whole.gens
            return whole

    def _products(self, term: Rat) -> list[Product]:
        uses = self.field.uses
        factors = self.field.factored(term)[1] if term else {}
        moving = {factor: power for factor, power in factors.items() if uses(factor) & self._data}
        mixed = {factor: power for factor, power in moving.items() if uses(factor) & self._active}
        weight = product(factor**power for factor, power in moving.items() if factor not in mixed)
        scale = term / product(factor**power for factor, power in moving.items())
        pair = [factor for factor, power in mixed.items() for _ in range(power)]
        if min(mixed.values(), default=0) < 0:
            raise Unknown
        if len(pair) == 2 and self.field.sign(weight) == 1:
            return [Product(scale, weight, self._linear(pair[0]), self._linear(pair[1]))]
        return [
            Product(scale * coefficient, *self._shaped(feature * weight))
            for feature, coefficient in self._linear(product(pair)).items()
        ]

    def _shaped(self, shape: Rat) -> tuple[Rat, Linear, Linear]:
        """A function of the data as a weight and two features."""
        factors = self.field.factored(shape)[1]
        pair = [factor for factor, power in factors.items() if factor.lone is not None for _ in range(power)]
        weight = shape / product(pair)
        if len(pair) == 2 and self.field.sign(weight) == 1:
            return weight, {pair[0]: ONE}, {pair[1]: ONE}
        if len(pair) < 2 and not weight.is_polynomial and self.field.sign(weight) == 1:
            return weight, {product(pair): ONE}, {ONE: ONE}
        return ONE, {shape: ONE}, {ONE: ONE}

    def _linear(self, polynomial: Rat) -> Linear:
        gens = sorted(g for g in polynomial.gens if self.field.gens[g].uses & self._data)
        if any(self.field.gens[g].uses & self._active for g in gens):
            raise Unknown
        return {
            monomial(gens, powers): coefficient for powers, coefficient in polynomial.collect(gens).items()
        }


class _Table:
    """A symbol for each weight's total, each feature's mean, and each central moment that the sums need."""

    def __init__(self, reader: _Reader, products: list[Product]) -> None:
        self._reader, self._field = reader, reader.field
        self.ranges: list[Range] = []
        self.definitions: dict[Symbol, Expr] = {}
        self.edges: list[tuple[Any, dict[Symbol, Expr]]] = []
        self._symbols: dict[tuple[Rat, ...], Expr] = {}
        for weight in dict.fromkeys(p.weight for p in products):
            own = [p for p in products if p.weight == weight]
            paired = [p for p in own if p.left.keys() - {ONE} and p.right.keys() - {ONE}]
            self._add(weight, self._features(own), self._features(paired))

    def _features(self, products: list[Product]) -> list[Rat]:
        found = {feature for p in products for feature in (*p.left, *p.right)} - {ONE}
        return sorted(found, key=lambda f: (len(text := self._text(f)) > 1, text))

    def _text(self, feature: Rat) -> str:
        return write_text(tidy(self._field, feature))

    def _sum(self, term: Rat) -> Expr:
        return row_sum(self._reader.design, tidy(self._field, term))

    def _new(self, name: str, definition: Expr, low: Expr = -S.Infinity, high: Expr = S.Infinity) -> Symbol:
        taken = {*self._reader.content.scope.symbols, *map(str, self.definitions)}
        symbol = symbol_for(next(n for k in count() if (n := f"{name}{k or ''}") not in taken), low, high)
        self.ranges.append(Range(symbol, low, high))
        self.definitions[symbol] = definition
        return symbol

    def _add(self, weight: Rat, features: list[Rat], paired: list[Rat]) -> None:
        if len(paired) > MOST_FEATURES:
            raise UnsupportedError(f"A sum has more than {MOST_FEATURES} functions of the data. Use fewer.")
        symbols, total = self._symbols, self._sum(weight)
        symbols[weight,] = total if weight == 1 else self._new("W", total, S.Zero)
        symbols[weight, ONE] = S.One
        spare = (f"f{k}" for k in count(1))
        names = {f: text if (text := self._text(f)).isalnum() else next(spare) for f in features}
        means = {f: self._sum(weight * f) / total for f in features}
        for feature in features:
            low, high, reached = self._bounds(feature)
            mean = symbols[weight, feature] = self._new(f"{names[feature]}bar", means[feature], low, high)
            for bound in self.ranges[-1].inequalities() if reached else ():
                self.edges.append((bound, {mean: bound.rhs}))
        for place, b in enumerate(paired):
            before = paired[:place]
            for a in (*before, b):
                definition = self._sum(weight * a * b) / total - means[a] * means[b]
                low = self._explained(weight, b, before) if a == b else -S.Infinity
                symbols[weight, a, b] = symbols[weight, b, a] = self._new(
                    f"s_{names[a]}{names[b]}", definition, low
                )
        for place, a in enumerate(paired):
            # Where a feature is a combination of those before it, so are its covariances with later ones.
            there = {
                symbols[weight, a, b]: self._explained(weight, a, paired[:place], b)
                for b in paired[place:][::-1]
            }
            own = symbols[weight, a, a]
            self.edges.append((sympy.Gt(own, there[own], evaluate=False), there))

    def _explained(self, weight: Rat, a: Rat, before: list[Rat], b: Rat | None = None) -> Expr:
        """The part of the covariance of a and b that their regressions on earlier features account for."""
        algebra = self._field
        convert = Converter(algebra)

        def residual(u: Rat, v: Rat, given: list[Rat]) -> Rat:
            if not given:
                return convert(self._symbols[weight, u, v]) if (weight, u, v) in self._symbols else ZERO
            *rest, last = given
            return residual(u, v, rest) - residual(u, last, rest) * residual(v, last, rest) / residual(
                last, last, rest
            )

        return tidy(algebra, residual(a, b or a, []) - residual(a, b or a, before))

    def _bounds(self, feature: Rat) -> tuple[Expr, Expr, bool]:
        """The ends of a feature's mean, and whether data can put it at one."""
        content, symbol = self._reader.content, tidy(self._field, feature)
        if symbol in content.known.symbols:
            span = content.known[symbol]
            if span.bound_symbols.isdisjoint(self._reader.design.varying):
                return span.low, span.high, span.integer or span.low_closed or span.high_closed
        sign = self._field.sign(feature)
        never = feature.lone is not None and self._field.gens[feature.lone].head is POWERS[0]
        return S.Zero if sign == 1 else -S.Infinity, S.Zero if sign == -1 else S.Infinity, not never

    def summed(self, term: Product) -> Expr:
        symbols, weight = self._symbols, term.weight
        left, right = ({f: tidy(self._field, c) for f, c in side.items()} for side in (term.left, term.right))
        means = [sympy.Add(*(c * symbols[weight, f] for f, c in side.items())) for side in (left, right)]
        spread = (
            c * d * symbols[weight, a, b]
            for a, c in left.items()
            for b, d in right.items()
            if ONE not in (a, b)
        )
        return tidy(self._field, term.scale) * symbols[weight,] * (means[0] * means[1] + sympy.Add(*spread))
