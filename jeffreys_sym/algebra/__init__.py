"""Exact algebra in a canonical form, on python-flint.

A value (`Rat`) is a rational function over Q in numbered *generators*. A generator is a symbol, or a function
such as exp, log or Γ of other values; its *head* says which. A `Field` holds the generators of one derivation,
the relations between them, and what is known of their signs. `convert` takes SymPy expressions into this form,
and `tidy` writes values back.

The algebra never guesses. It raises `Undecided` where the answer depends on a sign that it cannot prove,
`Unknown` where it has no rule, `Singular` at a pole, and `TooLarge` when the work would take too long.
"""
