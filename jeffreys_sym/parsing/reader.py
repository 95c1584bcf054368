"""A syntax tree to a SymPy expression."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from fractions import Fraction
from typing import Literal, NamedTuple

from sympy import Expr, Rational, S, Symbol, powsimp

from jeffreys_sym.errors import InputError
from jeffreys_sym.parsing import names, size_limits
from jeffreys_sym.parsing.array_entries import ArrayEntries
from jeffreys_sym.parsing.conditions import condition, is_condition
from jeffreys_sym.parsing.density_calls import advice_on_law
from jeffreys_sym.parsing.function_names import CONSTANTS, FUNCTIONS
from jeffreys_sym.parsing.runs import Run
from jeffreys_sym.parsing.special_forms import cases, piecewise
from jeffreys_sym.parsing.syntax import CASES, END_CASES, Node, Text, end, items, kind, sole, start
from jeffreys_sym.parsing.words import bare_name

_BRACKETS: dict[tuple[str, str], str | None] = {
    **dict.fromkeys([("(", ")"), ("[", "]"), ("{", "}"), (r"\{", r"\}"), (r"\lbrace", r"\rbrace")]),
    **{(bar, bar): "abs" for bar in ("|", "∣", r"\vert", r"\mid")},
    **dict.fromkeys([(r"\left|", r"\right|"), (r"\lvert", r"\rvert")], "abs"),
    **dict.fromkeys([("⌊", "⌋"), (r"\lfloor", r"\rfloor")], "floor"),
    **dict.fromkeys([("⌈", "⌉"), (r"\lceil", r"\rceil")], "ceiling"),
    (CASES, END_CASES): "cases",
}
_MATHEMATICA = re.compile(r"\b[A-Z][A-Za-z]+\[")

NewNames = Literal["", "any", "in ranges"]


class DivisorAfterPower(NamedTuple):
    """The text x^3/2, which was read as half of a cube."""

    first: Node
    divisor: Node
    readings: tuple[str, str]


class Reader:
    """Reads the trees of one text. New names, where they are allowed, are added to `symbols`."""

    def __init__(
        self,
        text: Text,
        symbols: Mapping[str, Symbol],
        *,
        new_names: NewNames = "",
        functions: bool = False,
        choose: Callable[[tuple[int, int]], bool] | None = None,
    ) -> None:
        self.text, self.symbols = text, dict(symbols)
        self.new_names, self.functions, self._choose = new_names, functions, choose
        self.first_seen: dict[str, Node] = {}
        self.indices: frozenset[str] = frozenset()
        self.new_arrays = False
        self.divisors_after_powers: dict[int, DivisorAfterPower] = {}
        self._omitted_divisor: int | None = None

    @property
    def arrays(self) -> ArrayEntries:
        return ArrayEntries(self.text, self.symbols, self.indices, self.new_arrays)

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """SymPy refuses some well-formed text, such as a comparison of complex numbers, in its own ways."""
        try:
            yield
        except InputError:
            raise
        except RecursionError:
            raise size_limits.too_deep() from None
        except (ArithmeticError, AttributeError, NotImplementedError, TypeError, ValueError) as error:
            cause = " ".join(str(error).split())[:200]
            raise InputError(f"Cannot evaluate {self.text.role}: {cause}. Check its arguments.") from error

    def prefers_first(self, first: Node, last: Node, one: str, other: str) -> bool:
        """Settle a doubt by the reading that is being tried, or refuse it where nothing can decide."""
        if self._choose is None:
            raise self.text.ambiguous(first, last, one, other)
        return self._choose((start(first), end(last)))

    def named(self, token: Node) -> Expr | None:
        """The declared symbol or the constant. After a module, as in `np.pi`, it is never the symbol."""
        if len(token) > size_limits.MAX_NAME_LENGTH:
            raise size_limits.past_limit("The length of a name", size_limits.MAX_NAME_LENGTH)
        if "." not in token and (name := names.find(names.canonical(str(token)), self.symbols)):
            return self.symbols[name]
        return None if token in ("Π", r"\Pi") else CONSTANTS.get(bare_name(token))

    def undeclared(self, token: Node, called: int = 0) -> Symbol:
        """`called` is the number of arguments that follow the name."""
        name = names.canonical(str(token))
        command = (
            token[0] == "\\" and "{" not in token and re.split("[_']", name)[0] not in {*names.GREEK, "l"}
        )
        if called and "." in name:
            raise self.unknown(token, called)
        if command or "." in name or ":" in name or not name[:1].isalpha():
            raise self.text.error(start(token), f"Cannot read '{token}'", "Use a name or a known function.")
        if self.new_names and not (called and len(name) > 1 and name not in names.GREEK):
            self.first_seen[name] = token
            return self.symbols.setdefault(name, Symbol(name, real=True))
        raise self.unknown(token, called)

    def unknown(self, token: Node, called: int = 0) -> InputError:
        name = names.canonical(str(token))
        declared = [other for other in self.symbols if other not in self.first_seen]
        if called:
            fitting = [other for other, builtin in FUNCTIONS.items() if called in builtin.forms]
            # Among so many functions, half of the letters match by chance.
            advice = names.suggestion(name, fitting + declared, 0.65) + " If it is a factor, declare it."
            if name in ("Product", "prod"):
                advice = "Write a product as exp(Sum(log(...), (j, low, high))), or a sample with repeated()."
            elif called > 1 or not names.suggestion(name, fitting, 0.8):
                advice = advice_on_law(bare_name(token)) or advice
            return self.text.error(start(token), f"Unknown function or undeclared name '{name}'", advice)
        advice = names.suggestion(name, declared) + " Declare it, with its range, in params or known."
        if name in FUNCTIONS:
            advice = "Declare it, with its range; or, for the function, give its arguments in brackets."
        return self.text.error(start(token), f"Undeclared name '{name}'", advice)

    def inner(self, token: Node, written: str) -> Expr:
        """The value of a subscript or a superscript that the lexer left inside one token."""
        outer = self.text
        self.text = Text(unicodedata.normalize("NFKC", written), f"'{token}' in {outer.role}")
        try:
            return self.whole(self.text.parse())
        finally:
            self.text = outer

    def formula(self, text: str, values: Mapping[str, Expr]) -> Expr:
        """One of our own formulas with values for its names, under the limits that the user's text has."""
        own = Text(text, self.text.role)
        return Reader(own, values).whole(own.parse())

    def whole(self, nodes: list[Node]) -> Expr:
        if len(nodes) > 1:
            advice = "Give one formula, with a point for decimals; ranges go in support, params and known."
            raise self.text.error(end(nodes[0]), "Unexpected comma", advice)
        return self.value(nodes[0])

    def value(self, node: Node) -> Expr:
        match kind(node):
            case "NUMBER":
                return self._number(node)
            case "NAME":
                found = self.named(node)
                return self.undeclared(node) if found is None else found
            case "group":
                return self._group(node)
            case "run" | "signed" | "product":
                return self._product(node, False)
            case "sum":
                signs = ["+", *node.children[1::2]]
                terms = zip(signs, node.children[::2], strict=True)
                return size_limits.total([self._product(term, sign != "+") for sign, term in terms])
            case "conditional":
                value, _, when, _, other = node.children
                return piecewise([(self.value(value), condition(self, when))], self.value(other))
            case "chain" if len(node.children) == 3 and node.children[1] in (r"\over", r"\choose"):
                function = FUNCTIONS["Rational" if node.children[1] == r"\over" else "binomial"]
                return function(*map(self.value, node.children[::2]))
        advice = "Give a formula here; ranges go in support, params and known."
        raise self.text.error(start(node), f"'{self.text.between(node, node)[:60]}' is not a value", advice)

    def _number(self, token: Node) -> Expr:
        if not token.isascii():
            return Rational(*unicodedata.normalize("NFKC", token).split("⁄"))
        mantissa, letter, exponent = re.split("([eE])", token + "e0")[:3]
        size_limits.check_digits(len(token))
        size_limits.check_digits(len(mantissa) + abs(int(exponent)))
        if letter in self.symbols and exponent[0] in "+-" and mantissa != "1":
            raise self.text.ambiguous(
                token, token, f"{mantissa}*10^({exponent})", f"{mantissa}*{letter}{exponent}"
            )
        exact = Fraction(str(token))
        return Rational(exact.numerator, exact.denominator)

    def brackets(self, group: Node) -> str | None:
        """The function that a pair of brackets stands for, if any."""
        pair = "".join(group.children[0].split()), "".join(group.children[-1].split())
        if pair not in _BRACKETS:
            problem = f"'{pair[1]}' does not match '{pair[0]}'"
            raise self.text.error(start(group.children[-1]), problem, "Check the brackets.")
        return _BRACKETS[pair]

    def _group(self, group: Node) -> Expr:
        function, inside = self.brackets(group), items(group)
        if function == "cases":
            return cases(self, group)
        if is_condition(inside[0]):
            return piecewise([(S.One, condition(self, group))])
        value = self.whole(inside)
        return value if function is None else FUNCTIONS[function](value)

    def _product(self, node: Node, negative: bool) -> Expr:
        # One product of all the factors keeps -(x - mu)/sigma and 1/(2*(a + b)) as they were written.
        return size_limits.product([S.NegativeOne] * negative + self._factors(node))

    def _factors(self, node: Node) -> list[Expr]:
        children = node.children if kind(node) == "product" else [node]
        factors: list[Expr] = []
        run, below_line = None, 0
        for operator, operand in zip([None, *children[1::2]], children[::2], strict=True):
            while kind(operand) == "signed":
                sign, operand = operand.children
                factors += [S.NegativeOne] * (sign != "+")
            divides = operator is not None and kind(operator) == "OVER"
            if divides and run is not None and run.unbracketed:
                name, first = run.unbracketed
                above, below = self.text.between(first, run.last), self.text.between(operand, operand)
                raise self.text.ambiguous(
                    name, operand, f"{name}({above}/{below})", f"{name}({above})/{below}"
                )
            if divides and run is not None and (power := self._with_fraction_above(run, operand)) is not None:
                factors[-1] = (
                    size_limits.power(power, S.NegativeOne) if below_line == len(run.factors) else power
                )
                run = None
                continue
            if (inside := _bracketed_product(operand)) is not None:
                run, found = None, self._factors(inside)
                below_line = len(found) if divides else 0
            else:
                run = Run(self, operand)
                found = run.factors
                below_line = self._divisors(run, children[0], operator) if divides else 0
            factors += [size_limits.power(factor, S.NegativeOne) for factor in found[:below_line]]
            factors += found[below_line:]
        return factors

    def _with_fraction_above(self, run: Run, divisor: Node) -> Expr | None:
        """The power that ends the run, if the reading is that the divisor belongs to its exponent."""
        if (power := run.open_power) is None:
            return None
        stem = self.text.between(power.first, power.operator)
        above, below = (
            self.text.text[end(power.operator) : end(run.last)],
            self.text.between(divisor, divisor),
        )
        readings = f"{stem}({above})/{below}", f"{stem}({above}/{below})"
        if power.may_take(divisor):
            if self.prefers_first(power.first, divisor, *readings):
                return None
            return size_limits.power(power.base, power.exponent / self.value(divisor))
        # Nobody writes the exponent 1 as 2/2, so x^2/2 has one reading.
        if sole(divisor, "NUMBER") is not None and self.value(divisor) != 1:
            fraction = power.exponent / self.value(divisor)
            if fraction.as_content_primitive()[0].q == self.value(divisor):
                self.divisors_after_powers[start(divisor)] = DivisorAfterPower(power.first, divisor, readings)
            if start(divisor) == self._omitted_divisor:
                return size_limits.power(power.base, power.exponent)
        return None

    def refuse_dropped_divisors(self, nodes: list[Node], value: Expr) -> None:
        """In a formula that matters only up to a constant, (1+b^2)^3/2 cannot be meant as half a cube."""
        for place, (first, divisor, readings) in list(self.divisors_after_powers.items()):
            self._omitted_divisor = place
            if powsimp(self.whole(nodes) / value).is_number:
                raise self.text.ambiguous(first, divisor, *readings)

    def _divisors(self, run: Run, first: Node, slash: Node) -> int:
        """How many of the factors after a slash divide."""
        if len(run.factors) == 1:
            return 1
        (head, head_end), (rest, _) = run.spans[:2]
        above, between = self.text.between(first, slash), self.text.between
        one = f"({above}{between(head, head_end)})*{between(rest, run.last)}"
        other = f"{above}({between(head, run.last)})"
        # `1/(2b) exp(...)` and Mathematica's `1/b x` have a usual reading, which the total confirms.
        usual = (
            kind(head_end) == "group"
            or run.factors[1].as_base_exp()[0] is S.Exp1
            or _MATHEMATICA.search(self.text.text)
        )
        if not usual or (end(head_end) == start(rest) and not sole(head, "group")):
            raise self.text.ambiguous(first, run.last, one, other)
        return 1 if self.prefers_first(first, run.last, one, other) else len(run.factors)


def _bracketed_product(run: Node) -> Node | None:
    group = sole(run, "group")
    if group is None or len(group.children) != 3:
        return None
    opening, inside, closing = group.children
    return inside if (opening, closing) == ("(", ")") and kind(inside) in ("product", "run") else None
