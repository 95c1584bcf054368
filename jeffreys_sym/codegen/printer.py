"""What all targets share: putting a plan's operations in order, as statements."""

from __future__ import annotations

import math
import textwrap
from collections import ChainMap, Counter
from collections.abc import Callable, Iterable, MutableMapping, Sequence
from typing import ClassVar, NamedTuple

from jeffreys_sym.errors import UnsupportedError
from jeffreys_sym.numerics.graph import Node, reachable
from jeffreys_sym.numerics.plan.routines import Routine

_ATOM = 9
_INFIX = {"add": ("+", 4), "sub": ("-", 4), "mul": ("*", 5), "div": ("/", 5)}
_LONGEST_INLINE = 60
_FUNCTION_NAMES = {
    "ive": "besseli of this order",
    "kve": "besselk",
    "betainc": "the incomplete beta function",
}
INDENT = "    "


class Code(NamedTuple):
    code: str
    binding: int = _ATOM

    def inside(self, binding: int) -> str:
        return self.code if self.binding >= binding else f"({self.code})"


class Block:
    """Statements, and the nodes that they and the statements around them have computed."""

    def __init__(
        self, known: MutableMapping[Node, Code], gate: Callable[[Block, Node], Code] | None = None
    ) -> None:
        self.own: dict[Node, Code] = {}
        self.known, self.outer, self.gate = ChainMap(self.own, known), known, gate
        self.lines: list[str] = []
        self.pending: list[Node] = []
        self.started: set[Node] = set()

    def __getitem__(self, node: Node) -> Code:
        if node not in self.own and self.gate is not None:
            self.own[node] = self.gate(self, node)
        return self.known[node]

    def indented(self) -> list[str]:
        return [INDENT + line for line in self.lines]


class SourcePrinter:
    """A target gives a template for each operation, and says how to branch and how to define a function."""

    target: ClassVar[str]
    templates: ClassVar[dict[str, str]]
    helpers: ClassVar[dict[str, str]] = {}
    """Source for the operations that need some. Here and in templates, `$` is the prefix of our names."""
    constants: ClassVar[dict[str, str]]

    def __init__(self, prefix: str = "_") -> None:
        self.prefix = prefix
        self.definitions: dict[object, str] = {}
        self._uses: Counter[Node] = Counter()
        self._count = 0

    def body(self, inputs: dict[Node, str], outputs: Sequence[Node]) -> tuple[list[str], list[str]]:
        """Statements, and then an expression for each output."""
        before = self._uses, self._count
        self._uses, self._count = uses(outputs), 0
        block = Block({node: Code(name) for node, name in inputs.items()})
        results = self.fill(block, outputs)
        self._uses, self._count = before
        return block.lines, [result.code for result in results]

    def fill(self, block: Block, roots: Sequence[Node]) -> list[Code]:
        block.pending = self.needed(block, roots)
        for node in block.pending:
            self.emit(block, node)
        return [self.text(block, root) for root in roots]

    def needed(self, block: Block, roots: Iterable[Node]) -> list[Node]:
        """What the roots need whichever way their branches go, in the order to compute it."""
        found, waiting = set(), list(roots)
        while waiting:
            node = waiting.pop()
            if node not in found and node not in block.known:
                found.add(node)
                waiting.extend(self.operands(node))
        return sorted(found, key=lambda node: node.order)

    def operands(self, node: Node) -> Sequence[Node]:
        return node.args[:1] if node.op == "where" else node.args

    def text(self, block: Block, node: Node) -> Code:
        if node.op in ("number", "rounded", "truth"):
            code = self.number(node.data)
            return Code(code, 3 if code.startswith("-") else _ATOM)
        self.emit(block, node)
        return block[node]

    def number(self, value: float) -> str:
        return (
            self.constants.get(repr(value), repr(value)) if not math.isnan(value) else self.constants["nan"]
        )

    def emit(self, block: Block, node: Node) -> None:
        if node in block.known or node.op in ("number", "rounded", "truth"):
            return
        if node.op == "where":
            condition = self.named(block, node.args[0])
            group = self.gather(block, node, lambda n: n.op == "where" and n.args[0] is node.args[0])
            block.own.update(zip(group, self.branch(block, condition, group), strict=True))
            return
        text = self.operation(block, node)
        inline = self._uses[node] == 1 and len(text.code) <= _LONGEST_INLINE
        block.own[node] = text if inline or text.code.isidentifier() else self.assign(block, text.code, node)

    def gather(self, block: Block, first: Node, alike: Callable[[Node], bool]) -> list[Node]:
        """`first` and the like nodes that can share its branch or loop. What they need is emitted."""
        block.started.add(first)
        group = [first]
        for node in block.pending:
            if alike(node) and node not in block.known and node not in block.started:
                below = self._below(block, [node])
                if not any(n in block.started or alike(n) for n in below if n in block.pending):
                    group.append(node)
        block.started.update(group)
        below = self._below(block, group)
        for node in block.pending:
            if node in below:
                self.emit(block, node)
        block.started.difference_update(group)
        return group

    def _below(self, block: Block, nodes: Sequence[Node]) -> set[Node]:
        found, waiting = set(), [arg for node in nodes for arg in node.args]
        while waiting:
            node = waiting.pop()
            if node not in found and node not in block.known:
                found.add(node)
                waiting.extend(node.args)
        return found

    def operation(self, block: Block, node: Node) -> Code:
        op, args = node.op, [self.text(block, arg) for arg in node.args]
        if op in _INFIX:
            sign, binding = _INFIX[op]
            return Code(f"{args[0].inside(binding)} {sign} {args[1].inside(binding + 1)}", binding)
        if op == "neg":
            return Code(f"-{args[0].inside(_ATOM)}", 3)
        if op in ("exact", "truncated"):
            return args[0]
        codes = [arg.code for arg in args]
        if op == "routine":
            return Code(f"{self.routine(node.data, len(args))}({', '.join(codes)})")
        template = self.template(op)
        is_call = template.endswith(")") and template.split("(")[0].replace(".", "").isidentifier()
        every = ", ".join(map(self.number, node.data[0][::-1]) if op == "polynomial" else codes)
        if is_call:
            return Code(
                template.format(*codes, all=every, rest=", ".join(codes[1:]), columns=", ".join(codes[2:]))
            )
        return Code(template.format(*(arg.inside(3) for arg in args)), 2)

    def template(self, op: str) -> str:
        if op == "quadrature" and op not in self.templates:
            raise UnsupportedError(
                f"This formula holds an integral or sum with no closed form, which {self.target} cannot "
                "evaluate with a checked error. Use to_numpy(), to_mpmath() or to_python()."
            )
        if op not in self.templates:
            raise UnsupportedError(
                f"{self.target} lacks {_FUNCTION_NAMES.get(op, op)}, which this formula needs. "
                "Use to_numpy(), to_mpmath() or to_python()."
            )
        if op in self.helpers:
            self.definitions.setdefault(
                op, textwrap.dedent(self.helpers[op]).strip().replace("$", self.prefix)
            )
        return self.templates[op].replace("$", self.prefix)

    def routine(self, routine: Routine, arity: int) -> str:
        name = self.prefix + routine.name
        if routine not in self.definitions:
            inputs, output = routine.define(arity)
            names = list("xy"[:arity])
            lines, (result,) = self.body(dict(zip(inputs, names, strict=True)), [output])
            self.definitions[routine] = self.define(name, names, lines, result)
        return name

    def named(self, block: Block, node: Node) -> Code:
        text = self.text(block, node)
        if node.args and not text.code.isidentifier():
            text = block.own[node] = self.assign(block, text.code, node)
        return text

    def fresh(self) -> str:
        self._count += 1
        return f"{self.temporary}{self._count}"

    temporary: ClassVar[str] = "_"

    def assign(self, block: Block, code: str, node: Node) -> Code:
        name = self.fresh()
        block.lines.append(f"{name} = {code}")
        return Code(name)

    def arms(self, block: Block, group: Sequence[Node]) -> list[tuple[Block, list[Code]]]:
        """The statements and results of the two sides of a branch."""
        sides = [Block(block.known), Block(block.known)]
        return [(side, self.fill(side, [node.args[k] for node in group])) for k, side in enumerate(sides, 1)]

    def branch(self, block: Block, condition: Code, group: Sequence[Node]) -> list[Code]:
        raise NotImplementedError

    def define(self, name: str, parameters: Sequence[str], lines: Sequence[str], result: str) -> str:
        body = [INDENT + line for line in (*lines, f"return {result}")]
        return "\n".join([f"def {name}({', '.join(parameters)}):", *body])


def uses(outputs: Sequence[Node]) -> Counter[Node]:
    return Counter(arg for node in reachable(outputs) for arg in node.args) + Counter(outputs)


def wrapped(source: str, width: int = 110) -> str:
    """Long lists of coefficients, broken after their commas, which are always inside brackets."""
    lines = []
    for line in source.split("\n"):
        margin, breakable = " " * (len(line) - len(line.lstrip()) + len(INDENT)), "horner(" in line
        while breakable and len(line) > width and (cut := line.rfind(", ", 0, width)) > 0:
            lines.append(line[: cut + 1])
            line = margin + line[cut + 2 :]
        lines.append(line)
    return "\n".join(lines)
