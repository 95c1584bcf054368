"""A formula with matrices as stand-alone Python."""

from __future__ import annotations

from jeffreys_sym.arrays.vectors import is_matrix
from jeffreys_sym.codegen.identifiers import check_function_name, identifiers
from jeffreys_sym.codegen.matrices.languages import Python
from jeffreys_sym.codegen.matrices.sources import Checks, MatrixSource
from jeffreys_sym.codegen.printer import indented
from jeffreys_sym.codegen.program import Program
from jeffreys_sym.codegen.python_printers import is_taken_in_python
from jeffreys_sym.codegen.targets import python
from jeffreys_sym.numerics.plan import planning
from jeffreys_sym.numerics.spec import Spec


def to_python(spec: Spec, name: str) -> str:
    check_function_name(name, is_taken_in_python, "Python")

    def define(own: Spec, function: str, prefix: str) -> list[str]:
        return python.python_definitions(Program(own, identifiers(own.symbols)), function, prefix)

    source = MatrixSource(spec, name, identifiers(spec.symbols), Python, define)
    checks = Checks(
        *("{}.shape[-1]", "{}.shape[-2]", "{}.shape[-1]", "{0}.ndim < 2 or not np.isfinite({0}).all()"),
        "np.abs({0} - {0}.mT).max() > 1e-10 * np.abs({0}).max()",
        'if {}:\n        raise ValueError("{}.")',
    )
    start = [f"{own} = np.asarray({own}, np.float64)" for own in source.parameters]
    start += [f"{own} = np.reshape([{entries}], {shape})" for own, entries, shape in source.data()]
    columns = [source.names[symbol] for symbol in planning.varying(spec) if not is_matrix(symbol)]
    if spec.observations and columns:
        first, count = source.first_with_rows(checks)
        count = (
            f"max(np.shape(column)[-1:] for column in [{', '.join(columns)}])" if first in columns else count
        )
        start += [
            f"{own} = {own} if {own}.ndim else np.full({count}, {own})"
            for own in columns
            if spec.observations.varying[1:]
        ]
    body = [*start, *source.refusals(checks), *source.lines, f"return np.asarray({source.result.name})[()]"]
    head = ['@np.errstate(all="ignore")', f"def {name}({', '.join(source.parameters)}):"]
    return source.header("#") + python.python_module(
        [*source.definitions, "\n".join([*head, *indented(body)])]
    )
