"""What a rule is applied to."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from sympy import Expr, S, Symbol

from jeffreys_sym.errors import Advice, InputError
from jeffreys_sym.information.quantities import content_of
from jeffreys_sym.inputs import Names
from jeffreys_sym.laws.changes import ParameterChange
from jeffreys_sym.laws.law import Law
from jeffreys_sym.parsing import read_names
from jeffreys_sym.priors.rules.rule import Option
from jeffreys_sym.priors.volume import Block, Minors
from jeffreys_sym.results.formula import FormulaData
from jeffreys_sym.steps import Source, Steps

Groups = Names | Iterable[Names]


@dataclass(frozen=True)
class Request:
    """A law, and a way to its metric for the rules that need one."""

    law: Law
    find_metric: Callable[[], FormulaData]

    @cached_property
    def minors(self) -> Minors:
        return Minors(self.find_metric())

    def from_metric(self, density: Expr, *steps: Source) -> FormulaData:
        """A prior that holds where the metric does, and whose derivation starts with the metric's."""
        metric = self.minors.metric
        return replace(metric, value=density, steps=Steps(metric.steps, *steps))

    def from_law(self, density: Expr, *steps: Source) -> FormulaData:
        """A prior that needed no metric."""
        return content_of(self.law, density, None, S.true, Steps(self.law.statement(), *steps))


def groups_of(law: Law, source: Groups | None, option: str) -> list[Block]:
    """Groups that hold each parameter once. By default each is a group, in the declared order."""
    params = law.params.symbols
    if source is None or isinstance(source, str | Symbol):
        groups = [(symbol,) for symbol in (params if source is None else _names(law, source, option))]
    elif isinstance(source, Iterable) and not (option == "order" and isinstance(source, set | frozenset)):
        groups = [_names(law, group, option) for group in source]
    else:
        raise InputError(
            f"Cannot read a {type(source).__name__} as {option}.", "Give a list of lists of names."
        )
    members = [symbol for group in groups for symbol in group]
    for symbol in (*members, *params):
        if symbol not in params or members.count(symbol) != 1:
            fault = "is missing from" if symbol not in members else "is twice in"
            fault = fault if symbol in params else "is not a parameter, but is in"
            raise InputError(
                f"{symbol} {fault} {option}.", f"List each of {', '.join(map(str, params))} once."
            )
    return [group for group in groups if group]


def _names(law: Law, source: Names, option: str) -> Block:
    items = [source] if isinstance(source, str) or not isinstance(source, Iterable) else list(source)
    for item in items if option == "order" else ():
        is_formula = (
            re.search(r"[-+*/^(]", item) if isinstance(item, str) else isinstance(item, Expr) and item.args
        )
        if is_formula and str(item) not in law.scope.symbols:
            raise InputError(
                f"{item} in order is a formula, and order lists only declared parameters.",
                Advice(
                    f"Give interest='{item}' in place of order.",
                    f'Give --interest "{item}" in place of --order.',
                ),
            )
    return read_names(source, law.scope)


def groups_option(name: str) -> Option:
    """An option that lists groups of parameters, which the command line writes as "mu; sigma, nu"."""

    def carried(source: Groups | None, law: Law, change: ParameterChange) -> Groups | None:
        if source is None:
            return None
        if lost := [s.name for s in law.params.symbols if s.name not in change.scope.symbols]:
            raise InputError(
                f"{name} names {lost[0]}, which the change replaces.",
                f"Give new_options={{'{name}': ...}} in the new parameters, {', '.join(map(str, change.new.symbols))}.",
            )
        return [[symbol.name for symbol in group] for group in groups_of(law, source, name)]

    return Option(lambda text: [group.split(",") for group in text.split(";")], carried)


def listed(groups: Iterable[Block]) -> str:
    return ", ".join(f"({', '.join(map(str, group))})" for group in groups)
