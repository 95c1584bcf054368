"""The derivatives of the zeta function, which results need and SymPy lacks."""

from __future__ import annotations

from typing import Any

import mpmath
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
