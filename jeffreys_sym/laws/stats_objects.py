"""What a `sympy.stats` variable says about itself, in the user's own symbols."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import sympy
from sympy import Dummy, Expr, S, Symbol
from sympy.stats.rv import RandomSymbol

from jeffreys_sym.domains import Range
from jeffreys_sym.errors import InputError, UnsupportedError
from jeffreys_sym.laws.constants import presumed_positive, under_roots
from jeffreys_sym.parsing import without_floats

# Each outcome in a table is a case of the density.
MOST_LISTED = 24
# How SymPy says that a family cannot take these arguments.
_REFUSALS = (ValueError, TypeError, AttributeError, NotImplementedError)


@dataclass(frozen=True)
class Description:
    """A `sympy.stats` family at its arguments."""

    density: Expr
    ranges: tuple[Range, ...]
    """The declared support, which may be wrong."""
    symbols: tuple[Symbol, ...]
    """In the order of the family's arguments."""
    positive: tuple[Expr, ...]
    """What the family's own check of its arguments, and its formula, need to be positive."""
    counts: tuple[Expr, ...]
    """The arguments that the family wants to be integers."""


def described(X: Any) -> Description:
    """The density, the declared support and the conditions on the arguments of a `sympy.stats` variable."""
    if not isinstance(X, RandomSymbol):
        raise InputError(
            f"Cannot read a {type(X).__name__} as a random variable.",
            "Give one sympy.stats variable, such as Normal('X', mu, sigma), and not an expression in one.",
        )
    family = getattr(X.pspace, "distribution", None)
    if family is None or not hasattr(type(family), "set") or X.is_Matrix:
        raise UnsupportedError(
            f"{X} is not a scalar or a vector with a density.", "Declare its law with Model()."
        )
    if family.atoms(RandomSymbol):
        raise UnsupportedError(
            f"An argument of {X} is itself random.", "Give a symbol in its place, and then use marginalize()."
        )
    # SymPy would round the density's constants.
    family = without_floats(family)
    try:
        density, ranges = _density_and_ranges(family, X.symbol.name)
    except _REFUSALS as error:
        if isinstance(error, InputError):
            raise
        raise UnsupportedError(
            f"SymPy gives no density for {X} with these arguments.",
            "Give numbers for its sizes, or declare the law with Model().",
        ) from None
    variables = [span.symbol for span in ranges]
    used = density.free_symbols.union(*(span.bound_symbols for span in ranges)) - set(variables)
    met = (s for part in _leaves(family.args) for s in sorted(part.free_symbols, key=str))
    symbols = tuple(dict.fromkeys(s for s in (*met, *sorted(used, key=str)) if s in used))
    positive = [*_checked_gaps(family), *_minors(family), *_formula_gaps(family, variables, density)]
    # What a root or a log in an argument needs comes first, since the argument's sign may rest on it.
    positive[:0] = [gap for arg in _leaves(family.args) if _is_scalar(arg) for gap in under_roots(arg)]
    positive = [gap for gap in positive if gap.free_symbols and gap.free_symbols <= {*symbols, *variables}]
    counts = [
        a for k, a in enumerate(family.args) if _fails(family, {k: S(3) / 2}) and not _fails(family, {k: 2})
    ]
    return Description(density, ranges, symbols, tuple(positive), tuple(counts))


def _leaves(args: Sequence[Any]) -> Iterator[sympy.Basic]:
    for arg in args:
        if isinstance(arg, sympy.MatrixBase | sympy.Tuple | list | tuple):
            yield from _leaves(list(arg))
        elif isinstance(arg, sympy.Basic):
            yield arg


def _is_scalar(arg: Any) -> bool:
    return isinstance(arg, Expr) and not arg.is_Matrix and not isinstance(arg, sympy.Lambda)


def _density_and_ranges(family: Any, name: str) -> tuple[Expr, tuple[Range, ...]]:
    taken = {symbol.name for part in _leaves(family.args) for symbol in part.free_symbols}
    while name in taken or f"{name}_1" in taken:
        name += "'"
    sets = family.set
    if isinstance(sets, set | sympy.FiniteSet):
        return _from_table(family, Symbol(name, integer=True))
    parts = sets.flatten().args if isinstance(sets, sympy.ProductSet) else [sets]
    names = [f"{name}_{k + 1}" for k in range(len(parts))] if len(parts) > 1 else [name]
    ranges = tuple(_range(own, part) for own, part in zip(names, parts, strict=True))
    return _density_at(family, [span.symbol for span in ranges]), ranges


def _density_at(family: Any, variables: Sequence[Symbol]) -> Expr:
    density = S((family.pmf if hasattr(family, "pmf") else family.pdf)(*variables))
    return density.doit() if density.has(sympy.MatrixExpr) else density


def _range(name: str, values: sympy.Set) -> Range:
    parts = values.args if isinstance(values, sympy.Intersection) else (values,)
    kinds = (sympy.Range, type(S.Integers), type(S.Naturals))
    if not all(
        isinstance(part, (sympy.Interval, *kinds)) and getattr(part, "step", 1) == 1 for part in parts
    ):
        raise UnsupportedError(
            f"The support {values} is not an interval or a run of integers.", "Declare the law with Model()."
        )
    integer = any(isinstance(part, kinds) for part in parts)
    low, high = sympy.Max(*(part.inf for part in parts)), sympy.Min(*(part.sup for part in parts))
    return Range(Symbol(name, integer=True) if integer else Symbol(name, real=True), low, high, integer)


def _from_table(family: Any, variable: Symbol) -> tuple[Expr, tuple[Range, ...]]:
    """A law given by a list of outcomes. Names, as of a coin's sides, are numbered from 0."""
    table = {S(outcome): S(mass) for outcome, mass in dict(family.dict).items()}
    if all(outcome.is_Symbol for outcome in table):
        table = {S(k): table[outcome] for k, outcome in enumerate(sorted(table, key=str))}
    if not all(outcome.is_Integer for outcome in table):
        raise UnsupportedError(
            "The outcomes are not all integers.", "Number them, which changes no metric, divergence or prior."
        )
    span = Range(variable, min(table), max(table), integer=True)
    if len(table) == span.high - span.low + 1:
        probes = table if len(table) <= MOST_LISTED else [span.low, (span.low + span.high) // 2, span.high]
        with suppress(*_REFUSALS):
            formula = _density_at(family, [variable])
            if all(formula.subs(variable, k) == table[k] for k in probes):
                return formula, (span,)
        if len(set(table.values())) == 1:
            return table[span.low], (span,)
    if len(table) > MOST_LISTED:
        raise InputError(f"A law may list at most {MOST_LISTED} outcomes.", "Declare it by a formula.")
    return sympy.Piecewise(*((table[k], sympy.Eq(variable, k)) for k in sorted(table)), (0, True)), (span,)


def _generic(family: Any) -> list[Any]:
    """The arguments, with a fresh symbol for each scalar."""
    return [Dummy(real=True) if _is_scalar(arg) else arg for arg in family.args]


def _fails(family: Any, values: dict[int, Any]) -> bool:
    """Whether the family refuses these values of some arguments, whatever the others are."""
    if not all(_is_scalar(family.args[place]) and family.args[place].free_symbols for place in values):
        return False
    try:
        family.check(*(S(values[k]) if k in values else arg for k, arg in enumerate(_generic(family))))
    except ValueError:
        return True
    except _REFUSALS:
        pass
    return False


def _checked_gaps(family: Any) -> Iterator[Expr]:
    """SymPy keeps no ranges for the arguments, so we try values on the family's check."""
    args = family.args
    for place, arg in enumerate(args):
        negative, half, one, two = (_fails(family, {place: value}) for value in (-1, S.Half, 1, 2))
        if negative and not (half and two):
            yield arg - 1 if one and not two else arg
        if two and not half:
            yield 1 - arg
    for i, k in permutations(range(len(args)), 2):
        if all(map(_is_scalar, (args[i], args[k]))) and (args[i].free_symbols or args[k].free_symbols):
            probe = family.func(*_generic(family))
            if _fails(probe, {i: 3, k: 2}) and not _fails(probe, {i: 2, k: 3}):
                yield args[k] - args[i]


def _minors(family: Any) -> Iterator[Expr]:
    """A symmetric matrix among the arguments is a covariance."""
    for arg in family.args:
        if isinstance(arg, sympy.MatrixBase) and arg.rows > 1 and arg.is_symmetric(simplify=False):
            yield from arg.diagonal()
            yield from (arg[:size, :size].det(method="berkowitz") for size in range(2, arg.rows + 1))


def _formula_gaps(family: Any, variables: Sequence[Symbol], density: Expr) -> list[Expr]:
    masked = isinstance(density, sympy.Piecewise) and len(density.args) == 2 and density.args[1][0] == 0
    formula, mask = density.args[0] if masked else (density, S.true)
    gaps = presumed_positive(formula)
    if variables[0].is_integer:
        ends = [c.gts - c.lts + 1 for c in sympy.And.make_args(mask) if isinstance(c, sympy.Ge | sympy.Le)]
        listed = [mass for mass, _ in formula.args] if isinstance(formula, sympy.Piecewise) else []
        return gaps + sorted(ends, key=sympy.default_sort_key) + [m for m in listed if not m.has(*variables)]
    if len(variables) == 1:
        # At b = 3, (1 − x)^(b − 1) no longer shows that x < 1, but the family's general formula does.
        args = _generic(family)
        values = {own: arg for own, arg in zip(args, family.args, strict=True) if own is not arg}
        gaps += [S(g.xreplace(values)) for g in presumed_positive(_density_at(family.func(*args), variables))]
    return gaps
