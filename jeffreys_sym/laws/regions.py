"""Import these from `jeffreys_sym.domains`."""

from jeffreys_sym.domains import Domain, by_signs, innermost, nested

gaps_of = Domain.gaps

__all__ = ["by_signs", "gaps_of", "innermost", "nested"]
