"""The evaluation plan: a formula as float64 operations that do not overflow or cancel without need."""
