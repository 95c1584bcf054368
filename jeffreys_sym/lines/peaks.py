"""Finding the peaks of a log density in the angle, in few evaluations."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from jeffreys_sym.lines.angles import QUARTER_TURN, wrapped
from jeffreys_sym.numerics.wide import Array

LogDensity = Callable[[Array], Array]


class Peak(NamedTuple):
    centre: float
    width: float
    log: float


def scan(count: int, peaks: Sequence[Peak] = ()) -> Array:
    """Angles spread evenly over half a turn, and a few round each peak that is already known."""
    even = (np.arange(count) + 0.5) * np.pi / count - QUARTER_TURN
    return np.unique(np.append(even, [wrapped(p.centre + k * p.width) for p in peaks for k in (-2, 0, 2)]))


def find_peaks(log_density: LogDensity, angles: Array) -> list[Peak]:
    """The highest peaks that show on a scan of half a turn. The highest is first."""
    logs = log_density(angles)
    angles, logs = (
        np.concatenate([[angles[-1] - np.pi], angles, [angles[0] + np.pi]]),
        logs[[-1, *range(len(logs)), 0]],
    )
    tops = np.flatnonzero((logs[1:-1] >= logs[:-2]) & (logs[1:-1] >= logs[2:]))
    tops = tops[np.argsort(-logs[tops + 1])][:4]
    peaks = [_climbed(log_density, angles[top : top + 3], logs[top : top + 3]) for top in tops]
    return sorted(peaks, key=lambda peak: -peak.log)


def _climbed(log_density: LogDensity, angles: Array, logs: Array) -> Peak:
    """From three angles, of which the middle one is highest, by parabolas that keep the top between them."""
    for _ in range(60):
        (left, middle, right), (before, top, after) = angles.tolist(), logs.tolist()
        rise, fall = (top - before) / (middle - left), (top - after) / (right - middle)
        bend = max(2 * (rise + fall) / (right - left), 1.0)
        centre, width = min((left + middle) / 2 + rise / bend, right), bend**-0.5
        if top - min(before, after) < 8 or right - left < 1e-13:
            break
        # The last trial shrinks the bracket even where a parabola is a poor guide.
        farther = left if middle - left > right - middle else right
        trials = [centre - 1.5 * width, centre + 1.5 * width, centre, (3 * middle + farther) / 4]
        new = np.array([t for t in set(trials) if left < t < right and abs(t - middle) > 0.05 * width])
        if not len(new):
            break
        angles, logs = np.append(angles, new), np.append(logs, log_density(new))
        order = np.argsort(angles)
        best = 1 + int(logs[order[1:-1]].argmax())
        angles, logs = angles[order[best - 1 : best + 2]], logs[order[best - 1 : best + 2]]
    return Peak(centre, width, top)
