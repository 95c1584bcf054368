"""Lambert's function W(z), the solution of w·eʷ = z."""

from __future__ import annotations

import math

import numpy as np
import sympy as sp
from flint import arb

from jeffreys_sym.functions.contract import (
    FunctionFamily,
    Notation,
    PlanBuilder,
    Scaled,
    SpecialFunction,
    Spelling,
)
from jeffreys_sym.functions.routines import REALS, Routine
from jeffreys_sym.functions.scipy_values import scipy_special
from jeffreys_sym.numerics.graph import Graph, Node
from jeffreys_sym.numerics.operations import Operation
from jeffreys_sym.numerics.precision import NotReal
from jeffreys_sym.numerics.wide import Wide, choose

_STEPS = 6
"""Newton's steps from a first guess that is within a tenth. The last also makes the derivative exact."""


def _principal(g: Graph, z: Node) -> Node:
    root, log = g("sqrt", 2 * (math.e * z + 1)), g("log1p", z)
    near_branch_point = -1 + root * (1 + root * (-1 / 3 + root * 11 / 72))
    w = g.where(g("lt", z, -0.25), near_branch_point, log * (1 - g("log1p", log) / (2 + log)))
    for _ in range(_STEPS):
        w = (w * w + z * g("exp", -w)) / (1 + w)
    return w


lambert = Routine("lambert_w", _principal, REALS, absolute_error=lambda w, z: 8 * abs(w) / (1 + w))
"""The principal branch. Its error grows towards the branch point, where W = −1."""


def _scaled(lower: PlanBuilder, z: sp.Expr, branch: sp.Expr = sp.S.Zero) -> Scaled | None:
    return (lambert(lower(z)), 0) if branch == 0 else None


def _wide(branch: Wide, z: Wide) -> Wide:
    special, k = scipy_special(), branch.plain()
    value = special.lambertw(z.plain(), k.astype(int), tol=1e-14)
    real = np.where(value.imag == 0, value.real, np.nan)
    result = Wide(np.where((z.log() > 600) & (k == 0), special.wrightomega(z.log()), real))
    return choose((z.log_abs() < -200) & (k == 0), z, result)


def _ball(branch: arb, z: arb) -> arb:
    if z < -arb(-1).exp() or not (branch == 0 or (branch == -1 and not z >= 0)):
        raise NotReal
    return z.lambertw(int(branch.unique_fmpz()))


FAMILY = FunctionFamily(
    functions={
        sp.LambertW: SpecialFunction(
            lambda z, branch=None: Notation("W", [z], branch),
            nodes=lambda z, branch=0: z.graph("lambert", branch, z),
            scaled=_scaled,
        )
    },
    spellings=[Spelling("LambertW lambertw ProductLog", sp.LambertW)],
    operations={
        "lambert": Operation(
            _wide, _ball, slopes=(None, lambda k, z: 1 / (z + k.apply("lambert", z).apply("exp")))
        )
    },
)
