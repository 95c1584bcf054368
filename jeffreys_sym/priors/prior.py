"""A formula for a prior density."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import sympy
from numpy.typing import ArrayLike, NDArray

from jeffreys_sym.domains.density_forms import with_roots_joined
from jeffreys_sym.errors import InputError, NoSuchPriorError, UnsupportedError
from jeffreys_sym.inputs import Change, Expression, Name, Ranges
from jeffreys_sym.progress import working
from jeffreys_sym.results.formula import Formula, FormulaData
from jeffreys_sym.results.samples import exactly

if TYPE_CHECKING:
    from jeffreys_sym.calculus.convergence import Convergence
    from jeffreys_sym.laws.law import Law
    from jeffreys_sym.priors.unit_cube import UnitCube


def _normalised_and_bound(
    normalise: Callable[[], FormulaData | None], data: Mapping[Name, ArrayLike]
) -> FormulaData | None:
    found = normalise()
    return None if found is None else Formula(found).given(data).content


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

        super().__init__(Prior._of(declared_prior(expr, params, known)).content)

    @classmethod
    def _of(cls, content: FormulaData, *, normalised: bool = False) -> Self:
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

    def _after_binding(self, unbound: Prior, data: Mapping[Name, ArrayLike]) -> None:
        if self.content.value == 0:
            raise InputError("The prior is 0 everywhere at these values of its constants.", "Choose others.")
        self._narrowed = unbound._narrowed
        if unbound._by_construction:
            self._by_construction = partial(_normalised_and_bound, unbound._by_construction, data)
        if (law := unbound._jeffreys_of) is not None:
            values = zip(unbound.content.own(list(data)) if data else (), data.values(), strict=True)
            gone = {*law.known.symbols} - {*self.content.known.symbols}
            numbers = {
                symbol: exactly(float(np.asarray(value))) for symbol, value in values if symbol in gone
            }
            known = law.known.parted(numbers)[1].xreplace(numbers)
            self._jeffreys_of = replace(law.xreplace(numbers), params=self.content.params, known=known)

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
            return Convergence(before.holds, f"on its original ranges and parameters, {before.reason}")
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

    def _require_proper(self) -> Convergence:
        found = self._propriety
        advice = "Narrow the ranges with within(), or use it without normalising."
        if found.holds is None:
            raise UnsupportedError(f"The prior is not known to be proper: {found.reason}.", advice)
        if not found.holds:
            raise NoSuchPriorError(f"The prior is improper: {found.reason}.", advice)
        return found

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
        UnsupportedError
            If we could not tell whether it is.

        Examples
        --------
        >>> Prior("exp(-2*s)", "s > 0").normalized()
        2*exp(-2*s)
        """
        from jeffreys_sym.priors.propriety import normalised

        if not (self.content.proportional or self._narrowed):
            return self
        found = self._require_proper()
        own = self._by_construction and self._by_construction()
        return Prior._of(own or normalised(self.content, found.reason), normalised=True)

    @working("narrowing the ranges")
    def within(self, ranges: Ranges) -> Prior:
        """The prior on narrower ranges.

        Parameters
        ----------
        ranges : str or SymPy objects
            Ranges for some of the parameters. They intersect the present ones.

        Returns
        -------
        Prior
            It is not normalised.

        Raises
        ------
        InputError
            If a name is not a parameter, or no point is left.

        Examples
        --------
        >>> Prior("1/s", "s > 0").within("1 < s < 10").normalized()
        1/(s*log(10))
        """
        from jeffreys_sym.priors.narrowing import within

        prior = Prior._of(within(self.content, ranges))
        prior._before_change, prior._narrowed = self, True
        if self._jeffreys_of is not None:
            prior._jeffreys_of = replace(self._jeffreys_of, params=prior.content.params)
        return prior

    @cached_property
    def _unit_cube(self) -> UnitCube:
        from jeffreys_sym.priors.unit_cube import UnitCube

        self._require_proper()
        return UnitCube(self.content)

    @working("finding the quantiles")
    def unit_cube(self) -> Callable[[ArrayLike], NDArray[np.float64]]:
        """The map from the unit cube to the parameters, as a nested sampler needs it.

        Each parameter is its quantile, given those before it. That is exact where it has a closed form, and
        otherwise right to 1e-8 in u.

        Returns
        -------
        callable
            From `u[..., d]` to `theta[..., d]`.

        Raises
        ------
        NoSuchPriorError
            If the prior is improper.
        UnsupportedError
            If we could not tell whether it is, or a parameter is an integer.
        InputError
            If a known constant has no value. See `given`.

        Examples
        --------
        >>> Prior("1/s", "1 < s < 100").unit_cube()([0.5]).round(9)
        array([10.])
        """
        return self._unit_cube

    @working("sampling")
    def sample(
        self, size: int | tuple[int, ...] = 1000, rng: np.random.Generator | int | None = None
    ) -> NDArray[np.float64]:
        """Independent draws from a proper prior.

        Parameters
        ----------
        size : int or tuple of int, default 1000
        rng : numpy.random.Generator or int, optional
            A generator or a seed.

        Returns
        -------
        numpy.ndarray
            With the shape `(size, d)`, for the d parameters in their order.

        Raises
        ------
        NoSuchPriorError
            If the prior is improper.
        UnsupportedError
            If we could not tell whether it is, or a parameter is an integer.
        InputError
            If a known constant has no value. See `given`.

        Examples
        --------
        >>> families.binomial.prior().given(n=5).sample(3, rng=0).shape
        (3, 1)
        """
        draws: NDArray[np.float64] = self._unit_cube.draws(size, rng)
        return draws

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
        refuse_varying(found, content.varying)
        normalised = not content.proportional
        prior = Prior._of(transformed(content, found, normalised), normalised=normalised)
        prior._before_change = self
        prior._narrowed = self._narrowed or not found.onto
        return prior
