"""Mathematical signs spelled in ASCII, so that `print` works in a terminal or a file of any encoding."""

from __future__ import annotations

import re
import unicodedata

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
