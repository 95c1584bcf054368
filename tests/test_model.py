"""Declaring a law, and what is refused."""

import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import mpmath
import pytest
import sympy as sp
from corpora import LAWS, derived, model, same, told

import jeffreys_sym as js


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        (("exp(-r*x)", "x > 0", "r > 0"), r"total over x > 0 is 1/r"),
        (("0.4*exp(-(x-m)^2/2)", "x real", "m real"), r"total .*1\.00265"),
        (("exp(-t*x^4-x^2)", "x real", "t > 0"), r"total .* is \d\.\d+ at t = "),
        (("r^k/k!", "k in 0..oo", "r > 0"), r"total .* exp\(r\)"),
        (("a/x", "x > 1", "a > 0"), "infinite"),
        (("a^2*x^(-a^2-1)*abs(a)/a", "x > 1", "a real"), "negative"),
        (("(a-1)^2*x^(-a)", "x > 1", "a > 0"), "finite only where a > 1"),
        (("(1+a*x)/2", "-1 < x < 1", "-1.2 < a < 1.2"), "negative"),
        (("exp(-(x/s)^2/2)/(s*sqrt(2*pi))", "x real", "s real"), "negative"),
        (("a*x^(a-1)", "-1 < x < 1", "a > 0"), "not real"),
        (("r*exp(-r*y)", "x > 0", "r > 0"), "Undeclared name 'y'"),
        (("r*exp(-r*x)", "x > 0", "1 < r < 0"), "empty|No values"),
        (("r*exp(-r*x)", "x > 0", "r > 0, s > 0, r + s < 0"), "empty|No values"),
    ],
)
def test_bad_declarations_name_the_cause(declaration, message):
    with pytest.raises(js.InputError, match=message):
        js.Model(*declaration)


def test_normalize_divides_by_the_total():
    assert same(js.Model("x^(a-1)*exp(-x)", "x > 0", "a > 0", normalize=True).fisher(), "polygamma(1, a)")
    quartic = js.Model("exp(-t*x^4-x^2)", "x real", "t > 0", normalize=True)
    moments = [mpmath.quad(lambda x, j=j: x**j * mpmath.exp(-(x**4) - x**2), [0, 1, 5]) for j in (0, 4, 8)]
    variance = moments[2] / moments[0] - (moments[1] / moments[0]) ** 2
    assert quartic.fisher().to_numpy()(1)[0, 0] == pytest.approx(float(variance), rel=1e-8)


def test_the_reading_that_integrates_to_one_is_kept():
    assert same(js.Model("1/(pi gamma(1+(x/gamma)^2))", "x real", "gamma > 0").fisher(), "1/(2*gamma**2)")


def test_results_are_in_the_users_own_symbols():
    x, rate, c = sp.symbols("x rate c")
    law = js.Model(
        c * rate * sp.exp(-c * rate * x),
        (x, 0, sp.oo),
        {rate: sp.Interval.open(0, sp.oo)},
        known=(c, 0, sp.oo),
    )
    assert law.prior().expr == 1 / rate
    assert law.prior().symbols == (rate, c)
    assert law.density.free_symbols == {x, rate, c}
    assert dict(law.params) == {rate: sp.Interval.open(0, sp.oo)}


def test_a_singular_metric_names_the_flat_direction():
    with pytest.raises(js.UnidentifiableError, match=r"da, db"):
        js.Model("a*b*exp(-a*b*x)", "x > 0", "a > 0, b > 0").prior()


def test_fix_sets_values_and_makes_constants():
    t = model("student-t")
    assert same(t.fix(nu=1).fisher(), "eye(2)/(2*sigma**2)")
    assert [str(s) for s in t.fix(mu=None).fisher().symbols] == ["sigma", "nu", "mu"]
    assert same(model("normal").fix(mu="sigma").fisher(), "3/sigma**2")
    assert same(model("binomial").fix(n=3).fisher(), "3/(p*(1-p))")


def test_fix_takes_the_limit_at_a_removable_singularity():
    pareto = js.Model("(1+xi*x/s)^(-1/xi-1)/s", "x > 0, 1 + xi*x/s > 0", "s > 0, xi real")
    assert same(pareto.fix(xi=0).fisher(), "1/s**2")


@pytest.mark.parametrize(
    ("values", "message"),
    [({"p": 2}, "outside"), ({"n": 2.5}, "integer"), ({"q": 1}, "'q'"), ({"k": 1}, "not a parameter")],
)
def test_fix_refuses(values, message):
    with pytest.raises(js.InputError, match=message):
        model("binomial").fix(**values)


def test_a_model_is_an_immutable_value_that_shows_itself():
    binomial = model("binomial")
    with pytest.raises(AttributeError):
        binomial.density = 1
    copy = pickle.loads(pickle.dumps(binomial))
    assert copy == binomial and hash(copy) == hash(binomial)
    assert "k in 0..n" in repr(binomial) and r"\binom" in binomial._repr_latex_()
    metric = pickle.loads(pickle.dumps(derived("weibull", "fisher")))
    assert told(metric) == told(derived("weibull", "fisher"))


def test_threads_agree_and_leave_global_settings_alone():
    def derive(name):
        law = LAWS[name]
        metric = js.Model(law["density"], law["support"], law["params"]).fisher()
        return metric.to_numpy()(*law["points"][0])[0, 0], told(metric)

    names, precision = ["student-t", "kumaraswamy", "zipf", "von-mises", "gumbel", "rice"] * 2, mpmath.mp.prec
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(derive, names))
    assert [value for value, _ in found] == pytest.approx(
        [LAWS[n]["fisher"][0][0][0] for n in names], rel=1e-8
    )
    assert found[:6] == found[6:]
    assert mpmath.mp.prec == precision


def test_an_interrupt_leaves_the_library_usable(monkeypatch):
    from jeffreys_sym.algebra.field import Field

    def interrupt(*_):
        raise KeyboardInterrupt

    law = js.Model("r*exp(-r*x)", "x > 0", "r > 0")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Field, "diff", interrupt)
        law.fisher()
    assert same(law.fisher(), "1/r**2")


def test_the_printed_result_does_not_depend_on_the_hash_seed():
    script = (
        "from corpora import derived\n"
        "for name in ('pearson-i', 'fisher-f', 'zero-inflated-poisson', 'rice'):\n"
        "    print(derived(name, 'prior').latex(), derived(name, 'i2'), derived(name, 'fisher').explain())"
    )
    outputs = {
        subprocess.run(
            [sys.executable, "-c", script],
            env=os.environ | {"PYTHONHASHSEED": seed, "PYTHONUTF8": "1"},
            cwd=os.path.dirname(__file__),
            capture_output=True,
            check=True,
        ).stdout
        for seed in ("1", "2")
    }
    assert len(outputs) == 1


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        (("r*exp(-r*x)", "0 < x < 1000", "r > 0"), "total"),
        (("exp(-(x-m)^2/2)/sqrt(2*pi)", "x > -20", "m real"), "total"),
        (("exp(-r)*r^k/k!", "k in 0..1000", "r > 0"), "total"),
        (("(1 + 10^(-10))*r*exp(-r*x)", "x > 0", "r > 0"), "total"),
        (("(1-t/500)*exp(-x) + t/250*exp(-2*x)", "x > 0", "t > 0"), "negative"),
    ],
)
def test_a_fault_far_from_moderate_values_is_found(declaration, message):
    with pytest.raises(js.InputError, match=message):
        js.Model(*declaration)


def test_normalize_divides_even_by_a_total_that_is_nearly_one():
    law = js.Model("exp(-(x-m)^2/2)/sqrt(2*pi)", "x > -20", "m real", normalize=True)
    assert law.fisher().to_numpy()(-20)[0, 0] == pytest.approx(1 - 2 / float(sp.pi))


def test_new_sympy_symbols_are_known_constants():
    (x,), (r,), t = model("exponential").support, model("exponential").params, sp.Symbol("t", positive=True)
    assert same(model("exponential").expect(sp.exp(-t * x)), "r/(r + t)")
    assert same(model("gamma").fix(beta=2 * t).expect("x"), "alpha/(2*t)")
    assert sp.Matrix(derived("exponential", "fisher")) == sp.Matrix([[r**-2]])


@pytest.mark.parametrize(
    "change", ["u = (mu-10)^2", "u = mu^3 - mu/10000", "u = mu - 3*atan(mu-50)", "u = sigma*exp(-sigma/10^6)"]
)
def test_a_change_that_folds_far_out_is_refused(change):
    with pytest.raises(js.InputError, match="not one-to-one"):
        model("normal").check_invariance(change)


def test_a_new_symbol_may_not_assume_more_than_its_range():
    mu = next(iter(model("normal").params))
    with pytest.raises(js.InputError, match="assumptions"):
        model("normal").reparametrize({sp.Symbol("u", positive=True): mu**3})
