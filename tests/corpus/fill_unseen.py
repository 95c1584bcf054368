"""Fills in the metric and the entropy of each new law of unseen.json. Only the parser is ours.

Scores are central differences in 40-digit mpmath, and the integrals use a double exponential rule between the
law's `cuts`, where null is an end of the support. A value is kept only where the total came out as 1 and a rule
of half the nodes agrees to half the digits.
"""

import json
from pathlib import Path

import mpmath as mp
import numpy as np
import sympy as sp

from jeffreys_sym.parsing import read_declaration

PATH = Path(__file__).with_name("unseen.json")
STEP, TOLERANCE = mp.mpf("1e-15"), 1e-7


def nodes(low, high):
    """Points with their weights. Every second one belongs to the coarser rule too."""
    reach = 64 if mp.isinf(high - low) else 52
    for k in range(-reach, reach + 1):
        t = mp.mpf(k) / 16
        size, slope = mp.exp(mp.pi / 2 * mp.sinh(t)), mp.pi / 2 * mp.cosh(t) / 16
        if mp.isinf(high - low):
            yield (low + size if mp.isinf(high) else high - size), size * slope, k % 2 == 0
        else:
            share = size**2 / (1 + size**2)
            yield low + (high - low) * share, (high - low) * 2 * share * (1 - share) * slope, k % 2 == 0


def rule(span, values, cuts):
    low, high = (
        mp.mpf(str(end.xreplace(values).evalf(40)).replace("oo", "inf")) for end in (span.low, span.high)
    )
    if span.integer:
        return [(mp.mpf(k), 1, None) for k in range(int(max(low, -60)), int(min(high, 300)) + 1)]
    ends = [low if cuts[0] is None else cuts[0], *cuts[1:-1], high if cuts[-1] is None else cuts[-1]]
    ends = [mp.mpf(str(end)) for end in ends]
    return [node for pair in zip(ends, ends[1:]) for node in nodes(*pair)]  # noqa: B905, RUF007


def references(law):
    declared = read_declaration(law["density"], law["support"], law["params"], law["known"])
    (span,), symbols = declared.support.ranges, (*declared.params.symbols, *declared.known.symbols)
    exact = [sp.Rational(str(value)) for value in law["point"] + law["known_values"]]
    density = declared.readings[0].replace(sp.Sum, lambda term, ends: sp.Sum(term, (*ends[:2], 40)).doit())
    density, point = (
        sp.lambdify((span.symbol, *symbols), density, "mpmath"),
        [mp.mpf(v.p) / v.q for v in exact],
    )

    def moved(x, place, step):
        return density(x, *(value + step * (k == place) for k, value in enumerate(point)))

    sums = np.zeros((2, len(law["point"]) + 2, len(law["point"]) + 2))
    for x, weight, coarse in rule(span, dict(zip(symbols, exact, strict=True)), law["cuts"]):
        if mp.re(p := density(x, *point)) * weight > 1e-25:
            slopes = ((moved(x, k, STEP) - moved(x, k, -STEP)) / (2 * STEP) for k in range(len(law["point"])))
            row = np.array([1, float(-mp.log(p)), *(float(mp.re(slope / p)) for slope in slopes)])
            term = np.outer(row, row) * float(p * weight)
            sums += [term, term if coarse is None else term * 2 * coarse]
    scale = np.sqrt(np.outer(*[np.diag(sums[0])] * 2))
    if abs(sums[0, 0, 0] - 1) > 1e-10 or (abs(sums[0] - sums[1]) > TOLERANCE**0.5 * scale / 10).any():
        print(
            law["name"],
            "has the total",
            sums[0, 0, 0],
            "and the error",
            np.max(abs(sums[0] - sums[1]) / scale),
        )
        return {}
    return {"fisher": sums[0, 2:, 2:].tolist(), "entropy": sums[0, 0, 1], "tolerance": TOLERANCE}


if __name__ == "__main__":
    mp.mp.dps = 40
    laws = {law["name"]: law for law in json.loads(PATH.read_text())}
    for law in (law for law in laws.values() if "fisher" not in law):
        twin = laws.get(law.get("same_as"))
        law |= {key: twin[key] for key in ("fisher", "entropy", "tolerance")} if twin else references(law)
        PATH.write_text("[\n" + ",\n".join(map(json.dumps, laws.values())) + "\n]\n")
