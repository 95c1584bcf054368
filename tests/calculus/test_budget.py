"""No derivation spends more than its budget, and the cost of a joint law grows polynomially."""

import random
from contextlib import suppress

import numpy as np
import pytest

import jeffreys_sym as js
from jeffreys_sym import budget

# Each base law has a scale s, and is given by its density g and its distribution function G on x > 0.
BASES = [
    ("exp(-x/s)/s", "1 - exp(-x/s)"),
    ("2*x*exp(-(x/s)^2)/s^2", "1 - exp(-(x/s)^2)"),
    ("s/(x + s)^2", "x/(x + s)"),
    ("2*phi(x/s)/s", "2*Phi(x/s) - 1"),
    ("s*exp(-s/x)/x^2", "exp(-s/x)"),
]
# Each makes a new law from g and G, with one more parameter p in (0, 1).
FAMILIES = [
    ("{p}*({g})*({G})^({p} - 1)", "({G})^{p}"),
    ("{p}*({g})*(1 - ({G}))^({p} - 1)", "1 - (1 - ({G}))^{p}"),
    ("{p}*({g})/({p} + (1 - {p})*({G}))^2", "({G})/({p} + (1 - {p})*({G}))"),
    ("({g})*(1 + {p} - 2*{p}*({G}))", "({G})*(1 + {p} - {p}*({G}))"),
    ("{p}*({g}) + (1 - {p})*exp(-x)", "{p}*({G}) + (1 - {p})*(1 - exp(-x))"),
]


def random_law(rng):
    g, G = rng.choice(BASES)
    names = ["a", "b"][: rng.randint(1, 2)]
    for name in names:
        g, G = (text.format(g=g, G=G, p=name) for text in rng.choice(FAMILIES))
    law = js.Model(g, "x > 0", ", ".join(["s > 0", *(f"0 < {name} < 1" for name in names)]))
    return law.truncated(high=2) if rng.random() < 0.3 else law


@pytest.mark.parametrize(
    "seed", [pytest.param(k, marks=() if k < 3 else pytest.mark.slow) for k in range(12)]
)
def test_the_counted_work_of_random_laws_stays_within_the_budget(seed):
    rng = random.Random(seed)
    law = random_law(rng)
    with budget.public_call() as account:
        formula = getattr(law, rng.choice(["fisher", "fisher", "entropy", "i2"]))()
    assert 0 < account.spent < budget.UNITS_PER_CALL - budget.RESERVE
    assert "disagreed" not in " ".join(step.text for step in formula.explain().steps)


def test_a_spent_budget_leaves_the_exact_integral():
    law = js.Model("x^(a-1)*exp(-x)/gamma(a)", "x > 0", "a > 0")
    with budget.allowance(5):
        entropy = law.entropy()
    assert not entropy.closed_form
    assert entropy.to_numpy()(1) == pytest.approx(1)


def test_a_total_of_a_high_degree_stays_a_sum():
    with pytest.raises(js.InputError, match="not 1"):
        js.Model("exp(-l)*l^k/k!", "k in 0..200", "l > 0")


def test_an_allowance_ends_with_its_block():
    with budget.public_call():
        with suppress(budget.TooLarge), budget.allowance(10):
            budget.spend(11)
            pytest.fail("The allowance did not hold.")
        budget.spend(1_000)
        with pytest.raises(js.UnsupportedError):
            budget.spend(budget.UNITS_PER_CALL)


def multinomial(cells):
    counts, shares = ([f"{letter}{k}" for k in range(1, cells)] for letter in "xp")
    left, rest = " - ".join(["n", *counts]), " - ".join(["1", *shares])
    terms = "*".join(f"{p}^{x}/{x}!" for p, x in zip(shares, counts, strict=True))
    return js.Model(
        f"n!*{terms}*({rest})^({left})/({left})!",
        ", ".join(f"{x} in 0..{'-'.join(['n', *counts[:k]])}" for k, x in enumerate(counts)),
        ", ".join(f"0 < {p} < {'-'.join(['1', *shares[:k]])}" for k, p in enumerate(shares)),
        known="n in 1..oo",
    )


@pytest.mark.parametrize("cells", [8, pytest.param(20, marks=pytest.mark.slow)])
def test_the_prior_of_a_multinomial_law(cells):
    log_prior = multinomial(cells).prior().log().to_numpy()
    first, second = np.random.default_rng(0).dirichlet(np.ones(cells), 2)
    gain = log_prior(*first[:-1], 5) - log_prior(*second[:-1], 5)
    assert gain == pytest.approx(np.log(second / first).sum() / 2)


@pytest.mark.parametrize("size", [4, pytest.param(8, marks=pytest.mark.slow)])
def test_the_prior_of_a_normal_law_in_cholesky_parameters(size):
    """With the precision LᵀL, it is |LᵀL|^(−size/2) for the precision, times the Jacobian ∏ l_ii^(i + 1)."""
    rows = [" + ".join(f"l{i}{k}*(x{k} - m{k})" for k in range(i + 1)) for i in range(size)]
    exponent, diagonal = " + ".join(f"({row})^2" for row in rows), [f"l{i}{i}" for i in range(size)]
    free = [f"m{i}" for i in range(size)] + [f"l{i}{k}" for i in range(size) for k in range(i)]
    law = js.Model(
        f"{'*'.join(diagonal)}*exp(-({exponent})/2)/(2*pi)^({size}/2)",
        ", ".join(f"x{i} real" for i in range(size)),
        ", ".join([f"{name} > 0" for name in diagonal] + [f"{name} real" for name in free]),
    )
    powers = {str(base): power for base, power in law.prior().expr.as_powers_dict().items()}
    assert powers == {name: i + 1 - size for i, name in enumerate(diagonal[:-1])}
