"""Reading a function of data and parameters as products of two linear forms in features of the data.

This is how a log-likelihood shows its sufficient statistics. A square is kept as a square, so that its sum over
the observations can be written with central moments, which are positive.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import sympy
from sympy import Expr, Symbol

from jeffreys_sym.algebra.attempts import ask
from jeffreys_sym.algebra.convert import Converter
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.generators import Unknown
from jeffreys_sym.algebra.rational import ONE, Rat, monomial, product
from jeffreys_sym.algebra.sign_proofs import Undecided
from jeffreys_sym.algebra.tidy import tidy
from jeffreys_sym.domains import Domain

_Form = dict[Rat, Rat]


@dataclass(frozen=True)
class QuadraticTerm:
    """scale·weight·left·right, where the scale is free of the data and the weight is a positive function of them.

    `left` and `right` give the coefficient of each feature, which is 1 or a function of the data.
    """

    scale: Expr
    weight: Expr
    left: Mapping[Expr, Expr]
    right: Mapping[Expr, Expr]


def quadratic_terms(
    exprs: Sequence[Expr], data: Collection[Symbol], params: Collection[Symbol], domain: Domain
) -> list[list[QuadraticTerm]] | None:
    """Each expression as a sum of terms whose weights and features are free of the parameters, if it is one."""

    def question(convert: Converter) -> list[list[QuadraticTerm]]:
        reader = _TermReader(convert.field, data, params)
        return [[t for part in sympy.Add.make_args(expr) for t in reader.terms(part)] for expr in exprs]

    return ask(domain, question)


class _TermReader:
    def __init__(self, field: Field, data: Collection[Symbol], params: Collection[Symbol]) -> None:
        self._field = field
        self._data, self._params = self._generators(data), self._generators(params)

    def _generators(self, symbols: Iterable[Symbol]) -> frozenset[int]:
        return frozenset().union(*(self._field.symbols[symbol].gens for symbol in symbols))

    def _read(self, expr: Expr) -> Rat:
        field = self._field
        try:
            return field.reduce(Converter(field)(expr))
        except Undecided:
            if self._generators(s for s in expr.free_symbols if s in field.symbols) & self._params:
                raise
            # A term with a corner, such as max(x, 1), is a feature as it stands.
            whole = field.variable(symbol=expr)
            self._data |= whole.gens
            return whole

    def terms(self, expr: Expr) -> list[QuadraticTerm]:
        """Raises `Unknown` if the parameters do not separate from the data."""
        field, value = self._field, self._read(expr)
        factors = field.factored(value)[1] if value else {}
        of_data = {factor: power for factor, power in factors.items() if field.uses(factor) & self._data}
        mixed = {factor: power for factor, power in of_data.items() if field.uses(factor) & self._params}
        if min(mixed.values(), default=0) < 0:
            raise Unknown
        weight = product(factor**power for factor, power in of_data.items() if factor not in mixed)
        scale = value / product(factor**power for factor, power in of_data.items())
        pair = [factor for factor, power in mixed.items() for _ in range(power)]
        if len(pair) == 2 and field.sign(weight) == 1:
            return [self._term(scale, weight, self._linear(pair[0]), self._linear(pair[1]))]
        return [
            self._term(scale * coefficient, *self._weighted_features(feature * weight))
            for feature, coefficient in self._linear(product(pair)).items()
        ]

    def _weighted_features(self, value: Rat) -> tuple[Rat, _Form, _Form]:
        """A function of the data as a weight and two features."""
        factors = self._field.factored(value)[1]
        pair = [factor for factor, power in factors.items() if factor.lone is not None for _ in range(power)]
        weight = value / product(pair)
        if len(pair) == 2 and self._field.sign(weight) == 1:
            return weight, {pair[0]: ONE}, {pair[1]: ONE}
        if len(pair) < 2 and not weight.is_polynomial and self._field.sign(weight) == 1:
            return weight, {product(pair): ONE}, {ONE: ONE}
        return ONE, {value: ONE}, {ONE: ONE}

    def _linear(self, polynomial: Rat) -> _Form:
        uses = {gen: self._field.gens[gen].uses for gen in polynomial.gens}
        gens = sorted(gen for gen in uses if uses[gen] & self._data)
        if any(uses[gen] & self._params for gen in gens):
            raise Unknown
        return {monomial(gens, powers): c for powers, c in polynomial.collect(gens).items()}

    def _term(self, scale: Rat, weight: Rat, *forms: _Form) -> QuadraticTerm:
        field = self._field
        left, right = ({tidy(field, f): tidy(field, c) for f, c in form.items()} for form in forms)
        return QuadraticTerm(tidy(field, scale), tidy(field, weight), left, right)
