"""A whole declaration, and further ranges: which names are declared, and in which part."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sympy import Basic, Expr, Lambda, Symbol

from jeffreys_sym.algebra.ranges import Domain
from jeffreys_sym.errors import InputError
from jeffreys_sym.parsing import names, size_limits
from jeffreys_sym.parsing.clauses import Claim, Clause, TextRanges, stand_in
from jeffreys_sym.parsing.expressions import checked_value, every_reading
from jeffreys_sym.parsing.inequality_chains import build_domain
from jeffreys_sym.parsing.objects import UserSymbols, as_sympy, name_of, rebuilt
from jeffreys_sym.parsing.scope import Scope
from jeffreys_sym.parsing.set_objects import assumed, check_assumptions, parts_of
from jeffreys_sym.parsing.syntax import Text

# "f(x; a, b) =" or "P(X = k) =" before a density.
_LEFT_SIDE = re.compile(r"\s*\$*\s*\\?[A-Za-z]\w*\s*(\([^()]*\))?\s*=(?!=)")


@dataclass(frozen=True)
class Declaration:
    """A law as it was declared. Where the text has several readings, the usual one comes first."""

    readings: tuple[Expr, ...]
    support: Domain
    params: Domain
    known: Domain
    scope: Scope


class _Part:
    """One of support, params and known."""

    def __init__(self, source: Any, role: str, users: UserSymbols) -> None:
        self.role = role
        self.pieces = parts_of(source, role, users)
        self.texts = [piece for piece in self.pieces if isinstance(piece, TextRanges)]
        self.clauses: list[Clause] = []
        self.own: list[Symbol] = []

    def read(self, symbols: Mapping[str, Symbol]) -> None:
        for piece in self.pieces:
            self.clauses += piece.clauses(symbols) if isinstance(piece, TextRanges) else [piece]
        if len({s for clause in self.clauses for s, _ in clause.claims}) > 2 * size_limits.MAX_SYMBOLS:
            raise size_limits.past_limit(f"The number of names in {self.role}", size_limits.MAX_SYMBOLS)
        seen = set()
        for clause in self.clauses:
            if (key := replace(clause, written="")) in seen:
                raise InputError(
                    f"'{clause.written}' is declared twice in {self.role}. Remove or rename one."
                )
            seen.add(key)

    def mentioned(self) -> list[Symbol]:
        terms = (term for clause in self.clauses for term in clause.terms)
        return list(dict.fromkeys(s for term in terms for s in sorted(term.free_symbols, key=str)))

    def claim(self, weakest: Claim, taken: set[Symbol]) -> None:
        for clause in self.clauses:
            for symbol, claim in clause.claims:
                # In `mu < x`, x is declared only if mu belongs to another part.
                left_over = claim is Claim.NONE and not any(s in self.own for s, _ in clause.claims)
                if symbol not in taken and (claim <= weakest or (left_over and weakest >= Claim.LIKELY)):
                    self.add(symbol, taken)

    def add(self, symbol: Symbol, taken: set[Symbol]) -> None:
        self.own.append(symbol)
        taken.add(symbol)
        if len(self.own) > size_limits.MAX_SYMBOLS:
            raise size_limits.past_limit(f"The number of names in {self.role}", size_limits.MAX_SYMBOLS)

    def put_in_order(self) -> None:
        """Each name goes where its own clause stands, or else where it is first met."""
        claims = [pair for clause in self.clauses for pair in clause.claims]
        firm = {symbol for symbol, claim in claims if claim <= Claim.LIKELY}
        order = [symbol for symbol, claim in claims if claim <= Claim.LIKELY or symbol not in firm]
        order += self.mentioned()
        self.own.sort(key=order.index)

    def undeclared(self, symbol: Symbol) -> InputError:
        if any(symbol**2 in clause.terms for clause in self.clauses):
            return InputError(
                f"{symbol}^2 in {self.role} is not a name. Declare {symbol} itself, or use a name such as "
                f"{symbol}2 for the square throughout."
            )
        for text in self.texts:
            if symbol.name in text.reader.first_seen:
                return text.reader.unknown(text.reader.first_seen[symbol.name])
        return InputError(f"Undeclared name '{symbol}' in {self.role}. Declare it, with its range.")

    def check(self, earlier: Iterable[Symbol], later: Sequence[_Part] = ()) -> None:
        allowed = {*earlier, *self.own}
        for clause in self.clauses:
            used = {symbol for term in clause.terms for symbol in term.free_symbols}
            for symbol in sorted(used - allowed, key=str):
                if owner := next((part for part in later if symbol in part.own), None):
                    raise InputError(
                        f"'{clause.written}' in {self.role} uses {symbol}, "
                        f"which is declared in {owner.role}. Move this condition to {owner.role}."
                    )
                raise self.undeclared(symbol)
            foreign = [s for s, claim in clause.claims if claim is Claim.FIRM and s not in self.own]
            if used.isdisjoint(self.own) or (foreign and len(clause.terms) > 2):
                problem = f"declares {foreign[0]} a second time" if foreign else "bounds none of its names"
                raise InputError(
                    f"'{clause.written}' in {self.role} {problem}. "
                    "Declare each name in just one of support, params and known."
                )

    def add_assumptions(self, users: UserSymbols) -> None:
        """A symbol that only inequalities declare keeps its assumptions: p < 1 with p positive."""
        given = {c.claims[0][0] for c in self.clauses if len(c.terms) == 3 and len(c.claims) == 1}
        whole = {
            piece.claims[0][0] for piece in self.pieces if isinstance(piece, Clause) and len(piece.terms) == 3
        }
        for symbol in self.own:
            if symbol.name in users.by_name and symbol not in whole:
                span = assumed(users.by_name[symbol.name])
                if self.texts and symbol in given:
                    span = replace(span, low=assumed(symbol).low, high=assumed(symbol).high)
                self.clauses.append(Clause.of(symbol, span, f"the assumptions on {symbol}"))


def _read_parts(parts: Sequence[_Part], others: Iterable[str]) -> None:
    symbols = {name: stand_in(name) for name in others}
    subjects = [name for part in parts for text in part.texts for name in text.subjects]
    names.require_distinct(subjects)
    spelled = {names.without_subscript_mark(name) for name in symbols}
    symbols |= {s: stand_in(s) for s in subjects if names.without_subscript_mark(s) not in spelled}
    if len(symbols) > 4 * size_limits.MAX_SYMBOLS:
        raise size_limits.past_limit("The number of names", size_limits.MAX_SYMBOLS)
    for part in parts:
        part.read(symbols)


def _counts(parts: Sequence[_Part]) -> set[Symbol]:
    """The n of `k in 0..n` is an integer, however it was declared."""
    clauses = [clause for part in parts for clause in part.clauses if clause.integer and all(clause.closed)]
    ends = [end.as_coeff_Add() for clause in clauses for end in clause.terms[::2]]
    return {rest for shift, rest in ends if rest.is_Symbol and shift.is_Integer}


def read_declaration(
    density: Any, support: Any, params: Any, known: Any = None, *, up_to_constant: bool = False
) -> Declaration:
    """Read the arguments of `Model`, each as text or as SymPy objects."""
    users = UserSymbols()
    formula: Text | Basic
    arguments: Sequence[Symbol] = ()
    if isinstance(density, str):
        formula = Text(density, "the density")
        if left := _LEFT_SIDE.match(density):
            formula.text = " " * left.end() + density[left.end() :]
    else:
        formula = as_sympy(density, "the density")
        if isinstance(formula, Lambda):
            formula, arguments = formula.expr, formula.variables
        users.meet(formula)
    parts = constants, parameters, variables = (
        _Part(known, "known", users),
        _Part(params, "params", users),
        _Part(support, "the support", users),
    )
    _read_parts(parts, users.by_name)

    taken: set[Symbol] = set()
    for part in parts:
        part.claim(Claim.FIRM, taken)
    # `a < b` declares b too, if the support uses it.
    for clause in parameters.clauses:
        for symbol, claim in clause.claims:
            if claim is Claim.NONE and symbol not in taken and symbol in variables.mentioned():
                parameters.add(symbol, taken)
    for part in parts:
        # With a SymPy density, the T of `0 < x < T` is a known constant like any other free symbol.
        sure = isinstance(formula, Basic) and part is variables
        part.claim(Claim.LIKELY if sure else Claim.LOOSE, taken)
    implicit = _implicit_variables(variables, taken, isinstance(formula, Text))
    if not variables.own:
        variables.check(taken)
        raise InputError("The support declares no variable. Give its range, such as 'x > 0' or 'x real'.")
    if strays := [symbol for symbol in arguments if stand_in(name_of(symbol)) not in variables.own]:
        raise InputError(
            f"The density is a Lambda of {strays[0]}, which the support does not declare. "
            "Call it on the support's variables."
        )
    for part in parts:
        part.put_in_order()
    _implicit_constants(constants, variables, users, taken)
    for place, part in enumerate(parts):
        part.check([s for before in parts[:place] for s in before.own], parts[place + 1 :])

    final: dict[Symbol, Symbol] = {}
    domains: list[Domain] = []
    counts = _counts(parts)
    for part in parts:
        part.add_assumptions(users)
        outside = sum(domains, Domain())
        domain, final = build_domain(part.own, part.clauses, outside, final, counts, part is variables)
        check_assumptions(domain, users)
        domains.append(domain)
    by_name = {symbol.name: symbol for symbol in final.values()}
    outer = {by_name[name]: symbol for name, symbol in users.by_name.items()}
    scope = Scope.of((domains[2] + domains[1] + domains[0]).symbols, outer)

    if isinstance(formula, Text):
        readings = every_reading(formula, by_name, up_to_constant)
    else:
        readings = (
            checked_value(rebuilt(formula, {user: own for own, user in outer.items()}), "the density"),
        )
    used = {symbol for symbol in variables.own if readings[0].has(final[symbol])}
    for symbol in implicit:
        if used and symbol not in used:
            raise variables.undeclared(symbol)
    return Declaration(readings, domains[2], domains[1], domains[0], scope)


def _implicit_variables(support: _Part, taken: set[Symbol], text_density: bool) -> list[Symbol]:
    """Declare the other names of a support such as 1 + xi*x > 0. Returns those that may be typos."""
    sure = {s for clause in support.clauses for s, claim in clause.claims if claim <= Claim.LIKELY}
    if text_density or not support.own:
        for clause in support.clauses:
            if not any(symbol in support.own for symbol, _ in clause.claims):
                for symbol in sorted(
                    {s for term in clause.terms for s in term.free_symbols} - taken, key=str
                ):
                    support.add(symbol, taken)
    return [symbol for symbol in support.own if symbol not in sure]


def _implicit_constants(known: _Part, support: _Part, users: UserSymbols, taken: set[Symbol]) -> None:
    """The user's other SymPy symbols are known constants, in alphabetical order."""
    for name in sorted(users.by_name, key=lambda name: (name.lower(), name)):
        if (symbol := stand_in(name)) not in taken:
            if meant := names.find(name, [other.name for other in taken]):
                raise InputError(f"The symbol {name} is declared as {meant}. Spell the two alike.")
            known.add(symbol, taken)
            # The support is not empty, so (x, 0, T) makes T positive.
            for clause in support.clauses:
                ends = clause.terms[0], clause.terms[-1]
                if len(clause.terms) == 3 and symbol in ends and any(end.is_number for end in ends):
                    known.clauses.append(Clause(ends, (False,), ((symbol, Claim.LIKELY),), clause.written))


def read_ranges(source: Any, scope: Scope) -> tuple[Domain, Scope]:
    """Declare names, which shadow those of the scope. Their bounds may use the scope."""
    users = UserSymbols()
    part = _Part(source, "params", users)
    _read_parts([part], [*scope.symbols, *users.by_name])
    settled = {stand_in(name): symbol for name, symbol in scope.symbols.items()}
    taken: set[Symbol] = set()
    part.claim(Claim.FIRM, taken)
    taken |= set(settled)
    part.claim(Claim.LOOSE, taken)
    # `a > b`, with both in the scope, declares a again.
    for clause in part.clauses:
        unclaimed = clause.claims and not any(symbol in part.own for symbol, _ in clause.claims)
        if unclaimed and clause.claims[0][1] is Claim.LIKELY:
            part.add(clause.claims[0][0], taken)
    part.put_in_order()
    # A bound may use a SymPy symbol that is new: it is a constant, with its own assumptions.
    constants = [s for s in part.mentioned() if s not in taken and s.name in users.by_name]
    clauses = [Clause.of(s, assumed(users.by_name[s.name]), s.name) for s in constants]
    outside, settled = build_domain(constants, clauses, Domain(), settled)
    part.check(settled)
    part.add_assumptions(users)
    domain, _ = build_domain(part.own, part.clauses, outside, settled)
    check_assumptions(domain, users)
    new = (domain + outside).symbols
    outer = {symbol: users.by_name[symbol.name] for symbol in new if symbol.name in users.by_name}
    return domain, scope.extended(new, outer)
