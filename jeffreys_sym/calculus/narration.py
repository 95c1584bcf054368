"""The engine's routes, told as steps."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

import sympy

from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.generators import FAILURES
from jeffreys_sym.algebra.interval import Interval
from jeffreys_sym.algebra.rational import Rat, monomial
from jeffreys_sym.algebra.signs import Undecided
from jeffreys_sym.algebra.tidy import tidy, tidy_power
from jeffreys_sym.calculus.direct import by_kernels
from jeffreys_sym.calculus.engine import Engine
from jeffreys_sym.calculus.search import Route
from jeffreys_sym.calculus.terms import apart
from jeffreys_sym.domains.cells import Cell
from jeffreys_sym.steps import Step

MOST_MOMENTS = 6
# A longer moment would fill a page and explain nothing.
MOST_TERMS = 24


class Narrator:
    """Writes values of a field with the variables' own names, and u, v, … for those that the engine made."""

    def __init__(self, field: Field, cells: Sequence[Cell]) -> None:
        field.renew()
        self._field = field
        self._taken = {str(symbol) for cell in cells for symbol in cell.symbols} | set(
            map(str, field.symbols)
        )
        self._names = {
            tidy(field, axis.value): symbol
            for cell in cells
            for symbol, axis in zip(cell.symbols, cell.axes, strict=True)
            if isinstance(axis, Interval)
        }

    def show(self, value: Rat) -> sympy.Expr:
        return sympy.S(tidy(self._field, value).xreplace(self._names))

    def ends(self, interval: Interval) -> list[sympy.Expr]:
        return [side * sympy.oo if end is None else self.show(end) for side, end in interval.ends]

    def place(self, cell: Cell) -> tuple[str, tuple[sympy.Basic, ...]]:
        """Words for a cell, with their inline formulas."""
        words, inline = [], list[sympy.Basic]()
        for symbol, axis in zip(cell.symbols, cell.axes, strict=True):
            at = len(inline)
            if isinstance(axis, Interval):
                words.append(f"{{{at}}} from {{{at + 1}}} to {{{at + 2}}}")
                inline += [symbol, *self.ends(axis)]
            else:
                words.append(f"{{{at}}} equal to {{{at + 1}}}")
                inline += [symbol, self.show(axis)]
        return ", ".join(words), tuple(inline)

    def _moments(self, route: Route) -> Iterator[tuple[sympy.Basic, sympy.Basic]]:
        """The first few of the simplest integrals that the route's integrands are sums of."""
        field, integral = self._field, route.integral
        shapes: dict[Rat, None] = {}
        for integrand in route.integrands:
            value = integrand / integral.factor
            gens = field.moving(value, integral.var)
            below = apart(field, value.denom, [integral.var])[1]
            shapes |= dict.fromkeys(
                apart(field, monomial(gens, k) / below, [integral.var])[1] for k in value.collect(gens)
            )
        operator = sympy.Sum if integral.interval.integer else sympy.Integral
        limits = (self.show(integral.interval.value), *self.ends(integral.interval))
        for shape in sorted(shapes, key=lambda shape: len(shape.key))[:MOST_MOMENTS]:
            with suppress(Undecided, *FAILURES):
                moment = by_kernels(integral, integral.factor * shape, [])
                value = moment.joined(field)
                if value.length <= MOST_TERMS and all(
                    field.sign(condition) == 1 for condition in moment.conditions
                ):
                    yield (operator(self.show(shape) * sympy.Symbol("weight"), limits), self.show(value))

    def work(self, engine: Engine) -> Iterator[Step]:
        if engine.centres:
            text = "From here on each variable is measured from its centre, given those before it."
            centre = sympy.Function("centre")
            yield Step(
                "Centres",
                text,
                tuple((centre(self.show(v)), self.show(c)) for v, c in engine.centres.items()),
            )
        yield from self._routes(engine.routes)

    def _routes(self, routes: Sequence[Route]) -> Iterator[Step]:
        free = [letter for letter in "uvwzqrst" if letter not in self._taken] or ["u"]
        for route in (route for route in routes if route.integral.factor):
            integral = route.integral
            variables = [*(change.interval for change in integral.changes), integral.interval]
            for depth, interval in enumerate(variables):
                name = free[depth - 1] if depth <= len(free) else f"u_{depth}"
                self._names.setdefault(tidy(self._field, interval.value), sympy.Symbol(name, real=True))
            equations = [
                (self.show((after if change.implicit else change.interval).value), self.show(change.form))
                for change, after in zip(integral.changes, variables[1:], strict=True)
            ]
            constant, moving = apart(self._field, integral.factor, [integral.var])
            size = self._field.abs(constant)
            weight = tidy_power(self._field, integral.log + self._field.log(size), moving * constant / size)
            weight = weight.xreplace(self._names)
            kernels = " and ".join(route.kernels) + " kernel" + "s" * (len(route.kernels) > 1)
            text = (
                f"{'After this substitution, the' if equations else 'The'} weight is taken over {{0}} from "
            )
            text += f"{{1}} to {{2}}. Each term is a moment of the {kernels}, read from the normaliser."
            inline = (self.show(integral.interval.value), *self.ends(integral.interval))
            title = "Substitution and moments" if equations else "Moments"
            yield Step(
                title, text, (*equations, (sympy.Symbol("weight"), weight), *self._moments(route)), inline
            )
