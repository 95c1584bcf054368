"""The whole function that a target with only float64 prints, and the comment that opens its source."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import sympy as sp

from jeffreys_sym.codegen.closed_ends import closed_ends, with_limits
from jeffreys_sym.codegen.data_checks import DataCheck
from jeffreys_sym.codegen.identifiers import identifiers, renaming
from jeffreys_sym.codegen.printer import LOGICAL
from jeffreys_sym.codegen.python_printers import ArrayPrinter
from jeffreys_sym.codegen.settling import Proved, settled
from jeffreys_sym.domains.edge_slopes import with_edge_slopes
from jeffreys_sym.numerics.graph import Node, reachable
from jeffreys_sym.numerics.plan import planning
from jeffreys_sym.numerics.plan.bridging import bridged
from jeffreys_sym.numerics.plan.error_bounds import Extremes
from jeffreys_sym.numerics.plan.open_parts import Integration
from jeffreys_sym.numerics.plan.tabulating import TabulatedPlan
from jeffreys_sym.numerics.spec import Spec
from jeffreys_sym.parsing import write_ranges, write_text

_MOST_QUOTED_PARTS, _LONGEST_QUOTE = 300, 3000
"""A formula with more subexpressions is slow to write, and one with more characters fills the page."""
_COMMENT_WIDTH = 100


class _FloatPlan(TabulatedPlan):
    """A plan with the limits at the closed ends of the data. It keeps them out of the formula that is tabulated."""

    def __init__(self, spec: Spec, integration: Integration, *, for_reading: bool) -> None:
        params = [r.symbol for r in spec.domain.ranges if r.symbol not in spec.known and not r.integer]
        spec = replace(spec, expr=with_edge_slopes(spec.expr, params, spec.domain))
        whole = with_limits(spec)
        has_cases = whole.expr.is_Piecewise and whole.expr.args[-1].expr == spec.expr
        self._cases = whole.expr.args[:-1] if has_cases else ()
        super().__init__(
            replace(whole, expr=spec.expr) if has_cases else whole,
            Extremes.ALONE,
            integration,
            for_reading=for_reading,
        )

    @cached_property
    def values(self) -> list[Node]:
        values = super().values
        for limit, test in reversed(self._cases):
            (at_end,) = self.lowered([limit], logarithmic=self.is_log)
            values = [self.graph.where(self.lower.condition(test), at_end, *values)]
        return bridged(self, values)

    @cached_property
    def proved(self) -> list[Proved] | None:
        return settled(self)

    def complete(self) -> list[Node]:
        """Without the error bound, if it has been proved to hold."""
        if self.proved is None:
            return super().complete()
        g, tests = self.graph, []
        for x, low, high in self.proved:
            tests += [
                g("le", *pair) for pair, end in (((low, x), low), ((x, high), high)) if math.isfinite(end)
            ]
        return [g.where(self.admitted, g.where(g.all(tests), self.values[0], math.nan), self.otherwise)]


class Program:
    """A spec as nodes for a printer, with `names` for its arguments.

    Each of the `outputs` is one entry of the result, row by row. It includes the tests of the ranges, and
    is NaN where rounding has spoilt it.
    """

    def __init__(
        self,
        spec: Spec,
        names: Sequence[str],
        integration: Integration = Integration.FIXED,
        *,
        for_reading: bool = True,
    ) -> None:
        planning.check(spec)
        self.spec, self.names, self.shape = spec, names, planning.shape(spec)
        self.columns = [n for n, s in zip(names, spec.symbols, strict=True) if s in planning.varying(spec)]
        """The names of the arguments that have a value for each observation. The first gives their number."""
        self.bound = {
            name: spec.data[s] for name, s in zip(names, spec.symbols, strict=True) if s in spec.data
        }
        """The numbers that some arguments are bound to. The source holds these, and takes the `parameters`."""
        self.parameters = [name for name in names if name not in self.bound]
        self.columns.sort(key=lambda name: name in self.bound and not self.bound[name].ndim)
        self.length = planning.stated_length(spec)
        self._plan = _FloatPlan(spec, integration, for_reading=for_reading)
        self.inputs = dict(zip(self._plan.inputs, names, strict=True))
        self.outputs = self._plan.complete()

    @cached_property
    def roles(self) -> dict[Node, str]:
        """Names for the nodes that mean something to a reader."""
        plan = self._plan
        arithmetic = set(reachable([*plan.values, plan.admitted, plan.otherwise]))
        bounding = set(reachable(excess for excess in plan.excesses if excess)) - arithmetic
        roles = {node: "error" for node in bounding if node.op not in LOGICAL}
        for node in set(reachable(self.outputs)) - arithmetic - bounding:
            roles[node] = "is_accurate" if node.op in LOGICAL else "result"
        if not self.shape:
            roles[plan.values[0]] = "value"
        return roles | {plan.admitted: "in_range"}

    def laying_out(self) -> list[str]:
        """Python statements that give every array an axis for the observations, if there are any."""
        return [f"{x} = {x}[..., None]" for x in self.names if self.columns and x not in self.columns]

    def on_arrays(self, printer: ArrayPrinter) -> tuple[list[str], str]:
        """Python statements from the arrays so laid out, and an expression for the whole result."""
        lines, results = printer.body(self.inputs, self.outputs, self.roles)
        if self.columns:
            results = [f"{result}[..., 0]" for result in results]
        for axis, size in enumerate(reversed(self.shape), 1):
            results = [f"np.stack([{', '.join(row)}], axis=-{axis})" for row in grouped(results, size)]
        return lines, results[0]

    def checks(self) -> list[tuple[dict[Node, str], Node, str]]:
        """For each test that all elements of the data must pass: its inputs, its node, and the message."""
        check = DataCheck(self._plan.spec, self.names)
        inputs = dict(zip(check.inputs, self.names, strict=True))
        # Bound data were checked when they were bound.
        open_ones = [r for r in check.requirements if any(inputs[x] in self.parameters for x in r.inputs)]
        return [(inputs, r.test, f"The data must have {r.declared}.") for r in open_ones]

    def header(self, name: str, mark: str) -> str:
        """Comment lines that start with `mark`, and give the formula, the ranges and the accuracy."""
        spec, parts = self.spec, planning.parts(self.spec.expr)
        # Only identifiers are quoted, so that no name can end the comment.
        every = sp.Tuple(*parts, spec.conditions).atoms(sp.Symbol) | planning.known_symbols(spec)
        inner = sorted(every - set(spec.symbols), key=sp.default_sort_key)
        renamed = renaming([*inner, *spec.symbols], [*identifiers(inner, ascii_only=True), *self.names])
        is_short = len(parts) <= _MOST_QUOTED_PARTS
        formula = write_text(spec.expr.xreplace(renamed)) if is_short else ""
        if not 0 < len(formula) <= _LONGEST_QUOTE:
            formula = "a formula too long to quote"
        sentences = []
        if spec.symbols:
            ranges = write_ranges(spec.domain.xreplace(renamed))
            sentences.append(f"Ranges: {ranges}. Outside them it is {float(spec.outside)}.")
        for end in closed_ends(self._plan.spec):
            if end.point.is_infinite:
                sentences.append(
                    f"{renamed.get(end.span.symbol, end.span.symbol)} may be {float(end.point)}."
                )
        if spec.conditions is not sp.true:
            conditions = write_text(spec.conditions.xreplace(renamed))
            sentences.append(f"Conditions: {conditions}. Where they fail it is {float(spec.unmet)}.")
        if self.columns:
            sentences.append(f"One value for each observation: {', '.join(self.columns)}.")
        if self.bound:
            sentences.append(f"The source holds the data: {', '.join(self.bound)}.")
        lines = [
            *textwrap.wrap(
                f"{name}({', '.join(self.parameters)}), written by jeffreys_sym, is", _COMMENT_WIDTH
            ),
            *textwrap.wrap(
                formula,
                _COMMENT_WIDTH,
                break_on_hyphens=False,
                initial_indent="    ",
                subsequent_indent="    ",
            ),
            *(
                line
                for text in (*sentences, self._accuracy())
                for line in textwrap.wrap(text, _COMMENT_WIDTH)
            ),
        ]
        return "".join(f"{mark} {line}\n" for line in lines)

    def _accuracy(self) -> str:
        is_relative = self.spec.outside == 0 or len(self.shape) == 2
        measure = "of the value" if is_relative else "of the value, or of 1 if that is larger"
        claim = f"Accuracy: the error is at most {self._plan.tolerance:g} {measure}."
        if self._plan.proved is None:
            return f"{claim} Each call bounds its own error, and gives nan if it cannot promise that."
        limits = [
            f" for {self.inputs[x]} from {low:g} to {high:g}"
            for x, low, high in self._plan.proved
            if math.isfinite(low) or math.isfinite(high)
        ]
        return f"{claim} That was proved at export" + (f"{limits[0]}. Beyond, it is nan." if limits else ".")


def grouped(entries: Sequence[str], size: int) -> list[Sequence[str]]:
    """The rows of a matrix with this many columns."""
    return [entries[start : start + size] for start in range(0, len(entries), size)]
