"""Floating-point evaluation and quadrature."""
