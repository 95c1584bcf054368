"""The errors. Each message names the cause and says what to do next."""


class JeffreysError(Exception):
    """The base of every error that this package raises on purpose."""


class InputError(JeffreysError, ValueError):
    """Bad or ambiguous text, ranges or data, or input past a size limit."""


class NonRegularError(JeffreysError):
    """The Fisher metric does not exist."""


class UnidentifiableError(JeffreysError):
    """A prior was asked of a singular metric."""


class NoSuchPriorError(JeffreysError):
    """No prior, or more than one, meets the request."""


class DivergentError(JeffreysError):
    """An integral that was asked for diverges for all values of the other symbols."""


class UnsupportedError(JeffreysError):
    """The request is valid, but we cannot answer it with certainty."""


class ConvergenceError(JeffreysError, ArithmeticError):
    """A numeric function could not reach its accuracy."""
