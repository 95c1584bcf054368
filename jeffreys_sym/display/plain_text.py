"""Formulas and sentences as plain text, which `print` can write to a terminal or a file of any encoding."""

from __future__ import annotations

import itertools
import re
import unicodedata
from collections import Counter

import sympy
from sympy import Basic, Expr, S

from jeffreys_sym.arrays.covariances import Entries
from jeffreys_sym.arrays.plain import written_out
from jeffreys_sym.display.chained_bounds import clauses_of
from jeffreys_sym.display.integral_names import integral_definitions, integral_names
from jeffreys_sym.display.latex.caching import holds
from jeffreys_sym.display.normal_functions import in_normal_functions
from jeffreys_sym.parsing import write_text
from jeffreys_sym.parsing.names import GREEK, canonical

_SIGNS = {
    **{"−": "-", "–": "-", "—": "--", "·": "*", "×": "*", "±": "+/-", "∓": "-/+", "…": "..."},
    **{"′": "'", "″": "''", "’": "'", "≤": "<=", "≥": ">=", "≠": "!=", "≈": "~", "→": "->", "∞": "oo"},
    **{"∝": "~", "∈": "in", "√": "sqrt", "∫": "integral", "∑": "sum", "Σ": "sum", "∏": "product"},
    **{"∂": "d", "∇": "grad", "½": "1/2"},
}
_RAISED, _LOWERED = "[²³¹⁰-ⁿʰ-ʸˡ-ˣᴬ-ᵡᶜ]+", "[₀-₎ₐ-ₜᵢ-ᵥⱼ]+"


def _script(mark: str, found: re.Match[str]) -> str:
    level = unicodedata.normalize("NFKC", found[0])
    return mark + (level if level.isalnum() else f"({level})")


def _sign(found: re.Match[str]) -> str:
    """A sign that becomes a word is kept apart from the letters beside it."""
    sign, text = found[0], found.string
    word = _SIGNS.get(sign) or canonical(sign)
    if sign not in _SIGNS and word not in GREEK:
        return sign
    before, after = text[: found.start()][-1:], text[found.end() :][:1]
    spaced_before = word.isalpha() and before.isalnum() and before.isascii()
    return " " * spaced_before + word + " " * (word.isalpha() and after.isalpha())


def in_ascii(text: str) -> str:
    """The text with Greek letters and mathematical signs spelled out. Other letters stay as they are.

    >>> in_ascii("χ² ≥ √(2πσ₁)")
    'chi^2 >= sqrt(2 pi sigma_1)'
    """
    text = re.sub(_RAISED, lambda found: _script("^", found), text)
    text = re.sub(_LOWERED, lambda found: _script("_", found), text)
    return re.sub(r"[^\x00-\x7f]", _sign, text)


def _under_one_root(expr: Basic) -> Basic:
    """√(a/b)/√c as √(a/(b·c)). SymPy takes a positive factor out of a root, and people do not."""
    roots = [f for f in sympy.Mul.make_args(expr) if f.is_Pow and f.exp in (S.Half, -S.Half)]
    fractions = [root for root in roots if root.exp > 0 and sympy.fraction(root.base)[1].is_Add]
    positive = [root for root in roots if root.exp < 0 and root.base.is_positive and not root.base.is_number]
    if len(fractions) != 1 or not positive or len(roots) > 1 + len(positive):
        return expr
    inside = sympy.Mul(fractions[0].base, *(1 / root.base for root in positive))
    others = [factor for factor in expr.args if factor not in roots]
    return sympy.Mul(*others, sympy.Pow(inside, S.Half, evaluate=False), evaluate=False)


def _matrix_names(value: Basic) -> dict[Basic, str]:
    """A name for each covariance, or derivative of one, that the value holds more than once."""
    parts = sympy.preorder_traversal(value) if holds(value, Entries) else ()
    counts = Counter(part for part in parts if isinstance(part, Entries) and not part.formula.is_Indexed)
    taken = {symbol.name for symbol in value.atoms(sympy.Symbol)} if counts else set()
    names = (name for k in itertools.count(1) if (name := f"K_{k}") not in taken)
    return {matrix: next(names) for matrix, count in counts.items() if count > 1}


def value_text(value: Basic, indent: int = 0) -> str:
    """An expression on one line, or a matrix with a line for each row. Later lines get the `indent`."""
    names, margin = _matrix_names(value), "\n" + " " * indent
    if isinstance(value, sympy.MatrixBase):
        rows = (", ".join(write_text(entry, names) for entry in row) for row in value.tolist())
        text = "[[" + f"],{margin} [".join(rows) + "]]"
    else:
        text = write_text(_under_one_root(value) if value.is_Mul else value, names)
    return text + "".join(f"{margin}with {name} = {write_text(matrix)}" for matrix, name in names.items())


def formula_text(value: Basic, conditions: Basic = S.true, unmet: Expr = S.NaN) -> str:
    """A result with its conditions, and with each open integral that it repeats defined once below it.

    `unmet` is its value where the conditions fail. If its last case already gives that, they are not repeated.
    """
    (value,) = in_normal_functions([written_out(value)])
    names = integral_names([value])
    text = value_text(value.xreplace(names) if names else value)
    if conditions is not S.true and not (isinstance(value, sympy.Piecewise) and value.args[-1][0] == unmet):
        text += "  for " + ", ".join(map(write_text, clauses_of(conditions)))
    lines = [f"{name} = {write_text(integral)}" for name, integral in integral_definitions(names)]
    return text + ("\nwhere " + "\n      ".join(lines) if lines else "")
