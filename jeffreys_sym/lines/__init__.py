"""The straight line with errors in both variables."""
