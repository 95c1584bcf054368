"""Time from text to a checked result on the corpus, beside plain SymPy and Maxima.

    python benchmarks/corpus.py [fisher] [i1] [i2] [--peers sympy,maxima] [--cap 15] [--only NAME ...]

Every system is warmed up, caches are cleared between laws, and times are CPU seconds. A peer solves a law if it
returns, within the cap, a closed form with the reference value. Our time includes reading the text, checking
the total and the check by quadrature; a peer's includes only its derivatives and integrals.
"""

import argparse
import gc
import json
import multiprocessing
import resource
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import sympy as sp
from sympy.core.cache import clear_cache
from sympy.printing.str import StrPrinter

import jeffreys_sym as js
from jeffreys_sym.parsing import read_declaration

LAWS = json.loads((Path(__file__).parents[1] / "tests/corpus/laws.json").read_text())
WARM_UP = [
    {"density": "x^(a-1)*exp(-x/2)/(2^a*gamma(a))", "support": "x > 0", "params": "a > 0", "known": ""},
    {"density": "exp(-2*t)*(2*t)^j/j!", "support": "j in 0..oo", "params": "t > 0", "known": ""},
]


def forget():
    clear_cache()
    for name, module in list(sys.modules.items()):
        for value in vars(module).values() if name.startswith("jeffreys_sym") else ():
            # The grammar, the polynomial rings and the Gauss rules hold nothing about any law.
            if hasattr(value, "cache_clear") and value.cache_info().maxsize and value.__name__ != "rule":
                value.cache_clear()
    gc.collect()


def reference(law, quantity):
    first, second = law["points"]
    return ([*first] if quantity == "fisher" else [*first, *second]) + law["known_values"], (
        np.array(law["fisher"][0]) if quantity == "fisher" else float(law[quantity])
    )


def ours(law, quantity):
    forget()
    start = time.process_time()
    formula = getattr(
        js.Model(law["density"], law["support"], law["params"], known=law["known"] or None), quantity
    )()
    return time.process_time() - start, formula


def problem(law, quantity):
    """The density's integrands as thunks for SymPy, with the variable's range and the symbols in order."""
    declared = read_declaration(law["density"], law["support"], law["params"], law["known"] or None)
    density, (span,), params = declared.readings[0], declared.support.ranges, declared.params.symbols
    primes = {} if quantity == "fisher" else {s: sp.Symbol(f"{s.name}_2", **s.assumptions0) for s in params}
    ranges = declared.params + declared.params.xreplace(primes) + declared.known
    return density, density.xreplace(primes), span, params, ranges


def is_right(values, ranges, law, quantity):
    point, expected = reference(law, quantity)
    exact = dict(zip(ranges.symbols, (sp.Rational(str(v)) for v in point), strict=True))
    values = [sp.sympify(value).subs(exact) for value in values]
    if any(value.has(sp.Integral, sp.Sum) for value in values):
        return False
    wanted = expected[np.triu_indices(len(expected))] if quantity == "fisher" else [expected]
    return bool(np.allclose([complex(value.evalf(20)) for value in values], wanted, rtol=1e-8, atol=1e-10))


def by_sympy(law, quantity):
    p, q, span, params, ranges = problem(law, quantity)
    clear_cache()
    start = time.process_time()
    total = sp.summation if span.integer else sp.integrate
    log_p, limits = sp.expand_log(sp.log(p), force=True), (span.symbol, span.low, span.high)
    if quantity == "fisher":
        values = [total(-log_p.diff(a, b) * p, limits) for i, a in enumerate(params) for b in params[i:]]
    elif quantity == "i1":
        values = [2 - 2 * total(sp.sqrt(p) * sp.sqrt(q), limits)]
    else:
        values = [total((p - q) * (log_p - sp.expand_log(sp.log(q), force=True)), limits)]
    return time.process_time() - start, values, ranges


def _sympy_child(law, quantity, cap, pipe):
    resource.setrlimit(resource.RLIMIT_CPU, (cap, cap))
    try:
        seconds, values, ranges = by_sympy(law, quantity)
        pipe.send(seconds if is_right(values, ranges, law, quantity) else None)
    except Exception:
        pipe.send(None)


def sympy_peer(law, quantity, cap):
    """In a fork of this warm process, which is the only way to stop it."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(False)
    child = context.Process(target=_sympy_child, args=(law, quantity, cap, sender))
    child.start()
    child.join()
    return receiver.recv() if receiver.poll() else None


class Maxima(StrPrinter):
    NAMES = {"Abs": "abs", "besseli": "bessel_i", "besselk": "bessel_k"}  # noqa: RUF012

    def _print_Symbol(self, symbol):
        return f"v_{symbol.name}"

    def _print_Pi(self, _):
        return "%pi"

    def _print_Infinity(self, _):
        return "inf"

    def _print_NegativeInfinity(self, _):
        return "minf"

    def _print_Function(self, call):
        return f"{self.NAMES.get(call.func.__name__, call.func.__name__)}({self.stringify(call.args, ', ')})"


def maxima_peer(law, quantity, cap):
    """Elapsed time, without Maxima's start-up. A question about a sign counts as no answer."""
    p, q, span, params, ranges = problem(law, quantity)
    if p.has(sp.Piecewise):
        return None
    text = Maxima().doprint
    point, expected = reference(law, quantity)
    facts = [f"assume({text(i)})" for i in [*ranges.inequalities(), *span.inequalities()]]
    facts += [f"declare({text(r.symbol)}, {'integer' if r.integer else 'noninteger'})" for r in ranges.ranges]
    limits = f"{text(span.symbol)}, {text(span.low)}, {text(span.high)}"
    total = f"simplify_sum(sum({{}}, {limits}))" if span.integer else f"integrate({{}}, {limits})"
    if quantity == "fisher":
        pairs = [(text(a), text(b)) for i, a in enumerate(params) for b in params[i:]]
        jobs = [total.format(f"-p*diff(log(p), {a}, 1, {b}, 1)") for a, b in pairs]
        expected = expected[np.triu_indices(len(expected))]
    else:
        jobs = [
            "2 - 2*" + total.format("sqrt(p)*sqrt(q)")
            if quantity == "i1"
            else total.format("(p-q)*(log(p)-log(q))")
        ]
    values = ", ".join(f"{text(s)} = {v}" for s, v in zip(ranges.symbols, point, strict=True))
    script = [
        "display2d: false", "linel: 100000", "logexpand: super", "load(simplify_sum)" if span.integer else "0",
        "integrate(w^2*exp(-w), w, 0, inf)", *facts, f"p: {text(p)}", f"q: {text(q)}", "start: now()",
        f"found: [{', '.join(jobs)}]", "seconds: now() - start",
        f'print("RESULT", float(cons(seconds, float(subst([{values}], found)))))',
    ]  # fmt: skip
    # With no input to read, a question would be asked for ever.
    stop = ':lisp (defun retrieve (&rest question) (merror "asked"))\n'
    # Maxima's own clock ticks in hundredths of a second, as long as its easy integrals take.
    clock = ":lisp (defun $now () #+gcl (si::gettimeofday) #-gcl ($elapsed_real_time))\n"
    try:
        run = subprocess.run(
            ["maxima", "--very-quiet"], input=stop + clock + "$\n".join(script) + "$\n", capture_output=True, text=True,
            timeout=cap, check=False,
        )  # fmt: skip
        seconds, *found = json.loads(
            next(line[6:] for line in run.stdout.splitlines() if line.startswith("RESULT"))
        )
    except (subprocess.TimeoutExpired, StopIteration, ValueError):
        return None
    return seconds if np.allclose(found, expected, rtol=1e-7, atol=1e-9) else None


PEERS = {"sympy": sympy_peer, "maxima": maxima_peer}


def run(quantity, laws, peers, cap):
    closed, opened, right, marked, ratios = [], [], 0, 0, {peer: [] for peer in peers}
    for law in laws:
        seconds, formula = ours(law, quantity)
        point, expected = reference(law, quantity)
        right += bool(np.allclose(formula.to_numpy()(*point), expected, rtol=1e-8, atol=1e-12))
        marked += formula.closed_form and quantity in law["closed"]
        (closed if formula.closed_form else opened).append(seconds)
        row = f"{law['name']:30}{seconds:8.3f} {'closed' if formula.closed_form else 'open':6}"
        for peer in peers if quantity in law["closed"] else ():
            theirs = PEERS[peer](law, quantity, cap)
            ratios[peer] += [] if theirs is None else [theirs / seconds]
            row += f"  {peer} {'-':>7}" if theirs is None else f"  {peer} {theirs:7.3f}"
        print(row, flush=True)
    print(f"{quantity}: {right} of {len(laws)} right; closed for {marked} of the", end=" ")
    print(f"{sum(quantity in law['closed'] for law in laws)} marked, and {len(closed)} in all")
    print(f"  closed: median {statistics.median(closed):.3f} s, worst {max(closed):.2f} s;", end=" ")
    print(f"open: worst {max(opened, default=0):.2f} s")
    for peer, found in ratios.items():
        if found:
            print(
                f"  {peer} solves {len(found)}; on those we are {statistics.geometric_mean(found):.1f}x as fast"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("quantities", nargs="*", default=["fisher", "i1", "i2"])
    parser.add_argument("--peers", default="sympy,maxima" if shutil.which("maxima") else "sympy")
    parser.add_argument("--cap", type=int, default=15)
    parser.add_argument("--only", nargs="+")
    given = parser.parse_args()
    peers = [peer for peer in given.peers.split(",") if peer]
    for law in WARM_UP:
        for quantity in given.quantities:
            ours(law, quantity)
            by_sympy(law, quantity)
    for quantity in given.quantities:
        run(quantity, [law for law in LAWS if law["name"] in (given.only or [law["name"]])], peers, given.cap)
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()
