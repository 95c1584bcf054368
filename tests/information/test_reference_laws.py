"""Every reference law: right, closed where a closed form is known, and checked."""

import numpy as np
import pytest
from corpora import LAWS, derived


def each_law(step):
    """Every law, of which only one in `step` runs without `-m slow`."""
    cases = [pytest.param(name, marks=pytest.mark.slow if k % step else ()) for k, name in enumerate(LAWS)]
    return pytest.mark.parametrize("name", cases)


def assert_closed_and_checked(name, quantity):
    formula = derived(name, quantity)
    account = " ".join(step.text for step in formula.explain().steps)
    assert "disagreed" not in account
    if quantity in LAWS[name]["closed"]:
        assert formula.closed_form
        assert "agrees with quadrature" in account


@each_law(2)
def test_metric(name):
    law, metric = LAWS[name], derived(name, "fisher").to_numpy()
    for point, expected in zip(law["points"], law["fisher"], strict=True):
        np.testing.assert_allclose(metric(*point, *law["known_values"]), expected, rtol=1e-8, atol=1e-12)
    assert_closed_and_checked(name, "fisher")


@each_law(9)
@pytest.mark.parametrize("quantity", ["i1", "i2"])
def test_invariant(name, quantity):
    law, invariant = LAWS[name], derived(name, quantity).to_numpy()
    (first, second), known = law["points"], law["known_values"]
    assert invariant(*first, *second, *known) == pytest.approx(float(law[quantity]), rel=1e-8)
    assert invariant(*second, *first, *known) == pytest.approx(float(law[quantity]), rel=1e-8)
    assert invariant(*first, *first, *known) == pytest.approx(0, abs=1e-13)
    assert_closed_and_checked(name, quantity)
