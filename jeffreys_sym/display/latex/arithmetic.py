"""Sums, products, powers and named functions in LaTeX, as the literature would print them."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import sympy as sp
from sympy import Add, Basic, Dummy, Expr, Mul, S, Symbol, default_sort_key
from sympy.core.function import AppliedUndef

from jeffreys_sym.display.latex.caching import RememberingPrinter, contents, holds
from jeffreys_sym.display.latex.matrix_notation import MatrixProduct, Outer
from jeffreys_sym.display.latex.symbols import latex_name
from jeffreys_sym.display.latex.width import width
from jeffreys_sym.functions import FUNCTIONS
from jeffreys_sym.functions.contract import Notation
from jeffreys_sym.steps import Label, Mean

Names = Mapping[Any, str]

_TALL = re.compile(r"\\(frac|int|sum|prod|binom|begin|left)(?![a-z])")
# The elementary functions. A special function's notation comes from its family in `functions/`.
_POWER_ON_NAME = ("log", "sin", "cos", "tan", "cot", "sinh", "cosh", "tanh", "coth")
_HEADS = {
    **{name: f"\\{name}" for name in (*_POWER_ON_NAME, "Phi", "phi")},
    **{f"a{name}": rf"\arc{name}" for name in ("sin", "cos", "tan")},
    **{f"a{name}": rf"\operatorname{{ar{name}}}" for name in ("sinh", "cosh", "tanh", "coth")},
    **{"sech": r"\operatorname{sech}", "sign": r"\operatorname{sgn}", "Min": r"\min", "Max": r"\max"},
}
_WHOLE_TERM_FRACTION = re.compile(
    r"(?:^|(?<=^-)|(?<= [-+] ))\\frac\{((?:[^{}]|_\{\w+\})+)\}\{(\\?[A-Za-z0-9]+(?:_\{\w+\})?'*)\}(?=$| [-+] )"
)
_ACCENTED = re.compile(r"\{?\\(?:(?:wide)?(?:hat|tilde)|bar|d?dot|vec|check|breve)(?![a-z])")
_FENCED = (sp.Abs, sp.binomial, sp.floor, sp.ceiling, Mean)
_OPEN_ENDED = (sp.Integral, sp.Sum, sp.Product, sp.Determinant)
# In points: a wider exponent is set as exp(...), and a wider factor may stand beside its fraction.
_SHORT_EXPONENT, _SHORT_FACTOR = 60, 70


def bracket(tex: str, fences: str = "()") -> str:
    """In brackets, which grow only if the content is tall."""
    left, right = fences[0], fences[1]
    return rf"\left{left}{tex}\right{right}" if _TALL.search(tex) else f"{left}{tex}{right}"


def applied(tex: str, fences: str = "()") -> str:
    """In brackets, close to the name of the function before them."""
    return r"\!" * bool(_TALL.search(tex)) + bracket(tex, fences)


def _has_own_fraction(tex: str) -> bool:
    """Whether a fraction stands outside all braces and brackets, up to the end of the group that `tex` is in."""
    depth = 0
    for token in re.findall(r"\\frac|\\[{}]|[{}()]", tex):
        depth += (token in "{(") - (token in "})")
        if depth < 0 or (depth == 0 and token == r"\frac"):
            return depth == 0
    return False


def _with_large_roots(tex: str) -> str:
    """One side of a fraction, with any fraction under a root in it kept at display size."""
    return re.sub(
        r"\\sqrt\{(?!\\displaystyle)",
        lambda root: root[0] + r"\displaystyle " * _has_own_fraction(tex[root.end() :]),
        tex,
    )


def _is_negative(term: Expr) -> bool:
    number = term.args[0] if term.is_Mul else term
    return bool(number.p < 0 if number.is_Rational else number.is_Number and number.is_extended_negative)


def _negated(term: Expr) -> Expr:
    """Minus the term, with no sum multiplied out."""
    coefficient, factors = term.as_coeff_Mul()
    rest = [] if factors is S.One else list(Mul.make_args(factors))
    return Mul(*(rest if coefficient is S.NegativeOne else [-coefficient, *rest]), evaluate=False)


def _all_negative(expr: Expr) -> bool:
    return all(map(_is_negative, Add.make_args(expr)))


def _minus(expr: Expr) -> Expr:
    return Add(*map(_negated, expr.args)) if expr.is_Add else _negated(expr)


def _is_monomial(term: Expr) -> bool:
    powers = (factor.as_base_exp() for factor in Mul.make_args(term) if not factor.is_Integer)
    return all(
        (base.is_Symbol or base.is_Indexed) and power.is_Integer and power > 0 for base, power in powers
    )


@lru_cache(maxsize=1024)
def _ordered_terms(expr: Expr) -> Sequence[Expr]:
    return tuple(expr.as_ordered_terms() if len(expr.args) < 200 else expr.args)


class ArithmeticPrinter(RememberingPrinter):
    """`everything` is all that will be printed, so that no two things are given one sign."""

    def __init__(self, everything: Iterable[Basic], names: Names | None = None) -> None:
        super().__init__()
        atoms = {atom for expr in everything for atom in contents(expr)[1]}
        self.symbols = [atom for atom in atoms if atom.is_Symbol]
        self._given = {getattr(key, "name", key): tex for key, tex in (names or {}).items()}
        self.labels[S.EulerGamma] = r"\gamma_{\mathrm{E}}"
        plain = {symbol.name for symbol in self.symbols if not isinstance(symbol, Dummy)}
        self._e_is_taken = "e" in plain
        if "pi" in plain and S.Pi in atoms:
            self._given.setdefault("pi", r"\varpi")
        for symbol in self.symbols:
            if isinstance(symbol, Dummy) and symbol.name in plain:
                self.labels[symbol] = rf"\tilde{{{latex_name(symbol.name)}}}"

    def _afresh(self, expr: Basic) -> str:
        if isinstance(expr, sp.Function | sp.Min | sp.Max) and (notation := self._notation(expr)):
            return self._call(notation)
        return super()._afresh(expr)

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
        """Positive terms first; then special functions and powers of sums; 1 leads in 1 + e^x but not in n + 1."""
        terms = [self._plainly_signed(term) for term in _ordered_terms(expr)]
        polynomial = all(_is_monomial(term) for term in terms if not term.is_Number)

        def place(term: Expr) -> tuple[bool, int]:
            if term.is_Number:
                return _is_negative(term), -1 if term is S.One and not polynomial else 2
            is_square = term.is_Pow and term.base.is_Add and term.exp.is_Integer and term.exp > 0
            return _is_negative(term), 0 if is_square or holds(term, sp.Function) else 1

        signed = [("-", _negated(t)) if _is_negative(t) else ("+", t) for t in sorted(terms, key=place)]
        if signed[0][0] == "-":  # -a(b - c) - d reads better as a(c - b) - d.
            for place_of, (_, term) in enumerate(signed):
                if (turned := self._turned(term)) is not None:
                    return [("+", turned), *signed[:place_of], *signed[place_of + 1 :]]
        return signed

    def _turned(self, term: Expr, test: Callable[[Iterable[bool]], bool] = any) -> Expr | None:
        """Minus the term, by turning round a sum in it that has any, or all, of its terms negative."""
        factors = list(Mul.make_args(term))
        for place, factor in enumerate(factors):
            if self._is_sum(factor) and test(map(_is_negative, factor.args)):
                return Mul(*factors[:place], _minus(factor), *factors[place + 1 :], evaluate=False)
        return None

    def _plainly_signed(self, term: Expr) -> Expr:
        """a(-b - c) as -a(b + c)."""
        turned = self._turned(term, all) if term.is_Mul and not self.is_named(term) else None
        return term if turned is None else self._plainly_signed(_negated(turned))

    def term(self, sign: str, term: Expr) -> str:
        return bracket(self.tex(term)) if sign == "-" and self._is_sum(term) else self.tex(term)

    def over(self, expr: Expr) -> int:
        """The q of a sum such as n/q + 1/q, where that leaves nothing tall above the bar."""
        below = {getattr(term.as_coeff_Mul()[0], "q", 1) for term in expr.args}
        if len(below) > 1 or below == {1}:
            return 1
        flat = not any(_TALL.search(self.peek(term.as_coeff_Mul()[1])) for term in expr.args)
        return int(below.pop()) if flat else 1

    def _print_Add(self, expr: Expr, order: None = None) -> str:
        if (below := self.over(expr)) > 1:
            above = Add(*(term * below for term in expr.args))
            if _all_negative(above):
                return rf"-\frac{{{self.tex(-above)}}}{{{below}}}"
            return rf"\frac{{{self.tex(above)}}}{{{below}}}"
        (sign, first), *rest = self.signed_terms(expr)
        others = "".join(f" {sign} {self.term(sign, term)}" for sign, term in rest)
        return sign.strip("+") + self.term(sign, first) + others

    # Products and powers

    def _is_sum(self, expr: Expr) -> bool:
        return bool(expr.is_Add) and not self.is_named(expr)

    def _print_Mul(self, expr: Expr) -> str:
        expr = self._plainly_signed(expr)
        # -(a - b)/c reads better as (b - a)/c.
        if _is_negative(expr) and (turned := self._turned(_negated(expr))) is not None:
            expr = turned
        return self._product(Mul.make_args(expr))

    def _with_bases_merged(self, factors: Iterable[Expr]) -> list[Expr]:
        """x·x^(a − 1) as x^a. SymPy adds only exponents that are numbers."""
        groups: dict[Expr, list[Expr]] = {}
        for factor in factors:
            groups.setdefault(
                factor.base if factor.is_Pow and not self.is_named(factor) else factor, []
            ).append(factor)
        merged: list[Expr] = []
        for base, own in groups.items():
            powers = [S.One if factor == base else factor.exp for factor in own]
            is_mixed = len(own) > 1 and not all(power.is_number for power in powers)
            merged += Mul.make_args(base ** Add(*powers)) if is_mixed else own
        return merged

    def _product(self, factors: Iterable[Expr]) -> str:
        coefficient, above, below = S.One, [], []
        for factor in self._with_bases_merged(factors):
            if factor.is_Rational:
                coefficient *= factor
            elif not factor.is_Pow or self.is_named(factor):
                above.append((factor, S.One))
            elif _all_negative(factor.exp):
                below.append((factor.base, _minus(factor.exp)))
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
        if below and all(power is S.Half for _, power in above + below):
            beside = [pair for pair in beside if not pair[0].is_Mul or holds(pair[0], *_OPEN_ENDED)]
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
            sides = (_with_large_roots(self._line(*side)) for side in ((top, above), (bottom, below)))
            fraction = sign + r"\frac{{{}}}{{{}}}".format(*sides)
        return f"{fraction} {self._line(1, beside, alone=False)}" if beside else fraction

    def _stands_beside(self, base: Expr, power: Expr) -> bool:
        if self.is_named(base):
            return False
        if isinstance(base, MatrixProduct):
            return True
        if isinstance(base, Mean):
            return bool(_TALL.search(self.peek(base)))
        if isinstance(base, sp.exp):
            return self.peek(base).startswith(r"\exp")
        if holds(base, *_OPEN_ENDED, sp.Piecewise, Outer):
            return True
        if base.is_Add and self.over(base) > 1:
            return False
        # Above a bar, a fraction would shrink.
        return (base.is_Add or power is S.Half) and _has_own_fraction(self.peek(base))

    def _radicand(self, above: Sequence[Expr], below: Sequence[Expr] = ()) -> str:
        """What several roots hold, as one product."""
        factors = []
        for bases, power in ((above, 1), (below, -1)):
            for base in bases:
                for factor in [base] if self.is_named(base) else Mul.make_args(base):
                    # Evaluation would rewrite a named part, or turn 1/exp(x) into exp(-x).
                    plain = factor.is_Rational or (factor.is_Pow and not self.is_named(factor))
                    factors.append(factor if power == 1 else sp.Pow(factor, -1, evaluate=bool(plain)))
        return self._print_Mul(
            Mul(*sorted(factors, key=lambda factor: not _is_negative(factor)), evaluate=False)
        )

    def _line(self, number: int, powers: Sequence[tuple[Expr, Expr]], alone: bool = True) -> str:
        """A product with no fraction bar. If it is `alone`, a single sum needs no brackets."""
        powers = sorted(powers, key=self._factor_order) if len(powers) > 1 else powers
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
                closed = not isinstance(base, _OPEN_ENDED) or place == len(powers) - 1 or self.is_named(base)
                tex = self.tex(base)
                parts.append(tex if closed and not self._is_sum(base) and tex[0] != "-" else bracket(tex))
        return parts[0] + "".join(map(_joined, parts, parts[1:]))

    def _factor_order(self, pair: tuple[Expr, Expr]) -> tuple[Any, ...]:
        base, power = pair
        if isinstance(base, Outer | MatrixProduct):
            return (10,)
        if self.is_named(base) and not base.is_Atom:  # Before a bracket, a name would look like a function.
            return 7, default_sort_key(Symbol(self.labels[base]))
        if isinstance(base, (*_OPEN_ENDED, Mean)) or holds(base, sp.Piecewise):
            rank = 9
        elif isinstance(base, sp.log):  # What follows a logarithm could be read as part of its argument.
            rank = 8
        elif base.is_Rational or base.is_NumberSymbol:
            rank = 0 if base.is_Rational and power.is_Rational else 1
        elif isinstance(base, Label):
            rank = 7
        elif base.is_Symbol or base.is_Indexed:
            rank = 2
        elif base.is_Add:
            rank = 6 if holds(base, sp.Function) else 3
        else:
            rank = 5 if isinstance(base, sp.exp) else 4
        return rank, default_sort_key(base)

    def _print_Pow(self, expr: Expr) -> str:
        return self._print_Mul(expr) if _is_negative(expr.exp) else self._power(*expr.args)

    def _exponent(self, power: Expr) -> str:
        """A superscript, in which each term that is one simple fraction is set with a slash."""

        def slashed(found: re.Match[str]) -> str:
            above, below = found.groups()
            return f"({above})/{below}" if re.search("[-+]", above) else f"{above}/{below}"

        return _WHOLE_TERM_FRACTION.sub(slashed, self.tex(power))

    def _power(self, base: Expr, power: Expr) -> str:
        if power is S.Half:
            return rf"\sqrt{{{self.tex(base)}}}"
        if power.is_Integer and power.p % 2 == 0 and self._is_sum(base) and _all_negative(base):
            base = _minus(base)
        tex, raised = self.tex(base), self._exponent(power)
        is_letter = base.is_Symbol or base.is_Indexed or base.is_NumberSymbol or isinstance(base, Label)
        if self.is_named(base) or is_letter:
            tex = bracket(tex) if isinstance(base, Label) and "^" in tex else tex
            if "'" in tex or "^" in tex:
                # TeX drops the braces around a lone accent, and would then see two superscripts.
                tex = f"{{{tex}{{}}}}" if _ACCENTED.match(tex) else f"{{{tex}}}"
            tex = (
                bracket(tex)
                if base.is_Symbol and re.search(r"[-+/ ]", self._given.get(base.name, ""))
                else tex
            )
        elif type(base).__name__ in _POWER_ON_NAME and power.is_Integer:
            head = _HEADS[type(base).__name__]
            return f"{head}^{{{raised}}}{tex[len(head) :]}"
        elif not (base.is_Integer and base > 0) and not isinstance(base, _FENCED):
            tex = tex if base.is_Function and self._notation(base) else bracket(tex)
        return f"{tex}^{{{raised}}}"

    def _print_ExpBase(self, expr: Expr, exp: None = None) -> str:
        inline = self._exponent(expr.args[0])
        if self._e_is_taken or _TALL.search(inline) or width(inline) > _SHORT_EXPONENT:
            return r"\exp" + applied(self.peek(expr.args[0]))
        return f"e^{{{inline}}}"

    # Functions

    def _arguments(self, args: Iterable[Basic]) -> str:
        return applied(", ".join(map(self.tex, args)))

    def _notation(self, expr: Any) -> Notation | None:
        """How a function is printed, if that is as a name before its arguments."""
        name = type(expr).__name__
        if isinstance(expr, AppliedUndef):
            return Notation(latex_name(name), expr.args)
        if name in _HEADS:
            return Notation(_HEADS[name], expr.args)
        rules = FUNCTIONS.get(type(expr))
        return rules.latex(*expr.args) if rules and rules.latex else None

    def _call(self, notation: Notation) -> str:
        head = self._primed(notation.name, S(notation.derivative)) if notation.derivative else notation.name
        if notation.subscript is not None:
            head += f"_{{{self._exponent(S(notation.subscript))}}}"
        joints = ("; " if place in notation.semicolons else ", " for place in itertools.count())
        listed = "".join(
            joint + self.tex(arg) for joint, arg in zip(joints, notation.arguments, strict=False)
        )
        return head + applied(listed[2:])

    def _primed(self, head: str, order: Expr) -> str:
        return head + "'" * int(order) if order in (1, 2, 3) else f"{{{head}}}^{{({self.tex(order)})}}"


def _joined(before: str, after: str) -> str:
    """A factor with the space before it. Words and roots need one, and two numbers need a dot."""
    if after[0].isdigit():
        return rf" \cdot {after}"
    wordy = (r"\mathrm", r"\text", r"{\mathrm", r"{\text")
    spaced = (
        before.startswith((*wordy, r"\sqrt")) or before.endswith("!") or after.startswith((*wordy, "{}_"))
    )
    return rf"\, {after}" if spaced else f" {after}"
