"""Python source that needs only NumPy and SciPy, and the same source run on JAX and PyTensor."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
import sympy as sp

from jeffreys_sym.codegen.identifiers import check_function_name, identifiers, is_reserved_in_python
from jeffreys_sym.codegen.printer import INDENT, Block, Code, wrapped
from jeffreys_sym.codegen.python_printers import ArrayPrinter, JaxPrinter, PyTensorPrinter, execute
from jeffreys_sym.codegen.targets.numpy import Exported, length_advice
from jeffreys_sym.errors import InputError, UnsupportedError
from jeffreys_sym.numerics.graph import Graph, Node, reachable
from jeffreys_sym.numerics.plan import planning
from jeffreys_sym.numerics.plan.error_bounds import Extremes
from jeffreys_sym.numerics.plan.float_integrals import corners, linear_zeros
from jeffreys_sym.numerics.plan.lowering import Lowering
from jeffreys_sym.numerics.spec import Spec


class SourcePrinter(ArrayPrinter):
    """An integral becomes a function for its integrand, one for its cuts, and a call of SciPy."""

    templates: ClassVar = {
        **ArrayPrinter.templates,
        "integral": "{}[0]",
        "integral_error": "{}[1]",
        "integral_scale": "{}[2]",
        "quadrature": "$each",
    }
    helpers: ClassVar = {
        **ArrayPrinter.helpers,
        "quadrature": '''
            def $each(rule, integrand, places, *arguments):
                """The value, error and log scale of an integral or sum at each point."""
                arguments = np.broadcast_arrays(*arguments)
                found = np.full((3, *arguments[0].shape), np.nan)
                for index in np.ndindex(arguments[0].shape):
                    point = [a[index] for a in arguments]
                    if not np.isnan(point).any():
                        low, high, *cuts = places(*point)
                        cuts = [low, *sorted({c for c in (0.0, *cuts) if low < c < high}), high]
                        value, error, size = rule(lambda x: integrand(x, *point) + np.zeros_like(x), cuts)
                        # A zero that stays when the arguments move is mass that we did not find.
                        if size == 0 and low < high:
                            moved = [p + (abs(p) + 1e-3) / (100 + k) for k, p in enumerate(point)]
                            near = $peak(lambda x: integrand(x, *moved) + np.zeros_like(x), *cuts[-2:])
                            error = 0 if near[0] else np.inf
                        if not error <= 1e-9 * size:
                            raise ArithmeticError(f"An integral or sum did not converge at {point}.")
                        found[(slice(None), *index)] = value, error, 0
                return found


            def $peak(f, low, high):
                """The most mass on a log scale from the nearer end, its place, and its distance."""
                steps = np.exp(np.linspace(-30, 30, 601))
                if np.isfinite(high - low):
                    x = low + (high - low) * steps / (1 + steps)
                else:
                    x = low + steps if np.isfinite(low) else high - steps[::-1]
                distance = np.minimum(x - low, high - x)
                mass = np.nan_to_num(np.abs(f(x)) * distance, posinf=0)
                return mass.max(), x[mass.argmax()], distance[mass.argmax()]


            def $integral(f, cuts):
                """Two subdivisions must converge and agree."""
                totals, peaks = [], [$peak(f, low, high) for low, high in zip(cuts, cuts[1:])]
                size, _, unit = max(peaks)
                for shares in ([0.0], [-0.3, 0.02, 0.4]):
                    inner = [x + share * distance for mass, x, distance in peaks if mass for share in shares]
                    edges = np.unique([*cuts, *inner])
                    found = integrate.tanhsinh(
                        lambda u: f(u * unit) * unit, edges[:-1] / unit, edges[1:] / unit,
                        rtol=1e-13, atol=1e-15 * size + 1e-320, minlevel=4,
                    )
                    totals.append((found.integral.sum(), found.error.sum(), np.abs(found.integral).sum()))
                (first, _, _), (value, error, size) = totals
                return value, error + abs(value - first) + 1e-15 * size, size


            def $series(f, cuts):
                """Terms are added until they have all been, or are negligible."""
                low, high = cuts[0], cuts[-1]
                if not np.isfinite(low):
                    return np.nan, np.nan, np.nan
                past = max(*cuts[:-1], $peak(lambda k: f(np.round(k)), low, high)[1])
                value = size = 0.0
                for doubling in range(6, 23):
                    terms = f(np.arange(low, min(low + 2**doubling, high + 1)))
                    value, size, low = value + terms.sum(), size + np.abs(terms).sum(), low + len(terms)
                    if low > high or (low > 2 * past and np.abs(terms).sum() <= 1e-13 * size):
                        return value, 1e-14 * size + (np.abs(terms).sum() if low <= high else 0), size
                return value, np.inf, size
            ''',
    }

    def operation(self, block: Block, node: Node) -> Code:
        if node.op != "quadrature":
            return super().operation(block, node)
        self.template("quadrature")
        (expr, symbols), serial = node.data, len(self.definitions)
        x, low, high = expr.limits[-1]
        body = expr.func(expr.function, *expr.limits[:-1]) if expr.limits[:-1] else expr.function
        if any(not corner.is_polynomial(x) or corner.diff(x).has(x) for corner in corners(body, x)):
            raise UnsupportedError(f"Stand-alone source cannot find the corners of {expr}. Use to_numpy().")
        names = [f"{self.prefix}{kind}{serial}" for kind in ("integrand", "places")]
        self.definitions[names[0]] = self.definitions[names[1]] = ""
        graph = Graph()
        inputs = [graph.leaf("input", k, (arg.low, arg.high)) for k, arg in enumerate(node.args)]
        given = dict(zip(symbols, inputs, strict=False))
        places = [Lowering(graph, given)(e) for e in (low, high, *linear_zeros(body, x))]
        variable = graph.leaf("input", -1, (places[0].low, places[1].high))
        integrand = Lowering(graph, {**given, x: variable})(body)
        parameters = {node: f"p{k}" for k, node in enumerate(inputs)}
        for name, outputs in zip(names, ([integrand], places), strict=True):
            own = {variable: "x", **parameters} if name == names[0] else parameters
            lines, results = self.body(own, outputs)
            self.definitions[name] = self.define(name, list(own.values()), lines, ", ".join(results))
        rule = self.prefix + ("series" if isinstance(expr, sp.Sum) else "integral")
        arguments = [self.text(block, arg).code for arg in node.args]
        return Code(f"{self.prefix}each({', '.join([rule, *names, *arguments])})")


def _statements(printer: ArrayPrinter, spec: Spec, names: Sequence[str]) -> tuple[list[str], str]:
    """From arguments that are float64 arrays to the result, of their full shape."""
    planned = planning.Plan(spec, Extremes.ALONE)
    outputs = planned.complete()
    if any(node.op == "quadrature" for node in reachable(outputs)):
        printer.stand_in = "np.nan"  # so that nothing is integrated outside the ranges
    lines, results = printer.body(dict(zip(planned.inputs, names, strict=True)), outputs)
    if spec.observations:
        plain = [name for name, s in zip(names, spec.symbols, strict=True) if s not in planning.varying(spec)]
        lines = [*(f"{name} = {name}[..., None]" for name in plain), *lines]
        results = [f"{result}[..., 0]" for result in results]
    shape = planning.shape(spec)
    if not shape:
        return lines, results[0]
    rows = [
        f"np.stack([{', '.join(results[k : k + shape[-1]])}], axis=-1)"
        for k in range(0, len(results), shape[-1])
    ]
    return lines, rows[0] if spec.vector else f"np.stack([{', '.join(rows)}], axis=-2)"


def python_source(spec: Spec, name: str) -> str:
    check_function_name(name, lambda n: is_reserved_in_python(n) or hasattr(builtins, n), "Python")
    planning.check(spec)
    names, printer = identifiers(spec.symbols), SourcePrinter()
    printer.frees = bool(spec.observations)
    lines, result = _statements(printer, spec, names)
    start = [f"{n} = np.asarray({n}, dtype=np.float64)" for n in names]
    if columns := [n for n, s in zip(names, spec.symbols, strict=True) if s in planning.varying(spec)]:
        start += [f"{', '.join(columns)}, = np.broadcast_arrays({', '.join(columns)})"] if columns[1:] else []
        if count := planning.stated_length(spec):
            start += [f"if {columns[0]}.shape[-1:] != ({count},):"]
            start += [f'{INDENT}raise ValueError("{length_advice(spec, names)}.")']
    result = f"np.asarray({result})[()]" if not planning.shape(spec) else result
    function = '@np.errstate(all="ignore")\n' + printer.define(name, names, [*start, *lines], result)
    source = "\n\n\n".join([*printer.definitions.values(), function])
    modules = [module for module in ("integrate", "special") if f"{module}." in source]
    imports = "import numpy as np\n" + (f"from scipy import {', '.join(modules)}\n" if modules else "")
    return wrapped(f"{imports}\n\n{source}\n")


class Traced(Exported):
    """A function made of another library's operations, which that library can differentiate and compile."""

    def _define(self, printer: ArrayPrinter, namespace: dict[str, Any]) -> Callable[..., Any]:
        names = [f"x{k}" for k in range(len(self.names))]
        kernel = printer.define("kernel", names, *_statements(printer, self.spec, names))
        return execute("\n".join([*printer.definitions.values(), kernel]), namespace)["kernel"]  # type: ignore[no-any-return]

    def _missing(self, library: str) -> UnsupportedError:
        return UnsupportedError(
            f'This export needs {library}. Install it: pip install "jeffreys-sym[{library}]".'
        )


class JaxFunction(Traced):
    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        try:
            import jax
            import jax.scipy.special
        except ImportError:
            raise self._missing("jax") from None
        self._jax = jax
        self._kernel = jax.jit(self._define(JaxPrinter(), {"np": jax.numpy, "special": jax.scipy.special}))

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        if not self._jax.config.jax_enable_x64:
            raise UnsupportedError(
                "JAX is in float32, which is too coarse for these formulas. "
                'Call jax.config.update("jax_enable_x64", True) at the start of the program.'
            )
        arrays = [self._jax.numpy.asarray(a, dtype="float64") for a in self._bind(args, keywords)]
        count = self._lay_out([np.broadcast_to(0.0, a.shape) for a in arrays])[2]
        spread = self._jax.numpy.broadcast_to
        return self._kernel(
            *(
                spread(a, (*a.shape[:-1], count)) if v else a
                for a, v in zip(arrays, self._varies, strict=True)
            )
        )


class PyTensorFunction(Traced):
    """It takes tensor variables or numbers, and gives a tensor variable."""

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        try:
            import pytensor.tensor as pt
            from pytensor.gradient import disconnected_grad
        except ImportError:
            raise self._missing("pytensor") from None

        def as_float(x: Any) -> Any:
            return pt.as_tensor(x if isinstance(x, pt.Variable) else np.asarray(x, dtype=float)).astype(
                "float64"
            )

        def compare(test: Callable[..., Any], *sides: Any) -> Any:
            return test(*(disconnected_grad(as_float(side)) for side in sides))

        self._as_float, self._specify_shape = as_float, pt.specify_shape
        self._kernel = self._define(
            PyTensorPrinter(), {"np": pt, "special": pt, "_float": as_float, "_compare": compare}
        )

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        tensors = [self._as_float(a) for a in self._bind(args, keywords)]
        count = planning.stated_length(self.spec)
        for k in np.flatnonzero(self._varies):
            if tensors[k].ndim == 0 or (count and tensors[k].type.shape[-1] not in (None, count)):
                raise InputError(f"{length_advice(self.spec, self.names)}.")
            if count:  # a length that is not known yet is checked when the graph runs
                tensors[k] = self._specify_shape(tensors[k], [*[None] * (tensors[k].ndim - 1), count])
        return self._as_float(self._kernel(*tensors))
