"""Printers for the targets whose language is Python: floats, NumPy, JAX and PyTensor."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, ClassVar

from jeffreys_sym.codegen.printer import INDENT, Block, Code, SourcePrinter
from jeffreys_sym.numerics.graph import Node

LOGICAL = frozenset({"lt", "le", "eq", "and", "or", "not", "isnan"})
COMPARISONS = {"lt": "{} < {}", "le": "{} <= {}", "eq": "{} == {}"}
ELEMENTARY = "sqrt exp expm1 log log1p sin cos tan tanh floor"
INVERSES = "asin acos atan atan2 asinh acosh atanh"
_SPECIAL = "gamma erf erfc gammainc gammaincc betainc ive kve"


def _calls(module: str, names: str) -> dict[str, str]:
    return {name: f"{module}.{name}({{all}})" for name in names.split()}


def execute(source: str, namespace: dict[str, Any]) -> dict[str, Any]:
    """Run source that a printer wrote. It holds numbers and our own identifiers, and no text of a user's."""
    exec(compile(source, "<jeffreys_sym export>", "exec"), namespace)
    return namespace


class FloatPrinter(SourcePrinter):
    """For one point, where a NumPy call would cost twenty times its arithmetic."""

    target = "Python"
    constants: ClassVar = {"inf": "math.inf", "-inf": "-math.inf", "nan": "math.nan"}
    templates: ClassVar = {
        **{name: f"float(special.{name}({{all}}))" for name in _SPECIAL.split()},
        **_calls("math", f"{ELEMENTARY} isnan {INVERSES} pow erf erfc gamma lgamma"),
        **{name: f"{name}({{all}})" for name in ("abs", "min", "max")},
        **COMPARISONS,
        **{"and": "{} and {}", "or": "{} or {}"},
        "not": "not {}",
        "sign": "float(np.sign({}))",
    }

    def operation(self, block: Block, node: Node) -> Code:
        if node.op != "polynomial":
            return super().operation(block, node)
        x, (*lower, code) = self.named(block, node.args[0]).code, map(self.number, node.data[0])
        for coefficient in reversed(lower):
            code = f"({code} * {x} + {coefficient})"
        return Code(code)

    def branch(self, block: Block, condition: Code, group: Sequence[Node]) -> list[Code]:
        names = [self.fresh() for _ in group]
        for head, (side, results) in zip(
            (f"if {condition.code}:", "else:"), self.arms(block, group), strict=True
        ):
            side.lines += [f"{name} = {result.code}" for name, result in zip(names, results, strict=True)]
            block.lines += [head, *side.indented()]
        return list(map(Code, names))


class ArrayPrinter(SourcePrinter):
    """Both sides of a branch are computed. `np` is whichever module follows NumPy's names."""

    target = "NumPy"
    constants: ClassVar = {"inf": "np.inf", "-inf": "-np.inf", "nan": "np.nan"}
    templates: ClassVar = {
        **_calls("np", f"{ELEMENTARY} isnan abs sign"),
        **{name: f"np.arc{name[1:]}({{all}})" for name in INVERSES.split()},
        **_calls("special", _SPECIAL),
        **{"min": "np.minimum({all})", "max": "np.maximum({all})", "pow": "np.power({all})"},
        **COMPARISONS,
        **{"and": "{} & {}", "or": "{} | {}"},
        "not": "np.logical_not({})",
        "lgamma": "special.gammaln({})",
        "where": "np.where({}, {}, {})",
        "polynomial": "$horner({}, [{all}])",
        "rowsum": "np.sum({}, axis=-1, keepdims=True)",
        "rowmax": "np.max({}, axis=-1, keepdims=True)",
        "count": "np.float64(np.shape({})[-1])",
        "qr": "$factor({all})",
        "gram": "$log_determinant({})",
        "collinearity": "$collinearity({})",
        "leverage": "$leverage({all})",
    }
    helpers: ClassVar = {
        "polynomial": """
            def $horner(x, coefficients):
                total = coefficients[0] * x
                for c in coefficients[1:-1]:
                    total += c
                    total *= x
                total += coefficients[-1]
                return total
            """,
        "qr": """
            def $design(log_root, *columns):
                root, *columns = np.broadcast_arrays(np.exp(log_root), *columns)
                return np.stack([root * column for column in columns], axis=-2).swapaxes(-1, -2)


            def $factor(*rows):
                design = $design(*rows)
                if design.shape[-2] < design.shape[-1]:
                    design = np.concatenate([design] + [0 * design] * design.shape[-1], axis=-2)
                return np.linalg.qr(design, mode="r")


            def $inverse(r):
                return np.linalg.inv(np.where(np.eye(r.shape[-1], dtype=bool) & (r == 0), np.nan, r))
            """,
        "gram": """
            def $log_determinant(r):
                return 2 * np.sum(np.log(np.abs(np.diagonal(r, axis1=-2, axis2=-1))), axis=-1, keepdims=True)
            """,
        "collinearity": """
            def $collinearity(r):
                sizes = np.sum(r**2, axis=-2) * np.sum($inverse(r) ** 2, axis=-1)
                return 2 * np.sum(np.sqrt(sizes), axis=-1, keepdims=True)
            """,
        "leverage": """
            def $leverage(r, *rows):
                return np.sum(($design(*rows) @ $inverse(r)) ** 2, axis=-1)
            """,
    }
    stand_in: str | None = None
    """If set, what a branch gets in place of the arguments for which it is not taken."""

    def select(self, *codes: str) -> str:
        return self.template("where").format(*codes)

    def branch(self, block: Block, condition: Code, group: Sequence[Node]) -> list[Code]:
        # A side that varies by observation gives the result its length, even where it is not taken.
        sides, skippable = [], all(node.args[0].per_row == node.per_row for node in group)
        for k in (1, 2):

            def gate(side: Block, node: Node, k: int = k) -> Code:
                # Without this, an infinite slope on the side not taken makes the gradient NaN.
                outer = block[node]
                if self.stand_in is None or node.op in LOGICAL or node.op in ("qr", "column", "quadrature"):
                    return outer
                pair = (outer.code, self.stand_in)
                return self.assign(side, self.select(condition.code, *(pair if k == 1 else pair[::-1])), node)

            roots = [node.args[k] for node in group]
            computes = any(root.args and root not in block.known for root in roots)
            side = Block(block.known, gate if computes else lambda _, node: block[node])
            sides.append(
                self.settle(block, side, self.fill(side, roots), condition if skippable else None, k == 1)
            )
        pairs = zip(group, *sides, strict=True)
        return [self.assign(block, self.select(condition.code, a.code, b.code), node) for node, a, b in pairs]

    def settle(
        self, block: Block, side: Block, results: list[Code], condition: Code | None, taken: bool
    ) -> list[Code]:
        block.lines += side.lines
        return results

    def define(self, name: str, parameters: Sequence[str], lines: Sequence[str], result: str) -> str:
        return super().define(name, parameters, freeing(lines, result) if self.frees else lines, result)

    frees = False


def freeing(lines: Sequence[str], result: str) -> list[str]:
    """The statements, with a `del` after the last use of each name that they always set."""
    mine = {m[1] for line in lines if (m := re.match(r"(_\d+) = ", line))}
    mine -= set(re.findall(r"\b_\d+\b", result))
    statements: list[list[str]] = []
    for line in lines:
        if line.startswith((INDENT, "else")):
            statements[-1].append(line)
        else:
            statements.append([line])
    for statement in reversed(statements):
        done = [name for name in dict.fromkeys(re.findall(r"\b_\d+\b", " ".join(statement))) if name in mine]
        mine.difference_update(done)
        statement += [f"del {', '.join(done)}"] if done else []
    return [line for statement in statements for line in statement]


class JaxPrinter(ArrayPrinter):
    target = "JAX"
    templates: ClassVar = {
        op: t for op, t in ArrayPrinter.templates.items() if op not in ("ive", "kve", "betainc")
    }
    stand_in = "1.0"


class PyTensorPrinter(ArrayPrinter):
    target = "PyTensor"
    constants: ClassVar = {word: f"float({word!r})" for word in ("inf", "-inf", "nan")}
    templates: ClassVar = {
        **ArrayPrinter.templates,
        **{op: f"$compare(np.{op}, {{all}})" for op in ("lt", "le", "eq")},
        "not": "np.eq({}, 0)",
        "where": "np.switch({}, $float({}), $float({}))",
        "pow": "np.pow({all})",
        "count": "$float({}.shape[-1])",
    }
    helpers: ClassVar = {
        **ArrayPrinter.helpers,
        # One tensor operation: forty scalar ones would each be rewritten, differentiated and compiled.
        "polynomial": """
            def $horner(x, coefficients):
                constant, linear, *higher = coefficients[::-1]
                powers = $float(x)[..., None] ** $float(range(2, len(coefficients)))
                return constant + (linear * x + (np.sum($float(higher) * powers, axis=-1) if higher else 0))
            """,
        "qr": """
            def $design(log_root, *columns):
                root, *columns = np.broadcast_arrays(np.exp($float(log_root)), *map($float, columns))
                return np.stack([root * column for column in columns], axis=-1)


            def $factor(*rows):
                design = $design(*rows)
                padding = np.zeros((*design.shape[:-2], len(rows) - 1, len(rows) - 1))
                return np.linalg.qr(np.concatenate([design, padding], axis=-2), mode="economic")[1]


            def $inverse(r):
                return np.linalg.solve_triangular(r, np.eye(r.shape[-1]), b_ndim=2, check_finite=False)
            """,
    }
    stand_in = "1.0"
