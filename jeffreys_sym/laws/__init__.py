"""A law as immutable data, and the ways to make one law from another."""
