"""What the data must meet whatever the parameters are. Data that do not are a mistake, and so an error.

A datum that only some values of the parameters exclude is not a mistake: the plan gives its log-density as −inf.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import sympy as sp

from jeffreys_sym.algebra.ranges import Domain, Range
from jeffreys_sym.codegen.compiled_printers import ChunkPrinter, Function, compiled
from jeffreys_sym.codegen.identifiers import renaming
from jeffreys_sym.errors import InputError
from jeffreys_sym.numerics.graph import INF, Graph, Node, reachable
from jeffreys_sym.numerics.plan import planning
from jeffreys_sym.numerics.plan.lowering import Lowering
from jeffreys_sym.numerics.rounded_ends import widened
from jeffreys_sym.numerics.spec import Spec
from jeffreys_sym.numerics.wide import Array
from jeffreys_sym.parsing import write_ranges


@dataclass
class Requirement:
    """A test that each element of the data must pass. `subjects` are the places of the arguments at fault."""

    test: Node
    subjects: tuple[int, ...]
    declared: str
    """The range or constraint as it was declared, in the names of the arguments."""

    @cached_property
    def inputs(self) -> list[Node]:
        return [node for node in reachable([self.test]) if node.op in ("input", "column")]

    @cached_property
    def function(self) -> Function:
        return compiled(ChunkPrinter(), self.inputs, [self.test])


class DataCheck:
    """The requirements on a spec's known constants and observations, as nodes of a graph of their own."""

    def __init__(self, spec: Spec, names: Sequence[str]) -> None:
        self._spec, self._names, self._graph = spec, names, Graph()
        kinds = ["column" if symbol in planning.varying(spec) else "input" for symbol in spec.symbols]
        self.inputs = [self._graph.leaf(kind, place) for place, kind in enumerate(kinds)]
        self._lower = Lowering(self._graph, dict(zip(spec.symbols, self.inputs, strict=True)), careful=False)

    @cached_property
    def requirements(self) -> list[Requirement]:
        """Each argument comes after those that bound it, so that a mistake is laid at the right door."""
        spec, renamed = self._spec, renaming(self._spec.symbols, self._names)

        def requirement(test: Node, subjects: set[sp.Symbol], declared: Domain) -> Requirement:
            places = tuple(place for place, symbol in enumerate(spec.symbols) if symbol in subjects)
            return Requirement(test, places, write_ranges(declared.xreplace(renamed)))

        ranges = [span for span in spec.domain.nested() if span.symbol in spec.known]
        gaps = [gap for gap in spec.domain.constraints if gap.free_symbols and self._is_of_data(gap)]
        return [
            *(
                requirement(self._within(widened(span, spec.known)), {span.symbol}, Domain((span,)))
                for span in ranges
            ),
            *(
                requirement(self._graph("lt", 0, self._lower(g)), g.free_symbols, Domain((), (g,)))
                for g in gaps
            ),
        ]

    def _is_of_data(self, expr: sp.Expr) -> bool:
        return expr.free_symbols <= set(self._spec.known) and not expr.has(sp.Indexed, sp.Integral, sp.Sum)

    def _within(self, span: Range) -> Node:
        g, x = self._graph, self._lower(span.symbol)
        tests = [g("eq", g("floor", x), x)] if span.integer else []
        for side, end, closed in ((-1, span.low, span.low_closed), (1, span.high, span.high_closed)):
            bounds = (
                list(self._loosest(end, side, closed or span.integer)) if end.is_finite is not False else []
            )
            nodes = [(self._lower(bound), is_closed) for bound, is_closed in bounds]
            # A bound that is closed and not a number may be infinite, which the datum itself must not be.
            if all(is_closed and bound.free_symbols for bound, is_closed in bounds):
                nodes.append((g.node(side * INF), closed and end.is_finite is False))
            tests += [g("le" if is_closed else "lt", *(x, node)[::side]) for node, is_closed in nodes]
        return g.all(tests)

    def _loosest(self, bound: sp.Expr, side: int, closed: bool) -> Iterator[tuple[sp.Expr, bool]]:
        """Bounds in the data alone that this upper (1) or lower (−1) bound implies, and whether each is closed."""
        if self._is_of_data(bound):
            yield from [(bound, closed)] if bound.is_finite is not False else []
        elif isinstance(bound, sp.Min if side > 0 else sp.Max):
            for part in bound.args:
                yield from self._loosest(part, side, closed)
        elif (extreme := self._at_extreme(bound, side)) is not None:
            yield from self._loosest(extreme[0], side, closed and extreme[1])
        elif (-side * bound).is_nonnegative:
            yield sp.S.Zero, closed

    def _at_extreme(self, bound: sp.Expr, side: int) -> tuple[sp.Expr, bool] | None:
        """A bound with one parameter at the end that loosens it, and whether the parameter can take that end."""
        for span in reversed(self._spec.domain.nested()):
            if span.symbol not in self._spec.known and bound.has(span.symbol):
                slope = side * bound.diff(span.symbol) if bound.is_polynomial(span.symbol) else sp.nan
                if not (slope.is_positive or slope.is_negative):
                    return None
                end, closed = (
                    (span.high, span.high_closed) if slope.is_positive else (span.low, span.low_closed)
                )
                if end.is_finite is False:
                    return None
                return bound.xreplace({span.symbol: end}), closed or span.integer
        return None

    def __call__(self, arrays: Sequence[Array | None]) -> None:
        """Raise `InputError` at the first mistake. An argument whose value is not known yet is None."""
        columns = self._spec.observations is not None
        for requirement in self.requirements:
            given = {node: array for node in requirement.inputs if (array := arrays[node.data]) is not None}
            if len(given) == len(requirement.inputs):
                laid_out = [a[..., None] if columns and not node.per_row else a for node, a in given.items()]
                with np.errstate(all="ignore"):
                    (passed,) = requirement.function(*laid_out)
                if not np.all(passed):
                    raise self._mistake(
                        requirement, dict(zip(given, laid_out, strict=True)), np.asarray(passed)
                    )

    def _mistake(self, requirement: Requirement, given: dict[Node, Array], passed: Array) -> InputError:
        first, values = np.unravel_index(passed.argmin(), passed.shape), {}
        for node, array in given.items():
            index = tuple(
                int(k) % size for k, size in zip(first[passed.ndim - array.ndim :], array.shape, strict=True)
            )
            shown = index[:-1] if self._spec.observations and not node.per_row else index
            label = self._names[node.data] + (str(list(shown)) if shown else "")
            values[node.data] = label, float(array[index])
        label, value = values[requirement.subjects[0]]
        if np.isnan(value):
            return InputError(f"{label} is NaN.", "Leave out the missing data, or fill them in.")
        if np.isinf(value):
            return InputError(
                f"{label} is {value}, and this formula has no known value there.",
                "Pass a finite number. For a bound that cuts nothing off, use the law without it.",
            )
        stated = {
            place: f"{label} = {value!r}".removesuffix(".0") for place, (label, value) in values.items()
        }
        at_fault = " and ".join(stated.pop(place) for place in requirement.subjects)
        others = f", where {' and '.join(stated.values())}" if stated else ""
        return InputError(
            f"{at_fault} is outside the declared range, {requirement.declared}{others}.",
            "Correct the data, or declare a range that holds them.",
        )
