"""A formula in stand-alone Python and in JAX beside NumPy, at ordinary values of its arguments."""

import numpy as np
from codegen.exports import from_python
from codegen.formulas import assert_close

import jeffreys_sym as js
from jeffreys_sym.codegen.targets import to_jax, to_numpy
from jeffreys_sym.numerics.plan.planning import ranges
from jeffreys_sym.numerics.plan.standardising import points_at

POINTS = 12
_STEP = 1e-3
VARIANTS = {
    "plain": lambda model: model,
    "truncated": lambda model: model.truncated(low="cut"),
    "censored": lambda model: model.censored(high="cut"),
}


def law(family, variant):
    return VARIANTS[variant](js.families[family])


def ordinary_points(spec):
    """Scales from 0.2 to 5 and locations from -2 to 2. The first point is where samplers start.

    Also the same points with the parameters moved by -2, -1, 1 and 2 small steps in one direction.
    """
    random, spans = np.random.default_rng(1), ranges(spec)
    places = {span.symbol: np.append(0, random.uniform(-1.5, 1.5, POINTS - 1)) for span in spans}
    for span in spans:
        places[span.symbol] += 1 if span.integer else 0.3 * (span.symbol in spec.known)
    centre = points_at(spans, places)
    moves = {s: random.uniform(0.02, 0.1) * (s not in spec.known) for s in spec.symbols}
    return [centre[s] for s in spec.symbols], [moves[s] * _STEP for s in spec.symbols]


def assert_agree(spec, jax=None):
    points, steps = ordinary_points(spec)
    function = to_numpy(spec)
    expected = function(*points)
    finite = np.isfinite(expected)
    assert not np.isnan(expected).any()
    assert finite.sum() >= 2

    def compare(found):
        np.testing.assert_array_equal(found[~finite], expected[~finite])
        assert_close(found[finite], expected[finite], 1e-6, floor=1)

    compare(from_python(spec)(*points))
    if jax is not None:
        both = jax.vmap(jax.value_and_grad(to_jax(spec), argnums=range(len(points))))
        values, slopes = jax.jit(both)(*points)
        compare(np.asarray(values))
        ahead, behind = (
            function(*(x[finite] + side * h for x, h in zip(points, steps, strict=True))) for side in (1, -1)
        )
        change = sum(np.asarray(slope)[finite] * h for slope, h in zip(slopes, steps, strict=True))
        assert_close(change, (ahead - behind) / 2, 1e-4, floor=max(steps))
