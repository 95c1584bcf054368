"""The rule for integrals and sums beyond float64: double-exponential quadrature between the landmarks.

The panels of the quadrature in floats have a fixed order, whereas this rule doubles its digits with its nodes.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import cache
from itertools import count, pairwise

from flint import arb, ctx, fmpq

from jeffreys_sym.numerics.balls.line_integrands import (
    Abscissa,
    LineIntegrands,
    Stretch,
    is_infinite,
    power_of_two,
)
from jeffreys_sym.numerics.graph import Node
from jeffreys_sym.numerics.precision import SingularPoint, precision
from jeffreys_sym.numerics.quadrature.landmarks import step_arguments

_LEVELS = 6
"""How often the step is halved at the lowest precision, before a stretch is split where it is roughest."""
_MOST_SPLITS = 6
"""How deep those splits go, before the rule is taken to have failed."""
_LONGEST_REACH = 300
"""The largest |t| of a node. It reaches distances of exp(±1e130), as a tail like 1/(x logᵃx) needs for a = 1.2."""
_MOST_PEAKS = 6
"""Of one stretch. It keeps a wave from cutting a range without end."""
_FARTHEST_OCTAVE = 4096
"""How far the scan follows a mass that rises."""
_REMOTE_OCTAVES = (1024, _FARTHEST_OCTAVE, 2**20, 2**64, 2**1100)
"""Where divergence is tested. By the last, even the slowest decay that a float can express has shown itself."""
_LIMIT_OCTAVES = (1500, 3000)
"""How near to a singular term of a sum its limit is taken."""
_GOLDEN = (3 - 5**0.5) / 2


@cache
def _gregory_weight(n: int) -> fmpq:
    """The coefficient of xⁿ in x / log(1 + x)."""
    return (
        -sum((_gregory_weight(k) * (-1) ** (n - k) / (n - k + 1) for k in range(n)), fmpq(0))
        if n
        else fmpq(1)
    )


def _is_known(value: arb, floor: arb) -> bool:
    """Whether a ball has a right bit, or is no wider than `floor`."""
    return value.is_finite() and (value.rel_accuracy_bits() > 0 or bool(value.rad() <= floor))


def _roughest(terms: Sequence[arb]) -> int:
    """The index at which differences of a high order are largest. Smooth parts hardly show in those."""
    order = min(8, len(terms) - 1)
    for _ in range(order):
        terms = [(b - a).mid() for a, b in pairwise(terms)]
    return order // 2 + max(range(len(terms)), key=lambda k: abs(terms[k]))


class BallRule:
    """The integral or the sum of one integrand, to `goal` bits of its magnitude.

    The radius of a result holds an estimate of the rule's error. It is not finite if the rule failed, and its
    midpoint is infinite if the integral evidently diverges.
    """

    def __init__(self, line: LineIntegrands, body: Node, goal: int) -> None:
        self.line, self.body, self.goal = line, body, goal
        self.tolerance = arb(2) ** -goal
        self.negligible = arb(0)
        """The tolerance times the largest mass that we have seen."""
        self._highest, self._failures = arb(0), 0
        """The largest mass that a scan has seen, and how many of its values in a row have failed."""
        self._scans: dict[Stretch, dict[int, arb]] = {}

    def __call__(self, place: Abscissa, bits: int | None = None) -> arb:
        return self.line.value(self.body, place, bits or self.goal - 8, self.negligible)

    def _note(self, mass: arb) -> arb:
        """Take account of a mass in what is negligible, and return it."""
        if mass.is_finite():
            self.negligible = max(self.negligible, (self.tolerance * mass.abs_lower()).mid())
        return mass

    def integral(self, low: Node, high: Node, cuts: Sequence[float] = ()) -> arb:
        """`cuts` are the places that the quadrature in floats has found."""
        line = self.line
        for bound in (low, high):
            line.point()[bound]  # raises where it has no value
        sign = self._order(low, high)
        if sign <= 0:
            return -self.integral(high, low, cuts) if sign else arb(0)
        places = [*line.zeros_of_lines(self.body), line.graph.zero, *line.peaks]
        first = self._stretches(places, low, high)[0]
        if all(line.is_singular(self.body, first.octave(k)) for k in (-1, 1)):
            raise SingularPoint
        exact = [float(line.number(place)) for place in (*places, low, high)]
        others = (c for c in cuts if not any(math.isclose(c, e, rel_tol=1e-12) for e in exact))
        places += (line.refined(self.body, cut) for cut in others if self._has_value_beside(cut))
        peaks = [peak for stretch in self._stretches(places, low, high) for peak in self._peaks(stretch)]
        line.peaks += peaks
        stretches = self._stretches(places + peaks, low, high)
        if infinities := [x for stretch in stretches for x in self._infinities(stretch)]:
            return sum(infinities, arb(0))
        for stretch in stretches:
            self._note(max(self._scan(stretch).values()) / 16)
        return sum(map(self._over, stretches), arb(0))

    def _has_value_beside(self, cut: float) -> bool:
        """Where no precision gives the integrand a value, a landmark in floats was rounding noise."""
        end = self.line.graph.node(cut)
        sides = (Abscissa(end, side * abs(cut) * arb(2) ** -40, arb(1)) for side in (-1, 1))
        return any(
            _is_known(self.line.value(self.body, side, 1, self.tolerance), self.tolerance) for side in sides
        )

    def finite_sum(self, low: Node, high: Node) -> arb:
        return self._terms(self._ceiling(low), 1 - self._ceiling(-high))

    def series(self, low: Node, cuts: Sequence[float] = ()) -> arb:
        """The sum from `low` to infinity: term by term, and then by Gregory's formula if that is quicker."""
        line, first, high = self.line, self._ceiling(low), self.line.graph.node(math.inf)
        line.zeros_of_lines(self.body)
        steps = step_arguments([self.body], line.variable)
        corners = [cut for cut in cuts if any(line.changes_sign(step, cut, 1.5) for step in steps)]
        smooth, total = max([first, *map(int, corners)]), arb(0)
        for doubling in count(5):
            stop = smooth + 2**doubling
            total, first = total + self._terms(first, stop), stop
            distances = (2**doubling * 4**k for k in range(16))
            masses = [abs(self(self.line.whole(smooth + d), 8)) * d for d in distances]
            is_past_all = not any(cut > stop for cut in cuts) and not any(b > a for a, b in pairwise(masses))
            if masses[0] <= self.negligible and is_past_all:
                return total + arb(0, 2 * masses[0].upper())
            if 2**doubling > 2 * self.goal:
                self._note(max(masses) / 2**doubling)
                correction = self._gregory(stop)
                if not correction.rad() > 4 * self.negligible or doubling > 14:
                    return total + correction + self.integral(line.graph.fraction(Fraction(stop)), high, cuts)
        raise AssertionError

    def _ceiling(self, bound: Node) -> int:
        return int(self.line.point()[bound].mid().ceil().unique_fmpz())

    def _terms(self, first: int, stop: int) -> arb:
        return sum((self._note(self._term(k)) for k in range(first, stop)), arb(0))

    def _term(self, k: int) -> arb:
        """A term such as kᵇ log k at 0 is its limit from above, as it is in floats."""
        line, value = self.line, self(self.line.whole(k))
        if value.is_finite() or not line.is_singular(self.body, line.whole(k)):
            return value
        places = [Abscissa(line.graph.node(k), arb(2) ** -depth, arb(1)) for depth in _LIMIT_OCTAVES]
        if line.is_singular(self.body, Abscissa(line.graph.node(k), arb(0.3), arb(1))):
            raise SingularPoint
        near, nearer = map(self, places)
        return nearer + arb(0, abs(near - nearer).upper())

    def _gregory(self, start: int) -> arb:
        """The sum from `start` on, less the integral, from the differences of the terms."""
        with precision(ctx.prec + 2 * self.goal):
            differences: list[arb] = []
            total, small = arb(0), 0
            for n in range(1, self.goal):
                value = self(self.line.whole(start + n - 1))
                for k, earlier in enumerate(differences):
                    differences[k], value = value, value - earlier
                differences.append(value)
                total += value * _gregory_weight(n)
                small = small + 1 if abs(value) <= self.negligible else 0
                if small == 3:
                    break
            return total + arb(0, value.abs_upper())

    def _order(self, low: Node, high: Node) -> int:
        """The sign of high - low."""
        a, b = self.line.number(low), self.line.number(high)
        if not (a < b or a > b) and low is not high:
            with precision(16 * ctx.prec):
                a, b = self.line.number(low), self.line.number(high)
        return int(a < b) - int(a > b)

    def _stretches(self, places: list[Node], low: Node, high: Node) -> list[Stretch]:
        number, cuts = self.line.number, [low]
        for place in sorted((p for p in places if number(p).is_finite()), key=lambda p: number(p).mid()):
            if number(cuts[-1]) < number(place) < number(high):
                cuts.append(place)
        return [self.line.stretch(*ends) for ends in pairwise([*cuts, high])]

    def _size(self, place: Abscissa) -> arb:
        value = self.line.value(self.body, place, 8, floor := self._highest * self.tolerance**2)
        self._failures = 0 if _is_known(value, floor) else self._failures + 1
        size = value.abs_lower() if value.is_finite() else arb(0)
        self._highest = max(self._highest, size)
        return size

    def _scan(self, stretch: Stretch) -> dict[int, arb]:
        """The mass at each scale, in order, and further out for as long as it rises."""
        if stretch not in self._scans:
            masses = {0: self._size(stretch.octave(0))}
            for side in (-1, 1):
                masses |= self._scan_outward(stretch, side)
            self._scans[stretch] = dict(sorted(masses.items()))
        return self._scans[stretch]

    def _scan_outward(self, stretch: Stretch, side: int) -> dict[int, arb]:
        octaves = sorted((k for k in stretch.octaves if k * side > 0), key=abs)
        masses, self._failures = dict.fromkeys(octaves, arb(0)), 0
        for k in octaves:
            masses[k] = self._size(stretch.octave(k))
            # A value that no precision gives is dear, and those beyond it are likely to be the same.
            if self._failures == 2:
                return masses
        previous, k = octaves[-2:]
        while masses[k] > masses[previous] and abs(k) < _FARTHEST_OCTAVE:
            previous, k = k, k + 2 * side * (1 + abs(k) // 64)
            masses[k] = self._size(stretch.octave(k))
        return masses

    def _peaks(self, stretch: Stretch) -> Iterator[Node]:
        """The peaks of the scan that are too narrow for the rule, by golden-section search."""
        scan = self._scan(stretch)
        octaves, masses = list(scan), list(scan.values())
        tops = [k for k in range(1, len(scan) - 1) if masses[k - 1] < masses[k] > masses[k + 1]]
        for k in sorted(tops, key=lambda k: -masses[k])[:_MOST_PEAKS]:
            (a, best, b), (left, top, right) = (
                map(power_of_two, octaves[k - 1 : k + 2]),
                masses[k - 1 : k + 2],
            )
            for _ in range(3 * ctx.prec // 2):
                if top < 2 * left and top < 2 * right:
                    break
                g = (best + _GOLDEN * (b - best if b - best > best - a else a - best)).mid()
                mass = self._size(stretch.at(g))
                if mass > top:
                    g, mass, best, top = best, top, g, mass
                a, left, b, right = (g, mass, b, right) if g < best else (a, left, g, mass)
            if b - a < best / 8:
                yield self.line.exactly(stretch.at(best))

    def _infinities(self, stretch: Stretch) -> Iterator[arb]:
        """±∞ if the integrand is infinite here, and for each end towards which its mass never falls."""
        middle = [self(stretch.octave(k), 8) for k in (-1, 1)]
        if all(map(is_infinite, middle)):
            yield from middle
        scan = self._scan(stretch)
        for k, inner in (
            (stretch.octaves[0], stretch.octaves[1]),
            (stretch.octaves[-1], stretch.octaves[-2]),
        ):
            if scan[k] > scan[inner] * 0.99 and (
                sign := self._sign_if_never_falling(stretch, 1 if k > 0 else -1)
            ):
                yield arb(sign * math.inf)

    def _sign_if_never_falling(self, stretch: Stretch, side: int) -> int:
        masses: list[arb] = []
        for k in _REMOTE_OCTAVES:
            mass = self.line.value(self.body, stretch.octave(side * k), 48, arb(0))
            if masses and not mass / masses[-1] > 1 - 2.0**-32:
                return 0
            masses.append(mass)
            if k >= _FARTHEST_OCTAVE and abs(mass).log() > arb(2) ** (_FARTHEST_OCTAVE // 2):
                break  # it grows exponentially, at a distance beyond what any argument could offset
        return 1 if masses[-1] > 0 else -1

    def _over(self, stretch: Stretch, splits: int = _MOST_SPLITS) -> arb:
        """The double-exponential rule, with its step halved until the sum settles, or else on two parts."""
        scan = self._scan(stretch)
        centre = max(scan, key=lambda k: (scan[k], -abs(k)))
        centre = 0 if stretch.length is not None and abs(centre) <= 4 else centre
        # The rule must reach past every scale at which the scan saw mass.
        seen = [centre, *(k for k, mass in scan.items() if mass > self.negligible)]
        per_octave = math.log(2) / math.pi / stretch.rate(centre)

        def term(t: float) -> arb:
            return self(stretch.node(centre, t))

        low, high = (
            self._reach(term, side, max(1.5, math.asinh(abs(farthest - centre) * per_octave)))
            for side, farthest in ((-1, min(seen)), (1, max(seen)))
        )
        if low is None or high is None:
            return arb.nan()
        total = sum((term(k / 2) for k in range(math.ceil(2 * low), math.floor(2 * high) + 1)), arb(0)) / 2
        # The nodes thin out away from the centre, so mass that is spread over many scales needs more of them.
        spread = max(abs(k - centre) for k, mass in scan.items() if k == centre or 256 * mass > scan[centre])
        for level in range(1, _LEVELS + math.ceil(math.log2(self.goal / 32 * (1 + spread / 16)))):
            step, before = 2.0 ** -(level + 1), total
            terms = [term(k * step) for k in range(math.ceil(low / step) | 1, math.floor(high / step) + 1, 2)]
            total = total / 2 + step * sum(terms)
            self._note(step * sum(map(abs, terms)))
            change = abs(total.mid() - before.mid())
            allowed = max(self.negligible, total.rad())
            if not total.is_finite() or (level > 1 and change <= allowed):
                return total + arb(0, (change + self.negligible).upper())
        if not splits:
            return arb.nan()
        t = (math.ceil(low / step) | 1) * step + 2 * step * _roughest(terms)
        self.line.peaks.append(cut := self.line.exactly(stretch.node(centre, t)))
        return sum((self._over(part, splits - 1) for part in self._stretches([cut], *stretch.ends)), arb(0))

    def _reach(self, term: Callable[[float], arb], side: int, least: float) -> float | None:
        """The t on one side, no nearer than `least`, at which the terms have become negligible.

        Far out an integrand may cancel beyond any precision. The end is then sought before the first failure.
        """
        t, step, previous, has_ended = 0.0, 0.5, abs(term(0)), False
        while t < _LONGEST_REACH and step > 2.0**-6:
            size = abs(term(side * (t + step)))
            if _is_known(size, self.negligible):
                t += step
                has_ended = not (size > self.negligible / 16 or size > previous)
                previous = size
            else:
                step /= 2
            if has_ended and (t > least or step < 0.5):
                return side * t
        return None
