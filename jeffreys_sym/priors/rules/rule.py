"""What a rule tells the rest of the package about itself."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from jeffreys_sym.laws.changes import ParameterChange
from jeffreys_sym.laws.law import Law
from jeffreys_sym.results.formula import FormulaData
from jeffreys_sym.steps import Step


@dataclass(frozen=True)
class Option:
    """A keyword that a rule takes."""

    from_command: Callable[[str], object] = str
    """From its text on the command line to its value."""
    carried: Callable[[Any, Law, ParameterChange], object] | None = None
    """From its value, the old law and a change of parameters, to the value that means the same after the change.

    Without this the value stays as it is.
    """


@dataclass(frozen=True)
class Rule:
    """A way to get a prior from a law."""

    derive: Callable[..., FormulaData]
    """From a `Request` and the options, to the density up to a constant."""
    options: Mapping[str, Option] = field(default_factory=dict)
    normalise: Callable[..., FormulaData | None] | None = None
    """For a rule whose priors are all proper: from the law and the options to the normalised prior, if it can."""
    is_volume_of_metric: bool = False
    """Whether the prior is √det g. Its invariance and its propriety can then be proved from the metric."""
    why_not_invariant: Callable[[Law, Law, ParameterChange], list[Step]] | None = None
    """From the old law, the new law and the change, to the steps that explain a failed check of invariance."""
