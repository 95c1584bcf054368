"""Jeffreys' rule (12): the root of the metric's determinant."""

from __future__ import annotations

from jeffreys_sym.algebra.convert import field_over
from jeffreys_sym.priors.forms import root_in
from jeffreys_sym.priors.volume import volume
from jeffreys_sym.results.formula import Content


def jeffreys(metric: Content) -> Content:
    field, params = field_over(metric.valid), metric.params.symbols
    return metric.then(root_in(field, volume(field, metric.value, params, metric.valid), params), "The prior")
