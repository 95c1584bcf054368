"""The source of a Stan `functions` block."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import ClassVar

import numpy as np

from jeffreys_sym.codegen import stan_names
from jeffreys_sym.codegen.branch_printing import ScalarPrinter, Side
from jeffreys_sym.codegen.identifiers import check_function_name, identifiers
from jeffreys_sym.codegen.precedence import AND, ATOM, LOOSEST, OPERATORS, OR, Code, filled, wrapped
from jeffreys_sym.codegen.printer import ELEMENTARY, INDENT, INVERSES, LOGICAL, Block, indented, loop_names
from jeffreys_sym.codegen.program import Program, grouped
from jeffreys_sym.functions.routines import Routine
from jeffreys_sym.numerics.graph import Node
from jeffreys_sym.numerics.operations import OPERATIONS
from jeffreys_sym.numerics.plan import planning
from jeffreys_sym.numerics.plan.loops import Loop
from jeffreys_sym.numerics.plan.tables import Table
from jeffreys_sym.numerics.spec import Spec
from jeffreys_sym.numerics.wide import Array

_OVER_ROWS = frozenset({"rowsum", "rowmax"})
_SPECIAL_ENDING = re.compile(r"_(lpdf|lupdf|lpmf|lupmf|cdf|lcdf|lccdf|rng|lp|jacobian)$")


def to_stan(spec: Spec, name: str) -> str:
    """A `functions` block that defines `name`."""
    check_function_name(name, lambda wanted: not can_name(spec, wanted), "Stan")
    program = Program(spec, stan_arguments(spec, name))
    return program.header(name, "//") + stan_block(stan_definitions(program, name, f"{name}_"))


def stan_arguments(spec: Spec, name: str) -> list[str]:
    """An identifier for each symbol, which no function that starts with `name` has."""

    def is_taken(wanted: str) -> bool:
        return _is_reserved(wanted) or wanted == name or wanted.startswith(f"{name}_")

    return identifiers(spec.symbols, is_taken, ascii_only=True)


def stan_definitions(program: Program, name: str, prefix: str) -> list[str]:
    """The helpers that the function needs, whose names start with `prefix`, and last the function."""
    columns = program.columns
    printer = StanPrinter(prefix, f"rows({columns[0]})" if columns else "")
    lines = []
    for argument, data in program.bound.items():
        value = (
            printer.constant_array(f"{prefix}given_{argument}", data) if data.ndim else printer.numbers(data)
        )
        if argument not in columns:
            lines.append(f"real {argument} = {value};")
        elif data.ndim:
            lines.insert(0, f"vector[{len(data)}] {argument} = to_vector({value});")
        else:
            lines.append(f"vector[{printer.length}] {argument} = rep_vector({value}, {printer.length});")
    for other in columns[1:] if set(columns) & set(program.parameters) else ():
        lines.append(
            f'if (rows({other}) != {printer.length}) reject("{other} and {columns[0]} differ in length");'
        )
    if program.length:
        message = f"{columns[0]} must have {program.length} values"
        lines.append(f'if ({printer.length} != {program.length}) reject("{message}");')
    for inputs, test, message in program.checks():
        lines += printer.rejecting(inputs, test, message)

    def whole(entries: Sequence[str]) -> str:
        for size in reversed(program.shape):
            entries = [f"[{', '.join(row)}]" for row in grouped(entries, size)]
        return entries[0] + ("'" if len(program.shape) == 1 else "")

    with printer.scope(program.inputs, program.outputs, program.roles) as block:
        result = printer.returning(block, program.outputs, whole)
    parameters = [
        f"{'vector' if argument in columns else 'real'} {argument}" for argument in program.parameters
    ]
    kind = ("real", "vector", "matrix")[len(program.shape)]
    return [
        *printer.definitions.values(),
        _function(f"{kind} {name}", parameters, lines + block.lines, result),
    ]


def stan_block(definitions: Sequence[str]) -> str:
    """The definitions in a `functions` block, indented by two spaces as Stan's own style is."""
    source = "functions {\n" + textwrap.indent("\n".join(definitions), INDENT) + "\n}\n"
    return wrapped(re.sub(r"(?m)^( +)\1", r"\1", source))


def _function(head: str, parameters: Sequence[str], lines: Sequence[str], result: str) -> str:
    return "\n".join([f"{head}({', '.join(parameters)}) {{", *indented([*lines, f"return {result};"]), "}"])


class StanPrinter(ScalarPrinter):
    """Stan's functions reject bad arguments, so only the side of a branch that is taken may be computed."""

    language = "Stan"
    key = "stan"
    key_roles = ("in_range",)
    constants: ClassVar = {
        "inf": "positive_infinity()",
        "-inf": "negative_infinity()",
        "nan": "not_a_number()",
        "True": "1",
        "False": "0",
    }
    operators: ClassVar = {**OPERATORS, "and": ("&&", AND), "or": ("||", OR)}
    templates: ClassVar = {
        **{name: f"{name}({{all}})" for name in (*ELEMENTARY, *INVERSES, "pow", "square")},
        "min": "fmin({all})",
        "max": "fmax({all})",
        "isnan": "is_nan({})",
        "not": "!{}",
        "sign": "$sign({})",
        "exact": "$without_gradient({})",
        "polynomial": "$horner({}, {{}})",
        "rowsum": "sum({})",
        "rowmax": "max({})",
    }
    helpers: ClassVar = {
        "sign": """
            real $sign(real x) {
                return (x > 0) - (x < 0);
            }
            """,
        "without_gradient": """
            real $without_gradient(real x) {
                return abs(x) < 1e100 ? floor(x * 2.0 ^ 600) / 2.0 ^ 600 : floor(x);
            }
            """,
        "horner": """
            real $horner(real x, array[] real coefficients) {
                real total = 0;
                for (c in coefficients) total = total * x + c;
                return total;
            }
            """,
        "horner2": """
            real $horner2(real x, real y, array[,] real coefficients) {
                real total = 0;
                for (k in 1:size(coefficients)) total = total * x + $horner(y, coefficients[k]);
                return total;
            }
            """,
        "near_top": """
            real $near_top(vector values, int start, int direction) {
                real least = max(values) - 1;
                int place = start;
                while (values[place] < least) place += direction;
                return place - 1;
            }
            """,
    }

    def __init__(self, prefix: str, length: str) -> None:
        """`length` is code for the number of observations."""
        super().__init__(prefix)
        self.length, self._indices = length, [""]

    def is_reserved(self, name: str) -> bool:
        # A serial number would not free a name that merely starts with the prefix.
        is_ours = name == self.prefix[:-1] or name in self.defined_names.values()
        return _is_reserved(name) or name in stan_names.FUNCTIONS or is_ours

    def assign(self, block: Block, code: Code, node: Node) -> Code:
        kind = "int" if node.op in LOGICAL else "real"
        if node.op == "loop":
            kind = f"array[{len(node.data.outputs)}] real"
        block.lines.append(f"{kind} {(name := self.variable(node))} = {code.text};")
        return Code(name)

    def item(self, whole: str, index: int) -> str:
        return f"{whole}[{index + 1}]"

    def select(self, condition: Code, then: Code, otherwise: Code) -> Code:
        return Code(f"{condition.within(OR)} ? {then.within(OR)} : {otherwise.within(OR)}", LOOSEST)

    def if_else(self, condition: Code, names: Sequence[str], then: Side, otherwise: Side) -> list[str]:
        first, second = (
            [*side.lines, *(f"{name} = {result.text};" for name, result in zip(names, results, strict=True))]
            for side, results in (then, otherwise)
        )
        return [
            f"real {', '.join(names)};",
            f"if ({condition.text}) {{",
            *indented(first),
            *_governed("} else", second),
        ]

    def returning(self, block: Block, roots: Sequence[Node], whole: Callable[[Sequence[str]], str]) -> str:
        """Statements and a last expression for the roots. The shorter side of an outer branch returns early."""
        while all(r.op == "where" and r.args[0] is roots[0].args[0] and r not in block.known for r in roots):
            (test,) = self.fill(block, roots[0].args[:1])
            sides = [[root.args[k] for root in roots] for k in (1, 2)]
            work = [sum(bool(n.args) for n in block.missing(side, lambda node: node.args)) for side in sides]
            if not any(work):
                break
            taken = work[0] < work[1] and self.names.role(roots[0].args[0]) is None
            early, results = self.side(block, roots[0].args[0], taken, sides[not taken])
            head = f"if ({test.text})" if taken else f"if (!{test.within(ATOM)})"
            statement = f"return {whole([result.text for result in results])};"
            block.lines += _governed(head, [*early.lines, statement])
            roots = sides[taken]
        return whole([result.text for result in self.fill(block, roots)])

    def rejecting(self, inputs: Mapping[Node, str], test: Node, message: str) -> list[str]:
        """Statements that reject the arguments unless the test holds for every observation."""
        with self.scope(inputs, [test]) as block:
            self._indices.append(self.names.new("i"))
            (passed,) = self.fill(block, [test])
        lines = [*block.lines, f'if (!{passed.within(ATOM)}) reject("{message}");']
        head = f"for ({self._indices.pop()} in 1:{self.length})"
        return _governed(head, lines) if test.per_row else _governed("", lines)

    def operands(self, node: Node) -> Sequence[Node]:
        """For a loop over the observations: what can be computed before it."""
        if node.op not in _OVER_ROWS:
            return () if node.op == "count" else super().operands(node)
        found, seen, waiting = [], set(), list(node.args)
        while waiting:
            arg = waiting.pop()
            if arg not in seen:
                seen.add(arg)
                if arg.per_row:
                    waiting.extend(super().operands(arg))
                else:
                    found.append(arg)
        return found

    def code(self, block: Block, node: Node) -> Code:
        code = super().code(block, node)
        return Code(f"{code.text}[{self._indices[-1]}]") if node.op == "column" else code

    def emit(self, block: Block, node: Node) -> None:
        if node in block.known or node.op not in (*_OVER_ROWS, "count"):
            super().emit(block, node)
        elif node.op == "count":
            block.own[node] = self.assign(block, Code(self.length), node)
        else:
            self._loop_over_rows(block, self.gather(block, node, lambda other: other.op in _OVER_ROWS))

    def _loop_over_rows(self, block: Block, group: Sequence[Node]) -> None:
        """One loop fills a vector for each argument of the reductions in the group."""
        for operand in (operand for member in group for operand in self.operands(member)):
            self.named(block, operand)
        vectors = {member: self.names.new("terms") for member in group}
        self._indices.append(index := self.names.new("i"))
        loop = Block({n: code for n, code in block.known.items() if not n.per_row or n.op == "column"})
        results = self.fill(loop, [member.args[0] for member in group])
        self._indices.pop()
        ends = [
            f"{name}[{index}] = {code.text};" for name, code in zip(vectors.values(), results, strict=True)
        ]
        block.lines.append(f"vector[{self.length}] {', '.join(vectors.values())};")
        block.lines += _governed(f"for ({index} in 1:{self.length})", [*loop.lines, *ends])
        for member, vector in vectors.items():
            block.own[member] = self.assign(block, filled(self.template(member.op), [Code(vector)]), member)

    def function(self, name: str, inputs: Mapping[Node, str], output: Node) -> str:
        with self.scope(inputs, [output]) as block:
            result = self.returning(block, [output], lambda entries: entries[0])
        return self.define(name, list(inputs.values()), block.lines, result)

    def define(self, name: str, parameters: Sequence[str], lines: Sequence[str], result: str) -> str:
        return _function(f"real {name}", [f"real {parameter}" for parameter in parameters], lines, result)

    def constant_array(self, name: str, values: Array) -> str:
        self.definitions[name] = _function(f"array[] real {name}", [], [], self.numbers(values, "{", "}"))
        return f"{name}()"

    def define_rule(self, name: str, routine: Routine, inputs: Mapping[Node, str], term: Node) -> str:
        (points, weights), (point, *parameters) = self.rule_arrays(routine), inputs.values()
        with self.scope(inputs, [term]) as block:
            terms, index = self.names.new("terms"), self.names.new("i")
            (result,) = self.fill(block, [term])
        inside = [f"real {point} = {terms}[{index}];", *block.lines, f"{terms}[{index}] = {result.text};"]
        lines = [f"array[size({points})] real {terms} = {points};"]
        lines += _governed(f"for ({index} in 1:size({terms}))", inside)
        return self.define(name, parameters, lines, f"dot_product({weights}, {terms})")

    def define_table(self, name: str, table: Table) -> str:
        """Each box has its own statement, so that a call copies only the coefficients that it uses."""
        parameters, lines = "xy"[: table.boxes.shape[1]], []
        horner = self.with_helpers("$horner" if len(parameters) == 1 else "$horner2")
        for box, coefficients in zip(table.boxes.tolist(), table.coefficients, strict=True):
            axes = list(zip(parameters, box, strict=True))
            inside = " && ".join(f"{x} >= {low} && {x} <= {high}" for x, (low, high) in axes)
            local = ", ".join(_local(x, *ends) for x, ends in axes)
            highest_first = self.numbers(np.flip(coefficients), "{", "}")
            lines.append(f"if ({inside}) return {horner}({local}, {highest_first});")
        return self.define(name, parameters, lines, self.constants["nan"])

    def define_loop(self, name: str, loop: Loop) -> str:
        names, size = loop_names(loop), loop.last - loop.first + 1
        counter, *parameters = names.values()
        with self.scope(names, loop.outputs) as block:
            index, vectors = self.names.new("i"), [self.names.new("terms") for _ in loop.outputs]
            terms = self.fill(block, loop.outputs)
        ends = [f"{vector}[{index}] = {term.text};" for vector, term in zip(vectors, terms, strict=True)]
        inside = [f"real {counter} = {index} + ({loop.first - 1});", *block.lines, *ends]
        lines = [f"vector[{size}] {', '.join(vectors)};", *_governed(f"for ({index} in 1:{size})", inside)]
        reductions = {
            "sum": "sum({})",
            "max": "max({})",
            "first": f"{loop.first} + $near_top({{}}, 1, 1)",
            "last": f"{loop.first} + $near_top({{}}, {size}, -1)",
        }
        results = [
            self.with_helpers(reductions[how]).format(v)
            for how, v in zip(loop.reductions, vectors, strict=True)
        ]
        return _function(
            f"array[] real {name}", [f"real {x}" for x in parameters], lines, f"{{{', '.join(results)}}}"
        )


def _local(x: str, low: float, high: float) -> str:
    """The argument mapped from [low, high] onto [-1, 1]."""
    centre = (low + high) / 2
    return f"({x} {'+' if centre < 0 else '-'} {abs(centre)}) / {(high - low) / 2}"


def _governed(head: str, lines: Sequence[str]) -> list[str]:
    """Statements under an `if` or a `for`, with braces if there are several."""
    return (
        [f"{head} {lines[0]}".lstrip()] if len(lines) == 1 else [f"{head} {{".lstrip(), *indented(lines), "}"]
    )


@cache
def _called() -> frozenset[str]:
    """The functions of Stan that a printed function may call."""
    special = [operation.targets.get(StanPrinter.key, "") for operation in OPERATIONS.values()]
    source = " ".join(
        [
            *StanPrinter.templates.values(),
            *StanPrinter.constants.values(),
            *special,
            "rows() to_vector() rep_vector()",
        ]
    )
    return frozenset(re.findall(r"(?<![\w$])\w+(?=\()", source))


def _is_reserved(name: str) -> bool:
    """Whether no variable should have this name."""
    return name in stan_names.KEYWORDS or name in _called() or name.endswith(("__", "_lupdf", "_lupmf"))


def can_name(spec: Spec, name: str) -> bool:
    """Whether the function can have this name. Of the endings that mean something to Stan, one may suit it."""
    if _SPECIAL_ENDING.search(name):
        is_density = (
            name.endswith("_lpdf") and len(spec.symbols) > len(spec.data) and not planning.shape(spec)
        )
        return is_density and name.removesuffix("_lpdf") not in stan_names.DISTRIBUTIONS
    return not (_is_reserved(name) or name in stan_names.FUNCTIONS or name in stan_names.DISTRIBUTIONS)
