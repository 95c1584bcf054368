"""The errors. Each message names the cause and says what to do next."""

from __future__ import annotations

from typing import NamedTuple


class Advice(NamedTuple):
    """What to do next, where a Python program and the command line do it differently."""

    python: str
    command: str


class JeffreysError(Exception):
    """The base of every error that this package raises on purpose.

    Parameters
    ----------
    cause : str
        What went wrong, in full sentences.
    advice : str or Advice, optional
        What to do next. Code that catches an error keeps its `cause`, and gives advice of its own.

    Examples
    --------
    >>> error = JeffreysError("The total is 2.", Advice("Pass normalize=True.", "Pass --normalize."))
    >>> str(error), error.advice.command
    ('The total is 2. Pass normalize=True.', 'Pass --normalize.')
    """

    def __init__(self, cause: str = "", advice: str | Advice = "") -> None:
        self.cause = cause
        self.advice = Advice(advice, advice) if isinstance(advice, str) else advice
        super().__init__(f"{cause} {self.advice.python}".strip())


class InputError(JeffreysError, ValueError):
    """Bad or ambiguous text, ranges or data, or input past a size limit.

    Examples
    --------
    >>> try:
    ...     Model("2*exp(-r*x)", "x > 0", "r > 0")
    ... except InputError:
    ...     print("refused")
    refused
    """


class NonRegularError(JeffreysError):
    """The Fisher metric does not exist.

    Examples
    --------
    >>> try:
    ...     families.uniform.fisher()
    ... except NonRegularError:
    ...     print("refused")
    refused
    """


class UnidentifiableError(JeffreysError):
    """A prior was asked of a singular metric.

    Examples
    --------
    >>> try:
    ...     Model("dexp(x, a*b)", "x > 0", "a > 0, b > 0").prior()
    ... except UnidentifiableError:
    ...     print("refused")
    refused
    """


class NoSuchPriorError(JeffreysError):
    """No prior, or more than one, meets the request.

    Examples
    --------
    >>> try:
    ...     Prior("1/s", "s > 0").normalized()
    ... except NoSuchPriorError:
    ...     print("refused")
    refused
    """


class DivergentError(JeffreysError):
    """An integral that was asked for diverges for all values of the other symbols.

    Examples
    --------
    >>> try:
    ...     families.cauchy.expect("x")
    ... except DivergentError:
    ...     print("refused")
    refused
    """


class UnsupportedError(JeffreysError):
    """The request is valid, but we cannot answer it with certainty.

    Examples
    --------
    >>> try:
    ...     families.bivariate_normal.censored(low=0)
    ... except UnsupportedError:
    ...     print("refused")
    refused
    """


class ConvergenceError(JeffreysError, ArithmeticError):
    """A numeric function could not reach its accuracy.

    Examples
    --------
    >>> issubclass(ConvergenceError, ArithmeticError)
    True
    """
