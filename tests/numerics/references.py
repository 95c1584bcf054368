"""Metrics, entropies and means by a quadrature that shares nothing with the package.

A density is Python text, run in FLINT's balls at a high precision. Its scores are central differences. The caller
says where to cut the range, and the rule must find a total of 1.
"""

import math
from itertools import pairwise

import numpy as np
from flint import arb, ctx

BITS = 700
FUNCTIONS = {
    **{
        name: getattr(arb, name)
        for name in ("exp", "log", "sqrt", "sin", "cos", "atan", "cosh", "gamma", "erf")
    },
    "abs": abs,
    "factorial": lambda k: (k + 1).gamma(),
    "beta": lambda a, b: a.gamma() * b.gamma() / (a + b).gamma(),
    "phi": lambda z: (-z * z / 2).exp() / (2 * arb.pi()).sqrt(),
    "Phi": lambda z: (-z / arb(2).sqrt()).erfc() / 2,
    "gammainc": lambda a, x: x.gamma_lower(a, 1),
    "besseli": lambda order, x: x.bessel_i(order),
    "besselk": lambda order, x: x.bessel_k(order),
}


def _nodes(cuts, step):
    """The double-exponential rule between each two cuts, as places and weights."""
    for low, high in pairwise(cuts):
        for t in map(arb, np.arange(-5.5, 5.5, step)):
            g, slope = (arb.pi() / 2 * t.sinh()).exp().mid(), step * arb.pi() / 2 * t.cosh()
            if math.isfinite(low) and math.isfinite(high):
                length = arb(high) - low
                yield (low + length * g / (1 + g)).mid(), slope * length * g / (1 + g) ** 2
            else:
                yield (low + g if math.isfinite(low) else high - g), slope * g


def information(density, values, cuts, step=1 / 16):
    """The Fisher metric and the entropy. `cuts` is a list of places in x, or a `range` of whole numbers."""
    code, before = compile(density.replace("^", "**"), "<density>", "eval"), ctx.prec
    ctx.prec = BITS
    try:
        point, h = {name: arb(value) for name, value in values.items()}, arb(2) ** -60

        def at(x, **moved):
            return eval(code, {**FUNCTIONS, "pi": arb.pi()}, {**point, **moved, "x": x})

        total, entropy, metric = 0, 0, np.zeros((len(point), len(point)))
        for x, weight in ((arb(k), 1) for k in cuts) if isinstance(cuts, range) else _nodes(cuts, step):
            if (f := at(x)).rel_accuracy_bits() > 140 and (mass := float(f * weight)) > 1e-30:
                ratios = (at(x, **{name: v + h}) / at(x, **{name: v - h}) for name, v in point.items())
                scores = [float(ratio.log() / (2 * h)) for ratio in ratios]
                total, entropy = total + mass, entropy - mass * float(f.log())
                metric += mass * np.outer(scores, scores)
    finally:
        ctx.prec = before
    assert abs(total - 1) < 1e-10, total
    return metric, entropy
