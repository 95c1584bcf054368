"""The reference prior of Berger and Bernardo, for ordered groups of parameters.

From the last group to the first, a group's conditional prior is exp(E log √h), normalised on a box.
Here h is the determinant of its information given the groups before it, and the mean is over those after it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.algebra.rational import ONE, Rat, product
from jeffreys_sym.calculus.check import Definition
from jeffreys_sym.calculus.integrals import integrals
from jeffreys_sym.laws.regions import gaps_of, nested
from jeffreys_sym.parsing import write_text
from jeffreys_sym.priors.forms import tidied_density
from jeffreys_sym.priors.masks import open_parts
from jeffreys_sym.priors.propriety import Factor, factors_of, of_product, restricted, total_of
from jeffreys_sym.priors.rules.boxes import far_factor, growth_of_total, not_established
from jeffreys_sym.priors.rules.request import Request, listed
from jeffreys_sym.priors.volume import Block, Minors
from jeffreys_sym.results.formula import FormulaData
from jeffreys_sym.steps import Step


@dataclass(frozen=True)
class _Conditional:
    """The prior of some parameters of one group, up to its total."""

    factor: Factor
    given: frozenset[Symbol]
    """The earlier parameters on which it depends."""

    @property
    def symbols(self) -> set[Symbol]:
        return set(self.factor.params.symbols)


def reference(request: Request, order: Any = None) -> FormulaData:
    groups, minors = request.groups(order, "order"), request.minors
    algorithm = _Algorithm(minors, groups)
    for place in reversed(range(len(groups))):
        algorithm.add(place)
    return request.from_metric(algorithm.density(), algorithm.told)


class _Algorithm:
    def __init__(self, minors: Minors, groups: Sequence[Block]) -> None:
        self._minors, self._groups = minors, groups
        _, params, self._known = restricted(replace(minors.metric, value=S.One))
        order = [symbol for group in groups for symbol in group]
        tied = params.constraints or any(span.bound_symbols & {*order} for span in params.ranges)
        self._params = nested(params, self._known, order) if tied else params
        for constraint in self._params.constraints:
            # The first group is never normalised, so its range may be wider than the constraint leaves it.
            if sum(bool(constraint.free_symbols & set(group)) for group in groups[1:]) > 1:
                raise not_established(
                    f"the range {write_text(constraint)} > 0 cannot be nested in this order"
                )
        self._later: list[_Conditional] = []
        self._squares: list[tuple[Rat, Block]] = []
        self._corrections: list[Expr] = []
        self._notes: list[Step] = []

    def _information(self, place: int) -> list[Rat]:
        """The positive factors of h, one for each block of the metric that the group touches."""
        minors, group = self._minors, self._groups[place]
        rest = [symbol for later in self._groups[place:] for symbol in later]
        touched = [block for block in minors.blocks(rest) if set(block) & set(group)]
        return [minors.field.reduce(minors.of(b) / minors.of(set(b) - set(group))) for b in touched]

    def add(self, place: int) -> None:
        minors, group = self._minors, self._groups[place]
        earlier = [symbol for before in self._groups[:place] for symbol in before]
        # The mean of a factor matters if the factor uses the group, or if the law of its parameters does.
        swayed = {s for own in self._later if self._given(own.symbols) & set(group) for s in own.symbols}
        later = {symbol for own in self._later for symbol in own.symbols}
        field, squares, averaged = minors.field, [], ONE
        for value in self._information(place):
            for factor, power in field.factored(value)[1].items():
                uses = field.uses(factor)
                if uses & minors.gens(swayed) or (uses & minors.gens(later) and uses & minors.gens(group)):
                    averaged, value = averaged * factor**power, field.abs(value / factor**power)
            squares.append((value, group))
        self._squares += squares
        kernel, limits_use = minors.root(squares), frozenset[Symbol]()
        if averaged.gens:
            mean, limits_use = self._mean(averaged, group)
            kernel *= mean
            self._corrections.append(mean)
        own, before = self._params.parted(later)[1].parted(group)
        for part in factors_of(kernel, own, self._known + before):
            used = sympy.Tuple(part.density, *gaps_of(part.params)).free_symbols
            conditional = _Conditional(part, frozenset(used) & frozenset(earlier))
            if conditional.given or limits_use & set(earlier):
                self._normalise(conditional, earlier, bool(limits_use))
            self._later.append(conditional)

    def _given(self, symbols: set[Symbol]) -> set[Symbol]:
        """All the parameters on which the law of these depends, directly or through others."""
        found: set[Symbol] = set()
        for own in self._later:
            if own.symbols & (symbols | found):
                found |= own.given
        return found

    def _normalise(self, own: _Conditional, earlier: Sequence[Symbol], from_limit: bool) -> None:
        """The total on a box depends on the earlier parameters, so it does not cancel."""
        factor, names = own.factor, listed([own.factor.params.symbols])
        if of_product(factor.density, factor.params, factor.known).proper:
            total, how = total_of(factor)[0], "is"
        elif from_limit:
            raise not_established(f"the conditional prior of {names} is itself a limit, and may be improper")
        else:
            total, how = (
                growth_of_total(factor, [s for s in earlier if s in own.given]),
                "grows in proportion to",
            )
        self._corrections.append(1 / total)
        text = f"As the box for {names} grows, the total of its conditional prior {how} {{0}}."
        self._notes.append(Step("Normalisation", text, inline=(total,)))

    def _mean(self, square: Rat, group: Block) -> tuple[Expr, frozenset[Symbol]]:
        """exp(E log √square), up to a factor free of the group, and the symbols that the limit involved."""
        minors = self._minors
        root = minors.root([(minors.field.abs(square), minors.params)])
        needed = root.free_symbols | self._given(root.free_symbols)
        laws = [own for own in self._later if own.symbols & needed]
        names = listed([tuple(s for s in minors.params if any(s in own.symbols for own in laws))])
        factors = [own.factor for own in laws]
        if any(any(open_parts(expr)) for expr in (root, *(factor.density for factor in factors))):
            raise not_established(
                f"the information on {listed([group])} is tied to {names} by an open sum or integral"
            )
        if all(of_product(f.density, f.params, f.known).proper for f in factors):
            over, ambient = (self._known + self._params).parted(s for own in laws for s in own.symbols)
            weight = sympy.Mul(*(factor.density / total_of(factor)[0] for factor in factors))
            found = integrals([Definition(weight, [sympy.log(root, evaluate=False)], over)], ambient)
            if found.values is None or found.conditions is not S.true or not found.certain:
                raise not_established(f"the mean of the log-information over {names} may not exist")
            mean = tidied_density(
                sympy.exp(found.values[0], evaluate=False), self._params.parted(group)[0], ambient
            )
        elif len(factors) == 1:
            mean = far_factor(root, factors[0], group, bool(laws[0].given & set(group)))
        else:
            raise not_established(f"the information on {listed([group])} is tied to all of {names}")
        text = f"For {listed([group])}, the mean over {names} of the log of {{0}} gives the factor {{1}}."
        self._notes.append(Step("The mean", text, inline=(root, mean)))
        return mean, frozenset(needed)

    def density(self) -> Expr:
        metric, root = self._minors.metric, self._minors.root(self._squares)
        if not self._corrections:
            return root
        return tidied_density(sympy.Mul(root, *self._corrections), metric.params, metric.valid)

    def told(self) -> Iterator[Step]:
        text = (
            f"The groups are {listed(self._groups)}, the first being of most "
            "interest. Each has the determinant h "
            "of its information, given the groups before it and allowing for "
            "those after it. The factors of h "
            "that are free of the group cancel as the boxes grow."
        )
        equations = tuple(
            (sympy.Function("h")(*group), self._minors.written(product(self._information(place))))
            for place, group in enumerate(self._groups)
        )
        yield Step("The determinants", text, equations)
        yield from self._notes
