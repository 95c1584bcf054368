"""Jeffreys' invariants, the Fisher metric and invariant priors, derived from a density."""

from jeffreys_sym.errors import *  # noqa: F403
from jeffreys_sym.model import Model  # noqa: F401
