"""Import these from `jeffreys_sym.domains`."""

from jeffreys_sym.domains.sampling import (
    Array,
    Points,
    concretely,
    each_point,
    far_and_wide,
    point_at,
    sample,
)

__all__ = ["Array", "Points", "concretely", "each_point", "far_and_wide", "point_at", "sample"]
