"""From a SymPy expression to the nodes of an `ExactGraph`, operation for operation."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from functools import reduce

import sympy as sp
from sympy import Add, Basic, Expr, Mul, S, Symbol
from sympy.core.function import AppliedUndef

from jeffreys_sym.errors import UnsupportedError
from jeffreys_sym.functions import FUNCTIONS
from jeffreys_sym.numerics.complements import by_complement
from jeffreys_sym.numerics.custom_operations import by_sympy, free_symbols, of_matrices
from jeffreys_sym.numerics.exact_graph import ExactGraph
from jeffreys_sym.numerics.graph import Node
from jeffreys_sym.numerics.graph_derivatives import derivative
from jeffreys_sym.numerics.operations import Formula, Operation

PIECEWISE = "Piecewise"
"""The data of a "where" that chooses between the pieces of a formula. A limit stays on its own piece."""
_HIGHEST_PAIRED_POWER = 4
"""A power of Γ up to this is taken apart into ratios. A higher one would make too many."""


def _applying(op: str) -> Formula:
    return lambda *args: args[0].apply(op, *args[1:])


def _folding(op: str) -> Formula:
    return lambda *args: reduce(lambda a, b: a.apply(op, b), args)


def _of_inverse(op: str) -> Formula:
    return lambda z: (1 / z).apply(op)


def _sinh(z: Node) -> Node:
    return (z.apply("exp") - (-z).apply("exp")) / 2


def _cosh(z: Node) -> Node:
    return (z.apply("exp") + (-z).apply("exp")) / 2


_SAME_NAME = "exp log sign floor sin cos tan asin acos atan atan2 tanh asinh acosh atanh"
_ELEMENTARY: dict[type, Formula] = {
    **{getattr(sp, op): _applying(op) for op in _SAME_NAME.split()},
    sp.Abs: abs,
    sp.ceiling: lambda z: -(-z).apply("floor"),
    sp.frac: lambda z: z - z.apply("floor"),
    sp.Mod: _applying("mod"),
    sp.Max: _folding("max"),
    sp.Min: _folding("min"),
    sp.Heaviside: lambda z, middle: z.graph.where(z.apply("eq", 0), middle, z.apply("positive")),
    sp.DiracDelta: lambda z, *_: z.graph.node(0),
    sp.KroneckerDelta: _applying("eq"),
    sp.StrictLessThan: _applying("lt"),
    sp.StrictGreaterThan: lambda a, b: b.apply("lt", a),
    sp.LessThan: _applying("le"),
    sp.GreaterThan: lambda a, b: b.apply("le", a),
    sp.Equality: _applying("eq"),
    sp.Unequality: lambda a, b: a.apply("eq", b).apply("not"),
    sp.Not: _applying("not"),
    sp.And: _folding("and"),
    sp.Or: _folding("or"),
    sp.Xor: lambda *args: reduce(lambda a, b: (a - b) ** 2, args),
    sp.ITE: _applying("where"),
    sp.cot: lambda z: z.apply("cos") / z.apply("sin"),
    sp.sec: lambda z: 1 / z.apply("cos"),
    sp.csc: lambda z: 1 / z.apply("sin"),
    sp.sinc: lambda z: z.graph.where(z.apply("eq", 0), 1, z.apply("sin") / z),
    sp.acot: _of_inverse("atan"),
    sp.asec: _of_inverse("acos"),
    sp.acsc: _of_inverse("asin"),
    sp.sinh: _sinh,
    sp.cosh: _cosh,
    sp.coth: lambda z: 1 / z.apply("tanh"),
    sp.sech: lambda z: 1 / _cosh(z),
    sp.csch: lambda z: 1 / _sinh(z),
    sp.acoth: _of_inverse("atanh"),
}


class _ComplexError(Exception):
    """The expression holds the imaginary unit."""


class Translator:
    """Turns expressions into nodes of one graph.

    `nested` makes the data of the node of an `Integral` or a `Sum`. The `variables` take the levels 1, 2, ... in
    order. Any other symbol, and each expression in `given`, is an input of level 0.
    """

    def __init__(
        self, nested: Callable[[Expr], object], variables: Sequence[Symbol] = (), given: Iterable[Basic] = ()
    ) -> None:
        self.graph, self._nested = ExactGraph(), nested
        self.given: dict[Basic, Node] = {expr: self.graph.symbol(expr) for expr in given}
        self._bound = {symbol: self.graph.symbol(symbol, level) for level, symbol in enumerate(variables, 1)}
        self._nodes: dict[Basic, Node] = self.given | self._bound
        self._guard = self.graph.one
        """Whether the piece that is being translated is the one that applies."""

    def __call__(self, expr: Basic) -> Node:
        """The node of a real expression, which may pass through complex values."""
        try:
            return self._node(expr)
        except _ComplexError:
            if not (expr.is_Add or expr.is_Mul):
                return self._custom(*by_sympy(expr, free_symbols(expr)))
        # Real terms and factors are kept out of the slow part.
        real = [self._node(arg) for arg in expr.args if not arg.has(S.ImaginaryUnit)]
        rest = expr.func(*(arg for arg in expr.args if arg.has(S.ImaginaryUnit)), evaluate=False)
        node = self._custom(*by_sympy(rest, free_symbols(rest))) if rest.func is expr.func else self(rest)
        return self.graph.sum([*real, node]) if expr.is_Add else self.graph.product([*real, node])

    def _node(self, expr: Basic) -> Node:
        node = self._nodes.get(expr)
        if node is None:
            node = self._nodes[expr] = self._translated(expr)
        return node

    def _translated(self, expr: Basic) -> Node:
        graph = self.graph
        if expr.is_Symbol or isinstance(expr, sp.Indexed):
            return self.given.setdefault(expr, graph.symbol(expr))
        if expr.is_Atom:
            return self._constant(expr)
        if expr.is_Add:
            other = by_complement(expr)
            return graph.sum(map(self._node, expr.args)) if other is None else self._node(other)
        if expr.is_Mul:
            return self._product(expr.args)
        if expr.is_Pow:
            return self._node(expr.base) ** self._node(expr.exp)
        if isinstance(expr, sp.Piecewise):
            return self._piecewise(expr)
        if isinstance(expr, sp.Integral | sp.Sum):
            return graph(
                "nested", *(self._guarded(self._node(s)) for s in free_symbols(expr)), data=self._nested(expr)
            )
        if isinstance(expr, sp.Determinant | sp.Trace):
            return self._custom(*of_matrices(expr))
        if isinstance(expr, sp.Derivative):
            return reduce(derivative, map(self._node, expr.variables), self._node(expr.expr))
        if isinstance(expr, sp.Subs):
            return self._substituted(expr)
        return self._function(expr)

    def _piecewise(self, expr: sp.Piecewise) -> Node:
        tests, result = [self._node(piece.cond) for piece in expr.args], self.graph.node(math.nan)
        for k, (value, _) in reversed(list(enumerate(expr.args))):
            inner = self
            if value.has(sp.Integral, sp.Sum) and any(test.level > 0 for test in tests):
                inner = self._afresh()
                inner._guard = self.graph.product([self._guard, tests[k], *(1 - test for test in tests[:k])])
            result = self.graph("where", tests[k], inner._node(value), result, data=PIECEWISE)
        return result

    def _guarded(self, argument: Node) -> Node:
        """An inner integral may take long to fail outside its own piece, where a NaN makes it stop at once."""
        return self.graph.where(self._guard, argument, math.nan) if argument.level > 0 else argument

    def _afresh(self, bound: Mapping[Symbol, Node] | None = None) -> Translator:
        """A translator into the same graph, with these further variables, that has seen no expression."""
        inner = copy(self)
        inner._bound = self._bound | dict(bound or {})
        inner._nodes = self.given | inner._bound
        return inner

    def _function(self, expr: Basic) -> Node:
        if isinstance(expr, AppliedUndef):
            raise UnsupportedError(f"The function {expr.func} has no values.", "Replace it by a formula.")
        if isinstance(expr, sp.re | sp.im | sp.arg | sp.conjugate) or (
            isinstance(expr, sp.Abs) and expr.has(S.ImaginaryUnit)
        ):
            return self._custom(*by_sympy(expr, free_symbols(expr)))
        if expr.func in _ELEMENTARY:
            return _ELEMENTARY[expr.func](*map(self._node, expr.args))
        if (other := _by_identity(expr)) is not expr:
            return self._node(other)
        if (special := FUNCTIONS.get(expr.func)) and special.nodes:
            node = special.nodes(*map(self._node, _arguments(expr)))
            if node is not None:
                return node
        if not expr.is_Function:
            raise UnsupportedError(
                f"{expr} has no numeric form.", "Write it with functions and inequalities."
            )
        return self._custom(*by_sympy(expr, [arg for arg in _arguments(expr) if arg.free_symbols]))

    def _custom(self, operation: Operation, arguments: Sequence[Basic]) -> Node:
        return self.graph("custom", *map(self._node, arguments), data=operation)

    def _constant(self, expr: Basic) -> Node:
        if expr is S.ImaginaryUnit:
            raise _ComplexError
        if expr is S.true or expr is S.false:
            return self.graph.node(bool(expr))
        return self.graph.node(math.nan) if expr is S.ComplexInfinity else self.graph.exact(expr)

    def _substituted(self, expr: sp.Subs) -> Node:
        """Each variable is a node of its own that equals its value, so that a derivative can be taken by it."""
        pairs = zip(expr.variables, expr.point, strict=True)
        return self._afresh({v: self.graph("exact", self._node(p), data=v) for v, p in pairs})._node(
            expr.expr
        )

    def _product(self, factors: Sequence[Expr]) -> Node:
        nodes: list[Node] = []
        tops: list[_Terms] = []
        bottoms: list[_Terms] = []
        for base, power in (pair for factor in factors for pair in _powers(factor)):
            if isinstance(base, sp.gamma) and power.is_Integer and abs(power) <= _HIGHEST_PAIRED_POWER:
                (tops if power > 0 else bottoms).extend([_terms(base.args[0])] * abs(int(power)))
            else:
                nodes.append(self._node(base) ** self._node(power))
        return self.graph.product(nodes + self._gamma_factors(tops, bottoms))

    def _gamma_factors(self, tops: list[_Terms], bottoms: list[_Terms]) -> list[Node]:
        """Gamma functions whose arguments grow together are paired, as their logarithms would cancel."""

        def shared_levels(pair: tuple[_Terms, _Terms]) -> list[int]:
            common = [term for term, number in pair[0].items() if pair[1].get(term) == number]
            return sorted((self._node(term).level for term in common if term is not S.One), reverse=True)

        nodes = []
        while tops and bottoms:
            top, bottom = max(((top, bottom) for top in tops for bottom in bottoms), key=shared_levels)
            if not shared_levels((top, bottom)):
                break
            tops.remove(top)
            bottoms.remove(bottom)
            difference = {term: top.get(term, S.Zero) - bottom.get(term, S.Zero) for term in top | bottom}
            nodes.append(self.graph("gamma ratio", *map(self._sum, (top, bottom, difference))))
        nodes += [self._sum(top).apply("gamma") for top in tops]
        return nodes + [self._sum(bottom).apply("rgamma") for bottom in bottoms]

    def _sum(self, terms: Mapping[Expr, Expr]) -> Node:
        return self.graph.sum(self._node(number) * self._node(term) for term, number in terms.items())


_Terms = dict[Expr, Expr]
"""A sum, as the number that multiplies each of its terms."""


def _terms(expr: Expr) -> _Terms:
    found: _Terms = {}
    for number, term in (term.as_coeff_Mul() for term in Add.make_args(expr)):
        found[term] = found.get(term, S.Zero) + number
    return found


def _by_identity(expr: Basic) -> Basic:
    special = FUNCTIONS.get(expr.func)
    return special.identity(*expr.args) if special and special.identity and not special.nodes else expr


def _powers(factor: Expr) -> list[tuple[Expr, Expr]]:
    """A factor as bases and exponents, with a function such as a binomial coefficient taken apart."""
    base, power = factor.args if factor.is_Pow else (factor, S.One)
    if not power.is_Integer or (other := _by_identity(base)) is base:
        return [(base, power)]
    return [(inner, power * own) for part in Mul.make_args(other) for inner, own in _powers(part)]


def _arguments(function: Basic) -> list[Expr]:
    """The arguments of a function, with those inside the tuples of a hypergeometric one."""
    return [
        leaf for arg in function.args for leaf in (_arguments(arg) if isinstance(arg, sp.Tuple) else [arg])
    ]
