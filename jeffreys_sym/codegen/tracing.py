"""What JAX and PyTensor share: a function made of a library's own operations, for it to differentiate."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from jeffreys_sym.codegen.arguments import Exported
from jeffreys_sym.codegen.closed_ends import with_limits
from jeffreys_sym.codegen.data_checks import DataCheck
from jeffreys_sym.codegen.program import Program
from jeffreys_sym.codegen.python_printers import ArrayPrinter, execute
from jeffreys_sym.errors import UnsupportedError


class Traced(Exported):
    def _compile(self, printer: ArrayPrinter, namespace: dict[str, Any]) -> Callable[..., Any]:
        """A function of float64 arrays, which runs with the library's modules from `namespace`."""
        program = Program(self.spec, [f"x{k}" for k in range(len(self.names))])
        self._check_data = DataCheck(with_limits(self.spec), self.names)
        lines, result = program.on_arrays(printer)
        source = printer.define("function", program.names, [*program.laying_out(), *lines], result)
        function: Callable[..., Any]
        function = execute("\n".join([*printer.definitions.values(), source]), namespace)["function"]
        return function


def not_installed(library: str) -> UnsupportedError:
    return UnsupportedError(
        f"This export needs {library}.", f'Install it: pip install "jeffreys-sym[{library}]".'
    )
