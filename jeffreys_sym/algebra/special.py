"""Special functions and derivatives that results need and SymPy lacks."""

from __future__ import annotations

from typing import Any

import mpmath
import sympy as sp
from sympy import Expr, Function, zeta


class zeta_derivative(Function):
    """`zeta_derivative(n, s, a)`: the n-th derivative in s of the Hurwitz zeta function ζ(s, a)."""

    nargs = 3
    is_real = True

    @classmethod
    def eval(cls, n: Expr, s: Expr, a: Expr) -> Expr | None:
        if n == 0:
            return zeta(s) if a == 1 else zeta(s, a)
        return None

    def fdiff(self, argindex: int = 2) -> Expr:
        n, s, a = self.args
        if argindex == 2:
            return zeta_derivative(n + 1, s, a)
        if argindex == 3:
            return -s * zeta_derivative(n, s + 1, a) - n * zeta_derivative(n - 1, s + 1, a)
        return super().fdiff(argindex)

    @staticmethod
    def _imp_(n: Any, s: Any, a: Any) -> Any:
        return mpmath.zeta(s, a, int(n))

    def _eval_mpmath(self) -> tuple[Any, Any]:
        return self._imp_, self.args


def _by_order(call: Expr, place: int) -> Expr | None:
    """The derivative in an order or a shape, which has no closed form, as an integral or a sum."""
    t, j = sp.Dummy("t", positive=True), sp.Dummy("j", integer=True, nonnegative=True)
    if isinstance(call, sp.betainc | sp.betainc_regularized) and place < 2:
        a, b, low, high = call.args
        slope = sp.Integral(t ** (a - 1) * (1 - t) ** (b - 1) * sp.log((t, 1 - t)[place]), (t, low, high))
        if isinstance(call, sp.betainc):
            return slope
        return slope / sp.beta(a, b) - call * (sp.digamma(call.args[place]) - sp.digamma(a + b))
    if isinstance(call, sp.zeta) and not place:
        return zeta_derivative(1, *(*call.args, 1)[:2])
    if place or len(call.args) != 2:
        return None
    a, z = call.args
    if isinstance(call, sp.uppergamma | sp.lowergamma):
        ends = (z, sp.oo) if isinstance(call, sp.uppergamma) else (0, z)
        return sp.Integral(t ** (a - 1) * sp.exp(-t) * sp.log(t), (t, *ends))
    if isinstance(call, sp.expint):
        return -sp.Integral(t**-a * sp.exp(-z * t) * sp.log(t), (t, 1, sp.oo))
    if isinstance(call, sp.besselk):
        return sp.Integral(t ** (a - 1) * sp.log(t) * sp.exp(-z * (t + 1 / t) / 2), (t, 0, sp.oo)) / 2
    if isinstance(call, sp.besseli):
        term = (z / 2) ** (2 * j + a) * sp.digamma(j + a + 1) / (sp.factorial(j) * sp.gamma(j + a + 1))
        return call * sp.log(z / 2) - sp.Sum(term, (j, 0, sp.oo))
    if isinstance(call, sp.polylog):
        return -sp.Sum(z**j * j**-a * sp.log(j), (j, 1, sp.oo))
    return None


def derivative(expr: Expr, symbol: sp.Symbol) -> Expr:
    """As `expr.diff(symbol)`, but with no unevaluated derivative of a function in its order."""
    slopes = {}
    for call in expr.atoms(Function):
        moving = [place for place, arg in enumerate(call.args) if arg.has(symbol)]
        by_order = {place: _by_order(call, place) for place in moving}
        if any(slope is not None for slope in by_order.values()):
            slopes[call] = sp.Add(
                *(
                    (call.fdiff(k + 1) if s is None else s) * derivative(call.args[k], symbol)
                    for k, s in by_order.items()
                )
            )
    # Each such call stands in as a function of the symbol, so that the chain rule also holds inside integrals.
    masks = {
        call: Function(f"mask{k}", real=True)(*sp.ordered(call.free_symbols)) for k, call in enumerate(slopes)
    }
    back = {mask.diff(symbol): slopes[call] for call, mask in masks.items()} | {
        m: c for c, m in masks.items()
    }
    return sp.S(expr.xreplace(masks).diff(symbol).xreplace(back))
