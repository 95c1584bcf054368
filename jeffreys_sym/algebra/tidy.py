"""The canonical form back into SymPy, written as a person would write it.

Several groupings of the terms are costed by their number of operations, and only the cheapest is built.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import combinations

import sympy as sp

from jeffreys_sym.algebra.building import multiplied
from jeffreys_sym.algebra.circular_functions import SIN
from jeffreys_sym.algebra.costs import Form, applied, power_of, product_of, sum_of, written_number
from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.gamma_functions import GAMMA
from jeffreys_sym.algebra.generators import CONSTANT, LOG, POWERS, SYMBOL, Generator
from jeffreys_sym.algebra.polynomials import Number
from jeffreys_sym.algebra.rational import ONE, ZERO, Rat, monomial, product, total
from jeffreys_sym.algebra.respelling import (
    as_product_of_roots,
    with_decay,
    with_neighbours,
    with_whole_angles,
)
from jeffreys_sym.algebra.sign_proofs import shifted

# The search for groupings is exponential. After costing this many parts of one grouping, we group only by
# special function; and after twice as many, not at all.
MOST_TRIES = 150
# The most tries for one value, times its terms. It keeps writing from outlasting the derivation.
WORK = 8_000
# A long part costs one more try for each so many terms, so that the work does not grow with its length.
TERMS_PER_TRY = 12
# A longer sum is grouped only by special function, since the other groupings would take too long to cost.
MOST_TERMS_TO_REGROUP = 120
# This many groupings of the outermost sum are each given new tries, so that the first cannot use them all up.
MOST_FRESH_GROUPINGS = 5
# A sum with more terms is first split into groups that share no symbol.
FEW_TERMS = 12
# With more terms, it is too dear to write a value in two sets of generators and compare them.
FEW_TO_COMPARE = 8
# A shorter sum gains nothing from a completed square or a division with a remainder.
FEW_TO_COMPLETE = 4
# In the outer sums these take no tries from the groupings, which may complete the same square further in.
FREE_COMPLETION_DEPTH = 2


def tidy(field: Field, value: Rat, tries: int = MOST_TRIES) -> sp.Expr:
    """The value as a short SymPy expression. `tries` limits how many groupings of its terms are compared."""
    if (number := value.number) is not None:
        return written_number(number)
    key = ("tidy", value)
    if key not in field.memo:
        writer = Writer(field, min(tries, WORK // (1 + value.length + value.denom.length)))
        field.memo[key] = writer.form(writer.respelled(field.reduce(value))).build()
    return field.memo[key]


def only_factored(field: Field, value: Rat) -> sp.Expr:
    """The value factored but not regrouped. It is quicker than `tidy`, for a result that no person will read."""
    return Writer(field, tries=0).form(field.reduce(value)).build()


def common_factor(field: Field, terms: list[Rat]) -> Rat:
    """The product of the factors that all the terms share, above the bar or below it."""
    first, *others = (field.factored(term)[1] for term in terms)
    shared = {f: [k, *(other.get(f, 0) for other in others)] for f, k in first.items()}
    return product(f ** (max(min(ks), 0) + min(max(ks), 0)) for f, ks in shared.items())


def _negated(expr: sp.Expr) -> sp.Expr:
    """Minus a sum. Where all its terms would be negative, −a·(b − c) − d is turned into a·(c − b) − d."""

    def is_negative(term: sp.Expr) -> bool:
        return bool(term.as_coeff_Mul()[0] < 0)

    terms = sp.Add.make_args(-expr)
    for term in terms if len(terms) > 1 and all(map(is_negative, terms)) else ():
        for factor in term.args:
            if factor.is_Add and any(map(is_negative, factor.args)):
                turned = sp.Mul(-1, *(-own if own is factor else own for own in term.args))
                return sp.Add(turned, *(other for other in terms if other is not term))
    return -expr


def _is_call(own: Generator) -> bool:
    return bool(own.args) and own.head not in POWERS


class Writer:
    """Finds the cheapest `Form` of a value. `tries` limits how many groupings are costed."""

    def __init__(self, field: Field, tries: int = MOST_TRIES, forms: dict[Rat, Form] | None = None) -> None:
        """`forms` has those that were found before. By default all the field's writers share them."""
        self._field = field
        self._forms: dict[Rat, Form] = field.memo.setdefault("forms", {}) if forms is None else forms
        self._most_tries = self._tries = tries
        self._depth = 0

    def respelled(self, value: Rat) -> Rat:
        """The value in the generators that print it best. Exponentials that decay are worth an operation."""
        if value.length > 4 * MOST_TERMS_TO_REGROUP:
            return value
        value = with_neighbours(self._field, with_whole_angles(self._field, value))
        decaying = with_decay(self._field, value)
        if decaying == value:
            return value
        # Between two long forms, their plainest groupings decide.
        is_short = value.length + value.denom.length <= FEW_TO_COMPARE
        costs = [
            (Writer(self._field, self._most_tries) if is_short else Writer(self._field, 0, {})).form(own).cost
            for own in (decaying, value)
        ]
        return decaying if costs[0] <= costs[1] + 1 else value

    def form(self, value: Rat) -> Form:
        """The cheapest of the candidates."""
        if value not in self._forms:
            self._tries -= 1 + value.length // TERMS_PER_TRY
            self._depth += 1
            try:
                self._forms[value] = min(self._candidates(value), key=lambda form: form.cost)
            finally:
                self._depth -= 1
        return self._forms[value]

    def _candidates(self, value: Rat) -> Iterator[Form]:
        """Ways to write the value: as a product of its factors, and as a sum in several groupings."""
        if (number := value.number) is not None:
            yield Form(number.q != 1, lambda: written_number(number))
            return
        number, factors = self._field.factored(value)
        if value.lone is not None and self._field.gens[value.lone].head not in POWERS:
            yield self._generator(self._field.gens[value.lone])
            return
        sums = [f for f, power in factors.items() if power > 0 and f.length > 1]
        irreducible = list(factors.values()) == [1] and bool(sums)
        if not irreducible:
            if (
                len(factors) == 2
                and 1 < value.length <= 3
                and value.denom.length == 1
                and value.whole_part()
                and value.denom.gens
            ):
                yield sum_of([self.form(m * c / value.denom) for c, m in value.terms()])
            yield self._factored(number, factors)
        elif self._is_tail(value) and (tail := with_neighbours(self._field, value)) != value:
            yield self.form(tail)
            return
        elif (square := as_product_of_roots(self._field, value)) is not None:
            yield self._factored(*self._field.factored(square))
        elif (joined := self._joined_logs(value)) is not None:
            yield joined
            return
        if irreducible or (len(sums) == 1 and factors[sums[0]] == 1 and self._special(sums[0])):
            yield from self._sums(value, sums[0], irreducible)

    def _is_log(self, value: Rat) -> bool:
        return value.lone is not None and self._field.gens[value.lone].head is LOG

    def _is_tail(self, value: Rat) -> bool:
        """Whether the value is like 1 ± erf, which has a name of its own such as erfc."""
        return value.length == 2 and len(value.gens) == 1 and self._field.gens[max(value.gens)].head.has_tails

    def _special(self, value: Rat) -> list[int]:
        """The generators of the value that are not symbols."""
        return sorted(g for g in value.gens if self._field.gens[g].head is not SYMBOL)

    def _generator(self, own: Generator) -> Form:
        if own.head is LOG:
            return applied(lambda arg: sp.log(arg, evaluate=False), self._positive(own.args[0]))
        args = [self.form(arg) for arg in own.args]
        weight = 0 if own.head in (SYMBOL, CONSTANT) else 2
        cost = weight + sum(arg.cost for arg in args)
        return Form(cost, lambda: own.head.written([arg.build() for arg in args], own.data))

    def _positive(self, value: Rat) -> Form:
        """|value|, with no `Abs` if its sign is known."""
        sign = self._field.sign(value)
        return self.form(value * sign) if sign else applied(sp.Abs, self.form(value))

    def _joined_logs(self, value: Rat) -> Form | None:
        """log a − 2·log b as log(a/b²), and −log a − log b as −log(ab)."""
        field = self._field
        if any(field.gens[gen].head is not LOG for gen in value.gens) or value.num.total_degree() > 1:
            return None
        if len(terms := value.terms()) > len(value.gens):
            return None
        unit = abs(field.factored(value)[0])
        if any(abs(c / unit) > 4 for c, _ in terms):
            return None
        inside = product(field.gens[max(m.gens)].args[0] ** int((c / unit).p) for c, m in terms)
        if all(c < 0 for c, _ in terms):
            unit, inside = -unit, 1 / inside
        return product_of(unit, [applied(sp.log, self._positive(inside))])

    def _sums(self, value: Rat, poly: Rat, irreducible: bool) -> Iterator[Form]:
        """Ways to write a value as a sum. `poly` is its one factor that is a sum."""
        rest = value / poly
        special = self._special(poly)
        if irreducible and poly.length > FEW_TERMS and len(apart := self._by_symbols(poly)) > 2:
            yield sum_of([self.form(part * rest) for part in apart])
            return
        if irreducible:
            yield sum_of([self.form(m * c) for c, m in value.terms()])
        if self._depth == 1:
            self._tries = self._most_tries
        if self._tries <= (-self._most_tries if irreducible else 0):
            return
        groupings = [self._by_function(poly, special)] if special else []
        if 2 < poly.length <= (MOST_TERMS_TO_REGROUP if irreducible else 6) and self._tries > 0:
            for gen in sorted(poly.gens, reverse=True):
                parts = [c * Rat.generator(gen) ** k for (k,), c in poly.collect((gen,)).items()]
                if len(parts) < poly.length:
                    groupings.append(parts)
        if special and poly.length <= MOST_TERMS_TO_REGROUP and not irreducible:
            groupings.append([c * monomial(special, k) for k, c in poly.collect(special).items()])
            groupings += [
                self._by_powers(poly, f) for f in self._field.factored(rest.denom)[1] if f.length > 1
            ]
        if irreducible and FEW_TO_COMPLETE <= poly.length <= MOST_TERMS_TO_REGROUP and self._tries > 0:
            yield from self._completed(poly, special, rest)
        logs = total(m * c for c, m in poly.terms() if self._is_log(m)) if irreducible and special else ZERO
        if 1 < logs.length < poly.length:
            groupings.insert(0, [logs, *(m * c for c, m in (poly - logs).terms())])
        for place, parts in enumerate(parts for parts in groupings if len(parts) > 1):
            if self._depth == 1 and place < MOST_FRESH_GROUPINGS:
                self._tries = max(self._tries, self._most_tries // 4)
            elif self._tries <= -self._most_tries:
                return
            terms = [part * rest for part in parts]
            if not irreducible:
                terms = [self._field.reduce(term) for term in terms]
                if (common := common_factor(self._field, terms)) != 1:
                    inner = sum_of([self.form(term / common) for term in terms])
                    yield product_of(ONE.leading, [self.form(common), inner])
            yield sum_of([self.form(term) for term in terms])

    def _completed(self, poly: Rat, special: list[int], rest: Rat) -> Iterator[Form]:
        """A sum as a square or a product, plus a short remainder."""
        splits = (self._by_square, self._by_division) if special else ()
        for parts in [split(poly, special) for split in splits] or [self._by_leading_power(poly)]:
            if len(parts) > 1:
                tries = self._tries
                yield sum_of([self.form(part * rest) for part in parts])
                if self._depth <= FREE_COMPLETION_DEPTH:
                    self._tries = tries

    def _by_symbols(self, poly: Rat) -> list[Rat]:
        """Groups of terms that share no symbol, as those of independent variables do."""
        groups: dict[frozenset[int], Rat] = {}
        for c, m in poly.terms():
            uses, part = self._field.uses(m), m * c
            for other in [other for other in groups if other & uses or other == uses]:
                uses, part = uses | other, part + groups.pop(other)
            groups[uses] = part
        return list(groups.values())

    def _by_function(self, poly: Rat, special: list[int]) -> list[Rat]:
        """Terms by special function. Those whose coefficients are proportional stay together."""
        groups: dict[Rat, Rat] = {}
        for powers, coefficient in poly.collect(special).items():
            shape = coefficient / coefficient.leading if any(powers) else ZERO
            groups[shape] = groups.get(shape, ZERO) + coefficient * monomial(special, powers)
        return list(groups.values())

    def _by_division(self, poly: Rat, special: list[int]) -> list[Rat]:
        """Q·f·ψ − Q − 1 as Q·(f·ψ − 1) − 1: a multiple of a long factor of one coefficient, and a short rest."""
        coefficient = max((c for k, c in poly.collect(special).items() if any(k)), key=lambda c: c.length)
        factor = max(self._field.factored(coefficient)[1], key=lambda f: f.length, default=ONE)
        rest = poly.divided(factor)[1]
        return [poly - rest, rest] if rest and 2 * rest.length < factor.length else []

    def _by_leading_power(self, poly: Rat) -> list[Rat]:
        """a² + 2ab + b² + a as (a + b)² + a, if the terms of the highest degree are a power of a sum."""
        degree = poly.num.total_degree()
        top = total(m * c for c, m in poly.terms() if m.num.total_degree() == degree)
        is_power = top.length > 2 and any(
            k > 1 and f.length > 1 for f, k in self._field.factored(top)[1].items()
        )
        return [top, *(m * c for c, m in (poly - top).terms())] if is_power else []

    def _by_square(self, poly: Rat, special: list[int]) -> list[Rat]:
        """ψ² + 2γψ + γ² + c as (ψ + γ)² + c, if the square takes in more terms than it leaves."""
        for gen in reversed(special):
            if poly.degree(gen) == 2 and _is_call(self._field.gens[gen]):
                _, middle, leading = poly.coefficients(gen)
                base = Rat.generator(gen) + middle / (2 * leading)
                square = leading * base**2
                if middle and base.is_polynomial and (poly - square).length + base.length < poly.length:
                    return [square, poly - square] if poly != square else []
        return []

    def _by_powers(self, poly: Rat, base: Rat) -> list[Rat]:
        """Terms by their power of a sum of special functions, such as a normaliser."""
        gens = [g for g in self._special(base) if base.degree(g) == 1 and _is_call(self._field.gens[g])]
        if not gens:
            return []
        rest, slope = base.coefficients(gens[-1])
        about = shifted(poly.coefficients(gens[-1]), -rest / slope)
        return [c * (base / slope) ** k for k, c in enumerate(about) if c]

    def _factored(self, number: Number, factors: dict[Rat, int]) -> Form:
        """A product, with its exponentials and roots gathered into powers, and its gamma functions into B."""
        field = self._field
        plain: dict[Rat, int] = {}
        exponent = ZERO
        for factor, power in factors.items():
            if factor.lone is not None and field.gens[factor.lone].head in POWERS:
                exponent += field.log(factor) * power
            else:
                plain[factor] = power
        forms = []
        if exponent:
            powers, exponent = self._powers(exponent)
            for base in powers:
                own = base
                if self._is_tail(base) and base not in plain:  # outside the root, 1 ± erf has been respelled
                    tail = with_neighbours(field, base)
                    own = tail if tail in plain else -tail
                if own in plain and (sign := field.sign(own) if plain[own] % 2 else 1):
                    number *= sign ** (plain[own] % 2)
                    powers[base] += plain.pop(own)
            forms += self._power_forms(powers)
            if exponent:
                forms.append(applied(sp.exp, self.form(exponent)))
        forms += self._betas(plain)
        number *= self._sines(plain)
        parts = [(factor, self.form(factor), power) for factor, power in self._paired(plain).items()]
        cost = product_of(number, forms + [power_of(form, power) for _, form, power in parts]).cost
        return Form(cost, lambda: self._oriented(number, parts, [form.build() for form in forms]))

    def _oriented(self, number: Number, parts: list[tuple[Rat, Form, int]], others: list[sp.Expr]) -> sp.Expr:
        """The product with each sum written so as to be positive, as 1 − p for p < 1.

        Where no sign is known, it has as few minus signs as it can.
        """
        sides, free = [], []
        for place, (factor, _, power) in enumerate(parts):
            plus = sum(c > 0 for c in factor.num.coeffs())
            known = 1 if plus == factor.length else self._field.sign(factor) if factor.length <= 6 else None
            sides.append(known or (1 if 2 * plus >= factor.length else -1))
            number *= sides[-1] ** (power % 2)
            if not known and power % 2:
                free.append(place)
        if number < 0 and free:
            number, sides[free[0]] = -number, -sides[free[0]]
        bases = (
            form.build() if side > 0 else _negated(form.build())
            for side, (_, form, _) in zip(sides, parts, strict=True)
        )
        powers = (sp.Pow(base, power) for base, (_, _, power) in zip(bases, parts, strict=True))
        return multiplied(written_number(number), *powers, *others)

    def _powers(self, exponent: Rat) -> tuple[dict[Rat, Rat], Rat]:
        """exp(exponent) as powers of bases, and what stays in the exponential."""
        gens = self._field.gens
        logs = sorted(g for g in exponent.gens - exponent.denom.gens if gens[g].head is LOG)
        powers, left = {}, ZERO
        for degrees, coefficient in exponent.collect(logs).items():
            if sum(degrees) == 1 and exponent.degree(logs[degrees.index(1)]) == 1:
                powers[gens[logs[degrees.index(1)]].args[0]] = coefficient
            else:
                left += coefficient * monomial(logs, degrees)
        return powers, left

    def _power_forms(self, powers: dict[Rat, Rat]) -> list[Form]:
        """Bases with the same or opposite exponents share one power."""
        shared: dict[Rat, Rat] = {}
        for base, exponent in powers.items():
            if -exponent in shared and exponent.number is None:
                shared[-exponent] /= base
            elif exponent:
                shared[exponent] = shared.get(exponent, ONE) * base
        forms = {exponent: self._raised(base, exponent) for exponent, base in shared.items()}
        field = self._field
        # (a + b√c)^n / c^(n/2) is a power of one sum.
        for exponent, base in shared.items():
            for other in shared if exponent.gens and base.gens & field.relations.keys() else ():
                if other != exponent and {exponent, other} <= forms.keys() and (other / exponent).number:
                    merged = field.reduce(base * field.exp(other / exponent * field.log(shared[other])))
                    terms = sum_of([self.form(field.reduce(m * c / merged.denom)) for c, m in merged.terms()])
                    if field.sign(merged) == 1 and terms.cost < forms[exponent].cost + forms[other].cost:
                        forms[exponent] = power_of(terms, self.form(exponent))
                        del forms[other]
                        break
        return list(forms.values())

    def _raised(self, base: Rat, exponent: Rat) -> Form:
        """|base|^exponent, with a ratio turned over if that rids the exponent of its minus signs."""
        if base.denom.gens and all(c < 0 for c in exponent.num.coeffs()):
            base, exponent = 1 / base, -exponent
        return self._positive(base) if exponent == 1 else power_of(self._positive(base), self.form(exponent))

    def _betas(self, plain: dict[Rat, int]) -> list[Form]:
        """Take each Γ(a)Γ(b)/Γ(a + b) out of `plain`."""
        gens = self._field.gens
        gammas = {gens[f.lone].args[0]: f for f in plain if f.lone is not None and gens[f.lone].head is GAMMA}
        found = []
        for a in gammas:
            for b in gammas:
                trio = [gammas[a], gammas[b], gammas.get(a + b, ZERO)]
                power = plain.get(trio[0], 0)
                if a.key < b.key and power and [plain.get(f) for f in trio] == [power, power, -power]:
                    found.append(power_of(applied(sp.beta, self.form(a), self.form(b)), power))
                    for factor in trio:
                        del plain[factor]
        return found

    def _sines(self, plain: dict[Rat, int]) -> int:
        """Replace each (cos − 1)(cos + 1) in `plain` by sin², and return the sign that this leaves."""
        sign = 1
        for gen, relation in self._field.relations.items():
            if self._field.gens[gen].head is SIN:
                sine, factors = Rat.generator(gen), self._field.factored(relation.value)[1]
                if len(powers := {plain.get(factor, 0) for factor in factors}) == 1 and (
                    power := powers.pop()
                ):
                    for factor in factors:
                        del plain[factor]
                    plain[sine], sign = plain.get(sine, 0) + 2 * power, sign * (-1) ** (power % 2)
        return sign

    def _paired(self, plain: dict[Rat, int]) -> dict[Rat, int]:
        """(1 − ρ)(1 + ρ) as 1 − ρ², and likewise 1 − q³, where the factors have one exponent."""
        result = dict(plain)
        sums = [factor for factor in plain if factor.length > 1 and not self._is_tail(factor)]
        alike = [
            [b for b in sums if (b.gens, plain[b]) == (a.gens, plain[a])] for a in sums if len(a.gens) == 1
        ]
        pairs = combinations([factor for factor in sums if factor.length == 2], 2)
        for group in (*(group for group in alike if len(group) > 1), *pairs):
            power = plain[group[0]]
            if all(result.get(factor) == power for factor in group) and (both := product(group)).length == 2:
                result = {factor: k for factor, k in result.items() if factor not in group} | {both: power}
                for side in (1, -1):
                    self._forms[both * side] = sum_of([self.form(m * (c * side)) for c, m in both.terms()])
        return result


def tidy_power(field: Field, log: Rat, factor: Rat) -> sp.Expr:
    """exp(log)·factor, with the exponent kept whole."""
    writer = Writer(field)
    powers, rest = writer._powers(field.reduce(log))
    outside = [*writer._power_forms(powers), *([applied(sp.exp, writer.form(rest))] if rest else [])]
    return multiplied(*(form.build() for form in outside), tidy(field, factor))


def without_leading_minus(expr: sp.Expr, sign: Callable[[sp.Expr], int | None]) -> sp.Expr:
    """A positive product such as −1/(R·log R), for 0 < R < 1, as 1/(R·|log R|)."""
    number, rest = expr.as_coeff_Mul()
    factors = sp.Mul.make_args(rest)
    for factor in factors if number < 0 else ():
        base, power = factor.as_base_exp()
        if isinstance(base, sp.log) and power.is_odd and sign(base) == -1:
            others = (other for other in factors if other is not factor)
            return sp.Mul(-number, sp.Abs(base, evaluate=False) ** power, *others)
    return expr
