"""From a declared density to numbers, against the corpus's own quadrature."""

import json
from pathlib import Path

import numpy as np
import pytest
from codegen.formulas import assert_close

import jeffreys_sym as js

LAWS = {law["name"]: law for law in json.loads((Path(__file__).parents[1] / "corpus/laws.json").read_text())}


def declared(name):
    law = LAWS[name]
    return law, js.Model(law["density"], law["support"], law["params"], known=law["known"] or None)


@pytest.mark.parametrize(
    "name", ["beta", "von-mises", "truncated-normal", "laplace", "zipf", "student-t", "beta-binomial"]
)
def test_metric_and_divergences(name):
    law, model = declared(name)
    (first, second), known, metric = law["points"], law["known_values"], np.array(law["fisher"][0])
    assert_close(model.fisher().to_numpy()(*first, *known), metric, 1e-9, floor=1e-6 * metric.max())
    near = np.multiply(first, 1 + 1e-8)
    squared_distance = (near - first) @ metric @ (near - first)
    for formula, expected, share in ((model.i1(), law["i1"], 0.25), (model.i2(), law["i2"], 1)):
        function = formula.to_numpy()
        assert_close(function(*first, *second, *known), expected, 1e-9)
        assert_close(function(*first, *near, *known), share * squared_distance, 1e-6)
        assert function(*first, *first, *known) == 0


def test_a_normal_law_truncated_far_in_its_tail():
    """It is then nearly exponential, and the other law is flat where that has its mass."""
    i1, rate = declared("truncated-normal")[1].i1(), 20 / 0.01**2
    affinity = 2 * np.sqrt(np.sqrt(2 / np.pi) / 1e4 / rate)
    for function in (i1.to_numpy(), i1.to_mpmath()):
        assert_close(1 - float(function(0, 1e4, -20, 0.01)) / 2, affinity, 1e-5)
