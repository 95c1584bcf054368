"""A derived formula, with its symbols, conditions and derivation."""

from __future__ import annotations

import copy
import operator
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import sympy
from sympy import S

from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.algebra.simplification import log_of
from jeffreys_sym.errors import InputError
from jeffreys_sym.numerics.spec import Observations
from jeffreys_sym.parsing import write_text
from jeffreys_sym.parsing.names import canonical, find, suggestion
from jeffreys_sym.results.formula_data import FormulaData

__all__ = ["Formula", "FormulaData"]


def _arithmetic(operation: Callable[[Any, Any], Any], flipped: bool = False) -> Callable[[Formula, Any], Any]:
    def method(self: Formula, other: Any) -> Any:
        other = other.expr if isinstance(other, Formula) else other
        return operation(other, self.expr) if flipped else operation(self.expr, other)

    return method


def _indexed(conditions: Any, design: Observations | None) -> Any:
    """With t as t_i, since a condition must hold for each observation."""
    if design is None:
        return conditions
    entries = {t: sympy.IndexedBase(t)[design.index] for t in design.varying}
    return conditions.xreplace(entries | {entry: entry for entry in conditions.atoms(sympy.Indexed)})


def _own_names(content: FormulaData, names: Mapping[Any, str]) -> dict[str, str]:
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
    """A result. It displays itself, is accepted by SymPy, and exports as LaTeX or as a numeric function.

    Arithmetic on formulas gives plain SymPy expressions; `times` keeps the ranges.

    >>> Formula("x^(a - 1)*exp(-x)", "x > 0", known="a real").integrate("x")
    gamma(a)  for a > 0
    """

    content: FormulaData

    def __init__(self, expr: Any, params: Any = None, *, known: Any = None) -> None:
        if not isinstance(expr, FormulaData):
            from jeffreys_sym.results.combining import declared

            expr = declared(expr, params, known)
        self.content = expr

    def _outer(self, expr: Any) -> Any:
        outer = self.content.scope.outer
        return S(expr.xreplace(outer)) if outer else expr

    @property
    def expr(self) -> Any:
        """A SymPy expression or matrix. What has no closed form is an exact `Integral` or `Sum`."""
        return self._outer(self.content.value)

    @property
    def symbols(self) -> tuple[sympy.Symbol, ...]:
        """The arguments: parameters, primed parameters, then known constants."""
        return tuple(map(self._outer, self.content.domain.symbols))

    @property
    def conditions(self) -> Any:
        """Where, inside the declared ranges, the result holds."""
        return self._outer(self.content.conditions)

    @property
    def closed_form(self) -> bool:
        """False if an integral, or a sum over the support, remains."""
        observations = self.content.observations
        left = self.content.value.atoms(sympy.Integral, sympy.Sum)
        return all(observations is not None and part.variables == [observations.index] for part in left)

    def explain(self) -> Any:
        """The derivation as it was made, with its numerical check."""
        from jeffreys_sym.display.explanations import Explanation

        return Explanation(self.content.steps, self.content.scope.outer)

    def latex(
        self, *, equation: bool = False, names: Mapping[Any, str] | None = None, abbreviate: bool = False
    ) -> str:
        """Math-mode LaTeX.

        `equation` adds the left side and the conditions, `names` gives your own LaTeX for symbols, and
        `abbreviate` names repeated parts. A result that is too wide for a page is always broken to fit.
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

    def log(self) -> Formula:
        """The logarithm, as a sum over the factors."""
        content = self._scalar("take the log of")
        outside, unmet = (-S.Infinity if v == 0 else sympy.log(v) for v in (content.outside, content.unmet))
        name = None if content.name is None else sympy.log(content.name)
        value = log_of(content.value, content.valid)
        return Formula(
            content.then(value, "Logarithm", outside=outside, unmet=unmet, name=name, proportional=False)
        )

    def grad(self) -> Formula:
        """The derivatives by the parameters, as one column."""
        from jeffreys_sym.display.latex.outer_products import Gradient
        from jeffreys_sym.results.calculus import gradient

        content = self._scalar("take the gradient of")
        unused = next((name for name in "fghF" if name not in content.scope.symbols), "formula")
        name = Gradient(sympy.Symbol(unused) if content.name is None else content.name)
        return Formula(replace(gradient(content), name=name, proportional=content.proportional))

    def simplify(self) -> Formula:
        """An equal formula that is no longer."""
        result = copy.copy(self)
        result.content = self.content.simplified()
        return result

    def expansion(self, order: int = 2) -> Formula:
        """A divergence to this order in the differences, `Delta_mu` = μ′ − μ and so on."""
        from jeffreys_sym.results.calculus import expansion

        return Formula(expansion(self._scalar("expand"), order))

    def integrate(self, over: Any, weight: Any = 1, *, known: Any = None) -> Formula:
        """The integral or sum over some symbols' ranges. Raises `DivergentError` if it exists nowhere.

        The weight may be improper, and `known` gives ranges to its new constants. Over a constant that each
        observation has, the weight is that of one observation.
        """
        from jeffreys_sym.results.integrating import integrated

        return Formula(integrated(self.content, over, weight, known))

    def times(self, factor: Any, *, known: Any = None) -> Formula:
        """The product with text, an expression or a formula, on the ranges that both have."""
        from jeffreys_sym.results.combining import multiplied

        return Formula(multiplied(self.content, factor, known))

    def posterior(self, prior: Any = 1, over: Any = None, *, known: Any = None) -> Formula:
        """The product with a prior, divided by its integral over some symbols: by default, the parameters."""
        from jeffreys_sym.results.integrating import posterior

        return Formula(posterior(self._scalar("normalise"), prior, over, known))

    def limit(self, mapping: Mapping[Any, Any] | None = None, /, **values: Any) -> Formula:
        """The limit as each symbol in turn tends to its value, from inside its range."""
        from jeffreys_sym.results.substituting import limit

        return Formula(limit(self.content, {**(mapping or {}), **values}))

    def subs(
        self,
        mapping: Mapping[Any, Any] | None = None,
        /,
        *,
        params: Any = None,
        varying: Any = None,
        **values: Any,
    ) -> Formula:
        """With symbols replaced all at once, and no Jacobian.

        `params` gives the ranges of new names, and `varying` of those that take a value for each observation.
        """
        from jeffreys_sym.results.substituting import substituted

        if not isinstance(mapping, Mapping | None):
            raise InputError("Give subs() a dict or keywords, as in subs(sigma=2), or use expr.subs().")
        return Formula(substituted(self.content, {**(mapping or {}), **values}, params, varying))

    def moments(self) -> Formula:
        """With the sums over observations written in sample means and central moments: `xbar`, `s_xy`."""
        from jeffreys_sym.results.moments import in_moments

        return Formula(in_moments(self.content))

    def to_numpy(self) -> Callable[..., Any]:
        """A function of `symbols` that broadcasts, and is accurate over the whole ranges."""
        from jeffreys_sym.codegen.targets import to_numpy

        return to_numpy(self.content.spec)

    def to_mpmath(self, dps: int | None = None) -> Callable[..., Any]:
        """A function of `symbols`, right to `dps` digits or else to mpmath's precision at the call."""
        from jeffreys_sym.codegen.targets import to_mpmath

        return to_mpmath(self.content.spec, dps)

    def to_jax(self) -> Callable[..., Any]:
        from jeffreys_sym.codegen.targets import to_jax

        return to_jax(self.content.spec)

    def to_pytensor(self) -> Callable[..., Any]:
        from jeffreys_sym.codegen.targets import to_pytensor

        return to_pytensor(self.content.spec)

    def to_python(self, name: str) -> str:
        """The source of a function that needs only NumPy and SciPy."""
        from jeffreys_sym.codegen.targets import to_python

        return to_python(self.content.spec, name)

    def to_stan(self, name: str) -> str:
        """The source of a Stan function."""
        from jeffreys_sym.codegen.targets import to_stan

        return to_stan(self.content.spec, name)

    def plot(self, ax: Any = None, over: Any = None, **values: Any) -> Any:
        """Axes with a curve or contours. A keyword fixes a symbol, or gives its (low, high) window."""
        from jeffreys_sym.display.latex.formulas import latex
        from jeffreys_sym.display.plots import plot

        content = self.content
        label = "" if content.name is None else f"${latex(content.name)}$"
        return plot(
            self.to_numpy(),
            content.spec,
            label=label,
            ax=ax,
            over=over,
            parameters=content.params.symbols,
            **values,
        )

    def __getitem__(self, index: Any) -> Formula:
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

    def __neg__(self) -> Any:
        return -self.expr

    def __float__(self) -> float:
        if self.symbols and self.content.value.free_symbols:
            raise TypeError("The formula still has symbols. Use to_numpy() to give them values.")
        constant = replace(self.content, params=Domain(), primed=Domain(), known=Domain(), conditions=S.true)
        return float(Formula(constant).to_numpy()())

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and isinstance(other, Formula) and self.content == other.content

    def __hash__(self) -> int:
        return hash(self.content)

    def __array__(self, dtype: Any = object, copy: Any = None) -> Any:
        """This is how `sympy.Matrix` reads a matrix that is not its own."""
        return np.array(self.expr, dtype=dtype or object)

    def _sympy_(self) -> Any:
        return self.expr

    def _latex(self, printer: Any) -> str:
        return self.latex()

    def _repr_latex_(self) -> str:
        return f"$\\displaystyle {self.latex(equation=True)}$"

    def __repr__(self) -> str:
        content = self.content
        value = content.value
        if value.is_Matrix:
            rows = ("[" + ", ".join(map(write_text, row)) + "]" for row in value.tolist())
            text = "[" + ",\n ".join(rows) + "]"
        else:
            text = write_text(value)
        stated = isinstance(value, sympy.Piecewise) and value.args[-1][0] == content.unmet
        return (
            text
            if content.conditions is S.true or stated
            else f"{text}  for {write_text(content.conditions)}"
        )
