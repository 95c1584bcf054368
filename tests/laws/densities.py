"""A model's density at a point, by SymPy's own evaluation."""

import sympy as sp


def density_at(model, **values):
    symbols = model.density.free_symbols
    point = {
        s: sp.Integer(int(values[s.name])) if s.is_integer else sp.Float(values[s.name], 20) for s in symbols
    }
    return float(model.density.subs(point))
