"""Each target as a plain Python function, so that one test can serve them all."""

import json
import shutil
import subprocess

import numpy as np
import pytest

from jeffreys_sym.codegen import targets


def from_python(spec):
    namespace = {}
    exec(targets.to_python(spec, "function"), namespace)
    return namespace["function"]


def from_jax(spec):
    jax = pytest.importorskip("jax")
    function = targets.to_jax(spec)

    def call(*args):
        with jax.enable_x64(True):
            return np.asarray(function(*args))

    return call


def from_pytensor(spec):
    pytensor = pytest.importorskip("pytensor")
    function = targets.to_pytensor(spec)
    mode = pytensor.compile.mode.Mode(linker="py", optimizer=None)
    return np.errstate(all="ignore")(lambda *args: function(*args).eval(mode=mode))


def run_r(script):
    """What the script prints. An error in R is a `ValueError`."""
    if not shutil.which("Rscript"):
        pytest.skip("needs Rscript")
    done = subprocess.run(["Rscript", "--vanilla", "-"], input=script, capture_output=True, text=True)
    if done.returncode:
        raise ValueError(done.stderr)
    assert not done.stderr
    return done.stdout


def r_call(name, args):
    """A statement that prints the result's shape on one line, and its values on the next."""
    vectors = [json.dumps(np.ravel(a).tolist())[1:-1].replace("Infinity", "Inf") for a in args]
    call = f"{name}({', '.join(f'c({vector})' for vector in vectors)})"
    return f'found <- {call}; cat(dim(as.array(found)), "\\n", sprintf("%.17g", found), "\\n")\n'


def r_results(printed):
    lines = [line.split() for line in printed.splitlines()]
    pairs = zip(lines[::2], lines[1::2], strict=True)
    return [
        np.array(values, dtype=float).reshape(list(map(int, shape)), order="F") for shape, values in pairs
    ]


def from_r(spec):
    source = targets.to_r(spec, "exported")

    def call(*args):
        (found,) = r_results(run_r(source + r_call("exported", args)))
        return found[0] if found.shape == (1,) else found

    return call


IN_PYTHON = [targets.to_numpy, targets.to_mpmath, from_python]
EVERY = [*IN_PYTHON, from_jax, from_pytensor, from_r]
"""All but Stan, whose builds are dear."""
