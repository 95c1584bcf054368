"""LaTeX, plots and explanations: what a person reads."""
