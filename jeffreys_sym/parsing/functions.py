"""The functions and constants that text may name, as standard SymPy objects."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import sympy as sp
from sympy import Expr, S

from jeffreys_sym.algebra.special import zeta_derivative
from jeffreys_sym.parsing import limits

CONSTANTS: dict[str, Expr] = {
    **dict.fromkeys(["pi", "Pi", "PI"], S.Pi),
    **dict.fromkeys(["e", "E"], S.Exp1),
    **dict.fromkeys(["oo", "inf", "Inf", "infty", "infinity", "Infinity", "∞"], S.Infinity),
    **dict.fromkeys(["EulerGamma", "euler_gamma"], S.EulerGamma),
    "Catalan": S.Catalan,
}
_MANY = range(1, 11)


@dataclass
class Builtin:
    """A function, by its number of arguments."""

    forms: dict[int, Callable[..., Expr]] = field(default_factory=dict)
    largest: dict[int, Sequence[int | None]] = field(default_factory=dict)
    """Limits on constant arguments, past which SymPy would compute or expand for too long."""
    keywords: Sequence[tuple[str, Expr | None]] = ()
    """The names that each argument may be given by, and its default."""

    def __call__(self, *args: Expr) -> Expr:
        for arg, limit in zip(args, self.largest.get(len(args), ()), strict=False):
            if limit is not None:
                limits.check_size(arg, "A constant argument of this function", limit)
        return self.forms[len(args)](*args)


FUNCTIONS: dict[str, Builtin] = {}


def _add(names: str, form: Callable[..., Expr], *largest: int | None) -> None:
    """One limit is given for each argument."""
    for name in names.split():
        builtin = FUNCTIONS.setdefault(name, Builtin())
        builtin.forms[len(largest)], builtin.largest[len(largest)] = form, largest


def _root(x: Expr, n: Expr | int = 2) -> Expr:
    return limits.power(x, S.One / n)


def _binomial(n: Expr, k: Expr) -> Expr:
    if n.is_number and k.is_number:
        limits.check_size(n, "A constant argument of this function", limits.MAX_ARGUMENT)
        limits.check_size(k, "A constant argument of this function", limits.MAX_ARGUMENT)
    return sp.binomial(n, k)


def _normal_density(x: Expr, mean: Expr = S.Zero, sd: Expr = S.One) -> Expr:
    return limits.exponential(-((x - mean) ** 2) / (2 * sd**2)) / (sp.sqrt(2 * S.Pi) * sd)


def _normal_probability(x: Expr, mean: Expr = S.Zero, sd: Expr = S.One) -> Expr:
    return (1 + sp.erf((x - mean) / (sd * sp.sqrt(2)))) / 2


def _regularized_beta(a: Expr, b: Expr, x: Expr) -> Expr:
    return sp.betainc(a, b, 0, x) / sp.beta(a, b)


def _reciprocal(function: Callable[[Expr], Expr]) -> Callable[[Expr], Expr]:
    return lambda x: 1 / function(x)


def _fill() -> None:
    big, order, free = limits.MAX_ARGUMENT, limits.MAX_ORDER, None
    _add("exp Exp", limits.exponential, free)
    _add("expm1", lambda x: limits.exponential(x) - 1, free)
    _add("exp2", lambda x: limits.power(S(2), x), free)
    _add("log ln Log Ln", sp.log, free)
    _add("log", sp.log, free, free)
    _add("Log", lambda base, x: sp.log(x, base), free, free)
    _add("log2 Log2", lambda x: sp.log(x, 2), free)
    _add("log10 Log10", lambda x: sp.log(x, 10), free)
    _add("log1p", lambda x: sp.log(1 + x), free)
    _add("sqrt Sqrt √", _root, free)
    _add("cbrt CubeRoot ∛", lambda x: _root(x, 3), free)
    _add("root", _root, free, free)
    _add("pow power Power Pow", limits.power, free, free)
    _add("square", lambda x: limits.power(x, S(2)), free)
    _add("Rational", lambda p, q: p / q, free, free)
    _add("abs Abs fabs absolute", sp.Abs, free)
    _add("sign Sign sgn", sp.sign, free)
    _add("floor Floor", sp.floor, free)
    _add("ceil ceiling Ceiling", sp.ceiling, free)
    _add("Heaviside heaviside HeavisideTheta", sp.Heaviside, free)
    _add("Heaviside heaviside", sp.Heaviside, free, free)
    _add("UnitStep", lambda x: sp.Heaviside(x, 1), free)
    _add("KroneckerDelta", lambda i, j: sp.Piecewise((1, sp.Eq(i, j)), (0, True)), free, free)
    for count in _MANY:
        _add("min Min minimum pmin fmin", sp.Min, *[free] * count)
        _add("max Max maximum pmax fmax", sp.Max, *[free] * count)

    for name in ("sin", "cos", "tan", "cot", "sinh", "cosh", "tanh", "coth"):
        _add(f"{name} {name.title()}", getattr(sp, name), big)
        _add(f"a{name} arc{name} ar{name} Arc{name.title()}", getattr(sp, f"a{name}"), free)
    for name, inverse in (("sec", sp.cos), ("csc", sp.sin), ("sech", sp.cosh), ("csch", sp.sinh)):
        _add(f"{name} {name.title()}", _reciprocal(inverse), big)
    _add("atan2 arctan2", sp.atan2, free, free)
    _add("logit qlogis", lambda p: sp.log(p / (1 - p)), free)
    _add(
        "expit logistic sigmoid plogis inv_logit invlogit LogisticSigmoid",
        lambda x: 1 / (1 + limits.exponential(-x)),
        free,
    )
    _add("softplus log1p_exp", lambda x: sp.log(1 + limits.exponential(x)), free)

    _add("gamma Gamma tgamma", sp.gamma, big)
    _add("lgamma loggamma gammaln LogGamma", sp.loggamma, big)
    _add("factorial Factorial", sp.factorial, big)
    _add("lfactorial", lambda n: sp.loggamma(n + 1), big)
    _add("digamma psi PolyGamma", lambda x: sp.polygamma(0, x), big)
    _add("trigamma psi'", lambda x: sp.polygamma(1, x), big)
    _add("polygamma PolyGamma", sp.polygamma, order, big)
    _add("psigamma", lambda x, n: sp.polygamma(n, x), big, order)
    _add("beta Beta B", sp.beta, big, big)
    _add("lbeta betaln", lambda a, b: sp.log(sp.beta(a, b)), big, big)
    _add("binomial Binomial choose comb binom nchoosek C", _binomial, free, free)
    _add("lchoose", lambda n, k: sp.log(_binomial(n, k)), free, free)
    _add("rf RisingFactorial poch Pochhammer", sp.RisingFactorial, free, order)
    _add("ff FallingFactorial FactorialPower", sp.FallingFactorial, free, order)
    _add("lowergamma", sp.lowergamma, order, big)
    _add("uppergamma Gamma", sp.uppergamma, order, big)
    _add("gammainc", lambda a, x: sp.lowergamma(a, x) / sp.gamma(a), order, big)
    _add("gammaincc GammaRegularized", lambda a, x: sp.uppergamma(a, x) / sp.gamma(a), order, big)
    _add("pgamma", lambda x, a: sp.lowergamma(a, x) / sp.gamma(a), big, order)
    _add("betainc", _regularized_beta, big, big, free)
    _add("betainc", sp.betainc, big, big, free, free)
    _add("betainc_regularized", sp.betainc_regularized, big, big, free, free)
    _add("pbeta BetaRegularized", lambda x, a, b: _regularized_beta(a, b, x), free, big, big)
    _add("Beta B", lambda x, a, b: sp.betainc(a, b, 0, x), free, big, big)

    for name in ("erf", "erfc", "erfi", "erfinv"):
        _add(f"{name} {name.title()}", getattr(sp, name), big)
    _add("erfcx", lambda x: limits.exponential(x**2) * sp.erfc(x), big)
    _add("phi", _normal_density, big)
    _add("Phi ndtr", _normal_probability, big)
    for count in (1, 2, 3):
        _add("dnorm norm.pdf normpdf", _normal_density, *[free] * count)
        _add("pnorm norm.cdf normcdf", _normal_probability, *[free] * count)

    for name in ("dnorm", "pnorm", "norm.pdf", "norm.cdf"):
        FUNCTIONS[name].keywords = ("x q", None), ("mean loc", S.Zero), ("sd scale", S.One)
    FUNCTIONS["log"].keywords = ("x", None), ("base", S.Exp1)
    FUNCTIONS["pgamma"].keywords = ("q", None), ("shape", None)
    FUNCTIONS["pbeta"].keywords = ("q", None), ("shape1", None), ("shape2", None)

    for letter in "ijky":
        bessel = getattr(sp, f"bessel{letter}")
        _add(f"bessel{letter} Bessel{letter.upper()} {letter}v", bessel, big, big)
        # R puts the order last.
        _add(f"bessel{letter.upper()}", lambda x, n, f=bessel: f(n, x), big, big)
        FUNCTIONS[f"bessel{letter.upper()}"].keywords = ("x", None), ("nu", None)
        for n in (0, 1):
            _add(f"{letter}{n} {letter.upper()}{n}", lambda x, n=n, f=bessel: f(n, x), big)
    _add("zeta Zeta", sp.zeta, big)
    _add("zeta Zeta HurwitzZeta", sp.zeta, order, big)
    _add("zeta_derivative", zeta_derivative, order, order, big)
    _add("polylog PolyLog", sp.polylog, order, big)
    _add("lerchphi LerchPhi", sp.lerchphi, big, order, big)
    _add("harmonic HarmonicNumber", sp.harmonic, big)
    _add("harmonic HarmonicNumber", sp.harmonic, big, order)
    _add("expint expn ExpIntegralE", sp.expint, order, big)
    _add("E1 exp1", lambda x: sp.expint(1, x), big)
    _add("Ei expi ExpIntegralEi", sp.Ei, big)
    _add("elliptic_k ellipk EllipticK", sp.elliptic_k, big)
    _add("elliptic_e ellipe EllipticE", sp.elliptic_e, big)
    _add("LambertW lambertw ProductLog", sp.LambertW, big)


_fill()

SUBSCRIPTED: dict[str, Builtin] = {
    **{letter: FUNCTIONS[f"Bessel{letter}"] for letter in "IJKY"},
    "psi": FUNCTIONS["polygamma"],
    "log": FUNCTIONS["Log"],
    "E": FUNCTIONS["expint"],
    "Li": FUNCTIONS["polylog"],
}
"""Functions whose first argument is written as a subscript."""
