"""Calls such as `dgamma(x, a, scale=s)` and `stats.poisson.sf(k, m)`, read as the formulas in `densities.py`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import sympy
from sympy import Expr, S, Symbol

from jeffreys_sym.errors import InputError
from jeffreys_sym.parsing import names, size_limits
from jeffreys_sym.parsing.conditions import condition
from jeffreys_sym.parsing.densities import IN_R, IN_SCIPY, Formulas
from jeffreys_sym.parsing.keyword_arguments import Slots, in_order, keyword_of
from jeffreys_sym.parsing.special_forms import piecewise
from jeffreys_sym.parsing.syntax import Node, start

if TYPE_CHECKING:
    from jeffreys_sym.parsing.reader import Reader

_SCIPY_CALL = re.compile(r"(\w+)\.(log)?(pdf|pmf|cdf|sf)")
_LIKE_A_LAW = re.compile(r"[dpq][a-z]{3,}|[\w.]*(pdf|pmf|cdf|\.sf|\.ppf)")
_MATLAB = {"normpdf": "dnorm", "normcdf": "pnorm"}
_SCALES = ("scale", "sd", "sdlog", "rate")
# The formula is built for this stand-in, where SymPy would refuse to take it at a number outside the support.
_STAND_IN = Symbol("x", real=True, stand_in=True)


class DensityCall(NamedTuple):
    """What a name asks for."""

    candidates: Sequence[Formulas]
    function: str
    """The field of `Formulas` that is wanted: "density", "cdf" or "survival"."""
    is_log: bool = False
    is_scipy: bool = False

    def slots(self, formulas: Formulas) -> Slots:
        pairs = [word.strip().partition("=") for word in formulas.arguments.split(",") if word]
        own = [(name, S(int(default)) if default else None) for name, _, default in pairs]
        if not self.is_scipy:
            return [("x" if self.function == "density" else "q", None), *own]
        placing = [("loc", S.Zero)] if formulas.discrete else [("loc", S.Zero), ("scale", S.One)]
        return [("k" if formulas.discrete else "x", None), *own, *placing]

    def takes(self, count: int) -> bool:
        """Whether this many arguments with no names make a call."""
        slots = map(self.slots, self.candidates)
        return any(sum(default is None for _, default in own) <= count <= len(own) for own in slots)


def density_call(name: str) -> DensityCall | None:
    """The call that a name stands for, if it is one of R's or SciPy's."""
    name = _MATLAB.get(name, name)
    if name[:1] in ("d", "p") and name[1:] in IN_R:
        return DensityCall(IN_R[name[1:]], "density" if name[0] == "d" else "cdf")
    if (match := _SCIPY_CALL.fullmatch(name)) and (formulas := IN_SCIPY.get(match[1])):
        function = {"cdf": "cdf", "sf": "survival"}.get(match[3], "density")
        if function != "density" or (match[3] == "pmf") == formulas.discrete:
            return DensityCall([formulas], function, bool(match[2]), is_scipy=True)
    return None


def advice_on_law(name: str) -> str | None:
    """What to write for an unknown function that looks like the name of a law or of its density."""
    spellings = {law: f"{law}.{'pmf' if own.discrete else 'pdf'}" for law, own in IN_SCIPY.items()}
    spellings |= {law: f"d{law}" for law in IN_R}
    word = name.lower().replace("distribution", "")
    laws = [law for law in spellings if len(law) > 3 and word.startswith(law)]
    if laws and "." not in name:
        example = f"{spellings[max(laws, key=len)]}(x, ...)"
        return f"If it is a law, give its density, with the variable as the first argument: {example}."
    if _LIKE_A_LAW.fullmatch(name):
        known = [*spellings.values(), *(f"p{law}" for law in IN_R)]
        return f"{names.suggestion(name, known, 0.75)} Otherwise write out its formula.".strip()
    return None


def read_density_call(reader: Reader, node: Node, call: DensityCall, arguments: Sequence[Node]) -> Expr:
    """The formula of a call. `node` is its name."""
    if not call.is_scipy:
        call, arguments = _with_flags(reader, call, arguments)
    for formulas in call.candidates:
        slots = call.slots(formulas)
        if (found := in_order(reader, slots, arguments, as_in_r=not call.is_scipy)) is not None:
            x, *others = found
            values = dict(zip((name for name, _ in slots[1:]), others, strict=True))
            if negative := [name for name in _SCALES if values.get(name, S.One).is_nonpositive]:
                problem = f"The {negative[0]} of {node} is not positive"
                raise reader.text.error(start(node), problem, "Check the order of the arguments.")
            loc, scale = (values.pop("loc"), values.pop("scale", S.One)) if call.is_scipy else (S.Zero, S.One)
            values |= {name: reader.formula(text, values) for name, text in formulas.definitions}
            if call.function != "density" and not formulas.cdf:
                advice = "Write it as an Integral or a Sum of the density."
                raise reader.text.error(start(node), f"We have no formula for {node}", advice)
            value = _value(reader, formulas, call.function, values, x - loc, scale)
            return sympy.log(value) if call.is_log else value
    raise _wrong_arguments(reader, node, call)


def _wrong_arguments(reader: Reader, node: Node, call: DensityCall) -> InputError:
    usages = (", ".join(name for name, _ in call.slots(formulas)) for formulas in call.candidates)
    advice = f"It takes {'; or '.join(usages)}, each once."
    return reader.text.error(start(node), f"Cannot read the arguments of {node}", advice)


def _with_flags(
    reader: Reader, call: DensityCall, arguments: Sequence[Node]
) -> tuple[DensityCall, list[Node]]:
    """The call as R's `log`, `log.p` and `lower.tail` change it, and its other arguments."""
    flags = (
        {"log": False} if call.function == "density" else {"log.p": False, "log": False, "lower.tail": True}
    )
    others = [argument for argument in arguments if keyword_of(argument) not in flags]
    for argument in (argument for argument in arguments if keyword_of(argument) in flags):
        written = reader.text.between(argument.children[2], argument.children[2])
        truth = {"T": S.true, "F": S.false}.get(written)
        truth = condition(reader, argument.children[2]) if truth is None else truth
        if truth not in (S.true, S.false):
            raise reader.text.error(start(argument), "A flag is not a constant", "Write TRUE or FALSE.")
        flags[keyword_of(argument)] = bool(truth)
    function = call.function if flags.get("lower.tail", True) else "survival"
    return call._replace(function=function, is_log=flags["log"] or flags.get("log.p", False)), others


def _value(
    reader: Reader, formulas: Formulas, function: str, values: dict[str, Expr], offset: Expr, scale: Expr
) -> Expr:
    """The function at x = offset/scale, with its values outside the support."""
    low, high = (scale * reader.formula(end, values) for end in (formulas.low, formulas.high))
    if formulas.discrete and function != "density":
        # At the last value the formula has no meaning, and the function is that of the values beyond.
        offset, high, beyond = sympy.floor(offset), high - 1, high
    else:
        beyond = high
    above_low = offset >= low if formulas.low != "-oo" else S.true
    below_high, is_beyond = (offset <= high, offset >= beyond) if formulas.high != "oo" else (S.true, S.false)
    text = getattr(formulas, function) or f"1 - ({formulas.cdf})"
    x = _STAND_IN if (above_low & below_high) is S.false else offset / scale
    inside = reader.formula(text, values | {"x": x})
    if function == "density":
        return piecewise([(size_limits.product([inside, 1 / scale]), above_low & below_high)])
    first, last = (S.Zero, S.One) if function == "cdf" else (S.One, S.Zero)
    return piecewise([(inside, above_low & below_high), (last, is_beyond)], first)
