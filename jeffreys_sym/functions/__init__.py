"""The special functions, with one file for each family. `contract.py` says what a family declares.

To add a family, write its file and list it in `FAMILIES`. Text, the algebra, quadrature, ball arithmetic, the
plan and LaTeX all read from here.
"""

from jeffreys_sym.algebra.functions import register
from jeffreys_sym.functions import (
    bessel,
    elliptic,
    error_function,
    exponential_integral,
    gamma,
    hypergeometric,
    incomplete_beta,
    incomplete_gamma,
    lambert,
    modified_bessel,
    polygamma,
    polylogarithm,
    zeta,
)
from jeffreys_sym.numerics.operations import define

FAMILIES = [
    gamma.FAMILY,
    polygamma.FAMILY,
    zeta.FAMILY,
    error_function.FAMILY,
    incomplete_gamma.FAMILY,
    exponential_integral.FAMILY,
    incomplete_beta.FAMILY,
    modified_bessel.FAMILY,
    bessel.FAMILY,
    polylogarithm.FAMILY,
    hypergeometric.FAMILY,
    elliptic.FAMILY,
    lambert.FAMILY,
]
FUNCTIONS = {call: rules for family in FAMILIES for call, rules in family.functions.items()}
"""The rules of each SymPy function."""
SPELLINGS = [spelling for family in FAMILIES for spelling in family.spellings]

for _family in FAMILIES:
    for _name, _operation in _family.operations.items():
        define(_name, _operation)
register({call: rules.canonical for call, rules in FUNCTIONS.items() if rules.canonical})
