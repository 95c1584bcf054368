"""What the targets whose language is Python share: NumPy's names, which JAX and PyTensor follow."""

from __future__ import annotations

import builtins
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from jeffreys_sym.codegen.branch_printing import ElementwisePrinter, Side
from jeffreys_sym.codegen.identifiers import is_reserved_in_python
from jeffreys_sym.codegen.precedence import ATOM, BITWISE_AND, BITWISE_OR, OPERATORS, Code, filled
from jeffreys_sym.codegen.printer import (
    ELEMENTARY,
    INDENT,
    INVERSES,
    LITERALS,
    Block,
    indented,
    loop_names,
)
from jeffreys_sym.functions.routines import Routine
from jeffreys_sym.numerics.graph import Node
from jeffreys_sym.numerics.plan.loops import Loop
from jeffreys_sym.numerics.plan.tables import Table
from jeffreys_sym.numerics.wide import Array

_LONGEST_EXPRESSION = 80
"""Python can break a line only inside brackets, so a longer expression gets a pair."""


def calls(module: str, names: Sequence[str]) -> dict[str, str]:
    """Templates for the operations that a module has under the same names."""
    return {name: f"{module}.{name}({{all}})" for name in names}


def execute(source: str, namespace: dict[str, Any]) -> dict[str, Any]:
    """Run source that a printer wrote. It holds numbers and our own identifiers, and no text of a user's."""
    exec(compile(source, "<jeffreys_sym export>", "exec"), namespace)
    return namespace


def python_function(name: str, parameters: Sequence[str], lines: Sequence[str], result: str) -> str:
    return "\n".join([f"def {name}({', '.join(parameters)}):", *indented([*lines, f"return {result}"])])


def is_taken_in_python(name: str) -> bool:
    """Whether a variable or function of this name would hide one that generated code may call."""
    return is_reserved_in_python(name) or hasattr(builtins, name)


class ArrayPrinter(ElementwisePrinter):
    """For NumPy and SciPy, or any modules that take their places as `np` and `special`."""

    language = "NumPy"
    key = "numpy"
    constants: ClassVar = {"inf": "np.inf", "-inf": "-np.inf", "nan": "np.nan"}
    operators: ClassVar = {**OPERATORS, "and": ("&", BITWISE_AND), "or": ("|", BITWISE_OR)}
    templates: ClassVar[Mapping[str, str]] = {
        **calls("np", (*ELEMENTARY, "isnan", "sign")),
        **{name: f"np.arc{name[1:]}({{all}})" for name in INVERSES},
        "min": "np.minimum({all})",
        "max": "np.maximum({all})",
        "pow": "np.power({all})",
        "not": "np.logical_not({})",
        "where": "np.where({all})",
        "polynomial": "$horner({}, [{}])",
        "array": "np.array({})",
        "float": "np.float64({})",
        "new axis": "np.expand_dims({}, -1)",
        "rowsum": "np.sum({}, axis=-1, keepdims=True)",
        "rowmax": "np.max({}, axis=-1, keepdims=True)",
        "count": "np.float64(np.shape({})[-1])",
        "loop sum": "np.sum({}, axis=-1)",
        "loop max": "np.max({}, axis=-1)",
        "loop first": "np.min(np.where($is_near_top({}), j, j[-1]), axis=-1)",
        "loop last": "np.max(np.where($is_near_top({}), j, j[0]), axis=-1)",
    }
    helpers: ClassVar[Mapping[str, str]] = {
        "horner": """
            def $horner(x, coefficients):
                total = coefficients[0]
                for coefficient in coefficients[1:]:
                    total = total * x + coefficient
                return total
            """,
        "interpolate": '''
            def $interpolate(boxes, coefficients, *arguments):
                """The polynomial of the first box that holds the arguments, each mapped onto [-1, 1]."""
                point = np.stack(np.broadcast_arrays(*arguments), axis=-1)
                low, high = boxes[..., 0], boxes[..., 1]
                inside = np.all((low <= point[..., None, :]) & (point[..., None, :] <= high), axis=-1)
                box, found = np.argmax(inside, axis=-1), np.any(inside, axis=-1)
                low, high, value = low[box], high[box], coefficients[box]
                local = (2 * np.where(found[..., None], point, low) - low - high) / (high - low)
                if len(arguments) == 2:
                    value = $polynomial(local[..., 1:], value)
                return np.where(found, $polynomial(local[..., 0], value), np.nan)
            ''',
        "polynomial": """
            def $polynomial(x, coefficients):
                return $horner(x, [coefficients[..., k] for k in reversed(range(coefficients.shape[-1]))])
            """,
        "is_near_top": """
            def $is_near_top(values):
                return values >= np.max(values, axis=-1, keepdims=True) - 1
            """,
    }

    def is_reserved(self, name: str) -> bool:
        return is_taken_in_python(name)

    def assign(self, block: Block, code: Code, node: Node) -> Code:
        return super().assign(
            block, Code(code.within(ATOM)) if len(code.text) > _LONGEST_EXPRESSION else code, node
        )

    def passed(self, block: Block, node: Node) -> list[Code]:
        """A Python float would raise an error on a side of a branch that it does not take."""
        return [
            filled(self.template("float"), [code])
            if arg.op in LITERALS and not self.is_in_library(node)
            else code
            for arg, code in zip(node.args, super().passed(block, node), strict=True)
        ]

    def define(self, name: str, parameters: Sequence[str], lines: Sequence[str], result: str) -> str:
        return python_function(name, parameters, lines, result)

    def define_table(self, name: str, table: Table) -> str:
        parameters = list("xy"[: table.boxes.shape[1]])
        boxes = self.constant_array(f"{name}_boxes", table.boxes)
        coefficients = self.constant_array(f"{name}_coefficients", table.coefficients)
        call = self.with_helpers(f"$interpolate({', '.join([boxes, coefficients, *parameters])})")
        return self.define(name, parameters, [], call)

    def constant_array(self, name: str, values: Array) -> str:
        self.definitions[name] = f"{name} = {self.template('array').format(self.numbers(values))}"
        return name

    def define_loop(self, name: str, loop: Loop) -> str:
        """All counts are taken at once, along a new last axis."""
        names = loop_names(loop)
        counter, *parameters = names.values()
        lines, terms = self.body(names, loop.outputs)
        end = f"{parameters[-1]} + 1" if loop.takes_last else f"{loop.last + 1}.0"
        start = [f"{counter} = np.arange({loop.first}.0, {end}, dtype='float64')"]
        start += self._with_new_axis(parameters)
        results = (
            self.template(f"loop {how}").format(x) for how, x in zip(loop.reductions, terms, strict=True)
        )
        return self.define(name, parameters, [*start, *lines], f"({', '.join(results)},)")

    def define_rule(self, name: str, routine: Routine, inputs: Mapping[Node, str], term: Node) -> str:
        (points, weights), (point, *parameters) = self.rule_arrays(routine), inputs.values()
        lines, (result,) = self.body(inputs, [term])
        start = [f"{point} = {points}", *self._with_new_axis(parameters)]
        return self.define(name, parameters, [*start, *lines], f"np.sum({weights} * ({result}), axis=-1)")

    def _with_new_axis(self, names: Sequence[str]) -> list[str]:
        return [f"{name} = {self.template('new axis').format(name)}" for name in names]

    def skipping(
        self, block: Block, side: Side, condition: Code, taken: bool, roots: Sequence[Node]
    ) -> list[Code]:
        test = f"np.any({condition.text})" if taken else f"not np.all({condition.text})"
        return self.only_if(block, side, test, roots)

    def only_if(self, block: Block, side: Side, test: str, roots: Sequence[Node]) -> list[Code]:
        """Add the side to the block under a test. Where that fails, its results are arbitrary numbers."""
        names = list(map(self.variable, roots))
        lines = [*side[0].lines, *(f"{x} = {code.text}" for x, code in zip(names, side[1], strict=True))]
        block.lines += [f"if {test}:", *indented(lines), "else:", f"{INDENT}{' = '.join(names)} = 0.0"]
        return list(map(Code, names))
