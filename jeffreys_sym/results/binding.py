"""Binding a formula's known constants, columns and matrices to numbers."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import sympy
from numpy.typing import ArrayLike
from sympy import Basic, Expr, S, Symbol

from jeffreys_sym.arrays.covariances import Entries
from jeffreys_sym.arrays.rows import unindexed
from jeffreys_sym.arrays.time_series import SeriesSum
from jeffreys_sym.arrays.vectors import is_matrix, is_vector
from jeffreys_sym.codegen.arguments import as_floats, as_typed
from jeffreys_sym.codegen.data_checks import DataCheck
from jeffreys_sym.codegen.matrices import has_matrices
from jeffreys_sym.errors import InputError
from jeffreys_sym.inputs import Name, require_one_order
from jeffreys_sym.numerics.rounded_ends import atom_tests, compared_data, slack
from jeffreys_sym.numerics.wide import Array
from jeffreys_sym.results.formula_data import BoundArray, FormulaData
from jeffreys_sym.results.samples import Sample, exactly
from jeffreys_sym.results.substituting import substituted


def given(content: FormulaData, values: Mapping[Name, ArrayLike]) -> FormulaData:
    """A single number is substituted exactly. An array stays a symbol, and its numbers are kept beside it."""
    sources = content.named(values) if values else {}
    if params := [symbol for symbol in sources if symbol not in content.known.symbols]:
        raise InputError(
            f"{params[0]} is a parameter, and given() binds data.", "Use subs() to fix a parameter."
        )
    require_one_order({symbol.name: source for symbol, source in sources.items()})
    compared = compared_data(content.value, content.known.symbols)
    arrays = {s: _array(content, s, as_typed(own) if s in compared else own) for s, own in sources.items()}
    exact = {
        s: _exact(sources[s], array) for s, array in arrays.items() if not array.ndim and np.isfinite(array)
    }
    for _, datum, place in atom_tests(content.value, content.known.symbols):
        if (symbol := unindexed(datum)) in arrays and (at := S(unindexed(place).xreplace(exact))).is_number:
            is_there = np.abs(arrays[symbol] - float(at)) <= float(unindexed(slack(place)).xreplace(exact))
            arrays[symbol] = np.where(is_there, float(at), arrays[symbol])
            exact |= {symbol: at} if symbol in exact and is_there else {}
    bound = replace(content, data=content.data + tuple(BoundArray.of(*pair) for pair in arrays.items()))
    _require_one_length(bound)
    names = [symbol.name for symbol in bound.domain.symbols]
    DataCheck(bound.spec, names)(list(map(bound.bound.get, bound.domain.symbols)))
    for span in content.known.nested():
        # A number whose range has a bound that is still unknown must be tested against it later.
        if (
            (symbol := span.symbol) in exact
            and not bound.known[symbol].bound_symbols
            and not (has_matrices(bound.spec) and symbol in bound.varying)
        ):
            free = replace(bound, data=tuple(own for own in bound.data if own.symbol != symbol))
            bound = substituted(free, {symbol: exact[symbol]}, None, None)
    return replace(bound, name=content.name, proportional=content.proportional)


def _exact(source: ArrayLike, number: Array) -> Expr:
    return source if isinstance(source, Basic) and not source.has(sympy.Float) else exactly(float(number))


def _array(content: FormulaData, symbol: Symbol, source: ArrayLike) -> Array:
    array = as_floats(source, symbol.name)
    if is_vector(symbol) or is_matrix(symbol):
        kind, axes = ("vector", 1) if is_vector(symbol) else ("matrix", 2)
        if array.ndim != axes:
            raise InputError(f"{symbol} is a {kind}, and its value has the shape {array.shape}.")
        return array
    if symbol not in content.varying and array.ndim:
        raise InputError(
            f"{symbol} is one number in this formula, and an array was given.",
            f"If it has a value for each observation, call repeated() first, with varying='{symbol}' for a constant.",
        )
    if array.ndim > 1 and array.shape[1:] != (1,):
        raise InputError(f"{symbol} is one column, and its value has the shape {array.shape}.")
    return array.ravel() if array.ndim else array


def _require_one_length(content: FormulaData) -> None:
    lengths = {
        symbol: len(array) for symbol, array in content.bound.items() if array.ndim and not is_vector(symbol)
    }
    count = content.observations.count if content.observations else None
    stated = {int(count)} if count is not None and count.is_Integer else set()
    if len({*lengths.values(), *stated}) > 1 or 0 in lengths.values():
        listed = " and ".join(f"{symbol} has {length}" for symbol, length in lengths.items())
        each = f"each of the {count} observations" if stated else "each observation, and at least one"
        raise InputError(f"The lengths are wrong: {listed}.", f"Give one value for {each}.")


def with_data_written_out(content: FormulaData) -> FormulaData:
    """With the bound columns as exact numbers in the value, where they are all bound and are not too long."""
    sample = Sample.of_data(content)
    if sample is None or content.value.has(Entries):
        return content
    series = {
        s: s.of_numbers([exactly(float(y)) for y in np.atleast_1d(content.bound[s.column])])
        for s in content.value.atoms(SeriesSum)
    }
    return sample.formula(replace(content, value=content.value.xreplace(series)))
