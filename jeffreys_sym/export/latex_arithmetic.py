"""Sums, products, powers and named functions in LaTeX, as the literature would print them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import sympy as sp
from sympy import Add, Basic, Dummy, Expr, Mul, S, Symbol, default_sort_key
from sympy.core.function import AppliedUndef
from sympy.printing.latex import LatexPrinter

from jeffreys_sym.export.latex_names import latex_name
from jeffreys_sym.export.latex_width import width

Names = Mapping[Any, str]

_TALL = re.compile(r"\\(frac|int|sum|prod|binom|begin|left)(?![a-z])")
_HEADS = {
    **{name: f"\\{name}" for name in ("log", "sin", "cos", "tan", "cot", "sinh", "cosh", "tanh", "coth")},
    **{f"a{name}": rf"\arc{name}" for name in ("sin", "cos", "tan")},
    **{name: rf"\operatorname{{{name}}}" for name in ("erf", "erfc", "erfi", "sech", "Ei")},
    **{f"a{name}": rf"\operatorname{{ar{name}}}" for name in ("sinh", "cosh", "tanh", "coth")},
    **{"gamma": r"\Gamma", "uppergamma": r"\Gamma", "lowergamma": r"\gamma", "loggamma": r"\log\Gamma"},
    **{"beta": r"\mathrm{B}", "zeta": r"\zeta", "digamma": r"\psi", "trigamma": r"\psi_{1}"},
    **{"sign": r"\operatorname{sgn}", "Min": r"\min", "Max": r"\max", "elliptic_k": "K"},
}
# Functions whose first argument is a subscript.
_ORDERED = {f"bessel{letter}": letter.upper() for letter in "ijky"}
_ORDERED |= {"polygamma": r"\psi", "expint": "E", "polylog": r"\operatorname{Li}"}
_POWER_ON_NAME = ("log", "sin", "cos", "tan", "cot", "sinh", "cosh", "tanh", "coth")
_FENCED = (sp.Abs, sp.binomial, sp.floor, sp.ceiling)
_OPEN_ENDED = (sp.Integral, sp.Sum, sp.Product, sp.Determinant)
# In points: a wider exponent is set as exp(...), and a wider factor may stand beside its fraction.
_SHORT_EXPONENT, _SHORT_FACTOR = 60, 70


def bracket(tex: str) -> str:
    return rf"\left({tex}\right)" if _TALL.search(tex) else f"({tex})"


def _is_negative(term: Expr) -> bool:
    return bool(term.as_coeff_Mul()[0].is_extended_negative)


def _negated(term: Expr) -> Expr:
    """Minus the term, with no sum multiplied out."""
    coefficient, factors = term.as_coeff_Mul()
    rest = [] if factors is S.One else list(Mul.make_args(factors))
    return Mul._from_args(rest if coefficient is S.NegativeOne else [-coefficient, *rest])


def _is_monomial(term: Expr) -> bool:
    powers = (factor.as_base_exp() for factor in Mul.make_args(term) if not factor.is_Integer)
    return all(base.is_Symbol and power.is_Integer and power > 0 for base, power in powers)


class ArithmeticPrinter(LatexPrinter):
    """`labels` holds the LaTeX of the symbols and subexpressions that have been given a name."""

    def __init__(self, everything: Iterable[Basic], names: Names | None = None) -> None:
        super().__init__()
        atoms = {atom for expr in everything for atom in expr.atoms(Symbol, sp.NumberSymbol)}
        self.symbols = sorted((atom for atom in atoms if atom.is_Symbol), key=default_sort_key)
        self._given = {getattr(key, "name", key): tex for key, tex in (names or {}).items()}
        self.labels: dict[Basic, str] = {S.EulerGamma: r"\gamma_{\mathrm{E}}"}
        self.seen: Counter[Basic] = Counter()
        self._printed: dict[Basic, tuple[str, Counter[Basic]]] = {}
        plain = {symbol.name for symbol in self.symbols if not isinstance(symbol, Dummy)}
        self._e_is_taken = "e" in plain
        if "pi" in plain and S.Pi in atoms:
            self._given.setdefault("pi", r"\varpi")
        for symbol in self.symbols:
            if isinstance(symbol, Dummy) and symbol.name in plain:
                self.labels[symbol] = rf"\tilde{{{latex_name(symbol.name)}}}"

    def tex(self, expr: Any) -> str:
        return str(self._print(expr))

    def peek(self, expr: Basic) -> str:
        """The LaTeX, without counting it as printed."""
        if expr not in self._printed:
            outer, self.seen = self.seen, Counter([expr])
            self._printed[expr] = self._afresh(expr), self.seen
            self.seen = outer
        return self._printed[expr][0]

    def label(self, expr: Basic, tex: str | None) -> str | None:
        """Give a subexpression a name, or take it away. Returns the name that it had."""
        self._printed.clear()
        old = self.labels.pop(expr, None)
        if tex is not None:
            self.labels[expr] = tex
        return old

    def _print(self, expr: Any, **options: Any) -> str:
        if options or not isinstance(expr, Basic):
            return str(super()._print(expr, **options))
        tex = self.peek(expr)
        self.seen.update(self._printed[expr][1])
        return tex

    def _afresh(self, expr: Basic) -> str:
        if expr in self.labels:
            return self.labels[expr]
        if isinstance(expr, sp.Function | sp.Min | sp.Max) and (head := self._head(expr)):
            return head[0] + self._arguments(head[1])
        return str(super()._print(expr))

    def name(self, name: str, index: str = "") -> str:
        if name in self._given:
            return f"{{{self._given[name]}}}_{{{index}}}" if index else self._given[name]
        if (stem := name.rstrip("'")) in self._given and not index:
            return f"{{{self._given[stem]}}}{name[len(stem) :]}"
        return latex_name(name, index)

    def _print_Symbol(self, expr: Symbol, style: str = "plain") -> str:
        return self.name(expr.name)

    def _print_Indexed(self, expr: Any) -> str:
        return self.name(expr.base.name, ",".join(map(self.tex, expr.indices)))

    def _print_Exp1(self, expr: Expr, exp: None = None) -> str:
        return r"\exp(1)" if self._e_is_taken else "e"

    def _print_Rational(self, expr: Any) -> str:
        sign = "-" * (expr.p < 0)
        return str(expr.p) if expr.q == 1 else rf"{sign}\frac{{{abs(expr.p)}}}{{{expr.q}}}"

    # Sums

    def signed_terms(self, expr: Expr) -> list[tuple[str, Expr]]:
        """Positive terms first; then special functions first; 1 leads in 1 + e^x but not in n + 1."""
        terms = expr.as_ordered_terms() if len(expr.args) < 200 else list(expr.args)
        polynomial = all(_is_monomial(term) for term in terms if not term.is_Number)

        def place(term: Expr) -> tuple[bool, int]:
            if term.is_Number:
                return _is_negative(term), -1 if term is S.One and not polynomial else 2
            return _is_negative(term), 0 if term.has(sp.Function) else 1

        signed = [("-", _negated(t)) if _is_negative(t) else ("+", t) for t in sorted(terms, key=place)]
        if signed[0][0] == "-":  # -a(b - c) - d reads better as a(c - b) - d.
            for place_of, (_, term) in enumerate(signed):
                if (turned := self._turned(term)) is not None:
                    return [("+", turned), *signed[:place_of], *signed[place_of + 1 :]]
        return signed

    def _turned(self, term: Expr) -> Expr | None:
        """Minus the term, by turning round a difference in it."""
        factors = list(Mul.make_args(term))
        for place, factor in enumerate(factors):
            if self._is_sum(factor) and any(map(_is_negative, factor.args)):
                return Mul._from_args([*factors[:place], -factor, *factors[place + 1 :]])
        return None

    def term(self, sign: str, term: Expr) -> str:
        return bracket(self.tex(term)) if sign == "-" and self._is_sum(term) else self.tex(term)

    def _over(self, expr: Expr) -> int:
        """The q of a short sum such as n/q + 1/q."""
        below = {getattr(term.as_coeff_Mul()[0], "q", 1) for term in expr.args}
        plain = all(_is_monomial(term.as_coeff_Mul()[1]) for term in expr.args)
        return int(below.pop()) if len(below) == 1 and plain and len(expr.args) <= 4 else 1

    def _print_Add(self, expr: Expr, order: None = None) -> str:
        if (below := self._over(expr)) > 1:
            above = Add(*(term * below for term in expr.args))
            if all(map(_is_negative, above.args)):
                return rf"-\frac{{{self.tex(-above)}}}{{{below}}}"
            return rf"\frac{{{self.tex(above)}}}{{{below}}}"
        (sign, first), *rest = self.signed_terms(expr)
        others = "".join(f" {sign} {self.term(sign, term)}" for sign, term in rest)
        return sign.strip("+") + self.term(sign, first) + others

    # Products and powers

    def _is_sum(self, expr: Expr) -> bool:
        return bool(expr.is_Add) and expr not in self.labels

    def _print_Mul(self, expr: Expr) -> str:
        return self._product(Mul.make_args(expr))

    def _product(self, factors: Iterable[Expr]) -> str:
        coefficient, above, below = S.One, [], []
        for factor in factors:
            if factor.is_Rational:
                coefficient *= factor
            elif not factor.is_Pow or factor in self.labels:
                above.append((factor, S.One))
            elif _is_negative(factor.exp):
                below.append((factor.base, _negated(factor.exp)))
            else:
                above.append(factor.args)
        sign, top, bottom = "-" if coefficient < 0 else "", abs(coefficient.p), coefficient.q
        # SymPy writes 1/sqrt(2*pi) as sqrt(2)/(2*sqrt(pi)).
        for base, power in list(above):
            if base.is_Integer and base > 1 and power.is_Rational and power < 1 and bottom % base.p == 0:
                above.remove((base, power))
                below.append((base, 1 - power))
                bottom //= base.p
        if not below and bottom == 1:
            return sign + self._line(top, above, alone=not sign)
        # A long or tall factor stands beside the fraction, at full size.
        beside = [pair for pair in above if self._stands_beside(*pair)]
        if not below:
            beside = [p for p in above if p in beside or width(self.peek(p[0])) > _SHORT_FACTOR]
        if any(power is S.Half for _, power in beside):
            beside = [pair for pair in above if pair in beside or pair[1] is S.Half]
        above = [pair for pair in above if pair not in beside]
        only_roots = above and below and all(power is S.Half for _, power in above + below)
        if only_roots and (top == bottom == 1 or not all(base.is_number for base, _ in above)):
            under = [base for base, _ in above], [base for base, _ in below]
            number = "" if top == bottom else f"{self.tex(sp.Rational(top, bottom))} "
            fraction = rf"{sign}{number}\sqrt{{{self._radicand(*under)}}}"
        else:
            fraction = rf"{sign}\frac{{{self._line(top, above)}}}{{{self._line(bottom, below)}}}"
        return f"{fraction} {self._line(1, beside, alone=False)}" if beside else fraction

    def _stands_beside(self, base: Expr, power: Expr) -> bool:
        if base in self.labels:
            return False
        if isinstance(base, sp.exp):
            return self.peek(base).startswith(r"\exp")
        if base.has(*_OPEN_ENDED, sp.Piecewise):
            return True
        if not base.is_Add or width(self.peek(base)) <= _SHORT_FACTOR:
            return False
        if power is S.One:
            return any(self.peek(term).lstrip("-").startswith(r"\frac") for term in base.args)
        return r"\frac" in self.peek(base)

    def _radicand(self, above: Sequence[Expr], below: Sequence[Expr] = ()) -> str:
        """What several roots hold, as one product."""
        factors = []
        for bases, power in ((above, 1), (below, -1)):
            for base in bases:
                for factor in [base] if base in self.labels else Mul.make_args(base):
                    # Evaluation would rewrite a named part, or turn 1/exp(x) into exp(-x).
                    plain = factor.is_Rational or (factor.is_Pow and factor not in self.labels)
                    factors.append(factor if power == 1 else sp.Pow(factor, -1, evaluate=bool(plain)))
        return self._product(factors)

    def _line(self, number: int, powers: Sequence[tuple[Expr, Expr]], alone: bool = True) -> str:
        """A product with no fraction bar. If it is `alone`, a single sum needs no brackets."""
        powers = sorted(powers, key=self._factor_order)
        if alone and number == 1 and len(powers) == 1 and powers[0][1] is S.One:
            return self.tex(powers[0][0])
        parts = [str(number)] if number != 1 or not powers else []
        for place, (base, power) in enumerate(powers):
            roots = [b for b, p in powers if p == power] if power.is_Rational and power.p == 1 else []
            if power is not S.One and len(roots) > 1:
                # A root with a number in it leads, as in sqrt(2 pi) sigma. Any other follows.
                if base == roots[0 if roots[0].is_number else -1]:
                    inside = self._radicand(roots)
                    parts.append(
                        rf"\sqrt{{{inside}}}" if power is S.Half else f"{bracket(inside)}^{{1/{power.q}}}"
                    )
            elif power is not S.One:
                parts.append(self._power(base, power))
            else:
                closed = not isinstance(base, _OPEN_ENDED) or place == len(powers) - 1 or base in self.labels
                tex = self.tex(base)
                parts.append(tex if closed and not self._is_sum(base) and tex[0] != "-" else bracket(tex))
        return parts[0] + "".join(map(_joined, parts, parts[1:]))

    def _factor_order(self, pair: tuple[Expr, Expr]) -> tuple[Any, ...]:
        base, power = pair
        if base in self.labels and not base.is_Atom:  # Before a bracket, a name would look like a function.
            return 7, default_sort_key(Symbol(self.labels[base]))
        if isinstance(base, _OPEN_ENDED) or base.has(sp.Piecewise):
            rank = 9
        elif isinstance(base, sp.log):  # What follows a logarithm could be read as part of its argument.
            rank = 8
        elif base.is_Rational or base.is_NumberSymbol:
            rank = 0 if base.is_Rational and power.is_Rational else 1
        elif base.is_Symbol or base.is_Indexed:
            rank = 2
        elif base.is_Add:
            rank = 6 if base.has(sp.Function) else 3
        else:
            rank = 5 if isinstance(base, sp.exp) else 4
        return rank, default_sort_key(base)

    def _print_Pow(self, expr: Expr) -> str:
        return self._print_Mul(expr) if _is_negative(expr.exp) else self._power(*expr.args)

    def _exponent(self, power: Expr) -> str:
        """One fraction in a superscript is set with a slash."""
        tex = self.tex(power)
        simple = r"\\?[A-Za-z0-9]+(?:_\{\w+\})?'*"
        return re.sub(rf"^(-?)\\frac\{{([^{{}}+-]+)\}}\{{({simple})\}}$", r"\1\2/\3", tex)

    def _power(self, base: Expr, power: Expr) -> str:
        if power is S.Half:
            return rf"\sqrt{{{self.tex(base)}}}"
        tex, raised = self.tex(base), self._exponent(power)
        if base in self.labels or base.is_Symbol or base.is_Indexed or base.is_NumberSymbol:
            tex = f"{{{tex}}}" if "'" in tex or "^" in tex else tex
            tex = (
                bracket(tex)
                if base.is_Symbol and re.search(r"[-+/ ]", self._given.get(base.name, ""))
                else tex
            )
        elif type(base).__name__ in _POWER_ON_NAME and power.is_Integer:
            head = _HEADS[type(base).__name__]
            return f"{head}^{{{raised}}}{tex[len(head) :]}"
        elif not (base.is_Integer and base > 0) and not isinstance(base, _FENCED):
            tex = tex if base.is_Function and self._head(base) else bracket(tex)
        return f"{tex}^{{{raised}}}"

    def _print_ExpBase(self, expr: Expr, exp: None = None) -> str:
        inline = self._exponent(expr.args[0])
        if self._e_is_taken or _TALL.search(inline) or width(inline) > _SHORT_EXPONENT:
            return r"\exp" + bracket(self.peek(expr.args[0]))
        return f"e^{{{inline}}}"

    # Functions

    def _arguments(self, args: Iterable[Basic]) -> str:
        inside = bracket(", ".join(map(self.tex, args)))
        return r"\!" + inside if inside.startswith(r"\left") else inside

    def _head(self, expr: Any) -> tuple[str, Sequence[Expr]] | None:
        """The name of a function that is printed as name(arguments), and those arguments."""
        name, args = type(expr).__name__, expr.args
        if isinstance(expr, AppliedUndef):
            return latex_name(name), args
        if name in _HEADS:
            return _HEADS[name], args
        if name == "polygamma" and args[0] == 0:
            return r"\psi", args[1:]
        if name in _ORDERED:
            return f"{_ORDERED[name]}_{{{self._exponent(args[0])}}}", args[1:]
        if name == "zeta_derivative":
            return self._primed(r"\zeta", args[0]), args[1:2] if args[2] == 1 else args[1:]
        if name == "betainc" and args[2] == 0:
            return rf"\mathrm{{B}}_{{{self._exponent(args[3])}}}", args[:2]
        return None

    def _primed(self, head: str, order: Expr) -> str:
        return head + "'" * int(order) if order in (1, 2, 3) else f"{{{head}}}^{{({self.tex(order)})}}"


def _joined(before: str, after: str) -> str:
    """A factor with the space before it. Words and roots need one, and two numbers need a dot."""
    if after[0].isdigit():
        return rf" \cdot {after}"
    wordy = (r"\mathrm", r"\text")
    spaced = before.startswith((*wordy, r"\sqrt")) or before.endswith("!") or after.startswith(wordy)
    return rf"\, {after}" if spaced else f" {after}"
