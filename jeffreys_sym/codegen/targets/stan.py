"""Stan source for a plan."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Sequence
from typing import ClassVar

from jeffreys_sym.codegen.identifiers import check_function_name, identifiers
from jeffreys_sym.codegen.printer import INDENT, Block, Code, SourcePrinter, wrapped
from jeffreys_sym.codegen.python_printers import COMPARISONS, ELEMENTARY, INVERSES, LOGICAL
from jeffreys_sym.numerics.graph import Node
from jeffreys_sym.numerics.plan import planning
from jeffreys_sym.numerics.plan.error_bounds import Extremes
from jeffreys_sym.numerics.spec import Spec

_OVER_ROWS = frozenset({"rowsum", "rowmax", "qr", "leverage"})
# Stan's own words, and those of the C++ that it becomes.
_WORDS = """
    for in while repeat until if then else true false target int real complex vector simplex unit_vector
    ordered sum_to_zero_vector sum_to_zero_matrix positive_ordered row_vector matrix complex_vector
    complex_row_vector complex_matrix cholesky_factor_corr cholesky_factor_cov corr_matrix cov_matrix
    column_stochastic_matrix row_stochastic_matrix functions model data parameters quantities transformed
    generated var fvar struct typedef export auto extern static void return break continue print reject
    fatal_error profile lower upper offset multiplier array tuple jacobian get_lp increment_log_prob alignas
    alignof and and_eq asm bitand bitor bool case catch char class compl const constexpr const_cast decltype
    default delete do double dynamic_cast enum explicit float friend goto inline long mutable namespace new
    noexcept not not_eq nullptr operator or or_eq private protected public register reinterpret_cast short
    signed sizeof static_assert static_cast switch template this thread_local throw try typeid typename
    union unsigned using virtual volatile wchar_t xor xor_eq std stan Eigen boost
    """


class StanPrinter(SourcePrinter):
    """Only the side that is taken is computed, since Stan's functions reject bad arguments."""

    target = "Stan"
    temporary = "v"
    constants: ClassVar = {
        **{"inf": "positive_infinity()", "-inf": "negative_infinity()", "nan": "not_a_number()"},
        **{"True": "1", "False": "0"},
    }
    templates: ClassVar = {
        **{name: f"{name}({{all}})" for name in f"{ELEMENTARY} {INVERSES} abs pow erf erfc lgamma".split()},
        **COMPARISONS,
        **{"and": "{} && {}", "or": "{} || {}"},
        **{"min": "fmin({all})", "max": "fmax({all})", "isnan": "is_nan({})", "gamma": "tgamma({})"},
        **{"gammainc": "gamma_p({all})", "gammaincc": "gamma_q({all})", "betainc": "inc_beta({all})"},
        "not": "logical_negation({})",
        "sign": "$sign({})",
        "ive": "$scaled_bessel_i({all})",
        "polynomial": "$horner({}, {{{all}}})",
        "rowsum": "sum({})",
        "rowmax": "max({})",
        "qr": "$factor({}, {{{rest}}})",
        "gram": "$log_determinant({})",
        "collinearity": "$collinearity({})",
        "leverage": "$leverage({}, {}, {{{columns}}})",
    }
    helpers: ClassVar = {
        "sign": """
            real $sign(real x) {
                return (x > 0) - (x < 0);
            }
            """,
        "ive": """
            real $scaled_bessel_i(real order, real x) {
                return exp(log_modified_bessel_first_kind(order, x) - x);
            }
            """,
        "polynomial": """
            real $horner(real x, array[] real coefficients) {
                real total = 0;
                for (c in coefficients) total = total * x + c;
                return total;
            }
            """,
        "qr": """
            matrix $design(vector log_root, array[] vector columns) {
                vector[rows(log_root)] root = exp(log_root);
                matrix[rows(log_root), size(columns)] design;
                for (k in 1:size(columns)) design[:, k] = root .* columns[k];
                return design;
            }

            matrix $factor(vector log_root, array[] vector columns) {
                int k = size(columns);
                return qr_thin_R(append_row($design(log_root, columns), rep_matrix(0, k, k)));
            }

            matrix $inverse(matrix r) {
                return mdivide_left_tri_low(r', identity_matrix(rows(r)))';
            }
            """,
        "gram": """
            real $log_determinant(matrix r) {
                return 2 * sum(log(abs(diagonal(r))));
            }
            """,
        "collinearity": """
            real $collinearity(matrix r) {
                return 2 * sum(sqrt(columns_dot_self(r)' .* rows_dot_self($inverse(r))));
            }
            """,
        "leverage": """
            vector $leverage(matrix r, vector log_root, array[] vector columns) {
                return rows_dot_self($design(log_root, columns) * $inverse(r));
            }
            """,
    }

    def __init__(self, prefix: str, length: str) -> None:
        super().__init__(prefix)
        self.length, self.indices = length, [""]

    def assign(self, block: Block, code: str, node: Node) -> Code:
        name = self.fresh()
        kind = "int" if node.op in LOGICAL else "real"
        if node.op in ("qr", "leverage"):
            size = len(node.args) - 1
            kind = f"matrix[{size}, {size}]" if node.op == "qr" else f"vector[{self.length}]"
        block.lines.append(f"{kind} {name} = {code};")
        return Code(name)

    def branch(self, block: Block, condition: Code, group: Sequence[Node]) -> list[Code]:
        names = [self.fresh() for _ in group]
        block.lines += [f"real {name};" for name in names]
        heads = (f"if ({condition.code}) {{", "} else {")
        for head, (side, results) in zip(heads, self.arms(block, group), strict=True):
            side.lines += [f"{name} = {result.code};" for name, result in zip(names, results, strict=True)]
            block.lines += [head, *side.indented()]
        block.lines.append("}")
        return list(map(Code, names))

    def operands(self, node: Node) -> Sequence[Node]:
        """For a loop over the observations: what can be computed before it."""
        if node.op not in _OVER_ROWS:
            return () if node.op == "count" else super().operands(node)
        found, seen, waiting = [], set(), list(node.args)
        while waiting:
            arg = waiting.pop()
            if arg not in seen:
                seen.add(arg)
                if arg.per_row and arg.op != "leverage":
                    waiting.extend(super().operands(arg))
                else:
                    found.append(arg)
        return found

    def text(self, block: Block, node: Node) -> Code:
        text = super().text(block, node)
        return Code(f"{text.code}[{self.indices[-1]}]") if node.op in ("column", "leverage") else text

    def emit(self, block: Block, node: Node) -> None:
        if node in block.known or node.op not in (*_OVER_ROWS, "count"):
            return super().emit(block, node)
        if node.op == "count":
            block.own[node] = self.assign(block, self.length, node)
            return None
        group = self.gather(block, node, lambda n: n.op in _OVER_ROWS)
        for operand in (operand for member in group for operand in self.operands(member)):
            if operand.op != "leverage":
                self.named(block, operand)
        vectors = {arg: self.fresh() for member in group for arg in member.args if arg.op != "qr"}
        self.indices.append(self.fresh())
        loop = Block(
            {n: text for n, text in block.known.items() if not n.per_row or n.op in ("column", "leverage")}
        )
        for name, result in zip(vectors.values(), self.fill(loop, list(vectors)), strict=True):
            block.lines.append(f"vector[{self.length}] {name};")
            loop.lines.append(f"{name}[{self.indices[-1]}] = {result.code};")
        block.lines += [f"for ({self.indices.pop()} in 1:{self.length}) {{", *loop.indented(), "}"]
        for member in group:
            codes = [vectors.get(arg) or block[arg].code for arg in member.args]
            code = self.template(member.op).format(
                *codes, rest=", ".join(codes[1:]), columns=", ".join(codes[2:])
            )
            block.own[member] = self.assign(block, code, member)
        return None

    def define(self, name: str, parameters: Sequence[str], lines: Sequence[str], result: str) -> str:
        return _function(f"real {name}", [f"real {p}" for p in parameters], lines, result)


def _function(head: str, parameters: Sequence[str], lines: Sequence[str], result: str) -> str:
    return "\n".join(
        [f"{head}({', '.join(parameters)}) {{", *(INDENT + x for x in (*lines, f"return {result};")), "}"]
    )


def _is_reserved(name: str) -> bool:
    called = re.findall(
        r"(\w+)\(", " ".join([*StanPrinter.templates.values(), *StanPrinter.constants.values()])
    )
    return name in {*_WORDS.split(), *called, "num_elements", "reject"} or bool(
        re.fullmatch(r"v\d+|.*__", name)
    )


def stan_source(spec: Spec, name: str) -> str:
    planning.check(spec)
    # Stan gives a special meaning to these endings.
    endings = ("_lpdf", "_lupdf", "_lpmf", "_lupmf", "_cdf", "_lcdf", "_lccdf", "_rng", "_lp", "_jacobian")
    check_function_name(
        name, lambda n: _is_reserved(n) or (n.endswith(endings) and not _can_be_density(spec, n)), "Stan"
    )
    names = identifiers(
        spec.symbols, lambda n: _is_reserved(n) or n == name or n.startswith(f"{name}_"), ascii_only=True
    )
    columns = [n for n, s in zip(names, spec.symbols, strict=True) if s in planning.varying(spec)]
    planned = planning.Plan(spec, Extremes.ALONE)
    printer = StanPrinter(f"{name}_", f"num_elements({columns[0]})" if columns else "")
    lines, results = printer.body(dict(zip(planned.inputs, names, strict=True)), planned.complete())
    for other in columns[1:]:
        message = f"{other} and {columns[0]} differ in length"
        lines.insert(0, f'if (num_elements({other}) != {printer.length}) reject("{message}");')
    if count := planning.stated_length(spec):
        lines.insert(0, f'if ({printer.length} != {count}) reject("{columns[0]} must have {count} values");')
    shape = planning.shape(spec)
    rows = (
        [f"[{', '.join(results[k : k + shape[-1]])}]" for k in range(0, len(results), shape[-1])]
        if shape
        else []
    )
    kind, result = (
        ("real", results[0])
        if not shape
        else ("vector", f"{rows[0]}'")
        if spec.vector
        else ("matrix", f"[{', '.join(rows)}]")
    )
    parameters = [f"{'vector' if n in columns else 'real'} {n}" for n in names]
    parts = [*printer.definitions.values(), _function(f"{kind} {name}", parameters, lines, result)]
    return wrapped("functions {\n" + textwrap.indent("\n\n".join(parts), INDENT) + "\n}\n")


def _can_be_density(spec: Spec, name: str) -> bool:
    return name.endswith("_lpdf") and bool(spec.symbols) and not planning.shape(spec)
