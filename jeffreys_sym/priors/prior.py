"""A formula for a prior density."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import sympy

from jeffreys_sym.errors import NoSuchPriorError
from jeffreys_sym.inputs import Change, Expression, Ranges
from jeffreys_sym.priors.forms import with_roots_joined
from jeffreys_sym.progress import working
from jeffreys_sym.results.formula import Formula, FormulaData

if TYPE_CHECKING:
    from jeffreys_sym.calculus.convergence import Convergence
    from jeffreys_sym.laws.law import Law


class Prior(Formula):
    """A density for the parameters, up to a constant unless it was normalised. It is 0 outside its ranges.

    Parameters
    ----------
    expr : str or sympy.Expr
        The density.
    params : str or SymPy objects
        The parameters with their ranges.
    known : str or SymPy objects, optional
        Known constants with their ranges.

    Raises
    ------
    InputError
        If the text is malformed or ambiguous, or the density is negative somewhere.

    Examples
    --------
    >>> Prior("1/sqrt(p*(1 - p))", "0 < p < 1").is_proper
    True
    """

    _before_change: Prior | None = None
    _by_construction: Callable[[], FormulaData | None] | None = None
    """For a prior that its rule makes proper, the rule's own way to normalise it."""
    _jeffreys_of: Law | None = None
    """For Jeffreys' prior, its law, which may show whether it is proper where its formula does not."""
    _narrowed = False
    """A change may have cut some of the ranges away, so a constant that was kept may no longer normalise."""

    @working("checking the prior")
    def __init__(self, expr: Expression, params: Ranges, known: Ranges | None = None) -> None:
        from jeffreys_sym.priors.declaring import declared_prior

        super().__init__(Prior.of(declared_prior(expr, params, known)).content)

    @classmethod
    def of(cls, content: FormulaData, *, normalised: bool = False) -> Prior:
        """The prior whose density, ranges and derivation are in `content`."""
        prior = object.__new__(cls)
        name, zero = sympy.Function("pi")(*content.params.symbols), sympy.S.Zero
        value = with_roots_joined(content.value)
        prior.content = replace(
            content, value=value, name=name, outside=zero, unmet=zero, proportional=not normalised
        )
        return prior

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Unpickling evaluates the expression again, which takes a shared root apart.
        self.__dict__.update(state)
        self.content = replace(self.content, value=with_roots_joined(self.content.value))

    @cached_property
    def _propriety(self) -> Convergence:
        from jeffreys_sym.calculus.convergence import Convergence
        from jeffreys_sym.priors.propriety import propriety_of

        if not self.content.proportional:
            return Convergence(True, "it was normalised")
        if self._by_construction:
            return Convergence(True, "its rule makes it so")
        # A change of parameters keeps the total or cuts some of it away, so either form may settle it.
        before = self._before_change and self._before_change._propriety
        if before and (before.holds or (before.holds is False and not self._narrowed)):
            return Convergence(before.holds, f"before the change of parameters, {before.reason}")
        return propriety_of(self.content, self._jeffreys_of)

    @property
    @working("deciding propriety")
    def is_proper(self) -> bool | None:
        """Whether the total over the ranges and conditions is finite.

        Returns
        -------
        bool or None
            Either answer is proved. It is `None` if neither was.

        Examples
        --------
        >>> Prior("1/s", "s > 0").is_proper
        False
        """
        return self._propriety.holds

    @working("normalising")
    def normalized(self) -> Prior:
        """The prior divided by its total, which stays an exact integral if it has no closed form.

        Returns
        -------
        Prior

        Raises
        ------
        NoSuchPriorError
            If the prior is improper.

        Examples
        --------
        >>> Prior("exp(-2*s)", "s > 0").normalized()
        2*exp(-2*s)
        """
        from jeffreys_sym.priors.propriety import normalised

        if not (self.content.proportional or self._narrowed):
            return self
        found = self._propriety
        if not found.holds:
            state = "improper" if found.holds is False else "not known to be proper"
            raise NoSuchPriorError(
                f"The prior is {state}: {found.reason}. Narrow the ranges, or use it without normalising."
            )
        own = self._by_construction and self._by_construction()
        return Prior.of(own or normalised(self.content, found.reason), normalised=True)

    @working("changing the parameters")
    def transform(self, change: Change, params: Ranges | None = None) -> Prior:
        """The same measure in new parameters: the density times the Jacobian.

        Parameters
        ----------
        change : str, dict or SymPy equations
            The new parameters in terms of the old, or the old in terms of the new.
        params : str or SymPy objects, optional
            The new ranges. By default they are the image of the old; give them to choose a branch or to
            narrow it.

        Returns
        -------
        Prior
            A normalised prior keeps its constant.

        Raises
        ------
        InputError
            If the change is not one-to-one.
        UnsupportedError
            If its inverse or its image could not be found.

        Examples
        --------
        >>> Prior("1/s", "s > 0").transform("t = log(s)")
        1
        """
        from jeffreys_sym.laws.changes import change_of, require_closed_inverse
        from jeffreys_sym.laws.reparametrising import refuse_varying
        from jeffreys_sym.priors.carrying import transformed

        content = self.content
        found = change_of(change, params, content.params, content.known, content.scope)
        require_closed_inverse(found)
        refuse_varying(found, content.observations.varying if content.observations else ())
        normalised = not content.proportional
        prior = Prior.of(transformed(content, found, normalised), normalised=normalised)
        prior._before_change = self
        prior._narrowed = self._narrowed or not found.onto
        return prior
