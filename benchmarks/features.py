"""Wall time of each public feature on a small input and on one ten times the usual size, and of starting up.

    python benchmarks/features.py

No law here is in the corpus. Models are declared afresh, with SymPy's cache cleared, after one warm-up.
"""

import compileall
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from corpus import forget

import jeffreys_sym as js

SMALL = "k*l*x^(-k-1)*exp(-l*x^(-k))", "x > 0", "k > 0, l > 0"
# Ten independent observations, each with its own two parameters.
LARGE = (
    "*".join(f"b{i}^a{i}*x{i}^(a{i}-1)*exp(-b{i}*x{i})/gamma(a{i})" for i in range(10)),
    ", ".join(f"x{i} > 0" for i in range(10)),
    ", ".join(f"a{i} > 0, b{i} > 0" for i in range(10)),
)


def change(model):
    first = next(iter(model.params))
    return f"{first}' = log({first})"


def ratio(model):
    return "{}/{}".format(*model.params)


def data(model):
    return {variable: [0.4, 1.3, 2.9] for variable in model.support}


def box(model):
    return ", ".join(f"1/2 < {parameter} < 9" for parameter in model.params)


def exported(model):
    return model.prior().log().to_numpy()(*np.ones((len(model.params), 1000)))


FEATURES = {
    "Model": lambda model: model,
    "fisher": lambda model: model.fisher(),
    "prior": lambda model: model.prior(),
    "i1": lambda model: model.i1(),
    "i2": lambda model: model.i2(),
    "entropy": lambda model: model.entropy(),
    "reference prior": lambda model: model.prior("reference", order=[[p] for p in model.params]),
    "reference prior for a ratio": lambda model: model.prior("reference", interest=ratio(model)),
    "check_matching": lambda model: model.check_matching(model.prior(), ratio(model)),
    "renyi": lambda model: model.renyi("order"),
    "inverse": lambda model: model.fisher().inverse(),
    "curvature": lambda model: model.curvature(),
    "is_proper": lambda model: model.prior().is_proper,
    "a posterior's propriety": lambda model: model.posterior(model.prior(), data(model)).is_proper,
    "10,000 draws in a box": lambda model: model.prior().within(box(model)).sample(10_000, 0),
    "regression": lambda model: model.regression({list(model.params)[1]: "exp(X @ beta)"}).prior(),
    "reparametrize": lambda model: model.reparametrize(change(model)),
    "check_invariance": lambda model: model.check_invariance(change(model)),
    "latex": lambda model: model.fisher().latex(),
    "explain": lambda model: model.prior().explain().latex(),
    "to_numpy, 1,000 points": exported,
    "to_stan": lambda model: model.prior().log().to_stan("log_prior"),
    "to_r": lambda model: model.prior().log().to_r("log_prior"),
}


def seconds(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def from_text(feature, declaration):
    def once():
        forget()
        return seconds(lambda: feature(js.Model(*declaration)))

    return min(once() for _ in range(3))


def process(*command):
    return min(seconds(lambda: subprocess.run(command, check=True, capture_output=True)) for _ in range(5))


def main():
    print("| result | 2 parameters | 20 parameters |\n|---|---|---|")
    for name, feature in FEATURES.items():
        feature(js.Model("x^(a-1)*exp(-x/s)/(gamma(a)*s^a)", "x > 0", "a > 0, s > 0"))
        print(f"| {name} | {from_text(feature, SMALL):.3f} | {from_text(feature, LARGE):.3f} |", flush=True)
    # As pip does for SymPy, and for us unless the install is editable.
    compileall.compile_dir(Path(js.__file__).parent, quiet=1)
    sympy = process(sys.executable, "-c", "import sympy")
    print(
        f"\n| a new process | s | over `import sympy` |\n|---|---|---|\n| `import sympy` | {sympy:.2f} | 1 |"
    )
    command = str(Path(sys.executable).with_name("jeffreys-sym"))
    runs = {
        "import jeffreys_sym": (sys.executable, "-c", "import jeffreys_sym"),
        "from jeffreys_sym import Model": (sys.executable, "-c", "from jeffreys_sym import Model"),
        "jeffreys-sym --help": (command, "--help"),
    }
    for quantity in ("prior", "i2"):
        runs[f"jeffreys-sym {quantity}"] = (
            command,
            quantity,
            SMALL[0],
            "--support",
            SMALL[1],
            "--params",
            SMALL[2],
        )
    for name, run in runs.items():
        taken = process(*run)
        print(f"| `{name}` | {taken:.2f} | {taken / sympy:.2f} |")


if __name__ == "__main__":
    main()
