"""Proofs that an integral or a sum converges absolutely, or that it diverges.

`convergence` tries each rule in turn. A rule settles the question, or reduces it to a simpler one:

- `ends`: the order of the integrand at each end and pole of one variable;
- `poles`: a pole whose place has no closed form;
- `curves`: divergence along a ridge, on which several variables move together;
- `marginals`: one variable integrated out in closed form;
- `majorants`: a bound by powers of polynomials, which converges if it does along each of finitely many rays;
- `comparisons` and `gamma_ratios`: a factor replaced by a simpler one that bounds it.

No rule relies on quadrature, so either answer is proved.
"""

from jeffreys_sym.calculus.convergence.ends import End, ends_of
from jeffreys_sym.calculus.convergence.improper_integral import Convergence, ImproperIntegral
from jeffreys_sym.calculus.convergence.prover import convergence

__all__ = ["Convergence", "End", "ImproperIntegral", "convergence", "ends_of"]
