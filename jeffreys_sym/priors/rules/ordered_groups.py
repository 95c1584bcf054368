"""The reference prior of Berger and Bernardo, for ordered groups of parameters.

From the last group to the first, a group's conditional prior is exp(E log √h), normalised on a box.
Here h is the determinant of its information given the groups before it, and the mean is over those after it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.calculus.check import Definition
from jeffreys_sym.calculus.convergence import ImproperIntegral, convergence
from jeffreys_sym.calculus.integrals import integrals
from jeffreys_sym.domains import nested
from jeffreys_sym.domains.density_forms import tidied_density
from jeffreys_sym.domains.determinants import Factored
from jeffreys_sym.domains.masks import open_parts
from jeffreys_sym.parsing import write_text
from jeffreys_sym.priors.propriety import open_total, total_of, total_to_find
from jeffreys_sym.priors.rules.growing_boxes import EscapingMass, divergent_ends, not_established
from jeffreys_sym.priors.rules.near_end import NearEnd
from jeffreys_sym.priors.rules.request import Request, listed
from jeffreys_sym.priors.volume import Block, Minors
from jeffreys_sym.results.formula import FormulaData
from jeffreys_sym.steps import Step

FindEnds = Callable[[ImproperIntegral], list[NearEnd]]
"""From the total of an improper conditional prior, to the ends at which the boxes cut it off."""


@dataclass(frozen=True)
class _Conditional:
    """The prior of some parameters of one group, up to its total."""

    total: ImproperIntegral
    given: frozenset[Symbol]
    """The earlier parameters on which it depends."""

    @property
    def symbols(self) -> set[Symbol]:
        return set(self.total.over.symbols)


def ordered_group_prior(
    request: Request, groups: Sequence[Block], find_ends: FindEnds = divergent_ends
) -> FormulaData:
    """The reference prior. `find_ends` is called only where the result may depend on the boxes."""
    algorithm = _Algorithm(request.minors, groups, find_ends)
    for place in reversed(range(len(groups))):
        algorithm.add(place)
    return request.from_metric(algorithm.density(), algorithm.explanation)


class _Algorithm:
    def __init__(self, minors: Minors, groups: Sequence[Block], find_ends: FindEnds) -> None:
        self._minors, self._groups, self._find_ends = minors, groups, find_ends
        volume = total_to_find(replace(minors.metric, value=S.One))
        params, self._known = volume.over, volume.constants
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
        self._squares: list[tuple[Factored, Block]] = []
        self._corrections: list[Expr] = []
        self._notes: list[Step] = []

    def _information(self, place: int) -> list[Factored]:
        """The positive factors of h, one for each block of the metric that the group touches."""
        minors, group = self._minors, self._groups[place]
        rest = [symbol for later in self._groups[place:] for symbol in later]
        touched = [block for block in minors.blocks(rest) if set(block) & set(group)]
        return [minors.determinants.quotient(minors.of(b), minors.of(set(b) - set(group))) for b in touched]

    def add(self, place: int) -> None:
        minors, group = self._minors, self._groups[place]
        earlier = [symbol for before in self._groups[:place] for symbol in before]
        # The mean of a factor matters if the factor uses the group, or if the law of its parameters does.
        influenced = {s for own in self._later if self._given(own.symbols) & set(group) for s in own.symbols}
        later = {symbol for own in self._later for symbol in own.symbols}

        def needs_mean(uses: set[Symbol]) -> bool:
            return bool(uses & influenced or (uses & later and uses & set(group)))

        parts = [minors.determinants.split(value, needs_mean) for value in self._information(place)]
        squares, averaged = [(rest, group) for _, rest in parts], [own for own, _ in parts if own is not None]
        self._squares += squares
        kernel, limits_use = minors.root(squares), frozenset[Symbol]()
        if averaged:
            mean, limits_use = self._mean(minors.determinants.product(averaged), group)
            kernel *= mean
            self._corrections.append(mean)
        own, before = self._params.parted(later)[1].parted(group)
        for part in ImproperIntegral(kernel, own, self._known + before).factors():
            used = sympy.Tuple(part.integrand, *part.over.gaps()).free_symbols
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
        names = listed([own.total.over.symbols])
        if convergence(own.total).holds:
            total, how = total_of(own.total)[0], "is"
        elif from_limit:
            raise not_established(f"the conditional prior of {names} is itself a limit, and may be improper")
        else:
            total = self._escaping(own).growth_of_total([s for s in earlier if s in own.given])
            how = "grows in proportion to"
        self._corrections.append(1 / total)
        text = f"As the box for {names} grows, the total of its conditional prior {how} {{0}}."
        self._notes.append(Step("Normalisation", text, inline=(total,)))

    def _mean(self, square: Factored, group: Block) -> tuple[Expr, frozenset[Symbol]]:
        """exp(E log √square), up to a factor free of the group, and the symbols that the limit involved."""
        minors = self._minors
        root = minors.root([(square, minors.params)])
        needed = root.free_symbols | self._given(root.free_symbols)
        laws = [own for own in self._later if own.symbols & needed]
        names = listed([tuple(s for s in minors.params if any(s in own.symbols for own in laws))])
        if all(convergence(own.total).holds for own in laws):
            mean = self._proper_mean(root, laws, group, names)
        elif len(laws) == 1:
            mean = self._escaping(laws[0]).geometric_mean(root, group, bool(laws[0].given & set(group)))
        else:
            raise not_established(f"the information on {listed([group])} is tied to all of {names}")
        text = f"For {listed([group])}, the mean over {names} of the log of {{0}} gives the factor {{1}}."
        self._notes.append(Step("The mean", text, inline=(root, mean)))
        return mean, frozenset(needed)

    def _escaping(self, conditional: _Conditional) -> EscapingMass:
        return EscapingMass(conditional.total.integrand, self._find_ends(conditional.total))

    def _proper_mean(self, root: Expr, laws: Sequence[_Conditional], group: Block, names: str) -> Expr:
        """exp(E log root) under proper conditional priors. What does not close stays an exact integral."""
        over, ambient = (self._known + self._params).parted(s for own in laws for s in own.symbols)
        weight, log = sympy.Mul(*(own.total.integrand for own in laws)), sympy.log(root, evaluate=False)
        totals = [total_of(own.total)[0] for own in laws]
        # A total that is free of the variables stays outside, so that no integral stands in another.
        outside = sympy.Mul(*(total for total in totals if not total.has(*over.symbols)))
        weight /= sympy.Mul(*(total for total in totals if total.has(*over.symbols)))
        found = (
            None if any(open_parts(weight * log)) else integrals([Definition(weight, [log], over)], ambient)
        )
        if (
            found
            and found.values
            and found.conditions is S.true
            and found.certain
            and not any(open_parts(found.values[0]))
        ):
            return tidied_density(
                sympy.exp(found.values[0] / outside, evaluate=False), self._params.parted(group)[0], ambient
            )
        integral = ImproperIntegral(weight * log, over, ambient)
        if not convergence(integral, closed_forms=False).holds:
            raise not_established(f"the mean of the log-information over {names} may not exist")
        return sympy.exp(open_total(integral) / outside)

    def density(self) -> Expr:
        metric, root = self._minors.metric, self._minors.root(self._squares)
        if not self._corrections:
            return root
        return tidied_density(sympy.Mul(root, *self._corrections), metric.params, metric.valid)

    def explanation(self) -> Iterator[Step]:
        text = (
            f"The groups are {listed(self._groups)}, the first being of most "
            "interest. Each has the determinant h "
            "of its information, given the groups before it and allowing for "
            "those after it. The factors of h "
            "that are free of the group cancel as the boxes grow."
        )
        equations = tuple(
            (
                sympy.Function("h")(*group),
                self._minors.written(self._minors.determinants.product(self._information(place))),
            )
            for place, group in enumerate(self._groups)
        )
        yield Step("The determinants", text, equations)
        yield from self._notes
