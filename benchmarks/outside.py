"""Time, accuracy and the share of closed forms on the laws of SciPy, VGAM and the journals.

    python benchmarks/outside.py [outside] [libraries] [journals]

Times are CPU seconds in a warm process, from the text to a checked metric, and from there to its first value.
A law is right if its metric has the reference value.
"""

import argparse
import gc
import json
import resource
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from corpus import WARM_UP, forget

import jeffreys_sym as js

FOLDER = Path(__file__).parents[1] / "tests/corpus"
UNSEEN = json.loads((FOLDER / "unseen.json").read_text())
SETS = {
    "outside": json.loads((FOLDER / "outside.json").read_text()),
    "libraries": [law for law in UNSEEN if law["family_of"] != "journals"],
    "journals": [law for law in UNSEEN if law["family_of"] == "journals"],
}


class Run(NamedTuple):
    name: str
    deriving: float
    evaluating: float
    right: bool
    closed: bool
    unchecked: bool


def metric_of(law):
    return js.Model(law["density"], law["support"], law["params"], known=law["known"] or None).fisher()


def run(law):
    forget()
    start = derived = time.process_time()
    right = closed = unchecked = False
    try:
        metric = metric_of(law)
        derived, closed = time.process_time(), metric.closed_form
        value, expected = metric.to_numpy()(*law["point"], *law["known_values"]), np.array(law["fisher"])
        scale = np.sqrt(np.outer(np.diag(expected), np.diag(expected)))
        right = bool((abs(value - expected) <= max(law["tolerance"], 1e-8) * scale).all())
    except js.JeffreysError:
        derived = derived if derived > start else time.process_time()
    seconds = derived - start, time.process_time() - derived
    if closed:
        unchecked = "unchecked" in str(metric.explain())
    return Run(law["name"], *seconds, right, closed, unchecked)


def spread(seconds):
    return " / ".join(f"{value:.2f}" for value in np.percentile(seconds, [50, 95, 100]))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sets", nargs="*", default=list(SETS))
    for law in WARM_UP:
        metric_of(law).to_numpy()(1.0)
    gc.freeze()  # Collecting between laws then skips the imported modules.
    results = {name: [run(law) for law in SETS[name]] for name in parser.parse_args().sets}
    print("| laws | right | closed | deriving: median / 95% / slowest | evaluating: median / 95% / slowest |")
    print("|---|---|---|---|---|")
    for name, runs in results.items():
        _, deriving, evaluating, right, closed, _ = zip(*runs, strict=True)
        print(f"| {name} | {sum(right)} of {len(runs)} | {np.mean(closed):.0%} |", end=" ")
        print(f"{spread(deriving)} | {spread(evaluating)} |")
    for name, runs in results.items():
        slowest = sorted(runs, key=lambda own: -own.deriving)[:5]
        print(
            f"\nSlowest of {name}:",
            ", ".join(f"{own.name} {own.deriving:.1f} s" for own in slowest),
            end=". ",
        )
        print("Not right:", ", ".join(own.name for own in runs if not own.right) or "none")
    closed = [own for runs in results.values() for own in runs if own.closed]
    print(
        f"\nUnchecked, of {len(closed)} closed forms:",
        ", ".join(own.name for own in closed if own.unchecked) or "none",
    )
    print(f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()
