"""The rules for priors. To add one, write a file that defines `RULE` (see `rule.py`), and list it here.

This file imports nothing, so that the command can list the rules without waiting for SymPy.
"""

RULES = {
    "jeffreys": "",
    "location-scale": "",
    "independence": '--groups "mu; sigma, nu"',
    "reference": '--order "nu; mu, sigma" (most interesting first), or --interest "mu/sigma"',
    "mdi": "",
    "pc": '--base "rho = 0", with --rate lam or --tail "abs(rho) > 0.5, 0.1"',
    "uniform": "",
}
"""Each rule's name, which is that of its file, and an example that shows all its options on the command line."""
