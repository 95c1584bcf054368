"""The rules for priors, their invariance and their propriety."""
