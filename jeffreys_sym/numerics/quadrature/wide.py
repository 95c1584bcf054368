"""The former place of `numerics.wide`, until its users have moved."""

from jeffreys_sym.numerics.wide import EPSILON, Array, Wide, choose, from_log

__all__ = ["EPSILON", "Array", "Wide", "choose", "from_log"]
