"""The one spelling of a name, and the search for a name among the declared ones."""

from __future__ import annotations

import difflib
import re
import unicodedata
from collections.abc import Collection, Iterable
from functools import lru_cache

from jeffreys_sym.errors import InputError

_LOWER = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho sigma tau "
    "upsilon phi chi psi omega"
)
_LETTERS = dict(zip("αβγδεζηθικλμνξοπρστυφχψω", _LOWER.split(), strict=True))
_LETTERS |= {letter.upper(): name.capitalize() for letter, name in _LETTERS.items()}
GREEK = frozenset(_LETTERS.values())

_TO_ASCII = str.maketrans({**_LETTERS, "ς": "sigma", "′": "'", "’": "'"})
_FONT = re.compile(r"\\(?:math[a-z]+|text[a-z]*|operatorname|boldsymbol)\s*\{([^{}]*)\}")
_VARIANT = re.compile(r"\\var(?=epsilon|theta|kappa|rho|sigma|phi)")
_LOWERED = re.compile("[₀-₉ₐ-ₜᵢ-ᵥⱼ]+")


@lru_cache(maxsize=4096)
def canonical(written: str) -> str:
    r"""μ, µ and \mu are `mu`; x₀ and x_{0} are `x_0`; primes come last."""
    if written.isascii() and written.isalnum():
        return written
    name = _VARIANT.sub("", _FONT.sub(r"\1", written)).replace(r"\prime", "'").replace(r"\ell", "l")
    name = unicodedata.normalize("NFKC", _LOWERED.sub(r"_\g<0>", name)).translate(_TO_ASCII)
    return re.sub(r"[\\{}^'\s]", "", name) + "'" * name.count("'")


def without_subscript_mark(name: str) -> str:
    """`a_1` as `a1`. Both print as a₁, so they are one name."""
    return re.sub(r"_(?=\d)", "", name)


def require_distinct(declared: Iterable[str]) -> None:
    """Refuse two spellings of one name, which their author may take for two names."""
    first_spellings: dict[str, str] = {}
    for name in declared:
        if (first := first_spellings.setdefault(without_subscript_mark(name), name)) != name:
            raise InputError(
                f"{first} and {name} are one name, and both are declared.", "Spell them alike, or rename one."
            )


def _loosely(name: str) -> str:
    return re.sub(r"_(?='*$)", "", without_subscript_mark(name.replace("_prime", "'")))


def find(name: str, declared: Collection[str]) -> str | None:
    """The declared name that is meant: `x_0` finds `x0`, `lambda_` finds `lambda`, `mu_prime` finds `mu'`."""
    if name in declared:
        return name
    if name.isalpha():
        return None
    wanted = _loosely(name)
    found = [other for other in declared if _loosely(other) == wanted]
    return found[0] if len(found) == 1 else None


def suggestion(name: str, candidates: Iterable[str], likeness: float = 0.5) -> str:
    """A sentence that offers the nearest name, or nothing."""
    by_case = {candidate.lower(): candidate for candidate in sorted(candidates)}
    nearest = difflib.get_close_matches(name.lower(), by_case, n=1, cutoff=likeness)
    return f" Did you mean '{by_case[nearest[0]]}'?" if nearest else ""
