"""Differentiation that leaves no derivative of a special function by its order or shape unevaluated."""

from __future__ import annotations

import sympy as sp

from jeffreys_sym.functions import FUNCTIONS


def _own_slope(call: sp.Expr, place: int) -> sp.Expr | None:
    """The derivative by the argument at this place, where SymPy has none or has one for complex numbers."""
    if isinstance(call, sp.Abs | sp.sign) and not (inner := call.args[0]).is_extended_real:
        return sp.sign(inner) if isinstance(call, sp.Abs) else 2 * sp.DiracDelta(inner)
    rule = FUNCTIONS[call.func].slope_in_order if call.func in FUNCTIONS else None
    return None if rule is None else rule(place, *call.args)


def derivative(expr: sp.Expr, symbol: sp.Symbol) -> sp.Expr:
    """As `expr.diff(symbol)`, for a real formula. A derivative in an order is a function, an integral or a sum."""
    slopes = {}
    for call in expr.atoms(sp.Function):
        moving = [place for place, arg in enumerate(call.args) if arg.has(symbol)]
        by_order = {place: _own_slope(call, place) for place in moving}
        if any(slope is not None for slope in by_order.values()):
            slopes[call] = sp.Add(
                *(
                    (call.fdiff(place + 1) if slope is None else slope) * derivative(call.args[place], symbol)
                    for place, slope in by_order.items()
                )
            )
    # Each such call stands in as a function of the symbol, so that the chain rule also holds inside integrals.
    masks = {
        call: sp.Function(f"mask{k}", real=True)(*sp.ordered(call.free_symbols))
        for k, call in enumerate(slopes)
    }
    back = {mask: call for call, mask in masks.items()}
    back |= {mask.diff(symbol): slopes[call] for call, mask in masks.items()}
    return sp.S(expr.xreplace(masks).diff(symbol).xreplace(back))
