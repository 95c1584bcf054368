"""The generated functions behind `to_numpy`, which fill an array and say what in it is doubtful."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from jeffreys_sym.export.printer import INDENT, Block, Printer, Text, uses
from jeffreys_sym.export.python_printers import ELEMENTARY, ArrayPrinter, execute, freeing
from jeffreys_sym.numerics import plan
from jeffreys_sym.numerics.bounds import Extremes
from jeffreys_sym.numerics.graph import CONSTANTS, LARGEST_PREDICTOR, REDUCTIONS, Node, reachable
from jeffreys_sym.numerics.precise_integrals import float_estimate

ELEMENTS = 2**15
"""Elements at a time, so that the temporaries stay in the cache."""
ROWS = 8192
"""Observations at a time, so that a block of the design stays in the cache."""
_HUGE = 1e308
_UFUNCS = {"add": "add", "sub": "subtract", "mul": "multiply", "div": "divide", "neg": "negative"}
_UFUNCS |= {name: name for name in [*ELEMENTARY.split(), "abs"]}
_IN_PLACE = {"add": "iadd", "sub": "isub", "mul": "imul", "div": "itruediv"}
_FRESH = frozenset({*_UFUNCS, "polynomial", "predictor"})
"""The result of these is a new array, never a view of another."""


def _added(parts: Sequence[Any]) -> Any:
    return np.stack(parts, axis=-1).sum(axis=-1)


class KernelPrinter(ArrayPrinter):
    """It skips a side that no element takes, and drops each array when it is done with."""

    templates: ClassVar = {
        **ArrayPrinter.templates,
        "integral": "{}[0]",
        "integral_error": "{}[1]",
        "predictor": "$predictor({all})",
        "squaring_error": "0.0",
    }
    helpers: ClassVar = {
        **ArrayPrinter.helpers,
        "predictor": f"""
            def $predictor(offset, *factors):
                terms = [offset, *map(operator.mul, factors[::2], factors[1::2])]
                if not _largest(sum(map(np.abs, terms))) <= {LARGEST_PREDICTOR}:
                    raise FloatingPointError
                return sum(terms)
            """,
    }
    merges: ClassVar[dict[str, Callable[[Sequence[Any]], Any]]] = {
        "rowsum": _added,
        "count": _added,
        "rowmax": lambda parts: np.max(parts, axis=0),
        "qr": lambda parts: np.linalg.qr(np.concatenate(parts, axis=-2), mode="r"),
    }
    """How each reduction over all the observations comes from those over blocks of them."""
    frees = True

    def __init__(self, *, in_place: bool = False) -> None:
        """With `in_place`, arithmetic overwrites its own temporaries, so all arrays must have one shape."""
        super().__init__()
        self.in_place = in_place
        self.objects: dict[str, Any] = {}
        self._stored: Node | None = None

    def store(self, value: Node, outputs: Sequence[Node]) -> bool:
        """Have one of the outputs computed straight into the array `out`, if that can be done."""

        def arguments(node: Node) -> set[Node]:
            return {n for n in reachable([node]) if n.op == "input"}

        self._uses = uses(outputs)
        while value.op in _UFUNCS and self.is_array(value):
            self._stored = value
            if not (operands := self._overwriting(value)) or arguments(operands[0]) != arguments(value):
                break
            value = operands[0]
        return self._stored is not None

    def _overwriting(self, node: Node) -> tuple[Node, ...]:
        """The operands, with one first that may take the result. Nothing if none may."""
        if self.in_place and node.op in _IN_PLACE:
            for operands in [node.args, node.args[::-1]][: 2 if node.op in ("add", "mul") else 1]:
                if operands[0].op in _FRESH and self._uses[operands[0]] == operands.count(operands[0]):
                    return operands
        return ()

    def refer(self, value: Any) -> str:
        self.objects[name := f"_object{len(self.objects)}"] = value
        return name

    def template(self, op: str) -> str:
        if op in ("gram", "collinearity", "leverage"):  # they share its helpers, and may be in a later pass
            super().template("qr")
        return super().template(op)

    def is_array(self, node: Node) -> bool:
        return True

    def operation(self, block: Block, node: Node) -> Text:
        def call(function: str, operands: Sequence[Node], *more: str) -> Text:
            # NumPy takes as long to convert a Python float as to multiply a thousand numbers.
            codes = [
                self.refer(np.array(n.data)) if n.op in CONSTANTS else self.text(block, n).code
                for n in operands
            ]
            return Text(f"{function}({', '.join([*codes, *more])})")

        if not self.is_array(node):
            return super().operation(block, node)
        if node is self._stored:
            return call(f"np.{_UFUNCS[node.op]}", node.args, "out")
        if operands := self._overwriting(node):
            return call(f"operator.{_IN_PLACE[node.op]}", operands)
        if node.op in _IN_PLACE:
            return call(f"operator.{node.op.replace('div', 'truediv')}", node.args)
        if node.op == "quadrature":
            arguments = ", ".join(self.text(block, arg).code for arg in node.args)
            return Text(f"_estimate(*{self.refer(node.data)}, {arguments})")
        return super().operation(block, node)

    def settle(
        self,
        block: Block,
        side: Block,
        results: list[Text],
        condition: Text,
        taken: bool,
        group: Sequence[Node],
    ) -> list[Text]:
        if any(node.per_row and not node.args[0].per_row for node in group):  # the side gives it its length
            return super().settle(block, side, results, condition, taken, group)
        if not side.lines and sum(len(result.code) for result in results) < 20:
            return results
        names = [self.fresh() for _ in results]
        side.lines += [f"{name} = {result.code}" for name, result in zip(names, results, strict=True)]
        side.lines = freeing(side.lines, " ".join(names))
        block.lines.append(f"if _any({condition.code}):" if taken else f"if not _all({condition.code}):")
        block.lines += [*side.indented(), "else:", f"{INDENT}{' = '.join(names)} = 0.0"]
        return list(map(Text, names))


class GramPrinter(KernelPrinter):
    """For a regression at one point. It forms the upper half of XᵀWX, which is faster than QR and less accurate."""

    templates: ClassVar = {
        **KernelPrinter.templates,
        "rowsum": "np.add.reduce({})",
        "rowmax": "np.float64(_largest({}))",
        "count": "np.float64(len({}))",
        # Rounding moves an entry by at most a unit for each term of a block, and then a few more.
        "squaring_error": f"(min({{}}, {ROWS}) + 128) * {{}}**2 / 4",
    }
    helpers: ClassVar = {
        **KernelPrinter.helpers,
        "predictor": f"""
            def $predictor(offset, *factors):
                slopes, columns = np.array(factors[::2]), np.array(factors[1::2])
                total = slopes.dot(columns)
                total += offset
                if not _largest(np.abs(slopes).dot(np.abs(columns, columns))) + abs(offset) <= {LARGEST_PREDICTOR}:
                    raise FloatingPointError
                return total
            """,
        "qr": """
            def $design(log_root, *columns):
                root = np.exp(log_root)
                design = np.empty((len(columns), root.size if root.ndim else max(map(np.size, columns))))
                for k, column in enumerate(columns):
                    np.multiply(root, column, design[k])
                return design


            def $factor(*rows):
                design = $design(*rows)
                size, length = design.shape
                if size > 12 or length < 300 * size:
                    return design.dot(design.T)
                gram = np.zeros((size, size))  # BLAS's matrix product is slow for a shape this thin
                for k in range(size):
                    design[k:].dot(design[k], gram[k, k:])
                return gram


            def $cholesky(gram):
                r, failed = lapack.dpotrf(gram)
                if failed:
                    raise FloatingPointError
                return r
            """,
        "gram": """
            def $log_determinant(gram):
                return np.float64(2 * math.fsum(map(math.log, $cholesky(gram).diagonal().tolist())))
            """,
        # The small number makes up for underflow in BLAS, whose threads keep their flags to themselves.
        "collinearity": """
            def $collinearity(gram):
                inverse = lapack.dpotri($cholesky(gram))[0]
                return 2 * np.sqrt(gram.diagonal() + 1e-290).dot(np.sqrt(inverse.diagonal()))
            """,
        "leverage": """
            def $leverage(gram, *rows):
                whitened = lapack.dtrtri($cholesky(gram))[0].T.dot($design(*rows))
                return np.einsum("kn,kn->n", whitened, whitened)
            """,
    }
    merges: ClassVar = {**KernelPrinter.merges, "qr": _added}

    def __init__(self, *, in_place: bool = True) -> None:
        super().__init__(in_place=True)  # at one point, all arrays have one shape

    def is_array(self, node: Node) -> bool:
        return node.per_row


def _largest(x: Any) -> Any:
    """Unlike max, argmax costs little to call. It too finds a NaN."""
    return x.item(x.argmax()) if type(x) is np.ndarray else x


def build(printer: Printer, source: str, name: str, **namespace: Any) -> Any:
    source = "\n".join([*printer.definitions.values(), source])
    namespace |= {"np": np, "math": math, "operator": operator, **getattr(printer, "objects", {})}
    namespace |= {"_estimate": float_estimate, "_largest": _largest, "_any": np.count_nonzero}
    namespace |= {"_all": lambda mask: np.count_nonzero(mask) == np.size(mask)}
    imports = {"special": "scipy", "blas": "scipy.linalg", "lapack": "scipy.linalg"}
    lines = [
        f"from {package} import {module}" for module, package in imports.items() if f"{module}." in source
    ]
    return execute("\n".join([*lines, source]), namespace)[name]


def named(nodes: Sequence[Node]) -> dict[Node, str]:
    return {node: f"x{k}" for k, node in enumerate(nodes)}


def function_of(printer: Printer, inputs: Sequence[Node], outputs: Sequence[Node]) -> Callable[..., Any]:
    lines, results = printer.body(names := named(inputs), outputs)
    source = printer.define("kernel", list(names.values()), lines, f"({', '.join(results)},)")
    return build(printer, source, "kernel")  # type: ignore[no-any-return]


class Kernel:
    """A function of the arguments and of `out`, which has the points on its first axis.

    It fills `out`. If anything there is in doubt, it returns the `Plan.excesses`, and otherwise None.
    That of a trapped plan raises `FloatingPointError` unless every argument is admitted.
    """

    def __init__(self, planned: plan.Plan, printer: type[KernelPrinter] = KernelPrinter) -> None:
        self.plan, self.printer = planned, printer

    @cached_property
    def _outputs(self) -> list[Node]:
        g, trapped = self.plan.graph, self.plan.extremes is Extremes.TRAPPED
        admitted = g.all([self.plan.beyond_box, self.plan.met] if trapped else [])
        return [admitted, *self.plan.values, *(e or g.node(0) for e in self.plan.excesses)]

    @cached_property
    def whole(self) -> Callable[..., Any]:
        return self._filler(self.plan.inputs)

    def _filler(self, inputs: Sequence[Node]) -> Callable[..., Any]:
        shape, values = plan.shape(self.plan.spec), self.plan.values
        printer = self.printer(in_place=not self.plan.spec.observations)
        stored = not shape and printer.store(values[0], self._outputs)
        lines, (admitted, *results) = printer.body(names := named(inputs), self._outputs)
        tests = (
            _box_tests(self.plan, self.printer is GramPrinter)
            if self.plan.extremes is Extremes.TRAPPED
            else []
        )
        refusal = "if not ({}): raise FloatingPointError".format
        lines = [
            *map(refusal, tests),
            *lines,
            *([refusal(f"_all({admitted})")] if admitted != "True" else []),
        ]
        for index, value in zip(np.ndindex(shape), results, strict=False):
            if not stored:
                lines.append(f"out[{', '.join([':', *map(str, index)])}] = {value}")
            elif not value.isidentifier():
                lines.append(value)
        excesses, result = results[len(values) :], "None"
        if doubts := [k for k, excess in enumerate(excesses) if excess != "0.0"]:
            lines.append(f"excesses = ({', '.join(excesses)},)")
            result = f"None if {' and '.join(f'_largest(excesses[{k}]) <= 0' for k in doubts)} else excesses"
        return build(printer, printer.define("fill", [*names.values(), "out"], lines, result), "fill")  # type: ignore[no-any-return]

    @cached_property
    def _passes(self) -> tuple[list[tuple[list[Node], Callable[..., Any]]], Callable[..., Any]]:
        """The reductions that each pass over the observations finds, its function, and that for the rest."""
        depth: dict[Node, int] = {}
        for node in reachable(self._outputs):
            depth[node] = max((depth[arg] for arg in node.args), default=0) + (node.op in REDUCTIONS)
        known, passes = list(self.plan.inputs), []
        for level in range(1, max(depth.values()) + 1):
            found = [node for node in depth if node.op in REDUCTIONS and depth[node] == level]
            passes.append((found, function_of(self.printer(), known, found)))
            known += found
        return passes, self._filler(known)

    def for_rows(self, count: int) -> Callable[..., Any]:
        return self.whole if count <= ROWS else self._in_blocks

    def _in_blocks(self, *arguments: Any) -> Any:
        *known, out = arguments
        columns = [k for k, node in enumerate(self.plan.inputs) if node.op == "column"]
        passes, finish = self._passes
        for reductions, function in passes:
            block, parts = list(known), []
            for start in range(0, known[columns[0]].shape[-1], ROWS):
                for k in columns:
                    block[k] = known[k][..., start : start + ROWS]
                parts.append(function(*block))
            by_reduction = zip(reductions, zip(*parts, strict=True), strict=True)
            known += [self.printer.merges[node.op](found) for node, found in by_reduction]
        return finish(*known, out)


def within(x: str, low: float, low_closed: bool, high: float, high_closed: bool) -> str:
    """A test of one number. It also turns away the very largest floats."""
    below, above = ("<=" if closed else "<" for closed in (low_closed, high_closed))
    return f"{max(low, -_HUGE)} {below} {x} {above} {min(high, _HUGE)}"


def _box_tests(planned: plan.Plan, at_one_point: bool) -> list[str]:
    """That the arguments are finite and within their constant bounds, in as few passes as will tell."""
    g, observations, tests = planned.graph, planned.spec.observations, []
    # A logarithm that is always taken raises a flag unless its argument is positive, and a column of XᵀWX
    # spoils the error bound unless it is finite.
    always = set(Printer().needed(Block({}), planned.values))
    finite = {column for n in always if n.op == "qr" and at_one_point for column in n.args[1:]}
    for (node, x), box in zip(named(planned.inputs).items(), planned.box, strict=True):
        if at_one_point and not node.per_row:
            tests.append(within(x, *box))
            continue
        (low, low_closed, high, high_closed), ends = box, []
        if math.isfinite(low) and g("log", node - low) not in always:
            ends.append(f"{low} {'<=' if low_closed else '<'} {x}.item({x}.argmin())")
        if math.isfinite(high) and g("log", high - node) not in always:
            ends.append(f"{high} {'>=' if high_closed else '>'} {x}.item({x}.argmax())")
        if (not ends or math.isinf(high - low)) and node not in finite:
            flat = f"{x}.ravel()" if observations and not at_one_point else x
            ends.append(f"blas.dasum({flat}) < {_HUGE}")  # a third of the time of `isfinite` alone
        tests += ends
    return tests
