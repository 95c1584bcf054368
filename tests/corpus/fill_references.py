"""Fills in the reference values of further_laws.json, by 30-digit mpmath quadrature. Run it after adding a law.

Only the parser is ours. A value is kept only where the density's total came out as 1 to 1e-13.
"""

import json
from pathlib import Path

import mpmath as mp
import sympy as sp

from jeffreys_sym.parsing import read_declaration

PATH = Path(__file__).with_name("further_laws.json")


def integrator(span, values, corners):
    low, high = (mp.mpf(end.xreplace(values).evalf(40)._to_mpmath(140)) for end in (span.low, span.high))
    if span.integer:
        return lambda f: mp.fsum(f(mp.mpf(k)) for k in range(int(max(low, -300)), int(min(high, 300)) + 1))
    cuts = sorted({low, high, *(c for c in (-8, -2, 0, 0.5, 1, 2, 8, *corners) if low < c < high)})
    return lambda f: mp.quad(f, cuts, maxdegree=7)


def references(law):
    print(law["name"])
    declared = read_declaration(law["density"], law["support"], law["params"], law["known"] or None)
    (span,), params = declared.support.ranges, declared.params.symbols
    known = dict(zip(declared.known.symbols, map(sp.Rational, map(str, law["known_values"])), strict=True))
    density = declared.readings[0].xreplace(known)
    integrate = integrator(
        span, known, [mp.mpf(sp.N(c, 40)._to_mpmath(140)) for c in map(sp.S, law["corners"])]
    )
    functions, metrics = [], []
    for point in law["points"]:
        values = dict(zip(params, map(sp.Rational, map(str, point)), strict=True))
        p, *slopes = (
            sp.lambdify(span.symbol, e.xreplace(values).evalf(35), "mpmath")
            for e in (density, *map(density.diff, params))
        )

        def safely(f, p=p):
            # Far in a tail, a double exponential has an exponent too large to compute.
            return integrate(lambda x: f(x) if abs(x) < law.get("reach", mp.inf) and p(x) else 0)

        assert abs(safely(p) - 1) < 1e-13, law["name"]
        functions.append(p)
        metrics.append(
            [[float(safely(lambda x, a=a, b=b, p=p: a(x) * b(x) / p(x))) for a in slopes] for b in slopes]
        )
    p, q = functions
    i1 = safely(lambda x: (mp.sqrt(p(x)) - mp.sqrt(q(x))) ** 2)
    i2 = safely(lambda x: (p(x) - q(x)) * mp.log(p(x) / q(x)) if p(x) else 0)
    return {"fisher": metrics, "i1": float(i1), "i2": float(i2)}


if __name__ == "__main__":
    mp.mp.dps = 30
    laws = [law if "fisher" in law else law | references(law) for law in json.loads(PATH.read_text())]
    PATH.write_text("[\n" + ",\n".join(map(json.dumps, laws)) + "\n]\n")
