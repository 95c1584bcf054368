"""What all targets share: writing the operations of a plan in order, as statements and expressions.

A printer for a language subclasses one of the two classes of `branch_printing.py`, and fills in the tables that
`Printer` declares. Whatever it leaves out of them is refused at export.
"""

from __future__ import annotations

import re
import textwrap
from abc import ABC, abstractmethod
from collections import ChainMap, Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping, Sequence
from contextlib import contextmanager
from typing import ClassVar

import numpy as np

from jeffreys_sym.codegen.local_names import LocalNames
from jeffreys_sym.codegen.precedence import ATOM, OPERATORS, SIGN, Code, filled, infix
from jeffreys_sym.errors import Advice, UnsupportedError
from jeffreys_sym.functions.routines import Routine
from jeffreys_sym.numerics.graph import Node, reachable
from jeffreys_sym.numerics.operations import OPERATIONS, Operation
from jeffreys_sym.numerics.plan.loops import Loop
from jeffreys_sym.numerics.plan.tables import Table
from jeffreys_sym.numerics.wide import Array

INDENT = "    "
ELEMENTARY = ("sqrt", "exp", "expm1", "log", "log1p", "sin", "cos", "tan", "tanh", "floor", "abs")
INVERSES = ("asin", "acos", "atan", "atan2", "asinh", "acosh", "atanh")
LOGICAL = frozenset({"lt", "le", "eq", "and", "or", "not", "isnan"})
LITERALS = frozenset({"number", "rounded", "truth"})
_INTEGRAL_PARTS = {"integral": 0, "integral_error": 1, "integral_scale": 2}
"""Where each of these stands in the result of a "quadrature"."""
_LONGEST_INLINE = 90
"""A longer expression gets a name, even if it is used once."""
_NUMBER_LIST = re.compile(r"(?:-?\d[\d.e+-]*, )+[\d.e+-]*")
_OTHER_TARGETS = Advice("Use to_numpy(), to_mpmath() or to_python().", "Use --format python.")


class Block:
    """A run of statements, and the code for each node that they or the statements around them computed.

    If there is a `gate`, each value from outside passes through it on its first use in the block.
    """

    def __init__(
        self, outer: MutableMapping[Node, Code], gate: Callable[[Block, Node], Code] | None = None
    ) -> None:
        self.own: dict[Node, Code] = {}
        self.known, self.gate = ChainMap(self.own, outer), gate
        self.failed: tuple[Node, ...] = ()
        """The conditions that are false wherever the block counts."""
        self.lines: list[str] = []
        self.pending: list[Node] = []
        self.results: Sequence[Node] = ()
        """A block's only result is used at once, so a name for it would add nothing."""
        self.started: set[Node] = set()

    def __getitem__(self, node: Node) -> Code:
        if node not in self.own and self.gate is not None:
            self.own[node] = self.gate(self, node)
        return self.known[node]

    def side(self, condition: Node, taken: bool, gate: Callable[[Block, Node], Code] | None = None) -> Block:
        """An empty block for one side of a branch in this one."""
        inner = Block(self.known, gate)
        inner.failed = self.failed if taken else (*self.failed, condition)
        return inner

    def is_dead(self, node: Node) -> bool:
        """Whether the node is a branch on x > b that is never taken, as x > a has failed for an a ≤ b."""
        if node.op != "where" or (test := node.args[0]).op != "lt" or node.per_row != node.args[2].per_row:
            return False
        edge, x = test.args
        return any(
            old.op == "lt"
            and old.args[1] is x
            and {old.args[0].op, edge.op} <= LITERALS
            and old.args[0].data <= edge.data
            for old in self.failed
        )

    def missing(self, roots: Iterable[Node], operands: Callable[[Node], Sequence[Node]]) -> set[Node]:
        """The roots and, in turn, their operands, as far as they have not been computed yet."""
        found, waiting = set(), list(roots)
        while waiting:
            node = waiting.pop()
            if node not in found and node not in self.known:
                found.add(node)
                waiting.extend(operands(node))
        return found

    def below(self, nodes: Iterable[Node]) -> set[Node]:
        """All that the nodes may still need, on either side of any branch."""
        return self.missing((arg for node in nodes for arg in node.args), lambda node: node.args)


class Printer(ABC):
    """Writes graphs as functions of one language, and collects the `definitions` that those call.

    In templates and helpers, `$` stands for the prefix that keeps our names apart from the user's.
    """

    language: ClassVar[str]
    """As messages name it."""
    key: ClassVar[str]
    """Under which the special functions list their names in this target."""
    operators: ClassVar[Mapping[str, tuple[str, int]]] = OPERATORS
    """The symbol and precedence of each operation that is written between its operands."""
    templates: ClassVar[Mapping[str, str]]
    """Each other operation, in the form that `precedence.filled` takes. "square" is optional."""
    helpers: ClassVar[Mapping[str, str]] = {}
    """The source of each function `$name`. It is included if anything calls it."""
    constants: ClassVar[Mapping[str, str]]
    """How to write "inf", "-inf" and "nan", and "True" and "False" if not so."""
    prefers_library: ClassVar[bool] = True
    """Whether to call the target's own function in place of a routine, where the routine says it is as good."""
    key_roles: ClassVar[tuple[str, ...]] = ("in_range", "value")
    """A node with one of these roles gets its name even if it is used only once."""
    assignment: ClassVar[str] = "{} = {}"

    def __init__(self, prefix: str = "_") -> None:
        self.prefix = prefix
        self.definitions: dict[object, str] = {}
        self.defined_names: dict[object, str] = {}
        self.uses: Counter[Node] = Counter()
        self.names = LocalNames({}, {}, self.is_reserved)
        self._parts: dict[Node, list[Node]] = {}
        self.depth = 0
        """1 in the body of the exported function, and more in the functions that it calls."""

    @abstractmethod
    def is_reserved(self, name: str) -> bool:
        """Whether a local variable must not have this name."""

    @abstractmethod
    def branch(self, block: Block, condition: Node, group: Sequence[Node]) -> list[Code]:
        """The value of each "where" node of the group, all of which have this condition."""

    @abstractmethod
    def define(self, name: str, parameters: Sequence[str], lines: Sequence[str], result: str) -> str:
        """The source of a function of real numbers."""

    @abstractmethod
    def constant_array(self, name: str, values: Array) -> str:
        """Code for an array of numbers, which joins the definitions under this name."""

    @abstractmethod
    def define_table(self, name: str, table: Table) -> str:
        """The source of a function that evaluates the table."""

    @abstractmethod
    def define_loop(self, name: str, loop: Loop) -> str:
        """The source of a function that runs the loop, and returns its results together."""

    @abstractmethod
    def define_rule(self, name: str, routine: Routine, inputs: Mapping[Node, str], term: Node) -> str:
        """The source of the weighted sum of the term over the routine's rule. The first input is the point."""

    @contextmanager
    def scope(
        self, inputs: Mapping[Node, str], outputs: Sequence[Node], roles: Mapping[Node, str] | None = None
    ) -> Iterator[Block]:
        """An empty function body. `roles` suggests names for the nodes that have a meaning of their own."""
        around = self.uses, self.names, self._parts
        self.uses, self._parts = Counter(outputs), defaultdict(list)
        self.names = LocalNames(inputs, roles or {}, self.is_reserved)
        for node in reachable(outputs):
            self.uses.update(self._printed_operands(node))
            if node.op == "item" or node.op in _INTEGRAL_PARTS:
                self._parts[node.args[0]].append(node)
        self.depth += 1
        yield Block({node: Code(name) for node, name in inputs.items()})
        self.depth -= 1
        self.uses, self.names, self._parts = around

    def body(
        self, inputs: Mapping[Node, str], outputs: Sequence[Node], roles: Mapping[Node, str] | None = None
    ) -> tuple[list[str], list[str]]:
        """Statements, and then an expression for each output."""
        with self.scope(inputs, outputs, roles) as block:
            return block.lines, [result.text for result in self.fill(block, outputs)]

    def function(self, name: str, inputs: Mapping[Node, str], output: Node) -> str:
        """The source of a function with one result."""
        lines, (result,) = self.body(inputs, [output])
        return self.define(name, list(inputs.values()), lines, result)

    def fill(self, block: Block, roots: Sequence[Node]) -> list[Code]:
        """Add to the block what the roots need whichever way their branches go, and give their code."""
        block.pending = sorted(self._certain(block, roots, set()), key=lambda node: node.order)
        block.results = roots if len(roots) == 1 else ()
        for node in block.pending:
            self.emit(block, node)
        return [self.code(block, root) for root in roots]

    def _certain(self, block: Block, roots: Sequence[Node], computed: set[Node]) -> set[Node]:
        """What the roots need in any case. That includes what both sides of a branch need."""

        def operands(node: Node) -> Sequence[Node]:
            return () if node in computed else node.args[2:] if block.is_dead(node) else self.operands(node)

        needed, branches = block.missing(roots, operands) - computed, defaultdict(list)
        for node in needed:
            if node.op == "where" and not block.is_dead(node):
                branches[node.args[0]].append(node)
        computed = computed | needed if branches else computed
        for group in branches.values():
            sides = [[n.args[k] for n in group if n.args[k].args] for k in (1, 2)]
            if all(sides):
                needed |= self._certain(block, sides[0], computed) & self._certain(block, sides[1], computed)
        return needed

    def operands(self, node: Node) -> Sequence[Node]:
        """What must be computed before the node, in the same block."""
        return node.args[:1] if node.op == "where" else self._printed_operands(node)

    def _printed_operands(self, node: Node) -> Sequence[Node]:
        is_square = node.op == "mul" and node.args[0] is node.args[1] and "square" in self.templates
        return node.args[:1] if is_square or node.op == "truncated" else node.args

    def code(self, block: Block, node: Node) -> Code:
        if node.op in LITERALS:
            text = self.number(node.data)
            return Code(text, SIGN if text.startswith("-") else ATOM)
        self.emit(block, node)
        return block[node]

    def named(self, block: Block, node: Node) -> Code:
        """Code for the node that costs nothing to repeat."""
        code = self.code(block, node)
        if node.args and not code.text.isidentifier():
            code = block.own[node] = self.assign(block, code, node)
        return code

    def number(self, value: float) -> str:
        text = repr(value if isinstance(value, bool) else float(value))
        return self.constants.get(text, text)

    def numbers(self, values: Array, opening: str = "[", closing: str = "]") -> str:
        """An array as nested lists."""
        if not values.ndim:
            return self.number(values.item())
        return opening + ", ".join(self.numbers(row, opening, closing) for row in values) + closing

    def emit(self, block: Block, node: Node) -> None:
        if node in block.known or node.op in LITERALS:
            return
        if block.is_dead(node):
            self.record(block, node, self.code(block, node.args[2]))
        elif node.op == "where":
            condition = node.args[0]
            self.emit(block, condition)
            group = self.gather(block, node, lambda other: other.op == "where" and other.args[0] is condition)
            for member, code in zip(group, self.branch(block, condition, group), strict=True):
                self.record(block, member, code)
        else:
            self.record(block, node, self.operation(block, node))

    def record(self, block: Block, node: Node, code: Code) -> None:
        """Note the node's code, under a name if it is long or used again."""
        if node in self._parts:
            # Its parts are taken out at once, so that a branch is never handed anything but numbers.
            whole = block.own[node] = self.assign(block, code, node)
            for part in self._parts[node]:
                block.own[part] = Code(self.item(whole.text, _INTEGRAL_PARTS.get(part.op, part.data)))
            return
        # A list of coefficients, or a chain of like terms, is read as one thing however long it is.
        length = len(_NUMBER_LIST.sub("", code.text)) / (3 if node.op in ("add", "and") else 1)
        is_inline = length <= _LONGEST_INLINE or node in block.results
        is_key = self.names.role(node) in self.key_roles
        if code.text.isidentifier() or (self.uses[node] == 1 and is_inline and not is_key):
            block.own[node] = code
        else:
            block.own[node] = self.assign(block, code, node)

    def assign(self, block: Block, code: Code, node: Node) -> Code:
        name = self.variable(node)
        block.lines.append(self.assignment.format(name, code.text))
        return Code(name)

    def variable(self, node: Node) -> str:
        """A new name for the node's value."""
        return self.names.describing(node)

    def item(self, whole: str, index: int) -> str:
        """One of the results of a loop, counted from 0."""
        return f"{whole}[{index}]"

    def gather(self, block: Block, first: Node, alike: Callable[[Node], bool]) -> list[Node]:
        """`first` and the like nodes that can share its branch or loop. What they need is emitted."""
        block.started.add(first)
        group, pending = [first], set(block.pending)
        for node in block.pending:
            is_free = alike(node) and node not in block.known and node not in block.started
            if is_free and not any(n in block.started or alike(n) for n in block.below([node]) & pending):
                group.append(node)
        block.started.update(group)
        below = block.below(group)
        for node in block.pending:
            if node in below:
                self.emit(block, node)
        block.started.difference_update(group)
        return group

    def operation(self, block: Block, node: Node) -> Code:
        """The expression for one node, whose operands have been emitted."""
        op, operands = node.op, [self.code(block, arg) for arg in self._printed_operands(node)]
        if op in ("routine", "table", "loop"):
            return filled(self.call(node), self.passed(block, node))
        if op == "polynomial":
            coefficients = ", ".join(map(self.number, reversed(node.data[0])))
            return filled(self.template(op), [*operands, Code(coefficients)])
        if op == "scipy":
            return filled(f"special.{node.data}({{all}})", operands)
        if op == "mul" and len(operands) == 1:
            return filled(self.template("square"), operands)
        if op in self.templates:
            return filled(self.template(op), operands)
        if op in self.operators:
            return infix(*self.operators[op], *operands)
        if op == "neg":
            return Code(f"-{operands[0].within(ATOM)}", SIGN)
        if op in ("exact", "truncated"):
            return operands[0]
        return filled(self.template(op), operands)

    def passed(self, block: Block, node: Node) -> list[Code]:
        """The arguments of a call of one of our functions."""
        return [self.code(block, arg) for arg in node.args]

    def template(self, op: str) -> str:
        if op == "quadrature" and op not in self.templates:
            raise UnsupportedError(
                f"This formula holds an integral or sum with no closed form, which {self.language} cannot "
                "evaluate with a checked error.",
                _OTHER_TARGETS,
            )
        found = self.templates.get(op) or OPERATIONS.get(op, Operation()).targets.get(self.key)
        if found is None:
            raise UnsupportedError(f"{self.language} lacks {op}, which this formula needs.", _OTHER_TARGETS)
        return self.with_helpers(found)

    def with_helpers(self, source: str) -> str:
        """The source with our prefix in place. The helpers that it calls join the definitions."""
        for name in re.findall(r"\$(\w+)", source):
            if name in self.helpers and name not in self.defined_names:
                self.defined_names[name] = self.prefix + name
                self.definitions[name] = self.with_helpers(textwrap.dedent(self.helpers[name]).strip())
        return source.replace("$", self.prefix)

    def call(self, node: Node) -> str:
        """The template for a routine, table or loop, which is defined on its first use."""
        subject = node.data
        if self.is_in_library(node):
            return self.with_helpers(subject.targets[self.key])
        if node.op == "routine":
            self.routine(subject, len(node.args))
        elif subject not in self.defined_names:
            define = self.define_table if node.op == "table" else self.define_loop
            self.definitions[subject] = define(self.reserve(subject, subject.name), subject)
        return self.defined_names[subject] + "({all})"

    def is_in_library(self, node: Node) -> bool:
        """Whether the node calls a routine for which the target has a function of its own."""
        return node.op == "routine" and self.prefers_library and self.key in node.data.targets

    def reserve(self, subject: object, wanted: str) -> str:
        """A name for the subject's function that no other definition has."""
        taken = {*self.defined_names.values(), *(self.prefix + name for name in self.helpers)}
        name, serial = self.prefix + wanted, 2
        while name in taken:
            name, serial = f"{self.prefix}{wanted}_{serial}", serial + 1
        self.defined_names[subject] = name
        return name

    def routine(self, routine: Routine, arity: int) -> str:
        """The name of the routine's function, which is defined on its first use."""
        if routine not in self.defined_names:
            name, (inputs, output) = self.reserve(routine, routine.name), routine.define(arity, self.key)
            if routine.rule is None:
                self.definitions[routine] = self.function(name, parameter_names(inputs), output)
            else:
                names = {inputs[0]: "point", **parameter_names(inputs[1:])}
                self.definitions[routine] = self.define_rule(name, routine, names, output)
        return self.defined_names[routine]

    def rule_arrays(self, routine: Routine) -> list[str]:
        """Code for the points and for the weights of the routine's rule, which other routines may share."""
        assert routine.rule is not None
        name = self.defined_names.get(routine.rule) or self.reserve(routine.rule, "rule")
        return [
            self.constant_array(f"{name}_{part}", np.array(x)) for part, x in routine.rule._asdict().items()
        ]


def parameter_names(inputs: Sequence[Node]) -> dict[Node, str]:
    if len(inputs) <= 3:
        return dict(zip(inputs, "xyz", strict=False))
    return {node: f"x{k}" for k, node in enumerate(inputs, 1)}


def loop_names(loop: Loop) -> dict[Node, str]:
    """Names for the counter and then the arguments."""
    return {loop.inputs[0]: "j", **parameter_names(loop.inputs[1:])}


def indented(lines: Iterable[str]) -> list[str]:
    return [INDENT + line for line in lines]
