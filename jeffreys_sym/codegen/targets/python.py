"""The source of a Python module that needs only NumPy and SciPy."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from jeffreys_sym.codegen import standalone_quadrature
from jeffreys_sym.codegen.arguments import length_advice
from jeffreys_sym.codegen.identifiers import check_function_name, identifiers
from jeffreys_sym.codegen.precedence import SIGN, Code, filled, wrapped
from jeffreys_sym.codegen.printer import INDENT, Block
from jeffreys_sym.codegen.program import Program
from jeffreys_sym.codegen.python_printers import ArrayPrinter, is_taken_in_python
from jeffreys_sym.numerics.graph import Node
from jeffreys_sym.numerics.plan.loops import runs_a_loop
from jeffreys_sym.numerics.plan.open_parts import Integration
from jeffreys_sym.numerics.spec import Spec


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
    modules = [module for module in ("integrate", "special") if f"{module}." in source]
    imports = "import numpy as np\n" + (f"from scipy import {', '.join(modules)}\n" if modules else "")
    return wrapped(f"{imports}\n\n{source}\n", only_in_brackets=True)


class PythonPrinter(ArrayPrinter):
    language = "Python"
    templates: ClassVar = {
        **ArrayPrinter.templates,
        "square": "{}**2",
        "polynomial": "np.polyval([{1}], {0})",
    }
    helpers: ClassVar = {**ArrayPrinter.helpers, **standalone_quadrature.HELPERS}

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
        return filled(
            standalone_quadrature.template(self, node), [self.code(block, arg) for arg in node.args]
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
