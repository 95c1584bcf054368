"""A formula for a prior density."""

from __future__ import annotations

from dataclasses import replace

import sympy

from jeffreys_sym.results.formula import Content, Formula


class Prior(Formula):
    @classmethod
    def of(cls, content: Content) -> Prior:
        prior = object.__new__(cls)
        name = sympy.Function("pi")(*content.params.symbols)
        zero = sympy.S.Zero
        prior.content = replace(content, name=name, outside=zero, unmet=zero, proportional=True)
        return prior
