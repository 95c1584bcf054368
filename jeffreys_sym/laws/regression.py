"""Independent observations whose parameters are formulas in covariates."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import sympy
from sympy import Expr, Symbol

from jeffreys_sym.arrays.rows import unindexed
from jeffreys_sym.arrays.vectors import Predictor, is_matrix, is_square, is_vector, width_of
from jeffreys_sym.domains import Domain, narrowed, positive_if_real, sample, sign, simplified, unproved
from jeffreys_sym.domains.regions import is_linear
from jeffreys_sym.errors import InputError, UnsupportedError
from jeffreys_sym.inputs import Expression, Names, Ranges, Values
from jeffreys_sym.laws.fixing import at_values, named
from jeffreys_sym.laws.law import Atom, Law, Link, Repeats
from jeffreys_sym.laws.repeating import with_count
from jeffreys_sym.parsing import Scope, read_names, write_ranges, write_text
from jeffreys_sym.parsing.arrays import read_row_formula
from jeffreys_sym.results.declarations import new_ranges
from jeffreys_sym.steps import Step, Steps


def regression(
    law: Law, given: Values, params: Ranges | None, known: Ranges | None, varying: Ranges | Names | None
) -> Law:
    """The law of n observations, in which each parameter in `given` is replaced by its formula."""
    law.require_independent("make a regression of")
    sources = named(given, law.scope, law.params, "a parameter")
    if not sources:
        raise InputError("A regression needs a formula.", "Give one for a parameter, as in mu='X @ beta'.")
    scope = Scope.of((s for s in law.scope.symbols.values() if s not in sources), law.scope.outer)
    constants, scope = new_ranges(known, scope)
    columns, new_columns, scope = read_columns(varying, law.known + constants, scope)
    scalars, scope = new_ranges(params, scope)
    formulas = {}
    for symbol, source in sources.items():
        formulas[symbol], scope = _read_formula(symbol, source, law, scope)
    require_used(scalars, formulas.values())
    designs = [s for s in new_arrays(scope, formulas.values(), law.known) if is_matrix(s)]
    vectors = [s for s in new_arrays(scope, formulas.values(), law.params) if is_vector(s)]

    vacated, kept = law.params.parted(sources)
    spans = kept + scalars + Domain.assumed(vectors)
    order = _ordered_parameters(law.params.symbols, formulas, sources, scalars.symbols, vectors)
    new_params = replace(spans, ranges=tuple(spans[symbol] for symbol in order))
    new_known = law.known + constants + Domain.assumed(designs) + new_columns
    new_known = _where_real(formulas.values(), new_known)
    new_params, new_known = _keeping_ranges(vacated, formulas, new_params, new_known)

    result = _with_formulas(law, formulas, new_known + new_params)
    refuse_shared_vectors(result.density, scope)
    step = Step("The regression", "Each observation has its own parameters.", tuple(formulas.items()))
    result = replace(
        result, params=new_params, known=new_known, scope=scope, history=Steps(law.history, step)
    )
    return _with_rows(result, {*columns, *designs})


def read_columns(source: Any, known: Domain, scope: Scope) -> tuple[tuple[Symbol, ...], Domain, Scope]:
    """Read `varying`: all its columns, the ranges of those that are not constants already, and the scope."""
    if source is None:
        return (), Domain(), scope
    whole = isinstance(source, Mapping | tuple) and not all(isinstance(x, str | Symbol) for x in source)
    parts = source.split(",") if isinstance(source, str) else source
    parts = [parts] if whole or isinstance(parts, Mapping) or not isinstance(parts, Iterable) else list(parts)
    names = [part for part in parts if str(part).strip() in scope.symbols]
    others = [part for part in parts if part not in names]
    columns = read_names([str(name).strip() for name in names], scope)
    if strangers := [symbol for symbol in columns if symbol not in known.symbols]:
        raise InputError(
            f"Only a known constant can vary between observations, and {strangers[0]} is not one.",
            "Give it a formula in a covariate.",
        )
    declared = ",".join(others) if isinstance(source, str) else others[0] if len(others) == 1 else others
    ranges, scope = new_ranges(declared if others else None, scope)
    return (*columns, *ranges.symbols), ranges, scope


def _read_formula(symbol: Symbol, source: Expression, law: Law, scope: Scope) -> tuple[Expr, Scope]:
    """A formula may write a covariate as t or as t[i]."""
    indices = [] if "i" in scope.symbols else [Symbol("i", integer=True)]
    formula, scope = read_row_formula(source, scope, indices, f"the formula for {symbol}")
    formula = unindexed(formula)
    for own in sorted(formula.free_symbols, key=str):
        if own in law.support.symbols or own in indices or is_square(own):
            raise InputError(
                f"The formula for {symbol} uses {own}.",
                "It may use only parameters, known constants and the covariates of one observation.",
            )
    if law.params[symbol].integer and not formula.is_integer:
        raise InputError(f"{symbol} is an integer, so it cannot be {write_text(formula)}.")
    return formula, scope


def require_used(params: Domain, formulas: Iterable[Expr]) -> None:
    """Refuse a parameter that no formula uses, since the data could say nothing about it."""
    used = sympy.Tuple(*formulas).free_symbols
    if unused := [symbol for symbol in params.symbols if symbol not in used]:
        raise InputError(f"No formula uses the parameter {unused[0]}.", "Remove it, or check its spelling.")


def new_arrays(scope: Scope, formulas: Iterable[Expr], declared: Domain) -> list[Symbol]:
    """The vectors and matrices of the formulas that are not declared yet, in the order written."""
    used = sympy.Tuple(*formulas).free_symbols - {*declared.symbols}
    return [s for s in scope.symbols.values() if s in used and (is_vector(s) or is_matrix(s))]


def refuse_shared_vectors(expr: Expr, scope: Scope) -> None:
    """Each vector has one design, whose number of columns needs a name of its own."""
    designs: dict[Symbol, Expr] = {}
    for predictor in sorted(expr.atoms(Predictor), key=str):
        design = unindexed(predictor.design)
        if (first := designs.setdefault(predictor.vector, design)) != design:
            raise UnsupportedError(
                f"{predictor.vector} multiplies both {first} and {design}.",
                "Give each matrix its own vector, or combine the two matrices into one.",
            )
        if (width := width_of(design).name) in scope.symbols:
            raise InputError(
                f"The name {width} is needed for the number of columns of {design}.", "Rename it."
            )


def in_written_order(
    sources: Iterable[Expression], scalars: Sequence[Symbol], vectors: Sequence[Symbol]
) -> list[Symbol]:
    """The new parameters as the formulas first name them, but with the scalars in their declared order."""
    words = re.findall(r"[^\W\d]\w*", " ".join(map(str, sources)))
    written = sorted(
        [*vectors, *scalars], key=lambda s: words.index(s.name) if s.name in words else len(words)
    )
    declared = iter(scalars)
    return [symbol if symbol in vectors else next(declared) for symbol in written]


def _ordered_parameters(
    old: Sequence[Symbol],
    formulas: Mapping[Symbol, Expr],
    sources: Mapping[Symbol, Expression],
    scalars: Sequence[Symbol],
    vectors: Sequence[Symbol],
) -> list[Symbol]:
    """Each vacated place takes the new parameters of its formula."""
    order: list[Symbol] = []
    for symbol in old:
        if symbol not in formulas:
            order.append(symbol)
            continue
        used = formulas[symbol].free_symbols - {*order}
        order += in_written_order(
            [sources[symbol]], *([s for s in new if s in used] for new in (scalars, vectors))
        )
    return order


def _where_real(formulas: Iterable[Expr], known: Domain) -> Domain:
    """The ranges of the data, narrowed to where the formulas are real. So log(t) needs t > 0, and √t needs t ≥ 0."""
    whole = sympy.Tuple(*formulas)
    for gap in positive_if_real(whole):
        if gap.free_symbols <= {*known.symbols} and is_linear(gap) and len(gap.free_symbols) == 1:
            (symbol,) = gap.free_symbols
            old, new, closed = (
                known[symbol],
                narrowed(known, [gap], Domain())[symbol],
                not whole.has(sympy.log(gap)),
            )
            ends = {
                f"{end}_closed": closed for end in ("low", "high") if getattr(old, end) != getattr(new, end)
            }
            known = known.with_range(replace(new, **ends) if ends else old)
    return known


def _keeping_ranges(
    vacated: Domain, formulas: Mapping[Symbol, Expr], params: Domain, known: Domain
) -> tuple[Domain, Domain]:
    """The domains, narrowed to where each formula stays in the range of the parameter that it replaces."""
    domain = known + params
    plain, quotients = [], []
    for gap in (gap.xreplace(formulas) for gap in vacated.gaps()):
        divisor = _removable_divisor(gap, domain)
        if divisor is None:
            plain.append(gap)
        elif any(sign(gap, domain.where([side * divisor])) != 1 for side in (1, -1)):
            quotients.append(gap)  # As a product, it would leave out the zero of the divisor.
    gaps = unproved(plain, domain) + quotients
    on_params = [gap for gap in gaps if gap.has(*params.symbols)]
    params, known = params.where(on_params), known.where(gap for gap in gaps if gap not in on_params)
    if gaps and sample(known + params, 1) is None:
        raise InputError(
            f"The formulas never stay inside {write_ranges(vacated)}.",
            "Use a link, such as exp() for a positive parameter or expit() for a probability.",
        )
    return params, known


def _removable_divisor(gap: Expr, domain: Domain) -> Expr | None:
    """A divisor of either sign, at whose zero the formula may have a limit, as l is for (1 − exp(−l t))/l."""
    if gap.is_rational_function():
        return None
    divisors = sympy.ordered({power.base for power in gap.atoms(sympy.Pow) if power.exp.is_negative})
    return next((divisor for divisor in divisors if sign(divisor, domain) is None), None)


def _with_formulas(law: Law, formulas: Mapping[Symbol, Expr], ambient: Domain) -> Law:
    """The law with the formulas in it, and linked to the law that it was."""
    if not law.is_linked:
        identity = {symbol: symbol for symbol in law.ambient.symbols}
        law = replace(law, link=Link(replace(law, repeats=None, link=None), identity, law.form))
    result = law.xreplace(formulas)
    if result.link is None or result.density.has(sympy.nan, sympy.zoo):
        return at_values(law, formulas, ambient)

    def without_cancellation(expr: Expr) -> Expr:
        # 1 − expit(η) loses every digit where η is large, and 1/(1 + exp(η)) loses none.
        sums = [part for part in expr.atoms(sympy.Add) if not part.has(*law.support.symbols)]
        factored = {part: simplified(part, ambient) for part in sums if part.has(*formulas.values())}
        return sympy.S(expr.xreplace({part: form for part, form in factored.items() if not form.is_Add}))

    atoms = tuple(Atom(atom.location, without_cancellation(atom.mass)) for atom in result.atoms)
    tidied = replace(result, density=without_cancellation(result.density), atoms=atoms)
    return replace(tidied, link=replace(result.link, result=tidied.form))


def _with_rows(law: Law, columns: set[Symbol]) -> Law:
    """Repeated, unless it is already, with these constants among those that vary."""
    repeats = law.repeats
    if repeats is None:
        count, law = with_count(law)
        repeats = Repeats(count)
    varying = tuple(symbol for symbol in law.known.symbols if symbol in {*columns, *repeats.varying})
    return replace(law, repeats=replace(repeats, varying=varying))
