"""Names and plain text in LaTeX. Whatever the user wrote stays text, but for a few safe accents and scripts."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache

from jeffreys_sym.parsing.names import GREEK, canonical

# TeX has no command for a Greek letter that looks like a Latin one.
_LIKE_LATIN = "Alpha A Beta B Epsilon E Zeta Z Eta H Iota I Kappa K Mu M Nu N Omicron O Rho P Tau T Chi X"
_LETTERS = {name: f"\\{name}" for name in GREEK} | {"lamda": r"\lambda", "omicron": "o"}
_LETTERS |= {name: rf"\mathrm{{{letter}}}" for name, letter in re.findall(r"(\w+) (\w)", _LIKE_LATIN)}
_ESCAPES = {
    **{sign: f"\\{sign}" for sign in "%&#_${}"},
    "\\": r"\ensuremath{\backslash}",
    "^": r"\^{}",
    "~": r"\~{}",
    '"': "''",
    "`": "'",
    "’": "'",
    "–": "--",
    "—": "---",
    "…": r"\dots{}",
}
_SIGNS = {
    **{sign: sign for sign in "<>|"},
    **{"−": "-", "′": "'", "²": "^2", "³": "^3", "≤": r"\le", "≥": r"\ge", "≠": r"\ne", "≈": r"\approx"},
    **{"∞": r"\infty", "∝": r"\propto", "×": r"\times", "·": r"\cdot", "→": r"\to", "±": r"\pm"},
    **{"√": r"\surd", "∫": r"\int", "∈": r"\in", "∂": r"\partial", "₀": "_0", "₁": "_1", "₂": "_2"},
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0307\u0308\u030a\u030c\u0327", "`'^~=.\"rvc", strict=True)
)
_NAME = re.compile(r"([A-Za-z]+)(?:_?([0-9]+)|_([A-Za-z0-9]+))?")

_MARKED = re.compile(r"([^\W\d_]+?)(_?\d+)?_?(bar|hat|tilde)(_?\d+|_[A-Za-z0-9]+)?")
_DECORATIONS = "hat bar tilde dot ddot vec check breve widehat widetilde overline mathbf boldsymbol mathcal"
_LETTER = "|".join(
    ["[A-Za-z]", *(rf"\\{name}(?![A-Za-z])" for name, tex in _LETTERS.items() if tex == f"\\{name}")]
)
_MARK = rf"(?:{_LETTER}|[0-9*+,-]|\\(?:star|ast|dagger|prime)(?![A-Za-z]))"
_SCRIPT = rf"(?:{_MARK}|\{{{_MARK}+\}}|\{{\({_MARK}+\)\}})"
# A name that is already LaTeX is used as it stands only if it is a letter with one of these accents and scripts.
_DECORATED = re.compile(
    rf"(?P<head>{_LETTER}|\\(?:{_DECORATIONS.replace(' ', '|')})(?:\{{(?:{_LETTER})\}}|(?: |(?=\\))(?:{_LETTER})))"
    rf"(?:_(?P<low>{_SCRIPT}))?(?:\^(?P<high>{_SCRIPT}))?(?(low)|(?:_(?P<late>{_SCRIPT}))?)"
)


def _character(sign: str) -> str:
    if sign in _ESCAPES:
        return _ESCAPES[sign]
    if math := _SIGNS.get(sign) or _LETTERS.get(canonical(sign)):
        return rf"\ensuremath{{{math}}}"
    if sign.isspace():
        return " "
    if sign.isascii() and sign.isprintable():
        return sign
    letter, *marks = list(unicodedata.normalize("NFD", sign))
    if letter.isascii() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    return f"[U+{ord(sign):04X}]"


def escape(text: str) -> str:
    """Text-mode LaTeX that needs no package and no font encoding."""
    return "".join(map(_character, text))


def _word(word: str) -> str:
    if word in _LETTERS:
        return _LETTERS[word]
    return word if len(word) == 1 or word.isdigit() else rf"\mathrm{{{word}}}"


def _lowered(word: str) -> str:
    """The xy of `s_xy` is a pair of variables, and the eq of `r_eq` is a word."""
    return word if re.fullmatch(r"[t-z]{2}|([a-z])\1", word) else _word(word)


@lru_cache(maxsize=1024)
def latex_name(name: str, index: str = "") -> str:
    r"""`mu0'` is \mu_{0}' and `xbar` is \bar{x}; a word is upright; `index` joins the subscript."""
    stem = name.rstrip("'")
    primes = name[len(stem) :]
    if (marked := _MARKED.fullmatch(stem)) and re.fullmatch(r"\\?[A-Za-z]+", _word(canonical(marked[1]))):
        lowered = [_word(part.lstrip("_")) for part in (marked[2], marked[4]) if part]
        return _subscripted(rf"\{marked[3]}{{{_word(canonical(marked[1]))}}}", lowered, index) + primes
    if re.fullmatch(r"\\?\w+(_\{\\?\w+\})?", stem) and re.split(r"[\d_]", canonical(stem))[0] in _LETTERS:
        stem = canonical(stem)
    found = _NAME.fullmatch(re.sub(r"^(\w)_\{(\w+)\}$", r"\1_\2", stem))
    if found and (not found[3] or len(found[1]) == 1 or found[1] in _LETTERS):
        head, lowered = _word(found[1]), [_lowered(part) for part in found.groups()[1:] if part]
    elif decorated := _DECORATED.fullmatch(
        re.sub(r"^[A-Za-z]{2,}(?=[_^])", lambda w: _LETTERS.get(w[0], w[0]), stem)
    ):
        low, high = (
            (script or "").strip("{}")
            for script in (decorated["low"] or decorated["late"], decorated["high"])
        )
        raised = high + r"\prime" * len(primes)
        return _subscripted(decorated["head"], [low] * bool(low), index) + (
            f"^{{{raised}}}" if high else primes
        )
    elif re.fullmatch(r"\w+", stem, re.ASCII):
        head, lowered = rf"\mathrm{{{escape(stem)}}}", []
    else:
        head, lowered = rf"\text{{{escape(stem)}}}", []
    return _subscripted(head, lowered, index) + primes


def _subscripted(head: str, lowered: list[str], index: str) -> str:
    subscript = ",".join([*lowered, index] if index else lowered)
    return head + (f"_{{{subscript}}}" if subscript else "")


def side_by_side(marks: list[str]) -> str:
    """Several names as one subscript. They need commas unless each is one letter."""
    return (" " if all(len(mark) == 1 or mark[1:].isalpha() for mark in marks) else ",").join(marks)
