"""The reference laws, and ways to evaluate results on them."""

import json
from functools import cache
from pathlib import Path

import sympy as sp

import jeffreys_sym as js

FOLDER = Path(__file__).parent / "corpus"
CORPUS = {law["name"]: law for law in json.loads((FOLDER / "laws.json").read_text())}
FURTHER = {law["name"]: law for law in json.loads((FOLDER / "further_laws.json").read_text())}
LAWS = CORPUS | FURTHER
OUTSIDE = {
    law["name"]: law
    for name in ("outside", "unseen")
    for law in json.loads((FOLDER / f"{name}.json").read_text())
}
"""The laws of SciPy, VGAM and the journals, each with its metric and its entropy at one point."""


def declared(law):
    return js.Model(law["density"], law["support"], law["params"], known=law["known"] or None)


@cache
def model(name):
    return declared(LAWS[name])


@cache
def derived(name, quantity):
    return getattr(model(name), quantity)()


def at(formula, *values):
    """The value by SymPy alone, so that a test of a closed form does not lean on our own numerics."""
    exact = dict(zip(formula.symbols, (sp.Rational(str(value)) for value in values), strict=True))
    value = formula.expr.subs(exact, simultaneous=True).evalf(20)
    return [[float(entry) for entry in row] for row in value.tolist()] if value.is_Matrix else float(value)


def same(formula, text):
    """Whether a formula equals one that is written in its symbols, at points spread over (0.15, 0.95)."""
    names = {symbol.name.replace("'", "_"): symbol for symbol in formula.symbols}
    gap = sp.Matrix([formula.expr]) - sp.Matrix([sp.sympify(text, locals=names)]).reshape(
        *sp.Matrix([formula.expr]).shape
    )
    for step in (3, 7, 11):
        point = {
            symbol: 2 + (step + k) % 4 if symbol.is_integer else sp.Rational(3 + (step * (k + 1)) % 17, 20)
            for k, symbol in enumerate(formula.symbols)
        }
        if not all(abs(entry) < 1e-15 for entry in gap.subs(point, simultaneous=True).evalf(25)):
            return False
    return True


def told(formula):
    return str(formula.explain())
