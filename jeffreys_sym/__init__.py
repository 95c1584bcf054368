"""Jeffreys' invariants, the Fisher metric and invariant priors, derived from a density."""
