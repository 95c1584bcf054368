"""Things written side by side: products, calls, powers and factorials."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

from sympy import Expr, Function, IndexedBase, S

from jeffreys_sym.parsing import names, size_limits
from jeffreys_sym.parsing.density_calls import density_call, read_density_call
from jeffreys_sym.parsing.function_names import FUNCTIONS, SUBSCRIPTED, Builtin
from jeffreys_sym.parsing.keyword_arguments import in_order, keyword_of
from jeffreys_sym.parsing.special_forms import SPECIAL_FORMS
from jeffreys_sym.parsing.syntax import Node, end, items, kind, sole, start
from jeffreys_sym.parsing.words import bare_name, is_function, part, split

if TYPE_CHECKING:
    from jeffreys_sym.parsing.reader import Reader

_TEX_PAIRS = {
    **dict.fromkeys([r"\frac", r"\dfrac", r"\tfrac", r"\cfrac"], "Rational"),
    **dict.fromkeys([r"\binom", r"\dbinom", r"\tbinom"], "binomial"),
}
_OTHER_IN_MPMATH = {"gammainc": "uppergamma(a, x) or lowergamma(a, x)", "betainc": "betainc(a, b, x1, x2)"}
_ROOTS = ("√", "∛")


class OpenPower(NamedTuple):
    """A power that ends a run, where no bracket says that its exponent ends too. A divisor may belong there."""

    first: Node
    operator: Node
    base: Expr
    exponent: Expr
    is_signed: bool

    def may_take(self, divisor: Node) -> bool:
        """Whether people write this for a fraction in the exponent, as in p^-1/2, x^1/k and e^-x/b."""
        if self.base is S.Exp1 and self.is_signed:
            return True
        if abs(self.exponent) == 1 and sole(divisor, "NAME") is not None:
            return True
        return sole(divisor, "NUMBER") is not None and (self.is_signed or self.exponent == 1)


class Run:
    """Reads a run from left to right into `factors`. `spans` has the first and last node of each."""

    def __init__(self, reader: Reader, run: Node) -> None:
        self.reader, self.text = reader, reader.text
        self.nodes: list[Node] = run.children[::-1]
        self.last: Node = self.nodes[-1]
        self.factors: list[Expr] = []
        self.spans: list[tuple[Node, Node]] = []
        self.unbracketed: tuple[Node, Node] | None = None
        """The name and the start of the argument, if the run ends in a call such as `log x`."""
        self.open_power: OpenPower | None = None
        while self.nodes:
            first = self.nodes[-1]
            if self.factors and kind(first) == "NUMBER":
                self._check_number(first)
            self.factors.append(self._factor())
            self.spans.append((first, self.last))

    def _next(self) -> str:
        return kind(self.nodes[-1]) if self.nodes else ""

    def _take(self) -> Node:
        if self._next() == "MATMUL":
            raise self.reader.arrays.misplaced(self.nodes[-1])
        if self._next() not in ("NAME", "NUMBER", "group"):
            raise self.text.error(end(self.last), "An argument is missing", "Give it in brackets.")
        self.last = self.nodes.pop()
        return self.last

    def _touches(self) -> bool:
        return bool(self.nodes) and end(self.last) == start(self.nodes[-1])

    def _check_number(self, number: Node) -> None:
        """`2 3` and `(x-mu)2` have lost an operator. LaTeX needs none after a brace or a command."""
        before = self.text.between(self.last, self.last)
        in_latex = before.endswith("}") or before.startswith("\\")
        if kind(self.last) == "NUMBER" or (self._touches() and not in_latex):
            raise self.text.error(start(number), f"No operator comes before {number}", "Write * or ^ there.")

    def _factor(self, depth: int = 0) -> Expr:
        if depth > size_limits.MAX_NESTING:
            raise size_limits.too_deep()
        first = self.nodes[-1] if self.nodes else None
        value = self._primary(depth)
        while (ahead := self._next()) in ("POWER", "SUPERSCRIPT", "BANG"):
            if ahead == "BANG":
                if kind(self.last) == "BANG":
                    raise self.text.ambiguous(first, self.nodes[-1], "(n!)!", "a double factorial, in gamma")
                self.last = self.nodes.pop()
                value = FUNCTIONS["factorial"](value)
            else:
                operator, after = self.nodes[-1], self.nodes[-2:-1]
                exponent = self._exponent(first, value is S.Exp1, depth)
                if ahead == "POWER" and not depth and not self.nodes:
                    is_signed = kind(after[0]) == "SIGN"
                    # Brackets round a sum are needed in any case, so they do not show where the exponent ends.
                    if kind(self.last) != "group" or is_signed or kind(items(self.last)[0]) == "sum":
                        self.open_power = OpenPower(first, operator, value, exponent, is_signed)
                value = size_limits.power(value, exponent)
        return value

    def _exponent(self, base: Node, of_e: bool, depth: int) -> Expr:
        operator = self.last = self.nodes.pop()
        if kind(operator) == "SUPERSCRIPT":
            return self.reader.inner(operator, str(operator))
        sign = self.nodes.pop() if self._next() == "SIGN" else None
        first = self.nodes[-1]
        value = self._factor(depth + 1)
        # In e^-2x and a^bx the last name may belong to the exponent. In x^2y and p^k(1-p) it does not.
        doubtful = of_e or sign is not None or (kind(first) == "NAME" and "\\" not in self.text.text)
        decay = of_e and sign is not None
        if self._next() in ("NAME", "group") and (
            decay or (doubtful and kind(first) != "group" and self._touches())
        ):
            after = self.nodes[-1]
            raised = len(self.nodes) > 1 and kind(self.nodes[-2]) in ("POWER", "SUPERSCRIPT")
            plain = kind(after) == "NAME" and not is_function(after, self.reader)
            if (plain and (not raised or (kind(first) == "NUMBER" and self._touches()))) or (
                decay and kind(after) == "group" and not raised
            ):
                stem, rest = self.text.between(base, operator), self.text.between(after, after)
                short = self.text.between(sign or first, self.last)
                raise self.text.ambiguous(base, after, f"{stem}({short}*{rest})", f"{stem}({short})*{rest}")
        return -value if sign is not None and sign != "+" else value

    def _primary(self, depth: int) -> Expr:
        node = self._take()
        if kind(node) != "NAME":
            return self.reader.value(node)
        if entry := self.reader.arrays.read(node, self.nodes[:-5:-1]):
            for _ in range(entry[1]):
                self.last = self.nodes.pop()
            return entry[0]
        if node in _TEX_PAIRS:
            return FUNCTIONS[_TEX_PAIRS[node]](self._tex_argument(depth), self._tex_argument(depth))
        if node == r"\sqrt":
            indexed = self._next() == "group" and self.nodes[-1].children[0] == "["
            order = self.reader.value(self._take()) if indexed else S(2)
            return FUNCTIONS["root"](self._tex_argument(depth), order)
        value = self.reader.named(node)
        if self._next() == "group" and (called := self._call(node, value)) is not None:
            return called
        if value is not None:
            return value
        if is_function(node, self.reader) and self.nodes:
            return self._loose_call(node, depth)
        if parts := split(node, self.reader, self._next()):
            self.nodes.extend(reversed(parts))
            return self._primary(depth)
        if self._next() == "group" and self.reader.functions and "'" not in node:
            arguments = [self.reader.value(item) for item in items(self._take())]
            return Function(names.canonical(str(node)), real=True)(*arguments)
        called = self._next() == "group" and self._touches()
        return self.reader.undeclared(node, len(items(self.nodes[-1])) if called else 0)

    def _tex_argument(self, depth: int) -> Expr:
        r"""A group in braces, or else one character, as in \frac12."""
        if depth > size_limits.MAX_NESTING:
            raise size_limits.too_deep()
        node = self.nodes[-1] if self._next() in ("NAME", "NUMBER") else ""
        if len(node) > 1 and node.isalnum() and node[0].isdigit() == node[-1].isdigit():
            self.nodes[-1:] = [part(node, 1, len(node)), part(node, 0, 1)]
        return self._primary(depth + 1)

    def _call(self, node: Node, value: Expr | None) -> Expr | None:
        """The call of a name on the group after it, or None if that is not the reading."""
        name, group = bare_name(node), self.nodes[-1]
        if self.reader.brackets(group) is not None:
            return None
        arguments = items(group)
        index = sole(arguments[0], "NAME") if len(arguments) == 1 else None
        if value is not None and value.is_Symbol and index and str(index) in self.reader.indices:
            self._take()
            return IndexedBase(value)[self.reader.value(index)]
        if value is not None and value.is_Symbol:
            self._refuse_subscript(node, group)
        if name in SPECIAL_FORMS and (value is None or kind(arguments[0]) in ("chain", "both", "either")):
            return SPECIAL_FORMS[name](self.reader, self._take())
        if (density := self._density(node, value is not None)) is not None:
            return density
        if node.startswith(("mp.", "mpmath.")) and name in _OTHER_IN_MPMATH:
            advice = f"Write {_OTHER_IN_MPMATH[name]}."
            raise self.text.error(start(node), f"mpmath's {name} is not SciPy's, which we read", advice)
        if node in ("γ", r"\gamma"):
            name = "lowergamma"  # The small letter γ is never the complete function.
        builtin, leading = self._builtin(node, name) if value is None else (FUNCTIONS.get(name), [])
        if builtin is None:
            return None
        if value is None and any(map(keyword_of, arguments)):
            self._take()
            return builtin(*self._in_order(node, builtin, arguments))
        if len(leading) + len(arguments) not in builtin.forms:
            if value is not None and len(arguments) == 1:
                return None
            counts = " or ".join(str(count - len(leading)) for count in sorted(builtin.forms))
            problem = f"{node} is given {len(arguments)} argument(s)"
            raise self.text.error(start(node), problem, f"As a function it takes {counts}.")
        if value is not None and len(arguments) == 1:
            inside = self.text.between(group, group)
            readings = f"the function, sympy.{name}{inside},", f"the product {node}*{inside}"
            if not self.reader.prefers_first(node, group, *readings):
                return None
        self._take()
        return builtin(*leading, *(self.reader.value(argument) for argument in arguments))

    def _refuse_subscript(self, node: Node, group: Node) -> None:
        """theta[2] and t[i - 1] are meant as entries of an array, and would be read as products."""
        inside = self.text.between(group, group)
        has_index = not self.reader.indices.isdisjoint(re.findall(r"\w+", inside))
        if self._touches() and inside[0] == "[" and (has_index or re.fullmatch(r"[][\d\s,]+", inside)):
            advice = "An index is one name, as in t[i]. For a product write *, and for a subscript write _."
            raise self.text.error(
                start(node), f"Cannot read '{node}{inside}' as an entry of an array", advice
            )

    def _in_order(self, node: Node, builtin: Builtin, arguments: list[Node]) -> list[Expr]:
        if (values := in_order(self.reader, builtin.keywords, arguments)) is None:
            known = ", ".join(spellings.split()[0] for spellings, _ in builtin.keywords)
            advice = f"It takes {known}, each once." if known else "Give them in order, without names."
            raise self.text.error(start(node), f"Cannot read the arguments of {node}", advice)
        return values

    def _density(self, node: Node, is_declared: bool) -> Expr | None:
        """The formula of a call such as `dgamma(x, a)`, or of SciPy's frozen `gamma(a).pdf(x)`, if it is one."""
        name, group = bare_name(node), self.nodes[-1]
        is_frozen = len(self.nodes) > 2 and kind(self.nodes[-2]) == "NAME" and self.nodes[-2][0] == "."
        if (call := density_call(name + self.nodes[-2] if is_frozen else name)) is None:
            return None
        arguments = [*items(self.nodes[-3]), *items(group)] if is_frozen else items(group)
        is_plain = not is_frozen and not any(map(keyword_of, arguments))
        # With p declared, pgamma(a) and pexp(-x) may be products.
        if is_plain and (is_declared or split(node, self.reader, "group")):
            inside = self.text.between(group, group)
            readings = f"R's function, stats::{name}{inside},", "a product, written with *"
            if not call.takes(len(arguments)) or (
                len(arguments) == 1 and not self.reader.prefers_first(node, group, *readings)
            ):
                return None
        for _ in range(3 if is_frozen else 1):
            self._take()
        return read_density_call(self.reader, node, call, arguments)

    def _builtin(self, node: Node, name: str) -> tuple[Builtin | None, list[Expr]]:
        """The function of a name, and the argument that its subscript gives."""
        stem, subscripted, _ = name.partition("_")
        if name in FUNCTIONS or not subscripted or stem not in SUBSCRIPTED:
            return FUNCTIONS.get(name), []
        subscript = re.split("_|(?=[₀-₉ₐ-ₜᵢ-ᵥⱼ])", node, maxsplit=1)[1]
        return SUBSCRIPTED[stem], [self.reader.inner(node, subscript)]

    def _loose_call(self, node: Node, depth: int) -> Expr:
        """sin²(x), log x and √2."""
        exponent = S.One
        if self._next() in ("POWER", "SUPERSCRIPT"):
            operator = self.last = self.nodes.pop()
            if kind(operator) == "SUPERSCRIPT":
                exponent = self.reader.inner(operator, str(operator))
            else:
                exponent = S.NegativeOne if self._next() == "SIGN" else self.reader.value(self._take())
            if exponent.is_negative or bare_name(node) == "psi":
                advice = "Put a power after the argument; name an inverse (asin) or a derivative (trigamma)."
                raise self.text.error(start(operator), f"The superscript on {node} is ambiguous", advice)
            if self._next() == "group" and (called := self._call(node, None)) is not None:
                return size_limits.power(called, exponent)
        builtin, leading = self._builtin(node, bare_name(node))
        if builtin is None or len(leading) + 1 not in builtin.forms or not self.nodes:
            raise self.text.error(start(node), f"{node} is a function", "Give its arguments in brackets.")
        first = self.nodes[-1]
        argument = self._factor(depth + 1)
        if kind(first) != "group":
            if self.nodes and not (self._next() == "NAME" and is_function(self.nodes[-1], self.reader)):
                short, rest = self.text.between(first, self.last), self.text.between(*[self.nodes[-1]] * 2)
                one, other = f"{node}({short}*{rest})", f"{node}({short})*{rest}"
                raise self.text.ambiguous(node, self.nodes[-1], one, other)
            if not self.nodes and node not in _ROOTS:
                self.unbracketed = node, first
        return size_limits.power(builtin(*leading, argument), exponent)
