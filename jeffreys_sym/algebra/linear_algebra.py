"""Linear algebra over a field of canonical forms."""

from __future__ import annotations

from collections.abc import Sequence

from jeffreys_sym.algebra.field import Field
from jeffreys_sym.algebra.rational import ONE, ZERO, Rat, monomial

Rows = Sequence[Sequence[Rat]]


def _bulk(value: Rat) -> int:
    """The number of terms. The pivot with the fewest keeps the entries small."""
    return value.length + value.denom.length


def determinant(field: Field, matrix: Rows) -> Rat:
    """The determinant, by Gaussian elimination with the smallest pivots."""
    rows, result = [list(row) for row in matrix], ONE
    while rows:
        places = [(i, k) for i, row in enumerate(rows) for k, entry in enumerate(row) if entry]
        if not places:
            return ZERO
        filled = [sum(map(bool, row)) for row in rows]
        i, k = min(places, key=lambda place: (filled[place[0]] > 1, _bulk(rows[place[0]][place[1]])))
        top = rows.pop(i)
        pivot = top.pop(k)
        result *= pivot if (i + k) % 2 == 0 else -pivot
        for row in rows:
            if multiple := row.pop(k) / pivot:
                row[:] = [field.reduce(a - multiple * b) for a, b in zip(row, top, strict=True)]
                field.spend(sum(entry.length for entry in row) // 64)
    return field.reduce(result)


def null_space(field: Field, matrix: Rows, width: int) -> list[list[Rat]]:
    """A basis of the vectors that every row annihilates. Each has a 1 at its last place that is not 0."""
    waiting = [list(row) for row in matrix]
    pivots: dict[int, list[Rat]] = {}
    for column in range(width):
        candidates = [row for row in waiting if not field.is_zero(row[column])]
        if not candidates:
            continue
        top = min(candidates, key=lambda row: _bulk(row[column]))
        waiting = [row for row in waiting if row is not top]
        top = [entry / top[column] for entry in top]
        for row in (*waiting, *pivots.values()):
            if multiple := row[column]:
                row[:] = [field.reduce(a - multiple * b) for a, b in zip(row, top, strict=True)]
                field.spend(1 + sum(entry.length for entry in row) // 64)
        pivots[column] = top
    return [
        [-pivots[k][free] if k in pivots else Rat.of(int(k == free)) for k in range(width)]
        for free in range(width)
        if free not in pivots
    ]


def relations_among(field: Field, values: Sequence[Rat], symbols: frozenset[int]) -> list[list[Rat]]:
    """The combinations of `values` that vanish, with coefficients that are free of `symbols`."""
    scaled = list(values)
    for place in range(len(scaled)):
        den = scaled[place].denom
        scaled = [value * den for value in scaled]
    scaled = [field.reduce(value) for value in scaled]
    gens = sorted({g for value in scaled for g in value.gens if field.gens[g].uses & symbols})
    columns = [{monomial(gens, k): c for k, c in value.collect(gens).items()} for value in scaled]
    shapes = dict.fromkeys(shape for column in columns for shape in column)
    return null_space(
        field, [[column.get(shape, ZERO) for column in columns] for shape in shapes], len(values)
    )
