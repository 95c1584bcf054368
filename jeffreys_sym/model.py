"""The public face of a law. Each method imports its own machinery, which keeps the first result quick."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import sympy
from numpy.typing import ArrayLike

from jeffreys_sym.information import quantities
from jeffreys_sym.inputs import Change, Expression, Name, Names, Ranges, Values
from jeffreys_sym.laws.describing import DeclaredRanges, as_latex, as_text
from jeffreys_sym.laws.fixing import fixed
from jeffreys_sym.laws.law import Law
from jeffreys_sym.laws.normalising import declared
from jeffreys_sym.parsing import read_declaration
from jeffreys_sym.progress import working
from jeffreys_sym.results.formula import Formula

if TYPE_CHECKING:
    from jeffreys_sym.priors.prior import Prior
    from jeffreys_sym.results.verdict import Verdict

Rule = str | Callable[["Model"], Expression]


class Model:
    """A parametric law, declared in text or with SymPy objects.

    A model is immutable. Each operation on it returns another `Model`, and each result is a `Formula`.

    Parameters
    ----------
    density : str or sympy.Expr
        The density of one observation, or its probability where the support is a range of integers.
    support : str or SymPy objects
        The observed variables with their ranges, such as "x > 0" or "k in 0..n".
    params : str or SymPy objects
        The parameters with their ranges, in the order in which results list them.
    known : str or SymPy objects, optional
        Known constants with their ranges. They get no score and no prior.
    normalize : bool, default False
        Divide the density by its total.

    Raises
    ------
    InputError
        If the text is malformed or ambiguous, or the density is negative or has a total other than 1.
    UnsupportedError
        If the total could not be found.

    Examples
    --------
    >>> Model("r*exp(-r*x)", support="x > 0", params="r > 0").prior()
    1/r
    """

    law: Law

    @working("checking the density")
    def __init__(
        self,
        density: Expression,
        support: Ranges,
        params: Ranges,
        *,
        known: Ranges | None = None,
        normalize: bool = False,
    ) -> None:
        declaration = read_declaration(density, support, params, known, up_to_constant=normalize)
        self.__dict__["law"] = declared(declaration, normalize)

    @classmethod
    def _of(cls, law: Law) -> Model:
        """Wrap a law that the package has already checked."""
        model = object.__new__(cls)
        model.__dict__["law"] = law
        return model

    @classmethod
    @working("checking the distribution function")
    def from_cdf(
        cls, cdf: Expression, support: Ranges, params: Ranges, *, known: Ranges | None = None
    ) -> Model:
        """The law with a given distribution function, continuous or discrete.

        Parameters
        ----------
        cdf : str or sympy.Expr
            P(X ≤ x), on the support.
        support, params, known : str or SymPy objects
            As for `Model`.

        Returns
        -------
        Model

        Raises
        ------
        InputError
            If the function does not rise from 0 to 1, or jumps although the variable is continuous.

        Examples
        --------
        >>> Model.from_cdf("1 - exp(-r*x)", "x > 0", "r > 0").density
        r*exp(-r*x)
        """
        from jeffreys_sym.laws.distribution_functions import law_of_cdf

        return cls._of(law_of_cdf(read_declaration(cdf, support, params, known)))

    @classmethod
    @working("checking the hazard")
    def from_hazard(
        cls, hazard: Expression, support: Ranges, params: Ranges, *, known: Ranges | None = None
    ) -> Model:
        """The law with a given hazard.

        Parameters
        ----------
        hazard : str or sympy.Expr
            The density over the survival function. For a discrete law it is P(X = k | X ≥ k).
        support, params, known : str or SymPy objects
            As for `Model`.

        Returns
        -------
        Model

        Raises
        ------
        InputError
            If the hazard is negative, or its total over the support stays finite.

        Examples
        --------
        >>> Model.from_hazard("b*t", "t > 0", "b > 0").density
        b*t*exp(-b*t**2/2)
        """
        from jeffreys_sym.laws.distribution_functions import law_of_hazard

        return cls._of(law_of_hazard(read_declaration(hazard, support, params, known)))

    @classmethod
    @working("checking the density")
    def from_random_variable(cls, X: sympy.Basic, params: Ranges | Names | None = None) -> Model:
        """The law of a `sympy.stats` variable.

        Parameters
        ----------
        X : sympy.stats.rv.RandomSymbol
            The variable. Its support is checked against its density.
        params : names or ranges, optional
            The parameters. By default the integer symbols are known constants, and the others are parameters.

        Returns
        -------
        Model

        Raises
        ------
        InputError
            If SymPy's density is not a law on any support that it suggests.

        Examples
        --------
        >>> import sympy, sympy.stats
        >>> Model.from_random_variable(sympy.stats.Exponential("X", sympy.Symbol("r"))).prior()
        1/r
        """
        from jeffreys_sym.laws.random_variables import law_of_random_variable

        return cls._of(law_of_random_variable(X, params))

    @property
    def density(self) -> sympy.Expr:
        """The density of one observation, as it was understood.

        Returns
        -------
        sympy.Expr

        Examples
        --------
        >>> Model("r e^(-r x)", "x > 0", "r > 0").density
        r*exp(-r*x)
        """
        return sympy.S(self.law.density.xreplace(self.law.scope.outer))

    @property
    def support(self) -> DeclaredRanges:
        """The observed variables, with their ranges.

        Returns
        -------
        DeclaredRanges

        Examples
        --------
        >>> families.poisson.support
        k in 0..oo
        """
        return DeclaredRanges(self.law.support, self.law.scope)

    @property
    def params(self) -> DeclaredRanges:
        """The parameters, with their ranges.

        Returns
        -------
        DeclaredRanges

        Examples
        --------
        >>> families.normal.params
        mu real, sigma > 0
        """
        return DeclaredRanges(self.law.params, self.law.scope)

    @property
    def known(self) -> DeclaredRanges:
        """The known constants, with their ranges.

        Returns
        -------
        DeclaredRanges

        Examples
        --------
        >>> families.binomial.known
        n in 1..oo
        """
        return DeclaredRanges(self.law.known, self.law.scope)

    @cached_property
    def _metric(self) -> Formula:
        return Formula(quantities.fisher(self.law))

    @working("deriving the metric")
    def fisher(self) -> Formula:
        """The Fisher metric, Jeffreys' (7): the mean of the product of two scores.

        Returns
        -------
        Formula
            A matrix, with a row and a column for each parameter.

        Raises
        ------
        NonRegularError
            If the metric does not exist, as where the density jumps at a point that a parameter moves.
        UnsupportedError
            If we could not tell whether it exists.

        Examples
        --------
        >>> families.poisson.fisher()
        [[1/lambda]]
        """
        return self._metric

    @working("deriving I1")
    def i1(self, other: Model | Values | None = None) -> Formula:
        """Jeffreys' invariant I1 = ∫(√dP′ − √dP)², which lies between 0 and 2.

        Parameters
        ----------
        other : Model or dict, optional
            The law P′: another model, whose parameters are primed, or new values for some parameters. By
            default it is this law with primed parameters.

        Returns
        -------
        Formula

        Raises
        ------
        InputError
            If `other` has other variables, or names a parameter that this law lacks.
        UnsupportedError
            If the atoms of the two laws cannot be matched.

        Examples
        --------
        >>> round(float(families.exponential.fix({"lambda": 1}).i1(families.exponential.fix({"lambda": 4}))), 9)
        0.4
        """
        return Formula(quantities.i1(self.law, _law_of(other)))

    @working("deriving I2")
    def i2(self, other: Model | Values | None = None) -> Formula:
        """Jeffreys' invariant I2 = ∫log(dP′/dP) d(P′ − P).

        Parameters
        ----------
        other : Model or dict, optional
            The law P′: another model, whose parameters are primed, or new values for some parameters. By
            default it is this law with primed parameters.

        Returns
        -------
        Formula
            It is +∞ outside its `conditions`.

        Raises
        ------
        InputError
            If `other` has other variables, or names a parameter that this law lacks.
        UnsupportedError
            If the atoms of the two laws cannot be matched.

        Examples
        --------
        >>> families.normal.i2({"mu": "mu + d"})
        d**2/sigma**2
        """
        return Formula(quantities.i2(self.law, _law_of(other)))

    @working("deriving the invariant")
    def im(self, m: Expression, other: Model | Values | None = None) -> Formula:
        """Jeffreys' general invariant (2), ∫|dP′^m − dP^m|^(1/m).

        Parameters
        ----------
        m : number or str
            The power, which is positive. 1/2 gives I1, and 1 gives twice the total variation.
        other : Model or dict, optional
            The law P′: another model, whose parameters are primed, or new values for some parameters. By
            default it is this law with primed parameters.

        Returns
        -------
        Formula

        Raises
        ------
        InputError
            If `m` is not a positive number.
        UnsupportedError
            For several observations, unless m is 1/2.

        Examples
        --------
        >>> float(families.bernoulli.fix(p="1/4").im(1, families.bernoulli.fix(p="1/2")))
        0.5
        """
        return Formula(quantities.im(self.law, m, _law_of(other)))

    @working("deriving the divergence")
    def kl(self, other: Model | Values | None = None) -> Formula:
        """The Kullback–Leibler divergence ∫log(dP/dP′) dP.

        Parameters
        ----------
        other : Model or dict, optional
            The law P′: another model, whose parameters are primed, or new values for some parameters. By
            default it is this law with primed parameters.

        Returns
        -------
        Formula
            It is +∞ outside its `conditions`.

        Raises
        ------
        InputError
            If `other` has other variables, or names a parameter that this law lacks.
        UnsupportedError
            If the atoms of the two laws cannot be matched.

        Examples
        --------
        >>> families.normal.kl({"mu": 0})
        mu**2/(2*sigma**2)
        """
        return Formula(quantities.kl(self.law, _law_of(other)))

    @working("deriving the divergence")
    def renyi(self, order: Expression, other: Model | Values | None = None) -> Formula:
        """Rényi's divergence log(∫p^α q^(1 − α))/(α − 1), which tends to `kl` as α tends to 1.

        Parameters
        ----------
        order : number, str or sympy.Expr
            The order α: a positive number, or a new name, which becomes a positive known constant.
        other : Model or dict, optional
            The law with the density q, as for `kl`.

        Returns
        -------
        Formula
            It is +∞ outside its `conditions`.

        Raises
        ------
        InputError
            If the order is not positive or uses a parameter, or if `other` does not fit this law.
        UnsupportedError
            For a Markov chain, or if the atoms of the two laws cannot be matched.

        Examples
        --------
        >>> families.normal.renyi("a", {"mu": 0})
        a*mu**2/(2*sigma**2)
        """
        return Formula(quantities.renyi(self.law, order, _law_of(other)))

    @working("deriving the mean")
    def expect(self, expr: Expression | Sequence[Sequence[Expression]]) -> Formula:
        """The mean of an expression in one observation.

        Parameters
        ----------
        expr : str, sympy.Expr or a matrix of them
            A formula in the observed variables. A condition, such as "x > 1", gives its probability. A matrix
            may be SymPy's, a `Formula` or a list of rows.

        Returns
        -------
        Formula
            Its `conditions` say where the mean exists.

        Raises
        ------
        DivergentError
            If the mean exists nowhere in the ranges.

        Examples
        --------
        >>> families.gamma.expect("x")
        alpha/beta
        """
        matrix = expr.expr if isinstance(expr, Formula) else expr
        if isinstance(matrix, sympy.MatrixBase | list | tuple):
            from jeffreys_sym.information.geometry import expect_matrix

            return Formula(expect_matrix(self.law, matrix))
        return Formula(quantities.expect(self.law, cast(Expression, expr)))

    @working("deriving the scores")
    def scores(self) -> Formula:
        """The column of scores: the derivatives of the log-likelihood by the parameters.

        Returns
        -------
        Formula
            A function of the parameters and of the observations. For a repeated law it is summed over them.

        Raises
        ------
        InputError
            If the law has no parameters.

        Examples
        --------
        >>> families.exponential.scores()
        [[1/lambda - x]]
        """
        from jeffreys_sym.information.geometry import scores

        return Formula(scores(self.law))

    @working("deriving the entropy")
    def entropy(self) -> Formula:
        """Minus the mean of the log-density.

        Returns
        -------
        Formula

        Raises
        ------
        DivergentError
            If the mean exists nowhere in the ranges.

        Examples
        --------
        >>> families.exponential.entropy()
        1 - log(lambda)
        """
        return Formula(quantities.entropy(self.law))

    @working("writing the likelihood")
    def likelihood(self) -> Formula:
        """The density as a formula in the parameters, with the observations as known constants.

        Returns
        -------
        Formula
            After `repeated`, each observed variable is an array.

        Examples
        --------
        >>> families.exponential.likelihood().symbols
        (lambda, x)
        """
        from jeffreys_sym.information.likelihood import likelihood

        return Formula(likelihood(self.law))

    @working("deriving the prior")
    def prior(self, rule: Rule = "jeffreys", **options: object) -> Prior:
        """The prior that a rule gives, without the factors that are free of the parameters.

        Parameters
        ----------
        rule : str or callable, default "jeffreys"
            "jeffreys", "location-scale", "independence", "reference", "mdi", "pc" or "uniform"; or a function
            from a `Model` to an expression.
        **options
            The rule's own options: `groups` for "independence"; `order` or `interest` for "reference";
            `base` with `rate` or `tail` for "pc".

        Returns
        -------
        Prior

        Raises
        ------
        InputError
            If there is no such rule or option.
        NonRegularError
            If the rule needs a metric that does not exist.
        UnidentifiableError
            If the rule needs the determinant of a singular metric.
        NoSuchPriorError
            If the rule gives no prior, or several.
        UnsupportedError
            If the prior could not be established.

        Examples
        --------
        >>> families.normal.prior()
        sigma**(-2)
        >>> families.normal.prior("reference")
        1/sigma
        """
        from jeffreys_sym.priors.rules.applying import prior_by_rule

        return prior_by_rule(self.law, _on_laws(rule), options, lambda: self._metric.content)

    @working("forming the posterior")
    def posterior(
        self, prior: Expression, mapping: Mapping[Name, ArrayLike] | None = None, /, **data: ArrayLike
    ) -> Prior:
        """The likelihood at some data times a prior, which is not normalised.

        Parameters
        ----------
        prior : Prior or str
            It may be improper.
        mapping : dict, optional
            Data by name, for names that cannot be keywords.
        **data : number or array_like
            The observations, and any known constants. An array implies `repeated()`.

        Returns
        -------
        Prior
            Its `is_proper` is proved for these very data, and its `explain()` gives the proof.

        Raises
        ------
        InputError
            If the observations are missing, their lengths differ, or no values of the parameters allow the data.

        Examples
        --------
        >>> gamma = families.gamma
        >>> [gamma.posterior(gamma.prior(), x=x).is_proper for x in ([1, 3], [2, 2])]
        [True, False]
        """
        from jeffreys_sym.priors.posteriors import posterior_at

        return posterior_at(self.law, prior, {**(mapping or {}), **data})

    @working("finding the minimal sample")
    def minimal_sample(self, prior: Expression) -> int | sympy.Expr | None:
        """The least number of observations at which the posterior is proper for almost every sample.

        Parameters
        ----------
        prior : Prior or str

        Returns
        -------
        int, sympy.oo or None
            A number is proved, and so is `sympy.oo`, which means that no number is enough. `None` is undecided.

        Raises
        ------
        UnsupportedError
            If the law is discrete, is censored, or has covariates. Ask `posterior` with the data.

        Examples
        --------
        >>> families.normal.minimal_sample("1/sigma"), families.weibull.minimal_sample("1")
        (2, oo)
        """
        from jeffreys_sym.priors.posteriors import minimal_sample

        return minimal_sample(self.law, prior)

    @working("changing the parameters")
    def reparametrize(
        self, change: Change, params: Ranges | None = None, *, known: Ranges | None = None
    ) -> Model:
        """The same law in new parameters.

        Parameters
        ----------
        change : str, dict or SymPy equations
            The new parameters in terms of the old, or the old in terms of the new.
        params : str or SymPy objects, optional
            The new ranges. By default they are the image of the old; give them to choose a branch or to
            narrow it.
        known : str or SymPy objects, optional
            The ranges of new constants that the change uses.

        Returns
        -------
        Model

        Raises
        ------
        InputError
            If the change is not one-to-one.
        UnsupportedError
            If its inverse or its image could not be found.

        Examples
        --------
        >>> families.gamma.reparametrize("m = alpha/beta, k = alpha").params
        m > 0, k > 0
        """
        from jeffreys_sym.laws.reparametrising import reparametrised

        return Model._of(reparametrised(self.law, change, params, known))

    @working("checking invariance")
    def check_invariance(
        self,
        change: Change,
        params: Ranges | None = None,
        rule: Rule = "jeffreys",
        new_options: Mapping[str, object] | None = None,
        **options: object,
    ) -> Verdict:
        """Whether a rule, applied afresh in new parameters, gives the old prior carried over.

        Parameters
        ----------
        change : str, dict or SymPy equations
            The new parameters in terms of the old, or the old in terms of the new.
        params : str or SymPy objects, optional
            The new ranges. By default they are the image of the old; give them to choose a branch or to
            narrow it.
        rule : str or callable, default "jeffreys"
            As for `prior`.
        new_options : dict, optional
            The rule's options in the new names, where the change replaces a name that they use.
        **options
            The rule's options in the old names.

        Returns
        -------
        Verdict
            It holds by a proof, fails by a counterexample, or is undecided.

        Raises
        ------
        InputError
            If the change is not one-to-one.

        Examples
        --------
        >>> families.poisson.check_invariance("t = log(lambda)").holds
        True
        """
        from jeffreys_sym.priors.invariance import check_invariance

        return check_invariance(
            self.law, change, params, _on_laws(rule), options, new_options, lambda: self._metric.content
        )

    @working("checking matching")
    def check_matching(self, prior: Expression, interest: Expression) -> Verdict:
        """Whether a prior is first-order probability matching for a quantity, by Datta and Ghosh's equation.

        If it is, the coverage of a one-sided credible interval for that quantity errs only by order 1/n.

        Parameters
        ----------
        prior : Prior or str
        interest : str or sympy.Expr
            A function of the parameters.

        Returns
        -------
        Verdict
            It holds by a proof, fails by a counterexample, or is undecided.

        Raises
        ------
        NonRegularError
            If the metric does not exist.
        UnidentifiableError
            If it is singular.

        Examples
        --------
        >>> [families.normal.check_matching(prior, "sigma").holds for prior in ("1/sigma", "1/sigma^2")]
        [True, False]
        """
        from jeffreys_sym.priors.probability_matching import check_matching

        return check_matching(self.law, self._metric.content, prior, interest)

    @working("deriving the bound")
    def cramer_rao(self, interest: Expression) -> Formula:
        """The Cramér–Rao bound ∇tᵀ g⁻¹ ∇t on the variance of an unbiased estimator of a quantity t.

        Parameters
        ----------
        interest : str or sympy.Expr
            A function of the parameters.

        Returns
        -------
        Formula

        Raises
        ------
        NonRegularError
            If the metric does not exist.
        UnidentifiableError
            If it is singular.

        Examples
        --------
        >>> families.normal.repeated().cramer_rao("sigma^2")
        2*sigma**4/n
        """
        from jeffreys_sym.information.geometry import cramer_rao

        return Formula(cramer_rao(self.law, self._metric.content, interest))

    @working("deriving the curvature")
    def curvature(self) -> Formula:
        """The scalar curvature of the Fisher metric, which in two dimensions is twice the Gaussian curvature.

        Returns
        -------
        Formula

        Raises
        ------
        NonRegularError
            If the metric does not exist.
        UnidentifiableError
            If it is singular.

        Examples
        --------
        >>> families.normal.curvature()
        -1
        """
        from jeffreys_sym.information.geometry import curvature

        return Formula(curvature(self.law, self._metric.content))

    @working("fixing values")
    def fix(
        self, mapping: Mapping[Name, Expression | None] | None = None, /, **values: Expression | None
    ) -> Model:
        """The law with some parameters or constants set.

        Parameters
        ----------
        mapping : dict, optional
            Values for names that cannot be keywords, such as "lambda".
        **values
            A number or a formula for each name. `None` makes a parameter a known constant.

        Returns
        -------
        Model

        Raises
        ------
        InputError
            If a name is unknown, or a value is outside its range.

        Examples
        --------
        >>> families.normal.fix(mu=0).params
        sigma > 0
        """
        return Model._of(fixed(self.law, {**(mapping or {}), **values}))

    @working("repeating")
    def repeated(self, n: int | Name = "n", varying: Names | None = None) -> Model:
        """The law of n independent observations.

        Parameters
        ----------
        n : int or str, default "n"
            Their number, or a new name for it.
        varying : names, optional
            The known constants that take a value for each observation, such as a covariate.

        Returns
        -------
        Model

        Raises
        ------
        InputError
            If `n` is not a positive integer or a free name, or `varying` names a parameter.

        Examples
        --------
        >>> families.poisson.repeated().fisher()
        [[n/lambda]]
        """
        from jeffreys_sym.laws.repeating import repeated

        return Model._of(repeated(self.law, n, varying))

    @working("declaring the regression")
    def regression(
        self,
        mapping: Values | None = None,
        /,
        *,
        params: Ranges | None = None,
        known: Ranges | None = None,
        varying: Ranges | Names | None = None,
        **formulas: Expression,
    ) -> Model:
        """The law of n independent observations, with some parameters replaced by formulas.

        In `X @ beta`, `X` is a design matrix and `beta` a real vector. Neither is declared, and their sizes
        stay symbolic. New parameters take the places of those that they replace.

        Parameters
        ----------
        mapping : mapping, optional
            Formulas by name, for names such as `lambda` that cannot be keywords.
        params : ranges, optional
            The new scalar parameters.
        known : ranges, optional
            New constants that the observations share.
        varying : ranges or names, optional
            New columns with their ranges, or known constants that become columns.
        **formulas : expression
            A formula for each parameter that is replaced.

        Returns
        -------
        Model

        Raises
        ------
        InputError
            If a name is not a parameter, or a formula is never inside its parameter's range.

        Examples
        --------
        >>> families.poisson.regression({"lambda": "t*exp(X @ beta)"}, varying="t > 0").prior()
        sqrt(det(X.T @ diag(exp(X[i] @ beta)*t[i]) @ X))
        """
        from jeffreys_sym.laws.regression import regression

        return Model._of(regression(self.law, {**(mapping or {}), **formulas}, params, known, varying))

    @classmethod
    @working("declaring the law")
    def gaussian(
        cls,
        mean: Expression,
        cov: Expression,
        params: Ranges | None = None,
        *,
        known: Ranges | None = None,
        varying: Ranges | Names | None = None,
    ) -> Model:
        """The law of n jointly normal observations `y`.

        Parameters
        ----------
        mean : expression
            The mean of row i. It may hold `X @ beta`.
        cov : expression
            The covariance of rows i and j. A column is `t[i]` or `t[j]`, an undeclared `C[i, j]` is a known
            matrix, and `(i == j)` is 1 on the diagonal.
        params : ranges, optional
            The scalar parameters.
        known : ranges, optional
            Constants that the observations share.
        varying : ranges, optional
            The columns, which have a value for each observation.

        Returns
        -------
        Model

        Raises
        ------
        InputError
            If the covariance is not symmetric, or a column has no index in it.

        Examples
        --------
        >>> Model.gaussian("X @ beta", "s^2*C[i, j]", "s > 0").prior("independence")
        1/s
        """
        from jeffreys_sym.laws.gaussian import gaussian

        return cls._of(gaussian(mean, cov, params, known, varying))

    @working("checking that the chain is stationary")
    def chain(self, previous: Name, start: Model, n: int | Name = "n") -> Model:
        """A stationary Markov chain of n observations, of which this law is one step.

        Parameters
        ----------
        previous : name
            The known constant of this law that is the last state.
        start : Model
            The law of the first observation, in this law's names.
        n : int or name, optional
            The number of observations. A name becomes the last known constant.

        Returns
        -------
        Model
            Its `density` and `expect` are those of two successive states.

        Raises
        ------
        InputError
            If the step does not preserve the start.

        Examples
        --------
        >>> step = Model("p^abs(y - u) * (1 - p)^(1 - abs(y - u))", "y in 0..1", "0 < p < 1", known="u in 0..1")
        >>> step.chain("u", Model("1/2", "y in 0..1", "0 < p < 1")).fisher()
        [[(n - 1)/(p*(1 - p))]]
        """
        from jeffreys_sym.laws.chaining import chained

        return Model._of(chained(self.law, previous, _law_of(start), n))

    @working("truncating")
    def truncated(
        self, low: Expression | Values | None = None, high: Expression | Values | None = None
    ) -> Model:
        """The law given that the observation lies between two bounds, which are included.

        Parameters
        ----------
        low, high : number, str or dict, optional
            The bounds. A new name becomes a known constant. For a joint law, give a dict from variables to
            bounds.

        Returns
        -------
        Model

        Raises
        ------
        InputError
            If nothing is left between the bounds.

        Examples
        --------
        >>> families.poisson.truncated(low=1).support
        k in 1..oo
        """
        from jeffreys_sym.laws.truncating import truncated

        return Model._of(truncated(self.law, low, high))

    @working("censoring")
    def censored(self, low: Expression | None = None, high: Expression | None = None) -> Model:
        """The law in which an observation past a bound is recorded as that bound.

        Parameters
        ----------
        low, high : number or str, optional
            The bounds. A new name becomes a known constant.

        Returns
        -------
        Model
            A continuous law gains an atom at each bound.

        Raises
        ------
        InputError
            If the bounds are out of order, or are fractions for a discrete law.
        UnsupportedError
            For a joint law.

        Examples
        --------
        >>> families.exponential.censored(high="c").prior()
        sqrt(1 - exp(-c*lambda))/lambda
        """
        from jeffreys_sym.laws.truncating import censored

        return Model._of(censored(self.law, low, high))

    @working("grouping")
    def grouped(self, edges: str | Iterable[Expression]) -> Model:
        """The law of the index of the interval that an observation falls in.

        Parameters
        ----------
        edges : sequence of numbers or names, or str
            In increasing order. A new name becomes a known constant.

        Returns
        -------
        Model
            Its variable keeps its name, and is 0 up to the first edge. Intervals are closed on the right.

        Raises
        ------
        InputError
            If the edges are out of order, or none is inside the support.
        UnsupportedError
            For a joint law.

        Examples
        --------
        >>> families.exponential.grouped([1, 2]).support
        x in 0..2
        """
        from jeffreys_sym.laws.grouping import grouped

        return Model._of(grouped(self.law, edges))

    @working("marginalising")
    def marginalize(self, over: Names, weight: Expression) -> Model:
        """The law with some parameters integrated out, or summed out if they are integers.

        Parameters
        ----------
        over : names
            The parameters to remove.
        weight : str, sympy.Expr or Prior
            Their density. A formula must have a total of 1; a proper `Prior` is normalised for you.

        Returns
        -------
        Model
            New names in the weight become known constants.

        Raises
        ------
        InputError
            If the weight is not a proper density.

        Examples
        --------
        >>> families.binomial.marginalize("p", "1").density
        1/(n + 1)
        """
        from jeffreys_sym.laws.marginalising import marginalised

        return Model._of(marginalised(self.law, over, weight))

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("A Model is immutable. Use fix() or reparametrize() to make another.")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model._of, (self.law,)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self.law == other.law

    def __hash__(self) -> int:
        return hash(self.law)

    def __repr__(self) -> str:
        return as_text(self.law)

    def _repr_latex_(self) -> str:
        return f"$\\displaystyle {as_latex(self.law)}$"


def _law_of(other: Model | Values | None) -> Law | Values | None:
    return other.law if isinstance(other, Model) else other


def _on_laws(rule: Rule) -> str | Callable[[Law], Expression]:
    return (lambda law: rule(Model._of(law))) if callable(rule) else rule
