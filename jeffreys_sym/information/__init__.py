"""The metric, the divergences and regularity."""
