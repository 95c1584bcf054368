"""The posterior of a regression for counts under a flat prior, which is improper exactly if the data are separated.

Each observation's probability is a function of its linear predictor. Towards each side it either falls, or tends to
a positive limit. So the total is infinite if the coefficients have a direction in which no probability falls, and
it is finite if they have none and the falls are steep. A linear programme finds which; exact arithmetic confirms it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np
import sympy
from flint import fmpq, fmpq_mat
from sympy import Expr, S, Symbol

from jeffreys_sym.arrays.vectors import Predictor
from jeffreys_sym.calculus.convergence.improper_integral import Convergence
from jeffreys_sym.domains import Domain, Range, limit, sign
from jeffreys_sym.domains.sampling import Array
from jeffreys_sym.steps import Step, Steps

_ETA = sympy.Dummy("eta", real=True)
# A constraint that the linear programme meets this closely is taken to hold with equality.
TOLERANCE = 1e-7


def by_separation(
    density: Expr,
    params: Sequence[Symbol],
    coefficients: Sequence[Symbol],
    each: Callable[[Expr], list[Expr]],
) -> Convergence | None:
    """Whether a product of probabilities is integrable over all real values of the coefficients.

    `each` gives the value of a formula for every observation, with the parameters written in the coefficients.
    """
    if (found := _in_predictor(density, params)) is None:
        return None
    falling_sides, normals = cache(partial(_falling_sides, dimension=len(coefficients))), []
    for predictor, probability in zip(*map(each, found), strict=True):
        slopes, sides = sympy.expand(predictor).as_coefficients_dict(), falling_sides(probability)
        if sides is None or not slopes.keys() <= {S.One, *coefficients}:
            return None
        normals += [[side * S(slopes[symbol]) for symbol in coefficients] for side in sides]
    return _from_normals(normals or [[S.Zero] * len(coefficients)], coefficients)


def _in_predictor(density: Expr, params: Sequence[Symbol]) -> tuple[Expr, Expr] | None:
    """The linear predictor, and the probability of an observation as a function of it."""
    for part in sympy.preorder_traversal(density):
        if isinstance(part, Predictor) or (
            part.is_Add and not part.has(Predictor) and _is_linear(part, params)
        ):
            predictor = part.as_independent(*params, as_Add=True)[1]
            term = sympy.Add.make_args(predictor)[0]
            symbol = term if isinstance(term, Predictor) else next(s for s in params if term.has(s))
            # Solved for one coefficient, the predictor must take all the others away with it.
            image = (_ETA - predictor + term) * symbol / term
            probability = density.xreplace({symbol: image}).replace(lambda e: e.is_Add, sympy.expand_mul)
            return None if probability.has(*params) else (predictor, probability)
    return None


def _is_linear(part: Expr, params: Sequence[Symbol]) -> bool:
    return part.has(*params) and not any(part.diff(symbol).has(*params) for symbol in params)


def _falling_sides(probability: Expr, dimension: int) -> list[int] | None:
    """The sides towards which it falls steeply enough, if on each other side it has a positive limit."""
    line, sides = Domain((Range(_ETA),)), []
    if probability.free_symbols != {_ETA} or sign(probability, line) != 1:
        return None
    for side in (1, -1):
        if limit(probability * _ETA ** (dimension + 1), _ETA, side * S.Infinity, side, line) == 0:
            sides.append(side)
        elif not ((end := limit(probability, _ETA, side * S.Infinity, side, line)) and end.is_positive):
            return None
    return sides


def _from_normals(normals: Sequence[Sequence[Expr]], coefficients: Sequence[Symbol]) -> Convergence | None:
    """A probability falls in the direction d if its normal has a positive product with d."""
    exact = fmpq_mat([[fmpq(entry.p, entry.q) for entry in normal] for normal in normals])
    scales = [max(map(abs, column)) or 1 for column in zip(*normals, strict=True)]
    floats = np.array(normals, dtype=float) / np.array(scales, dtype=float)
    if exact.rank() == len(coefficients) and _is_balanced(exact, floats):
        text = (
            "The data are not separated: in every direction of the coefficients, the probability of some observation "
            "falls faster than the volume grows, and the others are at most 1."
        )
        return Convergence(True, "the data are not separated", Steps(Step("No separation", text)))
    if (direction := _free_direction(exact, floats, scales)) is None:
        return None
    text = "As {0} moves off in the direction {1}, no observation's probability tends to 0, and the prior is flat."
    step = Step("Separation", text, inline=(sympy.Tuple(*coefficients), sympy.Tuple(*direction)))
    return Convergence(False, f"the data are separated in the direction {tuple(direction)}", Steps(step))


def _is_balanced(normals: fmpq_mat, floats: Array) -> bool:
    """Whether positive weights make the normals add up to 0. Then no direction is behind all of them."""
    from scipy.optimize import linprog

    found = linprog(np.ones(len(floats)), A_eq=floats.T, b_eq=np.zeros(floats.shape[1]), bounds=(1, None))
    if not found.success:
        return False
    weights = _orthogonal_part(_column(found.x), normals)
    return all(weight > 0 for weight in weights.entries())


def _free_direction(normals: fmpq_mat, floats: Array, scales: Sequence[Expr]) -> list[Expr] | None:
    """A direction that has no positive product with any normal."""
    from scipy.optimize import linprog

    # The slightly uneven costs make the optimum leave 0 also where all the normals lie in one plane.
    costs = floats.sum(axis=0) + 1e-3 * np.sqrt(np.arange(2, floats.shape[1] + 2))
    costs = floats.sum(axis=0) if normals.rank() == floats.shape[1] else costs
    found = linprog(costs, A_ub=floats, b_ub=np.zeros(len(floats)), bounds=(-1, 1))
    if not found.success:
        return None
    rows = normals.tolist()
    met = [row for row, gap in zip(rows, floats @ found.x, strict=True) if gap > -TOLERANCE]
    direction = _column(found.x / np.array(scales, dtype=float))
    direction = _orthogonal_part(direction, fmpq_mat(met).transpose()) if met else direction
    size = max(map(abs, direction.entries()))
    if not size or any(gap > 0 for gap in (normals * direction).entries()):
        return None
    return [sympy.Rational(int((entry / size).p), int((entry / size).q)) for entry in direction.entries()]


def _column(values: Array) -> fmpq_mat:
    return fmpq_mat([[fmpq(*value.as_integer_ratio())] for value in values.tolist()])


def _orthogonal_part(vector: fmpq_mat, columns: fmpq_mat) -> fmpq_mat:
    """The vector, less its projection on the span of the columns."""
    echelon, rank = columns.transpose().rref()
    if not rank:
        return vector
    basis = fmpq_mat(echelon.tolist()[:rank])
    return vector - basis.transpose() * (basis * basis.transpose()).solve(basis * vector)
