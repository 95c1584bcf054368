"""R's and SciPy's names for densities and distribution functions, each with the formula that it spells.

These are spellings and nothing more. A call is replaced by its formula as the text is read, and what comes after
cannot tell it from a formula that was typed out. `density_calls.py` reads the calls.
"""

from __future__ import annotations

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Formulas:
    """What a name stands for. Each field is text in x and in the arguments."""

    arguments: str
    """Those that follow x, in their order, with any defaults."""
    density: str
    cdf: str
    """It may be empty, as it is for a joint law or where it has no closed form."""
    low: str = "-oo"
    high: str = "oo"
    discrete: bool = False
    survival: str = ""
    """Given where 1 minus the distribution function would lose the upper tail."""
    definitions: tuple[tuple[str, str], ...] = ()
    """The names in the formulas that are not arguments, each with its value."""

    def taking(self, arguments: str, **definitions: str) -> Formulas:
        """The same formulas with other arguments."""
        return replace(self, arguments=arguments, definitions=tuple(definitions.items()))


# fmt: off
_NORMAL = Formulas("mean=0, sd=1", "phi((x-mean)/sd)/sd", "Phi((x-mean)/sd)")
_LOGNORMAL = Formulas("meanlog=0, sdlog=1",
    "phi((log(x)-meanlog)/sdlog)/(sdlog*x)", "Phi((log(x)-meanlog)/sdlog)", "0")
_CAUCHY = Formulas("location=0, scale=1",
    "1/(pi*scale*(1+((x-location)/scale)^2))", "1/2+atan((x-location)/scale)/pi")
_LOGISTIC = Formulas("location=0, scale=1",
    "exp(-(x-location)/scale)/(scale*(1+exp(-(x-location)/scale))^2)", "expit((x-location)/scale)",
    survival="expit((location-x)/scale)")
_STUDENT = Formulas("df", "gamma((df+1)/2)/(gamma(df/2)*sqrt(pi*df))*(1+x^2/df)^(-(df+1)/2)",
    "betainc(df/2, df/2, (1+x/sqrt(df+x^2))/2)", survival="betainc(df/2, df/2, (1-x/sqrt(df+x^2))/2)")
_UNIFORM = Formulas("min=0, max=1", "1/(max-min)", "(x-min)/(max-min)", "min", "max")
_EXPONENTIAL = Formulas("rate=1", "rate*exp(-rate*x)", "1-exp(-rate*x)", "0")
_GAMMA = Formulas("shape, rate=1", "rate^shape*x^(shape-1)*exp(-rate*x)/gamma(shape)",
    "gammainc(shape, rate*x)", "0", survival="gammaincc(shape, rate*x)")
_CHI_SQUARED = _GAMMA.taking("df", shape="df/2", rate="1/2")
_NONCENTRAL_CHI_SQUARED = Formulas("df, ncp",
    "exp(-(x+ncp)/2)*(x/ncp)^(df/4-1/2)*besseli(df/2-1, sqrt(ncp*x))/2", "", "0")
_WEIBULL = Formulas("shape, scale=1",
    "shape/scale*(x/scale)^(shape-1)*exp(-(x/scale)^shape)", "1-exp(-(x/scale)^shape)", "0")
_BETA = Formulas("shape1, shape2", "x^(shape1-1)*(1-x)^(shape2-1)/beta(shape1, shape2)",
    "betainc(shape1, shape2, x)", "0", "1", survival="betainc(shape2, shape1, 1-x)")
_F = Formulas("df1, df2",
    "df1^(df1/2)*df2^(df2/2)*x^(df1/2-1)*(df2+df1*x)^(-(df1+df2)/2)/beta(df1/2, df2/2)",
    "betainc(df1/2, df2/2, df1*x/(df2+df1*x))", "0", survival="betainc(df2/2, df1/2, df2/(df2+df1*x))")
_BINOMIAL = Formulas("size, prob", "binomial(size, x)*prob^x*(1-prob)^(size-x)",
    "betainc(size-x, x+1, 1-prob)", "0", "size", discrete=True, survival="betainc(x+1, size-x, prob)")
_POISSON = Formulas("lambda", "exp(-lambda)*lambda^x/x!",
    "gammaincc(x+1, lambda)", "0", discrete=True, survival="gammainc(x+1, lambda)")
_GEOMETRIC = Formulas("prob", "prob*(1-prob)^x", "1-(1-prob)^(x+1)", "0", discrete=True)
_NEGATIVE_BINOMIAL = Formulas("size, prob", "gamma(x+size)/(gamma(size)*x!)*prob^size*failure^x",
    "betainc(size, x+1, prob)", "0", discrete=True, survival="betainc(x+1, size, failure)")
_HYPERGEOMETRIC = Formulas("m, n, k",
    "binomial(m, x)*binomial(n, k-x)/binomial(m+n, k)", "", "max(0, k-n)", "min(k, m)", discrete=True)

IN_R: dict[str, list[Formulas]] = {
    "norm": [_NORMAL],
    "lnorm": [_LOGNORMAL],
    "cauchy": [_CAUCHY],
    "logis": [_LOGISTIC],
    "t": [_STUDENT],
    "unif": [_UNIFORM],
    "exp": [_EXPONENTIAL],
    "gamma": [_GAMMA, _GAMMA.taking("shape, scale", rate="1/scale")],
    "chisq": [_CHI_SQUARED, _NONCENTRAL_CHI_SQUARED],
    "weibull": [_WEIBULL],
    "beta": [_BETA],
    "f": [_F],
    "binom": [_BINOMIAL],
    "pois": [_POISSON],
    "geom": [_GEOMETRIC],
    "nbinom": [
        _NEGATIVE_BINOMIAL.taking("size, prob", failure="1-prob"),
        _NEGATIVE_BINOMIAL.taking("size, mu", prob="size/(size+mu)", failure="mu/(size+mu)"),
    ],
    "hyper": [_HYPERGEOMETRIC],
}
"""By the name that follows R's d or p. The first of the formulas whose arguments fit a call is taken."""

IN_SCIPY: dict[str, Formulas] = {
    # On the real line
    "norm": _NORMAL.taking("", mean="0", sd="1"),
    "cauchy": _CAUCHY.taking("", location="0", scale="1"),
    "logistic": _LOGISTIC.taking("", location="0", scale="1"),
    "t": _STUDENT,
    "laplace": Formulas("", "exp(-abs(x))/2", "exp(x)/2 if x < 0 else 1-exp(-x)/2"),
    "gumbel_r": Formulas("", "exp(-x-exp(-x))", "exp(-exp(-x))"),
    "gumbel_l": Formulas("", "exp(x-exp(x))", "1-exp(-exp(x))"),
    "hypsecant": Formulas("", "1/(pi*cosh(x))", "2*atan(exp(x))/pi"),
    "skewnorm": Formulas("a", "2*phi(x)*Phi(a*x)", ""),
    "gennorm": Formulas("beta", "beta*exp(-abs(x)^beta)/(2*gamma(1/beta))",
        "(1+sign(x)*gammainc(1/beta, abs(x)^beta))/2"),
    "genlogistic": Formulas("c", "c*exp(-x)/(1+exp(-x))^(c+1)", "(1+exp(-x))^(-c)"),
    "loggamma": Formulas("c", "exp(c*x-exp(x))/gamma(c)", "gammainc(c, exp(x))"),
    "johnsonsu": Formulas("a, b", "b*phi(a+b*asinh(x))/sqrt(x^2+1)", "Phi(a+b*asinh(x))"),
    "exponnorm": Formulas("K", "exp(1/(2*K^2)-x/K)*Phi(x-1/K)/K", "Phi(x)-exp(1/(2*K^2)-x/K)*Phi(x-1/K)"),
    "vonmises": Formulas("kappa", "exp(kappa*cos(x))/(2*pi*besseli(0, kappa))", ""),
    "genextreme": Formulas("c", "(1-c*x)^(1/c-1)*exp(-(1-c*x)^(1/c)) if 1-c*x >= 0 else 0",
        "exp(-(1-c*x)^(1/c)) if 1-c*x >= 0 else (c > 0)"),
    # On a half-line
    "expon": _EXPONENTIAL.taking("", rate="1"),
    "gamma": _GAMMA.taking("a", shape="a", rate="1"),
    "erlang": _GAMMA.taking("a", shape="a", rate="1"),
    "chi2": _CHI_SQUARED,
    "ncx2": _NONCENTRAL_CHI_SQUARED.taking("df, nc", ncp="nc"),
    "f": _F.taking("dfn, dfd", df1="dfn", df2="dfd"),
    "lognorm": _LOGNORMAL.taking("s", meanlog="0", sdlog="s"),
    "weibull_min": _WEIBULL.taking("c", shape="c", scale="1"),
    "invweibull": Formulas("c", "c*x^(-c-1)*exp(-x^(-c))", "exp(-x^(-c))", "0"),
    "invgamma": Formulas("a", "x^(-a-1)*exp(-1/x)/gamma(a)", "gammaincc(a, 1/x)", "0"),
    "invgauss": Formulas("mu", "exp(-(x-mu)^2/(2*x*mu^2))/sqrt(2*pi*x^3)",
        "Phi((x/mu-1)/sqrt(x))+exp(2/mu)*Phi(-(x/mu+1)/sqrt(x))", "0"),
    "chi": Formulas("df", "2^(1-df/2)*x^(df-1)*exp(-x^2/2)/gamma(df/2)", "gammainc(df/2, x^2/2)", "0"),
    "halfnorm": Formulas("", "2*phi(x)", "erf(x/sqrt(2))", "0"),
    "halfcauchy": Formulas("", "2/(pi*(1+x^2))", "2*atan(x)/pi", "0"),
    "rayleigh": Formulas("", "x*exp(-x^2/2)", "1-exp(-x^2/2)", "0"),
    "maxwell": Formulas("", "2*x^2*phi(x)", "gammainc(3/2, x^2/2)", "0"),
    "nakagami": Formulas("nu", "2*nu^nu*x^(2*nu-1)*exp(-nu*x^2)/gamma(nu)", "gammainc(nu, nu*x^2)", "0"),
    "rice": Formulas("b", "x*exp(-(x^2+b^2)/2)*besseli(0, b*x)", "", "0"),
    "levy": Formulas("", "exp(-1/(2*x))/sqrt(2*pi*x^3)", "erfc(1/sqrt(2*x))", "0"),
    "gompertz": Formulas("c", "c*exp(x-c*(exp(x)-1))", "1-exp(-c*(exp(x)-1))", "0"),
    "fisk": Formulas("c", "c*x^(c-1)/(1+x^c)^2", "1/(1+x^(-c))", "0", survival="1/(1+x^c)"),
    "burr12": Formulas("c, d", "c*d*x^(c-1)*(1+x^c)^(-d-1)", "1-(1+x^c)^(-d)", "0"),
    "betaprime": Formulas("a, b", "x^(a-1)*(1+x)^(-a-b)/beta(a, b)", "betainc(a, b, x/(1+x))", "0"),
    "lomax": Formulas("c", "c*(1+x)^(-c-1)", "1-(1+x)^(-c)", "0"),
    "pareto": Formulas("b", "b*x^(-b-1)", "1-x^(-b)", "1"),
    "genpareto": Formulas("c", "(1+c*x)^(-1/c-1) if 1+c*x >= 0 else 0",
        "1-(1+c*x)^(-1/c) if 1+c*x >= 0 else 1", "0"),
    # On a bounded interval
    "uniform": _UNIFORM.taking("", min="0", max="1"),
    "beta": _BETA.taking("a, b", shape1="a", shape2="b"),
    "powerlaw": Formulas("a", "a*x^(a-1)", "x^a", "0", "1"),
    "triang": Formulas("c", "2*min(x/c, (1-x)/(1-c))", "x^2/c if x < c else 1-(1-x)^2/(1-c)", "0", "1"),
    "loguniform": Formulas("a, b", "1/(x*log(b/a))", "log(x/a)/log(b/a)", "a", "b"),
    "truncnorm": Formulas("a, b", "phi(x)/(Phi(b)-Phi(a))", "(Phi(x)-Phi(a))/(Phi(b)-Phi(a))", "a", "b"),
    # On the integers
    "bernoulli": Formulas("p", "p^x*(1-p)^(1-x)", "1-p", "0", "1", discrete=True),
    "binom": _BINOMIAL.taking("n, p", size="n", prob="p"),
    "betabinom": Formulas("n, a, b", "binomial(n, x)*beta(x+a, n-x+b)/beta(a, b)", "", "0", "n", discrete=True),
    "poisson": _POISSON.taking("mu", **{"lambda": "mu"}),
    "geom": Formulas("p", "p*(1-p)^(x-1)", "1-(1-p)^x", "1", discrete=True),
    "nbinom": _NEGATIVE_BINOMIAL.taking("n, p", size="n", prob="p", failure="1-p"),
    "hypergeom": _HYPERGEOMETRIC.taking("M, n, N", m="n", n="M-n", k="N"),
    "logser": Formulas("p", "-p^x/(x*log(1-p))", "", "1", discrete=True),
    "zipf": Formulas("a", "x^(-a)/zeta(a)", "1-zeta(a, x+1)/zeta(a)", "1", discrete=True),
    "yulesimon": Formulas("alpha", "alpha*beta(x, alpha+1)", "1-x*beta(x, alpha+1)", "1", discrete=True),
}
"""In SciPy's standard form. After these arguments each takes `loc`, and a continuous law then takes `scale`."""
# fmt: on
