"""Identifiers for symbols, whose names can be any text."""

from __future__ import annotations

import keyword
import re
import unicodedata
from collections.abc import Callable, Iterable

from sympy import Symbol

from jeffreys_sym.errors import InputError

_PYTHON_WORDS = frozenset({"np", "special", "integrate", "ValueError"})


def is_reserved_in_python(name: str) -> bool:
    return keyword.iskeyword(name) or name in _PYTHON_WORDS


def _spelt_out(character: str) -> str:
    """A Greek letter by its name, for targets that read only ASCII."""
    words = unicodedata.name(character, "").split()
    if words[:1] != ["GREEK"]:
        return character if character.isascii() else "_"
    name = words[-1].lower().replace("lamda", "lambda")
    return name.capitalize() if "CAPITAL" in words else name


def identifiers(
    symbols: Iterable[Symbol],
    is_reserved: Callable[[str], bool] = is_reserved_in_python,
    *,
    ascii_only: bool = False,
) -> list[str]:
    """A distinct identifier for each symbol. None starts with an underscore, as our own names do."""
    wanted = []
    for symbol in symbols:
        text = re.sub("['′]", "_prime", unicodedata.normalize("NFKC", symbol.name))
        text = "".join(map(_spelt_out, text)) if ascii_only else text
        text = "".join(c if f"x{c}".isidentifier() else "_" for c in text)
        text = re.sub("_+", "_", text).strip("_") if text != symbol.name or ascii_only else text.lstrip("_")
        text = text if text.isidentifier() else f"x{text}"
        wanted.append((text + "_" if is_reserved(text) else text, symbol.name))
    found: dict[int, str] = {}
    # A name that needs no change keeps its keyword.
    for k in sorted(range(len(wanted)), key=lambda k: wanted[k][0] != wanted[k][1]):
        text, serial = wanted[k][0], 2
        while text in found.values():
            text, serial = f"{wanted[k][0].rstrip('_')}_{serial}", serial + 1
        found[k] = text
    return [found[k] for k in range(len(wanted))]


def renaming(symbols: Iterable[Symbol], names: Iterable[str]) -> dict[Symbol, Symbol]:
    """A symbol of the given name for each that has another, so that generated text quotes only identifiers."""
    pairs = zip(symbols, names, strict=True)
    return {symbol: Symbol(name, **symbol.assumptions0) for symbol, name in pairs if symbol.name != name}


def check_function_name(name: str, is_reserved: Callable[[str], bool], language: str) -> None:
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name) or is_reserved(name):
        raise InputError(
            f"{name!r} cannot name a function in {language}.",
            "Use ASCII letters, digits and underscores, starting with a letter, and avoid the language's own "
            "words and functions.",
        )
