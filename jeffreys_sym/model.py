"""The public face of a law. Each method imports its own machinery, which keeps the first result quick."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import sympy

from jeffreys_sym.information import quantities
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

Rule = str | Callable[["Model"], Any]


class Model:
    """A parametric law, declared in text or with SymPy objects. It is immutable.

    >>> Model("r*exp(-r*x)", support="x > 0", params="r > 0").prior()
    1/r
    """

    law: Law

    @working("checking the density")
    def __init__(
        self, density: Any, support: Any, params: Any, *, known: Any = None, normalize: bool = False
    ) -> None:
        declaration = read_declaration(density, support, params, known, up_to_constant=normalize)
        self.__dict__["law"] = declared(declaration, normalize)

    @classmethod
    def of(cls, law: Law) -> Model:
        model = object.__new__(cls)
        model.__dict__["law"] = law
        return model

    @classmethod
    def from_random_variable(cls, X: Any, params: Any = None) -> Model:
        """The law of a `sympy.stats` variable. By default its integer symbols are known, and the rest parameters."""
        from jeffreys_sym.laws.random_variables import law_of_random_variable

        return cls.of(law_of_random_variable(X, params))

    @property
    def density(self) -> sympy.Expr:
        """The density of one observation, as it was understood."""
        return sympy.S(self.law.density.xreplace(self.law.scope.outer))

    @property
    def support(self) -> DeclaredRanges:
        return DeclaredRanges(self.law.support, self.law.scope)

    @property
    def params(self) -> DeclaredRanges:
        return DeclaredRanges(self.law.params, self.law.scope)

    @property
    def known(self) -> DeclaredRanges:
        return DeclaredRanges(self.law.known, self.law.scope)

    @cached_property
    def _metric(self) -> Formula:
        return Formula(quantities.fisher(self.law))

    @working("deriving the metric")
    def fisher(self) -> Formula:
        """The metric g_ik, Jeffreys' (7). Raises `NonRegularError` if it does not exist."""
        return self._metric

    @working("deriving I1")
    def i1(self, other: Model | Mapping[Any, Any] | None = None) -> Formula:
        """∫(√dP′ − √dP)², against another law, given values, or by default primed parameters."""
        return Formula(quantities.i1(self.law, _law_of(other)))

    @working("deriving I2")
    def i2(self, other: Model | Mapping[Any, Any] | None = None) -> Formula:
        """∫log(dP′/dP) d(P′ − P)."""
        return Formula(quantities.i2(self.law, _law_of(other)))

    @working("deriving the invariant")
    def im(self, m: Any, other: Model | Mapping[Any, Any] | None = None) -> Formula:
        """∫|dP′^m − dP^m|^(1/m), Jeffreys' (2)."""
        return Formula(quantities.im(self.law, m, _law_of(other)))

    @working("deriving the divergence")
    def kl(self, other: Model | Mapping[Any, Any] | None = None) -> Formula:
        """∫log(dP/dP′) dP."""
        return Formula(quantities.kl(self.law, _law_of(other)))

    def expect(self, expr: Any) -> Formula:
        """The mean of an expression in one observation. Raises `DivergentError` if it never exists."""
        return Formula(quantities.expect(self.law, expr))

    def entropy(self) -> Formula:
        """Minus the mean of the log-density."""
        return Formula(quantities.entropy(self.law))

    def likelihood(self) -> Formula:
        """The density as a formula in the parameters, with the observations as known constants."""
        from jeffreys_sym.information.likelihood import likelihood

        return Formula(likelihood(self.law))

    @working("deriving the prior")
    def prior(self, rule: Rule = "jeffreys", **options: Any) -> Prior:
        """The prior by a named rule, or by a function from a `Model` to an expression."""
        from jeffreys_sym.priors.rules import prior_by_rule

        return prior_by_rule(self.law, _on_laws(rule), options, lambda: self._metric.content)

    @working("changing the parameters")
    def reparametrize(self, change: Any, params: Any = None) -> Model:
        """The same law in new parameters. `change` gives the new in the old, or the old in the new."""
        from jeffreys_sym.laws.reparametrising import reparametrised

        return Model.of(reparametrised(self.law, change, params))

    @working("checking invariance")
    def check_invariance(
        self,
        change: Any,
        params: Any = None,
        rule: Rule = "jeffreys",
        new_options: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> Verdict:
        """Whether the rule, applied afresh in the new parameters, gives the old prior carried over."""
        from jeffreys_sym.priors.invariance import check_invariance

        return check_invariance(
            self.law, change, params, _on_laws(rule), options, new_options, lambda: self._metric.content
        )

    def fix(self, mapping: Mapping[Any, Any] | None = None, /, **values: Any) -> Model:
        """With these parameters or constants set. A value of `None` makes a parameter a known constant."""
        return Model.of(fixed(self.law, {**(mapping or {}), **values}))

    def repeated(self, n: Any = "n", varying: Any = None) -> Model:
        """n independent observations. The known constants in `varying` take a value for each."""
        from jeffreys_sym.laws.repeating import repeated

        return Model.of(repeated(self.law, n, varying))

    @working("truncating")
    def truncated(self, low: Any = None, high: Any = None) -> Model:
        """The law given that the observation is between the bounds."""
        from jeffreys_sym.laws.truncating import truncated

        return Model.of(truncated(self.law, low, high))

    @working("censoring")
    def censored(self, low: Any = None, high: Any = None) -> Model:
        """The law where an observation past a bound is recorded as the bound."""
        from jeffreys_sym.laws.truncating import censored

        return Model.of(censored(self.law, low, high))

    @working("marginalising")
    def marginalize(self, over: Any, weight: Any) -> Model:
        """With the parameters in `over` integrated or summed out against a proper density or `Prior`."""
        from jeffreys_sym.priors.marginalising import marginalised

        return Model.of(marginalised(self.law, over, weight))

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("A Model is immutable. Use fix() or reparametrize() to make another.")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model.of, (self.law,)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self.law == other.law

    def __hash__(self) -> int:
        return hash(self.law)

    def __repr__(self) -> str:
        return as_text(self.law)

    def _repr_latex_(self) -> str:
        return f"$\\displaystyle {as_latex(self.law)}$"


def _law_of(other: Any) -> Any:
    return other.law if isinstance(other, Model) else other


def _on_laws(rule: Rule) -> str | Callable[[Law], Any]:
    return (lambda law: rule(Model.of(law))) if callable(rule) else rule
