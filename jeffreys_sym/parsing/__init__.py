"""Text and SymPy input to expressions and ranges. Text is parsed, never run."""

from jeffreys_sym.parsing.declaration import Declaration, read_declaration, read_ranges
from jeffreys_sym.parsing.expressions import read_change, read_expression, read_names
from jeffreys_sym.parsing.objects import without_floats
from jeffreys_sym.parsing.scope import Scope
from jeffreys_sym.parsing.writing import write_ranges, write_text, write_values

__all__ = [
    "Declaration",
    "Scope",
    "read_change",
    "read_declaration",
    "read_expression",
    "read_names",
    "read_ranges",
    "without_floats",
    "write_ranges",
    "write_text",
    "write_values",
]
