"""The landmarks of an integrand: the nodes at whose zeros its range is cut, in floats and in balls alike.

Between two cuts an integrand should be smooth, with one term of each sum in charge. Then its logarithm is smooth
too, and a rule that samples it cannot pass over a peak. The terms of a sum are compared by their ratio, which a
common factor does not change, so a mixture keeps its landmarks however it is written.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from jeffreys_sym.numerics.exact_graph import SUMS, is_number
from jeffreys_sym.numerics.graph import Node, reachable
from jeffreys_sym.numerics.graph_derivatives import derivative

_HIGHEST_TAME_POWER = 8
"""Up to this power, a polynomial changes slowly enough for the nodes of a panel to follow it."""
_SMOOTH_AT_ZERO = ("mul", "exp", "sin", "cos", *SUMS)


@dataclass(frozen=True)
class Landmarks:
    """Nodes whose zeros in one variable are the places to cut."""

    variable: Node
    hints: tuple[Node, ...]
    """These are places themselves."""
    lines: tuple[Node, ...]
    """The arguments of functions that are linear in the variable."""
    peaks: tuple[Node, ...]
    """The terms of sums that may have a peak of their own, which lies at a zero of `log_slope`."""
    ratios: tuple[Node, ...]
    """The ratios of the two terms of sums, where these may be steep. One term comes nearest to the other where
    the ratio turns, and takes over from it where the ratio is ±1."""
    corners: tuple[Node, ...]
    """The arguments of steps, and the denominators that may vanish."""
    turns: tuple[Node, ...]
    """The derivatives of the arguments of steps, which have at most one zero between two turns, and of the bases
    that may touch zero."""

    def log_slope(self, node: Node) -> Node:
        return derivative(node, self.variable, of_log=True)

    @property
    def turning_ratios(self) -> list[Node]:
        """The ratios whose logs are not linear."""
        return [ratio for ratio in self.ratios if self.log_slope(ratio).level == self.variable.level]


def find_landmarks(roots: Sequence[Node], variable: Node, hints: Sequence[Node], *, poles: bool) -> Landmarks:
    """With `poles`, denominators are searched too: a pole far out in a tail would otherwise go unseen."""
    peaks = peaked_terms(roots, [variable])
    corners = [arg for arg in step_arguments(roots, variable) if not is_linear(arg, variable)]
    slopes = [derivative(term, variable, of_log=True) for term in peaks]
    turning = corners + (_wavy_bases(roots, variable) if poles else [])
    turns = [derivative(node, variable) for node in turning if not _has_inner_integral(node, variable)]
    lines = linear_arguments(roots, variable) + [node for node in slopes + turns if is_linear(node, variable)]
    return Landmarks(
        variable,
        hints=tuple(hint for hint in hints if hint.level < variable.level),
        lines=_distinct(_without_coefficient(line) for line in lines if line.level == variable.level),
        peaks=_distinct(
            term for term, slope in zip(peaks, slopes, strict=True) if not is_linear(slope, variable)
        ),
        ratios=tuple(total.args[1] / total.args[0] for total in _steep_sums(roots, variable)),
        corners=_distinct(corners + (_denominators(roots, variable) if poles else [])),
        turns=_distinct(turn for turn in turns if not is_linear(turn, variable)),
    )


def _distinct(nodes: Iterable[Node]) -> tuple[Node, ...]:
    return tuple(dict.fromkeys(nodes))


def is_linear(node: Node, variable: Node) -> bool:
    if node.level < variable.level or node is variable:
        return True
    if node.op == "mul":
        return node.args[0].level < variable.level and is_linear(node.args[1], variable)
    return node.op in SUMS and all(is_linear(arg, variable) for arg in node.args)


def linear_arguments(roots: Sequence[Node], variable: Node) -> list[Node]:
    """Where one of these vanishes, the integrand may have a corner, a singularity or its peak."""
    return [
        arg
        for node in reachable(roots, variable.level)
        if node.level > variable.level or node.op not in _SMOOTH_AT_ZERO
        for arg in node.args
        if arg.level == variable.level and is_linear(arg, variable)
    ]


def step_arguments(roots: Sequence[Node], variable: Node) -> list[Node]:
    """The arguments of signs and comparisons, at whose zeros the integrand may jump or have a corner."""
    steps = (node.args[0] for node in reachable(roots, variable.level) if node.op in ("sign", "positive"))
    return [arg for arg in steps if arg.level == variable.level]


def _denominators(roots: Sequence[Node], variable: Node) -> list[Node]:
    powers = (node.args for node in reachable(roots, variable.level) if node.op == "pow")
    bases = (base for base, exponent in powers if exponent.high < 0 and base.level == variable.level)
    return [
        base
        for base in bases
        if base.op in ("add", "log", "sin", "cos")
        and not _is_positive(base)
        and not is_linear(base, variable)
    ]


def _wavy_bases(roots: Sequence[Node], variable: Node) -> list[Node]:
    """The arguments of logs and of fractional powers that have a wave, and may touch zero as 1 + cos x does."""
    nodes = reachable(roots, variable.level)
    if not any(node.op in ("sin", "cos") for node in nodes):
        return []
    singular = (n for n in nodes if n.op == "log" or (n.op == "pow" and (n.args[1].number or 0.5) % 1))
    bases = (
        node.args[0] for node in singular if node.args[0].op == "add" and node.args[0].level == variable.level
    )
    return [base for base in bases if any(n.op in ("sin", "cos") for n in reachable([base], variable.level))]


def _without_coefficient(node: Node) -> Node:
    while node.op == "mul" and node.args[0].level < node.level:
        node = node.args[1]
    return node


def _is_positive(node: Node) -> bool:
    if node.op in ("add", "mul"):
        return all(map(_is_positive, node.args))
    if node.op == "pow":
        return _is_positive(node.args[0]) or (is_number(node.args[1]) and node.args[1].low % 2 != 1)
    return node.op == "exp" or node.low > 0


def _may_be_steep(term: Node, variable: Node, *, or_pole: bool = False) -> bool:
    """Whether the term can change by many orders of magnitude over a short distance."""
    lowest = 0 if or_pole else -_HIGHEST_TAME_POWER
    return any(
        not lowest < node.args[1].low <= node.args[1].high <= _HIGHEST_TAME_POWER
        if node.op == "pow"
        else node.op not in ("input", "mul", "log", "sin", "cos", "where", *SUMS) and not node.operation.steps
        for node in reachable([term], variable.level)
    )


def _may_peak(term: Node, variable: Node) -> bool:
    """Whether a term of a sum can have a narrow peak of its own, as a mixture's component does."""
    core = _without_coefficient(term)
    if core.op in SUMS or (core.op in ("exp", "pow") and all(is_linear(a, variable) for a in core.args)):
        return False
    return _may_be_steep(core, variable, or_pole=True) and not _has_inner_integral(core, variable)


def _has_inner_integral(node: Node, variable: Node) -> bool:
    """Its derivative would cost more than all the rest of the integrand."""
    return any(n.op in ("nested", "custom") for n in reachable([node], variable.level))


def peaked_terms(roots: Sequence[Node], variables: Sequence[Node]) -> list[Node]:
    """The terms of sums, and the branches of choices, that may have a peak which the others hide."""
    by_level = {variable.level: variable for variable in variables}
    nodes = reachable(roots, min(by_level))
    terms = _distinct(term for node in nodes if node.op in ("add", "where") for term in node.args[-2:])
    return [term for term in terms if term.level in by_level and _may_peak(term, by_level[term.level])]


def _steep_sums(roots: Sequence[Node], variable: Node) -> list[Node]:
    sums = (n for n in reachable(roots, variable.level) if n.op == "add" and n.level == variable.level)
    return [
        node for node in sums if _may_be_steep(node, variable) and not _has_inner_integral(node, variable)
    ]
