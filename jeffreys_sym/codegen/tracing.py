"""What JAX and PyTensor share: a function made of a library's own operations, for it to differentiate."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar

from jeffreys_sym.codegen.arguments import Exported
from jeffreys_sym.codegen.closed_ends import with_limits
from jeffreys_sym.codegen.data_checks import DataCheck
from jeffreys_sym.codegen.precedence import Code, filled
from jeffreys_sym.codegen.printer import Block
from jeffreys_sym.codegen.program import Program
from jeffreys_sym.codegen.python_printers import ArrayPrinter, execute
from jeffreys_sym.errors import UnsupportedError
from jeffreys_sym.numerics.graph import Node
from jeffreys_sym.numerics.plan.loops import runs_a_loop


class TracedPrinter(ArrayPrinter):
    """The library compiles each call anew, so calls of one long function are stacked into a single call."""

    stand_in = "1.0"
    skips_rules: ClassVar[bool] = False
    """Whether a rule is run only where its table has no value. If not, a table saves no time."""
    helpers: ClassVar = {
        **ArrayPrinter.helpers,
        "stacked": """
            def $stacked(function, size, *arguments):
                arguments = np.broadcast_arrays(*arguments)
                found = function(*(np.stack(arguments[k::size]) for k in range(size)))
                calls = range(len(arguments) // size)
                return [[x[k] for x in found] if isinstance(found, tuple) else found[k] for k in calls]
            """,
    }

    def emit(self, block: Block, node: Node) -> None:
        if node in block.known or self.is_in_library(node) or not runs_a_loop(node, self.key):
            super().emit(block, node)
            return
        group = self.gather(
            block, node, lambda n: (n.op, n.data, n.per_row) == (node.op, node.data, node.per_row)
        )
        if len(group) == 1:
            super().emit(block, node)
            return
        function = self.call(node).removesuffix("({all})")
        call = self.with_helpers(f"$stacked({function}, {len(node.args)}, {{all}})")
        results = self.assign(block, filled(call, [x for n in group for x in self.passed(block, n)]), node)
        for k, member in enumerate(group):
            self.record(block, member, Code(self.item(results.text, k)))


class Traced(Exported):
    def _compile(self, printer: TracedPrinter, namespace: dict[str, Any]) -> Callable[..., Any]:
        """A function of float64 arrays, which runs with the library's modules from `namespace`."""
        program = Program(
            self.spec, [f"x{k}" for k in range(len(self.names))], for_reading=not printer.skips_rules
        )
        self._check_data = DataCheck(with_limits(self.spec), self.names)
        lines, result = program.on_arrays(printer)
        source = printer.define("function", program.names, [*program.laying_out(), *lines], result)
        source = "\n".join([*printer.definitions.values(), source])
        function: Callable[..., Any] = execute(source, namespace)["function"]
        return function


def not_installed(library: str) -> UnsupportedError:
    return UnsupportedError(
        f"This export needs {library}.", f'Install it: pip install "jeffreys-sym[{library}]".'
    )
