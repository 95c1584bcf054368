"""Jeffreys' rule for each group of parameters, as if the others were known."""

from __future__ import annotations

from collections.abc import Iterator

import sympy

from jeffreys_sym.domains.masks import open_parts
from jeffreys_sym.priors.rules.request import Groups, Request, groups_of, groups_option, listed
from jeffreys_sym.priors.rules.rule import Rule
from jeffreys_sym.results.formula import FormulaData
from jeffreys_sym.steps import Step


def independence(request: Request, groups: Groups | None = None) -> FormulaData:
    chosen, minors = groups_of(request.law, groups, "groups"), request.minors

    def explanation() -> Iterator[Step]:
        text = (
            f"The groups are {listed(chosen)}. Each gives the root of its own "
            "block's determinant, without the "
            "factors that are free of the group."
        )
        equations = tuple((sympy.Function("det")(*g), minors.written(minors.of(g))) for g in chosen)
        yield Step("The determinants", text, equations)

    parts = []
    for group in chosen:
        for value in map(minors.of, minors.blocks(group)):
            # A factor can be moved in and out of an open sum, so those that it shares a parameter with stay.
            sums = [part for part in open_parts(minors.written(value)) if part.has(*group)]
            parts.append(
                (value, [s for s in minors.params if s in group or any(part.has(s) for part in sums)])
            )
    return request.from_metric(minors.root(parts), explanation)


RULE = Rule(independence, {"groups": groups_option("groups")})
