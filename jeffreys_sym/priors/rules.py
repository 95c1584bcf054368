"""The rules by name."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from jeffreys_sym.laws.law import Law
from jeffreys_sym.priors.jeffreys import jeffreys
from jeffreys_sym.priors.prior import Prior
from jeffreys_sym.results.formula import Content


def prior_by_rule(
    law: Law, rule: str | Callable[[Law], Any], options: Mapping[str, Any], metric: Callable[[], Content]
) -> Prior:
    if rule != "jeffreys" or options:
        raise NotImplementedError
    return Prior.of(jeffreys(metric()))
