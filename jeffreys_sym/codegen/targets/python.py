"""The source of a Python module that needs only NumPy and SciPy."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import ClassVar

import sympy as sp

from jeffreys_sym.codegen.arguments import length_advice
from jeffreys_sym.codegen.identifiers import check_function_name, identifiers
from jeffreys_sym.codegen.precedence import SIGN, Code, filled, wrapped
from jeffreys_sym.codegen.printer import INDENT, Block
from jeffreys_sym.codegen.program import Program
from jeffreys_sym.codegen.python_printers import ArrayPrinter, is_taken_in_python
from jeffreys_sym.errors import Advice, UnsupportedError
from jeffreys_sym.numerics.graph import INF, Graph, Node
from jeffreys_sym.numerics.plan import integral_rule, rules, sums
from jeffreys_sym.numerics.plan.error_bounds import UNIT, Bounds, Extremes
from jeffreys_sym.numerics.plan.loops import runs_a_loop
from jeffreys_sym.numerics.plan.lowering import Lowering
from jeffreys_sym.numerics.plan.open_parts import Integration, OpenParts
from jeffreys_sym.numerics.plan.rule_integrands import NoRule, in_one_variable
from jeffreys_sym.numerics.spec import Spec

_MOST_NODES, _MOST_TERMS = 2**16, 2**20
"""How far an integral and a sum are refined. All the steps of one are held in memory at once."""


def to_python(spec: Spec, name: str) -> str:
    """A module that defines the function `name`."""
    check_function_name(name, is_taken_in_python, "Python")
    program = Program(spec, identifiers(spec.symbols), Integration.BOTH)
    return program.header(name, "#") + python_module(python_definitions(program, name))


def python_definitions(program: Program, name: str, prefix: str | None = None) -> list[str]:
    """The helpers that the function needs, and last the function. By default their names start with its own."""
    printer = PythonPrinter(prefix or f"_{name}_")
    start = _reading(printer, program)
    lines, result = program.on_arrays(printer)
    if not program.shape:
        result = f"{result}[()]" if program.names else f"np.float64({result})"
    function = printer.define(name, program.parameters, [*start, *lines], result)
    return [*printer.definitions.values(), f'@np.errstate(all="ignore")\n{function}']


def python_module(definitions: Sequence[str]) -> str:
    """The definitions, after the imports that they need."""
    source = "\n\n\n".join(definitions)
    imports = "import numpy as np\n" + ("from scipy import special\n" if "special." in source else "")
    return wrapped(f"{imports}\n\n{source}\n", only_in_brackets=True)


class PythonPrinter(ArrayPrinter):
    language = "Python"
    templates: ClassVar = {
        **ArrayPrinter.templates,
        "square": "{}**2",
        "polynomial": "np.polyval([{1}], {0})",
    }
    helpers: ClassVar = {
        **ArrayPrinter.helpers,
        "refined": '''
            def $refined(rule, most_steps, *arguments):
                """The value, error and log scale of an integral or sum at each point, on as many nodes as it needs."""
                points = np.stack(np.broadcast_arrays(*arguments), axis=-1)
                distinct, which = np.unique(points.reshape(-1, len(arguments)), axis=0, return_inverse=True)
                found = np.full((3, len(distinct)), np.nan)
                for row in np.flatnonzero(~np.isnan(distinct).any(axis=1)):
                    steps, error, before, size = 256, np.inf, np.inf, 0
                    # More nodes do not help an error that is due to rounding.
                    while steps < most_steps and not (error <= 1e-9 * size or before / 2 < error < 1e-6 * size):
                        steps, before = 4 * steps, error
                        value, error, scale, size = rule(np.float64(steps - 1), *distinct[row])
                    found[:, row] = value, error, scale
                return found[:, which.reshape(points.shape[:-1])]
            ''',
    }

    def stand_in_for(self, work: set[Node]) -> str | None:
        """With NaN in their place, nothing is integrated at the elements that do not take a side."""
        return "np.nan" if any(node.op == "quadrature" for node in work) else None

    def is_worth_skipping(self, condition: Node, work: set[Node]) -> bool:
        return self.names.role(condition) != "in_range" and any(runs_a_loop(node, self.key) for node in work)

    def operation(self, block: Block, node: Node) -> Code:
        if node.op == "not" and node.args[0].op == "isnan":
            return Code(f"~{self.code(block, node.args[0]).text}", SIGN)
        if node.op != "quadrature":
            return super().operation(block, node)
        most_steps = _MOST_TERMS if isinstance(node.data[0], sp.Sum) else _MOST_NODES
        call = self.with_helpers(f"$refined({self._defined_rule(node)}, {most_steps}, {{all}})")
        return filled(call, [self.code(block, arg) for arg in node.args])

    def _defined_rule(self, node: Node) -> str:
        """The name of a function that applies the fixed rule to this integral, with any number of steps."""
        (expr, symbols), g = node.data, Graph()
        steps, name = g.leaf("input", "steps", (1, INF)), self.reserve((node, "rule"), "rule")
        inputs = [g.leaf("input", k, (arg.low, arg.high)) for k, arg in enumerate(node.args)]
        found = _estimate(expr, dict(zip(symbols, inputs, strict=False)), steps)
        error = UNIT * Bounds([found.mantissa], Extremes.ALONE).total(found.mantissa)
        names = {steps: "steps", **{leaf: f"p{k}" for k, leaf in enumerate(inputs, 1)}}
        lines, results = self.body(names, [found.mantissa, error, found.exponent, found.size])
        self.definitions[node, "rule"] = self.define(
            name, list(names.values()), lines, f"({', '.join(results)})"
        )
        return name


class _NestingLowering(Lowering):
    """It refines each inner integral by itself, which is slow, but allows any depth."""

    def with_variable(self, x: sp.Symbol, node: Node, own_form: Callable[[sp.Expr], Node | None]) -> Lowering:
        inner = super().with_variable(x, node, own_form)
        inner.depth, inner.open_parts = 0, OpenParts(inner, Integration.ADAPTIVE)
        return inner


def _estimate(expr: sp.Expr, given: dict[sp.Symbol, Node], steps: Node) -> rules.RuleEstimate:
    rule = sums.sums if isinstance(expr, sp.Sum) else integral_rule.integrals
    for lowering in (Lowering, _NestingLowering):
        with suppress(NoRule):
            return rule(lowering(steps.graph, given), *in_one_variable([expr]), steps)[0]
    raise UnsupportedError(
        f"Stand-alone source cannot find the corners of {expr}.",
        Advice("Use to_numpy().", "Use --format text, or the library."),
    )


def _reading(printer: PythonPrinter, program: Program) -> list[str]:
    """Statements that make each argument an array of floats, and refuse mistakes in the data."""

    def unless(test: str, message: str) -> list[str]:
        return [f"if not {test}:", f'{INDENT}raise ValueError("{message}")']

    names, columns = program.parameters, program.columns
    floats = ", ".join(f"np.asarray({name}, np.float64)" for name in names)
    lines = [f"{', '.join(names)} = {f'({floats})' if names[2:] else floats}"] if names else []
    lines += [
        f"{x} = {printer.constant_array(f'{printer.prefix}given_{x}', data)}"
        for x, data in program.bound.items()
    ]
    if columns[1:]:
        lines.append(f"({', '.join(columns)}) = np.broadcast_arrays({', '.join(columns)})")
    if set(columns) & set(names):
        first = columns[0]
        is_long_enough = f"({first}.shape[-1:] > (1,) or {first}.shape == (1,))"
        test = f"{first}.shape[-1:] == ({program.length},)" if program.length else is_long_enough
        lines += unless(test, f"{length_advice(program.spec, program.names)}.")
    lines += program.laying_out()
    for inputs, requirement, message in program.checks():
        statements, (passed,) = printer.body(inputs, [requirement])
        lines += [*statements, *unless(f"np.all({passed})", message)]
    return lines
