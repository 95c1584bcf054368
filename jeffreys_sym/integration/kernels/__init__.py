"""The integrals and sums that the engine knows, one family to a file."""
