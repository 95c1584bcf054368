"""Import these from `jeffreys_sym.calculus.scores`."""

from jeffreys_sym.calculus.scores import plain_score, score

__all__ = ["plain_score", "score"]
