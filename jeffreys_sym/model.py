"""The public face of a law."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from jeffreys_sym.information import quantities
from jeffreys_sym.laws.fixing import fixed
from jeffreys_sym.laws.law import Law
from jeffreys_sym.laws.normalising import declared
from jeffreys_sym.parsing import read_declaration
from jeffreys_sym.priors.jeffreys import jeffreys
from jeffreys_sym.priors.prior import Prior
from jeffreys_sym.results.formula import Formula


class Model:
    law: Law

    def __init__(
        self, density: Any, support: Any, params: Any, *, known: Any = None, normalize: bool = False
    ) -> None:
        self.__dict__["law"] = declared(read_declaration(density, support, params, known), normalize)

    @classmethod
    def of(cls, law: Law) -> Model:
        model = object.__new__(cls)
        model.__dict__["law"] = law
        return model

    @cached_property
    def _metric(self) -> Formula:
        return Formula(quantities.fisher(self.law))

    def fisher(self) -> Formula:
        return self._metric

    def prior(self) -> Prior:
        return Prior.of(jeffreys(self._metric.content))

    def i1(self, other: Any = None) -> Formula:
        return Formula(quantities.i1(self.law, _law_of(other)))

    def i2(self, other: Any = None) -> Formula:
        return Formula(quantities.i2(self.law, _law_of(other)))

    def im(self, m: Any, other: Any = None) -> Formula:
        return Formula(quantities.im(self.law, m, _law_of(other)))

    def kl(self, other: Any = None) -> Formula:
        return Formula(quantities.kl(self.law, _law_of(other)))

    def expect(self, expr: Any) -> Formula:
        return Formula(quantities.expect(self.law, expr))

    def entropy(self) -> Formula:
        return Formula(quantities.entropy(self.law))

    def fix(self, mapping: Mapping[Any, Any] | None = None, /, **values: Any) -> Model:
        return Model.of(fixed(self.law, {**(mapping or {}), **values}))


def _law_of(other: Any) -> Any:
    return other.law if isinstance(other, Model) else other
