"""The outcome of a check of invariance or of probability matching."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar

from sympy import Expr, Symbol

from jeffreys_sym.parsing import write_text
from jeffreys_sym.results.formula import Formula
from jeffreys_sym.steps import Steps

if TYPE_CHECKING:
    from jeffreys_sym.display.explanations import Explanation


Coordinate = float | tuple[float, ...]
"""The value of a symbol at a point. A constant of each observation has one for each."""


def _shown(value: Coordinate) -> str:
    return f"[{', '.join(map(_shown, value))}]" if isinstance(value, tuple) else f"{value:.6g}"


@dataclass(frozen=True)
class Counterexample:
    """Two values of the old parameters at which the ratio of the priors differs.

    Examples
    --------
    >>> example = families.poisson.check_invariance("t = log(lambda)", rule="uniform").counterexample
    >>> example.ratios[0] == example.ratios[1]
    False
    """

    points: tuple[Mapping[Symbol, Coordinate], Mapping[Symbol, Coordinate]]
    """Each also holds the known constants, which are the same in both."""
    ratios: tuple[float, float]
    functions: Mapping[Expr, Expr] = field(default_factory=dict)
    """What was taken for each arbitrary function."""

    def __str__(self) -> str:
        first, second = self.points
        places = [", ".join(f"{s} = {_shown(p[s])}" for s in p if first[s] != second[s]) for p in self.points]
        shared = [f"{symbol} = {_shown(value)}" for symbol, value in first.items() if value == second[symbol]]
        shared += [f"{write_text(call)} = {write_text(value)}" for call, value in self.functions.items()]
        text = " but ".join(f"{r:.9g} at {place}" for r, place in zip(self.ratios, places, strict=True))
        return f"the ratio is {text}" + (f", with {', '.join(shared)}" if shared else "")


@dataclass(frozen=True)
class Mismatch:
    """A value of the parameters at which the matching equation certainly fails.

    Examples
    --------
    >>> families.normal.check_matching("1/sigma^2", "sigma").counterexample.residual == 0
    False
    """

    point: Mapping[Symbol, Coordinate]
    residual: float

    def __str__(self) -> str:
        return f"the residual is {self.residual:.9g} at " + ", ".join(
            f"{s} = {_shown(v)}" for s, v in self.point.items()
        )


@dataclass(frozen=True, repr=False)
class Verdict:
    """The outcome of a check. It is truthy only if the property was proved.

    Examples
    --------
    >>> verdict = families.poisson.check_invariance("t = log(lambda)", rule="uniform")
    >>> verdict.holds, verdict.counterexample is None
    (False, False)
    """

    holds: bool | None
    """`True` is proved, `False` comes with a counterexample, and `None` is undecided."""
    ratio: Formula
    """The prior derived afresh and carried back, over the original, in the old parameters.

    For matching, it is the residual of the matching equation.
    """
    counterexample: Counterexample | Mismatch | None = None
    steps: Steps = field(default_factory=Steps, compare=False)

    _words: ClassVar = (
        "Invariant",
        "Not invariant",
        "the prior derived afresh is proved equal to the old one carried over",
    )

    def __bool__(self) -> bool:
        return self.holds is True

    def explain(self) -> Explanation:
        """The derivations, and their comparison.

        Returns
        -------
        Explanation

        Examples
        --------
        >>> "Jacobian" in str(families.poisson.check_invariance("t = log(lambda)").explain())
        True
        """
        from jeffreys_sym.display.explanations import Explanation

        return Explanation(self.steps)

    def __repr__(self) -> str:
        yes, no, proof = self._words
        if self.holds:
            return f"{yes}: {proof}."
        if self.holds is None:
            return "Undecided: we found neither a proof nor a counterexample. See explain()."
        return f"{no}: {self.counterexample}."


class MatchingVerdict(Verdict):
    """The outcome of a check of probability matching.

    Examples
    --------
    >>> families.normal.check_matching("1/sigma", "sigma").holds
    True
    """

    _words: ClassVar = "Matching", "Not matching", "the prior is proved to satisfy Datta and Ghosh's equation"

    @property
    def residual(self) -> Formula:
        """What is left of the matching equation, divided by the prior. It is 0 if the prior matches.

        Returns
        -------
        Formula

        Examples
        --------
        >>> families.normal.check_matching("1/sigma", "sigma").residual
        0
        """
        return self.ratio
