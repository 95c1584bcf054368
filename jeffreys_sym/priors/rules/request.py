"""What a rule is applied to."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from sympy import Expr, S, Symbol

from jeffreys_sym.errors import InputError
from jeffreys_sym.information.quantities import content_of
from jeffreys_sym.laws.law import Law
from jeffreys_sym.parsing import read_names
from jeffreys_sym.priors.volume import Block, Minors
from jeffreys_sym.results.formula import FormulaData
from jeffreys_sym.steps import Source, Steps


@dataclass(frozen=True)
class Request:
    law: Law
    find_metric: Callable[[], FormulaData]

    @cached_property
    def minors(self) -> Minors:
        return Minors(self.find_metric())

    def from_metric(self, density: Expr, *steps: Source) -> FormulaData:
        metric = self.minors.metric
        return replace(metric, value=density, steps=Steps(metric.steps, *steps))

    def from_law(self, density: Expr, *steps: Source) -> FormulaData:
        return content_of(self.law, density, None, S.true, Steps(self.law.statement(), *steps))

    def groups(self, source: Any, option: str) -> list[Block]:
        """Groups that hold each parameter once. By default each is a group, in the declared order."""
        params, scope = self.law.params.symbols, self.law.scope
        if source is None or isinstance(source, str | Symbol):
            groups = [(symbol,) for symbol in (params if source is None else read_names(source, scope))]
        elif isinstance(source, Iterable) and not (option == "order" and isinstance(source, set | frozenset)):
            groups = [read_names(group, scope) for group in source]
        else:
            raise InputError(
                f"Cannot read a {type(source).__name__} as {option}. Give a list of lists of names."
            )
        listed = [symbol for group in groups for symbol in group]
        for symbol in (*listed, *params):
            if symbol not in params or listed.count(symbol) != 1:
                fault = "is missing from" if symbol not in listed else "is twice in"
                fault = fault if symbol in params else "is not a parameter, but is in"
                raise InputError(
                    f"{symbol} {fault} {option}. List each of {', '.join(map(str, params))} once."
                )
        return [group for group in groups if group]


def listed(groups: Iterable[Block]) -> str:
    return ", ".join(f"({', '.join(map(str, group))})" for group in groups)
