"""The one integration engine: substitutions, kernels, sums and the numerical check."""
