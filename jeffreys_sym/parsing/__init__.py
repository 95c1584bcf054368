"""Text and SymPy input to expressions and ranges."""
