"""The `jeffreys-sym` command."""

from __future__ import annotations

import argparse
import io
import re
import sys
from collections.abc import Sequence
from typing import NoReturn

import jeffreys_sym
from jeffreys_sym.errors import InputError, JeffreysError
from jeffreys_sym.priors.rules import RULES

QUANTITIES = {
    "prior": "the prior",
    "fisher": "the Fisher metric",
    "i1": "Jeffreys' I1 against primed parameters",
    "i2": "Jeffreys' I2 against primed parameters",
}
EXAMPLE = 'example: jeffreys-sym prior "r*exp(-r*x)" --support "x > 0" --params "r > 0"'


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See {self.prog} --help.")


def _parser() -> argparse.ArgumentParser:
    rules = "".join(f"  {name:16}{options}".rstrip() + "\n" for name, options in RULES.items())
    parser = _Parser(
        prog="jeffreys-sym",
        description=jeffreys_sym.__doc__,
        epilog=f"rules, and their options:\n{rules}\n{EXAMPLE}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    for flag in dict.fromkeys(re.findall("--[a-z]+", rules)):
        parser.add_argument(flag, dest=f"option {flag[2:]}", help=argparse.SUPPRESS)
    parser.add_argument(
        "quantity", choices=QUANTITIES, help="; ".join(f"{k}: {v}" for k, v in QUANTITIES.items())
    )
    parser.add_argument("density", help='the density, such as "r*exp(-r*x)"')
    parser.add_argument("--support", required=True, help='the variable and its range, such as "x > 0"')
    parser.add_argument("--params", required=True, help='the parameters, such as "mu real, sigma > 0"')
    parser.add_argument("--known", help='constants, such as "n in 1..oo"')
    parser.add_argument("--normalize", action="store_true", help="divide the density by its total")
    parser.add_argument("--rule", help="the rule for a prior, from those below; by default jeffreys")
    parser.add_argument("--log", action="store_true", help="print the logarithm")
    parser.add_argument("--format", choices=("text", "latex", "python", "stan", "r"), default="text")
    return parser


def _rule_options(given: argparse.Namespace) -> dict[str, object]:
    """The rule and its options, whose texts the rule itself reads."""
    texts = {
        name.split()[1]: text for name, text in vars(given).items() if name.startswith("option ") and text
    }
    if given.quantity == "prior":
        from jeffreys_sym.priors.rules.applying import options_from_command

        return {"rule": given.rule or "jeffreys", **options_from_command(given.rule or "jeffreys", texts)}
    if given.rule or texts:
        raise InputError(
            f"--{'rule' if given.rule else next(iter(texts))} applies only to a prior.", "Leave it out."
        )
    if given.log and given.quantity == "fisher":
        raise InputError("--log does not apply to the metric, which is a matrix.", "Leave it out.")
    return {}


def _result(arguments: Sequence[str]) -> str:
    # A formula may start with a minus sign, and the space keeps it from being taken for an option.
    given = _parser().parse_args([f" {a}" if re.match(r"-(?!-|h$)", a) else a for a in arguments])
    options = _rule_options(given)
    model = jeffreys_sym.Model(
        given.density.strip(),
        given.support.strip(),
        given.params.strip(),
        known=given.known,
        normalize=given.normalize,
    )
    formula = getattr(model, given.quantity)(**options)
    name = given.quantity
    if given.log:
        formula, name = formula.log(), f"log_{name}"
    if given.format == "latex":
        return str(formula.latex(equation=not _holds_everywhere(formula)))
    return str(formula) if given.format == "text" else str(getattr(formula, f"to_{given.format}")(name))


def _holds_everywhere(formula: jeffreys_sym.Formula) -> bool:
    return not formula.conditions.free_symbols


def main(arguments: Sequence[str] | None = None) -> int:
    # A user's own names may hold letters that the terminal's encoding lacks.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        print(_result(sys.argv[1:] if arguments is None else arguments).rstrip())
    except JeffreysError as error:
        message = " ".join(f"{error.cause} {error.advice.command}".split())
        print("jeffreys-sym:", message, file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0
