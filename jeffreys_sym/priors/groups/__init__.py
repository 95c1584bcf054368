"""Priors from transformation groups: Jaynes' (57) and (58)."""

from jeffreys_sym.priors.groups.invariant import group_prior

__all__ = ["group_prior"]
