"""One expression in LaTeX, as the literature would print it."""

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
    **{"sign": r"\operatorname{sgn}", "Min": r"\min", "Max": r"\max"},
}
# Functions whose first argument is a subscript.
_ORDERED = {f"bessel{letter}": letter.upper() for letter in "ijky"}
_ORDERED |= {"polygamma": r"\psi", "expint": "E", "polylog": r"\operatorname{Li}"}
_POWER_ON_NAME = ("log", "sin", "cos", "tan", "cot", "sinh", "cosh", "tanh", "coth")
_OPEN_ENDED = (sp.Integral, sp.Sum, sp.Product, sp.Determinant)
# In points: a wider exponent is set as exp(...), and a wider radicand keeps a root of its own.
_SHORT_EXPONENT, _SHORT_RADICAND = 60, 70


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


class Printer(LatexPrinter):
    """`labels` holds the LaTeX of the symbols and subexpressions that have been given a name."""

    def __init__(self, everything: Iterable[Basic], names: Names | None = None) -> None:
        super().__init__()
        atoms = {atom for expr in everything for atom in expr.atoms(Symbol, sp.NumberSymbol)}
        self.symbols = sorted((atom for atom in atoms if atom.is_Symbol), key=default_sort_key)
        self._given = {getattr(key, "name", key): tex for key, tex in (names or {}).items()}
        self.labels: dict[Basic, str] = {S.EulerGamma: r"\gamma_{\mathrm{E}}"}
        self.seen: Counter[Basic] = Counter()
        self._peeked: dict[Basic, str] = {}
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
        if expr not in self._peeked:
            seen, self.seen = self.seen, Counter()
            self._peeked[expr] = self.tex(expr)
            self.seen = seen
        return self._peeked[expr]

    def label(self, expr: Basic, tex: str | None) -> str | None:
        """Give a subexpression a name, or take it away. Returns the name that it had."""
        self._peeked.clear()
        old = self.labels.pop(expr, None)
        if tex is not None:
            self.labels[expr] = tex
        return old

    def _print(self, expr: Any, **options: Any) -> str:
        if isinstance(expr, Basic):
            self.seen[expr] += 1
            if expr in self.labels:
                return self.labels[expr]
            if isinstance(expr, sp.Function | sp.Min | sp.Max) and (head := self._head(expr)):
                return head[0] + self._arguments(head[1])
        return str(super()._print(expr, **options))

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
        coefficient, above, below = S.One, [], []
        for factor in Mul.make_args(expr):
            if factor.is_Rational:
                coefficient *= factor
            elif factor.is_Pow and _is_negative(factor.exp):
                below.append((factor.base, _negated(factor.exp)))
            else:
                above.append(factor.args if factor.is_Pow else (factor, S.One))
        sign, top, bottom = "-" if coefficient < 0 else "", abs(coefficient.p), coefficient.q
        # SymPy writes 1/sqrt(2*pi) as sqrt(2)/(2*sqrt(pi)).
        for base, power in list(above):
            if base.is_Integer and power is S.Half and bottom % base.p == 0:
                above.remove((base, power))
                below.append((base, power))
                bottom //= base.p
        if above and below and all(power is S.Half for _, power in above + below) and top == bottom == 1:
            inside = (self._line(1, [(base, S.One) for base, _ in side]) for side in (above, below))
            return sign + r"\sqrt{{\frac{{{}}}{{{}}}}}".format(*inside)
        if not below and bottom == 1:
            return sign + self._line(top, above, alone=not sign)
        # A long or tall factor stands beside the fraction, at full size.
        beside = [pair for pair in above if self._stands_beside(*pair)]
        if not below:
            beside = [p for p in above if p in beside or width(self.peek(p[0])) > _SHORT_RADICAND]
        above = [pair for pair in above if pair not in beside]
        fraction = rf"{sign}\frac{{{self._line(top, above)}}}{{{self._line(bottom, below)}}}"
        return f"{fraction} {self._line(1, beside, alone=False)}" if beside else fraction

    def _stands_beside(self, base: Expr, power: Expr) -> bool:
        if base in self.labels:
            return False
        if isinstance(base, sp.exp):
            return self.peek(base).startswith(r"\exp")
        if base.is_Add and power is not S.One:
            return r"\frac" in self.peek(base) and width(self.peek(base)) > _SHORT_RADICAND
        return bool(base.has(*_OPEN_ENDED, sp.Piecewise))

    def _line(self, number: int, powers: Sequence[tuple[Expr, Expr]], alone: bool = True) -> str:
        """A product with no fraction bar. If it is `alone`, a single sum needs no brackets."""
        powers = sorted(powers, key=self._factor_order)
        if alone and number == 1 and len(powers) == 1 and powers[0][1] is S.One:
            return self.tex(powers[0][0])
        roots = [b for b, power in powers if power is S.Half and width(self.peek(b)) <= _SHORT_RADICAND]
        parts = [str(number)] if number != 1 or not powers else []
        for place, (base, power) in enumerate(powers):
            if power is S.Half and base in roots:
                # A root with a number in it leads, as in sqrt(2 pi) sigma. Any other follows.
                if base == roots[0 if roots[0].is_number else -1]:
                    parts.append(rf"\sqrt{{{self._line(1, [(root, S.One) for root in roots])}}}")
            elif power is not S.One:
                parts.append(self._power(base, power))
            else:
                closed = not isinstance(base, _OPEN_ENDED) or place == len(powers) - 1 or base in self.labels
                tex = self.tex(base)
                parts.append(tex if closed and not self._is_sum(base) and tex[0] != "-" else bracket(tex))
        return parts[0] + "".join(map(_joined, parts, parts[1:]))

    def _factor_order(self, pair: tuple[Expr, Expr]) -> tuple[Any, ...]:
        base, power = pair
        if isinstance(base, _OPEN_ENDED) or base.has(sp.Piecewise):
            rank = 7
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
        elif not (base.is_Integer and base > 0) and not isinstance(base, sp.Abs):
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

    def _print_Derivative(self, expr: Any) -> str:
        if isinstance(expr.expr, AppliedUndef) and expr.expr.args == tuple(set(expr.variables)):
            head = self._primed(latex_name(expr.expr.name), expr.derivative_count)
            return head + self._arguments(expr.expr.args)
        return str(super()._print_Derivative(expr))

    def _print_Subs(self, expr: Any) -> str:
        inner = expr.expr
        arbitrary = isinstance(inner, sp.Derivative) and isinstance(inner.expr, AppliedUndef)
        if arbitrary and len(expr.variables) == 1 and inner.expr.args == tuple(expr.variables):
            head = self._primed(latex_name(inner.expr.name), inner.derivative_count)
            return head + self._arguments(expr.point)
        return str(super()._print_Subs(expr))

    def _print_factorial(self, expr: Expr, exp: None = None) -> str:
        tex = self.tex(expr.args[0])
        return f"{tex if expr.args[0].is_Symbol else bracket(tex)}!"

    def _print_binomial(self, expr: Expr, exp: None = None) -> str:
        return r"\binom{{{}}}{{{}}}".format(*map(self.tex, expr.args))

    def _print_Abs(self, expr: Expr, exp: None = None) -> str:
        return rf"\left|{self.tex(expr.args[0])}\right|"

    def _body(self, expr: Expr) -> str:
        return self._line(1, [(expr, S.One)], alone=not expr.is_Add)

    def _print_Integral(self, expr: Any) -> str:
        signs = [
            r"\int" + (f"_{{{self._exponent(ends[0])}}}^{{{self._exponent(ends[1])}}}" if ends[1:] else "")
            for _, *ends in reversed(expr.limits)
        ]
        differentials = "".join(rf"\, d{self.tex(limit[0])}" for limit in expr.limits)
        return f"{' '.join(signs)} {self._body(expr.function)}{differentials}"

    def _print_Sum(self, expr: Any) -> str:
        signs = [r"\sum_{{{}={}}}^{{{}}}".format(*map(self.tex, limit)) for limit in reversed(expr.limits)]
        return f"{' '.join(signs)} {self._body(expr.function)}"

    # Tables and conditions

    def _print_MatrixBase(self, expr: Any) -> str:
        rows = (" & ".join(map(self.tex, row)) for row in expr.tolist())
        style = r"\displaystyle " if expr.shape == (1, 1) else ""
        return r"\begin{pmatrix} " + style + r" \\[1ex] ".join(rows) + r" \end{pmatrix}"

    def _print_Determinant(self, expr: Any) -> str:
        return rf"\det {self.tex(expr.arg)}"

    def _print_Piecewise(self, expr: Expr) -> str:
        rows = (
            f"{self.tex(value)} & "
            + (r"\text{otherwise}" if when is S.true else rf"\text{{if }} {self.tex(when)}")
            for value, when in expr.args
        )
        return r"\begin{cases} " + r" \\ ".join(rows) + r" \end{cases}"

    def _connected(self, expr: Basic, word: str) -> str:
        args = sorted(expr.args, key=default_sort_key)
        parts = (bracket(self.tex(a)) if isinstance(a, sp.And | sp.Or) else self.tex(a) for a in args)
        return rf" \text{{ {word} }} ".join(parts)

    def _print_And(self, expr: Basic) -> str:
        return self._connected(expr, "and")

    def _print_Or(self, expr: Basic) -> str:
        return self._connected(expr, "or")


def _joined(before: str, after: str) -> str:
    """A factor with the space before it. Words and roots need one, and two numbers need a dot."""
    if after[0].isdigit():
        return rf" \cdot {after}"
    wordy = (r"\mathrm", r"\text")
    spaced = before.startswith((*wordy, r"\sqrt")) or before.endswith("!") or after.startswith(wordy)
    return rf"\, {after}" if spaced else f" {after}"
