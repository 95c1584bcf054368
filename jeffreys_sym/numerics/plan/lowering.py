"""From a SymPy expression to operations that do not overflow or cancel without need.

A value is kept as mantissa * exp(exponent), with the exponent still a SymPy expression. So the growth of
gamma, Bessel and error functions cancels symbolically in a ratio, and a logarithm never forms the number.
"""

from __future__ import annotations

import math
from collections import ChainMap
from collections.abc import Callable, Mapping

import sympy as sp

from jeffreys_sym.errors import UnsupportedError
from jeffreys_sym.numerics.balls.ball_values import constant
from jeffreys_sym.numerics.graph import Graph, Node
from jeffreys_sym.numerics.plan import polygamma_cancellation, regrouping, written_matrices
from jeffreys_sym.numerics.plan.log_gamma_differences import first_difference, in_log_gammas, with_differences
from jeffreys_sym.numerics.plan.open_parts import Integration, OpenParts
from jeffreys_sym.numerics.plan.patches import Patches
from jeffreys_sym.numerics.plan.row_sums import Rows, is_row_sum, linear_terms, summand
from jeffreys_sym.numerics.plan.scaled import Scaled, SingularPlace
from jeffreys_sym.numerics.plan.scaled_functions import lower_function
from jeffreys_sym.numerics.plan.score_covariance import ScoreCovariance, covariance_determinant
from jeffreys_sym.numerics.spec import Observations

_LARGEST_INNER_EXPONENT = 600
"""In an integrand, a larger exponential is capped and marked as inaccurate. Then exp(-exp(z)) is 0 for any large z,
with an error and a slope of 0, where an overflow would make both NaN."""
_HIGHEST_PLAIN_POWER = 64
"""A higher power may overflow at ordinary values, so it goes into the exponent."""
_OF_MATRICES: dict[type, Callable[[Lowering, sp.Expr], Scaled]] = {
    sp.Determinant: written_matrices.determinant,
    sp.Trace: written_matrices.trace,
    ScoreCovariance: covariance_determinant,
}


class Lowering:
    """Turns SymPy expressions in the given symbols into nodes of a graph.

    If `careful`, it also takes the slow steps that only extreme arguments need.
    """

    def __init__(
        self,
        graph: Graph,
        symbols: Mapping[sp.Symbol, Node],
        observations: Observations | None = None,
        *,
        careful: bool = True,
        integration: Integration = Integration.ADAPTIVE,
    ) -> None:
        self.graph, self.careful = graph, careful
        self.symbols = ChainMap(dict(symbols))
        self.patches, self.rows = Patches(self), Rows(self, observations)
        self.open_parts = OpenParts(self, integration)
        self.depth = 0
        """How many integrals or sums lie around what is lowered here."""
        self._outer: Lowering | None = None
        self._own_form: Callable[[sp.Expr], Node | None] = lambda _: None
        self._found: dict[sp.Expr, Scaled] = {}
        self._names: dict[Node, sp.Symbol] = {}
        self._logarithmic: set[sp.Expr] = set()
        self._rewritten: set[sp.Expr] = set()

    def __call__(self, expr: sp.Expr) -> Node:
        return self.join(self.scaled(expr))

    def with_variable(self, x: sp.Symbol, node: Node, own_form: Callable[[sp.Expr], Node | None]) -> Lowering:
        """The lowering for an integrand in x. It asks `own_form` first for any part that depends on x."""
        inner = Lowering(self.graph, {}, careful=True, integration=Integration.FIXED)
        inner.symbols, inner.depth = self.symbols.new_child({x: node}), self.depth + 1
        inner._outer, inner._own_form, inner.patches.suspects = self, own_form, self.patches.suspects
        return inner

    def logarithm(self, expr: sp.Expr) -> Node:
        """An expression of which only the absolute error matters, so that its logs may be taken apart."""
        expr = regrouping.split_logs(expr, lambda factor: self.scaled(factor).mantissa.sign > 0)
        self._logarithmic.update([expr, *(f for t in sp.Add.make_args(expr) for f in sp.Mul.make_args(t))])
        return self(expr)

    def without_matrices(self, exprs: list[sp.Expr]) -> list[sp.Expr]:
        """With a name for each determinant and trace, so that nothing walks through their entries again."""
        names = {}
        for part in regrouping.subexpressions(*exprs):
            if type(part) in _OF_MATRICES:
                mantissa, exponent, _ = self.scaled(part)
                names[part] = (1 if mantissa.number == 1 else self.name(mantissa)) * sp.exp(exponent)
        return [expr.xreplace(names) for expr in exprs] if names else exprs

    def join(self, value: Scaled) -> Node:
        if value.exponent == 0:
            return value.mantissa
        g, exponent = self.graph, self.exponent(value.exponent)
        if not self.depth or exponent.high <= _LARGEST_INNER_EXPONENT:
            return value.mantissa * g("exp", exponent)
        cap = math.exp(_LARGEST_INNER_EXPONENT)
        capped, is_large = (
            g("truncated", cap, cap / 8, span=(0, cap)),
            g("lt", _LARGEST_INNER_EXPONENT, exponent),
        )
        return value.mantissa * g.where(is_large, capped, g("exp", exponent))

    def exponent(self, expr: sp.Expr) -> Node:
        """An exponent. In an integrand its terms are added as they are, so that one may be capped as in `join`."""
        if self.depth and expr.is_Add and any(term.has(sp.exp) for term in expr.args):
            return self.graph.sum(map(self, expr.args))
        return self(expr)

    def name(self, node: Node) -> sp.Symbol:
        """A symbol that stands for a node. Its name is serial, so that terms sort the same way each time."""
        if node not in self._names:
            sign = {"positive": True} if node.sign > 0 else {"real": True}
            self._names[node] = symbol = sp.Dummy(f"v{len(self._names):05}", **sign)
            self.symbols[symbol] = node
        return self._names[node]

    def condition(self, expr: sp.Basic) -> Node:
        g = self.graph
        if expr in (sp.true, sp.false):
            return g.leaf("truth", bool(expr))
        if expr.is_Relational:
            left, right = self(expr.lhs), self(expr.rhs)
            if expr.rel_op in ("==", "!="):
                return g("eq", left, right) if expr.rel_op == "==" else g("not", g("eq", left, right))
            op = "le" if "=" in expr.rel_op else "lt"
            return g(op, left, right) if "<" in expr.rel_op else g(op, right, left)
        if isinstance(expr, sp.ITE | sp.Xor):
            return self.condition(expr.to_nnf(simplify=False))
        if not isinstance(expr, sp.And | sp.Or | sp.Not):
            raise UnsupportedError(f"The condition {expr} has no numeric form. Write it as inequalities.")
        first, *others = map(self.condition, expr.args)
        for other in others:
            first = g("and" if isinstance(expr, sp.And) else "or", first, other)
        return g("not", first) if isinstance(expr, sp.Not) else first

    def scaled(self, expr: sp.Expr) -> Scaled:
        if expr not in self._found:
            self._found[expr] = self._lower(expr)
        return self._found[expr]

    def _lower(self, expr: sp.Expr) -> Scaled:
        if expr.is_Symbol:
            return Scaled(self.symbols[expr])
        if self._outer is not None and expr.free_symbols.isdisjoint(self.symbols.maps[0]):
            return self._outer.scaled(expr)
        if (node := self._own_form(expr)) is not None:
            return Scaled(node)
        if not expr.free_symbols and not expr.has(sp.Integral, sp.Sum, ScoreCovariance):
            value, exact = constant(expr)
            if expr.is_Rational and expr != 0 and not 1e-300 < abs(value) < 1e300:
                return Scaled(self.graph.node(1 if expr > 0 else -1), sp.log(abs(expr), evaluate=False))
            if exact or expr.is_Atom or 1e-300 < abs(value) < 1e300:
                return Scaled(self.graph.constant(value, exact))
        if expr.is_Add:
            return self._sum(expr)
        if expr.is_Mul:
            return self._product(expr)
        if expr.is_Pow:
            return self._power(*expr.args)
        if isinstance(expr, sp.exp):
            return Scaled(self.graph.node(1), expr.exp, self.scaled(expr.exp).poles)
        if isinstance(expr, sp.log):
            return self._log(expr)
        if expr.func in regrouping.IDENTITIES:
            return self.scaled(regrouping.IDENTITIES[expr.func](*expr.args))
        if isinstance(expr, sp.Piecewise):
            return self._piecewise(expr)
        if expr in self._logarithmic and (design := self.rows.observations) and is_row_sum(expr, design):
            term = self.logarithm(summand(expr, {t: t for t in design.varying}))
            return Scaled(self.graph("rowsum", term) if term.per_row else term * self(design.count))
        if is_row_sum(expr, self.rows.observations):
            return self.rows.total(expr)
        if type(expr) in _OF_MATRICES:
            return _OF_MATRICES[type(expr)](self, expr)
        if isinstance(expr, sp.Integral | sp.Sum):
            return self.open_parts(expr)
        mantissa, exponent = lower_function(self, expr)
        poles = [p for arg in expr.args if isinstance(arg, sp.Expr) for p in self.scaled(arg).poles]
        return Scaled(mantissa, sp.S(exponent), _distinct(poles + self.patches.poles_of_function(expr)))

    def _logarithmic_part(self, expr: sp.Expr) -> Scaled:
        return Scaled(self.logarithm(expr))

    def _piecewise(self, expr: sp.Piecewise) -> Scaled:
        g = self.graph
        lower = self._logarithmic_part if expr in self._logarithmic else self.scaled
        pieces = [(self.condition(condition), lower(piece)) for piece, condition in expr.args]
        mantissa, exponent = g.node(math.nan), g.node(0)
        for test, value in reversed(pieces):
            mantissa = g.where(test, value.mantissa if self.careful else self.join(value), mantissa)
            exponent = g.where(test, self(value.exponent) if self.careful else 0, exponent)
        return Scaled(mantissa, sp.S.Zero if exponent.number == 0 else self.name(exponent))

    def _sum(self, expr: sp.Expr) -> Scaled:
        if expr not in self._rewritten and (better := regrouping.better_sum(expr)) is not None:
            self._rewritten.add(expr)  # no identity may lead back to where it began
            return self.scaled(better)
        if (merged := self._in_one_row_sum(expr)) is not None:
            return self.scaled(merged)
        is_of_row = self.careful and self.rows.observations and expr.has(*self.rows.observations.varying)
        if (self.depth or is_of_row) and (node := with_differences(self, expr)) is not None:
            return Scaled(node)
        if self.careful and (found := regrouping.error_function_difference(expr)):
            return self._difference_of_tails(*found)
        if len(expr.free_symbols) > 1 and expr not in self._logarithmic:
            for variable, argument, rewritten in regrouping.in_one_argument(expr):
                reaches_zero = argument.has(*(end.symbol for end in self.patches.closed_ends))
                if not (reaches_zero or any(self.scaled(term).poles for term in expr.args)):
                    value = self.scaled(rewritten.xreplace({variable: self.name(self(argument))}))
                    return value._replace(poles=())
            if self.careful and (found := polygamma_cancellation.peeled(expr, self.symbols)):
                return self._with_remainders(*found)
        terms = []
        for cofactor, part in regrouping.by_variable(expr, self.symbols):
            if expr in self._logarithmic:
                self._logarithmic.add(part)
            terms.append(self._multiply([self.scaled(cofactor), self.scaled(part)]))
        total = self._add(terms)
        cancels = total.mantissa.sign == 0 and not _is_expm1(terms)
        return self.patches.apply(expr, total, cancels=cancels, absolute=expr in self._logarithmic)

    def _in_one_row_sum(self, expr: sp.Expr) -> sp.Expr | None:
        """With the singular terms in one sum over the observations, in which their poles may cancel.

        Factors such as the 1/ξ of Σ log(1 + ξx)/ξ, or the r of r Σ 1/(1 − exp(−rt)), move inside it. So do the
        terms of Σ log Γ(r + k) − n log Γ(r).
        """
        observations = self.rows.observations
        if observations is None or not expr.has(sp.Sum):
            return None
        columns = {t: t for t in observations.varying}

        def is_singular(factor: sp.Expr, total: sp.Expr) -> bool:
            if factor.has(sp.Sum) or total == 1:
                return False
            parts = [factor] if total == observations.count else [factor, summand(total, columns)]
            return any(self.scaled(part).poles for part in parts)

        terms = linear_terms(expr, observations)
        singular = [term for term in terms if is_singular(*term)]
        if self.careful and expr in self._logarithmic:
            counted = (term for term in terms if term[1] != 1 and not term[0].has(sp.Sum))
            gammas = [term for term in counted if sp.Tuple(*term).has(sp.loggamma, sp.beta)]
            if len(gammas) > 1 and first_difference(in_log_gammas(_row_of(gammas))):
                singular = list(dict.fromkeys(singular + gammas))
        sums = [total for _, total in singular if total != observations.count]
        if not sums or len({total.limits for total in sums}) > 1 or [*singular] == [(1, sums[0])]:
            return None
        others = (factor * total for factor, total in terms if (factor, total) not in singular)
        return sp.Add(*others, sums[0].func(in_log_gammas(_row_of(singular)), *sums[0].limits))

    def _difference_of_tails(self, c: sp.Expr, a: sp.Expr, b: sp.Expr) -> Scaled:
        """c (erf(a) - erf(b)), from the complementary function on the side where both may be small."""
        side = self.graph.where(self.graph("lt", self(a) + self(b), 0), -1, 1)
        first, second = (sp.erfc(self.name(side * self(x)), evaluate=False) for x in (a, b))
        return self._multiply([Scaled(side), self._add([self.scaled(c * second), self.scaled(-c * first)])])

    def _with_remainders(self, expr: sp.Expr, calls: dict[sp.Symbol, sp.Expr], depth: int) -> Scaled:
        names = {}
        for symbol, (n, argument) in ((symbol, call.args) for symbol, call in calls.items()):
            x = self.name(self(argument))
            names[symbol] = self.name(
                self(sp.polygamma(n, x) - polygamma_cancellation.leading_terms(int(n), x, depth))
            )
        return self._add([self.scaled(term.xreplace(names)) for term in sp.Add.make_args(expr)])

    def _add(self, terms: list[Scaled]) -> Scaled:
        g, poles = self.graph, _distinct([p for term in terms for p in term.poles])
        exponents = list(dict.fromkeys(term.exponent for term in terms))
        if len(exponents) == 1:
            mantissas = self.rows.with_predictor([term.mantissa for term in terms])
            return Scaled(_signed_sum(g, mantissas), exponents[0], poles)
        common = sp.Add(
            *(t for t in sp.Add.make_args(exponents[0]) if all(t in sp.Add.make_args(e) for e in exponents))
        )
        if _is_expm1(terms) and (gap := regrouping.with_ratios(exponents[1] - exponents[0])) != (
            exponents[1] - exponents[0]
        ):
            common, terms = exponents[0], [terms[0], terms[1]._replace(exponent=exponents[0] + gap)]
        nodes = [self.exponent(term.exponent - common) for term in terms]
        shift = g.node(0)
        if self.careful:
            largest = nodes[0]
            for node in dict.fromkeys(nodes[1:]):
                largest = g("max", largest, node)
            if largest in nodes:  # the ranges tell which it is, so it cancels exactly in its own term
                common = terms[nodes.index(largest)].exponent
                nodes = [self.exponent(term.exponent - common) for term in terms]
            else:
                # Any shift gives the same value, so its own error does not count.
                shift = g("exact", largest)
                common += self.name(shift)
        function = "expm1" if _is_expm1(terms) and any(n.number == 0 for n in nodes) else "exp"
        parts = [
            term.mantissa * (g(function, node - shift) if (node - shift).number != 0 else function == "exp")
            for term, node in zip(terms, nodes, strict=True)
        ]
        return Scaled(_signed_sum(g, parts), common, poles)

    def _product(self, expr: sp.Expr) -> Scaled:
        if (merged := self._in_one_row_sum(expr)) is not None:
            return self.scaled(merged)
        factors = list(expr.args)
        for symbol in dict.fromkeys(p.symbol for f in factors for p in self.scaled(f).poles):
            group = [f for f in factors if f.free_symbols == {symbol}]
            if 1 < len(group) < len(factors):
                factors = [f for f in factors if f not in group] + [sp.Mul(*group)]
        return self.patches.apply(expr, self._multiply([self.scaled(f) for f in factors]))

    def _multiply(self, factors: list[Scaled]) -> Scaled:
        above: list[Node] = []
        below, negative = [], False
        for node in (f.mantissa for f in factors):
            if node.op == "div" and node.args[0].number == 1:
                below.append(node.args[1])
            elif not node.args and node.op in ("number", "rounded") and node.high < 0:
                above.insert(0, -node)
                negative = not negative
            else:
                above.append(node)
        if not self.careful:
            above, below = self._with_one_root(above), self._with_one_root(below)
        # The factors that are data come last, so that sums over the observations share their weight.
        data = [node for node in above if self.rows.is_data(node)]
        g = self.graph
        if negative and above[0].op in ("number", "rounded") and above[0].number != 1:
            above[0], negative = -above[0], False
        product = g.product(n for n in above if n not in data) / g.product(below) * g.product(data)
        poles = _distinct([p for f in factors for p in f.poles])
        return Scaled(-product if negative else product, sp.Add(*(f.exponent for f in factors)), poles)

    def _with_one_root(self, factors: list[Node]) -> list[Node]:
        """A root costs ten products, and the caller notices if the product under it overflows."""
        roots = [n for n in factors if n.op == "sqrt" and n.args[0].sign > 0 and not n.per_row]
        if len(roots) < 2:
            return factors
        return [*(n for n in factors if n not in roots), self.graph.product(n.args[0] for n in roots) ** 0.5]

    def _power(self, base: sp.Expr, exponent: sp.Expr) -> Scaled:
        g, value = self.graph, self.scaled(base)
        if exponent.is_Rational and not (abs(exponent) > _HIGHEST_PLAIN_POWER and value.mantissa.sign > 0):
            poles = value.poles + (tuple(self.patches.zeros(base)) if exponent < 0 else ())
            power = self(abs(exponent))
            node = value.mantissa**power.number if power.number else g("pow", value.mantissa, power)
            return Scaled(node if exponent > 0 else 1 / node, value.exponent * exponent, _distinct(poles))
        if value.mantissa.sign <= 0 and exponent.is_integer:
            # Integers add exactly, and a negative base has no power at a nearby exponent to bound the error by.
            return Scaled(g("pow", self(base), g("exact", self(exponent))))
        logarithm = exponent * sp.log(base)
        if self.depth:  # x^a and x^(a - 1) then share a term, whose rounding does not count where they cancel
            number, rest = exponent.as_coeff_Add()
            logarithm = rest * sp.log(base) + number * sp.log(base)
        poles = self.scaled(logarithm).poles
        if self.depth or not (base.has(sp.Abs) or self.patches.zeros(base)):
            return Scaled(g.node(1), logarithm, poles)
        is_zero, power = g("eq", value.mantissa, 0), self(exponent)
        at_zero = g.where(g("lt", 0, power), 0, g.where(g("eq", power, 0), 1, math.inf))
        return Scaled(g.where(is_zero, at_zero, 1), self.name(g.where(is_zero, 0, self(logarithm))), poles)

    def _log(self, expr: sp.Expr) -> Scaled:
        g, argument = self.graph, expr.args[0]
        value = self.scaled(argument)
        node = g("log", value.mantissa) + self.exponent(value.exponent)
        if argument.is_Add and argument.as_coeff_Add()[0] == 1 and expr not in self._logarithmic:
            excess = self(argument - 1)
            near = g("log1p", excess)
            exact = excess.op == "neg" and excess.args[0].op == "input"
            if exact or (excess.sign > 0 and value.exponent == 0):
                node = near
            else:
                node = g.where(g("lt", abs(excess), 0.5), near, node)
        zeros = [p for p in self.patches.zeros(argument) if p.point.is_number]
        return Scaled(node, sp.S.Zero, _distinct([*value.poles, *zeros]))


def _row_of(terms: list[tuple[sp.Expr, sp.Expr]]) -> sp.Expr:
    """What one observation adds to these multiples of sums and of the count."""
    return sp.Add(*(factor * (total.function if isinstance(total, sp.Sum) else 1) for factor, total in terms))


def _distinct(poles: list[SingularPlace] | tuple[SingularPlace, ...]) -> tuple[SingularPlace, ...]:
    return tuple(dict.fromkeys(poles))


def _is_expm1(terms: list[Scaled]) -> bool:
    """Whether the sum is c (exp(a) - exp(b))."""
    if len(terms) != 2 or terms[0].exponent == terms[1].exponent:
        return False
    return terms[0].mantissa is -terms[1].mantissa


def _signed_sum(graph: Graph, terms: list[Node]) -> Node:
    """Terms of one sign are added first, which leaves a single subtraction to bound."""
    positive, unknown, negative = ([t for t in terms if t.sign == sign] for sign in (1, 0, -1))
    return graph.sum([*positive, *unknown]) - graph.sum(-t for t in negative)
