"""Coverage and speed of `fit_line`, beside odrpack and least squares.

python benchmarks/lines.py coverage [--trials 1000] [--sizes 20 2000] [--modes ratio scalar per-point]
python benchmarks/lines.py scatter [--trials 1000] [--sizes 20 2000]
python benchmarks/lines.py unknown [--trials 400]
python benchmarks/lines.py speed
python benchmarks/lines.py uses
"""

import argparse
import time
from functools import partial

import numpy as np
from odrpack import odr_fit
from scipy import stats

from jeffreys_sym.lines import fit_line

INTERCEPT, SLOPE = 1.0, 1.5


def simulate(rng, count, sx, sy):
    """The true x are standard normal, so sx is a share of their spread."""
    true = rng.normal(size=count)
    return true + sx * rng.normal(size=count), INTERCEPT + SLOPE * true + sy * rng.normal(size=count)


def ours(x, y, **options):
    return fit_line(x, y, **options).slope.interval(0.95)


def least_squares(x, y):
    line = stats.linregress(x, y)
    return stats.t.interval(0.95, len(x) - 2, line.slope, line.stderr)


def odr(x, y, sx, sy, *, known):
    """Started at least squares, with exact derivatives. Known errors are not rescaled by the residuals."""
    slope = np.cov(x, y)[0, 1] / x.var(ddof=1)
    found = odr_fit(
        lambda x, beta: beta[0] + beta[1] * x,
        x,
        y,
        np.array([y.mean() - slope * x.mean(), slope]),
        weight_x=sx**-2.0,
        weight_y=sy**-2.0,
        jac_beta=lambda x, beta: np.array([np.ones_like(x), x]),
        jac_x=lambda x, beta: np.full_like(x, beta[1]),
    )
    if known:
        return stats.norm.interval(0.95, found.beta[1], np.sqrt(found.cov_beta[1, 1]))
    return stats.t.interval(0.95, len(x) - 2, found.beta[1], found.sd_beta[1])


def shares(intervals):
    """For each method, how often its interval holds the true slope."""
    low, high = np.moveaxis(np.array(intervals), -1, 0)
    return " | ".join(f"{100 * share:.1f}" for share in ((low < SLOPE) & (high > SLOPE)).mean(axis=0))


def heading(trials, *columns):
    print(f"Coverage of 95% intervals, in %; {trials} trials, so ±{100 * np.sqrt(0.0475 / trials):.1f}\n")
    print("| " + " | ".join(columns) + " |\n" + "|---" * len(columns) + "|")


def coverage(args):
    heading(args.trials, "known", "n", "σx / sd X", "fit_line", "flat", "odrpack", "least squares")
    for mode in args.modes:
        for count in args.sizes:
            for error in (0.1, 0.5):
                rng, intervals = np.random.default_rng(count), []
                for _ in range(args.trials):
                    sx, sy = error, 1.2 * error
                    if mode == "per-point":
                        sx, sy = sx * rng.uniform(0.4, 1.6, count), sy * rng.uniform(0.4, 1.6, count)
                    x, y = simulate(rng, count, sx, sy)
                    options = {"ratio": sy / sx} if mode == "ratio" else {"sx": sx, "sy": sy, "scatter": 0}
                    fits = [ours(x, y, true_points=prior, **options) for prior in ("gaussian", "flat")]
                    intervals.append([*fits, odr(x, y, sx, sy, known=mode != "ratio"), least_squares(x, y)])
                print(f"| {mode} | {count} | {error} | {shares(intervals)} |", flush=True)


def scatter(args):
    """The errors are half of the spread in x, and large scatter is twice the error in y."""
    heading(
        args.trials,
        "errors",
        "n",
        "scatter",
        "fit_line",
        "scatter=0",
        "odrpack",
        "width over that of scatter=0",
    )
    for mode in (mode for mode in args.modes if mode != "ratio"):
        for count in args.sizes:
            for size in (0, 0.3, 1.2):
                rng, intervals = np.random.default_rng(count), []
                for _ in range(args.trials):
                    sx, sy = 0.5, 0.6
                    if mode == "per-point":
                        sx, sy = sx * rng.uniform(0.4, 1.6, count), sy * rng.uniform(0.4, 1.6, count)
                    x, y = simulate(rng, count, sx, np.hypot(sy, size))
                    fits = [ours(x, y, sx=sx, sy=sy, scatter=stated) for stated in (None, 0)]
                    intervals.append([*fits, odr(x, y, sx, sy, known=False)])
                widths = np.diff(intervals)[..., 0]
                wider = np.median(widths[:, 0] / widths[:, 1])
                print(f"| {mode} | {count} | {size} | {shares(intervals)} | {wider:.2f} |", flush=True)


def unknown(args):
    heading(args.trials, "n", "σy / (βσx)", "fit_line", "odrpack, equal weights", "least squares")
    for count in args.sizes:
        for balance in (0.2, 0.5, 1, 2, 5):
            # The larger of the two errors is half the spread of its true values.
            sx = 0.5 / max(balance, 1)
            rng, intervals = np.random.default_rng(count), []
            for _ in range(args.trials):
                x, y = simulate(rng, count, sx, balance * SLOPE * sx)
                intervals.append([ours(x, y), odr(x, y, 1.0, 1.0, known=False), least_squares(x, y)])
            print(f"| {count} | {balance} | {shares(intervals)} |", flush=True)


def seconds(task):
    """The best of up to 20 runs, within about a second."""
    times = []
    while len(times) < 20 and sum(times) < 1:
        start = time.process_time()
        task()
        times.append(time.process_time() - start)
    return min(times)


def problems(sizes):
    rng = np.random.default_rng(0)
    for count in sizes:
        each = {"sx": rng.uniform(0.2, 0.4, count), "sy": rng.uniform(0.3, 0.5, count)}
        modes = {
            "ratio": {"ratio": 4 / 3},
            "scalar": {"sx": 0.3, "sy": 0.4},
            "neither": {},
            "per-point": each,
            "scalar, scatter=0": {"sx": 0.3, "sy": 0.4, "scatter": 0},
            "per-point, scatter=0": each | {"scatter": 0},
        }
        for mode, options in modes.items():
            errors = options.get("sx", 0.3), options.get("sy", 0.4)
            yield f"| {count:,} | {mode} |", simulate(rng, count, *errors), errors, options


def speed(args):
    print("A fit and the slope's 95% interval, in ms\n")
    print("| n | known | fit_line | odrpack | odrpack / fit_line | least squares |\n" + "|---" * 6 + "|")
    for name, points, errors, options in problems((20, 2000, 1_000_000)):
        mine = seconds(partial(ours, *points, **options))
        peer = seconds(partial(odr, *points, *errors, known="sx" in options))
        plain = seconds(partial(least_squares, *points))
        print(
            f"{name} {1e3 * mine:.2f} | {1e3 * peer:.2f} | {peer / mine:.3g} | {1e3 * plain:.2f} |",
            flush=True,
        )


def uses(args):
    from matplotlib.figure import Figure

    places = np.linspace(-3, 3, 1000)
    tasks = {
        "intercept's interval": lambda fit: fit.intercept.interval(),
        "intervals at 1,000 x": lambda fit: fit.predict(places).interval(),
        "the same, measured": lambda fit: fit.predict(places, measured=True).interval(),
        "100,000 draws": lambda fit: fit.sample(100_000, 0),
        "plot": lambda fit: fit.plot(Figure().subplots()),
    }

    def afresh(task, points, options):
        return task(fit_line(*points, **options))

    print("A fit and then each use of it, in ms\n")
    print("| n | known | " + " | ".join(tasks) + " |\n" + "|---" * (2 + len(tasks)) + "|")
    for name, points, _, options in problems(args.sizes):
        times = (seconds(partial(afresh, task, points, options)) for task in tasks.values())
        print(name, *(f"{1e3 * taken:.1f} |" for taken in times), flush=True)


if __name__ == "__main__":
    tables = {"coverage": coverage, "scatter": scatter, "unknown": unknown, "speed": speed, "uses": uses}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table", choices=tables)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--sizes", type=int, nargs="+", default=[20, 2000])
    every_mode = ["ratio", "scalar", "per-point"]
    parser.add_argument("--modes", nargs="+", choices=every_mode, default=every_mode)
    arguments = parser.parse_args()
    tables[arguments.table](arguments)
