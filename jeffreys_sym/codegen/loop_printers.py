"""Printers for `to_numpy`, whose source runs only here and so is written for speed."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np

from jeffreys_sym.codegen.printer import INDENT, Block, Code, SourcePrinter, uses
from jeffreys_sym.codegen.python_printers import ELEMENTARY, ArrayPrinter, execute, freeing
from jeffreys_sym.numerics.graph import CONSTANTS, LARGEST_PREDICTOR, Node, reachable
from jeffreys_sym.numerics.plan.float_integrals import scaled_estimate

ROWS = 8192
"""Observations at a time, so that a block of the design stays in the cache."""
_UFUNCS = {"add": "add", "sub": "subtract", "mul": "multiply", "div": "divide", "neg": "negative"}
_UFUNCS |= {name: name for name in [*ELEMENTARY.split(), "abs"]}
_IN_PLACE = {"add": "iadd", "sub": "isub", "mul": "imul", "div": "itruediv"}
_COSTS = {"polynomial": 20, "routine": 20}
"""In products, roughly."""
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
        "integral_scale": "{}[3]",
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
        self.in_place, self.gathers = in_place, False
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

    def operation(self, block: Block, node: Node) -> Code:
        def call(function: str, operands: Sequence[Node], *more: str) -> Code:
            # NumPy takes as long to convert a Python float as to multiply a thousand numbers.
            codes = [
                self.refer(np.array(n.data)) if n.op in CONSTANTS else self.text(block, n).code
                for n in operands
            ]
            return Code(f"{function}({', '.join([*codes, *more])})")

        if not self.is_array(node):
            return super().operation(block, node)
        if node is self._stored:
            return call(f"np.{_UFUNCS[node.op]}", node.args, "out")
        if operands := self._overwriting(node):
            return call(f"operator.{_IN_PLACE[node.op]}", operands)
        if node.op in _IN_PLACE and any(arg.op in CONSTANTS for arg in node.args):
            return call(f"operator.{node.op.replace('div', 'truediv')}", node.args)
        if node.op == "polynomial":
            self.template(node.op)
            return call("_horner", node.args, self.refer([np.array(c) for c in reversed(node.data[0])]))
        if node.op == "quadrature":
            arguments = ", ".join(self.text(block, arg).code for arg in node.args)
            return Code(f"_estimate(*{self.refer(node.data)}, {arguments})")
        return super().operation(block, node)

    def branch(self, block: Block, condition: Code, group: Sequence[Node]) -> list[Code]:
        """A long side is computed only at the elements that take it."""
        work = sum(_COSTS.get(node.op, 1) for node in self._below(block, group) if node.args)
        if not self.gathers or work < 12 + 4 * len(group):
            return super().branch(block, condition, group)
        indices, sides = [self.fresh(), self.fresh()], []
        block.lines.append(f"{', '.join(indices)} = _split({condition.code})")
        for k, index in enumerate(indices, 1):

            def gate(side: Block, node: Node, index: str = index) -> Code:
                return self.assign(side, f"_part({block[node].code}, {index})", node)

            side = Block(block.known, gate)
            results = self.fill(side, [node.args[k] for node in group])
            sides.append(self._only_if(block, side, results, f"{index} is not None"))
        return [
            self.assign(block, f"_merged({', '.join(indices)}, {a.code}, {b.code})", node)
            for node, a, b in zip(group, *sides, strict=True)
        ]

    def settle(
        self, block: Block, side: Block, results: list[Code], condition: Code | None, taken: bool
    ) -> list[Code]:
        if condition is None:
            return super().settle(block, side, results, condition, taken)
        if not side.lines and sum(len(result.code) for result in results) < 20:
            return results
        test = f"_any({condition.code})" if taken else f"not _all({condition.code})"
        return self._only_if(block, side, results, test)

    def _only_if(self, block: Block, side: Block, results: list[Code], test: str) -> list[Code]:
        names = [self.fresh() for _ in results]
        side.lines += [f"{name} = {result.code}" for name, result in zip(names, results, strict=True)]
        side.lines = freeing(side.lines, " ".join(names))
        block.lines += [f"if {test}:", *side.indented(), "else:", f"{INDENT}{' = '.join(names)} = 0.0"]
        return list(map(Code, names))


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
                total, size = np.full(len(factors[1]), offset), abs(offset)
                for slope, column in zip(factors[::2], map(np.ascontiguousarray, factors[1::2])):
                    total = blas.daxpy(column, total, len(total), slope)
                    size += abs(slope * column.item(blas.idamax(column)))
                if not size <= {LARGEST_PREDICTOR}:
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


def _split(mask: Any) -> tuple[Any, Any]:
    """Where it is true, and where false. None is nowhere, and an ellipsis everywhere."""
    count = np.count_nonzero(mask)
    if count in (0, np.size(mask)):
        return (..., None) if count else (None, ...)
    return mask.nonzero()[0], (~mask).nonzero()[0]


def _part(x: Any, index: Any) -> Any:
    return x if index is ... or type(x) is not np.ndarray or not x.ndim else x[index]


def _merged(first: Any, second: Any, a: Any, b: Any) -> Any:
    if first is None or second is None:
        return np.asarray(b if first is None else a)
    whole = np.empty(len(first) + len(second))
    whole[first], whole[second] = a, b
    return whole


def build(printer: SourcePrinter, source: str, name: str, **namespace: Any) -> Any:
    source = "\n".join([*printer.definitions.values(), source])
    namespace |= {"np": np, "math": math, "operator": operator, **getattr(printer, "objects", {})}
    namespace |= {"_estimate": scaled_estimate, "_any": np.count_nonzero}
    namespace |= {"_all": lambda mask: np.count_nonzero(mask) == np.size(mask)}
    namespace |= {helper.__name__: helper for helper in (_largest, _split, _part, _merged)}
    imports = {"special": "scipy", "blas": "scipy.linalg", "lapack": "scipy.linalg"}
    lines = [
        f"from {package} import {module}" for module, package in imports.items() if f"{module}." in source
    ]
    return execute("\n".join([*lines, source]), namespace)[name]
