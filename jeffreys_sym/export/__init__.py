"""LaTeX, plots, and a printer for each numeric target."""
