"""Convergence by a bound that is a product of powers of polynomials.

The domain is cut into cells on which each argument of a function keeps its sign, and each cell is mapped onto
positive variables. There a function of one argument is bounded by its orders at 0 and at infinity, and
exp(−z) falls faster than any power of z. `degrees` then decides whether the bound is integrable.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial

import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.algebra.attempts import ask, attempt, by_signs
from jeffreys_sym.algebra.convert import Converter
from jeffreys_sym.algebra.generators import Unknown
from jeffreys_sym.algebra.rational import Rat
from jeffreys_sym.algebra.tidy import tidy
from jeffreys_sym.budget import allowance, spend
from jeffreys_sym.calculus.convergence.degrees import Growth, Monomials, critical_rays
from jeffreys_sym.calculus.convergence.ends import is_locally_bounded
from jeffreys_sym.calculus.convergence.improper_integral import OPEN, Convergence, ImproperIntegral
from jeffreys_sym.calculus.convergence.orders import log_order, power_and_rest
from jeffreys_sym.calculus.convergence.rational_arguments import arguments_in, is_rational_in, sums_in
from jeffreys_sym.domains import Domain, Range, limit, log_of, sign
from jeffreys_sym.domains.cells import Cell, split
from jeffreys_sym.domains.products import factors_in
from jeffreys_sym.steps import Step, Steps

MOST_WORK = 80_000
# A logarithm is bounded by this small power, and exp(z) from below by this large multiple of z.
# Either choice only loses proofs that are very close to the edge.
SMALL, LARGE = sympy.Rational(1, 1000), 1000
_Y = sympy.Dummy("y", positive=True)


@dataclass(frozen=True)
class _Tail:
    """As y tends to an end, log |f(y)| ≤ power·log y + exponent(y) + a constant."""

    power: Expr
    exponent: Expr = S.Zero
    """A polynomial in y at infinity, or in 1/y at 0."""
    rapid: bool = False
    """Whether that still holds with any other power."""


def _tail(function: Expr, side: int, ambient: Domain) -> _Tail:
    """The bound on a function of y at infinity, if `side` is 1, or at 0. Raises `Unknown` if none is found."""
    small = sympy.Dummy(positive=True)
    if (terms := log_order(function.xreplace({_Y: small**-side}), small, ambient)) is None:
        raise Unknown
    power, rest = power_and_rest(terms, small)
    polynomial, others = sympy.sift(
        sympy.Add.make_args(rest), lambda t: is_rational_in(t, [small]), binary=True
    )
    tail, rest = _Tail(-side * power, sympy.Add(*polynomial).xreplace({small: _Y**-side})), sympy.Add(*others)
    if rest == 0:
        return tail
    beside_log, beside_y = (
        limit(rest * unit, small, S.Zero, -1, ambient) for unit in (-1 / sympy.log(small), small)
    )
    if beside_log == 0:
        return replace(tail, power=tail.power + side * SMALL)
    if beside_log is not S.NegativeInfinity:
        raise Unknown
    return replace(
        tail, rapid=True, exponent=tail.exponent - (LARGE * _Y**side if beside_y is beside_log else 0)
    )


def _tails(function: Expr, ambient: Domain) -> tuple[_Tail, _Tail]:
    """The bounds at 0 and at infinity of a function of y that is bounded between them."""
    if not is_locally_bounded(function, Domain((Range(_Y, S.Zero),)), ambient):
        raise Unknown
    return _tail(function, -1, ambient), _tail(function, 1, ambient)


def powers_at_ends(function: Expr, symbol: Symbol, ambient: Domain) -> tuple[Expr, Expr] | None:
    """Numbers p and q such that the function is at most a multiple of y^p below 1, and of y^q above."""
    tails = attempt(lambda: _tails(function.xreplace({symbol: _Y}), ambient))
    if tails is None or any(tail.exponent != 0 or not tail.power.is_Rational for tail in tails):
        return None
    return tails[0].power, tails[1].power


class _Bound:
    """An upper bound on an integrand in one cell. Each method raises `Unknown` or `Undecided` if it finds none."""

    def __init__(
        self,
        convert: Converter,
        cell: Mapping[Symbol, Expr],
        ambient: Domain,
        tails: dict[Expr, tuple[_Tail, _Tail]],
    ) -> None:
        """`cell` gives each variable in the positive ones, which `convert` reads after the ambient symbols."""
        self._field, self._cell, self._ambient, self._known_tails = convert.field, cell, ambient, tails
        self._variables = list(cell)
        positive = [value for symbol, value in self._field.symbols.items() if symbol not in ambient.symbols]
        self._gens = [max(value.gens) for value in positive]
        self._convert = Converter(self._field, {symbol: convert(image) for symbol, image in cell.items()})
        self._one = Growth.one(len(cell))
        self._powers: dict[Growth, Expr] = defaultdict(lambda: S.Zero)
        self._decays: list[Growth] = []
        """The integrand falls faster than any power of each of these."""
        self._exponent = Rat.of(0)
        for (symbol, _), value, gen in zip(cell.items(), positive, self._gens, strict=True):
            self._powers[self._growth(value * self._field.diff(self._convert(symbol), gen))] += 1

    def is_integrable(self, integrand: Expr) -> bool:
        """Whether the bound on the integrand falls along every ray, with the Jacobian of the cell."""
        by_argument: dict[Expr, Expr] = defaultdict(lambda: S.One)
        for factor in factors_in(integrand):
            self._multiply(factor, by_argument)
        for argument, function in by_argument.items():
            self._multiply_by_function(function, argument)
        self._split_exponent()
        sums = [side for g in self._powers for side in (g.above, g.below)] + [
            g.above | g.below for g in self._decays
        ]
        for ray in critical_rays(sums):
            if not any(growth.degree(ray) > 0 for growth in self._decays):
                degree = sympy.Add(*(S(growth.degree(ray)) * power for growth, power in self._powers.items()))
                if sign(degree, self._ambient) != -1:
                    return False
        return True

    def _multiply(self, factor: Expr, by_argument: dict[Expr, Expr]) -> None:
        variables, (base, power) = self._variables, factor.as_base_exp()
        base = base.args[0] if isinstance(base, sympy.Abs) else base
        if not factor.has(*variables):
            return
        if base is S.Exp1 and self._is_rational(power):
            self._exponent += self._convert(power)
        elif not power.has(*variables) and self._is_rational(base):
            self._powers[self._growth(self._convert(base))] += power
        elif found := self._as_function(factor):
            by_argument[found[1]] *= found[0]
        elif base is S.Exp1:
            self._multiply_by_exponential(power, by_argument)
        elif power.has(*variables):
            raise Unknown
        else:
            self._powers[self._size(base, _sign_of(power, self._ambient))] += power

    def _multiply_by_exponential(self, exponent: Expr, by_argument: dict[Expr, Expr]) -> None:
        """exp(c·log f) gives a power of f for the constant part of c. What is left must be negative."""
        for log in (f for f in sympy.Mul.make_args(exponent) if isinstance(f, sympy.log)):
            constant, rest = sympy.expand(exponent / log).as_independent(*self._variables, as_Add=True)
            for factor in factors_in(log.args[0] ** constant):
                self._multiply(factor, by_argument)
            exponent = rest * log
            break
        if exponent != 0:
            if self._field.sign(self._convert(exponent)) != -1:
                raise Unknown
            if (size := attempt(lambda: self._size(exponent, -1))) is not None:
                self._decays.append(size)

    def _is_rational(self, expr: Expr) -> bool:
        """Whether it is rational in the variables on this cell, where corners such as |x − μ| are resolved."""
        if any(part.has(*self._variables) for part in expr.atoms(sympy.exp, sympy.log)):
            return False
        value = attempt(lambda: self._convert(expr))
        return value is not None and all(self._field.moving(value, gen) in ([], [gen]) for gen in self._gens)

    def _as_function(self, expr: Expr) -> tuple[Expr, Expr] | None:
        """The expression as a function of a positive y, and the rational function of the variables that y is."""
        used = [symbol for symbol in self._variables if expr.has(symbol)]
        own = self._cell[used[0]].free_symbols - set(self._ambient.symbols)
        if len(used) == len(own) == 1 and not expr.has(*OPEN):
            return expr.xreplace({used[0]: self._cell[used[0]].xreplace({min(own): _Y})}), min(own)
        arguments = arguments_in(expr, self._variables)
        value = self._convert(arguments[0])
        value = self._field.abs(value * self._field.signs.decide(value) / self._constant_factor(value))
        ratios = {argument: tidy(self._field, self._convert(argument) / value) for argument in arguments}
        if any(not ratio.free_symbols <= set(self._ambient.symbols) for ratio in ratios.values()):
            return None
        return expr.xreplace({argument: ratio * _Y for argument, ratio in ratios.items()}), tidy(
            self._field, value
        )

    def _constant_factor(self, value: Rat) -> Rat:
        return Rat.of(abs(self._field.factored(value)[0]))

    def _tails(self, function: Expr) -> tuple[_Tail, _Tail]:
        if function not in self._known_tails:
            self._known_tails[function] = _tails(function, self._ambient)
        return self._known_tails[function]

    def _multiply_by_function(self, function: Expr, argument: Expr) -> None:
        """With the orders p at 0 and q at infinity, a function is at most a multiple of y^p·(1 + y)^(q − p)."""
        (low, high), y = self._tails(function), self._growth(self._convert(argument))
        self._powers[y] += low.power
        self._powers[self._one + y] += high.power - low.power
        self._exponent += self._convert((low.exponent + high.exponent).xreplace({_Y: argument}))
        self._decays += [y ** Fraction(side) for side, tail in ((-1, low), (1, high)) if tail.rapid]

    def _size(self, expr: Expr, side: int) -> Growth:
        """An upper bound on |expr| if `side` is 1, and a lower bound if it is −1."""
        if self._is_rational(expr):
            return self._growth(self._convert(expr))
        if found := self._as_function(expr):
            tails, y = self._tails(found[0] ** side), self._growth(self._convert(found[1]))
            if any(tail.exponent != 0 or not tail.power.is_Rational for tail in tails):
                raise Unknown
            low, high = (Fraction(tail.power.p, tail.power.q) * side for tail in tails)
            return y**low * (self._one + y) ** (high - low)
        if expr.is_Pow and expr.exp.is_Rational:
            return self._size(expr.base, side if expr.exp > 0 else -side) ** Fraction(expr.exp.p, expr.exp.q)
        if expr.is_Mul or (expr.is_Add and (side > 0 or self._share_a_sign(expr.args))):
            first, *others = (self._size(arg, side) for arg in expr.args)
            for other in others:
                first = first * other if expr.is_Mul else first + other
            return first
        raise Unknown

    def _share_a_sign(self, terms: Sequence[Expr]) -> bool:
        return {self._field.sign(self._convert(term)) for term in terms} in ({1}, {-1})

    def _monomials(self, polynomial: Rat) -> dict[int | None, Monomials]:
        """The exponents of the terms with each sign, which is `None` if it is unknown."""
        found = defaultdict(set)
        for powers, coefficient in polynomial.collect(self._gens).items():
            if not self._field.uses(coefficient).isdisjoint(self._gens):
                raise Unknown
            found[self._field.sign(coefficient)].add(tuple(map(Fraction, powers)))
        return {side: frozenset(monomials) for side, monomials in found.items() if side != 0}

    def _growth(self, value: Rat) -> Growth:
        """That of a rational function whose terms cannot cancel, above or below."""
        above, below = self._monomials(value.numer), self._monomials(value.denom)
        if len(above) != 1 or len(below) != 1 or None in above | below:
            raise Unknown
        return Growth(*above.values(), *below.values())

    def _split_exponent(self) -> None:
        """The positive terms of the exponent must be bounded. The integrand falls with the negative ones."""
        below = self._growth(self._exponent.denom).above
        terms = self._monomials(self._exponent.numer * self._field.signs.decide(self._exponent.denom))
        if not all(Growth(terms[side], below).is_bounded() for side in terms.keys() - {-1}):
            raise Unknown
        if -1 in terms:
            self._decays.append(Growth(terms[-1], below))


def _sign_of(power: Expr, ambient: Domain) -> int:
    if not (found := sign(power, ambient)):
        raise Unknown
    return found


def by_majorant(integral: ImproperIntegral) -> Convergence | None:
    """Convergence, in the variables as they are, or else in the logs of those that are scales."""
    if integral.integrand.has(*OPEN) or any(span.integer for span in integral.over.ranges):
        return None
    for form, changes in _forms(integral):
        with allowance(MOST_WORK):
            cells = attempt(partial(_bounded_cells, form))
        if cells is not None:
            text = (
                f"{'In these variables, the' if changes else 'The'} ranges are cut into {cells} "
                f"cell{'s' * (cells > 1)}, on which each argument of a function keeps its sign. There, each factor is "
                "bounded by its orders at the ends of its argument. The product of the bounds is integrable at every "
                "end and along every ridge between them."
            )
            return Convergence(
                True, "it has an integrable bound", Steps(Step("A bound", text, tuple(changes.items())))
            )
    return None


def _forms(integral: ImproperIntegral) -> Iterator[tuple[ImproperIntegral, dict[Symbol, Expr]]]:
    """The integral with each power whose exponent varies as an exponential, and then with s = exp(m) in log s."""
    variables, domain = integral.over.symbols, integral.ambient + integral.over
    integrand = integral.integrand.replace(
        lambda part: part.is_Pow and part.exp.has(*variables),
        lambda p: sympy.exp(p.exp * sympy.log(p.base), evaluate=False),
    ).replace(sympy.log, lambda arg: log_of(arg, domain))
    yield replace(integral, integrand=integrand), {}
    for span in integral.over.ranges:
        if (span.low, span.high) == (0, S.Infinity) and integrand.has(sympy.log(span.symbol)):
            log = sympy.Dummy(f"log_{span.symbol.name}", real=True)
            image = {span.symbol: sympy.exp(log)}
            ranges = tuple(Range(log) if r is span else r.xreplace(image) for r in integral.over.ranges)
            over = Domain(ranges, tuple(c.xreplace(image) for c in integral.over.constraints))
            yield replace(integral, integrand=integrand.xreplace(image) * sympy.exp(log), over=over), image


def _bounded_cells(integral: ImproperIntegral) -> int | None:
    """The number of cells, if the integrand has an integrable bound on each."""
    positive = Domain(tuple(Range(sympy.Dummy(positive=True), S.Zero) for _ in integral.over.ranges))
    cases = by_signs(
        integral.ambient,
        lambda field: split(field, integral.over, lambda *cell: _mapped(integral, positive.symbols, *cell)),
    )
    for facts, cells in cases:
        ambient, tails = integral.ambient.where(facts), dict[Expr, tuple[_Tail, _Tail]]()
        questions = (partial(_is_integrable, integral.integrand, cell, ambient, tails) for cell in cells)
        if not all(ask(ambient + positive, question) for question in questions):
            return None
    return max(len(cells) for _, cells in cases)


def _is_integrable(
    integrand: Expr,
    cell: Mapping[Symbol, Expr],
    ambient: Domain,
    tails: dict[Expr, tuple[_Tail, _Tail]],
    convert: Converter,
) -> bool:
    return _Bound(convert, cell, ambient, tails).is_integrable(integrand)


def _mapped(
    integral: ImproperIntegral, positive: Sequence[Symbol], cell: Cell, convert: Converter
) -> dict[Symbol, Expr]:
    """Each variable as a function of positive ones. Raises `Undecided` where the cell must be cut."""
    field, variables = cell.field, integral.over.symbols
    parts = dict.fromkeys(
        [*sums_in(integral.integrand, variables), *arguments_in(integral.integrand, variables)]
    )
    spend(len(parts) ** 2)
    factors = dict.fromkeys(f for part in parts for f in field.factored(convert(part))[1])
    gens = [interval.var for interval in cell.intervals]
    linear = [
        f for f in factors if f.gens & set(gens) and all(sum(powers) <= 1 for powers in f.collect(gens))
    ]
    # Cutting in the middle first keeps the chain of cuts short.
    doubtful = sorted(
        (f for f in linear if field.sign(f) is None), key=lambda f: f.constant_term() / f.leading
    )
    for factor in (*doubtful[len(doubtful) // 2 :], *(i.value for i in cell.intervals if i.whole_line)):
        field.signs.decide(factor)
    images: dict[Expr, Expr] = {}
    for interval, t in zip(cell.intervals, positive, strict=True):
        low, high = (None if end is None else tidy(field, end).xreplace(images) for _, end in interval.ends)
        images[tidy(field, interval.value)] = (
            high - t if low is None else low + t if high is None else (low + high * t) / (1 + t)
        )
    return dict(zip(cell.symbols, images.values(), strict=True))
