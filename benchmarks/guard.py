"""Record the corpus's results and times, and compare a later tree with the record.

    python benchmarks/guard.py record before.json
    python benchmarks/guard.py compare before.json

This guards a refactoring: no closed form may be lost, and no result may grow longer or take longer to derive.
It uses only the public interface, so a record can be made in a checkout of any release.
Times are CPU seconds, the best of two.
"""

import argparse
import gc
import json
import statistics
import sys
import time
from pathlib import Path

import sympy as sp
from corpus import LAWS, WARM_UP, forget

import jeffreys_sym as js

QUANTITIES = ("fisher", "prior", "i1", "i2")
# One timing varies by less than this factor and these seconds together.
NOISE_FACTOR, NOISE_SECONDS = 1.5, 0.03


def derive(law, quantity):
    forget()
    start = time.thread_time()
    model = js.Model(law["density"], law["support"], law["params"], known=law["known"] or None)
    formula = getattr(model, quantity)()
    return time.thread_time() - start, formula


def measure(law, quantity):
    (first, formula), (second, _) = derive(law, quantity), derive(law, quantity)
    entries = list(formula.expr) if formula.expr.is_Matrix else [formula.expr]
    return {
        "text": str(formula),
        "closed": formula.closed_form,
        "operations": int(sum(sp.count_ops(entry) for entry in entries)),
        "seconds": min(first, second),
    }


def regressions(before, after):
    """What became worse in one result."""
    if before["closed"] and not after["closed"]:
        yield "the closed form is lost"
    # A closed form may be longer than the integral that it replaces.
    elif before["closed"] == after["closed"] and after["operations"] > before["operations"]:
        yield f"{before['operations']} operations became {after['operations']}"
    if after["seconds"] > NOISE_FACTOR * before["seconds"] + NOISE_SECONDS:
        yield f"{before['seconds']:.3f} s became {after['seconds']:.3f} s"


def compare(record, results):
    worse = [f"{key}: {loss}" for key in record for loss in regressions(record[key], results[key])]
    print(*worse, sep="\n")
    for quantity in QUANTITIES:
        keys = [key for key in record if key.endswith(f" {quantity}")]
        ratios = [results[key]["seconds"] / record[key]["seconds"] for key in keys]
        closed = [sum(run[key]["closed"] for key in keys) for run in (record, results)]
        totals = [sum(run[key]["seconds"] for key in keys) for run in (record, results)]
        print(
            f"{quantity}: closed {closed[0]} -> {closed[1]}; total {totals[0]:.1f} s -> {totals[1]:.1f} s; "
            f"time over the record's: median {statistics.median(ratios):.2f}, worst {max(ratios):.1f}"
        )
    return bool(worse)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("action", choices=("record", "compare"))
    parser.add_argument("file", type=Path)
    given = parser.parse_args()
    for law in WARM_UP:
        for quantity in QUANTITIES:
            derive(law, quantity)
    gc.freeze()  # Collecting between laws then skips the imported modules.
    results = {f"{law['name']} {quantity}": measure(law, quantity) for law in LAWS for quantity in QUANTITIES}
    if given.action == "record":
        given.file.write_text(json.dumps(results, indent=1), encoding="utf-8")
    else:
        sys.exit(compare(json.loads(given.file.read_text(encoding="utf-8")), results))


if __name__ == "__main__":
    main()
