"""Integrating a formula over some of its symbols."""

from __future__ import annotations

from typing import Any

from sympy import S

from jeffreys_sym.errors import DivergentError, InputError
from jeffreys_sym.integration.check import Definition
from jeffreys_sym.integration.integrals import integrals
from jeffreys_sym.parsing import read_expression, read_names
from jeffreys_sym.results.formula import Content
from jeffreys_sym.steps import Step, Steps


def integrated(content: Content, over: Any, weight: Any) -> Content:
    symbols = read_names(over, content.scope)
    if strangers := [s for s in symbols if s not in content.domain.symbols]:
        raise InputError(
            f"{strangers[0]} is not one of the formula's symbols, so it has no range to integrate over."
        )
    weight, scope = read_expression(weight, content.scope)
    inner, outer = content.valid.parted(symbols)
    found = integrals([Definition(content.value * weight, [S.One], inner)], outer)
    if found.values is None:
        raise DivergentError(
            f"The integral over {', '.join(map(str, symbols))} diverges. Use a proper weight."
        )
    params, primed, known = (d.parted(symbols)[1] for d in (content.params, content.primed, content.known))
    steps = Steps(content.steps, found.steps, Step("The integral", "", ((None, found.values[0]),)))
    return Content(found.values[0], params, known, scope, None, found.conditions, steps, primed)
