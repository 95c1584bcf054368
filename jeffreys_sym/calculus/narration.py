"""The working of an integral, as a careful author would write it down.

The variable is standardised, each integrand is split into a few simple terms, the mean of each term is found,
and the results are written in those means. None of this is done until an explanation is read.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations_with_replacement

import sympy
from flint import fmpq
from sympy import Basic, Expr, Symbol

from jeffreys_sym.algebra.costs import written_number
from jeffreys_sym.algebra.field import PATIENCE, Field
from jeffreys_sym.algebra.interval import Interval
from jeffreys_sym.algebra.inversion import invert
from jeffreys_sym.algebra.partial_fractions import partial_fractions
from jeffreys_sym.algebra.rational import ONE, ZERO, Rat, monomial, product, total
from jeffreys_sym.algebra.sign_proofs import DOUBTS
from jeffreys_sym.algebra.tidy import tidy, tidy_power
from jeffreys_sym.budget import allowance
from jeffreys_sym.calculus.engine import Engine, Outcome, Piece
from jeffreys_sym.calculus.identities import moved_by
from jeffreys_sym.calculus.search import Route
from jeffreys_sym.calculus.standardising import StandardForm, standardised
from jeffreys_sym.calculus.terms import apart, constant_of_log, is_polynomial, split_log
from jeffreys_sym.domains.cells import Cell
from jeffreys_sym.steps import Label, Mean, Step

MOST_MEANS = 120
"""A longer list of means would fill pages. The explanation then says that it is left out."""
MOST_CONSTANT_TERMS = 3
"""The constant part of a score gets a name if it has more terms, since its square would be unreadable."""
WORK_PER_STAGE = 60_000
"""What standardising, or finding the means, may spend. It keeps an explanation from stalling."""
TRIES = 20
"""How many groupings of a sum are compared. The working has many more formulas than the result."""

Terms = dict[Rat, Rat]
"""A sum, as the coefficient of each function of the variables."""


class Narrator:
    """Writes the values of a field in SymPy, with the declared names for the variables."""

    def __init__(self, field: Field, cells: Sequence[Cell]) -> None:
        field.renew()
        self.field = field
        self._names: dict[Expr, Expr] = {}
        for cell in cells:
            for symbol, axis in zip(cell.symbols, cell.axes, strict=True):
                if isinstance(axis, Interval):
                    self.name(axis.value, symbol)
        self._taken = {str(symbol) for cell in cells for symbol in (*cell.symbols, *field.symbols)}

    def name(self, variable: Rat, name: Expr) -> None:
        self._names[tidy(self.field, variable)] = name

    def name_anew(self, variable: Rat, letters: str, mark: str = "") -> None:
        """Give a variable the first of these letters that is not taken."""
        names = [letter + mark for letter in letters] + [f"u_{k}" for k in range(len(self._taken) + 1)]
        self._taken.add(name := next(name for name in names if name not in self._taken))
        self.name(variable, Symbol(name, real=True))

    def show(self, value: Rat) -> Expr:
        return sympy.S(tidy(self.field, value, TRIES).xreplace(self._names))

    def show_weight(self, piece: Piece) -> Expr:
        """The weight, with its powers and its exponent kept whole."""
        field = self.field
        constant, moving = apart(field, piece.factor, [interval.var for interval in piece.intervals])
        size = constant * sign if (sign := field.sign(constant)) else ONE
        weight = tidy_power(field, piece.log + field.log(size), moving * constant / size)
        return sympy.S(weight.xreplace(self._names))

    def ranges(self, axes: Sequence[tuple[Expr, Interval | Rat]], inline: list[Basic]) -> str:
        """Words for the range of each variable. Their formulas are added to `inline`."""
        words = []
        for symbol, axis in axes:
            at = len(inline)
            if isinstance(axis, Interval):
                words.append(f"{{{at}}} from {{{at + 1}}} to {{{at + 2}}}")
                inline += [symbol, *(s * sympy.oo if end is None else self.show(end) for s, end in axis.ends)]
            else:
                words.append(f"{{{at}}} equal to {{{at + 1}}}")
                inline += [symbol, self.show(axis)]
        return " and ".join(words)


class _Part:
    """The working on one piece. Its `number` tells it from the other pieces, and is 0 if there are none."""

    def __init__(self, field: Field, piece: Piece, number: int, functions: Sequence[Rat]) -> None:
        self.field, self.number, self.narrator = field, number, Narrator(field, [piece.cell])
        self.piece = self.declared = piece
        self.functions = list(functions)
        """The scores or the integrands, in the variables of `piece`."""
        self._changes: list[tuple[Expr, Expr]] = []
        self._engine = Engine(field)
        self._means: dict[Rat, Rat] = {}
        self._used: list[Rat] = []
        self._solved: list[Rat] = []
        self.is_bare = not any(field.uses(own) & {*self._variables} for own in functions)
        """Whether only the weight itself is to be integrated."""
        with suppress(*DOUBTS), allowance(WORK_PER_STAGE):
            self._standardise()

    @property
    def _variables(self) -> list[int]:
        return [interval.var for interval in self.piece.intervals]

    def _standardise(self) -> None:
        field, piece, narrator = self.field, self.declared, self.narrator
        if all(interval.integer for interval in piece.intervals) or self.is_bare:
            return
        form = standardised(field, [piece.left_open((own,)) for own in (ONE, *self.functions) if own])
        form = _with_plain_weight(form, piece.hints)
        pairs = [
            (old, new, form(old.value)) for old, new in zip(piece.intervals, form.intervals, strict=True)
        ]
        if all(image == new.value for _, new, image in pairs):
            return
        functions, changes = list(map(form, self.functions)), []
        for place, (old, new, image) in enumerate(pairs, 1):
            if image == new.value:
                narrator.name(new.value, narrator.show(old.value))
                continue
            narrator.name_anew(new.value, "zuvw", f"_{place}" * (len(pairs) > 1))
            sides = old.value, image
            with suppress(*DOUBTS):
                sides = new.value, invert(field, image, new.var, old.value)
            changes.append((narrator.show(sides[0]), narrator.show(sides[1])))
        hints = [form(hint) for hint in piece.hints]
        self.piece = replace(piece, intervals=form.intervals, log=form.log, factor=form.factor, hints=hints)
        self.functions, self._changes = functions, changes

    def introduction(self, is_law: bool, at_atom: bool = False) -> Step:
        """The step that states the range, the substitution and the weight."""
        narrator, cell, inline = self.narrator, self.declared.cell, list[Basic]()
        place = "" if at_atom else narrator.ranges(list(zip(cell.symbols, cell.axes, strict=True)), inline)
        text = "This is a point with a probability of its own." if at_atom else f"Take {place}."
        variables = [narrator.show(interval.value) for interval in self.piece.intervals]
        weight = narrator.show_weight(self.piece)
        title = "Substitution" if self._changes else "The weight"
        title = f"Part {self.number}" + ": substitution" * bool(self._changes) if self.number else title
        if not variables:
            return Step(title, text, ((Label.of("P", part=self.number), weight),), tuple(inline))
        if self._changes:
            ranges = narrator.ranges(list(zip(variables, self.piece.intervals, strict=True)), inline)
            text = f"{text} " * bool(self.number) + f"After this substitution we have {ranges}."
        name = sympy.Function(f"f_{self.number}" if self.number else "f")(*variables)
        operation = "sum" if all(interval.integer for interval in self.piece.intervals) else "integral"
        meaning = "mean under the density" if is_law and not self.number else f"{operation} with the weight"
        text += f" Below, {{{len(inline)}}} is the {meaning} {{{len(inline) + 1}}}."
        inline += [Mean.of(Label.of("."), self.number), name]
        return Step(title, text, (*self._changes, (name, weight)), tuple(inline))

    @property
    def is_substituted(self) -> bool:
        return bool(self._changes)

    def _moving(self, value: Rat) -> list[int]:
        return sorted({gen for var in self._variables for gen in self.field.moving(value, var)})

    def terms(self, value: Rat) -> Terms:
        """A value as a sum of monomials, in partial fractions if its poles lie in one function of the variables."""
        field, value = self.field, self.field.reduce(value)
        below = apart(field, value.denom, self._variables)[1]
        factors = field.factored(below)[1]
        in_sums = self._moving(product(factor for factor in factors if factor.length > 1))
        fractions = [(value * below, below)]
        if len(in_sums) == 1:
            poles = {factor: order for factor, order in factors.items() if in_sums[0] in factor.gens}
            rest = below / product(factor**order for factor, order in poles.items())
            fractions = [
                (top, rest * product(factor**order for factor, order in pole.items()))
                for top, pole in partial_fractions(value * below, poles, in_sums[0])
            ]
        found: Terms = {}
        for top, bottom in fractions:
            gens = self._moving(top)
            for degrees, coefficient in top.collect(gens).items() if top else ():
                shape = monomial(gens, degrees) / bottom
                sums = (f**k for f, k in field.factored(shape)[1].items() if f.length > 1)
                sign = -1 if field.sign(product(sums)) == -1 else 1
                found[shape * sign] = found.get(shape * sign, ZERO) + coefficient * sign
        return {shape: coefficient for shape, coefficient in found.items() if coefficient}

    def _integrate(self, shapes: Sequence[Rat]) -> dict[Rat, Outcome]:
        """The means that converge throughout the ranges. Those with a closed form are also recorded."""
        field, found = self.field, {}
        field.patience = PATIENCE
        with suppress(*DOUBTS), allowance(WORK_PER_STAGE):
            piece = replace(self.piece, multipliers={key: (shape,) for key, shape in enumerate(shapes)})
            for key, outcome in self._engine.integrate([piece], range(len(shapes))).items():
                if outcome.certain and all(field.sign(gap) == 1 for gap in outcome.value.conditions):
                    found[shapes[key]] = outcome
                    if not outcome.open_integrals:
                        self._means[shapes[key]] = outcome.value.joined(field)
        return found

    def _solve(self, score: Terms) -> None:
        """Record a mean that has no kernel, if it is the only such term of a score."""
        means = self._means | {ONE: ONE}
        if len(unknown := score.keys() - means.keys()) == 1:
            (shape,) = unknown
            self._means[shape] = (
                -total(c * means[own] for own, c in score.items() if own != shape) / score[shape]
            )
            self._solved.append(shape)

    def in_means(self, integrands: Sequence[Rat], scores: Sequence[Rat] = ()) -> list[Expr] | None:
        """The integrals as sums of means, or `None` if these are too many to list.

        If the weight is a whole law, its total is 1 and its `scores` have the mean 0.
        """
        sums = [self.terms(integrand) for integrand in integrands]
        shapes = list(dict.fromkeys(shape for terms in sums for shape in terms))
        if len(shapes) > MOST_MEANS:
            return None
        known = {ONE} if scores else set()
        convergent = self._integrate([shape for shape in shapes if shape not in known]).keys() | known
        for score in scores:
            self._solve(self.terms(score))
        # Terms that diverge, or have no closed form, may close when they are taken together.
        closed = self._means.keys() | known
        rests = [total(c * shape for shape, c in terms.items() if shape not in closed) for terms in sums]
        joined = [apart(self.field, rest, self._variables) if rest else (ZERO, ONE) for rest in rests]
        self._integrate(list(dict.fromkeys(own for c, own in joined if c and own not in shapes)))
        for place, (constant, rest) in enumerate(joined):
            if constant and (rest in self._means or not sums[place].keys() <= convergent):
                sums[place] = {s: c for s, c in sums[place].items() if s in closed} | {rest: constant}
        self._used = sorted(
            {shape: None for terms in sums for shape in terms if shape not in known}, key=_size
        )
        return [self._written(terms, known) for terms in sums]

    def _mean(self, shape: Rat) -> Expr:
        return Mean.of(self.narrator.show(shape), self.number)

    def _written(self, terms: Terms, known: Collection[Rat]) -> Expr:
        """The sum without the means that are 0, and with whole coefficients after one common factor."""
        terms = {shape: c for shape, c in terms.items() if self._means.get(shape, ONE)}
        shared, show = _greatest_divisor(self.field, list(terms.values())), self.narrator.show
        parts = []
        for shape, coefficient in terms.items():
            number = self.field.factored(coefficient / shared)[0]
            factors = written_number(number), show(coefficient / shared / number)
            parts.append(sympy.Mul(*factors, 1 if shape in known else self._mean(shape)))
        return show(shared) * sympy.Add(*parts)

    def means(self) -> Iterator[Step]:
        """The step that gives each mean that `in_means` used."""
        closed = [shape for shape in self._used if shape in self._means]
        sentences, inline = [], list[Basic]()
        if closed and (routes := [route for route in self._engine.routes if route.integral.factor]):
            kernels = list(dict.fromkeys(kernel for route in routes for kernel in route.kernels))
            inline += self._substitutions(routes)
            after = ", ".join(f"{{{k}}} = {{{k + 1}}}" for k in range(0, len(inline), 2))
            sentences.append(
                f"These follow from the normaliser of the {' and '.join(kernels)} kernel"
                + "s" * (len(kernels) > 1)
                + (f", after putting {after}." if after else ".")
            )
        if {*self._solved} & {*closed}:
            sentences.append("Where no kernel applies, we use that each score has the mean 0.")
        if len(closed) < len(self._used):
            sentences.append(
                f"No closed form was found for {'the other' if closed else 'the'} means one by one. The result "
                "reduces them as far as it can, by parts and by the identities that the scores obey."
            )
        equations = tuple((self._mean(shape), self.narrator.show(self._means[shape])) for shape in closed)
        if self._used:
            title = f"Part {self.number}: means" if self.number else "Means"
            yield Step(title, " ".join(sentences), equations, tuple(inline))

    def _substitutions(self, routes: Sequence[Route]) -> list[Expr]:
        """The two sides of the first substitution that took one of the variables to a kernel."""
        for integral in (route.integral for route in routes if route.integral.changes):
            first = integral.changes[0]
            with suppress(*DOUBTS):
                old = first.interval.value
                image = first.form if first.implicit else integral.in_current_variable(old)
                others = self.field.uses(image) - {first.interval.var if first.implicit else integral.var}
                is_named = others <= {gen for symbol in self.field.symbols.values() for gen in symbol.gens}
                if is_named and first.interval.var in self._variables and image != integral.interval.value:
                    self.narrator.name_anew(integral.interval.value, "tuvw")
                    left = integral.interval.value if first.implicit else old
                    return [self.narrator.show(left), self.narrator.show(image)]
        return []


def _with_plain_weight(form: StandardForm, hints: Sequence[Rat]) -> StandardForm:
    """After one more substitution, if that takes a parameter out of the weight's shape.

    The fewest numbers leave a censored normal law uncentred, since its end would move instead. An author centres it.
    """
    field, var = form.field, form.variables[0]

    def parameters(own: StandardForm) -> frozenset[int]:
        moving = own.log - constant_of_log(field, own.log, own.variables)
        return (field.uses(moving) | field.uses(apart(field, own.factor, own.variables)[1])) - {
            *own.variables
        }

    def candidates() -> Iterator[Rat]:
        exponent = split_log(field, form.log, var)[2]
        if is_polynomial(field, exponent, var) and exponent.degree(var) == 2:
            _, slope, leading = exponent.coefficients(var)
            yield (form.intervals[0].value + slope / (2 * leading)) * field.sqrt(-2 * leading)
        elif exponent.length == 1:
            yield -exponent
        for hint in map(form, hints):
            if hint.length > 1 and is_polynomial(field, hint, var) and hint.partial(var).integer in (1, -1):
                yield hint * hint.partial(var)

    for variable in candidates() if len(form.variables) == 1 and parameters(form) else ():
        with suppress(*DOUBTS):
            if parameters(other := form.substituted(0, variable)) < parameters(form):
                return other
    return form


def _greatest_divisor(field: Field, values: Sequence[Rat]) -> Rat:
    """The factor that leaves the values whole and with nothing in common. A mere number is not worth it."""
    numbers, factors = zip(*map(field.factored, values or [ONE]), strict=True)
    divisor = product(f ** min(own.get(f, 0) for own in factors) for f in set[Rat]().union(*factors))
    divisor *= fmpq(math.gcd(*(int(n.p) for n in numbers)), math.lcm(*(int(n.q) for n in numbers)))
    sums = product(f**power for f, power in field.factored(divisor)[1].items() if f.length > 1)
    return divisor * (field.sign(sums) or 1) if divisor.gens else ONE


def _size(shape: Rat) -> tuple[int, int, str]:
    """An order with the simplest means first."""
    return int(shape.den.total_degree()), int(shape.num.total_degree()), shape.key


_LEFT_OUT = Step("Means", "The means of the separate terms are too many to list, so they are left out.")


def steps_of_integrals(field: Field, pieces: Sequence[Piece]) -> Iterator[Step]:
    """For each piece, the integrals of its multipliers in terms of means, and those means."""
    pieces = [piece for piece in pieces if piece.factor and any(map(all, piece.multipliers.values()))]
    for number, piece in enumerate(pieces, len(pieces) > 1):
        if piece.intervals:
            steps = [_LEFT_OUT]
            with suppress(*DOUBTS):
                steps = list(_steps_of_piece(field, piece, number))
            yield from steps


def _steps_of_piece(field: Field, piece: Piece, number: int) -> Iterator[Step]:
    part = _Part(field, piece, number, [product(own) for own in piece.multipliers.values() if all(own)])
    introduction, sums = part.introduction(is_law=False), part.in_means(part.functions)
    if part.is_bare:
        for means in part.means():
            text, inline = introduction.text + " ", introduction.inline
            text += means.text.format(*(f"{{{len(inline) + k}}}" for k in range(len(means.inline))))
            yield Step(
                introduction.title, text, introduction.equations + means.equations, inline + means.inline
            )
        return
    yield introduction
    if sums is None:
        yield _LEFT_OUT
        return
    wholes = (Mean.of(part.narrator.show(function), number) for function in part.functions)
    if equations := tuple(pair for pair in zip(wholes, sums, strict=True) if pair[0] != pair[1]):
        yield Step(f"Part {number}: terms" if number else "Terms", "We take the terms apart.", equations)
    yield from part.means()


def steps_of_metric(
    field: Field,
    cells: Sequence[tuple[Piece, Sequence[Rat]]],
    params: Sequence[Symbol],
    variables: Collection[Symbol],
    by_curvature: Collection[tuple[int, int]] = (),
) -> list[Step]:
    """The scores on each piece, the means of their terms, and the entries of the metric in those means.

    `cells` pairs each piece with its scores. A piece whose symbols are not the law's `variables` is an atom.
    The entries `by_curvature` are taken as minus the mean of a derivative of a score.
    """
    steps, cells = list[Step](), [(piece, scores) for piece, scores in cells if scores]
    pairs = list(combinations_with_replacement(range(len(params)), 2))
    moving = moved_by(field, [piece for piece, _ in cells])
    shares = []
    for number, (piece, scores) in enumerate(cells, len(cells) > 1):
        share = None
        with suppress(*DOUBTS):
            slopes = {pair: _curvature(field, scores, params, pair, moving) for pair in by_curvature}
            part = _Part(field, piece, number, [*scores, *slopes.values()])
            at_atom = not {*piece.cell.symbols} <= {*variables}
            share = _share_of_metric(part, params, list(slopes), part.introduction(True, at_atom), steps)
        shares.append(share)
    if any(share is None for share in shares):
        return [*steps, _LEFT_OUT]
    text = "Each entry is the mean of the product of two scores" + ", summed over the parts" * (
        len(cells) > 1
    )
    inline = [Label.of("g", params[i], params[k]) for i, k in by_curvature]
    if inline:
        listed = "they" if len(inline) == len(pairs) else ", ".join(f"{{{k}}}" for k in range(len(inline)))
        text += f". By Jeffreys' (30), {listed} can be taken as minus the mean of a derivative of a score"
    text += ". Terms with the mean 0 are left out" * any(
        right == 0 for step in steps for left, right in step.equations if isinstance(left, Mean)
    )
    equations = tuple(
        (Label.of("g", params[i], params[k]), sympy.Add(*(share[i, k] for share in shares if share)))
        for i, k in pairs
    )
    return [*steps, Step("The entries", text + ".", equations, tuple(inline))]


def _curvature(
    field: Field,
    scores: Sequence[Rat],
    params: Sequence[Symbol],
    pair: tuple[int, int],
    moving: Collection[int],
) -> Rat:
    """Minus the derivative of one score of the pair, by the parameter of the other that moves no end."""
    gens = [max(field.symbols[params[place]].gens) for place in pair]
    return (
        -field.diff(scores[pair[1]], gens[0]) if gens[1] in moving else -field.diff(scores[pair[0]], gens[1])
    )


def _share_of_metric(
    part: _Part,
    params: Sequence[Symbol],
    by_curvature: Sequence[tuple[int, int]],
    introduction: Step,
    steps: list[Step],
) -> Mapping[tuple[int, int], Expr] | None:
    """What one part adds to each entry. Its working is added to `steps`."""
    narrator, number = part.narrator, part.number
    scores, slopes = part.functions[: len(params)], part.functions[len(params) :]
    names = [Label.of("l", parameter, part=number) for parameter in params]
    pairs = list(combinations_with_replacement(range(len(params)), 2))
    if not part.piece.intervals:
        equations = (*introduction.equations, *zip(names, map(narrator.show, scores), strict=True))
        text = introduction.text + " These are its probability and its scores."
        steps.append(replace(introduction, text=text, equations=equations))
        return {(i, k): Label.of("P", part=number) * names[i] * names[k] for i, k in pairs}
    constants, whole_scores = [], list(scores)
    for place, parameter in enumerate(params):
        if (constant := part.terms(scores[place]).get(ONE, ZERO)).length > MOST_CONSTANT_TERMS:
            narrator.name(name := part.field.variable(), Label.of("c", parameter, part=number))
            constants.append((narrator.show(name), narrator.show(constant)))
            scores[place] += name - constant
    equations = (*zip(names, map(narrator.show, scores), strict=True), *constants)
    text = "These are the derivatives of the log-density by the parameters"
    text += ", at fixed data, written in the new variable." if part.is_substituted else "."
    if number or part.is_substituted:
        steps += [introduction, Step(f"Part {number}: scores" if number else "Scores", text, equations)]
    else:
        text += " Below, {0} is the mean under the law."
        steps.append(Step("Scores", text, equations, (Mean.of(Label.of(".")),)))
    integrands = {(i, k): scores[i] * scores[k] for i, k in pairs} | dict(
        zip(by_curvature, slopes, strict=True)
    )
    if (sums := part.in_means(list(integrands.values()), () if number else whole_scores)) is None:
        return None
    steps += part.means()
    return dict(zip(integrands, sums, strict=True))
