"""The targets. Each is one file here, and one line below that registers it.

A target is a function `to_<target>(spec, ...)` that gives a callable, or source text. Its contract:

1. It takes the spec's symbols in order, under the names that `identifiers` gives them.
2. Its value is right to the accuracy that `docs/exports.md` states, or it is NaN or an error.
   Outside the ranges it is `spec.outside`, and a NaN parameter gives NaN.
3. Data that no parameters allow are an error that names the argument, wherever their values can be seen.
4. A function that it lacks raises `UnsupportedError` at export, not when it is called.
5. No text of the user's is executed or reaches the source, other than as an identifier.
6. Importing its file is cheap, and needs no optional library.

A target in float64 gets nearly all of this by printing a `Program` with a subclass of `ScalarPrinter` or
`ElementwisePrinter`, as `stan.py` does. A callable subclasses `Exported`, which reads its arguments.
"""

from jeffreys_sym.codegen.targets.jax import to_jax as to_jax
from jeffreys_sym.codegen.targets.mpmath import to_mpmath as to_mpmath
from jeffreys_sym.codegen.targets.numpy import to_numpy as to_numpy
from jeffreys_sym.codegen.targets.pytensor import to_pytensor as to_pytensor
from jeffreys_sym.codegen.targets.python import to_python as to_python
from jeffreys_sym.codegen.targets.r import to_r as to_r
from jeffreys_sym.codegen.targets.stan import to_stan as to_stan
