"""A derived formula, with its symbols, conditions and derivation."""

from __future__ import annotations

import copy
import operator
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import sympy
from sympy import S
from sympy.logic.boolalg import Boolean

from jeffreys_sym.arrays.plain import in_plain_sympy
from jeffreys_sym.arrays.rows import RowSum, indexed
from jeffreys_sym.domains import Domain, log_of
from jeffreys_sym.errors import InputError
from jeffreys_sym.inputs import Expression, Name, Names, Ranges, Values
from jeffreys_sym.numerics.spec import Observations
from jeffreys_sym.parsing.names import canonical, find, suggestion
from jeffreys_sym.progress import working
from jeffreys_sym.results.formula_data import FormulaData

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike, NDArray

    from jeffreys_sym.display.explanations import Explanation

__all__ = ["Formula", "FormulaData"]


def _arithmetic(operation: Callable[[Any, Any], Any], flipped: bool = False) -> Callable[[Formula, Any], Any]:
    def method(self: Formula, other: Any) -> Any:
        other = other.expr if isinstance(other, Formula) else other
        return operation(other, self.expr) if flipped else operation(self.expr, other)

    return method


def _indexed(conditions: Boolean, design: Observations | None) -> Boolean:
    """With t as t_i, since a condition must hold for each observation."""
    return conditions if design is None else indexed(conditions, design.varying, design.index)


def _own_names(content: FormulaData, names: Mapping[Name, str]) -> dict[str, str]:
    parts = sympy.Tuple(
        content.value,
        content.conditions,
        S.One if content.name is None else content.name,
        *content.domain.symbols,
    )
    own = {part.name for part in parts.atoms(sympy.Symbol)}
    own |= {name.rstrip("'") for name in own}
    found = {}
    for key, text in names.items():
        written = str(getattr(key, "name", key))
        if (name := written if written in own else find(canonical(written), own)) is None:
            raise InputError(
                f"The formula has no name '{written}'.{suggestion(written, own)} "
                f"Its names are: {', '.join(sorted(own)) or 'none'}."
            )
        found[name] = text
    return found


class Formula:
    """An expression with the ranges of its symbols, the conditions under which it holds, and its derivation.

    It displays itself, is accepted by SymPy, and exports as LaTeX or as a numeric function. Arithmetic on
    formulas gives plain SymPy expressions; `times` keeps the ranges.

    Parameters
    ----------
    expr : str, sympy.Expr or sympy.Matrix
        The value.
    params : str or SymPy objects, optional
        The parameters with their ranges.
    known : str or SymPy objects, optional
        Known constants with their ranges.

    Raises
    ------
    InputError
        If the text is malformed or ambiguous, or uses a name that is not declared.

    Examples
    --------
    >>> Formula("x^(a - 1)*exp(-x)", "x > 0", known="a real").integrate("x")
    gamma(a)  for a > 0
    """

    content: FormulaData

    def __init__(
        self, expr: Expression | FormulaData, params: Ranges | None = None, *, known: Ranges | None = None
    ) -> None:
        if not isinstance(expr, FormulaData):
            from jeffreys_sym.results.declarations import declared

            expr = declared(expr, params, known)
        self.content = expr

    def _outer(self, expr: sympy.Basic) -> sympy.Basic:
        outer = self.content.scope.outer
        return S(expr.xreplace(outer)) if outer else expr

    @property
    def expr(self) -> sympy.Expr | sympy.ImmutableMatrix:
        """The value. What has no closed form is an exact `Integral` or `Sum`.

        Returns
        -------
        sympy.Expr or sympy.ImmutableMatrix
            In your own symbols, if you gave any.

        Examples
        --------
        >>> families.poisson.fisher().expr
        Matrix([[1/lambda]])
        """
        return self._outer(in_plain_sympy(self.content.value))

    @property
    def symbols(self) -> tuple[sympy.Symbol, ...]:
        """The arguments: parameters, primed parameters, then known constants.

        Returns
        -------
        tuple of sympy.Symbol

        Examples
        --------
        >>> families.binomial.kl().symbols
        (p, p', n)
        """
        return tuple(map(self._outer, self.content.arguments))

    @property
    def conditions(self) -> Boolean:
        """Where the result holds, inside the declared ranges.

        Returns
        -------
        sympy.logic.boolalg.Boolean

        Examples
        --------
        >>> families.student_t.expect("(x - mu)^2").conditions
        nu > 2
        """
        return self._outer(in_plain_sympy(self.content.conditions))

    @property
    def closed_form(self) -> bool:
        """Whether the formula is free of integrals, and of sums other than those over the observations.

        Returns
        -------
        bool

        Examples
        --------
        >>> families.gamma.prior().closed_form
        True
        """
        return all(isinstance(part, RowSum) for part in self.content.value.atoms(sympy.Integral, sympy.Sum))

    @working("writing the derivation")
    def explain(self) -> Explanation:
        """The derivation as it was made, with its numerical check.

        Returns
        -------
        Explanation
            It displays itself, and its `latex()` is the body of an appendix.

        Examples
        --------
        >>> "Check" in str(families.poisson.fisher().explain())
        True
        """
        from jeffreys_sym.display.explanations import Explanation
        from jeffreys_sym.display.singularities import removable_singularities

        content = self.content
        steps = [*content.steps, *removable_singularities(content.value, content.name, content.valid)]
        return Explanation(steps, content.scope.outer)

    @working("typesetting")
    def latex(
        self, *, equation: bool = False, names: Mapping[Name, str] | None = None, abbreviate: bool = False
    ) -> str:
        """Math-mode LaTeX, broken to fit a page if it is too wide. It needs amsmath and amssymb.

        Parameters
        ----------
        equation : bool, default False
            Add the left side and the conditions.
        names : dict, optional
            Your own LaTeX for some symbols.
        abbreviate : bool, default False
            Name the parts that repeat.

        Returns
        -------
        str

        Raises
        ------
        InputError
            If `names` holds a name that the formula lacks.

        Examples
        --------
        >>> print(families.gamma.expect("x").latex())
        \\frac{\\alpha}{\\beta}
        """
        from jeffreys_sym.display.latex.formulas import latex_formula

        content = self.content
        return latex_formula(
            content.value,
            left=content.name,
            relation="∝" if content.proportional else "=",
            conditions=_indexed(content.conditions, content.observations),
            equation=equation,
            names=_own_names(content, names) if names else None,
            abbreviate=abbreviate,
            indices=content.params.symbols,
        )

    def _scalar(self, action: str) -> FormulaData:
        if self.content.value.is_Matrix:
            raise InputError(f"Cannot {action} a matrix. Take one entry first, as in metric[0, 0].")
        return self.content

    @working("taking the logarithm")
    def log(self) -> Formula:
        """The logarithm, as a sum over the factors.

        Returns
        -------
        Formula

        Raises
        ------
        InputError
            If the formula is a matrix.

        Examples
        --------
        >>> families.normal.prior().log()
        -2*log(sigma)
        """
        content = self._scalar("take the log of")
        outside, unmet = (-S.Infinity if v == 0 else sympy.log(v) for v in (content.outside, content.unmet))
        name = None if content.name is None else sympy.log(content.name)
        value = log_of(content.value, content.valid)
        changes = {"outside": outside, "unmet": unmet, "name": name, "proportional": False}
        return Formula(content.then(value, "Logarithm", source=content.source, **changes))

    @working("differentiating")
    def grad(self) -> Formula:
        """The derivatives by the parameters.

        Returns
        -------
        Formula
            One column. Its exports put the entries on the last axis.

        Raises
        ------
        InputError
            If the formula is a matrix.

        Examples
        --------
        >>> Formula("a^2*b", "a real, b real").grad()
        [[2*a*b],
         [a**2]]
        """
        from jeffreys_sym.display.latex.matrix_notation import Gradient
        from jeffreys_sym.results.calculus import gradient

        content = self._scalar("take the gradient of")
        unused = next((name for name in "fghF" if name not in content.scope.symbols), "formula")
        name = Gradient(sympy.Symbol(unused) if content.name is None else content.name)
        return Formula(replace(gradient(content), name=name, proportional=content.proportional))

    @working("taking the determinant")
    def det(self) -> Formula:
        """The determinant of a matrix.

        Returns
        -------
        Formula

        Raises
        ------
        InputError
            If the formula is not a square matrix.

        Examples
        --------
        >>> families.normal.fisher().det()
        2/sigma**4
        """
        from jeffreys_sym.results.matrix_operations import determinant_of

        return Formula(determinant_of(self.content))

    @working("inverting")
    def inverse(self) -> Formula:
        """The inverse of a matrix.

        Returns
        -------
        Formula

        Raises
        ------
        InputError
            If the formula is not a square matrix, or is singular.
        UnsupportedError
            If the inverse is too large to write out.

        Examples
        --------
        >>> families.normal.fisher().inverse()
        [[sigma**2, 0],
         [0, sigma**2/2]]
        """
        from jeffreys_sym.results.matrix_operations import inverse_of

        return Formula(inverse_of(self.content))

    @working("simplifying")
    def simplify(self) -> Formula:
        """The shortest equal formula that we find on these ranges.

        Returns
        -------
        Formula
            It never has more operations than this one.

        Examples
        --------
        >>> Formula("gamma(a + 1)/gamma(a)", "a > 0").simplify()
        a
        """
        result = copy.copy(self)
        result.content = self.content.simplified()
        return result

    @working("expanding")
    def expansion(self, order: int = 2) -> Formula:
        """A divergence as a series in the differences of the parameters, such as `Delta_mu` = μ′ − μ.

        Parameters
        ----------
        order : int, default 2
            The highest order that is kept, up to 4.

        Returns
        -------
        Formula

        Raises
        ------
        InputError
            If the formula has no primed parameters.
        UnsupportedError
            If the series could not be found.

        Examples
        --------
        >>> families.poisson.i2().expansion()
        Delta_lambda**2/lambda
        """
        from jeffreys_sym.results.calculus import expansion

        return Formula(expansion(self._scalar("expand"), order))

    @working("integrating")
    def integrate(self, over: Names, weight: Expression = 1, *, known: Ranges | None = None) -> Formula:
        """The integral over the ranges of some symbols, or the sum if they are integers.

        Parameters
        ----------
        over : names
            The symbols. Over a constant that each observation has, the result is a product of like integrals.
        weight : str, sympy.Expr or Formula, default 1
            A factor, which may be an improper prior.
        known : str or SymPy objects, optional
            Ranges for its new names, which otherwise are real constants.

        Returns
        -------
        Formula
            Its `conditions` say where the integral converges absolutely.

        Raises
        ------
        DivergentError
            If it converges nowhere.
        UnsupportedError
            If neither convergence nor divergence could be shown.

        Examples
        --------
        >>> Formula("x", "x > 0").integrate("x", weight="exp(-r*x)")
        r**(-2)  for r > 0
        """
        from jeffreys_sym.results.integrating import integrated

        return Formula(integrated(self.content, over, weight, known))

    @working("multiplying")
    def times(self, factor: Expression, *, known: Ranges | None = None) -> Formula:
        """The product with a factor, on the ranges that both have.

        Parameters
        ----------
        factor : str, sympy.Expr or Formula
            Its symbols are matched by name.
        known : str or SymPy objects, optional
            Ranges for its new names, which otherwise are real constants.

        Returns
        -------
        Formula

        Raises
        ------
        InputError
            If the two have no point in common.

        Examples
        --------
        >>> Formula("x", "x > 0").times("exp(-x)")
        x*exp(-x)
        """
        from jeffreys_sym.results.combining import multiplied

        return Formula(multiplied(self.content, factor, known))

    @working("deriving the posterior")
    def posterior(
        self, prior: Expression = 1, over: Names | None = None, *, known: Ranges | None = None
    ) -> Formula:
        """The product with a prior, divided by its integral.

        Parameters
        ----------
        prior : str, sympy.Expr or Prior, default 1
            It may be improper.
        over : names, optional
            The symbols to normalise over. By default they are the parameters.
        known : str or SymPy objects, optional
            Ranges for its new names, which otherwise are real constants.

        Returns
        -------
        Formula
            A normaliser with no closed form stays an exact integral.

        Raises
        ------
        DivergentError
            If the posterior is improper for all values of the other symbols.

        Examples
        --------
        >>> families.exponential.likelihood().posterior("1/lambda")
        x*exp(-lambda*x)
        """
        from jeffreys_sym.results.integrating import posterior

        return Formula(posterior(self._scalar("normalise"), prior, over, known))

    @working("taking the limit")
    def limit(self, mapping: Values | None = None, /, **values: Expression) -> Formula:
        """The limit as each symbol in turn tends to its value, from inside its range.

        Parameters
        ----------
        mapping : dict, optional
            Values for names that cannot be keywords.
        **values
            The value that each symbol tends to. It may be "oo".

        Returns
        -------
        Formula

        Raises
        ------
        DivergentError
            If the limit is infinite, or differs between the two sides.
        UnsupportedError
            If it could not be established.

        Examples
        --------
        >>> Formula("(1 + x/n)^n", "x > 0, n > 0").limit(n="oo")
        exp(x)
        """
        from jeffreys_sym.results.formula_limits import limit

        return Formula(limit(self.content, {**(mapping or {}), **values}))

    @working("substituting")
    def subs(
        self,
        mapping: Values | None = None,
        /,
        *,
        params: Ranges | None = None,
        varying: Ranges | None = None,
        **values: Expression,
    ) -> Formula:
        """The formula with some symbols replaced all at once. There is no Jacobian; see `Prior.transform`.

        Parameters
        ----------
        mapping : dict, optional
            Replacements for names that cannot be keywords.
        params : str or SymPy objects, optional
            Ranges for the new names.
        varying : str or SymPy objects, optional
            Ranges for new names that take a value for each observation.
        **values
            A number or a formula for each symbol.

        Returns
        -------
        Formula

        Raises
        ------
        InputError
            If a name is unknown, or a value is outside its range.

        Examples
        --------
        >>> families.gamma.expect("x").subs(beta=2)
        alpha/2
        """
        from jeffreys_sym.results.substituting import substituted

        if not isinstance(mapping, Mapping | None):
            raise InputError("Give subs() a dict or keywords, as in subs(sigma=2), or use expr.subs().")
        return Formula(substituted(self.content, {**(mapping or {}), **values}, params, varying))

    @working("binding the data")
    def given(self, mapping: Mapping[Name, ArrayLike] | None = None, /, **values: ArrayLike) -> Self:
        """The formula with known constants, columns and matrices bound to numbers. They leave its `symbols`.

        Parameters
        ----------
        mapping : dict, optional
            Values by name, for names that cannot be keywords.
        **values : number or array_like
            A number for a constant, and an array for one that has a value for each observation. They are copied.

        Returns
        -------
        Formula or Prior
            Every export of it takes the other symbols alone.

        Raises
        ------
        InputError
            If a name is not a known constant, the lengths differ, or a value is NaN or outside its range.

        Examples
        --------
        >>> log_likelihood = families.exponential.repeated().likelihood().log().given(x=[0.5, 1.5])
        >>> float(log_likelihood.to_numpy()(1.0))
        -2.0
        """
        from jeffreys_sym.results.binding import given

        data, result = {**(mapping or {}), **values}, object.__new__(type(self))
        result.content = given(self.content, data)
        result._after_binding(self, data)
        return result

    def _after_binding(self, unbound: Self, data: Mapping[Name, ArrayLike]) -> None:
        """Lets a subclass keep what it knew of the formula before the data were bound."""

    @working("collecting moments")
    def moments(self) -> Formula:
        """The formula with its sums over the observations written in sample moments.

        Returns
        -------
        Formula
            In n, the means `xbar`, `ybar` and the central moments `s_xx`, `s_xy`.

        Raises
        ------
        UnsupportedError
            If a sum does not reduce to a few statistics of the data.

        Examples
        --------
        >>> families.exponential.repeated().likelihood().log().moments().symbols
        (lambda, n, xbar)
        """
        from jeffreys_sym.results.moments import in_moments

        return Formula(in_moments(self.content))

    @working("exporting")
    def to_numpy(self) -> Callable[..., NDArray[np.float64]]:
        """A NumPy function of `symbols`, accurate over the whole ranges.

        Returns
        -------
        callable
            It takes its arguments by position or by keyword, and broadcasts them. It raises
            `ConvergenceError` where it cannot reach its accuracy.

        Examples
        --------
        >>> families.normal.prior().to_numpy()(mu=0, sigma=[1, 2])
        array([1.  , 0.25])
        """
        from jeffreys_sym.codegen.targets import to_numpy

        return to_numpy(self.content.spec)

    @working("exporting")
    def to_mpmath(self, dps: int | None = None) -> Callable[..., Any]:
        """An mpmath function of `symbols`.

        Parameters
        ----------
        dps : int, optional
            The number of correct digits. By default it is mpmath's precision at the time of the call.

        Returns
        -------
        callable
            It reads a string or a `Fraction` exactly.

        Raises
        ------
        InputError
            If `dps` is not a positive integer.

        Examples
        --------
        >>> float(families.normal.prior().to_mpmath(30)(0, "0.1"))
        100.0
        """
        from jeffreys_sym.codegen.targets import to_mpmath

        return to_mpmath(self.content.spec, dps)

    @working("exporting")
    def to_jax(self) -> Callable[..., Any]:
        """A JAX function of `symbols`, for `jit`, `grad` and `vmap`. JAX must be in 64-bit mode.

        Returns
        -------
        callable

        Raises
        ------
        UnsupportedError
            If the formula holds a function that this target lacks.

        Examples
        --------
        >>> import jax
        >>> jax.config.update("jax_enable_x64", True)
        >>> log_prior = families.normal.prior().log().to_jax()
        >>> float(jax.grad(log_prior, argnums=1)(0.0, 4.0))
        -0.5
        """
        from jeffreys_sym.codegen.targets import to_jax

        return to_jax(self.content.spec)

    @working("exporting")
    def to_pytensor(self) -> Callable[..., Any]:
        """A function from PyTensor variables for `symbols` to a PyTensor variable, as PyMC needs.

        Returns
        -------
        callable

        Raises
        ------
        UnsupportedError
            If the formula holds a function that this target lacks.

        Examples
        --------
        >>> import pytensor.tensor as pt
        >>> families.normal.prior().log().to_pytensor()(pt.dscalar("mu"), pt.dscalar("sigma")).dtype
        'float64'
        """
        from jeffreys_sym.codegen.targets import to_pytensor

        return to_pytensor(self.content.spec)

    @working("exporting")
    def to_python(self, name: str) -> str:
        """The source of a Python module that needs only NumPy and SciPy.

        Parameters
        ----------
        name : str
            The name of the function.

        Returns
        -------
        str

        Raises
        ------
        InputError
            If the name is not valid in that language.
        UnsupportedError
            If the formula holds a function that this target lacks.

        Examples
        --------
        >>> "def log_prior(" in families.normal.prior().log().to_python("log_prior")
        True
        """
        from jeffreys_sym.codegen.targets import to_python

        return to_python(self.content.spec, name)

    @working("exporting")
    def to_stan(self, name: str) -> str:
        """The source of a `functions` block for Stan.

        Parameters
        ----------
        name : str
            The name of the function.

        Returns
        -------
        str

        Raises
        ------
        InputError
            If the name is not valid in that language.
        UnsupportedError
            If the formula holds a function that this target lacks.

        Examples
        --------
        >>> "real log_prior(" in families.normal.prior().log().to_stan("log_prior")
        True
        """
        from jeffreys_sym.codegen.targets import to_stan

        return to_stan(self.content.spec, name)

    @working("exporting")
    def to_r(self, name: str) -> str:
        """The source of an R function that needs only base R.

        It is vectorised over its arguments. If there are observations, those are its vectors.

        Parameters
        ----------
        name : str
            The name of the function.

        Returns
        -------
        str
            A script for `source()`. It opens with a comment that gives the formula, ranges and accuracy.

        Raises
        ------
        InputError
            If the name is not an identifier, or R needs it for something else.
        UnsupportedError
            If the formula needs a function that R lacks.

        Examples
        --------
        >>> "log_prior <- function(mu, sigma)" in families.normal.prior().log().to_r("log_prior")
        True
        """
        from jeffreys_sym.codegen.targets import to_r

        return to_r(self.content.spec, name)

    def plot(self, ax: Axes | None = None, over: Names | None = None, **values: ArrayLike) -> Axes:
        """Draw a curve for one free symbol, or contours for two.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default a new figure is made.
        over : names, optional
            The symbols on the axes.
        **values
            A number fixes a symbol, and a pair (low, high) gives its window.

        Returns
        -------
        matplotlib.axes.Axes

        Raises
        ------
        InputError
            If the formula is a matrix, or more than two symbols are left free.
        UnsupportedError
            If Matplotlib is not installed.

        Examples
        --------
        >>> len(Formula("x*exp(-x)", "x > 0").plot(x=(0, 8)).lines)
        1
        """
        from jeffreys_sym.display.latex.formulas import latex
        from jeffreys_sym.display.plots import plot

        content = self.content
        label = "" if content.name is None else f"${latex(content.name)}$"
        axes: Axes = plot(
            self.to_numpy(),
            content.spec,
            label=label,
            ax=ax,
            over=over,
            parameters=content.params.symbols,
            **values,
        )
        return axes

    def __getitem__(self, index: int | slice | tuple[int | slice, int | slice]) -> Formula:
        """Entries of a matrix."""
        if not self.content.value.is_Matrix:
            raise TypeError("Only a formula for a matrix has entries.")
        value = self.content.value[index]
        value = sympy.ImmutableMatrix(value) if isinstance(value, list) else value
        return Formula(replace(self.content, value=value, name=None))

    __iter__ = None
    __add__, __radd__ = _arithmetic(operator.add), _arithmetic(operator.add, True)
    __sub__, __rsub__ = _arithmetic(operator.sub), _arithmetic(operator.sub, True)
    __mul__, __rmul__ = _arithmetic(operator.mul), _arithmetic(operator.mul, True)
    __truediv__, __rtruediv__ = _arithmetic(operator.truediv), _arithmetic(operator.truediv, True)
    __pow__ = _arithmetic(operator.pow)

    def __neg__(self) -> sympy.Expr:
        return -self.expr

    def __float__(self) -> float:
        if self.symbols and self.content.value.free_symbols:
            raise TypeError("The formula still has symbols. Use to_numpy() to give them values.")
        if self.content.bound and not self.symbols:
            return float(self.to_numpy()())
        constant = replace(self.content, params=Domain(), primed=Domain(), known=Domain(), conditions=S.true)
        return float(Formula(constant).to_numpy()())

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and isinstance(other, Formula) and self.content == other.content

    def __hash__(self) -> int:
        return hash(self.content)

    def __array__(self, dtype: Any = object, copy: Any = None) -> Any:
        """This is how `sympy.Matrix` reads a matrix that is not its own."""
        return np.array(self.expr, dtype=dtype or object)

    def _sympy_(self) -> sympy.Basic:
        return self.expr

    def _latex(self, printer: Any) -> str:
        return self.latex()

    def _repr_latex_(self) -> str:
        return f"$\\displaystyle {self.latex(equation=True)}$"

    def __repr__(self) -> str:
        from jeffreys_sym.display.plain_text import formula_text

        return formula_text(self.content.value, self.content.conditions, self.content.unmet)
