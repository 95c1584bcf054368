"""The functions and constants that text may name. The special functions bring their own spellings."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import sympy as sp
from sympy import Expr, S

from jeffreys_sym.functions import SPELLINGS
from jeffreys_sym.functions.contract import Size
from jeffreys_sym.parsing import size_limits

CONSTANTS: dict[str, Expr] = {
    **dict.fromkeys(["pi", "Pi", "PI"], S.Pi),
    **dict.fromkeys(["e", "E"], S.Exp1),
    **dict.fromkeys(["oo", "inf", "Inf", "infty", "infinity", "Infinity", "∞"], S.Infinity),
    **dict.fromkeys(["EulerGamma", "euler_gamma"], S.EulerGamma),
    "Catalan": S.Catalan,
}
_MANY = range(1, 11)
_LIMITS = {Size.ANY: None, Size.ARGUMENT: size_limits.MAX_ARGUMENT, Size.ORDER: size_limits.MAX_ORDER}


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
                size_limits.check_size(arg, "A constant argument of this function", limit)
        return self.forms[len(args)](*args)


FUNCTIONS: dict[str, Builtin] = {}
SUBSCRIPTED: dict[str, Builtin] = {}
"""Functions whose first argument is written as a subscript."""


def _add(names: str, form: Callable[..., Expr], *largest: int | None) -> None:
    """One limit is given for each argument."""
    for name in names.split():
        builtin = FUNCTIONS.setdefault(name, Builtin())
        builtin.forms[len(largest)], builtin.largest[len(largest)] = form, largest


def _root(x: Expr, n: Expr | int = 2) -> Expr:
    """The real root. An odd one has the sign of its argument, as in NumPy and R."""
    if S(n).is_odd and not x.is_nonnegative:
        return sp.sign(x) * size_limits.power(sp.Abs(x), S.One / n)
    return size_limits.power(x, S.One / n)


def _binomial(n: Expr, k: Expr) -> Expr:
    if n.is_number and k.is_number:
        size_limits.check_size(n, "A constant argument of this function", size_limits.MAX_ARGUMENT)
        size_limits.check_size(k, "A constant argument of this function", size_limits.MAX_ARGUMENT)
    return sp.binomial(n, k)


def _normal_density(x: Expr) -> Expr:
    return size_limits.exponential(-(x**2) / 2) / sp.sqrt(2 * S.Pi)


def _normal_probability(x: Expr) -> Expr:
    return (1 + sp.erf(x / sp.sqrt(2))) / 2


def _reciprocal(function: Callable[[Expr], Expr]) -> Callable[[Expr], Expr]:
    return lambda x: 1 / function(x)


def _add_elementary() -> None:
    big, free = size_limits.MAX_ARGUMENT, None
    _add("exp Exp", size_limits.exponential, free)
    _add("expm1", lambda x: size_limits.exponential(x) - 1, free)
    _add("exp2", lambda x: size_limits.power(S(2), x), free)
    _add("log ln Log Ln", sp.log, free)
    _add("log", sp.log, free, free)
    _add("Log", lambda base, x: sp.log(x, base), free, free)
    FUNCTIONS["log"].keywords, SUBSCRIPTED["log"] = (("x", None), ("base", S.Exp1)), FUNCTIONS["Log"]
    _add("log2 Log2", lambda x: sp.log(x, 2), free)
    _add("log10 Log10", lambda x: sp.log(x, 10), free)
    _add("log1p", lambda x: sp.log(1 + x), free)
    _add("sqrt Sqrt √", _root, free)
    _add("cbrt CubeRoot ∛", lambda x: _root(x, 3), free)
    _add("root", _root, free, free)
    _add("pow power Power Pow", size_limits.power, free, free)
    _add("square", lambda x: size_limits.power(x, S(2)), free)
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
        "expit logistic sigmoid inv_logit invlogit LogisticSigmoid",
        lambda x: 1 / (1 + size_limits.exponential(-x)),
        free,
    )
    _add("softplus log1p_exp", lambda x: sp.log(1 + size_limits.exponential(x)), free)


def _add_special() -> None:
    for spelling in SPELLINGS:
        _add(spelling.names, spelling.build, *(_LIMITS[size] for size in spelling.sizes))
        for name in spelling.names.split() if spelling.keywords else ():
            FUNCTIONS[name].keywords = spelling.keywords
        if spelling.subscripted:
            SUBSCRIPTED[spelling.subscripted] = FUNCTIONS[spelling.names.split()[0]]
    # These check their sizes in ways of their own.
    _add("binomial Binomial choose comb binom nchoosek C", _binomial, None, None)
    _add("lchoose", lambda n, k: sp.log(_binomial(n, k)), None, None)
    _add("erfcx", lambda x: size_limits.exponential(x**2) * sp.erfc(x), size_limits.MAX_ARGUMENT)
    _add("phi", _normal_density, size_limits.MAX_ARGUMENT)
    _add("Phi ndtr", _normal_probability, size_limits.MAX_ARGUMENT)


_add_elementary()
_add_special()
