"""Printers for `to_numpy`, whose source runs only in this process and so is written for speed."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from jeffreys_sym.codegen.branch_printing import ScalarPrinter, Side
from jeffreys_sym.codegen.precedence import AND, ATOM, LOOSEST, OPERATORS, OR, Code, filled
from jeffreys_sym.codegen.printer import ELEMENTARY, INDENT, INVERSES, Block, indented, parameter_names
from jeffreys_sym.codegen.python_printers import (
    ArrayPrinter,
    calls,
    execute,
    is_taken_in_python,
    python_function,
)
from jeffreys_sym.functions.routines import Routine
from jeffreys_sym.numerics.graph import LARGEST_PREDICTOR, REDUCTIONS, Graph, Node
from jeffreys_sym.numerics.plan.loops import Loop
from jeffreys_sym.numerics.plan.tables import Table
from jeffreys_sym.numerics.quadrature import scaled_estimate
from jeffreys_sym.numerics.wide import Array

Function = Callable[..., tuple[Any, ...]]
_COSTS = {"polynomial": 20, "routine": 20, "table": 100, "loop": 1000, "quadrature": 1000}
"""In products, roughly. Anything else counts as one."""


class ChunkPrinter(ArrayPrinter):
    """For arrays that fit in the cache. It computes a side only where it is taken, and frees what is done with."""

    prefers_library = False
    templates: ClassVar = {
        **ArrayPrinter.templates,
        "square": "np.square({})",
        "predictor": "$predictor({all})",
    }
    helpers: ClassVar = {
        **ArrayPrinter.helpers,
        "horner": """
            def $horner(x, coefficients):
                total = coefficients[0] * x
                for coefficient in coefficients[1:-1]:
                    if coefficient:
                        total += coefficient
                    total *= x
                total += coefficients[-1]
                return total
            """,
        "predictor": f"""
            def $predictor(offset, *factors):
                terms = [offset, *map(np.multiply, factors[::2], factors[1::2])]
                if not np.max(sum(map(np.abs, terms))) <= {LARGEST_PREDICTOR}:
                    raise FloatingPointError
                return sum(terms)
            """,
    }

    def __init__(self) -> None:
        super().__init__()
        self.objects: dict[str, object] = {"_Elements": _Elements, "_integrate": _integrate}

    def variable(self, node: Node) -> str:
        return self.names.new("_v")

    def define(self, name: str, parameters: Sequence[str], lines: Sequence[str], result: str) -> str:
        return super().define(name, parameters, _freeing(lines, result), result)

    def define_table(self, name: str, table: Table) -> str:
        self.objects[name] = table
        return ""

    def operation(self, block: Block, node: Node) -> Code:
        if node.op != "quadrature":
            return super().operation(block, node)
        self.objects[name := f"_integral{len(self.objects)}"] = node.data
        return filled(f"_integrate(*{name}, {{all}})", [self.code(block, arg) for arg in node.args])

    def is_worth_skipping(self, condition: Node, work: set[Node]) -> bool:
        """Even a short side is, since a flag that it raises sends the whole chunk to the slower plan."""
        return any(node.args for node in work)

    def skipping(
        self, block: Block, side: Side, condition: Code, taken: bool, roots: Sequence[Node]
    ) -> list[Code]:
        count = f"np.count_nonzero({condition.text})"
        return self.only_if(block, side, count if taken else f"{count} < np.size({condition.text})", roots)

    def only_if(self, block: Block, side: Side, test: str, roots: Sequence[Node]) -> list[Code]:
        side[0].lines = _freeing(side[0].lines, " ".join(code.text for code in side[1]))
        return super().only_if(block, side, test, roots)

    def branch(self, block: Block, condition: Node, group: Sequence[Node]) -> list[Code]:
        below = [node for node in block.below(group) if node.args]
        work = sum(_COSTS.get(node.op, 1) for node in below)
        if work < 12 + 4 * len(group) or any(node.op in REDUCTIONS for node in below):
            return super().branch(block, condition, group)
        # What the sides take from outside is used twice: for its shape, and for its elements.
        outside = [arg for node in (*group, *below) for arg in node.args if arg in block.known]
        used = [self.named(block, node).text for node in sorted(set(outside), key=lambda node: node.order)]
        elements, sides = self.variable(condition), []
        block.lines.append(f"{elements} = _Elements({', '.join([self.code(block, condition).text, *used])})")
        for k in (0, 1):

            def gate(side: Block, node: Node, k: int = k) -> Code:
                return self.assign(side, Code(f"{elements}.part({k}, {block[node].text})"), node)

            side, roots = block.side(condition, k == 0, gate), [node.args[k + 1] for node in group]
            sides.append(
                self.only_if(block, (side, self.fill(side, roots)), f"{elements}.counts[{k}]", roots)
            )
        return [Code(f"{elements}.merged({a.text}, {b.text})") for a, b in zip(*sides, strict=True)]


class _Elements:
    """Which elements take each side of a branch, among those of the mask broadcast with the values used."""

    def __init__(self, mask: Any, *used: Any) -> None:
        shapes = {np.shape(x) for x in (mask, *used)} - {()}
        self.shape = shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)
        self._mask = self._flat(mask)
        taken = np.count_nonzero(self._mask)
        self.counts = taken, self._mask.size - taken
        self._places = (self._mask.nonzero()[0], (~self._mask).nonzero()[0]) if all(self.counts) else None

    def _flat(self, x: Any) -> Any:
        return np.ravel(x if np.shape(x) == self.shape else np.broadcast_to(x, self.shape))

    def part(self, side: int, x: Any) -> Any:
        return x if self._places is None or not np.ndim(x) else self._flat(x)[self._places[side]]

    def merged(self, then: Any, otherwise: Any) -> Any:
        if self._places is None:
            only = then if self.counts[0] else otherwise
            return np.asarray(only) if np.shape(only) == self.shape else np.broadcast_to(only, self.shape)
        whole = np.empty(self._mask.size)
        whole[self._places[0]], whole[self._places[1]] = then, otherwise
        return whole.reshape(self.shape)


def _integrate(*arguments: Any) -> tuple[Any, Any, Any]:
    value, error, _, scale = scaled_estimate(*arguments)
    return value, error, scale


def _freeing(lines: Sequence[str], kept: str) -> list[str]:
    """The statements, with a `del` after the last use of each variable that they set and `kept` does not use.

    NumPy then takes the next array from memory that is still in the cache.
    """
    variable = re.compile(r"\b_v[_\d]*\b")
    alive = {line.partition(" = ")[0] for line in lines} - set(variable.findall(kept))
    statements: list[list[str]] = []
    for line in lines:
        if line.startswith((INDENT, "else")):
            statements[-1].append(line)
        else:
            statements.append([line])
    for statement in reversed(statements):
        done = [name for name in dict.fromkeys(variable.findall(" ".join(statement))) if name in alive]
        alive.difference_update(done)
        statement += [f"del {', '.join(done)}"] if done else []
    return [line for statement in statements for line in statement]


class FloatPrinter(ScalarPrinter):
    """For one point in Python's floats, where a NumPy call would cost twenty times its arithmetic."""

    language = "Python"
    key = "numpy"
    prefers_library = False
    constants = ArrayPrinter.constants
    operators: ClassVar = {**OPERATORS, "and": ("and", AND), "or": ("or", OR)}
    templates: ClassVar = {
        **calls("math", (*ELEMENTARY, *INVERSES, "isnan", "pow", "erf", "erfc", "gamma", "lgamma")),
        **{name: f"{name}({{all}})" for name in ("abs", "min", "max")},
        "not": "not {}",
        "sign": "float(np.sign({}))",
    }

    def __init__(self) -> None:
        super().__init__()
        self.objects: dict[str, object] = {}

    def is_reserved(self, name: str) -> bool:
        return is_taken_in_python(name)

    def variable(self, node: Node) -> str:
        return self.names.new("_v")

    def operation(self, block: Block, node: Node) -> Code:
        if node.op != "polynomial":
            code = super().operation(block, node)
            return Code(f"float({code.text})") if code.text.startswith("special.") else code
        x, (*lower, text) = self.named(block, node.args[0]).text, map(self.number, node.data[0])
        for coefficient in reversed(lower):
            text = f"({text} * {x} + {coefficient})"
        return Code(text)

    def select(self, condition: Code, then: Code, otherwise: Code) -> Code:
        return Code(f"{then.within(ATOM)} if {condition.within(ATOM)} else {otherwise.within(ATOM)}", LOOSEST)

    def if_else(self, condition: Code, names: Sequence[str], then: Side, otherwise: Side) -> list[str]:
        lines = []
        for head, (side, results) in ((f"if {condition.text}:", then), ("else:", otherwise)):
            ends = [f"{name} = {result.text}" for name, result in zip(names, results, strict=True)]
            lines += [head, *indented([*side.lines, *ends])]
        return lines

    def define(self, name: str, parameters: Sequence[str], lines: Sequence[str], result: str) -> str:
        return python_function(name, parameters, lines, result)

    def define_table(self, name: str, table: Table) -> str:
        self.objects[name] = table.at
        return ""

    def constant_array(self, name: str, values: Array) -> str:
        self.objects[name] = values.tolist()
        return name

    def define_rule(self, name: str, routine: Routine, inputs: Mapping[Node, str], term: Node) -> str:
        (points, weights), (point, *parameters) = self.rule_arrays(routine), inputs.values()
        lines, (result,) = self.body(inputs, [term])
        inside = indented([*lines, f"total += weight * ({result})"])
        loop = ["total = 0.0", f"for {point}, weight in zip({points}, {weights}):", *inside]
        return self.define(name, parameters, loop, "total")

    def define_loop(self, name: str, loop: Loop) -> str:
        """A loop is long enough for NumPy to pay."""
        graph = Graph()
        inputs = [graph.leaf("input", k) for k in range(len(loop.inputs) - 1)]
        run = graph("loop", *inputs, data=loop)
        results = compiled(
            ChunkPrinter(), inputs, [graph("item", run, data=k) for k in range(len(loop.outputs))]
        )
        self.objects[name] = np.errstate(all="ignore")(lambda *point: list(map(float, results(*point))))
        return ""


def compiled(
    printer: ChunkPrinter | FloatPrinter, inputs: Sequence[Node], outputs: Sequence[Node]
) -> Function:
    """A function from the inputs to a tuple of the outputs."""
    lines, results = printer.body(names := parameter_names(inputs), outputs)
    source = printer.define("function", list(names.values()), lines, f"({', '.join(results)},)")
    source = "\n".join([*printer.definitions.values(), source])
    # Importing SciPy takes longer than most exports do.
    imports = "from scipy import special\n" if "special." in source else ""
    function: Function = execute(imports + source, {"np": np, "math": math, **printer.objects})["function"]
    return function
