"""LaTeX for a paper: the printers, and the layout that fits a formula to a page."""
