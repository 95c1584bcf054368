"""From SymPy trees to nodes."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import sympy
from mpmath.libmp import NoConvergence
from sympy import Add, Basic, Dummy, Expr, Float, Integral, Mul, S, Sum, Symbol
from sympy.core.function import AppliedUndef

from jeffreys_sym.errors import UnsupportedError
from jeffreys_sym.numerics.quadrature.functions import exp
from jeffreys_sym.numerics.quadrature.graph import Graph, Node, call, where
from jeffreys_sym.numerics.wide import Wide, from_log

SLOW_ELEMENTS = 20_000
"""The most elements that we evaluate one at a time."""


def _log(z: Node) -> Node:
    return z.args[0] if z.op == "exp" else call("log", z)


def _above(a: Node, b: Node) -> Node:
    return call("positive", a - b)


def _unequal(a: Node, b: Node) -> Node:
    return call("sign", a - b) ** 2


def _tanh(z: Node) -> Node:
    return 1 - 2 / (1 + exp(2 * z))


def _atanh(z: Node) -> Node:
    return (_log(1 + z) - _log(1 - z)) / 2


def _beta_between(a: Node, b: Node, low: Node, high: Node) -> Node:
    if high is high.graph.one:
        return call("incomplete beta", b, a, 1 - low)
    upper = call("incomplete beta", a, b, high)
    return upper if low is low.graph.zero else upper - call("incomplete beta", a, b, low)


def _harmonic(n: Node, m: Node | None = None) -> Node:
    if m is None or m is n.graph.one:
        return call("polygamma", 0, n + 1) + np.euler_gamma
    return call("zeta", 0, 1, m) - call("zeta", 0, n + 1, m)


_SAME_NAME = (
    "exp sign floor sin cos asin acos atan asinh atan2 erf erfc erfinv erfcinv loggamma polygamma "
    "uppergamma lowergamma Ei besseli besselk besselj bessely"
)
_RULES: dict[str, Callable[..., Node]] = {
    **{name: (lambda *args, name=name: call(name, *args)) for name in _SAME_NAME.split()},
    "log": _log,
    "Abs": lambda z: call("sign", z) * z,
    "ceiling": lambda z: -call("floor", -z),
    "frac": lambda z: z - call("floor", z),
    "Mod": lambda a, b: call("mod", a, b),
    "Heaviside": lambda z, middle: where(call("sign", z), call("positive", z), middle),
    "Max": lambda *args: reduce(lambda a, b: where(_above(a, b), a, b), args),
    "Min": lambda *args: reduce(lambda a, b: where(_above(a, b), b, a), args),
    "KroneckerDelta": lambda a, b: 1 - _unequal(a, b),
    "StrictGreaterThan": _above,
    "StrictLessThan": lambda a, b: _above(b, a),
    "GreaterThan": lambda a, b: 1 - _above(b, a),
    "LessThan": lambda a, b: 1 - _above(a, b),
    "Equality": lambda a, b: 1 - _unequal(a, b),
    "Unequality": _unequal,
    "Not": lambda a: 1 - a,
    "And": lambda *args: reduce(lambda a, b: call("and", a, b), args),
    "Or": lambda *args: 1 - reduce(lambda a, b: call("and", a, b), [1 - arg for arg in args]),
    "ITE": where,
    "tan": lambda z: call("sin", z) / call("cos", z),
    "cot": lambda z: call("cos", z) / call("sin", z),
    "sec": lambda z: 1 / call("cos", z),
    "csc": lambda z: 1 / call("sin", z),
    "sinc": lambda z: where(call("sign", z), call("sin", z) / z, 1.0),
    "acot": lambda z: call("atan", 1 / z),
    "asec": lambda z: call("acos", 1 / z),
    "acsc": lambda z: call("asin", 1 / z),
    "sinh": lambda z: (exp(z) - exp(-z)) / 2,
    "cosh": lambda z: (exp(z) + exp(-z)) / 2,
    "tanh": _tanh,
    "coth": lambda z: 1 / _tanh(z),
    "sech": lambda z: 2 / (exp(z) + exp(-z)),
    "csch": lambda z: 2 / (exp(z) - exp(-z)),
    "acosh": lambda z: 2 * call("asinh", ((z - 1) / 2) ** 0.5),
    "atanh": _atanh,
    "acoth": lambda z: _atanh(1 / z),
    "erfi": lambda z: 2 / math.sqrt(math.pi) * exp(z**2) * call("dawson", z),
    "erf2": lambda a, b: call("erf", b) - call("erf", a),
    "digamma": lambda z: call("polygamma", 0, z),
    "trigamma": lambda z: call("polygamma", 1, z),
    "harmonic": _harmonic,
    "expint": lambda n, z: z ** (n - 1) * call("uppergamma", 1 - n, z),
    "betainc": _beta_between,
    "betainc_regularized": lambda a, b, low, high: (
        _beta_between(a, b, low, high) * call("gamma ratio", a + b, a, b) / call("gamma", b)
    ),
    "elliptic_k": lambda m: call("elliptic k", 1 - m),
    "LambertW": lambda z, branch=0.0: call("lambert", branch, z),
    "zeta": lambda s, a=1.0: call("zeta", 0, a, s),
    "zeta_derivative": lambda n, s, a: call("zeta", n, a, s),
}

_Linear = dict[Expr, Expr]
"""A sum, as the number that multiplies each term."""

# For each function, its gamma factors: the power, the multiple of each argument, and a constant.
_GAMMAS: dict[str, list[tuple[int, tuple[int, ...], int]]] = {
    "gamma": [(1, (1,), 0)],
    "factorial": [(1, (1,), 1)],
    "beta": [(1, (1, 0), 0), (1, (0, 1), 0), (-1, (1, 1), 0)],
    "binomial": [(1, (1, 0), 1), (-1, (0, 1), 1), (-1, (1, -1), 1)],
    "RisingFactorial": [(1, (1, 1), 0), (-1, (1, 0), 0)],
    "FallingFactorial": [(1, (1, 0), 1), (-1, (1, -1), 1)],
}


def _combined(weighted: Sequence[tuple[int, _Linear]]) -> _Linear:
    total: _Linear = {}
    for weight, terms in weighted:
        for term, number in terms.items():
            total[term] = total.get(term, S.Zero) + weight * number
    return {term: number for term, number in total.items() if number != 0}


def _linear(expr: Expr) -> _Linear:
    pairs = (term.as_coeff_Mul() for term in Add.make_args(expr))
    return _combined([(1, {term: number}) for number, term in pairs])


class Translator:
    """Turns expressions into nodes of one graph. The variables take the levels 1, 2, ... in order."""

    def __init__(self, variables: Sequence[Symbol], integral: Callable[[Expr], Any]) -> None:
        self.graph = Graph()
        self.given: dict[Symbol, Node] = {}
        self._integral = integral
        self._nodes: dict[Basic, Node] = {
            symbol: self.graph.node("symbol", (), symbol, level) for level, symbol in enumerate(variables, 1)
        }

    def __call__(self, expr: Basic) -> Node:
        node = self._nodes.get(expr)
        if node is None:
            node = self._nodes[expr] = self._translate(expr)
        return node

    def whole(self, expr: Any) -> Node:
        """As a call, for a whole expression, which may pass through complex values."""
        expr = S(expr)
        try:
            return self(expr)
        except _ComplexError:
            if not (expr.is_Add or expr.is_Mul):
                return self._by_element(expr, free_symbols(expr))
        # Real terms and factors are kept out of the slow part.
        real = [self(arg) for arg in expr.args if not arg.has(S.ImaginaryUnit)]
        rest = expr.func(*(arg for arg in expr.args if arg.has(S.ImaginaryUnit)), evaluate=False)
        node = self._by_element(rest, free_symbols(rest)) if rest.func is expr.func else self.whole(rest)
        return self.graph.total([*real, node]) if expr.is_Add else self.graph.product([*real, node])

    def _translate(self, expr: Basic) -> Node:
        graph, name = self.graph, type(expr).__name__
        if expr.is_Symbol or name == "Indexed":
            return self.given.setdefault(expr, graph.node("symbol", (), expr, 0))
        if expr.is_Atom:
            return self._number(expr)
        if expr.is_Add:
            return graph.total([self(term) for term in expr.args])
        if expr.is_Mul or name in _GAMMAS:
            return self._product(Mul.make_args(expr))
        if expr.is_Pow:
            return self(expr.base) ** self(expr.exp)
        if isinstance(expr, AppliedUndef):
            raise UnsupportedError(f"The function {expr.func} has no values. Replace it by a formula.")
        if name == "Piecewise":
            result = graph.lift(math.nan)
            for value, condition in reversed(expr.args):
                result = where(self(condition), self(value), result)
            return result
        if isinstance(expr, Integral | Sum):
            nested = self._integral(expr)
            return graph.node("opaque", tuple(self(symbol) for symbol in nested.symbols), nested)
        if name == "Abs" and expr.has(S.ImaginaryUnit):
            return self._by_element(expr, free_symbols(expr))
        if name in _RULES:
            return _RULES[name](*[self(arg) for arg in expr.args])
        if name == "elliptic_e" and len(expr.args) == 1:
            return call("elliptic e", self(expr.args[0]))
        if name in ("re", "im", "arg", "conjugate") or not expr.is_Function:
            return self._by_element(expr, free_symbols(expr))
        return self._by_element(expr, _operands(expr))

    def _number(self, expr: Basic) -> Node:
        if expr is S.ImaginaryUnit:
            raise _ComplexError
        if expr is S.true or expr is S.false:
            return self.graph.lift(float(bool(expr)))
        if expr is S.ComplexInfinity:
            return self.graph.lift(math.nan)
        if not expr.is_Rational:
            return self.graph.lift(float(expr))
        if abs(expr.p.bit_length() - expr.q.bit_length()) < 1000:
            return self.graph.lift(expr.p / expr.q)
        return exp(self.graph.lift(math.log(abs(expr.p)) - math.log(expr.q))) * (1 if expr.p > 0 else -1)

    def _product(self, factors: Sequence[Expr]) -> Node:
        nodes: list[Node] = []
        gammas: dict[bool, list[_Linear]] = {True: [], False: []}
        for factor in factors:
            base, power = factor.args if factor.is_Pow else (factor, S.One)
            rule = _GAMMAS.get(type(base).__name__)
            if rule is None or not power.is_Integer or abs(power) > 4:
                nodes.append(self(factor))
                continue
            args = [_linear(arg) for arg in base.args]
            for sign, multiples, constant in rule * abs(int(power)):
                padded = args if len(args) == len(multiples) else args * 2
                terms = [*zip(multiples, padded, strict=True), (constant, {S.One: S.One})]
                gammas[sign * int(power) > 0].append(_combined(terms))
        return self.graph.product(nodes + self._gamma_factors(gammas[True], gammas[False]))

    def _gamma_factors(self, tops: list[_Linear], bottoms: list[_Linear]) -> list[Node]:
        """Gamma functions whose arguments grow together are paired, as their logarithms would cancel."""

        def shared(pair: tuple[_Linear, _Linear]) -> list[int]:
            common = [term for term, number in pair[0].items() if pair[1].get(term) == number]
            return sorted((self(term).level for term in common if term is not S.One), reverse=True)

        nodes = []
        while tops and bottoms:
            top, bottom = max(((top, bottom) for top in tops for bottom in bottoms), key=shared)
            if not shared((top, bottom)):
                break
            tops.remove(top)
            bottoms.remove(bottom)
            difference = _combined([(1, top), (-1, bottom)])
            nodes.append(call("gamma ratio", self._sum(top), self._sum(bottom), self._sum(difference)))
        nodes += [call("gamma", self._sum(top)) for top in tops]
        return nodes + [1 / call("gamma", self._sum(bottom)) for bottom in bottoms]

    def _sum(self, terms: Mapping[Expr, Expr]) -> Node:
        return self.graph.total([self(number) * self(term) for term, number in terms.items()])

    def _by_element(self, expr: Expr, operands: Sequence[Expr]) -> Node:
        slots = tuple(Dummy() for _ in operands)
        function = _ByElement(expr.xreplace(dict(zip(operands, slots, strict=True))), slots)
        return self.graph.node("opaque", tuple(self(operand) for operand in operands), function)


class _ComplexError(Exception):
    """The expression holds the imaginary unit."""


def free_symbols(expr: Basic) -> tuple[Symbol, ...]:
    return tuple(
        sorted(expr.free_symbols, key=lambda symbol: (symbol.name, getattr(symbol, "dummy_index", 0)))
    )


def _operands(function: Basic) -> list[Expr]:
    """The arguments that vary, also inside the tuples of a hypergeometric function."""
    found: list[Expr] = []
    for arg in function.args:
        if isinstance(arg, sympy.Tuple):
            found += _operands(arg)
        elif arg.free_symbols:
            found.append(arg)
    return list(dict.fromkeys(found))


@dataclass(frozen=True)
class _ByElement:
    """An expression that SymPy hands to mpmath, one element at a time."""

    expr: Expr
    slots: tuple[Symbol, ...]

    def __call__(self, *args: Wide) -> Wide:
        columns = np.broadcast_arrays(np.float64(0), *(arg.plain() for arg in args))
        rows, position = np.unique(
            np.stack(columns, -1).reshape(-1, len(columns)), axis=0, return_inverse=True
        )
        if len(rows) > SLOW_ELEMENTS:
            raise UnsupportedError(
                f"{self.expr.func} is evaluated point by point, and {len(rows)} points are too many. "
                "Ask for fewer at a time, or write it with more common functions."
            )
        results = np.array([self._one(row[1:]) for row in rows])[position.reshape(columns[0].shape)]
        return from_log(results[..., 1], results[..., 0]).narrowed()

    def _one(self, row: Sequence[float]) -> tuple[float, float]:
        """A mantissa and a scale."""
        if not all(abs(value) < 1e30 for value in row):
            return math.nan, 0.0
        numbers = [Float(value, 20) for value in row]
        try:
            filled = self.expr.xreplace(dict(zip(self.slots, numbers, strict=True)))
            real, imaginary = filled.evalf(17).as_real_imag()
        except (ArithmeticError, ValueError, NoConvergence):
            return math.nan, 0.0
        if not (real.is_Number and imaginary.is_Number):
            raise UnsupportedError(f"{self.expr.func} has no numeric values. Write it with other functions.")
        if not real.is_finite or not imaginary.is_finite or abs(imaginary) > 1e-13 * abs(real):
            return math.nan, 0.0
        if real == 0 or 1e-300 < abs(real) < 1e300:
            return float(real), 0.0
        return (1.0 if real > 0 else -1.0), float(sympy.log(abs(real)))
